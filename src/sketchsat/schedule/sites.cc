#include "sketchsat/schedule/sites.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/chains.h"

namespace sketchsat {
namespace {

// Whether `term` holds the loop. If so, `store` is the innermost store around that loop, if any.
bool FindStoreAround(const Term& term, LoopId loop, Term& store) {
  if (!MayHaveLoop(*term, loop)) return false;
  if (IsVisible(*term) && IdOf(*term) == loop) return true;
  for (const Term& arg : term->args) {
    if (!FindStoreAround(arg, loop, store)) continue;
    if (!store && term->op == Op::kStore) store = term;
    return true;
  }
  return false;
}

}  // namespace

Term TermAt(const Term& term, const Anchor& anchor) {
  if (anchor.loop != LoopId::kNone) {
    const Term loop = FindLoop(term, anchor.loop);
    return loop ? loop->body() : nullptr;
  }
  if (anchor.buffer == LoopId::kNone) return term;
  Term store;
  FindStoreAround(term, anchor.buffer, store);
  return store ? store->args[0] : nullptr;
}

ReadTest::ReadTest(const Term& term, ArrayName array) : array_(std::move(array)) {
  Walk(term, [&](const Term& node) {
    if (IsUnstoredArray(*node) && node->name == array_.name) variables_.push_back(node->bound());
    return !array_.is_input && node->summary.lets;
  });
}

bool ReadTest::operator()(const Term& path) const {
  const Node& root = *RootOf(path);
  if (!root.type.is_array()) return false;
  if (array_.is_input) return root.op == Op::kInput && root.name == array_.name;
  return root.op == Op::kVar && std::ranges::count(variables_, root.var) > 0;
}

std::vector<Read> ReadTest::ReadsIn(const Term& part) const {
  if (array_.is_input) return FindReads(part, *this);
  std::vector<Read> reads;
  for (const VarId variable : variables_)
    std::ranges::move(FindReads(part, variable), std::back_inserter(reads));
  return reads;
}

absl::StatusOr<Site> FindSite(const Term& term, const Anchor& anchor, const ArrayName& array) {
  const ReadTest is_read(term, array);
  const auto refusal = [&](const char* before, const char* after) {
    return absl::FailedPreconditionError(absl::StrCat(before, "`", array.name, "`", after));
  };
  for (Term scope = TermAt(term, anchor); scope; scope = Term(scope->body())) {
    const bool is_let = scope->op == Op::kLet;
    if (is_let && !scope->name.empty() && scope->args[0]->op != Op::kStore &&
        is_read.ReadsIn(scope->args[0]).empty()) {
      continue;
    }
    std::vector<Read> reads = is_read.ReadsIn(scope);
    if (reads.empty()) return refusal("the nest below this point does not read ", "");
    const Term root = RootOf(reads.back().path);
    if (root->op == Op::kVar && !Mentions(scope, root->var)) {
      if (is_let) continue;
      return refusal("", " is defined further inside than this point");
    }
    std::erase_if(reads, [&](const Read& read) { return RootOf(read.path)->var != root->var; });
    return Site{std::move(scope), std::move(reads)};
  }
  return refusal("", " cannot be stored here");
}

std::vector<std::vector<Read>> ReadGroups(const std::vector<Read>& reads, const ArrayName& array) {
  std::vector<std::vector<Read>> groups;
  for (const Read& read : array.is_copied() ? std::span(reads) : std::span<const Read>()) {
    const auto group = std::ranges::find_if(groups, [&](const std::vector<Read>& others) {
      return std::ranges::equal(others[0].indices, read.indices, [](const Size& a, const Size& b) {
        return (a - b).constant().has_value();
      });
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(read);
  }
  if (groups.size() == 1) groups.clear();
  groups.insert(groups.begin(), reads);
  return groups;
}

}  // namespace sketchsat
