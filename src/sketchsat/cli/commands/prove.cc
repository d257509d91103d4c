#include "sketchsat/search/prove/prove.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/reports/record.h"
#include "sketchsat/cli/search_flags.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::cli {
namespace {

using egraph::StopReason;

std::string WhyNotShown(StopReason stop) {
  switch (stop) {
    case StopReason::kSaturated:
      return "the rules add nothing more; --rules FILE adds your own";
    case StopReason::kNodeLimit:
      return "the search reached its --node-limit";
    case StopReason::kTimeLimit:
      return "the search reached its --time-limit";
    case StopReason::kMemoryLimit:
      return "the search reached its --memory-limit";
    default:
      return "the search reached its limit on iterations";
  }
}

class ProveCommand : public Command {
 public:
  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {
        {"FIRST", "", &first_, "A .rise file, or - for standard input", /*required=*/true},
        {"SECOND", "", &second_, "Another, with the same parameters", /*required=*/true}};
    flags_.AddTo(flags);
    return flags;
  }

  std::string Examples() const override {
    return "Examples:\n"
           "  sketchsat prove fused.rise half-fused.rise --explain\n"
           "  sketchsat prove binomial.rise scanline.rise --rules separate.rules";
  }

  absl::Status Run() override {
    SKETCHSAT_RETURN_IF_ERROR(Load());
    egraph::Budget budget(flags_.Limits(SearchOptions().limits));
    StageRecord stage = {.report = {.name = "prove"}};
    SKETCHSAT_ASSIGN_OR_RETURN(const Proof proof, Search(budget, stage.report));
    stage.report.seconds = budget.elapsed_seconds();
    Record(proof, stage);
    const absl::Status verdict = Verdict(proof);
    const absl::Status published = Publish(
        flags_, {sources_[0].name, sources_[0].text, verdict, stage.report.seconds, {stage}});
    SKETCHSAT_RETURN_IF_ERROR(verdict);
    SKETCHSAT_RETURN_IF_ERROR(published);
    return Print("equal\n");
  }

 private:
  absl::Status Load() {
    const ExitOnInterrupt exit_on_interrupt;
    std::vector<std::string> inputs = flags_.rules;
    inputs.insert(inputs.end(), {first_, second_});
    SKETCHSAT_RETURN_IF_ERROR(flags_.Check(inputs));
    if (!flags_.params.empty()) {
      return absl::InvalidArgumentError("--param sets a sketch's param, and prove takes no sketch");
    }

    SKETCHSAT_ASSIGN_OR_RETURN(sources_, ReadSources({first_, second_}));
    for (const Source& source : sources_) {
      SKETCHSAT_ASSIGN_OR_RETURN(programs_.emplace_back(), LoadProgram(source, flags_.entry));
    }
    SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<Source> rules, ReadSources(flags_.rules));
    SKETCHSAT_ASSIGN_OR_RETURN(book_, RuleBook::Load(rules));
    return absl::OkStatus();
  }

  absl::StatusOr<Proof> Search(egraph::Budget& budget, StageReport& report) const {
    ProgressLine line;
    AlgebraOptions options = {.explain = flags_.explain || !flags_.report.empty()};
    options.run.threads = flags_.Threads();
    options.run.progress = [&](const egraph::Progress& now) {
      line.Show(absl::StrFormat("prove: %d e-nodes, %.1f s", now.nodes, now.seconds));
    };
    options.inspect = [&](const TermGraph& graph) { report.Dump(graph, flags_.DumpNodes()); };
    return Prove(programs_[0], programs_[1], book_, budget, options);
  }

  void Record(const Proof& proof, StageRecord& stage) const {
    StageReport& report = stage.report;
    report.found = proof.verdict == Proof::Verdict::kEqual;
    report.stop = proof.report.stop;
    report.Add(proof.report);
    report.derivation = proof.steps;
    if (!report.derivation.empty()) stage.steps = RecordSteps(programs_[0].body, report.derivation);
    if (!flags_.report.empty()) stage.sketch = PrintTerm(programs_[1].body, {.width = 60});
    if (report.found) stage.reached = stage.sketch;
  }

  static absl::Status Verdict(const Proof& proof) {
    if (proof.verdict == Proof::Verdict::kEqual) return absl::OkStatus();
    if (proof.verdict == Proof::Verdict::kDifferent) {
      const char* how = proof.report.nodes == 0 ? "in their types" : "on this input";
      return absl::NotFoundError(
          absl::StrCat("the programs differ, ", how, ":\n", proof.counterexample));
    }
    if (proof.report.stop == StopReason::kCancelled) return absl::CancelledError("interrupted");
    return absl::NotFoundError(absl::StrCat(
        "equality was not shown within the limits: ", WhyNotShown(proof.report.stop), "\n",
        proof.agreements == 0
            ? "The programs could not be compared on small random inputs."
            : absl::StrCat("The programs agree on ", proof.agreements, " random inputs.")));
  }

  std::string first_;
  std::string second_;
  SearchFlags flags_;
  std::vector<Source> sources_;
  std::vector<Program> programs_;
  RuleBook book_;
};

}  // namespace

std::unique_ptr<Command> MakeProve() { return std::make_unique<ProveCommand>(); }

}  // namespace sketchsat::cli
