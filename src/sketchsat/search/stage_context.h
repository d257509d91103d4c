#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/rewrite/term_graph.h"
#include "sketchsat/schedule/loop_id.h"
#include "sketchsat/search/obstacle.h"
#include "sketchsat/search/search.h"

namespace sketchsat {

// What one stage hands to the next.
struct Handover {
  Program program;
  Term unscheduled{};  // its body before any loop sketch shaped it; null if none has
  // If the stage was planned: what its draft knew of the arrays, the part of the sketch that each
  // loop was made for, and the sketch that `auto` wrote.
  ArrayPlaces arrays{};
  std::map<LoopId, Sketch> parts{};
  std::optional<WrittenSketch> written{};
  bool has_loops = false;  // whether a strategy has given it loops

  // The part of the stage's sketch that a loop was made for. Null if there is none, or if `auto`
  // wrote it, as it is then not in the user's file.
  const SketchNode* UsersPart(LoopId loop, const Stage& stage) const;
};

// What the stages of one search share.
struct SearchState {
  const SearchOptions& options;
  const Program& source;
  RuleBook book;
  SizeValues params;
  egraph::Budget budget;
  // What times are predicted for. Each of the program's sizes has a value.
  Machine machine;
  SizeValues sizes;
  LoopTable loops{};
};

// A stage's one e-graph, and the account of the work on it. Where a limit ends the stage, the work
// is left by a Failure (see lang/failure.h), and the report has the reason.
class StageContext {
 public:
  // The e-graph starts with the program as it is written.
  StageContext(SearchState& search, const Handover& from, const Stage& stage, StageReport& report);

  // Adds `to` to the class of `from`: the `steps` lead there.
  void Join(const Term& from, const Term& to, std::vector<RewriteStep> steps);
  // The rewrites between two terms of the e-graph, if an explanation was asked for.
  std::vector<RewriteStep> Derivation(const Term& from, const Term& to);

  // Before each move: tells the progress, and ends the stage if the budget has run out.
  void Proceed();
  egraph::RunOptions RunOptions() const;
  // Adds a run to the report. One that the budget cut short ends the stage.
  void Record(const egraph::RunReport& run);
  [[noreturn]] void Stop(egraph::StopReason limit);
  // The report of rules that were applied outside the e-graph, one name for each time. To the
  // statistics they are one iteration, which ends with a rebuilt e-graph.
  egraph::RunReport AsOneIteration(std::span<const std::string_view> rules, double seconds = 0);

  // Notes that a cap has left something untried. A `warning` is about the user's own alternatives.
  void NoteCap(std::string what, bool warning = false);

  // The conditions of `program`, and whatever more an equal body needs of the sizes. An error if no
  // sizes suit that body.
  absl::StatusOr<std::vector<Condition>> ConditionsOf(const Term& body, const Program& program);

  // Whether whole nests are compared by their predicted time, rather than by `cost`.
  bool PredictsTime() const { return stage.cost != "size" && !search.options.cost; }

  // Puts the e-graph's size in the report, and the e-graph itself if that was asked for.
  void Close();

  SearchState& search;
  const Handover& from;
  const Stage& stage;
  StageReport& report;
  const TermCost cost;
  TermGraph graph;
  Obstacle obstacle;

 private:
  // The e-graph knows each call of Join by its position here.
  std::vector<std::vector<RewriteStep>> joins_;
  std::vector<Term> joined_from_;
};

// For an InterruptScope: Aborted once the budget has run out.
absl::Status CheckBudget(egraph::Budget& budget);

// Fails unless the term passes the verifier, if that is switched on. `after` is what made the term.
void VerifyStep(const Term& term, std::string_view after, bool in_index_form = true);

}  // namespace sketchsat
