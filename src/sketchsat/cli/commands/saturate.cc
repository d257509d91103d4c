#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "sketchsat/api/reports/record.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/engine/constants.h"
#include "sketchsat/cli/engine/untyped.h"
#include "sketchsat/cli/search_flags.h"
#include "sketchsat/egraph/dump.h"
#include "sketchsat/egraph/explain.h"
#include "sketchsat/extract/extract.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::cli {
namespace {

using egraph::StopReason;

constexpr egraph::Limits kDefaultLimits = {.seconds = 60};
constexpr double kLargestCost = 1e15;
constexpr size_t kPrintedNodes = 10'000'000;

// With no sketch there is a result however the run ends, so extracting it may overdraw the limits.
egraph::Limits Overdrawn(egraph::Limits limits) {
  limits.seconds *= 1.1;
  limits.memory_bytes += limits.memory_bytes / 10;
  return limits;
}

// An argument that is text, unless it names a file.
absl::StatusOr<Source> TextOrFile(const std::string& argument, const std::string& name) {
  struct stat info {};
  const bool exists = stat(argument.c_str(), &info) == 0 && !S_ISDIR(info.st_mode);
  // A dot before a letter is no part of any term.
  const size_t dot = argument.rfind('.');
  const bool has_extension = dot != std::string::npos && dot + 3 <= argument.size() &&
                             std::all_of(argument.begin() + dot + 1, argument.end(),
                                         [](char c) { return c >= 'a' && c <= 'z'; });
  if (argument == "-" || exists || has_extension) return ReadSource(argument);
  return Source{name, argument};
}

std::string Ending(const StageReport& report) {
  constexpr std::array kReasons = {
      "the sketch was reached",
      "the rules add nothing more",
      "the sketch is impossible",
      "the iteration limit was reached (--iterations)",
      "the node limit was reached (--node-limit)",
      "the time limit was reached (--time-limit)",
      "the memory limit was reached (--memory-limit)",
      "the search was interrupted",
  };
  return absl::StrFormat("%s; iterations: %d, e-nodes: %d, e-classes: %d",
                         kReasons[static_cast<size_t>(report.stop)], report.runs.iterations.size(),
                         report.enodes, report.eclasses);
}

// Whether the term is small enough to write out as a tree.
bool Printable(const egraph::Expr& term) {
  std::vector<size_t> sizes;
  for (const egraph::Expr::Node& node : term.nodes) {
    size_t size = 1;
    for (const uint32_t child : node.children) size += sizes[child];
    if (sizes.emplace_back(size) > kPrintedNodes) return false;
  }
  return true;
}

class Saturate : public Command {
 public:
  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {
        {"RULES", "", &rules_path_, "A .rules file", true},
        {"TERM", "", &term_text_, "A term, or a file that holds one", true},
        {"--sketch", "S", &sketch_texts_, "Stop at a term of this shape; each is one stage"},
        {"--exact", "", &exact_, "Match the operands of + and * in a sketch only in its order"},
        {"--fold-constants", "", &folds_,
         "Give numbers their meaning, and let rules have conditions"},
        {"--cost", "OP=N", &cost_texts_, "Price an operator or a name, in place of 1"},
        {"--iterations", "N", &iterations_, "Stop each stage after this many iterations"},
        {"--backoff", "", &backoff_, "Let a rule with very many matches sit iterations out"},
    };
    flags_.AddTo(flags);
    return flags;
  }

  std::string Examples() const override {
    return "  sketchsat saturate ring.rules 'a * b + a * c'\n"
           "  sketchsat saturate ring.rules '(a + b) * (c + d)' --sketch 'contains(b * d)'\n";
  }

  absl::Status Run() override {
    std::vector<std::string> inputs = sketch_texts_;
    inputs.insert(inputs.end(), {rules_path_, term_text_});
    SKETCHSAT_RETURN_IF_ERROR(flags_.Check(inputs));
    SKETCHSAT_RETURN_IF_ERROR(Load());
    egraph::Limits limits = flags_.Limits(kDefaultLimits);
    if (iterations_) limits.iterations = *iterations_;
    egraph::Budget budget(limits);
    for (size_t i = 0; i < goals_.size() && record_.status.ok(); ++i) {
      record_.status = RunStage(goals_[i], budget);
    }
    record_.seconds = budget.elapsed_seconds();
    const std::string result = record_.stages.back().reached + "\n";
    const Report report(std::make_shared<SearchRecord>(std::move(record_)));
    SKETCHSAT_RETURN_IF_ERROR(flags_.Publish(report.WithCode(result), start_));
    return Print(result);
  }

 private:
  struct Goal {
    std::string name;
    std::string text;  // empty if there is no sketch
    egraph::Sketch sketch{};
  };

  absl::Status Load() {
    const ExitOnInterrupt exit_on_interrupt;
    SKETCHSAT_ASSIGN_OR_RETURN(Source rules, ReadSource(rules_path_));
    start_.name = rules.name;
    SKETCHSAT_RETURN_IF_ERROR(AddRules(std::move(rules)));
    if (folds_) SKETCHSAT_RETURN_IF_ERROR(AddRules(Constants::Rules()));
    SKETCHSAT_ASSIGN_OR_RETURN(Source term, TextOrFile(term_text_, "<term>"));
    SKETCHSAT_ASSIGN_OR_RETURN(term_, language_.ReadTerm(std::move(term)));
    start_.text = language_.Print(term_);
    for (const std::string& text : sketch_texts_) {
      SKETCHSAT_ASSIGN_OR_RETURN(const Source source, TextOrFile(text, "<sketch>"));
      SKETCHSAT_ASSIGN_OR_RETURN(egraph::Sketch sketch, language_.ReadSketch(source, exact_));
      goals_.push_back({absl::StrCat("sketch", goals_.size() + 1), source.text, std::move(sketch)});
    }
    if (goals_.empty()) goals_.push_back({"saturate", ""});
    for (const std::string& text : cost_texts_) SKETCHSAT_RETURN_IF_ERROR(AddCost(text));
    return absl::OkStatus();
  }

  absl::Status AddRules(Source source) {
    const UntypedLanguage::Holds holds = [this](const egraph::EGraph& graph, egraph::ClassId id) {
      return constants_->IsTrue(graph.Find(id));
    };
    SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<egraph::Rule> rules,
                               language_.ReadRules(std::move(source), folds_ ? holds : nullptr));
    rules_.insert(rules_.end(), rules.begin(), rules.end());
    return absl::OkStatus();
  }

  absl::Status AddCost(const std::string& text) {
    // The operator may be `==`.
    const size_t sign = text.rfind('=');
    double cost = 0;
    if (sign == std::string::npos || sign == 0 || !absl::SimpleAtod(text.substr(sign + 1), &cost) ||
        !(cost >= 0 && cost <= kLargestCost)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "--cost takes OP=N, with N from 0 to %g, as in '*=4'; not '%s'", kLargestCost, text));
    }
    const std::string op = text.substr(0, sign);
    costs_[op] = cost;
    for (egraph::Payload payload = 0; payload < language_.symbols().size(); ++payload) {
      if (language_.Label(payload) == op) return absl::OkStatus();
    }
    Note("sketchsat: note: --cost prices `" + op + "`, which no rule, term or sketch has");
    return absl::OkStatus();
  }

  // For the symbols that there are now: folding adds numbers.
  egraph::CostFunction Cost() const {
    std::vector<double> prices;
    for (egraph::Payload payload = 0; payload < language_.symbols().size(); ++payload) {
      const auto given = costs_.find(language_.Label(payload));
      prices.push_back(given == costs_.end() ? 1 : given->second);
    }
    return [prices](const egraph::IndexedNode& node, std::span<const double> children) {
      return std::min(std::accumulate(children.begin(), children.end(), prices[node.payload()]),
                      std::numeric_limits<double>::max());
    };
  }

  bool IsContradicted() const { return constants_ && constants_->contradiction(); }

  // Takes term_ to the best that satisfies the goal.
  absl::Status RunStage(const Goal& goal, egraph::Budget& budget) {
    const double start = budget.elapsed_seconds();
    StageRecord& stage = record_.stages.emplace_back(StageRecord{{goal.name}, goal.text});
    StageReport& report = stage.report;
    if (folds_) constants_ = std::make_unique<Constants>(language_);
    egraph::EGraph graph({.analysis = constants_.get(), .explain = flags_.explain});
    const egraph::ClassId root = graph.Add(term_);

    const bool sketched = !goal.text.empty();
    Grow(graph, root, goal, budget, report);
    if (IsContradicted()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the rules of '", start_.name, "' are unsound: from this term they prove ",
          constants_->contradiction().value_or(""),
          "\nhelp: a rule may lack a condition, as `?a / ?a => 1` lacks `if ?a != 0`"));
    }
    if (!sketched) budget.limits() = Overdrawn(budget.limits());

    std::optional<egraph::Extraction> best;
    if (sketched ? report.stop == StopReason::kFound : report.stop != StopReason::kCancelled) {
      best = egraph::Extract(graph, root, Cost(), goal.sketch, &budget);
      if (!best) report.stop = budget.exhausted().value_or(report.stop);
    }
    report.found = best || (!sketched && report.stop != StopReason::kCancelled);
    report.seconds = budget.elapsed_seconds() - start;
    Dump(graph, root, report);
    if (report.stop == StopReason::kCancelled) return absl::CancelledError(Ending(report));
    if (!report.found) {
      return absl::NotFoundError(
          absl::StrCat("stage ", goal.name, " did not reach `", goal.text, "`: ", Ending(report)));
    }
    if (!sketched && report.stop != StopReason::kSaturated &&
        (report.stop != StopReason::kIterationLimit || !iterations_)) {
      Note(absl::StrCat("sketchsat: note: ", Ending(report),
                        best ? "" : "\nThere was no room to extract, so the term is as given."));
    }
    return Advance(graph, best ? std::move(best->term) : term_, stage);
  }

  void Grow(egraph::EGraph& graph, egraph::ClassId root, const Goal& goal, egraph::Budget& budget,
            StageReport& report) const {
    ProgressLine line;
    egraph::RunOptions options;
    options.threads = flags_.Threads();
    options.then_extract = goal.text.empty();
    if (backoff_) options.backoff.emplace();
    options.progress = [&](const egraph::Progress& now) {
      line.Show(absl::StrFormat("%s: iteration %d, %d e-nodes, %d e-classes, %.1f s", goal.name,
                                now.iteration, now.nodes, now.classes, now.seconds));
    };
    if (!goal.text.empty() || folds_) {
      options.goal = [&](const egraph::EGraph& grown) {
        return IsContradicted() ||
               (!goal.text.empty() && egraph::Satisfies(grown, root, goal.sketch, &budget));
      };
    }
    report.Add(egraph::Run(graph, rules_, budget, options));
    report.stop = report.runs.stop;
  }

  void Dump(const egraph::EGraph& graph, egraph::ClassId root, StageReport& report) const {
    const auto label = [&](const egraph::Node& node) { return language_.Label(node.payload()); };
    const bool dot = flags_.dump_egraph.ends_with(".dot");
    const bool drawn = graph.node_count() <= kMostNodesDrawn && !flags_.report.empty();
    const bool last = !report.found || record_.stages.size() == goals_.size();
    if (last && dot) report.egraph_dot = egraph::ToDot(graph, {&root, 1}, label);
    if (drawn || (last && !dot && !flags_.dump_egraph.empty())) {
      report.egraph_json = egraph::ToJson(graph, {&root, 1}, label);
    }
  }

  absl::Status Advance(const egraph::EGraph& graph, egraph::Expr result, StageRecord& stage) {
    if (!Printable(result)) {
      return absl::NotFoundError(absl::StrCat("the cheapest term of stage ", stage.report.name,
                                              " has more than ", kPrintedNodes, " nodes"));
    }
    stage.reached = language_.Print(result);
    if (flags_.explain) stage.steps = Derive(graph, result);
    term_ = std::move(result);
    return absl::OkStatus();
  }

  std::vector<StepRecord> Derive(const egraph::EGraph& graph, const egraph::Expr& result) const {
    const auto steps = egraph::Explain(graph, term_, result);
    const auto printable = [](const egraph::Step& step) { return Printable(step.result); };
    if (!steps || !std::ranges::all_of(*steps, printable)) {
      Note("sketchsat: note: the derivation is too long to show");
      return {};
    }
    std::vector<StepRecord> records = {{"", language_.Print(term_)}};
    for (const egraph::Step& step : *steps) {
      records.push_back({step.forward ? step.rule : UntypedLanguage::Reversed(step.rule),
                         language_.Print(step.result)});
    }
    return records;
  }

  std::string rules_path_;
  std::string term_text_;
  std::vector<std::string> sketch_texts_;
  std::optional<int64_t> iterations_;
  std::vector<std::string> cost_texts_;
  bool backoff_ = false;
  bool exact_ = false;
  bool folds_ = false;
  EngineFlags flags_;

  UntypedLanguage language_;
  std::unique_ptr<Constants> constants_;  // of the stage that runs, if constants are folded
  absl::flat_hash_map<std::string, double> costs_;
  std::vector<egraph::Rule> rules_;
  std::vector<Goal> goals_;
  egraph::Expr term_;
  Source start_;  // the term as it was given, under the name of the rules
  SearchRecord record_;
};

}  // namespace

std::unique_ptr<Command> MakeSaturate() { return std::make_unique<Saturate>(); }

}  // namespace sketchsat::cli
