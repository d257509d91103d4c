#pragma once

#include <optional>
#include <span>
#include <string>

#include "sketchsat/interpret/interpreter.h"

namespace sketchsat {

// Whether two values are the same, up to the rounding that regrouping a short sum can change.
bool NearlyEqual(const Tensors& a, const Tensors& b);

// Indented lines that give the sizes, the inputs and both results.
std::string DescribeDifference(std::span<const Input> inputs, const Arguments& arguments,
                               std::string_view a_name, const Tensors& a, std::string_view b_name,
                               const Tensors& b, std::string_view input_prefix = {});

}  // namespace sketchsat
