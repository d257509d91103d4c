#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sketchsat/rewrite/term_rule.h"
#include "sketchsat/search/strategies/subject.h"

// Rules and sketches at the root of the term in hand. Both go through an e-graph of that term
// alone, so they match just as they do in a search.
namespace sketchsat::strategies {

// The rule of this name that no text could say, such as an extern's, if there is one.
std::optional<TermRule> NativeRule(const RuleBook& book, const std::string& name);

// The first of the rules that applies there, as it is written or as it reads in index form.
class RuleStep {
 public:
  explicit RuleStep(std::span<const RuleInstance> written);
  explicit RuleStep(TermRule native) : native_(std::move(native)) {}

  // Nothing if none matches.
  std::optional<Change> Apply(StageContext& context, const Subject& subject, Path path) const;

 private:
  // What the part becomes, and by which rule; null if none matches.
  std::pair<Term, std::string> Rewritten(StageContext& context, const Subject& subject,
                                         Path path) const;

  std::vector<RuleInstance> rules_;
  std::optional<TermRule> native_;
};

bool HoldsAt(StageContext& context, const Subject& subject, Path path, const Sketch& sketch);

}  // namespace sketchsat::strategies
