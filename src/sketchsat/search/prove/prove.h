#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/egraph/runner.h"
#include "sketchsat/rewrite/explanation.h"
#include "sketchsat/rewrite/rule_book.h"

namespace sketchsat {

struct ProofOptions {
  egraph::RunOptions run{};  // its goal is ignored
  bool explain = false;
  // Shown the e-graph when the search has ended, to draw or dump it.
  std::function<void(const TermGraph&)> inspect{};
};

struct Proof {
  enum class Verdict : uint8_t { kEqual, kDifferent, kNotShown };

  Verdict verdict = Verdict::kNotShown;
  egraph::RunReport report{};
  std::vector<RewriteStep> steps{};  // from the first program to the second, if they were asked for
  std::string counterexample{};      // indented lines, if they differ
  int agreements = 0;                // the random inputs on which they were seen to agree
};

// Searches from both programs until they meet in one e-class, with the library's rules and the
// user's. If they do not, it runs both on random inputs. They are compared at the sizes that both
// accept. Parameters and sizes correspond by name or, if the names differ, by position; if they do
// not correspond, that is an error.
absl::StatusOr<Proof> Prove(const Program& first, const Program& second, const RuleBook& book,
                            egraph::Budget& budget, const ProofOptions& options = {});

}  // namespace sketchsat
