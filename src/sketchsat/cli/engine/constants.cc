#include "sketchsat/cli/engine/constants.h"

#include <cstdint>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace sketchsat::cli {
namespace {

using Value = std::optional<Constant>;

Value Calculated(std::string_view op, const Fraction& a, const Fraction& b) {
  if (op == "+") return IfShort(a + b);
  if (op == "-") return IfShort(a - b);
  if (op == "*") return IfShort(a * b);
  if (op == "/" && b.numerator() != 0) return IfShort(a / b);
  if (op == "==" || op == "!=") return (a == b) == (op == "==");
  if (op == "<" || op == ">=") return (a < b) == (op == "<");
  if (op == ">" || op == "<=") return (b < a) == (op == ">");
  return std::nullopt;
}

template <typename Type>
const Type* As(const Value& value) {
  return value ? std::get_if<Type>(&*value) : nullptr;
}

bool IsTruth(const Value& value, bool truth) {
  return As<bool>(value) != nullptr && *As<bool>(value) == truth;
}

Value Folded(std::string_view op, const Value& a) {
  if (const auto* number = As<Fraction>(a); number != nullptr && op == "-") return -*number;
  if (const auto* truth = As<bool>(a); truth != nullptr && op == "!") return !*truth;
  return std::nullopt;
}

Value Folded(std::string_view op, const Value& a, const Value& b) {
  if (op == "&&" || op == "||") {
    const bool decides = op == "||";
    if (IsTruth(a, decides) || IsTruth(b, decides)) return decides;
    return IsTruth(a, !decides) && IsTruth(b, !decides) ? a : std::nullopt;
  }
  const auto* left = As<Fraction>(a);
  const auto* right = As<Fraction>(b);
  return left != nullptr && right != nullptr ? Calculated(op, *left, *right) : std::nullopt;
}

std::string Digits(boost::int128_type part) { return absl::StrCat(static_cast<int64_t>(part)); }

std::string Spelled(const Constant& value) {
  if (const bool* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
  const auto& number = std::get<Fraction>(value);
  return Digits(number.numerator()) +
         (number.denominator() == 1 ? "" : " / " + Digits(number.denominator()));
}

}  // namespace

Source Constants::Rules() {
  return {"<constants>", R"(
    rule equalToItself: ?a == ?a => true
    rule atMostItself: ?a <= ?a => true
    rule atLeastItself: ?a >= ?a => true
    rule notOtherThanItself: ?a != ?a => false
    rule notBelowItself: ?a < ?a => false
    rule notAboveItself: ?a > ?a => false)"};
}

bool Constants::IsTrue(egraph::ClassId canonical) const {
  return IsTruth((*this)[canonical].value, true);
}

bool Constants::PassesTest(const std::string& test, const egraph::Node& node) const {
  const Known& first = (*this)[node[0]];
  if (node.arity() == 1) {
    return (test == "isNumber" && As<Fraction>(first.value) != nullptr) ||
           (test == "isName" && first.name);
  }
  const Known& second = (*this)[node[1]];
  return test == "differentNames" && node.arity() == 2 && first.name && second.name &&
         first.name != second.name;
}

Known Constants::Make(const egraph::EGraph& /*graph*/, egraph::NodeId /*id*/,
                      const egraph::Node& node) {
  using Kind = UntypedLanguage::Kind;
  const auto& [kind, text, arity] = language_.symbols()[node.payload()];
  if (kind == Kind::kNumber) return {ReadDecimal(text)};
  if (kind == Kind::kName && (text == "true" || text == "false")) return {text == "true"};
  if (kind == Kind::kName) return {.name = node.payload()};
  if (kind == Kind::kCall && arity > 0 && PassesTest(text, node)) return {true};
  if (kind != Kind::kOperator) return {};
  const Value& first = (*this)[node[0]].value;
  return {arity == 1 ? Folded(text, first) : Folded(text, first, (*this)[node[1]].value)};
}

bool Constants::Join(Known& into, const Known& from) {
  if (into.value && from.value && into.value != from.value && !contradiction_) {
    contradiction_ = Spelled(*into.value) + " = " + Spelled(*from.value);
  }
  const bool changes = (!into.value && from.value) || (!into.name && from.name);
  if (!into.value) into.value = from.value;
  if (!into.name) into.name = from.name;
  return changes;
}

void Constants::Modify(egraph::EGraph& graph, egraph::ClassId id) {
  using Kind = UntypedLanguage::Kind;
  const Value value = (*this)[id].value;
  if (!value || contradiction_) return;
  const auto equate = [&](egraph::ClassId term) { graph.Merge(id, term, "foldConstants"); };
  const auto* number = As<Fraction>(value);
  if (number == nullptr) {
    equate(language_.Add(graph, Kind::kName, Spelled(*value)));
    return;
  }
  // Both 0.5 and 1 / 2 are added, so that a rule may be written with either.
  const auto with_sign = [&](const std::string& digits) {
    const egraph::ClassId size = language_.Add(graph, Kind::kNumber, digits);
    return number->numerator() < 0 ? language_.Add(graph, Kind::kOperator, "-", {size}) : size;
  };
  const Fraction size = abs(*number);
  if (const std::optional<std::string> digits = AsDecimal(size)) equate(with_sign(*digits));
  if (size.denominator() == 1) return;
  const egraph::ClassId above = with_sign(Digits(size.numerator()));
  const egraph::ClassId below = language_.Add(graph, Kind::kNumber, Digits(size.denominator()));
  equate(language_.Add(graph, Kind::kOperator, "/", {above, below}));
}

}  // namespace sketchsat::cli
