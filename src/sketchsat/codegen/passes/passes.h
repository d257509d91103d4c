#pragma once

#include <initializer_list>

#include "absl/status/status.h"
#include "sketchsat/codegen/ir/ir.h"

// Each pass keeps the function's results. passes.cc lists them in the order in which they run.
//
// In the examples, `for i < n` is a plain loop and `for a <= i < b` one with a start. `vec`,
// `unroll` and `par` are the other kinds of loop. `new` declares a buffer, and `let` a value.
namespace sketchsat::ir {

// Resolves the minima, quotients and conditions that the loops' ranges decide, and turns a guard
// that is all of a loop's body into the loop's bounds. A loop whose later steps would change
// nothing, as when each adds 0.0, stops after the first.
//
//   for i < 8:                                  for i < min(8, n):
//     if i < n:                          =>       out[i] = xs[i]
//       out[i] = xs[min(i, 9)]
void Simplify(Function& function);
// The same for a block at a place where `facts` hold.
void Simplify(Block& block, Facts& facts);

// Removes buffers that nothing reads, with their stores and the loops that are then empty.
//
//   new unread[n]
//   for i < n: unread[i] = xs[i]         =>     for i < n: out[i] = xs[i]
//   for i < n: out[i] = xs[i]
void RemoveDeadCode(Function& function);

// Makes a scratch array in the place that it is later copied to, if what lies there is read in
// time.
//
//   new next[n]
//   for i < n: next[i] = state[i] + d[i]   =>   for i < n: state[i] = state[i] + d[i]
//   for i < n: state[i] = next[i]               for i < n-1: d[i] = state[i+1] - state[i]
//   for i < n-1: d[i] = next[i+1] - next[i]
void ForwardCopies(Function& function);

// Runs a pipeline of nests in one loop, and keeps only those lines of its intermediate arrays that
// are still to be read. This blur makes all of `rows` before it reads three lines at a time:
//
//   new rows[h+2][w]
//   for y < h+2:
//     for x < w: rows[y][x] = in[y][x] + in[y][x+1]
//   for y < h:
//     for x < w: out[y][x] = rows[y][x] + rows[y+1][x] + rows[y+2][x]
//
// Afterwards the producer runs two lines ahead of the consumer, into a ring of three lines. The
// first two steps only warm up. Each line is still computed once:
//
//   new rows[3][w]
//   for t < h+2:
//     for x < w: rows[t%3][x] = in[t][x] + in[t][x+1]
//     if t >= 2:
//       for x < w: out[t-2][x] = rows[(t-2)%3][x] + rows[(t-1)%3][x] + rows[t%3][x]
//
// A pipeline grows backwards from its last nest. An earlier nest joins it if
//  - it alone fills its arrays, which are kScratch, so that nobody asked for their layout;
//  - each step of its outer loop makes the next few whole lines of them; and
//  - only nests of the pipeline read them, each a window of lines that moves at a constant rate. A
//    window may be clamped to the array's ends.
// A nest whose readers take several lines in a step, as in downsampling, makes as many in each.
// Nothing changes unless some windows overlap, since the nests could otherwise have been fused.
// Steps side by side that have the same loops and do not depend on each other share those loops.
//
// If the last nest is parallel, its lines are cut into strips. Each strip has rings of its own and
// warms up again, so it repeats the few lines above it:
//
//   par strip < ceil(h/64):
//     new rows[3][w]
//     for t < min(64, h - 64*strip) + 2: ...
void SlideWindows(Function& function);

// Lets independent nests that each go once through the rows of the same large matrix take turns, a
// few rows at a time, so that the later one finds them in the cache.
//
//   for i < m: for j < n: s[j] += r[i] * a[i][j]         for i < m:
//   for i < m: for j < n: q[i] += a[i][j] * p[j]    =>     for j < n: s[j] += r[i] * a[i][j]
//                                                          for j < n: q[i] += a[i][j] * p[j]
void InterleaveNests(Function& function);

// Leaves each kVec loop with constant trips of at most `widest`, and a body of kValue declarations
// and stores alone. It cuts a longer loop into pieces, and moves it below the loops inside it. A
// loop that cannot move becomes a plain one.
//
//   vec j < 8:                                  new sum[8]
//     new sum                                   vec j < 8: sum[j] = 0
//     sum = 0                            =>     for p < k:
//     for p < k: sum += b[p][j]                   vec j < 8: sum[j] += b[p][j]
//     out[j] = sum                              vec j < 8: out[j] = sum[j]
void SinkVectorLoops(Function& function, int widest);
inline constexpr int kWidestVectorLoop = 256;  // in C

// Lays each local accumulator out along the lanes of the innermost kVec loop that writes it.
//
//   new acc[16][4]                              new acc[4][16]
//   unroll r < 4:                        =>     unroll r < 4:
//     vec j < 16: acc[j][r] += ...                vec j < 16: acc[r][j] += ...
void OrientAccumulators(Function& function);

// Where the rows of an accumulator are cut into kVec loops, gives the lanes a dimension of their
// own, so that a partial tile can be padded. No element moves.
//
//   new acc[32]                                 new acc[2][16]
//   unroll r < 2:                        =>     unroll r < 2:
//     vec j < 16: acc[16*r+j] += ...              vec j < 16: acc[r][j] += ...
void SplitAccumulators(Function& function);

// Unrolls a plain map around a kVec loop that transposes, so far that each step moves whole
// squares. Those are transposed in registers.
//
//   for p < 64:                                 for q < 4:
//     vec j < 16:                        =>       unroll r < 16:
//       out[p][j] = w[j][p]                         vec j < 16: out[16*q+r][j] = w[j][16*q+r]
void SquareTransposes(Function& function);

// Where each lane of a short `reduce` walks along a row of its own, lets the lanes run along the
// rows instead. Adding neighbours then finishes all the rows at once, at three instructions each.
//
//   for p < 16:                                 unroll r < 16:
//     vec j < 16:                        =>       vec p < 16: a[16*r+p] = w[r][p] * x[p]
//       acc[j] += w[j][p] * x[p]                vec j < 128: b[j] = a[2*j] + a[2*j+1]
//                                               ...
//                                               vec j < 16: acc[j] += e[j]
void TurnShortFolds(Function& function);

// Cuts a loop where a test on its index turns, so that the parts need no test. A row of vectors is
// cut between any two elements. Runs after SinkVectorLoops.
//
//   for i < n:                                  for i < min(d, n): out[i] = a[i]
//     out[i] = i < d ? a[i] : b[i-d]     =>     for d <= i < n: out[i] = b[i-d]
//
// If the test also has the indices of a tile inside, it stays in the few steps in which it turns:
//
//   for j < n:                                  for j < i: unroll r < 4: vec c < 4: A
//     unroll r < 4:                      =>     for i <= j < i+1: the same as before
//       vec c < 4: 4*j+c <= 4*i+r ? A : B       for i+1 <= j < n: unroll r < 4: vec c < 4: B
//
// An index that wraps around a row's ends counts as a test:
//
//   for i < n:                                  for i < n-1: out[i] = a[i+1]
//     out[i] = a[(i+1)%n]                =>     for n-1 <= i < n: out[i] = a[i+1-n]
//
// A parallel loop stays whole, and tests in each step which code to run. The borders of pads and
// partial tiles are left to SeparateEdges. The code grows by a bounded amount.
void SplitRanges(Function& function);

// Gives full tiles and the interior of padded arrays code of their own, without guards or clamps.
// The general code is not split any further, so the function grows by a sum and not a product.
//
//   for i < ceil(n/8):                          for i < floor(n/8):
//     vec j < min(8, n - 8*i):           =>       vec j < 8: ...
//       ...                                     for floor(n/8) <= i < ceil(n/8):
//                                                 vec j < n - 8*i: ...
//
// A loop that cannot be split, such as a parallel one, tests in each step which code to run.
void SeparateEdges(Function& function);

// Moves library calls and integer divisions that are the same in all steps of a loop before it. C
// compilers do not, since such a call may set errno, and a division may trap.
//
//   for i < n:                                  let t = exp(scale)
//     out[i] = xs[i] * exp(scale)        =>     for i < n: out[i] = xs[i] * t
void HoistInvariantCalls(Function& function);

// Replaces unrolled maps over straight-line code by copies of it, inside its kVec loop if it has
// one, so that the copies can share what they have in common. The C compiler unrolls the others.
//
//   unroll r < 2:                               vec j < 8:
//     vec j < 8:                         =>       out[0][j] = in[0][j] + in[1][j]
//       out[r][j] = in[r][j] + in[r+1][j]         out[1][j] = in[1][j] + in[2][j]
void UnrollMaps(Function& function);

// In kVec loops, names the loads below a condition, clamping those that could otherwise leave their
// buffer. A choice whose branches then load nothing can be made for all lanes at once.
//
//   vec j < 8:                                  vec j < 8:
//     out[j] = j >= 1 ? xs[j-1] : 0      =>       let t = xs[max(j-1, 0)]
//                                                 out[j] = j >= 1 ? t : 0
void HoistSafeLoads(Function& function);

// Computes a partial register tile as a full one, so that no test is left in its fold. Rows past
// the end repeat the last, and lanes past it load zeros. What they give goes to elements that are
// never used. The locals that the fold reads are filled in the same way, and so need no masks.
//
//   new acc[6][16]                              new acc[6][16]
//   for p < k:                                  for p < k:
//     unroll r < m:                      =>       unroll r < 6:
//       vec j < n:                                  vec j < 16:
//         acc[r][j] += a[r][p] * b[p][j]              acc[r][j] += a[min(r, m-1)][p] *
//                                                                  (j < n ? b[p][j] : 0)
//
// The fold is also written for a few tiles with one shorter side, here for `m <= 4`. The smallest
// that suffices is run. If the lanes run along the fold, its last step is set apart.
void PadTiles(Function& function);

// Combines the partial results of a reduction half against half, in ever narrower vectors.
//
//   for j < 16:                                 vec j < 8: a[j] = acc[j] + acc[j+8]
//     sum += acc[j]                      =>     vec j < 4: b[j] = a[j] + a[j+4]
//                                               sum += (b[0] + b[2]) + (b[1] + b[3])
void CombineLanes(Function& function);

// Keeps in locals what the next step of a loop would load or compute again. The steps must be one
// full kVec loop, or scalar code, of which only the parts that call the library are kept. Nothing
// changes if the window would not fit in the machine's registers. If it holds loads, the old loop
// stays for targets whose vectors are too narrow.
//
//   for y < h:                                  if h > 0:
//     vec j < 8:                                  new a[8], b[8]
//       out[y][j] = f(in[y][j]) +                 vec j < 8: a[j] = f(in[0][j]); b[j] = f(in[1][j])
//                   f(in[y+1][j]) +      =>       for y < h:
//                   f(in[y+2][j])                   vec j < 8:
//                                                     let t = f(in[y+2][j])
//                                                     out[y][j] = a[j] + b[j] + t
//                                                     a[j] = b[j]; b[j] = t
void RotateWindows(Function& function);

// Computes once what a run of declarations and stores computes more than once.
//
//   out[0][j] = in[0][j] + in[1][j]             let t = in[1][j]
//   out[1][j] = in[1][j] + in[2][j]      =>     out[0][j] = in[0][j] + t
//                                               out[1][j] = t + in[2][j]
void ShareSubexpressions(Function& function);

struct Pass {
  const char* name;
  void (*run)(Function&);
};

// Runs the passes in order. In the tests, it fails at the first that leaves the IR malformed.
absl::Status RunPasses(Function& function, std::initializer_list<Pass> passes);

// All the passes for C.
absl::Status OptimizeForC(Function& function);

}  // namespace sketchsat::ir
