#include "sketchsat/codegen/lower/updates.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/codegen/lower/folds.h"
#include "sketchsat/codegen/lower/place.h"
#include "sketchsat/codegen/lower/terms.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/chains.h"

namespace sketchsat::ir {
namespace {

// Past this many pairs of a read and a change, a step is taken to need a copy.
constexpr int kMostPairsCompared = 256;

// Adds the sizes that are at least 0 if `test` has the value `holds`.
void AddMargins(const Node& test, bool holds, std::vector<Size>& margins) {
  if (test.op == Op::kNot || test.op == (holds ? Op::kAnd : Op::kOr)) {
    for (const Term& arg : test.args) AddMargins(*arg, holds != (test.op == Op::kNot), margins);
  } else if (const std::optional<Size> margin = Margin(test)) {
    margins.push_back(holds ? *margin : -1 - *margin);
  } else if (test.op == (holds ? Op::kEq : Op::kNe) && test.args[0]->op == Op::kSize &&
             test.args[1]->op == Op::kSize) {
    const Size gap = test.args[0]->sizes[0] - test.args[1]->sizes[0];
    margins.insert(margins.end(), {gap, -gap});
  }
}

// Where something stands within a step.
struct Context {
  std::vector<const Node*> loops{};  // outermost first
  std::vector<Size> margins{};       // each is at least 0 there
  // If the place has been written before, the changes up to the last that did so.
  size_t own_changes = 0;
  bool repeats = false;  // whether a fold inside the step writes the place again and again

  Context Inside(const Node& loop) const {
    Context inner = *this;
    inner.loops.push_back(&loop);
    return inner;
  }

  // That of the argument number `arg` of an `if`, an && or an ||.
  Context InBranch(const Node& choice, size_t arg) const {
    Context inner = *this;
    if (arg > 0) AddMargins(*choice.args[0], arg == 1 && choice.op != Op::kOr, inner.margins);
    return inner;
  }
};

// A read of the accumulator, or a write of what may be another value.
struct Touch {
  Cell cell;
  Context context;
  // For a read: where that goes which it helps to compute. It comes before any of that is written.
  Place target{};
  size_t earlier_changes = 0;
  size_t own_changes = 0;  // those of them that it is meant to see
};

// Whether `part` lies within `region`, given a test for equal indices.
bool Contains(const Cell& region, const Cell& part,
              absl::FunctionRef<bool(const Size&, const Size&)> equal) {
  if (region.buffer != part.buffer) return false;
  for (size_t i = 0; i < region.indices.size(); ++i) {
    const Size& index = region.indices[i];
    const bool whole = index.atom() != nullptr && index.atom()->is_leaf() &&
                       std::ranges::count(region.open, index.last_index()) != 0;
    if (!whole && !equal(index, part.indices[i])) return false;
  }
  return true;
}

// Follows the parts of a step's result to their places in the accumulator, in the order in which
// lowering writes them.
class UpdateAnalysis {
 public:
  // With `overwrites`, a let of an updated array takes the place of the old one where it can.
  UpdateAnalysis(const Term& step, VarId accumulator, const Place& place, bool overwrites,
                 Fresh& fresh)
      : plan_{.step = step, .updates = {}}, may_overwrite_(overwrites), fresh_(fresh) {
    for (const Cell& cell : place) {
      Cell& own = whole_.emplace_back(Cell{MakeBuffer({}), {}, cell.open, cell.guards});
      for (const VarId placeholder : own.open) own.indices.push_back(Size::Index(placeholder));
    }
    Declare(accumulator, {whole_});
    Write(step, whole_, {});
  }

  // Nothing if a let was to overwrite a leaf that needs a copy. With `in_order`, the reads and
  // writes are known to happen in the order in which they stand.
  std::optional<StepPlan> Plan(std::span<const Node* const> loops, bool in_order) && {
    std::vector<Update>& updates = plan_.updates;
    updates.assign(whole_.size(), Update::kElementwise);
    for (const Touch& read : reads_) {
      Update& update = updates[LeafOf(read.cell)];
      const auto region = std::ranges::find_if(read.target, [&](const Cell& candidate) {
        return Contains(candidate, read.cell, std::equal_to<>());
      });
      if (region == read.target.end()) {
        const bool safe = update != Update::kIntoCopy && in_order && SeesNoChange(read);
        update = safe ? Update::kInPlace : Update::kIntoCopy;
      } else if (!region->open.empty()) {
        update = std::min(update, Update::kInPlace);
      }
    }
    if (!in_order) std::ranges::fill(updates, std::ranges::min(updates));
    const auto needs_copy = [&](size_t leaf) { return updates[leaf] == Update::kIntoCopy; };
    if (std::ranges::any_of(overwritten_, needs_copy)) return std::nullopt;
    plan_.reads_within =
        std::ranges::min(updates) != Update::kInPlace ||
        std::ranges::all_of(reads_, [&](const Touch& read) { return Exists(read, loops); });
    return std::move(plan_);
  }

 private:
  // A value that lies in the accumulator.
  struct Variable {
    Place place;
    size_t earlier_changes = 0;  // that are part of it
    // Those of the folds inside the step are not: each fold sees to its own reads.
    bool is_watched = true;
  };

  void Declare(VarId var, Variable variable) {
    variables_[var] = std::move(variable);
    summary_ |= SummaryBit(var);
  }

  size_t LeafOf(const Cell& cell) const {
    return std::ranges::find(whole_, cell.buffer, &Cell::buffer) - whole_.begin();
  }

  const Variable* VariableOf(const Term& path) const {
    const Term& root = RootOf(path);
    const auto found = root->op == Op::kVar ? variables_.find(root->var) : variables_.end();
    return found == variables_.end() ? nullptr : &found->second;
  }

  bool ReadsAccumulator(const Term& term) const {
    return std::ranges::any_of(variables_, [&](const auto& x) { return Mentions(term, x.first); });
  }

  Place Follow(const Term& path) const {
    if (!IsPathStep(path->op)) return VariableOf(path)->place;
    const Term& whole = path->args[0];
    if (path->op == Op::kAt) return At(Follow(whole), 0, path->sizes[0]);
    return (path->op == Op::kFst ? First : Second)(Follow(whole), whole->type);
  }

  // Whether the place that is being written has changed since the variable was made.
  bool IsOutdated(const Variable& variable, const Cell& cell, const Context& context) const {
    for (size_t i = variable.earlier_changes; i < context.own_changes; ++i) {
      if (changes_[i].cell.buffer == cell.buffer) return true;
    }
    return context.repeats;
  }

  // With `if_outdated`, it is no read unless it has to bring back what has changed.
  void ReadPath(const Term& path, const Place& target, const Context& context,
                bool if_outdated = false) {
    const Variable& variable = *VariableOf(path);
    for (Cell& cell : variable.is_watched ? Follow(path) : Place()) {
      const bool is_outdated = IsOutdated(variable, cell, context);
      if (LeafOf(cell) == whole_.size() || (if_outdated && !is_outdated)) continue;
      reads_.push_back({std::move(cell), context, is_outdated ? Place() : target, changes_.size(),
                        variable.earlier_changes});
    }
  }

  void Read(const Term& term, const Place& target, const Context& context) {
    if ((term->summary.variables & summary_) == 0) return;
    if (VariableOf(term) != nullptr) return ReadPath(term, target, context);
    if (term->op == Op::kCall) return Read(term->args[0], target, context);
    for (size_t i = 0; i < term->args.size(); ++i) {
      const bool enters = BindsIndex(term->op) && i + 1 == term->args.size();
      Read(term->args[i], target,
           enters               ? context.Inside(*term)
           : Branches(term->op) ? context.InBranch(*term, i)
                                : context);
    }
  }

  void Change(const Place& place, const Context& context) {
    for (const Cell& cell : place) changes_.push_back({cell, context});
  }

  // The context of what is written over `term` in the same place.
  Context WriteFirst(const Term& term, const Place& place, Context context) {
    const size_t before = changes_.size();
    Write(term, place, context);
    if (changes_.size() > before) context.own_changes = changes_.size();
    return context;
  }

  void Write(const Term& term, const Place& place, const Context& context) {
    if (VariableOf(term) != nullptr && std::ranges::equal(Follow(term), place, Same)) {
      ReadPath(term, {}, context, /*if_outdated=*/true);
    } else if (term->op == Op::kLet) {
      WriteLet(*term, place, context);
    } else if (term->op == Op::kIf) {
      Read(term->args[0], place, context);
      for (const size_t arg : {1, 2}) Write(term->args[arg], place, context.InBranch(*term, arg));
    } else if (!term->type.HasArray()) {
      Read(term, place, context);
      Change(place, context);
    } else if (term->op == Op::kPick) {
      Read(term->args[0], place, context);
      Write(term->body(), place, context.Inside(*term));
    } else if (term->op == Op::kCall) {
      Write(term->args[0], place, context);
    } else if (term->op == Op::kUpdate) {
      WriteUpdate(*term, place, context);
    } else if (Rearranges(term->op) && ReadsAccumulator(term)) {
      for (size_t i = 0; i < term->args.size(); ++i) {
        Write(term->args[i], PlaceOfArgument(*term, i, place, fresh_), context);
      }
    } else if (term->op == Op::kGenerate || term->op == Op::kTiles) {
      Write(term->body(), PlaceOfStep(*term, place, Size::Index(term->bound())),
            context.Inside(*term));
    } else if (term->op == Op::kFold && HasUpdateBesideScans(term)) {
      Context inside = WriteFirst(term->args[0], place, context).Inside(*term);
      inside.repeats = true;
      Declare(term->accumulator(), {.place = place, .is_watched = false});
      Write(term->body(), place, inside);
    } else if (term->op == Op::kFold && !ReadsAccumulator(term->body())) {
      Write(term->args[0], place, context);
      Change(place, context);
    } else {
      Change(place, context);
      Read(term, {}, context);
    }
  }

  // A scalar is computed before its array is written, and a row after.
  void WriteUpdate(const Node& update, const Place& place, const Context& context) {
    const Term& value = update.args[1];
    const Place element = At(place, 0, update.sizes[0]);
    if (value->type.HasArray())
      return Write(value, element, WriteFirst(update.args[0], place, context));
    Read(value, place, context);
    Write(update.args[0], place, context);
    Change(element, context);
  }

  // Whether `base` may be overwritten by what is on its way to `place`.
  bool CanOverwrite(const Term& base, const Place& place, const Place& taken,
                    const Context& context) const {
    const Variable* variable = base->type.HasArray() ? VariableOf(base) : nullptr;
    if (variable == nullptr || variable->is_watched == context.repeats) return false;
    return std::ranges::all_of(Follow(base), [&](const Cell& cell) {
      const auto holds_it = [&](const Cell& x) { return Contains(x, cell, std::equal_to<>()); };
      return std::ranges::any_of(place, holds_it) && !LiesIn(taken, cell.buffer);
    });
  }

  void WriteLet(const Node& let, const Place& place, const Context& context) {
    const Term& value = let.args[0];
    Place home;
    std::vector<bool> taken;
    if (may_overwrite_ && value->type.HasArray() && HasUpdateBesideScans(value)) {
      for (const Term& base : BasesOf(value)) {
        taken.push_back(CanOverwrite(base, place, home, context));
        std::ranges::move(taken.back() ? Follow(base) : Elsewhere(base->type, fresh_),
                          std::back_inserter(home));
      }
    }
    if (std::ranges::count(taken, true) == 0) {
      Read(value, place, context);
      return Write(let.body(), place, context);
    }
    const Context after = WriteFirst(value, home, context);
    if (!context.repeats) {
      plan_.takeovers[&let] = std::move(taken);
      for (const Cell& cell : home) {
        if (LeafOf(cell) < whole_.size()) overwritten_.push_back(LeafOf(cell));
      }
    }
    Declare(let.bound(), {std::move(home), changes_.size(), !context.repeats});
    Write(let.body(), place, after);
  }

  static bool Exists(const Touch& read, std::span<const Node* const> loops) {
    if (read.cell.guards.empty()) return true;
    Facts facts;
    for (const Node* loop : loops) EnterLoop(facts, *loop);
    for (const Node* loop : read.context.loops) EnterLoop(facts, *loop);
    for (const Size& margin : read.context.margins) facts.Assume(margin);
    return std::ranges::all_of(read.cell.guards,
                               [&](const Size& guard) { return facts.ProvesNonNegative(guard); });
  }

  bool SeesNoChange(const Touch& read) {
    for (size_t i = read.own_changes; i < changes_.size(); ++i) {
      const Touch& change = changes_[i];
      const std::vector<const Node*>& loops = change.context.loops;
      const bool comes_later =
          i >= read.earlier_changes &&
          (loops.empty() || std::ranges::count(read.context.loops, loops[0]) == 0);
      if (change.cell.buffer != read.cell.buffer || comes_later) continue;
      if (++compared_ > kMostPairsCompared || !AreApart(read, change)) return false;
    }
    return true;
  }

  // One occasion of a touch, under indices of its own, whose ranges `facts` are told.
  Touch Suppose(Touch touch, Facts& facts) {
    absl::flat_hash_map<VarId, VarId> renamed;
    const auto rename = [&](Size& size) {
      size = size.Substitute([&](const Atom& leaf) -> std::optional<Size> {
        const auto found = renamed.find(leaf.last_index);
        return found == renamed.end() ? std::nullopt : std::optional(Size::Index(found->second));
      });
    };
    for (const Node* loop : touch.context.loops) {
      Size count = loop->count();
      rename(count);
      facts.EnterLoop(renamed[loop->bound()] = fresh_(), count);
    }
    for (Cell& cell : touch.target) std::ranges::for_each(cell.indices, rename);
    std::ranges::for_each(touch.context.margins, rename);
    for (const VarId placeholder : touch.cell.open) renamed[placeholder] = fresh_();
    std::ranges::for_each(touch.cell.indices, rename);
    return touch;
  }

  // Whether the two can meet in an element only if that is the one that the read helps to compute.
  bool AreApart(const Touch& any_read, const Touch& any_change) {
    Facts facts;
    const Touch read = Suppose(any_read, facts);
    for (const Size& margin : read.context.margins) facts.Assume(margin);
    Touch change = Suppose(any_change, facts);
    for (size_t i = 0; i < read.cell.indices.size(); ++i) {
      const Size gap = read.cell.indices[i] - change.cell.indices[i];
      if (facts.ProvesLess(gap, 0) || facts.ProvesLess(0, gap)) return true;
      facts.Assume(gap);
      facts.Assume(-gap);
      // Where the element is changed, in terms of the read.
      const VarId last = gap.last_index();
      if (const auto linear = gap.LinearIn(last);
          last >= 0 && linear && linear->coefficient == -1) {
        for (Size& margin : change.context.margins) margin = margin.Substitute(last, linear->rest);
      }
    }
    for (const Size& margin : change.context.margins) facts.Assume(margin);
    const auto is_broken = [&](const Size& margin) { return facts.ProvesLess(margin, 0); };
    const auto equal = [&](const Size& a, const Size& b) {
      return facts.ProvesLessEqual(a, b) && facts.ProvesLessEqual(b, a);
    };
    return std::ranges::any_of(change.context.margins, is_broken) ||
           std::ranges::any_of(read.target,
                               [&](const Cell& cell) { return Contains(cell, read.cell, equal); });
  }

  StepPlan plan_;
  bool may_overwrite_;
  Fresh& fresh_;
  Place whole_;
  absl::flat_hash_map<VarId, Variable> variables_;
  uint64_t summary_ = 0;             // of those
  std::vector<size_t> overwritten_;  // the leaves that lets take
  std::vector<Touch> reads_;
  std::vector<Touch> changes_;
  int compared_ = 0;
};

Term WithValuesAside(const Term& step, Fresh& fresh);

// Pairs and updates with variables for their scalars and new rows, which are added to `values`.
Term WithoutValues(const Term& part, std::vector<std::pair<VarId, Term>>& values, Fresh& fresh) {
  const auto variable = [&](const Term& value) {
    return MakeVar(values.emplace_back(fresh(), value).first, value->type);
  };
  const auto inner = [&](const Term& x) { return WithoutValues(x, values, fresh); };
  if (!part->type.HasArray()) return variable(part);
  if (part->op != Op::kPair && part->op != Op::kUpdate) return WithValuesAside(part, fresh);
  const Term& value = part->args[1];
  const bool is_row = part->op == Op::kUpdate && value->type.HasArray() &&
                      !(IsPath(part->args[0]) && value->op == Op::kUpdate);
  if (!is_row) return MapArgs(part, inner);
  return WithArgs(part, {inner(part->args[0]), variable(MakeOp(Op::kStore, {value}))});
}

// `step` with the values of its updates, and the scalars beside them, computed before anything is
// changed.
Term WithValuesAside(const Term& step, Fresh& fresh) {
  if (step->op == Op::kFold || (!step->type.HasArray() && step->op != Op::kLambda)) return step;
  if (step->op != Op::kPair && step->op != Op::kUpdate) {
    return MapArgs(step, [&](const Term& arg) { return WithValuesAside(arg, fresh); });
  }
  std::vector<std::pair<VarId, Term>> values;
  Term rest = WithoutValues(step, values, fresh);
  for (const auto& [var, value] : values) {
    rest = MakeLet(var, value, rest, value->type.HasArray() ? "row" : "");
  }
  return rest;
}

}  // namespace

std::vector<Term> BasesOf(const Term& value) {
  if (value->op == Op::kUpdate || value->op == Op::kFold) return BasesOf(value->args[0]);
  if (value->op == Op::kIf) return BasesOf(value->args[1]);
  if (value->op == Op::kLet || value->op == Op::kPick) {
    std::vector<Term> bases = BasesOf(value->body());
    const auto is_inner = [&](const Term& base) { return Mentions(base, value->bound()); };
    return std::ranges::any_of(bases, is_inner) ? std::vector{value} : bases;
  }
  if (value->op != Op::kPair) return {value};
  std::vector<Term> bases = BasesOf(value->args[0]);
  std::ranges::move(BasesOf(value->args[1]), std::back_inserter(bases));
  return bases;
}

StepPlan PlanStep(const Term& step, VarId variable, const Place& place,
                  std::span<const Node* const> loops, Fresh& fresh) {
  const auto plan = [&](const Term& term, bool overwrites) {
    return UpdateAnalysis(term, variable, place, overwrites, fresh)
        .Plan(loops, !HasDeviceLoop(term));
  };
  const auto copies = [](const StepPlan& x) {
    return std::ranges::count(x.updates, Update::kIntoCopy);
  };
  const auto best_for = [&](const Term& term) {
    std::optional<StepPlan> found = plan(term, true);
    return found ? *std::move(found) : plan(term, false).value_or(StepPlan());
  };
  StepPlan as_written = best_for(step);
  if (copies(as_written) == 0 || !HasUpdate(step)) return as_written;
  StepPlan aside = best_for(WithValuesAside(step, fresh));
  return copies(aside) < copies(as_written) ? aside : as_written;
}

}  // namespace sketchsat::ir
