#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/frontend/syntax.h"
#include "sketchsat/lang/program.h"

namespace sketchsat {

// The types that an unknown may stand for. A function is never among them.
enum class TypeClass : uint8_t { kData, kScalar, kNumber, kInteger, kFloat };

// Whether `type`, which is no unknown, is one of the class.
bool InClass(const Type& type, TypeClass type_class);

// A condition after `if`. A call of a name that the language does not define, such as
// `neutral(?op, ?z)`, is left to the rule compiler, with its functions as lambdas and its sizes as
// kSize. Any other condition has no predicate, and is its one argument: a bool, such as a kEq of
// two kSize.
struct Premise {
  std::string predicate;
  std::vector<Term> arguments;
  Span place;
};

// A rule whose sides are beta-normal, eta-long patterns of one data type.
//  - A variable that stands for a term is a kHole. One of function type stands only at the head of
//    kApply nodes that give it all its arguments: `map(?f, ?xs)` is `map(\x -> ?f(x), ?xs)`.
//  - Sides that are functions are applied to new holes, called `_1`, `_2` and so on.
//  - Sizes and types hold Size::Unknown and Type::Unknown, each numbered from 0.
//  - A literal whose type is an unknown has its value in `real` and, if it is whole, in `integer`.
//  - Definitions and arguments are substituted; a kLet stands only where `let` was written.
struct TypedRule {
  std::string name;
  Span place;
  Term left;
  Term right;
  // Every hole, in order of first occurrence. All of them occur on the left.
  std::vector<Input> holes;
  // The rule's size parameters are Size::Unknown(0) to Size::Unknown(parameters - 1).
  int parameters = 0;
  std::vector<std::string> size_names;  // of each Size::Unknown, made up where none was written
  std::vector<std::string> type_names;  // likewise of each Type::Unknown
  std::vector<TypeClass> type_classes;
  // Sizes that must be 0 for the sides to be well typed, where inference could not solve for an
  // unknown: `?a*?b - 9`.
  std::vector<Size> equations;
  std::vector<Premise> premises;
};

// Types `rule`, which may use `defs`. The result has one element, or for `<=>` two, of which the
// second goes from right to left. A variable that the left side does not bind, and sides of
// different types, are errors that name the rule.
absl::StatusOr<std::vector<TypedRule>> TypeRule(const syntax::Rule& rule,
                                                std::span<const syntax::Def> defs);

}  // namespace sketchsat
