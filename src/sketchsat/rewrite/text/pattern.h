#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/rewrite/term_pool.h"

namespace sketchsat {

// Compares all of two heads but their ops, their labels, and the types, sizes and values that may
// hold unknowns.
bool SameForm(const Head& pattern, const Head& head);

// A rule in De Bruijn form: its sides and the arguments of its premises, as one list of parts.
class RulePattern {
 public:
  using Ref = uint32_t;  // a position in the list of parts
  static constexpr int32_t kNone = -1;

  struct Part {
    const Head* head = nullptr;  // of a hole, that of its whole call
    int32_t depth = 0;           // the number of the rule's binders around it
    int32_t hole = kNone;
    std::vector<Ref> children{};  // of a hole, its arguments
    // Of a hole's argument that is just a bound variable, its index.
    int32_t variable = kNone;
    // Of a hole: the binders that it must not mention, a bit for each index, and those of its
    // arguments that are patterns of their own.
    uint64_t forbidden = 0;
    std::vector<Ref> subpatterns{};
    uint64_t mentioned = 0;  // the binders that occur in it
    int32_t size = 0;        // as TermPool counts
    int32_t weight = 0;      // what it adds to the sizes of its arguments

    bool is_hole() const { return hole != kNone; }
  };

  RulePattern(RuleInstance instance, TermPool& pool);

  const TextRule& rule() const { return *instance_.rule; }
  const Part& operator[](Ref part) const { return parts_[part]; }
  // The parts of the left side are those up to its root.
  Ref left() const { return left_; }
  Ref right() const { return right_; }
  const std::vector<std::vector<Ref>>& premises() const { return premises_; }

  // How much larger the right side is than the left.
  int32_t growth() const { return parts_[right_].size - parts_[left_].size; }
  // Whether the right side is larger than the left and holds a match of it, so that the rule can be
  // applied to its own result for ever.
  bool FeedsItself() const;

  // Given the heads that the parts of the left side matched, the heads of all later parts. Nothing
  // if the types and sizes do not fit the rule.
  std::optional<std::vector<HeadId>> Instantiate(std::span<const HeadId> matched) const;

 private:
  Ref Compile(TermId term, int32_t depth);
  void CompileHole(TermId call, Part& part);
  bool Matches(Ref left, Ref right) const;
  std::string LabelOf(std::span<const HeadId> matched) const;
  std::string LetName(const Head& pattern, std::span<const HeadId> matched) const;

  RuleInstance instance_;
  TermPool& pool_;
  std::vector<Part> parts_;
  Ref left_;
  Ref right_;
  std::vector<std::vector<Ref>> premises_;
};

}  // namespace sketchsat
