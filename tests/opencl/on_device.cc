#include "tests/opencl/on_device.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/interpret/random_arguments.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/opencl/devices.h"
#include "sketchsat/runtime/reference.h"

namespace sketchsat {
namespace {

absl::Status Agrees(const Program& source, const CompiledKernel& kernel, const SizeValues& sizes,
                    const CallOptions& device) {
  SKETCHSAT_ASSIGN_OR_RETURN(const Arguments inputs,
                             RandomArguments(source.inputs, sizes, 1, Numbers::kExact));
  SKETCHSAT_ASSIGN_OR_RETURN(const Call call, kernel.Run(inputs, device));
  // Oclgrind exits with 0 whatever it finds.
  if (!call.output.empty()) return absl::FailedPreconditionError(call.output.substr(0, 2000));
  SKETCHSAT_ASSIGN_OR_RETURN(Reference reference, Reference::Compute(source, inputs));
  return reference.Check(call.results).status();
}

}  // namespace

CallOptions OnOclgrind(int items) {
  // Its optimizer makes calls that it cannot run, and might drop a stray access.
  return {.launcher = {"oclgrind", "--build-options", "-cl-opt-disable", "--data-races",
                       "--uniform-writes", "--check-api", "--max-errors", "2", "--max-wgsize",
                       absl::StrCat(items)},
          .process = {.environment = {"SKETCHSAT_DEVICE="}, .time_limit = 120}};
}

CallOptions OnPocl() {
  return {.process = {.environment = {"SKETCHSAT_DEVICE="}, .time_limit = 120}};
}

CallOptions OnEmulator() {
  return {.process = {.environment = {"TSAN_OPTIONS=halt_on_error=1"}, .time_limit = 120}};
}

std::vector<CallOptions> OnOtherDrivers() {
  static const DeviceList list = ListDevices().value();
  std::vector<CallOptions> others;
  for (size_t i = 0; i < list.devices.size(); ++i) {
    if (i == ChooseDevice(list, "pocl").value()) continue;
    others.push_back({.process = {.environment = {DeviceVariable(i)}, .time_limit = 120}});
  }
  return others;
}

absl::Status AgreesOnDevices(const Program& source, const KernelCode& code,
                             const std::vector<SizeValues>& sizes,
                             const std::vector<CallOptions>& devices) {
  using Words = std::vector<std::string>;
  const Words compiler = code.language == Language::kC ? Words{"gcc", "-Wall", "-Wextra", "-Werror"}
                                                       : Words{"g++", "-fsanitize=thread"};
  SKETCHSAT_ASSIGN_OR_RETURN(const CompiledKernel kernel, CompiledKernel::Compile(code, compiler));
  for (const CallOptions& device : devices) {
    for (const SizeValues& values : sizes) {
      const absl::Status status = Agrees(source, kernel, values, device);
      if (status.ok()) continue;
      return {status.code(),
              absl::StrCat(device.process.environment[0], " ", absl::StrJoin(device.launcher, " "),
                           " at ", absl::StrJoin(values, ",", absl::PairFormatter("=")), ": ",
                           status.message())};
    }
  }
  return absl::OkStatus();
}

}  // namespace sketchsat
