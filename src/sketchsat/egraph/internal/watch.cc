#include "sketchsat/egraph/internal/watch.h"

#include <algorithm>

#include "sketchsat/egraph/internal/store.h"

namespace sketchsat::egraph {
namespace {

constexpr double kSecondsPerProgress = 0.1;

// A rebuild is taken to be this slow, or as slow as the last that was long enough to be timed.
// Both paces allow for memory that has never been touched.
constexpr double kRebuildSecondsPerId = 90e-9;
constexpr size_t kIdsWorthTiming = 50'000;
constexpr double kExtractionSecondsPerNode = 120e-9;
constexpr size_t kExtractionBytesPerNode = 20;

// Leaves room below kNoId for the additions that are under way.
constexpr size_t kMaxIds = size_t{3} << 30;

}  // namespace

Watch::Watch(EGraph& graph, Budget& budget, const RunOptions& options)
    : graph_(graph),
      budget_(budget),
      options_(options),
      failures_(budget.failures()),
      next_progress_(now() + kSecondsPerProgress),
      rebuild_seconds_per_id_(kRebuildSecondsPerId) {}

bool Watch::Proceed(size_t more_nodes) {
  if (stop_) return false;
  const Store& store = graph_.store();
  const Index& index = store.index();
  const size_t new_ids = graph_.id_bound() + more_nodes - index.id_bound();
  const size_t nodes = std::max(graph_.node_count() + more_nodes, index.all().size());
  size_t bytes = (nodes - index.all().size()) * Index::kBytesPerNode +
                 new_ids * Index::kBytesPerId + more_nodes * sizeof(Entry) +
                 store.nodes().BytesToReserve(more_nodes);
  double seconds = new_ids == 0 ? 0 : rebuild_seconds_per_id_ * graph_.id_bound();
  if (options_.then_extract) {
    bytes += kExtractionBytesPerNode * nodes;
    seconds += kExtractionSecondsPerNode * graph_.node_count();
  }
  budget_.Check(bytes, seconds);
  NoteFailures();
  if (!stop_ && graph_.id_bound() > kMaxIds) stop_ = StopReason::kNodeLimit;
  if (options_.progress && now() >= next_progress_) TellProgress();
  return !stop_;
}

void Watch::NoteFailures() {
  if (!stop_ && budget_.failures() != failures_) stop_ = budget_.exhausted();
}

size_t Watch::NodeRoom() const {
  const size_t limit = std::min(budget_.limits().nodes, kMaxIds);
  const size_t most = limit + limit / 20 + 1;
  return most - std::min(most, graph_.node_count());
}

void Watch::CountNodes(Workers& workers) {
  graph_.store().Repair(workers, &budget_);
  NoteFailures();
  if (!stop_ && graph_.node_count() > budget_.limits().nodes) stop_ = StopReason::kNodeLimit;
}

void Watch::OnRebuilt(double seconds) {
  NoteFailures();
  if (graph_.id_bound() >= kIdsWorthTiming && iteration_ > 0) {
    rebuild_seconds_per_id_ = std::max(kRebuildSecondsPerId, seconds / graph_.id_bound());
  }
}

void Watch::TellProgress() {
  if (!options_.progress) return;
  const double seconds = now();
  next_progress_ = seconds + kSecondsPerProgress;
  options_.progress({iteration_, graph_.node_count(), graph_.class_count(), seconds});
}

}  // namespace sketchsat::egraph
