#pragma once

#include <optional>
#include <span>

#include "sketchsat/search/strategies/subject.h"

// Rules and sketches at the root of the term in hand. Both go through an e-graph of that term
// alone, so they match just as they do in a search.
namespace sketchsat::strategies {

// The first of the rules that applies there, as it is written or as it reads in index form.
class RuleStep {
 public:
  explicit RuleStep(std::span<const RuleInstance> written);

  // Nothing if none matches.
  std::optional<Change> Apply(StageContext& context, const Subject& subject, Path path) const;

 private:
  std::vector<RuleInstance> rules_;
};

bool HoldsAt(StageContext& context, const Subject& subject, Path path, const Sketch& sketch);

}  // namespace sketchsat::strategies
