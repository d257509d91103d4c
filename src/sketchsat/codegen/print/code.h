#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "absl/strings/string_view.h"

namespace sketchsat::ir {

// The text of a C expression, and how tightly it binds.
struct Code {
  enum Level : uint8_t { kChoice, kLogic, kComparison, kSum, kProduct, kPrefix, kAtom };

  std::string text;
  Level level = kAtom;

  // The text, in parentheses if it binds less tightly than `least`.
  std::string In(Level least) const { return level < least ? "(" + text + ")" : text; }
};

// `symbol` is one of C's binary operators. Logical and bitwise ones are not mixed without
// parentheses, and comparisons are not chained.
Code Infix(const Code& a, absl::string_view symbol, const Code& b);
Code Prefix(absl::string_view symbol, const Code& x);
Code Cast(absl::string_view type, const Code& x);
Code Choice(const Code& condition, const Code& yes, const Code& no);
Code Call(absl::string_view function, std::initializer_list<absl::string_view> args);

// The width that lines of generated code keep to, where they can.
inline constexpr size_t kColumns = 100;

// `text` and then the items, going on in a new line after `indent` where one is full.
std::string CommaSeparated(std::string text, std::span<const std::string> items,
                           absl::string_view indent);
// `head(a, b, c)`, over as many lines as it needs.
std::string Parenthesized(const std::string& head, std::span<const std::string> items);
// `text` and an empty line, unless it is empty.
std::string Paragraph(std::string text);

}  // namespace sketchsat::ir
