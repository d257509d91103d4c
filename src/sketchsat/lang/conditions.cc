#include "sketchsat/lang/conditions.h"

#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/condition_finder.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat {

absl::StatusOr<std::vector<Condition>> SizeConditions(const Term& term,
                                                      std::vector<Condition> known) {
  return Catching([&] { return ConditionFinder(term, std::move(known)).Find(); });
}

absl::Status CheckSizeNames(const Program& program, const SizeValues& values) {
  for (const auto& [name, value] : values) {
    if (value < 0) return ErrorAt({}, "the size " + Quoted(name) + " is negative");
    if (std::ranges::count(program.sizes, name) > 0) continue;
    return ErrorAt(
        {}, absl::StrCat(program.name, " has no size ", Quoted(name), "; it has ",
                         program.sizes.empty() ? "none" : absl::StrJoin(program.sizes, ", ")));
  }
  return absl::OkStatus();
}

absl::Status CheckSizes(const Program& program, const SizeValues& values) {
  for (const std::string& name : program.sizes) {
    const auto value = values.find(name);
    if (value == values.end() || value->second < 0) {
      return ErrorAt({}, "the size " + Quoted(name) +
                             (value == values.end() ? " has no value" : " is negative"));
    }
  }
  for (const auto& [size, reason] : program.conditions) {
    if (ValueOf(size, values).value_or(-1) >= 0) continue;
    std::set<std::string> names;
    size.ForEachLeaf([&](const Atom& leaf) { names.insert(leaf.name); });
    std::string given;
    for (const std::string& name : names) {
      const auto value = values.find(name);
      if (value != values.end())
        given += (given.empty() ? "with " : ", ") + name + "=" + std::to_string(value->second);
    }
    return ErrorAt({}, "the sizes break a condition: " + reason,
                   given + (given.empty() ? "" : ", ") + ConditionText(size) + " does not hold");
  }
  return absl::OkStatus();
}

std::string ConditionText(const Size& size) {
  return ConditionText(size, [](const Atom& leaf) { return Size::Of(leaf).ToString(); });
}

std::string ConditionText(const Size& size, absl::FunctionRef<std::string(const Atom&)> leaf) {
  if (const Atom* atom = size.atom(); atom != nullptr && atom->kind == Atom::Kind::kMax) {
    std::string text;
    for (const Size& operand : atom->operands)
      text += (text.empty() ? "" : " || ") + ConditionText(operand, leaf);
    return text;
  }
  Size more = std::max<int64_t>(size.constant_part(), 0);
  for (const Monomial& monomial : size.monomials()) {
    if (monomial.coefficient > 0) more = more + monomial.ToSize();
  }
  const Size less = more - size;
  if (!more.constant() || less.constant())
    return more.ToString(leaf) + " >= " + less.ToString(leaf);
  return less.ToString(leaf) +
         (more == 0 && less.atom() != nullptr && less.atom()->kind == Atom::Kind::kMod ? " == "
                                                                                       : " <= ") +
         more.ToString(leaf);
}

}  // namespace sketchsat
