#include "sketchsat/search/stage_context.h"

#include <algorithm>
#include <utility>

namespace sketchsat {

egraph::RunOptions StageContext::RunOptions() const {
  egraph::RunOptions run{.threads = options.threads};
  if (options.progress) {
    run.progress = [this](const egraph::Progress& now) { options.progress(report.name, now); };
  }
  return run;
}

void StageContext::Record(const egraph::RunReport& run) const {
  report.Add(run);
  if (run.stop > egraph::StopReason::kImpossible) report.stop = run.stop;
}

}  // namespace sketchsat
