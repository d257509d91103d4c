#include "sketchsat/runtime/kernel.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <map>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/harness.h"
#include "sketchsat/runtime/row_layout.h"

namespace sketchsat {
namespace {

absl::Status StrayWrite() {
  return absl::FailedPreconditionError("the generated code wrote outside its result");
}

absl::Status Diagnose(const ProcessResult& result) {
  if (result.ok()) return absl::OkStatus();
  if (result.signal == SIGKILL) {
    return absl::ResourceExhaustedError("the generated code was killed, likely for lack of memory");
  }
  if (result.signal != 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the generated code crashed (", strsignal(result.signal), ")", QuoteOutput(result)));
  }
  switch (result.exit_status - kHarnessReturned) {
    case kReturnBadSizes:
      return absl::InvalidArgumentError("the generated function refuses these sizes");
    case kReturnNoMemory:
      return absl::ResourceExhaustedError("the generated code ran out of memory");
    case kReturnDevice:
      // As for want of local memory, which other tile sizes may not meet.
      return absl::ResourceExhaustedError("the device failed" + QuoteOutput(result));
    case kHarnessStrayWrite - kHarnessReturned:
      return StrayWrite();
    case kHarnessFileError - kHarnessReturned:
      return absl::ResourceExhaustedError("cannot hand back the results" + QuoteOutput(result));
    default:
      return absl::FailedPreconditionError(absl::StrCat("the generated code failed with status ",
                                                        result.exit_status, QuoteOutput(result)));
  }
}

// The value of an argument that is passed in, or a result full of zeros.
absl::StatusOr<const Tensor*> TensorFor(const Argument& argument, const Arguments& arguments,
                                        Tensor& storage) {
  const auto missing = absl::InvalidArgumentError("no value for '" + argument.source + "'");
  if (argument.role == Argument::Role::kInput) {
    const auto found = arguments.data.find(argument.source);
    if (found == arguments.data.end() || argument.index >= std::ssize(found->second))
      return missing;
    return &found->second[argument.index];
  }
  const Type type = Type::Array(argument.leaf.shape, argument.leaf.scalar);
  SKETCHSAT_ASSIGN_OR_RETURN(Tensors zeros, Zeros(type, arguments.sizes));
  storage = std::move(zeros[0]);
  if (argument.role == Argument::Role::kSize) {
    const auto found = arguments.sizes.find(argument.source);
    if (found == arguments.sizes.end()) return missing;
    storage.SetInteger(0, found->second);
  }
  return &storage;
}

// Whether an array is passed with gaps. It cannot have any if it shares its memory with a dense
// one.
bool HasGaps(const Signature& signature, size_t argument) {
  for (size_t i = 0; i < signature.arguments.size(); ++i) {
    const bool shares = MemoryOf(signature, i) == MemoryOf(signature, argument);
    if (shares && signature.StridesOf(i).empty()) return false;
  }
  return true;
}

absl::Status ReadInto(const std::string& path, void* data, size_t size) {
  std::ifstream file(path, std::ios::binary);
  if (file.read(static_cast<char*>(data), static_cast<std::streamsize>(size))) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError("the generated code ended without handing back its results");
}

}  // namespace

absl::StatusOr<KernelCode> WithFunction(KernelCode code, Emitter& emit, const Program& program,
                                        CodegenOptions options) {
  options.name = kKernelName;
  SKETCHSAT_ASSIGN_OR_RETURN(code.signature, SignatureOf(program, options));
  SKETCHSAT_ASSIGN_OR_RETURN(const std::string text, emit(program, options));
  code.text += text;
  return code;
}

absl::StatusOr<KernelCode> CCode(const Program& program, const std::optional<Machine>& machine,
                                 const Passing& passing) {
  return WithFunction({}, EmitC, program, {.machine = machine, .passing = passing});
}

absl::StatusOr<CompiledKernel> CompiledKernel::Compile(const KernelCode& code,
                                                       std::vector<std::string> compiler,
                                                       ProcessOptions options) {
  SKETCHSAT_ASSIGN_OR_RETURN(TemporaryFolder folder, TemporaryFolder::Create());
  const std::string file = folder / SourceFileName(code.language);
  SKETCHSAT_RETURN_IF_ERROR(WriteFile(file, code.text + Harness(code.signature)));
  for (const Source& header : code.headers) {
    SKETCHSAT_RETURN_IF_ERROR(WriteFile(folder / header.name, header.text));
  }
  if (!code.headers.empty()) compiler.push_back("-I" + folder.path());
  if (code.language != Language::kCuda) compiler.emplace_back("-pipe");
  // The harness needs POSIX, which a flag such as -std=c11 would hide.
  compiler.insert(compiler.end(), {"-D_DEFAULT_SOURCE", file, "-o", folder / "kernel"});
  std::ranges::move(DefaultLibraries(), std::back_inserter(compiler));
  compiler.insert(compiler.end(), code.libraries.begin(), code.libraries.end());
  SKETCHSAT_RETURN_IF_ERROR(RunCompiler(compiler, code.language, folder, std::move(options)));
  return CompiledKernel(code.signature, std::move(folder));
}

absl::StatusOr<Call> CompiledKernel::Run(const Arguments& arguments,
                                         const CallOptions& options) const {
  SKETCHSAT_ASSIGN_OR_RETURN(const TemporaryFolder data, TemporaryFolder::Create());
  std::vector<std::string> command = options.launcher;
  command.insert(command.end(),
                 {folder_ / "kernel", data.path(), absl::StrCat(options.bench_seconds)});
  Call call;
  std::map<size_t, RowLayout> layouts;  // of all arguments but the strides
  for (size_t i = 0; i < signature_.arguments.size(); ++i) {
    const Argument& argument = signature_.arguments[i];
    Tensor storage;
    SKETCHSAT_ASSIGN_OR_RETURN(const Tensor* tensor, TensorFor(argument, arguments, storage));
    const bool gaps = HasGaps(signature_, i);
    const RowLayout layout(*tensor, gaps);
    if (argument.role == Argument::Role::kStride) {
      storage.SetInteger(0, layouts.rbegin()->second.stride(argument.index));
    } else {
      layouts.emplace(i, layout);
    }
    const size_t memory = MemoryOf(signature_, i);
    command.push_back(absl::StrCat(memory == i ? layout.bytes() : 0));
    if (argument.role == Argument::Role::kResult) {
      call.results.push_back(std::move(storage));
    } else {
      const std::vector<std::byte> spread =
          gaps ? layout.Spread(*tensor) : std::vector<std::byte>();
      const std::vector<std::byte>& bytes = gaps ? spread : tensor->bytes;
      SKETCHSAT_RETURN_IF_ERROR(
          WriteFile(data / absl::StrCat(memory),
                    {reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
    }
  }

  SKETCHSAT_ASSIGN_OR_RETURN(ProcessResult result, RunProcess(command, options.process));
  SKETCHSAT_RETURN_IF_ERROR(Diagnose(result));
  for (const auto& [i, layout] : layouts) {
    const Argument& argument = signature_.arguments[i];
    if (argument.role != Argument::Role::kResult) continue;
    Tensor& tensor = call.results[argument.index];
    const bool gaps = HasGaps(signature_, i);
    std::vector<std::byte> spread(gaps ? layout.bytes() : 0);
    std::vector<std::byte>& bytes = gaps ? spread : tensor.bytes;
    SKETCHSAT_RETURN_IF_ERROR(ReadInto(data / absl::StrCat(i), bytes.data(), bytes.size()));
    if (gaps && !layout.Collect(spread, tensor)) return StrayWrite();
  }
  std::array<double, 3> times{};
  SKETCHSAT_RETURN_IF_ERROR(
      ReadInto(data / absl::StrCat(signature_.arguments.size()), times.data(), sizeof times));
  call.timing = {.best = times[0], .median = times[1], .calls = static_cast<int64_t>(times[2])};
  call.output = std::move(result.output);
  return call;
}

}  // namespace sketchsat
