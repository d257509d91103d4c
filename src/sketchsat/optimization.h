// Searches whose results can be used again and explained, proofs, and tests of rules. As in
// sketchsat.h, errors are values and nothing is printed. docs/library.md is the guide.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/sketchsat.h"  // IWYU pragma: export

namespace sketchsat {

// What a search is to do besides what its Options say. Whatever it records takes time.
struct SearchSettings {
  bool guides = true;       // whether planned moves are made one by one, or found by saturation
  bool derivation = false;  // record for Report::Derivation
  bool egraph = false;      // record for Report::EGraphJson and Report::EGraphDot
  bool page = false;        // record for Report::Html
};

struct SearchRecord;

// What a search did, whether or not it succeeded. It is immutable, and copies share it.
class Report {
 public:
  // For the library's own use.
  explicit Report(std::shared_ptr<const SearchRecord> record);

  // NotFound, with a diagnosis, if the goal was not reached; Cancelled; or InvalidArgument.
  const absl::Status& status() const { return code_.status(); }
  // Up to the first stage that failed.
  std::vector<StageStatistics> Stages() const;
  // What a user should be told about a search that succeeded, such as alternatives of theirs that
  // were too many to try.
  std::vector<std::string> Notes() const;
  // What in the sketch will make the code slow, each as `file:line:column: warning: ...` with a
  // fix.
  std::vector<std::string> Warnings() const;

  // This report with the code that was made of the result, or with the failure to make it.
  Report WithCode(absl::StatusOr<std::string> code) const;

  std::string StatisticsJson() const;
  // One rule to a step, with the program after it.
  std::string Derivation() const;
  // The last stage's e-graph, for ReadSerialized and for Graphviz. Empty if none was built or
  // recorded.
  std::string EGraphJson() const;
  std::string EGraphDot() const;
  // A page that needs no other file. It quotes `program`, the text that the search started from.
  std::string Html(const Source& program) const;

 private:
  std::shared_ptr<const SearchRecord> record_;
  absl::StatusOr<std::string> code_;
};

// The outcome of one search, in which the `param`s are still open. It is immutable, copies share
// it, and any number of threads may use it at once.
class Optimization {
 public:
  // Takes a program through the stages of these `.sketch` files. It fails only if they or the rules
  // cannot be read: report().status() tells how the search ended. The options are kept, so what
  // they refer to must outlive the result.
  static absl::StatusOr<Optimization> Search(Program program, std::span<const Source> sketches,
                                             Options options = {},
                                             const SearchSettings& settings = {});

  const Report& report() const;
  // Whether the last stage had `auto` in its sketch, and was reached.
  bool has_chosen_loops() const;

  // The optimized program, with these values for some of the params. It takes another search only
  // if the first one had to rely on the values that they had.
  absl::StatusOr<Program> ProgramFor(const SizeValues& params = {}) const;

  // The code of that program. It heeds the options' limits, and has the time that the search left.
  absl::StatusOr<std::string> Emit(Format format = Format::kC, const EmitOptions& options = {},
                                   const SizeValues& params = {}) const;

  // For the library's own use.
  struct State;
  const State& state() const { return *state_; }

 private:
  explicit Optimization(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

struct Equivalence {
  enum class Verdict : uint8_t { kEqual, kDifferent, kNotShown };

  Verdict verdict;
  Report report;  // unless they are equal, its status has a counterexample or says what stopped it
};

// Searches from both programs until they meet; if they do not, runs both on random inputs. It fails
// if their parameters do not correspond, or the rules cannot be read.
absl::StatusOr<Equivalence> ProveEqual(const Program& first, const Program& second,
                                       const Options& options = {},
                                       const SearchSettings& settings = {});

// The rules and rule sets in `options.rules`, or the library's if it has no files, as text.
absl::StatusOr<std::string> ListRules(const Options& options = {});

struct RuleVerdict {
  enum class Kind : uint8_t { kPassed, kWrong, kUntested };

  std::string name;
  Kind kind = Kind::kPassed;
  bool backwards = false;        // whether it is wrong or untested from right to left
  int instances = 0;             // that met its conditions, and were run
  std::string counterexample{};  // indented lines, if it is wrong
};

// Runs both sides of each of those rules on random well-typed instances. `progress` is told each
// verdict as it is reached.
absl::StatusOr<std::vector<RuleVerdict>> CheckRules(
    const Options& options = {}, const std::function<void(const RuleVerdict&)>& progress = {});

}  // namespace sketchsat
