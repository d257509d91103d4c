#include "sketchsat/codegen/cuda/print.h"

namespace sketchsat::ir::cuda {

const char* const kPreamble = R"c(// Says why a call failed. It takes the arguments of printf.
#ifndef CUDA_REPORT
#define CUDA_REPORT(...) fprintf(stderr, __VA_ARGS__)
#endif

#ifdef __NVCC__
#pragma nv_diag_suppress 177, 550  // of names that are not used
#endif

extern __shared__ __align__(128) unsigned char cuda_shared[];

// A number of blocks, or a place among them.
struct cuda_grid {
  int64_t x, y, z;
};
)c";

const char* const kHostSupport =
    R"c(// One call of a function. After its first failure, the steps that follow do nothing.
struct cuda_call {
  cudaStream_t stream;
  int status;
};

#define CUDA_CHECK(call, f, ...) ((call).status == 0 && cuda_ok(call, #f, f(__VA_ARGS__)))

inline bool cuda_ok(cuda_call &call, const char *function, cudaError_t error) {
  if (error == cudaSuccess) return true;
  CUDA_REPORT("%s failed: %s\n", function, cudaGetErrorString(error));
  (void)cudaGetLastError();  // or the caller's next check would find it again
  if (call.status == 0) call.status = error == cudaErrorMemoryAllocation ? 2 : 3;
  return false;
}

// Sizes in bytes are doubles, so that they cannot overflow.
inline bool cuda_may_allocate(cuda_call &call, double bytes) {
  if (call.status != 0 || bytes < 1) return false;
  return bytes < 0x1p52 || cuda_ok(call, "allocating", cudaErrorMemoryAllocation);
}

inline void *cuda_host_array(cuda_call &call, double bytes) {
  if (!cuda_may_allocate(call, bytes)) return nullptr;
  void *array = malloc((size_t)bytes);
  if (!array) cuda_ok(call, "malloc", cudaErrorMemoryAllocation);
  return array;
}

// An array on the device, which is allocated and freed in the order of the stream.
template <typename T>
struct cuda_array {
  cuda_call &call;
  const double bytes;
  T *data = nullptr;

  cuda_array(cuda_call &owner, double size) : call(owner), bytes(size) {
    void *memory = nullptr;
    if (!cuda_may_allocate(call, bytes)) return;
    if (CUDA_CHECK(call, cudaMallocAsync, &memory, (size_t)bytes, call.stream)) data = (T *)memory;
  }
  cuda_array(const cuda_array &) = delete;
  ~cuda_array() {
    if (data) cuda_ok(call, "cudaFreeAsync", cudaFreeAsync(data, call.stream));
  }

  bool write(const T *host) const {
    return data && CUDA_CHECK(call, cudaMemcpyAsync, data, host, (size_t)bytes,
                              cudaMemcpyHostToDevice, call.stream);
  }
  bool read(T *host) const {
    return data && CUDA_CHECK(call, cudaMemcpyAsync, host, data, (size_t)bytes,
                              cudaMemcpyDeviceToHost, call.stream);
  }
};

// A kernel has to ask for more than 48 KiB of shared memory. It asks for all there is, since calls
// from other threads may need other amounts.
template <typename Kernel>
bool cuda_has_room(cuda_call &call, Kernel kernel, double bytes) {
  int device = 0, most = 0;
  if (bytes <= 48 << 10) return true;
  if (!CUDA_CHECK(call, cudaGetDevice, &device) ||
      !CUDA_CHECK(call, cudaDeviceGetAttribute, &most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device)) {
    return false;
  }
  if (bytes <= most) {
    return CUDA_CHECK(call, cudaFuncSetAttribute, kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most);
  }
  CUDA_REPORT("a kernel needs %.0f bytes of shared memory, but the device has %d; use smaller tiles\n",
              bytes, most);
  call.status = 3;
  return false;
}

// Launches the blocks in as many grids as CUDA's limits take. It has no empty ones.
template <typename Kernel, typename... Arguments>
void cuda_launch(cuda_call &call, Kernel kernel, cuda_grid blocks, unsigned threads,
                 double shared_bytes, Arguments... arguments) {
  if (call.status != 0 || blocks.x <= 0 || blocks.y <= 0 || blocks.z <= 0) return;
  if (!cuda_has_room(call, kernel, shared_bytes)) return;
  const cuda_grid most = {0x7fffffff, 0xffff, 0xffff};
  const auto side = [](int64_t left, int64_t limit) { return (unsigned)(left < limit ? left : limit); };
  cudaLaunchConfig_t config = {};
  config.blockDim = dim3(threads);
  config.dynamicSmemBytes = (size_t)shared_bytes;
  config.stream = call.stream;
  for (int64_t z = 0; z < blocks.z; z += most.z) {
    for (int64_t y = 0; y < blocks.y; y += most.y) {
      for (int64_t x = 0; x < blocks.x; x += most.x) {
        const cuda_grid first = {x, y, z};
        config.gridDim = dim3(side(blocks.x - x, most.x), side(blocks.y - y, most.y), side(blocks.z - z, most.z));
        if (!CUDA_CHECK(call, cudaLaunchKernelEx, &config, kernel, first, arguments...)) return;
      }
    }
  }
}
)c";

}  // namespace sketchsat::ir::cuda
