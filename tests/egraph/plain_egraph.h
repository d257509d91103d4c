#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/egraph/letters.h"

namespace sketchsat::egraph::letters {

// Equality saturation as the textbook has it, to compare the engine with. It finds every match in
// every iteration, by recursion over all nodes.
class PlainEGraph {
 public:
  using Bindings = std::map<char, uint32_t>;

  uint32_t Add(std::string_view text, const Bindings& bindings = {}) {
    return Read(text, [&](char symbol, const std::vector<uint32_t>& children) {
      if (std::isupper(symbol) != 0) return bindings.at(symbol);
      if (symbol == kDigit) symbol = static_cast<char>(bindings.at(symbol));
      const auto [found, added] = nodes_.try_emplace({symbol, children}, parents_.size());
      if (added) parents_.push_back(found->second);
      return found->second;
    });
  }

  void Iterate(const std::vector<std::string>& rules) {
    members_.clear();
    for (const auto& [key, id] : nodes_) members_[id].push_back(key);
    std::vector<std::pair<uint32_t, uint32_t>> merges;
    for (const std::string& rule : rules) {
      for (const auto& [id, unused] : members_) {
        std::vector<Bindings> matches;
        Match(rule, {id}, {}, matches);
        for (const Bindings& match : matches) {
          merges.emplace_back(id, Add(rule.substr(rule.find('=') + 1), match));
        }
      }
    }
    for (const auto& [a, b] : merges) Merge(a, b);
    while (Canonicalize()) {
    }
  }

  size_t node_count() const { return nodes_.size(); }
  size_t class_count() const {
    size_t count = 0;
    for (uint32_t id = 0; id < parents_.size(); ++id) count += parents_[id] == id ? 1 : 0;
    return count;
  }

 private:
  using Key = std::pair<char, std::vector<uint32_t>>;

  uint32_t Find(uint32_t id) { return parents_[id] == id ? id : parents_[id] = Find(parents_[id]); }
  void Merge(uint32_t a, uint32_t b) {
    const uint32_t root = Find(a);
    parents_[Find(b)] = root;
  }

  // Matches the patterns that start the text with the classes in `stack`, from its top.
  void Match(std::string_view text, std::vector<uint32_t> stack, Bindings bindings,
             std::vector<Bindings>& matches) const {
    if (stack.empty()) return matches.push_back(bindings);
    const uint32_t id = stack.back();
    stack.pop_back();
    const char symbol = text.front();
    if (std::isupper(symbol) != 0) {
      if (bindings.try_emplace(symbol, id).first->second != id) return;
      return Match(text.substr(1), stack, bindings, matches);
    }
    for (const auto& [head, children] : members_.at(id)) {
      const bool any_digit = symbol == kDigit && std::isdigit(head) != 0;
      if (head != symbol && !any_digit) continue;
      Bindings more = bindings;
      if (any_digit && std::cmp_not_equal(more.try_emplace(kDigit, head).first->second, +head)) {
        continue;
      }
      std::vector<uint32_t> below = stack;
      below.insert(below.end(), children.rbegin(), children.rend());
      Match(text.substr(1), below, more, matches);
    }
  }

  // Returns whether it merged anything.
  bool Canonicalize() {
    bool merged = false;
    for (const auto& [old, id] : std::exchange(nodes_, {})) {
      Key key = old;
      for (uint32_t& child : key.second) child = Find(child);
      const uint32_t twin = nodes_.try_emplace(key, Find(id)).first->second;
      merged = merged || Find(twin) != Find(id);
      Merge(twin, id);
    }
    return merged;
  }

  std::map<Key, uint32_t> nodes_;
  std::map<uint32_t, std::vector<Key>> members_;
  std::vector<uint32_t> parents_;
};

}  // namespace sketchsat::egraph::letters
