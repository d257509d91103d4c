#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "sketchsat/lang/claim.h"
#include "sketchsat/lang/facts.h"
#include "sketchsat/lang/program.h"

namespace sketchsat {

// Gathers what a term needs of the sizes, leaving out what follows from the rest. It throws a
// Failure for a need that it can meet only by making arrays empty or leaving loops out.
class ConditionFinder {
 public:
  using Reads = absl::flat_hash_set<const Node*>;
  using Reason = absl::FunctionRef<std::string()>;

  ConditionFinder(Term term, std::vector<Condition> known);

  void AtLeastZero(const Size& size, const Span& place, Reason reason);
  void Divides(const Size& divisor, const Size& size, const Span& place);
  // Adds what the divisions in the lengths of an input need, whether or not the term reads it.
  void CheckInput(const Type& type, const Span& place);
  // Adds the needs of the term itself.
  std::vector<Condition> Find() &&;
  // Instead, finds the kAt nodes that the known conditions do not show to be in bounds.
  Reads UnprovenReads() &&;

 private:
  class Branch;
  // `size` is at least 0 here: because a loop runs, or because a branch is taken.
  struct Guard {
    Size size;
    bool is_loop = false;
  };

  bool Follows(const Size& size) const;
  void Add(const Size& size, const Size& when_nonempty, const Span& place, Reason reason,
           const std::optional<Size>& needed_here = {});
  bool SurelyFails(const Size& needed_here, const Facts& facts) const;
  Size WithoutDecidedParts(const Size& claim) const;
  void CheckStep(const Size& piece, const Size& whole, const Span& place);
  void Visit(const Node& node);
  void VisitBranch(const Node& choice, bool taken);
  void VisitLoop(const Node& loop);
  void CheckChoiceByData(const Node& node);
  void CheckRead(const Node& read);
  void CheckView(const Node& view);
  void CheckQuotients(const Size& size, const Node& node);
  void WhereReached(const Size& size, const Node& node, Reason reason, size_t cases = 1);
  std::optional<Claim> TakeChoice(const Size& size, size_t cases);
  void Assume(const Claim& claim);
  void AssumeSize(const Size& size);
  void AddChoicesOf(const Size& size);
  void NarrowChoices();
  std::pair<Size, Size> UnlessUnreached(const Size& size) const;

  Term term_;
  std::vector<Condition> conditions_;
  Facts global_;  // the conditions
  Facts local_;   // those known at the start, and the loops and branches around a node
  // These five describe the place in hand.
  std::vector<VarId> indices_;  // of the loops around it, outermost first
  std::vector<Size> counts_;    // of those loops
  std::vector<Claim> tests_;    // of the branches around it
  std::vector<Guard> guards_;
  std::vector<Claim> choices_;  // the parts of the tests that can still hold in several ways
  Reads* unproven_ = nullptr;
};

}  // namespace sketchsat
