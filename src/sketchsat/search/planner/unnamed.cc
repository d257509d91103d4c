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
struct Storable {
  std::string name;
  Term let;  // null for an input, or for whatever is stored already
  bool is_input = false;
};

void CollectArrays(const Term& term, bool in_loops, std::vector<Storable>& outer,
                   std::vector<Storable>& inner) {
  if (term->op == Op::kLet && term->args[0]->type.is_array() && term->args[0]->op != Op::kStore) {
    const std::string name =
        term->name.empty() ? absl::StrCat("stored", outer.size() + inner.size() + 1) : term->name;
    (in_loops ? inner : outer).push_back({name, term});
  }
  for (const Term& arg : term->args) {
    CollectArrays(arg, in_loops || IsIndexLoop(term->op), outer, inner);
  }
}

std::vector<Storable> StorableArraysIn(const Term& term, const Program& program) {
  std::vector<Storable> arrays;
  if (Any(term, [](const Node& node) { return node.op == Op::kStore; })) arrays.push_back({});
  std::vector<Storable> inner;
  CollectArrays(term, false, arrays, inner);
  for (const Input& input : program.inputs) {
    if (input.type.is_array()) arrays.push_back({input.name, nullptr, true});
  }
  arrays.insert(arrays.end(), inner.begin(), inner.end());
  return arrays;
}

bool MayBe(const Storable& array, const WantedStore& store) {
  if (!array.is_input) return true;
  const WantedNest& producer = store.producer;
  const auto is_map = [](const Sketch& loop) { return loop->op == Op::kMap; };
  return store.sketch->kind == SketchNode::Kind::kStore && producer.leaf &&
         producer.leaf->kind == SketchNode::Kind::kAny &&
         std::ranges::all_of(producer.loops, is_map);
}

Term WithNames(const Term& term, std::span<const Storable* const> chosen) {
  Term inner = MapArgs(term, [&](const Term& arg) { return WithNames(arg, chosen); });
  const auto found = std::ranges::find(chosen, term, &Storable::let);
  return found == chosen.end() ? inner : WithLabel(inner, (*found)->name);
}

}  // namespace

std::vector<std::pair<Term, WantedNest>> NameStoredArrays(StageContext& context,
                                                          const Term& unfused, WantedNest wanted) {
  const std::vector<WantedStore*> stores = AllStores(wanted);
  std::vector<WantedStore*> open = stores;
  std::erase_if(open, [](const WantedStore* store) { return !store->array.empty(); });
  std::vector<Storable> arrays =
      open.empty() ? std::vector<Storable>{} : StorableArraysIn(unfused, context.from.program);
  std::erase_if(arrays, [&](const Storable& array) {
    return array.let && std::ranges::count(stores, array.name, &WantedStore::array) > 0;
  });

  std::vector<std::pair<Term, WantedNest>> guesses;
  std::vector<const Storable*> chosen;
  const auto guess = [&](const auto& self) -> void {
    if (chosen.size() == open.size()) {
      guesses.emplace_back(WithNames(unfused, chosen), wanted);
      return;
    }
    WantedStore& store = *open[chosen.size()];
    for (const Storable& array : arrays) {
      const bool is_taken = !array.name.empty() && std::ranges::count(chosen, &array) > 0;
      if (is_taken || !MayBe(array, store)) continue;
      if (guesses.size() == kMaxGuesses) {
        context.NoteCap(absl::StrCat(
            "only ", kMaxGuesses,
            " guesses at the arrays of the stores were tried; name the arrays in their leaves"));
        break;
      }
      store.array = array.name;
      store.is_input = array.is_input;
      chosen.push_back(&array);
      self(self);
      chosen.pop_back();
    }
    store.array.clear();
    store.is_input = false;
  };
  // More stores than arrays would only be found out after trying every order.
  if (open.size() <= arrays.size() || (!arrays.empty() && arrays[0].name.empty())) guess(guess);
  if (guesses.empty()) guesses.emplace_back(unfused, wanted);
  return guesses;
}

}  // namespace sketchsat::planner
