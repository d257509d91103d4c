#include "sketchsat/egraph/internal/matcher.h"

#include <algorithm>

namespace sketchsat::egraph {
namespace {

// The work of one Fill, counted in candidates tried, and what a match adds to that.
constexpr size_t kFuel = 1 << 14;
constexpr size_t kFuelPerMatch = 7;

// The children of a root are prefetched this many roots ahead, and their nodes half as many.
constexpr size_t kAhead = 8;

}  // namespace

void Matcher::Start(const Task& task, size_t lane) {
  task_ = task;
  next_root_ = lane * kStripe;
  depth_ = 0;
  frames_.assign(task.rule->match.size(), {});
  registers_.assign(task.rule->register_count, kNoId);
}

inline const IndexedNode& Matcher::NextRoot() {
  registers_[CompiledRule::kRoot] = task_.roots[next_root_];
  const IndexedNode& root = task_.index->all()[task_.roots[next_root_]];
  if (frames_.size() > 1 && next_root_ + kAhead < task_.roots.size()) {
    for (const ClassId child : task_.index->all()[task_.roots[next_root_ + kAhead]]) {
      task_.index->PrefetchStart(child);
    }
    for (const ClassId child : task_.index->all()[task_.roots[next_root_ + kAhead / 2]]) {
      task_.index->PrefetchNodes(child);
    }
  }
  if (++next_root_ % kStripe == 0) next_root_ += (task_.lanes - 1) * kStripe;
  registers_[CompiledRule::kClass] = root.eclass;
  return root;
}

inline bool Matcher::Accept(const MatchStep& step, const IndexedNode& node,
                            uint32_t* registers) const {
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
  for (const Binding binding : step.children) {
    if (!bind(binding, *child++)) return false;
  }
  return true;
}

inline Matcher::Frame Matcher::Candidates(const MatchStep& step, bool fresh) const {
  Index::Nodes nodes = task_.index->Of(registers_[step.eclass], step.op);
  if (step.knows_first_child) {
    nodes = Index::WithFirstChild(nodes, registers_[step.children.front().target]);
  }
  return {nodes.data(), nodes.data() + nodes.size(), fresh};
}

inline void Matcher::Emit(Rows& rows) {
  rows.words.Resize((rows.count + 1) * rows.width);
  CopyRow(registers_.data(), rows.width, rows[rows.count++]);
}

inline size_t Matcher::Finish(Frame& frame, size_t fuel, Rows& rows) {
  const MatchStep& step = task_.rule->match.back();
  uint32_t* registers = registers_.data();
  const uint32_t since = frame.fresh ? 0 : task_.since;
  const size_t before = rows.count;
  const size_t tried = std::min<size_t>(frame.end - frame.next, fuel / kFuelPerMatch + 1);
  for (const IndexedNode& node : std::span(frame.next, tried)) {
    if (node.epoch >= since && Accept(step, node, registers)) Emit(rows);
  }
  frame.next += tried;
  return tried + (rows.count - before) * kFuelPerMatch;
}

[[gnu::flatten]] void Matcher::Fill(Rows& rows) {
  const std::vector<MatchStep>& steps = task_.rule->match;
  const size_t last = steps.size() - 1;
  rows.count = 0;
  for (size_t spent = 0; spent < kFuel && !done(); ++spent) {
    Frame& frame = frames_[depth_];
    if (depth_ > 0 && frame.next == frame.end) {
      --depth_;
    } else if (depth_ > 0 && depth_ == last) {
      spent += Finish(frame, kFuel - spent, rows);
    } else {
      const IndexedNode& node = depth_ == 0 ? NextRoot() : *frame.next++;
      const bool fresh = frame.fresh || node.epoch >= task_.since;
      if (!Accept(steps[depth_], node, registers_.data())) continue;
      if (depth_ < last) {
        ++depth_;
        frames_[depth_] = Candidates(steps[depth_], fresh);
      } else if (fresh) {
        Emit(rows);
        spent += kFuelPerMatch;
      }
    }
  }
}

}  // namespace sketchsat::egraph
