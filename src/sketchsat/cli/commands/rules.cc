#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/rewrite/check.h"
#include "sketchsat/rewrite/rule_book.h"

namespace sketchsat::cli {
namespace {

using Entry = RuleBook::Entry;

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

class Rules : public Command {
 public:
  std::vector<Flag> Flags() override {
    return {{"FILE", "", &files_, "Take the rules of these .rules files rather than the library"},
            {"--check", "", &check_, "Test each rule on random well-typed instances"}};
  }

  std::string Examples() const override {
    return "Examples:\n"
           "  sketchsat rules                      # the library, with its rule sets\n"
           "  sketchsat rules --check mine.rules";
  }

  absl::Status Run() override {
    const ExitOnInterrupt exit_on_interrupt;
    SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<Source> sources, ReadSources(files_));
    SKETCHSAT_ASSIGN_OR_RETURN(book_, RuleBook::Load(sources));
    const std::vector<Entry> entries =
        files_.empty() ? book_.LibraryEntries() : book_.UserEntries();
    if (check_) return Check(entries);
    return Print(absl::StrJoin(entries, "\n", [](std::string* out, const Entry& entry) {
      *out += entry.rule != nullptr ? Show(*entry.rule) : Show(*entry.set);
    }));
  }

 private:
  absl::Status Check(const std::vector<Entry>& entries) const {
    std::vector<std::string> failed;
    for (const Entry& entry : entries) {
      if (entry.rule == nullptr) continue;
      SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<RuleInstance> directions, book_.RulesOf(entry));
      const std::string& name = entry.name().text;
      int instances = 0;
      std::string fault;
      for (size_t i = 0; i < directions.size() && fault.empty(); ++i) {
        const RuleCheck check = CheckRule(*directions[i].rule);
        const char* direction = i == 0 ? "" : " from right to left";
        instances += check.instances;
        if (!check.counterexample.empty()) {
          fault = absl::StrCat("WRONG    ", name, direction, ", where\n", check.counterexample);
        } else if (check.instances == 0) {
          fault = absl::StrCat("UNTESTED ", name, direction,
                               ": no small random instance meets its conditions\n");
        }
      }
      if (!fault.empty()) failed.push_back(name);
      SKETCHSAT_RETURN_IF_ERROR(
          Print(fault.empty() ? absl::StrFormat("ok       %s, on %d instances\n", name, instances)
                              : fault));
    }
    if (failed.empty()) return absl::OkStatus();
    return absl::FailedPreconditionError("the check failed for " + absl::StrJoin(failed, ", "));
  }

  std::vector<std::string> files_;
  bool check_ = false;
  RuleBook book_;
};

}  // namespace

std::unique_ptr<Command> MakeRules() { return std::make_unique<Rules>(); }

}  // namespace sketchsat::cli
