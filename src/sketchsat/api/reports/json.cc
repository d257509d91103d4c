// All the JSON of the reports, since its library is slow to compile.
#include "nlohmann/json.hpp"

#include "absl/strings/str_cat.h"
#include "sketchsat/api/reports/record.h"
#include "sketchsat/api/reports/tuning.h"
#include "sketchsat/cost/machines.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/runner.h"

namespace sketchsat {
namespace {

using Document = nlohmann::ordered_json;

// A file's name, and so a stage's, need not be UTF-8.
std::string Dump(const Document& document) {
  return document.dump(2, ' ', /*ensure_ascii=*/false, Document::error_handler_t::replace) + "\n";
}

template <typename SomeMachine, typename Visit>
void ForEachField(SomeMachine& machine, const Visit& visit) {
  visit("vector_bytes", machine.vector_bytes);
  visit("vector_registers", machine.vector_registers);
  visit("l1_bytes", machine.l1_bytes);
  visit("l2_bytes", machine.l2_bytes);
  visit("l3_bytes", machine.l3_bytes);
  visit("cores", machine.cores);
}

Document StageJson(const StageReport& stage) {
  const egraph::RunReport& total = stage.runs;
  Document rules = Document::array();
  for (const egraph::RuleReport& rule : total.rules) {
    rules.push_back({{"name", rule.name},
                     {"matches", rule.matches},
                     {"applications", rule.applications},
                     {"match_seconds", rule.match_seconds},
                     {"apply_seconds", rule.apply_seconds}});
  }
  Document growth = Document::array();
  for (const egraph::IterationReport& iteration : total.iterations) {
    growth.push_back({{"enodes", iteration.nodes}, {"eclasses", iteration.classes}});
  }
  return {{"name", stage.name},
          {"found", stage.found},
          {"stop", std::string(egraph::Name(stage.stop))},
          {"seconds", stage.seconds},
          {"iterations", total.iterations.size()},
          {"enodes", stage.enodes},
          {"eclasses", stage.eclasses},
          {"rule_applications", total.applications},
          {"guides", stage.guides},
          {"caps", stage.caps},
          {"phases",
           {{"match", total.phases.match},
            {"apply", total.phases.apply},
            {"rebuild", total.phases.rebuild},
            {"goal", total.phases.goal}}},
          {"rules", rules},
          {"growth", growth}};
}

}  // namespace

std::string Report::StatisticsJson() const {
  const SearchRecord& record = *record_;
  const size_t peak = egraph::PeakResidentBytes();
  Document stages = Document::array();
  for (const StageRecord& stage : record.stages) stages.push_back(StageJson(stage.report));
  Document all = {{"found", status().ok()},
                  {"seconds", record.seconds},
                  {"peak_rss_bytes", peak},
                  {"stages", stages}};
  if (record.predicted_seconds) all["predicted_seconds"] = *record.predicted_seconds;
  return Dump(all);
}

std::string MachineJson(const Machine& machine) {
  Document fields;
  ForEachField(machine, [&](const char* name, auto value) { fields[name] = value; });
  return Dump(fields);
}

absl::StatusOr<Machine> ParseMachine(const Source& json) {
  const auto bad = [&](const std::string& why) {
    return absl::InvalidArgumentError("'" + json.name + "' describes no machine: " + why);
  };
  if (json.text.size() > limits::kMachineBytes) {
    return bad(absl::StrCat("it is over the limit of ", limits::kMachineBytes, " bytes"));
  }
  Document fields;
  try {
    fields = Document::parse(json.text, /*cb=*/nullptr, /*allow_exceptions=*/true);
  } catch (const Document::exception& error) {
    const std::string what = error.what();
    return bad(what.substr(what.find("] ") + 2));
  }
  if (!fields.is_object()) return bad("it holds no JSON object");
  Machine machine;
  absl::Status status;
  std::vector<std::string_view> names;
  ForEachField(machine, [&]<typename Number>(const char* name, Number& value) {
    names.emplace_back(name);
    if (!fields.contains(name)) return;
    const Document& given = fields[name];
    if (!given.is_number_unsigned() || given > std::numeric_limits<Number>::max()) {
      return status.Update(
          absl::InvalidArgumentError(Quoted(name) + " is no whole number in its range"));
    }
    value = given.get<Number>();
  });
  for (const auto& field : fields.items()) {
    if (std::ranges::count(names, field.key()) > 0) continue;
    const std::string guess = DidYouMean(field.key(), names);
    return bad("a machine has no " + Quoted(field.key()) + (guess.empty() ? "" : "; " + guess));
  }
  status.Update(CheckMachine(machine));
  if (!status.ok()) return bad(std::string(status.message()));
  return machine;
}

std::string TuningJson(const Tuning& tuning) {
  Document rows = Document::array();
  for (const Trial& trial : tuning.trials) {
    Document row = {{"params", Document::object()}};
    for (const Knob& knob : tuning.knobs) {
      if (trial.values.contains(knob.name)) row["params"][knob.name] = trial.values.at(knob.name);
    }
    if (trial.outcome.ok()) {
      row["seconds"] = trial.outcome->seconds;
      row["gflops"] = GigaFlops(tuning, trial);
      row["cached"] = trial.outcome->cached;
    } else {
      row["error"] = std::string(trial.outcome.status().message());
    }
    rows.push_back(row);
  }
  return Dump(rows);
}

}  // namespace sketchsat
