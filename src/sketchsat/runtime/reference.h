#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/interpret/interpreter.h"
#include "sketchsat/runtime/types.h"

namespace sketchsat {

// Seeded random data for a program. Floats are positive if it takes roots or logarithms, so that
// its results are not all NaN.
absl::StatusOr<Arguments> RandomInputs(const Program& program, const SizeValues& sizes,
                                       uint64_t seed);

// What the interpreter makes of a program: all of the result, or a sample where that is slow.
// docs/command-line.md states the tolerance.
class Reference {
 public:
  // The arguments must outlive it.
  static absl::StatusOr<Reference> Compute(const Program& program, const Arguments& arguments);

  // FailedPrecondition, naming an element, if the results are not the program's.
  absl::StatusOr<Agreement> Check(const Tensors& results);

 private:
  Reference(Term body, const Arguments& arguments)
      : body_(std::move(body)), arguments_(&arguments) {}

  // The values at `elements_`, as one flat tensor for each of the result's.
  absl::StatusOr<Tensors> Evaluate(const Term& term, const Arguments& arguments) const;
  // Fills in `wide_`.
  absl::Status EvaluateWide();

  Term body_;
  const Arguments* arguments_;
  bool sampled_ = false;
  std::vector<std::vector<int64_t>> elements_;  // of each tensor, in row-major order
  Tensors values_;
  Tensors wide_;  // the same with f64 for f32, once an element has been in doubt
};

}  // namespace sketchsat
