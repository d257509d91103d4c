#include "sketchsat/frontend/parse/expressions.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"

namespace sketchsat::syntax {
namespace {

using Kind = Expr::Kind;

constexpr std::string_view kLevels = "levels of nesting";
constexpr std::string_view kBrackets = "brackets within brackets";

constexpr auto kLoops = std::to_array<std::string_view>(
    {"map", "reduceSeq", "mapSeq", "mapUnroll", "mapVec", "mapPar", "reduceSeqUnroll", "mapGlobal",
     "mapWorkGroup", "mapLocal", "scanSeq", "mapWarp", "mapLane", "mapFragment"});

bool HasDimension(std::string_view loop) {
  return loop == "mapGlobal" || loop == "mapWorkGroup" || loop == "mapLocal";
}

bool IsOperand(const Token& token) {
  return (token.kind != Token::Kind::kSymbol && token.kind != Token::Kind::kEnd) || token.Is("?");
}

// Works out the height of `expr`, whose parts are all there.
void Measure(Expr& expr) {
  for (const Expr& part : expr.parts) expr.height = std::max(expr.height, part.height + 1);
  if (expr.height > limits::kNesting) {
    FailLimit(expr.place, limits::kNesting, kLevels, "move part of it into a def");
  }
}

template <typename... Parts>
Expr Make(Kind kind, std::string_view text, Span place, Parts&&... parts) {
  Expr expr{.kind = kind, .text = std::string(text), .place = std::move(place)};
  expr.parts.reserve(sizeof...(parts));
  (expr.parts.push_back(std::forward<Parts>(parts)), ...);
  Measure(expr);
  return expr;
}

// Makes `function` a call, to which arguments can be added.
void StartCall(Expr& function) {
  if (function.kind == Kind::kCall) return;
  Span place = function.place;
  function = Make(Kind::kCall, "", std::move(place), std::move(function));
}

}  // namespace

int Precedence(std::string_view text) {
  constexpr auto kOperators = std::to_array<std::pair<std::string_view, int>>({{"|>", 1},
                                                                               {">>", 2},
                                                                               {"||", 3},
                                                                               {"&&", 4},
                                                                               {"==", 5},
                                                                               {"!=", 5},
                                                                               {"<", 5},
                                                                               {"<=", 5},
                                                                               {">", 5},
                                                                               {">=", 5},
                                                                               {"+", 6},
                                                                               {"-", 6},
                                                                               {"*", 7},
                                                                               {"/", 7},
                                                                               {"%", 7}});
  for (const auto& [spelling, precedence] : kOperators) {
    if (text == spelling) return precedence;
  }
  return 0;
}

Expr ExpressionParser::Whole() {
  if (in_strategy_) return Joined(Kind::kSteps, ";", &ExpressionParser::Choice);
  return in_sketch_ ? Either() : Binary(1);
}

Expr ExpressionParser::Strategy() {
  if (tokens_.Peek().kind != Token::Kind::kName && !tokens_.Peek().Is("("))
    tokens_.Unexpected("a strategy", "write, for example: split(i, 32) ; vectorize(i_inner)");
  in_strategy_ = true;
  Expr strategy = Whole();
  in_strategy_ = false;
  return strategy;
}

Expr ExpressionParser::Choice() { return Joined(Kind::kChoice, "<+", &ExpressionParser::Either); }

Expr ExpressionParser::Either() { return Joined(Kind::kEither, "|", &ExpressionParser::Shape); }

// One part, or several with the separator between them.
Expr ExpressionParser::Joined(Kind kind, std::string_view separator,
                              Expr (ExpressionParser::*part)()) {
  Expr all = (this->*part)();
  if (!tokens_.Peek().Is(separator)) return all;
  all = Make(kind, "", tokens_.Place(tokens_.Peek()), std::move(all));
  while (tokens_.Accept(separator)) all.parts.push_back((this->*part)());
  Measure(all);
  return all;
}

Name ExpressionParser::NewName(std::string_view what) {
  const Token& token = tokens_.Peek();
  if (token.kind != Token::Kind::kName) {
    const bool reserved =
        token.kind == Token::Kind::kSymbol && token.text[0] >= 'a' && token.text[0] <= 'z';
    tokens_.Unexpected(what, reserved ? Quoted(token.text) + " is a reserved word" : "");
  }
  return {std::string(token.text), tokens_.Place(tokens_.Take())};
}

void ExpressionParser::Close(const Token& open) {
  const std::string_view close = open.Is("(") ? ")" : (open.Is("[") ? "]" : "}");
  if (tokens_.Accept(close)) return;
  const Token& next = tokens_.Peek();
  if (next.kind == Token::Kind::kEnd || next.Is("def")) {
    Fail(tokens_.Place(open), "this " + Quoted(open.text) + " is never closed",
         "add the missing " + Quoted(close));
  }
  std::string_view fix;
  if (IsOperand(next)) fix = "arguments go in parentheses, with commas between them: f(x, y)";
  if (next.Is("?")) fix = "a choice is written: if c then a else b";
  if (next.Is("=")) fix = "write '==' to compare";
  if (next.Is(":")) fix = "a type is written (e :: type), and a slice with take and drop";
  if (next.Is("->") || next.Is("=>")) fix = "a function is written \\x -> e";
  tokens_.Unexpected(Quoted(close), fix);
}

Expr ExpressionParser::Binary(int loosest) {
  Expr left = Unary();
  while (true) {
    const Token& op = tokens_.Peek();
    const int precedence = Precedence(op.text);
    if (precedence < loosest) return left;
    tokens_.Take();
    Extend(left, op, Binary(precedence + 1));
  }
}

void ExpressionParser::Extend(Expr& left, const Token& op, Expr right) {
  if (op.Is(">>") && right.kind == Kind::kNumber) {
    Fail(tokens_.Place(op), "'>>' composes functions, and is no shift", kInsteadOfShift);
  }
  if (!op.Is("|>")) {
    left = Make(Kind::kOperator, op.text, tokens_.Place(op), std::move(left), std::move(right));
    return;
  }
  if (right.kind == Kind::kOperator && right.text != ">>") {
    Fail(right.place, Quoted(right.text) + " binds tighter than '|>', so this is no function",
         "put the pipeline in parentheses: (xs |> f) " + right.text + " y");
  }
  StartCall(right);
  right.parts.push_back(std::move(left));
  Measure(right);
  left = std::move(right);
}

Expr ExpressionParser::Unary() {
  const Token& first = tokens_.Peek();
  const Level level(depth_, limits::kNesting, tokens_.Place(first), kLevels);
  if (tokens_.Accept("\\")) return Lambda(first);
  if (tokens_.Accept("let")) return Let(first);
  if (tokens_.Accept("if")) return If(first);
  if (!tokens_.Accept("-") && !tokens_.Accept("!")) return Postfix();
  return Make(Kind::kOperator, first.text, tokens_.Place(first), Unary());
}

Expr ExpressionParser::Lambda(const Token& first) {
  std::vector<Expr> patterns;
  do {
    patterns.push_back(Pattern());
  } while (tokens_.Peek().kind == Token::Kind::kName || tokens_.Peek().Is("("));
  tokens_.Expect("->", "after the parameters",
                 "a function is written \\x y -> e, with no commas and no types");
  const Span place = tokens_.From(first);
  Expr lambda = Whole();
  for (size_t i = patterns.size(); i-- > 0;) {
    lambda = Make(Kind::kLambda, "", place, std::move(patterns[i]), std::move(lambda));
  }
  return lambda;
}

Expr ExpressionParser::Let(const Token& first) {
  Expr let = Make(Kind::kLet, "", tokens_.Place(first), Pattern());
  constexpr std::string_view kForm = "write: let x = e in ..., or let f = \\x -> e in ...";
  tokens_.Expect("=", "after the name", kForm);
  let.parts.push_back(Whole());
  tokens_.Expect("in", "after the value of a let", kForm);
  let.parts.push_back(Whole());
  Measure(let);
  return let;
}

Expr ExpressionParser::If(const Token& first) {
  Expr choice = Make(Kind::kIf, "", tokens_.Place(first), Whole());
  for (const std::string_view word : {"then", "else"}) {
    tokens_.Expect(word, "in this if",
                   tokens_.Peek().Is("=") ? "write '==' to compare" : "write: if c then a else b");
    choice.parts.push_back(Whole());
  }
  Measure(choice);
  return choice;
}

Expr ExpressionParser::Postfix() {
  Expr expr = Primary();
  while (true) {
    const Token& open = tokens_.Peek();
    if (tokens_.Accept("(")) {
      if (tokens_.Peek().Is(")")) {
        tokens_.Unexpected("an argument", "a def with no parameters is used without '()'");
      }
      StartCall(expr);
      List(open, ",", expr.parts);
    } else if (tokens_.Accept("[")) {
      expr = Make(Kind::kIndex, "", {}, std::move(expr));
      List(open, ",", expr.parts);
      expr.place = tokens_.From(open);
      if (expr.parts.size() > 2) {
        Fail(expr.place, "each index has brackets of its own", "write x[i][j]");
      }
    } else {
      return expr;
    }
    Measure(expr);
  }
}

Expr ExpressionParser::Primary() {
  const Token& token = tokens_.Peek();
  if (tokens_.Accept("(")) return Parenthesized(token);
  if (tokens_.Accept("[")) {
    Expr array{.kind = Kind::kArray};
    List(token, ",", array.parts);
    array.place = tokens_.From(token);
    Measure(array);
    return array;
  }
  if (!IsOperand(token)) {
    const bool is_operator = Precedence(token.text) > 0;
    tokens_.Unexpected(
        in_strategy_ ? "a strategy or an argument" : (in_sketch_ ? "a sketch" : "an expression"),
        is_operator ? "an operator is no function: write add, mul or \\x y -> x + y" : "");
  }
  Kind kind = token.kind == Token::Kind::kName ? Kind::kName : Kind::kNumber;
  if (token.kind == Token::Kind::kHole) kind = Kind::kHole;
  if (token.Is("?")) kind = Kind::kAny;
  return Make(kind, kind == Kind::kAny ? "" : token.text, tokens_.Place(tokens_.Take()));
}

Expr ExpressionParser::Parenthesized(const Token& open) {
  const Level level(brackets_, limits::kBrackets, tokens_.Place(open), kBrackets);
  Expr expr = Whole();
  const Token& next = tokens_.Peek();
  if (tokens_.Accept(",")) {
    expr = Make(Kind::kPair, "", tokens_.Place(next), std::move(expr), Whole());
    if (tokens_.Peek().Is(","))
      tokens_.Unexpected("')'", "a pair has two halves: write (a, (b, c))");
  } else if (tokens_.Accept("::")) {
    expr = Make(Kind::kTyped, "", tokens_.Place(next), std::move(expr), Type());
  }
  Close(open);
  return expr;
}

Expr ExpressionParser::Pattern() {
  const Token& open = tokens_.Peek();
  if (!tokens_.Accept("(")) {
    const Name name = NewName("a name");
    return Make(Kind::kName, name.text, name.place);
  }
  const Level level(brackets_, limits::kBrackets, tokens_.Place(open), kBrackets);
  constexpr std::string_view kForm = "a pattern is a name or a pair of patterns: x, (a, (b, c))";
  Expr first = Pattern();
  tokens_.Expect(",", "in this pair", kForm);
  Expr second = Pattern();
  tokens_.Expect(")", "after this pair", kForm);
  return Make(Kind::kPair, "", tokens_.From(open), std::move(first), std::move(second));
}

void ExpressionParser::List(const Token& open, std::string_view separator,
                            std::vector<Expr>& parts) {
  const Level level(brackets_, limits::kBrackets, tokens_.Place(open), kBrackets);
  do {
    parts.push_back(Whole());
  } while (tokens_.Accept(separator));
  Close(open);
}

Expr ExpressionParser::Type() {
  const Level level(depth_, limits::kNesting, tokens_.Place(tokens_.Peek()), kLevels);
  Expr type = TightType();
  const Token& arrow = tokens_.Peek();
  if (arrow.Is("[")) tokens_.Unexpected("the end of the type", "the sizes come first: [m][n]f32");
  if (!tokens_.Accept("->")) return type;
  return Make(Kind::kFunctionType, "", tokens_.Place(arrow), std::move(type), Type());
}

Expr ExpressionParser::TightType() {
  const Token& open = tokens_.Peek();
  const Level level(brackets_, limits::kBrackets, tokens_.Place(open), kBrackets);
  if (tokens_.Accept("[")) {
    if (tokens_.Peek().Is("]"))
      tokens_.Unexpected("a size", "an array type names its length: [n]f32");
    Expr size = Binary(1);
    tokens_.Expect("]", "after the size", "each size has brackets of its own: [m][n]f32");
    const Span place = tokens_.From(open);
    return Make(Kind::kArrayType, "", place, std::move(size), TightType());
  }
  if (tokens_.Accept("(")) {
    Expr type = Type();
    if (tokens_.Accept(","))
      type = Make(Kind::kPair, "", tokens_.Place(open), std::move(type), Type());
    tokens_.Expect(")", "after the type", "a pair has two halves: write (f32, (f32, f32))");
    return type;
  }
  if (!IsOperand(open) || open.kind == Token::Kind::kNumber) tokens_.Unexpected("a type");
  return Primary();
}

Expr ExpressionParser::Shape() {
  const Token& first = tokens_.Peek();
  const Token& second = tokens_.Peek(1);
  const Level level(depth_, limits::kNesting, tokens_.Place(first), kLevels);
  if (first.Is("store") && (second.Is("{") || IsOperand(second))) return Store();
  if (first.Is("inline") && second.kind == Token::Kind::kName && !tokens_.Peek(2).Is("=")) {
    tokens_.Take();
    Expr name = Primary();
    tokens_.Expect(":", "after the name of the array");
    return Make(Kind::kInline, "", tokens_.Place(second), std::move(name), Shape());
  }
  if (tokens_.Accept("{")) {
    Expr sequence = Make(Kind::kSequence, "", tokens_.Place(first));
    const bool in_strategy = std::exchange(in_strategy_, false);
    List(first, ";", sequence.parts);
    in_strategy_ = in_strategy;
    Measure(sequence);
    return sequence;
  }
  return LoopFollows() ? Loop() : Binary(1);
}

// Whether a word, a size and a colon follow. Only then is `map (w+4)/8` no call.
bool ExpressionParser::LoopFollows() const {
  const Token& word = tokens_.Peek();
  if (word.kind != Token::Kind::kName) return false;
  const bool is_keyword = std::ranges::count(kLoops, word.text) > 0;
  size_t ahead = 1;
  if (tokens_.Peek(1).Is("(") && tokens_.Peek(3).Is(")") && HasDimension(word.text)) ahead = 4;
  const Token& start = tokens_.Peek(ahead);
  // A misspelt keyword is taken for one too, for a better error; but not the end of a named sketch.
  if (!is_keyword && std::ranges::count(kLoops, start.text) > 0) return false;
  if (is_keyword && (start.kind == Token::Kind::kNumber || start.Is("?"))) return true;
  int open = 0;
  bool after_operand = false;
  for (;; ++ahead) {
    const Token& token = tokens_.Peek(ahead);
    if (token.Is(":") || token.Is("@")) return open == 0;
    if (IsOperand(token)) {
      if (after_operand) return false;
    } else if (token.Is("(")) {
      ++open;
    } else if (token.Is(")")
                   ? --open < 0
                   : Precedence(token.text) < Precedence("+") && !(token.Is(",") && open > 0)) {
      return false;
    }
    after_operand = IsOperand(token) || token.Is(")");
  }
}

Expr ExpressionParser::Loop() {
  const Token& word = tokens_.Take();
  if (std::ranges::count(kLoops, word.text) == 0) {
    std::string fix = DidYouMean(word.text, kLoops);
    if (word.Is("reduce") || word.Is("fold")) fix = "in a sketch every reduction is a reduceSeq";
    if (word.Is("scan")) fix = "in a sketch every scan is a scanSeq";
    Fail(tokens_.Place(word), Quoted(word.text) + " is no kind of loop",
         fix.empty() ? "write map, reduceSeq or a lowered loop such as mapPar" : fix);
  }
  std::vector<Expr> dimension;
  if (HasDimension(word.text)) {
    const Token& open = tokens_.Peek();
    tokens_.Expect("(", "and a dimension", "write " + std::string(word.text) + "(0) n: ...");
    dimension.push_back(Primary());
    Close(open);
  }
  if (tokens_.Peek().Is(":") || tokens_.Peek().Is("@"))
    tokens_.Unexpected("a trip count", "write '?' for any trip count");
  Expr loop = Make(Kind::kLoop, word.text, {}, Binary(1));
  Expr source = Make(Kind::kAny, "", {});
  if (tokens_.Accept("@")) {
    const Token& name = tokens_.Peek();
    if (name.kind != Token::Kind::kName && name.kind != Token::Kind::kNumber) {
      tokens_.Unexpected("the name of a loop's index", "write, for example, map n/8 @i: ...");
    }
    source = Make(Kind::kName, name.text, tokens_.Place(tokens_.Take()));
  }
  loop.place = tokens_.From(word);
  tokens_.Expect(":", "after the trip count");
  if (!IsOperand(tokens_.Peek()) &&
      (tokens_.Peek().kind == Token::Kind::kEnd || tokens_.Peek().Is("}"))) {
    tokens_.Unexpected("the body of the loop", "write '?' for any body");
  }
  loop.parts.push_back(Shape());
  loop.parts.push_back(std::move(source));
  if (!dimension.empty()) loop.parts.push_back(std::move(dimension[0]));
  Measure(loop);
  return loop;
}

Expr ExpressionParser::Store() {
  const Token& first = tokens_.Take();
  const Token& space = tokens_.Peek();
  const bool has_space = tokens_.Accept("local") || tokens_.Accept("private");
  Expr store = Make(Kind::kStore, has_space ? space.text : "", tokens_.From(first));
  const Token& open = tokens_.Peek();
  tokens_.Expect("{", "after 'store'", "write: store { map n: x } ..., or store local { ... } ...");
  store.parts.push_back(Whole());
  Close(open);
  if (tokens_.Peek().kind == Token::Kind::kEnd) {
    tokens_.Unexpected("the nest that reads what is stored", "write '?' for any");
  }
  store.parts.push_back(Shape());
  Measure(store);
  return store;
}

}  // namespace sketchsat::syntax
