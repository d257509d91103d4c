#pragma once

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "sketchsat/interpret/interpreter.h"

namespace sketchsat {

enum class Numbers : uint8_t {
  kAny,    // floats in [-1, 1), integers in [-100, 100] or [0, 100]
  kExact,  // whole numbers in [-4, 4] or [0, 4], so that short sums and products do not round
};

// Data for each input, the same for the same seed on every machine. A function-typed input gets a
// pure function that is neither linear, commutative nor associative.
absl::StatusOr<Arguments> RandomArguments(std::span<const Input> inputs, const SizeValues& sizes,
                                          uint64_t seed, Numbers numbers = Numbers::kAny);

}  // namespace sketchsat
