#include "sketchsat/runtime/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/os/os.h"
#include "sketchsat/runtime/files.h"

namespace sketchsat {
namespace {

constexpr size_t kMaxOutputBytes = size_t{1} << 20;

std::vector<std::string> Environment(std::vector<std::string> variables) {
  const auto changed = std::ssize(variables);
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view entry = *next;
    const auto same_name = [&](const std::string& other) {
      return other.starts_with(entry.substr(0, entry.find('=') + 1));
    };
    if (std::none_of(variables.begin(), variables.begin() + changed, same_name)) {
      variables.emplace_back(entry);
    }
  }
  return variables;
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// Starts the command as the leader of a new process group. Returns 0 or an errno.
int Spawn(std::vector<std::string> command, std::vector<std::string> environment, int output,
          pid_t& child) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&child, command[0].c_str(), &actions, &attributes,
                                 Pointers(command).data(), Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// Reads until the other end closes.
absl::Status Collect(int descriptor, const ProcessOptions& options, std::string& output) {
  constexpr int kPollMilliseconds = 20;
  const auto start = std::chrono::steady_clock::now();
  while (!options.is_cancelled || !options.is_cancelled()) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (elapsed.count() > options.time_limit) {
      return absl::DeadlineExceededError(absl::StrCat("stopped after ", options.time_limit, " s"));
    }
    pollfd request{.fd = descriptor, .events = POLLIN, .revents = 0};
    if (poll(&request, 1, kPollMilliseconds) <= 0) continue;
    std::array<char, 4096> block;
    const ssize_t count = read(descriptor, block.data(), block.size());
    if (count == 0) return absl::OkStatus();
    if (count > 0 && output.size() < kMaxOutputBytes) output.append(block.data(), count);
  }
  return absl::CancelledError("interrupted");
}

// Moves what the quotes at the start of `text` hold to `word`. False if there are none.
bool ConsumeQuoted(absl::string_view& text, std::string& word) {
  const char quote = text[0];
  if (quote != '"' && quote != '\'') return false;
  std::string inside;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == quote) {
      word += inside;
      text.remove_prefix(i + 1);
      return true;
    }
    const bool escapes = quote == '"' && text[i] == '\\' && i + 1 < text.size() &&
                         absl::StrContains("\"\\$`", text[i + 1]);
    inside += text[escapes ? ++i : i];
  }
  return false;
}

}  // namespace

std::string QuoteOutput(const ProcessResult& result) {
  constexpr size_t kBytes = 4000;
  const absl::string_view text = absl::StripTrailingAsciiWhitespace(result.output);
  return text.empty() ? "" : absl::StrCat(":\n", text.substr(0, kBytes));
}

std::string VariableOr(const char* name, std::string otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : std::move(otherwise);
}

std::vector<std::string> ShellWords(absl::string_view text) {
  std::vector<std::string> words;
  while (!(text = absl::StripLeadingAsciiWhitespace(text)).empty()) {
    std::string& word = words.emplace_back();
    while (!text.empty() && !absl::ascii_isspace(text[0])) {
      if (ConsumeQuoted(text, word)) continue;
      if (text[0] == '\\' && text.size() > 1) text.remove_prefix(1);
      word += text[0];
      text.remove_prefix(1);
    }
  }
  return words;
}

absl::StatusOr<ProcessResult> RunProcess(const std::vector<std::string>& command,
                                         const ProcessOptions& options) {
  std::array<int, 2> ends{};
  if (!os::MakePipe(ends)) return SystemError("make a pipe", errno);
  const absl::Cleanup closer = [&] { close(ends[0]); };
  pid_t child = 0;
  const int error = Spawn(command, Environment(options.environment), ends[1], child);
  close(ends[1]);
  if (error != 0) {
    return absl::UnavailableError(
        absl::StrCat("cannot run '", command[0], "': ", std::generic_category().message(error)));
  }

  ProcessResult result;
  const absl::Status collected = Collect(ends[0], options, result.output);
  if (!collected.ok()) kill(-child, SIGKILL);
  int how = 0;
  while (waitpid(child, &how, 0) < 0) {
    if (errno != EINTR) return SystemError("wait for a child process", errno);
  }
  if (!collected.ok()) return collected;
  result.exit_status = WIFEXITED(how) ? WEXITSTATUS(how) : 0;
  result.signal = WIFSIGNALED(how) ? WTERMSIG(how) : 0;
  return result;
}

}  // namespace sketchsat
