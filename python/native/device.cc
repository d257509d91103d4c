#include "python/native/device.h"

#include <dlfcn.h>
#include <nanobind/ndarray.h>
#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "python/native/errors.h"
#include "python/native/function.h"
#include "sketchsat/os/os.h"

namespace sketchsat::python {
namespace {

constexpr char kDeviceEntryPoints[] = R"c(
// The thread's device is left as it was.
template <typename Step>
static int cuda_on_device(int device, Step step) {
  cuda_call call = {nullptr, 0};
  int before = 0;
  if (!CUDA_CHECK(call, cudaGetDevice, &before) || !CUDA_CHECK(call, cudaSetDevice, device)) {
    return call.status;
  }
  step(call);
  cuda_ok(call, "cudaSetDevice", cudaSetDevice(before));
  return call.status;
}

extern "C" int sketchsat_run_$NAME(void **$NAME_arguments, int device) {
  return cuda_on_device(device, [&](cuda_call &call) {
    call.status = ::$NAME_enqueue(call.stream, $ARGUMENTS);
    cuda_ok(call, "cudaStreamSynchronize", cudaStreamSynchronize(call.stream));
  });
}

extern "C" int sketchsat_allocate_$NAME(void **memory, size_t bytes, int device) {
  return cuda_on_device(device, [&](cuda_call &call) { (void)CUDA_CHECK(call, cudaMalloc, memory, bytes); });
}

// Other streams may still be reading the memory.
extern "C" int sketchsat_free_$NAME(void *memory, int device) {
  return cuda_on_device(device, [&](cuda_call &call) {
    (void)(CUDA_CHECK(call, cudaDeviceSynchronize, ) && CUDA_CHECK(call, cudaFree, memory));
  });
}
)c";

template <typename Pointer>
void Resolve(Pointer& function, void* library, const std::string& name) {
  function = reinterpret_cast<Pointer>(dlsym(library, name.c_str()));
  if (function == nullptr) throw Error(absl::StrCat("cannot load the compiled code: ", dlerror()));
}

// The system reports a bad address where reading it here would crash.
bool IsReadableByCpu(const std::byte* address) {
  std::array<int, 2> ends{};
  if (!os::MakePipe(ends)) return false;
  const bool is_readable = write(ends[1], address, 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return is_readable;
}

nanobind::dlpack::dtype DlPackType(ElementType type) {
  using Code = nanobind::dlpack::dtype_code;
  // In the order of ElementType::Kind.
  constexpr Code kCodes[] = {Code::UInt,  Code::Bool,   Code::Int,    Code::UInt,
                             Code::Float, Code::Bfloat, Code::Complex};
  return {static_cast<uint8_t>(kCodes[static_cast<size_t>(type.kind)]),
          static_cast<uint8_t>(8 * type.bytes), 1};
}

}  // namespace

std::string DeviceCalls::EntryPoints(const Signature& signature) {
  return absl::StrReplaceAll(kDeviceEntryPoints, {{"$NAME", signature.name},
                                                  {"$ARGUMENTS", UnpackedArguments(signature)}});
}

DeviceCalls::DeviceCalls(std::shared_ptr<void> library, const Signature& signature,
                         bool is_emulated)
    : library_(std::move(library)), is_emulated_(is_emulated) {
  Resolve(run_, library_.get(), "sketchsat_run_" + signature.name);
  Resolve(allocate_, library_.get(), "sketchsat_allocate_" + signature.name);
  Resolve(free_, library_.get(), "sketchsat_free_" + signature.name);
}

void DeviceCalls::CheckUsable(const Layout& array, const std::string& label) const {
  if (!array.IsDense())
    throw Error(label +
                " is on a device, so it must be dense and row-major; make a contiguous copy");
  if (is_emulated_ && !array.empty() && !IsReadableByCpu(array.data)) {
    throw Error(label + " is in a GPU's memory, which the target 'cuda-cpu' cannot reach");
  }
}

nanobind::object DeviceCalls::Allocate(ElementType type, const Extents& shape, int device) const {
  struct Memory {
    DeviceCalls calls;
    int device;
    void* data = nullptr;
  };
  auto memory = std::make_unique<Memory>(Memory{*this, device});
  size_t bytes = type.bytes;
  for (const int64_t length : shape) bytes *= length;
  CheckReturned(allocate_(&memory->data, std::max<size_t>(bytes, type.bytes), device));
  void* data = memory->data;
  const nanobind::capsule owner(memory.release(), [](void* held) noexcept {
    const std::unique_ptr<Memory> dead(static_cast<Memory*>(held));
    dead->calls.free_(dead->data, dead->device);
  });
  const std::vector<size_t> lengths(shape.begin(), shape.end());
  return nanobind::ndarray<nanobind::array_api>(data, lengths.size(), lengths.data(), owner,
                                                nullptr, DlPackType(type),
                                                nanobind::device::cuda::value, device)
      .cast();
}

}  // namespace sketchsat::python
