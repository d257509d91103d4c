#include "tests/search/random_nest.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace sketchsat {
namespace {

int64_t LargeSize(size_t dimension) { return 1009 + 102 * static_cast<int64_t>(dimension); }

struct Piece {
  size_t dimension = 0;
  int64_t span = 0;  // at LargeSizes
  int64_t step = 1;
  bool is_first = false;
  std::string trips;
  std::string trips_by_value;

  int64_t count() const { return (span + step - 1) / step; }
};

// The pieces in a random order that keeps those of each dimension coarse to fine.
std::vector<Piece> Interleaved(const std::vector<Piece>& pieces, Dice& dice) {
  std::vector<size_t> turns;
  turns.reserve(pieces.size());
  for (const Piece& piece : pieces) turns.push_back(piece.dimension);
  dice.Shuffle(turns);
  std::vector<Piece> left = pieces;
  std::vector<Piece> order;
  for (const size_t dimension : turns) {
    const auto next = std::ranges::find(left, dimension, &Piece::dimension);
    order.push_back(*next);
    left.erase(next);
  }
  return order;
}

class NestDrawer {
 public:
  NestDrawer(const Contraction& program, Dice& dice) : program_(program), dice_(dice) {}

  RandomNest Draw(int most_loops) {
    while (!Cut(most_loops)) {
    }
    pieces_ = Interleaved(pieces_, dice_);
    std::multimap<size_t, std::string> stores;
    for (const auto& [input, dimensions] : program_.inputs) {
      const size_t level = dice_.Below(pieces_.size());
      const bool stored = stores.size() < 2 && dice_.OneIn(2) && !Inside(input, level).empty();
      if (stored) stores.emplace(level, input);
      nest_.accesses[input] = {.strides = DirectStrides(dimensions)};
    }
    for (size_t level = 0; level < pieces_.size(); ++level) {
      const auto [first, last] = stores.equal_range(level);
      for (auto store = first; store != last; ++store) WriteStore(store->second, level);
      WriteLoop(pieces_[level], program_.dimensions[pieces_[level].dimension].is_reduced,
                level + 2 >= pieces_.size());
    }
    Write("?");
    for (auto& [input, access] : nest_.accesses) {
      for (size_t i = 0; i < pieces_.size(); ++i)
        access.strides[i] *= pieces_[i].count() > 1 ? 1 : 0;
    }
    return std::move(nest_);
  }

 private:
  // Cuts each dimension into pieces. False if a sketch could not tell two of them apart.
  bool Cut(int most_loops) {
    nest_ = {};
    pieces_.clear();
    const bool as_params = dice_.OneIn(2);
    std::vector<int64_t> tiles = {2, 3, 4, 5, 6, 7, 8, 12, 16, 24};
    dice_.Shuffle(tiles);
    int spare = most_loops - static_cast<int>(program_.dimensions.size());
    std::set<std::string> seen;
    for (size_t dimension = 0; dimension < program_.dimensions.size(); ++dimension) {
      const int cuts = dice_.Roll(0, std::clamp(spare, 0, 2));
      spare -= cuts;
      Piece piece = {dimension,
                     LargeSize(dimension),
                     1,
                     true,
                     program_.dimensions[dimension].size,
                     program_.dimensions[dimension].size};
      for (int cut = 0; cut <= cuts; ++cut) {
        const std::string value = absl::StrCat(cut < cuts ? tiles.back() : 1);
        const std::string name = as_params ? "t" + value : value;
        if (cut < cuts) {
          piece.step = tiles.back();
          tiles.pop_back();
          if (as_params) absl::StrAppend(&nest_.sketch, "param ", name, " = ", value, "\n");
          absl::StrAppend(&piece.trips, "/", name);
          absl::StrAppend(&piece.trips_by_value, "/", value);
        }
        if (!piece.is_first && !as_params && !seen.insert(absl::StrCat(piece.count())).second) {
          return false;
        }
        pieces_.push_back(piece);
        piece = {dimension, piece.step, 1, false, name, value};
      }
    }
    return true;
  }

  std::vector<Piece> Inside(const std::string& input, size_t level) const {
    std::vector<Piece> inside;
    for (size_t i = level; i < pieces_.size(); ++i) {
      if (std::ranges::count(program_.inputs.at(input), pieces_[i].dimension) > 0) {
        inside.push_back(pieces_[i]);
      }
    }
    return inside;
  }

  std::vector<int64_t> DirectStrides(const std::vector<size_t>& dimensions) const {
    std::vector<int64_t> strides;
    for (const Piece& piece : pieces_) {
      int64_t stride = 0;
      for (const size_t dimension : dimensions) {
        stride = dimension == piece.dimension ? piece.step : stride * LargeSize(dimension);
      }
      strides.push_back(stride);
    }
    return strides;
  }

  void WriteStore(const std::string& input, size_t level) {
    const std::vector<Piece> fill = Interleaved(Inside(input, level), dice_);
    Write("store { ");
    for (const Piece& piece : fill) WriteLoop(piece, false, &piece == &fill.back());
    Write(input + " } ");
    RandomNest::Access& access = nest_.accesses[input];
    access = {true, std::vector<int64_t>(pieces_.size(), 0)};
    // The finest pieces of a dimension, where they stand side by side, make one row with no gaps.
    int64_t size = 1;
    int64_t below_row = 0;
    for (size_t i = fill.size(); i-- > 0;) {
      const Piece& piece = fill[i];
      if (piece.step == 1) {
        below_row = size;
      } else if (fill[i + 1].dimension != piece.dimension) {
        below_row = 0;
      }
      const auto same = [&](const Piece& other) { return other.trips == piece.trips; };
      access.strides[std::ranges::find_if(pieces_, same) - pieces_.begin()] =
          below_row != 0 ? below_row * piece.step : size;
      size = below_row != 0 ? below_row * piece.span : size * piece.count();
    }
  }

  void WriteLoop(const Piece& piece, bool is_reduced, bool is_inner) {
    const bool is_short = !piece.is_first && piece.count() <= 8 && unrolled_ * piece.count() <= 32;
    std::string keyword = is_reduced ? "reduceSeq" : "map";
    if (is_reduced && !piece.is_first && dice_.OneIn(6)) {
      keyword = "map";
      nest_.regroups = true;
    }
    if (keyword == "map" && is_inner && !piece.is_first && piece.step == 1 && dice_.OneIn(2)) {
      keyword = "mapVec";
    } else if (is_short && dice_.OneIn(4)) {
      keyword += "Unroll";
      unrolled_ *= piece.count();
    } else if (keyword == "map" && dice_.OneIn(8)) {
      keyword = "mapPar";
    }
    absl::StrAppend(&nest_.sketch, keyword, " ", piece.trips, ": ");
    absl::StrAppend(&nest_.loops, keyword, " ", piece.trips_by_value, ": ");
  }

  void Write(const std::string& text) {
    nest_.sketch += text;
    nest_.loops += text;
  }

  const Contraction& program_;
  Dice& dice_;
  std::vector<Piece> pieces_;
  int64_t unrolled_ = 1;
  RandomNest nest_;
};

}  // namespace

Contraction DrawContraction(Dice& dice) {
  Contraction program;
  const int kept = dice.Roll(0, 3);
  const int reduced = dice.Roll(kept == 0 ? 1 : 0, 2);
  std::vector<std::string> sizes;
  for (int i = 0; i < kept + reduced; ++i) {
    sizes.emplace_back(1, "mkpqr"[i]);
    program.dimensions.push_back({sizes.back(), i >= kept});
  }
  const std::string type = dice.Pick({"f32", "f64", "i32"});
  std::vector<std::string> parameters;
  std::string body;
  for (int i = dice.Roll(1, 3); i > 0; --i) {
    const std::string name(1, "cba"[i - 1]);
    std::vector<size_t> dimensions(sizes.size());
    std::iota(dimensions.begin(), dimensions.end(), 0);
    dice.Shuffle(dimensions);
    dimensions.resize(1 + dice.Below(std::min<size_t>(3, dimensions.size())));
    parameters.push_back(name + ": ");
    absl::StrAppend(&body, body.empty() ? "" : dice.Pick({" * ", " + "}), name);
    for (const size_t dimension : dimensions) {
      absl::StrAppend(&parameters.back(), "[", sizes[dimension], "]");
      absl::StrAppend(&body, "[i", sizes[dimension], "]");
    }
    parameters.back() += type;
    program.inputs[name] = dimensions;
  }
  const bool is_sum = !dice.OneIn(3);
  for (int i = kept + reduced; i-- > 0;) {
    if (i + 1 == kept && dice.OneIn(2)) body = absl::StrCat("3 * (", body, ") - 1");
    body = absl::StrCat("generate(", sizes[i], ", \\i", sizes[i], " -> ", body, ")");
    if (i < kept) continue;
    // The outer start is not neutral, so it shows if it is used twice.
    const char* neutral = is_sum ? "0" : type == "i32" ? "2147483647" : "inf";
    absl::StrAppend(&body, " |> reduce(", is_sum ? "add" : "min", ", ", i == kept ? "7" : neutral,
                    ")");
  }
  program.text = absl::StrCat("def f[", absl::StrJoin(sizes, ", "), "](",
                              absl::StrJoin(parameters, ", "), ") =\n  ", body, "\n");
  return program;
}

RandomNest DrawNest(const Contraction& program, Dice& dice, int most_loops) {
  return NestDrawer(program, dice).Draw(most_loops);
}

SizeValues LargeSizes(const Contraction& program) {
  SizeValues sizes;
  for (size_t i = 0; i < program.dimensions.size(); ++i) {
    sizes[program.dimensions[i].size] = LargeSize(i);
  }
  return sizes;
}

}  // namespace sketchsat
