#pragma once

#include <optional>
#include <vector>

#include "sketchsat/codegen/gpu/traffic.h"

// A rough time for kernels on a large GPU. Its constants are estimates for an A100,
// and no GPU has checked them, so it serves only to rank nests that differ by much.
namespace sketchsat::ir::gpu {

struct KernelRun {
  Traffic traffic;
  double launches = 1;
};

// The program's kernels at these sizes. Nothing if it has no GPU code. With Gpu::kNone they are
// CUDA's.
std::optional<std::vector<KernelRun>> DescribeKernels(const Program& program, Gpu gpu,
                                                      const SizeValues& sizes);

// The time that the processors are busy with one launch, if memory kept up with them.
double BusySeconds(const Traffic& traffic);
// That of all the launches, from start to end.
double SecondsOf(const KernelRun& run);

}  // namespace sketchsat::ir::gpu
