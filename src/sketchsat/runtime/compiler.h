// Finds and runs the user's compilers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sketchsat/runtime/files.h"
#include "sketchsat/runtime/process.h"

namespace sketchsat {

enum class Language : uint8_t { kC, kCpp, kCuda };

// A name for a file in the language, by which its compiler knows it.
const char* SourceFileName(Language language);

// The compiler and its flags: `$CC -O3 -march=native -fopenmp $CFLAGS`, where $CC is by default the
// first of cc, gcc and clang that is installed. Quotes and backslashes in the two work as in a
// shell.
std::vector<std::string> DefaultCompiler();

// What it links with: `$LDLIBS -lm`, whose words are read in the same way.
std::vector<std::string> DefaultLibraries();
// What the error says, after the compiler's name, if it ran and refused the code.
inline constexpr char kCompilerFailed[] = "' failed";

// `$variable flags $more_flags`, where the variable is by default the first of `programs` that is
// installed.
std::vector<std::string> CompilerCommand(const char* variable,
                                         const std::vector<std::string>& programs,
                                         const std::vector<std::string>& flags,
                                         const char* more_flags);

// Unavailable if the compiler is missing or fails. What it leaves goes away with the folder.
absl::Status RunCompiler(const std::vector<std::string>& command, Language language,
                         const TemporaryFolder& folder, ProcessOptions options);

}  // namespace sketchsat
