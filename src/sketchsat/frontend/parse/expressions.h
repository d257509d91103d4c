#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "sketchsat/frontend/parse/lexer.h"
#include "sketchsat/frontend/syntax.h"

namespace sketchsat::syntax {

// How tightly a binary operator binds, from 1 for `|>` up; 0 if `text` is none.
int Precedence(std::string_view text);

// The grammar that all three kinds of file share: expressions, types and sketches.
class ExpressionParser {
 public:
  // In a sketch, whatever stands in brackets may be a sketch too.
  ExpressionParser(Tokens& tokens, bool in_sketch) : tokens_(tokens), in_sketch_(in_sketch) {}

  // An expression, or a sketch in a sketch.
  Expr Whole();
  // Whatever stands in parentheses within it may be a strategy too.
  Expr Strategy();
  Expr Type();
  // A name that is being introduced, or the name of a rule.
  Name NewName(std::string_view what);
  // Takes the bracket that closes `open`.
  void Close(const Token& open);

 private:
  Expr Binary(int loosest);
  void Extend(Expr& left, const Token& op, Expr right);
  Expr Unary();
  Expr Lambda(const Token& first);
  Expr Let(const Token& first);
  Expr If(const Token& first);
  Expr Postfix();
  Expr Primary();
  Expr Parenthesized(const Token& open);
  Expr Pattern();
  Expr TightType();
  void List(const Token& open, std::string_view separator, std::vector<Expr>& parts);

  Expr Joined(Expr::Kind kind, std::string_view separator, Expr (ExpressionParser::*part)());
  Expr Choice();
  Expr Either();
  Expr Shape();
  bool LoopFollows() const;
  Expr Loop();
  Expr Store();

  Tokens& tokens_;
  bool in_sketch_;
  bool in_strategy_ = false;
  int depth_ = 0;
  int brackets_ = 0;
};

}  // namespace sketchsat::syntax
