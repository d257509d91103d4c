#include "sketchsat/runtime/opencl/code.h"

#include "sketchsat/codegen/opencl/opencl.h"

namespace sketchsat {
namespace {

// Stands before the host code, and turns on profiling in two of the functions that it calls.
constexpr char kProfiling[] = R"c(#if !__has_include(<CL/cl.h>)
#error "running OpenCL code takes its headers: apt install opencl-headers ocl-icd-opencl-dev"
#endif
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static cl_ulong ocl_nanoseconds;

static cl_int ocl_timed(cl_command_queue queue, cl_kernel kernel, const size_t *range,
                        const size_t *items) {
  cl_event event;
  cl_ulong start = 0, end = 0;
  cl_int error = clEnqueueNDRangeKernel(queue, kernel, 3, NULL, range, items, 0, NULL, &event);
  if (error) return error;
  error = clWaitForEvents(1, &event);
  if (!error) error = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, 8, &start, NULL);
  if (!error) error = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &end, NULL);
  ocl_nanoseconds += end - start;
  return error ? error : clReleaseEvent(event);
}

static double ocl_take_seconds(void) {
  const double seconds = 1e-9 * (double)ocl_nanoseconds;
  ocl_nanoseconds = 0;
  return seconds;
}

#define SKETCHSAT_SECONDS ocl_take_seconds()
#define clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, range, items, ...) \
  ocl_timed(queue, kernel, range, items)
#define clCreateCommandQueue(context, device, properties, error) \
  clCreateCommandQueue(context, device, (properties) | CL_QUEUE_PROFILING_ENABLE, error)
)c";

}  // namespace

absl::StatusOr<KernelCode> OpenClCode(const Program& program, const Passing& passing) {
  return WithFunction({.text = kProfiling, .libraries = {"-lOpenCL", "-pthread"}}, EmitOpenClHost,
                      program, {.passing = passing});
}

}  // namespace sketchsat
