#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "sketchsat/lang/term.h"

namespace sketchsat {

// Why a sketch was not reached.
struct Obstacle {
  Span place{};  // in the sketch
  std::string cause{};
  std::string fix{};
  // How far the attempt came. Of several obstacles, the report names the furthest.
  enum class Phase : uint8_t { kNone, kTripCounts, kOrder, kStores, kLeaf } phase = Phase::kNone;
  Term closest{};
  std::string nest{};  // of a strategy: its loops so far, with their names

  // Becomes `other`, which `reached` ran into, if that attempt came further.
  void KeepFurthest(Obstacle other, const Term& reached) {
    if (other.phase <= phase) return;
    *this = std::move(other);
    if (!closest) closest = reached;
  }
};

}  // namespace sketchsat
