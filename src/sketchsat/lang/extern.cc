#include "sketchsat/lang/extern.h"

#include <algorithm>

#include "sketchsat/lang/facts.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

// The loops and the test come first.
constexpr size_t kFirstSizeOfCall = 2;

}  // namespace

bool Extern::WorksInPlace() const {
  const Type& result = definition.body->type;
  return result.is_array() && !definition.inputs.empty() && definition.inputs[0].type == result;
}

ExternRef FindExtern(std::span<const ExternRef> externs, std::string_view name) {
  const auto found = std::ranges::find(externs, name, &Extern::name);
  return found == externs.end() ? nullptr : *found;
}

size_t ArgumentsOfCall(const Extern& callee) {
  return kFirstSizeOfCall + callee.definition.sizes.size() + callee.definition.inputs.size();
}

std::span<const Term> SizesOfCall(const Node& call) {
  return std::span(call.args).subspan(kFirstSizeOfCall, call.callee->definition.sizes.size());
}

std::span<const Term> OperandsOfCall(const Node& call) {
  return std::span(call.args).last(call.callee->definition.inputs.size());
}

Term WithoutCalls(const Term& term) {
  return term->op == Op::kCall ? WithoutCalls(term->args[0]) : MapArgs(term, WithoutCalls);
}

std::optional<std::vector<Size>> RowStrides(const Size& offset, std::span<const VarId> indices,
                                            const Size& row) {
  std::vector<Size> strides;
  for (const VarId index : indices) {
    const std::optional<Size::Linear> linear = offset.LinearIn(index);
    if (!linear || linear->coefficient.last_index() >= 0) return std::nullopt;
    strides.push_back(linear->coefficient);
  }
  if (strides.empty()) return strides;
  if (strides.back() != 1 && row != 1) return std::nullopt;
  strides.pop_back();
  // A row whose length is not known counts as longer than one element.
  const Size least = row.constant().value_or(2);
  const auto overlaps = [&](const Size& stride) { return Facts().ProvesLess(stride, least); };
  return std::ranges::any_of(strides, overlaps) ? std::nullopt : std::optional(strides);
}

}  // namespace sketchsat
