#pragma once

#include <array>
#include <cstdint>

namespace sketchsat {

// The processor that code is shaped for. The figures are modest ones, which most x86 and ARM cores
// of today reach. None changes a result, only the speed.
struct AnyMachine {
  // The unit in which memory is cached. The function's own arrays are aligned to it.
  int cache_line_bytes = 64;
  // The data cache nearest to a core.
  int64_t first_cache_bytes = 32 << 10;
  // The largest cache. An array of this size is taken to fit in none.
  int64_t last_cache_bytes = 32'000'000;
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

// It is fixed, not measured, so that a program gives the same code wherever it is optimized.
inline constexpr AnyMachine kMachine;

}  // namespace sketchsat
