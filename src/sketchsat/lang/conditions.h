#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/lang/program.h"

namespace sketchsat {

// `known`, then whatever more `term` needs of the sizes: that quotients are exact, extents not
// negative, reads in bounds. A read in a loop that does not run, or in a branch that is not taken,
// needs nothing. A need that no sizes can meet, or only empty arrays, is a placed error.
absl::StatusOr<std::vector<Condition>> SizeConditions(const Term& term,
                                                      std::vector<Condition> known = {});

// InvalidArgument unless each of these is a size of the program, and not negative.
absl::Status CheckSizeNames(const Program& program, const SizeValues& values);

// InvalidArgument, with the reason, if these values of the sizes break a condition of `program`,
// or if one is negative or missing.
absl::Status CheckSizes(const Program& program, const SizeValues& values);

// That `size` is at least 0, as a test in the language: `n >= 2`, `mod(n, 4) == 0`. `leaf` names
// the sizes.
std::string ConditionText(const Size& size);
std::string ConditionText(const Size& size, absl::FunctionRef<std::string(const Atom&)> leaf);

}  // namespace sketchsat
