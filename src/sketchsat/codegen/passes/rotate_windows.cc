#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/cost/any_machine.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/schedule/fit.h"

namespace sketchsat::ir {
namespace {

// A loop of fewer steps does not earn back the start of its window.
constexpr int64_t kFewestSteps = 4;
// Larger expressions are not compared, though their parts are.
constexpr int64_t kMostComparedNodes = 500;
// So small an expression is computed as soon as it is fetched from the stack.
constexpr int64_t kMostCheapNodes = 3;
// The registers that a window leaves to the rest of a step.
constexpr int kWorkingRegisters = 4;

// An expression with its named values written out.
struct Unfolded {
  // In this step of the loop, and in the next. Null if it reads what the loop writes.
  Expr now{};
  Expr next{};
  int64_t nodes = 1;
  bool calls = false;   // the library
  bool varies = false;  // between the lanes
};

// What the next step of a loop needs, and this one has.
struct Carried {
  Expr value;          // written out
  Expr successor;      // the part of this step that equals it in the next
  BufferRef local;     // that keeps it from step to step
  BufferRef name;      // of that local's value at the start of a step
  bool cheap = false;  // whether it is little more than a load
};

// Finds the window of a loop whose steps are `body`: simple statements, in `lanes` if not null.
class Rotation {
 public:
  Rotation(VarId var, Block body, const Loop* lanes)
      : var_(var), lanes_(lanes), body_(std::move(body)) {
    for (const Stmt& stmt : body_) {
      if (stmt.is(Stmt::Kind::kStore)) {
        written_.insert(stmt.buffer.get());
      } else {
        values_[stmt.buffer.get()] = stmt.value;
      }
    }
    for (const Stmt& stmt : body_) Offer(stmt.value);
    for (Stmt& stmt : body_) {
      if (stmt.is(Stmt::Kind::kStore)) stmt.value = Rewrite(stmt.value);
    }
    // A successor may be carried in turn, which lengthens the list.
    size_t done = 0;
    while (done < carried_.size()) {
      const Expr successor = Rewrite(Expr(carried_[done].successor));
      carried_[done++].successor = successor;
    }
  }

  const std::vector<Carried>& carried() const { return carried_; }

  // Declares the locals, and fills them for the step `first`.
  Block Start(const Size& first) const {
    Block start;
    Block fill;
    for (const Carried& item : carried_) {
      start.push_back(Declare(item.local));
      fill.push_back(Store(item.local, Lane(), item.value));
    }
    Substitute(fill, var_, first);
    if (lanes_ != nullptr) fill = {For(*lanes_, std::move(fill))};
    Append(start, std::move(fill));
    return start;
  }

  Block Step() const {
    Block step;
    for (const Carried& item : carried_) {
      step.push_back(Declare(item.name, Load(item.local, Lane())));
    }
    for (Stmt stmt : body_) {
      if (stmt.is(Stmt::Kind::kDeclare)) stmt.value = values_.at(stmt.buffer.get());
      step.push_back(std::move(stmt));
    }
    for (const Carried& item : carried_) step.push_back(Store(item.local, Lane(), item.successor));
    return step;
  }

 private:
  std::vector<Size> Lane() const {
    return lanes_ != nullptr ? std::vector{Size::Index(lanes_->var)} : std::vector<Size>();
  }

  Unfolded Unfold(const Expr& expr) {
    if (const auto found = unfolded_.find(expr); found != unfolded_.end()) return found->second;
    if (written_.contains(expr->buffer.get()) || expr->op == Op::kLookup) return {};
    Unfolded whole;
    if (const auto value = values_.find(expr->buffer.get()); value != values_.end()) {
      whole = Unfold(value->second);
    } else if (expr->args.empty()) {
      const auto shift = [&](const Size& x) { return x.Substitute(var_, Size::Index(var_) + 1); };
      whole = {.now = expr,
               .next = Mentions(expr, var_) ? MapSizes(expr, shift) : expr,
               .varies = lanes_ != nullptr && Mentions(expr, lanes_->var)};
    } else {
      whole = UnfoldOperation(expr);
    }
    return unfolded_[expr] = whole;
  }

  Unfolded UnfoldOperation(const Expr& expr) {
    Unfolded whole = {.calls = IsLibraryCall(expr->op)};
    bool known = true;
    for (const Expr& arg : expr->args) {
      const Unfolded part = Unfold(arg);
      known &= part.now != nullptr;
      whole.nodes += part.nodes;
      whole.calls |= part.calls;
      whole.varies |= part.varies;
    }
    if (!known || whole.nodes > kMostComparedNodes) return {};
    whole.now = MapArgs(expr, [&](const Expr& arg) { return Unfold(arg).now; });
    whole.next = MapArgs(expr, [&](const Expr& arg) { return Unfold(arg).next; });
    return whole;
  }

  // Notes the parts of `expr` that every step computes.
  void Offer(const Expr& expr) {
    if (const Expr now = Unfold(expr).now) computed_.emplace(now, expr);
    for (size_t i = 0; i < expr->args.size(); ++i) {
      if (!IsLazy(*expr, i)) Offer(expr->args[i]);
    }
  }

  // A scalar loop without calls is left to the C compiler, which could no longer vectorize it.
  bool IsCarried(const Unfolded& part) const {
    return part.now && (lanes_ != nullptr ? part.varies : part.calls) &&
           part.now->type != Scalar::kBool && !Equal(part.now, part.next) &&
           computed_.contains(part.now) && computed_.contains(part.next);
  }

  Expr Carry(const Unfolded& part) {
    for (const Carried& item : carried_) {
      if (Equal(item.value, part.now)) return Load(item.name);
    }
    Buffer local = {.role = Buffer::Role::kAccumulator, .name = "window", .scalar = part.now->type};
    if (lanes_ != nullptr) local.shape = {lanes_->trips};
    carried_.push_back({part.now, computed_.at(part.next), MakeBuffer(local),
                        MakeBuffer({.role = Buffer::Role::kValue, .scalar = local.scalar}),
                        !part.calls && part.nodes <= kMostCheapNodes});
    return Load(carried_.back().name);
  }

  // Takes the largest parts that it can from the window. A named value is rewritten only once it is
  // needed, so that nothing is carried for dead code.
  Expr Rewrite(const Expr& expr) {
    if (const Unfolded part = Unfold(expr); IsCarried(part)) return Carry(part);
    const auto value = values_.find(expr->buffer.get());
    if (value != values_.end() && needed_.insert(value->first).second) {
      value->second = Rewrite(value->second);
    }
    return MapArgs(expr, [&](const Expr& arg) { return Rewrite(arg); });
  }

  VarId var_;
  const Loop* lanes_;
  Block body_;
  absl::flat_hash_set<const Buffer*> written_;
  absl::flat_hash_map<const Buffer*, Expr> values_;
  absl::flat_hash_set<const Buffer*> needed_;
  absl::flat_hash_map<Expr, Unfolded> unfolded_;
  // By its written-out form, each part as the step has it.
  ExprMap<Expr> computed_;
  std::vector<Carried> carried_;
};

// The size of the narrowest vectors whose registers hold the window, if the machine has such.
std::optional<int> NarrowestThatHold(const Rotation& window, const Machine& machine) {
  for (const int bytes : kAnyMachine.vector_bytes) {
    if (bytes > machine.vector_bytes) break;
    int64_t registers = kWorkingRegisters;
    for (const Carried& item : window.carried()) {
      registers += (item.local->bytes().value_or(0) + bytes - 1) / bytes;
    }
    const bool own = bytes == machine.vector_bytes;
    if (registers <= (own ? machine.vector_registers : kAnyMachine.vector_registers)) return bytes;
  }
  return std::nullopt;
}

// What is to replace the loop, if it has a window that is worth rotating.
std::optional<Block> Rotated(const Stmt& stmt, const Function& function) {
  const Size steps = stmt.loop.end - stmt.loop.begin;
  const bool vectors = stmt.body.size() == 1 && stmt.body[0].is_loop(LoopKind::kVec);
  const Loop* lanes = vectors ? &stmt.body[0].loop : nullptr;
  const Block& body = vectors ? stmt.body[0].body : stmt.body;
  if (stmt.loop.info.kind > LoopKind::kSeq || !std::ranges::all_of(body, &Stmt::is_simple) ||
      (vectors && lanes->end != lanes->trips)) {
    return std::nullopt;
  }
  const auto calls = [](const Stmt& simple) {
    return AnyNode(simple.value, [](const ExprNode& node) { return IsLibraryCall(node.op); });
  };
  if (!vectors && std::ranges::none_of(body, calls)) return std::nullopt;
  const Rotation window(stmt.loop.var, body, lanes);
  const std::optional<int> bytes = NarrowestThatHold(window, function.machine);
  if (window.carried().empty() || !bytes || function.facts.ProvesLess(steps, kFewestSteps))
    return std::nullopt;

  Block whole = window.Start(stmt.loop.begin);
  whole.push_back(stmt);
  whole.back().loop.ordered = true;
  (vectors ? whole.back().body[0].body : whole.back().body) = window.Step();
  // Only a loop that has a first step may read what that step reads.
  if (!steps.constant()) whole = {If(NonNegative({{steps - 1}}), std::move(whole))};
  // A window that spills to the stack still gains, unless it holds little more than loads.
  if (*bytes > kAnyMachine.narrowest_vector_bytes() &&
      std::ranges::any_of(window.carried(), &Carried::cheap)) {
    whole = {If(NonNegative({{Size::Param(sketchsat::kVectorBytes) - *bytes}}), std::move(whole),
                Clone({stmt}))};
  }
  return whole;
}

void RotateIn(Block& block, const Function& function) {
  for (Stmt& stmt : std::exchange(block, {})) {
    RotateIn(stmt.body, function);
    RotateIn(stmt.otherwise, function);
    std::optional<Block> rotated =
        stmt.is(Stmt::Kind::kLoop) ? Rotated(stmt, function) : std::nullopt;
    if (rotated) {
      Append(block, *std::move(rotated));
    } else {
      block.push_back(std::move(stmt));
    }
  }
}

}  // namespace

void RotateWindows(Function& function) { RotateIn(function.body, function); }

}  // namespace sketchsat::ir
