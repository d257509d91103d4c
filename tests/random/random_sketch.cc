#include <string>
#include <utility>
#include <vector>

#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form.h"
#include "tests/random/random_program.h"

namespace sketchsat {
namespace {

struct Piece {
  bool is_map;
  Size trips;
};

std::string TripsOf(const Piece& piece) {
  return IsEndless(piece.trips) ? "?" : piece.trips.ToString();
}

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

// The loops of one nest, each cut into pieces, and some of them swapped. `params` gets the
// declarations of the tile sizes that are params.
std::vector<Piece> Shuffled(const Program& program, Choices& choices, std::string& params) {
  std::vector<Piece> pieces;
  for (Piece loop : OneNest(FuseArrays(ToIndexForm(program.body)), choices)) {
    for (int64_t tile = choices.Of({0, 2, 0, 4, 3, 0, 8, 5, 16}); tile > 1;
         tile = choices.Of({0, 0, 0, 0, 2, 3})) {
      if (loop.trips.constant().value_or(tile + 1) <= tile) break;
      const std::string name = "p" + std::to_string(pieces.size()) + "_" + std::to_string(tile);
      const Size size = choices.OneIn(4) ? Size::Param(name) : tile;
      if (!size.constant()) params += "param " + name + " = " + std::to_string(tile) + "\n";
      // Threads may take blocks of a reduction, or of a scan.
      pieces.push_back({loop.is_map || choices.OneIn(8), CeilDiv(loop.trips, size)});
      loop.trips = size;
    }
    // A map may hold the partial results of a reduction.
    pieces.push_back({loop.is_map || choices.OneIn(6), loop.trips});
  }
  for (int swaps = choices.Below(5); swaps > 0 && pieces.size() > 1; --swaps) {
    const int first = choices.Below(pieces.size() - 1);
    std::swap(pieces[first], pieces[first + 1]);
  }
  return pieces;
}

// A store of `array`, laid out by some of the pieces that run inside it, or by any loops.
std::string Store(const std::string& array, std::vector<Piece> inner, Choices& choices) {
  std::string nest =
      choices.Of({"", "map ?: ", "map ?: map ?: ", "mapPar ?: ", "map ?: mapVec 4: "});
  if (choices.OneIn(2)) {
    nest.clear();
    std::swap(inner.back(), inner[choices.Below(inner.size())]);
    for (size_t i = 0; i < inner.size(); ++i) {
      if (!choices.OneIn(3))
        nest += Keyword({true, inner[i].trips}, i, inner.size(), choices) + " " +
                TripsOf(inner[i]) + ": ";
    }
  }
  return "store { " + nest + array + " } ";
}

}  // namespace

std::string RandomSketch(const Program& program, Choices& choices) {
  std::string sketch;
  const std::vector<Piece> pieces = Shuffled(program, choices, sketch);
  std::vector<std::string> arrays;
  std::vector<std::string> named;
  Walk(program.body, [&](const Term& part) {
    if (part->op == Op::kLet && !part->name.empty() && part->args[0]->type.is_array())
      named.push_back(part->name);
    if (part->op == Op::kInput && part->type.is_array()) arrays.push_back(part->name);
    return true;
  });
  arrays.insert(arrays.begin(), named.begin(), named.end());
  if (!named.empty() && choices.OneIn(4)) sketch += "inline " + choices.Of(named) + ": ";
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (!arrays.empty() && choices.OneIn(named.empty() ? 10 : 5)) {
      const std::string array = choices.Of(named.empty() || choices.OneIn(3) ? arrays : named);
      sketch += Store(array, {pieces.begin() + static_cast<ptrdiff_t>(i), pieces.end()}, choices);
    }
    if (choices.OneIn(12)) continue;
    sketch += Keyword(pieces[i], i, pieces.size(), choices) + " " + TripsOf(pieces[i]) + ": ";
  }
  return sketch + "?\n";
}

}  // namespace sketchsat
