#include "sketchsat/search/stage_context.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/verify.h"
#include "sketchsat/lang/verifying.h"

namespace sketchsat {
namespace {

TermCost CostOfStage(const Stage& stage, const SearchState& search) {
  if (search.options.cost && stage.cost != "size") return search.options.cost;
  SizeValues values = search.options.estimates;
  values.insert(search.params.begin(), search.params.end());
  return NamedCost(stage.cost, std::move(values));
}

}  // namespace

const SketchNode* Handover::UsersPart(LoopId loop, const Stage& stage) const {
  const auto found = parts.find(loop);
  if (found == parts.end()) return nullptr;
  const SketchNode* part = found->second.get();
  return written && part->place.source != stage.sketch->place.source ? nullptr : part;
}

StageContext::StageContext(SearchState& search, const Handover& from, const Stage& stage,
                           StageReport& report)
    : search(search),
      from(from),
      stage(stage),
      report(report),
      cost(CostOfStage(stage, search)),
      graph(from.program.body, {.explain = search.options.explain}) {}

void StageContext::Join(const Term& from, const Term& to, std::vector<RewriteStep> steps) {
  const TermId start = graph.pool().FromTerm(from);
  graph.Merge(graph.Add(start), start, graph.pool().FromTerm(to), absl::StrCat(joins_.size()));
  joins_.push_back(std::move(steps));
  joined_from_.push_back(from);
}

std::vector<RewriteStep> StageContext::Derivation(const Term& from, const Term& to) {
  std::vector<RewriteStep> steps;
  if (!search.options.explain) return steps;
  graph.egraph().Rebuild();
  const std::vector<RewriteStep> unexplained = {{.rule = "rewrite", .result = to}};
  for (RewriteStep& step : Explain(graph, from, to).value_or(unexplained)) {
    size_t join = 0;
    if (!absl::SimpleAtoi(step.rule, &join)) {
      steps.push_back(std::move(step));
    } else if (step.forward) {
      steps.insert(steps.end(), joins_[join].begin(), joins_[join].end());
    } else {
      for (size_t i = joins_[join].size(); i-- > 0;) {
        const RewriteStep& undone = joins_[join][i];
        steps.push_back({undone.rule, !undone.forward,
                         i == 0 ? joined_from_[join] : joins_[join][i - 1].result});
      }
    }
  }
  return steps;
}

void StageContext::Proceed() {
  if (search.options.progress) {
    search.options.progress(report.name,
                            {report.runs.iterations.size() + 1, graph.egraph().node_count(),
                             graph.egraph().class_count(), search.budget.elapsed_seconds()});
  }
  if (const std::optional<egraph::StopReason> limit = search.budget.Check()) Stop(*limit);
}

egraph::RunOptions StageContext::RunOptions() const {
  egraph::RunOptions run{.threads = search.options.threads};
  if (search.options.progress) {
    run.progress = [this](const egraph::Progress& now) {
      search.options.progress(report.name, now);
    };
  }
  return run;
}

void StageContext::Record(const egraph::RunReport& run) {
  report.Add(run);
  if (const std::optional<egraph::StopReason> limit = search.budget.exhausted()) Stop(*limit);
}

void StageContext::Stop(egraph::StopReason limit) {
  report.stop = limit;
  throw Failure(absl::AbortedError("a limit was reached"));
}

egraph::RunReport StageContext::AsOneIteration(std::span<const std::string_view> rules,
                                               double seconds) {
  egraph::RunReport run;
  for (const std::string_view rule : rules) {
    auto entry = std::ranges::find(run.rules, rule, &egraph::RuleReport::name);
    if (entry == run.rules.end()) entry = run.rules.insert(entry, {std::string(rule)});
    ++entry->matches;
    ++entry->applications;
  }
  graph.egraph().Rebuild();
  run.seconds = run.phases.apply = seconds;
  run.nodes = graph.egraph().node_count();
  run.classes = graph.egraph().class_count();
  run.applications = rules.size();
  run.iterations = {{run.nodes, run.classes, run.applications, run.phases}};
  return run;
}

void StageContext::NoteCap(std::string what, bool warning) {
  if (std::ranges::count(report.caps, what) > 0) return;
  if (warning) report.notes.push_back(what);
  report.caps.push_back(std::move(what));
}

absl::StatusOr<std::vector<Condition>> StageContext::ConditionsOf(const Term& body,
                                                                  const Program& program) {
  // Some reads of a tiled nest are in bounds for reasons that its text does not show. The program
  // is right without the conditions that those seem to need, and so is the new body.
  const std::vector<Condition> known =
      SizeConditions(program.body, program.conditions).value_or(program.conditions);
  SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<Condition> needed, SizeConditions(body, known));
  std::vector<Condition> conditions = program.conditions;
  for (const Condition& need : needed) {
    if (std::ranges::count(known, need.size, &Condition::size) == 0) conditions.push_back(need);
  }
  return conditions;
}

void StageContext::Close() {
  if (!search.budget.exhausted()) graph.egraph().Rebuild();
  report.enodes = graph.egraph().node_count();
  report.eclasses = graph.egraph().class_count();
  report.Dump(graph, search.options.dump_nodes);
}

absl::Status CheckBudget(egraph::Budget& budget) {
  return budget.Check() ? absl::AbortedError("a limit was reached") : absl::OkStatus();
}

void VerifyStep(const Term& term, std::string_view after, bool in_index_form) {
  if (!Verifying()) return;
  const absl::Status status = in_index_form ? VerifyIndexForm(term) : Verify(term);
  if (status.ok()) return;
  throw Failure(
      absl::InternalError(absl::StrCat("after ", std::string(after), ": ", status.message())));
}

}  // namespace sketchsat
