#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sketchsat/egraph/internal/compiled_rule.h"
#include "sketchsat/egraph/internal/matcher.h"
#include "sketchsat/egraph/internal/store.h"

// The right sides of matches, a block of rows at a time so that their waits for memory overlap.
namespace sketchsat::egraph {

inline constexpr size_t kBlockRows = 64;

// Which matches to keep. A shallow one lacks at most the root of its right side. Applying those
// first gives the inner nodes of the deep ones their classes, and spares a large e-graph most of
// the nodes that would prove to be duplicates.
enum class Wanted : uint8_t { kAll, kShallow, kDeep };

// Looks the right sides up among the indexed nodes, notes what it finds in the rows, and drops the
// rows that are not wanted or would change nothing. It adds the roots of deep rows that it drops to
// `deferred`. It may run while another thread adds into reserved room.
void Sift(const Store& store, const CompiledRule& rule, Wanted wanted, Rows& rows,
          std::vector<uint32_t>& deferred);

// Adds what the right sides of at most kBlockRows rows lack, and merges them with the matched
// classes. Returns how many merges that took.
size_t Rewrite(Store& store, const CompiledRule& rule, Rows& rows, size_t first, size_t count);

}  // namespace sketchsat::egraph
