#pragma once

#include "absl/status/statusor.h"
#include "sketchsat/codegen/codegen.h"
#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// The program as loops over buffers: one loop for each of its own, with the same kind.
//  - A partial tile is a loop whose `end` is less than its `trips`. A store that could leave its
//    tile stands under a kIf on sizes.
//  - A small accumulator gets a kAccumulator buffer, declared before its fold and copied out after
//    it by auxiliary loops of the same kinds as the maps inside the fold. A large one is updated
//    where its result belongs, if each element reads just itself.
//  - Short folds over scalars are unrolled, unless their kind is kSeq.
// `fit` makes the last changes to the fused term.
absl::StatusOr<Function> Lower(const Program& program, const CodegenOptions& options,
                               Term (*fit)(const Term&) = nullptr);

}  // namespace sketchsat::ir
