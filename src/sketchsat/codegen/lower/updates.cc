#include "sketchsat/codegen/lower/updates.h"

#include <algorithm>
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
  UpdateAnalysis(const Node& fold, Fresh& fresh) : accumulator_(fold.accumulator()), fresh_(fresh) {
    for (Leaf& leaf : Leaves(fold.type)) {
      whole_.push_back(WholeBuffer(MakeBuffer({.shape = std::move(leaf.shape)}), fresh));
    }
    Write(fold.body(), whole_, {});
  }

  // With `in_order`, the reads and writes are known to happen in the order in which they stand.
  std::vector<Update> Updates(bool in_order) {
    std::vector<Update> updates(whole_.size(), Update::kElementwise);
    for (const Touch& read : reads_) {
      Update& update =
          updates[std::ranges::find(whole_, read.cell.buffer, &Cell::buffer) - whole_.begin()];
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
    return updates;
  }

 private:
  bool IsAccumulator(const Term& root) const {
    return root->op == Op::kVar && root->var == accumulator_;
  }

  Place Follow(const Term& path) const {
    if (!IsPathStep(path->op)) return whole_;
    const Term& whole = path->args[0];
    if (path->op == Op::kAt) return At(Follow(whole), 0, path->sizes[0]);
    return (path->op == Op::kFst ? First : Second)(Follow(whole), whole->type);
  }

  void Read(const Term& term, const Place& target, const Context& context) {
    if (!MayRead(*term, accumulator_)) return;
    if (IsAccumulator(RootOf(term))) {
      for (Cell& cell : Follow(term))
        reads_.push_back({std::move(cell), context, target, changes_.size()});
      return;
    }
    for (size_t i = 0; i < term->args.size(); ++i) {
      const bool enters = IsIndexLoop(term->op) && i + 1 == term->args.size();
      Read(term->args[i], target,
           enters               ? context.Inside(*term)
           : Branches(term->op) ? context.InBranch(*term, i)
                                : context);
    }
  }

  void Change(const Place& place, const Context& context) {
    for (const Cell& cell : place) changes_.push_back({cell, context});
  }

  void Write(const Term& term, const Place& place, const Context& context) {
    if (IsAccumulator(RootOf(term)) && std::ranges::equal(Follow(term), place, Same)) return;
    if (term->op == Op::kLet) {
      Read(term->args[0], place, context);
      Write(term->body(), place, context);
    } else if (term->op == Op::kIf) {
      Read(term->args[0], place, context);
      for (const size_t arg : {1, 2}) Write(term->args[arg], place, context.InBranch(*term, arg));
    } else if (!term->type.HasArray()) {
      Read(term, place, context);
      Change(place, context);
    } else if (Rearranges(term->op) && Mentions(term, accumulator_)) {
      for (size_t i = 0; i < term->args.size(); ++i) {
        Write(term->args[i], PlaceOfArgument(*term, i, place, fresh_), context);
      }
    } else if (term->op == Op::kGenerate || term->op == Op::kTiles) {
      Write(term->body(), PlaceOfStep(*term, place, Size::Index(term->bound())),
            context.Inside(*term));
    } else if (term->op == Op::kFold && !Mentions(term->body(), accumulator_)) {
      Write(term->args[0], place, context);
      Change(place, context);
    } else {
      Change(place, context);
      Read(term, {}, context);
    }
  }

  bool SeesNoChange(const Touch& read) {
    for (size_t i = 0; i < changes_.size(); ++i) {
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

  VarId accumulator_;
  Fresh& fresh_;
  Place whole_;
  std::vector<Touch> reads_;
  std::vector<Touch> changes_;
  int compared_ = 0;
};

}  // namespace

std::vector<Update> UpdatesOf(const Node& fold, Fresh& fresh) {
  return UpdateAnalysis(fold, fresh).Updates(!HasDeviceLoop(fold));
}

}  // namespace sketchsat::ir
