#include "sketchsat/codegen/c/rows.h"

#include <algorithm>

#include "sketchsat/codegen/ir/calls.h"
#include "sketchsat/codegen/ir/lookups.h"

namespace sketchsat::ir {
namespace {

// Roughly how many operations it takes to write `size`.
size_t Length(const Size& size) {
  size_t length = size.constant_part() != 0 ? 1 : 0;
  for (const Monomial& term : size.monomials()) {
    length += term.coefficient != 1 ? 1 : 0;
    for (const auto& factor : term.factors) {
      ++length;
      for (const Size& operand : factor->operands) length += Length(operand);
    }
  }
  return length;
}

}  // namespace

std::vector<Row> FixedRows(const Stmt& loop) {
  constexpr size_t kInvolved = 4;
  // Some of what a call accesses is never written out, so a name for its row would go unused.
  if (HasCall(loop.body)) return {};
  std::vector<VarId> inner;
  ForEachStmt({&loop, 1}, [&](const Stmt& stmt) {
    if (stmt.binds_index()) inner.push_back(stmt.loop.var);
  });
  std::vector<Row> rows;
  ForEachAccess(loop.body, [&](const Access& access) {
    if (access.indices.size() < 2 || HasPositions(access.indices)) return;
    const std::span<const Size> leading(access.indices.data(), access.indices.size() - 1);
    if (std::ranges::any_of(inner, [&](VarId var) { return Mentions(leading, var); })) return;
    size_t length = 0;
    for (size_t i = 0; i < leading.size(); ++i) {
      length += Length(leading[i]) + Length(access.buffer->shape[i + 1]);
    }
    if (length >= kInvolved && access.buffer->role != Buffer::Role::kAccumulator) {
      rows.push_back({access.buffer, access.indices});
      rows.back().indices.back() = 0;
    }
  });
  return rows;
}

}  // namespace sketchsat::ir
