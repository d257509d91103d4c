// Lowers the arrays that change: the accumulators of folds, and what updates start from.

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include "sketchsat/codegen/lower/folds.h"
#include "sketchsat/codegen/lower/lowering.h"
#include "sketchsat/codegen/lower/parts.h"
#include "sketchsat/codegen/lower/terms.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/schedule/loops/dependences.h"

namespace sketchsat::ir {
namespace {

// The steps of a fold of more nodes than this are not written twice to spare a copy.
constexpr int64_t kMostNodesDoubled = 400;

bool IsWholeAccumulator(const Cell& cell) {
  return cell.buffer->role == Buffer::Role::kAccumulator &&
         cell.indices.size() == cell.open.size() &&
         std::ranges::all_of(cell.indices, [](const Size& index) { return index.atom(); });
}

// `place`, with the cells of `other` for the leaves that a step cannot overwrite.
Place Apart(Place place, const Place& other, std::span<const Update> updates) {
  for (size_t i = 0; i < place.size(); ++i) {
    if (updates[i] == Update::kIntoCopy) place[i] = other[i];
  }
  return place;
}

bool IsTrimmed(const Place& place) {
  return std::ranges::any_of(place, [](const Cell& x) { return !x.guards.empty(); });
}

// Whether the block has a copy into the place, which may also write elements that keep their
// values.
bool CopiesInto(const Block& block, const Place& place) {
  const auto stores = [&](const Stmt& x) {
    return x.is(Stmt::Kind::kStore) && LiesIn(place, x.buffer);
  };
  return AnyStmt(block,
                 [&](const Stmt& x) { return x.loop.info.auxiliary && AnyStmt(x.body, stores); });
}

}  // namespace

void Lowering::CopyLike(const Term& model, Place from, Place to, std::vector<VarId> hidden) {
  const Node& term = *model;
  const bool maps =
      (term.op == Op::kGenerate || term.op == Op::kTiles) &&
      std::ranges::none_of(hidden, [&](VarId var) { return term.limit().Mentions(var); });
  if (maps) {
    LoopInfo info = term.loop;
    info.auxiliary = true;
    const Size index = Size::Index(term.bound());
    EmitLoop(term, info, term.bound(), [&] {
      CopyLike(term.body(), PlaceOfStep(term, std::move(from), index),
               PlaceOfStep(term, std::move(to), index), std::move(hidden));
    });
  } else if (Rearranges(term.op)) {
    for (size_t i = 0; i < term.args.size(); ++i) {
      CopyLike(term.args[i], PlaceOfArgument(term, i, from, fresh_),
               PlaceOfArgument(term, i, to, fresh_), hidden);
    }
  } else if (term.op == Op::kCall) {
    CopyLike(term.args[0], std::move(from), std::move(to), std::move(hidden));
  } else if (term.op == Op::kFold || term.op == Op::kLet) {
    if (term.op == Op::kFold) hidden.push_back(term.bound());
    CopyLike(term.body(), std::move(from), std::move(to), std::move(hidden));
  } else {
    Copy(term.type, from, to);
  }
}

void Lowering::CopyState(const Node& fold, Place from, Place to) {
  CopyLike(fold.body(), std::move(from), std::move(to), {fold.bound()});
}

void Lowering::EmitSteps(const Node& fold, Place from, const Place& to,
                         absl::FunctionRef<void()> after_step) {
  variables_[fold.accumulator()] = {std::move(from), true};
  EmitLoop(fold, fold.loop, fold.bound(), [&] {
    Write(fold.body(), to);
    after_step();
  });
}

void Lowering::Following(const StepPlan& plan, absl::FunctionRef<void()> write) {
  Takeovers outer = std::exchange(takeovers_, plan.takeovers);
  write();
  takeovers_ = std::move(outer);
}

void Lowering::WriteFold(const Term& written, const Place& place) {
  loops_.push_back(written.get());
  const StepPlan plan = PlanStep(written->body(), written->accumulator(), place, loops_, fresh_);
  loops_.pop_back();
  std::vector<Update> updates = plan.updates;
  const Update update = std::ranges::min(updates);
  const bool trimmed = IsTrimmed(place);
  const bool fits = update != Update::kIntoCopy && plan.reads_within;
  if (trimmed && !fits && UpdatesParts(*written)) {
    return Copy(written->type, Materialize(written, ""), place);
  }
  const Term planned = plan.step == written->body() ? written : WithBody(written, plan.step);
  const Node& fold = *planned;
  const bool is_at_home =
      fits && std::ranges::all_of(place, IsWholeAccumulator) && !StartsFragments(fold);
  if (HasLocalAccumulator(fold) && !is_at_home) {
    FoldLocally(fold, updates, place);
  } else if (fits) {
    FoldInPlace(fold, plan, place);
  } else if (trimmed || doubling_ || fold.nodes > kMostNodesDoubled || HasDeviceLoop(plan.step)) {
    if (trimmed) std::ranges::fill(updates, Update::kIntoCopy);
    CopyState(fold, FoldByTurns(fold, updates, plan, place), place);
  } else {
    FoldBackAndForth(fold, plan, place);
  }
}

Block Lowering::StartOfUpdate(const Term& array, const Place& place, const Span& update) {
  Block start = Collect([&] { Write(array, place); });
  if (!AnyStmt(start, [](const Stmt& x) { return x.is(Stmt::Kind::kStore); })) return {};
  // Each step of a map has a part of the result to fill in any case.
  const bool repeats = place[0].buffer->role == Role::kResult
                           ? std::ranges::count(loops_, Op::kFold, &Node::op) > 0
                           : !loops_.empty();
  const auto is_array_name = [](const Node& x) {
    return (x.op == Op::kVar || x.op == Op::kInput) && x.type.HasArray();
  };
  if (repeats && IsCopy(array) && Any(array, is_array_name)) copying_updates_.push_back(update);
  return start;
}

void Lowering::WriteUpdate(const Node& update, const Place& place) {
  const Term& value = update.args[1];
  const Place element = At(place, 0, Current(update.sizes[0]));
  Block start = StartOfUpdate(update.args[0], place, update.place);
  if (start.empty() || value->type.HasArray()) {
    EmitAll(std::move(start));
    return Write(value, element);
  }
  // It may read what the start overwrites.
  Values values = Evaluate(value);
  for (Expr& scalar : values) scalar = Name(std::move(scalar), "");
  EmitAll(std::move(start));
  EmitIf(NonNegative(element[0].guards), [&] { Assign(std::move(values), element); });
}

void Lowering::BindOver(const Node& let, const std::vector<bool>& taken) {
  Place home;
  const std::vector<Term> bases = BasesOf(let.args[0]);
  for (size_t i = 0; i < bases.size(); ++i) {
    const Role role = bases[i]->type.HasArray() ? Role::kScratch : Role::kAccumulator;
    std::ranges::move(taken[i] ? Locate(bases[i]) : Allocate(bases[i]->type, {role, let.name}),
                      std::back_inserter(home));
  }
  Write(let.args[0], home);
  variables_[let.bound()] = {std::move(home), true};
}

bool Lowering::ReadsFrom(const Term& term, const Place& place) const {
  const auto is_there = [&](const Cell& x) { return LiesIn(place, x.buffer); };
  return std::ranges::any_of(variables_, [&](const auto& variable) {
    return std::ranges::any_of(variable.second.place, is_there) && Mentions(term, variable.first);
  });
}

bool Lowering::WriteLetInParts(const Term& let, const Place& place) {
  const Term& value = let->args[0];
  if (!IsIndexLoop(value->op) && value->op != Op::kZip) return false;
  const std::optional<Place> parts = PlaceOfSource(*let, place);
  if (!parts || ReadsFrom(let, place) || takeovers_.contains(let.get())) return false;
  Write(value, *parts);
  return true;
}

bool Lowering::WriteLetInPlace(const Term& let, const Place& place) {
  if (let->args[0]->type != let->type || let->args[0]->op == Op::kStore || !HasUpdate(let))
    return false;
  // Whatever else lies there has a plan of its own.
  if (ReadsFrom(let, place) || takeovers_.contains(let.get())) return false;
  const StepPlan plan = PlanStep(let->body(), let->bound(), place, loops_, fresh_);
  if (std::ranges::min(plan.updates) == Update::kIntoCopy || !plan.reads_within) return false;
  Write(let->args[0], place);
  variables_[let->bound()] = {place, true};
  Following(plan, [&] { Write(plan.step, place); });
  return true;
}

void Lowering::FoldLocally(const Node& fold, std::span<const Update> updates, const Place& place) {
  const Update update = std::ranges::min(updates);
  Place state = Allocate(fold.type, {.role = Role::kAccumulator});
  if (update == Update::kElementwise) {
    for (size_t i = 0; i < state.size(); ++i) {
      state[i].open = place[i].open;
      state[i].guards = place[i].guards;
      std::ranges::transform(state[i].open, state[i].indices.begin(), Size::Index);
    }
  }
  if (IsRead(*fold.args[0])) {
    CopyState(fold, Locate(fold.args[0]), state);
  } else {
    Write(fold.args[0], state);
  }
  if (update == Update::kIntoCopy) {
    const Place next =
        Apart(state, Allocate(fold.type, {.role = Role::kAccumulator, .name = "next"}), updates);
    EmitSteps(fold, state, next, [&] { CopyState(fold, next, state); });
  } else {
    EmitSteps(fold, state, state);
  }
  CopyState(fold, state, place);
}

void Lowering::FoldInPlace(const Node& fold, const StepPlan& plan, const Place& place) {
  Place state = place;
  if (const Term start = UniformStart(fold)) {
    state[0].value = Evaluate(start)[0];
    state[0].unwritten = NonNegative({{-Size::Index(fold.bound())}});
    const Place uniform = {{.open = place[0].open, .value = state[0].value}};
    EmitIf(NonNegative({{-Current(fold.limit())}}), [&] { Copy(fold.type, uniform, place); });
  } else if (const Term update = FirstUpdate(fold)) {
    EmitAll(StartOfUpdate(fold.args[0], place, update->place));
  } else {
    Write(fold.args[0], place);
  }
  Following(plan, [&] { EmitSteps(fold, std::move(state), place); });
  if (Stmt& steps = block_->back(); fold.loop.kind == LoopKind::kPar &&
                                    !CopiesInto(steps.body, place) &&
                                    !loops::CarriedDependence(fold)) {
    steps.loop.info.kind = LoopKind::kPar;
    steps.loop.ordered = false;
  }
}

Place Lowering::FoldByTurns(const Node& fold, std::span<const Update> updates, const StepPlan& plan,
                            const Place& place) {
  const Place both =
      Allocate(Type::Array(2, fold.type), {.role = Role::kAccumulator, .name = "state"});
  const auto after = [&](const Size& steps) {
    return Apart(place, At(both, 0, Mod(steps, 2)), updates);
  };
  const Size step = Size::Index(fold.bound());
  Write(fold.args[0], after(0));
  Following(plan, [&] { EmitSteps(fold, after(step), after(step + 1)); });
  return after(Max(Current(fold.count()), 0));
}

std::optional<Place> Lowering::FoldAside(const Term& fold) {
  if (fold->op != Op::kFold || !(doubling_ || fold->nodes > kMostNodesDoubled) || HasUpdate(fold) ||
      HasLocalAccumulator(*fold) || HasDeviceLoop(fold)) {
    return std::nullopt;
  }
  const Place anywhere = Elsewhere(fold->type, fresh_);
  const StepPlan plan = PlanStep(fold->body(), fold->accumulator(), anywhere, {}, fresh_);
  if (std::ranges::max(plan.updates) != Update::kIntoCopy) return std::nullopt;
  return FoldByTurns(*fold, plan.updates, plan, anywhere);
}

void Lowering::FoldBackAndForth(const Node& fold, const StepPlan& plan, const Place& place) {
  const Place spare = Apart(
      place, Allocate(fold.type, {.role = Role::kAccumulator, .name = "spare"}), plan.updates);
  const auto by_parity = [&](const Size& steps_left, const auto& fill) {
    Block odd = Collect([&] { fill(spare, place); });
    Block even = Collect([&] { fill(place, spare); });
    Emit(If(NonNegative({{Mod(steps_left, 2) - 1}}), std::move(odd), std::move(even)));
  };
  const Size steps = Current(fold.count());
  doubling_ = true;
  by_parity(Max(steps, 0),
            [&](const Place& state, const Place& /*next*/) { Write(fold.args[0], state); });
  EmitLoop(fold, fold.loop, fold.bound(), [&] {
    by_parity(steps - Size::Index(fold.bound()), [&](const Place& state, const Place& next) {
      variables_[fold.accumulator()] = {state, true};
      Following(plan, [&] { Write(fold.body(), next); });
    });
  });
  doubling_ = false;
}

}  // namespace sketchsat::ir
