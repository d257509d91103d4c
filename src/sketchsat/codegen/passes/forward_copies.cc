#include <algorithm>
#include <span>
#include <utility>

#include "sketchsat/codegen/ir/hazards.h"
#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {
namespace {

// The store of a nest that copies all of a scratch array to another of its shape; else null.
const Stmt* WholeCopyIn(const Stmt& nest) {
  std::vector<Size> indices;
  std::vector<Size> shape;
  const Stmt* stmt = &nest;
  for (; stmt->is(Stmt::Kind::kLoop); stmt = stmt->body.data()) {
    if (stmt->body.size() != 1 || stmt->loop.begin != 0) return nullptr;
    indices.push_back(Size::Index(stmt->loop.var));
    shape.push_back(stmt->loop.end);
  }
  if (shape.empty() || !stmt->is(Stmt::Kind::kStore) || stmt->indices != indices) return nullptr;
  const BufferRef& from = stmt->value->buffer;
  const bool is_whole = from && from != stmt->buffer && from->role == Buffer::Role::kScratch &&
                        from->shape == shape && stmt->buffer->shape == shape;
  return is_whole && KeepsElement(*stmt, from) ? stmt : nullptr;
}

// Whether they declare the buffer or write to it.
bool Changes(std::span<const Stmt> block, const BufferRef& buffer) {
  return AnyStmt(block, [&](const Stmt& stmt) { return stmt.buffer == buffer; });
}

// Makes the array that the statement at `at` copies in the place that it is copied to, if it can.
bool Forward(Block& block, size_t at, const Function& function) {
  const Stmt* copy = WholeCopyIn(block[at]);
  if (copy == nullptr) return false;
  const BufferRef from = copy->value->buffer;
  const BufferRef to = copy->buffer;
  const std::span<Stmt> all(block);
  const size_t start = std::ranges::find(all, from, &Stmt::buffer) - all.begin();
  // An array from outside the block has elements that the block did not make.
  if (start > at || !all[start].is(Stmt::Kind::kDeclare)) return false;
  size_t last = at;
  for (size_t i = at + 1; i < all.size(); ++i) {
    ForEachAccess(all.subspan(i, 1), [&](const Access& x) { last = x.buffer == from ? i : last; });
  }
  const std::span<Stmt> before = all.subspan(start + 1, at - start - 1);
  const std::span<Stmt> after = all.subspan(at + 1, last - at);
  if (Changes(before, to) || Changes(after, to) || Changes(after, from) ||
      !MayShareMemory(function, before, to, from, StepOrder::kAny)) {
    return false;
  }
  ReplaceBuffers(all, {{from, to}});
  block.erase(block.begin() + static_cast<ptrdiff_t>(at));
  block.erase(block.begin() + static_cast<ptrdiff_t>(start));
  return true;
}

void ForwardIn(Block& block, const Function& function) {
  for (Stmt& stmt : block) {
    ForwardIn(stmt.body, function);
    ForwardIn(stmt.otherwise, function);
  }
  // Forwarding removes two statements, of which one stood earlier.
  for (size_t at = 0; at < block.size();) at = Forward(block, at, function) ? at - 1 : at + 1;
}

}  // namespace

void ForwardCopies(Function& function) { ForwardIn(function.body, function); }

}  // namespace sketchsat::ir
