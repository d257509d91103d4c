#include "sketchsat/codegen/c/guarded_loops.h"

#include <algorithm>

#include "sketchsat/codegen/ir/lanes.h"

namespace sketchsat::ir {
namespace {

// Compilers unroll loops of so few steps completely, and may then vectorize the loop around them.
constexpr int64_t kMostTripsUnrolledUnasked = 16;

constexpr absl::string_view kKeepScalar =
    R"(// Keeps a loop's tests from becoming masks, under which gcc may touch memory past an array.
#ifdef __clang__
#define keep_scalar() (void)0  // clang keeps to its masks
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
          (GathersNarrowElements(stmt) ||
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
