// The passes on products for tensor cores.

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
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

// A warp's operands take half as many registers as so many of its sums.
constexpr int64_t kMostSharedFragments = 8;

bool IsUnrolledWhole(const Stmt& stmt) {
  return stmt.is_loop(LoopKind::kUnroll) && stmt.loop.begin == 0 && stmt.loop.end.constant() > 0;
}

// Moves the loads of operands that are the same in each step of an unrolled loop before it.
class FragmentHoister {
 public:
  FragmentHoister(Stmt& loop, Block& before) : loop_(loop), before_(before) {
    Visit(loop.body);
    MapAccesses(loop.body, [&](BufferRef& buffer, std::vector<Size>& indices) {
      const auto found = hoisted_.find(buffer);
      if (found == hoisted_.end()) return;
      buffer = found->second->buffer;
      indices = found->second->indices;
    });
  }

 private:
  // The load stands right after its fragment's declaration, unless that passes through a stage.
  void Visit(Block& block) {
    for (Stmt& stmt : std::exchange(block, {})) {
      if (IsUnrolledWhole(stmt)) {
        inner_.push_back(stmt.loop);
        Visit(stmt.body);
        inner_.pop_back();
      }
      if (!block.empty() && block.back().is(Stmt::Kind::kDeclare) &&
          Hoist(block.back().buffer, stmt)) {
        block.pop_back();
      } else {
        block.push_back(std::move(stmt));
      }
    }
  }

  bool Hoist(const BufferRef& fragment, const Stmt& load) {
    if (fragment->tile <= Buffer::Tile::kSums || !fragment->shape.empty() ||
        !load.is_loop(LoopKind::kFragment))
      return false;
    const Stmt& store = StoreOfTile(load);
    const Expr& source = store.value;
    if (store.buffer != fragment || Mentions(source, loop_.loop.var) ||
        written_.contains(source->buffer))
      return false;
    Buffer all = *fragment;
    std::vector<Size> indices;
    Block nest = {load};
    for (const Loop& inner : inner_) {
      if (!Mentions(source, inner.var)) continue;
      all.shape.push_back(inner.end);
      indices.push_back(Size::Index(inner.var));
    }
    if (all.length().constant_part() > kMostSharedFragments) return false;
    if (!all.shape.empty()) all.space = Space::kPrivate;
    const Expr element = hoisted_[fragment] = Load(MakeBuffer(std::move(all)), indices);
    nest[0].body[0].body.back() = Store(element->buffer, indices, source);
    for (size_t i = inner_.size(); i-- > 0;) {
      if (Mentions(source, inner_[i].var)) nest = {For(inner_[i], std::move(nest))};
    }
    before_.push_back(Declare(element->buffer));
    before_.push_back(std::move(nest[0]));
    return true;
  }

  Stmt& loop_;
  Block& before_;
  absl::flat_hash_set<BufferRef> written_ = ChangedIn(loop_.body);
  std::vector<Loop> inner_;  // the unrolled loops between that one and the place in hand
  absl::flat_hash_map<BufferRef, Expr> hoisted_;
};

void HoistFragments(Block& block) {
  for (Stmt& stmt : std::exchange(block, {})) {
    if (IsUnrolledWhole(stmt)) FragmentHoister(stmt, block);
    HoistFragments(stmt.body);
    HoistFragments(stmt.otherwise);
    block.push_back(std::move(stmt));
  }
}

}  // namespace

void ShareFragments(Kernel& kernel) {
  if (kernel.has_warps) HoistFragments(kernel.body);
}

void SeparateWholeProducts(Function& function) {
  Facts facts = function.facts;
  SeparateProducts(function.body, facts);
}

}  // namespace sketchsat::ir::gpu
