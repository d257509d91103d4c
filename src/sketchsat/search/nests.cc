#include "sketchsat/search/nests.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "sketchsat/search/auto/auto.h"
#include "sketchsat/search/failure.h"
#include "sketchsat/search/prediction.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat {
namespace {

// A program's cost before it is tiled says about, but not exactly, what its nest will cost.
constexpr size_t kProgramsCompared = 4;
// The model is not exact, so a later nest wins only if it takes less than this share of the time.
constexpr double kFaster = 0.97;
// Of two programs, the one that does more work must be predicted to be much faster.
constexpr double kMuchFaster = 0.8;

}  // namespace

void Nests::PlanSource(const Program& source) {
  const Handover& from = context_.from;
  Plan(source, from.unscheduled, from.unscheduled ? from.unscheduled : from.program.body);
}

void Nests::PlanCheapest(std::span<const Program> programs, Round round) {
  const Obstacle without_library = context_.obstacle;
  size_t reached = 0;
  for (const Program& program : programs) {
    if (reached == kProgramsCompared) {
      context_.NoteCap(absl::StrCat("of the programs that rules lead to, only the ",
                                    kProgramsCompared, " cheapest that fit were given loops"));
      break;
    }
    reached += Plan(program, nullptr, program.body) ? 1 : 0;
  }
  // The user knows nothing of the library's programs, so a failure is not about them.
  if (round == Round::kWithLibrary) context_.obstacle = without_library;
}

// Says whether a nest satisfies the sketch.
bool Nests::Plan(const Program& program, const Term& before_stages, const Term& unscheduled) {
  TermGraph& graph = context_.graph;
  egraph::Budget& budget = context_.search.budget;
  if (!planned_.insert(graph.pool().FromTerm(program.body)).second) return false;
  // Without guides the planner saturates, and those runs count their own time.
  const auto uncounted = [&] { return budget.elapsed_seconds() - context_.report.runs.seconds; };
  const double start = uncounted();
  std::vector<std::string_view> moves;
  bool reached = false;
  const Sketch& sketch = context_.stage.sketch;
  for (planner::Planned& planned :
       HasAuto(*sketch) ? autoloops::ChooseNests(context_, program, before_stages)
                        : planner::PlanNests(context_, program, before_stages, sketch)) {
    const planner::Draft& draft = planned.draft;
    context_.Join(program.body, draft.term(), draft.Derivation());
    std::ranges::copy(draft.Moves(), std::back_inserter(moves));
    reached |= planned.satisfies;
    const TermId term = graph.pool().FromTerm(draft.term());
    nests_.push_back({std::move(planned), program, unscheduled, term});
  }
  const egraph::RunReport run = context_.AsOneIteration(moves, uncounted() - start);
  context_.Record(run);
  if (run.nodes > budget.limits().nodes) context_.Stop(egraph::StopReason::kNodeLimit);
  return reached;
}

void Nests::AddSpellings(absl::FunctionRef<Term(const Term&)> respell) {
  for (size_t i = 0, count = nests_.size(); i < count; ++i) {
    if (std::exchange(nests_[i].is_respelled, true)) continue;
    Nest other = nests_[i];
    const Term spelled = respell(other.planned.draft.term());
    if (spelled == other.planned.draft.term()) continue;
    context_.Join(other.planned.draft.term(), spelled, {{"inlineArray", true, spelled}});
    other.term = context_.graph.pool().FromTerm(spelled);
    other.planned.satisfies = false;
    nests_.push_back(std::move(other));
  }
}

void Nests::Grow(absl::FunctionRef<void()> saturate) {
  const size_t first = context_.graph.egraph().id_bound();
  saturate();
  grown_.emplace_back(first, context_.graph.egraph().id_bound());
}

bool Nests::IsOutermostNodeOf(const egraph::Node& node, TermId term) const {
  const TermGraph& graph = context_.graph;
  if (node.payload() != graph.pool().head_of(term)) return false;
  for (size_t i = 0; i < node.arity(); ++i) {
    if (graph.egraph().Find(node[i]) != graph.ClassOf(graph.pool().child(term, i))) return false;
  }
  return true;
}

// The nest that an extracted term is a form of. If a rule has replaced its outermost node, that
// cannot be told, and the first stands in: only its conditions matter, which are checked anyway.
const Nests::Nest& Nests::NestOf(TermId result) const {
  TermGraph& graph = context_.graph;
  graph.Add(result);
  std::vector<egraph::ClassId> children(graph.pool().arity(result));
  for (size_t i = 0; i < children.size(); ++i) {
    children[i] = graph.ClassOf(graph.pool().child(result, i));
  }
  const egraph::Node node(0, graph.pool().head_of(result), children);
  const auto found =
      std::ranges::find_if(nests_, [&](const Nest& x) { return IsOutermostNodeOf(node, x.term); });
  return found == nests_.end() ? nests_[0] : *found;
}

// The cheapest term that satisfies the sketch and is a form of this nest, or of any. May be null.
Term Nests::Cheapest(const Nest* only) {
  TermGraph& graph = context_.graph;
  // The class also holds the program from before the moves. That may well satisfy a sketch that
  // says little, but it is not fused, and its loops are not kept from the back end's fusion.
  const auto is_planned = [&](const egraph::IndexedNode& node) {
    if (node.eclass != graph.root()) return true;
    if (only != nullptr) return IsOutermostNodeOf(node, only->term);
    const auto grew = [&](const auto& ids) { return ids.first <= node.id && node.id < ids.second; };
    return std::ranges::any_of(grown_, grew) ||
           std::ranges::any_of(nests_, [&](auto& x) { return IsOutermostNodeOf(node, x.term); });
  };
  graph.egraph().Rebuild();
  egraph::Budget& budget = context_.search.budget;
  Term body = sketchsat::Extract(
      graph, only != nullptr ? only->planned.draft.goal() : context_.stage.sketch, context_.cost,
      {.index_loops_only = true, .budget = &budget, .allowed = is_planned});
  if (budget.exhausted()) context_.Stop(*budget.exhausted());
  return body;
}

bool Nests::Beats(const Finalist& later, const Finalist& earlier) const {
  if (later.nest->unscheduled == earlier.nest->unscheduled)
    return later.seconds < kFaster * earlier.seconds;
  const bool works_less = CostOf(later.body, context_.cost) < CostOf(earlier.body, context_.cost);
  return later.seconds <
         (works_less ? earlier.seconds / kMuchFaster : kMuchFaster * earlier.seconds);
}

// Nothing if no nest satisfies the sketch, or if there is no telling how long one takes.
std::optional<Nests::Finalist> Nests::Fastest() {
  TermGraph& graph = context_.graph;
  std::vector<Finalist> finalists;
  absl::flat_hash_set<TermId> seen;
  const auto add = [&](const Nest& nest, const Term& body) {
    if (body && seen.insert(graph.pool().FromTerm(body)).second) finalists.push_back({&nest, body});
  };
  // Of terms that are as fast as each other, the one that does least work comes first.
  if (const Term body = grown_.empty() ? nullptr : Cheapest(nullptr)) {
    add(NestOf(graph.pool().FromTerm(body)), body);
  }
  for (const Nest& nest : nests_) {
    if (!grown_.empty()) {
      add(nest, Cheapest(&nest));
    } else if (nest.planned.satisfies) {
      add(nest, graph.Read(nest.term));
    }
  }
  if (finalists.size() <= 1) return finalists.empty() ? std::nullopt : std::optional(finalists[0]);

  const Finalist* best = nullptr;
  for (Finalist& finalist : finalists) {
    const std::optional<double> seconds =
        PredictedSeconds(context_.search, finalist.nest->start, finalist.body);
    if (!seconds) return std::nullopt;
    finalist.seconds = *seconds;
    if (best == nullptr || Beats(finalist, *best)) best = &finalist;
  }
  const auto sketch_of = [&](const Finalist& finalist) {
    const planner::Planned& planned = finalist.nest->planned;
    if (planned.written) return *planned.written;
    return WrittenSketch{{},
                         SpelledOut(OutlineOf(finalist.body), context_.search.source,
                                    context_.search.loops, planned.draft.arrays)};
  };
  absl::flat_hash_set<std::string> listed = {sketch_of(*best).Text()};
  for (const Finalist& other : finalists) {
    WrittenSketch sketch = sketch_of(other);
    if (listed.insert(sketch.Text()).second) {
      context_.report.runners_up.push_back({std::move(sketch), other.seconds});
    }
  }
  return *best;
}

bool Nests::HasSketch() const {
  return std::ranges::any_of(nests_, [](const Nest& nest) { return nest.planned.satisfies; });
}

std::optional<Handover> Nests::Extract() {
  if (grown_.empty() && !HasSketch()) return std::nullopt;
  const auto satisfies = [](const Nest& nest) { return nest.planned.satisfies; };
  const bool has_choice = !grown_.empty() || std::ranges::count_if(nests_, satisfies) > 1;
  if (context_.PredictsTime() || !has_choice) {
    if (const std::optional<Finalist> best = Fastest()) return Conclude(*best->nest, best->body);
  }
  const Term body = Cheapest(nullptr);
  if (!body) return std::nullopt;
  return Conclude(NestOf(context_.graph.pool().FromTerm(body)), body);
}

std::optional<Handover> Nests::Conclude(const Nest& nest, Term body) {
  const planner::Draft& draft = nest.planned.draft;
  Handover next = {nest.start, nest.unscheduled, draft.arrays, draft.Parts(), nest.planned.written};
  next.program.body = nest.planned.draft.term();
  if (context_.graph.pool().FromTerm(body) != nest.term) {
    absl::StatusOr<std::vector<Condition>> conditions = context_.ConditionsOf(body, next.program);
    if (!conditions.ok()) {
      context_.obstacle = HoldsForNoSizes(context_.stage, conditions.status());
      return std::nullopt;
    }
    next.program.conditions = *std::move(conditions);
  }
  StageReport& report = context_.report;
  report.guides = draft.Waypoints();
  std::ranges::copy(nest.planned.runners_up, std::back_inserter(report.runners_up));
  std::ranges::stable_sort(report.runners_up, {}, &RunnerUp::seconds);
  report.runners_up.resize(std::min(report.runners_up.size(), kMostRunnersUp));
  report.derivation = context_.Derivation(context_.from.program.body, body);
  for (const std::string& array : nest.planned.computed_twice) {
    report.notes.push_back(
        absl::StrCat("`", array, "` is also read outside its store, so it is ",
                     "computed whole as well; store it further out to avoid that"));
  }
  Walk(body, [&](const Term& call) {
    if (call->op != Op::kCall || nest.planned.written) return true;
    for (const std::string& operand : calls::CopiedOperands(*call)) {
      report.notes.push_back(
          absl::StrCat("each call of `", call->name, "` gets a copy of its `", operand,
                       "`, which does not lie in rows; a `store` further out would make fewer"));
    }
    return false;
  });
  next.program.body = std::move(body);
  return next;
}

}  // namespace sketchsat
