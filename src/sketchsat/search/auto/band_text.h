#pragma once

#include <span>
#include <string>
#include <vector>

#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/schedule/loop_id.h"
#include "sketchsat/search/auto/band.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat::autoloops {

// The params of a sketch that is being written.
class ParamNames {
 public:
  explicit ParamNames(const Program& source) : source_(&source) {}

  // A new param, such as `i_tile`, for a piece of the loop that is called `loop`.
  std::string Add(const std::string& loop, const char* role, int64_t value,
                  std::vector<int64_t> choices);
  const std::vector<Param>& params() const { return params_; }

 private:
  const Program* source_;
  std::vector<Param> params_;
};

// The part of a sketch for one band.
struct BandText {
  Outline nest;
  // The producers of the stores that stand above the band.
  std::vector<Outline> copies_above{};
};

// `loops` are the band's own, and `below` is what stands in the last of them.
BandText WriteBand(const Band& band, const Choice& choice, const Machine& machine,
                   std::span<const Outline* const> loops, Outline below, const LoopTable& table,
                   ParamNames& params);

Outline StoreAround(Outline producer, Outline reader);

}  // namespace sketchsat::autoloops
