#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/interpret/tensor.h"

namespace sketchsat {

// A function-typed input. It gets the tensors of all its arguments, and fills in those of its
// result, which come zeroed.
using Callback = std::function<void(const Tensors& arguments, Tensors& result)>;

// What a term is run on. Data and functions are found by the name of a kInput or a kHole.
struct Arguments {
  SizeValues sizes;  // of names and params
  std::map<std::string, Tensors, std::less<>> data;
  std::map<std::string, Callback, std::less<>> functions;
};

// The value of a closed term of a data type: the language's reference semantics. Elements past a
// loop's limit are 0. A read out of bounds, a size that does not fit and an argument that is
// missing or has the wrong shape are InvalidArgument.
absl::StatusOr<Tensors> Interpret(const Term& term, const Arguments& arguments);

// One scalar of a result: which of its tensors, and where in row-major order.
struct Element {
  int tensor = 0;
  int64_t at = 0;
};

// Those elements of the value, each as a tensor with no dimensions. It computes what they depend on
// and little else, so a sample of a large result is cheap.
absl::StatusOr<Tensors> InterpretElements(const Term& term, const Arguments& arguments,
                                          std::span<const Element> elements);

}  // namespace sketchsat
