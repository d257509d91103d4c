#include "sketchsat/runtime/compiler.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace sketchsat {
namespace {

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
  const std::string path = VariableOr("PATH");
  for (const absl::string_view folder : absl::StrSplit(path, ':', absl::SkipEmpty())) {
    if (access(absl::StrCat(folder, "/", program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

}  // namespace

const char* SourceFileName(Language language) { return ToolchainOf(language).file; }

std::vector<std::string> DefaultCompiler() {
  return CompilerCommand("CC", {"cc", "gcc", "clang"}, {"-O3", "-march=native", "-fopenmp"},
                         "CFLAGS");
}

std::vector<std::string> CompilerCommand(const char* variable,
                                         const std::vector<std::string>& programs,
                                         const std::vector<std::string>& flags,
                                         const char* more_flags) {
  std::vector<std::string> command = ShellWords(VariableOr(variable));
  if (command.empty()) {
    const auto installed = std::ranges::find_if(programs, IsInstalled);
    command.push_back(installed == programs.end() ? programs[0] : *installed);
  }
  command.insert(command.end(), flags.begin(), flags.end());
  for (std::string& flag : ShellWords(VariableOr(more_flags))) command.push_back(std::move(flag));
  return command;
}

std::vector<std::string> DefaultLibraries() {
  std::vector<std::string> libraries = ShellWords(VariableOr("LDLIBS"));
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
                                             kCompilerFailed, QuoteOutput(*result)));
}

}  // namespace sketchsat
