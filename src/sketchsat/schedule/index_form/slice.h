#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/term.h"

// Takes parts of terms in index form without computing the rest. No binder of a term that is given
// to these functions may have the number of a variable in an index that is given with it.
namespace sketchsat {

// An index for some of the leading dimensions of an array.
using Coordinates = std::vector<std::optional<Size>>;

// A copy of `array` without the dimensions for which there is an index.
Term Slice(const Term& array, Coordinates at, Fresh& fresh);
// Likewise, but null if the slices together would take more work than the whole, or if that would
// remove a loop that is lowered, tiled or auxiliary.
Term SliceIfFree(const Term& array, Coordinates at, Fresh& fresh);
// Likewise, but null if the whole would have to be computed for one slice.
Term SliceIfSeparable(const Term& array, Coordinates at, Fresh& fresh);

// Whether each element of `array` can be computed without the others.
bool IsSeparable(const Term& array, Fresh& fresh);

// The kFst or kSnd of a pair.
Term Project(Op half, const Term& pair, Fresh& fresh);

// What `path` reads if its root is `root`, which has already been indexed by its first `skipped`
// steps.
Term Follow(const Term& path, size_t skipped, Term root, Fresh& fresh);

// `body` with each read of `var` computed from `value`.
Term InlineReads(const Term& body, VarId var, const Term& value, Fresh& fresh);

// The loop `generate(length, element)`.
Term Tabulate(const Size& length, Fresh& fresh, absl::FunctionRef<Term(const Size&)> element,
              const LoopInfo& loop = {});

// The value whose parts without arrays are what `part` makes of those of `copies` (see IsCopy).
// These have the same arrays.
Term PartByPart(std::span<const Term> copies, Fresh& fresh,
                absl::FunctionRef<Term(std::span<const Term>)> part, const LoopInfo& loop = {});

// An array of elements like `model`, all unspecified. It takes no work.
Term Blank(const Size& length, Term model, Fresh& fresh);
inline bool IsBlank(const Node& term) { return term.op == Op::kGenerate && term.limit() == 0; }

Term MakePick(const Size& length, Term position, VarId index, Term body);
Term MakeUpdate(Term array, const Size& index, Term value);
// A let that keeps an operand apart from its operator: see Head::binds_operand.
Term MakeOperandLet(VarId var, Term value, Term body);
// The test that `a <= b`.
Term AtMost(const Size& a, const Size& b);

// A view of copies (see IsCopy) as the loops that copy it.
Term ViewAsCopy(const Head& view, std::span<const Term> args, Fresh& fresh);

// A copy (see IsCopy) with its loops made auxiliary.
Term AsAuxiliary(const Term& copy);

// Whether it makes a copy of copies. A concat does not, as each read of it would take a test.
constexpr bool IsBoundByParts(Op op) {
  return op == Op::kPair || (IsView(op) && op != Op::kConcat);
}

// The kLet nodes that are to stand around a term.
class Bindings {
 public:
  explicit Bindings(Fresh& fresh) : fresh_(fresh) {}

  // Takes over the lets at the top of `term`, and returns what is below them.
  Term Float(Term term);
  // A copy (see IsCopy) that is equal to `term`, whose computed parts get lets.
  Term Bind(Term term);
  // A new variable for `value`.
  Term Add(Term value, std::string name = {});

  Term Around(Term body) const;

 private:
  struct Binding {
    Head let;
    VarId var;
    Term value;
  };

  Fresh& fresh_;
  std::vector<Binding> bindings_;
};

// A kLet with the name and marks of `let`.
Term MakeLetLike(const Head& let, VarId var, Term value, Term body);

}  // namespace sketchsat
