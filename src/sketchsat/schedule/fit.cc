#include "sketchsat/schedule/fit.h"

#include <algorithm>
#include <vector>

#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/moves.h"

namespace sketchsat {
namespace {

// Two pipes with a latency of four are busy with eight independent vectors. Two tiles of six still
// leave four of sixteen registers for the operands.
constexpr int64_t kMostPairedVectors = 6;
// A shorter fold overlaps with the next tile's in any case.
constexpr int64_t kLeastSteps = 16;
// Two accumulators of this many elements leave most of the first cache free.
constexpr int64_t kMostElements = 1024;

bool IsInLanes(const Term& loop) { return loop->loop.kind == LoopKind::kVec; }

// The loops of a register tile: long folds, short loops, and one in lanes.
bool IsRegisterTile(std::span<const Term> loops) {
  bool is_long = false;
  int64_t elements = 1;
  for (const Term& loop : loops) {
    const std::optional<int64_t> trips = loop->trips().constant();
    if (loop->op == Op::kFold && trips.value_or(kLeastSteps) >= kLeastSteps) {
      is_long = true;
    } else if (!trips || *trips > kMostElements || loop->loop.kind > LoopKind::kVec) {
      return false;
    } else if (loop->op != Op::kFold) {
      elements = std::min(elements * *trips, kMostElements + 1);
    }
  }
  return is_long && elements <= kMostElements && std::ranges::count_if(loops, IsInLanes) == 1;
}

int64_t VectorsIn(std::span<const Term> tile, int vector_bytes) {
  const int64_t lanes = (*std::ranges::find_if(tile, IsInLanes))->trips().constant_part();
  const Term& fold = *std::ranges::find(tile, Op::kFold, [](const Term& x) { return x->op; });
  int64_t vectors = 0;
  for (const Leaf& leaf : Leaves(fold->type)) {
    vectors += (lanes * ScalarBytes(leaf.scalar) + vector_bytes - 1) / vector_bytes;
  }
  for (const Term& loop : tile) {
    if (loop->op != Op::kFold && loop->loop.kind == LoopKind::kUnroll) {
      vectors *= loop->trips().constant_part();
    }
  }
  return vectors;
}

// How many of a step's loads the tiles along this map have in common.
int64_t SharedLoads(std::span<const Term> tile, const Node& map) {
  int64_t shared = 0;
  const auto is_element = [](const Term& path) { return path->op == Op::kAt; };
  for (const Read& read : FindReads(tile.back(), is_element)) {
    const auto is_accumulator = [&](const Term& loop) {
      return loop->op == Op::kFold && Mentions(read.path, loop->accumulator());
    };
    if (Mentions(read.path, map.bound()) || std::ranges::any_of(tile, is_accumulator)) continue;
    int64_t loads = 1;
    for (const Term& loop : tile) {
      if (loop->op != Op::kFold && !IsInLanes(loop) && Mentions(read.path, loop->bound())) {
        loads *= loop->trips().constant_part();
      }
    }
    shared += loads;
  }
  return shared;
}

// Makes moves on one loop and all within it. After a move that fails, it makes no more.
class Pairing {
 public:
  explicit Pairing(Term nest) : nest_(std::move(nest)) {}

  void Make(const moves::Move& move) {
    if (!nest_) return;
    absl::StatusOr<moves::Moved> moved = moves::Apply(nest_, move);
    nest_ = moved.ok() ? moved->term : nullptr;
  }

  void MoveInside(LoopId outer, LoopId inner) {
    while (nest_ && !moves::Apply(nest_, moves::Swap{outer, inner}).ok()) {
      Make(moves::Distribute{outer, inner});
    }
    Make(moves::Swap{outer, inner});
  }

  const Term& result() const { return nest_; }

 private:
  Term nest_;
};

// `chain` is all the loops of a nest, from a plain map on. Null if it stays as it is.
Term Paired(std::span<const Term> chain, int vector_bytes, LoopTable& table) {
  const auto is_plain_map = [](const Term& loop) {
    return loop->op != Op::kFold && loop->loop.kind == LoopKind::kPlain;
  };
  const std::span maps(chain.begin(), std::ranges::find_if_not(chain, is_plain_map));
  const std::span tile = chain.subspan(maps.size());
  if (!IsRegisterTile(tile) || VectorsIn(tile, vector_bytes) > kMostPairedVectors) return nullptr;

  // Only a map whose neighbours inside it are as long in each of its steps can go below them.
  const Term* best = nullptr;
  int64_t most_shared = 0;
  for (const Term& map : maps) {
    const auto depends = [&](const Term& loop) {
      return !IsInLanes(loop) && loop->limit().Mentions(map->bound());
    };
    const int64_t shared = std::ranges::any_of(chain, depends) ? 0 : SharedLoads(tile, *map);
    if (shared > 0 && shared >= most_shared) std::tie(best, most_shared) = std::pair(&map, shared);
  }
  if (best == nullptr) return nullptr;

  Pairing pairing(chain[0]);
  for (const Term& map : maps) {
    if (&map != best) pairing.Make(moves::Lower{IdOf(*map), LoopKind::kSeq});
  }
  const Pieces pieces = table.PiecesOf(IdOf(**best), 2);
  if ((*best)->op == Op::kTiles) {
    pairing.Make(moves::GroupTiles{IdOf(**best), 2, pieces});
  } else {
    pairing.Make(moves::Split{IdOf(**best), 2, pieces});
  }
  pairing.Make(moves::Lower{pieces.outer, LoopKind::kSeq});
  pairing.Make(moves::Lower{pieces.inner, LoopKind::kUnroll});
  const auto lanes = std::ranges::find_if(chain, IsInLanes);
  for (auto loop = lanes + 1; loop != chain.end(); ++loop) {
    pairing.MoveInside(IdOf(**lanes), IdOf(**loop));
  }
  for (const Term& loop : chain.subspan(best - chain.data() + 1)) {
    if (!IsInLanes(loop)) pairing.MoveInside(pieces.inner, IdOf(*loop));
  }
  return pairing.result();
}

// `term` with `pair` tried on each nest that starts with a plain map and has no store in it.
Term AtNests(const Term& term, Fresh& fresh, absl::FunctionRef<Term(std::span<const Term>)> pair) {
  if (term->loop.auxiliary) return term;
  if (IsIndexLoop(term->op) && term->op != Op::kFold && term->loop.kind == LoopKind::kPlain) {
    const std::vector<Chain> chains = ChainsOf(term, [](const Node& /*let*/) { return false; });
    const auto is_store = [](const Node& x) { return x.op == Op::kStore; };
    if (chains.size() == 1 && !Any(term, is_store)) {
      if (const Term paired = pair(chains[0].loops)) return Substitute(paired, {}, fresh);
    }
  }
  return MapArgs(term, [&](const Term& arg) { return AtNests(arg, fresh, pair); });
}

Term WithWideLanes(const Term& term, int vector_bytes) {
  return moves::Apply(term, moves::WidenLanes{vector_bytes})->term;
}

bool HasLanes(const Term& term) {
  return Any(term, [](const Node& x) { return x.loop.kind == LoopKind::kVec; });
}

}  // namespace

Term FitToVectors(const Term& term, int vector_bytes, LoopTable& table) {
  if (!HasLanes(term)) return term;
  const Term wide = WithWideLanes(term, vector_bytes);
  Fresh fresh(wide);
  return AtNests(wide, fresh,
                 [&](std::span<const Term> chain) { return Paired(chain, vector_bytes, table); });
}

Term FitToAnyVectors(const Term& term) {
  if (!HasLanes(term)) return term;
  constexpr int kSizes[] = {16, 32, 64};
  LoopTable table;
  // Lanes that are wider than the vectors take several of them, which does no harm.
  const Term wide = WithWideLanes(IdentifyLoops(ImportLoopIds(term, table), table), kSizes[2]);
  Fresh fresh(wide);
  return AtNests(wide, fresh, [&](std::span<const Term> chain) -> Term {
    // A tile that is paired on narrow vectors is paired on wider ones too.
    for (const int bytes : kSizes) {
      Term paired = Paired(chain, bytes, table);
      if (!paired) continue;
      if (bytes == kSizes[0]) return paired;
      const Term is_wide = MakeOp(Op::kGe, {MakeSize(Size::Param(kVectorBytes)), MakeSize(bytes)});
      return MakeOp(Op::kIf, {is_wide, paired, chain[0]});
    }
    return nullptr;
  });
}

}  // namespace sketchsat
