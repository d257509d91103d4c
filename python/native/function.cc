#include "python/native/function.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "python/native/errors.h"
#include "sketchsat/api/large_stack.h"
#include "sketchsat/codegen/print/helpers.h"
#include "sketchsat/interpret/interpreter.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::python {
namespace {

std::string EntryName(const Signature& signature) { return "sketchsat_call_" + signature.name; }

bool IsCuda(Target target) { return target == Target::kCuda || target == Target::kCudaOnCpu; }

// A driver's threads are lost in a fork, and a child that used it would wait for them for ever.
void CheckDriverIsOurs() {
  static std::atomic<pid_t> first_user = 0;
  const pid_t self = getpid();
  if (pid_t known = 0; !first_user.compare_exchange_strong(known, self) && known != self) {
    throw Error(
        "OpenCL cannot run in a forked child of a process that has used it\n"
        "help: start the child with multiprocessing's `spawn` method");
  }
}

// OpenMP's idle threads wait in its code, which must therefore outlast the kernel that loaded it.
void KeepOpenMpLoaded(void* library) {
  Dl_info found;
  void* symbol = dlsym(library, "omp_get_max_threads");
  if (symbol != nullptr && dladdr(symbol, &found) != 0) {
    dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

// gcc's OpenMP keeps a team for each thread that has run a parallel loop. A forked child would wait
// for its parent's team, so that is dismissed first, and each side starts one when it needs it.
// LLVM's OpenMP looks after itself.
void DismissOpenMpTeam() {
  void* runtime = dlopen("libgomp.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (runtime == nullptr) return;
  constexpr int kSoftPause = 1;
  if (void* pause = dlsym(runtime, "omp_pause_resource_all")) {
    reinterpret_cast<int (*)(int)>(pause)(kSoftPause);
  }
  dlclose(runtime);
}

absl::Status InterpretOn(const Program& program, const Signature& signature, void** addresses) {
  Arguments arguments;
  for (size_t i = 0; i < signature.arguments.size(); ++i) {
    const auto& argument = signature.arguments[i];
    if (argument.role == Argument::Role::kSize) {
      arguments.sizes[argument.source] = *static_cast<int64_t*>(addresses[i]);
    } else if (argument.role == Argument::Role::kInput) {
      const Type type = Type::Array(argument.leaf.shape, argument.leaf.scalar);
      SKETCHSAT_ASSIGN_OR_RETURN(Tensors value, Zeros(type, arguments.sizes));
      std::vector<std::byte>& bytes = value[0].bytes;
      std::copy_n(static_cast<std::byte*>(addresses[i]), bytes.size(), bytes.begin());
      arguments.data[argument.source].push_back(std::move(value[0]));
    }
  }
  SKETCHSAT_ASSIGN_OR_RETURN(const Tensors results, Interpret(program.body, arguments));
  for (size_t i = 0; i < results.size(); ++i) {
    std::ranges::copy(results[i].bytes, static_cast<std::byte*>(addresses[i]));
  }
  return absl::OkStatus();
}

}  // namespace

void CheckReturned(int returned) {
  switch (returned) {
    case kReturnOk:
      return;
    case kReturnBadSizes:
      throw Error("the generated function refuses these sizes");
    case kReturnNoMemory:
      throw Error("the generated code ran out of memory");
    case kReturnDevice:
      throw Error("the device failed, or there is none");
    default:
      throw Error(absl::StrCat("the generated code failed with status ", returned));
  }
}

std::string UnpackedArguments(const Signature& signature) {
  std::vector<std::string> arguments;
  for (const Argument& argument : signature.arguments) {
    const std::string cast = absl::StrCat(argument.by_pointer() ? "(" : "*(",
                                          std::string(ir::CType(argument.leaf.scalar)), " *)");
    arguments.push_back(absl::StrCat(cast, signature.name, "_arguments[", arguments.size(), "]"));
  }
  return absl::StrJoin(arguments, ", ");
}

std::string EntryPoint(const Signature& signature, Target target) {
  return absl::StrCat(IsCuda(target) ? "\nextern \"C\" int " : "\nint ", EntryName(signature),
                      "(void **", signature.name, "_arguments) {\n  return ", signature.name, "(",
                      UnpackedArguments(signature), ");\n}\n",
                      IsCuda(target) ? DeviceCalls::EntryPoints(signature) : "");
}

Function LoadFunction(const std::string& path, Signature signature, Target target) {
  // OpenCL's host code keeps its queue and its kernels in variables of its own, as CUDA's runtime
  // does.
  const bool on_device = target != Target::kC;
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | (on_device ? RTLD_NODELETE : 0));
  if (handle == nullptr) throw Error(absl::StrCat("cannot load the compiled code: ", dlerror()));
  const std::shared_ptr<void> library(handle, dlclose);
  KeepOpenMpLoaded(handle);
  const auto entry = reinterpret_cast<int (*)(void**)>(dlsym(handle, EntryName(signature).c_str()));
  if (entry == nullptr) throw Error(absl::StrCat("cannot load the compiled code: ", dlerror()));
  std::optional<DeviceCalls> device;
  if (IsCuda(target)) device.emplace(library, signature, target == Target::kCudaOnCpu);
  return {std::move(signature),
          [library, entry, target](void** arguments) {
            if (target == Target::kOpenCl) CheckDriverIsOurs();
            CheckReturned(entry(arguments));
          },
          std::move(device)};
}

Function InterpretedFunction(Program program, Signature signature) {
  return {signature, [program = std::move(program), signature](void** arguments) {
            Check(OnLargeStack([&] { return InterpretOn(program, signature, arguments); }));
          }};
}

void PrepareForForks() { pthread_atfork(DismissOpenMpTeam, nullptr, nullptr); }

}  // namespace sketchsat::python
