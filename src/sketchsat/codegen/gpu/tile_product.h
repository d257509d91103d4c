#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "sketchsat/codegen/gpu/plan.h"

namespace sketchsat::ir::gpu {

// A rectangle of at most 16 by 16 steps.
struct TileNest {
  const Loop& rows;
  const Loop& columns;
  const Block& body;
};
// Nothing unless the statement is two kFragment loops that make one, with none further inside.
std::optional<TileNest> AsTileNest(const Stmt& stmt);

// The body of such a nest, if it is
//   sum = start; for steps: sum += f32(left) * f32(right); finish
// where `left` is the same in each column, and `right` in each row. Values that were named before
// `finish` are written out.
struct TileProduct {
  BufferRef sum{};
  Expr start{};
  Loop steps{};
  Expr left{};
  Expr right{};
  Block finish{};
};

// Whether a fold in the statement asks for tensor cores.
bool AsksForProduct(const Stmt& stmt);
// For such a statement. The error says why they cannot compute it.
absl::StatusOr<TileProduct> AsTileProduct(const Stmt& stmt);

// Whether tensor cores are sure to be able to load this element's tile from where it lies in local
// memory. `fast` is the index along which it has to be contiguous.
bool IsAlignedTile(const Expr& element, VarId slow, VarId fast);

}  // namespace sketchsat::ir::gpu
