#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/runtime/process.h"
#include "sketchsat/runtime/types.h"

namespace sketchsat {

// Unavailable, with the cause, if there is no device. The drivers are loaded in another process.
absl::StatusOr<DeviceList> ListDevices(const ProcessOptions& options = {});

// What tells a device, and its speed, from another that has the same number elsewhere.
std::string Identity(const Device& device);

// The number of the device that `wanted` stands for: a number, or part of the name of a device or
// of its platform. If it is empty, that of $SKETCHSAT_DEVICE; else the first GPU, PoCL's, or the
// first.
absl::StatusOr<size_t> ChooseDevice(const DeviceList& list, std::string wanted);

// The entry of the environment that makes generated host code use this device.
std::string DeviceVariable(size_t number);

}  // namespace sketchsat
