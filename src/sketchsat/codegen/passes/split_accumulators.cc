#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {
namespace {

// Which of its row's vectors an access of this kVec loop goes to, if its lanes are all of one.
std::optional<Size> VectorInRow(const Size& index, const Loop& vector) {
  const auto [quotient, remainder] = DivideMonomials(index, vector.trips);
  const bool whole = remainder == Size::Index(vector.var) && !quotient.Mentions(vector.var);
  return whole ? std::optional(quotient) : std::nullopt;
}

// The trips that the kVec loops have in common, if nothing else accesses the buffer and each of
// them goes to a whole vector. Otherwise 0.
int64_t CommonWidth(const Block& block, const BufferRef& buffer) {
  int64_t width = 0;
  int others = 0;
  ForEachAccess(block, [&](const Access& access) { others += access.buffer == buffer ? 1 : 0; });
  ForEachStmt(block, [&](const Stmt& stmt) {
    if (!stmt.is_loop(LoopKind::kVec)) return;
    ForEachAccess(stmt.body, [&](const Access& access) {
      if (access.buffer != buffer || !VectorInRow(access.indices.back(), stmt.loop)) return;
      if (width == 0) width = stmt.loop.trips.constant_part();
      if (stmt.loop.trips == width) --others;
    });
  });
  return others == 0 ? width : 0;
}

void SplitRowsIn(Block& block) {
  for (Stmt& stmt : block) {
    SplitRowsIn(stmt.body);
    SplitRowsIn(stmt.otherwise);
    const BufferRef whole = stmt.buffer;
    if (!stmt.is(Stmt::Kind::kDeclare) || whole->role != Buffer::Role::kAccumulator ||
        whole->shape.empty()) {
      continue;
    }
    const int64_t length = whole->shape.back().constant().value_or(0);
    const int64_t width = CommonWidth(block, whole);
    if (width == 0 || length <= width || length % width != 0) continue;
    Buffer split = *whole;
    split.shape.back() = length / width;
    split.shape.emplace_back(width);
    stmt.buffer = MakeBuffer(std::move(split));
    MapAccesses(block, [&](BufferRef& buffer, std::vector<Size>& indices) {
      if (buffer != whole) return;
      buffer = stmt.buffer;
      const auto [quotient, remainder] = DivideMonomials(indices.back(), width);
      indices.back() = quotient;
      indices.push_back(remainder);
    });
  }
}

}  // namespace

void SplitAccumulators(Function& function) { SplitRowsIn(function.body); }

}  // namespace sketchsat::ir
