#pragma once

#include <cctype>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "sketchsat/egraph/rule.h"

// A language for tests, in prefix notation with a character to each symbol: "+a*bc". Small letters
// and digits are leaves, `-` and `!` have one child, `+` and `*` two and `^` three. In a pattern,
// the capitals from A on are variables, and `#` is any digit.
namespace sketchsat::egraph::letters {

inline constexpr Operator kDigit = '#';

inline size_t Arity(char symbol) {
  if (symbol == '^') return 3;
  if (symbol == '+' || symbol == '*') return 2;
  return symbol == '-' || symbol == '!' ? 1 : 0;
}

inline Operator OperatorOf(char symbol) { return std::isdigit(symbol) != 0 ? kDigit : symbol; }
inline Payload PayloadOf(char symbol) { return std::isdigit(symbol) != 0 ? symbol - '0' : 0; }

// Calls `make(symbol, children)` from the leaves up.
template <typename Make>
uint32_t Read(std::string_view& text, const Make& make) {
  const char symbol = text.front();
  text.remove_prefix(1);
  std::vector<uint32_t> children(Arity(symbol));
  for (uint32_t& child : children) child = Read(text, make);
  return make(symbol, children);
}

inline Expr Term(std::string_view text) {
  Expr term;
  Read(text, [&](char symbol, const std::vector<uint32_t>& children) {
    return term.Add(OperatorOf(symbol), PayloadOf(symbol), children);
  });
  return term;
}

inline Pattern PatternOf(std::string_view text) {
  Pattern pattern;
  Read(text, [&](char symbol, const std::vector<uint32_t>& children) {
    if (std::isupper(symbol) != 0) return pattern.Variable(symbol - 'A');
    if (symbol == kDigit) return pattern.NodeWithSlot(kDigit, 0);
    return pattern.Node(OperatorOf(symbol), PayloadOf(symbol), children);
  });
  return pattern;
}

// Each is "left=right", which is also its name.
inline std::vector<Rule> Rules(const std::vector<std::string>& texts) {
  std::vector<Rule> rules;
  for (const std::string& text : texts) {
    const size_t sign = text.find('=');
    rules.push_back(
        Rule::Rewrite(text, PatternOf(text.substr(0, sign)), PatternOf(text.substr(sign + 1))));
  }
  return rules;
}

inline std::string Text(const Expr& term, uint32_t position) {
  const Expr::Node& node = term.nodes[position];
  std::string text(1, static_cast<char>(node.op == kDigit ? '0' + node.payload : node.op));
  for (const uint32_t child : node.children) text += Text(term, child);
  return text;
}
inline std::string Text(const Expr& term) { return Text(term, term.root()); }

inline std::string RandomText(std::mt19937& random, int depth, std::string_view leaves) {
  constexpr std::string_view kInner = "+++**--!^";
  if (depth == 0 || random() % 4 == 0) return {leaves[random() % leaves.size()]};
  std::string text(1, kInner[random() % kInner.size()]);
  for (size_t i = Arity(text[0]); i > 0; --i) text += RandomText(random, depth - 1, leaves);
  return text;
}

inline std::vector<std::string> RandomRules(std::mt19937& random, size_t count) {
  std::vector<std::string> rules;
  while (rules.size() < count) {
    const std::string left = RandomText(random, 2, "AABBCa0#");
    std::string leaves = "b1";
    for (const char symbol : left) {
      if (std::isupper(symbol) != 0 || symbol == kDigit) leaves.append(2, symbol);
    }
    const std::string right = RandomText(random, 2, leaves);
    // Most rules with a leaf for a side only make everything equal.
    if ((left.size() > 1 && right.size() > 1) || random() % 8 == 0) {
      rules.push_back(std::string(left).append("=").append(right));
    }
  }
  return rules;
}

// a + (b + ...), and the rules that give all its orders and groupings.
inline std::string Sum(int terms) {
  std::string text;
  for (int i = 0; i < terms; ++i) {
    if (i + 1 < terms) text += '+';
    text += static_cast<char>('a' + i);
  }
  return text;
}
inline std::vector<Rule> SumRules() { return Rules({"+AB=+BA", "+A+BC=++ABC"}); }

inline constexpr std::string_view kProduct = "*+ab*+cd*+ef+gh";
inline std::vector<Rule> RingRules() {
  return Rules(
      {"+AB=+BA", "+A+BC=++ABC", "*AB=*BA", "*A*BC=**ABC", "*A+BC=+*AB*AC", "+*AB*AC=*A+BC"});
}

}  // namespace sketchsat::egraph::letters
