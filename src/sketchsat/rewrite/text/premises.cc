#include "sketchsat/rewrite/text/premises.h"

#include <array>
#include <optional>

#include "sketchsat/interpret/interpreter.h"
#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/facts.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

bool IsVariable(const Term& term, VarId var) { return term->op == Op::kVar && term->var == var; }

// The body of a function of two arguments, if it is an operator on two operands.
const Node* BinaryBody(const Term& function) {
  if (function->op != Op::kLambda || function->args[0]->op != Op::kLambda) return nullptr;
  const Node* body = function->args[0]->args[0].get();
  return IsArithmetic(body->op) && body->args.size() == 2 ? body : nullptr;
}

// The operator of `\a b -> a op b` or of `\a b -> b op a`, if it is associative and commutative.
std::optional<Op> CommutativeOperator(const Term& function) {
  const Node* body = BinaryBody(function);
  if (body == nullptr) return std::nullopt;
  const VarId a = function->var;
  const VarId b = function->args[0]->var;
  const bool on_both = (IsVariable(body->args[0], a) && IsVariable(body->args[1], b)) ||
                       (IsVariable(body->args[0], b) && IsVariable(body->args[1], a));
  return on_both && Commutes(body->op) ? std::optional(body->op) : std::nullopt;
}

bool HasNoVariable(const Term& term) {
  return !Any(term, [](const Node& node) {
    return node.op == Op::kVar || node.op == Op::kInput || node.op == Op::kHole || IsLoop(node.op);
  });
}

std::optional<Tensor> ScalarValue(const Term& term) {
  if (!term->type.is_scalar() || term->last_var >= 0 || !HasNoVariable(term)) return std::nullopt;
  const absl::StatusOr<Tensors> value = Interpret(term, {});
  return value.ok() ? std::optional(value->front()) : std::nullopt;
}

bool IsExtreme(const Tensor& value, bool largest) {
  const Number extreme = largest ? Greatest(value.scalar) : Least(value.scalar);
  return IsFloat(value.scalar) ? value.Real(0) == extreme.real
                               : value.Integer(0) == extreme.integer;
}

bool Neutral(std::span<const Term> arguments) {
  const std::optional<Op> op = CommutativeOperator(arguments[0]);
  const std::optional<Tensor> value = op ? ScalarValue(arguments[1]) : std::nullopt;
  if (!op || !value) return false;
  if (*op == Op::kMin || *op == Op::kMax) return IsExtreme(*value, *op == Op::kMin);
  if (*op == Op::kBitAnd)
    return Compute(Op::kBitNot, value->scalar, {0, value->Integer(0)}).integer == 0;
  return value->Real(0) == (*op == Op::kMul || *op == Op::kAnd ? 1 : 0);
}

bool Commutative(std::span<const Term> arguments) {
  return CommutativeOperator(arguments[0]).has_value();
}

bool Adds(std::span<const Term> arguments) {
  const Node* body = BinaryBody(arguments[0]);
  if (body == nullptr || body->op != Op::kAdd) return false;
  const VarId accumulator = arguments[0]->var;
  const auto adds = [&](const Term& to, const Term& amount) {
    return IsVariable(to, accumulator) && !Mentions(amount, accumulator);
  };
  return adds(body->args[0], body->args[1]) || adds(body->args[1], body->args[0]);
}

bool Constant(std::span<const Term> arguments) {
  return arguments[0]->last_var < 0 && HasNoVariable(arguments[0]);
}

bool Computed(std::span<const Term> arguments) { return IsLoop(arguments[0]->op); }

bool Integer(std::span<const Term> arguments) {
  return arguments[0]->type.is_scalar() && IsInteger(arguments[0]->type.scalar());
}

bool Unstored(std::span<const Term> arguments) { return arguments[0]->op != Op::kStore; }

// A sum, difference or product of sizes and whole numbers, as a size.
std::optional<Size> AsSize(const Term& term) {
  if (term->op == Op::kSize) return term->sizes[0];
  if (!term->type.is_scalar() || term->type.scalar() != Scalar::kI64) return std::nullopt;
  if (term->op == Op::kLiteral) return term->integer;
  if (term->args.size() != 2) return std::nullopt;
  const std::optional<Size> a = AsSize(term->args[0]);
  const std::optional<Size> b = AsSize(term->args[1]);
  if (!a || !b) return std::nullopt;
  if (term->op == Op::kAdd) return *a + *b;
  if (term->op == Op::kSub) return *a - *b;
  if (term->op == Op::kMul) return *a * *b;
  const Facts facts;
  if (!facts.ProvesNonNegative(*a) || !facts.ProvesLess(0, *b)) return std::nullopt;
  if (term->op == Op::kRem) return Mod(*a, *b);
  return term->op == Op::kDiv ? std::optional(FloorDiv(*a, *b)) : std::nullopt;
}

bool SurelyCompares(Op op, const Size& a, const Size& b) {
  const Facts facts;
  if (op == Op::kEq) return a == b;
  if (op == Op::kNe) return facts.ProvesLess(a, b) || facts.ProvesLess(b, a);
  return facts.ProvesNonNegative(Margin(op, a, b));
}

}  // namespace

std::span<const BuiltinPredicate> BuiltinPredicates() {
  static constexpr auto kPredicates = std::to_array<BuiltinPredicate>({
      {"adds", 1, Adds},
      {"commutative", 1, Commutative},
      {"computed", 1, Computed},
      {"constant", 1, Constant},
      {"integer", 1, Integer},
      {"neutral", 2, Neutral},
      {"unstored", 1, Unstored},
  });
  return kPredicates;
}

bool SurelyTrue(const Term& condition) {
  const std::vector<Term>& args = condition->args;
  if (condition->op == Op::kAnd) return SurelyTrue(args[0]) && SurelyTrue(args[1]);
  if (condition->op == Op::kOr) return SurelyTrue(args[0]) || SurelyTrue(args[1]);
  if (IsComparison(condition->op)) {
    const std::optional<Size> a = AsSize(args[0]);
    const std::optional<Size> b = AsSize(args[1]);
    if (a && b) return SurelyCompares(condition->op, *a, *b);
  }
  const std::optional<Tensor> value = ScalarValue(condition);
  return value && value->Integer(0) != 0;
}

}  // namespace sketchsat
