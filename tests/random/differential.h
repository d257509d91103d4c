#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"

namespace sketchsat {

// What a random program is put through before it is compared with the interpreter on its source.
// The result of each is also printed and read back.
enum class Rewriting : uint8_t {
  kNone,    // and index form, with its arrays fused or not
  kRules,   // some of the library's rules, and extraction under a random cost
  kSketch,  // the search for a random loop sketch
  kAuto,    // `auto` on one of the preset machines, and then the sketch that it wrote
  kMoves,   // a strategy of a few random steps
};

struct Treatment {
  Rewriting rewriting = Rewriting::kNone;
  bool compiles = false;  // whether the generated C is run too
};

struct Outcome {
  std::string skipped{};  // why there was nothing to compare, if so
  std::string step{};     // the one that went wrong, if any
  std::string details{};
};

// Runs the case that these bytes choose. `announce` is told its text before anything can crash.
Outcome RunTrial(std::span<const uint8_t> bytes, const Treatment& treatment,
                 absl::FunctionRef<void(const std::string&)> announce);

}  // namespace sketchsat
