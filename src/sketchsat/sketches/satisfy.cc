#include "sketchsat/sketches/satisfy.h"

#include <algorithm>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "sketchsat/cost/cost.h"
#include "sketchsat/extract/extract.h"
#include "sketchsat/sketches/compile.h"

namespace sketchsat {
namespace {

using Kind = SketchNode::Kind;

std::vector<std::string_view> InlinedArrays(const Sketch& sketch) {
  std::vector<std::string_view> names;
  ForEachPart(*sketch, [&](const SketchNode& part) {
    if (part.kind == Kind::kInline) names.emplace_back(part.name);
  });
  return names;
}

std::optional<egraph::Extraction> Cheapest(const TermGraph& graph, const Sketch& sketch,
                                           const TermCost& cost, const SketchOptions& options) {
  const std::vector<std::string_view> inlined = InlinedArrays(sketch);
  if (sketch->kind == Kind::kEither && !inlined.empty()) {
    // Each alternative has its own arrays to do without.
    std::optional<egraph::Extraction> best;
    for (const Sketch& part : sketch->parts) {
      std::optional<egraph::Extraction> found = Cheapest(graph, part, cost, options);
      if (found && (!best || found->cost < best->cost)) best = std::move(found);
    }
    return best;
  }
  const auto node_cost = [&](const egraph::IndexedNode& node, std::span<const double> arguments) {
    const Head& head = graph.head(node);
    const bool forbidden = (head.op == Op::kLet && std::ranges::count(inlined, head.name) > 0) ||
                           (options.allowed && !options.allowed(node));
    return forbidden ? std::numeric_limits<double>::infinity() : cost(head, arguments);
  };
  return egraph::Extract(graph.egraph(), graph.root(), node_cost,
                         CompileSketch(sketch, graph, options.index_loops_only), options.budget);
}

// The first `budget` nodes of a sketch, parents first, with `?` for the rest. `last` is the last
// one that was taken.
Sketch Prefix(const Sketch& sketch, int64_t& budget, Sketch& last) {
  if (sketch->kind == Kind::kAny) return sketch;
  if (budget <= 0) return std::make_shared<SketchNode>();
  --budget;
  last = sketch;
  if (sketch->kind == Kind::kEither || sketch->op == Op::kCall) return sketch;
  auto prefix = std::make_shared<SketchNode>(*sketch);
  for (Sketch& part : prefix->parts) part = Prefix(part, budget, last);
  return prefix;
}

}  // namespace

bool Satisfies(const TermGraph& graph, const Sketch& sketch, const SketchOptions& options) {
  if (!InlinedArrays(sketch).empty()) {
    return Cheapest(graph, sketch, SizeCost(), options).has_value();
  }
  return egraph::Satisfies(graph.egraph(), graph.root(),
                           CompileSketch(sketch, graph, options.index_loops_only), options.budget);
}

bool Satisfies(const Term& term, const Sketch& sketch, const SketchOptions& options,
               TermPool* pool) {
  return Satisfies(TermGraph(term, {.pool = pool}), sketch, options);
}

Term Extract(const TermGraph& graph, const Sketch& sketch, const TermCost& cost,
             const SketchOptions& options) {
  const std::optional<egraph::Extraction> found = Cheapest(graph, sketch, cost, options);
  return found ? graph.Read(found->term) : nullptr;
}

NearMiss FindNearMiss(const TermGraph& graph, const Sketch& sketch, const SketchOptions& options) {
  Sketch last = sketch;
  const auto prefix = [&](int64_t nodes) { return Prefix(sketch, nodes, last); };
  int64_t left = INT64_MAX;
  Prefix(sketch, left, last);
  // Each longer prefix asks for more, so the first that fails is found by bisection.
  int64_t met = 0;
  int64_t unmet = INT64_MAX - left;
  while (unmet - met > 1) {
    const int64_t middle = (met + unmet) / 2;
    (Satisfies(graph, prefix(middle), options) ? met : unmet) = middle;
  }
  Sketch reached = prefix(met);
  prefix(unmet);
  return {std::move(reached), last};
}

}  // namespace sketchsat
