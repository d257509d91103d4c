#include "sketchsat/egraph/internal/matcher.h"

#include <algorithm>

namespace sketchsat::egraph {
namespace {

// The work of one Fill, counted in candidates tried, and what a match adds to that.
constexpr int kFuel = 1 << 14;
constexpr int kFuelPerMatch = 7;

}  // namespace

void Matcher::Start(const Task& task, size_t lane) {
  task_ = task;
  next_root_ = lane * kStripe;
  depth_ = 0;
  frames_.assign(task.rule->match.size(), {});
  registers_.assign(task.rule->register_count, kNoId);
}

inline const IndexedNode& Matcher::NextRoot() {
  const IndexedNode& root = task_.index->all()[task_.roots[next_root_]];
  if (++next_root_ % kStripe == 0) next_root_ += (task_.lanes - 1) * kStripe;
  registers_[CompiledRule::kClass] = root.eclass;
  return root;
}

inline bool Matcher::Accept(const MatchStep& step, const IndexedNode& node) {
  uint32_t* registers = registers_.data();
  const auto bind = [registers](Binding binding, uint32_t value) {
    if (binding.compare) return registers[binding.target] == value;
    registers[binding.target] = value;
    return true;
  };
  registers[step.node] = node.id;
  if (step.test == MatchStep::Test::kPayload) {
    if (node.payload() != step.payload) return false;
  } else if (step.test == MatchStep::Test::kSlot) {
    if (!bind(step.slot, node.payload())) return false;
  } else {
    return step.test == MatchStep::Test::kAnyNode ||
           (&node == task_.index->Of(node.eclass).data() && bind(step.slot, node.eclass));
  }
  if (node.arity() != step.children.size()) return false;
  const ClassId* child = node.begin();
  return std::all_of(step.children.begin(), step.children.end(),
                     [&](Binding binding) { return bind(binding, *child++); });
}

inline Matcher::Frame Matcher::Candidates(const MatchStep& step, bool fresh) const {
  Index::Nodes nodes = task_.index->Of(registers_[step.eclass], step.op);
  if (step.knows_first_child) {
    nodes = Index::WithFirstChild(nodes, registers_[step.children.front().target]);
  }
  return {nodes.data(), nodes.data() + nodes.size(), fresh};
}

void Matcher::Fill(Rows& rows) {
  const std::vector<MatchStep>& steps = task_.rule->match;
  const size_t last = steps.size() - 1;
  rows.count = 0;
  for (int fuel = kFuel; fuel > 0 && !done(); --fuel) {
    Frame& frame = frames_[depth_];
    if (depth_ > 0 && frame.next == frame.end) {
      --depth_;
      continue;
    }
    const IndexedNode& node = depth_ == 0 ? NextRoot() : *frame.next++;
    const bool fresh = frame.fresh || node.epoch >= task_.since;
    if ((depth_ == last && !fresh) || !Accept(steps[depth_], node)) continue;
    if (depth_ < last) {
      ++depth_;
      frames_[depth_] = Candidates(steps[depth_], fresh);
      continue;
    }
    rows.words.Resize((rows.count + 1) * rows.width);
    std::copy_n(registers_.data(), rows.width, rows[rows.count++]);
    fuel -= kFuelPerMatch;
  }
}

}  // namespace sketchsat::egraph
