#include "sketchsat/schedule/loops/sharing.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loop_id.h"

namespace sketchsat::loops {
namespace {

bool IsWholeLoop(const Node& loop) {
  return IsIndexLoop(loop.op) && loop.op != Op::kTiles && !loop.loop.auxiliary &&
         loop.step() == 1 && loop.limit() == loop.span();
}

// Guesses the indices at which an array's element is a given term, by comparing their sizes.
class IndexGuesser {
 public:
  explicit IndexGuesser(std::span<const VarId> indices) : indices_(indices), at_(indices.size()) {}

  const Coordinates& at() const { return at_; }

  bool Compare(const Node& element, const Node& term) {
    if (element.op != term.op || element.nodes != term.nodes ||
        element.args.size() != term.args.size()) {
      return false;
    }
    if (element.op == Op::kLambda) inner_.insert(inner_.end(), {element.var, term.var});
    for (size_t i = 0; i < element.sizes.size(); ++i) Solve(element.sizes[i], term.sizes[i]);
    return std::ranges::equal(element.args, term.args,
                              [&](const Term& a, const Term& b) { return Compare(*a, *b); });
  }

 private:
  void Solve(Size general, Size special) {
    for (const VarId var : inner_) {
      general = general.Substitute(var, 0);
      special = special.Substitute(var, 0);
    }
    for (size_t i = 0; i < indices_.size(); ++i) {
      const std::optional<Size::Linear> linear = general.LinearIn(indices_[i]);
      const auto mentioned = [&](VarId var) { return linear->rest.Mentions(var); };
      if (linear && linear->coefficient == 1 && std::ranges::none_of(indices_, mentioned)) {
        at_[i] = special - linear->rest;
      }
    }
  }

  std::span<const VarId> indices_;
  std::vector<VarId> inner_;  // the variables that the two bind themselves
  Coordinates at_;
};

class ArrayReader {
 public:
  explicit ArrayReader(Fresh& fresh) : fresh_(fresh) {}

  // Every binder of `term` must have a number of its own.
  Term Visit(const Term& term) {
    if (IsPath(term)) return term;
    for (const Node* let : lets_) {
      if (Term read = AsReadOf(*let, term)) return read;
    }
    return MapArgs(term, [&](const Term& arg) {
      const Facts::Scope scope(facts_);
      const size_t outer_lets = lets_.size();
      if (BindsIndex(term->op) && arg == term->args.back()) EnterLoop(facts_, *term);
      if (term->op == Op::kIf && arg == term->args[1]) AssumeTrue(facts_, *term->args[0]);
      if (term->op == Op::kLet && arg == term->args[1]) lets_.push_back(term.get());
      Term result = Visit(arg);
      lets_.resize(outer_lets);
      return result;
    });
  }

 private:
  Term AsReadOf(const Node& let, const Term& term) {
    const Term& array = let.args[0];
    std::vector<VarId> indices;
    const Node* element = array.get();
    for (; element->op == Op::kGenerate && element->axis == 0 && IsWholeLoop(*element);
         element = element->body().get()) {
      indices.push_back(element->bound());
    }
    IndexGuesser guess(indices);
    if (element->args.empty() || !guess.Compare(*element, *term)) return nullptr;
    std::vector<Size> at;
    for (const std::optional<Size>& index : guess.at()) {
      const Size& length = array->type.Below(static_cast<int>(at.size())).length();
      at.push_back(index.value_or(0));
      if (!facts_.ProvesNonNegative(at.back()) || !facts_.ProvesLess(at.back(), length)) return {};
    }
    if (!AlphaEqual(Slice(array, {at.begin(), at.end()}, fresh_), term)) return nullptr;
    return MakeAt(MakeVar(let.bound(), array->type), at);
  }

  Fresh& fresh_;
  Facts facts_;
  std::vector<const Node*> lets_;
};

bool IsSlow(const Term& term) {
  return Any(term, [](const Node& node) {
    return IsLibraryCall(node.op) || (node.op == Op::kFold && !node.loop.auxiliary);
  });
}

class Sharer {
 public:
  Sharer(absl::FunctionRef<bool(const Node&)> wanted, Fresh& fresh)
      : wanted_(wanted), fresh_(fresh) {}

  // Every binder of `term` must have a number of its own.
  Term WithArrays(const Term& term) {
    if (term->op == Op::kLambda) return MapArgs(term, [&](const Term& x) { return WithArrays(x); });
    std::vector<Shared> shared;
    Term result = Visit(term, shared);
    for (size_t i = shared.size(); i-- > 0;)
      result = MakeLet(shared[i].var, shared[i].array, result);
    return result;
  }

 private:
  struct Shared {
    VarId var;
    Term array;
  };
  // A loop, let, branch or store around the term at hand, and the arrays that are to stand before
  // it.
  struct Enclosing {
    const Node* node;
    std::vector<Shared>* shared;
  };
  // A dimension of the new array: the variable that runs over it, and the index to read it at.
  struct Dimension {
    VarId var;
    Size length;
    Size index;
    LoopId id;
  };

  // `shared` takes the arrays that are to stand before `term` and all that is evaluated along with
  // it.
  Term Visit(const Term& term, std::vector<Shared>& shared) {
    if (IsPath(term) || term->loop.auxiliary) return term;
    if (Term read = FromArray(term)) return read;
    return MapArgs(term, [&](const Term& arg) {
      if (arg->op != Op::kLambda && term->op != Op::kStore &&
          (!Branches(term->op) || &arg == term->args.data())) {
        return Visit(arg, shared);
      }
      around_.push_back({term.get(), &shared});
      Term visited = WithArrays(arg);
      around_.pop_back();
      return visited;
    });
  }

  static bool MayLeave(const Node& around, const Term& term) {
    if (around.op == Op::kLet) return !Mentions(term, around.bound());
    return IsWholeLoop(around) && (around.op != Op::kFold || !Mentions(term, around.accumulator()));
  }

  // A read of a new array that holds `term`, or null.
  Term FromArray(const Term& term) {
    const bool wanted = wanted_(*term);
    if (term->binds_operand || (!wanted && !IsSlow(term))) return nullptr;
    size_t outermost = around_.size();
    for (size_t i = around_.size(); i-- > 0 && MayLeave(*around_[i].node, term);) {
      if (around_[i].node->op != Op::kLet) outermost = i;
    }
    std::vector<Dimension> dimensions;
    bool repeated = false;
    Term element = term;
    for (const Enclosing& enclosing : std::span(around_).subspan(outermost)) {
      const Node& loop = *enclosing.node;
      if (loop.op == Op::kLet) continue;
      const Dimension next = {loop.bound(), loop.span(), Size::Index(loop.bound()), IdOf(loop)};
      if (!Mentions(element, next.var) || MergeWindow(dimensions, next, element)) {
        repeated |= loop.span() != 1;
      } else {
        dimensions.push_back(next);
      }
    }
    if (!repeated && (!wanted || dimensions.empty())) return nullptr;
    std::vector<Size> indices(dimensions.size());
    std::ranges::transform(dimensions, indices.begin(), &Dimension::index);
    std::vector<Shared>& shared = *around_[outermost].shared;
    return MakeAt(Declare(ArrayOf(element, dimensions, shared), shared), indices);
  }

  // If `element` depends on a dimension and on `window` only through stride * i + j, and windows
  // overlap, makes the two one dimension.
  bool MergeWindow(std::vector<Dimension>& dimensions, const Dimension& window, Term& element) {
    constexpr int64_t kLongestStride = 4;
    const int64_t longest = std::min(window.length.constant().value_or(2) - 1, kLongestStride);
    for (Dimension& dimension : dimensions) {
      for (int64_t stride = 1; stride <= longest; ++stride) {
        const Size sum = stride * Size::Index(dimension.var) + Size::Index(window.var);
        const Substitution as_sum = {.indices = {{dimension.var, 0}, {window.var, sum}}};
        const Size length = stride * (dimension.length - 1) + window.length;
        if (!AlphaEqual(Substitute(element, as_sum, fresh_), element)) continue;
        const Substitution merged = {
            .indices = {{dimension.var, 0}, {window.var, Size::Index(dimension.var)}}};
        element = Substitute(element, merged, fresh_);
        dimension.length = Facts().ProvesNonNegative(length) ? length : Max(length, 0);
        dimension.index = stride * dimension.index + window.index;
        return true;
      }
    }
    return false;
  }

  // The array of `element`, with what is repeated within it shared in turn.
  Term ArrayOf(Term element, std::span<const Dimension> dimensions, std::vector<Shared>& shared) {
    for (size_t i = dimensions.size(); i-- > 0;) {
      Head loop = WholeLoop(Op::kGenerate, dimensions[i].length);
      SetId(loop.loop, dimensions[i].id);
      element = MakeLoop(std::move(loop), dimensions[i].var, std::move(element));
    }
    Term array = Substitute(element, {}, fresh_);
    const Node* own = array.get();
    for (size_t i = 0; i < dimensions.size(); ++i) own = own->body().get();
    const auto wanted = [&](const Node& node) { return &node != own && wanted_(node); };
    return Sharer(wanted, fresh_).Visit(array, shared);
  }

  Term Declare(const Term& array, std::vector<Shared>& shared) {
    auto same = std::ranges::find_if(shared, [&](auto& x) { return AlphaEqual(x.array, array); });
    if (same == shared.end()) same = shared.insert(same, {fresh_(), array});
    return MakeVar(same->var, array->type);
  }

  absl::FunctionRef<bool(const Node&)> wanted_;
  Fresh& fresh_;
  std::vector<Enclosing> around_;
};

}  // namespace

// From the inside out, as a let may be read only by one that nothing reads.
Term DropUnreadLets(const Term& term) {
  Term inner = MapArgs(term, DropUnreadLets);
  return IsUnreadLet(*inner) ? inner->body() : inner;
}

Term ReadComputedArrays(const Term& term) {
  Fresh fresh(term);
  return DropUnreadLets(ArrayReader(fresh).Visit(Substitute(term, {}, fresh)));
}

Term ShareArrays(const Term& term, absl::FunctionRef<bool(const Node&)> wanted) {
  Fresh fresh(term);
  const Term unique = Substitute(term, {}, fresh);
  const Term shared = Sharer(wanted, fresh).WithArrays(unique);
  return shared == unique ? term : shared;
}

}  // namespace sketchsat::loops
