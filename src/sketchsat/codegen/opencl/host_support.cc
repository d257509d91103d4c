#include "sketchsat/codegen/opencl/print.h"

namespace sketchsat::ir::opencl {

const char* const kHostIncludes = R"c(#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Says why a call failed. It takes the arguments of printf.
#ifndef OCL_REPORT
#define OCL_REPORT(...) fprintf(stderr, __VA_ARGS__)
#endif

typedef struct {
  const char *name;
  bool has_groups;     // whether its range counts work-groups, rather than work-items
  size_t items[3];     // of a work-group, if the device allows so many
  double local_bytes;  // that it declares
} ocl_kernel;
)c";

const char* const kHostSupport =
    R"c(enum { OCL_KERNELS = sizeof ocl_kernels / sizeof ocl_kernels[0] };

// The buffers for temporary arrays. A driver frees a buffer only when the commands that use it are
// done, so new ones for each launch or call would pile up. Commands of one queue may share these,
// since they run in order.
typedef struct {
  cl_command_queue queue;  // retained; null if there are no buffers yet
  cl_mem buffers[OCL_TEMPORARIES];
  double bytes[OCL_TEMPORARIES];
} ocl_scratch;

// The kernels, built for one device of one context and one type of index.
typedef struct ocl_build {
  struct ocl_build *next;
  cl_context context;  // retained, so that its handle stays valid and no other context gets it
  cl_device_id device;
  bool narrow;  // whether indices have 32 bits
  cl_program program;
  size_t items[OCL_KERNELS][3];
  cl_ulong local_bytes;  // that the device has
  ocl_scratch spare;     // what the last call left
} ocl_build;

// One call of a function. After its first failure, the steps that follow do nothing.
typedef struct {
  int status;
  cl_command_queue queue;
  cl_context context;
  ocl_build *build;
  cl_kernel kernels[OCL_KERNELS];  // its own, since setting arguments is not thread-safe
  cl_mem copies[OCL_ARGUMENTS];    // of the host's arrays
  size_t copy_count;
  ocl_scratch scratch;
} ocl_call;

// A value, or else `bytes` of workspace for each work-item along the dimensions in the mask.
typedef struct {
  const void *value;
  double bytes;
  bool is_local;
  unsigned dimensions;
} ocl_argument;

#define OCL_VALUE(x) {&(x), sizeof(x), false, 0}
#define OCL_CHECK(call, f, ...) ocl_ok(call, #f, (call)->status ? CL_SUCCESS : f(__VA_ARGS__))

static pthread_mutex_t ocl_lock = PTHREAD_MUTEX_INITIALIZER;  // guards the next three
static ocl_build *ocl_builds;
static cl_context ocl_own_context;
static cl_command_queue ocl_own_queue;

static bool ocl_ok(ocl_call *call, const char *function, cl_int error) {
  if (error == CL_SUCCESS) return true;
  OCL_REPORT("%s failed with OpenCL error %d\n", function, (int)error);
  const bool memory = error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY ||
                      error == CL_INVALID_BUFFER_SIZE;
  if (call->status == 0) call->status = memory ? 2 : 3;
  return false;
}

// The device whose number or part of whose name is in SKETCHSAT_DEVICE; else the first GPU, PoCL's
// device, or the first.
static cl_device_id ocl_find_device(void) {
  enum { MOST = 32 };
  const char *wanted = getenv("SKETCHSAT_DEVICE");
  if (wanted && !*wanted) wanted = NULL;
  const bool by_number = wanted && !wanted[strspn(wanted, "0123456789")];
  cl_platform_id platforms[MOST];
  cl_uint platform_count = 0;
  if (clGetPlatformIDs(MOST, platforms, &platform_count) != CL_SUCCESS) platform_count = 0;
  cl_device_id first = NULL, pocl = NULL;
  unsigned long number = 0;
  for (cl_uint p = 0; p < platform_count && p < MOST; p++) {
    cl_device_id devices[MOST];
    cl_uint count = 0;
    if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &count) != CL_SUCCESS) continue;
    for (cl_uint d = 0; d < count && d < MOST; d++, number++) {
      char name[1024];
      const cl_int error =
          wanted ? clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL)
                 : clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof name, name, NULL);
      const char *part = wanted ? wanted : "Portable Computing Language";
      const bool matches = by_number ? number == strtoul(wanted, NULL, 10) : !error && strstr(name, part);
      cl_device_type type = 0;
      if (!wanted && clGetDeviceInfo(devices[d], CL_DEVICE_TYPE, sizeof type, &type, NULL) != CL_SUCCESS) {
        OCL_REPORT("OpenCL device %lu does not tell its type; name one in SKETCHSAT_DEVICE\n", number);
        return NULL;
      }
      if (wanted ? matches : (type & CL_DEVICE_TYPE_GPU) != 0) return devices[d];
      if (matches && !pocl) pocl = devices[d];
      if (!first) first = devices[d];
    }
  }
  if (!first) OCL_REPORT("there is no OpenCL device: no driver, such as pocl-opencl-icd, was loaded\n");
  if (first && wanted) OCL_REPORT("no OpenCL device matches SKETCHSAT_DEVICE=%s\n", wanted);
  return wanted ? NULL : pocl ? pocl : first;
}

static void ocl_open_queue(ocl_call *call) {
  cl_device_id device = ocl_find_device();
  if (!device) {
    call->status = 3;
    return;
  }
  cl_int error;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
  if (!ocl_ok(call, "clCreateContext", error)) return;
  ocl_own_queue = clCreateCommandQueue(context, device, 0, &error);
  if (ocl_ok(call, "clCreateCommandQueue", error)) {
    ocl_own_context = context;  // on some drivers, the queue does not keep its handle valid
  } else {
    ocl_ok(call, "clReleaseContext", clReleaseContext(context));
  }
}

static void ocl_report_log(const ocl_build *build) {
  size_t size = 0;
  if (clGetProgramBuildInfo(build->program, build->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size)) return;
  char *text = calloc(size + 1, 1);
  if (text && !clGetProgramBuildInfo(build->program, build->device, CL_PROGRAM_BUILD_LOG, size, text, NULL)) {
    OCL_REPORT("%s\n", text);
  }
  free(text);
}

static bool ocl_has_room(ocl_call *call, const ocl_build *build, size_t kernel, double bytes) {
  if (bytes <= (double)build->local_bytes) return true;
  OCL_REPORT("%s needs %.0f bytes of local memory, but the device has %.0f; use smaller tiles\n",
             ocl_kernels[kernel].name, bytes, (double)build->local_bytes);
  call->status = 3;
  return false;
}

// Halves a group until it has at most so many work-items. Returns whether it had more.
static bool ocl_shrink(size_t *items, size_t most) {
  bool shrunk = false;
  for (; items[0] * items[1] * items[2] > most && most > 0; shrunk = true) {
    size_t *longest = items[2] >= items[1] ? &items[2] : &items[1];
    if (items[0] > *longest) longest = &items[0];
    *longest = (*longest + 1) / 2;
  }
  return shrunk;
}

// Builds the program. Returns false if a kernel turns out to need smaller groups.
static bool ocl_try_build(ocl_call *call, ocl_build *build, bool exact_division) {
  char options[128 + 96 * OCL_KERNELS];
  int length = sprintf(options, "-cl-std=CL1.2 -w -D INDEX=%s%s", build->narrow ? "int" : "long",
                       exact_division ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
  for (int i = 0; i < 3 * OCL_KERNELS; i++) {
    if (!ocl_kernels[i / 3].has_groups) continue;
    length += sprintf(options + length, " -D ITEMS%d_%c=%d", i / 3 + 1, "XYZ"[i % 3],
                      (int)build->items[i / 3][i % 3]);
  }
  cl_int error;
  const char *source = ocl_source;
  build->program = clCreateProgramWithSource(build->context, 1, &source, NULL, &error);
  if (!ocl_ok(call, "clCreateProgramWithSource", error)) return true;
  if (!OCL_CHECK(call, clBuildProgram, build->program, 1, &build->device, options, NULL, NULL)) {
    ocl_report_log(build);
  }
  bool fits = true;
  for (size_t k = 0; k < OCL_KERNELS && call->status == 0; k++) {
    cl_kernel kernel = clCreateKernel(build->program, ocl_kernels[k].name, &error);
    if (!ocl_ok(call, "clCreateKernel", error)) break;
    size_t most = 0;
    OCL_CHECK(call, clGetKernelWorkGroupInfo, kernel, build->device, CL_KERNEL_WORK_GROUP_SIZE,
              sizeof most, &most, NULL);
    if (ocl_shrink(build->items[k], most) && ocl_kernels[k].has_groups) fits = false;
    ocl_ok(call, "clReleaseKernel", clReleaseKernel(kernel));
  }
  if (fits && call->status == 0) return true;
  ocl_ok(call, "clReleaseProgram", clReleaseProgram(build->program));
  return call->status != 0;
}

static void ocl_build_for_device(ocl_call *call, ocl_build *build) {
  size_t most = 0, sides[16] = {0};
  cl_device_fp_config floats = 0;
  cl_device_id device = build->device;
  OCL_CHECK(call, clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof most, &most, NULL);
  OCL_CHECK(call, clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides, NULL);
  OCL_CHECK(call, clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
  OCL_CHECK(call, clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof build->local_bytes,
            &build->local_bytes, NULL);
  for (size_t k = 0; k < OCL_KERNELS && call->status == 0; k++) {
    for (int d = 0; d < 3; d++) {
      build->items[k][d] = ocl_kernels[k].items[d] < sides[d] ? ocl_kernels[k].items[d] : sides[d];
    }
    ocl_shrink(build->items[k], most);
    ocl_has_room(call, build, k, ocl_kernels[k].local_bytes);
  }
  const bool exact_division = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  while (call->status == 0 && !ocl_try_build(call, build, exact_division)) continue;
}

static ocl_build *ocl_find_build(ocl_call *call, bool narrow) {
  cl_device_id device = NULL;
  OCL_CHECK(call, clGetCommandQueueInfo, call->queue, CL_QUEUE_CONTEXT, sizeof call->context,
            &call->context, NULL);
  OCL_CHECK(call, clGetCommandQueueInfo, call->queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
  if (call->status != 0) return NULL;
  ocl_build *build = ocl_builds;
  while (build && (build->context != call->context || build->device != device || build->narrow != narrow)) {
    build = build->next;
  }
  if (build) return build;
  if (!OCL_CHECK(call, clRetainContext, call->context)) return NULL;
  build = malloc(sizeof *build);
  if (ocl_ok(call, "malloc", build ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY)) {
    *build = (ocl_build){.next = ocl_builds, .context = call->context, .device = device, .narrow = narrow};
    ocl_build_for_device(call, build);
  }
  if (call->status == 0) return ocl_builds = build;
  free(build);
  ocl_ok(call, "clReleaseContext", clReleaseContext(call->context));
  return NULL;
}

static void ocl_swap_scratch(ocl_call *call) {
  const ocl_scratch spare = call->build->spare;
  call->build->spare = call->scratch;
  call->scratch = spare;
}

static void ocl_release_buffer(ocl_call *call, cl_mem buffer) {
  if (buffer) ocl_ok(call, "clReleaseMemObject", clReleaseMemObject(buffer));
}

static void ocl_release_scratch(ocl_call *call, const ocl_scratch *scratch) {
  for (size_t i = 0; i < OCL_TEMPORARIES; i++) ocl_release_buffer(call, scratch->buffers[i]);
  if (scratch->queue) ocl_ok(call, "clReleaseCommandQueue", clReleaseCommandQueue(scratch->queue));
}

// Starts a call on the queue, or on this file's own if that is null.
static ocl_call ocl_begin(cl_command_queue queue, bool narrow) {
  ocl_call call = {0};
  pthread_mutex_lock(&ocl_lock);
  if (!queue && !ocl_own_queue) ocl_open_queue(&call);
  call.queue = queue ? queue : ocl_own_queue;
  call.build = ocl_find_build(&call, narrow);
  if (queue && call.build && call.build->spare.queue == queue) ocl_swap_scratch(&call);
  pthread_mutex_unlock(&ocl_lock);
  return call;
}

// Leaves the call's scratch for the next one, in place of any that is there. A call on the host's
// arrays has none, so it leaves no memory taken. OpenCL keeps what is released here until the
// commands that use it are done.
static int ocl_end(ocl_call *call) {
  pthread_mutex_lock(&ocl_lock);
  if (call->status == 0) ocl_swap_scratch(call);
  pthread_mutex_unlock(&ocl_lock);
  ocl_release_scratch(call, &call->scratch);
  for (size_t k = 0; k < OCL_KERNELS; k++) {
    if (call->kernels[k]) ocl_ok(call, "clReleaseKernel", clReleaseKernel(call->kernels[k]));
  }
  for (size_t i = 0; i < call->copy_count; i++) ocl_release_buffer(call, call->copies[i]);
  return call->status;
}

// A buffer that holds a copy of `data` unless that is null. Its size is a double so that it cannot
// overflow. OpenCL has no empty buffers, so an empty one gets a byte.
static cl_mem ocl_allocate(ocl_call *call, double bytes, const void *data) {
  if (call->status != 0) return NULL;
  cl_int error = CL_INVALID_BUFFER_SIZE;
  cl_mem buffer = NULL;
  if (bytes < 1) data = NULL, bytes = 1;
  if (bytes < 0x1p52 && bytes < (double)SIZE_MAX) {
    const cl_mem_flags flags = data ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
    buffer = clCreateBuffer(call->context, flags, (size_t)bytes, (void *)data, &error);
  }
  ocl_ok(call, "clCreateBuffer", error);
  return buffer;
}

// A buffer for one of the host's arrays, which lasts until ocl_end.
static cl_mem ocl_buffer(ocl_call *call, double bytes, const void *data) {
  return call->copies[call->copy_count++] = ocl_allocate(call, bytes, data);
}

// The scratch buffer of this number, with room for at least so many bytes.
static cl_mem ocl_temporary(ocl_call *call, size_t number, double bytes) {
  ocl_scratch *scratch = &call->scratch;
  if (call->status != 0) return NULL;
  if (!scratch->queue && OCL_CHECK(call, clRetainCommandQueue, call->queue)) scratch->queue = call->queue;
  if (!scratch->buffers[number] || scratch->bytes[number] < bytes) {
    ocl_release_buffer(call, scratch->buffers[number]);
    scratch->buffers[number] = ocl_allocate(call, bytes, NULL);
    scratch->bytes[number] = bytes;
  }
  return scratch->buffers[number];
}

static void ocl_read(ocl_call *call, void *data, cl_mem buffer, double bytes) {
  if (bytes < 1) return;
  OCL_CHECK(call, clEnqueueReadBuffer, call->queue, buffer, CL_TRUE, 0, (size_t)bytes, data, 0, NULL, NULL);
}

// Makes what follows wait for what went before, even in a queue that runs out of order.
static void ocl_keep_order(ocl_call *call) {
  cl_command_queue_properties properties = 0;
  OCL_CHECK(call, clGetCommandQueueInfo, call->queue, CL_QUEUE_PROPERTIES, sizeof properties,
            &properties, NULL);
  if (!(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)) return;
  OCL_CHECK(call, clEnqueueBarrierWithWaitList, call->queue, 0, NULL, NULL);
}

static void ocl_launch(ocl_call *call, size_t k, int64_t x, int64_t y, int64_t z, cl_uint count,
                       const ocl_argument *arguments) {
  if (call->status != 0 || x <= 0 || y <= 0 || z <= 0) return;  // OpenCL has no empty ranges
  cl_int error = CL_SUCCESS;
  if (!call->kernels[k]) {
    call->kernels[k] = clCreateKernel(call->build->program, ocl_kernels[k].name, &error);
  }
  if (!ocl_ok(call, "clCreateKernel", error)) return;
  const size_t *items = call->build->items[k];
  size_t groups[3] = {(size_t)x, (size_t)y, (size_t)z}, range[3];
  for (int d = 0; d < 3; d++) {
    if (!ocl_kernels[k].has_groups) groups[d] = (groups[d] + items[d] - 1) / items[d];
    range[d] = groups[d] * items[d];
  }
  size_t next_workspace = OCL_FIRST_WORKSPACE;
  double local_bytes = ocl_kernels[k].local_bytes;
  for (cl_uint i = 0; i < count; i++) {
    const ocl_argument argument = arguments[i];
    double bytes = argument.bytes < 1 ? 1 : argument.bytes;
    for (int d = 0; d < 3 && !argument.value; d++) {
      if (argument.dimensions >> d & 1) bytes *= (double)items[d];
      if (!argument.is_local) bytes *= (double)groups[d];
    }
    if (argument.is_local && !ocl_has_room(call, call->build, k, local_bytes += bytes)) break;
    if (argument.value || argument.is_local) {
      OCL_CHECK(call, clSetKernelArg, call->kernels[k], i, (size_t)bytes, argument.value);
    } else {
      cl_mem workspace = ocl_temporary(call, next_workspace++, bytes);
      OCL_CHECK(call, clSetKernelArg, call->kernels[k], i, sizeof workspace, &workspace);
    }
  }
  ocl_keep_order(call);
  OCL_CHECK(call, clEnqueueNDRangeKernel, call->queue, call->kernels[k], 3, NULL, range, items, 0, NULL, NULL);
  ocl_keep_order(call);
}

static void ocl_release(void) {
  ocl_call call = {0};
  pthread_mutex_lock(&ocl_lock);
  while (ocl_builds) {
    ocl_build *build = ocl_builds;
    ocl_builds = build->next;
    ocl_release_scratch(&call, &build->spare);
    ocl_ok(&call, "clReleaseProgram", clReleaseProgram(build->program));
    ocl_ok(&call, "clReleaseContext", clReleaseContext(build->context));
    free(build);
  }
  if (ocl_own_queue) {
    ocl_ok(&call, "clReleaseCommandQueue", clReleaseCommandQueue(ocl_own_queue));
    ocl_ok(&call, "clReleaseContext", clReleaseContext(ocl_own_context));
  }
  ocl_own_queue = NULL;
  pthread_mutex_unlock(&ocl_lock);
}
)c";

}  // namespace sketchsat::ir::opencl
