#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/frontend/syntax.h"
#include "sketchsat/frontend/typed_rule.h"
#include "sketchsat/lang/source.h"
#include "sketchsat/rewrite/externs.h"

namespace sketchsat {

// A condition that a rule may name after `if`. Its arguments may be open terms.
using Predicate = std::function<bool(std::span<const Term> arguments)>;
using Predicates = std::map<std::string, Predicate, std::less<>>;

// One direction of a rule. Its holes are closed: one that may mention a binder of the rule is a
// function, and is applied to that binder's variable.
struct TextRule {
  TypedRule typed;
  std::vector<Predicate> predicates;  // one for each premise; null where that is a bool
};

// A rule with values for its size parameters, or with none if they are still to be chosen.
struct RuleInstance {
  std::shared_ptr<const TextRule> rule;
  std::vector<Size> sizes{};

  friend bool operator==(const RuleInstance&, const RuleInstance&) = default;
};

// The rules and rule sets of the library and of the user's files. A user's name hides the
// library's. The library is read when it is first needed, so a book is for one thread.
class RuleBook {
 public:
  // A rule, a rule set or an extern as it was written.
  struct Entry {
    const syntax::Rule* rule = nullptr;
    const syntax::RuleSet* set = nullptr;
    const syntax::RulesFile* file = nullptr;
    bool from_library = false;
    const syntax::Extern* callee = nullptr;

    const syntax::Name& name() const {
      if (callee != nullptr) return file->defs[callee->def].name;
      return rule != nullptr ? rule->name : set->name;
    }
  };

  // The library alone.
  RuleBook();
  // The library and these files. A rule that is not well formed is refused, by name and place.
  static absl::StatusOr<RuleBook> Load(std::span<const Source> files, Predicates predicates = {},
                                       const HeaderReader& read_header = {});

  bool IsUsersName(const std::string& name) const;
  std::vector<RuleInstance> UserRules() const;
  // The user's externs. They are no text rules, so UserRules leaves them out.
  std::span<const ExternRef> Externs() const;
  // The rules of a rule or a rule set. An unknown name, or the wrong number of sizes, is an error
  // at `place`.
  absl::StatusOr<std::vector<RuleInstance>> Find(std::string_view name,
                                                 std::span<const Size> sizes = {},
                                                 const Span& place = {}) const;
  // The rules that the library has under this name, whatever the user's files call so.
  std::vector<RuleInstance> Library(std::string_view name) const;

  // In the order in which they were written.
  std::vector<Entry> UserEntries() const;
  std::vector<Entry> LibraryEntries() const;
  absl::StatusOr<std::vector<RuleInstance>> RulesOf(const Entry& entry) const;

 private:
  class Shelves;
  std::shared_ptr<Shelves> shelves_;
};

}  // namespace sketchsat
