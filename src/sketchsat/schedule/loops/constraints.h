#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sketchsat/lang/claim.h"
#include "sketchsat/lang/program.h"

namespace sketchsat::loops {

// A system of inequalities over sizes and indices. `Facts` bounds inner indices by outer ones,
// which does not relate two runs of one nest; this eliminates unknowns in any order, after Fourier
// and Motzkin. It is sound but not complete: a system that "may hold" may yet have no solution.
class Constraints {
 public:
  explicit Constraints(std::span<const Condition> conditions = {});

  // That size >= 0.
  void Add(Size size);
  void Add(Claim claim) { claims_.push_back(std::move(claim)); }
  void AddEqual(const Size& a, const Size& b);
  // That `index` is a step of a loop with this step and limit.
  void AddRange(const Size& index, const Size& step, const Size& limit);

  bool MayHold() const;
  // Likewise, with size >= 0 as well.
  bool MayHoldWith(Size size) const;
  // The least number from 0 on that `size` is shown never to pass, if there is a small one.
  std::optional<int64_t> Most(const Size& size) const;

 private:
  std::vector<Claim> claims_;
};

}  // namespace sketchsat::loops
