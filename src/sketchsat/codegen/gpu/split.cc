#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/gpu/owners.h"
#include "sketchsat/codegen/gpu/passes.h"

namespace sketchsat::ir::gpu {
namespace {

bool Spreads(const Stmt& stmt) { return AxesOf({&stmt, 1}).any(); }

// Whether one launch can run the statement: a GPU loop, or maps around just one.
bool IsOneNest(const Stmt& stmt) {
  if (AxisOf(stmt) >= 0) return true;
  if (!stmt.binds_index() || stmt.loop.ordered || stmt.body.empty()) return false;
  return std::ranges::all_of(stmt.body.begin(), stmt.body.end() - 1, &Stmt::names_value) &&
         IsOneNest(stmt.body.back());
}

// Spreads the innermost loops of a nest that only starts or ends a fold, which one work-item would
// otherwise run alone. Returns how many dimensions it has used.
int SpreadCopy(Stmt& stmt) {
  if (!stmt.is_loop(LoopKind::kPlain) || !stmt.loop.info.auxiliary || stmt.loop.ordered ||
      stmt.loop.begin.constant() != 0) {
    return 0;
  }
  const int used = stmt.body.size() == 1 ? SpreadCopy(stmt.body[0]) : 0;
  if (used == kDimensions) return used;
  stmt.loop.info.kind = LoopKind::kGlobal;
  stmt.loop.info.dimension = used;
  return used + 1;
}

class Splitter {
 public:
  explicit Splitter(Plan& plan) : plan_(plan), position_(plan.function.facts) {
    Split(plan.function.body, plan.steps);
    if (plan.kernels.empty()) Launch({}, plan.steps);
  }
  const absl::Status& status() const { return status_; }

 private:
  void Split(Block block, std::vector<Step>& steps) {
    if (std::ranges::any_of(block, Spreads)) Prepare(block);
    Block sequential;
    for (Stmt& stmt : block) {
      if (!Spreads(stmt)) {
        sequential.push_back(std::move(stmt));
        continue;
      }
      if (!sequential.empty()) Launch(std::exchange(sequential, {}), steps);
      if (IsOneNest(stmt)) {
        Launch({std::move(stmt)}, steps);
      } else if (stmt.is(Stmt::Kind::kPick)) {
        RefuseLaunchesIn(stmt);
      } else if (stmt.value && ReadsData(stmt.value)) {
        SplitUnder(stmt.value, std::move(stmt.body), steps);
        SplitUnder(Operation(Op::kNot, Scalar::kBool, {stmt.value}), std::move(stmt.otherwise),
                   steps);
      } else {
        steps.push_back(HostStep(std::move(stmt)));
      }
    }
    if (!sequential.empty()) Launch(std::move(sequential), steps);
  }

  // The host would have to wait for the index.
  void RefuseLaunchesIn(const Stmt& pick) {
    ForEachStmt(pick.body, [&](const Stmt& loop) {
      if (AxisOf(loop) < 0) return;
      status_.Update(ErrorAt(loop.place,
                             "data decides how often, or where, this loop is to be launched",
                             "move it outside the reduction whose bounds or keys are data"));
    });
  }

  // The host does not wait for data: it launches both branches, and each kernel tests.
  void SplitUnder(Expr condition, Block block, std::vector<Step>& steps) {
    conditions_.push_back(std::move(condition));
    Split(std::move(block), steps);
    conditions_.pop_back();
  }

  Step HostStep(Stmt stmt) {
    Step step;
    const bool loops = stmt.is(Stmt::Kind::kLoop);
    if (loops) host_loops_.push_back(stmt.loop);
    position_.Inside(stmt, [&] { Split(std::exchange(stmt.body, {}), step.body); });
    if (loops) host_loops_.pop_back();
    Split(std::exchange(stmt.otherwise, {}), step.otherwise);
    step.head = std::move(stmt);
    return step;
  }

  // Leaves no buffer declared in `block` that more than one of its kernels would need.
  void Prepare(Block& block) {
    for (Stmt& stmt : std::exchange(block, {})) {
      if (!Spreads(stmt)) SpreadCopy(stmt);
      if (stmt.is(Stmt::Kind::kIf) && Spreads(stmt) && ReadsData(stmt.value)) {
        const BufferRef taken =
            MakeBuffer({.role = Buffer::Role::kValue, .name = "taken", .scalar = Scalar::kBool});
        block.push_back(Declare(taken, std::exchange(stmt.value, Load(taken))));
      }
      block.push_back(std::move(stmt));
    }
    const absl::flat_hash_set<BufferRef> crossing = Crossing(block);
    BufferMap moved;
    for (Stmt& stmt : std::exchange(block, {})) {
      if (!stmt.is(Stmt::Kind::kDeclare) || !crossing.contains(stmt.buffer)) {
        block.push_back(std::move(stmt));
        continue;
      }
      moved[stmt.buffer] = Global(*stmt.buffer);
      if (stmt.value) block.push_back(Store(stmt.buffer, {}, stmt.value));
    }
    ReplaceBuffers(block, moved);
  }

  // The buffers that are used in or after a nest that follows their declaration.
  static absl::flat_hash_set<BufferRef> Crossing(const Block& block) {
    absl::flat_hash_set<BufferRef> crossing;
    absl::flat_hash_set<BufferRef> since_last_nest;
    for (const Stmt& stmt : block) {
      if (Spreads(stmt)) since_last_nest.clear();
      if (stmt.is(Stmt::Kind::kDeclare)) since_last_nest.insert(stmt.buffer);
      ForEachAccess({&stmt, 1}, [&](const Access& access) {
        if (!since_last_nest.contains(access.buffer)) crossing.insert(access.buffer);
      });
    }
    return crossing;
  }

  BufferRef Global(Buffer buffer) {
    if (buffer.space == Space::kLocal) {
      status_.Update(ErrorAt(buffer.place, "a local store has no mapWorkGroup around it",
                             "move it inside the mapWorkGroup, or make it a plain store"));
    } else if (buffer.space == Space::kPrivate) {
      status_.Update(ErrorAt(
          buffer.place, "a private store is read by other work-items than the one that made it",
          "move it inside the mapGlobal or mapLocal, or make it a plain store"));
    }
    buffer.role = Buffer::Role::kScratch;
    return plan_.buffers.emplace_back(MakeBuffer(std::move(buffer)));
  }

  void Launch(Block body, std::vector<Step>& steps) {
    for (size_t i = conditions_.size(); i-- > 0;) body = {If(conditions_[i], std::move(body))};
    absl::flat_hash_set<BufferRef> used;
    ForEachAccess(body, [&](const Access& access) { used.insert(access.buffer); });
    Kernel kernel{
        .name = absl::StrCat(plan_.function.signature.name, "_", plan_.kernels.size() + 1),
        .body = std::move(body),
        .facts = position_.facts(),
        .host_loops = host_loops_};
    for (const auto* buffers : {&plan_.function.arguments, &plan_.buffers}) {
      std::ranges::copy_if(*buffers, std::back_inserter(kernel.buffers),
                           [&](const BufferRef& buffer) { return used.contains(buffer); });
    }
    steps.push_back({.kernel = plan_.kernels.size()});
    plan_.kernels.push_back(std::move(kernel));
  }

  Plan& plan_;
  Position position_;
  std::vector<Loop> host_loops_;
  std::vector<Expr> conditions_;  // on data, outermost first
  absl::Status status_;
};

}  // namespace

absl::Status SplitIntoKernels(Plan& plan) { return Splitter(plan).status(); }

}  // namespace sketchsat::ir::gpu
