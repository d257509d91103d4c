// Stands in for CUDA's header, so that a C++ compiler can build a generated .cu file for the CPU.
//
// A launch has a thread for each CUDA thread of a block, and runs its blocks one after another.
// What CUDA forbids or leaves undefined stops the program: barriers and shuffles that some threads
// miss, and memory in the wrong place. ThreadSanitizer sees no order between threads but that of
// __syncthreads and __syncwarp, so it finds a barrier that is missing.
#pragma once

#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Threads wait for a word to change in a way that ThreadSanitizer does not take for an order.
#ifdef __linux__
#include <linux/futex.h>
#include <sys/syscall.h>
#define CUDA_WAIT(word, old) syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, old, nullptr, nullptr, 0)
#define CUDA_WAKE(word, count) \
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count, nullptr, nullptr, 0)
#else
#include <sched.h>
#define CUDA_WAIT(word, old) sched_yield()
#define CUDA_WAKE(word, count) (void)0
#endif

#define CUDART_VERSION 12000
#define __host__
#define __device__
#define __global__
#define __shared__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(threads)

// For the emulator's own traffic between threads, which must neither race nor order anything.
#ifdef __clang__
#define CUDA_UNWATCHED __attribute__((disable_sanitizer_instrumentation, noinline))
#else
#define CUDA_UNWATCHED __attribute__((no_sanitize("thread"), noinline))
#endif
extern "C" __attribute__((weak)) void __tsan_acquire(void* address);
extern "C" __attribute__((weak)) void __tsan_release(void* address);

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  unsigned x, y, z;
};
inline thread_local dim3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;

// The dynamic shared memory of the block that is running. An A100 has as much.
inline unsigned char cuda_shared[163 << 10] __align__(128);

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2 };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };
enum cudaDeviceAttr { cudaDevAttrMaxSharedMemoryPerBlockOptin = 97 };
typedef struct CUstream_st* cudaStream_t;
#define cudaStreamPerThread ((cudaStream_t)2)

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

namespace cuda_on_cpu {

constexpr unsigned kLanes = 32;
constexpr unsigned kMostThreads = 1024;
constexpr unsigned char kPoison = 0xff;  // a NaN in every float

[[noreturn]] inline void Stop(const char* fault, int line = 0) {
  if (line > 0) fprintf(stderr, "line %d: ", line);
  fprintf(stderr, "%s\n", fault);
  abort();
}

inline bool IsPoison(const unsigned char* begin, const unsigned char* end) {
  while (begin != end && *begin == kPoison) ++begin;
  return begin == end;
}

// Why a thread waits. All that wait together must have the same reason.
struct Reason {
  int line;  // 0 at the end of a block
  uint64_t first, second;
};

// The lanes of a warp, or the warps of a block.
struct Meeting {
  unsigned arrived, round;
  Reason reasons[kLanes];
  uint64_t order[2];  // addresses for ThreadSanitizer, which barriers use by turns
};

inline Meeting block_meeting, warp_meetings[kMostThreads / kLanes];
// How often this thread has met its warp. What lanes hand each other lies in two places by turns,
// so that one may go on to the next meeting while another still reads.
inline thread_local unsigned warp_round, block_round;

inline unsigned Lane() { return threadIdx.x % kLanes; }
inline unsigned Warp() { return threadIdx.x / kLanes; }

// Waits for `count` members. With `whole_block`, the last lane first waits for the other warps.
CUDA_UNWATCHED inline void Meet(Meeting& meeting, unsigned member, unsigned count, Reason reason,
                                bool whole_block) {
  const unsigned round = __atomic_load_n(&meeting.round, __ATOMIC_SEQ_CST);
  meeting.reasons[member] = reason;
  if (__atomic_add_fetch(&meeting.arrived, 1, __ATOMIC_SEQ_CST) < count) {
    while (__atomic_load_n(&meeting.round, __ATOMIC_SEQ_CST) == round) {
      CUDA_WAIT(&meeting.round, round);
    }
    return;
  }
  for (unsigned i = 0; i < count; ++i) {
    const Reason& other = meeting.reasons[i];
    if (other.line != reason.line) {
      Stop("threads that must get here together do not", reason.line ? reason.line : other.line);
    }
    if (other.first != reason.first || other.second != reason.second) {
      Stop("the lanes of a warp give different arguments", reason.line);
    }
  }
  if (whole_block) Meet(block_meeting, Warp(), (blockDim.x + kLanes - 1) / kLanes, reason, false);
  meeting.arrived = 0;
  __atomic_store_n(&meeting.round, round + 1, __ATOMIC_SEQ_CST);
  CUDA_WAKE(&meeting.round, kLanes);
}

inline void MeetWarp(Reason reason, bool whole_block = false) {
  const unsigned left = blockDim.x - Warp() * kLanes;
  if (left < kLanes && !whole_block) Stop("the warp has fewer than 32 lanes", reason.line);
  Meet(warp_meetings[Warp()], Lane(), left < kLanes ? left : kLanes, reason, whole_block);
  ++warp_round;
}

inline void Barrier(int line, bool whole_block) {
  void* order = whole_block ? &block_meeting.order[block_round++ % 2]
                            : &warp_meetings[Warp()].order[warp_round % 2];
  if (__tsan_release) __tsan_release(order);
  MeetWarp({line, 0, 0}, whole_block);
  if (__tsan_acquire) __tsan_acquire(order);
}

template <typename T>
CUDA_UNWATCHED T Shuffle(unsigned mask, T value, unsigned source, unsigned width, int line) {
  static T values[kMostThreads / kLanes][2][kLanes];
  if (mask != 0xffffffff) Stop("only whole warps can shuffle here", line);
  if (width == 0 || kLanes % width != 0) Stop("the width is no power of 2 up to 32", line);
  T* all = values[Warp()][warp_round % 2];
  all[Lane()] = value;
  MeetWarp({line, width, 0});
  return all[source];
}

// An array on the device. It ends as near to a page that cannot be touched as its alignment lets
// it, and the rest of its pages is poison.
struct Allocation {
  Allocation* next;
  unsigned char *pages, *data;
  size_t room, bytes;
};
constexpr size_t kGuardBytes = 1 << 16;
inline Allocation* allocations;

// The device does one thing at a time.
inline pthread_mutex_t device = PTHREAD_MUTEX_INITIALIZER;
struct Turn {
  Turn() { pthread_mutex_lock(&device); }
  ~Turn() { pthread_mutex_unlock(&device); }
};

inline bool IsOnDevice(const void* address, size_t bytes) {
  for (const Allocation* x = allocations; x != nullptr; x = x->next) {
    const size_t offset = (uintptr_t)address - (uintptr_t)x->data;
    if (offset <= x->bytes && bytes <= x->bytes - offset) return true;
  }
  return false;
}

template <typename T>
void CheckArgument(T) {}
// With this macro, memory that another library has allocated counts as the device's.
#ifndef CUDA_ON_CPU_ANY_MEMORY
template <typename T>
void CheckArgument(T* pointer) {
  if (pointer && !IsOnDevice(pointer, 0)) Stop("a kernel is given memory of the host");
}
#endif

// The kernels that may have more shared memory than the 48 KiB that any may.
struct Allowance {
  Allowance* next;
  void (*kernel)();
  size_t bytes;
};
inline Allowance* allowances;

inline Allowance* AllowanceOf(void (*kernel)()) {
  Allowance* found = allowances;
  while (found != nullptr && found->kernel != kernel) found = found->next;
  return found ? found : allowances = new Allowance{allowances, kernel, 48 << 10};
}

template <typename Body>
struct Thread {
  const Body* body;
  unsigned index;
  size_t shared_bytes;
  pthread_t handle;

  static void* Run(void* self) {
    const Thread& thread = *(const Thread*)self;
    threadIdx = {thread.index, 0, 0};
    for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z) {
      for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
        for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) thread.RunBlock();
      }
    }
    return nullptr;
  }

  // A block's end is a meeting, so that a thread that has missed one is noticed.
  void RunBlock() const {
    (*body)();
    // Without shared memory nothing orders the blocks, as on a GPU.
    if (shared_bytes == 0) return MeetWarp({0, 0, 0}, true);
    Barrier(0, true);
    if (index == 0) memset(cuda_shared, kPoison, shared_bytes);
    Barrier(0, true);
  }
};

}  // namespace cuda_on_cpu

inline void __syncthreads(int line = __builtin_LINE()) { cuda_on_cpu::Barrier(line, true); }
inline void __syncwarp(int line = __builtin_LINE()) { cuda_on_cpu::Barrier(line, false); }

template <typename T>
T __shfl_sync(unsigned mask, T value, int lane, int width = 32, int line = __builtin_LINE()) {
  const unsigned source = (cuda_on_cpu::Lane() & -width) | (lane & (width - 1));
  return cuda_on_cpu::Shuffle(mask, value, source, width, line);
}

// A lane whose source would be past its part of the warp keeps its own value.
template <typename T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32,
                   int line = __builtin_LINE()) {
  const unsigned lane = cuda_on_cpu::Lane();
  const bool within = (lane & (width - 1)) + delta < (unsigned)width;
  return cuda_on_cpu::Shuffle(mask, value, within ? lane + delta : lane, width, line);
}

inline const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess                 ? "no error"
         : error == cudaErrorInvalidValue     ? "invalid argument"
         : error == cudaErrorMemoryAllocation ? "out of memory"
                                              : "invalid configuration argument";
}
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }

inline cudaError_t cudaGetDevice(int* number) {
  *number = 0;
  return cudaSuccess;
}

inline cudaError_t cudaSetDevice(int number) {
  return number == 0 ? cudaSuccess : cudaErrorInvalidValue;
}
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) {
  *value = sizeof cuda_shared;
  return cudaSuccess;
}

inline cudaError_t cudaMallocAsync(void** result, size_t bytes, cudaStream_t) {
  using namespace cuda_on_cpu;
  const size_t page = sysconf(_SC_PAGESIZE);
  if (bytes / page > (size_t)sysconf(_SC_PHYS_PAGES) / 4) return cudaErrorMemoryAllocation;
  const size_t room = (bytes + page - 1) / page * page;
  void* all = mmap(nullptr, room + 2 * kGuardBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED) return cudaErrorMemoryAllocation;
  unsigned char* pages = (unsigned char*)all + kGuardBytes;
  if (mprotect(pages, room, PROT_READ | PROT_WRITE) != 0) {
    munmap(all, room + 2 * kGuardBytes);
    return cudaErrorMemoryAllocation;
  }
  memset(pages, kPoison, room);
  const Turn turn;
  allocations = new Allocation{allocations, pages, pages + (room - bytes) / 256 * 256, room, bytes};
  *result = allocations->data;
  return cudaSuccess;
}

inline cudaError_t cudaFreeAsync(void* data, cudaStream_t) {
  using namespace cuda_on_cpu;
  const Turn turn;
  Allocation** link = &allocations;
  while (*link != nullptr && (*link)->data != data) link = &(*link)->next;
  const Allocation* x = *link;
  if (x == nullptr) return cudaErrorInvalidValue;
  if (!IsPoison(x->pages, x->data) || !IsPoison(x->data + x->bytes, x->pages + x->room)) {
    Stop("a kernel wrote outside an array");
  }
  munmap(x->pages - kGuardBytes, x->room + 2 * kGuardBytes);
  *link = x->next;
  delete x;
  return cudaSuccess;
}

inline cudaError_t cudaMalloc(void** result, size_t bytes) {
  return cudaMallocAsync(result, bytes, nullptr);
}
inline cudaError_t cudaFree(void* data) { return cudaFreeAsync(data, nullptr); }

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t) {
  using namespace cuda_on_cpu;
  const Turn turn;
  if (!IsOnDevice(kind == cudaMemcpyHostToDevice ? to : from, bytes)) return cudaErrorInvalidValue;
  memcpy(to, from, bytes);
  return cudaSuccess;
}

template <typename... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute, int bytes) {
  if (bytes < 0 || (size_t)bytes > sizeof cuda_shared) return cudaErrorInvalidValue;
  const cuda_on_cpu::Turn turn;
  cuda_on_cpu::AllowanceOf((void (*)())kernel)->bytes = bytes;
  return cudaSuccess;
}

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments... arguments) {
  using namespace cuda_on_cpu;
  const dim3 grid = config->gridDim, block = config->blockDim;
  if (block.y != 1 || block.z != 1) Stop("only blocks of one dimension can run here");
  if (grid.x - 1 >= 0x7fffffffu || grid.y - 1 >= 0xffffu || grid.z - 1 >= 0xffffu ||
      block.x - 1 >= kMostThreads) {
    return cudaErrorInvalidConfiguration;
  }
  const Turn turn;
  const size_t shared_bytes = config->dynamicSmemBytes;
  if (shared_bytes > AllowanceOf((void (*)())kernel)->bytes) return cudaErrorInvalidValue;
  (CheckArgument(arguments), ...);
  gridDim = grid;
  blockDim = block;
  memset(cuda_shared, kPoison, sizeof cuda_shared);

  const auto body = [&] { kernel(arguments...); };
  using Own = Thread<decltype(body)>;
  Own* threads = new Own[block.x];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 20);
  for (unsigned i = 0; i < block.x; ++i) {
    threads[i] = {&body, i, shared_bytes, {}};
    if (pthread_create(&threads[i].handle, &attributes, Own::Run, &threads[i]) != 0) {
      Stop("this machine cannot start a thread for each thread of a block");
    }
  }
  for (unsigned i = 0; i < block.x; ++i) pthread_join(threads[i].handle, nullptr);
  pthread_attr_destroy(&attributes);
  delete[] threads;
  if (!IsPoison(cuda_shared + shared_bytes, cuda_shared + sizeof cuda_shared)) {
    Stop("a kernel wrote outside its shared memory");
  }
  return cudaSuccess;
}
