#include "sketchsat/search/planner/unnamed.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat::planner {
namespace {

constexpr size_t kMaxGuesses = 48;

// An array that a store may be about.
struct Suspect {
  std::string name;
  Term let;  // null for an input, or for whatever is stored already
  bool is_input = false;
};

void CollectArrays(const Term& term, bool in_loops, std::vector<Suspect>& outer,
                   std::vector<Suspect>& inner) {
  if (term->op == Op::kLet && term->args[0]->type.is_array() && term->args[0]->op != Op::kStore) {
    const std::string name =
        term->name.empty() ? absl::StrCat("stored", outer.size() + inner.size() + 1) : term->name;
    (in_loops ? inner : outer).push_back({name, term});
  }
  for (const Term& arg : term->args) {
    CollectArrays(arg, in_loops || IsIndexLoop(term->op), outer, inner);
  }
}

std::vector<Suspect> SuspectsIn(const Term& term, const Program& program) {
  std::vector<Suspect> suspects;
  if (Any(term, [](const Node& node) { return node.op == Op::kStore; })) suspects.push_back({});
  std::vector<Suspect> inner;
  CollectArrays(term, false, suspects, inner);
  for (const Input& input : program.inputs) {
    if (input.type.is_array()) suspects.push_back({input.name, nullptr, true});
  }
  suspects.insert(suspects.end(), inner.begin(), inner.end());
  return suspects;
}

bool MayBe(const Suspect& suspect, const WantedStore& store) {
  if (!suspect.is_input) return true;
  const WantedNest& producer = store.producer;
  const auto is_map = [](const Sketch& loop) { return loop->op == Op::kMap; };
  return store.sketch->kind == SketchNode::Kind::kStore && producer.leaf &&
         producer.leaf->kind == SketchNode::Kind::kAny &&
         std::ranges::all_of(producer.loops, is_map);
}

Term WithNames(const Term& term, std::span<const Suspect* const> chosen) {
  Term inner = MapArgs(term, [&](const Term& arg) { return WithNames(arg, chosen); });
  const auto found = std::ranges::find(chosen, term, &Suspect::let);
  return found == chosen.end() ? inner : WithLabel(inner, (*found)->name);
}

}  // namespace

std::vector<std::pair<Term, WantedNest>> NameStoredArrays(const Term& unfused, WantedNest wanted,
                                                          const Program& program) {
  const std::vector<WantedStore*> stores = AllStores(wanted);
  std::vector<WantedStore*> open = stores;
  std::erase_if(open, [](const WantedStore* store) { return !store->array.empty(); });
  std::vector<Suspect> suspects =
      open.empty() ? std::vector<Suspect>{} : SuspectsIn(unfused, program);
  std::erase_if(suspects, [&](const Suspect& suspect) {
    return suspect.let && std::ranges::count(stores, suspect.name, &WantedStore::array) > 0;
  });

  std::vector<std::pair<Term, WantedNest>> guesses;
  std::vector<const Suspect*> chosen;
  const auto guess = [&](const auto& self) -> void {
    if (chosen.size() == open.size()) {
      guesses.emplace_back(WithNames(unfused, chosen), wanted);
      return;
    }
    WantedStore& store = *open[chosen.size()];
    for (const Suspect& suspect : suspects) {
      const bool is_taken = !suspect.name.empty() && std::ranges::count(chosen, &suspect) > 0;
      if (guesses.size() == kMaxGuesses || is_taken || !MayBe(suspect, store)) continue;
      store.array = suspect.name;
      store.is_input = suspect.is_input;
      chosen.push_back(&suspect);
      self(self);
      chosen.pop_back();
    }
    store.array.clear();
    store.is_input = false;
  };
  // More stores than arrays would only be found out after trying every order.
  if (open.size() <= suspects.size() || (!suspects.empty() && suspects[0].name.empty()))
    guess(guess);
  if (guesses.empty()) guesses.emplace_back(unfused, wanted);
  return guesses;
}

}  // namespace sketchsat::planner
