#include "sketchsat/lang/term_ops.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace sketchsat {
namespace {

class Substituter {
 public:
  Substituter(Substitution substitution, Fresh& fresh)
      : substitution_(std::move(substitution)), fresh_(fresh) {}

  Term Copy(const Term& term) {
    if (term->last_var < 0) return term;
    if (term->op == Op::kVar) return Variable(term);
    Head head = *term;
    for (Size& size : head.sizes) {
      if (size.last_index() >= 0) size = size.Substitute([&](const Atom& x) { return Index(x); });
    }
    if (term->op == Op::kLambda) {
      head.var = fresh_();
      renamed_.emplace_back(term->var, head.var);
    }
    std::vector<Term> args;
    args.reserve(term->args.size());
    for (const Term& arg : term->args) args.push_back(Copy(arg));
    if (term->op == Op::kLambda) renamed_.pop_back();
    return MakeTerm(std::move(head), std::move(args), term->place);
  }

 private:
  std::optional<VarId> Renamed(VarId var) const {
    for (size_t i = renamed_.size(); i-- > 0;) {
      if (renamed_[i].first == var) return renamed_[i].second;
    }
    return std::nullopt;
  }

  Term Variable(const Term& term) {
    if (const std::optional<VarId> var = Renamed(term->var)) return MakeVar(*var, term->type);
    if (const auto value = substitution_.values.find(term->var);
        value != substitution_.values.end()) {
      return value->second->op == Op::kVar ? value->second : Substitute(value->second, {}, fresh_);
    }
    const auto index = substitution_.indices.find(term->var);
    return index == substitution_.indices.end() ? term : MakeSize(index->second);
  }

  std::optional<Size> Index(const Atom& leaf) const {
    if (leaf.kind != Atom::Kind::kIndex) return std::nullopt;
    if (const std::optional<VarId> var = Renamed(leaf.id)) return Size::Index(*var);
    if (const auto index = substitution_.indices.find(leaf.id);
        index != substitution_.indices.end()) {
      return index->second;
    }
    const auto value = substitution_.values.find(leaf.id);
    if (value == substitution_.values.end()) return std::nullopt;
    if (value->second->op == Op::kVar) return Size::Index(value->second->var);
    if (value->second->op == Op::kSize) return value->second->sizes[0];
    return std::nullopt;
  }

  Substitution substitution_;
  Fresh& fresh_;
  std::vector<std::pair<VarId, VarId>> renamed_;
};

// Compares terms whose binders have the same numbers.
bool Identical(const Term& a, const Term& b) {
  const bool named = a->op == Op::kInput || a->op == Op::kHole || a->op == Op::kCall;
  LoopInfo loop = b->loop;
  loop.origin = a->loop.origin;
  return a->op == b->op && a->type == b->type && a->sizes == b->sizes && a->var == b->var &&
         a->axis == b->axis && std::bit_cast<int64_t>(a->real) == std::bit_cast<int64_t>(b->real) &&
         a->integer == b->integer && a->loop == loop && a->space == b->space &&
         a->binds_operand == b->binds_operand && (!named || a->name == b->name) &&
         std::ranges::equal(a->args, b->args, Identical);
}

}  // namespace

Term MapArgs(const Term& term, absl::FunctionRef<Term(const Term&)> change) {
  std::vector<Term> args;
  for (size_t i = 0; i < term->args.size(); ++i) {
    Term arg = change(term->args[i]);
    if (arg == term->args[i]) continue;
    if (args.empty()) args = term->args;
    args[i] = std::move(arg);
  }
  return args.empty() ? term : WithArgs(term, std::move(args));
}

void Walk(const Term& term, absl::FunctionRef<bool(const Term&)> visit) {
  if (!visit(term)) return;
  for (const Term& arg : term->args) Walk(arg, visit);
}

bool Any(const Term& term, absl::FunctionRef<bool(const Node&)> test) {
  return test(*term) ||
         std::ranges::any_of(term->args, [&](const Term& arg) { return Any(arg, test); });
}

bool Mentions(const Term& term, VarId var) {
  if (term->last_var < var) return false;
  if (term->op == Op::kVar) return term->var == var;
  if (term->op == Op::kLambda && term->var == var) return false;
  return std::ranges::any_of(term->sizes, [&](const Size& size) { return size.Mentions(var); }) ||
         std::ranges::any_of(term->args, [&](const Term& arg) { return Mentions(arg, var); });
}

Term Substitute(const Term& term, Substitution substitution, Fresh& fresh) {
  return Substituter(std::move(substitution), fresh).Copy(term);
}

Term MapSizes(const Term& term, absl::FunctionRef<Size(const Size&)> change) {
  Head head = *term;
  head.type = head.type.MapSizes(change);
  for (Size& size : head.sizes) size = change(size);
  std::vector<Term> args;
  args.reserve(term->args.size());
  for (const Term& arg : term->args) args.push_back(MapSizes(arg, change));
  return MakeTerm(std::move(head), std::move(args), term->place);
}

Term ZeroOf(const Type& type, Fresh& fresh) {
  if (type.is_scalar()) return MakeInteger(type.scalar(), 0);
  if (type.is_pair()) {
    return MakeOp(Op::kPair, {ZeroOf(type.first(), fresh), ZeroOf(type.second(), fresh)});
  }
  const VarId var = fresh();
  if (type.is_function()) return MakeLambda(var, type.argument(), ZeroOf(type.result(), fresh));
  Head loop = WholeLoop(Op::kGenerate, type.length());
  loop.loop.auxiliary = true;
  return MakeLoop(std::move(loop), var, ZeroOf(type.element(), fresh));
}

bool AlphaEqual(const Term& a, const Term& b) {
  if (a == b) return true;
  if (a->nodes != b->nodes) return false;
  Fresh for_a(std::max(a->last_var, b->last_var) + 1);
  Fresh for_b = for_a;
  return Identical(Substitute(a, {}, for_a), Substitute(b, {}, for_b));
}

}  // namespace sketchsat
