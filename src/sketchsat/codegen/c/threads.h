#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "sketchsat/codegen/c/heap.h"
#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/codegen/print/printer.h"

// Writes parallel loops with OpenMP. The threads start once for all the steps of the sequential
// loops around, and only if the sizes give them enough to do:
//
//                                   const bool threaded = ... && 4.0 * n >= PARALLEL_WORK;
//                                   #pragma omp parallel if (threaded)
//   for t < steps:                  for (t = 0; t < steps; t++) {
//     edge[0] = xs[t]                 if (omp_get_thread_num() == 0) edge[0] = xs[t];
//                            =>       wait_for_threads(threaded);
//     par i < n:                      #pragma omp for schedule(static) nowait
//       out[i] += edge[0]             for (i = 0; i < n; i++) out[i] += edge[0];
//                                     wait_for_threads(threaded);
//                                   }
namespace sketchsat::ir {

// Includes <omp.h>, or what stands in for it without OpenMP.
void UseThreads(Helpers& helpers);

// Whether the threads are to start at this loop, unless they already run.
bool StartsThreads(const Stmt& loop, const Heap& heap);

// Writes such a loop. Meanwhile `printer` must write any parallel loop as a plain one. `publish`
// writes what a thread has to do before others can read what these statements have stored.
void PrintThreaded(const Stmt& loop, const Heap& heap, Printer& printer,
                   absl::FunctionRef<void(std::span<const Stmt>)> publish);

}  // namespace sketchsat::ir
