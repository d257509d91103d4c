#pragma once

#include "sketchsat/lang/program.h"

namespace sketchsat {

// What running a program takes, as it is written.
struct Work {
  double steps = 0;  // nodes evaluated
  double float_operations = 0;
};

// An estimate: the dearer branch of each `if` is counted, and each partial tile as a full one.
Work CountWork(const Program& program, const SizeValues& sizes);

}  // namespace sketchsat
