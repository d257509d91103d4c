#include "sketchsat/search/saturate/move_rules.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/search/saturate/rule_choice.h"
#include "sketchsat/sketches/match_head.h"

namespace sketchsat {
namespace {

using Moves = std::vector<moves::Move>;

std::vector<Op> IndexLoops() { return {Op::kGenerate, Op::kTiles, Op::kFold}; }

TermRule SwapRule(std::string name, bool outer_folds, bool inner_folds, const SwapTest& wanted) {
  const auto ops = [](bool folds) {
    return folds ? std::vector{Op::kFold} : std::vector{Op::kGenerate, Op::kTiles};
  };
  TermRule rule = MoveRule(std::move(name), ops(outer_folds), [](const Term& outer) -> Moves {
    return {moves::Swap{IdOf(*outer), IdOf(*outer->body())}};
  });
  rule.inner_ops = ops(inner_folds);
  rule.inner_gate = [wanted](const Head& outer, const Head& inner) {
    return IsVisible(outer) && IsVisible(inner) && wanted(outer, inner);
  };
  return rule;
}

TermRule SplitEverywhere(const Size& tile, LoopTable& table) {
  return MoveRule("splitLoop(" + tile.ToString() + ")", {Op::kGenerate, Op::kFold},
                  [tile, &table](const Term& loop) -> Moves {
                    // A loop that is one tile already could be split for ever.
                    if (!IsVisible(*loop) || (tile - loop->span()).constant().value_or(-1) >= 0)
                      return {};
                    return {moves::Split{IdOf(*loop), tile, table.PiecesOf(IdOf(*loop), tile)}};
                  });
}

TermRule LowerAsSketched(const Sketch& sketch) {
  return MoveRule("lowerLoop", IndexLoops(), [sketch](const Term& loop) {
    Moves lowerings;
    ForEachPart(*sketch, [&](const SketchNode& part) {
      if (part.kind != SketchNode::Kind::kLoop || part.loop.kind == loop->loop.kind) return;
      Head lowered = *loop;
      lowered.loop.kind = part.loop.kind;
      lowered.loop.dimension = part.loop.dimension;
      if ((part.op == Op::kReduce) == (loop->op == Op::kFold) && LoopMatches(part, lowered)) {
        lowerings.emplace_back(moves::Lower{IdOf(*loop), part.loop.kind, part.loop.dimension});
      }
    });
    return lowerings;
  });
}

Moves HoistAnyArray(const Term& loop) {
  Moves hoists;
  Walk(loop->body(), [&](const Term& node) {
    if (IsUnstoredArray(*node)) hoists.emplace_back(moves::Hoist{IdOf(*loop), node->name});
    return !IsIndexLoop(node->op);
  });
  return hoists;
}

}  // namespace

TermRule MoveRule(std::string name, std::vector<Op> ops, Proposal propose) {
  const auto rewrite = [propose = std::move(propose)](const Term& term, Fresh& /*fresh*/) {
    std::vector<Term> results;
    for (const moves::Move& move : propose(term)) {
      absl::StatusOr<moves::Moved> moved = moves::Apply(term, move);
      if (moved.ok()) results.push_back(std::move(moved->term));
    }
    return results;
  };
  return {.name = std::move(name), .ops = std::move(ops), .rewrite = rewrite};
}

std::vector<TermRule> InterchangeRules(const SwapTest& wanted) {
  const TermRule distribute = MoveRule("distributeLoop", IndexLoops(), [wanted](const Term& outer) {
    Moves steps;
    Walk(outer->body(), [&](const Term& node) {
      const bool is_to_pass = IsVisible(*outer) && IsVisible(*node) && wanted(*outer, *node);
      if (is_to_pass) steps.emplace_back(moves::Distribute{IdOf(*outer), IdOf(*node)});
      return !is_to_pass;
    });
    return steps;
  });
  // Fission further in leaves a let or a view, which need not be the body's representative.
  TermRule distribute_further = distribute;
  distribute_further.inner_ops = {Op::kLet, Op::kJoin, Op::kTranspose, Op::kSplit};
  return {SwapRule("swapMaps", false, false, wanted),
          SwapRule("liftFold", false, true, wanted),
          SwapRule("sinkFold", true, false, wanted),
          SwapRule("swapFolds", true, true, wanted),
          distribute,
          distribute_further};
}

absl::StatusOr<std::vector<TermRule>> NamedLoopRule(const RuleUse& use, const Sketch& sketch,
                                                    LoopTable& table) {
  std::vector<TermRule> rules;
  if (use.name == "splitLoop") {
    for (const Size& tile : use.sizes.empty() ? SplitSizes(sketch) : use.sizes) {
      rules.push_back(SplitEverywhere(tile, table));
    }
    if (rules.empty()) return NoSizeFor(use);
    if (use.sizes.size() > 1 || (!use.sizes.empty() && !IsTileSize(use.sizes[0]))) {
      return ErrorAt(use.place,
                     "'splitLoop' takes one size, which is a positive number or a param");
    }
    return rules;
  }
  if (use.name == "stageArray") {
    return ErrorAt(use.place, "only the planner can stage an array, as it works out the layout",
                   "put the `store` in a stage that has no `using`");
  }
  rules = InterchangeRules([](const Head& /*outer*/, const Head& /*inner*/) { return true; });
  rules.push_back(LowerAsSketched(sketch));
  rules.push_back(MoveRule("mergeReductions", {Op::kFold}, [](const Term& fold) -> Moves {
    return {moves::MergeReductions{IdOf(*fold)}};
  }));
  rules.push_back(MoveRule("partialResults", {Op::kFold}, [](const Term& fold) -> Moves {
    return {moves::PartialResults{IdOf(*fold)}};
  }));
  rules.push_back(MoveRule("hoistArray", IndexLoops(), HoistAnyArray));
  rules.push_back(MoveRule("inlineArray", {Op::kLet}, [](const Term& let) -> Moves {
    return {moves::Inline{let->name, moves::Inline::Where::kInAllReaders}};
  }));
  std::erase_if(rules, [&](const TermRule& rule) { return rule.name != use.name; });
  if (!rules.empty() && !use.sizes.empty()) {
    return ErrorAt(use.place, "'" + use.name + "' takes no size");
  }
  return rules;
}

}  // namespace sketchsat
