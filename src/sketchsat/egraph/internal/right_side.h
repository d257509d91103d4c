#pragma once

#include <cstddef>

#include "sketchsat/egraph/internal/compiled_rule.h"
#include "sketchsat/egraph/internal/matcher.h"
#include "sketchsat/egraph/internal/store.h"

// The right sides of matches, a block of rows at a time so that their waits for memory overlap.
namespace sketchsat::egraph {

inline constexpr size_t kBlockRows = 64;

// Looks the right sides up among the indexed nodes, notes what it finds in the rows, and drops the
// rows that would change nothing. It may run while another thread adds into reserved room.
void DropKnown(const Store& store, const CompiledRule& rule, Rows& rows);

// Adds what the right sides of at most kBlockRows rows lack, and merges them with the matched
// classes. Returns how many merges that took.
size_t Rewrite(Store& store, const CompiledRule& rule, Rows& rows, size_t first, size_t count);

}  // namespace sketchsat::egraph
