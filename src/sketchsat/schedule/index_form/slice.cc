#include "sketchsat/schedule/index_form/slice.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

// How much a slice may cost: as for SliceIfFree, SliceIfSeparable and Slice.
enum class Demand : uint8_t { kFree, kSeparable, kAlways };

Term SliceAs(Demand demand, const Term& array, Coordinates at, Fresh& fresh);

Coordinates Without(Coordinates at, size_t dimension) {
  if (dimension < at.size()) at.erase(at.begin() + static_cast<ptrdiff_t>(dimension));
  return at;
}

// The place of a dimension once those with an index are gone.
int32_t AxisAfter(const Coordinates& at, int32_t axis) {
  const auto end = at.begin() + std::min<ptrdiff_t>(axis, std::ssize(at));
  return axis - static_cast<int32_t>(std::count_if(
                    at.begin(), end, [](const auto& index) { return index.has_value(); }));
}

// Each method returns null if the demand cannot be met.
class Slicer {
 public:
  Slicer(Demand demand, Fresh& fresh) : demand_(demand), fresh_(fresh) {}

  Term Run(const Term& array, Coordinates at) {
    const Term slice = Of(array, std::move(at));
    return slice ? Substitute(slice, std::move(removed_), fresh_) : nullptr;
  }

 private:
  Term Of(const Term& term, Coordinates at) {
    while (!at.empty() && !at.back()) at.pop_back();
    if (at.empty()) return term;
    if (term->op == Op::kArray) return OfList(term, at);
    if (IsPath(term)) return OfPath(term, at);
    switch (term->op) {
      case Op::kGenerate:
      case Op::kTiles:
        return OfMap(term, std::move(at));
      case Op::kLet:
        return OfLet(term, std::move(at));
      case Op::kIf:
        return OfChoice(term, at);
      case Op::kConcat:
        return OfConcat(term, at);
      case Op::kPick:
        return OfPick(term, std::move(at));
      default:
        break;
    }
    if (demand_ == Demand::kFree) return nullptr;
    if (term->op == Op::kStore) return Of(term->args[0], std::move(at));
    if (IsView(term->op)) return OfView(term, std::move(at));
    if (term->op == Op::kUpdate && !at[0]) return OfUpdate(term, at);
    if (Term slice = term->op == Op::kFold ? OfFold(term, at) : nullptr) return slice;
    return OfWhole(term, at);
  }

  Term OfPath(const Term& path, const Coordinates& at) {
    const auto row = [&](const Size& index) {
      Term element = MakeTyped({.op = Op::kAt, .sizes = {index}, .name = Label(path)}, {path});
      return Of(element, Without(at, 0));
    };
    return at[0] ? row(*at[0]) : Tabulate(path->type.length(), fresh_, row);
  }

  static std::string Label(const Term& path) { return IsPathStep(path->op) ? path->name : ""; }

  Term OfList(const Term& list, const Coordinates& at) {
    const int64_t chosen = at[0] ? at[0]->constant().value_or(-1) : -1;
    if (chosen >= 0 && chosen < std::ssize(list->args)) {
      return Of(list->args[chosen], Without(at, 0));
    }
    return IsPath(list) ? OfPath(list, at) : OfWhole(list, at);
  }

  Term OfMap(const Term& loop, Coordinates at) {
    const auto axis = static_cast<size_t>(loop->axis);
    const bool tiles = loop->op == Op::kTiles;
    if (axis >= at.size() || !at[axis]) {
      Head head = *loop;
      head.axis = AxisAfter(at, loop->axis);
      Term body = Of(loop->body(), tiles ? std::move(at) : Without(std::move(at), axis));
      return body ? MakeLoop(std::move(head), loop->bound(), std::move(body)) : nullptr;
    }
    if (demand_ == Demand::kFree && (tiles || loop->loop.kind != LoopKind::kPlain ||
                                     loop->loop.auxiliary || loop->limit() != loop->span())) {
      return nullptr;
    }
    const Size index = at[axis].value_or(0);
    removed_.indices[loop->bound()] = tiles ? FloorDiv(index, loop->step()) : index;
    if (!tiles) return Of(loop->body(), Without(std::move(at), axis));
    at[axis] = Mod(index, loop->step());
    return Of(loop->body(), std::move(at));
  }

  Term OfLet(const Term& let, Coordinates at) {
    const Term& value = let->args[0];
    if (demand_ == Demand::kFree && (value->type.HasArray() || !IsCheap(value))) return nullptr;
    Term body = Of(let->body(), std::move(at));
    return body ? MakeLetLike(*let, let->bound(), value, std::move(body)) : nullptr;
  }

  Term OfChoice(const Term& choice, const Coordinates& at) {
    if (demand_ == Demand::kFree && !IsCheap(choice->args[0])) return nullptr;
    Term taken = Of(choice->args[1], at);
    Term otherwise = taken ? Of(choice->args[2], at) : nullptr;
    if (!otherwise) return nullptr;
    return MakeOp(Op::kIf, {choice->args[0], std::move(taken), std::move(otherwise)});
  }

  Term OfPick(const Term& pick, Coordinates at) {
    if (demand_ == Demand::kFree && !IsCheap(pick->args[0])) return nullptr;
    Term body = Of(pick->body(), std::move(at));
    return body ? MakePick(pick->span(), pick->args[0], pick->bound(), std::move(body)) : nullptr;
  }

  // Across its index only. Along it, each element would go through all the steps of a fold.
  Term OfUpdate(const Term& update, const Coordinates& at) {
    Term array = SliceAs(demand_, update->args[0], at, fresh_);
    Term value = array ? SliceAs(demand_, update->args[1], Without(at, 0), fresh_) : nullptr;
    return value ? MakeTyped(*update, {std::move(array), std::move(value)}, update->place)
                 : nullptr;
  }

  Term OfConcat(const Term& concat, const Coordinates& at) {
    const auto axis = static_cast<size_t>(concat->axis);
    const Size& before = concat->args[0]->type.Below(concat->axis).length();
    const std::optional<Size> index = axis < at.size() ? at[axis] : std::nullopt;
    Coordinates later = at;
    if (index) later[axis] = *index - before;
    Term first = SliceAs(demand_, concat->args[0], at, fresh_);
    Term second = first ? SliceAs(demand_, concat->args[1], std::move(later), fresh_) : nullptr;
    if (!second) return nullptr;
    if (!index) {
      return MakeTyped({.op = Op::kConcat, .axis = AxisAfter(at, concat->axis)},
                       {std::move(first), std::move(second)});
    }
    return MakeOp(Op::kIf, {MakeOp(Op::kLt, {MakeSize(*index), MakeSize(before)}), std::move(first),
                            std::move(second)});
  }

  Term OfView(const Term& view, Coordinates at) {
    const auto is_separable = [&](const Term& arg) { return IsSeparable(arg, fresh_); };
    if (demand_ != Demand::kAlways && !std::ranges::all_of(view->args, is_separable))
      return nullptr;
    std::vector<Term> names;
    names.reserve(view->args.size());
    for (const Term& arg : view->args) names.push_back(MakeVar(fresh_(), arg->type));
    Term slice = Slice(ViewAsCopy(*view, names, fresh_), std::move(at), fresh_);
    for (size_t i = 0; i < names.size(); ++i) {
      slice = InlineReads(slice, names[i]->var, view->args[i], fresh_);
    }
    return slice;
  }

  // A fold has slices if each slice of a step reads only the same slice of the accumulator.
  Term OfFold(const Term& original, const Coordinates& at) {
    const Term fold = Substitute(original, removed_, fresh_);
    Term body = SliceAs(Demand::kSeparable, fold->body(), at, fresh_);
    if (!body) return nullptr;
    body = InlineAccumulators(body, fold->accumulator());
    const Term init = SliceAs(Demand::kAlways, fold->args[0], at, fresh_);
    const Term part = MakeVar(fresh_(), init->type);
    bool pointwise = true;
    body = MapReads(body, fold->accumulator(), [&](const Term& path) {
      const std::vector<Size> indices = LeadingIndices(path);
      std::vector<Size> others;
      pointwise &= indices.size() >= at.size();
      for (size_t i = 0; pointwise && i < at.size(); ++i) {
        pointwise = !at[i] || at[i] == indices[i];
        if (!at[i]) others.push_back(indices[i]);
      }
      return pointwise ? Follow(path, at.size(), MakeAt(part, others), fresh_) : path;
    });
    return pointwise ? MakeFold(*fold, init, fold->bound(), part->var, body) : nullptr;
  }

  // Inlines the unnamed arrays that are computed from `accumulator`, since a slice of the fold
  // needs only a few of their elements.
  Term InlineAccumulators(const Term& term, VarId accumulator) {
    if (term->op == Op::kLet && term->name.empty() && term->args[0]->type.is_array() &&
        Mentions(term->args[0], accumulator)) {
      const Term body = InlineAccumulators(term->body(), accumulator);
      return InlineReads(body, term->bound(), term->args[0], fresh_);
    }
    return MapArgs(term, [&](const Term& arg) { return InlineAccumulators(arg, accumulator); });
  }

  Term OfWhole(const Term& array, const Coordinates& at) {
    if (demand_ != Demand::kAlways) return nullptr;
    const Term whole = MakeVar(fresh_(), array->type);
    return MakeLet(whole->var, array, OfPath(whole, at));
  }

  Demand demand_;
  Fresh& fresh_;
  Substitution removed_;  // the indices of the loops that are sliced away
};

Term SliceAs(Demand demand, const Term& array, Coordinates at, Fresh& fresh) {
  return Slicer(demand, fresh).Run(array, std::move(at));
}

}  // namespace

Term Slice(const Term& array, Coordinates at, Fresh& fresh) {
  return SliceAs(Demand::kAlways, array, std::move(at), fresh);
}

Term SliceIfFree(const Term& array, Coordinates at, Fresh& fresh) {
  return SliceAs(Demand::kFree, array, std::move(at), fresh);
}

Term SliceIfSeparable(const Term& array, Coordinates at, Fresh& fresh) {
  return SliceAs(Demand::kSeparable, array, std::move(at), fresh);
}

bool IsSeparable(const Term& array, Fresh& fresh) {
  Coordinates at(array->type.rank());
  for (std::optional<Size>& index : at) index = Size::Index(fresh());
  return SliceIfSeparable(array, std::move(at), fresh) != nullptr;
}

Term Project(Op half, const Term& pair, Fresh& fresh) {
  if (pair->op == Op::kPair) return pair->args[half == Op::kFst ? 0 : 1];
  if (IsPath(pair)) {
    return MakeTyped({.op = half, .name = IsPathStep(pair->op) ? pair->name : ""}, {pair});
  }
  if (pair->op == Op::kIf) {
    return MakeOp(Op::kIf, {pair->args[0], Project(half, pair->args[1], fresh),
                            Project(half, pair->args[2], fresh)});
  }
  Bindings lets(fresh);
  return lets.Around(Project(half, lets.Bind(pair), fresh));
}

Term Follow(const Term& path, size_t skipped, Term root, Fresh& fresh) {
  std::vector<const Node*> steps;
  for (const Node* step = path.get(); IsPathStep(step->op); step = step->args[0].get()) {
    steps.push_back(step);
  }
  steps.resize(steps.size() - skipped);
  while (!steps.empty()) {
    Coordinates at;
    for (; !steps.empty() && steps.back()->op == Op::kAt; steps.pop_back()) {
      at.emplace_back(steps.back()->sizes[0]);
    }
    if (!at.empty()) root = Slice(root, std::move(at), fresh);
    if (steps.empty()) break;
    root = Project(steps.back()->op, root, fresh);
    steps.pop_back();
  }
  const bool relabel = IsPathStep(path->op) && !path->name.empty() && IsPathStep(root->op);
  return relabel && root->name.empty() ? WithLabel(root, path->name) : root;
}

Term InlineReads(const Term& body, VarId var, const Term& value, Fresh& fresh) {
  return MapReads(body, var, [&](const Term& path) {
    const std::vector<Size> indices = LeadingIndices(path);
    const Term element = Slice(value, {indices.begin(), indices.end()}, fresh);
    return Follow(path, indices.size(), element, fresh);
  });
}

Term MakeLetLike(const Head& let, VarId var, Term value, Term body) {
  Term function = MakeLambda(var, value->type, std::move(body), let.name);
  return MakeTyped(let, {std::move(value), std::move(function)});
}

Term MakeOperandLet(VarId var, Term value, Term body) {
  return MakeLetLike({.op = Op::kLet, .binds_operand = true}, var, std::move(value),
                     std::move(body));
}

Term MakePick(const Size& length, Term position, VarId index, Term body) {
  return MakeTyped(WholeLoop(Op::kPick, length),
                   {std::move(position), MakeLambda(index, Scalar::kI64, std::move(body))});
}

Term MakeUpdate(Term array, const Size& index, Term value) {
  return MakeTyped({.op = Op::kUpdate, .sizes = {index}}, {std::move(array), std::move(value)});
}

Term AtMost(const Size& a, const Size& b) { return MakeOp(Op::kLe, {MakeSize(a), MakeSize(b)}); }

Term Bindings::Float(Term term) {
  while (term->op == Op::kLet) {
    Term value = term->args[0];
    // The let of a reduction's operand must stay next to its operator.
    if (term->binds_operand) break;
    bindings_.push_back({*term, term->bound(), std::move(value)});
    term = Term(term->body());
  }
  return term;
}

Term Bindings::Bind(Term term) {
  term = Float(std::move(term));
  if (IsCopy(term) && !IsOvergrown(term)) return term;
  if (!IsBoundByParts(term->op)) return Add(std::move(term));
  std::vector<Term> parts;
  parts.reserve(term->args.size());
  for (const Term& arg : term->args) parts.push_back(Bind(arg));
  return term->op == Op::kPair ? WithArgs(term, std::move(parts))
                               : ViewAsCopy(*term, parts, fresh_);
}

Term Bindings::Add(Term value, std::string name) {
  Term var = MakeVar(fresh_(), value->type);
  bindings_.push_back({{.op = Op::kLet, .name = std::move(name)}, var->var, std::move(value)});
  return var;
}

Term Bindings::Around(Term body) const {
  for (size_t i = bindings_.size(); i-- > 0;) {
    body = MakeLetLike(bindings_[i].let, bindings_[i].var, bindings_[i].value, std::move(body));
  }
  return body;
}

}  // namespace sketchsat
