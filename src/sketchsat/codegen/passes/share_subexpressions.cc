#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/codegen/ir/lookups.h"

namespace sketchsat::ir {
namespace {

// Shares within one run of simple statements.
class Sharing {
 public:
  Sharing(std::span<Stmt> run, Block& out) : out_(out) {
    for (const Stmt& stmt : run) {
      if (stmt.is(Stmt::Kind::kStore)) written_.insert(stmt.buffer.get());
    }
    MergeEqualValues(run);
    for (const Stmt& stmt : run) Count(stmt.value, false);
    for (Stmt& stmt : run) {
      const Expr value = stmt.value;
      const bool names =
          stmt.is(Stmt::Kind::kDeclare) && IsWorthSharing(value) && !uses_[value].name;
      stmt.value = names ? ShareArgs(value, false) : Share(value, false);
      if (names) uses_[value].name = Load(stmt.buffer);
      out_.push_back(std::move(stmt));
    }
  }

 private:
  struct Use {
    int count = 0;
    Expr name;
  };

  bool IsWorthSharing(const Expr& expr) const {
    if (expr->op == Op::kAt ? expr->indices.empty() : expr->args.empty()) return false;
    return !AsNonNegative(expr) && !IsCountedFromData(*expr) && !AnyNode(expr, [&](const ExprNode& node) {
      return written_.contains(node.buffer.get());
    });
  }

  // Lets the first of equal values stand for the others, so that what is made of them is equal too.
  void MergeEqualValues(std::span<Stmt> run) const {
    ExprMap<BufferRef> first;
    BufferMap merged;
    for (Stmt& stmt : run) {
      ReplaceBuffers({&stmt, 1}, merged);
      if (!stmt.is(Stmt::Kind::kDeclare) || !IsWorthSharing(stmt.value)) continue;
      const auto [entry, is_new] = first.emplace(stmt.value, stmt.buffer);
      if (is_new) continue;
      merged[stmt.buffer] = entry->second;
      stmt.value = Load(entry->second);
    }
  }

  // What is evaluated only under a condition counts once it has been met outside one.
  void Count(const Expr& expr, bool conditional) {
    if (IsWorthSharing(expr) && (!conditional || uses_.contains(expr)) && ++uses_[expr].count > 1) {
      return;
    }
    for (size_t i = 0; i < expr->args.size(); ++i) {
      Count(expr->args[i], conditional || IsLazy(*expr, i));
    }
  }

  Expr ShareArgs(const Expr& expr, bool conditional) {
    size_t arg = 0;
    return MapArgs(
        expr, [&](const Expr& part) { return Share(part, IsLazy(*expr, arg++) || conditional); });
  }

  Expr Share(const Expr& expr, bool conditional) {
    const auto found = uses_.find(expr);
    if (found != uses_.end() && found->second.name) return found->second.name;
    Expr value = ShareArgs(expr, conditional);
    if (found == uses_.end() || found->second.count < 2 || conditional) return value;
    const BufferRef buffer = MakeBuffer({.role = Buffer::Role::kValue, .scalar = expr->type});
    out_.push_back(Declare(buffer, std::move(value)));
    return found->second.name = Load(buffer);
  }

  Block& out_;
  absl::flat_hash_set<const Buffer*> written_;
  ExprMap<Use> uses_;
};

void ShareIn(Block& block) {
  Block old = std::exchange(block, {});
  for (auto stmt = old.begin(); stmt != old.end();) {
    const auto end = std::find_if_not(stmt, old.end(), std::mem_fn(&Stmt::is_simple));
    if (end != stmt) {
      const Sharing sharing({std::exchange(stmt, end), end}, block);
      continue;
    }
    ShareIn(stmt->body);
    ShareIn(stmt->otherwise);
    block.push_back(std::move(*stmt++));
  }
}

}  // namespace

void ShareSubexpressions(Function& function) { ShareIn(function.body); }

}  // namespace sketchsat::ir
