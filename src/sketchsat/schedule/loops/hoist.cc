// Moves work out of the loops that fill a buffer, where they would only repeat it.

#include <algorithm>
#include <utility>
#include <vector>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat::loops {
namespace {

bool LeadsToLoop(const Term& term) {
  return term->op == Op::kLet && (HasLoop(term->args[0]) || LeadsToLoop(term->body()));
}

class Hoister {
 public:
  Hoister(std::span<const Condition> conditions, Fresh& fresh) : fresh_(fresh) {
    for (const Condition& condition : conditions) facts_.Assume(condition.size);
  }

  // `filling` has the indices of the maps between `term` and the store that it is part of.
  Term Visit(const Term& term, bool in_store, std::vector<VarId> filling) {
    if (IsPath(term)) return term;
    const bool fills = in_store && (term->op == Op::kGenerate || term->op == Op::kTiles);
    const Term inner = MapArgs(term, [&](const Term& arg) {
      if (term->op == Op::kStore) return Visit(arg, true, {});
      const Facts::Scope scope(facts_);
      if (BindsIndex(term->op) && arg == term->args.back()) EnterLoop(facts_, *term);
      std::vector<VarId> around = filling;
      if (fills) around.push_back(term->bound());
      return Visit(arg, fills || (in_store && term->op == Op::kLambda), std::move(around));
    });
    return fills ? WithLetsOutside(inner, filling) : inner;
  }

 private:
  // The map with as many of its first lets in front of it as gain by that.
  Term WithLetsOutside(const Term& map, std::span<const VarId> around) {
    if (!LeadsToLoop(map->body())) return map;
    const Node& let = *map->body();
    const Term& value = let.args[0];
    if (!Mentions(value, map->bound())) {
      if (!IsInBounds(value)) return map;
      return MakeLetLike(let, let.bound(), value,
                         WithLetsOutside(WithBody(map, let.body()), around));
    }
    const Term each = MakeLoop({.op = Op::kGenerate, .sizes = map->sizes}, map->bound(), value);
    const auto repeats = [&](VarId outer) { return !Mentions(each, outer); };
    if (value->op == Op::kStore || std::ranges::none_of(around, repeats)) return map;
    const Term all = MakeVar(fresh_(), each->type);
    const Term own = Slice(all, {Size::Index(map->bound())}, fresh_);
    const Term rest = WithBody(map, InlineReads(let.body(), let.bound(), own, fresh_));
    return MakeLet(all->var, Substitute(each, {}, fresh_), WithLetsOutside(rest, around),
                   value->type.HasArray() ? let.name : "");
  }

  // Whether `term` may run here even if the loop that held it does not.
  bool IsInBounds(const Term& term) {
    const auto may_lack_choice = [&](const Node& x) {
      return x.op == Op::kPick && !facts_.ProvesLess(0, x.span());
    };
    if (Any(term, may_lack_choice) || HasUpdateBesideScans(term)) return false;
    const auto is_indexed = [](const Term& path) { return IsPathStep(path->op); };
    return std::ranges::all_of(FindReads(term, is_indexed), [&](const Read& read) {
      const Facts::Scope scope(facts_);
      for (const Node* loop : read.loops) EnterLoop(facts_, *loop);
      for (const Node* test : read.tests) AssumeTrue(facts_, *test);
      return !Any(read.path, [&](const Node& step) {
        return step.op == Op::kAt &&
               !(facts_.ProvesNonNegative(step.sizes[0]) && facts_.ProvesDefined(step.sizes[0]) &&
                 facts_.ProvesLess(step.sizes[0], step.args[0]->type.length()));
      });
    });
  }

  Fresh& fresh_;
  Facts facts_;
};

}  // namespace

Term HoistFromStores(const Term& term, std::span<const Condition> conditions) {
  Fresh fresh(term);
  return Hoister(conditions, fresh).Visit(Substitute(term, {}, fresh), false, {});
}

}  // namespace sketchsat::loops
