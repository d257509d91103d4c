#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sketchsat/rewrite/term_graph.h"

namespace sketchsat {

struct MadeMove;

// One rewrite of a derivation.
struct RewriteStep {
  std::string rule;
  bool forward = true;                     // or the rule was read from right to left
  Term result{};                           // the whole program afterwards
  std::shared_ptr<const MadeMove> made{};  // if it was a move: see search/planner/draft.h
};

// The rewrites that lead from one closed term to the other, in a rebuilt graph that was made with
// Options::explain. Nothing if the graph does not show them equal, or only in too many steps.
std::optional<std::vector<RewriteStep>> Explain(const TermGraph& graph, const Term& from,
                                                const Term& to);

}  // namespace sketchsat
