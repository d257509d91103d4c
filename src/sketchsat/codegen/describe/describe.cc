#include "sketchsat/codegen/describe/describe.h"

#include <algorithm>
#include <functional>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/describe/work.h"
#include "sketchsat/codegen/ir/calls.h"
#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/lower/lower.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/cost/traffic.h"
#include "sketchsat/lang/primitives.h"

namespace sketchsat {
namespace ir {
namespace {

// A test on data is taken to hold half of the time.
constexpr double kEvenOdds = 0.5;

class NestFinder {
 public:
  // `lines` are the buffers that are taken to stay in the cache.
  NestFinder(const Function& function, absl::flat_hash_set<BufferRef> lines)
      : lines_(std::move(lines)) {
    for (const BufferRef& buffer : function.arguments) {
      if (buffer) Declare(buffer);
    }
  }

  // False if the loops are too deep.
  bool Visit(const Block& block, const StepSamples& samples, double share) {
    Block run;
    for (const Stmt& stmt : block) {
      if (stmt.is(Stmt::Kind::kDeclare)) Declare(stmt.buffer);
      if (stmt.is_simple() && !HandsOn(stmt)) run.push_back(stmt);
      if (stmt.is_simple() || stmt.is(Stmt::Kind::kDeclare)) continue;
      Add(std::exchange(run, {}), samples, share);
      if (stmt.is(Stmt::Kind::kCall)) {
        Add({stmt}, samples, share);
        continue;
      }
      if (!(stmt.is(Stmt::Kind::kLoop) ? VisitLoop(stmt, samples, share)
            : stmt.is(Stmt::Kind::kIf) ? VisitBranches(stmt, samples, share)
                                       : Visit(stmt.body, samples.InPick(stmt.loop), share))) {
        return false;
      }
    }
    Add(run, samples, share);
    return true;
  }

  std::vector<cost::Nest> Nests() && {
    int widest = 1;
    for (const cost::Nest& nest : nests_) widest = std::max(widest, nest.work.widest_bytes);
    for (cost::Nest& nest : nests_) nest.work.widest_bytes = widest;
    cost::MeasureSharedLoops(nests_);
    return std::move(nests_);
  }

 private:
  void Declare(const BufferRef& buffer) {
    const int number = static_cast<int>(buffers_.size()) + 1;
    buffers_[buffer.get()] = {number, vars_.size(), 0, lines_.contains(buffer)};
  }

  // Folds within folds copy one scalar accumulator to and fro. It counts as the outermost one's.
  bool HandsOn(const Stmt& stmt) {
    const auto is_scalar_state = [](const BufferRef& x) {
      return x && x->role == Buffer::Role::kAccumulator && x->shape.empty();
    };
    if (!is_scalar_state(stmt.buffer) || !is_scalar_state(stmt.value->buffer)) return false;
    const BufferFacts from = buffers_[stmt.value->buffer.get()];
    BufferFacts& to = buffers_[stmt.buffer.get()];
    if (to.depth > from.depth) to = from;
    return to.number == from.number;
  }

  bool VisitLoop(const Stmt& stmt, StepSamples samples, double share) {
    if (vars_.size() == cost::kMostAxes) return false;
    const Loop& loop = stmt.loop;
    double trips = samples.Enter(loop);
    if (trips == 0) return true;
    LoopKind kind = StepOfLaneScan(stmt) ? LoopKind::kVec : loop.info.kind;
    if (kind == LoopKind::kUnroll && !loop.trips.constant()) kind = LoopKind::kPlain;
    if (kind == LoopKind::kVec || kind == LoopKind::kUnroll) trips = samples.Value(loop.trips);
    const bool is_nested = std::ranges::count(loops_, LoopKind::kPar, &cost::Loop::kind) > 0;
    if (kind == LoopKind::kPar && is_nested && loops_.back().kind != kind) kind = LoopKind::kPlain;
    loops_.push_back({static_cast<int>(vars_.size()), trips, kind});
    axes_.push_back({serial_++, loop.info, loop.ordered, loop.end.constant().value_or(0)});
    vars_.push_back(loop.var);
    const bool done = Visit(stmt.body, samples, share);
    loops_.pop_back();
    axes_.pop_back();
    vars_.pop_back();
    return done;
  }

  bool VisitBranches(const Stmt& stmt, const StepSamples& samples, double share) {
    return std::ranges::all_of(std::array{true, false}, [&](bool holds) {
      StepSamples taken = samples;
      const double part = taken.Assume(stmt.value, holds).value_or(kEvenOdds);
      return part == 0 || Visit(holds ? stmt.body : stmt.otherwise, taken, share * part);
    });
  }

  void Add(const Block& run, const StepSamples& samples, double share) {
    if (run.empty()) return;
    cost::Work work = WorkOf(run, vars_, samples, buffers_);
    work.axes = axes_;
    work.share = share;
    for (cost::Access& access : work.accesses) access.warm = WarmAxes(access);
    for (size_t i = 0; i < work.accesses.size(); ++i) {
      touches_[work.accesses[i].array].emplace_back(nests_.size(), i);
    }
    nests_.push_back({std::move(work), loops_});
  }

  // The loops that this place shares with an earlier access which moves alike along them.
  cost::AxisSet WarmAxes(const cost::Access& access) {
    cost::AxisSet warmest = 0;
    for (const auto& [nest, index] : touches_[access.array]) {
      const cost::Work& earlier = nests_[nest].work;
      cost::AxisSet shared = 0;
      for (int i = 0; i < std::ssize(axes_) && i < std::ssize(earlier.axes); ++i) {
        if (earlier.axes[i].serial != axes_[i].serial ||
            earlier.accesses[index].Stride(i) != access.Stride(i)) {
          break;
        }
        shared |= cost::AxisBit(i);
      }
      warmest |= shared;
    }
    return warmest;
  }

  absl::flat_hash_set<BufferRef> lines_;
  KnownBuffers buffers_;
  std::vector<VarId> vars_;
  std::vector<cost::Axis> axes_;
  std::vector<cost::Loop> loops_;
  int serial_ = 0;
  std::vector<cost::Nest> nests_;
  // For each array, the nests that access it, and which of their accesses does.
  absl::flat_hash_map<int, std::vector<std::pair<size_t, size_t>>> touches_;
};

// The arrays that SlideWindows would replace by a few lines.
absl::flat_hash_set<BufferRef> FutureLineBuffers(Function function) {
  absl::flat_hash_set<BufferRef> arrays;
  ForEachStmt(function.body, [&](const Stmt& stmt) {
    if (stmt.is(Stmt::Kind::kDeclare) && stmt.buffer->shape.size() > 1) arrays.insert(stmt.buffer);
  });
  if (!arrays.empty()) SlideWindows(function);
  ForEachStmt(function.body, [&](const Stmt& stmt) { arrays.erase(stmt.buffer); });
  return arrays;
}

}  // namespace
}  // namespace ir

std::optional<std::vector<cost::Nest>> DescribeNests(const Program& program,
                                                     const SizeValues& sizes, LoopsAs loops) {
  absl::StatusOr<ir::Function> function = ir::Lower(program, {.name = "described"});
  const auto is_on_device = [](const ir::Stmt& x) { return SpreadsOverDevice(x.loop.info.kind); };
  if (!function.ok()) return std::nullopt;
  if (loops == LoopsAs::kGenerated && ir::AnyStmt(function->body, is_on_device))
    return std::nullopt;
  ir::Simplify(*function);
  ir::RemoveDeadCode(*function);
  absl::flat_hash_set<ir::BufferRef> lines;
  ir::BetweenCalls(*function, [&](ir::Function& part) {
    ir::ForwardCopies(part);
    if (loops == LoopsAs::kWritten) {
      lines.merge(ir::FutureLineBuffers(part));
    } else {
      ir::SlideWindows(part);
    }
    ir::SinkVectorLoops(part, ir::kWidestVectorLoop);
    ir::OrientAccumulators(part);
    if (loops == LoopsAs::kGenerated) ir::CombineLanes(part);
    return absl::OkStatus();
  }).IgnoreError();
  ir::NestFinder finder(*function, std::move(lines));
  if (!finder.Visit(function->body, ir::StepSamples(sizes), 1)) return std::nullopt;
  return std::move(finder).Nests();
}

}  // namespace sketchsat
