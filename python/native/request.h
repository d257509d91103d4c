// A search, from texts to all that Python keeps of its result. Nothing of it lives on between
// calls, so one that is interrupted spoils nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sketchsat/codegen/passing.h"
#include "sketchsat/codegen/signature.h"
#include "sketchsat/runner.h"

namespace sketchsat::python {

struct Request {
  Source program;
  std::string entry;
  std::vector<Source> sketches;
  bool choose_loops = false;
  std::vector<Source> rules;
  SizeValues params;
  SizeValues estimates;
  Target target = Target::kAutomatic;
  std::optional<Source> machine;  // JSON; or with no text, the name of a machine
  std::optional<int> cores;
  double time_limit = 0;
  Passing passing;
  std::vector<Source> headers;
};

struct Found {
  Program program;
  Signature signature;
  Target target = Target::kC;
  std::string code;  // for the interpreter, the optimized program
  std::string sketch;
  std::vector<std::string> warnings;
  std::string page;  // if it was asked for

  // What there is to tune: the sketch's params, and the sketches that `auto` has proposed.
  std::vector<Knob> knobs;
  std::vector<std::string> proposals;
  std::optional<std::string> machine;  // JSON
};

// All of these throw Error, and Ctrl-C stops them.

Found Find(const Request& request, bool with_page);

// The seconds of one call, in a child process and on random data. The result is checked.
double Measure(const Request& request, const SizeValues& sizes, int threads, double seconds);

// What tells the OpenCL or CUDA device that code would run on from others.
std::string DeviceIdentity(Target target);

// What a program prints, and whether it succeeds. `environment` has NAME=VALUE.
std::pair<bool, std::string> RunCommand(const std::vector<std::string>& command,
                                        const std::vector<std::string>& environment);

}  // namespace sketchsat::python
