#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/op.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/lang/size.h"

namespace sketchsat {

// Whether an atom of `size`, however deep, passes `test`.
bool AnyAtom(const Size& size, absl::FunctionRef<bool(const Atom&)> test);
bool HasAtom(const Size& size, Atom::Kind kind);

// The span of a loop whose length only data decides. No run gets to its end.
inline constexpr int64_t kEndless = int64_t{1} << 48;
// Whether it is that span, or the number of its tiles. Any constant from 2^32 on is taken for one.
bool IsEndless(const Size& size);
// What a number of trips counts as where time is predicted: itself, unless it is endless.
Size UsualTrips(const Size& trips);

// Whether it is positive, and known once the params are.
bool IsTileSize(const Size& size);

// The operands of a minimum, or of a maximum, as `kind` says. Any other size is its own only one.
std::vector<Size> OperandsOf(Atom::Kind kind, const Size& size);
// That minimum or maximum without this operand.
Size WithoutOperand(Atom::Kind kind, const Size& size, const Size& operand);

// A size can stand for the claim that it is at least 0. Then a minimum is an "and", and a maximum
// an "or". These give the claims of which all, or any, must hold; none if it has no such form.
std::vector<Size> Conjuncts(const Size& claim);
std::vector<Size> Disjuncts(const Size& claim);

// `size` with each exact quotient rounded up instead, as a trip count is.
Size RoundedUp(const Size& size);

// `size` with these names and params replaced by their values.
Size WithValues(const Size& size, const SizeValues& values);
// The value of a size that holds only names and params, if they all have values.
std::optional<int64_t> ValueOf(const Size& size, const SizeValues& values);

// For one of < <= > >=, the size that is at least 0 just when `a op b` holds.
Size Margin(Op op, const Size& a, const Size& b);

}  // namespace sketchsat
