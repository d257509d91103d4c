#include "sketchsat/search/strategies/runner.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/interrupt.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/search/stage.h"

namespace sketchsat::strategies {
namespace {

using syntax::Expr;
using Weight = Refusal::Weight;

// Enough for a traversal of the deepest term, which takes three for each of its levels.
constexpr int kMostLevels = 10'000;
constexpr int kMostNestedLoops = 64;
constexpr std::chrono::milliseconds kTimeForNest(500);

void KeepWeightier(std::shared_ptr<const Refusal>& kept, std::shared_ptr<const Refusal> later) {
  if (!kept || later->weight >= kept->weight) kept = std::move(later);
}

// The limit on programs that the term passes; empty if there is none.
std::string LimitPassed(const Node& term, int level = 1, int loops = 0) {
  if (term.nodes > limits::kTermNodes) return absl::StrCat(limits::kTermNodes, " nodes");
  if (level > limits::kTermDepth) return absl::StrCat(limits::kTermDepth, " levels");
  if (loops > kMostNestedLoops) return absl::StrCat(kMostNestedLoops, " loops within loops");
  if (term.type.rank() > limits::kRank) return absl::StrCat(limits::kRank, " dimensions");
  for (const Size& size : term.sizes) {
    int parts = 0;
    size.ForEachLeaf([&](const Atom& /*leaf*/) { ++parts; });
    if (size.overflowed() || parts > limits::kSizeParts) return "size arithmetic";
  }
  for (const Term& arg : term.args) {
    const bool is_body = IsLoop(term.op) && arg->op == Op::kLambda;
    std::string limit = LimitPassed(*arg, level + 1, loops + (is_body ? 1 : 0));
    if (!limit.empty()) return limit;
  }
  return "";
}

// The arguments of a call say how to make it, so no traversal goes there.
size_t PartsOf(const Term& term) { return !term || term->op == Op::kCall ? 0 : term->args.size(); }

// The arguments to take from a node to get to the part that this traversal is about. None if it
// has no such part.
std::vector<uint32_t> WayTo(Builtin part, const Node& node) {
  if (node.op == Op::kLambda) return std::vector<uint32_t>(part == Builtin::kBody ? 1 : 0, 0);
  std::vector<uint32_t> way;
  for (uint32_t i = 0; i < node.args.size(); ++i) {
    if (node.args[i]->type.is_function() != (part == Builtin::kArgument)) way = {i};
  }
  if (part != Builtin::kBody || way.empty()) return way;
  for (const Node* x = node.args[way[0]].get(); x->op == Op::kLambda; x = x->args[0].get())
    way.push_back(0);
  return way;
}

}  // namespace

Runner::Runner(StageContext& context, const Strategy::Scope& scope)
    : context_(context), values_(context, scope.names), words_(scope, context.search.book) {}

Outcome Runner::Run(const Expr& strategy, const State& state) {
  meanings_.clear();
  path_.clear();
  depth_ = 0;
  place_ = strategy.place;
  state_ = state;
  try {
    return Eval({&strategy}, state);
  } catch (const Failure& failure) {
    if (absl::IsAborted(failure.status) && context_.obstacle.nest.empty())
      Blame({Weight::kForbidden, place_, "", "", state_});
    throw;
  }
}

const Word& Runner::WordFor(const Argument& step) {
  if (const auto known = meanings_.find(step.expr); known != meanings_.end()) return *known->second;
  Word word = words_.Find(*step.expr, step.is_in_library(), step.place());
  return *(meanings_[step.expr] = std::make_unique<Word>(word));
}

Outcome Runner::Eval(const Argument& strategy, const State& state) {
  const Argument& step = strategy.Followed();
  place_ = step.place();
  state_ = state;
  context_.Proceed();
  if (++depth_ > kMostLevels) StopAt(place_, state, "");
  Outcome outcome;
  if (step.expr->kind == Expr::Kind::kSteps) {
    outcome = InOrder(step, state);
  } else if (step.expr->kind == Expr::Kind::kChoice) {
    outcome = FirstOf(step, state);
  } else if (const Word& word = WordFor(step); word.named != nullptr) {
    outcome = Call(step, word, state);
  } else if (word.builtin && *word.builtin < Builtin::kEmpty) {
    outcome = Combine(step, *word.builtin, state);
  } else {
    outcome = Act(step, word, state);
  }
  --depth_;
  return outcome;
}

Outcome Runner::InOrder(const Argument& steps, const State& state) {
  Outcome outcome = {state};
  for (size_t i = 0; outcome.reached && i < steps.expr->parts.size(); ++i)
    outcome = Eval(steps.Part(i), outcome.reached);
  return outcome;
}

Outcome Runner::FirstOf(const Argument& choice, const State& state) {
  Outcome failed;
  for (size_t i = 0; i < choice.expr->parts.size(); ++i) {
    Outcome outcome = Eval(choice.Part(i), state);
    if (outcome.reached) return outcome;
    KeepWeightier(failed.refusal, std::move(outcome.refusal));
  }
  return failed;
}

Outcome Runner::Call(const Argument& step, const Word& word, const State& state) {
  auto frame = std::make_shared<Frame>(Frame{word.named, {}, word.is_in_library, step.place()});
  for (size_t i = 1; i < step.expr->parts.size(); ++i)
    frame->arguments.push_back(step.Part(i).Followed());
  return Eval({&word.named->body, std::move(frame)}, state);
}

Outcome Runner::Combine(const Argument& step, Builtin builtin, const State& state) {
  switch (builtin) {
    case Builtin::kId:
      return {state};
    case Builtin::kFail:
      return Refused(Weight::kPlain, step, state, "it came to `fail`");
    case Builtin::kRepeat:
    case Builtin::kRepeatNTimes:
      return Repeat(step, builtin == Builtin::kRepeatNTimes, state);
    case Builtin::kNot:
      if (!Eval(step.Part(1), state).reached) return {state};
      return Refused(Weight::kPlain, step, state, "the strategy within `not` succeeds");
    case Builtin::kIfThenElse:
      return Eval(step.Part(Eval(step.Part(1), state).reached ? 2 : 3), state);
    case Builtin::kOne:
    case Builtin::kSome:
    case Builtin::kAll:
      return InParts(step, builtin, state);
    default:
      return InPart(step, builtin, state);
  }
}

Outcome Runner::Repeat(const Argument& step, bool is_counted, const State& state) {
  Outcome outcome = {state};
  if (!is_counted) {
    while (State next = Eval(step.Part(1), outcome.reached).reached) outcome = {std::move(next)};
    return outcome;
  }
  const int64_t times = values_.Number(Spelled(step.Part(1)), 0, limits::kParamValue);
  for (int64_t i = 0; outcome.reached && i < times; ++i)
    outcome = Eval(step.Part(2), outcome.reached);
  return outcome;
}

Outcome Runner::Below(uint32_t part, const Argument& strategy, const State& state) {
  path_.push_back(part);
  Outcome outcome = Eval(strategy, state);
  path_.pop_back();
  return outcome;
}

Outcome Runner::InParts(const Argument& step, Builtin builtin, const State& state) {
  State now = state;
  bool has_succeeded = builtin == Builtin::kAll;
  Outcome failed = Refused(Weight::kNoPart, step, state, "the term in hand has no parts");
  // A move may reshape the terms around its own, so the parts are counted anew each time.
  for (uint32_t i = 0;; ++i) {
    if (i >= PartsOf(PartAt(now->subject.program.body, path_))) break;
    Outcome outcome = Below(i, step.Part(1), now);
    if (builtin == (outcome.reached ? Builtin::kOne : Builtin::kAll)) return outcome;
    has_succeeded |= outcome.reached != nullptr;
    if (outcome.reached) {
      now = std::move(outcome.reached);
    } else {
      KeepWeightier(failed.refusal, std::move(outcome.refusal));
    }
  }
  return has_succeeded ? Outcome{now} : failed;
}

Outcome Runner::InPart(const Argument& step, Builtin builtin, const State& state) {
  if (builtin == Builtin::kNth) {
    int64_t left = values_.Number(Spelled(step.Part(1)), 1, limits::kTermNodes);
    Outcome outcome = AtNth(step.Part(2), left, state);
    if (outcome.reached) return outcome;
    return Refused(Weight::kMissed, step, state, "its strategy does not succeed in so many places");
  }
  const Term in_hand = PartAt(state->subject.program.body, path_);
  const std::vector<uint32_t> way =
      PartsOf(in_hand) > 0 ? WayTo(builtin, *in_hand) : std::vector<uint32_t>();
  if (way.empty()) return Refused(Weight::kPlain, step, state, "the term in hand has no such part");
  path_.insert(path_.end(), way.begin(), way.end());
  Outcome outcome = Eval(step.Part(1), state);
  path_.resize(path_.size() - way.size());
  return outcome;
}

// Empty if the strategy succeeds in fewer places than are `left`.
Outcome Runner::AtNth(const Argument& strategy, int64_t& left, const State& state) {
  if (Outcome here = Eval(strategy, state); here.reached && --left == 0) return here;
  const Term in_hand = PartAt(state->subject.program.body, path_);
  Outcome outcome;
  ++depth_;
  for (uint32_t i = 0; !outcome.reached && i < PartsOf(in_hand); ++i) {
    path_.push_back(i);
    outcome = AtNth(strategy, left, state);
    path_.pop_back();
  }
  --depth_;
  return outcome;
}

Outcome Runner::Act(const Argument& step, const Word& word, const State& state) {
  if (word.builtin == Builtin::kEmpty) {
    const Expr list = Spelled(step.Part(1));
    if (list.kind != Expr::Kind::kArray) Fail(list.place, "expected a list, such as [i, j]");
    return list.parts.empty() ? Outcome{state}
                              : Refused(Weight::kPlain, step, state, "the list is not empty");
  }
  const absl::StatusOr<Outcome> outcome = Catching([&]() -> Outcome {
    const Subject& subject = state->subject;
    if (!PartAt(subject.program.body, path_)) Miss("a move has taken away the term in hand");
    if (word.move != nullptr) {
      std::vector<Expr> arguments;
      for (size_t i = 1; i < step.expr->parts.size(); ++i)
        arguments.push_back(Spelled(step.Part(i)));
      return {Commit(state, MakeMove(*word.move, arguments, context_, values_, subject, path_))};
    }
    if (!word.builtin) return ApplyRule(step, state);
    const Sketch sketch = values_.SketchOf(SpelledSketch(step.Part(1)));
    if (word.builtin == Builtin::kReach) return {Commit(state, Reach(sketch, state))};
    if (HoldsAt(context_, subject, path_, sketch)) return {state};
    return Refused(Weight::kPlain, step, state, "this sketch does not hold");
  });
  if (outcome.ok() && outcome->reached) return *outcome;
  const absl::Status& status = outcome.status();
  if (absl::IsOutOfRange(status)) StopAt(step.place(), state, std::string(status.message()));
  const bool is_missed = absl::IsNotFound(status);
  if (!status.ok() && !is_missed && !absl::IsFailedPrecondition(status)) throw Failure(status);
  // With other values of the params, it might have succeeded.
  values_.NeedValues();
  if (outcome.ok()) return *outcome;
  const std::pair<std::string, std::string> lines = absl::StrSplit(status.message(), '\n');
  return {nullptr,
          std::make_shared<Refusal>(Refusal{is_missed ? Weight::kMissed : Weight::kForbidden,
                                            step.place(), lines.first, lines.second, state})};
}

Outcome Runner::ApplyRule(const Argument& step, const State& state) {
  const std::string& name = WordOf(*step.expr);
  std::vector<Size> sizes;
  std::string call = name;
  for (size_t i = 1; i < step.expr->parts.size(); ++i) {
    sizes.push_back(values_.RuleSize(Spelled(step.Part(i))));
    absl::StrAppend(&call, i == 1 ? "(" : ", ", sizes.back().ToString());
  }
  if (!sizes.empty()) call += ")";
  const std::string key = (step.is_in_library() ? " " : "") + call;
  auto rule = rules_.find(key);
  const RuleBook& book = context_.search.book;
  if (rule == rules_.end() && !step.is_in_library()) {
    if (std::optional<TermRule> native = NativeRule(book, name))
      rule = rules_.emplace(key, RuleStep(*std::move(native))).first;
  }
  if (rule == rules_.end()) {
    const absl::StatusOr<std::vector<RuleInstance>> found =
        step.is_in_library() ? book.Library(name) : book.Find(name, sizes, step.place());
    if (!found.ok()) throw Failure(found.status());
    const std::vector<RuleInstance> sized = ChooseSizes(*found, /*sizes=*/{});
    if (sized.empty())
      Fail(step.place(), Quoted(name) + " needs a size", "give it one, as in " + name + "(32)");
    rule = rules_.emplace(key, RuleStep(sized)).first;
  }
  if (std::optional<Change> change = rule->second.Apply(context_, state->subject, path_))
    return {Commit(state, *std::move(change))};
  const Op root = PartAt(state->subject.program.body, path_)->op;
  const bool is_whole = path_.empty();
  return {nullptr,
          std::make_shared<Refusal>(Refusal{
              is_whole ? Weight::kMissedAtRoot : Weight::kMissed, step.place(),
              is_whole ? absl::StrCat("`", call, "` does not match at the root, which is `",
                                      std::string(OpName(root)), "`")
                       : absl::StrCat("`", call, "` matches nowhere that it was tried"),
              is_whole ? absl::StrCat("`topDown(", call, ")` looks for a place") : "", state})};
}

// The search is a stage of its own, which starts from the program as the moves have left it.
Change Runner::Reach(const Sketch& sketch, const State& state) {
  if (!path_.empty()) Miss("`reach` is about the whole program, and a part is in hand");
  Change change = Settle(context_, state->subject);
  const Stage stage = {context_.stage.name, sketch, {}, {}, {}, "default", sketch->place};
  const Handover from = {change.subject.program};
  StageReport report = {.name = stage.name, .stop = egraph::StopReason::kImpossible};
  StageContext search(context_.search, from, stage, report);
  const absl::StatusOr<std::optional<Handover>> result = Catching([&] { return RunStage(search); });
  StageReport& whole = context_.report;
  whole.Add(report.runs);
  for (std::string& cap : report.caps) context_.NoteCap(std::move(cap));
  if (!result.ok() && !absl::IsAborted(result.status())) throw Failure(result.status());
  if (!result.ok() || (!*result && report.stop > egraph::StopReason::kImpossible))
    context_.Stop(report.stop);
  if (!*result) {
    const Obstacle& obstacle = search.obstacle;
    Refuse("this sketch was not reached" + (obstacle.cause.empty() ? "" : ": " + obstacle.cause),
           obstacle.fix);
  }
  std::ranges::move(report.notes, std::back_inserter(whole.notes));
  std::ranges::move(report.derivation, std::back_inserter(change.derivation));
  Subject& subject = change.subject;
  subject.program = (*result)->program;
  subject.placed.clear();
  if (IsPlanned(stage) || subject.form == Subject::Form::kIndexed)
    subject.form = Subject::Form::kRewritten;
  return change;
}

Runner::State Runner::Commit(const State& state, Change change) {
  const Node& body = *change.subject.program.body;
  if (std::cmp_greater(body.nodes, context_.search.budget.limits().nodes))
    context_.Stop(egraph::StopReason::kNodeLimit);
  if (const std::string limit = LimitPassed(body); !limit.empty()) StopAt(place_, state, limit);
  // Later entries are of attempts that have failed.
  log_.resize(state->entries);
  if (!change.rules.empty() || !change.derivation.empty())
    log_.push_back({std::move(change.rules), std::move(change.derivation)});
  return std::make_shared<Reached>(Reached{std::move(change.subject), log_.size()});
}

void Runner::Report(const Reached& reached) {
  std::vector<std::string_view> rules;
  log_.resize(reached.entries);
  for (Entry& entry : log_) {
    std::ranges::move(entry.derivation, std::back_inserter(context_.report.derivation));
    rules.insert(rules.end(), entry.rules.begin(), entry.rules.end());
  }
  context_.report.Add(context_.AsOneIteration(rules));
}

Outcome Runner::Refused(Weight weight, const Argument& step, const State& state,
                        const char* reason) const {
  return {nullptr, std::make_shared<Refusal>(Refusal{weight, step.place(), reason, "", state})};
}

void Runner::Blame(const Refusal& refusal) {
  Obstacle& obstacle = context_.obstacle;
  obstacle = {.place = refusal.place, .cause = refusal.reason, .fix = refusal.fix};
  // The time may be up, and the program at the limits of its size.
  const auto end = std::chrono::steady_clock::now() + kTimeForNest;
  obstacle.nest =
      Catching([&] {
        const InterruptScope scope([&] {
          return std::chrono::steady_clock::now() < end ? absl::OkStatus() : absl::AbortedError("");
        });
        const Subject named = Named(refusal.at->subject, context_.search.loops);
        obstacle.closest = named.program.body;
        return named.names->NestOf(named.program.body);
      }).value_or("too large to show");
}

// With no `limit` on the program, it is that on the strategy's own levels.
void Runner::StopAt(const Span& place, const State& state, const std::string& limit) {
  Blame({Weight::kForbidden, place,
         limit.empty() ? absl::StrCat("its steps pass the limit of ", kMostLevels, " levels")
                       : "this step takes the program past the limit of " + limit,
         "a strategy that repeats, or calls itself, needs a step that fails in the end", state});
  context_.Stop(egraph::StopReason::kImpossible);
}

}  // namespace sketchsat::strategies
