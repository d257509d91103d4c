#include "sketchsat/search/stage_context.h"

#include <algorithm>
#include <utility>

#include "sketchsat/egraph/dump.h"

namespace sketchsat {

egraph::RunOptions StageContext::RunOptions() const {
  egraph::RunOptions run{.threads = options.threads};
  if (options.progress) {
    run.progress = [this](const egraph::Progress& now) { options.progress(report.name, now); };
  }
  return run;
}

void StageContext::Record(egraph::RunReport run) const {
  report.iterations += run.iterations.size();
  report.enodes = std::max(report.enodes, run.nodes);
  report.eclasses = std::max(report.eclasses, run.classes);
  report.rule_applications += run.applications;
  if (run.stop > egraph::StopReason::kImpossible) report.stop = run.stop;
  report.runs.push_back(std::move(run));
}

void StageContext::Inspect(const TermGraph& graph) const {
  if (graph.egraph().node_count() > options.dump_nodes) return;
  const egraph::ClassId roots[] = {graph.root()};
  const auto label = [&](const egraph::Node& node) { return graph.Label(node); };
  report.egraph_json = egraph::ToJson(graph.egraph(), roots, label);
  report.egraph_dot = egraph::ToDot(graph.egraph(), roots, label);
}

}  // namespace sketchsat
