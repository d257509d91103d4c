#include "sketchsat/codegen/lower/body.h"

#include <algorithm>
#include <string>
#include <utility>

#include "sketchsat/codegen/ir/strides.h"
#include "sketchsat/codegen/lower/lowering.h"
#include "sketchsat/codegen/lower/terms.h"

namespace sketchsat::ir {
namespace {

// Whether the guard leaves a vector loop one: it can end early, but has no other way to skip lanes.
bool SkipsOnlyLastLanes(const Expr& guard, VarId lane) {
  if (!Mentions(guard, lane)) return true;
  const std::optional<std::vector<Size>> sizes = AsNonNegative(guard);
  return sizes && std::ranges::all_of(*sizes, [&](const Size& size) {
           const std::optional<Size::Linear> linear = size.LinearIn(lane);
           return linear && linear->coefficient.constant().value_or(1) <= 0;
         });
}

}  // namespace

Lowering::Lowering(const Term& term, Function& function)
    : fresh_(term),
      repeated_(RepeatedBinders(term)),
      block_(&function.body),
      copying_updates_(function.copying_updates) {
  Place result;
  for (const BufferRef& buffer : function.arguments) {
    if (!buffer) continue;
    Place& place = buffer->role == Role::kResult ? result : inputs_[buffer->name];
    place.push_back(WholeBuffer(buffer, fresh_));
  }
  for (size_t i = 0; i < function.arguments.size(); ++i) {
    if (!function.signature.StridesOf(i).empty())
      strided_[function.arguments[i]] = WithStrides(function, i);
  }
  Write(term, result);
  function.next_var = fresh_();
}

void Lowering::Emit(Stmt stmt) { block_->push_back(std::move(stmt)); }

Block Lowering::Collect(absl::FunctionRef<void()> fill) {
  Block block;
  Block* const outer = std::exchange(block_, &block);
  fill();
  block_ = outer;
  return block;
}

void Lowering::EmitIf(const Expr& condition, absl::FunctionRef<void()> fill) {
  if (condition->op != Op::kLiteral) {
    Emit(If(condition, Collect(fill)));
  } else if (condition->integer != 0) {
    fill();
  }
}

Size Lowering::Current(Size size) const {
  for (const auto& [var, step] : unrolled_) size = size.Substitute(var, step);
  return size;
}

void Lowering::EmitLoop(const Node& term, LoopInfo info, VarId var,
                        absl::FunctionRef<void()> fill) {
  // FoldInPlace gives a fold its threads, if it may have them.
  if (term.op == Op::kFold && info.kind == LoopKind::kPar) info.kind = LoopKind::kPlain;
  const VarId outer_lane = std::exchange(lane_, info.kind == LoopKind::kVec ? var : lane_);
  loops_.push_back(&term);
  Stmt loop = For({.var = var,
                   .end = Current(term.count()),
                   .trips = term.trips(),
                   .info = info,
                   .ordered = term.op == Op::kFold},
                  Collect(fill));
  loops_.pop_back();
  lane_ = outer_lane;
  loop.place = term.place;
  Emit(std::move(loop));
}

Place Lowering::Allocate(const Type& type, Buffer model) {
  Place place;
  for (Leaf& leaf : Leaves(type)) {
    model.scalar = leaf.scalar;
    model.shape = std::move(leaf.shape);
    place.push_back(WholeBuffer(MakeBuffer(model), fresh_));
    Emit(Declare(place.back().buffer));
  }
  return place;
}

void Lowering::Assign(Values values, const Place& place) {
  const auto reads_earlier = [&](size_t i) {
    bool reads = false;
    ForEachNode(values[i], [&](const ExprNode& node) {
      for (size_t j = 0; j < i; ++j) reads |= node.buffer == place[j].buffer;
    });
    return reads;
  };
  for (size_t i = 1; i < values.size(); ++i) {
    if (reads_earlier(i)) values[i] = Name(values[i], "next");
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (Equal(values[i], Load(place[i].buffer, place[i].indices))) continue;
    Emit(Store(place[i].buffer, place[i].indices, std::move(values[i])));
  }
}

void Lowering::Write(const Term& term, Place place) {
  if (!term->type.HasArray()) {
    const Expr exists = NonNegative(place[0].guards);
    EmitIf(exists, [&] { WriteScalars(term, place); });
  } else if (Rearranges(term->op) && !(IsTable(*term) && term->nodes > kMaxHeight)) {
    for (size_t i = 0; i < term->args.size(); ++i) {
      Write(term->args[i], PlaceOfArgument(*term, i, place, fresh_));
    }
  } else if (term->op == Op::kGenerate || term->op == Op::kTiles) {
    EmitLoop(*term, term->loop, term->bound(), [&] {
      Write(term->body(), PlaceOfStep(*term, std::move(place), Size::Index(term->bound())));
    });
  } else if (term->op == Op::kLet) {
    if (WriteLetInPlace(term, place) || WriteLetInParts(term, place)) return;
    Bind(*term);
    Write(term->body(), std::move(place));
  } else if (term->op == Op::kPick) {
    const Expr index = PositionOf(*term).Clamped();
    Emit(Pick(term->bound(), term->span(), index, Collect([&] { Write(term->body(), place); })));
  } else if (term->op == Op::kUpdate) {
    WriteUpdate(*term, place);
  } else if (term->op == Op::kCall) {
    WriteCall(term, place);
  } else if (term->op == Op::kIf) {
    const Expr condition = Evaluate(term->args[0])[0];
    Block then = Collect([&] { Write(term->args[1], place); });
    Emit(If(condition, std::move(then), Collect([&] { Write(term->args[2], place); })));
  } else if (term->op == Op::kFold) {
    WriteFold(term, place);
  } else {
    Copy(term->type, Locate(term), place);
  }
}

void Lowering::WriteScalars(const Term& term, const Place& place) {
  if (term->op == Op::kLet) {
    Bind(*term);
    WriteScalars(term->body(), place);
  } else if (term->op != Op::kIf || !WriteUnderGuard(*term, place)) {
    Assign(Evaluate(term), place);
  }
}

bool Lowering::WriteUnderGuard(const Node& choice, const Place& place) {
  const auto keeps = [&](const Term& branch) {
    return RootOf(branch)->op == Op::kVar && std::ranges::equal(Locate(branch), place, Same);
  };
  const bool negated = !keeps(choice.args[2]);
  if ((negated && !keeps(choice.args[1])) ||
      Any(choice.args[0], [](const Node& node) { return IsRead(node); })) {
    return false;
  }
  Expr guard = Evaluate(choice.args[0])[0];
  if (negated) guard = Operation(Op::kNot, Scalar::kBool, {guard});
  if (lane_ >= 0 && !SkipsOnlyLastLanes(guard, lane_)) return false;
  EmitIf(guard, [&] { WriteScalars(choice.args[negated ? 2 : 1], place); });
  return true;
}

void Lowering::CopyLeaf(std::span<const Size> shape, const Cell& from, const Cell& to) {
  if (shape.empty()) {
    EmitIf(NonNegative(to.guards), [&] { Emit(Store(to.buffer, to.indices, from.Read())); });
    return;
  }
  const VarId var = fresh_();
  const auto row = [&](const Cell& cell) { return At({cell}, 0, Size::Index(var))[0]; };
  Emit(For({.var = var, .end = shape[0], .trips = shape[0], .info = {.auxiliary = true}},
           Collect([&] { CopyLeaf(shape.subspan(1), row(from), row(to)); })));
}

void Lowering::Copy(const Type& type, const Place& from, const Place& to) {
  const std::vector<Leaf> leaves = Leaves(type);
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!Same(from[i], to[i])) CopyLeaf(leaves[i].shape, from[i], to[i]);
  }
}

void Lowering::EmitAll(Block block) { Append(*block_, std::move(block)); }

void LowerBody(const Term& term, Function& function) { Lowering(term, function); }

}  // namespace sketchsat::ir
