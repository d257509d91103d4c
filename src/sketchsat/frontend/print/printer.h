#pragma once

#include <span>
#include <string>
#include <vector>

#include "sketchsat/frontend/print/layout.h"
#include "sketchsat/frontend/print/names.h"

namespace sketchsat::print {

inline constexpr int kIndent = 2;

// Writes terms in the language's spelling.
class Printer {
 public:
  Printer(Names& names, Layout& out) : names_(names), out_(out) {}

  // `context` is the precedence below which the text needs parentheses. `typed` says that the
  // surrounding text already gives a literal here its type.
  void Print(const Node& node, int context = 0, bool typed = false);

 private:
  void Bare(const Node& node, bool typed);
  std::string SizeValue(const Size& size, bool typed) const;
  void Cast(const Node& node);
  void List(const std::string& open, std::span<const Term> items, bool alike);
  void Apply(const Node& node);
  void Let(const Node& node);
  void If(const Node& node);
  void Call(const Node& node);
  void Operands(const Node& node, int precedence);
  void Stages(const Node& node, const Node* omitted);
  void Stage(const Node& node);
  void Operator(const Node& loop);
  std::string Shorthand(const Node& lambda) const;
  void Function(const Node& lambda, const std::string& first_name, const std::string& next_name);
  std::string Pattern(const Node& lambda, const std::string& otherwise, std::vector<Term>& bound);
  std::string SpanText(const Node& loop) const;
  std::string Range(const Node& loop) const;
  void IndexLoop(const Node& loop);

  Names& names_;
  Layout& out_;
};

}  // namespace sketchsat::print
