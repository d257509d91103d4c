#include "sketchsat/interpret/random_arguments.h"

#include <bit>
#include <cmath>

#include "sketchsat/lang/status_macros.h"

namespace sketchsat {
namespace {

// SplitMix64: the standard library's distributions differ from one implementation to the next.
uint64_t Next(uint64_t& state) {
  uint64_t z = state += 0x9e3779b97f4a7c15ULL;
  z = (z ^ z >> 30U) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ z >> 27U) * 0x94d049bb133111ebULL;
  return z ^ z >> 31U;
}

void Fill(Tensor& tensor, uint64_t& state, Numbers numbers) {
  const int64_t count = tensor.count();
  if (IsFloat(tensor.scalar) && numbers == Numbers::kAny) {
    const int bits = IsHalf(tensor.scalar) ? 8 : tensor.scalar == Scalar::kF32 ? 24 : 53;
    const double unit = std::ldexp(1.0, 1 - bits);
    for (int64_t i = 0; i < count; ++i) {
      tensor.SetReal(i, static_cast<double>(Next(state) >> (64 - bits)) * unit - 1);
    }
    return;
  }
  int64_t most = numbers == Numbers::kAny ? 100 : 4;
  if (tensor.scalar == Scalar::kBool) most = 1;
  const int64_t least = IsFloat(tensor.scalar) || IsSigned(tensor.scalar) ? -most : 0;
  for (int64_t i = 0; i < count; ++i) {
    tensor.SetInteger(i, least + static_cast<int64_t>(Next(state) % (most - least + 1)));
  }
}

// A function whose results are drawn from a hash of its arguments.
Callback RandomFunction(uint64_t seed, Numbers numbers) {
  return [seed, numbers](const Tensors& arguments, Tensors& result) {
    uint64_t state = seed;
    for (const Tensor& tensor : arguments) {
      for (int64_t i = 0; i < tensor.count(); ++i) {
        const double value = tensor.Real(i) + 0.0;  // the same for -0 as for 0
        state = Next(state) ^ (std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value));
      }
    }
    for (Tensor& tensor : result) Fill(tensor, state, numbers);
  };
}

}  // namespace

absl::StatusOr<Arguments> RandomArguments(std::span<const Input> inputs, const SizeValues& sizes,
                                          uint64_t seed, Numbers numbers) {
  Arguments arguments;
  arguments.sizes = sizes;
  for (const Input& input : inputs) {
    uint64_t state = Next(seed);
    if (input.type.is_function()) {
      arguments.functions[input.name] = RandomFunction(state, numbers);
      continue;
    }
    SKETCHSAT_ASSIGN_OR_RETURN(Tensors tensors, Zeros(input.type, sizes));
    for (Tensor& tensor : tensors) Fill(tensor, state, numbers);
    arguments.data[input.name] = std::move(tensors);
  }
  return arguments;
}

}  // namespace sketchsat
