#include "sketchsat/extract/sketch.h"

#include <algorithm>
#include <bit>

#include "sketchsat/extract/internal/class_graph.h"
#include "sketchsat/extract/internal/parts.h"

namespace sketchsat::egraph {
namespace {

using Kind = Sketch::Part::Kind;

// For each part of a sketch, a bit for each class that holds a term of it.
class Satisfaction {
 public:
  Satisfaction(const EGraph& graph, const Sketch& sketch, Budget* budget)
      : graph_(graph, budget), sketch_(sketch), words_((graph_.class_count() + 63) / 64) {}

  // Solves the parts that are `wanted`, and returns whether the budget allowed it.
  bool Solve(const std::vector<bool>& wanted) {
    if (!graph_.Afford(wanted.size() * words_ * sizeof(uint64_t))) return false;
    bits_.Assign(wanted.size() * words_, 0);
    for (Sketch::Ref ref = 0; ref < wanted.size() && graph_.Step(); ++ref) {
      if (wanted[ref]) SolvePart(ref);
    }
    return graph_.ok();
  }

  bool Holds(Sketch::Ref ref, ClassId canonical) const {
    return IsSet(ref, graph_.Number(canonical));
  }

  std::vector<ClassId> Classes(Sketch::Ref ref) const {
    std::vector<uint32_t> classes = Numbers(ref);
    for (uint32_t& number : classes) number = graph_.Class(number);
    return classes;
  }

 private:
  std::vector<uint32_t> Numbers(Sketch::Ref ref) const {
    std::vector<uint32_t> numbers;
    for (size_t word = 0; word < words_; ++word) {
      for (uint64_t bits = bits_[ref * words_ + word]; bits != 0; bits &= bits - 1) {
        numbers.push_back(word * 64 + std::countr_zero(bits));
      }
    }
    return numbers;
  }

  bool IsSet(Sketch::Ref ref, uint32_t number) const {
    return (bits_[ref * words_ + number / 64] >> number % 64 & 1) != 0;
  }
  void Set(Sketch::Ref ref, uint32_t number) {
    bits_[ref * words_ + number / 64] |= uint64_t{1} << number % 64;
  }

  void Include(Sketch::Ref ref, Sketch::Ref other) {
    for (size_t i = 0; i < words_; ++i) bits_[ref * words_ + i] |= bits_[other * words_ + i];
  }

  void SolvePart(Sketch::Ref ref) {
    const Sketch::Part& part = sketch_.parts()[ref];
    switch (part.kind) {
      case Kind::kAny:
        for (uint32_t number = 0; number < graph_.class_count(); ++number) Set(ref, number);
        break;
      case Kind::kNode:
        SolveNode(ref, part);
        break;
      case Kind::kContains:
        SolveContains(ref, part);
        break;
      case Kind::kEither:
        for (const Sketch::Ref other : part.parts) Include(ref, other);
        break;
      case Kind::kWhere:
        for (const uint32_t number : Numbers(part.parts.front())) {
          if (graph_.Step() && part.class_test(graph_.Class(number))) Set(ref, number);
        }
        break;
    }
  }

  void SolveNode(Sketch::Ref ref, const Sketch::Part& part) {
    for (const uint32_t position : graph_.graph().PositionsOf(part.op)) {
      if (!graph_.Step()) return;
      const IndexedNode& node = graph_.nodes()[position];
      if (Holds(ref, node.eclass)) continue;
      const auto holds = [&](Sketch::Ref below, ClassId child) { return Holds(below, child); };
      const bool children_hold = part.parts.empty() || std::ranges::equal(part.parts, node, holds);
      if (children_hold && Admits(part, node)) Set(ref, graph_.Number(node.eclass));
    }
  }

  void SolveContains(Sketch::Ref ref, const Sketch::Part& part) {
    Include(ref, part.parts.front());
    std::vector<uint32_t> reached = Numbers(ref);
    if (reached.empty() || !graph_.FindUsers()) return;
    const auto is_set = [&](uint32_t number) { return IsSet(ref, number); };
    for (size_t next = 0; next < reached.size(); ++next) {
      const auto visit = [&](uint32_t position, uint32_t above) {
        if (part.edge_test && !Leads(part, graph_.nodes()[position], reached[next])) return;
        Set(ref, above);
        reached.push_back(above);
      };
      if (!graph_.ForEachUser(reached[next], is_set, visit)) return;
    }
  }

  bool Leads(const Sketch::Part& part, const IndexedNode& node, uint32_t to) const {
    for (size_t child = 0; child < node.arity(); ++child) {
      if (LeadsTo(part, node, child, graph_.Class(to))) return true;
    }
    return false;
  }

  ClassGraph graph_;
  const Sketch& sketch_;
  size_t words_;  // for each part
  Buffer<uint64_t> bits_;
};

}  // namespace

bool Satisfies(const EGraph& graph, ClassId root, const Sketch& sketch, Budget* budget) {
  if (sketch.parts().empty()) return true;
  Satisfaction satisfaction(graph, sketch, budget);
  return satisfaction.Solve(UsedParts(sketch)) &&
         satisfaction.Holds(sketch.parts().size() - 1, graph.Find(root));
}

std::vector<std::vector<ClassId>> SatisfyingClasses(const EGraph& graph, const Sketch& sketch,
                                                    Budget* budget) {
  Satisfaction satisfaction(graph, sketch, budget);
  std::vector<std::vector<ClassId>> classes;
  if (!satisfaction.Solve(std::vector<bool>(sketch.parts().size(), true))) return classes;
  for (Sketch::Ref ref = 0; ref < sketch.parts().size(); ++ref) {
    classes.push_back(satisfaction.Classes(ref));
  }
  return classes;
}

}  // namespace sketchsat::egraph
