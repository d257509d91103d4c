#include "sketchsat/codegen/ir/strides.h"

#include <utility>

#include "sketchsat/codegen/ir/lanes.h"

namespace sketchsat::ir {

BufferRef WithStrides(const Function& function, size_t argument) {
  Buffer buffer = *function.arguments[argument];
  buffer.strides = function.signature.StridesOf(argument);
  return MakeBuffer(std::move(buffer));
}

void ApplyStrides(Function& function) {
  BufferMap strided;
  for (size_t i = 0; i < function.arguments.size(); ++i) {
    if (function.signature.StridesOf(i).empty()) continue;
    const BufferRef dense = std::exchange(function.arguments[i], WithStrides(function, i));
    strided[dense] = function.arguments[i];
  }
  ReplaceBuffers(function.body, strided);
}

void SpecializeForShortRows(Function& function) {
  const auto has_short_rows = [](const BufferRef& buffer) {
    return buffer && !buffer->strides.empty() && IsShortStride(buffer->shape.back());
  };
  std::vector<Size> margins;
  for (const BufferRef& buffer : function.arguments) {
    if (!has_short_rows(buffer)) continue;
    const Size gap = buffer->strides.back() - buffer->shape.back();
    margins.insert(margins.end(), {gap, -gap});
  }
  if (margins.empty()) return;
  Block adjacent = Clone(function.body);
  MapAccesses(adjacent, [&](BufferRef& buffer, std::vector<Size>& indices) {
    if (!has_short_rows(buffer)) return;
    const Size row = std::exchange(indices[indices.size() - 2], 0);
    indices.back() = row * buffer->shape.back() + indices.back();
  });
  function.body = {If(NonNegative(margins), std::move(adjacent), std::move(function.body))};
}

std::vector<Size> StridesOf(const Buffer& buffer) {
  std::vector<Size> strides;
  for (size_t d = 0; d + 1 < buffer.shape.size(); ++d) {
    std::vector<Size> step(buffer.shape.size());
    step[d] = 1;
    strides.push_back(buffer.Offset(step));
  }
  return strides;
}

BufferRef DenseLike(const Buffer& buffer) {
  return MakeBuffer(
      {.name = buffer.name + "_copy", .scalar = buffer.scalar, .shape = buffer.shape});
}

Block CopyArray(const BufferRef& from, const BufferRef& to, VarId var) {
  const std::vector<Size>& shape = from->shape;
  std::vector<Size> indices;
  indices.reserve(shape.size());
  while (indices.size() < shape.size()) indices.push_back(Size::Index(var++));
  Block copy = {Store(to, indices, Load(from, indices))};
  for (size_t d = shape.size(); d-- > 0;) {
    copy = {For({.var = --var, .end = shape[d], .trips = shape[d]}, std::move(copy))};
  }
  return copy;
}

}  // namespace sketchsat::ir
