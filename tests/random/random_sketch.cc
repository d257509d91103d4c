#include <string>
#include <utility>
#include <vector>

#include "sketchsat/lang/index_form.h"
#include "sketchsat/lang/term_ops.h"
#include "tests/random/random_program.h"

namespace sketchsat {
namespace {

struct Piece {
  bool is_map;
  Size trips;
};

// The loops on one way down from the root.
std::vector<Piece> OneNest(Term term, Choices& choices) {
  std::vector<Piece> nest;
  while (true) {
    std::vector<Term> loops;
    Walk(term, [&](const Term& part) {
      if (IsIndexLoop(part->op)) loops.push_back(part);
      return !IsIndexLoop(part->op);
    });
    if (loops.empty()) return nest;
    const Term loop = loops[loops.size() - 1 - choices.Below(loops.size())];
    nest.push_back({loop->op != Op::kFold, loop->trips()});
    term = loop->body();
  }
}

std::string Keyword(const Piece& piece, size_t place, size_t pieces, Choices& choices) {
  const bool unrolls = piece.trips.constant() && choices.OneIn(4);
  if (!piece.is_map) return unrolls ? "reduceSeqUnroll" : "reduceSeq";
  if (place + 1 == pieces && choices.OneIn(2)) return "mapVec";
  if (place == 0 && choices.OneIn(3)) return "mapPar";
  return unrolls ? "mapUnroll" : choices.Of({"map", "map", "map", "map", "map", "map", "mapVec"});
}

}  // namespace

std::string RandomSketch(const Program& program, Choices& choices) {
  std::vector<Piece> pieces;
  for (Piece loop : OneNest(FuseArrays(ToIndexForm(program.body)), choices)) {
    for (int64_t tile = choices.Of({0, 2, 0, 4, 3, 0, 8, 5}); tile > 1;
         tile = choices.Of({0, 0, 0, 2})) {
      if (loop.trips.constant().value_or(tile + 1) <= tile) break;
      pieces.push_back({loop.is_map, CeilDiv(loop.trips, tile)});
      loop.trips = tile;
    }
    // A map may hold the partial results of a reduction.
    pieces.push_back({loop.is_map || choices.OneIn(8), loop.trips});
  }
  for (int swaps = choices.Below(4); swaps > 0 && pieces.size() > 1; --swaps) {
    const int first = choices.Below(pieces.size() - 1);
    std::swap(pieces[first], pieces[first + 1]);
  }

  std::vector<std::string> arrays;
  std::vector<std::string> named;
  Walk(program.body, [&](const Term& part) {
    if (part->op == Op::kLet && !part->name.empty() && part->args[0]->type.is_array())
      named.push_back(part->name);
    if (part->op == Op::kInput && part->type.is_array()) arrays.push_back(part->name);
    return true;
  });
  arrays.insert(arrays.begin(), named.begin(), named.end());
  std::string sketch =
      !named.empty() && choices.OneIn(4) ? "inline " + choices.Of(named) + ": " : "";
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (!arrays.empty() && choices.OneIn(10)) {
      sketch += choices.Of({"store { map ?: ", "store { ", "store { map ?: map ?: "});
      sketch += choices.Of(named.empty() || choices.OneIn(3) ? arrays : named) + " } ";
    }
    if (choices.OneIn(12)) continue;
    sketch +=
        Keyword(pieces[i], i, pieces.size(), choices) + " " + pieces[i].trips.ToString() + ": ";
  }
  return sketch + "?\n";
}

}  // namespace sketchsat
