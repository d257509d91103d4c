#include "sketchsat/search/algebraic_rules.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/rules/saturation.h"

namespace sketchsat {
namespace {

using Kind = SketchNode::Kind;

void ForEachPart(const SketchNode& sketch, absl::FunctionRef<void(const SketchNode&)> visit) {
  visit(sketch);
  for (const Sketch& part : sketch.parts) ForEachPart(*part, visit);
}

// Whether a size is made of numbers and params, as a tile's is.
bool IsTileSize(const Size& size) {
  bool of_params = true;
  size.ForEachLeaf(
      [&](const Atom& leaf) { of_params = of_params && leaf.kind == Atom::Kind::kParam; });
  return of_params && size.constant().value_or(2) > 1;
}

// The rule that makes a lowered loop of a plain one: `toMapGlobal1` for `mapGlobal(1)`.
std::string LoweringRule(const SketchNode& loop) {
  std::string keyword = LoopKeyword(loop.op == Op::kMap, loop.loop);
  keyword[0] = absl::ascii_toupper(keyword[0]);
  return "to" + absl::StrReplaceAll(keyword, {{"(", ""}, {")", ""}});
}

std::vector<std::string> NamesCalledFor(const SketchNode& part) {
  const bool is_node = part.kind == Kind::kNode;
  if (part.kind == Kind::kInline) return {"inlineLet"};
  if (part.kind == Kind::kStore || (is_node && part.op == Op::kStore)) {
    if (part.space == Space::kMemory) return {"staging"};
    return {part.space == Space::kLocal ? "storeInLocal" : "storeInPrivate", "floatLet",
            "hoistLet"};
  }
  if (!is_node && part.kind != Kind::kLoop) return {};
  if (part.op == Op::kMap && part.loop.kind != LoopKind::kPlain) return {LoweringRule(part)};
  if (part.op != Op::kReduce || part.loop.associative) return {};
  return {"toReduceSeq", LoweringRule(part)};
}

}  // namespace

std::vector<Size> SplitSizes(const Sketch& sketch) {
  std::vector<Size> sizes;
  const auto add = [&](const std::optional<Size>& size) {
    if (size && IsTileSize(*size) && std::ranges::count(sizes, *size) == 0) sizes.push_back(*size);
  };
  ForEachPart(*sketch, [&](const SketchNode& part) {
    const bool cuts =
        part.kind == Kind::kLoop || (part.kind == Kind::kNode && part.op == Op::kSplit);
    if (cuts && !part.sizes.empty()) add(part.divisor ? part.divisor : part.sizes[0]);
  });
  return sizes;
}

std::vector<RuleInstance> RulesCalledFor(const Sketch& sketch, const RuleBook& book) {
  std::vector<RuleInstance> rules;
  if (const std::vector<Size> sizes = SplitSizes(sketch); !sizes.empty()) {
    rules = ChooseSizes(book.Library("splitting"), sizes);
  }
  ForEachPart(*sketch, [&](const SketchNode& part) {
    for (const std::string& name : NamesCalledFor(part)) {
      for (RuleInstance& rule : book.Library(name)) rules.push_back(std::move(rule));
    }
  });
  return rules;
}

}  // namespace sketchsat
