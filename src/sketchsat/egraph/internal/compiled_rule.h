#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "sketchsat/egraph/rule.h"

namespace sketchsat::egraph {

// A match lives in a row of 32-bit words; this is a position in it.
using Register = uint32_t;

// What to do with a child or payload of a candidate node.
struct Binding {
  Register target = 0;
  bool compare = false;  // with the register, rather than set it
};

// One node of a left side.
struct MatchStep {
  enum class Test : uint8_t {
    kPayload,       // this arity and payload
    kSlot,          // this arity
    kAnyNode,       // for Rule::ForEachNode
    kFirstOfClass,  // for a left side that is a variable
  };

  Test test = Test::kPayload;
  Operator op = 0;
  Payload payload = 0;
  Binding slot{};
  std::vector<Binding> children{};
  Register eclass = 0;             // where to look
  Register node = 0;               // receives the id
  bool knows_first_child = false;  // from an earlier step
};

// One node of a right side.
struct BuildStep {
  Operator op = 0;
  Payload payload = 0;
  Register slot = kNoId;  // holds the payload instead
  std::vector<Register> children{};
  Register result = 0;  // receives the class, or kNoId while the node is not known to exist
  Register node = 0;    // receives the id, in a full row
};

// A rule as two straight-line programs over a row. A row holds the matched class, the position of
// the root in the index, the variables, the slots and the results; a full row also has the ids of
// the nodes on both sides.
struct CompiledRule {
  static constexpr Register kClass = 0;
  static constexpr Register kRoot = 1;
  static constexpr Register kVariables = 2;

  std::string name;
  Pattern left{};
  std::vector<bool> used{};       // the parts of `left` that its root reaches
  std::vector<Operator> roots{};  // the operators at which a match may start
  std::vector<MatchStep> match{};
  std::vector<BuildStep> build{};  // children first
  Register result = 0;             // of the whole right side

  Condition condition{};
  Applier apply{};
  Revisit revisit = Revisit::kOnChange;

  // Where the parts of a row start.
  Register slots = 0;
  Register results = 0;
  Register nodes = 0;  // also the width of a short row
  Register result_nodes = 0;
  Register full_width = 0;
  Register register_count = 0;  // with those that only the matcher uses

  Match View(const uint32_t* full_row) const {
    return {full_row[kClass],
            full_row[match.front().node],
            {full_row + kVariables, full_row + slots},
            {full_row + slots, full_row + results},
            {full_row + nodes, full_row + result_nodes}};
  }
};

}  // namespace sketchsat::egraph
