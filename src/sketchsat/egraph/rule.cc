#include "sketchsat/egraph/rule.h"

#include <algorithm>
#include <utility>

#include "sketchsat/egraph/internal/compiled_rule.h"

namespace sketchsat::egraph {
namespace {

using Kind = Pattern::Part::Kind;

std::vector<bool> UsedParts(const Pattern& pattern) {
  std::vector<bool> used(pattern.parts().size());
  if (!used.empty()) used.back() = true;
  for (size_t ref = used.size(); ref-- > 0;) {
    if (!used[ref]) continue;
    for (const Pattern::Ref child : pattern.parts()[ref].children) used[child] = true;
  }
  return used;
}

// One more than the highest variable or slot.
uint32_t Count(const Pattern& pattern, Kind kind) {
  uint32_t count = 0;
  for (const Pattern::Part& part : pattern.parts()) {
    if (part.kind == kind) count = std::max(count, part.value + 1);
  }
  return count;
}

CompiledRule LayOut(std::string name, const Pattern& left, const Pattern& right) {
  const auto results = static_cast<Register>(std::ranges::count_if(
      right.parts(), [](const Pattern::Part& part) { return part.kind != Kind::kVariable; }));
  CompiledRule rule{std::move(name), left, UsedParts(left)};
  rule.slots = CompiledRule::kVariables + Count(left, Kind::kVariable);
  rule.results = rule.slots + Count(left, Kind::kNodeWithSlot);
  rule.nodes = rule.results + results;
  rule.result_nodes = rule.nodes + std::max<Register>(left.parts().size(), 1);
  rule.register_count = rule.full_width = rule.result_nodes + results;
  return rule;
}

// Orders the nodes of a left side depth first, but tests leaves as soon as their class is known.
class LeftCompiler {
 public:
  explicit LeftCompiler(CompiledRule& rule)
      : rule_(rule), parts_(rule.left.parts()), bound_(rule.register_count) {}

  void Compile() {
    const Pattern::Ref root = rule_.left.root();
    if (parts_[root].kind == Kind::kVariable) {
      rule_.match.push_back({.test = MatchStep::Test::kFirstOfClass,
                             .slot = {CompiledRule::kVariables + parts_[root].value},
                             .node = rule_.nodes + root});
      return;
    }
    rule_.roots = {parts_[root].op};
    pending_ = {{root, CompiledRule::kClass}};
    while (!pending_.empty()) {
      const auto [ref, eclass] = pending_.back();
      pending_.pop_back();
      AddStep(ref, eclass);
    }
  }

 private:
  Binding Bind(Register target) {
    const bool bound = bound_[target];
    bound_[target] = true;
    return {target, bound};
  }

  void AddStep(Pattern::Ref ref, Register eclass) {
    const Pattern::Part& part = parts_[ref];
    MatchStep step{.op = part.op, .payload = part.value, .eclass = eclass};
    step.node = rule_.nodes + ref;
    if (part.kind == Kind::kNodeWithSlot) {
      step.test = MatchStep::Test::kSlot;
      step.slot = Bind(rule_.slots + part.value);
    }
    std::vector<std::pair<Pattern::Ref, Register>> below;
    for (const Pattern::Ref child : part.children) {
      if (parts_[child].kind != Kind::kVariable) {
        below.emplace_back(child, rule_.register_count);
        step.children.push_back({rule_.register_count++});
        continue;
      }
      step.children.push_back(Bind(CompiledRule::kVariables + parts_[child].value));
    }
    step.knows_first_child = !step.children.empty() && step.children.front().compare;
    rule_.match.push_back(std::move(step));
    std::stable_partition(below.begin(), below.end(),
                          [&](const auto& child) { return parts_[child.first].children.empty(); });
    pending_.insert(pending_.end(), below.rbegin(), below.rend());
  }

  CompiledRule& rule_;
  const std::vector<Pattern::Part>& parts_;
  std::vector<bool> bound_;
  std::vector<std::pair<Pattern::Ref, Register>> pending_;
};

void CompileRight(const Pattern& right, CompiledRule& rule) {
  const std::vector<bool> used = UsedParts(right);
  std::vector<Register> registers(used.size());
  for (size_t ref = 0; ref < used.size(); ++ref) {
    const Pattern::Part& part = right.parts()[ref];
    if (!used[ref]) continue;
    if (part.kind == Kind::kVariable) {
      registers[ref] = CompiledRule::kVariables + part.value;
      continue;
    }
    const auto number = static_cast<Register>(rule.build.size());
    BuildStep step{.op = part.op, .payload = part.value};
    if (part.kind == Kind::kNodeWithSlot) step.slot = rule.slots + part.value;
    for (const Pattern::Ref child : part.children) step.children.push_back(registers[child]);
    registers[ref] = step.result = rule.results + number;
    step.node = rule.result_nodes + number;
    rule.build.push_back(std::move(step));
  }
  rule.result = registers.back();
}

}  // namespace

Rule::Rule(CompiledRule compiled)
    : compiled_(std::make_shared<const CompiledRule>(std::move(compiled))) {}

const std::string& Rule::name() const { return compiled_->name; }

Rule Rule::Rewrite(std::string name, const Pattern& left, const Pattern& right, Condition condition,
                   Revisit revisit) {
  CompiledRule rule = LayOut(std::move(name), left, right);
  LeftCompiler(rule).Compile();
  CompileRight(right, rule);
  rule.revisit = condition ? revisit : Revisit::kOnChange;
  rule.condition = std::move(condition);
  return Rule(std::move(rule));
}

Rule Rule::Native(std::string name, const Pattern& left, Applier apply, Revisit revisit) {
  CompiledRule rule = LayOut(std::move(name), left, {});
  LeftCompiler(rule).Compile();
  rule.apply = std::move(apply);
  rule.revisit = revisit;
  return Rule(std::move(rule));
}

Rule Rule::ForEachNode(std::string name, std::vector<Operator> ops, Applier apply,
                       Revisit revisit) {
  CompiledRule rule = LayOut(std::move(name), {}, {});
  rule.roots = std::move(ops);
  for (auto op = rule.roots.begin(); op != rule.roots.end(); ++op) {
    rule.roots.erase(std::remove(op + 1, rule.roots.end(), *op), rule.roots.end());
  }
  rule.match.push_back({.test = MatchStep::Test::kAnyNode, .node = rule.nodes});
  rule.apply = std::move(apply);
  rule.revisit = revisit;
  return Rule(std::move(rule));
}

}  // namespace sketchsat::egraph
