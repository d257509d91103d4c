#pragma once

#include <string_view>

#include "sketchsat/lang/program.h"
#include "sketchsat/rewrite/term_graph.h"

namespace sketchsat {

// The number of nodes.
TermCost SizeCost();

// An estimate of the time that a program takes: its arithmetic, reads, writes and loop steps, each
// as often as it runs. Sizes and params that have no value here count as large.
TermCost WorkCost(SizeValues values = {});

// The cost that a stage calls "size" or "default".
TermCost NamedCost(std::string_view name, SizeValues values = {});

double CostOf(const Term& term, const TermCost& cost);

}  // namespace sketchsat
