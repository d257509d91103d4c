#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/optimization.h"

namespace sketchsat::cli {
namespace {

std::string DescribeVerdict(const RuleVerdict& verdict) {
  const std::string rule = verdict.name + (verdict.backwards ? " from right to left" : "");
  switch (verdict.kind) {
    case RuleVerdict::Kind::kWrong:
      return "WRONG    " + rule + ", where\n" + verdict.counterexample;
    case RuleVerdict::Kind::kUntested:
      return "UNTESTED " + rule + ": no small random instance meets its conditions\n";
    default:
      return absl::StrCat("ok       ", rule, ", on ", verdict.instances, " instances\n");
  }
}

class Rules : public Command {
 public:
  std::vector<Flag> Flags() override {
    return {{"FILE", "", &files_, "Take the rules of these .rules files rather than the library"},
            {"--check", "", &check_, "Test each rule on random well-typed instances"}};
  }

  std::string Examples() const override {
    return "Examples:\n"
           "  sketchsat rules                      # the library, with its rule sets\n"
           "  sketchsat rules --check mine.rules";
  }

  absl::Status Run() override {
    const ExitOnInterrupt exit_on_interrupt;
    Options options;
    SKETCHSAT_ASSIGN_OR_RETURN(options.rules, ReadSources(files_));
    if (check_) return Check(options);
    SKETCHSAT_ASSIGN_OR_RETURN(const std::string listing, ListRules(options));
    return Print(listing);
  }

 private:
  static absl::Status Check(const Options& options) {
    std::vector<std::string> failed;
    absl::Status printed;
    const auto tell = [&](const RuleVerdict& verdict) {
      if (verdict.kind != RuleVerdict::Kind::kPassed) failed.push_back(verdict.name);
      printed.Update(Print(DescribeVerdict(verdict)));
    };
    SKETCHSAT_RETURN_IF_ERROR(CheckRules(options, tell).status());
    SKETCHSAT_RETURN_IF_ERROR(printed);
    if (failed.empty()) return absl::OkStatus();
    return absl::FailedPreconditionError("the check failed for " + absl::StrJoin(failed, ", "));
  }

  std::vector<std::string> files_;
  bool check_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeRules() { return std::make_unique<Rules>(); }

}  // namespace sketchsat::cli
