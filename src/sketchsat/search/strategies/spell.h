#pragma once

#include <string>
#include <vector>

#include "sketchsat/search/planner/draft.h"
#include "sketchsat/search/strategies/subject.h"

namespace sketchsat::strategies {

// Writes the moves of a search as steps. The search has other ids than the strategy that repeats
// it, so loops are told by where they stand.
class StepSpeller {
 public:
  // The term of the search, and a named subject whose term differs from it only in ids and names.
  StepSpeller(const Term& searched, const Subject& subject);

  // Texts that may make the move, the plainest first. `next` is the move after it, or null.
  std::vector<std::string> Ways(const moves::Move& move, const moves::Move* next) const;
  // The step that gives these loops this order; empty if there is none.
  std::string Reorder(const std::vector<LoopId>& order) const;

 private:
  class Writer;

  // Each copy of a loop that still shares its id is moved by a step of its own.
  size_t Copies(LoopId loop) const;

  const Term& searched_;
  const LoopNames* names_;
  std::map<LoopId, std::vector<std::string>> copies_;
};

// Each step that a loop rule of a stage with `using` may have been, in the subject that `named`
// gives. None if there is no loop rule of this name.
std::vector<std::string> StepsOfLoopRule(const std::string& rule,
                                         absl::FunctionRef<Subject()> named);

// `word(argument, ...)`, or the word alone.
std::string StepText(const std::string& word, const std::vector<std::string>& arguments);

}  // namespace sketchsat::strategies
