#include <sys/mman.h>
#include <ucontext.h>

#include <cstdlib>
#include <new>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "sketchsat/cli/advice.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/os/os.h"

namespace sketchsat::cli {
namespace {

struct Entry {
  const char* name;
  std::unique_ptr<Command> (*make)();
  const char* summary;
};

constexpr Entry kCommands[] = {
    {"opt", MakeOpt, "Optimize a program to fit its sketches, and write the code"},
    {"run", MakeRun, "Optimize, compile and run a program; check and time it"},
    {"tune", MakeTune, "Time nests or a sketch's params, and print the best"},
    {"prove", MakeProve, "Show two programs equal under the rules"},
    {"rules", MakeRules, "List rewrite rules, or test them on random instances"},
    {"saturate", MakeSaturate, "Run the bare engine on an untyped first-order term"},
    {"extract", MakeExtract, "Extract from an e-graph in egraph-serialize format"},
    {"machine", MakeMachine, "Describe the machine that loops are chosen for"},
    {"devices", MakeDevices, "List the OpenCL devices"},
};

std::string Overview() {
  std::string text =
      "Sketchsat turns an array program into fast C, OpenCL or CUDA, "
      "with loops of your choice or its own.\n"
      "Usage: sketchsat COMMAND [ARGUMENT...]\n\nCommands:\n";
  for (const Entry& entry : kCommands) {
    absl::StrAppendFormat(&text, "  %-10s%s\n", entry.name, entry.summary);
  }
  return text +
         "\n`sketchsat COMMAND --help` describes a command; `sketchsat --version` gives the "
         "version.\n"
         "Exit status: 0 done; 1 not reached, not proved or a failed check; 2 bad input;\n"
         "3 the machine lacks something.\n";
}

std::string Advice(const std::string& unknown) {
  if (unknown.ends_with(".rise")) return "try `sketchsat opt " + unknown + "`";
  std::vector<std::string_view> names;
  for (const Entry& entry : kCommands) names.emplace_back(entry.name);
  const std::string guess = DidYouMean(unknown, names);
  return guess.empty() ? "`sketchsat --help` lists them" : guess;
}

absl::Status Dispatch(std::vector<std::string> arguments) {
  if (arguments.empty()) return absl::InvalidArgumentError("name a command\n\n" + Overview());
  const std::string name = arguments.front();
  arguments.erase(arguments.begin());
  if (name == "--version") return Print("sketchsat " SKETCHSAT_VERSION "\n");
  if (name == "help" && !arguments.empty()) return Dispatch({arguments.front(), "--help"});
  if (name == "help" || name == "--help" || name == "-h") return Print(Overview());
  for (const Entry& entry : kCommands) {
    if (name != entry.name) continue;
    const std::unique_ptr<Command> command = entry.make();
    SKETCHSAT_ASSIGN_OR_RETURN(const auto help,
                               ParseFlags(*command, name, entry.summary, std::move(arguments)));
    return help ? Print(*help) : command->Run();
  }
  return absl::InvalidArgumentError("there is no command '" + name + "'; " + Advice(name));
}

int ExitStatus(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kOk:
      return 0;
    case absl::StatusCode::kInvalidArgument:
      return 2;
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kResourceExhausted:
      return 3;
    default:
      return 1;
  }
}

[[noreturn]] void Main(char** argv) {
  HandleSignals();
  absl::Status status;
  try {
    std::vector<std::string> arguments;
    while (*++argv != nullptr) arguments.emplace_back(*argv);
    status = WithAdvice(Dispatch(std::move(arguments)));
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("out of memory");
  }
  if (!status.ok()) {
    const std::string message(status.message());
    const bool placed = absl::StrContains(message.substr(0, message.find('\n')), ": error: ");
    Note(placed ? message : "sketchsat: error: " + message);
  }
  std::exit(ExitStatus(status.code()));
}

// Terms are walked recursively, so the program moves to a stack that the deepest legal one fits
// many times. A new thread would have one too, but its heap would grow a page at a time.
[[noreturn]] void MainOnLargeStack(char** argv) {
#ifndef SKETCHSAT_SANITIZE
  constexpr size_t kStackBytes = size_t{256} << 20;
  constexpr size_t kGuardBytes = size_t{1} << 20;
  static char** const saved_argv = argv;
  void* stack = os::MapStack(kStackBytes);
  if (ucontext_t context; stack != nullptr && getcontext(&context) == 0) {
    mprotect(stack, kGuardBytes, PROT_NONE);
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = kStackBytes;
    context.uc_link = nullptr;
    makecontext(
        &context, [] { Main(saved_argv); }, 0);
    setcontext(&context);
  }
#endif
  Main(argv);
}

}  // namespace
}  // namespace sketchsat::cli

int main(int /*argc*/, char** argv) { sketchsat::cli::MainOnLargeStack(argv); }
