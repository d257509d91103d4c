#include <algorithm>
#include <utility>

#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/cost/any_machine.h"
#include "sketchsat/cost/nest.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/schedule/loops/monoid.h"

namespace sketchsat::ir {
namespace {

bool IsShortReduction(const Stmt& stmt) {
  const Loop& loop = stmt.loop;
  return stmt.is(Stmt::Kind::kLoop) && loop.ordered && loop.info.associative &&
         loop.info.kind <= LoopKind::kSeq && loop.begin == 0 && !stmt.body.empty() &&
         loop.end.constant() > 0 && loop.end.constant() <= cost::kMostStepsOfTurnedFold;
}

// If a kVec loop leaves its last lanes as they are by a test, makes it end before them instead.
void EndAtGuard(Stmt& vector) {
  if (!vector.is_loop(LoopKind::kVec)) return;
  Stmt& store = vector.body.back();
  if (!store.is(Stmt::Kind::kStore) || store.value->op != Op::kIf ||
      !Equal(store.value->args[2], Load(store.buffer, store.indices))) {
    return;
  }
  const std::optional<std::vector<Size>> margins = AsNonNegative(store.value->args[0]);
  if (!margins || margins->size() != 1) return;
  const std::optional<Size::Linear> linear = margins->front().LinearIn(vector.loop.var);
  if (!linear || linear->coefficient != -1) return;
  vector.loop.end = Min(vector.loop.end, linear->rest + 1);
  store.value = Expr(store.value->args[1]);
}

// The values and the store of a step, if the fold holds nothing but a kVec loop, which combines a
// term into each lane of an accumulator by an operator that commutes. Else it is empty.
Block StepInLanes(const Stmt& fold) {
  const Stmt& vector = fold.body.back();
  if (!vector.is_loop(LoopKind::kVec) || vector.loop.end.Mentions(fold.loop.var)) return {};
  Block step(fold.body.begin(), fold.body.end() - 1);
  Append(step, vector.body);
  const Stmt& store = step.back();
  if (!std::ranges::all_of(step.begin(), step.end() - 1, &Stmt::names_value) ||
      !store.is(Stmt::Kind::kStore) || !Commutes(store.value->op) || IsLogical(store.value->op) ||
      Mentions(store.indices, fold.loop.var) ||
      !Equal(store.value->args[0], Load(store.buffer, store.indices))) {
    return {};
  }
  int accesses = 0;
  ForEachAccess(step, [&](const Access& x) { accesses += x.buffer == store.buffer ? 1 : 0; });
  return accesses == 2 ? step : Block();
}

// Whether the step can be computed in whole vectors along this loop.
bool KeepsToVectorsAlong(const Loop& loop, const Block& step) {
  return KeepsToVectors(For(loop, step));
}

class FoldTurner {
 public:
  explicit FoldTurner(Function& function) : function_(function) { Visit(function.body); }

 private:
  void Visit(Block& block) {
    for (Stmt& stmt : std::exchange(block, {})) {
      if (IsShortReduction(stmt) && Turn(stmt, block)) continue;
      Visit(stmt.body);
      Visit(stmt.otherwise);
      block.push_back(std::move(stmt));
    }
  }

  Loop NewLoop(LoopKind kind, const Size& end, int64_t trips) {
    return {.var = function_.next_var++, .end = end, .trips = trips, .info = {kind}};
  }

  static BufferRef NewParts(Scalar type, int64_t count, Block& out) {
    out.push_back(Declare(MakeBuffer(
        {.role = Buffer::Role::kAccumulator, .name = "parts", .scalar = type, .shape = {count}})));
    return out.back().buffer;
  }

  // The rows of a register tile take their turns.
  bool TurnEachRow(Stmt fold, Block& out) {
    Stmt rows = std::move(fold.body.back());
    if (rows.loop.ordered || rows.body.empty() ||
        Mentions({{rows.loop.begin, rows.loop.end}}, fold.loop.var)) {
      return false;
    }
    fold.body.pop_back();
    Append(fold.body, std::exchange(rows.body, {}));
    if (!Turn(std::move(fold), rows.body)) return false;
    rows.loop.info.kind = LoopKind::kPlain;
    out.push_back(std::move(rows));
    return true;
  }

  // Appends to `out` what takes the place of `fold`, if that is one to turn.
  bool Turn(Stmt fold, Block& out) {
    if (fold.body.back().is_loop(LoopKind::kUnroll)) return TurnEachRow(std::move(fold), out);
    EndAtGuard(fold.body.back());
    Block step = StepInLanes(fold);
    if (step.empty()) return false;
    const int64_t steps = fold.loop.end.constant_part();
    const Loop across = fold.body.back().loop;
    const Stmt total = step.back();
    const Op op = total.value->op;
    const Scalar type = total.value->type;
    const int64_t lanes = across.trips.constant_part();
    const int64_t side =
        std::min<int64_t>({steps & -steps, lanes & -lanes,
                           kAnyMachine.widest_vector_bytes() / std::max(ScalarBytes(type), 4)});
    if (side < cost::kLeastSideOfTurnedFold || KeepsToVectorsAlong(across, step) ||
        !KeepsToVectorsAlong(fold.loop, step)) {
      return false;
    }

    const Loop groups = NewLoop(LoopKind::kPlain, CeilDiv(across.end, side), lanes / side);
    const Size first = side == lanes ? 0 : Size::Index(groups.var) * side;
    const Size used = side == lanes ? across.end : Min(side, across.end - first);
    const Loop rows = NewLoop(LoopKind::kUnroll, used, side);
    const Loop along = NewLoop(LoopKind::kVec, side, side);
    const Size at = Size::Index(rows.var) * side + Size::Index(along.var);

    Block body;
    BufferRef parts = NewParts(type, side * side, body);
    Fresh unused;
    const Term neutral = loops::Monoid::OfOperator(op).Neutral(type, unused);
    Loop all_rows = rows;
    all_rows.end = side;
    body.push_back(
        For(all_rows,
            {For(along, {Store(parts, {at}, Literal(type, neutral->real, neutral->integer))})}));

    step.back() =
        Store(parts, {at}, Operation(op, type, {Load(parts, {at}), total.value->args[1]}));
    Loop pieces = NewLoop(LoopKind::kPlain, steps / side, steps / side);
    pieces.ordered = true;
    const Size begun = steps == side ? 0 : Size::Index(pieces.var) * side;
    Substitute(step, across.var, first + Size::Index(rows.var));
    Substitute(step, fold.loop.var, begun + Size::Index(along.var));
    const Stmt tile = For(rows, {For(along, std::move(step))});
    body.push_back(steps == side ? tile : For(pieces, {tile}));

    for (int64_t count = side * side / 2; count >= side; count /= 2) {
      const Loop pairs = NewLoop(LoopKind::kVec, count, count);
      const Size even = Size::Index(pairs.var) * 2;
      const Expr both = Operation(op, type, {Load(parts, {even}), Load(parts, {even + 1})});
      parts = NewParts(type, count, body);
      body.push_back(For(pairs, {Store(parts, {Size::Index(pairs.var)}, both)}));
    }

    const Loop results = NewLoop(LoopKind::kVec, used, side);
    const Size lane = Size::Index(results.var);
    Block last = {Store(total.buffer, total.indices,
                        Operation(op, type, {total.value->args[0], Load(parts, {lane})}))};
    Substitute(last, across.var, first + lane);
    body.push_back(For(results, std::move(last)));
    if (side < lanes) body = {For(groups, std::move(body))};
    Append(out, std::move(body));
    return true;
  }

  Function& function_;
};

}  // namespace

void TurnShortFolds(Function& function) { const FoldTurner turner(function); }

}  // namespace sketchsat::ir
