#include "sketchsat/runtime/stopwatch.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat {
namespace {

constexpr double kQuickSeconds = 0.15;
constexpr double kThoroughSeconds = 0.6;
// A run counts as hung after this much for starting up, and so many times the fastest call.
constexpr double kStartSeconds = 10;
constexpr double kHangFactor = 50;

// What a timing, and the check before it, depend on besides the code and the machine.
std::string Setting(const Program& source, const Arguments& arguments,
                    const Stopwatch::Options& options) {
  std::vector<std::string> ask_version = options.compiler;
  ask_version.emplace_back("--version");
  std::string setting =
      absl::StrCat(PrintProgram(source), absl::StrJoin(options.compiler, " "),
                   absl::StrJoin(DefaultLibraries(), " "),
                   RunProcess(ask_version, options.process).value_or(ProcessResult()).output,
                   absl::StrJoin(options.process.environment, " "), options.device,
                   absl::StrJoin(arguments.sizes, ",", absl::PairFormatter("=")));
  for (const auto& [name, tensors] : arguments.data) {
    for (const Tensor& tensor : tensors) {
      const auto* bytes = reinterpret_cast<const char*>(tensor.bytes.data());
      absl::StrAppend(&setting, " ", std::hash<std::string_view>()({bytes, tensor.bytes.size()}));
    }
  }
  return setting;
}

}  // namespace

Stopwatch::Stopwatch(const Program& source, const Arguments& arguments, Reference& reference,
                     Options options)
    : arguments_(arguments),
      reference_(reference),
      options_(std::move(options)),
      cache_(options_.cache_folder, Setting(source, arguments, options_)) {}

absl::StatusOr<Measurement> Stopwatch::Time(const KernelCode& code, bool thorough) {
  CallOptions call_options{.bench_seconds = thorough ? kThoroughSeconds : kQuickSeconds,
                           .process = options_.process};
  const std::string key = absl::StrCat(call_options.bench_seconds, code.text);
  std::optional<double> seconds = cache_.Find(key);
  const bool cached = seconds.has_value();
  if (!cached) {
    if (fastest_) call_options.process.time_limit = kStartSeconds + kHangFactor * *fastest_;
    SKETCHSAT_ASSIGN_OR_RETURN(const CompiledKernel kernel,
                               CompiledKernel::Compile(code, options_.compiler, options_.process));
    SKETCHSAT_ASSIGN_OR_RETURN(const Call call, kernel.Run(arguments_, call_options));
    SKETCHSAT_RETURN_IF_ERROR(reference_.Check(call.results).status());
    seconds = call.timing.best;
    cache_.Keep(key, *seconds);
  }
  fastest_ = std::min(fastest_.value_or(*seconds), *seconds);
  return Measurement{*seconds, cached};
}

}  // namespace sketchsat
