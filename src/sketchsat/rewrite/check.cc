#include "sketchsat/rewrite/check.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/interpret/compare.h"
#include "sketchsat/interpret/random_arguments.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/normalize.h"
#include "sketchsat/rewrite/text/premises.h"
#include "sketchsat/rewrite/text/unknowns.h"

namespace sketchsat {
namespace {

// Most draws break a condition of the rule, and are cheap.
constexpr int kDrawsPerInstance = 100;
constexpr int64_t kLargestElements = 20'000;

using Values = std::map<std::string, Term>;

// Null if the sizes do not fit.
Term Instantiate(const Term& pattern, const Unknowns& unknowns) {
  std::optional<Head> head = unknowns.Instantiate(*pattern);
  if (!head) return nullptr;
  std::vector<Term> args;
  for (const Term& arg : pattern->args) {
    if (!args.emplace_back(Instantiate(arg, unknowns))) return nullptr;
  }
  return MakeTerm(*std::move(head), std::move(args));
}

Term Fill(const Term& term, const Values& values) {
  Fresh fresh(term);
  const auto fill = [&](const auto& self, const Term& part) -> Term {
    const auto value = part->op == Op::kHole ? values.find(part->name) : values.end();
    if (value != values.end()) return Substitute(value->second, {}, fresh);
    return MapArgs(part, [&](const Term& arg) { return self(self, arg); });
  };
  return Normalize(fill(fill, term));
}

int64_t Elements(const Type& type) {
  if (type.is_scalar()) return 1;
  if (!type.is_array()) return Elements(type.first()) + Elements(type.second());
  const int64_t length = std::clamp<int64_t>(type.length().constant_part(), 1, kLargestElements);
  return std::min(length * Elements(type.element()), kLargestElements + 1);
}

class Checker {
 public:
  Checker(const TextRule& rule, uint64_t seed) : rule_(rule), typed_(rule.typed), random_(seed) {
    for (const Term& side : {typed_.left, typed_.right}) {
      Walk(side, [&](const Term& term) {
        for (const Size& size : term->sizes) NoteConstants(size);
        for (const Size& size : term->type.shape()) NoteConstants(size);
        if (IsOverArrays(term->op) && term->loop.associative && side == typed_.left) {
          Constrain(term->args[0]);
          promised_ = constrained_;
        }
        return true;
      });
    }
    for (const Premise& premise : typed_.premises) {
      for (const Term& argument : premise.arguments) Constrain(argument);
    }
  }

  // Draws an instance whose sizes are at most about `largest`. Nothing if it breaks a condition;
  // else its counterexample, which is empty if the sides agree.
  std::optional<std::string> Try(int64_t largest) {
    std::string choices;
    const Unknowns unknowns = DrawUnknowns(largest, choices);
    const auto is_zero = [&](const Size& size) { return unknowns.Instantiate(size) == Size(0); };
    if (!std::ranges::all_of(typed_.equations, is_zero)) return std::nullopt;
    Term left = Instantiate(typed_.left, unknowns);
    Term right = Instantiate(typed_.right, unknowns);
    const auto is_large = [](const Node& node) { return Elements(node.type) > kLargestElements; };
    if (!left || !right || Any(left, is_large) || Any(right, is_large)) return std::nullopt;

    Values values;
    std::vector<Input> inputs;
    for (const Input& hole : typed_.holes) {
      const std::optional<Type> type = unknowns.Instantiate(hole.type);
      if (!type) return std::nullopt;
      if (const Term value =
              constrained_.contains(hole.name) ? DrawTerm(hole.name, *type) : nullptr) {
        values[hole.name] = value;
        absl::StrAppend(&choices, "  ?", hole.name, " = ", PrintTerm(value), "\n");
      }
      inputs.push_back({hole.name, *type});
    }
    if (!PremisesHold(unknowns, values)) return std::nullopt;
    left = Fill(left, values);
    right = Fill(right, values);
    std::erase_if(inputs, [&](const Input& input) {
      return !Any(left, [&](const Node& n) { return n.op == Op::kHole && n.name == input.name; });
    });
    std::optional<std::string> difference = Compare(left, right, inputs);
    return difference && !difference->empty() ? choices + *difference : difference;
  }

 private:
  int64_t Below(size_t count) { return static_cast<int64_t>(random_() % count); }

  void NoteConstants(const Size& size) {
    const int64_t constant = std::abs(size.constant_part());
    if (constant > 1 && constant < kLargestElements) constants_.push_back(constant);
  }

  // A hole that a condition looks at needs a term that can meet it, rather than random data.
  void Constrain(const Term& term) {
    Walk(term, [&](const Term& part) {
      if (part->op == Op::kHole) constrained_.insert(part->name);
      return true;
    });
  }

  Unknowns DrawUnknowns(int64_t largest, std::string& choices) {
    Unknowns unknowns(typed_, {});
    for (size_t i = 0; i < typed_.size_names.size(); ++i) {
      // Little can go wrong with fewer than two elements, so larger sizes come up more often.
      const int64_t first = Below(largest + 1);
      int64_t size = std::max(first, Below(largest + 1));
      if (!constants_.empty() && Below(3) == 0) size *= constants_[Below(constants_.size())];
      if (!constants_.empty() && Below(4) == 0) size += constants_[Below(constants_.size())];
      if (std::cmp_less(i, typed_.parameters)) {
        size = std::max<int64_t>(size, 1);
        absl::StrAppend(&choices, "  ", typed_.size_names[i], " = ", size, "\n");
      }
      unknowns.SetSize(i, size);
    }
    // Conditions often need several types to be one, and small examples read best with scalars.
    const bool plain = largest < 3 || Below(2) == 0;
    const Type common = DrawType(TypeClass::kNumber);
    for (size_t i = 0; i < typed_.type_classes.size(); ++i) {
      const TypeClass type_class = typed_.type_classes[i];
      unknowns.SetType(i, plain && InClass(common, type_class) ? common : DrawType(type_class));
    }
    return unknowns;
  }

  Type DrawType(TypeClass type_class) {
    constexpr std::array kScalars = {Scalar::kI32, Scalar::kF32, Scalar::kI32, Scalar::kF64,
                                     Scalar::kU8,  Scalar::kI64, Scalar::kBool};
    const int64_t shape = type_class == TypeClass::kData ? Below(5) : 2;
    if (shape == 0) return Type::Array(1 + Below(3), DrawType(TypeClass::kScalar));
    if (shape == 1) return Type::Pair(DrawType(TypeClass::kScalar), DrawType(TypeClass::kScalar));
    for (;;) {
      Type scalar = kScalars[Below(kScalars.size())];
      if (InClass(scalar, type_class)) return scalar;
    }
  }

  // A term for a hole, in which the hole may stand again for random data; null for just that.
  Term DrawTerm(const std::string& name, const Type& type) {
    if (!promised_.contains(name) && Below(5) == 0) return nullptr;
    if (type.is_scalar()) {
      constexpr double kInfinity = std::numeric_limits<double>::infinity();
      constexpr std::array kValues = {0.0, 0.0, 0.0, 1.0, 1.0, 2.0, kInfinity, -kInfinity};
      const double value = kValues[Below(IsFloat(type.scalar()) ? 8 : 6)];
      return MakeLiteral(type.scalar(), type.scalar() == Scalar::kBool ? value != 0 : value);
    }
    if (type.is_array()) {
      const Term data = MakeTerm({.op = Op::kHole, .type = type, .name = name});
      return MakeOp(Op::kMap, {MakeLambda(0, type.element(), MakeVar(0, type.element())), data});
    }
    return type.is_function() && type.result().is_function() ? DrawOperator(type) : nullptr;
  }

  Term DrawOperator(const Type& type) {
    const Type& result = type.result().result();
    if (result != type.argument()) return nullptr;
    const Term a = MakeVar(0, result);
    const Term b = MakeVar(1, type.result().argument());
    Term body = b->type == result && Below(2) == 0 ? b : a;
    if (InClass(result, TypeClass::kNumber) && b->type.is_scalar()) {
      const Term operand = b->type == result ? b : MakeTerm({.op = Op::kCast, .type = result}, {b});
      constexpr std::array kOps = {Op::kAdd, Op::kAdd, Op::kMul, Op::kMin, Op::kMax};
      // Taking the first positive operand is associative, but not commutative.
      const Term positive = MakeOp(Op::kGt, {a, MakeInteger(result.scalar(), 0)});
      body = Below(3) == 0 ? MakeOp(Op::kIf, {positive, a, operand})
                           : MakeOp(kOps[Below(kOps.size())], {a, operand});
    }
    return MakeLambda(0, a->type, MakeLambda(1, b->type, body));
  }

  bool PremisesHold(const Unknowns& unknowns, const Values& values) const {
    for (size_t i = 0; i < typed_.premises.size(); ++i) {
      std::vector<Term> arguments;
      for (const Term& pattern : typed_.premises[i].arguments) {
        const Term argument = Instantiate(pattern, unknowns);
        if (!argument) return false;
        arguments.push_back(Fill(argument, values));
      }
      if (!Holds(rule_.predicates[i], arguments)) return false;
    }
    return true;
  }

  std::optional<std::string> Compare(const Term& left, const Term& right,
                                     std::span<const Input> inputs) {
    // A random function makes much of a difference in rounding, so it gets whole numbers.
    const auto is_function = [](const Input& input) { return input.type.is_function(); };
    const bool exact = std::ranges::any_of(inputs, is_function) || Below(2) == 0;
    const absl::StatusOr<Arguments> arguments =
        RandomArguments(inputs, {}, random_(), exact ? Numbers::kExact : Numbers::kAny);
    if (!arguments.ok() || BrokenPromise(left, *arguments)) return std::nullopt;
    const absl::StatusOr<Tensors> before = Interpret(left, *arguments);
    if (!before.ok()) return std::nullopt;
    const absl::StatusOr<Tensors> after = Interpret(right, *arguments);
    if (!after.ok()) {
      return absl::StrCat("  the left side is ", PrintTerm(left), ", of the type ",
                          left->type.ToString(),
                          "\n  the right side has no value: ", after.status().message(), "\n");
    }
    if (!NearlyEqual(*before, *after)) {
      return DescribeDifference(inputs, *arguments, "the left side", *before, "the right side",
                                *after, "?");
    }
    const Term broken = BrokenPromise(right, *arguments);
    if (!broken) return "";
    return absl::StrCat("  the right side has a `reduce` whose operator is not associative: ",
                        PrintTerm(broken), "\n");
  }

  // The operator of a `reduce` in `term` that is seen not to be associative, if there is one. An
  // operator that mentions variables around it cannot be run alone, and passes.
  Term BrokenPromise(const Term& term, const Arguments& arguments) {
    Term broken;
    Walk(term, [&](const Term& part) {
      if ((part->op == Op::kReduce || part->op == Op::kScan) && part->loop.associative &&
          !SeemsAssociative(part->args[0], arguments)) {
        broken = part->args[0];
      }
      return !broken;
    });
    return broken;
  }

  bool SeemsAssociative(const Term& op, Arguments arguments) {
    for (VarId outer = 0; outer < op->var; ++outer) {
      if (Mentions(op, outer)) return true;
    }
    const Type& type = op->type.argument();
    const std::array<Input, 3> operands = {{{"1", type}, {"2", type}, {"3", type}}};
    const auto x = [&](size_t i) {
      return MakeTerm({.op = Op::kHole, .type = type, .name = operands[i].name});
    };
    const auto call = [&](const Term& a, const Term& b) {
      return MakeOp(Op::kApply, {MakeOp(Op::kApply, {op, a}), b});
    };
    const Term from_left = Normalize(call(call(x(0), x(1)), x(2)));
    const Term from_right = Normalize(call(x(0), call(x(1), x(2))));
    for (int trial = 0; trial < 4; ++trial) {
      absl::StatusOr<Arguments> drawn = RandomArguments(operands, {}, random_(), Numbers::kExact);
      if (!drawn.ok()) return true;
      for (auto& [name, value] : drawn->data) arguments.data[name] = std::move(value);
      const absl::StatusOr<Tensors> a = Interpret(from_left, arguments);
      const absl::StatusOr<Tensors> b = Interpret(from_right, arguments);
      if (a.ok() && b.ok() && !NearlyEqual(*a, *b)) return false;
    }
    return true;
  }

  const TextRule& rule_;
  const TypedRule& typed_;
  std::mt19937_64 random_;
  std::vector<int64_t> constants_;  // that sizes may have to be multiples of
  std::set<std::string> constrained_;
  std::set<std::string> promised_;  // those of them that make up the operator of a `reduce`
};

}  // namespace

RuleCheck CheckRule(const TextRule& rule, int instances, uint64_t seed) {
  Checker checker(rule, seed);
  RuleCheck check;
  for (int draw = 0; draw < instances * kDrawsPerInstance && check.instances < instances; ++draw) {
    // Sizes grow as instances pass, and also if small ones do not meet the conditions.
    const int64_t largest = std::min(1 + check.instances * 6 / instances + draw / 500, 8);
    std::optional<std::string> outcome = checker.Try(largest);
    if (!outcome) continue;
    ++check.instances;
    check.counterexample = *std::move(outcome);
    if (!check.counterexample.empty()) break;
  }
  return check;
}

}  // namespace sketchsat
