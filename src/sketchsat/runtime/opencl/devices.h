#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sketchsat {

struct Device {
  std::string name;
  std::string platform;
  std::string kind;  // "CPU", "GPU" or "other"
  uint32_t compute_units = 0;
  size_t group_items = 0;  // the most work-items in a work-group
  uint64_t local_bytes = 0;
  uint64_t global_bytes = 0;
  bool has_doubles = false;
};

// The OpenCL devices, numbered as generated host code numbers them. Unavailable, with advice, if
// there are none. OpenCL is loaded only now, so nothing else needs it installed.
absl::StatusOr<std::vector<Device>> ListDevices();

// The number of the device that `wanted` stands for: a number, or part of the name of a device or
// of its platform. If it is empty, that of $SKETCHSAT_DEVICE; else PoCL's, or the first.
absl::StatusOr<size_t> ChooseDevice(std::span<const Device> devices, std::string wanted);

// The entry of the environment that makes generated host code use this device.
std::string DeviceVariable(size_t number);

}  // namespace sketchsat
