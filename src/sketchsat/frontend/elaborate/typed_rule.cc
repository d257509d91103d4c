#include "sketchsat/frontend/typed_rule.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sketchsat/frontend/elaborate/elaborator.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace elaborate {
namespace {

using syntax::Expr;

struct PretermPremise {
  std::string predicate;
  std::vector<const Preterm*> arguments;
  Span place;
};

// The unknowns of one direction of a rule, numbered from 0 in the order in which they are met.
class Numbering {
 public:
  Numbering(Unifier& unifier, const Holes& holes, TypedRule& rule)
      : unifier_(unifier), holes_(holes), rule_(rule) {}

  void AddParameter(const Size& unknown, const std::string& name) {
    sizes_.push_back(unknown.atom()->id);
    rule_.size_names.push_back(name);
    ++rule_.parameters;
  }

  Size Renumbered(const Size& size) {
    return unifier_.Resolve(size).Substitute([&](const Atom& leaf) -> std::optional<Size> {
      if (leaf.kind != Atom::Kind::kUnknown) return std::nullopt;
      const int32_t number = Number(sizes_, leaf.id);
      if (number == std::ssize(rule_.size_names)) {
        rule_.size_names.push_back(NameOf(holes_.sizes, "n", number, [&](const Size& named) {
          return unifier_.Resolve(named) == Size::Of(leaf);
        }));
      }
      return Size::Unknown(number);
    });
  }

  Type Renumbered(const Type& type) {
    if (type.is_scalar()) return type;
    if (type.kind() == Type::Kind::kUnknown) {
      const int32_t number = Number(types_, type.unknown());
      if (number == std::ssize(rule_.type_names)) {
        rule_.type_classes.push_back(unifier_.ClassOf(type).value_or(TypeClass::kData));
        rule_.type_names.push_back(NameOf(holes_.types, "t", number, [&](const Type& named) {
          return unifier_.Outermost(named) == type;
        }));
      }
      return Type::Unknown(number);
    }
    const Size length = type.is_array() ? Renumbered(type.length()) : 0;
    const Type first = Renumbered(type.first());
    if (type.is_array()) return Type::Array(length, first);
    const Type second = Renumbered(type.second());
    return type.is_pair() ? Type::Pair(first, second) : Type::Function(first, second);
  }

  bool Has(const Type& unknown) const { return std::ranges::count(types_, unknown.unknown()) > 0; }

  Term Finished(const Preterm& preterm) {
    return Finish(preterm, [&](Head& head, const Span& place) {
      for (Size& size : head.sizes) size = Renumbered(size);
      head.type = Renumbered(unifier_.Resolve(head.type, place));
    });
  }

 private:
  static int32_t Number(std::vector<int32_t>& ids, int32_t id) {
    const auto number = static_cast<int32_t>(std::ranges::find(ids, id) - ids.begin());
    if (number == std::ssize(ids)) ids.push_back(id);
    return number;
  }

  template <typename Named, typename Test>
  std::string NameOf(const Named& named, const char* prefix, int number, const Test& is_it) const {
    for (const auto& [name, value] : named) {
      if (is_it(value)) return name;
    }
    std::string name = prefix + std::to_string(number);
    while (holes_.terms.contains(name) || holes_.sizes.contains(name) ||
           holes_.types.contains(name))
      name += "_";
    return name;
  }

  Unifier& unifier_;
  const Holes& holes_;
  TypedRule& rule_;
  std::vector<int32_t> sizes_;
  std::vector<int32_t> types_;
};

class RuleTyper {
 public:
  // `sizes` names the pattern variables that are known to stand for sizes.
  RuleTyper(const syntax::Rule& rule, const Definitions& definitions,
            const std::vector<std::string>& sizes)
      : rule_(rule), definitions_(definitions), elaborator_(definitions, &holes_) {
    const Env* env = elaborator_.Scope(nullptr);
    for (const auto& [name, place] : rule.parameters) {
      parameters_.push_back(unifier().NewSize(place, true));
      env = elaborator_.Declare(env, name, elaborator_.SizeValue(parameters_.back(), place));
    }
    for (const std::string& name : sizes) holes_.sizes[name] = unifier().NewSize(rule.name.place);
    ReadSides(env);
    for (const Expr& condition : rule.conditions) premises_.push_back(ReadPremise(condition, env));
  }

  std::vector<std::string> SizeHoles() const {
    std::vector<std::string> names;
    names.reserve(holes_.sizes.size());
    for (const auto& [name, size] : holes_.sizes) names.push_back(name);
    return names;
  }

  std::vector<TypedRule> Directions() {
    for (const auto& [name, type] : holes_.types) {
      if (holes_.terms.contains(name) || holes_.sizes.contains(name)) {
        Refuse(rule_.name.place, "'?" + name + "' stands for a type and for something else",
               "use two names");
      }
    }
    std::vector<TypedRule> rules = {Direction(false)};
    if (rule_.both_ways) rules.push_back(Direction(true));
    return rules;
  }

 private:
  Unifier& unifier() { return elaborator_.unifier(); }

  [[noreturn]] void Refuse(const Span& place, const std::string& message,
                           std::string_view fix) const {
    Fail(place, "in the rule " + Quoted(rule_.name.text) + ", " + message, fix);
  }

  // Sides that are functions are applied to new variables until they are data.
  void ReadSides(const Env* env) {
    const auto side = [&](const Expr& expr, const std::vector<Value>& arguments) {
      return elaborator_.Block([&] {
        return elaborator_.Apply(elaborator_.Evaluate(expr, env), arguments, expr.place);
      });
    };
    for (std::vector<Value> arguments;;) {
      const Value left = side(rule_.left, arguments);
      const Value right = side(rule_.right, arguments);
      const bool is_function = elaborator_.IsFunction(left) || elaborator_.IsFunction(right);
      const auto differ = [&] {
        Refuse(rule_.right.place,
               "the sides differ in type: the left is " + elaborator_.Describe(left) +
                   " and the right is " + elaborator_.Describe(right),
               "both sides of a rule have one type");
      };
      if (!is_function) {
        sides_ = {elaborator_.Data(left, rule_.left.place, "a side of a rule"),
                  elaborator_.Data(right, rule_.right.place, "a side of a rule")};
        if (!unifier().Unify(sides_[0]->type, sides_[1]->type, rule_.right.place)) differ();
        return;
      }
      if (!MayBeFunction(left) || !MayBeFunction(right) || arguments.size() > limits::kRank)
        differ();
      const Expr hole{.kind = Expr::Kind::kHole,
                      .text = "_" + std::to_string(arguments.size() + 1),
                      .place = rule_.left.place};
      arguments.push_back(elaborator_.Evaluate(hole, env));
    }
  }

  bool MayBeFunction(Value value) {
    if (value.preterm == nullptr || elaborator_.IsFunction(value))
      return elaborator_.IsFunction(value);
    const Type type = unifier().Outermost(value.preterm->type);
    return type.kind() == Type::Kind::kUnknown && !unifier().ClassOf(type);
  }

  PretermPremise ReadPremise(const Expr& condition, const Env* env) {
    const auto read = [&](const Expr& expr) {
      return elaborator_
          .Block(
              [&] { return Value{elaborator_.Reify(elaborator_.Evaluate(expr, env), expr.place)}; })
          .preterm;
    };
    PretermPremise premise{.predicate = "", .arguments = {}, .place = condition.place};
    if (condition.kind == Expr::Kind::kCall && condition.parts[0].kind == Expr::Kind::kName) {
      const std::string& name = condition.parts[0].text;
      if ((!IsPredefined(name) || IsLateName(name)) && definitions_.Find(name, nullptr) == nullptr)
        premise.predicate = name;
    }
    if (!premise.predicate.empty()) {
      for (const Expr& argument : std::span(condition.parts).subspan(1))
        premise.arguments.push_back(read(argument));
      return premise;
    }
    premise.arguments = {read(condition)};
    if (!unifier().Unify(premise.arguments[0]->type, Scalar::kBool, condition.place)) {
      Refuse(condition.place, "this condition is no bool",
             "write a comparison of sizes, or a predicate");
    }
    return premise;
  }

  TypedRule Direction(bool backwards) {
    TypedRule typed;
    typed.name = rule_.name.text;
    typed.place = rule_.name.place;
    const std::vector<Unifier::Equation> equations = unifier().Settle(nullptr);
    Numbering numbering(unifier(), holes_, typed);
    for (size_t i = 0; i < parameters_.size(); ++i)
      numbering.AddParameter(parameters_[i], rule_.parameters[i].text);
    typed.left = numbering.Finished(*sides_[backwards ? 1 : 0]);
    for (const auto& [zero, place] : equations) {
      if (zero.constant())
        Refuse(place, "the sizes here do not match", "both sides of a rule have one type");
      typed.equations.push_back(numbering.Renumbered(zero));
    }
    const size_t bound_sizes = typed.size_names.size();
    const size_t bound_types = typed.type_names.size();
    const auto is_new_hole = [&](const Term& part) {
      return part->op == Op::kHole &&
             std::ranges::count(typed.holes, part->name, &Input::name) == 0;
    };
    Walk(typed.left, [&](const Term& part) {
      if (is_new_hole(part)) typed.holes.push_back({part->name, part->type});
      return true;
    });

    const std::string where =
        backwards ? "the right side, which '<=>' also matches" : "the left side";
    const auto finish = [&](const Preterm& preterm) {
      DefaultLiterals(preterm, numbering);
      Term term = numbering.Finished(preterm);
      Walk(term, [&](const Term& part) {
        if (is_new_hole(part)) {
          Refuse(part->place, "'?" + part->name + "' is not bound by " + where,
                 "use only the variables that are matched");
        }
        return true;
      });
      if (typed.size_names.size() > bound_sizes) {
        Refuse(preterm.place,
               "the size '?" + typed.size_names.back() + "' is not bound by " + where,
               "make it a parameter, without the '?': rule " + typed.name + "(s): ...");
      }
      if (typed.type_names.size() > bound_types) {
        Refuse(preterm.place, "a type here is not fixed by " + where, "state it: (e :: f32)");
      }
      return term;
    };
    typed.right = finish(*sides_[backwards ? 0 : 1]);
    for (const auto& [predicate, arguments, place] : premises_) {
      typed.premises.push_back({predicate, {}, place});
      for (const Preterm* argument : arguments)
        typed.premises.back().arguments.push_back(finish(*argument));
    }
    return typed;
  }

  // Gives the literals whose types the matched side leaves open the types that a program would.
  void DefaultLiterals(const Preterm& preterm, const Numbering& numbering) {
    Finish(preterm, [&](Head& head, const Span& place) {
      const Type type = unifier().Outermost(head.type);
      if (head.op == Op::kLiteral && !type.is_scalar() && !numbering.Has(type)) {
        unifier().Unify(type, unifier().DefaultOf(type), place);
      }
    });
  }

  const syntax::Rule& rule_;
  const Definitions& definitions_;
  Holes holes_;
  Elaborator elaborator_;
  std::vector<Size> parameters_;
  std::array<const Preterm*, 2> sides_{};
  std::vector<PretermPremise> premises_;
};

}  // namespace
}  // namespace elaborate

absl::StatusOr<std::vector<TypedRule>> TypeRule(const syntax::Rule& rule,
                                                std::span<const syntax::Def> defs) {
  return Catching([&] {
    const elaborate::Definitions definitions(defs);
    elaborate::RuleTyper first(rule, definitions, {});
    // A variable may be used as a number before its place shows that it is a size.
    const std::vector<std::string> sizes = first.SizeHoles();
    return sizes.empty() ? first.Directions()
                         : elaborate::RuleTyper(rule, definitions, sizes).Directions();
  });
}

}  // namespace sketchsat
