#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/runtime/process.h"

namespace sketchsat {

struct Device {
  std::string name;
  std::string platform;
  std::string driver_version;
  std::string kind;  // "CPU", "GPU" or "other"
  uint64_t compute_units = 0;
  uint64_t group_items = 0;  // the most work-items in a work-group
  uint64_t local_bytes = 0;
  uint64_t global_bytes = 0;
  bool has_doubles = false;
};

struct DeviceList {
  std::vector<Device> devices;        // numbered as generated host code numbers them
  std::vector<std::string> failures;  // for each driver that is installed but does not load, why
};

// Unavailable, with the cause, if there is no device. The drivers are loaded in another process.
absl::StatusOr<DeviceList> ListDevices(const ProcessOptions& options = {});

// What tells a device, and its speed, from another that has the same number elsewhere.
std::string Identity(const Device& device);

// The number of the device that `wanted` stands for: a number, or part of the name of a device or
// of its platform. If it is empty, that of $SKETCHSAT_DEVICE; else PoCL's, or the first.
absl::StatusOr<size_t> ChooseDevice(const DeviceList& list, std::string wanted);

// The entry of the environment that makes generated host code use this device.
std::string DeviceVariable(size_t number);

}  // namespace sketchsat
