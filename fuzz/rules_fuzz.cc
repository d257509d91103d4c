// A rules file is refused with a place, or else each of its rules prints.

#include <vector>

#include "fuzz/fuzzer.h"
#include "fuzz/mutate_tokens.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/rewrite/rule_book.h"

namespace sketchsat {

void Fuzz(const std::string& bytes) {
  const std::vector<Source> files = {{"fuzz.rules", bytes}};
  const absl::StatusOr<RuleBook> book = RuleBook::Load(
      files, {}, [](const std::string&, const std::string&) { return std::string(); });
  if (!book.ok()) {
    const std::string message(book.status().message());
    return Require(message.find(".rules:") != std::string::npos, message);
  }
  for (const RuleInstance& instance : book->UserRules()) {
    const TypedRule& rule = instance.rule->typed;
    Require(rule.left->type == rule.right->type || !rule.equations.empty(),
            PrintTerm(rule.left) + " => " + PrintTerm(rule.right));
    Require(
        syntax::ParseExpression({"printed", PrintTerm(rule.right)}).ok() || rule.right->nodes > 200,
        PrintTerm(rule.right));
  }
}

}  // namespace sketchsat
