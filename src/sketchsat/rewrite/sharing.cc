#include "sketchsat/rewrite/sharing.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

constexpr size_t kMostInvariants = 4;  // for one loop at a time, outermost first

bool Computes(const Term& term) {
  return Any(term, [](const Node& node) { return IsArithmetic(node.op) || node.op == Op::kApply; });
}

// `inner` are the variables that are bound between the loop and `term`.
void FindInvariants(const Term& term, std::vector<VarId>& inner, std::vector<Term>& found) {
  // What the user has placed stays where it is.
  if (term->op == Op::kStore || found.size() == kMostInvariants) return;
  const auto mentioned = [&](VarId var) { return Mentions(term, var); };
  if (IsLoop(term->op) && !term->loop.auxiliary && Computes(term) &&
      std::ranges::none_of(inner, mentioned)) {
    found.push_back(term);
  }
  if (term->op == Op::kLambda) inner.push_back(term->var);
  const size_t first = term->op == Op::kLet ? 1 : 0;
  const size_t end = term->op == Op::kIf ? 1 : term->args.size();
  for (size_t i = first; i < end; ++i) FindInvariants(term->args[i], inner, found);
  if (term->op == Op::kLambda) inner.pop_back();
}

Term Replace(const Term& term, const Term& old, const Term& replacement) {
  if (term->nodes <= old->nodes) return AlphaEqual(term, old) ? replacement : term;
  return MapArgs(term, [&](const Term& arg) { return Replace(arg, old, replacement); });
}

std::vector<Term> ShareInvariant(const Term& loop, Fresh& fresh) {
  std::vector<VarId> inner;
  const Term& function = IsIndexLoop(loop->op) ? loop->args.back() : loop->args.front();
  std::vector<Term> found;
  FindInvariants(function, inner, found);
  for (Term& invariant : found) {
    const Term shared = MakeVar(fresh(), invariant->type);
    invariant = MakeLet(shared->var, invariant, Replace(loop, invariant, shared));
  }
  return found;
}

std::vector<Term> InlineShared(const Term& let, Fresh& fresh) {
  if (!IsShared(*let)) return {};
  Substitution substitution;
  substitution.values[let->bound()] = let->args[0];
  return {Substitute(let->body(), std::move(substitution), fresh)};
}

}  // namespace

bool IsShared(const Node& node) {
  return node.op == Op::kLet && node.name.empty() && node.args[0]->op != Op::kStore;
}

TermRule ShareInvariantRule() {
  return {.name = "shareInvariant",
          .ops = {Op::kMap, Op::kReduce, Op::kGenerate, Op::kFold},
          .rewrite = ShareInvariant};
}

TermRule InlineSharedRule() {
  return {.name = "inlineShared", .ops = {Op::kLet}, .rewrite = InlineShared};
}

}  // namespace sketchsat
