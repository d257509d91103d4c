#include "sketchsat/codegen/describe/work.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/ir/calls.h"
#include "sketchsat/codegen/ir/lookups.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

// What the code of one operation takes: see cost::Arithmetic. The figures follow the functions of
// c/float_texts.h, and those of the C library for scalars.
cost::Arithmetic PriceOf(const ExprNode& node) {
  const bool is_float = IsFloat(node.type);
  switch (node.op) {
    case Op::kExp:
      return {.scalar_slots = 36, .vector_slots = 19};
    case Op::kTanh:
      return {.scalar_slots = 120, .vector_slots = 22, .divisions = 1};
    case Op::kErf:
      return {.scalar_slots = 60, .vector_slots = 23};
    case Op::kLog:
      return {.scalar_slots = 40, .vector_slots = 28, .divisions = 1};
    case Op::kSin:
    case Op::kCos:
      return {.scalar_slots = 60, .vector_slots = 25};
    case Op::kPow:
      return {.scalar_slots = 60, .vector_slots = 80, .divisions = 1};
    case Op::kSqrt:
      return {.scalar_slots = 3, .vector_slots = 1, .divisions = 1.3};
    case Op::kDiv:
    case Op::kRem:
      if (is_float) return {.scalar_slots = 1, .vector_slots = 1, .divisions = 1};
      if (node.args[1]->op == Op::kLiteral) return {.scalar_slots = 3, .vector_slots = 4};
      return {.scalar_slots = 16, .lane_slots = 20};
    case Op::kFloor:
      return {.scalar_slots = 1, .vector_slots = 6};
    case Op::kCast:
      if (node.args[0]->op == Op::kSize) {
        return {.scalar_slots = 1,
                .vector_slots = is_float ? 0.0 : 2.0,
                .lane_slots = is_float ? 2.0 : 0.0};
      }
      if (node.type == Scalar::kBf16) return {.scalar_slots = 5, .vector_slots = 8};
      if (IsHalf(node.type) || IsHalf(node.args[0]->type))
        return {.scalar_slots = 2, .vector_slots = 2};
      if (!is_float && IsFloat(node.args[0]->type)) return {.scalar_slots = 5, .vector_slots = 8};
      return {.scalar_slots = 0.5, .vector_slots = 1};
    default:
      return {.scalar_slots = 1, .vector_slots = 1};
  }
}

// The cycles until its result can be used.
double LatencyOf(const ExprNode& node) {
  const cost::Arithmetic price = PriceOf(node);
  if (price.divisions > 0 || price.scalar_slots > 1)
    return 12 * price.divisions + price.scalar_slots;
  if (node.op == Op::kMin || node.op == Op::kMax || node.op == Op::kIf) return 2;
  return IsFloat(node.args[0]->type) ? 4 : node.op == Op::kMul ? 6 : 1;
}

// A product that only a sum uses is part of that one's instruction.
bool IsFusedWithProduct(const ExprNode& node) {
  return (node.op == Op::kAdd || node.op == Op::kSub) && IsFloat(node.type) &&
         std::ranges::any_of(node.args, [](const Expr& x) { return x->op == Op::kMul; });
}

class WorkCounter {
 public:
  WorkCounter(std::span<const VarId> vars, const StepSamples& samples, KnownBuffers& buffers)
      : vars_(vars), samples_(samples), buffers_(buffers) {}

  cost::Work Count(std::span<const Stmt> run) && {
    if (run[0].is(Stmt::Kind::kCall)) return std::move(*this).CountCall(run[0]);
    for (const Stmt& stmt : run) {
      if (stmt.is(Stmt::Kind::kStore)) written_.insert(stmt.buffer.get());
    }
    for (const Stmt& stmt : run) {
      const Value value = Visit(stmt.value, samples_, 1);
      if (stmt.is(Stmt::Kind::kStore)) {
        AddAccess(*stmt.buffer, stmt.indices, /*writes=*/true, 1);
        work_.latency = std::max(work_.latency, value.latency);
        if (value.latency > 0) NoteRecurrence(stmt);
      } else {
        buffers_[stmt.buffer.get()].varies = value.axes;
        named_[stmt.buffer.get()] = value;
      }
    }
    for (size_t i = 0; i < work_.accesses.size(); ++i) {
      for (size_t d = 0; d < offsets_[i].size(); ++d) {
        const std::set<double>& offsets = offsets_[i][d];
        work_.accesses[i].dimensions[d].offsets = static_cast<double>(offsets.size());
        work_.accesses[i].dimensions[d].spread = *offsets.rbegin() - *offsets.begin();
      }
    }
    return std::move(work_);
  }

 private:
  // It touches each element from the first to the last of each of its arrays.
  cost::Work CountCall(const Stmt& call) && {
    const std::vector<Argument> arguments = SignatureOfExtern(*call.callee).arguments;
    const std::vector<Expr>& values = call.value->args;
    SizeValues sizes;
    size_t next_last = arguments.size();
    for (size_t i = 0; i < arguments.size(); ++i) {
      const ExprNode& first = *values[i];
      if (arguments[i].role == Argument::Role::kSize) {
        const Size size = first.op == Op::kLiteral ? Size(first.integer) : first.indices[0];
        sizes[arguments[i].source] = static_cast<int64_t>(samples_.Value(size));
      }
      if (!arguments[i].by_pointer()) continue;
      const ExprNode& last = *values[next_last++];
      const size_t position = work_.accesses.size();
      AddAccess(*first.buffer, first.indices, /*writes=*/i == 0, 1);
      if (position == work_.accesses.size()) continue;
      std::vector<cost::Dimension>& dimensions = work_.accesses.back().dimensions;
      for (size_t d = 0; d < dimensions.size() && dimensions.size() == first.indices.size(); ++d) {
        dimensions[d].spread = std::abs(samples_.Value(last.indices[d] - first.indices[d]));
        dimensions[d].offsets = dimensions[d].spread + 1;
      }
    }
    work_.widest_bytes = 1;
    work_.call = [callee = call.callee, sizes](const Machine& machine) {
      return callee->cycles(sizes, machine);
    };
    return std::move(work_);
  }

  struct Value {
    cost::AxisSet axes = 0;
    double latency = -1;  // since a read of what these statements write; negative if there is none
  };

  cost::AxisSet AxesOf(std::span<const Size> sizes) const {
    cost::AxisSet axes = 0;
    for (size_t i = 0; i < vars_.size(); ++i) {
      if (Mentions(sizes, vars_[i])) axes |= cost::AxisBit(static_cast<int>(i));
    }
    return axes;
  }
  void NoteRecurrence(const Stmt& store) {
    if (vars_.empty() || !Mentions(store.indices, vars_.back())) return;
    std::vector<Size> before = store.indices;
    for (Size& index : before)
      index = index.Substitute(vars_.back(), Size::Index(vars_.back()) - 1);
    if (AnyNode(store.value,
                [&](const ExprNode& x) { return x.buffer == store.buffer && x.indices == before; }))
      work_.recurrent |= cost::AxisBit(static_cast<int>(vars_.size()) - 1);
  }

  static cost::AxisSet FirstAxes(size_t count) {
    return static_cast<cost::AxisSet>((uint64_t{1} << count) - 1);
  }

  // `share` is that of the steps in which it is evaluated. What is repeated counts once.
  Value Visit(const Expr& expr, const StepSamples& samples, double share) {
    if (const auto known = seen_.find(expr->hash); known != seen_.end()) return known->second;
    const Value value = VisitNew(*expr, samples, share);
    if (share > 0) seen_[expr->hash] = value;
    return value;
  }

  Value VisitNew(const ExprNode& node, const StepSamples& samples, double share) {
    if (node.op == Op::kAt) return VisitLoad(node, share);
    if (node.op == Op::kLookup) return VisitLookup(node, samples, share);
    if (node.args.empty()) return {AxesOf(node.indices)};
    if (node.op == Op::kIf) {
      if (const std::optional<Value> value = VisitBranches(node, samples, share)) return *value;
    }
    Value value;
    for (const Expr& arg : node.args) value = Both(value, Visit(arg, samples, share));
    if (value.latency >= 0) value.latency += LatencyOf(node);
    if (value.axes != 0 && node.args[0]->op != Op::kSize) Widen(node.type);
    if (IsFusedWithProduct(node)) return value;

    const cost::Arithmetic price = PriceOf(node);
    work_.is_simple &= !IsLibraryCall(node.op) && price.lane_slots == 0 && node.op != Op::kFloor;
    auto sum = std::ranges::find(work_.arithmetic, value.axes, &cost::Arithmetic::axes);
    if (sum == work_.arithmetic.end()) sum = work_.arithmetic.insert(sum, {value.axes});
    sum->scalar_slots += share * price.scalar_slots;
    sum->vector_slots += share * price.vector_slots;
    sum->lane_slots += share * price.lane_slots;
    sum->divisions += share * price.divisions;
    return value;
  }

  static Value Both(const Value& a, const Value& b) {
    return {a.axes | b.axes, std::max(a.latency, b.latency)};
  }

  // A test on indices costs nothing, as loops are split at it, and only one branch runs.
  std::optional<Value> VisitBranches(const ExprNode& choice, const StepSamples& samples,
                                     double share) {
    Value value;
    for (const bool holds : {true, false}) {
      StepSamples taken = samples;
      const std::optional<double> part = taken.Assume(choice.args[0], holds);
      if (!part) return std::nullopt;
      const cost::AxisSet outer = tested_;
      ForEachNode(choice.args[0], [&](const ExprNode& x) { tested_ |= AxesOf(x.indices); });
      value = Both(value, Visit(choice.args[holds ? 1 : 2], taken, share * *part));
      tested_ = outer;
    }
    return value;
  }

  Value VisitLoad(const ExprNode& load, double share) {
    const Buffer& buffer = *load.buffer;
    if (const auto named = named_.find(&buffer); named != named_.end()) return named->second;
    if (buffer.shape.empty() && buffer.read_only()) return {buffers_[&buffer].varies};
    const cost::AxisSet axes = AddAccess(buffer, load.indices, /*writes=*/false, share);
    return written_.contains(&buffer) ? Value{FirstAxes(vars_.size()), 0} : Value{axes};
  }

  // It counts as a load that moves on by one in each loop that its position varies in. That is so
  // for a run. From anywhere else in a row, each lane takes about a load of its own.
  Value VisitLookup(const ExprNode& lookup, const StepSamples& samples, double share) {
    std::vector<Size> indices = lookup.indices;
    cost::AxisSet scattered = 0;
    for (Size& index : indices) {
      const std::optional<Position> position = PositionAt(lookup, index);
      if (!position) continue;
      const auto [counted, loaded] = VisitPosition(position->value, samples, share);
      if (&index == &indices.back()) scattered = loaded;
      index = 0;
      for (size_t i = 0; i < vars_.size(); ++i) {
        if (cost::Has(counted | loaded, static_cast<int>(i))) index = index + Size::Index(vars_[i]);
      }
    }
    const Value value = VisitLoad(*Load(lookup.buffer, indices), share);
    for (cost::Access& access : work_.accesses) {
      access.is_looked_up |= access.array == buffers_[lookup.buffer.get()].number;
    }
    const bool is_word = ScalarBytes(lookup.type) >= 4;
    work_.arithmetic.push_back(
        {.axes = value.axes, .scalar_slots = 2 * share, .vector_slots = share});
    work_.arithmetic.push_back({.axes = scattered, .lane_slots = share * (is_word ? 1 : 4)});
    work_.is_simple &= scattered == 0 || !cost::Has(scattered, static_cast<int>(vars_.size()) - 1);
    return value;
  }

  // The axes along which a position is counted, and those along which it is loaded or computed.
  std::pair<cost::AxisSet, cost::AxisSet> VisitPosition(const Expr& position,
                                                        const StepSamples& samples, double share) {
    if (position->op == Op::kSize) return {AxesOf(position->indices), 0};
    if (position->type != Scalar::kI64 || position->op != Op::kAdd) {
      // An i64 is computed lane by lane, and takes no vectors of its own.
      const int widest = work_.widest_bytes;
      const cost::AxisSet axes = Visit(position, samples, share).axes;
      if (position->type == Scalar::kI64) work_.widest_bytes = widest;
      return {0, axes};
    }
    const auto [a, b] = VisitPosition(position->args[0], samples, share);
    const auto [c, d] = VisitPosition(position->args[1], samples, share);
    return {a | c, b | d};
  }

  void Widen(Scalar type) { work_.widest_bytes = std::max(work_.widest_bytes, ScalarBytes(type)); }

  // By how much `size` grows in a step along `axis`. Notes in `access` if it does not do so evenly.
  double Slope(const Size& size, int axis, cost::Access& access) const {
    double slope = 0;
    for (const Monomial& monomial : size.monomials()) {
      double product = static_cast<double>(monomial.coefficient);
      const Atom* moving = nullptr;
      for (const auto& factor : monomial.factors) {
        const Size part = Size::Of(*factor);
        if (moving == nullptr && part.Mentions(vars_[axis])) {
          moving = factor.get();
        } else {
          product *= samples_.Value(part);
        }
      }
      if (moving != nullptr) slope += product * Slope(*moving, axis, access);
    }
    return slope;
  }

  double Slope(const Atom& atom, int axis, cost::Access& access) const {
    if (atom.is_leaf()) return 1;
    double steepest = 0;
    for (const Size& operand : atom.operands) {
      const double slope = Slope(operand, axis, access);
      if (std::abs(slope) > std::abs(steepest)) steepest = slope;
    }
    if (atom.kind >= Atom::Kind::kMin) {
      access.bordered |= cost::AxisBit(axis);
      return steepest;
    }
    const double divisor = std::max(1.0, samples_.Value(atom.operands[1]));
    access.wrapped |= cost::AxisBit(axis);
    access.period = atom.operands[1].constant().value_or(0);
    return atom.kind == Atom::Kind::kMod ? steepest : steepest / divisor;
  }

  static bool MovesAlike(const cost::Access& a, const cost::Access& b) {
    const auto same_slope = [](const auto& x, const auto& y) {
      return x.axis == y.axis && x.elements == y.elements;
    };
    return a.array == b.array && a.writes == b.writes &&
           std::ranges::equal(a.dimensions, b.dimensions, [&](const auto& x, const auto& y) {
             return std::ranges::equal(x.slopes, y.slopes, same_slope);
           });
  }

  cost::AxisSet AddAccess(const Buffer& buffer, std::span<const Size> indices, bool writes,
                          double share) {
    // The quotient and the remainder by which a `join` reads are one index again in memory.
    const auto divides = [](const Size& x) { return HasAtom(x, Atom::Kind::kMod); };
    const Size offset = std::ranges::any_of(indices, divides) ? buffer.Offset(indices) : Size();
    std::vector<Size> shape = buffer.shape;
    if (offset != 0 && !divides(offset) && !HasAtom(offset, Atom::Kind::kFloor)) {
      indices = {&offset, 1};
      shape = {buffer.length()};
    }
    const BufferFacts& facts = buffers_[&buffer];
    const cost::AxisSet owners = FirstAxes(facts.depth);
    cost::Access access = {
        .array = facts.number,
        .name = buffer.name,
        .element_bytes = ScalarBytes(buffer.scalar),
        .writes = writes,
        .is_input = buffer.role == Buffer::Role::kInput,
        .is_accumulator = buffer.role == Buffer::Role::kAccumulator,
        .count = 0,
        .axes = AxesOf(indices) | owners,
        .bordered = buffer.role == Buffer::Role::kAccumulator ? 0 : tested_ & AxesOf(indices),
        .owners = owners,
        .is_line_buffer = facts.is_line_buffer};
    if (share == 0) return access.axes;
    if (access.axes != 0) Widen(buffer.scalar);
    access.dimensions.resize(indices.size());
    double pitch = access.element_bytes;
    for (size_t d = indices.size(); d-- > 0;) {
      cost::Dimension& dimension = access.dimensions[d];
      dimension = {std::max(1.0, samples_.Value(shape[d])), pitch};
      pitch *= dimension.extent;
      for (cost::AxisSet axes = AxesOf(indices.subspan(d, 1)); axes != 0; axes &= axes - 1) {
        const int axis = std::countr_zero(axes);
        dimension.slopes.push_back({axis, Slope(indices[d], axis, access)});
      }
    }

    const auto alike = [&](const cost::Access& other) { return MovesAlike(access, other); };
    const auto at =
        static_cast<size_t>(std::ranges::find_if(work_.accesses, alike) - work_.accesses.begin());
    if (at == work_.accesses.size()) {
      work_.accesses.push_back(access);
      offsets_.emplace_back(indices.size());
    }
    work_.accesses[at].count += share;
    work_.accesses[at].bordered |= access.bordered;
    for (size_t d = 0; d < indices.size(); ++d) offsets_[at][d].insert(samples_.Value(indices[d]));
    return access.axes;
  }

  std::span<const VarId> vars_;
  const StepSamples& samples_;
  KnownBuffers& buffers_;
  cost::Work work_ = {.axes = {}, .accesses = {}, .arithmetic = {}, .widest_bytes = 1};
  std::vector<std::vector<std::set<double>>> offsets_;  // of each access, in each dimension
  cost::AxisSet tested_ = 0;                            // by the choices around the node in hand
  absl::flat_hash_set<const Buffer*> written_;
  absl::flat_hash_map<const Buffer*, Value> named_;
  absl::flat_hash_map<size_t, Value> seen_;  // by hash
};

}  // namespace

cost::Work WorkOf(std::span<const Stmt> run, std::span<const VarId> vars,
                  const StepSamples& samples, KnownBuffers& buffers) {
  return WorkCounter(vars, samples, buffers).Count(run);
}

}  // namespace sketchsat::ir
