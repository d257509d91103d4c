// How the library's statuses, and Ctrl-C, become exceptions of Python.
#pragma once

#include <Python.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "sketchsat/egraph/limits.h"

namespace sketchsat::python {

// Python sees it as sketchsat.Error.
struct Error : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void Check(const absl::Status& status) {
  if (!status.ok()) throw Error(std::string(status.message()));
}

template <typename T>
T Checked(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Runs long work on a large stack and without the GIL, and throws its failure. Python's signal
// handlers run meanwhile. If one raises, as that of Ctrl-C does, the work is cancelled and the
// exception goes on.
void RunInterruptibly(absl::FunctionRef<absl::Status(const egraph::CancellationToken&)> work);

// Undoes PyEval_SaveThread. It never returns if Python has begun to exit meanwhile.
void RetakeGil(PyThreadState* thread);

}  // namespace sketchsat::python
