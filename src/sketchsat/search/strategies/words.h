#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/search/strategies/move_steps.h"
#include "sketchsat/sketches/strategy.h"

namespace sketchsat::strategies {

// The steps that the library cannot define.
enum class Builtin : uint8_t {
  kId,
  kFail,
  kRepeat,
  kRepeatNTimes,
  kNot,
  kIfThenElse,
  kOne,
  kSome,
  kAll,
  kNth,
  kBody,
  kFunction,
  kArgument,
  kEmpty,
  kHolds,
  kReach,
};

// What a step means.
struct Word {
  const syntax::NamedSketch* named = nullptr;
  bool is_in_library = false;
  std::optional<Builtin> builtin{};
  const MoveStep* move = nullptr;

  bool is_rule() const { return named == nullptr && !builtin && move == nullptr; }
};

// The name of a step that is a kName or a kCall, and its arguments.
const std::string& WordOf(const syntax::Expr& step);
std::span<const syntax::Expr> ArgumentsOf(const syntax::Expr& step);

// Looks steps up: among the user's strategies and rules, and then among what is predefined.
class Words {
 public:
  Words(const Strategy::Scope& scope, const RuleBook& book);

  // An unknown name, or the wrong number of arguments, is a Failure at `place`. The library does
  // not see the user's names.
  Word Find(const syntax::Expr& step, bool is_in_library, const Span& place) const;

  // Looks up all the steps that `strategy` may take, as far as that can be told before it runs.
  void Check(const syntax::Expr& strategy) const;

 private:
  const syntax::NamedSketch* InLibrary(const std::string& name) const;
  bool IsRule(const std::string& name, size_t sizes) const;
  [[noreturn]] void Unknown(const std::string& name, const Span& place) const;

  const Strategy::Scope& scope_;
  const RuleBook& book_;
  syntax::SketchFile library_;
};

// Whether the strategy may come to a sketch that has `auto` in it.
bool MayUseAuto(const Strategy& strategy);

}  // namespace sketchsat::strategies
