#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sketchsat/frontend/elaborate/definitions.h"
#include "sketchsat/frontend/elaborate/preterm.h"
#include "sketchsat/frontend/elaborate/unifier.h"
#include "sketchsat/frontend/syntax.h"
#include "sketchsat/lang/facts.h"
#include "sketchsat/lang/primitives.h"

namespace sketchsat::elaborate {

struct Function;

// What an expression comes to: data, or something that exists only until it is applied. An input or
// a pattern variable that is a function is a preterm too.
struct Value {
  const Preterm* preterm = nullptr;
  const Function* function = nullptr;
};

// The local names in scope, innermost first. The outermost entry has no name.
struct Env {
  std::string_view name{};
  Value value{};
  const Env* outer = nullptr;
  const syntax::Def* def = nullptr;  // that the scope lies in
};

struct Function {
  enum class Kind : uint8_t {
    kLambda,       // `expr` in `env`
    kDef,          // `def`, given the arguments `parts` so far
    kPrimitive,    // `primitive`, likewise, to make a node with `head`
    kCast,         // to `head.type`
    kComposition,  // (first, second)
    kChoice,       // (condition, then, else)
    kTyped,        // (function) of `head.type`
    kCommutative,  // (function), with the promise that it commutes
    // These two cannot be applied, but like functions they leave no node of their own.
    kPair,   // (first, second), not both data
    kRange,  // of a loop: the sizes, axis and loop of `head`
  };

  Kind kind = Kind::kLambda;
  Span place{};
  std::vector<Value> parts{};
  const syntax::Expr* expr = nullptr;
  const Env* env = nullptr;
  const syntax::Def* def = nullptr;
  const Primitive* primitive = nullptr;
  Head head{};
};

// The pattern variables of a rule, by what they stand for.
struct Holes {
  std::map<std::string, const Preterm*, std::less<>> terms;
  std::map<std::string, Size, std::less<>> sizes;
  std::map<std::string, Type, std::less<>> types;
};

// Turns syntax into preterms by running it on symbolic values. A def or a lambda is expanded where
// it is applied and typed there, which makes it generic and leaves the result beta-normal; a
// function given to a primitive is run on a new variable, which makes the result eta-long.
class Elaborator {
 public:
  // With `holes` it reads a rule: pattern variables are allowed, and no argument is shared.
  explicit Elaborator(const Definitions& definitions, Holes* holes = nullptr)
      : definitions_(definitions), holes_(holes) {}

  Unifier& unifier() { return unifier_; }
  std::vector<Need>& needs() { return needs_; }

  // elaborator.cc: the calculus.
  const Env* Scope(const syntax::Def* def);
  const Env* Declare(const Env* env, std::string_view name, Value value);
  Value Evaluate(const syntax::Expr& expr, const Env* env);
  Value Apply(Value function, std::span<const Value> arguments, const Span& place);
  Value Annotate(Value value, const Type& type, const Span& place);
  bool IsFunction(Value value);
  std::string Describe(Value value);
  // `value` as data, or an error that says that `user` needs data.
  const Preterm* Data(Value value, const Span& place, std::string_view user);
  // `value` as a preterm; a function as lambdas.
  const Preterm* Reify(Value value, const Span& place);
  Preterm& NewPreterm(Op op, Type type, std::vector<const Preterm*> args, const Span& place);
  // Runs `body`, and if that gives data, puts the bindings that it made around it.
  Value Block(absl::FunctionRef<Value()> body);

  // sizes.cc: sizes and types.
  Type EvaluateType(const syntax::Expr& type, const Env* env);
  Value SizeValue(const Size& size, const Span& place);

 private:
  enum class Slash : uint8_t { kExact, kTruncates };
  class Signature;

  void Step(const Span& place);
  const Preterm* Complete(Preterm& preterm, const Span& place);
  Function& NewFunction(Function::Kind kind, const Span& place, std::vector<Value> parts = {});
  Value Name(const syntax::Expr& name, const Env* env);
  Value Hole(const syntax::Expr& hole);
  Value Number(std::string digits, const Span& place);
  Value Call(const syntax::Expr& call, const Env* env);
  Value Operator(const syntax::Expr& expr, const Env* env);
  Value Logic(const syntax::Expr& expr, const Env* env);
  Value Let(const syntax::Expr& let, const Env* env);
  Value If(const syntax::Expr& choice, const Env* env);
  Value Choose(const Preterm* condition, Value yes, Value no, const Span& place);
  Value Pair(Value first, Value second, const Span& place);
  Value Array(const syntax::Expr& array, const Env* env);
  Value Index(const syntax::Expr& index, const Env* env);
  Value Read(Value array, const Type& element, Value at, const syntax::Expr& index);
  // A rule keeps only the names in its own text, where they link the binders of its two sides.
  bool KeepsNames(const Env* env) const {
    return holes_ == nullptr || (env != nullptr && env->def == nullptr);
  }
  Value Bind(Value value, bool is_written, std::string_view name = {});
  Value Share(Value value);
  const Env* Match(const syntax::Expr& pattern, Value value, const Env* env, bool is_let);
  Value ApplyOnce(const Function& function, Value argument, const Span& place);
  Value ApplyPreterm(const Preterm* function, Value argument, const Span& place);
  Value Expand(const syntax::Def& def, std::span<const Value> arguments, const Span& place);

  // primitive_calls.cc
  Function& PrimitiveValue(const Primitive& primitive, const Span& place);
  Value CallPrimitive(const Function& call, std::span<const Value> arguments);
  bool HasOneType(Value start, Value array, const Span& place);
  Value CallNode(const Function& call, std::span<const Value> arguments);
  Value CallIndexLoop(const Function& call, std::span<const Value> arguments);
  Type ResultOfLoop(const Head& loop, const Preterm& body, const Span& place);
  Value CallModifier(const Function& call, std::span<const Value> arguments);
  Value Cast(Scalar type, Value value, const Span& place);
  Value Half(Op op, Value pair, const Span& place);
  Function& Range(Value value, const Span& place);
  std::string ParameterName(Value value, size_t number) const;
  const Preterm* Variable(Type type, const Span& place);
  const Preterm* Lambda(Value function, std::span<const Preterm* const> parameters,
                        const Function& call);
  [[noreturn]] void Mismatch(const Function& call, size_t argument, std::string_view wanted,
                             Value given);
  void CheckPadValue(const Preterm& value, const Preterm* array);
  [[noreturn]] void StepMismatch(const Function& call, const Type& start, const Preterm& step);

  // ranges.cc: reduceRange and pick.
  Value CallReduceRange(const Function& call, std::span<const Value> arguments);
  Value FoldOver(Head range, const Function& call, std::span<const Value> arguments,
                 absl::FunctionRef<Value(const Size&)> position, const Size& first = 0);
  Value FoldBetween(const Size& low, const Size& high, const Function& call,
                    std::span<const Value> arguments);
  Value CallPick(const Function& call, std::span<const Value> arguments);
  Value Pick(const Size& length, const Preterm* position, const Span& place,
             absl::FunctionRef<const Preterm*(VarId)> lambda);
  const Preterm* Binder(VarId var, const Type& type, const Preterm* body, std::string name = {});
  // `op` without the promise that it commutes, which goes to `loop`.
  static Value Unwrapped(Value op, LoopInfo& loop);

  // sizes.cc
  std::optional<Size> AffineValue(const Preterm& preterm);
  Size SizeOf(const Preterm& preterm, Slash slash = Slash::kExact);
  Size UnwrappedSizeOf(const Preterm& preterm, Slash slash);
  Size Quotient(const Preterm& preterm, Slash slash);
  Size Divisor(const Preterm& preterm, Slash slash = Slash::kExact);
  Size IndexOf(Value value, const Span& place);
  Size ExtentOf(Value value, const Span& place);
  int Constant(Value value, int most, const Span& place);
  Size Truth(const Preterm& condition);
  void Require(const Preterm& condition);
  Size SizeHole(const std::string& name, const Span& place);
  Size Rounded(Atom::Kind kind, const Preterm& dividend, const Preterm& divisor);
  Size Limit(const Size& wanted, const Size& span) const;
  Facts LoopFacts() const;
  std::optional<Value> CallOnSizes(const Function& call, std::span<const Value> arguments);

  const Definitions& definitions_;
  Holes* holes_;
  Unifier unifier_;
  std::vector<Need> needs_;

  std::deque<Preterm> preterms_;
  std::deque<Function> functions_;
  std::deque<Env> envs_;
  std::deque<Binding> bindings_;

  std::vector<Binding*> pending_;              // of the blocks that are open
  std::vector<std::pair<VarId, Size>> loops_;  // that are open, with their trip counts
  Fresh fresh_;
  int depth_ = 0;
  int expanding_ = 0;  // defs
  int64_t steps_ = 0;
  bool in_length_ = false;  // of an array type
};

}  // namespace sketchsat::elaborate
