#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sketchsat/egraph/runner.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/rewrite/term_rule.h"

namespace sketchsat {

class Matcher;

// What a rewrite may add.
struct Bounds {
  // Of the smallest whole program that holds the new term, in nodes.
  std::optional<int64_t> max_size{};
  // Of any array in it.
  std::optional<int64_t> max_rank{};
};

// Runs rules of a RuleBook on a graph, in as many rounds as the caller likes.
//
// A rule that can be applied to its own result for ever, such as one that splits a map, multiplies
// the work of all the others each time that it runs. Its rewrites therefore wait until the others
// have nothing more to add, or have grown the graph many times over. Then a batch of them is made:
// for each such rule, those that give the smallest programs. Each batch is larger than the last.
class Saturation {
 public:
  // The graph and the budget must outlive it. `other` is a second class that counts as a whole
  // program.
  Saturation(TermGraph& graph, const Bounds& bounds, egraph::Budget& budget,
             egraph::RunOptions options, std::optional<egraph::ClassId> other = {});

  // Adds rules, all of whose sizes are chosen, to those that run.
  void Add(std::span<const RuleInstance> rules);
  // The bounds do not hold such a rule back.
  void Add(TermRule rule);
  // From now on no rule waits: each runs in every iteration.
  void RunInLockstep() { lockstep_ = true; }

  // Runs until the goal holds, the rules add nothing or a limit is reached, but to no more than
  // `nodes` e-nodes and for no more than `iterations`. Returns whether another round may help: it
  // stopped for one of those two, or had saturated.
  bool Run(size_t nodes = SIZE_MAX, size_t iterations = SIZE_MAX);
  // Likewise, for no more than this many new e-nodes.
  bool RunFor(size_t more_nodes, size_t iterations = SIZE_MAX) {
    return Run(graph_.egraph().node_count() + more_nodes, iterations);
  }
  // From now on the goal ends no round.
  void ForgetGoal() { options_.goal = nullptr; }

  // Of all rounds together, with the stop reason of the last.
  const egraph::RunReport& report() const { return report_; }
  bool found() const { return report_.stop == egraph::StopReason::kFound; }
  // Whether the bounds kept a term out.
  bool pruned() const { return pruned_; }

  // From now on, keeps what these rules rewrite terms to wherever that is news, oldest first.
  void Watch(std::span<const RuleInstance> rules);
  const std::vector<TermId>& watched_results() const { return watched_results_; }

 private:
  // A match whose right side has not been built yet.
  struct Waiting {
    egraph::ClassId eclass;
    int32_t size;  // estimated
    size_t saved;
  };
  struct BoundRule {
    RuleInstance instance;
    std::string name;
    std::shared_ptr<Matcher> matcher;
    bool is_watched = false;
    std::vector<Waiting> waiting{};
    // Likewise those that split an array into a single chunk, which wait for all the others.
    std::vector<Waiting> last_resort{};
  };

  void Bind(const RuleInstance& instance);
  egraph::StopReason Iterate(size_t nodes, size_t iterations);
  bool Apply(BoundRule& rule, egraph::ClassId eclass);
  bool ApplyBatch(size_t nodes);
  void FindContexts();
  bool Admits(egraph::ClassId eclass, TermId term);

  TermGraph& graph_;
  Bounds bounds_;
  egraph::Budget& budget_;
  egraph::RunOptions options_;
  std::optional<egraph::ClassId> other_;
  std::deque<BoundRule> text_rules_;
  std::vector<egraph::Rule> rules_;
  std::vector<TermId> watched_results_;
  size_t batch_ = 4;
  bool lockstep_ = false;
  std::vector<int32_t> contexts_;  // by class: the nodes around it in the smallest program
  bool pruned_ = false;
  egraph::RunReport report_;
};

// What reports and explanations call it: `splitJoin(32)`.
std::string NameOf(const RuleInstance& instance);

// The rules, with each that lacks its sizes once for every choice of them among `sizes`, up
// to kMostSizeChoices. `cut` is set if a rule has more.
inline constexpr size_t kMostSizeChoices = 256;
std::vector<RuleInstance> ChooseSizes(std::span<const RuleInstance> rules,
                                      std::span<const Size> sizes, bool* cut = nullptr);

}  // namespace sketchsat
