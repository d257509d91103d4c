#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sketchsat/sketchsat.h"

namespace sketchsat::c {

// What a sketchsat_job holds.
struct Job {
  Source program;
  std::string entry{};
  std::vector<Source> sketches{};
  Options options{};
  Format format = Format::kC;
  EmitOptions emit{};
  bool has_target = false;  // if not, the format tells the options their GPU

  // See sketchsat_job_set.
  absl::Status Set(const std::string& option, const std::string& value);
};

}  // namespace sketchsat::c
