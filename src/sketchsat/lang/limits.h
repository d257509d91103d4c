#pragma once

#include <cstddef>
#include <cstdint>

// Bounds on input, each well above real use. docs/limits.md lists them.
namespace sketchsat::limits {

inline constexpr int64_t kFileBytes = 4 << 20;
inline constexpr size_t kMachineBytes = 4 << 10;
inline constexpr uint32_t kNameLength = 255;
inline constexpr size_t kParameters = 1000;
inline constexpr size_t kNamesInScope = 4000;
// The height of an expression as written. Each stage of a pipeline and each `let` is a level.
inline constexpr int kNesting = 1500;
// Brackets within brackets.
inline constexpr int kBrackets = 250;
// The height of a term, and the depth of the expansion that makes it.
inline constexpr int kTermDepth = 3000;
// The nodes of a program or a side of a rule, and of a sketch, once definitions are expanded.
inline constexpr int64_t kTermNodes = 200'000;
inline constexpr int64_t kSketchNodes = 20'000;
inline constexpr int64_t kExpansionSteps = 1'000'000;
// The scalars, arrays, pairs and functions that one type is made of.
inline constexpr int kTypeParts = 256;
inline constexpr int kRank = 32;
// The leaves of one size or index.
inline constexpr int kSizeParts = 256;
// One array that the interpreter reads or gives back.
inline constexpr int64_t kTensorBytes = int64_t{1} << 36;
inline constexpr size_t kConditions = 500;
// The value of a `param`.
inline constexpr int64_t kParamValue = 1 << 30;

}  // namespace sketchsat::limits
