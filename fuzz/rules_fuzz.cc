// A rules file is refused with a place, or else each of its rules prints.

#include "fuzz/fuzzer.h"
#include "fuzz/load_rules.h"
#include "fuzz/mutate_tokens.h"
#include "sketchsat/frontend/print.h"

namespace sketchsat {

void Fuzz(const std::string& bytes) {
  const std::optional<RuleBook> book = LoadFuzzedRules(bytes);
  if (!book) return;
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
