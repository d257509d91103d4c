#include "sketchsat/cost/machines.h"

#include <bit>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "sketchsat/os/os.h"

namespace sketchsat {
namespace {

constexpr Machine kAvx512;
constexpr Machine kAvx2 = {
    .vector_bytes = 32, .vector_registers = 16, .l2_bytes = 256 << 10, .l3_bytes = 16 << 20};
constexpr Machine kNeon = {.vector_bytes = 16, .l1_bytes = 64 << 10};

Machine HostVectors() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return kAvx512;
  Machine machine = kAvx2;
  if (!__builtin_cpu_supports("avx")) machine.vector_bytes = 16;
  return machine;
#else
  return kNeon;
#endif
}

// sysconf is no use here: on AMD's processors it adds up the last caches of all chiplets.
void ReadHostCaches(Machine& machine) {
  for (int index = 0;; ++index) {
    const std::string folder = absl::StrCat("/sys/devices/system/cpu/cpu0/cache/index", index, "/");
    int level = 0;
    int64_t kibibytes = 0;
    std::string type;
    if (!(std::ifstream(folder + "level") >> level)) return;
    std::ifstream(folder + "type") >> type;
    std::ifstream(folder + "size") >> kibibytes;
    if (type == "Instruction" || kibibytes <= 0 || level > 3) continue;
    (level == 1   ? machine.l1_bytes
     : level == 2 ? machine.l2_bytes
                  : machine.l3_bytes) = kibibytes << 10;
  }
}

}  // namespace

Machine HostMachine() {
  Machine machine = HostVectors();
  ReadHostCaches(machine);
  machine.cores = os::UsableCores();
  return machine;
}

absl::StatusOr<Machine> MachineNamed(std::string_view name) {
  if (name == "native") return HostMachine();
  if (name == "avx2") return kAvx2;
  if (name == "avx512") return kAvx512;
  if (name == "neon") return kNeon;
  return absl::InvalidArgumentError(absl::StrCat("there is no machine '", std::string(name),
                                                 "'; there are native, avx2, avx512 and neon"));
}

absl::Status CheckMachine(const Machine& machine) {
  absl::Status status;
  const auto check = [&](const char* field, int64_t value, int64_t least, int64_t most) {
    if (value >= least && value <= most) return;
    status.Update(absl::InvalidArgumentError(
        absl::StrCat("a machine's '", field, "' is from ", least, " to ", most, ", not ", value)));
  };
  if (machine.vector_bytes < 16 || machine.vector_bytes > 64 ||
      !std::has_single_bit(static_cast<unsigned>(machine.vector_bytes))) {
    return absl::InvalidArgumentError(
        absl::StrCat("a machine's 'vector_bytes' is 16, 32 or 64, not ", machine.vector_bytes));
  }
  check("vector_registers", machine.vector_registers, 8, 256);
  check("l1_bytes", machine.l1_bytes, 1 << 10, int64_t{1} << 40);
  check("l2_bytes", machine.l2_bytes, 1 << 10, int64_t{1} << 40);
  check("l3_bytes", machine.l3_bytes, 0, int64_t{1} << 40);
  check("cores", machine.cores, 1, 1 << 16);
  return status;
}

}  // namespace sketchsat
