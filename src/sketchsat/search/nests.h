#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "sketchsat/search/planner/planner.h"
#include "sketchsat/search/stage_context.h"

namespace sketchsat {

// Which rules take part in a pass through the steps of a planned stage.
enum class Round : uint8_t { kUserRules, kWithLibrary };

// The nests that the planner has put in a stage's e-graph, and the choice among them.
class Nests {
 public:
  explicit Nests(StageContext& context) : context_(context) {}

  // Plans from programs that are in the e-graph, in index form: the stage's own, or others in the
  // order of their costs until a few have reached the sketch.
  void PlanSource(const Program& source);
  void PlanCheapest(std::span<const Program> programs, Round round);

  bool empty() const { return nests_.empty(); }
  // Whether one of them satisfies the sketch as it is.
  bool HasSketch() const;
  // Adds another spelling of each nest that `respell` gives one for.
  void AddSpellings(absl::FunctionRef<Term(const Term&)> respell);
  // What `saturate` adds to the program's class counts as a nest too.
  void Grow(absl::FunctionRef<void()> saturate);

  // The best term that satisfies the sketch, and is one of the nests up to what rules have shown
  // equal within it. The stage's cost chooses within each nest, and predicted time among them.
  std::optional<Handover> Extract();

 private:
  struct Nest {
    planner::Planned planned;
    Program start;     // what it was planned from
    Term unscheduled;  // for the next stage
    TermId term;
    bool is_respelled = false;
  };

  bool Plan(const Program& program, const Term& before_stages, const Term& unscheduled);
  // A term of the sketch, and the nest that it is a form of.
  struct Finalist {
    const Nest* nest;
    Term body;
    double seconds = 0;
  };

  Term Cheapest(const Nest* only);
  bool Beats(const Finalist& later, const Finalist& earlier) const;
  std::optional<Finalist> Fastest();
  bool IsOutermostNodeOf(const egraph::Node& node, TermId term) const;
  const Nest& NestOf(TermId result) const;
  std::optional<Handover> Conclude(const Nest& nest, Term body);

  StageContext& context_;
  std::vector<Nest> nests_;
  absl::flat_hash_set<TermId> planned_;
  std::vector<std::pair<size_t, size_t>> grown_;  // ranges of e-nodes
};

}  // namespace sketchsat
