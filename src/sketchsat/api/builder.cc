#include "sketchsat/builder.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/syntax.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::build {

using Kind = syntax::Expr::Kind;

// A node of syntax whose parts are shared. One with an error has no parts.
struct Tree {
  Kind kind = Kind::kAny;
  std::string text{};
  std::vector<Expr> parts{};
  int height = 1;
  int64_t nodes = 1;
  absl::Status status{};

  static const Tree& Of(const Expr& expr) { return *expr.tree_; }
  static Expr Wrap(Tree tree) { return Expr(std::make_shared<const Tree>(std::move(tree))); }
};

namespace {

Expr Error(const std::string& message) {
  return Tree::Wrap({.status = absl::InvalidArgumentError(message)});
}

Expr Make(Kind kind, std::vector<Expr> parts, std::string text = "") {
  Tree tree{kind, std::move(text), std::move(parts)};
  for (const Expr& part : tree.parts) {
    if (!Tree::Of(part).status.ok()) return part;
    tree.height = std::max(tree.height, Tree::Of(part).height + 1);
    tree.nodes += Tree::Of(part).nodes;
  }
  if (tree.height > limits::kNesting) {
    return Error(absl::StrCat("an expression is over the limit of ", limits::kNesting, " levels"));
  }
  if (tree.nodes > limits::kTermNodes) {
    return Error(absl::StrCat("an expression is over the limit of ", limits::kTermNodes,
                              " nodes; share its parts with Let"));
  }
  return Tree::Wrap(std::move(tree));
}

// The language has no negative literals.
Expr Number(std::string text) {
  if (text.starts_with('-')) return Operator("-", {Number(text.substr(1))});
  return text == "inf" ? Name(text) : Make(Kind::kNumber, {}, std::move(text));
}

Expr Real(double value) {
  if (std::isnan(value)) return Error("NaN is no literal");
  const std::string text = absl::StrFormat("%.17g", value);
  return Number(text.find_first_of(".ei") == std::string::npos ? text + ".0" : text);
}

absl::StatusOr<syntax::Expr> ToSyntax(const Expr& expr) {
  const Tree& tree = Tree::Of(expr);
  SKETCHSAT_RETURN_IF_ERROR(tree.status);
  syntax::Expr result{.kind = tree.kind, .text = tree.text, .height = tree.height};
  for (const Expr& part : tree.parts) result.parts.push_back(*ToSyntax(part));
  return result;
}

absl::StatusOr<syntax::Name> ToName(const std::string& name) {
  SKETCHSAT_RETURN_IF_ERROR(Tree::Of(Name(name)).status);
  return syntax::Name{name, {}};
}

}  // namespace

Expr::Expr(double value) : Expr(Real(value)) {}
Expr Expr::Integer(int64_t value) { return Number(absl::StrCat(value)); }
Expr Expr::Unsigned(uint64_t value) { return Number(absl::StrCat(value)); }
Expr Expr::operator[](const Expr& index) const { return Make(Kind::kIndex, {*this, index}); }

Expr Expr::Call(std::vector<Expr> arguments) const {
  std::vector<Expr> parts = tree_->kind == Kind::kCall ? tree_->parts : std::vector{*this};
  parts.insert(parts.end(), arguments.begin(), arguments.end());
  return Make(Kind::kCall, std::move(parts));
}

// Names reach the generated code, so they must be what the parser would take for one.
Expr Name(std::string name) {
  const absl::StatusOr<syntax::Expr> parsed = syntax::ParseExpression({"", name});
  if (parsed.ok() && parsed->Is(Kind::kName, name)) return Make(Kind::kName, {}, std::move(name));
  return Error("'" + absl::CEscape(name) + "' cannot be a name");
}

Expr Lambda(std::string variable, Expr body) {
  return Make(Kind::kLambda, {Name(std::move(variable)), std::move(body)});
}

Expr Let(std::string variable, Expr value, Expr body) {
  return Make(Kind::kLet, {Name(std::move(variable)), std::move(value), std::move(body)});
}

Expr If(Expr condition, Expr then, Expr otherwise) {
  return Make(Kind::kIf, {std::move(condition), std::move(then), std::move(otherwise)});
}

Expr Pair(Expr first, Expr second) {
  return Make(Kind::kPair, {std::move(first), std::move(second)});
}

Expr Array(std::vector<Expr> elements) {
  if (elements.empty()) return Error("an array needs an element");
  return Make(Kind::kArray, std::move(elements));
}

Expr ArrayOf(Expr length, Expr element) {
  return Make(Kind::kArrayType, {std::move(length), std::move(element)});
}

Expr Operator(std::string spelling, std::vector<Expr> operands) {
  const bool composes = spelling == ">>" && operands.size() == 2;
  const bool is_symbol = spelling.find_first_not_of("+-*/%<>=!&|") == std::string::npos;
  if (!composes && (!is_symbol || FindOperator(spelling, operands.size()) == nullptr)) {
    return Error(absl::StrCat("there is no operator '", absl::CEscape(spelling), "' of ",
                              operands.size(), " operands"));
  }
  return Make(Kind::kOperator, std::move(operands), std::move(spelling));
}

absl::StatusOr<Program> Define(const std::string& name, const std::vector<std::string>& sizes,
                               const std::vector<std::pair<std::string, Expr>>& parameters,
                               const Expr& body) {
  std::vector<syntax::Def> defs(1);
  syntax::Def& def = defs.front();
  SKETCHSAT_ASSIGN_OR_RETURN(def.name, ToName(name));
  for (const std::string& size : sizes) {
    SKETCHSAT_ASSIGN_OR_RETURN(def.sizes.emplace_back(), ToName(size));
  }
  for (const auto& [parameter_name, type] : parameters) {
    syntax::Parameter& parameter = def.parameters.emplace_back();
    SKETCHSAT_ASSIGN_OR_RETURN(parameter.name, ToName(parameter_name));
    SKETCHSAT_ASSIGN_OR_RETURN(parameter.type, ToSyntax(type));
  }
  SKETCHSAT_ASSIGN_OR_RETURN(def.body, ToSyntax(body));
  return LoadProgram(defs);
}

}  // namespace sketchsat::build
