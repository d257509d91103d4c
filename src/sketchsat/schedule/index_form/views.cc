// The meaning of each view, as index arithmetic.

#include <algorithm>
#include <utility>

#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"

namespace sketchsat {
namespace {

Term Padded(const Head& view, std::span<const Term> args, const Size& index, Fresh& fresh) {
  const Size& length = args.back()->type.length();
  const Size& left = view.sizes[0];
  if (view.op == Op::kPadClamp) {
    return Slice(args.back(), {Min(Max(index - left, 0), length - 1)}, fresh);
  }
  const Term inside = MakeOp(
      Op::kAnd, {AtMost(left, index), MakeOp(Op::kLt, {MakeSize(index), MakeSize(left + length)})});
  return MakeOp(Op::kIf,
                {inside, Slice(args.back(), {index - left}, fresh), Slice(args[0], {}, fresh)});
}

}  // namespace

Term Tabulate(const Size& length, Fresh& fresh, absl::FunctionRef<Term(const Size&)> element,
              const LoopInfo& loop) {
  const VarId index = fresh();
  Head head = WholeLoop(Op::kGenerate, length);
  head.loop = loop;
  return MakeLoop(std::move(head), index, element(Size::Index(index)));
}

Term PartByPart(std::span<const Term> copies, Fresh& fresh,
                absl::FunctionRef<Term(std::span<const Term>)> part, const LoopInfo& loop) {
  const Type& type = copies[0]->type;
  if (!type.HasArray()) return part(copies);
  const auto of = [&](absl::FunctionRef<Term(const Term&)> select) {
    std::vector<Term> parts(copies.size());
    std::ranges::transform(copies, parts.begin(), select);
    return PartByPart(parts, fresh, part, loop);
  };
  if (type.is_pair()) {
    Term first = of([&](const Term& pair) { return Project(Op::kFst, pair, fresh); });
    Term second = of([&](const Term& pair) { return Project(Op::kSnd, pair, fresh); });
    return MakeOp(Op::kPair, {std::move(first), std::move(second)});
  }
  const auto row = [&](const Size& i) {
    return of([&](const Term& array) { return Slice(array, {i}, fresh); });
  };
  return Tabulate(type.length(), fresh, row, loop);
}

Term Blank(const Size& length, Term model, Fresh& fresh) {
  return MakeLoop({.op = Op::kGenerate, .sizes = {length, 1, 0}, .loop = {.auxiliary = true}},
                  fresh(), std::move(model));
}

Term AsAuxiliary(const Term& copy) {
  Term inner = MapArgs(copy, AsAuxiliary);
  if (inner->op != Op::kGenerate) return inner;
  Head head = *inner;
  head.loop.auxiliary = true;
  return MakeTerm(std::move(head), inner->args, inner->place);
}

Term ViewAsCopy(const Head& view, std::span<const Term> args, Fresh& fresh) {
  const Term& array = args.back();
  const auto at = [&](const Term& of, const Size& i) { return Slice(of, {i}, fresh); };
  const auto each = [&](const Size& length, absl::FunctionRef<Term(const Size&)> element) {
    return Tabulate(length, fresh, element);
  };
  if (view.axis > 0) {
    Head inner = view;
    inner.axis -= 1;
    inner.type = view.type.element();
    return each(array->type.length(), [&](const Size& i) {
      std::vector<Term> rows;
      rows.reserve(args.size());
      for (const Term& arg : args) rows.push_back(at(arg, i));
      return ViewAsCopy(inner, rows, fresh);
    });
  }
  if (view.op == Op::kAt) return at(array, view.sizes[0]);
  if (view.op == Op::kUnzip) {
    const auto half = [&](Op op) {
      return each(array->type.length(),
                  [&](const Size& i) { return Project(op, at(array, i), fresh); });
    };
    return MakeOp(Op::kPair, {half(Op::kFst), half(Op::kSnd)});
  }
  return each(view.type.length(), [&](const Size& i) {
    switch (view.op) {
      case Op::kZip:
        return MakeOp(Op::kPair, {at(args[0], i), at(array, i)});
      case Op::kConcat:
        return at(MakeTyped(view, {args[0], array}), i);
      case Op::kJoin: {
        const Size& width = array->type.element().length();
        return Slice(array, {FloorDiv(i, width), Mod(i, width)}, fresh);
      }
      case Op::kTranspose:
        return each(array->type.length(), [&](const Size& j) {
          return Slice(array, {j, i}, fresh);
        });
      case Op::kSplit:
      case Op::kSlide:
        return each(view.sizes[0],
                    [&](const Size& j) { return at(array, i * view.sizes.back() + j); });
      case Op::kReverse:
        return at(array, view.type.length() - 1 - i);
      case Op::kTake:
        return at(array, i);
      case Op::kDrop:
        return at(array, i + view.sizes[0]);
      default:
        return Padded(view, args, i, fresh);
    }
  });
}

}  // namespace sketchsat
