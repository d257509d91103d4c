// Generated code that is loaded into this process, or the interpreter in its place.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "python/native/device.h"
#include "sketchsat/codegen/signature.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/runner.h"

namespace sketchsat::python {

// It takes the address of each argument of the generated function: of an array's first element, or
// of a scalar. It needs no GIL, and throws Error if it fails.
struct Function {
  Signature signature;
  std::function<void(void** arguments)> call;
  std::optional<DeviceCalls> device{};  // of CUDA code
};

// C to put after the generated code, so that LoadFunction can call it whatever its signature.
std::string EntryPoint(const Signature& signature, Target target);
// The function's arguments, as such code takes them from the array `NAME_arguments`.
std::string UnpackedArguments(const Signature& signature);

// Throws Error unless the generated code has succeeded.
void CheckReturned(int returned);

// The function in a shared library of that code.
Function LoadFunction(const std::string& path, Signature signature, Target target);

Function InterpretedFunction(Program program, Signature signature);

// Lets parallel loops run in the children that this process forks from now on. Call it once.
void PrepareForForks();

}  // namespace sketchsat::python
