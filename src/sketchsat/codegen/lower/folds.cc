#include "sketchsat/codegen/lower/folds.h"

#include <algorithm>

#include "sketchsat/codegen/lower/place.h"
#include "sketchsat/codegen/lower/terms.h"
#include "sketchsat/cost/machine.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat::ir {
namespace {

constexpr int64_t kLocalAccumulatorBytes = kMachine.first_cache_bytes;
// The work-items of an OpenCL group each keep a part of theirs.
constexpr int64_t kGroupAccumulatorBytes = 1 << 20;
// Bounds on the steps, and on the nodes of the term, that unrolling may give. The wider bound is
// for folds that ask for it.
constexpr int64_t kWindowSteps = 32;
constexpr int64_t kWindowNodes = 4000;
constexpr int64_t kAskedNodes = 10'000;

// Follows the parts of a step's result to their places in the accumulator, in the order in which
// lowering writes them.
class UpdateAnalysis {
 public:
  UpdateAnalysis(const Node& fold, Fresh& fresh) : accumulator_(fold.accumulator()), fresh_(fresh) {
    for (Leaf& leaf : Leaves(fold.type)) {
      whole_.push_back(WholeBuffer(MakeBuffer({.shape = std::move(leaf.shape)}), fresh));
    }
    Write(fold.body(), whole_);
  }

  Update result() const { return result_; }

 private:
  void AllowOnly(Update update) { result_ = std::min(result_, update); }

  bool IsAccumulator(const Term& root) const {
    return root->op == Op::kVar && root->var == accumulator_;
  }

  Place Follow(const Term& path) const {
    if (!IsPathStep(path->op)) return whole_;
    const Term& whole = path->args[0];
    if (path->op == Op::kAt) return At(Follow(whole), 0, path->sizes[0]);
    return (path->op == Op::kFst ? First : Second)(Follow(whole), whole->type);
  }

  static bool Contains(const Cell& region, const Cell& part) {
    if (region.buffer != part.buffer) return false;
    for (size_t i = 0; i < region.indices.size(); ++i) {
      const Size& index = region.indices[i];
      const bool whole = index.atom() != nullptr && index.atom()->is_leaf() &&
                         std::ranges::count(region.open, index.last_index()) != 0;
      if (!whole && index != part.indices[i]) return false;
    }
    return true;
  }

  // `term` is evaluated before any of `place` is written, but maybe after anything else is.
  void Read(const Term& term, const Place& place) {
    Walk(term, [&](const Term& part) {
      if (!IsAccumulator(RootOf(part))) return true;
      for (const Cell& read : Follow(part)) {
        const auto region = std::ranges::find_if(
            place, [&](const Cell& candidate) { return Contains(candidate, read); });
        if (region == place.end()) {
          AllowOnly(Update::kIntoCopy);
        } else if (!region->open.empty()) {
          AllowOnly(Update::kInPlace);
        }
      }
      return false;
    });
  }

  void Write(const Term& term, const Place& place) {
    if (result_ == Update::kIntoCopy || !Mentions(term, accumulator_)) return;
    if (!term->type.HasArray()) {
      Read(term, place);
    } else if (Rearranges(term->op)) {
      for (size_t i = 0; i < term->args.size(); ++i) {
        Write(term->args[i], PlaceOfArgument(*term, i, place, fresh_));
      }
    } else if (term->op == Op::kGenerate || term->op == Op::kTiles) {
      Write(term->body(), PlaceOfStep(*term, place, Size::Index(term->bound())));
    } else if (term->op == Op::kLet) {
      Read(term->args[0], place);
      Write(term->body(), place);
    } else if (term->op == Op::kIf) {
      Read(term->args[0], place);
      Write(term->args[1], place);
      Write(term->args[2], place);
    } else if (term->op == Op::kFold && !Mentions(term->body(), accumulator_)) {
      Write(term->args[0], place);
    } else if (!IsAccumulator(RootOf(term)) || !std::ranges::equal(Follow(term), place, Same)) {
      AllowOnly(Update::kIntoCopy);
    }
  }

  VarId accumulator_;
  Fresh& fresh_;
  Place whole_;
  Update result_ = Update::kElementwise;
};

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

Update UpdateOf(const Node& fold, Fresh& fresh) { return UpdateAnalysis(fold, fresh).result(); }

bool HasLocalAccumulator(const Node& fold) {
  if (!fold.type.HasArray()) return false;
  const auto deals_out = [](const Node& node) { return node.loop.kind == LoopKind::kLocal; };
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

Term UniformStart(const Node& fold) {
  // A work-item must start the very elements that it goes on to update.
  if (Any(fold.body(), [](const Node& x) { return x.loop.kind >= LoopKind::kGlobal; }))
    return nullptr;
  Term start = fold.args[0];
  while (start->op == Op::kGenerate || start->op == Op::kTiles) start = start->body();
  const bool uniform =
      start->type.is_scalar() && (start->op == Op::kLiteral || start->op == Op::kInput);
  return uniform && OnlyStartsLocals(fold.body(), fold.accumulator()) ? start : nullptr;
}

bool CombinesPartialResults(const Node& fold) {
  const Node& body = *fold.body();
  const bool commutes =
      body.op == Op::kAdd || body.op == Op::kMul || body.op == Op::kMin || body.op == Op::kMax;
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
