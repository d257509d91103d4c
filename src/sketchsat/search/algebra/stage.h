#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/egraph/runner.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/rewrite/explanation.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat {

// How to saturate with the rules of a RuleBook.
struct AlgebraOptions {
  SizeValues params{};       // for the cost
  TermCost cost{};           // in place of the default cost
  egraph::RunOptions run{};  // its goal is ignored
  // If loop sketches have shaped the program, its body from before them.
  Term unscheduled{};
  bool explain = false;
  bool lockstep = false;  // whether every rule runs in every iteration: see Saturation
  // Shown the e-graph when the search has ended, to draw or dump it.
  std::function<void(const TermGraph&)> inspect{};
};

// A program that the rules led to.
struct Rewritten {
  Program program;                   // with the size conditions that the rules brought in
  std::vector<RewriteStep> steps{};  // if an explanation was asked for
};

struct AlgebraicResult {
  Rewritten result;          // if the sketch was not reached, what came closest
  egraph::RunReport report;  // it was reached if this stopped with kFound
  Sketch unmet{};            // else the first part of the sketch that could not be met
  std::string cause{};       // and why, where more is known than the stop reason says
};

// Runs a stage on the program as it is written: one that has `using`, or whose sketch is no loop
// nest. Without `using`, the rules are the library's algebra, those that the sketch calls for, and
// the user's. An unknown rule is an error.
absl::StatusOr<AlgebraicResult> RunAlgebraicStage(const Program& program, const Stage& stage,
                                                  const RuleBook& book, egraph::Budget& budget,
                                                  const AlgebraOptions& options = {});

struct Alternatives {
  std::vector<Rewritten> programs;  // distinct, cheapest first, and without the program itself
  egraph::RunReport report;
};

// Saturates with the user's rules for a bounded while, and returns up to `most` programs that go
// through what they added. The library's algebra helps if they match nothing without it. Size
// parameters take the sizes in the stage's sketch.
Alternatives FindAlternatives(const Program& program, const Stage& stage, const RuleBook& book,
                              egraph::Budget& budget, const AlgebraOptions& options = {},
                              size_t most = 16);

}  // namespace sketchsat
