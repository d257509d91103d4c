#include "sketchsat/frontend/elaborate/preterm.h"

#include <charconv>
#include <cmath>
#include <utility>

#include "sketchsat/frontend/parse/read_type.h"
#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"

namespace sketchsat::elaborate {
namespace {

constexpr std::string_view kTermLevels = "levels in a term once its defs are expanded";

bool IsKept(const Binding& binding) { return binding.is_written || binding.uses > 1; }

class Finisher {
 public:
  explicit Finisher(absl::FunctionRef<void(Head&, const Span&)> settle) : settle_(settle) {}

  void CountUses(const Preterm& preterm, int loops) {
    const Level level(depth_, limits::kTermDepth, preterm.place, kTermLevels);
    if (++nodes_ > limits::kTermNodes) {
      FailLimit(preterm.place, limits::kTermNodes, "nodes in a term once its defs are expanded");
    }
    if (preterm.op == Op::kVar) {
      for (Binding* binding : preterm.bindings) binding->uses += binding->loops == loops ? 1 : 2;
      return;
    }
    for (Binding* binding : preterm.bindings) {
      binding->loops = loops;
      binding->uses = 0;
    }
    for (const Preterm* arg : preterm.args)
      CountUses(*arg, loops + (preterm.op == Op::kLambda ? 1 : 0));
    for (size_t i = preterm.bindings.size(); i-- > 0;) {
      const Binding& binding = *preterm.bindings[i];
      if (IsKept(binding) || binding.uses > 0) CountUses(*binding.value, loops);
    }
  }

  Term Build(const Preterm& start) {
    const Preterm* preterm = &start;
    while (preterm->op == Op::kVar && !preterm->bindings.empty() &&
           !IsKept(*preterm->bindings[0])) {
      preterm = preterm->bindings[0]->value;
    }
    const Level level(depth_, limits::kTermDepth, preterm->place, kTermLevels);
    if (preterm->op == Op::kLet && !preterm->binds_operand) return Lets(*preterm, 0);
    std::vector<Term> args;
    args.reserve(preterm->args.size());
    for (const Preterm* arg : preterm->args) args.push_back(Build(*arg));
    return Settled(*preterm, std::move(args));
  }

 private:
  Term Lets(const Preterm& preterm, size_t next) {
    while (next < preterm.bindings.size() && !IsKept(*preterm.bindings[next])) ++next;
    if (next == preterm.bindings.size()) return Build(*preterm.args[0]);
    const Binding& binding = *preterm.bindings[next];
    const Level level(depth_, limits::kTermDepth, binding.value->place, kTermLevels);
    Term value = Build(*binding.value);
    return MakeLet(binding.var, std::move(value), Lets(preterm, next + 1), binding.name);
  }

  // Not inlined, so that the frames of the recursion hold no Head.
  [[gnu::noinline]] Term Settled(const Preterm& preterm, std::vector<Term> args) {
    Head head = preterm;
    settle_(head, preterm.place);
    if (!preterm.digits.empty()) SetLiteral(preterm, head);
    return MakeTerm(std::move(head), std::move(args), preterm.place);
  }

  static void SetLiteral(const Preterm& preterm, Head& literal) {
    const bool is_known = literal.type.is_scalar();
    const Scalar type = is_known ? literal.type.scalar() : Scalar::kF64;
    if (!is_known && !ReadLiteral(preterm.digits, Scalar::kI64, literal))
      ReadLiteral(preterm.digits, Scalar::kU64, literal);
    if (ReadLiteral(preterm.digits, type, literal)) return;
    Fail(preterm.place,
         Quoted(preterm.digits) + " does not fit in " + std::string(ScalarName(type)),
         IsFloat(type) ? "use f64, 0.0 or inf"
                       : "work in a wider type, such as i64(...) or u64(...)");
  }

  absl::FunctionRef<void(Head&, const Span&)> settle_;
  int depth_ = 0;
  int64_t nodes_ = 0;
};

template <typename Float>
bool ReadFloat(std::string_view digits, double& real) {
  Float value = 0;
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  real = value;
  return result.ec == std::errc();
}

}  // namespace

Term Finish(const Preterm& preterm, absl::FunctionRef<void(Head&, const Span&)> settle) {
  Finisher finisher(settle);
  finisher.CountUses(preterm, 0);
  return finisher.Build(preterm);
}

bool ReadLiteral(std::string_view digits, Scalar type, Head& literal) {
  if (type == Scalar::kF32) return ReadFloat<float>(digits, literal.real);
  if (type == Scalar::kF64) return ReadFloat<double>(digits, literal.real);
  if (IsHalf(type)) {
    double exact = 0;
    if (!ReadFloat<double>(digits, exact)) return false;
    literal.real = Rounded(type, exact);
    return std::fpclassify(literal.real) == std::fpclassify(exact);
  }
  if (type == Scalar::kU64) {
    uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, value);
    if (stop != end || error != std::errc()) return false;
    literal.integer = static_cast<int64_t>(value);
    return true;
  }
  const std::optional<int64_t> value = syntax::IntegerOf(digits);
  if (!value || type == Scalar::kBool) return false;
  literal.integer = *value;
  return Convert(Scalar::kI64, type, {.integer = *value}).integer == *value;
}

}  // namespace sketchsat::elaborate
