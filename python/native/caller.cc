#include "python/native/caller.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <exception>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "python/native/errors.h"

namespace sketchsat::python {
namespace {

template <typename T>
using Few = absl::InlinedVector<T, 16>;

// A call's arguments, sorted out.
struct Given {
  Few<nanobind::handle> values;  // for each slot; null for those of a result that is to be made
  nanobind::handle out{};
  SizeValues sizes{};
};

void Flatten(nanobind::handle value, Few<nanobind::handle>& parts) {
  if (!nanobind::isinstance<nanobind::tuple>(value)) return parts.push_back(value);
  if (Py_EnterRecursiveCall(" in a tuple of arguments") != 0) throw nanobind::python_error();
  const absl::Cleanup leave = Py_LeaveRecursiveCall;
  for (const nanobind::handle part : nanobind::borrow<nanobind::tuple>(value)) Flatten(part, parts);
}

// Spreads the value of a parameter, or `out`, over its slots.
void Spread(nanobind::handle value, const std::string& name, const Type& type,
            std::span<nanobind::handle> slots) {
  if (slots[0]) throw Error(name + " is given twice");
  Few<nanobind::handle> parts;
  slots.size() == 1 ? parts.push_back(value) : Flatten(value, parts);
  if (parts.size() != slots.size()) {
    throw Error(absl::StrCat(name, " is a ", type.ToString(), ", so it takes a tuple of ",
                             slots.size(), " values, left to right, not ", parts.size()));
  }
  std::ranges::copy(parts, slots.begin());
}

std::string Usage(const Program& header) {
  std::vector<std::string> names;
  for (const Input& input : header.inputs) names.push_back(input.name);
  const std::string sizes = absl::StrJoin(header.sizes, ", ");
  return absl::StrCat(header.name, sizes.empty() ? "" : "[" + sizes + "]", "(",
                      absl::StrJoin(names, ", "), ")");
}

int64_t SizeFrom(nanobind::handle value, const std::string& name) {
  const Py_ssize_t size = PyNumber_AsSsize_t(value.ptr(), PyExc_OverflowError);
  if (size >= 0) return size;
  PyErr_Clear();
  throw Error(absl::StrCat("the size ", name, " takes a whole number that is not negative, not ",
                           nanobind::repr(value).c_str()));
}

Given SortOut(const Interface& interface, const nanobind::args& arguments,
              const nanobind::kwargs& keywords) {
  const Program& header = interface.header;
  const std::vector<size_t>& starts = interface.starts;
  Given given{Few<nanobind::handle>(interface.slots.size())};
  const std::span slots(given.values);
  const auto set_parameter = [&](size_t i, nanobind::handle value) {
    Spread(value, header.inputs[i].name, header.inputs[i].type,
           slots.subspan(starts[i], starts[i + 1] - starts[i]));
  };
  if (arguments.size() > header.inputs.size()) {
    throw Error(absl::StrCat(Usage(header), " takes ", header.inputs.size(),
                             header.inputs.size() == 1 ? " argument" : " arguments", ", not ",
                             arguments.size()));
  }
  for (size_t i = 0; i < arguments.size(); ++i) set_parameter(i, arguments[i]);
  for (const auto [key, value] : keywords) {
    const auto name = nanobind::cast<std::string>(key);
    const auto input = std::ranges::find(header.inputs, name, &Input::name);
    if (std::ranges::count(header.sizes, name) > 0 &&
        (name != "out" || PyLong_Check(value.ptr()))) {
      given.sizes[name] = SizeFrom(value, name);
    } else if (name == "out") {
      if (value.is_none()) continue;
      given.out = value;
      Spread(value, name, interface.result, slots.first(interface.results));
    } else if (input != header.inputs.end()) {
      set_parameter(input - header.inputs.begin(), value);
    } else {
      throw Error(absl::StrCat(Usage(header), " has no size or parameter '", name, "'"));
    }
  }
  for (size_t i = 0; i < header.inputs.size(); ++i) {
    if (!slots[starts[i]])
      throw Error(Usage(header) + " got no value for " + header.inputs[i].name);
  }
  return given;
}

// What stands in one slot during a call.
struct Operand {
  Array array;
  nanobind::object made;  // a result that the caller gave no place for
  // A dense stand-in, for an array that the code cannot use where it lies.
  Array copy;
  bool is_copied = false;
  alignas(8) std::byte scalar[8];

  const Layout& used() const { return is_copied ? copy.layout() : array.layout(); }
};

// Whether a result overlaps nothing but those inputs that it is the very array of, and that pass
// `may_be`. The generated code takes that for granted.
bool IsApart(size_t result, std::span<const Layout* const> arrays,
             absl::FunctionRef<bool(size_t input)> may_be) {
  const Layout& own = *arrays[result];
  for (size_t slot = 0; slot < arrays.size(); ++slot) {
    const Layout* other = arrays[slot];
    if (slot == result || other == nullptr || !own.Overlaps(*other)) continue;
    if (own.data != other->data || own.strides != other->strides || !may_be(slot)) return false;
  }
  return !own.OverlapsItself();
}

// What would spare these arrays a copy.
Passing PassingFor(const Interface& interface, std::span<const Layout* const> arrays) {
  Passing passing;
  for (size_t slot = 0; slot < arrays.size(); ++slot) {
    if (arrays[slot] == nullptr || !arrays[slot]->HasContiguousRows()) continue;
    std::vector<std::string> same;
    const auto may_be = [&](size_t input) {
      same.push_back(interface.slots[input].owner);
      return interface.slots[input].may_be == slot;
    };
    if (slot < interface.results && !IsApart(slot, arrays, may_be)) continue;
    passing.in_place.insert(passing.in_place.end(), same.begin(), same.end());
    if (!arrays[slot]->IsDense()) passing.strided.push_back(interface.slots[slot].owner);
  }
  return passing;
}

// Whether the code with this signature can use an array where it lies.
bool CanUse(const Signature& signature, const Few<size_t>& positions, size_t slot,
            std::span<const Layout* const> arrays) {
  const size_t position = positions[slot];
  const std::vector<Argument>& arguments = signature.arguments;
  const bool has_strides =
      position + 1 < arguments.size() && arguments[position + 1].role == Argument::Role::kStride;
  if (!(has_strides ? arrays[slot]->HasContiguousRows() : arrays[slot]->IsDense())) return false;
  return arguments[position].role != Argument::Role::kResult ||
         IsApart(slot, arrays, [&](size_t input) {
           const size_t other = positions[input];
           return arguments[other].in_place && signature.ResultFor(other) == position;
         });
}

// Where each slot stands among the arguments.
Few<size_t> PositionsIn(const Signature& signature) {
  Few<size_t> positions;
  for (size_t i = 0; i < signature.arguments.size(); ++i) {
    const Argument::Role role = signature.arguments[i].role;
    if (role == Argument::Role::kResult || role == Argument::Role::kInput) positions.push_back(i);
  }
  return positions;
}

// The address of each argument. Sizes and strides are put in `numbers`.
Few<void*> Addresses(const Signature& signature, std::span<Operand> operands,
                     std::span<const int64_t> sizes, Few<int64_t>& numbers) {
  Few<void*> addresses;
  numbers.resize(signature.arguments.size());
  size_t slot = 0;
  size_t size = 0;
  for (const Argument& argument : signature.arguments) {
    int64_t& number = numbers[addresses.size()];
    if (argument.role == Argument::Role::kSize) {
      number = sizes[size++];
      addresses.push_back(&number);
    } else if (argument.role == Argument::Role::kStride) {
      const Layout& array = operands[slot - 1].used();
      number = array.strides[argument.index] / array.type.bytes;
      addresses.push_back(&number);
    } else {
      Operand& operand = operands[slot++];
      addresses.push_back(argument.by_pointer() ? operand.used().data : operand.scalar);
    }
  }
  return addresses;
}

// The results in tuples, as the type nests its pairs.
nanobind::object Gather(const Type& type, Operand*& next) {
  const Type& element = type.Below(type.rank());
  if (element.is_pair()) {
    const nanobind::object first = Gather(element.first(), next);
    return nanobind::make_tuple(first, Gather(element.second(), next));
  }
  const Operand& result = *next++;
  if (!result.array.layout().shape.empty() || !result.array.on_host()) return result.made;
  return result.made[nanobind::tuple()];
}

// The CUDA device that all the arrays are on; nothing if all are on the host.
std::optional<int> DeviceOf(const Interface& interface, const Function& function,
                            std::span<const Operand> operands,
                            std::span<const Layout* const> arrays) {
  const auto first =
      std::ranges::find_if(operands, [](const Operand& x) { return !x.array.on_host(); });
  if (first == operands.end()) return std::nullopt;
  const std::string& name = interface.slots[first - operands.begin()].label;
  if (!function.device)
    throw Error(name +
                " is not in the host's memory; copy it there, or compile for the target 'cuda'");
  for (size_t slot = 0; slot < arrays.size(); ++slot) {
    if (arrays[slot] == nullptr) continue;
    const std::string& label = interface.slots[slot].label;
    if (operands[slot].array.cuda_device() != first->array.cuda_device()) {
      throw Error(absl::StrCat(name, " is on CUDA device ", first->array.cuda_device().value_or(0),
                               ", but ", label, " is not; copy it there"));
    }
    function.device->CheckUsable(*arrays[slot], label);
    if (slot < interface.results &&
        !IsApart(slot, arrays, [](size_t /*input*/) { return false; })) {
      throw Error(label + " is on a device, so it must overlap no other array");
    }
  }
  return first->array.cuda_device();
}

void Run(const Function& function, std::span<const Operand> operands, size_t results,
         void** addresses, std::optional<int> device) {
  std::exception_ptr failure;
  PyThreadState* thread = PyEval_SaveThread();
  try {
    for (const Operand& input : operands.subspan(results)) {
      if (input.is_copied) Copy(input.array.layout(), input.copy.layout());
    }
    if (device && function.device) {
      CheckReturned(function.device->Run(addresses, *device));
    } else {
      function.call(addresses);
    }
    for (const Operand& result : operands.first(results)) {
      if (result.is_copied) Copy(result.copy.layout(), result.array.layout());
    }
  } catch (...) {
    failure = std::current_exception();
  }
  RetakeGil(thread);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

Caller::Caller(Interface interface, Function dense)
    : interface_(std::move(interface)), values_(interface_), dense_(std::move(dense)) {}

std::shared_ptr<const Dimensions> Caller::DimensionsOf(std::span<const Layout* const> arrays,
                                                       const SizeValues& given) {
  Few<int64_t> lengths;
  for (const Layout* array : arrays) {
    if (array != nullptr) lengths.insert(lengths.end(), array->shape.begin(), array->shape.end());
  }
  if (!last_dimensions_ || lengths != last_lengths_ || given != last_given_) {
    last_dimensions_ = std::make_shared<Dimensions>(SolveSizes(interface_, arrays, given));
    last_lengths_ = std::move(lengths);
    last_given_ = given;
  }
  return last_dimensions_;
}

const Function& Caller::FunctionFor(nanobind::handle self, const Passing& passing) {
  if (passing.strided.empty() && passing.in_place.empty()) return dense_;
  const std::pair key(passing.strided, passing.in_place);
  if (const auto known = variants_.find(key); known != variants_.end()) return known->second;
  // Other threads run meanwhile, and the first to finish wins.
  const nanobind::object variant = self.attr("_variant")(passing.strided, passing.in_place);
  return variants_
      .try_emplace(key, variant.is_none() ? dense_ : nanobind::cast<const Function&>(variant))
      .first->second;
}

nanobind::object Caller::Call(nanobind::handle self, const nanobind::args& arguments,
                              const nanobind::kwargs& keywords) {
  const Given given = SortOut(interface_, arguments, keywords);
  const size_t count = interface_.slots.size();
  const size_t results = interface_.results;
  std::vector<Operand> operands(count);
  Few<const Layout*> arrays(count);
  for (size_t slot = 0; slot < count; ++slot) {
    if (!given.values[slot]) continue;
    if (slot >= results && interface_.slots[slot].leaf.shape.empty()) {
      values_.ReadScalar(slot, given.values[slot], operands[slot].scalar);
    } else {
      values_.Open(slot, given.values[slot], operands[slot].array);
      arrays[slot] = &operands[slot].array.layout();
    }
  }
  const std::optional<int> device = DeviceOf(interface_, dense_, operands, arrays);
  const std::shared_ptr<const Dimensions> dimensions = DimensionsOf(arrays, given.sizes);

  const Function& function = FunctionFor(self, PassingFor(interface_, arrays));
  const Few<size_t> positions = PositionsIn(function.signature);
  for (size_t slot = 0; slot < count; ++slot) {
    Operand& operand = operands[slot];
    if (slot < results && !given.out && device && function.device) {
      operand.made = function.device->Allocate(interface_.slots[slot].type,
                                               dimensions->result_shapes[slot], *device);
      values_.Open(slot, operand.made, operand.array);
    } else if (slot < results && !given.out) {
      operand.made = values_.Allocate(slot, dimensions->result_shapes[slot], operand.array);
    } else if (arrays[slot] != nullptr && !CanUse(function.signature, positions, slot, arrays)) {
      values_.Allocate(slot, arrays[slot]->shape, operand.copy);
      operand.is_copied = true;
    }
  }
  Few<int64_t> numbers;
  Run(function, operands, results,
      Addresses(function.signature, operands, dimensions->sizes, numbers).data(), device);

  if (given.out) return nanobind::borrow(given.out);
  Operand* first = operands.data();
  return Gather(interface_.result, first);
}

}  // namespace sketchsat::python
