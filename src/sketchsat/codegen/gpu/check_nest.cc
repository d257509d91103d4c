#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/gpu/passes.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir::gpu {
namespace {

// What a sketch calls the loop.
std::string WordFor(const Stmt& loop) {
  return loop.is_loop(LoopKind::kFragment) ? "mma" : LoopName(loop.loop.info);
}

// Why a loop cannot stand anywhere inside another; empty if it can.
absl::string_view OrderBroken(LoopKind outer, LoopKind inner) {
  if (outer < LoopKind::kLocal || outer == inner || std::max(outer, inner) < LoopKind::kWarp)
    return "";
  if (outer == LoopKind::kLocal || inner == LoopKind::kLocal)
    return "mapLocal takes all the work-items of a group: write mapWarp and mapLane in its place";
  if (outer == LoopKind::kWarp && inner > outer) return "";
  return inner == LoopKind::kFragment
             ? "all the lanes of a warp make that product together: use mapWarp around it"
             : "a work-group holds warps, and a warp holds lanes: nest the loops in that order";
}

absl::Status CheckLoop(const Stmt& stmt, std::span<const Stmt* const> around) {
  const LoopKind kind = stmt.loop.info.kind;
  if (stmt.is_loop(LoopKind::kPar)) {
    return ErrorAt(stmt.place, "mapPar does not run in OpenCL or CUDA",
                   "use mapGlobal(0), or mapWorkGroup(0) around a mapLocal(0)");
  }
  if (!SpreadsOverDevice(kind)) return absl::OkStatus();
  const std::string name = WordFor(stmt);
  bool in_group = false;
  for (const Stmt* outer : around) {
    in_group |= outer->is_loop(LoopKind::kWorkGroup);
    if (kind < LoopKind::kWarp && AxisOf(*outer) == AxisOf(stmt)) {
      return ErrorAt(
          stmt.place,
          absl::StrCat(name, " uses dimension ", AxisOf(stmt) % kDimensions,
                       " a second time, inside ", WordFor(*outer)),
          "give each of them a dimension of its own, 0, 1 or 2, or make one a plain map");
    }
    if (const absl::string_view fix = OrderBroken(outer->loop.info.kind, kind); !fix.empty()) {
      return ErrorAt(stmt.place, absl::StrCat(name, " cannot stand inside ", WordFor(*outer)),
                     std::string(fix));
    }
  }
  if (kind >= LoopKind::kLocal && !in_group) {
    return ErrorAt(stmt.place, absl::StrCat(name, " has no mapWorkGroup around it"),
                   kind == LoopKind::kLocal ? "put it inside a mapWorkGroup, or use mapGlobal"
                                            : "put it inside a mapWorkGroup");
  }
  return absl::OkStatus();
}

absl::Status Check(const Block& block, std::vector<const Stmt*>& around, bool auxiliary) {
  for (const Stmt& stmt : block) {
    if (stmt.callee) {
      return ErrorAt(
          stmt.place,
          absl::StrCat("the extern `", stmt.callee->name(), "` is C, and does not run on a device"),
          "generate plain C, or write loops in its place");
    }
    if (stmt.loop.info.auxiliary == auxiliary) SKETCHSAT_RETURN_IF_ERROR(CheckLoop(stmt, around));
    around.push_back(&stmt);
    SKETCHSAT_RETURN_IF_ERROR(Check(stmt.body, around, auxiliary));
    SKETCHSAT_RETURN_IF_ERROR(Check(stmt.otherwise, around, auxiliary));
    around.pop_back();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckNest(const Block& body) {
  std::vector<const Stmt*> around;
  // An auxiliary loop mirrors one that the user wrote, which is the better one to point at.
  SKETCHSAT_RETURN_IF_ERROR(Check(body, around, /*auxiliary=*/false));
  return Check(body, around, /*auxiliary=*/true);
}

}  // namespace sketchsat::ir::gpu
