#include "sketchsat/schedule/loops/staging.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"

namespace sketchsat::loops {
namespace {

Facts FactsAt(const Read& read) {
  Facts facts;
  for (const Node* loop : read.loops) EnterLoop(facts, *loop);
  for (const Node* test : read.tests) AssumeTrue(facts, *test);
  return facts;
}

bool InSamePlace(const Read& a, const Read& b) { return a.loops == b.loops && a.tests == b.tests; }

// An index without the min and max that keep it within `length`.
Size Unclamped(const Size& index, const Size& length) {
  const Size within =
      WithoutOperand(Atom::Kind::kMax, WithoutOperand(Atom::Kind::kMin, index, length - 1), 0);
  return within == index ? index : Unclamped(within, length);
}

// One index of one read.
struct Access {
  Size index;
  std::vector<VarId> inner;
  const Read* read;
  const Facts* facts;
};

// The bounds on one side that hold for all of the accesses.
std::vector<Size> CommonBounds(std::span<const Access> accesses, bool upper) {
  std::vector<std::vector<Size>> own;
  std::vector<Size> bounds;
  for (const Access& access : accesses) {
    own.push_back(upper ? access.facts->UpperBounds(access.index, access.inner)
                        : access.facts->LowerBounds(access.index, access.inner));
    for (const Size& bound : own.back()) {
      if (std::ranges::count(bounds, bound) == 0) bounds.push_back(bound);
    }
  }
  for (size_t i = 0; i < accesses.size(); ++i) {
    std::erase_if(bounds, [&](const Size& bound) {
      const auto is_within = [&](const Size& size) {
        return accesses[i].facts->ProvesNonNegative(upper ? bound - size : size - bound);
      };
      return std::ranges::none_of(own[i], is_within) && !is_within(accesses[i].index);
    });
  }
  return bounds;
}

std::vector<Window> WindowsAt(std::span<const Read> reads, std::span<const Facts> facts,
                              size_t dimension, const Size& length) {
  std::vector<Access> accesses;
  bool clamped = false;
  for (size_t i = 0; i < reads.size(); ++i) {
    if (dimension >= reads[i].indices.size()) return {{0, length}};
    const Size& index = reads[i].indices[dimension];
    Access access{Unclamped(index, length), {}, &reads[i], &facts[i]};
    clamped |= access.index != index;
    for (const Node* loop : reads[i].loops) access.inner.push_back(loop->bound());
    const auto same = [&](const Access& other) {
      return other.index == access.index && InSamePlace(*other.read, reads[i]);
    };
    if (std::ranges::none_of(accesses, same)) accesses.push_back(std::move(access));
  }
  std::vector<Window> windows;
  const auto add = [&](const Window& window) {
    const auto same = [&](const Window& other) { return other.extent == window.extent; };
    if (window.extent.last_index() < 0 && std::ranges::none_of(windows, same)) {
      windows.push_back(window);
    }
  };
  const std::vector<Size> lasts = CommonBounds(accesses, true);
  for (const Size& first : CommonBounds(accesses, false)) {
    // An extent is part of a type, so it must not be negative even if no loop runs.
    for (const Size& last : lasts) {
      if (Facts().ProvesNonNegative(last - first + 1)) add({first, last - first + 1, clamped});
    }
  }
  add({0, length});
  // Which is tightest may depend on the sizes, so they are taken to be large and the params small.
  std::ranges::stable_sort(windows, {}, [](const Window& window) {
    return window.extent.Evaluate(
        [](const Atom& leaf) { return leaf.kind == Atom::Kind::kParam ? 7 : 10'007; });
  });
  return windows;
}

class Stager {
 public:
  Stager(const Term& array, const Staging& staging, Fresh& fresh)
      : array_(array), shape_(array->type.shape()), staging_(staging), fresh_(fresh) {}

  Term Fill() {
    std::vector<Size> offsets(shape_.size(), 0);
    std::vector<Size> spans;
    std::vector<Size> limits;
    for (size_t i = 0; i < shape_.size(); ++i) {
      const Window& window = staging_.windows[i];
      spans.push_back(window.extent);
      limits.push_back(window.clamped ? window.extent
                                      : Min(window.extent, shape_[i] - window.start));
    }
    std::vector<std::pair<Head, VarId>> nest;
    for (size_t i = 0; i < staging_.loops.size(); ++i) {
      const auto& [dimension, step, loop] = staging_.loops[i];
      const Op op = step.constant() != 1 && IsFlat(i) ? Op::kTiles : Op::kGenerate;
      nest.push_back(
          {{.op = op, .sizes = {spans[dimension], step, limits[dimension]}, .loop = loop},
           fresh_()});
      const Size start = step * Size::Index(nest.back().second);
      offsets[dimension] = offsets[dimension] + start;
      spans[dimension] = step;
      const bool even = DivideMonomials(limits[dimension], step).remainder.constant() == 0;
      limits[dimension] = even ? step : Min(step, limits[dimension] - start);
    }
    Term fill = Element(offsets);
    for (size_t i = nest.size(); i-- > 0;) fill = MakeLoop(nest[i].first, nest[i].second, fill);
    return MakeTyped({.op = Op::kStore, .space = staging_.space}, {fill});
  }

  // What `read` reads, from the buffer.
  Term FromBuffer(const Term& buffer, const Read& read) {
    std::vector<Size> offsets;
    for (size_t i = 0; i < read.indices.size(); ++i) {
      const Window& window = staging_.windows[i];
      const Size& index = read.indices[i];
      offsets.push_back((window.clamped ? Unclamped(index, shape_[i]) : index) - window.start);
    }
    return Follow(read.path, offsets.size(), At(buffer, offsets, FactsAt(read)), fresh_);
  }

 private:
  // Whether the pieces of a dimension from this one on stand side by side. They then share one
  // dimension of the buffer, which windows can slide over without division.
  bool IsFlat(size_t first) const {
    const std::vector<FillLoop>& loops = staging_.loops;
    for (size_t i = first; i < loops.size() && loops[i].dimension == loops[first].dimension; ++i) {
      if (loops[i].step.constant() == 1) return true;
    }
    return false;
  }

  Term Element(std::span<const Size> offsets) {
    std::vector<Size> indices;
    Term inside;
    const auto require = [&](const Size& a, const Size& b) {
      if (Facts().ProvesLessEqual(a, b)) return;
      const Term test = MakeOp(Op::kLe, {MakeSize(a), MakeSize(b)});
      inside = inside ? MakeOp(Op::kAnd, {inside, test}) : test;
    };
    for (size_t i = 0; i < offsets.size(); ++i) {
      const Window& window = staging_.windows[i];
      const Size index = window.start + offsets[i];
      indices.push_back(window.clamped ? Min(Max(index, 0), shape_[i] - 1) : index);
      require(window.clamped ? 1 : 0, window.clamped ? shape_[i] : index);
      // A loop's limit sees to the other end.
      if (!window.clamped && offsets[i].constant()) require(index + 1, shape_[i]);
    }
    const Term element = MakeAt(array_, indices);
    return inside ? MakeOp(Op::kIf, {inside, element, ZeroOf(element->type, fresh_)}) : element;
  }

  Term At(const Term& buffer, std::vector<Size> offsets, const Facts& facts) {
    if (offsets.size() < shape_.size()) {
      const auto element = [&](const Size& index) {
        offsets.push_back(index);
        return At(buffer, offsets, facts);
      };
      return Tabulate(shape_[offsets.size()], fresh_, element, {.auxiliary = true});
    }
    std::vector<Size> indices;
    for (size_t i = 0; i < staging_.loops.size(); ++i) {
      const Size& step = staging_.loops[i].step;
      Size& offset = offsets[staging_.loops[i].dimension];
      if (step.constant() == 1) {
        // A further piece of this dimension has one element.
        indices.push_back(std::exchange(offset, 0));
      } else if (!IsFlat(i)) {
        indices.push_back(facts.Simplify(FloorDiv(offset, step)));
        offset = facts.Simplify(Mod(offset, step));
      }
    }
    const Term read = MakeAt(buffer, indices);
    return indices.empty() || staging_.label.empty() ? read : WithLabel(read, staging_.label);
  }

  const Term& array_;
  std::vector<Size> shape_;
  const Staging& staging_;
  Fresh& fresh_;
};

// `term` with the first of the `reads` that are left replaced, in the order in which they stand.
Term Redirect(const Term& term, std::span<const Read>& reads, std::vector<const Node*>& loops,
              absl::FunctionRef<Term(const Read&)> change) {
  if (reads.empty()) return term;
  if (term == reads[0].path && loops == reads[0].loops) {
    const Read& read = reads[0];
    reads = reads.subspan(1);
    return change(read);
  }
  if (IsPath(term)) return term;
  return MapArgs(term, [&](const Term& arg) {
    const bool repeats = IsIndexLoop(term->op) && arg == term->args.back();
    if (repeats) loops.push_back(term.get());
    Term changed = Redirect(arg, reads, loops, change);
    if (repeats) loops.pop_back();
    return changed;
  });
}

}  // namespace

std::vector<std::vector<Window>> WindowsOf(std::span<const Read> reads) {
  std::vector<Facts> facts;
  facts.reserve(reads.size());
  for (size_t i = 0; i < reads.size(); ++i) {
    facts.push_back(i > 0 && InSamePlace(reads[i], reads[i - 1]) ? facts.back()
                                                                 : FactsAt(reads[i]));
  }
  std::vector<std::vector<Window>> windows;
  for (const Size& length : RootOf(reads[0].path)->type.shape()) {
    windows.push_back(WindowsAt(reads, facts, windows.size(), length));
  }
  return windows;
}

Term Stage(const Term& scope, std::span<const Read> reads, const Staging& staging, Fresh& fresh) {
  Stager stager(RootOf(reads[0].path), staging, fresh);
  const Term fill = stager.Fill();
  const Term buffer = MakeVar(fresh(), fill->type);
  std::vector<const Node*> loops;
  const Term body = Redirect(scope, reads, loops,
                             [&](const Read& read) { return stager.FromBuffer(buffer, read); });
  return MakeLet(buffer->var, fill, body, staging.name);
}

}  // namespace sketchsat::loops
