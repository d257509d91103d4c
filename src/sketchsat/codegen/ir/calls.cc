#include "sketchsat/codegen/ir/calls.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/codegen.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir {
namespace {

// Which statements end a run: those with a call, and the declarations that outlive their run.
std::vector<bool> EndsOfRuns(const Block& block) {
  std::vector<bool> ends(block.size());
  absl::flat_hash_set<BufferRef> used;
  absl::flat_hash_set<BufferRef> used_after_run;
  for (size_t i = block.size(); i-- > 0;) {
    const Stmt& stmt = block[i];
    ends[i] = HasCall({&stmt, 1}) ||
              (stmt.is(Stmt::Kind::kDeclare) && used_after_run.contains(stmt.buffer));
    ForEachAccess({&stmt, 1}, [&](const Access& access) { used.insert(access.buffer); });
    if (ends[i]) used_after_run = used;
  }
  return ends;
}

class RunOptimizer {
 public:
  RunOptimizer(const Function& function, absl::FunctionRef<absl::Status(Function&)> optimize)
      : part_(function), optimize_(optimize) {}

  VarId next_var() const { return part_.next_var; }

  absl::Status Visit(Block& block) {
    const std::vector<bool> ends = EndsOfRuns(block);
    const size_t outer = part_.arguments.size();
    Block run;
    Block old = std::exchange(block, {});
    for (size_t i = 0; i < old.size(); ++i) {
      if (!ends[i]) {
        run.push_back(std::move(old[i]));
        continue;
      }
      SKETCHSAT_RETURN_IF_ERROR(Optimize(std::exchange(run, {}), block));
      SKETCHSAT_RETURN_IF_ERROR(Enter(block.emplace_back(std::move(old[i]))));
    }
    SKETCHSAT_RETURN_IF_ERROR(Optimize(std::move(run), block));
    part_.arguments.resize(outer);
    return absl::OkStatus();
  }

 private:
  absl::Status Enter(Stmt& stmt) {
    if (stmt.is(Stmt::Kind::kDeclare)) part_.arguments.push_back(stmt.buffer);
    if (stmt.is(Stmt::Kind::kIf)) {
      for (const bool holds : {true, false}) {
        const Facts::Scope scope(part_.facts);
        Assume(part_.facts, stmt.value, holds);
        SKETCHSAT_RETURN_IF_ERROR(Visit(holds ? stmt.body : stmt.otherwise));
      }
    }
    if (!stmt.binds_index()) return absl::OkStatus();
    // A call has no lanes.
    if (stmt.is_loop(LoopKind::kVec)) stmt.loop.info.kind = LoopKind::kPlain;
    const Facts::Scope scope(part_.facts);
    ir::Enter(part_.facts, stmt.loop);
    part_.around.push_back(stmt.loop);
    SKETCHSAT_RETURN_IF_ERROR(Visit(stmt.body));
    part_.around.pop_back();
    return absl::OkStatus();
  }

  absl::Status Optimize(Block run, Block& out) {
    if (run.empty()) return absl::OkStatus();
    BufferMap as_result;
    BufferMap as_it_was;
    const std::vector<BufferRef> buffers = part_.arguments;
    for (BufferRef& buffer : part_.arguments) {
      if (!buffer || buffer->read_only()) continue;
      Buffer result = *buffer;
      result.role = Buffer::Role::kResult;
      const BufferRef original = std::exchange(buffer, MakeBuffer(std::move(result)));
      as_result[original] = buffer;
      as_it_was[buffer] = original;
    }
    part_.body = std::move(run);
    ReplaceBuffers(part_.body, as_result);
    SKETCHSAT_RETURN_IF_ERROR(optimize_(part_));
    ReplaceBuffers(part_.body, as_it_was);
    Append(out, std::exchange(part_.body, {}));
    part_.arguments = buffers;
    return absl::OkStatus();
  }

  Function part_;
  absl::FunctionRef<absl::Status(Function&)> optimize_;
};

}  // namespace

Signature SignatureOfExtern(const Extern& callee) {
  const Program& definition = callee.definition;
  Signature dense = SignatureOf(definition, {.name = "callee"}).value_or(Signature());
  Signature strided = {callee.name(), {}};
  for (Argument& argument : dense.arguments) {
    const auto rank = std::ssize(argument.leaf.shape);
    const size_t position = strided.arguments.size();
    strided.arguments.push_back(std::move(argument));
    for (int d = 0; d + 1 < rank; ++d)
      strided.arguments.push_back(StrideOf(strided.arguments[position].source, d));
  }
  return strided;
}

Stmt CallOf(ExternRef callee, std::vector<Expr> arguments, std::span<const Expr> last_elements) {
  const Expr result = arguments[0];
  const Span place = callee->place;
  arguments.insert(arguments.end(), last_elements.begin(), last_elements.end());
  return {.kind = Stmt::Kind::kCall,
          .buffer = result->buffer,
          .indices = result->indices,
          .value = Operation(Op::kCall, result->type, std::move(arguments)),
          .place = place,
          .callee = std::move(callee)};
}

bool HasCall(std::span<const Stmt> block) {
  return AnyStmt(block, [](const Stmt& stmt) { return stmt.is(Stmt::Kind::kCall); });
}

absl::Status BetweenCalls(Function& function, absl::FunctionRef<absl::Status(Function&)> optimize) {
  if (!HasCall(function.body)) return optimize(function);
  RunOptimizer optimizer(function, optimize);
  SKETCHSAT_RETURN_IF_ERROR(optimizer.Visit(function.body));
  function.next_var = optimizer.next_var();
  return absl::OkStatus();
}

}  // namespace sketchsat::ir
