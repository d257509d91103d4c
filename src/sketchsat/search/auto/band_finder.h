#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/schedule/loop_id.h"
#include "sketchsat/search/auto/band.h"

// Finds the bands of a program, by setting its outline beside the back end's description of it.
namespace sketchsat::autoloops {

// Whether all its loops are short folds that the back end unrolls, as a stencil's are.
bool IsWindows(const Outline& outline);

// `term` with its windows marked as loops of their own where there is something to gain from
// arranging them: if they are fairly long, or inside a fold with whose accumulator they work.
Term WithLongWindowsAsLoops(const Term& term);

// The loops of the band that starts with `first`, outermost first. It has none if that loop cannot
// be moved or split.
std::vector<const Outline*> BandLoops(const Outline& first);

class BandFinder {
 public:
  // `unfused` is the program before its arrays were placed, and `sizes` has the values at which the
  // nests were described.
  BandFinder(const Program& source, Term unfused, std::vector<cost::Nest> nests,
             const SizeValues& sizes);

  // Copies may stand above the band, inside the loop `outermost` or, if there is none, at the top.
  // With nothing for it, they stand within the band, and so may be of a tile of an array.
  Band BandOf(std::span<const Outline* const> loops, std::optional<LoopId> outermost) const;

  // The positions of the nests that stand in any of these loops.
  std::vector<size_t> NestsIn(std::span<const Outline* const> loops) const;
  std::span<const cost::Nest> nests() const { return nests_; }
  // On average.
  double TripsOf(const Node& loop) const;

 private:
  std::string LeafOfCopy(const cost::Access& access) const;
  void AddOperands(Band& band, std::optional<LoopId> outermost) const;

  const Program& source_;
  Term unfused_;
  std::vector<cost::Nest> nests_;
  const SizeValues& sizes_;
  absl::flat_hash_map<LoopId, std::vector<size_t>> nests_in_;
};

}  // namespace sketchsat::autoloops
