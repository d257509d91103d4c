#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sketchsat/egraph/runner.h"
#include "sketchsat/rules/rule_book.h"
#include "sketchsat/rules/term_graph.h"

namespace sketchsat {

// What a rewrite may add.
struct Bounds {
  // Of the smallest whole program that holds the new term, in nodes.
  std::optional<int64_t> max_size{};
  // Of any array in it.
  std::optional<int64_t> max_rank{};
};

struct SaturationReport {
  egraph::RunReport run;
  bool pruned = false;  // whether the bounds kept a term out
};

// Runs rules of a RuleBook, all of whose sizes are chosen, on a graph. `programs` are the classes
// besides its root that count as whole programs.
SaturationReport Saturate(TermGraph& graph, std::span<const RuleInstance> rules,
                          const Bounds& bounds, egraph::Budget& budget,
                          const egraph::RunOptions& options = {},
                          std::span<const egraph::ClassId> programs = {});

// The rules, with each that lacks its sizes once for every choice of them among `sizes`.
std::vector<RuleInstance> ChooseSizes(std::span<const RuleInstance> rules,
                                      std::span<const Size> sizes);

// Adds a later run on the same graph to a report.
void Append(egraph::RunReport& report, const egraph::RunReport& later);

}  // namespace sketchsat
