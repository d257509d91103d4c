#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/lang/samples.h"
#include "sketchsat/lang/size.h"

namespace sketchsat {

// What is known about sizes and loop indices at one place in a program, and what follows from it.
// The reasoning is sound but not complete: "no" means "not shown". Even its const methods must not
// be called from two threads at once.
class Facts {
 public:
  // Enters a loop: 0 <= var < count. The count may mention the indices of outer loops.
  void EnterLoop(VarId var, const Size& count);
  // Takes it as true that size >= 0.
  void Assume(const Size& size);

  // Forgets, when it goes out of scope, what was learnt since it was made.
  class Scope {
   public:
    explicit Scope(Facts& facts)
        : facts_(facts), loops_(facts.loops_.size()), assumed_(facts.assumed_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { facts_.Forget(loops_, assumed_); }

   private:
    Facts& facts_;
    size_t loops_;
    size_t assumed_;
  };

  bool ProvesNonNegative(const Size& size) const;
  // Whether its divisors are positive. The other proofs take that for granted, so ask this before
  // an index leaves the tests and loops that it stands in.
  bool ProvesDefined(const Size& size) const;
  bool ProvesLessEqual(const Size& a, const Size& b) const { return ProvesNonNegative(b - a); }
  bool ProvesLess(const Size& a, const Size& b) const { return ProvesNonNegative(b - a - 1); }

  // An equal size with the quotients, remainders, minima and maxima resolved that the facts decide.
  Size Simplify(const Size& size) const;

  // Bounds on `size` while the indices `vars` run through their loops, in terms of everything else.
  // Each is a bound by itself; the list is empty if none was found.
  std::vector<Size> UpperBounds(const Size& size, std::span<const VarId> vars) const;
  std::vector<Size> LowerBounds(const Size& size, std::span<const VarId> vars) const;

 private:
  friend class Prover;

  struct Assumption {
    Size size;              // at least 0
    SamplePoints points{};  // at which it holds, as do all before it
  };
  // What `fact` says of the atom that a proof would eliminate from it first:
  // linear.coefficient * atom + linear.rest >= 0.
  struct Constraint {
    Size fact;
    const Atom* atom = nullptr;
    Size::Linear linear;
    size_t assumption = 0;  // that it comes from
  };

  void Forget(size_t loops, size_t assumed);
  // The sample points at which all the facts hold.
  SamplePoints points() const {
    return assumed_.empty() ? kAllSamplePoints : assumed_.back().points;
  }
  // Most facts never take part in a proof, so they are made into constraints only on demand.
  std::span<const Constraint> Constraints() const;
  void AddConstraints(const Size& size) const;
  // Nothing if there is nothing to simplify.
  std::optional<Size> Simplified(const Atom& atom) const;
  void DropBeatenOperands(Atom::Kind kind, std::vector<Size>& operands) const;

  std::vector<SampledIndex> loops_;  // outermost first
  std::vector<Assumption> assumed_;
  mutable std::vector<Constraint> constraints_;
  mutable size_t constrained_ = 0;  // how many of the assumptions they cover
  // Simplify's results since the facts last changed. Inlined stencils repeat a few indices often.
  mutable absl::flat_hash_map<Size, Size> simplified_;
};

}  // namespace sketchsat
