#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/codegen/gpu/passes.h"

namespace sketchsat::ir::gpu {
namespace {

using Counts = absl::flat_hash_map<const Buffer*, int>;

Counts CountAccesses(std::span<const Stmt> block) {
  Counts counts;
  ForEachAccess(block, [&](const Access& access) { ++counts[access.buffer.get()]; });
  return counts;
}

class Guards {
 public:
  Guards(Kernel& kernel, int axis, VarId& next_var)
      : kernel_(kernel), axis_(axis), next_var_(next_var), counts_(CountAccesses(kernel.body)) {
    Visit(kernel.body);
  }

 private:
  // The block stands outside all loops of the axis.
  void Visit(Block& block) {
    Block old = std::exchange(block, {});
    const auto spreads = [&](const Stmt& stmt) { return AxesOf({&stmt, 1}).test(axis_); };
    for (auto stmt = old.begin(); stmt != old.end();) {
      const auto end = std::find_if(stmt, old.end(), spreads);
      if (end != stmt) {
        VisitRun({std::exchange(stmt, end), end}, block);
        continue;
      }
      if (AxisOf(*stmt) != axis_ && !IsByWholeWarp(*stmt)) VisitBlocks(*stmt);
      block.push_back(std::move(*stmt++));
    }
  }

  void VisitBlocks(Stmt& stmt) {
    Visit(stmt.body);
    Visit(stmt.otherwise);
  }

  // A guard takes in as much as it can, so that the other work-items do not compute in vain.
  void VisitRun(std::span<Stmt> run, Block& out) {
    for (; !run.empty(); run = run.subspan(1)) {
      if (WritesShared(run) && ConcernsNoOther(run)) {
        out.push_back(Guarded(run));
        return;
      }
      if (!WritesShared(run.first(1))) {
        out.push_back(std::move(run[0]));
      } else if (ConcernsNoOther(run.first(1))) {
        out.push_back(Guarded(run.first(1)));
      } else {
        VisitBlocks(run[0]);
        out.push_back(std::move(run[0]));
      }
    }
  }

  bool IsShared(const BufferRef& buffer) const { return kernel_.SharedAxes(buffer)[axis_]; }

  bool WritesShared(std::span<const Stmt> run) const {
    return AnyStmt(run,
                   [&](const Stmt& x) { return x.is(Stmt::Kind::kStore) && IsShared(x.buffer); });
  }

  // Whether nothing outside the run uses what it declares, or what it writes for itself.
  bool ConcernsNoOther(std::span<const Stmt> run) {
    Counts inside = CountAccesses(run);
    return !AnyStmt(run, [&](const Stmt& stmt) {
      if (!stmt.buffer || (stmt.is(Stmt::Kind::kStore) && IsShared(stmt.buffer))) return false;
      return inside[stmt.buffer.get()] != counts_[stmt.buffer.get()];
    });
  }

  Stmt Guarded(std::span<Stmt> run) {
    const LoopKind kind = kWarpAxes[axis_]     ? LoopKind::kWarp
                          : kLaneAxes[axis_]   ? LoopKind::kLane
                          : kLocalAxes[axis_]  ? LoopKind::kLocal
                          : kernel_.has_groups ? LoopKind::kWorkGroup
                                               : LoopKind::kGlobal;
    const LoopInfo info{
        .kind = kind, .dimension = static_cast<uint8_t>(axis_ % kDimensions), .auxiliary = true};
    return For({.var = next_var_++, .end = 1, .trips = 1, .info = info},
               {std::make_move_iterator(run.begin()), std::make_move_iterator(run.end())});
  }

  const Kernel& kernel_;
  int axis_;
  VarId& next_var_;
  Counts counts_;
};

}  // namespace

void GuardStores(Kernel& kernel, VarId& next_var) {
  for (int axis = 0; axis < kAxes; ++axis) {
    if (kernel.axes[axis]) Guards(kernel, axis, next_var);
  }
}

}  // namespace sketchsat::ir::gpu
