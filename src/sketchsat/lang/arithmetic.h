#pragma once

#include <cstdint>
#include <string>

#include "sketchsat/lang/op.h"
#include "sketchsat/lang/type.h"

// What the scalar primitives mean.
namespace sketchsat {

// A scalar. Its type says which field holds it: `real` a float, `integer` an integer or a bool.
// A u64 from 2^63 on is a negative `integer` with its bits.
struct Number {
  double real = 0;
  int64_t integer = 0;
};

// An arithmetic op other than kCast, on operands of this type. One that is unary ignores `b`.
Number Compute(Op op, Scalar type, Number a, Number b = {});
Number Convert(Scalar from, Scalar to, Number value);
// The value of a float type that is nearest to `value`.
double Rounded(Scalar type, double value);

// The least and the greatest value of a type. Those of a float are infinite.
Number Least(Scalar type);
Number Greatest(Scalar type);

// The shortest literal that reads back as `value`; a NaN, which has none, is `nan`.
std::string NumberText(Scalar type, Number value);

}  // namespace sketchsat
