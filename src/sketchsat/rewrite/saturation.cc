#include "sketchsat/rewrite/saturation.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <queue>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/interrupt.h"
#include "sketchsat/rewrite/text/matcher.h"

namespace sketchsat {
namespace {

using egraph::ClassId;
using egraph::StopReason;

// The factors by which the graph may grow between batches, and by which batches grow.
constexpr size_t kGrowthWhileWaiting = 4;
constexpr size_t kBatchGrowth = 4;

}  // namespace

Saturation::Saturation(TermGraph& graph, const Bounds& bounds, egraph::Budget& budget,
                       egraph::RunOptions options, std::optional<ClassId> other)
    : graph_(graph),
      bounds_(bounds),
      budget_(budget),
      options_(std::move(options)),
      other_(other) {}

void Saturation::Add(std::span<const RuleInstance> rules) {
  for (const RuleInstance& rule : rules) {
    if (std::ranges::count(text_rules_, rule, &BoundRule::instance) == 0) Bind(rule);
  }
}

void Saturation::Add(TermRule rule) {
  std::ranges::move(sketchsat::Bind(std::move(rule), graph_), std::back_inserter(rules_));
}

void Saturation::Watch(std::span<const RuleInstance> rules) {
  for (BoundRule& rule : text_rules_)
    rule.is_watched |= std::ranges::count(rules, rule.instance) > 0;
}

void Saturation::Bind(const RuleInstance& instance) {
  BoundRule& rule = text_rules_.emplace_back(
      BoundRule{instance, NameOf(instance), std::make_shared<Matcher>(instance, graph_, budget_)});
  const auto found = [this, &rule, waits = rule.matcher->pattern().FeedsItself()](ClassId eclass) {
    if (!waits || lockstep_) {
      Apply(rule, eclass);
      return;
    }
    // Most matches that wait are never needed, so their right sides are not built yet.
    Matcher& matcher = *rule.matcher;
    const auto size = static_cast<int32_t>(std::min<int64_t>(matcher.EstimatedSize(), INT32_MAX));
    (matcher.MakesOneChunk() ? rule.last_resort : rule.waiting)
        .push_back({eclass, size, matcher.Save()});
  };
  rules_.push_back(rule.matcher->Bind(rule.name, found));
}

bool Saturation::Run(size_t nodes, size_t iterations) {
  // The engine heeds the budget itself, and its callbacks must not throw.
  const InterruptScope uninterrupted(nullptr);
  const egraph::Limits limits = budget_.limits();
  const size_t most_nodes = std::min(nodes, limits.nodes);
  const size_t end = report_.iterations.size() + std::min(iterations, limits.iterations);
  StopReason stop = StopReason::kSaturated;
  for (bool go_on = true; go_on;) {
    const size_t patience = kGrowthWhileWaiting * (graph_.egraph().node_count() + 100);
    const bool impatient = !lockstep_ && patience < most_nodes;
    stop =
        Iterate(impatient ? patience : most_nodes, end - std::min(end, report_.iterations.size()));
    const bool interrupted = impatient && stop == StopReason::kNodeLimit;
    go_on =
        (interrupted || stop == StopReason::kSaturated) && (ApplyBatch(most_nodes) || interrupted);
  }
  return stop == StopReason::kSaturated ||
         (stop == StopReason::kNodeLimit && nodes < limits.nodes) ||
         (stop == StopReason::kIterationLimit && iterations < limits.iterations);
}

StopReason Saturation::Iterate(size_t nodes, size_t iterations) {
  egraph::RunOptions options = options_;
  options.goal = [&](const egraph::EGraph& egraph) {
    if (options_.goal && options_.goal(egraph)) return true;
    if (bounds_.max_size) FindContexts();
    return false;
  };
  const egraph::Limits limits = budget_.limits();
  budget_.limits().nodes = nodes;
  budget_.limits().iterations = iterations;
  report_.Append(egraph::Run(graph_.egraph(), rules_, budget_, options));
  budget_.limits() = limits;
  return report_.stop;
}

// Applies the rule to the match that its matcher has at hand, and says whether that was news.
bool Saturation::Apply(BoundRule& rule, ClassId eclass) {
  const TermId result = rule.matcher->Result();
  if (result == kNoTerm || !Admits(eclass, result)) return false;
  const TermId from = graph_.explains() ? rule.matcher->Matched() : kNoTerm;
  if (!graph_.Merge(eclass, from, result, rule.name)) return false;
  if (rule.is_watched) watched_results_.push_back(result);
  return true;
}

// Says whether any rewrite was waiting.
bool Saturation::ApplyBatch(size_t nodes) {
  const auto none_waits = [&] {
    return std::ranges::all_of(text_rules_, &std::vector<Waiting>::empty, &BoundRule::waiting);
  };
  if (none_waits()) {
    for (BoundRule& rule : text_rules_) std::swap(rule.waiting, rule.last_resort);
  }
  if (none_waits()) return false;
  FindContexts();
  for (BoundRule& rule : text_rules_) {
    std::vector<Waiting>& waiting = rule.waiting;
    std::ranges::stable_sort(waiting, {}, [&](const Waiting& match) {
      return int64_t{contexts_[match.eclass]} + match.size;
    });
    size_t applied = 0;
    auto next = waiting.begin();
    for (; next != waiting.end() && applied < batch_ && graph_.egraph().node_count() < nodes &&
           !budget_.Check();
         ++next) {
      rule.matcher->Resume(next->saved);
      applied += Apply(rule, next->eclass) ? 1 : 0;
    }
    waiting.erase(waiting.begin(), next);
    report_.applications += applied;
    const auto entry = std::ranges::find(report_.rules, rule.name, &egraph::RuleReport::name);
    if (entry != report_.rules.end()) entry->applications += applied;
  }
  batch_ = std::min(batch_ * kBatchGrowth, nodes);
  return true;
}

// Finds the smallest context of each class of the rebuilt graph, by shortest paths.
void Saturation::FindContexts() {
  const egraph::EGraph& egraph = graph_.egraph();
  contexts_.assign(egraph.id_bound(), INT32_MAX);
  using Entry = std::pair<int64_t, ClassId>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  const auto reach = [&](ClassId id, int64_t context) {
    if (context >= contexts_[id]) return;
    contexts_[id] = static_cast<int32_t>(context);
    queue.emplace(context, id);
  };
  std::vector<int32_t> sizes(contexts_.size());
  for (const ClassId id : egraph.Classes())
    sizes[id] = graph_.pool().size(graph_.representative(id));
  reach(graph_.root(), 0);
  if (other_) reach(egraph.Find(*other_), 0);
  while (!queue.empty()) {
    const auto [context, id] = queue.top();
    queue.pop();
    if (context > contexts_[id]) continue;
    for (const egraph::Node& node : egraph.Nodes(id)) {
      absl::InlinedVector<TermId, 4> children;
      for (const ClassId child : node) children.push_back(graph_.representative(child));
      int64_t size = context + graph_.pool().Weight(node.payload(), children);
      for (const ClassId child : node) size += sizes[child];
      for (const ClassId child : node) reach(child, size - sizes[child]);
    }
  }
  for (ClassId id = 0; id < contexts_.size(); ++id) contexts_[id] = contexts_[egraph.Find(id)];
}

bool Saturation::Admits(ClassId eclass, TermId term) {
  const TermPool& pool = graph_.pool();
  const bool too_large =
      bounds_.max_size && int64_t{contexts_[eclass]} + pool.size(term) > *bounds_.max_size;
  const bool too_deep = bounds_.max_rank && pool.rank(term) > *bounds_.max_rank;
  if (!too_large && !too_deep) return true;
  // A program that starts outside the bounds may still work its way in.
  const TermId present = graph_.representative(eclass);
  const bool no_worse = (!too_large || pool.size(term) < pool.size(present)) &&
                        (!too_deep || pool.rank(term) <= pool.rank(present));
  if (no_worse || graph_.ClassOf(term) != egraph::kNoId) return true;
  pruned_ = true;
  return false;
}

std::string NameOf(const RuleInstance& instance) {
  const std::string& name = instance.rule->typed.name;
  if (instance.sizes.empty()) return name;
  const auto append = [](std::string* out, const Size& size) { *out += size.ToString(); };
  return absl::StrCat(name, "(", absl::StrJoin(instance.sizes, ", ", append), ")");
}

std::vector<RuleInstance> ChooseSizes(std::span<const RuleInstance> rules,
                                      std::span<const Size> sizes, bool* cut) {
  std::vector<RuleInstance> chosen;
  for (const RuleInstance& rule : rules) {
    std::vector<RuleInstance> choices = {rule};
    for (auto given = std::ssize(rule.sizes); given < rule.rule->typed.parameters; ++given) {
      for (const RuleInstance& partial : std::exchange(choices, {})) {
        for (const Size& size : sizes) {
          if (choices.size() < kMostSizeChoices) {
            choices.emplace_back(partial).sizes.push_back(size);
          } else if (cut != nullptr) {
            *cut = true;
          }
        }
      }
    }
    chosen.insert(chosen.end(), choices.begin(), choices.end());
  }
  return chosen;
}

}  // namespace sketchsat
