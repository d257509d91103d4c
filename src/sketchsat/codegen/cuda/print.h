#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/codegen/gpu/plan.h"

namespace sketchsat::ir::cuda {

// Whether CUDA or the generated code keeps this name for itself.
bool IsReserved(absl::string_view name);
// Whether an exported function of this name would collide with one of CUDA's.
bool IsTakenOnHost(absl::string_view name);

// What stands before the kernels, and between them and the host's functions.
extern const char* const kPreamble;
extern const char* const kHostSupport;

// Where a kernel's local arrays lie in its dynamic shared memory, each with all its copies.
struct SharedMemory {
  absl::flat_hash_map<BufferRef, Size> offsets{};
  int64_t fixed_bytes = 0;  // of those of constant size, which come first
};
SharedMemory LayOut(const gpu::Kernel& kernel);
// Tensor cores need as much.
constexpr int64_t kSharedAlignment = 32;

// The plan's kernels, as templates on the type of their indices. Each takes the first block of its
// launch, the parameters of gpu::KernelPrinter, and its workspaces in global memory, in that order.
// A block has one dimension.
absl::StatusOr<std::string> PrintKernels(const gpu::Plan& plan);

// The functions that launch them.
absl::StatusOr<std::string> PrintHost(const gpu::Plan& plan);

}  // namespace sketchsat::ir::cuda
