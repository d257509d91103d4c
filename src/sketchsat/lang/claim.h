#pragma once

#include <cstdint>
#include <vector>

#include "sketchsat/lang/facts.h"
#include "sketchsat/lang/term.h"

namespace sketchsat {

// What the test of an `if` says about sizes and loop indices, with its negations moved inwards.
struct Claim {
  enum class Kind : uint8_t {
    kNonNegative,  // `size` is at least 0
    kAll,          // of the `parts` hold
    kAny,          // of the `parts` holds
    kUnknown,      // it depends on data
  };

  // That `test` has this value.
  static Claim Of(const Node& test, bool value);

  // Whether the facts show that it is false.
  bool IsRefutedBy(const Facts& facts) const;
  bool Mentions(VarId index) const;
  // A size that is at least 0 only where it holds, whatever the data are.
  Size Certain() const;

  Kind kind = Kind::kUnknown;
  Size size{};
  std::vector<Claim> parts{};
};

}  // namespace sketchsat
