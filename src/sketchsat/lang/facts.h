#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sketchsat/lang/size.h"

namespace sketchsat {

// What is known about sizes and loop indices at one place in a program, and what follows from it.
// The reasoning is sound but not complete: "no" means "not shown".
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
        : facts_(facts), loops_(facts.loops_.size()), known_(facts.known_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      facts_.loops_.resize(loops_);
      facts_.known_.resize(known_);
    }

   private:
    Facts& facts_;
    size_t loops_;
    size_t known_;
  };

  bool ProvesNonNegative(const Size& size) const;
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

  std::vector<VarId> loops_;  // outermost first
  std::vector<Size> known_;   // each is at least 0
};

}  // namespace sketchsat
