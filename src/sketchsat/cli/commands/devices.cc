#include "absl/strings/str_format.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runner.h"

namespace sketchsat::cli {
namespace {

class Devices : public Command {
 public:
  std::vector<Flag> Flags() override { return {}; }

  std::string Examples() const override {
    return "run and tune take a device's number, or part of its name, as --device. Without\n"
           "that they use $SKETCHSAT_DEVICE, as generated host code does; else the first\n"
           "GPU, PoCL, or the first device.\n\n"
           "Example:\n  sketchsat devices";
  }

  absl::Status Run() override {
    SKETCHSAT_ASSIGN_OR_RETURN(const DeviceList list, OpenClDevices(&Interrupt()));
    for (const std::string& failure : list.failures) Note("sketchsat: note: " + failure);
    const std::vector<Device>& devices = list.devices;
    std::string text;
    for (size_t i = 0; i < devices.size(); ++i) {
      const Device& device = devices[i];
      absl::StrAppendFormat(
          &text,
          "%d: %s (%s)%s\n   %s, %d compute units, %d MiB; work-groups of up to %d "
          "work-items and %d KiB of local memory; %s\n",
          i, device.name, device.platform, i == list.preferred ? ", the default" : "", device.kind,
          device.compute_units, device.global_bytes >> 20U, device.group_items,
          device.local_bytes >> 10U, device.has_doubles ? "f64" : "no f64");
    }
    return Print(text);
  }
};

}  // namespace

std::unique_ptr<Command> MakeDevices() { return std::make_unique<Devices>(); }

}  // namespace sketchsat::cli
