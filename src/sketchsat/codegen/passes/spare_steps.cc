#include "sketchsat/codegen/passes/spare_steps.h"

#include <algorithm>

#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

// Visits each statement while `facts` are those that hold at it.
void ForEachStmtWithFacts(const Block& block, Facts& facts,
                          absl::FunctionRef<void(const Stmt&, const Block&)> visit) {
  for (const Stmt& stmt : block) {
    visit(stmt, block);
    for (const Block* inner : {&stmt.body, &stmt.otherwise}) {
      if (inner->empty()) continue;
      const Facts::Scope scope(facts);
      if (stmt.is(Stmt::Kind::kLoop)) Enter(facts, stmt.loop);
      if (stmt.is(Stmt::Kind::kIf)) Assume(facts, stmt.value, inner == &stmt.body);
      ForEachStmtWithFacts(*inner, facts, visit);
    }
  }
}

// Where an array is declared.
struct Home {
  const Block* block = nullptr;
  Facts facts;
};

// Whether nothing touches the elements that `store` would write from the end of `loop` on.
bool LeavesRoom(const Stmt& store, const Loop& loop, Home& home) {
  const std::vector<Size>& indices = store.indices;
  const auto dimension_of = [&](VarId var) -> size_t {
    return std::ranges::find(indices, Size::Index(var)) - indices.begin();
  };
  const auto moves = [&](const Size& index) { return index.Mentions(loop.var); };
  const size_t along = dimension_of(loop.var);
  if (along == indices.size() || std::ranges::count_if(indices, moves) != 1 ||
      (store.buffer->shape[along] - loop.trips).constant().value_or(-1) < 0) {
    return false;
  }
  bool room = true;
  ForEachStmtWithFacts(*home.block, home.facts, [&](const Stmt& stmt, const Block& /*block*/) {
    // While the array lives, the end may differ only with the position in it.
    if (stmt.is(Stmt::Kind::kLoop) && loop.end.Mentions(stmt.loop.var)) {
      room &= dimension_of(stmt.loop.var) < indices.size();
    }
    ForEachOwnAccess(stmt, [&](const Access& access) {
      if (!room || access.buffer != store.buffer) return;
      const Size end = loop.end.Substitute([&](const Atom& leaf) -> std::optional<Size> {
        const size_t at = leaf.kind == Atom::Kind::kIndex ? dimension_of(leaf.id) : indices.size();
        return at < indices.size() ? std::optional(access.indices[at]) : std::nullopt;
      });
      room = std::ranges::all_of(OperandsOf(Atom::Kind::kMin, end), [&](const Size& bound) {
        return home.facts.ProvesLess(access.indices[along], bound);
      });
    });
  });
  return room;
}

bool IsPartialTile(const Stmt& stmt) {
  const Loop& loop = stmt.loop;
  return (stmt.is_loop(LoopKind::kUnroll) || stmt.is_loop(LoopKind::kVec)) && !loop.ordered &&
         loop.begin == 0 && loop.trips.constant() && !loop.end.constant();
}

}  // namespace

absl::flat_hash_set<const Stmt*> FindLoopsWithSpareSteps(const Function& function) {
  absl::flat_hash_set<const Stmt*> found;
  absl::flat_hash_map<BufferRef, Home> homes;
  Facts facts = function.facts;
  ForEachStmtWithFacts(function.body, facts, [&](const Stmt& stmt, const Block& block) {
    if (stmt.is(Stmt::Kind::kDeclare) && !stmt.buffer->shape.empty()) {
      homes[stmt.buffer] = {&block, facts};
    }
    const auto does_harm = [&](const Stmt& inner) {
      if (!inner.is(Stmt::Kind::kStore)) return false;
      const auto home = homes.find(inner.buffer);
      return home == homes.end() || !LeavesRoom(inner, stmt.loop, home->second);
    };
    if (IsPartialTile(stmt) && !AnyStmt(stmt.body, does_harm) &&
        facts.ProvesLess(0, stmt.loop.end)) {
      found.insert(&stmt);
    }
  });
  return found;
}

}  // namespace sketchsat::ir
