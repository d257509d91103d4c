#include <algorithm>

#include "sketchsat/api/format_names.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/job.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/optimization.h"

namespace sketchsat::cli {
namespace {

const char* CodeFor(Gpu gpu) {
  if (gpu == Gpu::kNone) return "c";
  return gpu == Gpu::kCuda ? "cuda" : "opencl-host";
}

class Opt : public Command {
 public:
  std::vector<Flag> Flags() override {
    return flags_.Around({
        {"-o,--output", "FILE", &output_, "Write to this file rather than to standard output"},
        {"--emit",
         "FORMAT",
         &emit_,
         "What to write; by default c, or the code for --target",
         false,
         {kFormatNames.begin(), kFormatNames.end()}},
        {"--target",
         "TARGET",
         &target_,
         "What auto and a header are for; by default as --emit says",
         false,
         {"c", "opencl", "cuda", "cuda-cpu"}},
        {"--name", "NAME", &name_, "Call the function this rather than by the entry's name"},
        {"--size", "NAME=N,...", &sizes_, "Specialise the code; it then refuses other sizes"},
    });
  }

  std::string Examples() const override {
    return "Examples:\n"
           "  sketchsat opt matmul.rise --auto -o matmul.c\n"
           "  sketchsat opt matmul.rise --auto --estimate m=512,n=64 --emit sketch > fast.sketch\n"
           "  sketchsat opt matmul.rise fast.sketch -o matmul.c\n"
           "  sketchsat opt matmul.rise --emit header -o matmul.h";
  }

  absl::Status Run() override {
    if (emit_.empty()) emit_ = CodeFor(GpuNamed(target_));
    const bool is_code = emit_ == "c" || GpuNamed(emit_) != Gpu::kNone;
    if (is_code && !target_.empty() && GpuNamed(emit_) != GpuNamed(target_)) {
      return absl::InvalidArgumentError("--emit " + emit_ + " is no code for --target " + target_);
    }
    EmitOptions options{.name = name_};
    SKETCHSAT_ASSIGN_OR_RETURN(options.sizes, ParseValues("--size", sizes_));

    SKETCHSAT_ASSIGN_OR_RETURN(const Job job, Job::Load(flags_, {output_}));
    SKETCHSAT_RETURN_IF_ERROR(CheckSizeNames(job.source(), options.sizes));
    options.strided = job.passing().strided;
    options.in_place = job.passing().in_place;
    const auto format =
        static_cast<Format>(std::ranges::find(kFormatNames, emit_) - kFormatNames.begin());
    ProgressLine line;
    SKETCHSAT_ASSIGN_OR_RETURN(
        const Optimization optimization,
        job.Search(line, options.sizes, {}, GpuNamed(target_.empty() ? emit_ : target_)));
    const absl::StatusOr<std::string> code = optimization.Emit(format, options);
    SKETCHSAT_RETURN_IF_ERROR(job.Publish(optimization, code));
    return WriteFile(output_, *code);
  }

 private:
  JobFlags flags_;
  std::string output_ = "-";
  std::string emit_;
  std::string target_;
  std::string name_;
  std::vector<std::string> sizes_;
};

}  // namespace

std::unique_ptr<Command> MakeOpt() { return std::make_unique<Opt>(); }

}  // namespace sketchsat::cli
