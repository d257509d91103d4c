#include "sketchsat/frontend/elaborate/draft.h"

#include <charconv>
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

  void CountUses(const Draft& draft, int loops) {
    const Level level(depth_, limits::kTermDepth, draft.place, kTermLevels);
    if (++nodes_ > limits::kTermNodes) {
      FailLimit(draft.place, limits::kTermNodes, "nodes in a term once its defs are expanded");
    }
    if (draft.op == Op::kVar) {
      for (Binding* binding : draft.bindings) binding->uses += binding->loops == loops ? 1 : 2;
      return;
    }
    for (Binding* binding : draft.bindings) {
      binding->loops = loops;
      binding->uses = 0;
    }
    for (const Draft* arg : draft.args) CountUses(*arg, loops + (draft.op == Op::kLambda ? 1 : 0));
    for (size_t i = draft.bindings.size(); i-- > 0;) {
      const Binding& binding = *draft.bindings[i];
      if (IsKept(binding) || binding.uses > 0) CountUses(*binding.value, loops);
    }
  }

  Term Build(const Draft& start) {
    const Draft* draft = &start;
    while (draft->op == Op::kVar && !draft->bindings.empty() && !IsKept(*draft->bindings[0])) {
      draft = draft->bindings[0]->value;
    }
    const Level level(depth_, limits::kTermDepth, draft->place, kTermLevels);
    if (draft->op == Op::kLet) return Lets(*draft, 0);
    std::vector<Term> args;
    args.reserve(draft->args.size());
    for (const Draft* arg : draft->args) args.push_back(Build(*arg));
    return Settled(*draft, std::move(args));
  }

 private:
  Term Lets(const Draft& draft, size_t next) {
    while (next < draft.bindings.size() && !IsKept(*draft.bindings[next])) ++next;
    if (next == draft.bindings.size()) return Build(*draft.args[0]);
    const Binding& binding = *draft.bindings[next];
    const Level level(depth_, limits::kTermDepth, binding.value->place, kTermLevels);
    Term value = Build(*binding.value);
    return MakeLet(binding.var, std::move(value), Lets(draft, next + 1), binding.name);
  }

  // Not inlined, so that the frames of the recursion hold no Head.
  [[gnu::noinline]] Term Settled(const Draft& draft, std::vector<Term> args) {
    Head head = draft;
    settle_(head, draft.place);
    if (!draft.digits.empty()) SetLiteral(draft, head);
    return MakeTerm(std::move(head), std::move(args), draft.place);
  }

  static void SetLiteral(const Draft& draft, Head& literal) {
    const bool is_known = literal.type.is_scalar();
    const Scalar type = is_known ? literal.type.scalar() : Scalar::kF64;
    if (!is_known) literal.integer = syntax::IntegerOf(draft.digits).value_or(0);
    if (ReadLiteral(draft.digits, type, literal)) return;
    Fail(draft.place, Quoted(draft.digits) + " does not fit in " + std::string(ScalarName(type)),
         IsFloat(type) ? "use f64, 0.0 or inf" : "work in a wider type, such as i64(...)");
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

Term Finish(const Draft& draft, absl::FunctionRef<void(Head&, const Span&)> settle) {
  Finisher finisher(settle);
  finisher.CountUses(draft, 0);
  return finisher.Build(draft);
}

bool ReadLiteral(std::string_view digits, Scalar type, Head& literal) {
  if (type == Scalar::kF32) return ReadFloat<float>(digits, literal.real);
  if (type == Scalar::kF64) return ReadFloat<double>(digits, literal.real);
  const std::optional<int64_t> value = syntax::IntegerOf(digits);
  if (!value || type == Scalar::kBool) return false;
  literal.integer = *value;
  return Convert(Scalar::kI64, type, {.integer = *value}).integer == *value;
}

}  // namespace sketchsat::elaborate
