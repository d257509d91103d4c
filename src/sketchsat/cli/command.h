#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"

namespace sketchsat::cli {

// A flag or positional argument, and the variable that it sets. A variable keeps its value unless
// the flag is given. Numbers must be at least `minimum`; a vector's flag may be repeated.
struct Flag {
  std::string name;   // "--iterations", "-o,--output"; a positional one is "PROGRAM"
  std::string value;  // what the help calls the value: "N", "FILE"
  std::variant<bool*, std::string*, std::vector<std::string>*, std::optional<int64_t>*,
               std::optional<double>*>
      target;
  std::string help;
  bool required = false;
  std::vector<std::string> choices{};  // if not empty, all that a string may be
  int64_t minimum = 0;
};

// One command of the program. Its flags point at its members.
class Command {
 public:
  virtual ~Command() = default;
  virtual std::vector<Flag> Flags() = 0;
  // What `--help` shows below the flags: an example or two.
  virtual std::string Examples() const = 0;
  // A failure is printed by the caller, and its code decides the exit status.
  virtual absl::Status Run() = 0;
};

// Sets the command's variables from `arguments`. Returns the help text if that was asked for.
absl::StatusOr<std::optional<std::string>> ParseFlags(Command& command, const std::string& name,
                                                      const std::string& summary,
                                                      std::vector<std::string> arguments);

// Each is defined in commands/, in the file of its name, and listed in main.cc.
std::unique_ptr<Command> MakeOpt();
std::unique_ptr<Command> MakeRun();
std::unique_ptr<Command> MakeTune();
std::unique_ptr<Command> MakeProve();
std::unique_ptr<Command> MakeRules();
std::unique_ptr<Command> MakeSaturate();
std::unique_ptr<Command> MakeExtract();
std::unique_ptr<Command> MakeDevices();
std::unique_ptr<Command> MakeMachine();

}  // namespace sketchsat::cli
