#include "sketchsat/search/strategies/values.h"

#include <cstdlib>
#include <optional>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/parse/read_type.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/search/planner/wanted.h"
#include "sketchsat/sketches/parse.h"

namespace sketchsat::strategies {

Size Values::Settled(const Size& size, const Span& place) const {
  const Size valued = syntax::Bounded(WithValues(size, context_.search.params), place);
  if (std::abs(valued.constant_part()) > limits::kParamValue)
    FailLimit(place, limits::kParamValue, "for a number in a strategy");
  return context_.stage.uses_values ? valued : size;
}

Size Values::StepSize(const syntax::Expr& size) const {
  return Settled(ReadStepSize(size, names_), size.place);
}

Size Values::RuleSize(const syntax::Expr& size) const {
  return Settled(ReadRuleSize(size, names_), size.place);
}

int64_t Values::Number(const syntax::Expr& number, int64_t least, int64_t most) const {
  const std::optional<int64_t> value = StepSize(number).constant();
  if (!value) NeedValues();
  if (!value || *value < least || *value > most)
    Fail(number.place, absl::StrCat("expected a number from ", least, " to ", most));
  return *value;
}

Sketch Values::SketchOf(const syntax::Expr& sketch) const {
  const Sketch read = ReadSketch(sketch, names_);
  if (!CheckTripCounts(read, context_.search.params) || HasAuto(*read)) NeedValues();
  return context_.stage.uses_values ? planner::WithValues(read, context_.search.params) : read;
}

void Values::NeedValues() const {
  if (!context_.stage.uses_values && !context_.search.params.empty())
    context_.Stop(egraph::StopReason::kImpossible);
}

}  // namespace sketchsat::strategies
