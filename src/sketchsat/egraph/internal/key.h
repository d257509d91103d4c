#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "sketchsat/egraph/node.h"

// Nodes as keys of a hash table. One with few children is two words, and stays in two registers.
namespace sketchsat::egraph {

struct Words {
  uint64_t head;      // the operator, the arity and the payload
  uint64_t children;  // or their address
};

inline bool IsWide(Node node) { return node.arity() > Node::kInlineArity; }

inline uint64_t Mix(uint64_t a, uint64_t b) {
  const __uint128_t product = __uint128_t{a ^ 0x9e3779b97f4a7c15} * (b ^ 0xd6e8feb86659fd93);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

[[gnu::noinline]] inline uint64_t FoldWide(Node node) {
  uint64_t hash = 0;
  for (const ClassId child : node) hash = Mix(hash, child);
  return hash;
}

inline uint64_t Hash(Node node) {
  const auto [head, children] = std::bit_cast<Words>(node);
  return Mix(Mix(head, IsWide(node) ? FoldWide(node) : children), 0);
}

[[gnu::noinline]] inline bool SameWide(Node a, Node b) {
  return std::equal(a.begin(), a.end(), b.begin());
}

inline bool Same(Node a, Node b) {
  const auto x = std::bit_cast<Words>(a);
  const auto y = std::bit_cast<Words>(b);
  return x.head == y.head && (x.children == y.children || (IsWide(a) && SameWide(a, b)));
}

// Makes nodes from children that are computed one by one. Each is valid until the next is made.
class NodeBuilder {
 public:
  // `shape` gives the operator, the payload and the number of children.
  template <typename Child>
  [[gnu::always_inline]] Node Make(Node shape, Child child) {
    if (IsWide(shape)) return MakeWide(shape, child);
    const uint64_t first = shape.arity() > 0 ? child(0) : 0;
    const uint64_t second = shape.arity() > 1 ? child(1) : 0;
    const bool little = std::endian::native == std::endian::little;
    return std::bit_cast<Node>(Words{std::bit_cast<Words>(shape).head,
                                     little ? second << 32 | first : first << 32 | second});
  }

  template <typename Function>
  [[gnu::always_inline]] Node Map(const Node& node, Function function) {
    return Make(node, [&](size_t i) { return function(node[i]); });
  }

 private:
  template <typename Child>
  [[gnu::noinline]] Node MakeWide(Node shape, Child child) {
    wide_.resize(shape.arity());
    for (size_t i = 0; i < wide_.size(); ++i) wide_[i] = child(i);
    return {shape.op(), shape.payload(), wide_};
  }

  std::vector<ClassId> wide_;
};

}  // namespace sketchsat::egraph
