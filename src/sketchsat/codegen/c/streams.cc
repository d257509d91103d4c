#include "sketchsat/codegen/c/streams.h"

#include <algorithm>

#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/ir/lookups.h"
#include "sketchsat/cost/any_machine.h"

namespace sketchsat::ir {
namespace {

// The rows of one loop share the distance of prefetching between them, but each gets this much.
constexpr int64_t kLeastAhead = kAnyMachine.prefetch_bytes / 4;

class StreamFinder {
 public:
  explicit StreamFinder(const Function& function) {
    ForEachAccess(function.body, [&](const Access& access) {
      if (!access.writes) read_.insert({access.buffer.get(), access.buffer->alias});
    });
    Visit(function.body);
  }

  Streams found() && { return std::move(found_); }

 private:
  void Visit(const Block& block) {
    for (const Stmt& stmt : block) {
      if (stmt.is_loop(LoopKind::kVec)) {
        if (!loops_.empty() && stmt.loop.end == stmt.loop.trips) VisitVector(stmt);
        continue;
      }
      const bool moves = stmt.is(Stmt::Kind::kLoop) && !stmt.is_loop(LoopKind::kUnroll);
      if (moves) loops_.push_back(&stmt.loop);
      Visit(stmt.body);
      Visit(stmt.otherwise);
      if (moves) loops_.pop_back();
    }
  }

  // Whether it depends on the row where the walk ends, as in a triangle. What follows is not
  // needed.
  bool IsRagged(std::span<const Size> indices) const {
    const std::span<const Size> row = indices.first(indices.size() - 1);
    return !Mentions(row, loops_.back()->var) && std::ranges::any_of(loops_, [&](const Loop* loop) {
      return Mentions(row, loop->var) && loops_.back()->end.Mentions(loop->var);
    });
  }

  void VisitVector(const Stmt& vector) {
    const Lanes lanes(vector);
    std::vector<Prefetch> reads;
    std::vector<Size> rows;  // of the reads
    ForEachAccess(vector.body, [&](const Access& access) {
      const Buffer& buffer = *access.buffer;
      const int64_t bytes = vector.loop.trips.constant_part() * ScalarBytes(buffer.scalar);
      const auto is_new = [&](const Loop* loop) { return Mentions(access.indices, loop->var); };
      if (buffer.role != (access.writes ? Buffer::Role::kResult : Buffer::Role::kInput) ||
          bytes < kAnyMachine.cache_line_bytes || !std::ranges::all_of(loops_, is_new) ||
          HasPositions(access.indices) || !lanes.IsContiguous(buffer, access.indices)) {
        return;
      }
      const Size offset = buffer.Offset(access.indices);
      const auto walks_row = [&](size_t outward) {
        if (outward >= loops_.size()) return false;
        const auto linear = offset.LinearIn(loops_[loops_.size() - 1 - outward]->var);
        return linear && linear->coefficient == vector.loop.trips;
      };
      if (access.writes) {
        if (walks_row(0) && !read_.contains(&buffer)) found_.writes.insert(access.buffer);
        return;
      }
      const Size row = offset - offset.constant_part();
      for (size_t i = 0; i < rows.size(); ++i) {
        if (rows[i] == row && reads[i].buffer == access.buffer) return;
      }
      // A walk down a column asks for the column beside it, if that comes next.
      if ((!walks_row(0) && !walks_row(1)) || IsRagged(access.indices)) return;
      rows.push_back(row);
      reads.push_back({access.buffer, access.indices, walks_row(0) ? 0 : bytes});
    });
    if (std::ssize(rows) > kAnyMachine.prefetches_at_once) reads.clear();
    for (Prefetch& read : reads) {
      if (read.bytes == 0)
        read.bytes = std::max(kAnyMachine.prefetch_bytes / std::ssize(rows), kLeastAhead);
    }
    if (!reads.empty()) found_.reads[&vector] = std::move(reads);
  }

  absl::flat_hash_set<const Buffer*> read_;
  // Those around the statement being visited that are not unrolled.
  std::vector<const Loop*> loops_;
  Streams found_;
};

}  // namespace

Streams FindStreams(const Function& function) { return StreamFinder(function).found(); }

}  // namespace sketchsat::ir
