#include "sketchsat/cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

#include "sketchsat/lang/status_macros.h"
#include "sketchsat/os/os.h"

namespace sketchsat::cli {
namespace {

// Only keeps an endless file from filling memory: the parsers have their own, lower limit.
constexpr size_t kMaxSourceBytes = size_t{64} << 20;
constexpr std::string_view kEraseLine = "\r\x1b[K";

egraph::CancellationToken interrupt;
std::atomic<int> exit_on_interrupt = 0;

[[noreturn]] void ExitInterrupted() {
  os::WriteAll(STDERR_FILENO, "sketchsat: error: interrupted\n");
  _exit(1);
}

void OnInterrupt(int /*signal*/) {
  // `timeout` and the like send one request twice: to the process, and to its group.
  constexpr std::chrono::milliseconds kEcho(100);
  static std::chrono::steady_clock::time_point first;
  const auto now = std::chrono::steady_clock::now();
  if (!interrupt.cancelled()) first = now;
  interrupt.Cancel();
  if (exit_on_interrupt > 0 || now - first > kEcho) ExitInterrupted();
}

}  // namespace

absl::StatusOr<Source> ReadSource(const std::string& path) {
  SKETCHSAT_ASSIGN_OR_RETURN(std::string text, ReadFile(path, kMaxSourceBytes));
  return Source{path == "-" ? "<stdin>" : path, std::move(text)};
}

absl::StatusOr<std::vector<Source>> ReadSources(const std::vector<std::string>& paths) {
  std::vector<Source> sources;
  for (const std::string& path : paths) {
    SKETCHSAT_ASSIGN_OR_RETURN(sources.emplace_back(), ReadSource(path));
  }
  return sources;
}

void Note(std::string_view text) {
  os::WriteAll(STDERR_FILENO, std::string(text) + (text.ends_with('\n') ? "" : "\n"));
}

void HandleSignals() {
  // Without SA_RESTART, so that a wait for input or for a child ends too.
  struct sigaction action {};
  action.sa_handler = OnInterrupt;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  // Unless nohup has asked that it be ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
  // A parent that ignores its children would hide from us how ours ended.
  std::signal(SIGCHLD, SIG_DFL);
}

const egraph::CancellationToken& Interrupt() { return interrupt; }

ExitOnInterrupt::ExitOnInterrupt() {
  ++exit_on_interrupt;
  if (interrupt.cancelled()) ExitInterrupted();
}

ExitOnInterrupt::~ExitOnInterrupt() { --exit_on_interrupt; }

ProgressLine::ProgressLine()
    : next_(std::chrono::steady_clock::now() + std::chrono::milliseconds(250)),
      on_terminal_(isatty(STDERR_FILENO) == 1) {}

void ProgressLine::Show(std::string_view text) {
  if (!on_terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + std::chrono::milliseconds(100);
  // A line that wraps cannot be erased.
  if (winsize window{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
    text = text.substr(0, window.ws_col - 1);
  }
  os::WriteAll(STDERR_FILENO, std::string(kEraseLine).append(text));
  shown_ = true;
}

void ProgressLine::Erase() {
  if (shown_) os::WriteAll(STDERR_FILENO, kEraseLine);
  shown_ = false;
}

}  // namespace sketchsat::cli
