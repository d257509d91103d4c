#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "sketchsat/egraph/egraph.h"
#include "sketchsat/egraph/limits.h"

namespace sketchsat::egraph {

// A set of terms, as a DAG built from the leaves up: the part added last is the root. A sketch with
// no parts is the set of all terms.
class Sketch {
 public:
  using Ref = uint32_t;  // a position in parts()
  using NodeTest = std::function<bool(const IndexedNode&)>;
  using EdgeTest = std::function<bool(const IndexedNode&, size_t child)>;
  using ClassTest = std::function<bool(ClassId)>;

  struct Part {
    enum class Kind : uint8_t { kAny, kNode, kContains, kEither, kWhere };
    Kind kind = Kind::kAny;
    std::vector<Ref> parts{};
    Operator op = 0;
    NodeTest node_test{};
    EdgeTest edge_test{};
    ClassTest class_test{};
  };

  // All terms.
  Ref Any() { return Add({}); }
  // A node with this operator that passes the test, if there is one, and whose children satisfy
  // `children`, one for one. With no `children`, it may have any.
  Ref Node(Operator op, NodeTest test = nullptr, std::vector<Ref> children = {}) {
    return Add({Part::Kind::kNode, std::move(children), op, std::move(test)});
  }
  // A term with a subterm, maybe itself, that satisfies `part` and is reached along edges that pass
  // `through`, if that is given.
  Ref Contains(Ref part, EdgeTest through = nullptr) {
    return Add({Part::Kind::kContains, {part}, 0, nullptr, std::move(through)});
  }
  // The union of the parts; of none, the empty set.
  Ref Either(std::vector<Ref> parts) { return Add({Part::Kind::kEither, std::move(parts)}); }
  // A term that satisfies `part`, in a class that passes the test.
  Ref Where(Ref part, ClassTest test) {
    return Add({Part::Kind::kWhere, {part}, 0, nullptr, nullptr, std::move(test)});
  }

  const std::vector<Part>& parts() const { return parts_; }

 private:
  Ref Add(Part part) {
    parts_.push_back(std::move(part));
    return static_cast<Ref>(parts_.size() - 1);
  }

  std::vector<Part> parts_;
};

// Whether a class of a rebuilt e-graph holds a term of the sketch, in time proportional to the size
// of the one times that of the other. False also if the budget runs out: see Budget::exhausted.
bool Satisfies(const EGraph& graph, ClassId root, const Sketch& sketch, Budget* budget = nullptr);

// For each part of the sketch, the canonical classes that hold a term of it, ascending: to tell how
// near a search came, or to steer one. Empty if the budget runs out.
std::vector<std::vector<ClassId>> SatisfyingClasses(const EGraph& graph, const Sketch& sketch,
                                                    Budget* budget = nullptr);

}  // namespace sketchsat::egraph
