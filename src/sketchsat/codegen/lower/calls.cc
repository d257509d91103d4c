// Lowers the calls of externs. What does not lie as the extern needs it gets a buffer.
#include "sketchsat/codegen/ir/calls.h"

#include <algorithm>
#include <utility>

#include "sketchsat/codegen/ir/strides.h"
#include "sketchsat/codegen/lower/lowering.h"
#include "sketchsat/codegen/lower/terms.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/schedule/calls.h"
#include "sketchsat/schedule/calls/operands.h"

namespace sketchsat::ir {
namespace {

// The shape of a type of the callee's, at the sizes of a call.
std::vector<Size> ShapeAt(const Type& type, const Program& definition,
                          std::span<const Size> sizes) {
  std::vector<Size> shape = type.shape();
  for (Size& length : shape) {
    length = length.Substitute([&](const Atom& name) {
      return sizes[std::ranges::find(definition.sizes, name.name) - definition.sizes.begin()];
    });
  }
  return shape;
}

}  // namespace

std::optional<Lowering::Rows> Lowering::RowsOf(const Cell& cell, std::span<const Size> shape,
                                               std::vector<Size>& margins) const {
  // A load from a table may become a literal, which has no address.
  if (!cell.buffer || cell.unwritten || cell.buffer->role == Buffer::Role::kTable) {
    return std::nullopt;
  }
  const auto strided = strided_.find(cell.buffer);
  const Buffer& buffer = *(strided == strided_.end() ? cell.buffer : strided->second);
  const auto is_coordinate = [](const Size& index, VarId open) {
    return index == Size::Index(open);
  };
  std::optional<std::vector<Size>> strides =
      std::ranges::equal(cell.indices, cell.open, is_coordinate)
          ? StridesOf(buffer)
          : RowStrides(buffer.Offset(cell.indices), cell.open, shape.empty() ? 1 : shape.back());
  if (!strides) return std::nullopt;
  Place first = {cell};
  Place last = {cell};
  for (const Size& length : shape) {
    first = At(std::move(first), 0, 0);
    last = At(std::move(last), 0, length - 1);
  }
  for (const Size& stride : *strides) margins.push_back(stride - shape.back());
  margins.insert(margins.end(), last[0].guards.begin(), last[0].guards.end());
  return Rows{first[0].Read(), last[0].Read(), *std::move(strides)};
}

Cell Lowering::CellOf(const Term& operand) {
  calls::Operand array = calls::OperandOf(operand);
  if (!IsPath(array.element)) return {};
  Cell cell = Locate(array.element)[0];
  cell.open = std::move(array.coordinates);
  cell.guards.clear();
  return cell;
}

void Lowering::WriteCall(const Term& call, const Place& place) {
  const Program& definition = call->callee->definition;
  const std::span<const Term> operands = OperandsOfCall(*call);
  std::vector<Size> sizes;
  for (const Term& size : SizesOfCall(*call)) sizes.push_back(Current(size->sizes[0]));

  std::vector<Size> margins;
  std::vector<Expr> arguments;
  std::vector<Expr> last_elements;
  // False, and nothing is passed, unless the cell is in rows.
  const auto pass = [&](const Cell& cell, const Type& type) {
    const std::optional<Rows> rows = RowsOf(cell, ShapeAt(type, definition, sizes), margins);
    if (!rows) return false;
    arguments.push_back(rows->first);
    std::ranges::transform(rows->strides, std::back_inserter(arguments), SizeValue);
    last_elements.push_back(rows->last);
    return true;
  };

  // The result goes straight to its place unless an operand lies there, but for the accumulator.
  const bool in_place = call->callee->WorksInPlace();
  bool overlaps = false;
  for (const Term& operand : operands) {
    if (in_place && &operand == operands.data() && Same(CellOf(operand), place[0])) continue;
    for (const Read& read : FindReads(operand, [](const Term& /*path*/) { return true; })) {
      const Term& root = RootOf(read.path);
      const auto variable = root->op == Op::kVar ? variables_.find(root->var) : variables_.end();
      overlaps |= variable != variables_.end() && LiesIn(variable->second.place, place[0].buffer);
    }
  }

  Block calling = Collect([&] {
    Place result = place;
    const bool is_aside = overlaps || !pass(place[0], definition.body->type);
    if (is_aside) {
      result = Allocate(call->type, {.name = "result"});
      pass(result[0], definition.body->type);
    }
    std::ranges::transform(sizes, std::back_inserter(arguments), SizeValue);
    for (size_t i = 0; i < operands.size(); ++i) {
      const auto& [name, type] = definition.inputs[i];
      if (!type.is_array()) {
        arguments.push_back(Name(Evaluate(operands[i])[0], name));
      } else if (!pass(CellOf(operands[i]), type)) {
        const Place copy =
            in_place && i == 0 ? result : Allocate(operands[i]->type, {.name = name + "Rows"});
        Write(calls::InLanes(operands[i], fresh_), copy);
        pass(copy[0], type);
      }
    }
    Emit(CallOf(call->callee, std::move(arguments), last_elements));
    if (is_aside) CopyLike(call, result, place, {});
  });
  const Expr test =
      Operation(Op::kAnd, Scalar::kBool, {Evaluate(call->args[1])[0], NonNegative(margins)});
  const Term loops = calls::Fallback(*call, fresh_);
  repeated_.merge(RepeatedBinders(kept_.emplace_back(loops)));
  Emit(If(test, std::move(calling), Collect([&] { Write(loops, place); })));
}

}  // namespace sketchsat::ir
