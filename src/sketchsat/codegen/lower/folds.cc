#include "sketchsat/codegen/lower/folds.h"

#include <algorithm>

#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/codegen/lower/terms.h"
#include "sketchsat/cost/any_machine.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat::ir {
namespace {

constexpr int64_t kLocalAccumulatorBytes = kAnyMachine.local_array_bytes;
// The work-items of a GPU's group each keep a part of theirs.
constexpr int64_t kGroupAccumulatorBytes = 1 << 20;
// Bounds on the steps, and on the nodes of the term, that unrolling may give. The wider bound is
// for folds that ask for it.
constexpr int64_t kWindowSteps = 32;
constexpr int64_t kWindowNodes = 4000;
constexpr int64_t kAskedNodes = 10'000;

// Whether `var` occurs only in the start of folds with local accumulators.
bool OnlyStartsLocals(const Term& term, VarId var) {
  if (term->op == Op::kVar) return term->var != var;
  if (term->op == Op::kFold && HasLocalAccumulator(*term)) return !Mentions(term->body(), var);
  return std::ranges::all_of(term->args,
                             [&](const Term& arg) { return OnlyStartsLocals(arg, var); });
}

// The nodes of `term` with its folds unrolled; more than `most` if they are too many, or if a loop
// would be left.
int64_t UnrolledNodes(const Node& term, int64_t most) {
  if (term.nodes > most) return most + 1;
  int64_t steps = 1;
  if (IsIndexLoop(term.op)) {
    steps = term.count().constant().value_or(most + 1);
    const bool allowed =
        term.loop.kind == LoopKind::kUnroll ? steps <= most : steps <= kWindowSteps;
    if (term.type.HasArray() || !allowed) return most + 1;
  }
  int64_t nodes = 1;
  for (const Term& arg : term.args) {
    nodes +=
        UnrolledNodes(*arg, most) * (arg == term.args.back() ? std::max<int64_t>(steps, 0) : 1);
  }
  return std::min(nodes, most + 1);
}

}  // namespace

bool HasLocalAccumulator(const Node& fold) {
  if (!fold.type.HasArray() || UpdatesParts(fold)) return false;
  const auto deals_out = [](const Node& node) { return node.loop.kind >= LoopKind::kLocal; };
  int64_t left = Any(fold.body(), deals_out) ? kGroupAccumulatorBytes : kLocalAccumulatorBytes;
  for (Leaf& leaf : Leaves(fold.type)) {
    const auto bytes = Buffer{.scalar = leaf.scalar, .shape = std::move(leaf.shape)}.bytes();
    if (!bytes || *bytes > left) return false;
    left -= *bytes;
  }
  const auto spreads = [](const Node& node) {
    const LoopKind kind = node.loop.kind;
    return kind == LoopKind::kPar || kind == LoopKind::kGlobal || kind == LoopKind::kWorkGroup;
  };
  return !Any(fold.body(), spreads);
}

bool UpdatesParts(const Node& fold) { return fold.loop.scans || HasUpdateBesideScans(fold.body()); }

Term FirstUpdate(const Node& fold) {
  Term first;
  Walk(fold.body(), [&](const Term& part) {
    if (!first && part->op == Op::kUpdate) first = part;
    return !first && !part->loop.scans;
  });
  return fold.loop.scans ? nullptr : first;
}

bool HasDeviceLoop(const Term& term) {
  return Any(term, [](const Node& x) { return SpreadsOverDevice(x.loop.kind); });
}

bool StartsFragments(const Node& fold) {
  return !IsRead(*fold.args[0]) &&
         Any(fold.body(), [](const Node& x) { return x.loop.kind == LoopKind::kFragment; });
}

Term UniformStart(const Node& fold) {
  // A work-item must start the very elements that it goes on to update.
  if (HasDeviceLoop(fold.body())) return nullptr;
  Term start = fold.args[0];
  while (start->op == Op::kGenerate || start->op == Op::kTiles) start = start->body();
  const bool uniform =
      start->type.is_scalar() && (start->op == Op::kLiteral || start->op == Op::kInput);
  return uniform && OnlyStartsLocals(fold.body(), fold.accumulator()) ? start : nullptr;
}

bool CombinesPartialResults(const Node& fold) {
  const Node& body = *fold.body();
  const bool commutes = Commutes(body.op) && !IsLogical(body.op);
  return fold.loop.auxiliary && fold.loop.associative && commutes && body.args[0]->op == Op::kVar &&
         body.args[0]->var == fold.accumulator() && !Mentions(body.args[1], fold.accumulator());
}

bool Unrolls(const Node& fold) {
  const std::optional<int64_t> steps = fold.count().constant();
  const bool asked = fold.loop.kind == LoopKind::kUnroll;
  if (fold.loop.kind == LoopKind::kSeq) return false;
  const int64_t most = asked ? kAskedNodes : kWindowNodes;
  if (fold.type.HasArray() || !steps || *steps > (asked ? most : kWindowSteps)) return false;
  return *steps * UnrolledNodes(*fold.body(), most) <= most;
}

}  // namespace sketchsat::ir
