#pragma once

#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "sketchsat/lang/term.h"

namespace sketchsat::print {

// The names in a printed term. None hides another, or a predefined one.
class Names {
 public:
  // `unknowns` names each Size::Unknown.
  explicit Names(std::span<const std::string> unknowns) : unknowns_(unknowns) {}

  // Gives a size or a parameter of the entry its name in the text.
  std::string Reserve(const std::string& name);
  // A free name, as near to `hint` as can be if that is a name at all.
  std::string Take(const std::string& hint, const std::string& otherwise);
  void Release(const std::string& name) { taken_.erase(name); }
  // From now on `node` goes by this name: a kVar for all its variable's uses, or the half of one.
  void Bind(const Node& node, const std::string& name) { variables_[KeyOf(node)] = name; }
  void Unbind(const Node& node) { variables_.erase(KeyOf(node)); }

  // The name of a kVar, a kInput, a kHole or a half that a pattern binds; else empty.
  std::string Of(const Node& node) const;
  std::string Of(const Atom& leaf) const;
  std::string Of(const Size& size) const;

 private:
  // The variable, and the way down from it: "f" for fst, "s" for snd.
  using Key = std::pair<VarId, std::string>;

  static Key KeyOf(const Node& node);
  std::string Global(const std::string& name) const;

  std::span<const std::string> unknowns_;
  absl::flat_hash_map<std::string, std::string> globals_;
  absl::flat_hash_map<Key, std::string> variables_;
  absl::flat_hash_set<std::string> taken_;
};

}  // namespace sketchsat::print
