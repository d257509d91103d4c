#include "sketchsat/schedule/loops/staging.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat::loops {
namespace {

Facts FactsAt(const Read& read) {
  Facts facts;
  for (const Node* loop : read.loops) EnterLoop(facts, *loop);
  for (const Node* test : read.tests) AssumeTrue(facts, *test);
  return facts;
}

bool InSamePlace(const Read& a, const Read& b) { return a.loops == b.loops && a.tests == b.tests; }

using Ends = Window::Ends;

// One index of one read.
struct Access {
  Size index;
  std::vector<VarId> inner;
  const Read* read;
  const Facts* facts;
  bool was_confined = false;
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

// How far an index gets from `start` as the inner loops run, by trying it for some outer indices.
std::optional<int64_t> GuessReach(const Access& access, const Size& start) {
  constexpr int64_t kOuterValues = 16;
  constexpr int64_t kLargeSize = 1 << 20;
  Size distance = access.index - start;
  for (const Node* loop : access.read->loops)
    distance = distance.Substitute(loop->bound(), loop->trips() - 1);
  int64_t reach = 0;
  for (int64_t outer = 0; outer < kOuterValues; ++outer) {
    const std::optional<int64_t> value =
        distance.Evaluate([&](const Atom& leaf) -> std::optional<int64_t> {
          if (leaf.kind == Atom::Kind::kParam) return std::nullopt;
          return leaf.kind == Atom::Kind::kIndex ? outer : kLargeSize;
        });
    if (!value || *value >= kLargeSize / 2) return std::nullopt;
    reach = std::max(reach, *value);
  }
  return reach;
}

// The prover bounds inner indices first, which loses how two clamps hang together. This peels their
// minima and maxima off first, to a few levels.
bool ProvesInEachCase(const Facts& facts, const Size& claim, int levels = 8) {
  if (facts.ProvesNonNegative(claim)) return true;
  if (levels == 0) return false;
  const auto proves = [&](const Size& each) { return ProvesInEachCase(facts, each, levels - 1); };
  if (const std::vector<Size> cases = Conjuncts(claim); !cases.empty()) {
    return std::ranges::all_of(cases, proves);
  }
  return std::ranges::any_of(claim.monomials(), [&](const Monomial& monomial) {
    const Size rest = claim - monomial.ToSize();
    return std::ranges::any_of(Disjuncts(monomial.ToSize()),
                               [&](const Size& x) { return proves(rest + x); });
  });
}

// A window for indices with a clamp or a quotient inside, whose two ends do not differ by a
// constant although they are never far apart. Its extent is guessed, and then proved.
std::optional<Window> SlidingWindow(std::span<const Access> accesses) {
  for (const Access& first : accesses) {
    Size start = first.index;
    for (const VarId inner : first.inner) start = start.Substitute(inner, 0);
    if (start.last_index() < 0) continue;
    int64_t reach = 0;
    const auto starts_there = [&](const Access& access) {
      const std::optional<int64_t> guess = GuessReach(access, start);
      reach = std::max(reach, guess.value_or(0));
      return guess && ProvesInEachCase(*access.facts, access.index - start);
    };
    const auto ends_there = [&](const Access& x) {
      return ProvesInEachCase(*x.facts, start + reach - x.index);
    };
    if (std::ranges::all_of(accesses, starts_there) && std::ranges::all_of(accesses, ends_there)) {
      return Window{start, reach + 1};
    }
  }
  return std::nullopt;
}

// The distinct indices of the reads in one dimension, rid of what confines them at these `ends`.
// None if a read takes the dimension whole.
std::vector<Access> AccessesAt(std::span<const Read> reads, std::span<const Facts> facts,
                               size_t dimension, const Size& length, Ends ends) {
  std::vector<Access> accesses;
  for (size_t i = 0; i < reads.size(); ++i) {
    if (dimension >= reads[i].indices.size()) return {};
    const Size& index = reads[i].indices[dimension];
    Access access{Unconfined(index, length, ends), {}, &reads[i], &facts[i]};
    access.was_confined = access.index != index;
    for (const Node* loop : reads[i].loops) access.inner.push_back(loop->bound());
    const auto same = [&](const Access& other) {
      return other.index == access.index && other.was_confined == access.was_confined &&
             InSamePlace(*other.read, reads[i]);
    };
    if (std::ranges::none_of(accesses, same)) accesses.push_back(std::move(access));
  }
  return accesses;
}

// The windows whose two ends differ by a size.
std::vector<Window> BoundedWindows(std::span<const Access> accesses, Ends ends) {
  if (std::ranges::none_of(accesses, &Access::was_confined)) {
    if (ends == Ends::kWrapped) return {};
    ends = Ends::kNone;
  }
  std::vector<Window> windows;
  const std::vector<Size> lasts = CommonBounds(accesses, true);
  for (const Size& first : CommonBounds(accesses, false)) {
    // An extent is part of a type, so it must not be negative even if no loop runs.
    for (const Size& last : lasts) {
      const Size extent = last - first + 1;
      if (extent.last_index() < 0 && Facts().ProvesNonNegative(extent))
        windows.push_back({first, extent, ends});
    }
  }
  return windows;
}

std::vector<Window> WindowsAt(std::span<const Read> reads, std::span<const Facts> facts,
                              size_t dimension, const Size& length) {
  const auto accesses = [&](Ends ends) {
    return AccessesAt(reads, facts, dimension, length, ends);
  };
  std::vector<Window> windows;
  const auto add = [&](const Window& window) {
    if (std::ranges::count(windows, window.extent, &Window::extent) == 0) windows.push_back(window);
  };
  std::ranges::for_each(BoundedWindows(accesses(Ends::kClamped), Ends::kClamped), add);
  add({0, length});
  for (const Window& window : BoundedWindows(accesses(Ends::kWrapped), Ends::kWrapped)) {
    // Going round more than once would hold elements twice.
    if (!Facts().ProvesLessEqual(length, window.extent)) add(window);
  }
  if (std::ranges::none_of(windows, [](const Window& x) { return x.start.last_index() >= 0; })) {
    const std::optional<Window> window = SlidingWindow(accesses(Ends::kNone));
    if (window && !Facts().ProvesLessEqual(length, window->extent)) add(*window);
  }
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
      limits.push_back(window.ends == Ends::kNone ? Min(window.extent, shape_[i] - window.start)
                                                  : window.extent);
    }
    std::vector<std::pair<Head, VarId>> nest;
    for (size_t i = 0; i < staging_.loops.size(); ++i) {
      const auto& [dimension, step, loop] = staging_.loops[i];
      const Op op = step.constant() != 1 && IsFlat(i) ? Op::kTiles : Op::kGenerate;
      nest.push_back(
          {{.op = op, .sizes = {spans[dimension], step, limits[dimension]}, .loop = loop},
           fresh_()});
      const VarId index = nest.back().second;
      offsets[dimension] = offsets[dimension] + step * Size::Index(index);
      spans[dimension] = step;
      limits[dimension] = LimitInTile(limits[dimension], step, index);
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
      offsets.push_back(Unconfined(read.indices[i], shape_[i], window.ends) - window.start);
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
      const Term test = AtMost(a, b);
      inside = inside ? MakeOp(Op::kAnd, {inside, test}) : test;
    };
    for (size_t i = 0; i < offsets.size(); ++i) {
      const Window& window = staging_.windows[i];
      const Size index = window.start + offsets[i];
      if (window.ends == Ends::kNone) {
        indices.push_back(index);
        require(0, index);
        // Where there is a loop, its limit guards the other end.
        if (offsets[i].constant()) require(index + 1, shape_[i]);
      } else {
        indices.push_back(window.ends == Ends::kWrapped ? Mod(index, shape_[i])
                                                        : Min(Max(index, 0), shape_[i] - 1));
        require(1, shape_[i]);
      }
    }
    Term element = MakeAt(array_, indices);
    if (staging_.converted) {
      element = MakeTyped({.op = Op::kCast, .type = *staging_.converted},
                          {indices.empty() ? element : WithLabel(element, staging_.label)});
    }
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
// With a `cast`, it replaces the casts of them to that type instead.
Term Redirect(const Term& term, std::span<const Read>& reads, std::vector<const Node*>& loops,
              std::optional<Scalar> cast, absl::FunctionRef<Term(const Read&)> change) {
  if (reads.empty()) return term;
  const bool is_cast = cast && term->op == Op::kCast && term->type == *cast;
  if ((is_cast ? term->args[0] : term) == reads[0].path && loops == reads[0].loops) {
    const Read& read = reads[0];
    reads = reads.subspan(1);
    return is_cast || !cast ? change(read) : term;
  }
  if (IsPath(term)) return term;
  return MapArgs(term, [&](const Term& arg) {
    const bool repeats = BindsIndex(term->op) && arg == term->args.back();
    if (repeats) loops.push_back(term.get());
    Term changed = Redirect(arg, reads, loops, cast, change);
    if (repeats) loops.pop_back();
    return changed;
  });
}

}  // namespace

Size Unconfined(const Size& index, const Size& length, Window::Ends ends) {
  if (ends == Ends::kNone) return index;
  if (ends == Ends::kWrapped) {
    const Atom* atom = index.atom();
    const bool wraps =
        atom != nullptr && atom->kind == Atom::Kind::kMod && atom->operands[1] == length;
    return wraps ? atom->operands[0] : index;
  }
  const Size within =
      WithoutOperand(Atom::Kind::kMax, WithoutOperand(Atom::Kind::kMin, index, length - 1), 0);
  return within == index ? index : Unconfined(within, length, ends);
}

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

bool FillsItsWindows(const Staging& staging) {
  std::vector<Size> steps;
  for (const Window& window : staging.windows) steps.push_back(window.extent);
  for (const FillLoop& loop : staging.loops) {
    if (loop.dimension >= steps.size() || loop.step.constant().value_or(1) < 1) return false;
    steps[loop.dimension] = loop.step;
  }
  return std::ranges::count(steps, Size(1)) == std::ssize(steps);
}

Term Stage(const Term& scope, std::span<const Read> reads, const Staging& staging, Fresh& fresh) {
  Stager stager(RootOf(reads[0].path), staging, fresh);
  const Term fill = stager.Fill();
  const Term buffer = MakeVar(fresh(), fill->type);
  std::vector<const Node*> loops;
  const Type& whole = RootOf(reads[0].path)->type;
  const bool keeps_type = !staging.converted || whole.Below(whole.rank()) == *staging.converted;
  const Term body = Redirect(scope, reads, loops, keeps_type ? std::nullopt : staging.converted,
                             [&](const Read& read) { return stager.FromBuffer(buffer, read); });
  return MakeLet(buffer->var, fill, body, staging.name);
}

}  // namespace sketchsat::loops
