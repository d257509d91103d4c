// Computes arrays where they are read, as long as that adds no work.

#include <algorithm>
#include <utility>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/sharing.h"

namespace sketchsat {
namespace {

using Loops = std::span<const Node* const>;

// Adds each x of which both x/b and x%b are among the indices.
void AddDividends(std::vector<Size>& indices) {
  for (size_t round = indices.size(); round > 1; --round) {
    for (size_t i = 0; i < indices.size(); ++i) {
      const Atom* rest = indices[i].atom();
      if (rest == nullptr || rest->kind != Atom::Kind::kMod) continue;
      const Size dividend = rest->operands[0];
      if (std::ranges::count(indices, FloorDiv(dividend, rest->operands[1])) > 0) {
        indices[i] = dividend;
      }
    }
  }
}

// Whether `index` tells the value of `var`, whatever those of the other `unknown` are.
bool Determines(const Size& index, VarId var, std::span<const VarId> unknown, const Facts& facts) {
  const std::optional<Size::Linear> linear = index.LinearIn(var);
  if (!linear || linear->coefficient.constant() == 0) return false;
  Size start = linear->rest;
  for (const VarId other : unknown) start = start.Substitute(other, 0);
  const Size offset = linear->rest - start;
  return offset.constant() == 0 ||
         (facts.ProvesNonNegative(offset) && facts.ProvesLess(offset, linear->coefficient));
}

// Whether no two iterations of the loops give the same indices. The facts hold inside the loops.
bool Injective(std::vector<Size> indices, Loops loops, const Facts& facts) {
  AddDividends(indices);
  std::vector<VarId> unknown;
  for (const Node* loop : loops) {
    if (loop->trips().constant() != 1) unknown.push_back(loop->bound());
  }
  // A pick has one step, whatever its index is.
  const auto repeats = [&](const Node* loop) {
    return loop->op != Op::kPick && std::ranges::count(unknown, loop->bound()) > 0;
  };
  while (std::ranges::any_of(loops, repeats)) {
    const auto told = std::ranges::find_if(unknown, [&](VarId var) {
      return std::ranges::any_of(
          indices, [&](const Size& index) { return Determines(index, var, unknown, facts); });
    });
    if (told == unknown.end()) return false;
    unknown.erase(told);
  }
  return true;
}

// The indices that all reads share, and that are known inside the first `depth` of their loops.
Coordinates SharedIndices(std::span<const Read> reads, size_t depth) {
  Coordinates shared(reads[0].indices.begin(), reads[0].indices.end());
  for (const Read& read : reads) {
    shared.resize(std::min(shared.size(), read.indices.size()));
    for (size_t i = 0; i < shared.size(); ++i) {
      const bool later = std::ranges::any_of(Loops(read.loops).subspan(depth), [&](const Node* x) {
        return read.indices[i].Mentions(x->bound());
      });
      if (later || shared[i] != read.indices[i]) shared[i].reset();
    }
  }
  return shared;
}

// Whether `value` is an OpenCL kernel of its own, and read inside another.
bool WouldNestKernels(const Term& value, std::span<const Read> reads) {
  const auto launches = [](const Node& node) {
    return node.loop.kind == LoopKind::kGlobal || node.loop.kind == LoopKind::kWorkGroup;
  };
  const auto in_kernel = [&](const Read& read) {
    return std::ranges::any_of(read.loops, [&](const Node* loop) { return launches(*loop); });
  };
  return std::ranges::any_of(reads, in_kernel) && Any(value, launches);
}

class Fuser {
 public:
  Fuser(absl::FunctionRef<bool(const Node&)> is_kept, Fresh& fresh)
      : is_kept_(is_kept), fresh_(fresh) {}

  // Every binder of `term` must have a number of its own.
  Term Fuse(const Term& term) {
    if (term->op == Op::kLet) return FuseLet(term);
    return MapArgs(term, [&](const Term& arg) {
      const Facts::Scope scope(facts_);
      if (!BindsIndex(term->op) || arg != term->args.back()) return Fuse(arg);
      EnterLoop(facts_, *term);
      const size_t outer = updated_.size();
      if (term->op == Op::kFold && term->type.HasArray() && HasUpdateBesideScans(term))
        updated_.push_back(term->accumulator());
      Term fused = Fuse(arg);
      updated_.resize(outer);
      return fused;
    });
  }

 private:
  // It iterates rather than recurses, or a long pipeline would keep every version of itself alive.
  Term FuseLet(Term let) {
    while (let->op == Op::kLet) {
      if (IsUnreadLet(*let)) {
        let = Term(let->body());
        continue;
      }
      const Term value = Fuse(let->args[0]);
      const bool stays = value->op == Op::kStore || let->binds_operand || IsOvergrown(value) ||
                         (value->type.HasArray() ? is_kept_(*let) : !let->name.empty()) ||
                         PrecedesUpdate(*let, value);
      Term moved = stays ? nullptr : Move(*let, value);
      if (!moved) return MakeLetLike(*let, let->bound(), value, Fuse(let->body()));
      let = std::move(moved);
    }
    return Fuse(let);
  }

  // Whether `value` is computed from an accumulator that the let's body goes on to update. Further
  // in, it would need a copy of the whole of that.
  bool PrecedesUpdate(const Node& let, const Term& value) const {
    const auto is_read = [&](VarId accumulator) { return Mentions(value, accumulator); };
    return std::ranges::any_of(updated_, is_read) && !IsPath(value) &&
           !HasUpdateBesideScans(value) && HasUpdateBesideScans(let.body());
  }

  // The let with its value nearer to its readers, or null.
  Term Move(const Node& let, const Term& value) {
    const Term& body = let.body();
    if (IsCopy(value) || (value->type.is_array() && IsCheap(value))) {
      return InlineReads(body, let.bound(), value, fresh_);
    }
    Bindings lets(fresh_);
    if (IsBoundByParts(value->op)) {
      return lets.Around(InlineReads(body, let.bound(), lets.Bind(value), fresh_));
    }
    const std::vector<Read> reads = FindReads(body, let.bound());
    if (WouldNestKernels(value, reads)) return nullptr;
    if (Term inlined = reads.size() == 1 ? IntoOnlyRead(let, value, reads[0]) : nullptr) {
      return inlined;
    }
    if (const Term core = lets.Float(value); core != value && !core->loop.auxiliary) {
      return lets.Around(MakeLetLike(let, let.bound(), core, body));
    }
    return value->type.is_array() && !reads.empty() ? IntoSharedLoop(let, value, reads) : nullptr;
  }

  Term IntoOnlyRead(const Node& let, const Term& value, const Read& read) {
    // A whole array can stand in for its name, but a part of a pair would need the name again.
    const bool whole = read.path->nodes == std::ssize(read.indices) + 1;
    if (!whole && read.indices.empty()) return nullptr;
    const Facts::Scope scope(facts_);
    for (const Node* loop : read.loops) {
      if (loop->loop.auxiliary) return nullptr;
      EnterLoop(facts_, *loop);
    }
    if (!Injective(read.indices, read.loops, facts_)) return nullptr;
    const Term element = SliceIfFree(value, {read.indices.begin(), read.indices.end()}, fresh_);
    if (!element) return nullptr;
    return MapReads(let.body(), let.bound(), [&](const Term& path) {
      return Follow(path, read.indices.size(), element, fresh_);
    });
  }

  // Moves the let into the outermost loop in which each iteration has its own slice of the array.
  Term IntoSharedLoop(const Node& let, const Term& value, std::span<const Read> reads) {
    const Facts::Scope scope(facts_);
    const Loops loops = reads[0].loops;
    for (size_t depth = 0; depth <= loops.size(); ++depth) {
      const Node* loop = depth == 0 ? nullptr : loops[depth - 1];
      if (loop != nullptr) {
        const auto inside = [&](const Read& read) {
          return read.loops.size() >= depth && read.loops[depth - 1] == loop;
        };
        if (loop->loop.auxiliary || !std::ranges::all_of(reads, inside)) return nullptr;
        EnterLoop(facts_, *loop);
      }
      const Coordinates at = SharedIndices(reads, depth);
      if (!CanSlice(value->type, at, reads, depth)) continue;
      const Term slice = SliceIfFree(value, at, fresh_);
      if (!slice) continue;
      const Term narrowed = Narrowed(let, slice, at, loop == nullptr ? let.body() : loop->body());
      if (loop == nullptr) return narrowed;
      return ReplaceNode(let.body(), loop->body().get(), narrowed);
    }
    return nullptr;
  }

  bool CanSlice(const Type& type, const Coordinates& at, std::span<const Read> reads,
                size_t depth) const {
    const bool surely_read = std::ranges::any_of(
        reads, [&](const Read& read) { return !read.guarded && read.loops.size() == depth; });
    std::vector<Size> indices;
    for (size_t i = 0; i < at.size(); ++i) {
      if (!at[i]) continue;
      indices.push_back(at[i].value_or(0));
      const Size& length = type.Below(static_cast<int>(i)).length();
      if (!surely_read && !(facts_.ProvesNonNegative(indices.back()) &&
                            facts_.ProvesLess(indices.back(), length))) {
        return false;
      }
    }
    return !indices.empty() && Injective(indices, Loops(reads[0].loops).first(depth), facts_);
  }

  // `scope` under a let of `slice`, which its reads of the whole array now read.
  Term Narrowed(const Node& let, const Term& slice, const Coordinates& at, const Term& scope) {
    const Term part = MakeVar(fresh_(), slice->type);
    Term body = MapReads(scope, let.bound(), [&](const Term& path) {
      const std::vector<Size> indices = LeadingIndices(path);
      std::vector<Size> others;
      for (size_t i = 0; i < at.size(); ++i) {
        if (!at[i]) others.push_back(indices[i]);
      }
      return Follow(path, at.size(), MakeAt(part, others), fresh_);
    });
    return MakeLet(part->var, slice, std::move(body), slice->type.HasArray() ? let.name : "");
  }

  absl::FunctionRef<bool(const Node&)> is_kept_;
  Fresh& fresh_;
  Facts facts_;
  std::vector<VarId> updated_;  // the accumulators of the folds around that have updates
};

Term FuseUnless(const Term& term, absl::FunctionRef<bool(const Node&)> is_kept) {
  const bool movable = Any(term, [&](const Node& node) {
    return node.op == Op::kLet && node.args[0]->op != Op::kStore;
  });
  if (!movable) return loops::DropUnreadLets(term);
  Fresh fresh(term);
  const Term unique = Substitute(term, {}, fresh);
  const Term fused = Fuser(is_kept, fresh).Fuse(unique);
  return loops::DropUnreadLets(SimplifyIndices(fused));
}

}  // namespace

Term ToIndexForm(const Term& term) {
  return FuseUnless(ToUnfusedIndexForm(term), [](const Node& let) { return !let.name.empty(); });
}

Term FuseArrays(const Term& term) { return FuseArraysExcept(term, {}); }

Term FuseArraysExcept(const Term& term, std::span<const std::string> kept) {
  return FuseUnless(term, [&](const Node& let) { return std::ranges::count(kept, let.name) > 0; });
}

}  // namespace sketchsat
