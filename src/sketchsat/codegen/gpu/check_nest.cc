#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/gpu/owners.h"
#include "sketchsat/codegen/gpu/passes.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir::gpu {
namespace {

absl::Status CheckLoop(const Stmt& stmt, const Position& position) {
  if (stmt.is_loop(LoopKind::kPar)) {
    return ErrorAt(stmt.place, "mapPar does not run in OpenCL",
                   "use mapGlobal(0), or mapWorkGroup(0) around a mapLocal(0)");
  }
  const int axis = AxisOf(stmt);
  if (axis < 0) return absl::OkStatus();
  const std::string name = LoopName(stmt.loop.info);
  if (const Stmt* outer = position.loop(axis)) {
    return ErrorAt(stmt.place,
                   absl::StrCat(name, " uses dimension ", axis % kDimensions,
                                " a second time, inside ", LoopName(outer->loop.info)),
                   "give each of them a dimension of its own, 0, 1 or 2, or make one a plain map");
  }
  if (stmt.is_loop(LoopKind::kLocal) && !position.InWorkGroup()) {
    return ErrorAt(stmt.place, absl::StrCat(name, " has no mapWorkGroup around it"),
                   "put it inside a mapWorkGroup, or use mapGlobal");
  }
  return absl::OkStatus();
}

absl::Status Check(const Block& block, Position& position, bool auxiliary) {
  for (const Stmt& stmt : block) {
    if (stmt.callee) {
      return ErrorAt(
          stmt.place,
          absl::StrCat("the extern `", stmt.callee->name(), "` is C, and does not run on a device"),
          "generate plain C, or write loops in its place");
    }
    absl::Status status;
    if (stmt.loop.info.auxiliary == auxiliary) status = CheckLoop(stmt, position);
    if (status.ok()) position.Inside(stmt, [&] { status = Check(stmt.body, position, auxiliary); });
    SKETCHSAT_RETURN_IF_ERROR(status);
    SKETCHSAT_RETURN_IF_ERROR(Check(stmt.otherwise, position, auxiliary));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckNest(const Block& body) {
  Position position({});
  // An auxiliary loop mirrors one that the user wrote, which is the better one to point at.
  SKETCHSAT_RETURN_IF_ERROR(Check(body, position, /*auxiliary=*/false));
  return Check(body, position, /*auxiliary=*/true);
}

}  // namespace sketchsat::ir::gpu
