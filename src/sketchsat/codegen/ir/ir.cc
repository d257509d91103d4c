#include "sketchsat/codegen/ir/ir.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

using Redirect = absl::FunctionRef<void(BufferRef&, std::vector<Size>&)>;

Expr MapLoads(const Expr& expr, Redirect change) {
  const auto inner = [&](const Expr& arg) { return MapLoads(arg, change); };
  if (!expr->buffer) return MapArgs(expr, inner);
  BufferRef buffer = expr->buffer;
  std::vector<Size> indices = expr->indices;
  change(buffer, indices);
  const bool same = buffer == expr->buffer && indices == expr->indices;
  if (expr->op == Op::kAt) return same ? expr : Load(std::move(buffer), std::move(indices));
  std::vector<Expr> args(expr->args.size());
  std::ranges::transform(expr->args, args.begin(), inner);
  return Lookup(std::move(buffer), std::move(indices), std::move(args));
}

void RenewDeclarations(Block& block, BufferMap& renewed) {
  for (Stmt& stmt : block) {
    if (stmt.is(Stmt::Kind::kDeclare)) {
      BufferRef copy = MakeBuffer(*stmt.buffer);
      renewed[stmt.buffer] = copy;
      stmt.buffer = std::move(copy);
    }
    RenewDeclarations(stmt.body, renewed);
    RenewDeclarations(stmt.otherwise, renewed);
  }
}

}  // namespace

Size Buffer::length() const {
  Size product = 1;
  for (const Size& extent : shape) product = product * extent;
  return product;
}

std::optional<int64_t> Buffer::bytes() const { return (length() * ScalarBytes(scalar)).constant(); }

Size Buffer::Offset(std::span<const Size> indices) const {
  Size offset;
  if (!strides.empty()) {
    for (size_t i = 0; i < strides.size(); ++i) offset = offset + indices[i] * strides[i];
    return offset + indices.back();
  }
  for (size_t i = 0; i < indices.size(); ++i) offset = offset * shape[i] + indices[i];
  return offset;
}

Size Loop::EarlyEnd() const { return WithoutOperand(Atom::Kind::kMin, end, trips); }

BufferRef MakeBuffer(Buffer buffer) { return std::make_shared<const Buffer>(std::move(buffer)); }

Stmt Declare(BufferRef buffer, Expr value) {
  return {.kind = Stmt::Kind::kDeclare, .buffer = std::move(buffer), .value = std::move(value)};
}

Stmt Store(BufferRef buffer, std::vector<Size> indices, Expr value) {
  return {.kind = Stmt::Kind::kStore,
          .buffer = std::move(buffer),
          .indices = std::move(indices),
          .value = std::move(value)};
}

Stmt For(Loop loop, Block body) {
  return {.kind = Stmt::Kind::kLoop, .loop = std::move(loop), .body = std::move(body)};
}

Stmt Pick(VarId var, const Size& length, Expr index, Block body) {
  return {.kind = Stmt::Kind::kPick,
          .value = std::move(index),
          .loop = {.var = var, .end = length, .trips = length},
          .body = std::move(body)};
}

Stmt If(Expr condition, Block body, Block otherwise) {
  return {.kind = Stmt::Kind::kIf,
          .value = std::move(condition),
          .body = std::move(body),
          .otherwise = std::move(otherwise)};
}

void Append(Block& block, Block more) {
  for (Stmt& stmt : more) block.push_back(std::move(stmt));
}

void Enter(Facts& facts, const Loop& loop) {
  facts.EnterLoop(loop.var, loop.end);
  if (loop.begin.constant() != 0) facts.Assume(Size::Index(loop.var) - loop.begin);
}

void Assume(Facts& facts, const Expr& condition, bool holds) {
  if (condition->op == (holds ? Op::kAnd : Op::kOr)) {
    for (const Expr& arg : condition->args) Assume(facts, arg, holds);
  } else if (const auto sizes = AsNonNegative(condition); sizes && sizes->size() == 1) {
    facts.Assume(holds ? sizes->front() : -1 - sizes->front());
  }
}

bool InRange(const Size& index, const Size& extent, const Facts& facts) {
  return facts.ProvesNonNegative(index) && facts.ProvesLess(index, extent);
}

void ForEachNode(const Expr& expr, absl::FunctionRef<void(const ExprNode&)> visit) {
  visit(*expr);
  for (const Expr& arg : expr->args) ForEachNode(arg, visit);
}

bool AnyNode(const Expr& expr, absl::FunctionRef<bool(const ExprNode&)> test) {
  return test(*expr) ||
         std::ranges::any_of(expr->args, [&](const Expr& arg) { return AnyNode(arg, test); });
}

void ForEachStmt(std::span<const Stmt> block, absl::FunctionRef<void(const Stmt&)> visit) {
  for (const Stmt& stmt : block) {
    visit(stmt);
    ForEachStmt(stmt.body, visit);
    ForEachStmt(stmt.otherwise, visit);
  }
}

bool AnyStmt(std::span<const Stmt> block, absl::FunctionRef<bool(const Stmt&)> test) {
  return std::ranges::any_of(block, [&](const Stmt& stmt) {
    return test(stmt) || AnyStmt(stmt.body, test) || AnyStmt(stmt.otherwise, test);
  });
}

void ForEachOwnAccess(const Stmt& stmt, absl::FunctionRef<void(const Access&)> visit) {
  if (stmt.value) {
    ForEachNode(stmt.value, [&](const ExprNode& node) {
      if (node.buffer) visit({node.buffer, node.indices, false});
    });
  }
  if (stmt.writes()) visit({stmt.buffer, stmt.indices, true});
}

void ForEachAccess(std::span<const Stmt> block, absl::FunctionRef<void(const Access&)> visit) {
  ForEachStmt(block, [&](const Stmt& stmt) { ForEachOwnAccess(stmt, visit); });
}

bool Mentions(std::span<const Size> sizes, VarId var) {
  return std::ranges::any_of(sizes, [&](const Size& size) { return size.Mentions(var); });
}

bool Mentions(const Expr& expr, VarId var) {
  return AnyNode(expr, [&](const ExprNode& node) { return Mentions(node.indices, var); });
}

bool UsesIndex(std::span<const Stmt> block, VarId var) {
  return AnyStmt(block, [&](const Stmt& stmt) {
    return Mentions(stmt.indices, var) || (stmt.value && Mentions(stmt.value, var)) ||
           stmt.loop.begin.Mentions(var) || stmt.loop.end.Mentions(var);
  });
}

Expr MapArgs(const Expr& expr, absl::FunctionRef<Expr(const Expr&)> change) {
  std::vector<Expr> args;
  args.reserve(expr->args.size());
  for (const Expr& arg : expr->args) args.push_back(change(arg));
  if (args == expr->args) return expr;
  return expr->op == Op::kLookup ? Lookup(expr->buffer, expr->indices, std::move(args))
                                 : Operation(expr->op, expr->type, std::move(args));
}

Expr MapSizes(const Expr& expr, absl::FunctionRef<Size(const Size&)> change) {
  const auto inner = [&](const Expr& arg) { return MapSizes(arg, change); };
  if (expr->indices.empty()) return MapArgs(expr, inner);
  std::vector<Size> indices;
  indices.reserve(expr->indices.size());
  for (const Size& index : expr->indices) indices.push_back(change(index));
  if (expr->op == Op::kLookup) return MapArgs(Lookup(expr->buffer, indices, expr->args), inner);
  if (indices == expr->indices) return expr;
  return expr->op == Op::kSize ? SizeValue(indices[0]) : Load(expr->buffer, std::move(indices));
}

void MapSizes(std::span<Stmt> block, absl::FunctionRef<Size(const Size&)> change) {
  for (Stmt& stmt : block) {
    for (Size& index : stmt.indices) index = change(index);
    if (stmt.value) stmt.value = MapSizes(stmt.value, change);
    if (stmt.is(Stmt::Kind::kLoop)) {
      stmt.loop.begin = change(stmt.loop.begin);
      stmt.loop.end = change(stmt.loop.end);
    }
    MapSizes(stmt.body, change);
    MapSizes(stmt.otherwise, change);
  }
}

void MapAccesses(std::span<Stmt> block, Redirect change) {
  for (Stmt& stmt : block) {
    if (stmt.value) stmt.value = MapLoads(stmt.value, change);
    if (stmt.writes()) change(stmt.buffer, stmt.indices);
    MapAccesses(stmt.body, change);
    MapAccesses(stmt.otherwise, change);
  }
}

void ReplaceBuffers(std::span<Stmt> block, const BufferMap& replacements) {
  if (replacements.empty()) return;
  MapAccesses(block, [&](BufferRef& buffer, std::vector<Size>& /*indices*/) {
    if (const auto found = replacements.find(buffer); found != replacements.end())
      buffer = found->second;
  });
}

void Substitute(std::span<Stmt> block, VarId var, const Size& value) {
  MapSizes(block, [&](const Size& size) { return size.Substitute(var, value); });
}

Block Clone(Block block) {
  BufferMap renewed;
  RenewDeclarations(block, renewed);
  ReplaceBuffers(block, renewed);
  return block;
}

}  // namespace sketchsat::ir
