#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/facts.h"
#include "sketchsat/lang/term.h"

// The paths by which a term in index form reads its data: see schedule/index_form.h.
namespace sketchsat {

constexpr bool IsPathStep(Op op) { return op == Op::kAt || op == Op::kFst || op == Op::kSnd; }

// Whether it is an array of literals, of any rank.
bool IsTable(const Node& term);

// What is left of `term` below all its steps.
const Term& RootOf(const Term& term);
bool IsPath(const Term& term);
// The indices that a path applies to its root before it takes a part of a pair.
std::vector<Size> LeadingIndices(const Term& path);

// Whether `term` only rearranges data, so that it may be repeated at no cost. Such a term is called
// a copy: plain maps, pairs and pads over paths and literals.
bool IsCopy(const Term& term);
// Whether each of its elements takes about as long to compute as to load.
bool IsCheap(const Term& term);
// Whether an element of `array` has grown so large, or its indices so involved, that fusing it
// further would cost more than a buffer. Without this bound, stacked views multiply the code.
bool IsOvergrown(const Term& array);
bool HasLoop(const Term& term);
// Whether it has a kUpdate; and whether it has one that is not just the step of a scan.
bool HasUpdate(const Term& term);
bool HasUpdateBesideScans(const Term& term);

// A path, and where it stands in a term.
struct Read {
  Term path;
  std::vector<Size> indices;       // the leading ones
  std::vector<const Node*> loops;  // those around it, and the picks, outermost first
  std::vector<const Node*> tests;  // the conditions that hold there
  bool guarded = false;            // whether it is in a branch of a kIf, or an operand of a kCall
};

// The whole paths in `term` that pass `wanted`.
std::vector<Read> FindReads(const Term& term, absl::FunctionRef<bool(const Term&)> wanted);
std::vector<Read> FindReads(const Term& term, VarId root);

// `term` with `change` applied to each whole path from `root`.
Term MapReads(const Term& term, VarId root, absl::FunctionRef<Term(const Term&)> change);

// `term` with the subterm at the address `old` replaced.
Term ReplaceNode(const Term& term, const Node* old, const Term& replacement);
// A kLet, a kPick or a loop over indices, with another body of the same type.
Term WithBody(const Term& binder, Term body);
// `term` with another label: see Head::name.
Term WithLabel(const Term& term, std::string label);

// For a comparison of sizes, the size that is at least 0 just when it holds.
std::optional<Size> Margin(const Node& test);
// Tells `facts` what a true condition says about sizes.
void AssumeTrue(Facts& facts, const Node& test);

inline void EnterLoop(Facts& facts, const Node& loop) {
  facts.EnterLoop(loop.bound(), loop.count());
}

}  // namespace sketchsat
