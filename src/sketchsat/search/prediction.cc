#include "sketchsat/search/prediction.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/describe/describe.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/schedule/fit.h"

namespace sketchsat {

std::optional<Prediction> Predict(SearchState& search, const Program& program, const Term& body) {
  Program predicted = program;
  predicted.body = body;
  predicted = Specialize(std::move(predicted), search.params);
  // Whether or not the machine was named, the code will have tiles that fit its vectors.
  predicted.body = FitToVectors(predicted.body, search.machine.vector_bytes, search.loops);
  std::optional<std::vector<cost::Nest>> nests = DescribeNests(predicted, search.sizes);
  if (!nests) return std::nullopt;
  std::vector<cost::NestTime> times = cost::TimesOf(*nests, search.machine);
  const double seconds = cost::TotalSeconds(times);
  return Prediction{*std::move(nests), std::move(times), seconds};
}

std::optional<double> PredictedSeconds(SearchState& search, const Program& program,
                                       const Term& body) {
  const std::optional<Prediction> prediction = Predict(search, program, body);
  return prediction ? std::optional(prediction->seconds) : std::nullopt;
}

std::vector<NestEstimate> EstimatesOf(const Prediction& prediction, const LoopTable& loops) {
  constexpr double kFairShare = 0.005;
  std::vector<NestEstimate> estimates;
  for (size_t i = 0; i < prediction.nests.size(); ++i) {
    const cost::Nest& nest = prediction.nests[i];
    const cost::NestTime& time = prediction.times[i];
    if (time.seconds <= kFairShare * prediction.seconds) continue;
    std::string text;
    for (const cost::Loop& loop : nest.loops) {
      const cost::Axis& axis = nest.work.axes[loop.axis];
      const std::string name = loops.SourceName(IdOf(axis.info));
      absl::StrAppend(
          &text,
          LoopKeyword(!axis.is_fold,
                      {.kind = loop.kind == LoopKind::kSeq ? LoopKind::kPlain : loop.kind}),
          " ", std::round(loop.trips), name.empty() ? "" : " @", name, ": ");
    }
    const auto store = std::ranges::find_if(nest.work.accesses, &cost::Access::writes);
    const bool is_named = store != nest.work.accesses.end() && !store->name.empty();
    estimates.push_back({text + (is_named ? store->name : "?"), time.seconds,
                         std::string(cost::BoundText(time.bound))});
  }
  return estimates;
}

}  // namespace sketchsat
