// A compiler with its own IR, integer arithmetic, uses the engine alone: it brings an analysis,
// rules, a cost and a sketch, and turns 3 * x + (2 + 2) * (y * 1) into a fused multiply-add.
#include <sketchsat/egraph/analysis.h>
#include <sketchsat/egraph/explain.h>
#include <sketchsat/egraph/runner.h>
#include <sketchsat/extract/extract.h>

#include <array>
#include <bit>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

namespace eg = sketchsat::egraph;

namespace {

// The payload of a number is its value, and that of a variable its letter.
enum Op : eg::Operator { kNumber, kVariable, kAdd, kMul, kShift, kMulAdd };

std::string Text(const eg::Expr& term, uint32_t position) {
  constexpr std::array kNames = {"", "", "add", "mul", "shift", "muladd"};
  const eg::Expr::Node& node = term.nodes[position];
  if (node.op == kNumber) return std::to_string(node.payload);
  if (node.op == kVariable) return {static_cast<char>(node.payload)};
  std::string text;
  for (const uint32_t child : node.children)
    text += (text.empty() ? "(" : ", ") + Text(term, child);
  return kNames[node.op] + text + ")";
}

// Knows the value of each class that has one, and adds that number to the class.
class Constants : public eg::AnalysisOf<std::optional<uint32_t>> {
  using Value = std::optional<uint32_t>;

  Value Make(const eg::EGraph& /*graph*/, eg::NodeId /*id*/, const eg::Node& node) override {
    if (node.op() == kNumber) return node.payload();
    if (node.op() != kAdd && node.op() != kMul) return std::nullopt;
    const Value a = (*this)[node[0]];
    const Value b = (*this)[node[1]];
    if (!a || !b) return std::nullopt;
    return node.op() == kAdd ? *a + *b : *a * *b;
  }

  bool Join(Value& into, const Value& from) override {
    if (into || !from) return false;
    into = from;
    return true;
  }

  void Modify(eg::EGraph& graph, eg::ClassId id) override {
    if (const Value value = (*this)[id]) graph.Merge(id, graph.Add(kNumber, *value), "fold");
  }
};

// mul(a, b) => mul(b, a)
eg::Rule Commute() {
  eg::Pattern left;
  eg::Pattern right;
  left.Node(kMul, 0, {left.Variable(0), left.Variable(1)});
  right.Node(kMul, 0, {right.Variable(1), right.Variable(0)});
  return eg::Rule::Rewrite("commute", left, right);
}

// add(mul(a, b), c) => muladd(a, b, c)
eg::Rule Fuse() {
  eg::Pattern left;
  eg::Pattern right;
  left.Node(kAdd, 0, {left.Node(kMul, 0, {left.Variable(0), left.Variable(1)}), left.Variable(2)});
  right.Node(kMulAdd, 0, {right.Variable(0), right.Variable(1), right.Variable(2)});
  return eg::Rule::Rewrite("fuse", left, right);
}

// mul(a, 2^n) => shift(a, n), or just a. It computes its right side, so it is native.
eg::Rule Weaken() {
  eg::Pattern left;
  left.Node(kMul, 0, {left.Variable(0), left.NodeWithSlot(kNumber, 0)});
  const auto apply = [](eg::EGraph& graph, const eg::Match& match) {
    if (!std::has_single_bit(match.slots[0])) return;
    const uint32_t bits = std::countr_zero(match.slots[0]);
    const eg::ClassId a = match.variables[0];
    graph.Merge(match.eclass, bits == 0 ? a : graph.Add(kShift, 0, {a, graph.Add(kNumber, bits)}));
  };
  return eg::Rule::Native("weaken", left, apply, eg::Revisit::kOnChange);
}

double Cycles(const eg::IndexedNode& node, std::span<const double> children) {
  constexpr std::array kCycles = {0, 0, 1, 3, 1, 4};
  double cycles = kCycles[node.op()];
  for (const double child : children) cycles += child;
  return cycles;
}

eg::Expr Program() {
  eg::Expr e;
  const uint32_t two = e.Add(kNumber, 2);
  const uint32_t left = e.Add(kMul, 0, {e.Add(kNumber, 3), e.Add(kVariable, 'x')});
  const uint32_t four = e.Add(kAdd, 0, {two, two});
  const uint32_t y = e.Add(kMul, 0, {e.Add(kVariable, 'y'), e.Add(kNumber, 1)});
  e.Add(kAdd, 0, {left, e.Add(kMul, 0, {four, y})});
  return e;
}

}  // namespace

int main() {
  Constants constants;
  eg::EGraph graph({.analysis = &constants, .explain = true});
  const eg::Expr program = Program();
  const eg::ClassId root = graph.Add(program);

  // muladd(?, ?, contains(shift))
  eg::Sketch sketch;
  const eg::Sketch::Ref any = sketch.Any();
  sketch.Node(kMulAdd, nullptr, {any, any, sketch.Contains(sketch.Node(kShift))});

  const std::vector<eg::Rule> rules = {Commute(), Fuse(), Weaken()};
  eg::Budget budget({.seconds = 10, .nodes = 100'000});
  const auto goal = [&](const eg::EGraph& g) { return eg::Satisfies(g, root, sketch, &budget); };
  const eg::RunReport report = eg::Run(graph, rules, budget, {.goal = goal});
  const std::optional<eg::Extraction> best = eg::Extract(graph, root, Cycles, sketch, &budget);
  if (!best) {
    std::cerr << "not reached: " << eg::Name(report.stop) << "\n";
    return 1;
  }

  std::cout << Text(program, program.root()) << "\n";
  for (const eg::Step& step :
       eg::Explain(graph, program, best->term).value_or(std::vector<eg::Step>())) {
    std::cout << "  = " << Text(step.result, step.result.root()) << "  by " << step.rule << "\n";
  }
  return Text(best->term, best->term.root()) == "muladd(3, x, shift(y, 2))" ? 0 : 1;
}
