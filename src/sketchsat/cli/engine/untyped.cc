#include "sketchsat/cli/engine/untyped.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/parse/expressions.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::cli {
namespace {

using Kind = syntax::Expr::Kind;
using Children = std::vector<uint32_t>;

// How tightly things bind, from `if` at 0. The binary operators lie between.
constexpr int kUnaryLevel = 8;
constexpr int kAtomLevel = 9;

int LevelOf(Kind kind, std::string_view text, size_t arity) {
  if (kind != Kind::kOperator) return kind == Kind::kIf ? 0 : kAtomLevel;
  return arity == 1 ? kUnaryLevel : syntax::Precedence(text);
}

absl::Status CheckFirstOrder(const syntax::Expr& expr) {
  constexpr std::array kAllowed = {Kind::kName,  Kind::kNumber, Kind::kCall, Kind::kOperator,
                                   Kind::kIndex, Kind::kIf,     Kind::kPair, Kind::kArray};
  if (expr.kind == Kind::kHole) {
    return ErrorAt(expr.place, "only a rule may have pattern variables",
                   "write a plain name or, in a sketch, `?`");
  }
  if (expr.kind == Kind::kAny) return ErrorAt(expr.place, "`?` stands for no particular term");
  if (std::ranges::count(kAllowed, expr.kind) == 0) {
    return ErrorAt(expr.place, "`saturate` knows no binders, types or loops",
                   "for programs, use `sketchsat opt` or `sketchsat prove`");
  }
  if (expr.kind == Kind::kCall && expr.parts.front().kind != Kind::kName) {
    return ErrorAt(expr.place, "in a first-order term, only a name can be called",
                   "make the call a symbol of its own, as in `apply(?f, ?x)`");
  }
  if (expr.parts.size() > egraph::kMaxArity) {
    return ErrorAt(expr.place, absl::StrCat("a node may have ", egraph::kMaxArity, " parts"));
  }
  return absl::OkStatus();
}

absl::Status CheckPlain(const syntax::Rule& rule, bool takes_conditions) {
  if (!rule.parameters.empty()) {
    return ErrorAt(rule.parameters.front().place, "a rule for `saturate` takes no parameters");
  }
  if (!rule.conditions.empty() && !takes_conditions) {
    return ErrorAt(rule.conditions.front().place,
                   "a condition cannot hold while numbers and comparisons mean nothing",
                   "add --fold-constants");
  }
  return absl::OkStatus();
}

// Operators only speed matching up, so symbols may share one when there are too many.
egraph::Operator OperatorOf(egraph::Payload payload) {
  return static_cast<egraph::Operator>(payload);
}

egraph::ClassId Instantiate(const egraph::Pattern& pattern, const egraph::Match& match,
                            egraph::EGraph& graph) {
  Children classes;
  for (const egraph::Pattern::Part& part : pattern.parts()) {
    Children children;
    for (const uint32_t child : part.children) children.push_back(classes[child]);
    classes.push_back(part.kind == egraph::Pattern::Part::Kind::kVariable
                          ? match.variables[part.value]
                          : graph.Add(part.op, part.value, children));
  }
  return classes.back();
}

}  // namespace

egraph::Payload UntypedLanguage::Intern(const Symbol& symbol) {
  const auto [found, added] = payloads_.try_emplace(symbol, symbols_.size());
  if (added) symbols_.push_back(symbol);
  return found->second;
}

egraph::ClassId UntypedLanguage::Add(egraph::EGraph& graph, Kind kind, std::string text,
                                     std::initializer_list<egraph::ClassId> children) {
  const egraph::Payload payload = Intern({kind, std::move(text), children.size()});
  return graph.Add(OperatorOf(payload), payload, children);
}

template <typename Read, typename Make>
absl::StatusOr<uint32_t> UntypedLanguage::ReadNode(const syntax::Expr& expr, Read read, Make make) {
  SKETCHSAT_RETURN_IF_ERROR(CheckFirstOrder(expr));
  const bool call = expr.kind == Kind::kCall;
  Children children;
  for (const syntax::Expr& part : std::span(expr.parts).subspan(call ? 1 : 0)) {
    SKETCHSAT_ASSIGN_OR_RETURN(children.emplace_back(), read(part));
  }
  const egraph::Payload payload =
      Intern({expr.kind, call ? expr.parts.front().text : expr.text, children.size()});
  return make(OperatorOf(payload), payload, std::move(children));
}

absl::StatusOr<uint32_t> UntypedLanguage::AddTerm(const syntax::Expr& expr, egraph::Expr& term) {
  return ReadNode(
      expr, [&](const syntax::Expr& part) { return AddTerm(part, term); },
      [&](egraph::Operator op, egraph::Payload payload, Children children) {
        return term.Add(op, payload, std::move(children));
      });
}

absl::StatusOr<uint32_t> UntypedLanguage::AddPattern(const syntax::Expr& expr, bool binds,
                                                     Variables& variables,
                                                     egraph::Pattern& pattern) {
  if (expr.kind == Kind::kHole || (expr.kind == Kind::kAny && binds)) {
    // No variable's name is a number.
    const std::string name = expr.kind == Kind::kHole ? expr.text : absl::StrCat(variables.size());
    if (!binds && !variables.contains(name)) {
      return ErrorAt(expr.place, "the other side of the rule does not bind `?" + name + "`");
    }
    return pattern.Variable(variables.try_emplace(name, variables.size()).first->second);
  }
  return ReadNode(
      expr, [&](const syntax::Expr& part) { return AddPattern(part, binds, variables, pattern); },
      [&](egraph::Operator op, egraph::Payload payload, Children children) {
        return pattern.Node(op, payload, std::move(children));
      });
}

absl::StatusOr<uint32_t> UntypedLanguage::AddSketch(const syntax::Expr& expr, bool exact,
                                                    egraph::Sketch& sketch) {
  const auto read = [&](const syntax::Expr& part) { return AddSketch(part, exact, sketch); };
  if (expr.kind == Kind::kAny) return sketch.Any();
  if (expr.kind == Kind::kEither) {
    Children parts;
    for (const syntax::Expr& part : expr.parts) {
      SKETCHSAT_ASSIGN_OR_RETURN(parts.emplace_back(), read(part));
    }
    return sketch.Either(std::move(parts));
  }
  if (expr.kind == Kind::kCall && expr.parts.front().Is(Kind::kName, "contains")) {
    if (expr.parts.size() != 2) return ErrorAt(expr.place, "`contains` takes one sketch");
    SKETCHSAT_ASSIGN_OR_RETURN(const uint32_t part, read(expr.parts.back()));
    return sketch.Contains(part);
  }
  return ReadNode(expr, read, [&](egraph::Operator op, egraph::Payload payload, Children parts) {
    const auto test = [payload](const egraph::Node& node) { return node.payload() == payload; };
    const uint32_t as_written = sketch.Node(op, test, parts);
    const bool commutes = expr.Is(Kind::kOperator, "+") || expr.Is(Kind::kOperator, "*");
    if (exact || !commutes) return as_written;
    return sketch.Either({as_written, sketch.Node(op, test, {parts[1], parts[0]})});
  });
}

absl::StatusOr<egraph::Rule> UntypedLanguage::MakeRule(std::string name, const syntax::Expr& left,
                                                       const syntax::Expr& right,
                                                       std::span<const syntax::Expr> conditions,
                                                       const Holds& holds) {
  Variables variables;
  egraph::Pattern from;
  egraph::Pattern to;
  SKETCHSAT_RETURN_IF_ERROR(AddPattern(left, true, variables, from).status());
  SKETCHSAT_RETURN_IF_ERROR(AddPattern(right, false, variables, to).status());
  if (conditions.empty()) return egraph::Rule::Rewrite(std::move(name), from, to);
  std::vector<egraph::Pattern> tests;
  for (const syntax::Expr& condition : conditions) {
    SKETCHSAT_RETURN_IF_ERROR(
        AddPattern(condition, false, variables, tests.emplace_back()).status());
  }
  // A match is seen in each iteration, as other rules may prove its conditions at any time.
  const auto apply = [=](egraph::EGraph& graph, const egraph::Match& match) {
    const auto passes = [&](const egraph::Pattern& test) {
      return holds(graph, Instantiate(test, match, graph));
    };
    if (std::ranges::all_of(tests, passes))
      graph.Merge(match.eclass, Instantiate(to, match, graph));
  };
  return egraph::Rule::Native(std::move(name), from, apply);
}

absl::StatusOr<egraph::Expr> UntypedLanguage::ReadTerm(Source source) {
  SKETCHSAT_ASSIGN_OR_RETURN(const syntax::Expr expr, syntax::ParseExpression(std::move(source)));
  egraph::Expr term;
  SKETCHSAT_RETURN_IF_ERROR(AddTerm(expr, term).status());
  return term;
}

absl::StatusOr<std::vector<egraph::Rule>> UntypedLanguage::ReadRules(Source source,
                                                                     const Holds& holds) {
  SKETCHSAT_ASSIGN_OR_RETURN(const syntax::RulesFile file, syntax::ParseRules(std::move(source)));
  if (!file.defs.empty()) {
    return ErrorAt(file.defs.front().name.place, "`saturate` expands no definitions",
                   "write it as a rule: `rule name: f(?x) => ...`");
  }
  std::vector<egraph::Rule> rules;
  absl::flat_hash_set<std::string> names;
  for (const syntax::Rule& rule : file.rules) {
    SKETCHSAT_RETURN_IF_ERROR(CheckPlain(rule, holds != nullptr));
    const std::string& name = rule.name.text;
    if (!names.insert(name).second) {
      return ErrorAt(rule.name.place, "there is already a rule `" + name + "`");
    }
    SKETCHSAT_ASSIGN_OR_RETURN(egraph::Rule forward,
                               MakeRule(name, rule.left, rule.right, rule.conditions, holds));
    rules.push_back(std::move(forward));
    if (!rule.both_ways) continue;
    SKETCHSAT_ASSIGN_OR_RETURN(
        egraph::Rule back, MakeRule(Reversed(name), rule.right, rule.left, rule.conditions, holds));
    rules.push_back(std::move(back));
  }
  return rules;
}

absl::StatusOr<egraph::Sketch> UntypedLanguage::ReadSketch(Source source, bool exact) {
  SKETCHSAT_ASSIGN_OR_RETURN(const syntax::Expr expr, syntax::ParseSketch(std::move(source)));
  egraph::Sketch sketch;
  SKETCHSAT_RETURN_IF_ERROR(AddSketch(expr, exact, sketch).status());
  return sketch;
}

std::string UntypedLanguage::Reversed(const std::string& rule) {
  const std::string mark = ", reversed";
  return rule.ends_with(mark) ? rule.substr(0, rule.size() - mark.size()) : rule + mark;
}

std::string UntypedLanguage::Label(egraph::Payload payload) const {
  const auto& [kind, text, arity] = symbols_[payload];
  if (kind == Kind::kIndex) return "_[_]";
  if (kind == Kind::kPair) return "(_, _)";
  if (kind == Kind::kArray) return "[...]";
  return kind == Kind::kIf ? "if" : text;
}

std::string UntypedLanguage::Print(const egraph::Expr& term) const {
  std::string text;
  Print(term, term.root(), 0, text);
  return text;
}

void UntypedLanguage::Print(const egraph::Expr& term, uint32_t position, int level,
                            std::string& text) const {
  const Children& children = term.nodes[position].children;
  const auto& [kind, word, arity] = symbols_[term.nodes[position].payload];
  const int own = LevelOf(kind, word, arity);
  const auto child = [&](size_t i, int at, const std::string& before) {
    text += before;
    Print(term, children[i], at, text);
  };
  if (own < level) text += '(';
  if (kind == Kind::kOperator) {
    child(0, own, arity == 1 ? word : "");
    if (arity == 2) child(1, own + 1, " " + word + " ");
  } else if (kind == Kind::kIf) {
    child(0, 0, "if ");
    child(1, 0, " then ");
    child(2, 0, " else ");
  } else if (kind == Kind::kIndex) {
    child(0, kAtomLevel, "");
    child(1, 0, "[");
    text += ']';
  } else {
    text += word;
    for (size_t i = 0; i < arity; ++i) child(i, 0, i > 0 ? ", " : kind == Kind::kArray ? "[" : "(");
    if (arity > 0) text += kind == Kind::kArray ? ']' : ')';
  }
  if (own < level) text += ')';
}

}  // namespace sketchsat::cli
