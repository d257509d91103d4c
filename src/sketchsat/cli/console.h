#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/egraph/limits.h"
#include "sketchsat/lang/source.h"
#include "sketchsat/runtime/files.h"  // IWYU pragma: export

namespace sketchsat::cli {

// A program, sketch or rules file; "-" is standard input.
absl::StatusOr<Source> ReadSource(const std::string& path);
absl::StatusOr<std::vector<Source>> ReadSources(const std::vector<std::string>& paths);

// Writes a result to standard output.
inline absl::Status Print(std::string_view text) { return WriteFile("-", text); }
// Writes anything else, and a line end if it has none, to standard error.
void Note(std::string_view text);

// From now on Ctrl-C cancels Interrupt(), and a second one ends the process. A closed pipe or a
// full quota fails the write instead of killing us.
void HandleSignals();
const egraph::CancellationToken& Interrupt();

// While this lives, the first Ctrl-C ends the process. It is for work that does not watch
// Interrupt() and has no file to clean up.
class ExitOnInterrupt {
 public:
  ExitOnInterrupt();
  ExitOnInterrupt(const ExitOnInterrupt&) = delete;
  ExitOnInterrupt& operator=(const ExitOnInterrupt&) = delete;
  ~ExitOnInterrupt();
};

// A status line on a terminal. It stays hidden for quick jobs, and is erased at the end.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { Erase(); }

  // Cheap enough to call often: most calls are dropped.
  void Show(std::string_view text);
  void Erase();

 private:
  std::chrono::steady_clock::time_point next_;
  bool on_terminal_;
  bool shown_ = false;
};

}  // namespace sketchsat::cli
