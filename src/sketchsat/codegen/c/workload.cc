#include "sketchsat/codegen/c/workload.h"

#include <algorithm>

#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

constexpr double kOperationsOfACall = 20;
// Its loops are not here to be counted, so it is taken to be worth threads.
constexpr double kOperationsOfAnExtern = 1e5;
constexpr double kLanesAtOnce = 8;
// A loop of at most so many trips is as good as straight-line code.
constexpr int64_t kFewTrips = 64;

// Of terms with the same trips only the largest stays, since most are copies of one nest for the
// parts of its range.
void AddWork(std::span<const Stmt> block, const Work& scale, std::vector<Work>& sum) {
  double operations = 0;
  for (const Stmt& stmt : block) {
    if (stmt.is(Stmt::Kind::kCall)) operations += kOperationsOfAnExtern;
    if (stmt.value) {
      ForEachNode(stmt.value, [&](const ExprNode& node) {
        operations += IsLibraryCall(node.op) ? kOperationsOfACall : 1;
      });
    }
    Work inner = scale;
    if (stmt.is(Stmt::Kind::kLoop)) {
      // A loop whose length is data ends at an index. Any other is as long as it says.
      const Size trips =
          stmt.loop.end.last_index() < 0 ? stmt.loop.trips : UsualTrips(stmt.loop.trips);
      if (!trips.constant()) inner.trips.push_back(trips);
      inner.operations *= static_cast<double>(trips.constant().value_or(1));
      if (stmt.is_loop(LoopKind::kVec)) inner.operations /= kLanesAtOnce;
    }
    AddWork(stmt.body, inner, sum);
    AddWork(stmt.otherwise, inner, sum);
  }
  operations *= scale.operations;
  if (operations <= 0) return;
  const auto twin = std::ranges::find(sum, scale.trips, &Work::trips);
  if (twin == sum.end()) {
    sum.push_back({operations, scale.trips});
  } else {
    twin->operations = std::max(twin->operations, operations);
  }
}

void AddParallelWork(std::span<const Stmt> block, std::vector<Work>& sum) {
  for (const Stmt& stmt : block) {
    if (stmt.is_loop(LoopKind::kPar)) {
      AddWork({&stmt, 1}, {.operations = 1}, sum);
    } else {
      AddParallelWork(stmt.body, sum);
      AddParallelWork(stmt.otherwise, sum);
    }
  }
}

// How deep the loops of more than a few trips are nested.
int LongDepth(std::span<const Stmt> block) {
  int depth = 0;
  for (const Stmt& stmt : block) {
    const Size& trips = stmt.loop.trips;
    const bool is_long =
        stmt.is(Stmt::Kind::kLoop) && (!trips.constant() || trips.constant() > kFewTrips);
    depth = std::max({depth, LongDepth(stmt.body) + (is_long ? 1 : 0), LongDepth(stmt.otherwise)});
  }
  return depth;
}

}  // namespace

std::vector<Work> ParallelWork(const Stmt& stmt) {
  std::vector<Work> sum;
  AddParallelWork({&stmt, 1}, sum);
  return sum;
}

Sharing SharingOf(const Block& body, std::span<const VarId> indices) {
  const auto varies = [&](std::span<const Size> sizes) {
    return std::ranges::any_of(indices, [&](VarId index) { return Mentions(sizes, index); });
  };
  const auto is_uneven = [&](const Stmt& stmt) {
    if (stmt.is(Stmt::Kind::kLoop)) {
      return varies({{stmt.loop.begin, stmt.loop.end}}) && LongDepth({&stmt, 1}) > 0;
    }
    return stmt.is(Stmt::Kind::kIf) && LongDepth(stmt.body) != LongDepth(stmt.otherwise) &&
           AnyNode(stmt.value, [&](const ExprNode& x) { return x.buffer || varies(x.indices); });
  };
  if (!AnyStmt(body, is_uneven)) return Sharing::kBlocks;
  return LongDepth(body) > 1 ? Sharing::kOnDemand : Sharing::kCyclic;
}

}  // namespace sketchsat::ir
