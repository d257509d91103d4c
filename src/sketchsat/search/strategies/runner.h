#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/search/strategies/arguments.h"
#include "sketchsat/search/strategies/matching.h"
#include "sketchsat/search/strategies/values.h"
#include "sketchsat/search/strategies/words.h"

namespace sketchsat::strategies {

// A subject, and how many entries of the runner's log lead to it.
struct Reached {
  Subject subject;
  size_t entries = 0;
};

// Why a strategy failed.
struct Refusal {
  // Of the reasons of several attempts, the weightiest is told.
  enum class Weight : uint8_t { kNoPart, kPlain, kMissedAtRoot, kMissed, kForbidden };

  Weight weight;
  Span place;
  std::string reason;
  std::string fix;
  std::shared_ptr<const Reached> at;
};

// One of the two is null.
struct Outcome {
  std::shared_ptr<const Reached> reached{};
  std::shared_ptr<const Refusal> refusal{};
};

// Runs strategies. Bad input, and a limit, end it with a Failure; for a limit, the context's
// obstacle then says where it was.
class Runner {
 public:
  using State = std::shared_ptr<const Reached>;

  Runner(StageContext& context, const Strategy::Scope& scope);

  Outcome Run(const syntax::Expr& strategy, const State& state);
  // Logs a change that was made of this state.
  State Commit(const State& state, Change change);
  // Puts the steps that led to the state, which must be the latest, in the context's report.
  void Report(const Reached& reached);
  // Makes the refusal the context's obstacle.
  void Blame(const Refusal& refusal);

  const Words& words() const { return words_; }

 private:
  struct Entry {
    std::vector<std::string> rules;
    std::vector<RewriteStep> derivation;
  };

  Outcome Eval(const Argument& strategy, const State& state);
  Outcome InOrder(const Argument& steps, const State& state);
  Outcome FirstOf(const Argument& choice, const State& state);
  Outcome Call(const Argument& step, const Word& word, const State& state);
  Outcome Combine(const Argument& step, Builtin builtin, const State& state);
  Outcome Repeat(const Argument& step, bool is_counted, const State& state);
  Outcome InParts(const Argument& step, Builtin builtin, const State& state);
  Outcome InPart(const Argument& step, Builtin builtin, const State& state);
  Outcome AtNth(const Argument& strategy, int64_t& left, const State& state);
  Outcome Below(uint32_t part, const Argument& strategy, const State& state);

  // The steps that call no other.
  Outcome Act(const Argument& step, const Word& word, const State& state);
  Outcome ApplyRule(const Argument& step, const State& state);
  Change Reach(const Sketch& sketch, const State& state);

  const Word& WordFor(const Argument& step);
  Outcome Refused(Refusal::Weight weight, const Argument& step, const State& state,
                  const char* reason) const;
  [[noreturn]] void StopAt(const Span& place, const State& state, const std::string& limit);

  StageContext& context_;
  Values values_;
  Words words_;
  absl::flat_hash_map<const syntax::Expr*, std::unique_ptr<Word>> meanings_;
  std::map<std::string, RuleStep> rules_;
  std::vector<uint32_t> path_;
  int depth_ = 0;
  std::vector<Entry> log_;
  // The step that was begun last, and its state.
  Span place_;
  State state_;
};

}  // namespace sketchsat::strategies
