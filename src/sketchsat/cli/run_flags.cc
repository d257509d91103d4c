#include "sketchsat/cli/run_flags.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/job.h"
#include "sketchsat/codegen/opencl/opencl.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/inputs.h"
#include "sketchsat/runtime/npy.h"
#include "sketchsat/runtime/opencl/code.h"
#include "sketchsat/runtime/opencl/devices.h"

namespace sketchsat::cli {
namespace {

// A scalar of this type, if `text` spells one.
std::optional<Tensor> ParseScalar(const std::string& text, Scalar scalar) {
  Tensor tensor{scalar, {}, std::vector<std::byte>(ScalarBytes(scalar))};
  int64_t integer = text == "true" ? 1 : 0;
  if (double real = 0; IsFloat(scalar) && absl::SimpleAtod(text, &real)) {
    tensor.SetReal(0, real);
    return tensor;
  }
  const bool is_truth = scalar == Scalar::kBool && (text == "true" || text == "false");
  if (!is_truth && !(IsInteger(scalar) && absl::SimpleAtoi(text, &integer))) return std::nullopt;
  tensor.SetInteger(0, integer);
  return tensor.Integer(0) == integer ? std::optional(tensor) : std::nullopt;
}

// The type of the next leaf of a parameter that has no value yet, if it is a scalar.
std::optional<Scalar> NextScalar(const Program& program, const std::string& name,
                                 const std::vector<GivenInput>& given) {
  const auto input = std::ranges::find(program.inputs, name, &Input::name);
  if (input == program.inputs.end() || input->type.is_function()) return std::nullopt;
  const std::vector<Leaf> leaves = Leaves(input->type);
  const auto next = std::ranges::count(given, name, &GivenInput::parameter);
  if (next >= std::ssize(leaves) || !leaves[next].shape.empty()) return std::nullopt;
  return leaves[next].scalar;
}

absl::StatusOr<Tensor> ReadValue(const std::string& text, std::optional<Scalar> scalar) {
  if (scalar) {
    if (std::optional<Tensor> tensor = ParseScalar(text, *scalar)) return *std::move(tensor);
    if (double number = 0; absl::SimpleAtod(text, &number)) {
      return absl::InvalidArgumentError(text + " is not of type " + Type(*scalar).ToString());
    }
  }

  SKETCHSAT_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(text, limits::kTensorBytes));
  absl::StatusOr<Tensor> tensor = ParseNpy(bytes);
  if (tensor.ok()) return tensor;
  return absl::InvalidArgumentError(
      absl::StrCat("cannot read '", text, "': ", tensor.status().message()));
}

}  // namespace

std::vector<Flag> RunFlags::Flags(std::vector<std::string> targets) {
  return {
      {"--size", "NAME=N,...", &sizes, "The sizes that the input files do not show"},
      {"--in", "NAME=FILE.npy", &inputs, "A parameter's data, or a scalar's value; else random"},
      {"--seed", "N", &seed, "The seed of the random data"},
      {"--target", "TARGET", &target, "Where to run; by default as the loops need", false,
       std::move(targets)},
      {"--device", "DEVICE", &device, "An OpenCL device: its number, or part of its name"},
  };
}

absl::StatusOr<Arguments> RunFlags::ArgumentsFor(const Program& program) const {
  const ExitOnInterrupt exit_on_interrupt;
  SKETCHSAT_ASSIGN_OR_RETURN(SizeValues values, ParseValues("--size", sizes));
  std::vector<GivenInput> given;
  for (const std::string& word : inputs) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) {
      return absl::InvalidArgumentError("--in takes a parameter and a file, as in a=a.npy, not '" +
                                        word + "'");
    }
    const std::string name = word.substr(0, equals);
    const std::string text = word.substr(equals + 1);
    SKETCHSAT_ASSIGN_OR_RETURN(Tensor tensor, ReadValue(text, NextScalar(program, name, given)));
    given.push_back({name, text, std::move(tensor)});
  }
  // A default budget is half of the machine.
  const auto fits = [](size_t bytes) { return !egraph::Budget().Check(bytes); };
  return BindInputs(program, std::move(values), std::move(given), seed.value_or(1), fits);
}

absl::StatusOr<KernelCode> RunFlags::CodeFor(const Program& result) const {
  return OnOpenCl(result) ? OpenClCode(result) : CCode(result);
}

absl::StatusOr<ProcessOptions> RunFlags::ProcessFor(const Program& result,
                                                    std::optional<int64_t> threads,
                                                    std::string* identity) const {
  ProcessOptions options{.is_cancelled = [] { return Interrupt().cancelled(); }};
  if (threads) options.environment.push_back(absl::StrCat("OMP_NUM_THREADS=", *threads));
  if (!OnOpenCl(result)) return options;
  if (threads) options.environment.push_back(absl::StrCat("POCL_MAX_PTHREAD_COUNT=", *threads));
  SKETCHSAT_ASSIGN_OR_RETURN(const DeviceList list, ListDevices(options));
  SKETCHSAT_ASSIGN_OR_RETURN(const size_t number, ChooseDevice(list, device));
  if (identity != nullptr) *identity = Identity(list.devices[number]);
  options.environment.push_back(DeviceVariable(number));
  return options;
}

bool RunFlags::OnOpenCl(const Program& result) const {
  return target.empty() ? !device.empty() || UsesOpenCl(result) : target == "opencl";
}

}  // namespace sketchsat::cli
