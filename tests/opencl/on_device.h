#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sketchsat/runtime/kernel.h"

namespace sketchsat {

// Oclgrind, which must also find no race, divergent barrier, stray access or misuse of the API. A
// group may have at most `items` work-items.
CallOptions OnOclgrind(int items = 1024);
CallOptions OnPocl();
// For CUDA code on the CPU, which is compiled with ThreadSanitizer.
CallOptions OnEmulator();
// Each installed device but PoCL's, which forgives what other drivers do not. There may be none.
std::vector<CallOptions> OnOtherDrivers();

// Compiles `code` and runs it on each device at each of the sizes. Fails unless it gives what the
// interpreter gives for `source`, and prints nothing.
absl::Status AgreesOnDevices(const Program& source, const KernelCode& code,
                             const std::vector<SizeValues>& sizes,
                             const std::vector<CallOptions>& devices);

}  // namespace sketchsat
