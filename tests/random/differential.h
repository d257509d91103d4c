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
};

struct Trial {
  Rewriting rewriting = Rewriting::kNone;
  bool compiles = false;  // whether the generated C is run too
};

struct Outcome {
  bool compared = false;  // false if the draw gave nothing to compare, as an illegal sketch does
  std::string step{};     // the one that went wrong, if any
  std::string details{};
};

// Runs the case that these bytes choose. `announce` is told its text before anything can crash.
Outcome RunTrial(std::span<const uint8_t> bytes, const Trial& trial,
                 absl::FunctionRef<void(const std::string&)> announce);

}  // namespace sketchsat
