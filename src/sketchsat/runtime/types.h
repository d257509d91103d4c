// The plain data that the functions of runner.h take and give.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/interpret/tensor.h"  // IWYU pragma: export

namespace sketchsat {

// Data for a parameter. A parameter that holds pairs takes one for each leaf, left to right.
struct GivenInput {
  std::string parameter;
  Tensor tensor;
  std::string origin{};  // for messages: the file that it was read from, if any
};

// How well results agree with the interpreter's.
struct Agreement {
  int64_t compared = 0;  // elements, of `total`
  int64_t total = 0;
  int64_t not_finite = 0;    // of those compared
  double largest_error = 0;  // in proportion to the size of the elements
};

// A param and the values to try for it, of which the first is tried first.
struct Knob {
  std::string name;
  std::vector<int64_t> values;
};

struct Measurement {
  double seconds = 0;
  bool cached = false;
};

struct Trial {
  SizeValues values;
  absl::StatusOr<Measurement> outcome;
};

struct Tuning {
  std::vector<Knob> knobs{};
  double choices = 0;  // how many there are; it is a float since there may be very many
  // The fastest first, and those that failed last.
  std::vector<Trial> trials{};
  // Why it ended before it was done, if it did: a cancellation, or a lack of the machine's.
  absl::Status status{};
  double float_operations = 0;  // of one call
  // The whole sketch of the fastest trial, with its values as those of the params.
  std::string sketch{};
};

struct TuneOptions {
  // The seconds after which no choice is begun but the first. By default there is no limit for up
  // to 32 choices, and else a minute.
  std::optional<double> budget{};
  // Told before each measurement what is known so far.
  std::function<void(const SizeValues& next, const Tuning& so_far)> progress{};
};

// An OpenCL device.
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
  std::vector<Device> devices;  // numbered as generated host code numbers them
  // The one that $SKETCHSAT_DEVICE names; without that, the first GPU, PoCL's or the first.
  std::optional<size_t> preferred;
  std::vector<std::string> failures;  // for each driver that is installed but does not load, why
};

}  // namespace sketchsat
