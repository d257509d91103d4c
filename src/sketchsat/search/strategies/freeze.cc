#include "sketchsat/search/strategies/freeze.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/frontend/parse/lexer.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/interrupt.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/schedule/fit.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/search/stage.h"
#include "sketchsat/search/strategies/retrace.h"
#include "sketchsat/search/strategies/spell.h"
#include "sketchsat/sketches/parse.h"

namespace sketchsat::strategies {
namespace {

// Each try at leaving a step out runs the whole strategy.
constexpr int kMostOmissions = 8;

// That of a bare sketch is its file's.
std::string StageName(const Stage& stage) {
  const std::string name = absl::StrReplaceAll(stage.name, {{"-", "_"}});
  return syntax::IsName(name) ? name : "result";
}

std::string SearchText(const Stage& stage) {
  std::vector<std::string> rules;
  for (const RuleUse& use : stage.rules) {
    std::vector<std::string> sizes;
    sizes.reserve(use.sizes.size());
    for (const Size& size : use.sizes) sizes.push_back(size.ToString());
    rules.push_back(StepText(use.name, sizes));
  }
  std::vector<std::string> bounds;
  if (stage.max_size) bounds.push_back(absl::StrCat("size ", *stage.max_size));
  if (stage.max_rank) bounds.push_back(absl::StrCat("rank ", *stage.max_rank));
  return absl::StrCat("stage ", StageName(stage), rules.empty() ? "" : " using ",
                      absl::StrJoin(rules, ", "), bounds.empty() ? "" : " within ",
                      absl::StrJoin(bounds, ", "), stage.cost == "size" ? " cost size" : "",
                      " =\n  ", PrintSketch(stage.sketch), "\n");
}

// Steps that the search takes as a matter of course, and that the result often does not need.
bool IsRoutine(const std::string& step) {
  return step == "toIndexForm" || step == "toUnfusedForm" || step == "simplifyIndices" ||
         step == "keepLoops" || step.starts_with("fuseArrays");
}

Term WithPlainTiles(const Term& term) {
  const Term inner = MapArgs(term, WithPlainTiles);
  return term->op == Op::kTiles && term->loop.kind == LoopKind::kSeq ? loops::Lower(inner, {})
                                                                     : inner;
}

class Freezer {
 public:
  Freezer(const Program& program, const Schedule& schedule, const SearchOptions& options,
          const SearchResult& found)
      : program_(program),
        schedule_(schedule),
        options_(options),
        found_(found),
        values_(schedule.ParamValues()),
        budget_(options.limits),
        state_{.options = options,
               .source = program,
               .book = options.rules != nullptr ? *options.rules : RuleBook(),
               .params = {},
               .budget = egraph::Budget(options.limits),
               .machine = {},
               .sizes = {}},
        wanted_(AsCompiled(found.program)) {}

  std::optional<std::string> Run() {
    const InterruptScope scope([&] { return CheckBudget(budget_); });
    const std::vector<Stage>& stages = schedule_.stages;
    for (size_t searched = 0; searched <= stages.size(); ++searched) {
      if (searched > 0 && stages[searched - 1].strategy) break;
      std::optional<std::vector<std::string>> steps = StepsAfter(searched);
      if (!steps) continue;
      // The back end may fuse loops of the search's result that a strategy would keep apart.
      if (!Repeats(searched, *steps)) {
        steps->emplace_back("fuseArrays");
        if (!Repeats(searched, *steps)) continue;
      }
      Shorten(searched, *steps);
      const std::string loops = "\n" + LoopNotation(FuseArrays(ToIndexForm(found_.program.body)));
      return absl::StrCat(Text(searched, *steps), absl::StrReplaceAll(loops, {{"\n", "\n# "}}),
                          "\n");
    }
    if (const absl::Status status = CheckBudget(budget_); !status.ok()) throw Failure(status);
    return std::nullopt;
  }

 private:
  // With this share of the time that is left.
  egraph::Limits LimitsLeft(double share) const {
    egraph::Limits limits = options_.limits;
    limits.seconds = share * (limits.seconds - budget_.elapsed_seconds());
    return limits;
  }

  // What the back end starts from.
  Program AsCompiled(const Program& result) const {
    Program compiled = Specialize(result, values_);
    compiled.body = FuseArrays(ToIndexForm(compiled.body));
    if (found_.loops.written) compiled.body = WithPlainTiles(compiled.body);
    return compiled;
  }

  // The steps of all but the first so many stages.
  std::optional<std::vector<std::string>> StepsAfter(size_t searched) {
    std::vector<RewriteStep> derivation;
    std::vector<std::string> rules = {"toIndexForm"};
    for (const StageReport& stage : std::span(found_.stages).subspan(searched)) {
      derivation.insert(derivation.end(), stage.derivation.begin(), stage.derivation.end());
      for (const egraph::RuleReport& rule : stage.runs.rules) {
        if (rule.applications > 0 && std::ranges::count(rules, rule.name) == 0)
          rules.push_back(rule.name);
      }
    }
    Subject start = {program_};
    Term& body = start.program.body;
    state_.loops = searched == 0 ? LoopTable() : found_.loops.table;
    body = searched == 0 ? ImportLoopIds(body, state_.loops) : found_.stages[searched - 1].reached;
    body = LabelLoops(body, state_.loops);
    if (searched > 0 && IsPlanned(schedule_.stages[searched - 1]))
      start.form = Subject::Form::kRewritten;

    const absl::StatusOr<Schedule> blank = Parsed(Text(0, {}));
    if (!blank.ok()) throw Failure(blank.status());
    const Stage& stage = blank->stages[0];
    const Handover from = {start.program};
    StageReport report;
    StageContext context(state_, from, stage, report);
    Runner runner(context, *stage.strategy->scope);
    // Time must be left to check a file in which more stages stay searches.
    state_.budget = egraph::Budget(LimitsLeft(0.5));
    absl::StatusOr<std::optional<Retraced>> retraced = Catching([&] {
      const InterruptScope scope([&] { return CheckBudget(state_.budget); });
      return Retrace(runner, state_.loops, std::move(start), derivation, rules);
    });
    if (!retraced.ok() && !absl::IsAborted(retraced.status())) throw Failure(retraced.status());
    if (!retraced.ok() || !*retraced) return std::nullopt;
    if (found_.loops.written) KeepTiles(**retraced);
    return std::move((*retraced)->steps);
  }

  // The tiles that `auto` has chosen are not fitted to the machine's vectors, as others are.
  void KeepTiles(Retraced& retraced) {
    const Subject named = Named(retraced.result, state_.loops);
    const Term& body = named.program.body;
    const Term fitted =
        FitToVectors(body, found_.machine.value_or(Machine()).vector_bytes, state_.loops);
    for (const LoopId id : VisibleLoops(body)) {
      const Term loop = FindLoop(body, id);
      const Term other = FindLoop(fitted, id);
      if (loop && loop->op == Op::kTiles && loop->loop.kind == LoopKind::kPlain &&
          (!other || other->sizes != loop->sizes)) {
        retraced.steps.push_back(StepText("lower", {named.names->Of(id), "mapSeq"}));
      }
    }
  }

  std::string Text(size_t searched, const std::vector<std::string>& steps) const {
    const std::vector<Stage>& stages = schedule_.stages;
    std::string text = searched == 0 ? "" : "# No steps were found that repeat this search.\n";
    for (size_t i = 0; i < searched; ++i) text += SearchText(stages[i]);
    if (searched == 0 || searched < stages.size()) {
      absl::StrAppend(&text, searched == 0 ? "" : "\n", "stage ",
                      stages.empty() ? "result" : StageName(stages.back()), " by\n  ",
                      steps.empty() ? "id" : absl::StrJoin(steps, " ;\n  "), "\n");
    }
    text.pop_back();
    return WrittenSketch{schedule_.params, text}.Text();
  }

  absl::StatusOr<Schedule> Parsed(const std::string& text) const {
    const Source file = {"strategy", text};
    return ParseSchedule({&file, 1}, program_, {}, state_.book.Externs());
  }

  bool Repeats(size_t searched, const std::vector<std::string>& steps) {
    const absl::StatusOr<Schedule> schedule = Parsed(Text(searched, steps));
    if (!schedule.ok()) return false;
    SearchOptions options = options_;
    options.limits = LimitsLeft(1);
    const SearchResult again = Search(program_, *schedule, options);
    if (!again.status.ok()) return false;
    const Program got = AsCompiled(again.program);
    const auto is_same = [](const Condition& a, const Condition& b) { return a.size == b.size; };
    return AlphaEqual(got.body, wanted_.body) &&
           std::ranges::is_permutation(got.conditions, wanted_.conditions, is_same);
  }

  void Shorten(size_t searched, std::vector<std::string>& steps) {
    int tries = kMostOmissions;
    for (size_t i = 0; i < steps.size() && tries > 0;) {
      std::vector<std::string> fewer = steps;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      if (IsRoutine(steps[i]) && (--tries, Repeats(searched, fewer))) {
        steps = std::move(fewer);
      } else {
        ++i;
      }
    }
  }

  const Program& program_;
  const Schedule& schedule_;
  const SearchOptions& options_;
  const SearchResult& found_;
  SizeValues values_;
  egraph::Budget budget_;
  SearchState state_;  // with no values for the params, which so stay symbols
  Program wanted_;
};

}  // namespace

absl::StatusOr<std::string> Freeze(const Program& program, Schedule schedule,
                                   SearchOptions options) {
  options.guides = true;
  options.explain = true;
  SearchResult found = Search(program, schedule, options);
  if (found.status.ok() && !found.general_in_params) {
    // The steps hold only for these values, so they have numbers in place of params.
    const SizeValues values = schedule.ParamValues();
    for (Stage& stage : schedule.stages) stage = StageWithValues(stage, values);
    found = Search(program, schedule, options);
    schedule.params.clear();
  }
  SKETCHSAT_RETURN_IF_ERROR(found.status);
  options.explain = false;
  const absl::StatusOr<std::optional<std::string>> text =
      Catching([&] { return Freezer(program, schedule, options, found).Run(); });
  const egraph::CancellationToken* token = options.limits.cancellation;
  if (token != nullptr && token->cancelled()) return absl::CancelledError("interrupted");
  if (absl::IsAborted(text.status()))
    return absl::NotFoundError("writing the strategy reached a limit of the search");
  SKETCHSAT_RETURN_IF_ERROR(text.status());
  if (!*text) return absl::NotFoundError("no steps were found that repeat what `reach` did");
  return **text;
}

}  // namespace sketchsat::strategies
