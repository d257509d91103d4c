#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/codegen/passes/pieces.h"

namespace sketchsat::ir {
namespace {

// More rows than this would have left the caches before the second nest comes to them.
constexpr int64_t kMostRowsInTurn = 64;
// How far past a nest its partner is looked for.
constexpr size_t kMostStatementsPassed = 16;

// A nest that goes once through the rows of its matrices, so many in each step.
struct RowWalk {
  int64_t rows = 0;
  absl::flat_hash_set<const Buffer*> matrices{};
};

std::optional<RowWalk> RowWalkOf(const Stmt& nest, const Machine& machine) {
  if (!nest.is_loop(LoopKind::kPlain) || nest.loop.begin != 0 || nest.loop.info.auxiliary ||
      AnyStmt(nest.body, [](const Stmt& stmt) { return stmt.is_loop(LoopKind::kPar); })) {
    return std::nullopt;
  }
  RowWalk walk;
  bool walks = true;
  ForEachAccess(nest.body, [&](const Access& access) {
    const Buffer& buffer = *access.buffer;
    if (buffer.shape.size() < 2 || buffer.bytes().value_or(INT64_MAX) <= machine.l1_bytes) return;
    const std::optional<Size::Linear> row = access.indices[0].LinearIn(nest.loop.var);
    const int64_t rows = row ? row->coefficient.constant().value_or(0) : 0;
    walks &= rows > 0 && rows <= kMostRowsInTurn && (walk.rows == 0 || walk.rows == rows);
    walk.rows = rows;
    walk.matrices.insert(&buffer);
  });
  return walks && walk.rows > 0 ? std::optional(walk) : std::nullopt;
}

// What some statements do with each buffer that they touch.
class Touched {
 public:
  void Add(const Stmt& stmt) {
    if (stmt.is_simple()) is_written_[stmt.buffer.get()] = true;
    ForEachAccess({&stmt, 1}, [&](const Access& x) { is_written_[x.buffer.get()] |= x.writes; });
  }

  // Whether they have to run before `stmt`.
  bool MustPrecede(const Stmt& stmt) const {
    bool must = false;
    ForEachAccess({&stmt, 1}, [&](const Access& access) {
      const auto found = is_written_.find(access.buffer.get());
      must |= found != is_written_.end() && (found->second || access.writes);
    });
    return must;
  }

 private:
  absl::flat_hash_map<const Buffer*, bool> is_written_;
};

// Lets the nest take its turn in `turns`, for this many steps each time.
void AddToTurns(Stmt nest, int64_t steps, Stmt& turns, VarId& next_var) {
  CutIntoPieces(nest, steps, LoopKind::kPlain, next_var++);
  nest.body[0].loop.ordered = nest.loop.ordered;
  Substitute(nest.body, nest.loop.var, Size::Index(turns.loop.var));
  const bool first = turns.body.empty();
  turns.loop.end = first ? nest.loop.end : Max(turns.loop.end, nest.loop.end);
  turns.loop.trips = first ? nest.loop.trips : Max(turns.loop.trips, nest.loop.trips);
  turns.body.push_back(std::move(nest.body[0]));
}

// Joins the statement at `at` to a later nest that walks the same rows, if there is one. What
// stands between them goes before the two, unless it depends on the first.
bool JoinLaterNest(Block& block, size_t at, Function& function) {
  const std::optional<RowWalk> first = RowWalkOf(block[at], function.machine);
  if (!first) return false;
  const auto is_shared = [&](const Buffer* matrix) { return first->matrices.contains(matrix); };
  Touched delayed;
  delayed.Add(block[at]);
  std::vector<size_t> before;
  std::vector<size_t> after;
  for (size_t i = at + 1; i < std::min(block.size(), at + kMostStatementsPassed); ++i) {
    if (delayed.MustPrecede(block[i])) {
      delayed.Add(block[i]);
      after.push_back(i);
      continue;
    }
    const std::optional<RowWalk> second = RowWalkOf(block[i], function.machine);
    const int64_t rows = second ? std::lcm(first->rows, second->rows) : 0;
    if (!second || rows > kMostRowsInTurn || std::ranges::none_of(second->matrices, is_shared)) {
      before.push_back(i);
      continue;
    }
    Stmt turns = For({.var = function.next_var++, .ordered = true}, {});
    turns.place = block[at].place;
    AddToTurns(std::move(block[at]), rows / first->rows, turns, function.next_var);
    AddToTurns(std::move(block[i]), rows / second->rows, turns, function.next_var);
    Block joined;
    for (const size_t other : before) joined.push_back(std::move(block[other]));
    joined.push_back(std::move(turns));
    for (const size_t other : after) joined.push_back(std::move(block[other]));
    block.erase(std::ranges::move(joined, block.begin() + static_cast<ptrdiff_t>(at)).out);
    return true;
  }
  return false;
}

void InterleaveIn(Block& block, Function& function) {
  for (Stmt& stmt : block) {
    // Within a map, the nests mostly have just a row or a tile to themselves.
    if (!stmt.is(Stmt::Kind::kIf) && !stmt.loop.ordered) continue;
    InterleaveIn(stmt.body, function);
    InterleaveIn(stmt.otherwise, function);
  }
  for (size_t at = 0; at < block.size();) {
    if (!JoinLaterNest(block, at, function)) ++at;
  }
}

}  // namespace

void InterleaveNests(Function& function) { InterleaveIn(function.body, function); }

}  // namespace sketchsat::ir
