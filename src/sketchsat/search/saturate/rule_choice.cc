#include "sketchsat/search/saturate/rule_choice.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/saturation.h"

namespace sketchsat {
namespace {

using Kind = SketchNode::Kind;

// The rule that makes a lowered loop of a plain one: `toMapGlobal1` for `mapGlobal(1)`.
std::string LoweringRule(const SketchNode& loop) {
  std::string keyword = LoopKeyword(loop.op == Op::kMap, loop.loop);
  keyword[0] = absl::ascii_toupper(keyword[0]);
  return "to" + absl::StrReplaceAll(keyword, {{"(", ""}, {")", ""}});
}

std::vector<std::string> NamesCalledFor(const SketchNode& part) {
  const bool is_node = part.kind == Kind::kNode;
  if (part.kind == Kind::kInline) return {"inlineLet"};
  const std::string space =
      std::array{"InMemory", "InLocal", "InPrivate"}[static_cast<size_t>(part.space)];
  if (is_node && part.op == Op::kStore) return {"mark" + space};
  if (part.kind == Kind::kStore || (is_node && part.op == Op::kLet)) {
    return {"mark" + space, "store" + space, "floatLet", "hoistLet"};
  }
  if (!is_node && part.kind != Kind::kLoop) return {};
  if (part.op == Op::kMap && part.loop.kind != LoopKind::kPlain) return {LoweringRule(part)};
  if (part.op != Op::kReduce || part.loop.associative) return {};
  return {"toReduceSeq", LoweringRule(part)};
}

using Ops = std::bitset<kOpCount>;

Ops OpsIn(const Term& term) {
  Ops ops;
  Walk(term, [&](const Term& part) {
    ops.set(static_cast<size_t>(part->op));
    return true;
  });
  return ops;
}

Sketch PartWithout(const Sketch& sketch, const Ops& ops) {
  if (sketch->kind == Kind::kNode && !ops[static_cast<size_t>(sketch->op)]) return sketch;
  Sketch found;
  for (const Sketch& part : sketch->parts) {
    const Sketch missing = PartWithout(part, ops);
    if (!missing && sketch->kind == Kind::kEither) return nullptr;
    if (!found) found = missing;
  }
  return found;
}

}  // namespace

Sketch UnreachablePart(const Sketch& sketch, const Term& body,
                       std::span<const RuleInstance> rules) {
  Ops ops = OpsIn(body);
  // The calculus is always at hand, and the first three are how a pattern writes its variables.
  for (const Op op : {Op::kHole, Op::kApply, Op::kSize, Op::kVar, Op::kLambda, Op::kLet}) {
    ops.set(static_cast<size_t>(op));
  }
  for (Ops before; before != ops;) {
    before = ops;
    for (const RuleInstance& instance : rules) {
      const TypedRule& rule = instance.rule->typed;
      if ((OpsIn(rule.left) & ~ops).none()) ops |= OpsIn(rule.right);
    }
  }
  return PartWithout(sketch, ops);
}

std::vector<Size> SplitSizes(const Sketch& sketch) {
  std::vector<Size> sizes;
  const auto add = [&](const std::optional<Size>& size) {
    if (size && IsTileSize(*size) && *size != 1 && std::ranges::count(sizes, *size) == 0)
      sizes.push_back(*size);
  };
  ForEachPart(*sketch, [&](const SketchNode& part) {
    const bool cuts =
        part.kind == Kind::kLoop || (part.kind == Kind::kNode && part.op == Op::kSplit);
    if (cuts && !part.sizes.empty()) add(part.divisor ? part.divisor : part.sizes[0]);
  });
  return sizes;
}

std::vector<RuleInstance> WithSketchSizes(StageContext& context,
                                          std::span<const RuleInstance> rules) {
  bool cut = false;
  std::vector<RuleInstance> sized = ChooseSizes(rules, SplitSizes(context.stage.sketch), &cut);
  if (cut) {
    context.NoteCap(absl::StrCat("a rule was tried with only ", kMostSizeChoices,
                                 " combinations of the sketch's sizes; give it its sizes"),
                    true);
  }
  return sized;
}

std::vector<RuleInstance> UserRulesFor(StageContext& context) {
  return WithSketchSizes(context, context.search.book.UserRules());
}

absl::Status NoSizeFor(const RuleUse& use) {
  return ErrorAt(use.place,
                 absl::StrCat("'", use.name, "' needs a size, and the sketch shows none"),
                 absl::StrCat("give it one, as in ", use.name, "(32)"));
}

Bounds BoundsFor(const Stage& stage, const TermGraph& graph) {
  if (!stage.rules.empty()) return {stage.max_size, stage.max_rank};
  const TermId program = graph.representative(graph.root());
  const int64_t splits = std::ssize(SplitSizes(stage.sketch));
  return {stage.max_size.value_or(4 * int64_t{graph.pool().size(program)} + 200),
          stage.max_rank.value_or(graph.pool().rank(program) + 2 + 2 * splits)};
}

bool MayMatch(const RuleInstance& rule, const Term& body) {
  const Ops present = OpsIn(body);
  return !Any(rule.rule->typed.left, [&](const Node& node) {
    return IsArithmetic(node.op) && !present[static_cast<size_t>(node.op)];
  });
}

bool HasApplied(std::span<const RuleInstance> rules, const egraph::RunReport& run) {
  return std::ranges::any_of(rules, [&](const RuleInstance& rule) {
    const auto entry = std::ranges::find(run.rules, NameOf(rule), &egraph::RuleReport::name);
    return entry != run.rules.end() && entry->applications > 0;
  });
}

bool HasNamedLet(const Term& body) {
  return Any(body, [](const Node& node) { return node.op == Op::kLet && !node.name.empty(); });
}

bool HasLowering(const Term& body) {
  return Any(body, [](const Node& node) {
    return node.op == Op::kStore || node.loop.kind != LoopKind::kPlain;
  });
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
