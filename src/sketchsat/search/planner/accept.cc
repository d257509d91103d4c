#include "sketchsat/search/planner/accept.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/search/planner/wanted.h"
#include "sketchsat/sketches/match_head.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat::planner {
namespace {

bool Holds(StageContext& context, const Term& term, const Sketch& sketch) {
  return Satisfies(term, sketch, {.index_loops_only = true}, &context.graph.pool());
}

// The loop of the sketch whose body `part` stands in, or null.
const SketchNode* LoopAbove(const SketchNode& sketch, const Sketch& part, const SketchNode* above) {
  if (&sketch == part.get()) return above;
  for (const Sketch& inner : sketch.parts) {
    const SketchNode* loop = sketch.kind == SketchNode::Kind::kLoop ? &sketch : above;
    if (const SketchNode* found = LoopAbove(*inner, part, loop)) return found;
  }
  return nullptr;
}

// `term` with each read shown as the name of its array alone.
Term WithoutIndices(const Term& term) {
  if (!IsPath(term)) return MapArgs(term, WithoutIndices);
  const Term& root = RootOf(term);
  return MakeTerm(
      {.op = Op::kInput, .type = term->type, .name = root->op == Op::kInput ? root->name : "?"});
}

std::string WhyUnmet(const Term& term, const Sketch& sketch, const Sketch& unmet) {
  if (HasLoopNotation(unmet)) return "the moves were made, but the result does not have this part";
  constexpr size_t kLongestBody = 100;
  const SketchNode* wanted = LoopAbove(*sketch, unmet, nullptr);
  Term body;
  Walk(term, [&](const Term& node) {
    if (wanted != nullptr && IsVisible(*node) &&
        (node->op == Op::kFold) == (wanted->op == Op::kReduce) && LoopMatches(*wanted, *node) &&
        !HasLoop(node->body())) {
      body = node->body();
    }
    return true;
  });
  const std::string text = body ? PrintTerm(WithoutIndices(body)) : "";
  if (text.empty() || text.size() > kLongestBody)
    return "the loops match, but their body does not contain this";
  return absl::StrCat("the loops match, but their body is `", text,
                      "`, which does not contain this");
}

void NoteUnmet(StageContext& context, const Term& term, const Sketch& sketch) {
  if (context.obstacle.phase == Obstacle::Phase::kLeaf) return;
  const TermGraph graph(term, {.pool = &context.graph.pool()});
  const Sketch unmet = FindNearMiss(graph, sketch, {.index_loops_only = true}).unmet;
  context.obstacle.KeepFurthest({.place = unmet->place,
                                 .cause = WhyUnmet(term, sketch, unmet),
                                 .phase = Obstacle::Phase::kLeaf},
                                term);
}

bool IsWithinBounds(StageContext& context, const Term& term) {
  const Stage& stage = context.stage;
  if (!stage.max_size && !stage.max_rank) return true;
  TermPool& pool = context.graph.pool();
  const TermId id = pool.FromTerm(term);
  const int64_t size = pool.size(id);
  const bool too_large = size > stage.max_size.value_or(INT64_MAX);
  if (!too_large && pool.rank(id) <= stage.max_rank.value_or(INT64_MAX)) return true;
  context.obstacle.KeepFurthest(
      {.place = stage.place,
       .cause = too_large ? absl::StrCat("the nest was built, but its ", size,
                                         " nodes are more than `within size` allows")
                          : "the nest was built, but with an array of a higher rank than "
                            "`within rank` allows",
       .phase = Obstacle::Phase::kLeaf},
      term);
  return false;
}

std::vector<std::string> ComputedTwice(const Draft& draft) {
  std::vector<std::string> arrays;
  Walk(draft.term(), [&](const Term& let) {
    const auto is_its_buffer = [&](const Node& x) {
      return x.op == Op::kLet && x.name == let->name && x.args[0]->op == Op::kStore;
    };
    if (draft.IsReserved(*let) && !IsCheap(let->args[0]) && Any(let->body(), is_its_buffer)) {
      arrays.push_back(let->name);
    }
    return true;
  });
  return arrays;
}

}  // namespace

bool HasSketch(const Draft& draft) { return Holds(draft.context(), draft.term(), draft.goal()); }

std::optional<Planned> Accept(Draft draft) {
  StageContext& context = draft.context();
  const bool satisfies = HasSketch(draft);
  const Sketch met = satisfies ? draft.goal() : WithoutLeaves(draft.goal());
  if (!satisfies) {
    NoteUnmet(context, draft.term(), draft.goal());
    if (!Holds(context, draft.term(), met)) return std::nullopt;
  }
  // The back end fuses what it can, and must not take away loops that the sketch asked for.
  const auto may_be_fused = [](const Node& x) {
    return IsUnstoredArray(x) && loops::HasVisibleLoop(x.args[0]);
  };
  if (Any(draft.term(), may_be_fused) && !Holds(context, FuseArrays(draft.term()), met)) {
    draft.Try(moves::KeepLoops{});
  }
  if (!IsWithinBounds(context, draft.term())) return std::nullopt;
  std::vector<std::string> twice = ComputedTwice(draft);
  return Planned{std::move(draft), satisfies, std::move(twice)};
}

}  // namespace sketchsat::planner
