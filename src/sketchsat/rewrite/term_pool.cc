#include "sketchsat/rewrite/term_pool.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "absl/hash/hash.h"

namespace sketchsat {
namespace {

using Children = absl::InlinedVector<TermId, 4>;

constexpr int32_t kLargestSize = 1 << 29;

int HighestRank(const Type& type) {
  if (type.is_array()) return 1 + HighestRank(type.element());
  if (!type.is_pair() && !type.is_function()) return 0;
  return std::max(HighestRank(type.first()), HighestRank(type.second()));
}

FreeVariables FreeIn(const Head& head) {
  FreeVariables free;
  const auto add = [&](int32_t index) {
    if (index < 64) free.low |= uint64_t{1} << index;
    free.bound = std::max(free.bound, index + 1);
  };
  if (head.op == Op::kVar) add(head.var);
  for (const Size& size : head.sizes) {
    if (size.last_index() < 0) continue;
    size.ForEachLeaf([&](const Atom& leaf) {
      if (leaf.kind == Atom::Kind::kIndex) add(leaf.id);
    });
  }
  return free;
}

// Replaces each loop index in the sizes. False if `replace` gives nothing for one.
bool ReplaceIndices(Head& head, absl::FunctionRef<std::optional<Size>(int32_t)> replace) {
  bool replaced_all = true;
  for (Size& size : head.sizes) {
    if (size.last_index() < 0) continue;
    size = size.Substitute([&](const Atom& leaf) -> std::optional<Size> {
      if (leaf.kind != Atom::Kind::kIndex) return std::nullopt;
      std::optional<Size> value = replace(leaf.id);
      replaced_all = replaced_all && value.has_value();
      return value;
    });
  }
  return replaced_all;
}

}  // namespace

size_t TermPool::ByHead::operator()(const Head* head) const {
  const LoopInfo& loop = head->loop;
  return absl::HashOf(head->op, head->type, head->sizes, head->var, head->axis,
                      std::bit_cast<int64_t>(head->real), head->integer, loop.kind, loop.origin,
                      head->name);
}

bool TermPool::ByHead::operator()(const Head* a, const Head* b) const {
  return a->op == b->op && a->var == b->var && a->axis == b->axis && a->integer == b->integer &&
         std::bit_cast<int64_t>(a->real) == std::bit_cast<int64_t>(b->real) && a->loop == b->loop &&
         a->space == b->space && a->binds_operand == b->binds_operand && a->name == b->name &&
         a->type == b->type && a->sizes == b->sizes;
}

bool TermPool::ByContent::operator()(Slot slot, const Wanted& wanted) const {
  return slot.hash == wanted.hash && pool->Is(slot.id, wanted.head, wanted.children);
}

bool TermPool::Is(TermId id, HeadId head, std::span<const TermId> children) const {
  const Stored& term = terms_[id];
  if (term.head != head || term.arity != children.size()) return false;
  const TermId* child = ChildrenOf(term);
  return std::ranges::all_of(children, [&](TermId other) { return *child++ == other; });
}

TermPool::TermPool() : term_ids_(0, ByContent{this}, ByContent{this}) {}

HeadId TermPool::Intern(const Head& head) {
  if (const auto known = head_ids_.find(&head); known != head_ids_.end()) return known->second;
  const auto id = static_cast<HeadId>(heads_.size());
  head_ids_.emplace(&heads_.emplace_back(head), id);
  const TypeId type = type_ids_.try_emplace(head.type, type_ids_.size()).first->second;
  const auto rank = static_cast<uint8_t>(std::min(HighestRank(head.type), 255));
  head_facts_.push_back({head.op, rank, type, FreeIn(head)});
  return id;
}

int TermPool::Weight(HeadId head, std::span<const TermId> children) const {
  if (op(head) != Op::kLambda)
    return op(head) == Op::kApply ? 1 : 1 + static_cast<int>(children.size());
  // `\x -> f(x)` is as large as f.
  const TermId body = children[0];
  for (size_t i = 0; i < arity(body); ++i) {
    const TermId argument = child(body, i);
    const bool is_last = i + 1 == arity(body);
    if (free(argument).MayHave(0)) return is_last && op(head_of(argument)) == Op::kVar ? -2 : 1;
  }
  return 1;
}

TermId TermPool::Make(HeadId head, std::span<const TermId> children) {
  if (!children.empty()) {
    const TermId newest = std::ranges::max(children);
    const TermId first = first_parents_[newest];
    if (first == kNoTerm) {
      const TermId made = Store(head, children);
      return first_parents_[newest] = made;
    }
    if (Is(first, head, children)) return first;
  }
  uint64_t mixed = head;
  for (const TermId child : children) mixed = (std::rotl(mixed, 29) ^ child) * 0x9E3779B97F4A7C15;
  const auto hash = static_cast<uint32_t>(mixed ^ (mixed >> 32));
  const auto store = [&](const auto& construct) { construct(Slot{Store(head, children), hash}); };
  return term_ids_.lazy_emplace(Wanted{head, children, hash}, store)->id;
}

TermId TermPool::Store(HeadId head, std::span<const TermId> children) {
  const HeadFacts& facts = head_facts_[head];
  Stored term = {.free_low = facts.free.low,
                 .free_bound = facts.free.bound,
                 .head = head,
                 .children = {static_cast<uint32_t>(children_.size()), 0},
                 .size = Weight(head, children),
                 .arity = static_cast<uint32_t>(children.size()),
                 .rank = facts.rank};
  for (const TermId child : children) {
    const Stored& part = terms_[child];
    term.free_low |= part.free_low;
    term.free_bound = std::max(term.free_bound, part.free_bound);
    term.size = std::min(term.size + part.size, kLargestSize);
    term.rank = std::max<uint32_t>(term.rank, part.rank);
    if (children.size() > term.children.size()) children_.Append(child);
  }
  if (children.size() <= term.children.size()) std::ranges::copy(children, term.children.begin());
  if (facts.op == Op::kLambda && term.free_bound > 0) {
    term.free_low = (term.free_low >> 1) | (term.free_bound > 64 ? uint64_t{1} << 63 : 0);
    --term.free_bound;
  }
  terms_.Append(term);
  first_parents_.Append(kNoTerm);
  return static_cast<TermId>(terms_.size() - 1);
}

TermId TermPool::Variable(int32_t index, HeadId typed_as) {
  const auto [variable, is_new] = variables_.try_emplace({index, type_id(typed_as)});
  if (is_new) {
    variable->second =
        Make(Intern({.op = Op::kVar, .type = head(typed_as).type, .var = index}), {});
  }
  return variable->second;
}

class TermPool::Substituter {
 public:
  Substituter(TermPool& pool, const Replacement& replacement)
      : pool_(pool),
        replacement_(replacement),
        id_(pool.replacement_ids_.try_emplace(replacement, pool.replacement_ids_.size())
                .first->second) {}

  // `passed` binders lie between the term and the place where the replacement was given.
  TermId Apply(TermId term, int32_t passed) {
    if (pool_.free(term).bound <= passed) return term;
    if (const HeadId head = pool_.head_of(term); pool_.op(head) == Op::kVar)
      return Variable(head, passed);
    const std::tuple key(term, id_, passed);
    if (const auto known = pool_.substituted_.find(key); known != pool_.substituted_.end()) {
      return known->second;
    }
    const TermId result = Rebuild(term, passed);
    pool_.substituted_.emplace(key, result);
    return result;
  }

 private:
  // What becomes of an index, with a new index counted from where it stands.
  Replacement::Entry EntryFor(int32_t index, int32_t passed) const {
    if (index < passed) return {.index = index};
    const auto count = static_cast<int32_t>(replacement_.entries.size());
    if (index - passed >= count) return {.index = index - count + replacement_.rest};
    Replacement::Entry entry = replacement_.entries[index - passed];
    if (entry.index >= 0) entry.index += passed;
    return entry;
  }

  TermId Rebuild(TermId term, int32_t passed) {
    HeadId head = pool_.head_of(term);
    if (pool_.head_facts_[head].free.bound > passed) {
      Head changed = pool_.head(head);
      if (!ReplaceIndices(changed, [&](int32_t i) { return Index(i, passed); })) return kNoTerm;
      head = pool_.Intern(changed);
    }
    if (pool_.op(head) == Op::kLambda) ++passed;
    Children children(pool_.arity(term));
    for (size_t i = 0; i < children.size(); ++i) {
      children[i] = Apply(pool_.child(term, i), passed);
      if (children[i] == kNoTerm) return kNoTerm;
    }
    return pool_.Make(head, children);
  }

  TermId Variable(HeadId head, int32_t passed) {
    const Replacement::Entry entry = EntryFor(pool_.head(head).var, passed);
    if (entry.term != kNoTerm) {
      const bool fits = pool_.type_id(pool_.head_of(entry.term)) == pool_.type_id(head);
      return fits ? pool_.Shift(entry.term, passed) : kNoTerm;
    }
    return entry.index < 0 ? kNoTerm : pool_.Variable(entry.index, head);
  }

  std::optional<Size> Index(int32_t index, int32_t passed) {
    const Replacement::Entry entry = EntryFor(index, passed);
    if (entry.index >= 0) return Size::Index(entry.index);
    if (entry.term == kNoTerm || pool_.op(pool_.head_of(entry.term)) != Op::kSize) return {};
    return pool_.head(pool_.head_of(pool_.Shift(entry.term, passed))).sizes[0];
  }

  TermPool& pool_;
  const Replacement& replacement_;
  uint32_t id_;
};

TermId TermPool::Substitute(TermId term, const Replacement& replacement) {
  const FreeVariables variables = free(term);
  const auto count = static_cast<int32_t>(replacement.entries.size());
  bool unchanged = variables.bound <= count || replacement.rest == count;
  for (int32_t i = 0; i < count; ++i) {
    if (!variables.MayHave(i)) continue;
    const Replacement::Entry& entry = replacement.entries[i];
    if (entry == Replacement::Entry{} && variables.bound <= 64) return kNoTerm;
    unchanged = unchanged && entry.index == i;
  }
  return unchanged ? term : Substituter(*this, replacement).Apply(term, 0);
}

TermId TermPool::FromTerm(const Term& term, int32_t depth) {
  std::vector<VarId> scope(depth);
  for (int32_t i = 0; i < depth; ++i) scope[i] = i;
  return Write(term, scope);
}

// The id of a term that ToTerm made, if its free variables stand for the same binders as then.
TermId TermPool::Recall(const Term& term, std::span<const VarId> scope) const {
  const auto origin = origins_.find(term.get());
  if (origin == origins_.end()) return kNoTerm;
  const auto [id, depth] = origin->second;
  const FreeVariables variables = free(id);
  if (variables.bound > std::ssize(scope)) return kNoTerm;
  for (int32_t i = 0; i < variables.bound; ++i) {
    if (variables.MayHave(i) && scope[scope.size() - 1 - i] != depth - 1 - i) return kNoTerm;
  }
  return id;
}

TermId TermPool::Write(const Term& term, std::vector<VarId>& scope) {
  if (const TermId known = Recall(term, scope); known != kNoTerm) return known;
  const auto index_of = [&](VarId var) -> std::optional<int32_t> {
    const auto binder = std::find(scope.rbegin(), scope.rend(), var);
    if (binder == scope.rend()) return std::nullopt;
    return binder - scope.rbegin();
  };
  Head head = *term;
  const bool in_scope = ReplaceIndices(head, [&](VarId var) -> std::optional<Size> {
    const std::optional<int32_t> index = index_of(var);
    return index ? std::optional(Size::Index(*index)) : std::nullopt;
  });
  head.var = head.op == Op::kVar ? index_of(head.var).value_or(-1) : 0;
  if (!in_scope || head.var < 0) return kNoTerm;
  if (head.op == Op::kReduce) head.sizes = {term->args.back()->type.length()};
  if (head.op == Op::kLambda) {
    head.name.clear();
    scope.push_back(term->var);
  }
  Children children;
  for (const Term& arg : term->args) children.push_back(Write(arg, scope));
  if (head.op == Op::kLambda) scope.pop_back();
  if (std::ranges::count(children, kNoTerm) > 0) return kNoTerm;
  return Make(Intern(head), children);
}

Term TermPool::ToTerm(TermId term, int32_t depth) {
  if (const auto known = read_.find(std::pair(term, depth)); known != read_.end()) {
    return known->second;
  }
  Head named = head(head_of(term));
  ReplaceIndices(named, [&](int32_t index) { return Size::Index(depth - 1 - index); });
  if (named.op == Op::kVar) named.var = depth - 1 - named.var;
  if (named.op == Op::kLambda) named.var = depth;
  if (named.op == Op::kReduce) named.sizes.clear();
  std::vector<Term> args(arity(term));
  for (size_t i = 0; i < args.size(); ++i) {
    args[i] = ToTerm(child(term, i), named.op == Op::kLambda ? depth + 1 : depth);
  }
  if (named.op == Op::kLet && !named.name.empty() && args[1]->op == Op::kLambda) {
    Head binder = *args[1];
    binder.name = named.name;
    args[1] = MakeTerm(std::move(binder), args[1]->args);
  }
  Term result = MakeTerm(std::move(named), std::move(args));
  read_.emplace(std::pair(term, depth), result);
  origins_.emplace(result.get(), std::pair(term, depth));
  return result;
}

void TermPool::TrimConversions(size_t most) {
  if (read_.size() <= most) return;
  origins_.clear();
  read_.clear();
}

}  // namespace sketchsat
