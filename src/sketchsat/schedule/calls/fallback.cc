// The loops around a call that no sketch speaks of: those that copy its operands, those that
// finish its result, and those that stand in for it.
#include "sketchsat/lang/reads.h"
#include "sketchsat/schedule/calls.h"
#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat::calls {
namespace {

constexpr int64_t kUsualLanes = 16;
constexpr int64_t kMostLanes = 64;
// A result of at most so many elements is taken to fit the registers.
constexpr int64_t kMostElementsInRegisters = 512;

// Each map goes inside the fold, if that is what they are around. All but the lanes are unrolled.
Term InRegisters(const Term& map, Fresh& fresh) {
  if (map->op != Op::kGenerate) return map;
  const Term body = InRegisters(map->body(), fresh);
  const LoopKind kind = map->loop.kind == LoopKind::kVec ? LoopKind::kVec : LoopKind::kUnroll;
  const Term lifted = loops::LiftFold(loops::Lower(WithBody(map, body), {.kind = kind}), fresh);
  return lifted ? lifted : WithBody(map, body);
}

}  // namespace

Term InLanes(const Term& maps, Fresh& fresh) {
  if (maps->op != Op::kGenerate) return maps;
  if (maps->body()->type.is_array()) return WithBody(maps, InLanes(maps->body(), fresh));
  if (maps->trips().constant().value_or(kMostLanes + 1) <= kMostLanes) {
    return loops::Lower(maps, {.kind = LoopKind::kVec});
  }
  const Term tiles =
      loops::Split(loops::Lower(maps, {.kind = LoopKind::kVec}), kUsualLanes, {}, fresh);
  return tiles ? tiles : maps;
}

Term Fallback(const Node& call, Fresh& fresh) {
  const Term in_lanes = InLanes(call.args[0], fresh);
  Size elements = 1;
  for (const Size& length : call.type.shape()) elements = elements * length;
  const bool is_small = elements.constant().value_or(INT64_MAX) <= kMostElementsInRegisters;
  return is_small ? InRegisters(in_lanes, fresh) : in_lanes;
}

}  // namespace sketchsat::calls
