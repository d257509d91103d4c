#include "python/native/interface.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "python/native/errors.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/runtime/inputs.h"

namespace sketchsat::python {
namespace {

void AddSlots(const std::string& owner, const Type& type, std::vector<Slot>& slots) {
  const std::vector<Leaf> leaves = Leaves(type);
  for (size_t i = 0; i < leaves.size(); ++i) {
    const std::string label = leaves.size() == 1 ? owner : absl::StrCat(owner, "[", i, "]");
    slots.push_back({owner, label, leaves[i], ElementType::Of(leaves[i].scalar)});
  }
}

// Calls `visit` on each length of each array. The parameters come first, so that it is `out` that
// gets the blame for not fitting them.
template <typename Visit>
void ForEachLength(const Interface& interface, std::span<const Layout* const> arrays,
                   const Visit& visit) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    const size_t slot = (i + interface.results) % arrays.size();
    if (arrays[slot] == nullptr) continue;
    const std::vector<Size>& shape = interface.slots[slot].leaf.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      visit(slot, shape[axis], arrays[slot]->shape[axis]);
    }
  }
}

// Adds the sizes that the slots from `begin` to `end` show, as `sketchsat run` finds them.
void InferFrom(const Interface& interface, std::span<const Layout* const> arrays, size_t begin,
               size_t end, SizeValues& sizes) {
  const size_t all = interface.header.sizes.size();
  // Most lengths are a plain name, which needs no solving.
  ForEachLength(interface, arrays, [&](size_t slot, const Size& size, int64_t length) {
    const Atom* atom = size.atom();
    if (slot >= begin && slot < end && atom != nullptr && atom->is_leaf()) {
      sizes.try_emplace(atom->name, length);
    }
  });
  if (sizes.size() == all) return;
  Program flat;
  std::vector<GivenInput> shapes;
  for (size_t slot = begin; slot < end; ++slot) {
    if (arrays[slot] == nullptr) continue;
    const Leaf& leaf = interface.slots[slot].leaf;
    const Extents& shape = arrays[slot]->shape;
    flat.inputs.push_back({absl::StrCat(slot), Type::Array(leaf.shape, leaf.scalar)});
    shapes.push_back({absl::StrCat(slot), {leaf.scalar, {shape.begin(), shape.end()}, {}}});
  }
  sizes = InferredSizes(flat, std::move(sizes), shapes);
}

void CheckAllKnown(const Program& header, const SizeValues& sizes) {
  if (sizes.size() == header.sizes.size()) return;
  std::vector<std::string> missing = header.sizes;
  std::erase_if(missing, [&](const std::string& name) { return sizes.contains(name); });
  throw Error(absl::StrCat("no value for the size", missing.size() > 1 ? "s " : " ",
                           absl::StrJoin(missing, ", "),
                           ", which the shapes do not settle\nhelp: add keyword arguments, as in ",
                           absl::StrJoin(missing, "=64, "), "=64"));
}

}  // namespace

Interface::Interface(const Program& program) : header(program), result(program.body->type) {
  header.body = nullptr;
  AddSlots("out", result, slots);
  results = slots.size();
  for (const Input& input : program.inputs) {
    starts.push_back(slots.size());
    AddSlots(input.name, input.type, slots);
    for (size_t i = 0; input.type == result && i < results; ++i)
      slots[starts.back() + i].may_be = i;
  }
  starts.push_back(slots.size());
}

std::string Mismatch(const Interface& interface, size_t slot, const Layout& array) {
  std::string held;
  for (const int64_t length : array.shape) absl::StrAppend(&held, "[", length, "]");
  const Leaf& leaf = interface.slots[slot].leaf;
  return absl::StrCat(interface.slots[slot].label, " holds ", held, array.type.Name(), ", but ",
                      interface.header.name, slot < interface.results ? " gives " : " takes ",
                      Type::Array(leaf.shape, leaf.scalar).ToString());
}

Dimensions SolveSizes(const Interface& interface, std::span<const Layout* const> arrays,
                      SizeValues given) {
  Check(CheckSizeNames(interface.header, given));
  SizeValues sizes = std::move(given);
  InferFrom(interface, arrays, interface.results, arrays.size(), sizes);
  if (sizes.size() < interface.header.sizes.size()) {
    InferFrom(interface, arrays, 0, arrays.size(), sizes);
  }
  ForEachLength(interface, arrays, [&](size_t slot, const Size& size, int64_t length) {
    const std::optional<int64_t> value = ValueOf(size, sizes);
    if (value == length || (!value && sizes.size() < interface.header.sizes.size())) return;
    std::string message = Mismatch(interface, slot, *arrays[slot]);
    if (value && !size.constant())
      absl::StrAppend(&message, ", and ", size.ToString(), " is ", *value);
    throw Error(message);
  });
  CheckAllKnown(interface.header, sizes);
  Check(CheckSizes(interface.header, sizes));

  Dimensions dimensions;
  for (const std::string& name : interface.header.sizes) dimensions.sizes.push_back(sizes[name]);
  for (size_t slot = 0; slot < interface.results; ++slot) {
    Extents& shape = dimensions.result_shapes.emplace_back();
    int64_t bytes = interface.slots[slot].type.bytes;
    for (const Size& size : interface.slots[slot].leaf.shape) {
      const int64_t length = ValueOf(size, sizes).value_or(-1);
      if (length < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(length, 1), &bytes) ||
          bytes > INT64_MAX / 2) {
        throw Error("at these sizes the result is too large for any memory");
      }
      shape.push_back(length);
    }
  }
  return dimensions;
}

}  // namespace sketchsat::python
