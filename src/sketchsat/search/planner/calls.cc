#include "sketchsat/search/planner/calls.h"

#include "absl/strings/str_cat.h"

namespace sketchsat::planner {
namespace {

bool Heed(const absl::Status& made, const Draft& draft, const SketchNode& leaf, std::string fix) {
  if (made.ok()) return true;
  draft.context().obstacle.KeepFurthest(
      {.place = leaf.place,
       .cause =
           absl::StrCat("`", leaf.callee->name(), "` does not fit these loops: ", made.message()),
       .fix = std::move(fix),
       .phase = Obstacle::Phase::kLeaf},
      draft.term());
  return false;
}

}  // namespace

bool CallFits(const Draft& draft, const Plan& plan) {
  for (const PlannedLoop& loop : plan.loops) {
    if (!loop.wanted || !loop.wanted->callee) continue;
    const moves::Call call = {loop.id, loop.wanted->callee, calls::Pending::kStores};
    return Heed(moves::Apply(draft.term(), call).status(), draft, *loop.wanted, "");
  }
  return true;
}

void MakeCalls(Draft& draft) {
  for (const auto& [loop, part] : draft.Parts()) {
    if (!part->callee) continue;
    Heed(draft.Make(moves::Call{loop, part->callee}), draft, *part,
         "copy that operand with a `store` whose last loop runs along its rows");
  }
}

}  // namespace sketchsat::planner
