// Turns the limit of a loop into a test in its body.

#include "sketchsat/schedule/loops/guard.h"

#include <utility>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat::loops {
namespace {

Term PartBelow(const Term& whole, const Node& map, int depth, Fresh& fresh) {
  const Size index = Size::Index(map.bound());
  if (depth < map.axis) {
    const auto row = [&](const Size& i) {
      return PartBelow(Slice(whole, {i}, fresh), map, depth + 1, fresh);
    };
    return Tabulate(whole->type.length(), fresh, row, {.auxiliary = true});
  }
  if (map.op == Op::kGenerate) return Slice(whole, {index}, fresh);
  const Size start = map.step() * index;
  const VarId within = fresh();
  return MakeLoop({.op = Op::kGenerate,
                   .sizes = {map.step(), 1, Min(map.step(), map.limit() - start)},
                   .loop = {.auxiliary = true}},
                  within, Slice(whole, {start + Size::Index(within)}, fresh));
}

Term WithLimit(const Term& loop, const Size& limit) {
  Head head = *loop;
  head.sizes[2] = limit;
  return MakeTerm(std::move(head), loop->args, loop->place);
}

class Guard {
 public:
  Guard(const Node& loop, Size limit, Fresh& fresh)
      : index_(loop.bound()),
        position_(loop.step() * Size::Index(index_)),
        limit_(std::move(limit)),
        fresh_(fresh) {}

  // `term` if the test holds, and otherwise `idle`, or zeros if that is null.
  Term Around(const Term& term, const Term& idle) {
    if (facts_.ProvesLess(position_, limit_) || (idle && AlphaEqual(term, idle))) return term;
    // A map that shrinks from step to step would drop what it is to hand on.
    const bool folds = term->op == Op::kFold;
    if (!IsIndexLoop(term->op) || (!folds && idle && term->limit().Mentions(index_))) {
      return MakeOp(Op::kIf, {MakeOp(Op::kLt, {MakeSize(position_), MakeSize(limit_)}), term,
                              idle ? idle : ZeroOf(term->type, fresh_)});
    }
    Term loop = WithinSpan(term);
    if (folds) loop = WithArgs(loop, {Around(loop->args[0], idle), loop->args[1]});
    const Term part = folds  ? MakeVar(loop->accumulator(), loop->type)
                      : idle ? PartOf(idle, *loop, fresh_)
                             : nullptr;
    const Facts::Scope scope(facts_);
    EnterLoop(facts_, *loop);
    return WithBody(loop, Around(loop->body(), part));
  }

 private:
  VarId index_;
  Size position_;
  Size limit_;
  Fresh& fresh_;
  Facts facts_;
};

}  // namespace

Term PartOf(const Term& whole, const Node& map, Fresh& fresh) {
  return PartBelow(whole, map, 0, fresh);
}

Term WithinSpan(const Term& loop) { return WithLimit(loop, Min(loop->limit(), loop->span())); }

Term BodyUpTo(const Node& loop, const Size& limit, Fresh& fresh) {
  const Term idle = loop.op == Op::kFold ? MakeVar(loop.accumulator(), loop.type) : nullptr;
  return Guard(loop, limit, fresh).Around(loop.body(), idle);
}

Term SquareOff(const Term& map, Fresh& fresh) {
  if (!IsIndexLoop(map->op) || map->op == Op::kFold || !IsIndexLoop(map->body()->op))
    return nullptr;
  Term inner = map->body();
  const VarId index = map->bound();
  const bool is_piece = map->op == Op::kTiles && inner->op != Op::kFold && map->axis == inner->axis;
  if (is_piece || !inner->limit().Mentions(index)) return nullptr;
  Facts facts;
  EnterLoop(facts, *map);
  Size widest = inner->span();
  for (const Size& limit : OperandsOf(Atom::Kind::kMin, inner->limit())) {
    if (limit.Mentions(index)) inner = WithBody(inner, BodyUpTo(*inner, limit, fresh));
    for (const Size& bound : facts.UpperBounds(limit, {&index, 1})) widest = Min(widest, bound);
  }
  return WithBody(map, WithLimit(inner, widest));
}

}  // namespace sketchsat::loops
