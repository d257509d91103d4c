#include "sketchsat/search/saturate/spellings.h"

#include <utility>

#include "sketchsat/rewrite/text/index_form.h"
#include "sketchsat/rewrite/text/open_lets.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat {

Program LoadIndexForm(StageContext& context) {
  Program indexed = context.from.program;
  indexed.body = ToUnfusedIndexForm(LabelLoops(indexed.body, context.search.loops));
  VerifyStep(indexed.body, "toIndexForm");
  context.Join(context.from.program.body, indexed.body, {{"toIndexForm", true, indexed.body}});
  return indexed;
}

std::vector<RuleInstance> IndexRules(std::span<const RuleInstance> written) {
  std::vector<RuleInstance> rules;
  for (const RuleInstance& rule : written) {
    if (std::optional<RuleInstance> indexed = InIndexForm(rule)) {
      rules.push_back(*std::move(indexed));
    } else if (MatchesIndexForm(rule.rule->typed)) {
      rules.push_back(rule);
    }
  }
  return rules;
}

Term OpenForRules(StageContext& context, const Term& term, std::span<const RuleInstance> rules) {
  const Opened opened = OpenLets(term, rules);
  if (!opened.is_whole) {
    context.NoteCap("the program grew too large for the rules to see through all its lets", true);
  }
  VerifyStep(opened.term, "inlineArray");
  return opened.may_match ? opened.term : nullptr;
}

Term LoadOpened(StageContext& context, std::span<const RuleInstance> rules) {
  if (rules.empty()) return nullptr;
  const Term& written = context.from.program.body;
  const Term indexed = ToIndexForm(LabelLoops(written, context.search.loops));
  Term opened = OpenForRules(context, indexed, rules);
  if (!opened) return nullptr;
  context.Join(written, indexed, {{"toIndexForm", true, indexed}});
  context.Join(indexed, opened, {{"inlineArray", true, opened}});
  return opened;
}

}  // namespace sketchsat
