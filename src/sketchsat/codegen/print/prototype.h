#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "sketchsat/codegen/names.h"
#include "sketchsat/codegen/signature.h"

// How a signature is written in C, by every back end.
namespace sketchsat::ir {

// The identifier of each argument of the function.
std::vector<std::string> NameArguments(const Signature& signature, NameTable& names);
// `int f(float *out, int64_t n, const float *a)`, its pointers followed by `qualifier`, but for
// those that may be equal.
std::string Prototype(const Signature& signature, std::span<const std::string> names,
                      absl::string_view qualifier = "", absl::string_view result = "int");
// A comment that gives the shapes of the arguments, called `names`, and the return codes.
std::string Documentation(const Signature& signature, std::span<const std::string> names);
// A header that declares the function, and then has the text `further`.
std::string PrintHeader(const Signature& signature, const std::string& further);

}  // namespace sketchsat::ir
