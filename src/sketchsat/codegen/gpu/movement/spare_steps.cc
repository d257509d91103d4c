#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/gpu/movement/movement.h"
#include "sketchsat/codegen/gpu/owners.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir::gpu {
namespace {

// No element of an array is used whose index in this dimension is `end` or more.
struct UsedPart {
  size_t dimension = 0;
  Size end;
  friend bool operator==(const UsedPart&, const UsedPart&) = default;
};

bool IsShortOfTrips(const Stmt& stmt) {
  const Loop& loop = stmt.loop;
  const bool is_tile = stmt.is_loop(LoopKind::kUnroll) || stmt.is_loop(LoopKind::kVec) ||
                       stmt.is_loop(LoopKind::kFragment) || AxisOf(stmt) >= kDimensions;
  return is_tile && !loop.ordered && loop.begin == 0 && loop.trips.constant() &&
         !loop.end.constant();
}

// What a spare step computes is arbitrary, so it must not decide on a branch or an address.
bool ActsOnData(const Stmt& stmt) {
  const auto is_risky = [](const ExprNode& x) {
    return x.op == Op::kLookup || (x.buffer && x.type == Scalar::kBool);
  };
  if (stmt.is(Stmt::Kind::kPick) || (stmt.is(Stmt::Kind::kIf) && ReadsData(stmt.value)))
    return true;
  return stmt.value && AnyNode(stmt.value, is_risky);
}

class SpareSteps {
 public:
  explicit SpareSteps(Function& function) : position_(function.facts) {
    FindUsedParts(function.body);
    if (!used_.empty()) Visit(function.body);
  }

  bool HasUnusedPart(const BufferRef& array) const { return used_.contains(array); }

 private:
  void FindUsedParts(const Block& block) {
    for (const Stmt& stmt : block) {
      if (stmt.is(Stmt::Kind::kDeclare) && !stmt.buffer->shape.empty() && stmt.buffer->bytes() &&
          stmt.buffer->role != Buffer::Role::kStored && position_.InWorkGroup()) {
        FindUsedParts(stmt.buffer, block);
      }
      if (!stmt.body.empty()) position_.Inside(stmt, [&] { FindUsedParts(stmt.body); });
      FindUsedParts(stmt.otherwise);
    }
  }

  // The ends of the loops that store to the array suggest the parts.
  void FindUsedParts(const BufferRef& array, const Block& scope) {
    std::vector<UsedPart> parts;
    std::vector<VarId> inner;
    ForEachStmt(scope, [&](const Stmt& loop) {
      if (loop.binds_index()) inner.push_back(loop.loop.var);
      if (!IsShortOfTrips(loop)) return;
      ForEachAccess(loop.body, [&](const Access& access) {
        if (access.buffer != array || !access.writes) return;
        for (size_t d = 0; d < access.indices.size(); ++d) {
          const UsedPart part = {
              d, loop.loop.EarlyEnd() + access.indices[d] - Size::Index(loop.loop.var)};
          if (std::ranges::count(parts, part) == 0) parts.push_back(part);
        }
      });
    });
    std::erase_if(parts, [&](const UsedPart& part) {
      return std::ranges::any_of(inner, [&](VarId var) { return part.end.Mentions(var); });
    });
    if (parts.empty()) return;
    position_.ForEachAccess(scope, [&](const Access& access) {
      if (access.buffer != array) return;
      std::erase_if(parts, [&](const UsedPart& part) {
        return !position_.facts().ProvesLess(access.indices[part.dimension], part.end);
      });
    });
    if (!parts.empty()) used_[array] = std::move(parts);
  }

  void Visit(Block& block) {
    for (Stmt& stmt : block) {
      if (IsShortOfTrips(stmt) && HasHarmlessSpareSteps(stmt)) stmt.loop.end = stmt.loop.trips;
      if (!stmt.body.empty()) position_.Inside(stmt, [&] { Visit(stmt.body); });
      Visit(stmt.otherwise);
    }
  }

  bool HasHarmlessSpareSteps(const Stmt& stmt) {
    const absl::flat_hash_set<BufferRef> own = DeclaredIn(stmt.body);
    const bool does_harm = AnyStmt(stmt.body, [&](const Stmt& x) {
      return ActsOnData(x) ||
             (x.is(Stmt::Kind::kStore) && !own.contains(x.buffer) && !used_.contains(x.buffer));
    });
    if (does_harm) return false;
    Loop whole = stmt.loop;
    whole.end = whole.trips;
    const Stmt spare = If(NonNegative({{Size::Index(whole.var) - stmt.loop.EarlyEnd()}}), {});
    bool harmless = true;
    position_.Inside(For(whole, {}), [&] {
      position_.Inside(spare, [&] { harmless = IsHarmless(stmt.body, own); });
    });
    return harmless;
  }

  bool IsHarmless(const Block& block, const absl::flat_hash_set<BufferRef>& own) {
    const Facts& facts = position_.facts();
    bool harmless = true;
    for (const Stmt& stmt : block) {
      ForEachOwnAccess(stmt, [&](const Access& access) {
        for (size_t d = 0; d < access.indices.size() && harmless; ++d) {
          harmless = InRange(access.indices[d], access.buffer->shape[d], facts);
        }
        if (!harmless || !access.writes || own.contains(access.buffer)) return;
        harmless = std::ranges::any_of(used_.at(access.buffer), [&](const UsedPart& part) {
          return facts.ProvesLessEqual(part.end, access.indices[part.dimension]);
        });
      });
      if (stmt.binds_index())
        harmless = harmless && facts.ProvesLessEqual(stmt.loop.end, stmt.loop.trips);
      if (harmless && !stmt.body.empty())
        position_.Inside(stmt, [&] { harmless = IsHarmless(stmt.body, own); });
      if (!harmless || !IsHarmless(stmt.otherwise, own)) return false;
    }
    return true;
  }

  Position position_;
  absl::flat_hash_map<BufferRef, std::vector<UsedPart>> used_;
};

}  // namespace

void RunSpareSteps(Function& function) {
  const bool has_tiles =
      AnyStmt(function.body, [](const Stmt& x) { return x.is_loop(LoopKind::kFragment); });
  Block before = has_tiles ? function.body : Block();
  const SpareSteps steps(function);
  // An array stays in fragments only if all its writers stop at the same place.
  const auto is_still_short = [&](const Stmt& loop) {
    return loop.is_loop(LoopKind::kFragment) && IsShortOfTrips(loop) &&
           AnyStmt(loop.body, [&](const Stmt& x) {
             return x.is(Stmt::Kind::kStore) && steps.HasUnusedPart(x.buffer);
           });
  };
  if (AnyStmt(function.body, is_still_short)) function.body = std::move(before);
}

}  // namespace sketchsat::ir::gpu
