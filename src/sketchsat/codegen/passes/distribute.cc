#include "sketchsat/codegen/passes/distribute.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace sketchsat::ir {
namespace {

bool IsLeaf(const Stmt& stmt) { return stmt.is_simple() || stmt.is_loop(LoopKind::kVec); }

class Distribution {
 public:
  Distribution(const Stmt& loop, Size width)
      : loop_(loop.loop), place_(loop.place), width_(std::move(width)) {
    FindLasting(loop.body);
  }

  Block Run(Block body) {
    body = Wrap(std::move(body));
    MapAccesses(body, [&](BufferRef& buffer, std::vector<Size>& indices) {
      const auto found = widened_.find(buffer);
      if (found == widened_.end()) return;
      buffer = found->second;
      AddDimension(indices, Size::Index(loop_.var));
    });
    return body;
  }

 private:
  void AddDimension(std::vector<Size>& sizes, const Size& size) const {
    sizes.insert(loop_.info.kind == LoopKind::kVec ? sizes.end() : sizes.begin(), size);
  }

  void FindLasting(const Block& block) {
    for (const Stmt& stmt : block) {
      if (!IsLeaf(stmt)) ++run_;
      if (stmt.is(Stmt::Kind::kDeclare)) declared_in_[stmt.buffer] = run_;
      if (stmt.is(Stmt::Kind::kDeclare) && !stmt.value) Widen(stmt.buffer);
      if (IsLeaf(stmt)) {
        ForEachAccess({&stmt, 1}, [&](const Access& access) {
          const auto found = declared_in_.find(access.buffer);
          if (found != declared_in_.end() && found->second != run_) Widen(access.buffer);
        });
        continue;
      }
      for (const Block* inner : {&stmt.body, &stmt.otherwise}) {
        FindLasting(*inner);
        ++run_;
      }
    }
  }

  void Widen(const BufferRef& buffer) {
    if (widened_.contains(buffer)) return;
    Buffer wide = *buffer;
    if (wide.role == Buffer::Role::kValue) wide.role = Buffer::Role::kAccumulator;
    AddDimension(wide.shape, width_);
    widened_[buffer] = MakeBuffer(std::move(wide));
  }

  Block Wrap(Block block) {
    Block out;
    Block run;
    const auto end_run = [&] {
      if (run.empty()) return;
      out.push_back(For(loop_, std::exchange(run, {})));
      out.back().place = place_;
    };
    for (Stmt& stmt : block) {
      if (!IsLeaf(stmt)) end_run();
      if (stmt.is(Stmt::Kind::kDeclare) && widened_.contains(stmt.buffer)) {
        out.push_back(Declare(widened_.at(stmt.buffer)));
        if (stmt.value) run.push_back(Store(stmt.buffer, {}, stmt.value));
      } else if (IsLeaf(stmt)) {
        run.push_back(std::move(stmt));
      } else {
        stmt.body = Wrap(std::move(stmt.body));
        stmt.otherwise = Wrap(std::move(stmt.otherwise));
        out.push_back(std::move(stmt));
      }
    }
    end_run();
    return out;
  }

  Loop loop_;
  Span place_;
  Size width_;
  int run_ = 0;
  absl::flat_hash_map<BufferRef, int> declared_in_;
  BufferMap widened_;
};

}  // namespace

bool CanDistribute(const Stmt& loop) {
  const VarId var = loop.loop.var;
  absl::flat_hash_set<const Buffer*> own;
  const auto diverges = [&](const Stmt& stmt) {
    switch (stmt.kind) {
      case Stmt::Kind::kDeclare:
        own.insert(stmt.buffer.get());
        return false;
      case Stmt::Kind::kStore:
        return false;
      case Stmt::Kind::kLoop:
        return !IsLeaf(stmt) && (stmt.loop.info.kind > LoopKind::kVec ||
                                 stmt.loop.begin.Mentions(var) || stmt.loop.end.Mentions(var));
      case Stmt::Kind::kIf:
      case Stmt::Kind::kPick:
        return AnyNode(stmt.value, [&](const ExprNode& node) {
          return Mentions(node.indices, var) || own.contains(node.buffer.get());
        });
      default:
        return true;
    }
  };
  return !loop.loop.ordered && !AnyStmt(loop.body, diverges);
}

Block Distribute(Stmt loop, const Size& width) {
  // A condition may load what exists only if there is a step.
  const bool tests = AnyStmt(loop.body, [](const Stmt& stmt) {
    return stmt.is(Stmt::Kind::kPick) || (stmt.is(Stmt::Kind::kIf) && !AsNonNegative(stmt.value));
  });
  Distribution distribution(loop, width);
  Block body = distribution.Run(std::move(loop.body));
  if (!tests || loop.loop.end.constant()) return body;
  return {If(NonNegative({{loop.loop.end - 1}}), std::move(body))};
}

}  // namespace sketchsat::ir
