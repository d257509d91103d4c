#include "sketchsat/sketches/match_head.h"

#include <algorithm>
#include <vector>

#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/schedule/loop_id.h"

namespace sketchsat {
namespace {

bool SizeMatches(const std::optional<Size>& pattern, const Size& size) {
  return !pattern || SameCount(*pattern, size) || HasAtom(*pattern, Atom::Kind::kUnknown);
}

LoopKind SequentialAsPlain(LoopKind kind) {
  return kind == LoopKind::kSeq ? LoopKind::kPlain : kind;
}

}  // namespace

bool SameCount(const Size& a, const Size& b) { return a == b || RoundedUp(a) == RoundedUp(b); }

bool TypeMatches(const Type& pattern, const Type& type) {
  if (pattern.kind() == Type::Kind::kUnknown) return true;
  if (pattern.kind() != type.kind()) return false;
  if (type.is_scalar()) return pattern.scalar() == type.scalar();
  if (type.is_array()) {
    return SizeMatches(pattern.length(), type.length()) &&
           TypeMatches(pattern.element(), type.element());
  }
  return TypeMatches(pattern.first(), type.first()) && TypeMatches(pattern.second(), type.second());
}

bool NodeMatches(const SketchNode& sketch, const Head& head) {
  if (IsLoop(head.op) &&
      (head.loop.kind != sketch.loop.kind || head.loop.dimension != sketch.loop.dimension ||
       (IsOverArrays(head.op) && head.loop.associative != sketch.loop.associative))) {
    return false;
  }
  if (head.op == Op::kStore && head.space != sketch.space) return false;
  if (head.op == Op::kCast && sketch.type && !TypeMatches(*sketch.type, head.type)) return false;
  for (size_t i = 0; i < std::min(sketch.sizes.size(), head.sizes.size()); ++i) {
    if (!SizeMatches(sketch.sizes[i], head.sizes[i])) return false;
  }
  return true;
}

bool LoopMatches(const SketchNode& sketch, const Head& head) {
  const LoopInfo& wanted = sketch.loop;
  if (head.loop.auxiliary || head.loop.dimension != wanted.dimension ||
      (wanted.scans && !head.loop.scans) ||
      (IdOf(wanted) != LoopId::kNone && IdOf(head) != IdOf(wanted))) {
    return false;
  }
  // `map` is any sequential map, while `mapSeq` asks for one that is never fused away.
  const bool exact = wanted.kind == LoopKind::kSeq && head.op == Op::kMap;
  if (exact ? head.loop.kind != wanted.kind
            : SequentialAsPlain(head.loop.kind) != SequentialAsPlain(wanted.kind)) {
    return false;
  }
  if (sketch.sizes.empty() || !sketch.sizes[0]) return true;
  if (IsIndexLoop(head.op)) return SameCount(*sketch.sizes[0], head.trips());
  return SameCount(*sketch.sizes[0], head.op == Op::kMap ? head.type.length() : head.sizes[0]);
}

}  // namespace sketchsat
