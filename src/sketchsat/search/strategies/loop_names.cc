#include "sketchsat/search/strategies/loop_names.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/frontend/parse/lexer.h"
#include "sketchsat/schedule/chains.h"

namespace sketchsat::strategies {

void LoopNames::Update(const Term& term, LoopTable& table, const Given& given) {
  const std::vector<LoopId> ids = VisibleLoops(term);
  const Given earlier = std::exchange(names_, {});
  loops_.clear();
  const auto call = [&](LoopId id, const std::string& name) {
    if (!names_.contains(id) && loops_.try_emplace(name, id).second) names_[id] = name;
  };
  for (const Given* known : {&given, &earlier}) {
    for (const LoopId id : ids) {
      if (const auto name = known->find(id); name != known->end()) call(id, name->second);
    }
  }
  for (size_t i = ids.size(); i-- > 0;) {
    if (syntax::IsName(table.NameOf(ids[i]))) call(ids[i], table.NameOf(ids[i]));
  }
  std::map<std::string, int> numbers;
  for (const LoopId id : ids) {
    const std::string stem = syntax::IsName(table.NameOf(id)) ? table.NameOf(id) + "_" : "loop";
    while (!names_.contains(id)) call(id, absl::StrCat(stem, ++numbers[stem]));
  }
  for (const auto& [id, name] : names_) table.Rename(id, name);
}

LoopId LoopNames::Find(const std::string& name) const {
  const auto found = loops_.find(name);
  return found == loops_.end() ? LoopId::kNone : found->second;
}

std::string LoopNames::Unused(const std::string& base) const {
  std::string name = base;
  for (int number = 1; loops_.contains(name); ++number) name = absl::StrCat(base, "_", number);
  return name;
}

std::string LoopNames::NestOf(const Term& term) const {
  Outline outline = OutlineOf(term);
  const auto label = [&](const auto& self, Outline& part) -> void {
    if (part.kind == Outline::Kind::kLoop && names_.contains(IdOf(*part.node)))
      part.text += " @" + Of(IdOf(*part.node));
    for (Outline& inner : part.parts) self(self, inner);
  };
  label(label, outline);
  return BriefText(outline);
}

std::vector<LoopId> VisibleLoops(const Term& term) {
  std::vector<LoopId> ids;
  Walk(term, [&](const Term& node) {
    if (IsVisible(*node)) ids.push_back(IdOf(*node));
    return true;
  });
  return ids;
}

}  // namespace sketchsat::strategies
