#pragma once

#include <array>
#include <cstdint>

namespace sketchsat {

// What generated code takes for granted wherever it is compiled; all that differs from one
// processor to the next is in `Machine`. None of it changes a result, only the speed.
struct AnyMachine {
  // The unit in which memory is cached. The function's own arrays are aligned to it.
  int cache_line_bytes = 64;
  // The largest array to keep on the stack: one that fits in the cache nearest to a core.
  int64_t local_array_bytes = 32 << 10;
  // How much of a thread's stack the function's own arrays may take.
  int64_t stack_bytes = 192 << 10;

  // The sizes that a vector register may have, narrowest first. One generated file serves them all.
  std::array<int, 3> vector_bytes = {16, 32, 64};
  // How many vector registers there are at the least.
  int vector_registers = 16;

  // How far ahead of a loop its reads must be requested to arrive in time.
  int64_t prefetch_bytes = 4096;
  // How many such requests one loop can make before they get in each other's way.
  int prefetches_at_once = 12;

  constexpr int narrowest_vector_bytes() const { return vector_bytes.front(); }
  constexpr int widest_vector_bytes() const { return vector_bytes.back(); }
};

inline constexpr AnyMachine kAnyMachine;

}  // namespace sketchsat
