#include "sketchsat/cli/advice.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/search_flags.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/optimization.h"

namespace sketchsat::cli {
namespace {

class ProveCommand : public Command {
 public:
  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {
        {"FIRST", "", &first_, "A .rise file, or - for standard input", /*required=*/true},
        {"SECOND", "", &second_, "Another, with the same parameters", /*required=*/true}};
    flags_.AddTo(flags);
    return flags;
  }

  std::string Examples() const override {
    return "Examples:\n"
           "  sketchsat prove fused.rise half-fused.rise --explain\n"
           "  sketchsat prove binomial.rise scanline.rise --rules separate.rules";
  }

  absl::Status Run() override {
    SKETCHSAT_RETURN_IF_ERROR(Load());
    ProgressLine line;
    Options options = options_;
    options.progress = ProgressOn(line);
    SKETCHSAT_ASSIGN_OR_RETURN(const Equivalence proof,
                               ProveEqual(programs_[0], programs_[1], options, flags_.Settings()));
    line.Erase();
    const absl::Status status = flags_.Publish(proof.report, sources_[0]);
    if (proof.verdict == Equivalence::Verdict::kNotShown) {
      return WithAdvice(status, proof.report.Stages().back().stop);
    }
    SKETCHSAT_RETURN_IF_ERROR(status);
    return Print("equal\n");
  }

 private:
  absl::Status Load() {
    const ExitOnInterrupt exit_on_interrupt;
    std::vector<std::string> inputs = flags_.rules;
    inputs.insert(inputs.end(), {first_, second_});
    SKETCHSAT_RETURN_IF_ERROR(flags_.Check(inputs));
    if (!flags_.params.empty()) {
      return absl::InvalidArgumentError("--param sets a sketch's param, and prove takes no sketch");
    }

    SKETCHSAT_ASSIGN_OR_RETURN(sources_, ReadSources({first_, second_}));
    for (const Source& source : sources_) {
      SKETCHSAT_ASSIGN_OR_RETURN(programs_.emplace_back(), flags_.LoadEntry(source));
    }
    SKETCHSAT_ASSIGN_OR_RETURN(options_, flags_.ReadOptions());
    return absl::OkStatus();
  }

  std::string first_;
  std::string second_;
  SearchFlags flags_;
  std::vector<Source> sources_;
  std::vector<Program> programs_;
  Options options_;
};

}  // namespace

std::unique_ptr<Command> MakeProve() { return std::make_unique<ProveCommand>(); }

}  // namespace sketchsat::cli
