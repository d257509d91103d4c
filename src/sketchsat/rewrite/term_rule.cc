#include "sketchsat/rewrite/term_rule.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "sketchsat/lang/primitives.h"

namespace sketchsat {
namespace {

using egraph::ClassId;

// The position of a loop's or a let's function among its arguments.
size_t FunctionPosition(Op op) { return op == Op::kFold || op == Op::kLet ? 1 : 0; }

// `root(..., \x -> inner(...), ...)`.
egraph::Pattern NestPattern(Op root, Op inner) {
  egraph::Pattern pattern;
  uint32_t variables = 0;
  uint32_t slots = 0;
  const auto any_arguments = [&](Op op) {
    std::vector<egraph::Pattern::Ref> arguments(op_table::RowOf(op).arguments);
    for (egraph::Pattern::Ref& argument : arguments) argument = pattern.Variable(variables++);
    return arguments;
  };
  auto body = pattern.NodeWithSlot(OperatorOf(inner), slots++, any_arguments(inner));
  for (int binders = root == Op::kFold || root == Op::kReduce ? 2 : 1; binders > 0; --binders) {
    body = pattern.NodeWithSlot(OperatorOf(Op::kLambda), slots++, {body});
  }
  std::vector<egraph::Pattern::Ref> arguments = any_arguments(root);
  arguments[FunctionPosition(root)] = body;
  pattern.NodeWithSlot(OperatorOf(root), slots++, std::move(arguments));
  return pattern;
}

// The term that a pattern has matched, with representatives for its variables.
TermId MatchedTerm(TermGraph& graph, const egraph::Pattern& pattern, egraph::Pattern::Ref ref,
                   const egraph::Match& match) {
  const egraph::Pattern::Part& part = pattern.parts()[ref];
  if (part.kind == egraph::Pattern::Part::Kind::kVariable) {
    return graph.representative(match.variables[part.value]);
  }
  absl::InlinedVector<TermId, 4> children;
  for (const auto child : part.children)
    children.push_back(MatchedTerm(graph, pattern, child, match));
  return graph.TermAt(match.nodes[ref], children);
}

// Applies a TermRule in one graph.
class Applier {
 public:
  Applier(TermRule rule, TermGraph& graph)
      : rule_(std::move(rule)), graph_(graph), pool_(graph.pool()) {}

  void VisitNode(const egraph::Match& match) {
    const egraph::Node node = graph_.egraph().node(match.node);
    if (rule_.ops.empty() && graph_.egraph().Find(match.eclass) != graph_.root()) return;
    if (rule_.gate && !rule_.gate(graph_.head(node))) return;
    absl::InlinedVector<TermId, 4> children;
    for (const ClassId child : node) children.push_back(graph_.representative(child));
    Rewrite(graph_.TermAt(match.node, children), match.eclass);
  }

  void VisitNest(const egraph::Pattern& pattern, const egraph::Match& match) {
    const Head& root = pool_.head(match.slots.back());
    if (rule_.gate && !rule_.gate(root)) return;
    if (rule_.inner_gate && !rule_.inner_gate(root, pool_.head(match.slots.front()))) return;
    Rewrite(MatchedTerm(graph_, pattern, pattern.root(), match), match.eclass);
  }

 private:
  void Rewrite(TermId id, ClassId eclass) {
    if (!seen_.insert(id).second) return;
    const int32_t depth = pool_.free(id).bound;
    const Term term = graph_.ReadOpen(id);
    Fresh fresh(std::max(depth, term->last_var + 1));
    for (const Term& equal : rule_.rewrite(term, fresh)) {
      const TermId result = pool_.FromTerm(equal, depth);
      if (result != kNoTerm) graph_.Merge(eclass, id, result, rule_.name);
    }
  }

  TermRule rule_;
  TermGraph& graph_;
  TermPool& pool_;
  absl::flat_hash_set<TermId> seen_;
};

}  // namespace

std::vector<egraph::Rule> Bind(TermRule rule, TermGraph& graph) {
  const auto applier = std::make_shared<Applier>(rule, graph);
  if (rule.inner_ops.empty()) {
    std::vector<egraph::Operator> ops(rule.ops.empty() ? kOpCount : rule.ops.size());
    std::iota(ops.begin(), ops.end(), 0);
    std::ranges::transform(rule.ops, ops.begin(), OperatorOf);
    const auto visit = [applier](egraph::EGraph&, const egraph::Match& x) {
      applier->VisitNode(x);
    };
    return {
        egraph::Rule::ForEachNode(rule.name, std::move(ops), visit, egraph::Revisit::kOnChange)};
  }
  std::vector<egraph::Rule> rules;
  for (const Op root : rule.ops) {
    for (const Op inner : rule.inner_ops) {
      const egraph::Pattern pattern = NestPattern(root, inner);
      const auto visit = [applier, pattern](egraph::EGraph&, const egraph::Match& match) {
        applier->VisitNest(pattern, match);
      };
      rules.push_back(egraph::Rule::Native(rule.name, pattern, visit, egraph::Revisit::kOnChange));
    }
  }
  return rules;
}

egraph::Rule BetaRule(TermGraph& graph) {
  egraph::Pattern redex;
  const auto lambda = redex.NodeWithSlot(OperatorOf(Op::kLambda), 0, {redex.Variable(0)});
  redex.NodeWithSlot(OperatorOf(Op::kApply), 1, {lambda, redex.Variable(1)});
  const auto reduce = [&graph, redex](egraph::EGraph&, const egraph::Match& match) {
    TermPool& pool = graph.pool();
    const TermId body = graph.representative(match.variables[0]);
    const TermId argument = graph.representative(match.variables[1]);
    const TermId result = pool.Substitute(body, {.entries = {{.term = argument}}});
    if (result == kNoTerm) return;
    graph.Merge(match.eclass, MatchedTerm(graph, redex, redex.root(), match), result, "beta");
  };
  return egraph::Rule::Native("beta", redex, reduce, egraph::Revisit::kOnChange);
}

egraph::Rule EtaRule(TermGraph& graph) {
  egraph::Pattern wrapper;
  const auto function = wrapper.Variable(0);
  const auto variable = wrapper.NodeWithSlot(OperatorOf(Op::kVar), 0);
  const auto call = wrapper.NodeWithSlot(OperatorOf(Op::kApply), 1, {function, variable});
  wrapper.NodeWithSlot(OperatorOf(Op::kLambda), 2, {call});
  const auto reduce = [&graph, wrapper](egraph::EGraph&, const egraph::Match& match) {
    TermPool& pool = graph.pool();
    if (pool.head(match.slots[0]).var != 0 ||
        graph.type(match.variables[0]) != graph.type(match.eclass))
      return;
    const TermId callee = graph.representative(match.variables[0]);
    const TermId result = pool.Substitute(callee, {.entries = {{}}});
    if (result == kNoTerm) return;
    graph.Merge(match.eclass, MatchedTerm(graph, wrapper, wrapper.root(), match), result, "eta");
  };
  return egraph::Rule::Native("eta", wrapper, reduce, egraph::Revisit::kOnChange);
}

}  // namespace sketchsat
