#include "sketchsat/rewrite/saturation.h"

#include <algorithm>
#include <memory>
#include <queue>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/rewrite/text/matcher.h"

namespace sketchsat {
namespace {

using egraph::ClassId;
using egraph::StopReason;

// The factors by which the graph may grow between batches, and by which batches grow.
constexpr size_t kGrowthWhileWaiting = 4;
constexpr size_t kBatchGrowth = 4;

constexpr size_t kMostChoices = 256;  // of sizes for one rule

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
    if (std::ranges::count(instances_, rule) > 0) continue;
    instances_.push_back(rule);
    Bind(rule);
  }
}

void Saturation::Add(TermRule rule) {
  rules_.push_back(sketchsat::Bind(std::move(rule), graph_));
  waiting_.emplace_back();
  last_resort_.emplace_back();
}

void Saturation::Bind(const RuleInstance& instance) {
  const auto matcher = std::make_shared<Matcher>(instance, graph_, budget_);
  const std::optional<Op> root = matcher->root_op();
  std::vector<egraph::Operator> ops;
  for (egraph::Operator op = 0; op < kOpCount; ++op) {
    if (!root || *root == static_cast<Op>(op)) ops.push_back(op);
  }
  const auto apply = [this, matcher, rule = rules_.size(),
                      waits = matcher->pattern().FeedsItself()](egraph::EGraph& egraph,
                                                                const egraph::Match& match) {
    matcher->ForEachRewrite(egraph.node(match.node), match.eclass, [&](TermId result) {
      if (!Admits(match.eclass, result)) return;
      const Rewrite rewrite = {match.eclass, graph_.explains() ? matcher->Matched() : kNoTerm,
                               result};
      if (waits && !lockstep_ && graph_.ClassOf(result) == egraph::kNoId) {
        (matcher->MakesOneChunk() ? last_resort_ : waiting_)[rule].push_back(rewrite);
      } else {
        Apply(rule, rewrite);
      }
    });
  };
  rules_.push_back(egraph::Rule::ForEachNode(NameOf(instance), std::move(ops), apply));
  waiting_.emplace_back();
  last_resort_.emplace_back();
}

bool Saturation::Run(size_t nodes, size_t iterations) {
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

bool Saturation::Apply(size_t rule, const Rewrite& rewrite) {
  return graph_.Merge(rewrite.eclass, rewrite.from, rewrite.to, rules_[rule].name());
}

// Says whether any rewrite was waiting.
bool Saturation::ApplyBatch(size_t nodes) {
  const auto none_waits = [&] {
    return std::ranges::all_of(waiting_, &std::vector<Rewrite>::empty);
  };
  if (none_waits()) std::swap(waiting_, last_resort_);
  if (none_waits()) return false;
  FindContexts();
  for (size_t rule = 0; rule < rules_.size(); ++rule) {
    std::vector<Rewrite>& waiting = waiting_[rule];
    std::ranges::stable_sort(waiting, {}, [&](const Rewrite& rewrite) {
      return int64_t{contexts_[rewrite.eclass]} + graph_.pool().size(rewrite.to);
    });
    size_t applied = 0;
    auto next = waiting.begin();
    while (next != waiting.end() && applied < batch_ && graph_.egraph().node_count() < nodes &&
           !budget_.Check()) {
      applied += Apply(rule, *next++) ? 1 : 0;
    }
    waiting.erase(waiting.begin(), next);
    report_.applications += applied;
    const auto entry =
        std::ranges::find(report_.rules, rules_[rule].name(), &egraph::RuleReport::name);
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
  const auto size_of = [&](ClassId id) { return graph_.pool().size(graph_.representative(id)); };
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
      for (const ClassId child : node) size += size_of(child);
      for (const ClassId child : node) reach(child, size - size_of(child));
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
                                      std::span<const Size> sizes) {
  std::vector<RuleInstance> chosen;
  for (const RuleInstance& rule : rules) {
    std::vector<RuleInstance> choices = {rule};
    for (auto given = std::ssize(rule.sizes); given < rule.rule->typed.parameters; ++given) {
      for (const RuleInstance& partial : std::exchange(choices, {})) {
        for (const Size& size : sizes) {
          if (choices.size() < kMostChoices) choices.emplace_back(partial).sizes.push_back(size);
        }
      }
    }
    chosen.insert(chosen.end(), choices.begin(), choices.end());
  }
  return chosen;
}

}  // namespace sketchsat
