#include "sketchsat/search/prove/prove.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/api/reports/record.h"
#include "sketchsat/api/user_rules.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/optimization.h"

namespace sketchsat {
namespace {

constexpr char kProofStage[] = "prove";

const char* WhyNotShown(egraph::StopReason stop) {
  switch (stop) {
    case egraph::StopReason::kSaturated:
      return "the rules add nothing more";
    case egraph::StopReason::kNodeLimit:
      return "the search reached its limit on e-nodes";
    case egraph::StopReason::kTimeLimit:
      return "the search reached its time limit";
    case egraph::StopReason::kMemoryLimit:
      return "the search reached its memory limit";
    default:
      return "the search reached its limit on iterations";
  }
}

std::pair<Equivalence::Verdict, absl::Status> Judge(const Proof& proof) {
  using Verdict = Equivalence::Verdict;
  if (proof.verdict == Proof::Verdict::kEqual) return {Verdict::kEqual, absl::OkStatus()};
  if (proof.verdict == Proof::Verdict::kDifferent) {
    const char* how = proof.report.nodes == 0 ? "in their types" : "on this input";
    return {Verdict::kDifferent, absl::NotFoundError(absl::StrCat("the programs differ, ", how,
                                                                  ":\n", proof.counterexample))};
  }
  if (proof.report.stop == egraph::StopReason::kCancelled) {
    return {Verdict::kNotShown, absl::CancelledError("interrupted")};
  }
  const std::string evidence =
      proof.agreements == 0
          ? "The programs could not be compared on small random inputs."
          : absl::StrCat("The programs agree on ", proof.agreements, " random inputs.");
  return {Verdict::kNotShown,
          absl::NotFoundError(absl::StrCat("equality was not shown within the limits: ",
                                           WhyNotShown(proof.report.stop), "\n", evidence))};
}

}  // namespace

absl::StatusOr<Equivalence> ProveEqual(const Program& first, const Program& second,
                                       const Options& options, const SearchSettings& settings) {
  if (!first.body || !second.body) return absl::InvalidArgumentError("the program is empty");
  SKETCHSAT_ASSIGN_OR_RETURN(const RuleBook rules, LoadRules(options));
  const auto record = std::make_shared<SearchRecord>();
  StageRecord& stage = record->stages.emplace_back(StageRecord{{.name = kProofStage}});
  StageReport& report = stage.report;

  ProofOptions proving = {.explain = settings.derivation || settings.page};
  proving.run.threads = options.threads;
  proving.run.progress = [&](const egraph::Progress& now) {
    if (options.progress) options.progress(report.name, now);
  };
  proving.inspect = [&](const TermGraph& graph) {
    report.Dump(graph, MostNodesRecorded(settings));
  };
  egraph::Budget budget(options.limits);
  SKETCHSAT_ASSIGN_OR_RETURN(const Proof proof, Prove(first, second, rules, budget, proving));

  const auto [verdict, status] = Judge(proof);
  record->status = status;
  record->seconds = report.seconds = budget.elapsed_seconds();
  report.found = status.ok();
  report.stop = proof.report.stop;
  report.Add(proof.report);
  if (!proof.steps.empty()) stage.steps = RecordSteps(first.body, proof.steps);
  if (settings.page) stage.sketch = PrintTerm(second.body, {.width = 60});
  if (report.found) stage.reached = stage.sketch;
  return Equivalence{verdict, Report(record)};
}

}  // namespace sketchsat
