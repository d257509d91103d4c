// The declarations of programs, rules files and sketch files.

#include <utility>

#include "absl/functional/function_ref.h"
#include "sketchsat/frontend/parse/expressions.h"
#include "sketchsat/frontend/parse/read_type.h"
#include "sketchsat/frontend/syntax.h"
#include "sketchsat/lang/failure.h"

namespace sketchsat::syntax {
namespace {

class FileParser {
 public:
  FileParser(Source source, bool is_sketch)
      : tokens_(std::move(source)), expressions_(tokens_, is_sketch) {}

  std::vector<Def> Program() {
    std::vector<Def> defs;
    while (tokens_.Accept("def")) defs.push_back(Definition());
    if (defs.empty())
      tokens_.Unexpected("'def'", "a program looks like: def f[n](xs: [n]f32) = ...");
    End("'def' or an operator");
    return defs;
  }

  RulesFile Rules() {
    RulesFile file;
    while (true) {
      std::string comment = tokens_.CommentAbove();
      if (tokens_.Accept("def")) {
        file.defs.push_back(Definition());
      } else if (tokens_.Peek().Is("extern")) {
        AddExtern(file);
        file.externs.back().comment = std::move(comment);
      } else if (tokens_.Accept("rule")) {
        file.rules.push_back(OneRule());
        file.rules.back().comment = std::move(comment);
      } else if (tokens_.Accept("ruleset")) {
        Name name = expressions_.NewName("the name of the rule set");
        tokens_.Expect("=", "after the name of the rule set");
        file.sets.push_back({std::move(name), RuleRefs(), std::move(comment)});
      } else {
        End("'rule', 'ruleset', 'def' or 'extern'");
        return file;
      }
    }
  }

  SketchFile Sketches() {
    SketchFile file;
    while (true) {
      if (Declares("param")) {
        file.params.push_back(OneParam());
      } else if (Declares("sketch")) {
        file.sketches.push_back(Heading("the name of the sketch"));
        file.sketches.back().body = expressions_.Whole();
      } else if (Declares("strategy")) {
        file.strategies.push_back(Heading("the name of the strategy"));
        file.strategies.back().body = expressions_.Strategy();
      } else if (Declares("stage")) {
        file.stages.push_back(OneStage());
      } else if (file.stages.empty() && tokens_.Peek().kind != Token::Kind::kEnd) {
        file.stages.emplace_back().sketch = Only();
        return file;
      } else {
        End("'stage'");
        return file;
      }
    }
  }

  Expr Only() {
    Expr expr = expressions_.Whole();
    End("the end");
    return expr;
  }

  Expr OnlyStrategy() {
    Expr strategy = expressions_.Strategy();
    End("the end");
    return strategy;
  }

 private:
  void End(std::string_view expected) {
    const Token& token = tokens_.Peek();
    if (token.kind == Token::Kind::kEnd) return;
    std::string_view fix;
    if (token.kind != Token::Kind::kSymbol) {
      fix = "arguments go in parentheses, f(x), and a loop ends in a colon, map n: ...";
    }
    if (token.Is(")") || token.Is("]") || token.Is("}")) fix = "this bracket closes nothing";
    if (token.Is(";")) fix = "no ';' ends a definition; nests in sequence are written { S; S }";
    if (token.Is("?")) fix = "a choice is written: if c then a else b";
    if (token.Is("=")) fix = "write '==' to compare";
    if (token.Is("|")) fix = "write '||' for or, bitOr(x, y) for bits, and '|>' for a pipeline";
    if (token.Is("extern")) fix = "an extern belongs in a `.rules` file";
    if (token.Is("stage")) fix = "a file holds either stages or one bare sketch";
    tokens_.Unexpected(expected, fix);
  }

  // Takes `word` if it starts a declaration, and is no name that a sketch uses.
  bool Declares(std::string_view word) {
    return (tokens_.Peek(1).kind == Token::Kind::kName || tokens_.Peek(1).Is("=")) &&
           tokens_.Accept(word);
  }

  // Calls `item` for each of a list in brackets, if one follows.
  void InBrackets(std::string_view bracket, absl::FunctionRef<void()> item) {
    const Token& open = tokens_.Peek();
    if (!tokens_.Accept(bracket)) return;
    if (!tokens_.Peek().Is(")") && !tokens_.Peek().Is("]")) {
      do {
        item();
      } while (tokens_.Accept(","));
    }
    expressions_.Close(open);
  }

  std::vector<Name> Names(std::string_view bracket) {
    std::vector<Name> names;
    InBrackets(bracket, [&] { names.push_back(expressions_.NewName("a name")); });
    return names;
  }

  // A named sketch or strategy, up to its body.
  NamedSketch Heading(const std::string& what) {
    NamedSketch named;
    named.name = expressions_.NewName(what);
    named.parameters = Names("(");
    tokens_.Expect("=", "after " + what);
    return named;
  }

  int64_t Integer() {
    const Token& token = tokens_.Peek();
    const int64_t value = IntegerOf(token.text).value_or(0);
    if (token.kind != Token::Kind::kNumber || value < 1) {
      tokens_.Unexpected("a positive integer");
    }
    tokens_.Take();
    return value;
  }

  void AddExtern(RulesFile& file) {
    constexpr std::string_view kForm = "write: extern \"file.h\" def f[n](xs: [n]f32) = ...";
    const Token& first = tokens_.Take();
    const Token& path = tokens_.Peek();
    if (path.kind != Token::Kind::kPath) tokens_.Unexpected("the name of a header", kForm);
    tokens_.Take();
    tokens_.Expect("def", "after the name of the header", kForm);
    Extern& added = file.externs.emplace_back();
    added.header = {std::string(path.text), tokens_.Place(path)};
    added.def = file.defs.size();
    file.defs.push_back(Definition(&added.cost));
    added.whole = tokens_.From(first);
  }

  // It may state a cost if there is somewhere to put one.
  Def Definition(std::optional<Expr>* cost = nullptr) {
    Def def;
    def.name = expressions_.NewName("the name of the def");
    def.sizes = Names("[");
    InBrackets("(", [&] {
      Parameter& parameter = def.parameters.emplace_back();
      parameter.name = expressions_.NewName("the name of a parameter");
      if (tokens_.Accept(":")) parameter.type = expressions_.Type();
    });
    if (tokens_.Accept(":")) def.result = expressions_.Type();
    if (cost != nullptr && tokens_.Accept("cost")) *cost = expressions_.Whole();
    tokens_.Expect("=", "before the body of the def", "write: def f[n](xs: [n]f32): f32 = ...");
    def.body = expressions_.Whole();
    return def;
  }

  static void AddConjuncts(Expr condition, std::vector<Expr>& conditions) {
    if (!condition.Is(Expr::Kind::kOperator, "&&")) {
      conditions.push_back(std::move(condition));
      return;
    }
    for (Expr& part : condition.parts) AddConjuncts(std::move(part), conditions);
  }

  Rule OneRule() {
    constexpr std::string_view kForm = "write: rule name: left => right";
    Rule rule;
    rule.name = expressions_.NewName("the name of the rule");
    rule.parameters = Names("(");
    tokens_.Expect(":", "after the name of the rule", kForm);
    const Token& first = tokens_.Peek();
    rule.left = expressions_.Whole();
    rule.both_ways = tokens_.Accept("<=>");
    if (!rule.both_ways) tokens_.Expect("=>", "between the sides of the rule", kForm);
    rule.right = expressions_.Whole();
    if (tokens_.Accept("if")) {
      do {
        AddConjuncts(expressions_.Whole(), rule.conditions);
      } while (tokens_.Accept(","));
    }
    rule.whole = tokens_.From(first);
    return rule;
  }

  std::vector<RuleRef> RuleRefs() {
    std::vector<RuleRef> refs;
    do {
      RuleRef& ref = refs.emplace_back();
      ref.name = expressions_.NewName("the name of a rule");
      InBrackets("(", [&] { ref.sizes.push_back(expressions_.Whole()); });
    } while (tokens_.Accept(","));
    return refs;
  }

  Param OneParam() {
    Param param;
    param.name = expressions_.NewName("the name of the param");
    tokens_.Expect("=", "after the name of the param", "write: param tile = 32 in {16, 32, 64}");
    param.value = Integer();
    if (!tokens_.Accept("in")) return param;
    if (!tokens_.Peek().Is("{")) tokens_.Unexpected("'{'", "list the choices: in {16, 32, 64}");
    InBrackets("{", [&] { param.choices.push_back(Integer()); });
    return param;
  }

  Stage OneStage() {
    Stage stage;
    stage.name = expressions_.NewName("the name of the stage");
    if (tokens_.Accept("by")) {
      stage.strategy = expressions_.Strategy();
      stage.sketch.place = stage.name.place;
      if (tokens_.Accept("=")) stage.sketch = expressions_.Whole();
      return stage;
    }
    if (tokens_.Accept("using")) stage.rules = RuleRefs();
    if (tokens_.Accept("within")) {
      do {
        const bool is_size = tokens_.Accept("size");
        if (!is_size) tokens_.Expect("rank", "or 'size'", "write: within size 200, rank 6");
        (is_size ? stage.max_size : stage.max_rank) = Integer();
      } while (tokens_.Accept(","));
    }
    if (tokens_.Accept("cost")) stage.cost = expressions_.NewName("the name of a cost");
    tokens_.Expect("=", "before the sketch of the stage",
                   "write: stage name using rule, rule within size 200 cost size = ...");
    stage.sketch = expressions_.Whole();
    return stage;
  }

  Tokens tokens_;
  ExpressionParser expressions_;
};

}  // namespace

absl::StatusOr<std::vector<Def>> ParseProgram(Source source) {
  return Catching([&] { return FileParser(std::move(source), false).Program(); });
}

absl::StatusOr<RulesFile> ParseRules(Source source) {
  return Catching([&] { return FileParser(std::move(source), false).Rules(); });
}

absl::StatusOr<SketchFile> ParseSketchFile(Source source) {
  return Catching([&] { return FileParser(std::move(source), true).Sketches(); });
}

absl::StatusOr<Expr> ParseExpression(Source source) {
  return Catching([&] { return FileParser(std::move(source), false).Only(); });
}

absl::StatusOr<Expr> ParseSketch(Source source) {
  return Catching([&] { return FileParser(std::move(source), true).Only(); });
}

absl::StatusOr<Expr> ParseStrategy(Source source) {
  return Catching([&] { return FileParser(std::move(source), true).OnlyStrategy(); });
}

}  // namespace sketchsat::syntax
