#pragma once

#include <cstdint>

#include "sketchsat/lang/type.h"

// The floats of 16 bits: `type` is f16 or bf16.
namespace sketchsat {

// The bits of the nearest value, and at a tie of the even one.
uint16_t HalfBits(Scalar type, double value);
double HalfValue(Scalar type, uint16_t bits);

}  // namespace sketchsat
