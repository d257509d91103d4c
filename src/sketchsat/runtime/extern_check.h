#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/lang/extern.h"
#include "sketchsat/runtime/process.h"

namespace sketchsat {

struct ExternCheck {
  int instances = 0;           // that met its conditions, and were run
  std::string counterexample;  // indented lines; empty if there was none
};

// Compiles the header, and holds the function against the body: at random sizes and odd strides,
// against guard pages, and in place too if it may be called so. A header that does not compile is
// a counterexample; the status is for what the machine lacks.
absl::StatusOr<ExternCheck> CheckExtern(const Extern& callee, const ProcessOptions& process);

}  // namespace sketchsat
