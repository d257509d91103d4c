#include "sketchsat/extract/extract.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/extract/internal/cheapest.h"
#include "sketchsat/extract/internal/class_graph.h"
#include "sketchsat/extract/internal/parts.h"

namespace sketchsat::egraph {
namespace {

using Kind = Sketch::Part::Kind;

// Finds the cheapest term of each class for each part of a sketch, from its leaves up.
class Extractor {
 public:
  Extractor(const EGraph& graph, const CostFunction& cost, const Sketch& sketch, Budget* budget)
      : graph_(graph, budget), cost_(cost), sketch_(sketch), tables_(sketch.parts().size()) {}

  std::optional<Extraction> Extract(ClassId root) {
    const Goal goal = {tables_.empty() ? kAnyTerm : static_cast<Sketch::Ref>(tables_.size() - 1),
                       graph_.graph().Find(root)};
    ChooseCheapest(graph_, cost_, any_, IsAny(goal.first) ? graph_.Number(goal.second) : kNoId);
    const std::vector<bool> used = UsedParts(sketch_);
    for (Sketch::Ref ref = 0; ref < used.size() && graph_.Step(); ++ref) {
      if (used[ref]) Solve(ref);
    }
    if (!graph_.ok() || Cost(goal) == kNoCost) return std::nullopt;
    return Extraction{Write(goal), Cost(goal)};
  }

 private:
  // A part of the sketch, and a canonical class that is to satisfy it.
  using Goal = std::pair<Sketch::Ref, ClassId>;
  static constexpr Sketch::Ref kAnyTerm = kNoId;

  bool IsAny(Sketch::Ref ref) const {
    return ref == kAnyTerm || sketch_.parts()[ref].kind == Kind::kAny;
  }
  // Empty if no class satisfies the part.
  const Choices& Table(Sketch::Ref ref) const { return IsAny(ref) ? any_ : tables_[ref]; }
  const Choice& Chosen(Goal goal) const { return Table(goal.first)[graph_.Number(goal.second)]; }
  double Cost(Goal goal) const { return Table(goal.first).empty() ? kNoCost : Chosen(goal).cost; }

  // The part that a child must satisfy, if `choice` is to satisfy `ref`.
  Sketch::Ref Below(Sketch::Ref ref, const Choice& choice, size_t child) const {
    if (IsAny(ref)) return kAnyTerm;
    const Sketch::Part& part = sketch_.parts()[ref];
    if (part.kind == Kind::kContains) return child == choice.child ? ref : kAnyTerm;
    return part.parts.empty() ? kAnyTerm : part.parts[child];
  }

  Choice Price(Sketch::Ref ref, uint32_t position, size_t through = 0) {
    Choice choice{kNoCost, position, static_cast<uint16_t>(through)};
    const IndexedNode& node = graph_.nodes()[position];
    children_.clear();
    for (size_t child = 0; child < node.arity(); ++child) {
      children_.push_back(Cost({Below(ref, choice, child), node[child]}));
      if (children_.back() == kNoCost || !graph_.Step()) return {};
    }
    choice.cost = cost_(node, children_);
    return choice;
  }

  bool Allocate(Sketch::Ref ref) {
    if (!tables_[ref].empty()) return true;
    if (!graph_.Afford(graph_.class_count() * sizeof(Choice))) return false;
    tables_[ref].Assign(graph_.class_count(), Choice{});
    return true;
  }

  void Solve(Sketch::Ref ref) {
    const Sketch::Part& part = sketch_.parts()[ref];
    if (part.kind == Kind::kNode) {
      SolveNode(ref, part);
    } else if (part.kind == Kind::kContains) {
      SolveContains(ref, part);
    } else {
      for (const Sketch::Ref other : part.parts) Include(ref, other, part.class_test);
    }
  }

  void Include(Sketch::Ref ref, Sketch::Ref other, const Sketch::ClassTest& test) {
    const Choices& offers = Table(other);
    if (offers.empty() || !Allocate(ref)) return;
    for (uint32_t number = 0; number < offers.size() && graph_.Step(); ++number) {
      Choice& held = tables_[ref][number];
      if (offers[number].cost < held.cost && (!test || test(graph_.Class(number)))) {
        held = {offers[number].cost};
      }
    }
  }

  void SolveNode(Sketch::Ref ref, const Sketch::Part& part) {
    for (const uint32_t position : graph_.graph().PositionsOf(part.op)) {
      if (!graph_.Step()) return;
      const IndexedNode& node = graph_.nodes()[position];
      const auto holds = [&](Sketch::Ref below, ClassId child) {
        return Cost({below, child}) != kNoCost;
      };
      // The children come first, since a node's test may be slow.
      const bool children_hold = part.parts.empty() || std::ranges::equal(part.parts, node, holds);
      if (!children_hold || !Admits(part, node)) continue;
      const Choice offer = Price(ref, position);
      if (offer.cost == kNoCost || !Allocate(ref)) continue;
      Choice& held = tables_[ref][graph_.Number(node.eclass)];
      if (ChoiceQueue::IsBetter(graph_, offer, held)) held = offer;
    }
  }

  void SolveContains(Sketch::Ref ref, const Sketch::Part& part) {
    const Choices& inner = Table(part.parts.front());
    if (inner.empty() || !Allocate(ref)) return;
    ChoiceQueue queue(graph_, tables_[ref]);
    for (uint32_t number = 0; number < inner.size(); ++number) {
      queue.Offer(number, {inner[number].cost});
    }
    const auto is_final = [&](uint32_t number) { return queue.IsFinal(number); };
    for (uint32_t number = queue.Pop(); number != kNoId; number = queue.Pop()) {
      uint32_t previous = kNoId;
      const auto visit = [&](uint32_t position, uint32_t above) {
        if (std::exchange(previous, position) == position) return;
        const IndexedNode& user = graph_.nodes()[position];
        for (size_t child = 0; child < user.arity(); ++child) {
          if (!LeadsTo(part, user, child, graph_.Class(number))) continue;
          queue.Offer(above, Price(ref, position, child));
        }
      };
      if (!graph_.ForEachUser(number, is_final, visit)) return;
    }
  }

  // The goal that chose a node for this one.
  Goal Resolve(Goal goal) const {
    while (Chosen(goal).position == kNoId) {
      const double cost = Cost(goal);
      for (const Sketch::Ref other : sketch_.parts()[goal.first].parts) {
        goal.first = other;
        if (Cost(goal) == cost) break;
      }
    }
    return {IsAny(goal.first) ? kAnyTerm : goal.first, goal.second};
  }

  Expr Write(Goal root) const {
    Expr term;
    absl::flat_hash_map<Goal, uint32_t> written;
    for (std::vector<Goal> pending = {Resolve(root)}; !pending.empty();) {
      const Goal goal = pending.back();
      if (written.contains(goal)) {
        pending.pop_back();
        continue;
      }
      const Choice& choice = Chosen(goal);
      const IndexedNode& node = graph_.nodes()[choice.position];
      std::vector<uint32_t> children(node.arity());
      for (size_t i = node.arity(); i-- > 0;) {
        const Goal child = Resolve({Below(goal.first, choice, i), node[i]});
        if (const auto found = written.find(child); found != written.end()) {
          children[i] = found->second;
        } else {
          pending.push_back(child);
        }
      }
      if (pending.back() != goal) continue;
      written[goal] = term.Add(node.op(), node.payload(), std::move(children));
      term.nodes.back().source = node.id;
      pending.pop_back();
    }
    return term;
  }

  ClassGraph graph_;
  const CostFunction& cost_;
  const Sketch& sketch_;
  Choices any_;
  std::vector<Choices> tables_;
  std::vector<double> children_;
};

}  // namespace

double TermSize(const IndexedNode& /*node*/, std::span<const double> children) {
  return TreeCost(1, children);
}

std::optional<Extraction> Extract(const EGraph& graph, ClassId root, const CostFunction& cost,
                                  const Sketch& sketch, Budget* budget) {
  return Extractor(graph, cost, sketch, budget).Extract(root);
}

}  // namespace sketchsat::egraph
