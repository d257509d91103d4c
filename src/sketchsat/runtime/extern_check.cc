#include "sketchsat/runtime/extern_check.h"

#include <algorithm>
#include <random>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/codegen/c/externs.h"
#include "sketchsat/codegen/ir/calls.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/runtime/kernel.h"
#include "sketchsat/runtime/reference.h"

namespace sketchsat {
namespace {

constexpr int kInstancesOfExtern = 24;
constexpr int kDrawsOfSizes = 20'000;
constexpr double kSecondsForCall = 20;
// The sizes grow until the loops have about this many steps.
constexpr double kMostStepsChecked = 200'000;

// A call is made only if none of its loops and arrays is empty.
bool MayBeCalled(const Extern& callee, const SizeValues& sizes) {
  const auto is_empty = [&](const Size& length) {
    return length != 0 && ValueOf(length, sizes).value_or(1) < 1;
  };
  return CheckSizes(callee.definition, sizes).ok() && !Any(callee.pattern, [&](const Node& node) {
           return (IsIndexLoop(node.op) && is_empty(node.count())) ||
                  std::ranges::any_of(node.type.shape(), is_empty);
         });
}

// Small ones first. Some are multiples of a power of two, as conditions and vectors want them.
std::optional<SizeValues> DrawSizes(const Extern& callee, int instance, std::mt19937_64& random) {
  const std::vector<std::string>& names = callee.definition.sizes;
  const double side =
      std::min(300.0, std::pow(kMostStepsChecked, 1.0 / static_cast<double>(names.size())));
  for (int draw = 0; draw < kDrawsOfSizes; ++draw) {
    const auto largest =
        static_cast<uint64_t>(2 + side * instance / kInstancesOfExtern) + draw / 50;
    SizeValues sizes;
    for (const std::string& name : names) {
      const uint64_t unit = random() % 3 == 0 ? uint64_t{1} << random() % 7 : 1;
      sizes[name] =
          static_cast<int64_t>(std::max<uint64_t>(1, (1 + random() % largest) / unit * unit));
    }
    if (MayBeCalled(callee, sizes)) return sizes;
  }
  return std::nullopt;
}

// Instructions that saturate go wrong only far from zero.
void SpreadNarrowIntegers(Arguments& arguments, std::mt19937_64& random) {
  for (auto& [name, tensors] : arguments.data) {
    Tensor& tensor = tensors[0];
    if (!IsInteger(tensor.scalar) || ScalarBytes(tensor.scalar) > 2) continue;
    for (std::byte& byte : tensor.bytes) byte = static_cast<std::byte>(random());
  }
}

std::string Indented(absl::string_view text) {
  return absl::StrCat(
      "  ", absl::StrReplaceAll(text, {{"\n", "\n  "}, {"the generated code", "the C function"}}),
      "\n");
}

// Adds its instances to `check`.
absl::Status CheckCalls(const Extern& callee, bool in_place, const ProcessOptions& process,
                        ExternCheck& check) {
  KernelCode code = {ir::SignatureOfExtern(callee), ""};
  code.signature.name = kKernelName;
  if (in_place)
    std::ranges::find(code.signature.arguments, Argument::Role::kInput, &Argument::role)->in_place =
        true;
  code.text = ir::CallerOfExtern(callee, code.signature);
  std::vector<std::string> compiler = DefaultCompiler();
  compiler.insert(compiler.end(), {"-Werror=implicit-function-declaration",
                                   "-Werror=int-conversion", "-Werror=incompatible-pointer-types"});
  const absl::StatusOr<CompiledKernel> kernel = CompiledKernel::Compile(code, compiler, process);
  if (!kernel.ok() && absl::StrContains(kernel.status().message(), kCompilerFailed)) {
    check.counterexample = Indented(absl::StrCat("it must be ", ir::PrototypeOfExtern(callee),
                                                 ",\nand ", kernel.status().message()));
    return absl::OkStatus();
  }
  SKETCHSAT_RETURN_IF_ERROR(kernel.status());

  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a check is to be repeatable
  for (int instance = 0; instance < kInstancesOfExtern; ++instance) {
    const std::optional<SizeValues> sizes = DrawSizes(callee, instance, random);
    if (!sizes) break;
    SKETCHSAT_ASSIGN_OR_RETURN(Arguments arguments,
                               RandomInputs(callee.definition, *sizes, random()));
    if (instance % 2 == 1) SpreadNarrowIntegers(arguments, random);
    SKETCHSAT_ASSIGN_OR_RETURN(Reference reference,
                               Reference::Compute(callee.definition, arguments));
    CallOptions options = {.process = process};
    options.process.time_limit = kSecondsForCall;
    const absl::StatusOr<Call> call = kernel->Run(arguments, options);
    const absl::Status status = call.ok() ? reference.Check(call->results).status() : call.status();
    ++check.instances;
    if (status.ok()) continue;
    if (!absl::IsFailedPrecondition(status) && !absl::IsDeadlineExceeded(status)) return status;
    for (const auto& [name, value] : *sizes)
      absl::StrAppend(&check.counterexample, "  ", name, " = ", value, "\n");
    absl::StrAppend(&check.counterexample,
                    in_place ? "  the result is the array of the first parameter\n" : "",
                    Indented(status.message()));
    break;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ExternCheck> CheckExtern(const Extern& callee, const ProcessOptions& process) {
  ExternCheck check;
  SKETCHSAT_RETURN_IF_ERROR(CheckCalls(callee, /*in_place=*/false, process, check));
  if (callee.WorksInPlace() && check.counterexample.empty()) {
    SKETCHSAT_RETURN_IF_ERROR(CheckCalls(callee, /*in_place=*/true, process, check));
  }
  return check;
}

}  // namespace sketchsat
