#include <algorithm>
#include <utility>

#include "sketchsat/codegen/gpu/owners.h"
#include "sketchsat/codegen/gpu/passes.h"

namespace sketchsat::ir::gpu {
namespace {

// An access to shared memory, with all that tells it from others.
struct Touch {
  BufferRef buffer;
  bool writes = false;
  std::array<Owner, kAxes> owners{};
  std::vector<std::optional<int64_t>> constants{};  // its indices

  friend bool operator==(const Touch&, const Touch&) = default;
};
using Touches = std::vector<Touch>;

void AddAll(Touches& touches, const Touches& more) {
  for (const Touch& touch : more) {
    if (std::ranges::count(touches, touch) == 0) touches.push_back(touch);
  }
}

// What a stretch of code shows to its neighbours: the accesses that no barrier of its own is sure
// to precede, those that none is sure to follow, and whether it is sure to reach one.
struct Exposure {
  Touches first;
  Touches last;
  bool fenced = false;
};

// Separates by barriers the accesses that may meet from different work-items along some axes.
class Races {
 public:
  Races(Kernel& kernel, Axes axes) : kernel_(kernel), axes_(axes), position_(kernel.facts) {
    Visit(kernel.body);
  }
  bool found() const { return found_; }

 private:
  Exposure Visit(Block& block) {
    Exposure whole;
    for (Stmt& stmt : std::exchange(block, {})) {
      const Exposure next = Visit(stmt);
      if (Race(whole.last, next.first)) Fence(block, whole);
      Follow(whole, next);
      block.push_back(std::move(stmt));
    }
    return whole;
  }

  static void Follow(Exposure& whole, const Exposure& next) {
    if (!whole.fenced) AddAll(whole.first, next.first);
    if (next.fenced) whole.last.clear();
    AddAll(whole.last, next.last);
    whole.fenced |= next.fenced;
  }

  Exposure Visit(Stmt& stmt) {
    if (stmt.is(Stmt::Kind::kLoop)) return VisitLoop(stmt);
    if (stmt.is(Stmt::Kind::kBarrier)) return {{}, {}, true};
    Exposure own;
    ForEachOwnAccess(stmt, [&](const Access& access) { Note(access, own.first); });
    own.last = own.first;
    if (!stmt.is(Stmt::Kind::kIf) && !stmt.is(Stmt::Kind::kPick)) return own;
    Exposure then;
    position_.Inside(stmt, [&] { then = VisitBranch(stmt.body, own); });
    const Exposure otherwise = VisitBranch(stmt.otherwise, own);
    AddAll(then.first, otherwise.first);
    AddAll(then.last, otherwise.last);
    then.fenced &= otherwise.fenced;
    return then;
  }

  Exposure VisitBranch(Block& branch, Exposure condition) {
    const Exposure inside = Visit(branch);
    if (Race(condition.last, inside.first)) {
      Fence(branch, condition);
      std::rotate(branch.begin(), branch.end() - 1, branch.end());
    }
    Follow(condition, inside);
    return condition;
  }

  Exposure VisitLoop(Stmt& stmt) {
    const Loop& loop = stmt.loop;
    const int axis = AxisOf(stmt);
    const bool repeats = loop.trips.constant() != 1 && (axis < 0 || kLocalAxes[axis]);
    Exposure step;
    position_.Inside(stmt, [&] {
      step = Visit(stmt.body);
      if (!repeats) return;
      // The steps of a map meet only in the buffers that each of them declares.
      if (Race(loop.ordered ? step.last : Reused(stmt, step.last), step.first))
        Fence(stmt.body, step);
    });
    step.fenced = step.fenced && position_.facts().ProvesLess(loop.begin, loop.end);
    return step;
  }

  static Touches Reused(const Stmt& loop, Touches touches) {
    const absl::flat_hash_set<BufferRef> own = DeclaredIn(loop.body);
    std::erase_if(touches, [&](const Touch& touch) { return !own.contains(touch.buffer); });
    return touches;
  }

  void Note(const Access& access, Touches& touches) const {
    const Axes shared = kernel_.SharedAxes(access.buffer) & axes_;
    if (shared.none()) return;
    Touch touch{access.buffer, access.writes};
    for (int axis = 0; axis < kAxes; ++axis) {
      if (shared[axis]) touch.owners[axis] = position_.OwnerOf(access.indices, axis);
    }
    for (const Size& index : access.indices) touch.constants.push_back(index.constant());
    AddAll(touches, {std::move(touch)});
  }

  bool MayRace(const Touch& a, const Touch& b) const {
    if (a.buffer != b.buffer || (!a.writes && !b.writes)) return false;
    for (size_t i = 0; i < a.constants.size(); ++i) {
      if (a.constants[i] && b.constants[i] && a.constants[i] != b.constants[i]) return false;
    }
    const Axes open = kernel_.SharedAxes(a.buffer) & axes_ & ~position_.bound();
    for (int axis = 0; axis < kAxes; ++axis) {
      const bool same =
          a.owners[axis].kind != Owner::Kind::kUnknown && a.owners[axis] == b.owners[axis];
      if (open[axis] && !same) return true;
    }
    return false;
  }

  bool Race(const Touches& before, const Touches& after) const {
    return std::ranges::any_of(before, [&](const Touch& a) {
      return std::ranges::any_of(after, [&](const Touch& b) { return MayRace(a, b); });
    });
  }

  void Fence(Block& block, Exposure& whole) {
    found_ = true;
    block.push_back({.kind = Stmt::Kind::kBarrier, .in_warp = axes_ == kLaneAxes});
    whole.last.clear();
    whole.fenced = true;
  }

  const Kernel& kernel_;
  Axes axes_;
  Position position_;
  bool found_ = false;
};

// Whether the work-items of a group could race in global memory, if there were no barriers.
bool RacesInGlobalMemory(Kernel kernel) {
  std::erase_if(kernel.arrays, [](const Storage& array) { return array.space == Space::kLocal; });
  return Races(kernel, kLocalAxes).found();
}

}  // namespace

absl::Status InsertBarriers(Kernel& kernel, Gpu gpu) {
  for (int axis = 0; axis < kDimensions; ++axis) {
    if (!kernel.axes[axis] || !Races(kernel, Axes().set(axis)).found()) continue;
    Span place;
    ForEachStmt(kernel.body, [&](const Stmt& stmt) {
      if (AxisOf(stmt) == axis && !stmt.loop.info.auxiliary) place = stmt.place;
    });
    return ErrorAt(place,
                   "a result crosses work-groups inside a kernel: the steps of this loop use what "
                   "other steps wrote earlier",
                   "use mapLocal here, or move the fold around it outside all OpenCL loops");
  }
  if ((kernel.axes & kLocalAxes).none()) return absl::OkStatus();
  kernel.fences_global = RacesInGlobalMemory(kernel);
  const Axes in_warp = gpu == Gpu::kCuda && kernel.has_warps ? kLaneAxes : Axes();
  for (const Axes axes : {kLocalAxes & ~in_warp, in_warp}) {
    if (axes.any()) Races(kernel, axes);
  }
  absl::Status status;
  ForEachStmt(kernel.body, [&](const Stmt& local) {
    const auto meet = local.is_loop(LoopKind::kLane) ? LanesMeet : HasBarrier;
    const auto waits = [&](const Stmt& x) { return x.is(Stmt::Kind::kPick) && meet(x.body); };
    if (AxisOf(local) < kDimensions || !AnyStmt(local.body, waits)) return;
    status.Update(ErrorAt(local.place,
                          "the steps of this loop would wait for each other, but data decides how "
                          "often each of them does",
                          "make it a mapWorkGroup, or the loops inside it plain ones"));
  });
  return status;
}

}  // namespace sketchsat::ir::gpu
