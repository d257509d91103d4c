#pragma once

#include "absl/status/status.h"
#include "sketchsat/machine.h"

namespace sketchsat {

// The processor and the cores that this process runs on.
Machine HostMachine();

// InvalidArgument, naming the field, if no processor has such figures.
absl::Status CheckMachine(const Machine& machine);

}  // namespace sketchsat
