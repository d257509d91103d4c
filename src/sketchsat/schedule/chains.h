#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/term.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/loop_id.h"

// Finds the loops, lets and branches of a term in index form.
namespace sketchsat {

// Whether it is a loop that sketches see.
inline bool IsVisible(const Head& head) { return IsIndexLoop(head.op) && !head.loop.auxiliary; }

// Whether it is the let of an array that is not kept in a buffer.
inline bool IsUnstoredArray(const Node& node) {
  return node.op == Op::kLet && node.args[0]->op != Op::kStore && node.args[0]->type.is_array();
}

// Whether it is a let that can go, as nothing reads it.
inline bool IsUnreadLet(const Node& node) {
  return node.op == Op::kLet && !node.binds_operand && !Mentions(node.body(), node.bound());
}

// Whether its first argument decides which of the others are evaluated.
inline bool Branches(Op op) { return op == Op::kIf || op == Op::kAnd || op == Op::kOr; }

// Visible loops that stand one within the other, outermost first, down to an innermost one.
struct Chain {
  std::vector<Term> loops;
  // The lets in whose values it stands.
  std::vector<Term> within;
};

// In the order in which they run, without those in the values of the lets that pass `skip`.
std::vector<Chain> ChainsOf(const Term& term, absl::FunctionRef<bool(const Node& let)> skip);

// The loops with these ids, outermost first, if they stand one within the other; else none.
std::vector<Term> FindLoops(const Term& term, std::span<const LoopId> ids);

// The first visible loop with this id, or null.
Term FindLoop(const Term& term, LoopId id);

}  // namespace sketchsat
