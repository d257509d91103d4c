#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "sketchsat/api/user_rules.h"
#include "sketchsat/codegen/c/externs.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/optimization.h"
#include "sketchsat/rewrite/check.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/runtime/extern_check.h"

namespace sketchsat {
namespace {

constexpr size_t kWidth = 100;

// The words of `text` in lines that fit; the first starts with `first` and the others with `next`.
std::string Wrap(const std::string& text, std::string first, const std::string& next) {
  std::string lines;
  std::string line = std::move(first);
  bool has_word = false;
  for (const auto word : absl::StrSplit(text, absl::ByAnyChar(" \t\n"), absl::SkipEmpty())) {
    if (has_word && line.size() + 1 + word.size() > kWidth) {
      absl::StrAppend(&lines, std::exchange(line, next), "\n");
      has_word = false;
    }
    absl::StrAppend(&line, std::exchange(has_word, true) ? " " : "", word);
  }
  return has_word ? absl::StrCat(lines, line, "\n") : lines;
}

std::string TextOf(const Span& span) {
  return span.source->text.substr(span.begin, span.end - span.begin);
}

std::string Show(const syntax::Rule& rule) {
  const auto name = [](std::string* out, const syntax::Name& n) { *out += n.text; };
  std::string head = "rule " + rule.name.text;
  if (!rule.parameters.empty()) {
    absl::StrAppend(&head, "(", absl::StrJoin(rule.parameters, ", ", name), ")");
  }
  const std::string sides = TextOf(rule.whole);
  const bool fits = head.size() + sides.size() + 2 <= kWidth;
  return absl::StrCat(Wrap(rule.comment, "# ", "# "), head, fits ? ": " : ":\n  ", sides, "\n");
}

std::string Show(const syntax::RuleSet& set) {
  const auto number = [](std::string* out, const syntax::Expr& size) { *out += size.text; };
  const auto member = [&](std::string* out, const syntax::RuleRef& ref) {
    *out += ref.name.text;
    if (!ref.sizes.empty()) absl::StrAppend(out, "(", absl::StrJoin(ref.sizes, ", ", number), ")");
  };
  return Wrap(set.comment, "# ", "# ") +
         Wrap(absl::StrJoin(set.members, ", ", member), "ruleset " + set.name.text + " = ", "  ");
}

std::string Show(const RuleBook::Entry& entry, const RuleBook& book) {
  if (entry.callee == nullptr) return entry.rule != nullptr ? Show(*entry.rule) : Show(*entry.set);
  const std::string prototype =
      ir::PrototypeOfExtern(*FindExtern(book.Externs(), entry.name().text));
  return absl::StrCat(Wrap(entry.callee->comment, "# ", "# "), "# ",
                      absl::StrReplaceAll(prototype, {{"\n", "\n# "}}), ";\n",
                      TextOf(entry.callee->whole), "\n");
}

std::vector<RuleBook::Entry> EntriesOf(const RuleBook& book, const Options& options) {
  return options.rules.empty() ? book.LibraryEntries() : book.UserEntries();
}

RuleVerdict VerdictOf(const std::string& name, int instances, std::string counterexample) {
  using Kind = RuleVerdict::Kind;
  const Kind kind = !counterexample.empty() ? Kind::kWrong
                    : instances == 0        ? Kind::kUntested
                                            : Kind::kPassed;
  return {.name = name,
          .kind = kind,
          .instances = instances,
          .counterexample = std::move(counterexample)};
}

RuleVerdict CheckDirections(const std::string& name, const std::vector<RuleInstance>& directions) {
  int instances = 0;
  for (size_t i = 0; i < directions.size(); ++i) {
    RuleCheck check = CheckRule(*directions[i].rule);
    instances += check.instances;
    RuleVerdict verdict = VerdictOf(name, check.instances, std::move(check.counterexample));
    if (verdict.kind == RuleVerdict::Kind::kPassed) continue;
    verdict.backwards = i > 0;
    verdict.instances = instances;
    return verdict;
  }
  return VerdictOf(name, instances, "");
}

}  // namespace

absl::StatusOr<std::string> ListRules(const Options& options) {
  SKETCHSAT_ASSIGN_OR_RETURN(const RuleBook book, LoadRules(options));
  return absl::StrJoin(
      EntriesOf(book, options), "\n",
      [&](std::string* out, const RuleBook::Entry& entry) { *out += Show(entry, book); });
}

absl::StatusOr<std::vector<RuleVerdict>> CheckRules(
    const Options& options, const std::function<void(const RuleVerdict&)>& progress) {
  SKETCHSAT_ASSIGN_OR_RETURN(const RuleBook book, LoadRules(options));
  const egraph::CancellationToken* cancellation = options.limits.cancellation;
  const auto is_cancelled = [&] { return cancellation != nullptr && cancellation->cancelled(); };
  std::vector<RuleVerdict> verdicts;
  for (const RuleBook::Entry& entry : EntriesOf(book, options)) {
    if (is_cancelled()) return absl::CancelledError("interrupted");
    if (entry.set != nullptr) continue;
    const std::string& name = entry.name().text;
    if (entry.callee != nullptr) {
      SKETCHSAT_ASSIGN_OR_RETURN(ExternCheck check, CheckExtern(*FindExtern(book.Externs(), name),
                                                                {.is_cancelled = is_cancelled}));
      verdicts.push_back(VerdictOf(name, check.instances, std::move(check.counterexample)));
    } else {
      SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<RuleInstance> directions, book.RulesOf(entry));
      verdicts.push_back(CheckDirections(name, directions));
    }
    if (progress) progress(verdicts.back());
  }
  return verdicts;
}

}  // namespace sketchsat
