#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace sketchsat::egraph {

// The language numbers its operators, densely from 0, and interns all else that belongs to a node's
// identity (a literal, a type, a size) as its payload.
using Operator = uint16_t;
using Payload = uint32_t;

// E-nodes are numbered in the order in which they are added. An e-class has the id of its oldest
// node, and the id of any of its nodes names it too: see EGraph::Find.
using NodeId = uint32_t;
using ClassId = uint32_t;
inline constexpr uint32_t kNoId = UINT32_MAX;

inline constexpr size_t kMaxArity = UINT16_MAX;

// An operator applied to e-classes; a range of them. A copy is valid as long as its e-graph is.
class Node {
 public:
  static constexpr size_t kInlineArity = 2;

  Node() = default;
  // More than kInlineArity children are referred to, not copied.
  Node(Operator op, Payload payload, std::span<const ClassId> children)
      : op_(op), arity_(static_cast<uint16_t>(children.size())), payload_(payload) {
    const ClassId* data = children.data();
    if (arity_ > kInlineArity) {
      std::memcpy(children_, static_cast<const void*>(&data), sizeof data);
      return;
    }
    children_[0] = arity_ > 0 ? data[0] : 0;
    children_[1] = arity_ > 1 ? data[1] : 0;
  }

  Operator op() const { return op_; }
  Payload payload() const { return payload_; }
  size_t arity() const { return arity_; }

  ClassId operator[](size_t i) const { return begin()[i]; }
  const ClassId* begin() const {
    if (arity_ <= kInlineArity) return children_;
    const ClassId* data = nullptr;
    std::memcpy(static_cast<void*>(&data), children_, sizeof data);
    return data;
  }
  const ClassId* end() const { return begin() + arity_; }

 private:
  Operator op_ = 0;
  uint16_t arity_ = 0;
  Payload payload_ = 0;
  ClassId children_[kInlineArity] = {};  // or the address of the children
};

// An e-node as the last rebuild left it.
struct IndexedNode : Node {
  NodeId id = kNoId;
  ClassId eclass = kNoId;
  uint32_t epoch = 0;  // the rebuild that last saw it change
};

// A term as a flat DAG: children stand before their parents, and the root is last.
struct Expr {
  struct Node {
    Operator op = 0;
    Payload payload = 0;
    std::vector<uint32_t> children{};  // positions in `nodes`
    NodeId source = kNoId;             // the e-node that it was read from, if any
  };

  std::vector<Node> nodes;

  // Appends a node and returns its position.
  uint32_t Add(Operator op, Payload payload = 0, std::vector<uint32_t> children = {}) {
    nodes.push_back({op, payload, std::move(children)});
    return root();
  }
  uint32_t root() const { return static_cast<uint32_t>(nodes.size() - 1); }
};

}  // namespace sketchsat::egraph
