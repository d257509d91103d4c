#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/egraph/egraph.h"

namespace sketchsat::egraph {

// A term with variables, built from the leaves up: the part added last is the root. Variables and
// payload slots are each numbered from 0 by the caller; one that stands twice matches equal things.
class Pattern {
 public:
  using Ref = uint32_t;  // a position in parts()

  struct Part {
    enum class Kind : uint8_t { kVariable, kNode, kNodeWithSlot };
    Kind kind = Kind::kVariable;
    Operator op = 0;
    uint32_t value = 0;  // the variable, the payload or the slot
    std::vector<Ref> children{};
  };

  // Any class.
  Ref Variable(uint32_t variable) { return Add({Part::Kind::kVariable, 0, variable}); }
  // A node with just this operator, payload and number of children.
  Ref Node(Operator op, Payload payload = 0, std::vector<Ref> children = {}) {
    return Add({Part::Kind::kNode, op, payload, std::move(children)});
  }
  // The same with any payload, which a left side binds to `slot` and a right side reads from it.
  Ref NodeWithSlot(Operator op, uint32_t slot, std::vector<Ref> children = {}) {
    return Add({Part::Kind::kNodeWithSlot, op, slot, std::move(children)});
  }

  const std::vector<Part>& parts() const { return parts_; }
  Ref root() const { return static_cast<Ref>(parts_.size() - 1); }

 private:
  Ref Add(Part part) {
    parts_.push_back(std::move(part));
    return root();
  }

  std::vector<Part> parts_;
};

// One place where a rule's left side matched the index. Its classes were canonical when the
// iteration began, and may have been merged since. Valid only during the call that receives it.
struct Match {
  ClassId eclass = kNoId;
  NodeId node = kNoId;  // the root
  std::span<const ClassId> variables{};
  std::span<const Payload> slots{};
  std::span<const NodeId> nodes{};  // by Pattern::Ref; unspecified for variables
};

// Callbacks run on the thread that called the runner, one at a time and in a fixed order.
using Condition = std::function<bool(const EGraph&, const Match&)>;
// Adds what it likes, and merges it with `match.eclass`.
using Applier = std::function<void(EGraph&, const Match&)>;

// When a callback sees a match again.
enum class Revisit : uint8_t {
  kAlways,  // in each iteration: for callbacks that look beyond the match
  // When a matched node has changed, or the analysis data of its class or of one of its children.
  kOnChange,
};

struct CompiledRule;

// A rewrite rule, compiled once. It is immutable and cheap to copy, and serves any e-graph.
class Rule {
 public:
  // `left => right`. Every variable and slot of `right` must stand in `left`.
  static Rule Rewrite(std::string name, const Pattern& left, const Pattern& right,
                      Condition condition = nullptr, Revisit revisit = Revisit::kOnChange);
  // Calls `apply` for each match of `left`.
  static Rule Native(std::string name, const Pattern& left, Applier apply,
                     Revisit revisit = Revisit::kAlways);
  // Calls `apply` for each node that has one of these operators.
  static Rule ForEachNode(std::string name, std::vector<Operator> ops, Applier apply,
                          Revisit revisit = Revisit::kAlways);

  const std::string& name() const;

  // For the engine's own use.
  const CompiledRule& compiled() const { return *compiled_; }

 private:
  explicit Rule(CompiledRule compiled);

  std::shared_ptr<const CompiledRule> compiled_;
};

}  // namespace sketchsat::egraph
