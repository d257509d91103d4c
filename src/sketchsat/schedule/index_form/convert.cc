// Turns loops over arrays into loops over indices, and views into paths.

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/index_form/slice.h"

namespace sketchsat {
namespace {

// Whether `term` is result views of `var`, maybe under plain maps, and nothing else.
bool Rearranges(const Term& term, VarId var) {
  if (term->op == Op::kVar) return term->var == var;
  if (term->op == Op::kMap) {
    const Term& function = term->args[0];
    return term->loop.kind == LoopKind::kPlain && Rearranges(function->args[0], function->var) &&
           Rearranges(term->args[1], var);
  }
  return IsResultView(term->op) && term->args.size() == 1 && Rearranges(term->args[0], var);
}

// Such views, applied to `array` below `depth` of its dimensions.
Term Rearranged(const Term& views, int depth, Term array) {
  if (views->op == Op::kVar) return array;
  array = Rearranged(views->args.back(), depth, std::move(array));
  if (views->op == Op::kMap) return Rearranged(views->args[0]->args[0], depth + 1, array);
  Head head = *views;
  head.axis += depth;
  return MakeTyped(std::move(head), {std::move(array)});
}

// Marks the work in `value` as part of the array `name`.
Term Labelled(const Term& value, const std::string& name, bool is_element = true) {
  const bool works = IsArithmetic(value->op) ||
                     (is_element && (IsPathStep(value->op) || value->op == Op::kLiteral));
  if (IsPath(value)) return works && value->name.empty() ? WithLabel(value, name) : value;
  const bool passes_on =
      is_element && !IsArithmetic(value->op) && value->op != Op::kFold && value->op != Op::kApply;
  const Term inner = MapArgs(value, [&](const Term& arg) {
    return Labelled(arg, name, passes_on && (value->op != Op::kLet || arg->op == Op::kLambda));
  });
  return works && inner->name.empty() ? WithLabel(inner, name) : inner;
}

// Whether `step` is one primitive of the accumulator and the element.
bool IsPrimitive(const Term& step) {
  return IsArithmetic(step->op) && step->args.size() == 2 && step->args[0]->op == Op::kVar &&
         step->args[1]->op == Op::kVar && step->args[0]->var != step->args[1]->var;
}

// Whether an integer is an index into so many elements. A u64 that is too large turns negative.
Term IsWithin(const Term& key, const Size& length) {
  const Term wide =
      key->type == Scalar::kI64 ? key : MakeTerm({.op = Op::kCast, .type = Scalar::kI64}, {key});
  const Term within = MakeOp(Op::kAnd, {MakeOp(Op::kGe, {wide, MakeInteger(Scalar::kI64, 0)}),
                                        MakeOp(Op::kLt, {wide, MakeSize(length)})});
  // This much follows, but it is what shows that the pick has something to choose from.
  return MakeOp(Op::kAnd, {AtMost(1, length), within});
}

class Converter {
 public:
  Converter(bool has_updates, Fresh& fresh) : has_updates_(has_updates), fresh_(fresh) {}

  // Every binder of `term` must have a number of its own.
  Term Convert(const Term& term) {
    switch (term->op) {
      case Op::kVar: {
        const auto copy = copies_.find(term->var);
        return copy == copies_.end() ? term : Substitute(copy->second, {}, fresh_);
      }
      case Op::kLet:
        return ConvertLet(term);
      case Op::kMap:
        return ConvertMap(term);
      case Op::kReduce:
        return ConvertReduce(term);
      case Op::kScan:
        return ConvertScan(term);
      case Op::kLookup:
      case Op::kGather:
        return ConvertLookup(term);
      case Op::kReduceByIndex:
      case Op::kScatter:
        return ConvertByKeys(term);
      case Op::kConcat:
        return ConvertConcat(term);
      case Op::kStore: {
        Bindings lets(fresh_);
        return lets.Around(lets.Add(Stored(term, lets)));
      }
      case Op::kNeg:
        if (term->args[0]->op != Op::kLiteral || !IsFloat(term->type.scalar())) break;
        return MakeLiteral(term->type.scalar(), -term->args[0]->real);
      default:
        if (IsPathStep(term->op)) return ConvertPath(term);
        if (IsView(term->op)) return ConvertView(term);
    }
    return MapArgs(term, [&](const Term& arg) { return Convert(arg); });
  }

 private:
  Term Stored(const Term& store, Bindings& lets, const std::string& name = {}) {
    Term value = Convert(store->args[0]);
    if (!name.empty()) value = Labelled(value, name);
    // A let that belongs to a nest, such as its accumulator, stays with it.
    if (!Any(value, [](const Node& node) { return node.loop.auxiliary; })) {
      value = lets.Float(std::move(value));
    }
    return WithArgs(store, {std::move(value)});
  }

  Term ConvertLet(const Term& let) {
    Bindings lets(fresh_);
    const Term& source = let->args[0];
    const std::string label = source->type.HasArray() ? let->name : "";
    Term value = source->op == Op::kStore ? Stored(source, lets, label) : Convert(source);
    if (value->op != Op::kStore && !label.empty()) value = lets.Float(Labelled(value, label));
    // An element that is read before an update has to be kept, or the whole array would be.
    const bool saves = has_updates_ && !let->name.empty() && RootOf(value)->op == Op::kVar &&
                       HasUpdateBesideScans(let->body());
    if (value->op == Op::kStore || !label.empty() || let->binds_operand || saves ||
        !IsCopy(value) || IsOvergrown(value)) {
      return lets.Around(MakeLetLike(*let, let->bound(), std::move(value), Convert(let->body())));
    }
    copies_[let->bound()] = std::move(value);
    return Convert(let->body());
  }

  Term ConvertMap(const Term& map) {
    Bindings lets(fresh_);
    const Term& function = map->args[0];
    Term array = lets.Float(Convert(map->args[1]));
    if (map->loop.kind == LoopKind::kPlain && Rearranges(function->args[0], function->var) &&
        !IsCopy(array)) {
      return lets.Around(Rearranged(function->args[0], 1, std::move(array)));
    }
    array = lets.Bind(std::move(array));
    const auto element = [&](const Size& index) {
      copies_[function->var] = Slice(array, {index}, fresh_);
      return Convert(function->args[0]);
    };
    const Term loop = Tabulate(array->type.length(), fresh_, element, map->loop);
    return lets.Around(MakeTerm(*loop, loop->args, map->place));
  }

  Term ConvertReduce(const Term& reduce) {
    Bindings lets(fresh_);
    Term init = lets.Float(Convert(reduce->args[1]));
    if (IsCopy(init)) init = AsAuxiliary(init);
    const Term array = lets.Bind(Convert(reduce->args[2]));
    const VarId index = fresh_();
    Term step = StepOf(*reduce, Slice(array, {Size::Index(index)}, fresh_));
    return lets.Around(
        MakeFold(FoldLike(*reduce), std::move(init), index, reduce->args[0]->var, std::move(step)));
  }

  static Head FoldLike(const Node& loop) {
    Head head = WholeLoop(Op::kFold, loop.args.back()->type.length());
    head.loop = loop.loop;
    return head;
  }

  // The operator of a loop over arrays, with `element` as its second operand.
  Term StepOf(const Node& loop, Term element) {
    const Term& function = loop.args[0]->args[0];
    if (loop.loop.associative && !IsPrimitive(function->args[0]) && !element->type.HasArray()) {
      return MakeOperandLet(function->var, std::move(element), Convert(function->args[0]));
    }
    copies_[function->var] = std::move(element);
    return Convert(function->args[0]);
  }

  // fold(n, blank, \i out -> update(out, i, op(if 1 <= i then out[i-1] else init, xs[i])))
  Term ConvertScan(const Term& scan) {
    Bindings lets(fresh_);
    const Term init = lets.Bind(Convert(scan->args[1]));
    const Term array = lets.Bind(Convert(scan->args[2]));
    const VarId index = fresh_();
    const Size i = Size::Index(index);
    const Term out = MakeVar(fresh_(), scan->type);
    const auto choose = [&](std::span<const Term> parts) {
      return MakeOp(Op::kIf, {AtMost(1, i), parts[0], parts[1]});
    };
    Term before = PartByPart({{MakeAt(out, {{i - 1}}), Slice(init, {}, fresh_)}}, fresh_, choose);
    Term element = Slice(array, {i}, fresh_);
    const Term& op = scan->args[0];
    Term next;
    if (before->type.HasArray() || element->type.HasArray()) {
      copies_[op->var] = std::move(before);
      next = StepOf(*scan, std::move(element));
    } else {
      const Term& second = op->args[0];
      next = MakeOperandLet(second->var, std::move(element),
                            MakeOperandLet(op->var, std::move(before), Convert(second->args[0])));
    }
    Head head = FoldLike(*scan);
    head.loop.scans = true;
    return lets.Around(MakeFold(std::move(head), Blank(scan->type.length(), init, fresh_), index,
                                out->var, MakeUpdate(out, i, std::move(next))));
  }

  // Each scalar gets a pick of its own, so that nothing stands between the loops over a row and
  // those around them.
  Term ConvertLookup(const Term& term) {
    Bindings lets(fresh_);
    const bool gathers = term->op == Op::kGather;
    const Term array = lets.Bind(Convert(term->args[gathers ? 1 : 0]));
    Term positions = Convert(term->args[gathers ? 0 : 1]);
    if (term->type.HasArray()) positions = lets.Bind(std::move(positions));
    const auto element = [&](const Term& position) {
      const VarId index = fresh_();
      const auto pick = [&](std::span<const Term> part) {
        return Substitute(MakePick(array->type.length(), position, index, part[0]), {}, fresh_);
      };
      return PartByPart({{Slice(array, {Size::Index(index)}, fresh_)}}, fresh_, pick);
    };
    if (!gathers) return lets.Around(element(positions));
    return lets.Around(Tabulate(term->type.length(), fresh_, [&](const Size& i) {
      return element(Slice(positions, {i}, fresh_));
    }));
  }

  // fold(n, init, \i t -> if keys[i] is within t then pick(m, keys[i], \k -> update(t, k, ...))
  //                       else t)
  Term ConvertByKeys(const Term& term) {
    Bindings lets(fresh_);
    const std::span<const Term> args = std::span(term->args).last(3);
    Term init = lets.Float(Convert(args[0]));
    if (IsCopy(init)) init = AsAuxiliary(init);
    const Term keys = lets.Bind(Convert(args[1]));
    const Term values = lets.Bind(Convert(args[2]));
    const VarId index = fresh_();
    const VarId place = fresh_();
    const Term table = MakeVar(fresh_(), term->type);
    Term entry = Slice(values, {Size::Index(index)}, fresh_);
    if (term->op == Op::kReduceByIndex) {
      copies_[term->args[0]->var] = MakeAt(table, {{Size::Index(place)}});
      entry = StepOf(*term, std::move(entry));
    }
    const Term key = MakeVar(fresh_(), keys->type.element());
    const Size& length = term->type.length();
    Term update = MakeUpdate(table, Size::Index(place), std::move(entry));
    update = MakePick(length, key, place, MakeTerm(*update, update->args, term->place));
    Term step = MakeLet(key->var, Slice(keys, {Size::Index(index)}, fresh_),
                        MakeOp(Op::kIf, {IsWithin(key, length), std::move(update), table}));
    Head head = FoldLike(*term);
    head.loop.associative &= term->type.element() == values->type.element();
    head.loop.commutative &= head.loop.associative;
    return lets.Around(
        MakeFold(std::move(head), std::move(init), index, table->var, std::move(step)));
  }

  Term ConvertPath(const Term& path) {
    const Term& root = RootOf(path);
    if (root->op == Op::kInput || (root->op == Op::kVar && !copies_.contains(root->var))) {
      return path;
    }
    Bindings lets(fresh_);
    return lets.Around(Follow(path, 0, lets.Bind(Convert(root)), fresh_));
  }

  // Parts that are written as loops keep them, even if they only copy.
  Term ConvertConcat(const Term& concat) {
    const Term parts = MapArgs(concat, [&](const Term& arg) { return Convert(arg); });
    const auto is_loop = [](const Term& arg) { return IsIndexLoop(arg->op); };
    const bool only_reads =
        std::ranges::none_of(concat->args, is_loop) && std::ranges::all_of(parts->args, IsCopy);
    return only_reads ? ViewAsCopy(*concat, parts->args, fresh_) : parts;
  }

  Term ConvertView(const Term& view) {
    Bindings lets(fresh_);
    std::vector<Term> args;
    bool computed = false;
    for (const Term& arg : view->args) {
      args.push_back(lets.Float(Convert(arg)));
      computed |= !IsCopy(args.back());
    }
    if (computed && IsResultView(view->op)) return lets.Around(WithArgs(view, std::move(args)));
    for (Term& arg : args) arg = lets.Bind(std::move(arg));
    return lets.Around(ViewAsCopy(*view, args, fresh_));
  }

  bool has_updates_;
  Fresh& fresh_;
  absl::flat_hash_map<VarId, Term> copies_;  // what each eliminated variable stands for
};

// Writes the copy of a whole row into a result as explicit loops, so that a sketch can name them.
Term SpellOutCopies(const Term& term, bool is_result, Fresh& fresh) {
  if (IsPath(term)) {
    if (!is_result || !term->type.is_array()) return term;
    return Tabulate(term->type.length(), fresh, [&](const Size& i) {
      return SpellOutCopies(Slice(term, {i}, fresh), true, fresh);
    });
  }
  if (term->loop.auxiliary) return term;
  return MapArgs(term, [&](const Term& arg) {
    const bool named = term->op == Op::kLet && !term->name.empty();
    const bool result = term->op == Op::kGenerate || term->op == Op::kStore ||
                        term->op == Op::kConcat || (arg->op != Op::kLambda && named) ||
                        (is_result && (term->op == Op::kLambda ||
                                       (term->op == Op::kLet && arg->op == Op::kLambda)));
    return SpellOutCopies(arg, result, fresh);
  });
}

}  // namespace

Term ToUnfusedIndexForm(const Term& term) {
  Fresh fresh(term);
  const Term converted = Converter(HasUpdate(term), fresh).Convert(Substitute(term, {}, fresh));
  return SimplifyIndices(SpellOutCopies(converted, IsPath(converted), fresh));
}

}  // namespace sketchsat
