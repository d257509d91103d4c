#include "sketchsat/rewrite/term_rule.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace sketchsat {
namespace {

using egraph::ClassId;

constexpr egraph::Operator OperatorOf(Op op) { return static_cast<egraph::Operator>(op); }

TermId Make(TermPool& pool, HeadId head, std::initializer_list<TermId> children) {
  return pool.Make(head, {children.begin(), children.size()});
}

// Applies a TermRule in one graph.
class Applier {
 public:
  Applier(TermRule rule, TermGraph& graph)
      : rule_(std::move(rule)), graph_(graph), pool_(graph.pool()) {}

  void Visit(const egraph::Match& match) {
    const egraph::Node node = graph_.egraph().node(match.node);
    const Head& root = graph_.head(node);
    if (rule_.gate && !rule_.gate(root)) return;
    if (!rule_.inner_gate) return Rewrite(graph_.TermOf(node), match.eclass);
    if (node.arity() == 0) return;

    const size_t position = root.op == Op::kMap || root.op == Op::kReduce ? 0 : node.arity() - 1;
    absl::InlinedVector<HeadId, 2> binders;
    ClassId body = node[position];
    while (graph_.type(body).is_function()) {
      const auto lambdas = graph_.egraph().Nodes(body, OperatorOf(Op::kLambda));
      if (lambdas.size() == 0) return;
      binders.push_back(lambdas.begin()->payload());
      body = (*lambdas.begin())[0];
    }
    for (const egraph::IndexedNode& inner : graph_.egraph().Nodes(body)) {
      if (!rule_.inner_gate(root, graph_.head(inner))) continue;
      TermId argument = graph_.TermOf(inner);
      for (size_t i = binders.size(); i-- > 0;) argument = Make(pool_, binders[i], {argument});
      absl::InlinedVector<TermId, 4> children;
      for (const ClassId child : node) children.push_back(graph_.representative(child));
      children[position] = argument;
      Rewrite(pool_.Make(node.payload(), children), match.eclass);
    }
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

egraph::Rule Bind(TermRule rule, TermGraph& graph) {
  std::vector<egraph::Operator> ops(rule.ops.size());
  std::ranges::transform(rule.ops, ops.begin(), OperatorOf);
  std::string name = rule.name;
  return egraph::Rule::ForEachNode(
      std::move(name), std::move(ops),
      [applier = std::make_shared<Applier>(std::move(rule), graph)](
          egraph::EGraph&, const egraph::Match& match) { applier->Visit(match); });
}

egraph::Rule BetaRule(TermGraph& graph) {
  egraph::Pattern redex;
  const auto lambda = redex.NodeWithSlot(OperatorOf(Op::kLambda), 0, {redex.Variable(0)});
  redex.NodeWithSlot(OperatorOf(Op::kApply), 1, {lambda, redex.Variable(1)});
  const auto reduce = [&graph](egraph::EGraph&, const egraph::Match& match) {
    TermPool& pool = graph.pool();
    const TermId body = graph.representative(match.variables[0]);
    const TermId argument = graph.representative(match.variables[1]);
    const TermId result = pool.Substitute(body, {.entries = {{.term = argument}}});
    if (result == kNoTerm) return;
    const TermId from = Make(pool, match.slots[1], {Make(pool, match.slots[0], {body}), argument});
    graph.Merge(match.eclass, from, result, "beta");
  };
  return egraph::Rule::Native("beta", redex, reduce, egraph::Revisit::kOnChange);
}

egraph::Rule EtaRule(TermGraph& graph) {
  egraph::Pattern wrapper;
  const auto function = wrapper.Variable(0);
  const auto variable = wrapper.NodeWithSlot(OperatorOf(Op::kVar), 0);
  const auto call = wrapper.NodeWithSlot(OperatorOf(Op::kApply), 1, {function, variable});
  wrapper.NodeWithSlot(OperatorOf(Op::kLambda), 2, {call});
  const auto reduce = [&graph](egraph::EGraph&, const egraph::Match& match) {
    TermPool& pool = graph.pool();
    if (pool.head(match.slots[0]).var != 0 ||
        graph.type(match.variables[0]) != graph.type(match.eclass))
      return;
    const TermId callee = graph.representative(match.variables[0]);
    const TermId result = pool.Substitute(callee, {.entries = {{}}});
    if (result == kNoTerm) return;
    const TermId body = Make(pool, match.slots[1], {callee, Make(pool, match.slots[0], {})});
    graph.Merge(match.eclass, Make(pool, match.slots[2], {body}), result, "eta");
  };
  return egraph::Rule::Native("eta", wrapper, reduce, egraph::Revisit::kOnChange);
}

}  // namespace sketchsat
