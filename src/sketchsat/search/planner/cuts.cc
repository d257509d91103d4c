#include "sketchsat/search/planner/cuts.h"

#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat::planner {
namespace {

constexpr size_t kMaxCutForms = 128;

std::vector<moves::Cut> CutsAtTests(const Draft& draft) {
  std::vector<moves::Cut> cuts;
  absl::flat_hash_set<LoopId> seen;
  for (const Chain& chain : draft.ChainsIn(draft.term())) {
    for (const Term& loop : chain.loops) {
      if (!seen.insert(IdOf(*loop)).second) continue;
      for (Size& at : loops::TurningPoints(*loop, draft.start().conditions)) {
        cuts.push_back({IdOf(*loop), std::move(at)});
      }
    }
  }
  return cuts;
}

std::string HowToAllow(const Draft& draft, const moves::Cut& cut) {
  const Term loop = FindLoop(draft.term(), cut.loop);
  return absl::StrCat("to cut `", LoopText(*loop), "` where its test turns, the program must ",
                      "`require` that ", cut.at.ToString(), " lies between 0 and ",
                      loop->span().ToString());
}

}  // namespace

std::vector<Draft> CutForms(const Draft& draft, const WantedNest& wanted) {
  std::vector<Draft> forms = {draft};
  absl::flat_hash_set<std::string> seen;
  std::string advice;
  // Each cut adds a nest. A round makes one more cut in each form of the round before.
  size_t next = 0;
  for (size_t nests = 1; nests < CountChains(wanted); ++nests) {
    for (const size_t end = forms.size(); next < end && forms.size() <= kMaxCutForms; ++next) {
      for (const moves::Cut& cut : CutsAtTests(forms[next])) {
        Draft form = forms[next];
        if (!form.Try(cut)) {
          if (advice.empty()) advice = HowToAllow(form, cut);
          continue;
        }
        form.IdentifyLoops();
        if (seen.insert(NestText(form.term())).second) forms.push_back(std::move(form));
      }
    }
  }
  if (forms.size() > kMaxCutForms) {
    draft.context().NoteCap("only the simplest ways to cut loops at their tests were tried");
  }
  if (advice.empty() && forms.size() > 1) {
    advice = absl::StrCat("loops can be cut where their tests turn, as in `",
                          NestText(forms.back().term()), "`");
  }
  Obstacle& obstacle = draft.context().obstacle;
  if (!advice.empty() && obstacle.phase == Obstacle::Phase::kTripCounts) obstacle.fix = advice;
  forms.erase(forms.begin());
  return forms;
}

}  // namespace sketchsat::planner
