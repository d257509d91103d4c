#include "sketchsat/frontend/print/names.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/elaborate/definitions.h"
#include "sketchsat/frontend/parse/lexer.h"
#include "sketchsat/lang/limits.h"

namespace sketchsat::print {

std::string Names::Reserve(const std::string& name) {
  auto [entry, is_new] = globals_.try_emplace(name);
  if (is_new) entry->second = Take(name, "_");
  return entry->second;
}

std::string Names::Take(const std::string& hint, const std::string& otherwise) {
  constexpr size_t kRoomForNumber = 8;
  const bool is_usable =
      syntax::IsName(hint) && hint != "_" && hint.size() + kRoomForNumber < limits::kNameLength;
  std::string name = is_usable ? hint : otherwise;
  const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  for (int i = 2; taken_.contains(name) || elaborate::IsPredefined(name); ++i)
    name = absl::StrCat(stem, i);
  taken_.insert(name);
  return name;
}

Names::Key Names::KeyOf(const Node& node) {
  if (node.op != Op::kFst && node.op != Op::kSnd) return {node.op == Op::kVar ? node.var : -1, ""};
  Key key = KeyOf(*node.args[0]);
  key.second += node.op == Op::kFst ? 'f' : 's';
  return key;
}

std::string Names::Global(const std::string& name) const {
  const auto found = globals_.find(name);
  return found == globals_.end() ? name : found->second;
}

std::string Names::Of(const Node& node) const {
  if (node.op == Op::kHole) return "?" + node.name;
  if (node.op == Op::kInput) return Global(node.name);
  if (const auto found = variables_.find(KeyOf(node)); found != variables_.end())
    return found->second;
  return node.op == Op::kVar ? absl::StrCat("v", node.var) : "";
}

std::string Names::Of(const Atom& leaf) const {
  if (leaf.kind == Atom::Kind::kIndex) return Of(*MakeVar(leaf.id, Scalar::kI64));
  if (leaf.kind != Atom::Kind::kUnknown) return Global(leaf.name);
  return "?" + (leaf.id < std::ssize(unknowns_) ? unknowns_[leaf.id] : absl::StrCat("n", leaf.id));
}

std::string Names::Of(const Size& size) const {
  return size.ToString([&](const Atom& leaf) { return Of(leaf); });
}

}  // namespace sketchsat::print
