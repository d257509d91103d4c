#include "sketchsat/rules/saturation.h"

#include <algorithm>
#include <memory>
#include <queue>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/rules/text/matcher.h"

namespace sketchsat {
namespace {

using egraph::ClassId;

std::string NameOf(const RuleInstance& instance) {
  const std::string& name = instance.rule->typed.name;
  if (instance.sizes.empty()) return name;
  const auto append = [](std::string* out, const Size& size) { *out += size.ToString(); };
  return absl::StrCat(name, "(", absl::StrJoin(instance.sizes, ", ", append), ")");
}

void Append(egraph::RunReport& report, const egraph::RunReport& later) {
  report.stop = later.stop;
  report.seconds += later.seconds;
  report.nodes = later.nodes;
  report.classes = later.classes;
  report.applications += later.applications;
  report.phases.match += later.phases.match;
  report.phases.apply += later.phases.apply;
  report.phases.rebuild += later.phases.rebuild;
  report.phases.goal += later.phases.goal;
  report.iterations.insert(report.iterations.end(), later.iterations.begin(),
                           later.iterations.end());
  for (const egraph::RuleReport& rule : later.rules) {
    const auto same = std::ranges::find(report.rules, rule.name, &egraph::RuleReport::name);
    if (same == report.rules.end()) {
      report.rules.push_back(rule);
      continue;
    }
    same->matches += rule.matches;
    same->applications += rule.applications;
    same->match_seconds += rule.match_seconds;
    same->apply_seconds += rule.apply_seconds;
  }
}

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
    rules_.push_back(Bind(rule));
  }
}

bool Saturation::Run(size_t nodes, size_t iterations) {
  egraph::RunOptions options = options_;
  options.goal = [&](const egraph::EGraph& egraph) {
    if (options_.goal && options_.goal(egraph)) return true;
    FindContexts();
    return false;
  };
  const egraph::Limits limits = budget_.limits();
  budget_.limits().nodes = std::min(nodes, limits.nodes);
  budget_.limits().iterations = std::min(iterations, limits.iterations);
  Append(report_, egraph::Run(graph_.egraph(), rules_, budget_, options));
  budget_.limits() = limits;
  return report_.stop == egraph::StopReason::kSaturated ||
         (report_.stop == egraph::StopReason::kNodeLimit && nodes < limits.nodes) ||
         (report_.stop == egraph::StopReason::kIterationLimit && iterations < limits.iterations);
}

egraph::Rule Saturation::Bind(const RuleInstance& instance) {
  const auto matcher = std::make_shared<Matcher>(instance, graph_);
  const std::optional<Op> root = matcher->root_op();
  std::vector<egraph::Operator> ops;
  for (egraph::Operator op = 0; op <= static_cast<egraph::Operator>(Op::kStore); ++op) {
    if (!root || *root == static_cast<Op>(op)) ops.push_back(op);
  }
  const auto apply = [this, matcher](egraph::EGraph& egraph, const egraph::Match& match) {
    matcher->ForEachRewrite(egraph.node(match.node), match.eclass, [&](TermId result) {
      if (Admits(match.eclass, result)) egraph.Merge(match.eclass, graph_.Add(result));
    });
  };
  return egraph::Rule::ForEachNode(NameOf(instance), std::move(ops), apply);
}

// Finds the smallest context of each class of the rebuilt graph, by shortest paths.
void Saturation::FindContexts() {
  if (!bounds_.max_size) return;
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

std::vector<RuleInstance> ChooseSizes(std::span<const RuleInstance> rules,
                                      std::span<const Size> sizes) {
  std::vector<RuleInstance> chosen;
  const auto choose = [&](const auto& self, RuleInstance rule) -> void {
    if (std::ssize(rule.sizes) == rule.rule->typed.parameters) {
      const auto same = [&](const RuleInstance& other) {
        return other.rule == rule.rule && other.sizes == rule.sizes;
      };
      if (std::ranges::none_of(chosen, same)) chosen.push_back(std::move(rule));
      return;
    }
    rule.sizes.emplace_back();
    for (const Size& size : sizes) {
      rule.sizes.back() = size;
      self(self, rule);
    }
  };
  for (const RuleInstance& rule : rules) choose(choose, rule);
  return chosen;
}

}  // namespace sketchsat
