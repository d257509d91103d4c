#pragma once

#include <span>
#include <string_view>

#include "sketchsat/search/strategies/subject.h"
#include "sketchsat/search/strategies/values.h"

// The steps that make moves. They go through the planner's drafts, and so through moves::Apply.
namespace sketchsat::strategies {

class MoveMaker;

struct MoveStep {
  std::string_view name;
  size_t least;  // arguments
  size_t most;
  std::string_view example;
  void (MoveMaker::*make)();
  bool names_loops = true;  // or else it is about the whole program
};

std::span<const MoveStep> MoveSteps();

// Takes the step with these spelled arguments. The loops that they name must be in the term in
// hand.
Change MakeMove(const MoveStep& step, std::span<const syntax::Expr> arguments,
                StageContext& context, const Values& values, const Subject& subject, Path path);

// What comes after the last move. Indices are simplified, and the loops that moves have placed are
// kept from the back end's fusion.
Change Settle(StageContext& context, const Subject& subject);

// The lets of the arrays that have no buffer, in the order in which `nameArray` counts them.
std::vector<Term> ArrayLets(const Term& term);

}  // namespace sketchsat::strategies
