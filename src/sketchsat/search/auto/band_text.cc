#include "sketchsat/search/auto/band_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat::autoloops {
namespace {

using Over = Layout::Piece::Over;

// The trip counts of an axis's pieces, by Layout::Piece::Over.
using AxisTrips = std::array<std::string, 3>;

AxisTrips TripsOfPieces(const Band& band, const Choice& choice, const Machine& machine, int axis,
                        const Node& loop, const std::string& name, ParamNames& params) {
  const int64_t registers = choice.register_tile[axis];
  const int64_t cache = choice.cache_tile[axis];
  const int64_t unit = std::max<int64_t>(registers, 1);
  AxisTrips trips = {"", TripsText(loop), ""};
  std::string whole = OperandText(RoundedUp(loop.trips()));
  if (cache > 0 && choice.threads == Choice::Threads::kShares && choice.order[0].axis == axis) {
    trips[0] = params.Add(name, "shares", machine.cores, {});
    trips[1] = absl::StrCat(whole, "/", trips[0]);
    whole = absl::StrCat("(", trips[1], ")");
  } else if (cache > 0) {
    trips[1] = params.Add(name, "tile", cache, {(cache / unit + 1) / 2 * unit, cache, 2 * cache});
    trips[0] = absl::StrCat(whole, "/", trips[1]);
    whole = trips[1];
  }
  if (registers == 0) return trips;
  if (registers == band.axes[axis].constant) {
    trips[2] = absl::StrCat(registers);
  } else if (axis == choice.lane_axis) {
    const int64_t vector = band.LanesOn(machine);
    const int64_t fewer = std::max(registers / 2 / vector, int64_t{1}) * vector;
    trips[2] = params.Add(
        name, "lanes", registers,
        {fewer, registers, registers < 4 * vector ? registers + vector : fewer + vector});
  } else {
    trips[2] = params.Add(name, "unroll", registers,
                          {std::max<int64_t>(registers - 2, 1), registers, registers + 2});
  }
  trips[1] = absl::StrCat(whole, "/", trips[2]);
  return trips;
}

Outline LoopAround(bool is_map, LoopKind kind, const std::string& trips, Term source,
                   Outline body) {
  return {
      Outline::Kind::kLoop,
      absl::StrCat(LoopKeyword(is_map, {.kind = kind, .scans = source->loop.scans}), " ", trips),
      {std::move(body)},
      std::move(source)};
}

}  // namespace

std::string ParamNames::Add(const std::string& loop, const char* role, int64_t value,
                            std::vector<int64_t> choices) {
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::count(params_, name, &Param::name) > 0 ||
           std::ranges::count(source_->sizes, name) > 0 ||
           std::ranges::count(source_->inputs, name, &Input::name) > 0 ||
           Any(source_->body, [&](const Node& x) { return x.op == Op::kLet && x.name == name; });
  };
  const bool is_name = !loop.empty() && !absl::ascii_isdigit(loop[0]);
  const std::string stem = absl::StrCat(is_name ? "" : "loop", loop.substr(0, 32), "_", role);
  std::string name = stem;
  for (int number = 2; is_taken(name); ++number) name = absl::StrCat(stem, number);
  std::ranges::sort(choices);
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
  params_.push_back({name, value, std::move(choices)});
  return name;
}

Outline StoreAround(Outline producer, Outline reader) {
  return {Outline::Kind::kStore, "store", {std::move(producer), std::move(reader)}};
}

BandText WriteBand(const Band& band, const Choice& choice, const Machine& machine,
                   std::span<const Outline* const> loops, Outline below, const LoopTable& table,
                   ParamNames& params) {
  const Layout layout = LayOut(band, choice, machine).value_or(Layout());
  std::vector<AxisTrips> trips;
  for (int axis = 0; axis < std::ssize(loops); ++axis) {
    const Node& loop = *loops[axis]->node;
    trips.push_back(
        TripsOfPieces(band, choice, machine, axis, loop, table.SourceName(IdOf(loop)), params));
  }
  const auto around = [&](const Layout::Piece& piece, bool is_map, LoopKind kind, Outline body) {
    return LoopAround(is_map, kind, trips[piece.axis][static_cast<size_t>(piece.over)],
                      loops[piece.axis]->node, std::move(body));
  };
  const auto producer_of = [&](const Layout::Copy& copy) {
    const Band::Operand& operand = band.operands[copy.operand];
    Outline producer = {.text = operand.leaf};
    std::vector<Layout::Piece> pieces(layout.pieces.begin() + copy.depth.value_or(0),
                                      layout.pieces.end());
    std::erase_if(pieces, [&](const Layout::Piece& x) { return !cost::Has(operand.axes, x.axis); });
    for (size_t i = pieces.size(); i-- > 0;) {
      LoopKind kind = pieces[i].over == Over::kElements ? pieces[i].kind : LoopKind::kPlain;
      if (i == 0 && copy.has_threads && kind == LoopKind::kPlain) kind = LoopKind::kPar;
      producer = around(pieces[i], /*is_map=*/true, kind, std::move(producer));
    }
    return producer;
  };

  BandText text = {std::move(below)};
  for (size_t depth = layout.pieces.size(); depth-- > 0;) {
    const Layout::Piece& piece = layout.pieces[depth];
    const bool is_map = !band.axes[piece.axis].is_fold || piece.kind >= LoopKind::kVec;
    text.nest = around(piece, is_map, piece.kind, std::move(text.nest));
    for (const Layout::Copy& copy : layout.copies) {
      if (copy.depth == depth) text.nest = StoreAround(producer_of(copy), std::move(text.nest));
    }
  }
  for (const Layout::Copy& copy : layout.copies) {
    if (!copy.depth) text.copies_above.push_back(producer_of(copy));
  }
  return text;
}

}  // namespace sketchsat::autoloops
