#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "sketchsat/lang/program.h"

namespace sketchsat {

// The cost of a term, from its head and the costs of its arguments. The head of a kReduce has the
// trip count as its size. The cost must not fall as an argument's rises; infinity forbids the node.
using TermCost = std::function<double(const Head&, std::span<const double> arguments)>;

// The number of nodes.
TermCost SizeCost();

// An estimate of the time that a program takes: its arithmetic, reads, writes and loop steps, each
// as often as it runs. Sizes and params that have no value here count as large.
TermCost WorkCost(SizeValues values = {});

// The cost that a stage calls "size" or "default".
TermCost NamedCost(std::string_view name, SizeValues values = {});

double CostOf(const Term& term, const TermCost& cost);

}  // namespace sketchsat
