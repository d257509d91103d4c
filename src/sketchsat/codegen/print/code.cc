#include "sketchsat/codegen/print/code.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace sketchsat::ir {

Code Infix(const Code& a, absl::string_view symbol, const Code& b) {
  const auto join = [&](Code::Level level, Code::Level left, Code::Level right) {
    return Code{absl::StrCat(a.In(left), " ", symbol, " ", b.In(right)), level};
  };
  if (symbol == "+" || symbol == "-") return join(Code::kSum, Code::kSum, Code::kProduct);
  if (symbol == "*" || symbol == "/" || symbol == "%") {
    return join(Code::kProduct, Code::kProduct, Code::kPrefix);
  }
  if (symbol == "&&" || symbol == "||") {
    const bool mixed = absl::StrContains(a.text, symbol == "&&" ? "||" : "&&");
    return join(Code::kLogic, mixed ? Code::kComparison : Code::kLogic, Code::kComparison);
  }
  if (symbol == "&" || symbol == "|" || symbol == "^" || symbol == "<<" || symbol == ">>")
    return join(Code::kChoice, Code::kPrefix, Code::kPrefix);
  return join(Code::kComparison, a.text.starts_with('!') ? Code::kAtom : Code::kSum, Code::kSum);
}

Code Prefix(absl::string_view symbol, const Code& x) {
  const bool doubled = x.text.starts_with(symbol[0]);
  return {absl::StrCat(symbol, x.In(doubled ? Code::kAtom : Code::kPrefix)), Code::kPrefix};
}

Code Cast(absl::string_view type, const Code& x) {
  return {absl::StrCat("(", type, ")", x.In(Code::kPrefix)), Code::kPrefix};
}

Code Choice(const Code& condition, const Code& yes, const Code& no) {
  return {absl::StrCat(condition.In(Code::kLogic), " ? ", yes.In(Code::kLogic), " : ",
                       no.In(Code::kLogic)),
          Code::kChoice};
}

Code Call(absl::string_view function, std::initializer_list<absl::string_view> args) {
  return {absl::StrCat(function, "(", absl::StrJoin(args, ", "), ")")};
}

std::string CommaSeparated(std::string text, std::span<const std::string> items,
                           absl::string_view indent) {
  size_t line = 0;
  for (const std::string& item : items) {
    const bool first = &item == items.data();
    if (!first && text.size() - line + item.size() + 5 > kColumns) {
      line = text.size() + 2;
      absl::StrAppend(&text, ",\n", indent, item);
    } else {
      absl::StrAppend(&text, first ? "" : ", ", item);
    }
  }
  return text;
}

std::string Parenthesized(const std::string& head, std::span<const std::string> items) {
  return CommaSeparated(head + "(", items,
                        std::string(std::min<size_t>(head.size() + 1, 32), ' ')) +
         ")";
}

std::string Paragraph(std::string text) {
  if (!text.empty() && !text.ends_with("\n\n")) text += '\n';
  return text;
}

}  // namespace sketchsat::ir
