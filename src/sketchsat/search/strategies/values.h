#pragma once

#include <cstdint>
#include <utility>

#include "sketchsat/search/stage_context.h"
#include "sketchsat/sketches/strategy.h"

namespace sketchsat::strategies {

// Reads the spelled arguments of steps as sizes, numbers and sketches.
//
// Params stay symbols as long as their values can make no difference to which steps are taken. If
// they might, this attempt is given up, and the stage runs again with their values.
class Values {
 public:
  Values(StageContext& context, const SketchNames& names) : context_(context), names_(names) {}

  Size StepSize(const syntax::Expr& size) const;
  Size RuleSize(const syntax::Expr& size) const;
  // A size that holds no size of the program, and lies from `least` to `most`.
  int64_t Number(const syntax::Expr& number, int64_t least, int64_t most) const;
  Sketch SketchOf(const syntax::Expr& sketch) const;

  // Gives the attempt up, if the params are still symbols.
  void NeedValues() const;

 private:
  Size Settled(const Size& size, const Span& place) const;

  StageContext& context_;
  const SketchNames& names_;
};

}  // namespace sketchsat::strategies
