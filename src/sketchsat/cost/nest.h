// Loops as the time model sees them: plain numbers, with no terms and no symbolic sizes.
// codegen/describe/ makes them of a program, and `auto` rearranges them by the thousand.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/lang/op.h"
#include "sketchsat/machine.h"

namespace sketchsat::cost {

// A bit for each axis of a nest, by its position.
using AxisSet = uint32_t;
inline constexpr int kMostAxes = 32;
constexpr AxisSet AxisBit(int axis) { return AxisSet{1} << static_cast<unsigned>(axis); }
constexpr bool Has(AxisSet axes, int axis) { return (axes & AxisBit(axis)) != 0; }

// A loop of the program.
struct Axis {
  int serial = 0;  // nests that stand in the same loop have the same number for it
  LoopInfo info{};
  bool is_fold = false;
  int64_t constant = 0;  // its steps, if they are the same at all sizes
};

// The bounds within which ir::TurnShortFolds runs lanes along a fold.
inline constexpr int64_t kMostStepsOfTurnedFold = 128;
inline constexpr int64_t kLeastSideOfTurnedFold = 4;

// How an access moves through one dimension of its array.
struct Dimension {
  struct Slope {
    int axis = 0;
    double elements = 0;  // for each step of the axis
  };

  double extent = 1;
  double pitch = 0;  // the bytes from one index to the next
  std::vector<Slope> slopes{};
  // The reads of a stencil are one access: it has several offsets, of which the first and the last
  // lie `spread` apart.
  double offsets = 1;
  double spread = 0;
};

// The loads, or the stores, that move through one array in one way.
struct Access {
  int array = 0;
  std::string name{};
  int element_bytes = 4;
  bool writes = false;
  bool is_input = false;
  bool is_accumulator = false;
  double count = 1;  // in each step
  std::vector<Dimension> dimensions{};

  AxisSet axes = 0;  // that it moves along
  // Those along which an index is divided or wraps around, every `period` steps.
  AxisSet wrapped = 0;
  int64_t period = 0;
  // Those along which a test or a clamp keeps it inside the array, as at the border of a pad.
  AxisSet bordered = 0;
  // Those that the array is declared within. Each of their steps has an array of its own.
  AxisSet owners = 0;
  // Those within one step of which the same data has been touched before.
  AxisSet warm = 0;
  // Whether its array is never whole, but a few lines that stay in the cache.
  bool is_line_buffer = false;
  // Whether data decides where it goes. The slopes are then only a guess.
  bool is_looked_up = false;

  // The bytes by which it moves in a step of the axis.
  double Stride(int axis) const;
};

// The arithmetic that varies along the same axes, in each step.
struct Arithmetic {
  AxisSet axes = 0;
  double scalar_slots = 0;  // instructions, on one element
  double vector_slots = 0;  // instructions, on a vector
  double lane_slots = 0;    // more of them for each lane, of what has no form for vectors
  double divisions = 0;     // and square roots
};

// Straight-line code, and the loops that it stands in.
struct Work {
  std::vector<Axis> axes;  // outermost first
  std::vector<Access> accesses;
  std::vector<Arithmetic> arithmetic;
  double share = 1;  // of the steps, in which the tests around it hold
  // The cycles from reading an accumulator to writing it back.
  double latency = 0;
  // The axes along which a step reads the element of an array that the step before has written.
  AxisSet recurrent = 0;
  // Whether a C compiler would vectorize a plain loop around it.
  bool is_simple = true;
  // Of the whole program: its widest element, which sets the lanes of a vector, and all its data.
  int widest_bytes = 4;
  double program_bytes = 0;
  // If it is a call of an extern: the cycles of one. Its accesses are then only for the caches.
  std::function<double(const Machine&)> call{};
};

// An axis, or one piece of it. The pieces of an axis stand coarse to fine.
struct Loop {
  int axis = 0;
  // On average; but a partial tile takes as long as a full one if it is unrolled or in lanes.
  double trips = 1;
  LoopKind kind = LoopKind::kPlain;
  // What all the nests inside it touch in one step, if that is known.
  double step_bytes = 0;
};

// A copy of what one access reads inside the first `depth` loops, in the order of the others.
struct Packing {
  size_t access = 0;
  size_t depth = 0;
};

struct Nest {
  Work work;
  std::vector<Loop> loops;  // one for each axis, in order
};

// One way to run some work.
struct Arrangement {
  const Work& work;
  std::span<const Loop> loops;
  std::span<const Packing> packings{};

  // The depth of its packing, or -1.
  int PackedAt(size_t access) const;
  // How often the first `depth` loops run what is inside them.
  double Steps(size_t depth) const;
  // The number of loops, from the outermost on, whose axes are among these.
  size_t DepthOf(AxisSet axes) const;
};

}  // namespace sketchsat::cost
