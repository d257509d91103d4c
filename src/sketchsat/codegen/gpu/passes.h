#pragma once

#include "absl/status/statusor.h"
#include "sketchsat/codegen/gpu/plan.h"

namespace sketchsat::ir::gpu {

// All the passes, in the order in which they stand here, with those of movement/ among them.
absl::StatusOr<Plan> MakePlan(Function function, Gpu gpu);

// Refuses mapPar, a dimension that is used twice, and loops that are not in the order of the
// machine: work-groups, then either mapLocal, or else warps and then their lanes or tensor cores.
absl::Status CheckNest(const Block& body);

// Moves the function's body into kernels: one for each nest of GPU loops, and one of a single
// work-item for each stretch between them. Folds around such nests run on the host.
absl::Status SplitIntoKernels(Plan& plan);

// If the kernel has warps or lanes, puts all its local loops along their axes: see warps.h.
absl::Status ArrangeWarps(Kernel& kernel, Gpu gpu, VarId& next_var);

// Sets the kernel's axes and the size of its work-groups.
absl::Status ChooseGroup(Kernel& kernel);

// Gives each array of the kernel a memory. One of which each work-item only uses what it wrote is
// cut into private parts.
absl::Status PlaceArrays(Kernel& kernel);

// Puts a loop of one step around each store to shared memory that stands outside the loops of an
// axis, so that the first work-item along it alone makes the store.
void GuardStores(Kernel& kernel, VarId& next_var);

// Puts a barrier between two accesses that may come from different work-items of a group, if one of
// them writes. Fails if they may come from different groups. In CUDA, one between the lanes of a
// warp is the warp's own.
absl::Status InsertBarriers(Kernel& kernel, Gpu gpu);

// Sets the kernel's range.
void DeriveRange(Kernel& kernel);

// Moves all conditions, such as those of partial tiles, from around barriers to the statements
// between them. A GPU loop that holds a barrier no longer needs to test its index.
void ExposeBarriers(Kernel& kernel);

}  // namespace sketchsat::ir::gpu
