#include "sketchsat/search/auto/reshaped.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/loops/reshaping.h"
#include "sketchsat/search/planner/reshapes.h"

namespace sketchsat::autoloops {
namespace {

// More steps save more passes over memory, and repeat more work at the edges of a tile.
constexpr int64_t kStepsInTime[] = {16, 4};
// Two windows, with their margins, are to lie in the second cache.
constexpr double kWindowsInCache = 4;
// Rows are this much longer than the other sides of a tile, and multiples of whole vectors.
constexpr double kRowsLonger = 8;
constexpr int64_t kSideUnit = 8;
constexpr int64_t kRowUnit = 64;
// The tiles of a wavefront. Their rows are as long as leaves each core a few tiles of each front.
constexpr int64_t kWaveRows = 32;
constexpr int64_t kWaveColumns[] = {1024, 512, 256, 128};
constexpr int64_t kWaveTilesPerCore = 2;
constexpr size_t kWidthsTried = 2;

int64_t UsualValue(const Size& size, const SearchState& search) {
  return ValueOf(size, search.sizes).value_or(0);
}

double BytesIn(const Type& type, const SearchState& search) {
  double sum = 0;
  for (const Leaf& leaf : Leaves(type)) {
    double bytes = ScalarBytes(leaf.scalar);
    for (const Size& length : leaf.shape) bytes *= static_cast<double>(UsualValue(length, search));
    sum += bytes;
  }
  return sum;
}

std::string LoopFor(const char* keyword, const Node& loop, const std::string& trips,
                    const SearchState& search) {
  const std::string name = search.loops.SourceName(IdOf(loop));
  return absl::StrCat(keyword, " ", trips, name.empty() ? "" : " @", name, ": ");
}

std::string TilesFor(const char* keyword, const Node& loop, int64_t tile,
                     const SearchState& search) {
  return LoopFor(keyword, loop, absl::StrCat(OperandText(loop.trips()), "/", tile), search);
}

std::string AsTheyAre(std::span<const Term> loops, const SearchState& search) {
  std::string text;
  for (const Term& loop : loops)
    text += LoopFor(loop->op == Op::kFold ? "reduceSeq" : "map", *loop, TripsText(*loop), search);
  return text;
}

// The loops over the tiles of a step of `fold`. A dimension that is hardly longer stays whole.
std::string TilesOfStep(const Node& fold, const SearchState& search) {
  std::vector<Term> maps;
  for (Term x = fold.body(); x->op == Op::kGenerate; x = Term(x->body())) maps.push_back(x);
  double elements = static_cast<double>(search.machine.l2_bytes) / kWindowsInCache /
                    std::max(BytesIn(maps.back()->body()->type, search), 1.0);
  std::string text;
  for (size_t i = maps.size(); i-- > 0;) {
    const bool is_row = i + 1 == maps.size();
    const double longer = is_row ? kRowsLonger : 1;
    const double side = longer * std::pow(elements / longer, 1.0 / static_cast<double>(i + 1));
    const int64_t unit = is_row ? kRowUnit : kSideUnit;
    const int64_t tile =
        unit * std::max<int64_t>(std::llround(side / static_cast<double>(unit)), 1);
    const int64_t length = std::max<int64_t>(UsualValue(maps[i]->trips(), search), 1);
    if (length > 2 * tile) text.insert(0, TilesFor("map", *maps[i], tile, search));
    elements /= static_cast<double>(length > 2 * tile ? tile : length);
  }
  return text;
}

void AddTilesInTime(std::span<const Term> loops, const SearchState& search,
                    std::vector<std::string>& nests) {
  const auto fold = std::ranges::find_if(loops, planner::IsFoldInTime);
  if (fold == loops.end() ||
      2 * BytesIn((*fold)->type, search) <= static_cast<double>(search.machine.l3_bytes)) {
    return;
  }
  const std::string tiles = TilesOfStep(**fold, search);
  for (const int64_t steps : kStepsInTime) {
    if (tiles.empty() || UsualValue((*fold)->trips(), search) < steps) continue;
    nests.push_back(absl::StrCat(
        AsTheyAre({loops.begin(), fold}, search), TilesFor("reduceSeq", **fold, steps, search),
        tiles, LoopFor("reduceSeq", **fold, absl::StrCat(steps), search), "auto"));
  }
}

void AddWavefronts(std::span<const Term> loops, const SearchState& search,
                   std::vector<std::string>& nests) {
  if (loops.size() < 2 || search.machine.cores < 2) return;
  const Node& rows = *loops[loops.size() - 2];
  const Term& columns = loops.back();
  const int64_t tiles = kWaveTilesPerCore * search.machine.cores;
  if (!loops::InnerFold(rows) || rows.loop.associative || !HasUpdateBesideScans(columns) ||
      UsualValue(rows.trips(), search) < tiles * kWaveRows) {
    return;
  }
  size_t tried = 0;
  for (const int64_t width : kWaveColumns) {
    if (UsualValue(columns->trips(), search) < tiles * width || ++tried > kWidthsTried) continue;
    nests.push_back(absl::StrCat(AsTheyAre(loops.first(loops.size() - 2), search),
                                 LoopFor("reduceSeq", *columns, "?", search),
                                 TilesFor("mapPar", rows, kWaveRows, search),
                                 LoopFor("reduceSeq", rows, absl::StrCat(kWaveRows), search),
                                 LoopFor("reduceSeq", *columns, absl::StrCat(width), search), "?"));
  }
}

}  // namespace

bool FuseReadersOfLargeArrays(planner::Draft& draft) {
  const SearchState& search = draft.context().search;
  const auto is_large = [&](const Term& path) {
    return BytesIn(RootOf(path)->type, search) > static_cast<double>(search.machine.l3_bytes);
  };
  return planner::FuseAlike(draft, 1, [&](const Term& first, const Term& second) {
    return std::ranges::any_of(FindReads(first, is_large), [&](const Read& read) {
      const Node& array = *RootOf(read.path);
      return Any(second, [&](const Node& x) {
        return x.op == array.op && x.var == array.var && x.name == array.name;
      });
    });
  });
}

std::vector<std::string> ReshapedNests(const planner::Draft& draft) {
  std::vector<std::string> nests;
  for (const Chain& chain : draft.ChainsIn(draft.term())) {
    AddTilesInTime(chain.loops, draft.context().search, nests);
    AddWavefronts(chain.loops, draft.context().search, nests);
  }
  // Several chains may stand in one fold.
  std::ranges::sort(nests);
  nests.erase(std::unique(nests.begin(), nests.end()), nests.end());
  return nests;
}

}  // namespace sketchsat::autoloops
