#include "sketchsat/search/strategies/spell.h"

#include <algorithm>
#include <set>
#include <variant>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/search/strategies/arguments.h"

namespace sketchsat::strategies {

// Spells a move for one copy of its loops.
class StepSpeller::Writer {
 public:
  using Texts = std::vector<std::string>;

  Writer(const StepSpeller& speller, size_t copy, const moves::Move* next)
      : speller_(speller), copy_(copy), next_(next) {}

  // Empty if the loop is not there.
  std::string Loop(LoopId id) {
    const size_t copies = speller_.Copies(id);
    most_copies = std::max(most_copies, copies);
    return copies == 0 ? "" : speller_.copies_.at(id)[std::min(copy_, copies - 1)];
  }

  Texts operator()(const moves::Split& move) { return Split(move.loop, move.tile); }
  Texts operator()(const moves::GroupTiles& move) { return Split(move.loop, move.count); }
  Texts operator()(const moves::Lower& move) {
    const Term loop = FindLoop(speller_.searched_, move.loop);
    return {Lower(move, loop && loop->op != Op::kFold)};
  }
  Texts operator()(const moves::PartialResults& move) {
    const auto* lower = std::get_if<moves::Lower>(next_);
    Texts texts = {StepText("lower", {Loop(move.fold), "map"})};
    if (lower != nullptr && lower->loop == move.fold)
      texts.insert(texts.begin(), Lower(*lower, true));
    return texts;
  }
  Texts operator()(const moves::Cut& move) {
    return One("cutLoop", {Loop(move.loop), move.at.ToString()});
  }
  Texts operator()(const moves::Swap& move) {
    return One("reorder", {Loop(move.inner), Loop(move.outer)});
  }
  Texts operator()(const moves::Distribute& move) {
    return One("distributeLoop", {Loop(move.outer), Loop(move.inner)});
  }
  Texts operator()(const moves::MergeReductions& move) {
    return One("mergeReductions", {Loop(move.outer)});
  }
  Texts operator()(const moves::Collapse& move) {
    const std::string outer = Loop(move.outer);
    const std::string inner = Loop(move.inner);
    return One("collapse", {outer, inner, Unused(outer + "_" + inner)});
  }
  Texts operator()(const moves::Fuse& move) {
    return One("fuse", {Loop(move.first), Loop(move.second)});
  }
  Texts operator()(const moves::Fission& move) { return One("fission", {Loop(move.loop)}); }
  Texts operator()(const moves::Shift& move) {
    return One("shift", {Loop(move.loop), move.steps.ToString()});
  }
  Texts operator()(const moves::Peel& move) {
    const std::string steps = move.steps.ToString();
    const std::string last = move.steps.constant() ? "-" + steps : "-(" + steps + ")";
    return One("peel", {Loop(move.loop), move.from_end ? last : steps});
  }
  Texts operator()(const moves::Skew& move) {
    return One("skew", {Loop(move.inner), Loop(move.outer), absl::StrCat(move.factor)});
  }
  Texts operator()(const moves::Call& move) {
    return One("callExtern", {move.callee->name(), Loop(move.loop)});
  }
  Texts operator()(const moves::Hoist& move) {
    return One("hoistArray", {move.array, Loop(move.loop)});
  }

  Texts operator()(const moves::Stage& move) {
    const ArrayName& array = move.array;
    const Anchor& at = move.anchor;
    Texts arguments = {
        array.converted ? StepText(Type(*array.converted).ToString(), {array.name}) : array.name,
        at.loop != LoopId::kNone ? Loop(at.loop) : "top"};
    if (at.loop == LoopId::kNone && at.buffer != LoopId::kNone)
      arguments[1] = StepText("top", {Loop(at.buffer)});
    if (move.space != Space::kMemory)
      arguments.emplace_back(move.space == Space::kLocal ? "local" : "private");
    if (move.group > 0) arguments.push_back(StepText("reads", {absl::StrCat(move.group)}));
    const auto* inlined = std::get_if<moves::Inline>(next_);
    if (inlined != nullptr && inlined->where == moves::Inline::Where::kInAllReaders)
      arguments.emplace_back("everywhere");
    Texts texts = One("storeAt", arguments);
    for (const loops::FillLoop& fill : move.loops) {
      Texts piece = {
          absl::StrCat(fill.dimension), fill.step.ToString(),
          Unused(absl::StrCat(array.name, "_", fill.dimension, fill.step == 1 ? "" : "_outer"))};
      if (fill.loop.kind != LoopKind::kPlain) piece.push_back(LoopKeyword(true, fill.loop));
      arguments.push_back(StepText("along", piece));
    }
    texts.push_back(StepText("storeAt", arguments));
    const auto append = [](std::string* out, const Size& size) { *out += size.ToString(); };
    arguments.push_back("[" + absl::StrJoin(move.extents, ", ", append) + "]");
    texts.push_back(StepText("storeAt", arguments));
    return texts;
  }

  Texts operator()(const moves::Inline& move) { return One("inline", {move.array}); }
  Texts operator()(const moves::FuseArrays& move) { return One("fuseArrays", Arrays(move.kept)); }
  Texts operator()(const moves::RecomputeArrays& move) {
    return One("recomputeArrays", Arrays(move.kept));
  }
  Texts operator()(const moves::FuseSiblings& move) {
    Texts arguments = Arrays(move.returned);
    arguments.insert(arguments.begin(), absl::StrCat(move.depth));
    return One("fuseSiblings", arguments);
  }
  Texts operator()(const moves::KeepLoops& /*move*/) { return {"keepLoops"}; }
  Texts operator()(const moves::SimplifyIndices& /*move*/) { return {"simplifyIndices"}; }
  Texts operator()(const moves::ForgetSchedule& /*move*/) { return {"forgetSchedule"}; }
  Texts operator()(const auto& /*part_of_another_step*/) { return {}; }

  size_t most_copies = 1;

 private:
  static Texts One(const std::string& word, const Texts& arguments) {
    return {StepText(word, arguments)};
  }

  Texts Split(LoopId id, const Size& tile) {
    const std::string loop = Loop(id);
    if (const absl::string_view stem = absl::StripSuffix(loop, InnerName("")); stem != loop)
      return One("split", {loop, tile.ToString(), Unused(absl::StrCat(stem, "_middle")), loop});
    return One("split", {loop, tile.ToString(), Unused(OuterName(loop)), Unused(InnerName(loop))});
  }

  std::string Lower(const moves::Lower& move, bool is_map) {
    if (move.kind == LoopKind::kVec) return StepText("vectorize", {Loop(move.loop)});
    if (move.kind == LoopKind::kPar) return StepText("parallel", {Loop(move.loop)});
    if (move.kind == LoopKind::kUnroll) return StepText("unroll", {Loop(move.loop)});
    return StepText(
        "lower",
        {Loop(move.loop), LoopKeyword(is_map, {.kind = move.kind, .dimension = move.dimension})});
  }

  // Those of the names that the term has, each once.
  Texts Arrays(const Texts& names) const {
    Texts present;
    Walk(speller_.searched_, [&](const Term& x) {
      if (x->op == Op::kLet && std::ranges::count(names, x->name) > 0 &&
          std::ranges::count(present, x->name) == 0) {
        present.push_back(x->name);
      }
      return x->summary.lets;
    });
    return present;
  }

  std::string Unused(const std::string& base) {
    std::string name = base;
    for (int i = 1; speller_.names_->Find(name) != LoopId::kNone || !taken_.insert(name).second;
         ++i)
      name = absl::StrCat(base, "_", i);
    return name;
  }

  const StepSpeller& speller_;
  size_t copy_;
  const moves::Move* next_;
  std::set<std::string> taken_;
};

StepSpeller::StepSpeller(const Term& searched, const Subject& subject)
    : searched_(searched), names_(subject.names.get()) {
  const std::vector<LoopId> theirs = VisibleLoops(searched);
  const std::vector<LoopId> ours = VisibleLoops(subject.program.body);
  for (size_t i = 0; i < theirs.size(); ++i) copies_[theirs[i]].push_back(names_->Of(ours[i]));
}

size_t StepSpeller::Copies(LoopId loop) const {
  return copies_.contains(loop) ? copies_.at(loop).size() : 0;
}

std::vector<std::string> StepSpeller::Ways(const moves::Move& move, const moves::Move* next) const {
  Writer first(*this, 0, next);
  std::vector<std::string> ways = std::visit(first, move);
  std::vector<std::string> for_all = ways;
  for (size_t copy = 1; copy < first.most_copies; ++copy) {
    Writer writer(*this, copy, next);
    const std::vector<std::string> more = std::visit(writer, move);
    for (size_t i = 0; i < more.size(); ++i) for_all[i] += " ; " + more[i];
  }
  if (for_all != ways) ways.insert(ways.end(), for_all.begin(), for_all.end());
  return ways;
}

std::string StepSpeller::Reorder(const std::vector<LoopId>& order) const {
  std::vector<std::string> names;
  for (const LoopId loop : order) {
    if (Copies(loop) != 1) return "";
    names.push_back(copies_.at(loop)[0]);
  }
  return names.empty() ? "" : StepText("reorder", names);
}

std::vector<std::string> StepsOfLoopRule(const std::string& rule,
                                         absl::FunctionRef<Subject()> named) {
  // `$0` is a loop, and `$1` one within it.
  std::vector<std::string> forms;
  if (absl::string_view tile = rule; absl::ConsumePrefix(&tile, "splitLoop("))
    forms = {absl::StrCat("split($0, ", tile)};
  if (rule.starts_with("swap") || rule.ends_with("Fold")) forms = {"reorder($1, $0)"};
  if (rule == "distributeLoop") forms = {"distributeLoop($0, $1)"};
  if (rule == "mergeReductions") forms = {"mergeReductions($0)"};
  if (rule == "partialResults") forms = {"lower($0, map)"};
  if (rule == "lowerLoop") forms = {"vectorize($0)", "parallel($0)", "unroll($0)"};
  std::vector<std::string> steps;
  if (forms.empty()) return steps;
  const Subject subject = named();
  Walk(subject.program.body, [&](const Term& loop) {
    for (const LoopId inner : IsVisible(*loop) ? VisibleLoops(loop) : std::vector<LoopId>()) {
      for (const std::string& form : forms) {
        if (absl::StrContains(form, "$1") == (inner == IdOf(*loop))) continue;
        steps.push_back(absl::StrReplaceAll(
            form, {{"$0", subject.names->Of(IdOf(*loop))}, {"$1", subject.names->Of(inner)}}));
      }
    }
    return true;
  });
  return steps;
}

std::string StepText(const std::string& word, const std::vector<std::string>& arguments) {
  return arguments.empty() ? word : absl::StrCat(word, "(", absl::StrJoin(arguments, ", "), ")");
}

}  // namespace sketchsat::strategies
