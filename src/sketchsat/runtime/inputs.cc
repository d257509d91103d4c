#include "sketchsat/runtime/inputs.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/reference.h"

namespace sketchsat {
namespace {

// Data, and the leaf of a parameter that it is for.
struct Binding {
  const GivenInput* given;
  Leaf leaf;
};

absl::Status Mismatch(const Binding& binding, const std::string& detail) {
  const std::string& origin = binding.given->origin;
  return absl::InvalidArgumentError(
      absl::StrCat(origin.empty() ? "the data" : "'" + origin + "'", " holds ",
                   TypeName(binding.given->tensor), ", but ", binding.given->parameter, " takes ",
                   Type::Array(binding.leaf.shape, binding.leaf.scalar).ToString(), detail));
}

// A host fills in a tensor's shape and its bytes apart.
absl::Status CheckBytes(const GivenInput& input) {
  const Tensor& tensor = input.tensor;
  double bytes = ScalarBytes(tensor.scalar);
  for (const int64_t length : tensor.shape) bytes *= length < 0 ? NAN : static_cast<double>(length);
  if (bytes == static_cast<double>(tensor.bytes.size())) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the data for ", input.parameter, " has ",
                                                 tensor.bytes.size(), " bytes, which is no ",
                                                 TypeName(tensor)));
}

absl::StatusOr<std::vector<Binding>> Match(const Program& program,
                                           const std::vector<GivenInput>& given) {
  std::map<std::string, std::vector<const GivenInput*>> by_name;
  for (const GivenInput& input : given) by_name[input.parameter].push_back(&input);
  std::vector<Binding> bindings;
  std::vector<std::string> names;
  for (const Input& input : program.inputs) {
    names.push_back(input.name);
    if (!IsData(input.type)) {
      return absl::InvalidArgumentError(
          absl::StrCat("cannot run ", program.name, ": its parameter ", input.name,
                       " is a function; call it from a def that supplies one"));
    }
    const auto found = by_name.extract(input.name);
    if (found.empty()) continue;
    const std::vector<Leaf> leaves = Leaves(input.type);
    if (leaves.size() != found.mapped().size()) {
      return absl::InvalidArgumentError(
          absl::StrCat(input.name, " is a ", input.type.ToString(), ", so it takes ", leaves.size(),
                       leaves.size() == 1 ? " value" : " values, left to right", ", not ",
                       found.mapped().size()));
    }
    for (size_t i = 0; i < leaves.size(); ++i) bindings.push_back({found.mapped()[i], leaves[i]});
  }
  if (by_name.empty()) return bindings;
  return absl::InvalidArgumentError(
      absl::StrCat(program.name, " has no parameter '", by_name.begin()->first, "'; it has ",
                   names.empty() ? "none" : absl::StrJoin(names, ", ")));
}

// If `size` lacks the value of just one name, gives it the least that makes `size` at least
// `length`. That is the solution if there is one, since extents grow with their names.
bool Solve(const Size& size, int64_t length, SizeValues& sizes) {
  std::set<std::string> open;
  size.ForEachLeaf([&](const Atom& atom) {
    if (!sizes.contains(atom.name)) open.insert(atom.name);
  });
  if (open.size() != 1) return false;
  int64_t& value = sizes[*open.begin()];
  const auto at = [&](int64_t guess) {
    value = guess;
    return ValueOf(size, sizes).value_or(INT64_MAX);
  };
  int64_t low = 0;
  for (int64_t high = int64_t{1} << 40; low < high;) {
    const int64_t middle = std::midpoint(low, high);
    if (at(middle) < length) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  // Several values may do, as in ceil(n/4) or 0*n: then the data does not tell.
  const Atom* atom = size.atom();
  const bool is_exact = atom != nullptr && atom->kind == Atom::Kind::kExact;
  if (!is_exact && at(low) == length && at(low + 1) == length) {
    sizes.erase(*open.begin());
    return false;
  }
  value = low;
  return true;
}

void InferSizes(const std::vector<Binding>& bindings, SizeValues& sizes) {
  for (bool progress = true; progress;) {
    progress = false;
    for (const auto& [given, leaf] : bindings) {
      for (size_t axis = 0; axis < leaf.shape.size(); ++axis) {
        progress |= Solve(leaf.shape[axis], given->tensor.shape[axis], sizes);
      }
    }
  }
}

absl::Status CheckShape(const Binding& binding, const SizeValues& sizes) {
  for (size_t axis = 0; axis < binding.leaf.shape.size(); ++axis) {
    const Size& size = binding.leaf.shape[axis];
    const std::optional<int64_t> value = ValueOf(size, sizes);
    if (!value || value == binding.given->tensor.shape[axis]) continue;
    return Mismatch(binding,
                    size.constant() ? "" : absl::StrCat(", and ", size.ToString(), " is ", *value));
  }
  return absl::OkStatus();
}

absl::Status CheckAllKnown(const Program& program, const SizeValues& sizes) {
  std::vector<std::string> missing = program.sizes;
  std::erase_if(missing, [&](const std::string& name) { return sizes.contains(name); });
  if (missing.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("no value for the size", missing.size() > 1 ? "s " : " ",
                   absl::StrJoin(missing, ", "), "; give ", missing.size() > 1 ? "each" : "it",
                   " one, as in ", absl::StrJoin(missing, "=64,"), "=64"));
}

// The arrays are held twice: here, and in the process that runs the code. Allocating them would
// succeed, and touching them would then get some process killed.
absl::Status CheckMemory(const Program& program, const SizeValues& sizes, MemoryTest fits) {
  std::vector<Leaf> leaves = Leaves(program.body->type);
  for (const Input& input : program.inputs) {
    for (Leaf& leaf : Leaves(input.type)) leaves.push_back(std::move(leaf));
  }
  double total = 0;
  for (const Leaf& leaf : leaves) {
    double bytes = ScalarBytes(leaf.scalar);
    for (const Size& size : leaf.shape)
      bytes *= static_cast<double>(ValueOf(size, sizes).value_or(0));
    total += bytes;
  }
  if (fits(static_cast<size_t>(std::min(total, 1e18)))) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "at these sizes the arrays take %.3g GB, and there is no memory for two copies",
      total / 1e9));
}

}  // namespace

std::string TypeName(const Tensor& tensor) {
  const std::vector<Size> shape(tensor.shape.begin(), tensor.shape.end());
  return Type::Array(shape, tensor.scalar).ToString();
}

SizeValues InferredSizes(const Program& program, SizeValues sizes,
                         const std::vector<GivenInput>& given) {
  std::vector<Binding> bindings = Match(program, given).value_or(std::vector<Binding>());
  std::erase_if(bindings, [](const Binding& binding) {
    return binding.given->tensor.shape.size() != binding.leaf.shape.size();
  });
  InferSizes(bindings, sizes);
  return sizes;
}

absl::StatusOr<Arguments> BindInputs(const Program& program, SizeValues sizes,
                                     std::vector<GivenInput> given, uint64_t seed,
                                     MemoryTest fits) {
  if (!IsData(program.body->type)) {
    return absl::InvalidArgumentError("cannot run " + program.name + ": its result is a function");
  }
  SKETCHSAT_RETURN_IF_ERROR(CheckSizeNames(program, sizes));
  for (const GivenInput& input : given) SKETCHSAT_RETURN_IF_ERROR(CheckBytes(input));
  SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<Binding> bindings, Match(program, given));
  for (const Binding& binding : bindings) {
    Tensor& tensor = given[binding.given - given.data()].tensor;
    // NumPy has no bf16, so many keep its bits as u16.
    if (binding.leaf.scalar == Scalar::kBf16 && tensor.scalar == Scalar::kU16)
      tensor.scalar = Scalar::kBf16;
    if (tensor.shape.size() != binding.leaf.shape.size()) return Mismatch(binding, "");
    if (tensor.scalar != binding.leaf.scalar) {
      return Mismatch(
          binding, binding.leaf.scalar == Scalar::kBf16
                       ? "; convert it with `astype(ml_dtypes.bfloat16)`, or give its bits as u16"
                       : "; convert it with NumPy's `astype`");
    }
  }
  InferSizes(bindings, sizes);
  for (const Binding& binding : bindings) SKETCHSAT_RETURN_IF_ERROR(CheckShape(binding, sizes));
  SKETCHSAT_RETURN_IF_ERROR(CheckAllKnown(program, sizes));
  SKETCHSAT_RETURN_IF_ERROR(CheckSizes(program, sizes));

  Program rest = program;
  std::erase_if(rest.inputs, [&](const Input& input) {
    return std::ranges::count(given, input.name, &GivenInput::parameter) > 0;
  });
  SKETCHSAT_RETURN_IF_ERROR(CheckMemory(rest, sizes, fits));
  SKETCHSAT_ASSIGN_OR_RETURN(Arguments arguments, RandomInputs(rest, sizes, seed));
  for (GivenInput& input : given) {
    arguments.data[input.parameter].push_back(std::move(input.tensor));
  }
  return arguments;
}

}  // namespace sketchsat
