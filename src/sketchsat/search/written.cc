#include "sketchsat/search/written.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

class Speller {
 public:
  Speller(const Program& source, const LoopTable& loops, const ArrayPlaces& arrays)
      : source_(source), loops_(loops), arrays_(arrays) {}

  // It goes backwards, so that an array is named in the last of the nests that make it.
  void Spell(Outline& outline) {
    for (size_t i = outline.parts.size(); i-- > 0;) Spell(outline.parts[i]);
    if (!outline.node) return;
    if (outline.kind == Outline::Kind::kLoop) {
      if (outline.node->loop.kind == LoopKind::kSeq && outline.text.starts_with("map ")) {
        outline.text.insert(3, "Seq");
      }
      const std::string name = loops_.SourceName(IdOf(*outline.node));
      if (!name.empty()) outline.text += " @" + name;
    } else if (outline.kind == Outline::Kind::kLeaf) {
      const std::string& array = outline.node->name;
      const bool is_placed =
          outline.node->args[0]->op == Op::kStore || std::ranges::count(arrays_.kept, array) > 0;
      if (is_placed && named_.insert(outline.node.get()).second && IsSketchName(source_, array)) {
        outline.text = array;
      }
    }
  }

 private:
  const Program& source_;
  const LoopTable& loops_;
  const ArrayPlaces& arrays_;
  absl::flat_hash_set<const Node*> named_;
};

}  // namespace

std::string WrittenSketch::Text(const SizeValues& values) const {
  std::string text;
  for (const Param& param : params) {
    const auto given = values.find(param.name);
    absl::StrAppend(&text, "param ", param.name, " = ",
                    given == values.end() ? param.value : given->second);
    if (!param.choices.empty())
      absl::StrAppend(&text, " in {", absl::StrJoin(param.choices, ", "), "}");
    text += "\n";
  }
  return absl::StrCat(text, params.empty() ? "" : "\n", nest, "\n");
}

bool IsSketchName(const Program& program, const std::string& name) {
  auto meanings = std::ranges::count(program.inputs, name, &Input::name);
  Walk(program.body, [&](const Term& term) {
    meanings +=
        term->op == Op::kLet && term->name == name && term->args[0]->type.HasArray() ? 1 : 0;
    return term->summary.lets;
  });
  return meanings == 1 && !name.empty() && std::ranges::count(program.sizes, name) == 0;
}

std::string SpelledOut(Outline outline, const Program& source, const LoopTable& loops,
                       const ArrayPlaces& arrays) {
  Speller(source, loops, arrays).Spell(outline);
  std::string text;
  for (const std::string& array : arrays.inlined) {
    if (IsSketchName(source, array)) absl::StrAppend(&text, "inline ", array, ":\n");
  }
  return text + OutlineText(outline);
}

}  // namespace sketchsat
