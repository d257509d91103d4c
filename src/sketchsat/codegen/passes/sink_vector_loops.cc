#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {
namespace {

// The width of the pieces that a loop too long for one vector is cut into.
constexpr int kPieceWidth = 32;

// Whether all lanes take the same way through the loops and conditions in the loop's body.
bool LanesKeepInStep(const Stmt& vector) {
  const VarId lane = vector.loop.var;
  absl::flat_hash_set<const Buffer*> own;
  return !AnyStmt(vector.body, [&](const Stmt& stmt) {
    switch (stmt.kind) {
      case Stmt::Kind::kDeclare:
        own.insert(stmt.buffer.get());
        return false;
      case Stmt::Kind::kStore:
        return false;
      case Stmt::Kind::kLoop:
        return stmt.loop.info.kind >= LoopKind::kVec || stmt.loop.begin.Mentions(lane) ||
               stmt.loop.end.Mentions(lane);
      case Stmt::Kind::kIf:
        return AnyNode(stmt.value, [&](const ExprNode& node) {
          return Mentions(node.indices, lane) || own.contains(node.buffer.get());
        });
      default:
        return true;
    }
  });
}

// Puts a copy of the vector loop around each run of simple statements in its body. What is declared
// in the body and outlives a run gets an element for each lane.
class Distribution {
 public:
  explicit Distribution(const Stmt& vector) : loop_(vector.loop), place_(vector.place) {
    FindLasting(vector.body);
  }

  Block Run(Block body) {
    body = Distribute(std::move(body));
    MapAccesses(body, [&](BufferRef& buffer, std::vector<Size>& indices) {
      const auto found = widened_.find(buffer);
      if (found == widened_.end()) return;
      buffer = found->second;
      indices.push_back(Size::Index(loop_.var));
    });
    return body;
  }

 private:
  void FindLasting(const Block& block) {
    for (const Stmt& stmt : block) {
      if (!stmt.is_simple()) ++run_;
      if (stmt.is(Stmt::Kind::kDeclare)) declared_in_[stmt.buffer] = run_;
      if (stmt.is(Stmt::Kind::kDeclare) && !stmt.value) Widen(stmt.buffer);
      if (stmt.is_simple()) {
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
    wide.shape.push_back(loop_.trips);
    widened_[buffer] = MakeBuffer(std::move(wide));
  }

  Block Distribute(Block block) {
    Block out;
    Block run;
    const auto end_run = [&] {
      if (run.empty()) return;
      out.push_back(For(loop_, std::exchange(run, {})));
      out.back().place = place_;
    };
    for (Stmt& stmt : block) {
      if (!stmt.is_simple()) end_run();
      if (stmt.is(Stmt::Kind::kDeclare) && widened_.contains(stmt.buffer)) {
        out.push_back(Declare(widened_.at(stmt.buffer)));
        if (stmt.value) run.push_back(Store(stmt.buffer, {}, stmt.value));
      } else if (stmt.is_simple()) {
        run.push_back(std::move(stmt));
      } else {
        stmt.body = Distribute(std::move(stmt.body));
        stmt.otherwise = Distribute(std::move(stmt.otherwise));
        out.push_back(std::move(stmt));
      }
    }
    end_run();
    return out;
  }

  Loop loop_;
  Span place_;
  int run_ = 0;
  absl::flat_hash_map<BufferRef, int> declared_in_;
  absl::flat_hash_map<BufferRef, BufferRef> widened_;
};

// Makes the loop a plain one over pieces, each a vector loop of this width.
void CutIntoPieces(Stmt& stmt, int width, VarId lane) {
  Loop& loop = stmt.loop;
  const Size first = Size::Index(loop.var) * width;
  const Size position = first + Size::Index(lane);
  MapSizes(stmt.body, [&](const Size& size) { return size.Substitute(loop.var, position); });
  Stmt piece =
      For({.var = lane, .end = Min(width, loop.end - first), .trips = width, .info = loop.info},
          std::exchange(stmt.body, {}));
  piece.place = stmt.place;
  stmt.body.push_back(std::move(piece));
  loop.end = CeilDiv(loop.end, width);
  loop.trips = CeilDiv(loop.trips, width);
  loop.info.kind = LoopKind::kPlain;
}

void Sink(Block& block, int widest, VarId& next_var) {
  for (Stmt& stmt : std::exchange(block, {})) {
    if (stmt.is_loop(LoopKind::kVec)) {
      if (stmt.loop.ordered || !LanesKeepInStep(stmt)) {
        stmt.loop.info.kind = LoopKind::kPlain;
      } else if (stmt.loop.trips.constant().value_or(widest + 1) > widest) {
        CutIntoPieces(stmt, std::min(widest, kPieceWidth), next_var++);
      }
    }
    if (!stmt.is_loop(LoopKind::kVec)) {
      Sink(stmt.body, widest, next_var);
      Sink(stmt.otherwise, widest, next_var);
      block.push_back(std::move(stmt));
      continue;
    }
    // A condition may load what exists only if there is a lane.
    const bool tests = AnyStmt(
        stmt.body, [](const Stmt& x) { return x.is(Stmt::Kind::kIf) && !AsNonNegative(x.value); });
    Distribution distribution(stmt);
    Block sunk = distribution.Run(std::move(stmt.body));
    if (tests && !stmt.loop.end.constant()) {
      block.push_back(If(NonNegative({{stmt.loop.end - 1}}), std::move(sunk)));
    } else {
      for (Stmt& part : sunk) block.push_back(std::move(part));
    }
  }
}

}  // namespace

void SinkVectorLoops(Function& function, int widest) {
  Sink(function.body, widest, function.next_var);
}

}  // namespace sketchsat::ir
