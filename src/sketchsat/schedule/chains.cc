#include "sketchsat/schedule/chains.h"

#include <algorithm>

namespace sketchsat {
namespace {

void CollectChains(const Term& term, absl::FunctionRef<bool(const Node&)> skip, Chain& around,
                   std::vector<Chain>& chains) {
  if (term->loop.auxiliary) return;
  for (const Term& arg : term->args) {
    const bool is_body = IsVisible(*term) && arg == term->args.back();
    const bool is_value = term->op == Op::kLet && arg == term->args[0];
    if (is_value && skip(*term)) continue;
    const size_t found = chains.size();
    if (is_body) around.loops.push_back(term);
    if (is_value) around.within.push_back(term);
    CollectChains(arg, skip, around, chains);
    if (is_body && chains.size() == found) chains.push_back(around);
    if (is_body) around.loops.pop_back();
    if (is_value) around.within.pop_back();
  }
}

// Extends `found`, the wanted loops around `term`, until it has them all.
bool CollectLoops(const Term& term, std::span<const LoopId> ids, std::vector<Term>& found) {
  const auto may_be_there = [&](LoopId id) { return MayHaveLoop(*term, id); };
  if (term->loop.auxiliary || std::ranges::none_of(ids, may_be_there)) return false;
  const bool wanted = IsIndexLoop(term->op) && std::ranges::count(ids, IdOf(*term)) > 0;
  for (const Term& arg : term->args) {
    const bool is_body = wanted && arg == term->args.back();
    if (is_body) found.push_back(term);
    if (found.size() == ids.size() || CollectLoops(arg, ids, found)) return true;
    if (is_body) found.pop_back();
  }
  return false;
}

}  // namespace

std::vector<Chain> ChainsOf(const Term& term, absl::FunctionRef<bool(const Node&)> skip) {
  std::vector<Chain> chains;
  Chain around;
  CollectChains(term, skip, around, chains);
  return chains;
}

std::vector<Term> FindLoops(const Term& term, std::span<const LoopId> ids) {
  std::vector<Term> found;
  CollectLoops(term, ids, found);
  return found;
}

Term FindLoop(const Term& term, LoopId id) {
  const std::vector<Term> found = FindLoops(term, {&id, 1});
  return found.empty() ? nullptr : found[0];
}

}  // namespace sketchsat
