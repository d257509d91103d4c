// The rewrites that clear the way between two loops, or move an array out of one or into it.

#include <algorithm>
#include <utility>
#include <vector>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/guard.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/mirror.h"

namespace sketchsat::loops {
namespace {

// Subterms from a loop's body inwards, each an argument of the one before.
using Trail = std::vector<Term>;

// Extends the trail to a node that passes `test` and runs once whenever `term` does or, with
// `in_branches`, at most once.
bool FindTrail(const Term& term, NodeTest test, bool in_branches, Trail& trail) {
  trail.push_back(term);
  if (test(*term)) return true;
  size_t open = term->args.size();
  if (BindsIndex(term->op)) open -= 1;
  if (Branches(term->op) && !in_branches) open = 1;
  for (size_t i = 0; i < open; ++i) {
    if (FindTrail(term->args[i], test, in_branches, trail)) return true;
  }
  trail.pop_back();
  return false;
}

// Whether it is a pick that has something to choose from wherever it stands.
bool SurelyPicks(const Node& node) { return node.op == Op::kPick && node.span().constant() >= 1; }

// A term with the loops of `term` that is equal to it if `test` holds, and else reads nothing.
// `idle` is what it should then give, if anything in particular.
Term Masked(const Term& term, const Term& test, const Term& idle, Fresh& fresh) {
  if (term->op == Op::kLiteral || term->op == Op::kVar) return term;
  if (IsIndexLoop(term->op)) {
    const bool fits =
        IsEndless(term->span()) || Facts().ProvesLessEqual(term->limit(), term->span());
    const Term loop = fits ? term : WithinSpan(term);
    if (loop->op != Op::kFold) return WithBody(loop, Masked(loop->body(), test, nullptr, fresh));
    const Term accumulator = MakeVar(loop->accumulator(), loop->type);
    const Term steps = WithBody(loop, Masked(loop->body(), test, accumulator, fresh));
    return WithArgs(loop, {Masked(loop->args[0], test, idle, fresh), steps->args[1]});
  }
  if (SurelyPicks(*term)) {
    return MakePick(term->span(), Masked(term->args[0], test, nullptr, fresh), term->bound(),
                    Masked(term->body(), test, idle, fresh));
  }
  return MakeOp(Op::kIf,
                {Substitute(test, {}, fresh), term, idle ? idle : ZeroOf(term->type, fresh)});
}

// The loop with the end of the trail computed before the innermost branch in which it stands.
// Null if there is none.
Term OutOfBranch(const Term& loop, const Trail& trail, Fresh& fresh) {
  for (size_t i = trail.size() - 1; i-- > 0;) {
    const Term& choice = trail[i];
    if (!Branches(choice->op) || trail[i + 1] == choice->args[0]) continue;
    Term test = choice->args[0];
    if (HasLoop(test)) {
      // Or each step would run the test's loop again.
      std::vector<Term> args = choice->args;
      args[0] = MakeVar(fresh(), test->type);
      const Term let = MakeLet(args[0]->var, test, WithArgs(choice, args));
      return WithBody(loop, ReplaceNode(loop->body(), choice.get(), let));
    }
    if (choice->op == Op::kOr || trail[i + 1] != choice->args[1]) test = MakeOp(Op::kNot, {test});
    const Term result = MakeVar(fresh(), trail.back()->type);
    const Term let = MakeLet(result->var, Masked(trail.back(), test, nullptr, fresh),
                             ReplaceNode(choice, trail.back().get(), result));
    return WithBody(loop, ReplaceNode(loop->body(), choice.get(), let));
  }
  return nullptr;
}

Term WithoutUnusedLets(const Term& term) {
  if (IsIndexLoop(term->op)) return term;
  Term inner = MapArgs(term, WithoutUnusedLets);
  return inner->op == Op::kLet && !Mentions(inner->body(), inner->bound()) ? inner->body() : inner;
}

// `term` under a copy of `let`, if it needs it.
Term Under(const Node& let, const Term& term, Fresh& fresh) {
  if (!Mentions(term, let.bound())) return term;
  const Term copy = IsCopy(let.args[0]) ? InlineReads(term, let.bound(), let.args[0], fresh)
                                        : MakeLet(let.bound(), let.args[0], term, let.name);
  return Substitute(copy, {}, fresh);
}

// Computes the end of the trail for all iterations of `loop` first. That run keeps the loop's
// id if it `is_main`.
Term ComputeFirst(const Term& loop, const Trail& trail, bool is_main, Fresh& fresh) {
  const Term& part = trail.back();
  const bool is_fold = loop->op == Op::kFold;
  if (part->op == Op::kStore || IsEndless(loop->trips()) ||
      (is_fold && Mentions(part, loop->accumulator()))) {
    return nullptr;
  }
  Head head = {.op = Op::kGenerate, .sizes = loop->sizes, .loop = loop->loop};
  if (is_fold) head.loop = {};
  if (!is_main) SetId(head.loop, CopyOf(IdOf(*loop)));
  const Term each = Substitute(MakeLoop(std::move(head), loop->bound(), part), {}, fresh);
  const Term all = MakeVar(fresh(), each->type);
  const Term read = Slice(all, {Size::Index(loop->bound())}, fresh);

  const Term let = trail.size() > 1 ? trail[trail.size() - 2] : nullptr;
  const bool bound = let && let->op == Op::kLet && !let->binds_operand;
  const Term rest = bound ? ReplaceNode(loop->body(), let.get(),
                                        InlineReads(let->body(), let->bound(), read, fresh))
                          : ReplaceNode(loop->body(), part.get(), read);
  const Term body = WithoutUnusedLets(rest);

  return MakeLet(all->var, each,
                 is_main ? Mirror(*loop, loop->bound(), body) : WithBody(loop, body),
                 bound && part->type.HasArray() ? let->name : "");
}

// One step towards computing the end of the trail apart from the rest of the loop's body. With
// `into_loop`, lets go inside that end, which is a loop, instead of around it.
Term Separate(const Term& loop, Trail trail, bool into_loop, Fresh& fresh) {
  const Term part = trail.back();
  for (size_t i = trail.size() - 1; i-- > 0;) {
    const Node& let = *trail[i];
    if (let.op != Op::kLet || !Mentions(part, let.bound())) continue;
    const Term& value = let.args[0];
    if (value->op == Op::kStore) return nullptr;
    if (HasLoop(value)) {
      trail.resize(i + 1);
      trail.push_back(value);
      return Separate(loop, std::move(trail), false, fresh);
    }
    Term moved =
        into_loop ? WithBody(part, Under(let, part->body(), fresh)) : Under(let, part, fresh);
    if (into_loop && part->args.size() > 1) {
      moved = WithArgs(moved, {Under(let, part->args[0], fresh), moved->args[1]});
    }
    return WithBody(loop, WithoutUnusedLets(ReplaceNode(loop->body(), part.get(), moved)));
  }
  // Such a pick leaves neither a branch nor a loop.
  if (into_loop && part->op == Op::kPick && !SurelyPicks(*part)) return nullptr;
  if (Term unconditional = OutOfBranch(loop, trail, fresh)) return unconditional;
  return into_loop && loop->op == Op::kFold ? nullptr : ComputeFirst(loop, trail, into_loop, fresh);
}

// The map inside the view that was its body. Around each part but the `main` one, it is a copy.
Term FloatView(const Term& map, const Term& main) {
  const Term& view = map->body();
  const bool concats = view->op == Op::kConcat;
  const bool reshapes =
      concats || view->op == Op::kJoin || view->op == Op::kTranspose || view->op == Op::kSplit;
  if (map->op == Op::kFold || !reshapes) return nullptr;
  const int taken = concats || view->op == Op::kSplit ? 1 : 2;  // dimensions, which become `made`
  const int made = concats || view->op == Op::kJoin ? 1 : 2;
  Head outer = *view;
  Head inner = *map;
  if (map->axis >= view->axis + made) {
    inner.axis += taken - made;
  } else if (map->op == Op::kGenerate && map->axis <= view->axis) {
    outer.axis += 1;
  } else if (map->axis >= view->axis) {
    return nullptr;
  }
  std::vector<Term> parts;
  for (const Term& part : view->args) {
    SetId(inner.loop, part == main ? IdOf(*map) : CopyOf(IdOf(*map)));
    parts.push_back(MakeLoop(inner, map->bound(), part));
  }
  return MakeTyped(std::move(outer), std::move(parts));
}

// The map inside the pick that was its body. The position is read only if the map has a step.
Term FloatPick(const Term& map) {
  const Term& pick = map->body();
  Term position = pick->args[0];
  // The test that an inner piece of the same loop has left holds in every step of this one.
  if (const std::optional<Size> margin =
          position->op == Op::kIf ? Margin(*position->args[0]) : std::nullopt) {
    Facts facts;
    EnterLoop(facts, *map);
    if (facts.ProvesNonNegative(*margin)) position = Term(position->args[1]);
  }
  if (map->op == Op::kFold || Mentions(position, map->bound()) || !SurelyPicks(*pick)) {
    return nullptr;
  }
  const Term guarded =
      MakeOp(Op::kIf, {AtMost(1, map->limit()), position, MakeInteger(position->type.scalar(), 0)});
  return MakePick(pick->span(), guarded, pick->bound(), WithBody(map, pick->body()));
}

}  // namespace

Term Distribute(const Term& outer, NodeTest is_inner, Fresh& fresh) {
  if (is_inner(*outer->body()) && outer->body()->op == Op::kPick) return FloatPick(outer);
  if (is_inner(*outer->body())) return SquareOff(outer, fresh);
  const Term loop = Substitute(outer, {}, fresh);
  Trail trail;
  if (!FindTrail(loop->body(), is_inner, false, trail) &&
      !FindTrail(loop->body(), is_inner, true, trail)) {
    return nullptr;
  }
  // Fission would leave the view behind as a copy.
  if (std::ranges::any_of(trail, [](const Term& x) { return IsView(x->op); }))
    return trail.size() > 1 ? FloatView(loop, trail[1]) : nullptr;
  return Separate(loop, std::move(trail), true, fresh);
}

Term HoistArray(const Term& loop, NodeTest is_let, Fresh& fresh) {
  const Term copy = Substitute(loop, {}, fresh);
  Trail trail;
  if (!FindTrail(copy->body(), is_let, false, trail)) return nullptr;
  trail.push_back(trail.back()->args[0]);
  return Separate(copy, std::move(trail), false, fresh);
}

Term InlineArray(const Term& let, Fresh& fresh) {
  if (let->op != Op::kLet) return nullptr;
  const Term& value = let->args[0];
  const Term array = Substitute(value->op == Op::kStore ? value->args[0] : value, {}, fresh);
  return InlineReads(let->body(), let->bound(), array, fresh);
}

}  // namespace sketchsat::loops
