#include "sketchsat/search/saturate/unplanned.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/interrupt.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/rewrite/sharing.h"
#include "sketchsat/rewrite/text/index_form.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/search/failure.h"
#include "sketchsat/search/saturate/move_rules.h"
#include "sketchsat/search/saturate/programs.h"
#include "sketchsat/search/saturate/rule_choice.h"
#include "sketchsat/search/saturate/spellings.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat {
namespace {

using egraph::StopReason;

// How far a set of rules may grow the graph before more rules join it, or a search for something
// better than what was found gives up.
constexpr size_t kFirstRoundNodes = 2'000;
constexpr size_t kRoundNodes = 20'000;
constexpr size_t kImprovingNodes = 3'000;
constexpr size_t kImprovingIterations = 8;
// The graph in which the closest result is still worth a few more passes, whatever the limits.
constexpr size_t kDiagnosedNodes = 200'000;

template <typename Value>
Value OrFail(absl::StatusOr<Value> value) {
  if (!value.ok()) throw Failure(value.status());
  return *std::move(value);
}

// The rules that make a program's loops fewer. They saturate quickly, even on a long pipeline.
std::vector<RuleInstance> Simplifying(const RuleBook& book) {
  std::vector<RuleInstance> rules;
  for (const char* name : {"fusion", "cancellation", "pairs"}) {
    std::ranges::move(book.Library(name), std::back_inserter(rules));
  }
  for (const char* name : {"zipMapLeft", "zipMapRight", "zipSlides"}) {
    rules.push_back(book.Library(name).at(0));
  }
  return rules;
}

std::string CauseOfSaturation(const Stage& stage, bool pruned) {
  const auto name = [](std::string* out, const RuleUse& use) { *out += use.name; };
  const std::string rules =
      stage.rules.empty()
          ? "the library's algebra and the rules given lead"
          : absl::StrCat("`using ", absl::StrJoin(stage.rules, ", ", name), "` leads");
  if (pruned) {
    return absl::StrCat(rules,
                        " to no such program within the bounds on size and rank; "
                        "`within size N, rank N` sets them");
  }
  return absl::StrCat(
      rules, " to no such program; ",
      stage.rules.empty() ? "add rules of your own" : "name more rules, or leave `using` out");
}

class UnplannedStage {
 public:
  explicit UnplannedStage(StageContext& context)
      : context_(context),
        stage_(context.stage),
        book_(context.search.book),
        graph_(context.graph),
        saturation_(graph_, BoundsFor(stage_, graph_), context.search.budget, UntilSketchHolds()) {
    if (context.search.options.lockstep) saturation_.RunInLockstep();
  }

  std::optional<Handover> Run() {
    if (stage_.rules.empty()) {
      RunChosenRules();
    } else {
      RunNamedRules();
    }
    const bool found = saturation_.found();
    Term body = found ? Cheapest(stage_.sketch) : nullptr;
    if (body && stage_.rules.empty() && (!own_.empty() || saturation_.report().applications > 0)) {
      LookFurther();
      if (Term better = Cheapest(stage_.sketch)) body = better;
    }
    // A limit that ended the search for something better does not end the stage.
    const InterruptScope uninterrupted(nullptr);
    context_.report.Add(saturation_.report());
    if (body) return Conclude(std::move(body));
    context_.report.stop =
        found || has_given_up_ ? StopReason::kSaturated : saturation_.report().stop;
    Diagnose();
    return std::nullopt;
  }

 private:
  egraph::RunOptions UntilSketchHolds() {
    egraph::RunOptions run = context_.RunOptions();
    run.goal = [this](const egraph::EGraph& /*graph*/) {
      return Satisfies(graph_, stage_.sketch, {.budget = &context_.search.budget});
    };
    return run;
  }

  Term Cheapest(const Sketch& sketch) {
    const InterruptScope uninterrupted(nullptr);
    graph_.egraph().Rebuild();
    return Extract(graph_, sketch, context_.cost, {.budget = &context_.search.budget});
  }

  void RunNamedRules() {
    bool has_moves = false;
    for (const RuleUse& use : stage_.rules) {
      std::vector<TermRule> moves;
      if (const ExternRef callee = FindExtern(book_.Externs(), use.name)) {
        moves = {CallRule(callee)};
      } else if (!book_.IsUsersName(use.name)) {
        moves = OrFail(NamedLoopRule(use, stage_.sketch, context_.search.loops));
      }
      has_moves |= !moves.empty();
      for (TermRule& rule : moves) saturation_.Add(std::move(rule));
      if (!moves.empty()) continue;
      const std::vector<RuleInstance> sized =
          WithSketchSizes(context_, OrFail(book_.Find(use.name, use.sizes, use.place)));
      if (sized.empty()) throw Failure(NoSizeFor(use));
      own_.insert(own_.end(), sized.begin(), sized.end());
    }
    saturation_.Add(own_);
    if (has_moves) {
      const Term& written = context_.from.program.body;
      LoopTable& loops = context_.search.loops;
      const Term indexed =
          IdentifyLoops(FuseArrays(ToIndexForm(LabelLoops(written, loops))), loops);
      context_.Join(written, indexed, {{"toIndexForm", true, indexed}});
      RunInIndexForm();
    }
    if (!saturation_.Run() || !RunInIndexForm()) return;
    // The rules have saturated the program as it is written, so their second forms get only a
    // while.
    if (saturation_.RunFor(kFirstRoundNodes) &&
        saturation_.report().stop != StopReason::kSaturated) {
      context_.NoteCap("in index form, the rules were stopped while they still added terms");
      has_given_up_ = true;
    }
  }

  // Lets the stage's own rules run on index form too, once. The programs that they lead to there
  // join the e-graph with their arrays. False if they can match nothing there.
  bool RunInIndexForm() {
    if (std::exchange(has_run_in_index_form_, true)) return false;
    std::vector<RuleInstance> rules = IndexRules(own_);
    const Term opened = LoadOpened(context_, rules);
    if (!opened) return false;
    saturation_.Add(rules);
    std::erase_if(rules, [](const RuleInstance& rule) { return IsScalarRule(rule.rule->typed); });
    saturation_.Watch(rules);
    if (saturation_.RunFor(kFirstRoundNodes) || saturation_.found()) {
      RewrittenPrograms(context_, {{opened}, saturation_.watched_results()},
                        [](const Node& /*node*/) { return false; });
    }
    return true;
  }

  // Brings rules in by rounds, so that those which grow the graph most cost nothing unless they are
  // needed.
  void RunChosenRules() {
    const Handover& from = context_.from;
    const Term& body = from.unscheduled ? from.unscheduled : from.program.body;
    context_.Join(from.program.body, body, {{"undoStages", true, body}});
    own_ = UserRulesFor(context_);
    // A sketch that holds already needs no library.
    if (!saturation_.Run()) return;
    std::vector<RuleInstance> all = own_;
    std::ranges::move(RulesCalledFor(stage_.sketch, book_), std::back_inserter(all));
    saturation_.Add(all);
    saturation_.Add(Simplifying(book_));
    if (Any(body, IsShared)) saturation_.Add(InlineSharedRule());
    if (!saturation_.RunFor(kFirstRoundNodes)) return;
    if (HasNamedLet(body)) {
      saturation_.Add(book_.Library("inlineLet"));
      if (!saturation_.RunFor(kRoundNodes)) return;
    }
    for (const char* name : {"algebra", "interchange"}) {
      std::ranges::move(book_.Library(name), std::back_inserter(all));
    }
    unreachable_ = UnreachablePart(stage_.sketch, body, all);
    if (!unreachable_) {
      saturation_.Add(book_.Library("algebra"));
      if (!saturation_.RunFor(kRoundNodes)) return;
    }
    if (RunInIndexForm() && !saturation_.RunFor(kFirstRoundNodes)) return;
    if (unreachable_) return;
    saturation_.Add(all);
    if (HasLowering(body)) saturation_.Add(book_.Library("erasure"));
    saturation_.Add(ShareInvariantRule());
    saturation_.Run();
  }

  // The first program to satisfy a sketch is seldom the best. And the user's rules are there to
  // improve the program, even where the sketch holds without them.
  void LookFurther() {
    if (saturation_.report().applications > 0) saturation_.Add(book_.Library("algebra"));
    saturation_.Add(own_);
    saturation_.Add(ShareInvariantRule());
    saturation_.ForgetGoal();
    const bool may_go_on = saturation_.RunFor(kImprovingNodes, kImprovingIterations);
    if (saturation_.report().stop != StopReason::kSaturated) {
      context_.NoteCap(
          "the search for a cheaper program was stopped while rules still added terms");
    }
    if (may_go_on && !HasApplied(own_, saturation_.report())) RunInIndexForm();
  }

  std::optional<Handover> Conclude(Term body) {
    Handover next = {context_.from.program};
    absl::StatusOr<std::vector<Condition>> conditions = context_.ConditionsOf(body, next.program);
    if (!conditions.ok()) {
      context_.obstacle = HoldsForNoSizes(stage_, conditions.status());
      return std::nullopt;
    }
    context_.report.derivation = context_.Derivation(next.program.body, body);
    next.program.conditions = *std::move(conditions);
    next.program.body = std::move(body);
    return next;
  }

  // Finds the closest result, and the part of the sketch that was not met.
  void Diagnose() {
    Obstacle& obstacle = context_.obstacle;
    StopReason& stop = context_.report.stop;
    obstacle.place = stage_.sketch->place;
    if (stop == StopReason::kSaturated)
      obstacle.cause = CauseOfSaturation(stage_, saturation_.pruned());
    if (stop != StopReason::kCancelled && stop != StopReason::kMemoryLimit &&
        graph_.egraph().node_count() <= kDiagnosedNodes) {
      graph_.egraph().Rebuild();
      const NearMiss miss = FindNearMiss(graph_, stage_.sketch);
      obstacle.place = miss.unmet->place;
      obstacle.closest = Extract(graph_, miss.reached, context_.cost);
    }
    if (!unreachable_) return;
    stop = StopReason::kImpossible;
    obstacle.place = unreachable_->place;
    obstacle.cause = absl::StrCat("the program has no `", std::string(OpName(unreachable_->op)),
                                  "`, and no rule brings one in; add a rule that does");
  }

  StageContext& context_;
  const Stage& stage_;
  const RuleBook& book_;
  TermGraph& graph_;
  Saturation saturation_;
  std::vector<RuleInstance> own_;  // the text rules after `using`, or else the user's
  bool has_run_in_index_form_ = false;
  bool has_given_up_ = false;
  Sketch unreachable_;  // a part of the sketch that no rule can bring in
};

}  // namespace

std::optional<Handover> SaturateUntilReached(StageContext& context) {
  return UnplannedStage(context).Run();
}

}  // namespace sketchsat
