#include "python/native/errors.h"

#include <nanobind/nanobind.h>
#include <unistd.h>

#include "sketchsat/api/large_stack.h"

namespace sketchsat::python {

void RunInterruptibly(absl::FunctionRef<absl::Status(const egraph::CancellationToken&)> work) {
  egraph::CancellationToken token;
  // Only the main thread has handlers to run. Another must not ask for the GIL, which would end it
  // in the midst of the work if Python is exiting.
  const nanobind::object main = nanobind::module_::import_("threading").attr("main_thread")();
  const bool has_handlers =
      nanobind::cast<unsigned long>(main.attr("ident")) == PyThread_get_thread_ident();
  absl::Status status;
  PyThreadState* thread = PyEval_SaveThread();
  status = OnLargeStack([&] { return work(token); },
                        [&] {
                          if (!has_handlers || token.cancelled()) return;
                          PyEval_RestoreThread(thread);
                          if (PyErr_CheckSignals() != 0) token.Cancel();
                          thread = PyEval_SaveThread();
                        });
  RetakeGil(thread);
  if (token.cancelled()) throw nanobind::python_error();
  Check(status);
}

void RetakeGil(PyThreadState* thread) {
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    // Python is exiting, and ends a daemon thread by unwinding it. The destructors on the way would
    // touch objects without the GIL, so the thread waits for the process to end instead.
    while (true) pause();
  }
}

}  // namespace sketchsat::python
