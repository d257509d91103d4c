// All the JSON that the commands read and write, since its library is slow to compile.
#include "nlohmann/json.hpp"

#include "sketchsat/cli/reports/drawing.h"
#include "sketchsat/cli/reports/record.h"
#include "sketchsat/cli/reports/tuning_table.h"

namespace sketchsat::cli {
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
          {"phases",
           {{"match", total.phases.match},
            {"apply", total.phases.apply},
            {"rebuild", total.phases.rebuild},
            {"goal", total.phases.goal}}},
          {"rules", rules},
          {"growth", growth}};
}

}  // namespace

std::string StatsJson(const SearchRecord& record) {
  const size_t peak = egraph::PeakResidentBytes();
  Document stages = Document::array();
  for (const StageRecord& stage : record.stages) stages.push_back(StageJson(stage.report));
  return Dump({{"found", record.status.ok()},
               {"seconds", record.seconds},
               {"peak_rss_bytes", peak},
               {"stages", stages}});
}

std::string TuningTable::Json() const {
  Document rows = Document::array();
  for (const Trial& trial : trials) {
    Document row = {{"params", Document::object()}};
    for (const Knob& knob : knobs) row["params"][knob.name] = trial.values.at(knob.name);
    if (trial.outcome.ok()) {
      row["seconds"] = trial.outcome->seconds;
      row["gflops"] = GigaFlops(trial);
      row["cached"] = trial.outcome->cached;
    } else {
      row["error"] = std::string(trial.outcome.status().message());
    }
    rows.push_back(row);
  }
  return Dump(rows);
}

std::vector<DrawnClass> ReadClasses(const std::string& egraph_json) {
  const Document graph = Document::parse(egraph_json, nullptr, /*allow_exceptions=*/false);
  if (graph.is_discarded()) return {};
  std::map<std::string, int> numbers;
  const auto number = [&](const Document& name) {
    return numbers.try_emplace(name.get<std::string>(), numbers.size()).first->second;
  };
  for (const Document& root : graph.at("root_eclasses")) number(root);
  const Document& nodes = graph.at("nodes");
  for (const Document& node : nodes) number(node.at("eclass"));
  std::vector<DrawnClass> classes(numbers.size());
  for (const Document& node : nodes) {
    DrawnNode drawn{node.at("op").get<std::string>(), {}};
    for (const Document& child : node.value("children", Document::array())) {
      drawn.children.push_back(number(nodes.at(child.get<std::string>()).at("eclass")));
    }
    classes[number(node.at("eclass"))].push_back(std::move(drawn));
  }
  return classes;
}

}  // namespace sketchsat::cli
