#pragma once

#include "sketchsat/lang/term.h"
#include "sketchsat/schedule/loop_id.h"

// A sketch that was written for narrow vectors would leave a machine with wide ones half idle.
// These moves fit its tiles to the vectors. They change only plain maps, so `mapSeq` prevents them.
//
//   map n/4: mapVec 4: ?   =>   map n/16: mapVec 16: ?
//
//   map n/16: reduceSeq k: mapUnroll 6: mapVec 16: ?
//     =>   mapSeq n/32: reduceSeq k: mapUnroll 6: mapUnroll 2: mapVec 16: ?
//
// The second computes two register tiles at once, if one has too few vectors to hide the latency of
// its fold, and they read some of the same data.
namespace sketchsat {

// `term` is in index form and has no params, and its loops have ids from the table.
Term FitToVectors(const Term& term, int vector_bytes, LoopTable& table);

// The same for vectors of any size. Where it matters, the result tests the param kVectorBytes.
Term FitToAnyVectors(const Term& term);
inline constexpr char kVectorBytes[] = "VECTOR_BYTES";

}  // namespace sketchsat
