#include "sketchsat/search/planner/chains.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat::planner {
namespace {

// `term` with `change` applied to each loop, parents first. It is told whether the loop is part of
// a fold's start.
Term MapLoops(const Term& term, bool in_start, absl::FunctionRef<void(LoopInfo&, bool)> change) {
  LoopInfo loop = term->loop;
  if (IsIndexLoop(term->op)) change(loop, in_start);
  Term result = MapArgs(term, [&](const Term& arg) {
    return MapLoops(arg, in_start || (term->op == Op::kFold && arg == term->args[0]), change);
  });
  if (loop == term->loop) return result;
  Head head = *result;
  head.loop = loop;
  return MakeTerm(std::move(head), result->args, result->place);
}

void CollectChains(const Term& term, Chain& around, std::vector<Chain>& chains) {
  if (term->loop.auxiliary) return;
  for (const Term& arg : term->args) {
    const bool is_body = IsVisible(*term) && arg == term->args.back();
    const bool is_value = term->op == Op::kLet && arg == term->args[0];
    if (is_value && IsMarked(*term)) continue;
    const size_t found = chains.size();
    if (is_body) around.loops.push_back(term);
    if (is_value) around.within.push_back(term);
    CollectChains(arg, around, chains);
    if (is_body && chains.size() == found) chains.push_back(around);
    if (is_body) around.loops.pop_back();
    if (is_value) around.within.pop_back();
  }
}

}  // namespace

Term NumberLoops(const Term& term) {
  std::map<Origin, Origin> renamed;
  Walk(term, [&](const Term& node) {
    if (IsIndexLoop(node->op) && node->loop.origin != 0) renamed[node->loop.origin];
    return true;
  });
  Origin last = 0;
  for (auto& [old, origin] : renamed) origin = last += kOriginSpacing;
  return SeparateCopies(MapLoops(term, false, [&](LoopInfo& loop, bool /*in_start*/) {
    if (loop.origin != 0) {
      loop.origin = renamed[loop.origin];
    } else if (!loop.auxiliary) {
      loop.origin = last += kOriginSpacing;
    }
  }));
}

Term SeparateCopies(const Term& term, bool reveal) {
  Origin next = NextOrigin(term);
  absl::flat_hash_set<Origin> seen;
  return MapLoops(term, false, [&](LoopInfo& loop, bool in_start) {
    if (loop.auxiliary && (!reveal || in_start || loop.origin == 0)) return;
    if (loop.auxiliary || loop.origin == 0 || !seen.insert(loop.origin).second) {
      loop.origin = std::exchange(next, next + kOriginSpacing);
    }
    loop.auxiliary = false;
  });
}

Origin NextOrigin(const Term& term) {
  Origin last = 0;
  Walk(term, [&](const Term& node) {
    last = std::max(last, node->loop.origin);
    return true;
  });
  return (last / kOriginSpacing + 1) * kOriginSpacing;
}

std::vector<Chain> ChainsOf(const Term& term) {
  std::vector<Chain> chains;
  Chain around;
  CollectChains(term, around, chains);
  return chains;
}

std::vector<Term> FindLoops(const Term& term, std::span<const Origin> origins) {
  for (Chain& chain : ChainsOf(term)) {
    std::erase_if(chain.loops, [&](const Term& loop) {
      return std::ranges::count(origins, loop->loop.origin) == 0;
    });
    if (chain.loops.size() == origins.size()) return std::move(chain.loops);
  }
  return {};
}

Term FindLoop(const Term& term, Origin origin) {
  Term found;
  Walk(term, [&](const Term& node) {
    if (!found && IsVisible(*node) && node->loop.origin == origin) found = node;
    return !found;
  });
  return found;
}

Sketch LoopSketch(const Head& loop, Sketch body) {
  auto sketch = std::make_shared<SketchNode>();
  sketch->kind = SketchNode::Kind::kLoop;
  sketch->parts = {body ? std::move(body) : std::make_shared<SketchNode>()};
  sketch->op = loop.op == Op::kFold ? Op::kReduce : Op::kMap;
  sketch->loop = {.kind = loop.loop.kind == LoopKind::kSeq ? LoopKind::kPlain : loop.loop.kind,
                  .dimension = loop.loop.dimension,
                  .origin = loop.loop.origin};
  sketch->sizes = {std::nullopt};
  return sketch;
}

}  // namespace sketchsat::planner
