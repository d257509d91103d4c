#include "sketchsat/codegen/c/heap.h"

#include <algorithm>

#include "absl/strings/substitute.h"
#include "sketchsat/cost/any_machine.h"

namespace sketchsat::ir {
namespace {

// The most that one array may take of the stack.
constexpr int64_t kLocalBytes = kAnyMachine.local_array_bytes;
// A few vectors stay on the stack in any case: they are meant for registers.
constexpr int64_t kRegisterBytes = int64_t{4} * kAnyMachine.widest_vector_bytes();

// $0 is the alignment.
constexpr absl::string_view kNewArray = R"(// The size is a double so that it cannot overflow.
static inline void *new_array(double bytes) {
  return bytes < 0x1p52 ? aligned_alloc($0, (size_t)(bytes < 0 ? 0 : bytes) / $0 * $0 + $0) : NULL;
})";

class Planner {
 public:
  explicit Planner(const Function& function) { Visit(function.body, false); }
  Heap heap() && { return std::move(heap_); }

 private:
  void Place(const BufferRef& buffer, bool per_thread) {
    const int64_t bytes = buffer->bytes().value_or(kLocalBytes + 1);
    if (buffer->shape.empty() || bytes <= kRegisterBytes ||
        (bytes <= kLocalBytes && stack_ + bytes <= kAnyMachine.stack_bytes)) {
      stack_ += bytes;
      return;
    }
    const auto free = std::ranges::find_if(free_, [&](size_t index) {
      const Heap::Allocation& other = heap_.allocations[index];
      return other.per_thread == per_thread && other.first->scalar == buffer->scalar &&
             other.first->shape == buffer->shape;
    });
    if (free == free_.end()) {
      heap_.allocation_of[buffer] = heap_.allocations.size();
      heap_.allocations.push_back({buffer, per_thread});
    } else {
      heap_.allocation_of[buffer] = *free;
      free_.erase(free);
    }
  }

  void Visit(const Block& block, bool per_thread) {
    const auto is_array = [](const Stmt& stmt) {
      return stmt.is(Stmt::Kind::kDeclare) && !stmt.buffer->shape.empty();
    };
    absl::flat_hash_map<const Buffer*, const Stmt*> last_use;
    if (std::ranges::any_of(block, is_array)) {
      for (const Stmt& stmt : block) {
        ForEachAccess({&stmt, 1}, [&](const Access& x) { last_use[x.buffer.get()] = &stmt; });
      }
    }
    const int64_t stack = stack_;
    std::vector<BufferRef> live;
    for (const Stmt& stmt : block) {
      if (is_array(stmt)) {
        Place(stmt.buffer, per_thread);
        if (heap_.allocation_of.contains(stmt.buffer)) live.push_back(stmt.buffer);
      }
      Visit(stmt.body, per_thread || stmt.is_loop(LoopKind::kPar));
      Visit(stmt.otherwise, per_thread);
      // Each thread reaches its part through a `restrict` pointer, which lasts to the block's end.
      std::erase_if(live, [&](const BufferRef& buffer) {
        const bool dead =
            &stmt == &block.back() || (!per_thread && last_use[buffer.get()] == &stmt);
        if (dead) free_.push_back(heap_.allocation_of.at(buffer));
        return dead;
      });
    }
    stack_ = stack;
  }

  Heap heap_;
  std::vector<size_t> free_;
  int64_t stack_ = 0;
};

}  // namespace

std::string UseNewArray(Helpers& helpers) {
  return helpers.Use("new_array",
                     [] { return absl::Substitute(kNewArray, kAnyMachine.cache_line_bytes); });
}

Heap PlanHeap(const Function& function) { return Planner(function).heap(); }

}  // namespace sketchsat::ir
