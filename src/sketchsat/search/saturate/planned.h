#pragma once

#include <span>
#include <vector>

#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/search/nests.h"
#include "sketchsat/search/saturate/programs.h"
#include "sketchsat/search/saturate/spellings.h"  // IWYU pragma: export

namespace sketchsat {

// The two saturations of a planned stage. Neither does any work if no rule could matter.
class StageRules {
 public:
  // `source` is the stage's program in index form.
  StageRules(StageContext& context, const Program& source);

  // Saturates the program, and gives the others that it is then known to equal, cheapest first.
  // The library adds its algebra for the user's rules to match through, and arrays for the stores
  // that name none.
  std::vector<Program> RewriteProgram(Round round);

  // Saturates the planned nests. The library adds its laws of arithmetic.
  void RewriteNests(Round round, Nests& nests);

 private:
  void RunUserRules(bool with_algebra);
  // Runs the rules for a bounded while. Says whether they added all that they can.
  bool RunBriefly(Saturation& saturation);
  Saturation NewSaturation();
  void AddCommutativity(Saturation& saturation) const;

  StageContext& context_;
  const Program& source_;
  std::vector<RuleInstance> written_;  // the user's rules
  std::vector<RuleInstance> indexed_;  // what they say about index form
  Rewrites rewrites_;
  bool has_applied_ = false;
  bool has_used_algebra_ = false;
};

}  // namespace sketchsat
