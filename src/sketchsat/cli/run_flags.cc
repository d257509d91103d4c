#include "sketchsat/cli/run_flags.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/search_flags.h"
#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/npy.h"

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
  if (uint64_t bits = 0; scalar == Scalar::kU64) {
    if (!absl::SimpleAtoi(text, &bits)) return std::nullopt;
    tensor.SetInteger(0, static_cast<int64_t>(bits));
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

Target TargetNamed(const std::string& name) {
  if (name == "c") return Target::kC;
  if (name == "opencl") return Target::kOpenCl;
  if (name == "cuda") return Target::kCuda;
  if (name == "cuda-cpu") return Target::kCudaOnCpu;
  return name == "interp" ? Target::kInterpreter : Target::kAutomatic;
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

absl::StatusOr<RunnerOptions> RunFlags::Read(const Program& source, int threads) const {
  const ExitOnInterrupt exit_on_interrupt;
  RunnerOptions options{.seed = static_cast<uint64_t>(seed.value_or(1)),
                        .target = TargetNamed(target),
                        .device = device,
                        .threads = threads};
  SKETCHSAT_ASSIGN_OR_RETURN(options.sizes, ParseValues("--size", sizes));
  std::vector<GivenInput>& given = options.inputs;
  for (const std::string& word : inputs) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) {
      return absl::InvalidArgumentError("--in takes a parameter and a file, as in a=a.npy, not '" +
                                        word + "'");
    }
    const std::string name = word.substr(0, equals);
    const std::string text = word.substr(equals + 1);
    SKETCHSAT_ASSIGN_OR_RETURN(Tensor tensor, ReadValue(text, NextScalar(source, name, given)));
    given.push_back({name, std::move(tensor), text});
  }
  return options;
}

absl::StatusOr<ReadyToRun> SearchToRun(const Job& job, RunnerOptions options, ProgressLine& line) {
  options.strided = job.passing().strided;
  options.in_place = job.passing().in_place;
  const std::optional<int> cores =
      options.threads > 0 ? std::optional(options.threads) : std::nullopt;
  SKETCHSAT_ASSIGN_OR_RETURN(
      const Optimization optimization,
      job.Search(line, SizesOf(job.source(), options), cores, GpuOf(options)));
  const ExitOnInterrupt exit_on_interrupt;
  SKETCHSAT_ASSIGN_OR_RETURN(Runner runner, Runner::Create(optimization, std::move(options)));
  return ReadyToRun{optimization, std::move(runner)};
}

}  // namespace sketchsat::cli
