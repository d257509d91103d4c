#pragma once

#include <cstdlib>

namespace sketchsat {

// Whether terms and the loop IR are checked after every step that changes them. The tests ask for
// that by setting SKETCHSAT_VERIFY; it finds faults of ours, and only costs a user time.
inline bool Verifying() {
  static const bool asked = std::getenv("SKETCHSAT_VERIFY") != nullptr;
  return asked;
}

}  // namespace sketchsat
