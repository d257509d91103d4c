#include "sketchsat/machine.h"

#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/job.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::cli {
namespace {

class MachineCommand : public Command {
 public:
  std::vector<Flag> Flags() override {
    return {{"MACHINE", "", &name_, "avx2, avx512, neon or a .json file; by default this one"}};
  }

  std::string Examples() const override {
    return "What it prints can be changed, and given to --machine.\n\nExamples:\n"
           "  sketchsat machine > server.json\n"
           "  sketchsat opt matmul.rise --auto --machine server.json -o matmul.c";
  }

  absl::Status Run() override {
    SKETCHSAT_ASSIGN_OR_RETURN(const Machine machine, ReadMachine(name_));
    return Print(MachineJson(machine));
  }

 private:
  std::string name_ = "native";
};

}  // namespace

std::unique_ptr<Command> MakeMachine() { return std::make_unique<MachineCommand>(); }

}  // namespace sketchsat::cli
