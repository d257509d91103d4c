#include "sketchsat/search/strategies/retrace.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>
#include <variant>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/search/strategies/spell.h"

namespace sketchsat::strategies {
namespace {

using State = Runner::State;
using Steps = std::vector<std::string>;
using Way = std::pair<State, Steps>;  // all the steps that lead to the state

// `storeAt` makes up to this many moves.
constexpr size_t kMovesOfAStep = 4;
// The programs to look at for a way round a rewrite that no step makes.
constexpr size_t kMostDetours = 400;

const Term& BodyOf(const State& state) { return state->subject.program.body; }

class Retracer {
 public:
  Retracer(Runner& runner, LoopTable& table, Subject start, std::span<const RewriteStep> derivation,
           std::span<const std::string> rules)
      : runner_(runner),
        table_(table),
        derivation_(derivation),
        rules_(rules),
        state_(std::make_shared<Reached>(Reached{std::move(start)})) {
    SkipWhatIsUndone();
  }

  std::optional<Retraced> Run() && {
    while (done_ < trail_.size()) {
      if (AlphaEqual(BodyOf(state_), At(done_).result)) {
        ++done_;
      } else if (!(At(done_).made ? RepeatMove() : RepeatRewrite())) {
        return std::nullopt;
      }
    }
    if (!trail_.empty()) NameArraysAsIn(At(done_ - 1).result);
    return Retraced{std::move(steps_), state_->subject};
  }

 private:
  const RewriteStep& At(size_t i) const { return derivation_[trail_[i]]; }
  const moves::Move* MoveAt(size_t i) const {
    return i < trail_.size() && At(i).made ? &At(i).made->move : nullptr;
  }

  // A stage may start from the program as it was before the stages that shaped its loops.
  void SkipWhatIsUndone() {
    for (size_t i = 0; i < derivation_.size(); ++i) {
      const Term& result = derivation_[i].result;
      for (size_t kept = 0; derivation_[i].rule == "undoStages" && kept <= trail_.size(); ++kept) {
        const Term& earlier = kept == 0 ? BodyOf(state_) : At(kept - 1).result;
        if (AlphaEqual(earlier, result) || AlphaEqual(ToUnfusedIndexForm(earlier), result))
          trail_.resize(kept);
      }
      trail_.push_back(i);
    }
  }

  // Null if the text fails, or is no strategy.
  State After(const std::string& text, const State& from) {
    const absl::StatusOr<syntax::Expr> strategy = syntax::ParseStrategy({"", text});
    if (!strategy.ok()) return nullptr;
    const absl::StatusOr<Outcome> outcome = Catching([&] { return runner_.Run(*strategy, from); });
    if (absl::IsAborted(outcome.status())) throw Failure(outcome.status());
    return outcome.ok() ? outcome->reached : nullptr;
  }

  // Goes on from all these steps, if they have led to the result of a rewrite before `end`.
  bool Keep(const Steps& steps, const State& state, size_t end) {
    for (size_t i = std::min(end, trail_.size()); state && i > done_; --i) {
      if (!AlphaEqual(BodyOf(state), At(i - 1).result)) continue;
      steps_ = steps;
      state_ = state;
      done_ = i;
      return true;
    }
    return false;
  }
  bool Keep(const std::string& step, size_t end) {
    Steps longer = steps_;
    longer.push_back(step);
    return Keep(longer, After(step, state_), end);
  }

  // For a step that the derivation does not show.
  void Insert(const std::string& step) {
    if (State next = After(step, state_)) {
      state_ = std::move(next);
      steps_.push_back(step);
    }
  }

  // The planner names the arrays that it is going to store.
  void NameArraysAsIn(const Term& term) {
    const std::vector<Term> wanted = ArrayLets(term);
    const std::vector<Term> lets = ArrayLets(BodyOf(state_));
    for (size_t i = 0; i < wanted.size() && wanted.size() == lets.size(); ++i) {
      if (wanted[i]->name != lets[i]->name)
        Insert(StepText("nameArray", {absl::StrCat(i + 1), wanted[i]->name}));
    }
  }

  bool RepeatMove() {
    waypoints_.clear();
    const Term& before = At(done_).made->before;
    const auto is_there = [&] {
      return AlphaEqual(Indexed(state_->subject, table_).program.body, before);
    };
    if (state_->subject.form == Subject::Form::kWritten) Insert("toUnfusedForm");
    if (!is_there()) Insert("revealLoops");
    if (!is_there()) return false;
    NameArraysAsIn(before);
    const Subject named = Named(state_->subject, table_);
    const StepSpeller speller(before, named);
    if (RepeatInterchanges(speller)) return true;
    return std::ranges::any_of(
        speller.Ways(*MoveAt(done_), MoveAt(done_ + 1)),
        [&](const std::string& step) { return Keep(step, done_ + kMovesOfAStep); });
  }

  // Many interchanges in a row, with the fission between them, are one `reorder`.
  bool RepeatInterchanges(const StepSpeller& speller) {
    std::vector<LoopId> moved;
    std::vector<std::pair<size_t, std::string>> ways;
    for (size_t i = done_;; ++i) {
      if (std::get_if<moves::Distribute>(MoveAt(i)) != nullptr) continue;
      const auto* swap = std::get_if<moves::Swap>(MoveAt(i));
      if (swap == nullptr) break;
      for (const LoopId loop : {swap->outer, swap->inner}) {
        if (std::ranges::count(moved, loop) == 0) moved.push_back(loop);
      }
      std::vector<LoopId> order;
      for (const Term& loop : FindLoops(At(i).result, moved)) order.push_back(IdOf(*loop));
      if (order.empty()) break;
      ways.emplace_back(i + 1, speller.Reorder(order));
    }
    return std::any_of(ways.rbegin(), ways.rend(),
                       [&](const auto& way) { return Keep(way.second, way.first); });
  }

  // What the e-graph has done, up to the next move. It may read a rule backwards, often to undo an
  // earlier rewrite. So this looks for the shortest way from any term so far to any later one.
  bool RepeatRewrite() {
    size_t end = done_;
    while (end < trail_.size() && !At(end).made) ++end;
    waypoints_.emplace_front(state_, steps_);
    Steps rules = {At(done_).rule};
    for (const std::string& rule : rules_) {
      if (rule != rules[0]) rules.push_back(rule);
    }
    return FindWay(rules, end);
  }

  bool FindWay(const Steps& rules, size_t end) {
    TermPool pool;
    absl::flat_hash_set<TermId> seen = {pool.FromTerm(BodyOf(state_))};
    for (std::deque<Way> open = waypoints_; !open.empty(); open.pop_front()) {
      const Way& from = open.front();
      bool is_kept = false;
      // Says whether to try further places.
      const auto offer = [&](const std::string& step) {
        Way way = {After(step, from.first), from.second};
        if (!way.first || !seen.insert(pool.FromTerm(BodyOf(way.first))).second)
          return way.first != nullptr;
        way.second.push_back(step);
        is_kept = Keep(way.second, way.first, end);
        open.push_back(std::move(way));
        return !is_kept && seen.size() < kMostDetours;
      };
      for (const std::string& rule : rules) {
        const bool is_rule = IsRule(rule);
        for (int place = 1;
             is_rule && offer(place == 1 ? StepText("topDown", {rule})
                                         : StepText("nth", {absl::StrCat(place), rule}));)
          ++place;
        for (const std::string& step : is_rule ? Steps() : NativeSteps(rule, from.first)) {
          if (!is_kept) offer(step);
        }
        if (is_kept || seen.size() >= kMostDetours) return is_kept;
      }
    }
    return false;
  }

  bool IsRule(const std::string& name) const {
    const absl::StatusOr<syntax::Expr> step = syntax::ParseStrategy({"", name});
    return step.ok() && Catching([&] {
                          return runner_.words().Find(*step, false, {}).is_rule();
                        }).value_or(false);
  }

  // What may stand for a rewrite that is no text rule: a move that ran as a rule, or a way to one
  // of the forms in which a stage lets rules see a program and plans their results.
  Steps NativeSteps(const std::string& rule, const State& state) {
    Steps steps = StepsOfLoopRule(rule, [&] { return Named(state->subject, table_); });
    if (!steps.empty()) return steps;
    if (rule == "revealLoops") return {rule};
    return {"toUnfusedForm",
            "toIndexForm",
            "toIndexForm ; fuseArrays",
            "openArrays",
            "toUnfusedForm ; shareArrays",
            "shareArrays"};
  }

  Runner& runner_;
  LoopTable& table_;
  std::span<const RewriteStep> derivation_;
  std::span<const std::string> rules_;
  std::vector<size_t> trail_;  // the rewrites that are not undone
  size_t done_ = 0;            // of those
  State state_;
  Steps steps_;
  std::deque<Way> waypoints_;  // since the last move, the latest first
};

}  // namespace

std::optional<Retraced> Retrace(Runner& runner, LoopTable& table, Subject start,
                                std::span<const RewriteStep> derivation,
                                std::span<const std::string> rules) {
  return Retracer(runner, table, std::move(start), derivation, rules).Run();
}

}  // namespace sketchsat::strategies
