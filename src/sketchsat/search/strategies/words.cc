#include "sketchsat/search/strategies/words.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/search/strategies/library.h"
#include "sketchsat/search/strategies/matching.h"

namespace sketchsat::strategies {
namespace {

using syntax::Expr;

struct BuiltinRow {
  std::string_view name;
  // `s` for an argument that is a strategy, and `-` for another.
  std::string_view arguments;
  std::string_view example;
};

// In the order of Builtin.
constexpr auto kBuiltins = std::to_array<BuiltinRow>({
    {"id", "", ""},
    {"fail", "", ""},
    {"repeat", "s", "(s)"},
    {"repeatNTimes", "-s", "(3, s)"},
    {"not", "s", "(s)"},
    {"ifThenElse", "sss", "(test, s, t)"},
    {"one", "s", "(s)"},
    {"some", "s", "(s)"},
    {"all", "s", "(s)"},
    {"nth", "-s", "(2, s)"},
    {"body", "s", "(s)"},
    {"function", "s", "(s)"},
    {"argument", "s", "(s)"},
    {"empty", "-", "(list)"},
    {"holds", "-", "(map n: ?)"},
    {"reach", "-", "(map n/8: mapVec 8: ?)"},
});

[[noreturn]] void WrongCount(const std::string& name, size_t given, std::string_view example,
                             const Span& place) {
  Fail(
      place,
      absl::StrCat(Quoted(name), " does not take ", given, given == 1 ? " argument" : " arguments"),
      "write it like this: " + name + std::string(example));
}

Word Defined(const syntax::NamedSketch& named, bool is_in_library, size_t given,
             const Span& place) {
  if (named.parameters.size() == given) return {&named, is_in_library};
  std::string example;
  for (const syntax::Name& parameter : named.parameters)
    example += (example.empty() ? "(" : ", ") + parameter.text;
  WrongCount(named.name.text, given, example.empty() ? "" : example + ")", place);
}

}  // namespace

const std::string& WordOf(const Expr& step) {
  return (step.kind == Expr::Kind::kCall ? step.parts[0] : step).text;
}

std::span<const Expr> ArgumentsOf(const Expr& step) {
  return std::span(step.parts).subspan(step.parts.empty() ? 0 : 1);
}

Words::Words(const Strategy::Scope& scope, const RuleBook& book)
    : scope_(scope),
      book_(book),
      library_(syntax::ParseSketchFile({"library.sketch", std::string(LibraryText())}).value()) {}

const syntax::NamedSketch* Words::InLibrary(const std::string& name) const {
  const auto is_it = [&](const syntax::NamedSketch& x) { return x.name.text == name; };
  const auto found = std::ranges::find_if(library_.strategies, is_it);
  return found == library_.strategies.end() ? nullptr : &*found;
}

bool Words::IsRule(const std::string& name, size_t sizes) const {
  return (sizes == 0 && NativeRule(book_, name)) ||
         book_.Find(name, std::vector<Size>(sizes, 1)).ok();
}

Word Words::Find(const Expr& step, bool is_in_library, const Span& place) const {
  if ((step.kind == Expr::Kind::kCall ? step.parts[0] : step).kind != Expr::Kind::kName) {
    Fail(place, "this is no strategy",
         "a step is a rule, a move or a strategy; for a sketch, write reach(...) or holds(...)");
  }
  const std::string& name = WordOf(step);
  const size_t given = ArgumentsOf(step).size();
  if (!is_in_library) {
    if (const auto own = scope_.strategies.find(name); own != scope_.strategies.end())
      return Defined(*own->second, false, given, place);
    if (book_.IsUsersName(name) && IsRule(name, given)) return {};
  }
  if (const syntax::NamedSketch* named = InLibrary(name))
    return Defined(*named, true, given, place);
  if (const auto* row = std::ranges::find(kBuiltins, name, &BuiltinRow::name);
      row != kBuiltins.end()) {
    if (row->arguments.size() != given) WrongCount(name, given, row->example, place);
    return {.builtin = static_cast<Builtin>(row - kBuiltins.begin())};
  }
  const std::span<const MoveStep> moves = MoveSteps();
  const auto move = std::ranges::find(moves, name, &MoveStep::name);
  if (move != moves.end() && move->least <= given && given <= move->most) return {.move = &*move};
  // `fission` is a rule set too.
  if (IsRule(name, given)) return {};
  if (move != moves.end()) WrongCount(name, given, move->example, place);
  if (!IsRule(name, 0)) Unknown(name, place);
  throw Failure(book_.Find(name, std::vector<Size>(given, 1), place).status());
}

void Words::Unknown(const std::string& name, const Span& place) const {
  std::vector<std::string_view> known;
  for (const auto& [own, named] : scope_.strategies) known.emplace_back(own);
  for (const syntax::NamedSketch& named : library_.strategies) known.emplace_back(named.name.text);
  for (const BuiltinRow& row : kBuiltins) known.push_back(row.name);
  for (const MoveStep& move : MoveSteps()) known.push_back(move.name);
  for (const auto& entries : {book_.UserEntries(), book_.LibraryEntries()}) {
    for (const RuleBook::Entry& entry : entries) known.emplace_back(entry.name().text);
  }
  Fail(place, "there is no strategy, move or rule called " + Quoted(name), DidYouMean(name, known));
}

void Words::Check(const Expr& strategy) const {
  std::set<const syntax::NamedSketch*> seen;
  std::vector<std::pair<const Expr*, const syntax::NamedSketch*>> open = {{&strategy, nullptr}};
  for (size_t next = 0; next < open.size(); ++next) {
    const auto [step, within] = open[next];
    if (step->kind == Expr::Kind::kSteps || step->kind == Expr::Kind::kChoice) {
      for (const Expr& part : step->parts) open.emplace_back(&part, within);
      continue;
    }
    if (within != nullptr &&
        std::ranges::count(within->parameters, WordOf(*step), &syntax::Name::text) > 0) {
      continue;
    }
    const Word word = Find(*step, false, step->place);
    if (word.named != nullptr && !word.is_in_library && seen.insert(word.named).second)
      open.emplace_back(&word.named->body, word.named);
    const std::span<const Expr> arguments = ArgumentsOf(*step);
    for (size_t i = 0; i < arguments.size(); ++i) {
      // The library calls just its strategies `s` and `test`.
      const std::string parameter = word.is_in_library ? word.named->parameters[i].text : "";
      if (parameter == "s" || parameter == "test" ||
          (word.builtin && kBuiltins[static_cast<size_t>(*word.builtin)].arguments[i] == 's')) {
        open.emplace_back(&arguments[i], within);
      }
    }
  }
}

bool MayUseAuto(const Strategy& strategy) {
  std::multimap<std::string_view, const Expr*> bodies;
  for (const syntax::SketchFile& file : *strategy.scope->files) {
    for (const auto* list : {&file.sketches, &file.strategies}) {
      for (const syntax::NamedSketch& named : *list) bodies.emplace(named.name.text, &named.body);
    }
  }
  if (bodies.contains("auto")) return false;
  bool has_auto = false;
  bool has_reach = false;
  for (std::vector<const Expr*> open = {strategy.body}; !open.empty();) {
    const Expr& expr = *open.back();
    open.pop_back();
    has_auto |= expr.Is(Expr::Kind::kName, "auto");
    has_reach |= expr.Is(Expr::Kind::kName, "reach");
    for (const Expr& part : expr.parts) open.push_back(&part);
    while (auto named = bodies.extract(expr.text)) open.push_back(named.mapped());
  }
  return has_auto && has_reach;
}

}  // namespace sketchsat::strategies
