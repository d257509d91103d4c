#pragma once

#include <span>

#include "sketchsat/rewrite/rule_book.h"

namespace sketchsat {

// The conditions that any rule may name after `if`, and how many arguments each takes.
struct BuiltinPredicate {
  std::string_view name;
  size_t arity;
  bool (*holds)(std::span<const Term> arguments);
};
std::span<const BuiltinPredicate> BuiltinPredicates();

// Whether a term of type bool is sure to be true: it compares sizes in a way that holds for all
// their values, or has no variable and evaluates to true.
bool SurelyTrue(const Term& condition);

// Whether a premise holds of these arguments. `predicate` is null for a bool.
inline bool Holds(const Predicate& predicate, std::span<const Term> arguments) {
  return predicate ? predicate(arguments) : SurelyTrue(arguments[0]);
}

}  // namespace sketchsat
