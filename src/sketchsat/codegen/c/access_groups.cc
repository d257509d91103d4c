#include "sketchsat/codegen/c/access_groups.h"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace sketchsat::ir {
namespace {

// Loads whose offsets differ by constants, in their order.
struct Neighbours {
  const Buffer* buffer = nullptr;
  Size base;
  std::map<int64_t, const ExprNode*> loads{};
};

void FindSureLoads(const Expr& expr, const Lanes& lanes, std::vector<Neighbours>& found) {
  for (size_t i = 0; i < expr->args.size() && !IsLazy(*expr, i); ++i) {
    FindSureLoads(expr->args[i], lanes, found);
  }
  if (expr->op != Op::kAt || !lanes.Varies(expr) || !lanes.IsByLane(expr)) return;
  const Size offset = expr->buffer->Offset(expr->indices);
  const Size base = offset - offset.constant_part();
  auto known = std::ranges::find_if(
      found, [&](const Neighbours& x) { return x.buffer == expr->buffer.get() && x.base == base; });
  if (known == found.end()) known = found.insert(known, {expr->buffer.get(), base});
  known->loads[offset.constant_part()] = expr.get();
}

std::optional<int64_t> Distance(const AccessGroup& group, std::span<const Size> indices) {
  return (group.buffer->Offset(indices) - group.buffer->Offset(group.indices)).constant();
}

bool Reads(const Stmt& stmt, const BufferRef& buffer) {
  return AnyNode(stmt.value, [&](const ExprNode& node) { return node.buffer == buffer; });
}

}  // namespace

std::optional<int64_t> AccessGroup::PositionOf(const ExprNode& load) const {
  const int64_t position = load.buffer == buffer ? Distance(*this, load.indices).value_or(-1) : -1;
  return position >= 0 && position < width ? std::optional(position) : std::nullopt;
}

std::vector<AccessGroup> FindLoadGroups(const Stmt& loop, const Lanes& lanes, int64_t side) {
  std::vector<Neighbours> all;
  for (const Stmt& stmt : loop.body) FindSureLoads(stmt.value, lanes, all);
  std::vector<AccessGroup> groups;
  for (const auto& [buffer, base, loads] : all) {
    const std::optional<Size> stride = lanes.Stride(*buffer, loads.begin()->second->indices);
    if (!stride || buffer->scalar == Scalar::kBool) continue;
    const bool is_square = !IsShortStride(*stride);
    const auto writes = [&, buffer = buffer](const Stmt& x) { return x.buffer.get() == buffer; };
    if (is_square && (side == 0 || std::ranges::any_of(loop.body, writes))) continue;
    const int64_t most = is_square ? side : std::abs(stride->constant_part());
    for (auto first = loads.begin(); first != loads.end();) {
      const auto end = loads.lower_bound(first->first + most);
      const bool has_gaps = is_square && std::distance(first, end) < side;
      if (!has_gaps) {
        groups.push_back({first->second->buffer, first->second->indices,
                          std::prev(end)->first - first->first + 1, *stride, is_square});
      }
      first = has_gaps ? std::next(first) : end;
    }
  }
  return groups;
}

std::vector<AccessGroup> FindStoreGroups(const Stmt& loop, const Lanes& lanes, int64_t side) {
  std::vector<AccessGroup> groups;
  absl::flat_hash_set<const Stmt*> taken;
  for (auto first = loop.body.begin(); first != loop.body.end(); ++first) {
    const BufferRef& buffer = first->buffer;
    const std::optional<Size> stride = lanes.Stride(*buffer, first->indices);
    if (!stride || *stride == 0 || buffer->scalar == Scalar::kBool || taken.contains(&*first))
      continue;
    const bool is_square = !IsShortStride(*stride);
    const int64_t width = is_square ? side : stride->constant_part();
    AccessGroup group{buffer, first->indices, width, *stride, is_square, {&*first}};
    for (auto next = first + 1; next != loop.body.end() && std::ssize(group.stores) < width;
         ++next) {
      if (Reads(*next, buffer)) break;
      if (next->buffer != buffer) continue;
      if (Distance(group, next->indices) != std::ssize(group.stores)) break;
      group.stores.push_back(&*next);
    }
    if (width < 2 || std::ssize(group.stores) < width) continue;
    taken.insert(group.stores.begin(), group.stores.end());
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace sketchsat::ir
