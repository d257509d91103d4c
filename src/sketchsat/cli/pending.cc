// Stand-ins for the commands that are still being written. Defining one elsewhere replaces it.
#include "sketchsat/cli/command.h"

namespace sketchsat::cli {
namespace {
class Pending : public Command {
  std::vector<Flag> Flags() override { return {}; }
  std::string Examples() const override { return ""; }
  absl::Status Run() override { return absl::UnimplementedError("not written yet"); }
};
}  // namespace
[[gnu::weak]] std::unique_ptr<Command> MakeDevices() { return std::make_unique<Pending>(); }
}  // namespace sketchsat::cli
