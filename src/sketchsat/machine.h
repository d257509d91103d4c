// The processor that loops are chosen for. docs/auto.md is the guide.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "sketchsat/lang/source.h"

namespace sketchsat {

// No figure here changes a result, only the speed. The defaults are those of the machine that is
// assumed when none is named.
struct Machine {
  int vector_bytes = 64;
  int vector_registers = 32;
  // The data caches: two of each core's own, and one that the cores share.
  int64_t l1_bytes = 32 << 10;
  int64_t l2_bytes = 1 << 20;
  int64_t l3_bytes = 32'000'000;
  int cores = 4;

  friend bool operator==(const Machine&, const Machine&) = default;
};

// The kind of GPU code that is to be made, if any.
enum class Gpu : uint8_t { kNone, kOpenCl, kCuda };

// "avx2", "avx512", "neon", or "native": the processor and the cores that this process runs on.
absl::StatusOr<Machine> MachineNamed(std::string_view name);

// A JSON object with the fields of Machine. One that is left out keeps its default.
absl::StatusOr<Machine> ParseMachine(const Source& json);
std::string MachineJson(const Machine& machine);

}  // namespace sketchsat
