#include "sketchsat/schedule/calls/operands.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/extern.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/calls.h"

namespace sketchsat::calls {
namespace {

// How many elements lie before the one that a path reads. Each half of a pair has its own array.
Size OffsetOf(const Term& path) {
  Size offset;
  for (const auto& [index, length] : IndicesAndLengths(path)) offset = offset * length + index;
  return offset;
}

// `path` with these added to its last indices.
Term Moved(const Term& path, std::span<const Size> steps) {
  if (steps.empty()) return path;
  Head head = *path;
  if (path->op == Op::kAt) {
    head.sizes[0] = head.sizes[0] + steps.back();
    steps = steps.first(steps.size() - 1);
  }
  return MakeTerm(std::move(head), {Moved(path->args[0], steps)});
}

}  // namespace

std::vector<std::pair<Size, Size>> IndicesAndLengths(const Term& path) {
  if (!IsPathStep(path->op)) return {};
  std::vector<std::pair<Size, Size>> steps = IndicesAndLengths(path->args[0]);
  if (path->op == Op::kAt) steps.emplace_back(path->sizes[0], path->args[0]->type.length());
  return steps;
}

Term Operand::At(std::span<const Size> indices, Fresh& fresh) const {
  Substitution substitution;
  for (size_t d = 0; d < indices.size(); ++d) substitution.indices[coordinates[d]] = indices[d];
  return Substitute(element, std::move(substitution), fresh);
}

bool Operand::IsInRows(const Size& row) const {
  return element->op != Op::kVar && IsPath(element) &&
         RowStrides(OffsetOf(element), coordinates, row);
}

std::string Operand::WhyNotInRows() const {
  if (!IsPath(element)) return "here its elements are computed, and lie in no array";
  const Term& root = RootOf(element);
  const std::string& name = root->op == Op::kInput ? root->name : element->name;
  const std::string array = name.empty() ? "the array" : absl::StrCat("`", name, "`");
  const std::optional<Size::Linear> along = OffsetOf(element).LinearIn(coordinates.back());
  if (!along) return absl::StrCat(array, " has no even stride along them");
  if (along->coefficient == 1)
    return absl::StrCat("those in ", array, " overlap or have no even stride");
  return absl::StrCat(array, " has a stride of ", along->coefficient.ToString(), " along them");
}

Operand OperandAlongLoops(const Term& element, std::span<const Size> indices, Fresh& fresh) {
  Operand operand;
  Substitution substitution;
  for (const Size& index : indices) {
    const VarId loop = index.last_index();
    const Size coordinate = Size::Index(operand.coordinates.emplace_back(fresh()));
    if (loop < 0 || index != Size::Index(loop) ||
        !substitution.indices.try_emplace(loop, coordinate).second) {
      return {};
    }
  }
  operand.element = Substitute(element, std::move(substitution), fresh);
  return operand;
}

Operand OperandAlongDimensions(const Term& element, std::span<const Size> indices, Fresh& fresh) {
  if (!IsPath(element) || IndicesAndLengths(element).size() < indices.size()) return {};
  Operand operand;
  std::vector<Size> steps;
  for (const Size& index : indices) {
    steps.push_back(Size::Index(operand.coordinates.emplace_back(fresh())) - index);
  }
  operand.element = Moved(element, steps);
  return operand;
}

Operand OperandOf(const Term& maps) {
  Operand operand = {{}, maps};
  for (; operand.element->op == Op::kGenerate; operand.element = Term(operand.element->body())) {
    operand.coordinates.push_back(operand.element->bound());
  }
  return operand;
}

std::vector<std::string> CopiedOperands(const Node& call) {
  std::vector<std::string> names;
  const std::span<const Term> operands = OperandsOfCall(call);
  for (size_t i = call.callee->WorksInPlace() ? 1 : 0; i < operands.size(); ++i) {
    const Operand operand = OperandOf(operands[i]);
    if (operand.coordinates.empty() || operand.element->op == Op::kLiteral) continue;
    if (operand.IsInRows(operands[i]->type.shape().back())) continue;
    names.push_back(call.callee->definition.inputs[i].name);
  }
  return names;
}

}  // namespace sketchsat::calls
