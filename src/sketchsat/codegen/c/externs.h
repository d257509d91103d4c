#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/codegen/print/printer.h"

// Externs in the C file. Their headers stand at its end, where no macro of theirs reaches the
// generated code, and none of its variables hides a function. So each call goes by way of a
// function that is declared before and defined after.
namespace sketchsat::ir {

void PrintCall(const Stmt& call, Printer& printer);

// What stands before the function, and what after it.
struct ExternTexts {
  std::string declarations;
  std::string definitions;
};
absl::StatusOr<ExternTexts> TextsOfExterns(const Function& function);

// `void f(float *out, int64_t n, const float *a)`.
std::string PrototypeOfExtern(const Extern& callee);

// A C file that calls the extern from a function with this signature, which returns 0.
std::string CallerOfExtern(const Extern& callee, const Signature& signature);

}  // namespace sketchsat::ir
