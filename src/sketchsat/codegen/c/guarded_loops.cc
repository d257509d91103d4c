#include "sketchsat/codegen/c/guarded_loops.h"

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "sketchsat/codegen/ir/lanes.h"

namespace sketchsat::ir {
namespace {

// Compilers unroll loops of so few steps completely, and may then vectorize the loop around them.
constexpr int64_t kMostTripsUnrolledUnasked = 16;

constexpr absl::string_view kKeepScalar =
    R"(// Keeps gcc from vectorizing a loop, where its vectors might touch memory past an array.
#ifdef __clang__
#define keep_scalar() (void)0
#else
#define keep_scalar() __asm__ __volatile__("" :)
#endif)";

bool IsLikelyUnrolled(const Loop& loop) {
  if (loop.info.kind == LoopKind::kUnroll) return true;
  const Size most = loop.end.constant() ? loop.end - loop.begin : loop.trips;
  return most.constant().value_or(kMostTripsUnrolledUnasked + 1) <= kMostTripsUnrolledUnasked;
}

// Whether a compiler could make vectors of the loop's steps.
bool MayBeVectorized(const Stmt& loop) {
  // Parallel loops around just one another are collapsed into one, which is the innermost.
  const bool collapsed =
      loop.is_loop(LoopKind::kPar) && loop.body.size() == 1 && loop.body[0].is_loop(LoopKind::kPar);
  return !collapsed && !AnyStmt(loop.body, [](const Stmt& inner) {
    return inner.is_loop(LoopKind::kVec) ||
           (inner.is(Stmt::Kind::kLoop) && !IsLikelyUnrolled(inner.loop));
  });
}

// Processors gather no elements narrower than a word, and gcc's stand-in is slower than no vectors.
bool GathersNarrowElements(const Stmt& loop) {
  const Lanes lanes(loop);
  const auto is_narrow = [&](const ExprNode& x) {
    return x.op == Op::kLookup && ScalarBytes(x.type) < 4 &&
           lanes.HowLooked(x) == Lanes::Looked::kOtherwise;
  };
  return std::ranges::any_of(
      loop.body, [&](const Stmt& stmt) { return stmt.value && AnyNode(stmt.value, is_narrow); });
}

// gcc 12 may give the stores of one step the lanes of a vector. If the steps read short rows, it
// then fills whole vectors with those, and so reads rows past the last.
class StrayRows {
 public:
  explicit StrayRows(const Stmt& loop) {
    absl::flat_hash_set<const Buffer*> local;
    ForEachStmt(loop.body, [&](const Stmt& stmt) {
      if (stmt.is(Stmt::Kind::kLoop)) unrolled_.push_back(&stmt.loop);
      if (stmt.is(Stmt::Kind::kDeclare)) local.insert(stmt.buffer.get());
    });
    const Lanes lanes(loop);
    ForEachAccess(loop.body, [&](const Access& access) {
      const std::optional<Size> stride = lanes.Stride(*access.buffer, access.indices);
      if (!stride || local.contains(access.buffer.get())) return;
      if (*stride == 1 || *stride == -1 || (*stride == 0 && !access.writes)) return;
      (access.writes ? stores_ : reads_)
          .push_back({access.buffer.get(), access.buffer->Offset(access.indices), *stride});
    });
  }

  bool MayBeRead() const {
    if (stores_.empty() || (stores_.size() == 1 && !HasNeighbour(stores_[0], stores_)))
      return false;
    return std::ranges::any_of(reads_, [&](const Walk& read) {
      const std::optional<int64_t> stride = read.stride.constant();
      return stride ? *stride < 0 || !FillsVectors(read) : HasNeighbour(read, reads_);
    });
  }

 private:
  // An access whose elements in successive steps are not next to each other.
  struct Walk {
    const Buffer* buffer;
    Size offset;
    Size stride;
  };

  // How far the access moves with each step of an inner loop; 0 if that is not a constant.
  static int64_t StepAlong(const Walk& walk, const Loop& inner) {
    const std::optional<Size::Linear> linear = walk.offset.LinearIn(inner.var);
    // Unrolled, a clamp or a quotient may well turn into constants.
    return linear ? linear->coefficient.constant().value_or(0) : 1;
  }

  bool HasNeighbour(const Walk& walk, std::span<const Walk> others) const {
    const auto moves_along_row = [&](const Loop* inner) { return StepAlong(walk, *inner) != 0; };
    const auto is_beside = [&](const Walk& other) {
      return other.buffer == walk.buffer &&
             (other.offset - walk.offset).constant().value_or(0) != 0;
    };
    return std::ranges::any_of(unrolled_, moves_along_row) ||
           std::ranges::any_of(others, is_beside);
  }

  // gcc counts right for rows that are read whole, or that are as long as those stored.
  bool FillsVectors(const Walk& read) const {
    const auto reads_whole = [&](const Loop* inner) {
      return StepAlong(read, *inner) == 1 && inner->end - inner->begin == read.stride;
    };
    const auto is_as_long = [&](const Walk& store) { return store.stride == read.stride; };
    return std::ranges::any_of(unrolled_, reads_whole) || std::ranges::all_of(stores_, is_as_long);
  }

  std::vector<const Loop*> unrolled_;
  std::vector<Walk> reads_;
  std::vector<Walk> stores_;
};

// Looks in the body of one loop for an access that is under a mask, and out of bounds without it.
class MaskedAccesses {
 public:
  // The facts are those inside the loop. They never learn what only a mask ensures.
  MaskedAccesses(VarId var, Facts& facts) : var_(var), facts_(facts) {}

  bool MayStray(const Block& block, bool masked) {
    return std::ranges::any_of(block, [&](const Stmt& stmt) { return MayStray(stmt, masked); });
  }

 private:
  bool MayStray(const Stmt& stmt, bool masked) {
    if (stmt.value && MayStray(stmt.value, masked)) return true;
    if (stmt.is(Stmt::Kind::kStore)) return masked && MayLeave(*stmt.buffer, stmt.indices);
    if (stmt.is(Stmt::Kind::kIf)) {
      return MayStrayUnder(stmt.value, true, stmt.body, masked) ||
             MayStrayUnder(stmt.value, false, stmt.otherwise, masked);
    }
    if (!stmt.binds_index()) return false;
    // Once a loop is unrolled, its bounds are tests.
    const Facts::Scope scope(facts_);
    const bool masks = stmt.loop.begin.Mentions(var_) || stmt.loop.end.Mentions(var_);
    Enter(facts_, masks ? Loop{.var = stmt.loop.var, .end = stmt.loop.trips} : stmt.loop);
    return MayStray(stmt.body, masked || masks);
  }

  bool MayStray(const Expr& expr, bool masked) {
    if (expr->buffer && masked && MayLeave(*expr->buffer, expr->indices)) return true;
    for (size_t i = 0; i < expr->args.size(); ++i) {
      const Expr& arg = expr->args[i];
      if (IsLazy(*expr, i) ? MayStrayUnder(expr->args[0], TestValueFor(*expr, i), arg, masked)
                           : MayStray(arg, masked)) {
        return true;
      }
    }
    return false;
  }

  template <typename Branch>
  bool MayStrayUnder(const Expr& condition, bool holds, const Branch& branch, bool masked) {
    const bool masks = AnyNode(condition, [&](const ExprNode& node) {
      return node.buffer || Mentions(node.indices, var_);
    });
    const Facts::Scope scope(facts_);
    if (!masks) Assume(facts_, condition, holds);
    return MayStray(branch, masked || masks);
  }

  bool MayLeave(const Buffer& buffer, std::span<const Size> indices) const {
    for (size_t i = 0; i < indices.size(); ++i) {
      if (!indices[i].Mentions(var_)) continue;
      if (!facts_.ProvesDefined(indices[i]) || !InRange(indices[i], buffer.shape[i], facts_))
        return true;
    }
    return false;
  }

  VarId var_;
  Facts& facts_;
};

void FindGuardedIn(const Block& block, Facts& facts, absl::flat_hash_set<const Stmt*>& found) {
  for (const Stmt& stmt : block) {
    if (stmt.is(Stmt::Kind::kIf)) {
      for (const bool holds : {true, false}) {
        const Facts::Scope scope(facts);
        Assume(facts, stmt.value, holds);
        FindGuardedIn(holds ? stmt.body : stmt.otherwise, facts, found);
      }
    } else if (stmt.binds_index() && !stmt.is_loop(LoopKind::kVec)) {
      const Facts::Scope scope(facts);
      Enter(facts, stmt.loop);
      if (stmt.is(Stmt::Kind::kLoop) && MayBeVectorized(stmt) &&
          (GathersNarrowElements(stmt) || StrayRows(stmt).MayBeRead() ||
           MaskedAccesses(stmt.loop.var, facts).MayStray(stmt.body, false))) {
        found.insert(&stmt);
      }
      FindGuardedIn(stmt.body, facts, found);
    }
  }
}

}  // namespace

absl::flat_hash_set<const Stmt*> FindGuardedLoops(const Function& function) {
  absl::flat_hash_set<const Stmt*> found;
  Facts facts = function.facts;
  FindGuardedIn(function.body, facts, found);
  return found;
}

std::string UseKeepScalar(Helpers& helpers) { return helpers.Use("keep_scalar", kKeepScalar); }

}  // namespace sketchsat::ir
