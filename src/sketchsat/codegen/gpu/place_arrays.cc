#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/gpu/owners.h"
#include "sketchsat/codegen/gpu/passes.h"

namespace sketchsat::ir::gpu {
namespace {

// The most private memory for a work-item, and for a group: a CPU device keeps all of it on one
// stack.
constexpr int64_t kItemBytes = 64 << 10;
constexpr int64_t kGroupBytes = 2 << 20;
// The most private memory for an array that did not ask for it. No GPU has more registers for one
// work-item, and it sets aside what spills for all the work-items that it could ever run.
constexpr int64_t kUnaskedPrivateBytes = 1 << 10;
// The most local memory for arrays that did not ask for it, of the 32 KiB that every device has.
constexpr int64_t kUnaskedLocalBytes = 8 << 10;

// An array's declaration, with the statements after it that can see it.
using Scope = std::span<Stmt>;

// Whether the sketch asks for the array by unrolling: it accumulates in unrolled loops, along which
// alone its index moves.
bool IsRegisterTile(Scope scope) {
  const BufferRef& array = scope[0].buffer;
  return array->role == Buffer::Role::kAccumulator && !AnyStmt(scope, [&](const Stmt& loop) {
           const LoopKind kind = loop.loop.info.kind;
           if (!loop.binds_index() || kind == LoopKind::kUnroll || kind == LoopKind::kVec)
             return false;
           return AnyStmt(loop.body, [&](const Stmt& x) {
             return x.buffer == array && Mentions(x.indices, loop.loop.var);
           });
         });
}

class Placer {
 public:
  explicit Placer(Kernel& kernel)
      : kernel_(kernel),
        position_(kernel.facts),
        private_left_(std::min(kItemBytes, kGroupBytes / Volume(kernel.items))) {
    Visit(kernel.body);
  }
  const absl::Status& status() const { return status_; }

 private:
  void Visit(Block& block) {
    const int64_t private_left = private_left_;
    for (size_t i = 0; i < block.size() && status_.ok(); ++i) {
      Stmt& stmt = block[i];
      if (stmt.is(Stmt::Kind::kDeclare) && !stmt.buffer->shape.empty()) {
        status_ = Place(Scope(block).subspan(i));
      }
      if (!stmt.body.empty()) position_.Inside(stmt, [&] { Visit(stmt.body); });
      Visit(stmt.otherwise);
    }
    private_left_ = private_left;
  }

  absl::Status Place(Scope scope) {
    const Buffer asked = *scope[0].buffer;
    if (asked.space == Space::kLocal && !position_.InWorkGroup()) {
      return ErrorAt(asked.place, "a local store has no mapWorkGroup around it",
                     "move it inside a mapWorkGroup, or make it a private or a plain store");
    }
    const Axes writers = WriterAxes(scope);
    for (int axis = 0; axis < kDimensions; ++axis) {
      if (writers[axis] && !CutAlong(scope, axis)) return Crosses(scope, axis);
    }
    if (asked.space != Space::kLocal) {
      absl::Status made_private = MakePrivate(scope, writers);
      if (made_private.ok() || asked.space == Space::kPrivate) return made_private;
    }
    Storage array{scope[0].buffer, asked.space, kernel_.axes & kLocalAxes & ~position_.bound()};
    if (asked.tile == Buffer::Tile::kStage) array.shared &= kLaneAxes;
    const int64_t copies = kernel_.CopiesInGroup(array);
    const int64_t bytes = copies * std::min(array.buffer->bytes().value_or(kItemBytes), kItemBytes);
    if (asked.role != Buffer::Role::kStored && asked.tile == Buffer::Tile::kNone &&
        array.shared.any() && (kernel_.has_warps || kernel_.CopyAxes(array).none()) &&
        bytes <= local_left_) {
      array.space = Space::kLocal;
      local_left_ -= bytes;
    }
    kernel_.arrays.push_back(std::move(array));
    return absl::OkStatus();
  }

  absl::Status Crosses(Scope scope, int axis) {
    const Buffer& buffer = *scope[0].buffer;
    Span place = buffer.place;
    ForEachStmt(scope, [&](const Stmt& stmt) {
      const bool stands_for_it = buffer.role != Buffer::Role::kStored && AxisOf(stmt) == axis;
      if (stands_for_it && !stmt.loop.info.auxiliary) place = stmt.place;
    });
    return ErrorAt(
        place,
        absl::StrCat(buffer.space == Space::kPrivate
                         ? "a private store is read by other work-items"
                         : "a result crosses work-groups inside a kernel",
                     ": its elements are made all along dimension ", axis, ", and read elsewhere"),
        "store it outside all OpenCL loops, or fill it with mapLocal in a mapWorkGroup");
  }

  // Leaves the scope as it is if it fails.
  absl::Status MakePrivate(Scope scope, Axes writers) {
    const Span place = scope[0].buffer->place;
    const bool cuts = (writers & kLocalAxes).any();
    Block parts(scope.begin(), cuts ? scope.end() : scope.begin() + 1);
    Storage array;
    Size turns = 1;
    for (int axis = kDimensions; axis < kAxes; ++axis) {
      if (!writers[axis]) continue;
      const std::optional<Size> trips = CutAlong(parts, axis);
      if (!trips) {
        return ErrorAt(place, "a private store is read by other work-items than those that made it",
                       "make it a local store, or move it inside the mapLocal loops that read it");
      }
      array.parts[axis] = trips->constant_part();
      turns = turns * CeilDiv(*trips, kernel_.ItemsAlong(axis));
    }
    array.buffer = parts[0].buffer;
    const std::optional<int64_t> part = array.buffer->bytes();
    const std::optional<int64_t> bytes = part ? (turns * *part).constant() : std::nullopt;
    if (!bytes) {
      return ErrorAt(
          place, "a private store needs a constant size",
          "store a tile of it, specialise the code for fixed sizes, or make it a plain store");
    }
    const bool is_asked = array.buffer->space == Space::kPrivate || IsRegisterTile(scope);
    if (*bytes > (is_asked ? private_left_ : std::min(private_left_, kUnaskedPrivateBytes))) {
      return ErrorAt(place,
                     absl::StrCat("a private store of ", *bytes,
                                  " bytes is too large: a work-item has ", private_left_, " left"),
                     "store a smaller tile, or make it a plain store");
    }
    private_left_ -= *bytes;
    std::ranges::move(parts, scope.begin());
    kernel_.arrays.push_back(std::move(array));
    return absl::OkStatus();
  }

  // The axes of the loops that share out the writing of the array.
  Axes WriterAxes(Scope scope) {
    Axes axes;
    if (AxesOf(scope).none()) return axes;
    position_.ForEachAccess(scope, [&](const Access& access) {
      if (access.writes && access.buffer == scope[0].buffer) axes |= position_.bound();
    });
    return axes & ~position_.bound();
  }

  // If all the accesses to the array have one owner along the axis, shrinks it to what one step
  // owns, and returns the most steps that there are.
  std::optional<Size> CutAlong(Scope scope, int axis) {
    const BufferRef whole = scope[0].buffer;
    std::optional<Owner> owner;
    Size trips;
    position_.ForEachAccess(scope, [&](const Access& access) {
      if (access.buffer != whole) return;
      const Owner next = position_.OwnerOf(access.indices, axis);
      if (next.kind == Owner::Kind::kByIndex) trips = Max(trips, position_.loop(axis)->loop.trips);
      owner = !owner || owner == next ? next : Owner();
    });
    if (!owner || owner->kind != Owner::Kind::kByIndex) return std::nullopt;
    Buffer part = *whole;
    part.shape[owner->dimension] = ExtentOfPart(*owner, part.shape[owner->dimension]);
    scope[0].buffer = MakeBuffer(std::move(part));
    Redirect(scope, axis, *owner, whole, scope[0].buffer);
    return trips;
  }

  static void Redirect(std::span<Stmt> block, int axis, const Owner& owner, const BufferRef& whole,
                       const BufferRef& part) {
    for (Stmt& stmt : block) {
      if (AxisOf(stmt) != axis) {
        Redirect(stmt.body, axis, owner, whole, part);
        Redirect(stmt.otherwise, axis, owner, whole, part);
        continue;
      }
      MapAccesses(stmt.body, [&](BufferRef& buffer, std::vector<Size>& indices) {
        if (buffer != whole) return;
        buffer = part;
        indices[owner.dimension] = IndexInPart(owner, indices[owner.dimension], stmt.loop.var);
      });
    }
  }

  Kernel& kernel_;
  Position position_;
  int64_t private_left_;
  int64_t local_left_ = kUnaskedLocalBytes;
  absl::Status status_;
};

}  // namespace

absl::Status PlaceArrays(Kernel& kernel) { return Placer(kernel).status(); }

}  // namespace sketchsat::ir::gpu
