// All the JSON of the reports, since its library is slow to compile.
#include "nlohmann/json.hpp"

#include "sketchsat/api/reports/record.h"
#include "sketchsat/api/reports/tuning.h"
#include "sketchsat/runner.h"

namespace sketchsat {
namespace {

using Document = nlohmann::ordered_json;

// A file's name, and so a stage's, need not be UTF-8.
std::string Dump(const Document& document) {
  return document.dump(2, ' ', /*ensure_ascii=*/false, Document::error_handler_t::replace) + "\n";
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
  return Dump({{"found", status().ok()},
               {"seconds", record.seconds},
               {"peak_rss_bytes", peak},
               {"stages", stages}});
}

std::string TuningJson(const Tuning& tuning) {
  Document rows = Document::array();
  for (const Trial& trial : tuning.trials) {
    Document row = {{"params", Document::object()}};
    for (const Knob& knob : tuning.knobs) row["params"][knob.name] = trial.values.at(knob.name);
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
