#include "sketchsat/rewrite/rule_book.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/rewrite/library/library.h"
#include "sketchsat/rewrite/text/close_holes.h"
#include "sketchsat/rewrite/text/premises.h"

namespace sketchsat {
namespace {

using Instances = std::vector<RuleInstance>;

absl::StatusOr<std::vector<Size>> MemberSizes(const syntax::RuleRef& member) {
  std::vector<Size> sizes;
  for (const syntax::Expr& size : member.sizes) {
    int64_t value = 0;
    if (size.kind != syntax::Expr::Kind::kNumber || !absl::SimpleAtoi(size.text, &value)) {
      return ErrorAt(size.place, "in a rule set, a rule's size is a whole number",
                     absl::StrCat("or write '", member.name.text, "' alone, to take the sketch's"));
    }
    sizes.emplace_back(value);
  }
  return sizes;
}

}  // namespace

class RuleBook::Shelves {
 public:
  // The files of the user, or of the library.
  struct Shelf {
    std::deque<syntax::RulesFile> files;
    std::vector<Entry> entries;
    absl::flat_hash_map<std::string, Entry> by_name;

    absl::Status Add(Source source, bool from_library) {
      SKETCHSAT_ASSIGN_OR_RETURN(syntax::RulesFile parsed, syntax::ParseRules(std::move(source)));
      const syntax::RulesFile& file = files.emplace_back(std::move(parsed));
      std::vector<Entry> added;
      for (const syntax::Rule& rule : file.rules) added.push_back({&rule, {}, &file, from_library});
      for (const syntax::RuleSet& set : file.sets) added.push_back({{}, &set, &file, from_library});
      for (const syntax::Extern& callee : file.externs)
        added.push_back({.file = &file, .callee = &callee});
      std::ranges::sort(added, {}, [](const Entry& entry) { return entry.name().place.begin; });
      for (const Entry& entry : added) {
        const syntax::Name& name = entry.name();
        if (!by_name.emplace(name.text, entry).second) {
          return ErrorAt(name.place,
                         absl::StrCat("there is already a rule called '", name.text, "'"),
                         "give this one another name");
        }
        entries.push_back(entry);
      }
      return absl::OkStatus();
    }
  };

  Shelf user;
  Predicates predicates;
  std::vector<ExternRef> externs;

  const Shelf& library() {
    if (library_.files.empty()) {
      for (const LibraryFile& file : LibraryFiles()) {
        library_status_.Update(
            library_.Add({std::string(file.name), std::string(file.text)}, true));
      }
    }
    return library_;
  }

  // `open` are the rule sets that are being expanded.
  absl::StatusOr<Instances> Find(std::string_view name, std::span<const Size> sizes,
                                 const Span& place, bool library_only, std::vector<Entry> open) {
    SKETCHSAT_ASSIGN_OR_RETURN(const Entry entry, Lookup(name, place, library_only));
    if (entry.callee != nullptr) {
      return ErrorAt(place, Quoted(name) + " is an extern, and cannot stand here",
                     "name it as a leaf of the sketch");
    }
    if (entry.set != nullptr && std::ranges::count(open, entry.set, &Entry::set) > 0) {
      return ErrorAt(place, absl::StrCat("the rule set '", std::string(name), "' holds itself"));
    }
    SKETCHSAT_ASSIGN_OR_RETURN(Instances rules, Expand(entry, std::move(open)));
    if (sizes.empty()) return rules;
    if (std::ranges::any_of(sizes, [](const Size& s) { return s.constant().value_or(0) < 0; })) {
      return ErrorAt(place, "a rule's size cannot be negative");
    }
    bool taken = false;
    for (RuleInstance& rule : rules) {
      if (!rule.sizes.empty() || rule.rule->typed.parameters != std::ssize(sizes)) continue;
      rule.sizes.assign(sizes.begin(), sizes.end());
      taken = true;
    }
    if (taken) return rules;
    return ErrorAt(place,
                   absl::StrCat("'", std::string(name), "' does not take ", sizes.size(),
                                sizes.size() == 1 ? " size" : " sizes"),
                   "`sketchsat rules` lists the rules with their parameters");
  }

  absl::StatusOr<Instances> Expand(const Entry& entry, std::vector<Entry> open) {
    if (entry.callee != nullptr) return Instances();
    const syntax::Name* key = &entry.name();
    if (const auto known = expanded_.find(key); known != expanded_.end()) return known->second;
    SKETCHSAT_ASSIGN_OR_RETURN(
        Instances rules, entry.rule != nullptr ? Compile(entry) : Members(entry, std::move(open)));
    return expanded_[key] = std::move(rules);
  }

 private:
  absl::StatusOr<Entry> Lookup(std::string_view name, const Span& place, bool library_only) {
    const std::string key(name);
    if (const auto own = user.by_name.find(key); !library_only && own != user.by_name.end()) {
      return own->second;
    }
    if (const auto found = library().by_name.find(key); found != library_.by_name.end()) {
      return found->second;
    }
    SKETCHSAT_RETURN_IF_ERROR(library_status_);
    std::vector<std::string_view> names;
    for (const Shelf* shelf : {&user, &library_}) {
      for (const Entry& entry : shelf->entries) names.emplace_back(entry.name().text);
    }
    const std::string near = DidYouMean(name, names);
    return ErrorAt(
        place, "there is no rule or rule set called " + Quoted(name),
        near.empty() ? "`sketchsat rules` lists the library; a `.rules` file adds your own" : near);
  }

  absl::StatusOr<Instances> Members(const Entry& entry, std::vector<Entry> open) {
    open.push_back(entry);
    Instances rules;
    for (const syntax::RuleRef& member : entry.set->members) {
      SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<Size> sizes, MemberSizes(member));
      SKETCHSAT_ASSIGN_OR_RETURN(
          const Instances found,
          Find(member.name.text, sizes, member.name.place, entry.from_library, open));
      for (const RuleInstance& rule : found) {
        if (std::ranges::count(rules, rule) == 0) rules.push_back(rule);
      }
    }
    return rules;
  }

  absl::StatusOr<Instances> Compile(const Entry& entry) const {
    SKETCHSAT_ASSIGN_OR_RETURN(std::vector<TypedRule> directions,
                               TypeRule(*entry.rule, entry.file->defs));
    Instances rules;
    for (TypedRule& typed : directions) {
      auto rule = std::make_shared<TextRule>();
      for (const Premise& premise : typed.premises) {
        SKETCHSAT_ASSIGN_OR_RETURN(rule->predicates.emplace_back(), PredicateOf(premise, entry));
      }
      rule->typed = CloseHoles(std::move(typed));
      rules.push_back({std::move(rule)});
    }
    return rules;
  }

  absl::StatusOr<Predicate> PredicateOf(const Premise& premise, const Entry& entry) const {
    if (premise.predicate.empty()) return Predicate();
    const auto own = predicates.find(premise.predicate);
    if (own != predicates.end() && !entry.from_library) return own->second;
    const std::string in_rule = absl::StrCat("in the rule '", entry.name().text, "', ");
    std::vector<std::string> names;
    for (const BuiltinPredicate& builtin : BuiltinPredicates()) {
      if (names.emplace_back(builtin.name) != premise.predicate) continue;
      if (builtin.arity == premise.arguments.size()) return Predicate(builtin.holds);
      return ErrorAt(premise.place, absl::StrCat(in_rule, "'", premise.predicate, "' takes ",
                                                 builtin.arity == 1 ? "one argument" : "two"));
    }
    return ErrorAt(premise.place,
                   absl::StrCat(in_rule, "there is no condition called '", premise.predicate, "'"),
                   absl::StrCat("write a comparison, or one of ", absl::StrJoin(names, ", ")));
  }

  Shelf library_;
  absl::Status library_status_;
  absl::flat_hash_map<const syntax::Name*, Instances> expanded_;
};

RuleBook::RuleBook() : shelves_(std::make_shared<Shelves>()) {}

absl::StatusOr<RuleBook> RuleBook::Load(std::span<const Source> files, Predicates predicates,
                                        const HeaderReader& read_header) {
  RuleBook book;
  book.shelves_->predicates = std::move(predicates);
  for (const Source& file : files) SKETCHSAT_RETURN_IF_ERROR(book.shelves_->user.Add(file, false));
  for (const Entry& entry : book.UserEntries()) {
    SKETCHSAT_RETURN_IF_ERROR(book.RulesOf(entry).status());
    if (entry.callee == nullptr) continue;
    SKETCHSAT_ASSIGN_OR_RETURN(book.shelves_->externs.emplace_back(),
                               LoadExtern(*entry.callee, *entry.file, read_header));
  }
  return book;
}

bool RuleBook::IsUsersName(const std::string& name) const {
  return shelves_->user.by_name.contains(name);
}

std::span<const ExternRef> RuleBook::Externs() const { return shelves_->externs; }

Instances RuleBook::UserRules() const {
  Instances rules;
  for (const Entry& entry : UserEntries()) {
    // A rule set adds the sizes that it names, and rules of the library.
    for (const RuleInstance& rule : RulesOf(entry).value_or(Instances())) {
      if (std::ranges::count(rules, rule) == 0) rules.push_back(rule);
    }
  }
  return rules;
}

absl::StatusOr<Instances> RuleBook::Find(std::string_view name, std::span<const Size> sizes,
                                         const Span& place) const {
  return shelves_->Find(name, sizes, place, false, {});
}

Instances RuleBook::Library(std::string_view name) const {
  return shelves_->Find(name, {}, {}, true, {}).value_or(Instances());
}

std::vector<RuleBook::Entry> RuleBook::UserEntries() const { return shelves_->user.entries; }

std::vector<RuleBook::Entry> RuleBook::LibraryEntries() const {
  return shelves_->library().entries;
}

absl::StatusOr<Instances> RuleBook::RulesOf(const Entry& entry) const {
  return shelves_->Expand(entry, {});
}

}  // namespace sketchsat
