// The loops of one nest that `auto` may rearrange, and the ways to do so, as plain numbers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "sketchsat/cost/time.h"

namespace sketchsat::autoloops {

inline constexpr int kMostBandAxes = 8;
inline constexpr int kMostOperands = 4;

// Loops that stand one within the other, with no others beside them.
struct Band {
  struct Axis {
    double length = 1;     // on average
    int64_t constant = 0;  // its length, if that is the same at all sizes
    bool is_fold = false;
    bool is_endless = false;  // whether its length is data
    bool is_uneven = false;   // whether such a length differs between its steps
    // Whether a piece of it may be in lanes; and whether one of a fold may be on threads. That of a
    // fold is then a map of partial results.
    bool has_lanes = false;
    bool has_shares = false;
    bool is_worth_unrolling = false;  // whether its steps share loads, or are those of a fold
    cost::AxisSet needs = 0;          // the axes on whose indices its length depends
  };
  // Work that stands in some of the band's loops.
  struct Member {
    const cost::Nest* nest = nullptr;
    std::array<int, kMostBandAxes> axes{};  // the nest's for each of the band's, or -1
    size_t below = 0;                       // the position of its first loop below the band
  };
  // A way in which an array is read, that a packed copy could serve.
  struct Operand {
    size_t member = 0;
    size_t access = 0;
    std::string leaf;  // of the copy's `store`
    cost::AxisSet axes = 0;
    // The number of loops around the outermost place for the copy, if that is above the band.
    std::optional<size_t> above{};
  };

  std::vector<Axis> axes;  // outermost first
  std::vector<Member> members;
  std::vector<Operand> operands;
  bool folds_commute = false;  // whether their pieces may stand in any order
  bool has_loops_below = false;
  bool may_have_threads = false;
  // It fills a `store`, which is laid out in the order of its maps.
  bool fills_store = false;
  // It makes or reads line buffers, which need its first loop as it is.
  bool is_in_pipeline = false;

  // Of one vector. There must be a member.
  int LanesOn(const Machine& machine) const {
    return machine.vector_bytes / members[0].nest->work.widest_bytes;
  }
};

// A way to run a band. Each axis has up to three pieces: a loop over cache tiles, a loop over
// register tiles, and the register tile's own, which is unrolled or in lanes.
struct Choice {
  struct Step {
    int axis = 0;
    bool is_over_cache_tiles = false;
    friend bool operator==(const Step&, const Step&) = default;
    template <typename H>
    friend H AbslHashValue(H state, const Step& x) {
      return H::combine(std::move(state), x.axis, x.is_over_cache_tiles);
    }
  };
  enum class Threads : uint8_t {
    kNone,
    kFirstMap,
    kShares,  // the first loop is a fold's, and gives each core a share of its steps
  };

  absl::InlinedVector<Step, 2 * kMostBandAxes> order;  // of the first two kinds of piece
  std::array<int64_t, kMostBandAxes> cache_tile{};     // 0 for none
  std::array<int, kMostBandAxes> register_tile{};      // likewise
  int lane_axis = -1;
  Threads threads = Threads::kNone;
  // For each operand, 0 or at which of the loops that read it again it is packed, from 1.
  std::array<int, kMostOperands> packed{};

  friend bool operator==(const Choice&, const Choice&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const Choice& x) {
    return H::combine(std::move(state), x.order, x.cache_tile, x.register_tile, x.lane_axis,
                      x.threads, x.packed);
  }
};

// The loops and copies that a choice comes to.
struct Layout {
  struct Piece {
    enum class Over : uint8_t { kCacheTiles, kRegisterTiles, kElements };
    int axis = 0;
    Over over = Over::kRegisterTiles;
    LoopKind kind = LoopKind::kPlain;
    double trips = 1;
  };
  struct Copy {
    size_t operand = 0;
    std::optional<size_t> depth;  // the pieces around it; nothing if it stands above the band
    bool has_threads = false;     // of its own
  };

  absl::InlinedVector<Piece, 3 * kMostBandAxes> pieces;  // outermost first
  absl::InlinedVector<Copy, kMostOperands> copies;
};

// Nothing if the choice would change the result, or cannot be written as a sketch.
std::optional<Layout> LayOut(const Band& band, const Choice& choice, const Machine& machine);

// The predicted time of the band's members, plus a little for each complication.
double SecondsOf(const Band& band, const Layout& layout, const Machine& machine,
                 cost::Caches caches = cost::Caches::kCounted);

}  // namespace sketchsat::autoloops
