#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/codegen/gpu/plan.h"
#include "sketchsat/codegen/print/printer.h"

namespace sketchsat::ir::gpu {

// `int NAME_enqueue(queue, ...)`, with all the arguments but the strides. An array has the type
// `memory`, or is a plain pointer if that is empty.
std::string EnqueuePrototype(const Signature& signature, std::span<const std::string> names,
                             const std::string& queue, absl::string_view memory = "",
                             absl::string_view result = "int");

// What the host code of OpenCL and of CUDA has in common: the steps around the launches, and the
// dense copies of arrays with strides. Either keeps its first failure in `call.status`.
class HostPrinter : public Printer {
 protected:
  HostPrinter(const Plan& plan, bool (*reserved)(absl::string_view))
      : Printer(plan.function, reserved), plan_(plan) {}

  virtual void PrintLaunch(size_t kernel) = 0;
  // A call that gives memory of the host for a buffer, to be freed with `free`.
  virtual std::string AllocateOnHost(const Buffer& buffer) = 0;

  void PrintSteps(const std::vector<Step>& steps);
  // The arguments for KernelPrinter::Parameters.
  std::vector<std::string> ArgumentsOf(const Kernel& kernel);
  // `(void)x;` for each argument but the strides that the code so far has not used.
  std::string UnusedArguments() const;

  // The name of the argument, or if it has strides that of a dense array, allocated at first use.
  std::string DenseArray(size_t argument);
  // Copies an input with strides to its dense array, or a result from it.
  void CopyRows(size_t argument);
  void FreeDenseArrays();

  const Plan& plan() const { return plan_; }
  const Signature& signature() const { return plan_.function.signature; }

 private:
  const Plan& plan_;
  std::map<size_t, BufferRef> dense_;  // for each argument with strides
};

}  // namespace sketchsat::ir::gpu
