#include "sketchsat/api/reports/tuning.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/api/reports/record.h"
#include "sketchsat/runner.h"

namespace sketchsat {
namespace {

std::string FirstLine(const absl::Status& status) {
  return std::string(status.message().substr(0, status.message().find('\n')));
}

// A trial of another nest has no value for the knob.
std::string Cell(const Trial& trial, const Knob& knob) {
  const auto value = trial.values.find(knob.name);
  return value == trial.values.end() ? "" : absl::StrCat(value->second);
}

int Width(const Knob& knob) {
  return static_cast<int>(
      std::max(knob.name.size(), absl::StrCat(std::ranges::max(knob.values)).size()));
}

}  // namespace

std::string TuningText(const Tuning& tuning) {
  const bool has_floats = tuning.float_operations > 0;
  std::string text;
  for (const Knob& knob : tuning.knobs)
    absl::StrAppendFormat(&text, "%*s  ", Width(knob), knob.name);
  absl::StrAppendFormat(&text, "%8s%s\n", "time", has_floats ? "   GFLOP/s" : "");
  for (const Trial& trial : tuning.trials) {
    for (const Knob& knob : tuning.knobs) {
      absl::StrAppendFormat(&text, "%*s  ", Width(knob), Cell(trial, knob));
    }
    if (trial.outcome.ok()) {
      absl::StrAppendFormat(&text, "%8s", FormatSeconds(trial.outcome->seconds));
      if (has_floats) absl::StrAppendFormat(&text, "%10.2f", GigaFlops(tuning, trial));
    } else {
      text += "  failed: " + FirstLine(trial.outcome.status());
    }
    text += "\n";
  }
  return text;
}

std::string TuningCsv(const Tuning& tuning) {
  std::string text;
  for (const Knob& knob : tuning.knobs) text += knob.name + ",";
  text += "seconds,gflops,error\n";
  for (const Trial& trial : tuning.trials) {
    for (const Knob& knob : tuning.knobs) absl::StrAppend(&text, Cell(trial, knob), ",");
    if (trial.outcome.ok()) {
      absl::StrAppend(&text, trial.outcome->seconds, ",", GigaFlops(tuning, trial), ",\n");
    } else {
      const std::string error = FirstLine(trial.outcome.status());
      absl::StrAppend(&text, ",,\"", absl::StrReplaceAll(error, {{"\"", "\"\""}}), "\"\n");
    }
  }
  return text;
}

}  // namespace sketchsat
