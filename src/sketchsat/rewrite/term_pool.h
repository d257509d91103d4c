#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "sketchsat/egraph/internal/buffer.h"
#include "sketchsat/lang/term.h"

namespace sketchsat {

using HeadId = uint32_t;
using TypeId = uint32_t;
using TermId = uint32_t;
inline constexpr TermId kNoTerm = UINT32_MAX;

// The free variables of a De Bruijn term.
struct FreeVariables {
  uint64_t low = 0;   // a bit for each index below 64; too many bits if one lies above
  int32_t bound = 0;  // every index is less

  bool MayHave(int32_t index) const {
    return index < bound && (index >= 64 || ((low >> index) & 1) != 0);
  }
};

// What becomes of the free variables of a term: index i < entries.size() is replaced as entries[i]
// says, and the others are renumbered from `rest` up.
struct Replacement {
  struct Entry {
    TermId term = kNoTerm;  // this term, or else
    int32_t index = -1;     // this variable, or else it must not occur
    friend bool operator==(const Entry&, const Entry&) = default;
  };

  absl::InlinedVector<Entry, 4> entries{};
  int32_t rest = 0;

  friend bool operator==(const Replacement&, const Replacement&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const Replacement& replacement) {
    for (const Entry& entry : replacement.entries) {
      state = H::combine(std::move(state), entry.term, entry.index);
    }
    return H::combine(std::move(state), replacement.rest);
  }
};

// Typed De Bruijn terms, each stored once. They never change, so what is computed from them is
// remembered, and e-graphs that share a pool share that work.
//
// The head of such a term differs from a Term's in that kVar and the loop indices in sizes count
// binders outwards, kLambda has no number and no name, and kReduce has its trip count as a size.
class TermPool {
 public:
  TermPool();
  TermPool(const TermPool&) = delete;
  TermPool& operator=(const TermPool&) = delete;

  HeadId Intern(const Head& head);
  const Head& head(HeadId id) const { return heads_[id]; }
  Op op(HeadId id) const { return head_facts_[id].op; }
  TypeId type_id(HeadId id) const { return head_facts_[id].type; }
  bool mentions_variables(HeadId id) const { return head_facts_[id].free.bound > 0; }

  TermId Make(HeadId head, std::span<const TermId> children);
  // The variable that has the type of this head.
  TermId Variable(int32_t index, HeadId typed_as);
  HeadId head_of(TermId id) const { return terms_[id].head; }
  const Type& type_of(TermId id) const { return head(head_of(id)).type; }
  // By position, since making a term may move them.
  TermId child(TermId id, size_t i) const { return ChildrenOf(terms_[id])[i]; }
  size_t arity(TermId id) const { return terms_[id].arity; }
  FreeVariables free(TermId id) const { return {terms_[id].free_low, terms_[id].free_bound}; }
  // What a node adds to the size of a term, which is that of its curried, eta-short form: a
  // primitive counts once, and once more for each argument that it is applied to.
  int Weight(HeadId head, std::span<const TermId> children) const;
  // The size as a tree, up to a ceiling, and the highest rank of any type in it.
  int32_t size(TermId id) const { return terms_[id].size; }
  int rank(TermId id) const { return static_cast<int>(terms_[id].rank); }
  size_t term_count() const { return terms_.size(); }

  // kNoTerm if a variable occurs that must not, if a term would stand for a variable of another
  // type, or if a loop index would be replaced by something that is no size.
  TermId Substitute(TermId term, const Replacement& replacement);
  // The term below `binders` more binders.
  TermId Shift(TermId term, int32_t binders) { return Substitute(term, {.rest = binders}); }

  // Conversions at a place below `depth` binders, which a Term numbers from 0, outermost first.
  // FromTerm gives kNoTerm if the term has any other free variable.
  TermId FromTerm(const Term& term, int32_t depth = 0);
  Term ToTerm(TermId term, int32_t depth = 0);
  // Lets go of the Terms that ToTerm made, if there are more than `most`. They are large, and a
  // search with many moves would otherwise keep every version of its program.
  void TrimConversions(size_t most);

 private:
  struct HeadFacts {
    Op op;
    uint8_t rank;
    TypeId type;
    FreeVariables free;
  };
  struct Stored {
    uint64_t free_low;
    int32_t free_bound;
    HeadId head;
    // The children, if there are at most two. Else the first is where they start in children_.
    std::array<TermId, 2> children;
    int32_t size;
    uint32_t arity : 24;
    uint32_t rank : 8;
  };
  // The set of terms keeps each one's hash, so that growing it reads no term.
  struct Slot {
    TermId id;
    uint32_t hash;
  };
  // A term that may not be stored yet.
  struct Wanted {
    HeadId head;
    std::span<const TermId> children;
    uint32_t hash;
  };
  struct ByContent {
    using is_transparent = void;
    const TermPool* pool;
    size_t operator()(const auto& key) const { return absl::HashOf(key.hash); }
    bool operator()(Slot a, Slot b) const { return a.id == b.id; }
    bool operator()(Slot slot, const Wanted& wanted) const;
  };
  struct ByHead {
    size_t operator()(const Head* head) const;
    bool operator()(const Head* a, const Head* b) const;
  };
  class Substituter;

  const TermId* ChildrenOf(const Stored& term) const {
    return term.arity <= term.children.size() ? term.children.data() : &children_[term.children[0]];
  }
  bool Is(TermId id, HeadId head, std::span<const TermId> children) const;
  TermId Store(HeadId head, std::span<const TermId> children);
  TermId Write(const Term& term, std::vector<VarId>& scope);
  TermId Recall(const Term& term, std::span<const VarId> scope) const;

  std::deque<Head> heads_;
  std::vector<HeadFacts> head_facts_;
  absl::flat_hash_map<const Head*, HeadId, ByHead, ByHead> head_ids_;
  absl::flat_hash_map<Type, TypeId> type_ids_;

  egraph::Buffer<Stored> terms_;
  egraph::Buffer<TermId> children_;
  // For each term, the first one made that has it as its newest child. Those are left out of the
  // set: a rewrite builds on what it has just built, which is in the cache while the set is not.
  egraph::Buffer<TermId> first_parents_;
  absl::flat_hash_set<Slot, ByContent, ByContent> term_ids_;
  absl::flat_hash_map<std::pair<int32_t, TypeId>, TermId> variables_;

  absl::flat_hash_map<Replacement, uint32_t> replacement_ids_;
  // By term, replacement and the number of binders passed.
  absl::flat_hash_map<std::tuple<TermId, uint32_t, int32_t>, TermId> substituted_;
  // By term and depth, and the other way round.
  absl::flat_hash_map<std::pair<TermId, int32_t>, Term> read_;
  absl::flat_hash_map<const Node*, std::pair<TermId, int32_t>> origins_;
};

}  // namespace sketchsat
