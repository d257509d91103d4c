// Calls on arrays that are on a CUDA device, and stay there.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <memory>
#include <string>

#include "python/native/array.h"
#include "sketchsat/codegen/signature.h"

namespace sketchsat::python {

// What a library of CUDA code offers beside its function. Copies keep it loaded.
class DeviceCalls {
 public:
  // CUDA to put after the generated code.
  static std::string EntryPoints(const Signature& signature);
  DeviceCalls(std::shared_ptr<void> library, const Signature& signature, bool is_emulated);

  // Runs NAME_enqueue on the device's legacy default stream, and waits for that. It needs no GIL,
  // and gives what the function returns.
  int Run(void** arguments, int device) const { return run_(arguments, device); }

  // Throws Error unless the code can use the array where it lies.
  void CheckUsable(const Layout& array, const std::string& label) const;
  // A new dense array, which has DLPack.
  nanobind::object Allocate(ElementType type, const Extents& shape, int device) const;

 private:
  std::shared_ptr<void> library_;
  bool is_emulated_;
  int (*run_)(void** arguments, int device);
  int (*allocate_)(void** memory, size_t bytes, int device);
  int (*free_)(void* memory, int device);
};

}  // namespace sketchsat::python
