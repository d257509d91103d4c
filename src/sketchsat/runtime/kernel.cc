#include "sketchsat/runtime/kernel.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/harness.h"
#include "sketchsat/runtime/row_layout.h"

namespace sketchsat {
namespace {

absl::string_view ValueOfVariable(const char* name) {
  return absl::NullSafeStringView(std::getenv(name));
}

struct Toolchain {
  const char* file;
  const char* compiler;
  const char* advice;
};

const Toolchain& ToolchainOf(Language language) {
  static constexpr Toolchain kToolchains[] = {
      {"kernel.c", "C",
       "Running code takes a C compiler: install gcc or clang, or name one in $CC."},
      {"kernel.cc", "C++",
       "Emulating CUDA takes a C++ compiler: install g++ or clang, or name one in $CXX."},
      {"kernel.cu", "CUDA",
       "Running CUDA code takes the CUDA toolkit: put its nvcc on the path, or name it in $NVCC."}};
  return kToolchains[static_cast<size_t>(language)];
}

bool IsInstalled(const std::string& program) {
  if (program.starts_with('/')) return access(program.c_str(), X_OK) == 0;
  for (const absl::string_view folder :
       absl::StrSplit(ValueOfVariable("PATH"), ':', absl::SkipEmpty())) {
    if (access(absl::StrCat(folder, "/", program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

// The start of what a process printed, to follow a message.
std::string Quote(const ProcessResult& result) {
  constexpr size_t kBytes = 4000;
  const absl::string_view text = absl::StripTrailingAsciiWhitespace(result.output);
  return text.empty() ? "" : absl::StrCat(":\n", text.substr(0, kBytes));
}

absl::Status StrayWrite() {
  return absl::FailedPreconditionError("the generated code wrote outside its result");
}

absl::Status Diagnose(const ProcessResult& result) {
  if (result.ok()) return absl::OkStatus();
  if (result.signal == SIGKILL) {
    return absl::ResourceExhaustedError("the generated code was killed, likely for lack of memory");
  }
  if (result.signal != 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("the generated code crashed (", strsignal(result.signal), ")", Quote(result)));
  }
  switch (result.exit_status - kHarnessReturned) {
    case kReturnBadSizes:
      return absl::InvalidArgumentError("the generated function refuses these sizes");
    case kReturnNoMemory:
      return absl::ResourceExhaustedError("the generated code ran out of memory");
    case kReturnDevice:
      // As for want of local memory, which other tile sizes may not meet.
      return absl::ResourceExhaustedError("the device failed" + Quote(result));
    case kHarnessStrayWrite - kHarnessReturned:
      return StrayWrite();
    case kHarnessFileError - kHarnessReturned:
      return absl::ResourceExhaustedError("cannot hand back the results" + Quote(result));
    default:
      return absl::FailedPreconditionError(absl::StrCat("the generated code failed with status ",
                                                        result.exit_status, Quote(result)));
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

absl::StatusOr<KernelCode> CCode(const Program& program, const std::optional<Machine>& machine,
                                 const Passing& passing) {
  const CodegenOptions options{.name = kKernelName, .machine = machine, .passing = passing};
  KernelCode code;
  SKETCHSAT_ASSIGN_OR_RETURN(code.signature, SignatureOf(program, options));
  SKETCHSAT_ASSIGN_OR_RETURN(code.text, EmitC(program, options));
  return code;
}

std::vector<std::string> DefaultCompiler() {
  return CompilerCommand("CC", {"cc", "gcc", "clang"}, {"-O3", "-march=native", "-fopenmp"},
                         "CFLAGS");
}

std::vector<std::string> CompilerCommand(const char* variable,
                                         const std::vector<std::string>& programs,
                                         const std::vector<std::string>& flags,
                                         const char* more_flags) {
  std::vector<std::string> command = ShellWords(ValueOfVariable(variable));
  if (command.empty()) {
    const auto installed = std::ranges::find_if(programs, IsInstalled);
    command.push_back(installed == programs.end() ? programs[0] : *installed);
  }
  command.insert(command.end(), flags.begin(), flags.end());
  for (std::string& flag : ShellWords(ValueOfVariable(more_flags)))
    command.push_back(std::move(flag));
  return command;
}

std::vector<std::string> DefaultLibraries() {
  std::vector<std::string> libraries = ShellWords(ValueOfVariable("LDLIBS"));
  libraries.emplace_back("-lm");
  return libraries;
}

absl::Status RunCompiler(const std::vector<std::string>& command, Language language,
                         const TemporaryFolder& folder, ProcessOptions options) {
  const Toolchain& tools = ToolchainOf(language);
  options.environment.push_back("TMPDIR=" + folder.path());
  const absl::StatusOr<ProcessResult> result = RunProcess(command, options);
  if (absl::IsUnavailable(result.status())) {
    return absl::UnavailableError(absl::StrCat(result.status().message(), "\n", tools.advice));
  }
  if (!result.ok() || result->ok()) return result.status();
  return absl::UnavailableError(absl::StrCat("the ", tools.compiler, " compiler '", command[0],
                                             kCompilerFailed, Quote(*result)));
}

absl::StatusOr<CompiledKernel> CompiledKernel::Compile(const KernelCode& code,
                                                       std::vector<std::string> compiler,
                                                       ProcessOptions options) {
  SKETCHSAT_ASSIGN_OR_RETURN(TemporaryFolder folder, TemporaryFolder::Create());
  const std::string file = folder / ToolchainOf(code.language).file;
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
