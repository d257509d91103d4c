#include <algorithm>
#include <utility>

#include "sketchsat/codegen/gpu/movement/movement.h"
#include "sketchsat/codegen/gpu/tile_product.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir::gpu {
namespace {

// Adds the sizes that are at least 0 if the loops in a statement all run to their trips. They are
// taken at the last step of each of those loops. False if that is not the worst one.
bool AddWholeness(const Stmt& stmt, std::vector<Size>& tests) {
  std::vector<Size> inner;
  for (const Stmt& part : stmt.body) {
    if (!AddWholeness(part, inner)) return false;
  }
  if (stmt.binds_index()) {
    const Loop& loop = stmt.loop;
    for (Size& test : inner) {
      const std::optional<Size::Linear> linear = test.LinearIn(loop.var);
      if (!linear || linear->coefficient.constant().value_or(1) > 0) return false;
      test = test.Substitute(loop.var, loop.trips - 1);
    }
    for (const Size& end : OperandsOf(Atom::Kind::kMin, loop.end))
      inner.push_back(end - loop.trips);
  }
  std::ranges::copy_if(inner, std::back_inserter(tests),
                       [](const Size& x) { return !x.constant(); });
  return true;
}

// Whether it only multiplies, so that no barrier of the group will stand in it.
bool OnlyMultiplies(const Stmt& stmt) {
  bool multiplies = false;
  const bool does_more = AnyStmt({&stmt, 1}, [&](const Stmt& x) {
    multiplies |= AsksForProduct(x);
    return (x.buffer && x.buffer->role == Buffer::Role::kStored) ||
           (x.binds_index() && !x.loop.trips.constant());
  });
  return multiplies && !does_more;
}

void SeparateProducts(Block& block, Facts& facts) {
  for (Stmt& stmt : block) {
    if (std::vector<Size> tests;
        stmt.is_loop(LoopKind::kWarp) && OnlyMultiplies(stmt) && AddWholeness(stmt, tests)) {
      // Those of the inner loops come first, and mostly imply the others.
      const Facts::Scope scope(facts);
      std::vector<Size> open;
      for (const Size& test : tests) {
        if (facts.ProvesNonNegative(test)) continue;
        open.push_back(test);
        facts.Assume(test);
      }
      if (open.empty()) continue;
      Block whole = Clone({stmt});
      Simplify(whole, facts);
      stmt = If(NonNegative(open), std::move(whole), {stmt});
    } else if (stmt.is(Stmt::Kind::kLoop)) {
      const Facts::Scope scope(facts);
      Enter(facts, stmt.loop);
      SeparateProducts(stmt.body, facts);
    }
  }
}

}  // namespace

void SeparateWholeProducts(Function& function) {
  Facts facts = function.facts;
  SeparateProducts(function.body, facts);
}

}  // namespace sketchsat::ir::gpu
