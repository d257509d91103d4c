// Makes a map of a piece of a scan. index_form/convert.cc gives scans the form that this looks for.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/monoid.h"

namespace sketchsat::loops {
namespace {

// A step `update(out, position, let x = element in rest)`, where only `rest` reads `out`.
struct ScanStep {
  Size position;
  VarId operand = 0;
  Term element;
  Term rest;

  static std::optional<ScanStep> Of(const Node& fold, Fresh& fresh) {
    Bindings lets(fresh);
    const Term update = lets.Float(fold.body());
    if (update->op != Op::kUpdate || update->args[0]->op != Op::kVar ||
        update->args[0]->var != fold.accumulator() || !update->args[1]->binds_operand) {
      return std::nullopt;
    }
    const Node& let = *update->args[1];
    for (const Node* outer = fold.body().get(); outer != update.get();
         outer = outer->body().get()) {
      if (Mentions(let.body(), outer->bound())) return std::nullopt;
    }
    Term element = lets.Around(let.args[0]);
    if (Mentions(element, fold.accumulator())) return std::nullopt;
    return ScanStep{update->sizes[0], let.bound(), std::move(element), let.body()};
  }

  Term Into(const Term& out) const {
    return MakeUpdate(out, position, MakeOperandLet(operand, element, rest));
  }
};

// A hidden loop over the same range.
Head HiddenLike(const Node& fold, Op op, LoopInfo loop = {}) {
  loop.auxiliary = true;
  return {.op = op, .sizes = fold.sizes, .loop = loop};
}

Term MapLike(const Node& fold, Op op, Term body) {
  return MakeLoop({.op = op, .sizes = fold.sizes, .loop = {.origin = fold.loop.origin}},
                  fold.bound(), std::move(body));
}

Term WithOperandsFirst(const Node& fold, ScanStep step, Fresh& fresh) {
  const Term each = Substitute(MapLike(fold, Op::kGenerate, step.element), {}, fresh);
  const Term parts = MakeVar(fresh(), each->type);
  step.element = MakeAt(parts, {{Size::Index(fold.bound())}});
  const Head last = HiddenLike(fold, Op::kFold, {.associative = true, .scans = true});
  return MakeLet(parts->var, each,
                 MakeFold(last, fold.args[0], fold.bound(), fold.accumulator(),
                          step.Into(MakeVar(fold.accumulator(), fold.type))));
}

// Cuts a whole scan, whose steps are blocks, into scans of the blocks alone.
class Blocks {
 public:
  Blocks(const Node& scan, Fresh& fresh)
      : scan_(scan), start_(scan.step() * Size::Index(scan.bound())), fresh_(fresh) {}

  Term Run() {
    const Type& element = scan_.type.element();
    const Term block = Alone(scan_, Blank(scan_.step(), ZeroOf(element, fresh_), fresh_), start_);
    if (!block) return nullptr;
    const Term own = MakeVar(fresh_(), scan_.type);
    const Term before = MakeVar(fresh_(), Type::Array(scan_.trips(), element));
    const Size o = Size::Index(scan_.bound());

    const Term carry =
        MakeOp(Op::kIf,
               {AtMost(1, o), Sum(MakeAt(before, {{o - 1}}), MakeAt(own, {{start_ - 1}})), init_});
    const Term carries =
        MakeFold(HiddenLike(scan_, Op::kFold, {.scans = true}), Blank(scan_.trips(), init_, fresh_),
                 scan_.bound(), before->var, MakeUpdate(before, o, carry));

    const VarId i = fresh_();
    const Size length = Min(scan_.step(), scan_.limit() - start_);
    const Term finished = MakeLoop(
        {.op = Op::kGenerate, .sizes = {scan_.step(), 1, length}, .loop = {.auxiliary = true}}, i,
        Sum(MakeAt(before, {{o}}), MakeAt(own, {{start_ + Size::Index(i)}})));
    const Term all = MakeLoop(HiddenLike(scan_, Op::kTiles, {.origin = scan_.loop.origin}),
                              scan_.bound(), finished);
    return Substitute(
        MakeLet(own->var, MapLike(scan_, Op::kTiles, block), MakeLet(before->var, carries, all)),
        {}, fresh_);
  }

 private:
  // The step of `fold`, which starts at `position`, on the array `block` and with no start.
  Term Alone(const Node& fold, const Term& block, const Size& position) {
    const Term& inner = fold.body();
    if (HandsOn(inner, fold.accumulator()) && inner->span() == fold.step()) {
      const Term so_far = MakeVar(fresh_(), block->type);
      inner_.push_back(inner->bound());
      const Term body =
          Alone(*inner, so_far, position + inner->step() * Size::Index(inner->bound()));
      return body ? MakeFold(*inner, block, inner->bound(), so_far->var, body) : nullptr;
    }
    std::optional<ScanStep> step = ScanStep::Of(fold, fresh_);
    if (!step || fold.step() != 1 || step->position != position || !FindOperator(fold, *step))
      return nullptr;
    step->position = position - start_;
    const Term last = MakeAt(block, {{step->position - 1}});
    step->rest = MakeOp(Op::kIf, {AtMost(1, step->position), MakeOperandLet(left_, last, sum_),
                                  MakeVar(right_, last->type)});
    return step->Into(block);
  }

  // The rest of a step is `let a = if 1 <= position then out[position-1] else init in sum`.
  bool FindOperator(const Node& fold, const ScanStep& step) {
    const Node& let = *step.rest;
    if (!let.binds_operand || let.args[0]->op != Op::kIf) return false;
    init_ = let.args[0]->args[2];
    left_ = let.bound();
    right_ = step.operand;
    sum_ = let.body();
    const Term out = MakeVar(fold.accumulator(), fold.type);
    const Term usual =
        MakeOp(Op::kIf, {AtMost(1, step.position), MakeAt(out, {{step.position - 1}}), init_});
    inner_.insert(inner_.end(), {scan_.bound(), out->var});
    return AlphaEqual(let.args[0], usual) && !Mentions(init_, right_) &&
           std::ranges::none_of(
               inner_, [&](VarId var) { return Mentions(sum_, var) || Mentions(init_, var); });
  }

  Term Sum(const Term& a, const Term& b) const {
    return Substitute(sum_, {.values = {{left_, a}, {right_, b}}}, fresh_);
  }

  const Node& scan_;
  Size start_;  // of a block
  Fresh& fresh_;
  std::vector<VarId> inner_;
  Term init_;
  // The operator, and the variables of its operands.
  Term sum_;
  VarId left_ = 0;
  VarId right_ = 0;
};

}  // namespace

Term PartialScans(const Term& scan, Fresh& fresh) {
  if (!scan->type.is_array() || scan->type.element().HasArray()) return nullptr;
  if (std::optional<ScanStep> step = ScanStep::Of(*scan, fresh)) {
    return WithOperandsFirst(*scan, *std::move(step), fresh);
  }
  const bool is_whole = IsBlank(*scan->args[0]) && scan->span() == scan->type.length() &&
                        scan->limit() == scan->span();
  return is_whole ? Blocks(*scan, fresh).Run() : nullptr;
}

}  // namespace sketchsat::loops
