#include "sketchsat/cost/cost.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat {
namespace {

constexpr int64_t kLargeSize = 1024;
constexpr int64_t kUsualParam = 16;
// What every node costs, so that of two programs that do the same work the smaller wins.
constexpr double kNode = 1.0 / 64;
constexpr double kLoopStep = 0.25;
constexpr double kLoopStart = 1;
// Of writing one element of a buffer, and of reading it back from further away than a register.
constexpr double kCopy = 2;

double Sum(std::span<const double> costs) {
  return std::accumulate(costs.begin(), costs.end(), 0.0);
}

double ArithmeticCost(Op op) {
  if (op == Op::kDiv || op == Op::kRem || op == Op::kSqrt) return 4;
  return IsLibraryCall(op) ? 16 : 1;
}

class Work {
 public:
  explicit Work(SizeValues values) : values_(std::move(values)) {}

  double operator()(const Head& head, std::span<const double> arguments) const {
    const double once = kNode + Sum(arguments);
    if (IsArithmetic(head.op)) return once + ArithmeticCost(head.op);
    switch (head.op) {
      case Op::kMap:
        // A plain map is fused into its reader, or is a view.
        return once + Repeats(head.type.length(), arguments[0], head.loop.kind != LoopKind::kPlain);
      case Op::kReduce:
        return once + Repeats(head.sizes[0], arguments[0] + ExtraForStep(head), true);
      case Op::kScan:
      case Op::kReduceByIndex:
        return once + Repeats(head.type.length(), arguments[0] + 1, true);
      case Op::kGather:
      case Op::kScatter:
        return once + kCopy * Elements(head.type);
      case Op::kLookup:
      case Op::kPick:
      case Op::kUpdate:
        return once + 2;
      case Op::kGenerate:
      case Op::kTiles:
      case Op::kFold:
        return once + Repeats(head.trips(), arguments.back(), true);
      case Op::kAt:
        return once + (head.type.is_array() ? 0 : 1);
      case Op::kSlide:
        // Windows overlap, so what they are cut from is stored, unless it is about free to compute.
        return once + std::min(arguments[0], kCopy * Estimate(head.type.length() * head.sizes[1]) *
                                                 Elements(head.type.Below(2)));
      case Op::kApply:
        return once + 1;
      case Op::kStore:
        return once + kCopy * Elements(head.type);
      default:
        return once;
    }
  }

 private:
  double Estimate(const Size& size) const {
    const auto leaf = [&](const Atom& atom) -> std::optional<int64_t> {
      if (atom.kind == Atom::Kind::kIndex) return 0;
      if (const auto value = values_.find(atom.name); value != values_.end()) return value->second;
      return atom.kind == Atom::Kind::kParam ? kUsualParam : kLargeSize;
    };
    return std::max(1.0, static_cast<double>(size.Evaluate(leaf).value_or(INT64_MAX)));
  }

  // What a loop costs beyond one run of its body.
  double Repeats(const Size& trips, double body, bool is_loop) const {
    const double count = Estimate(UsualTrips(trips));
    const double overhead = is_loop ? kLoopStart + count * kLoopStep : 0;
    return count > 1 ? overhead + (count - 1) * body : overhead;
  }

  // An accumulator that is an array is written out at each step. And a fold that has given up the
  // promise of `reduce` narrows what later stages can do.
  double ExtraForStep(const Head& reduction) const {
    return (reduction.type.HasArray() ? kCopy * Elements(reduction.type) : 0) +
           (reduction.loop.associative ? 0 : kLoopStep);
  }

  double Elements(const Type& type) const {
    if (type.is_array()) return Estimate(type.length()) * Elements(type.element());
    return type.is_pair() ? Elements(type.first()) + Elements(type.second()) : 1;
  }

  SizeValues values_;
};

}  // namespace

TermCost SizeCost() {
  return [](const Head&, std::span<const double> arguments) { return 1 + Sum(arguments); };
}

TermCost WorkCost(SizeValues values) { return Work(std::move(values)); }

TermCost NamedCost(std::string_view name, SizeValues values) {
  return name == "size" ? SizeCost() : WorkCost(std::move(values));
}

double CostOf(const Term& term, const TermCost& cost) {
  absl::InlinedVector<double, 16> arguments;
  for (const Term& arg : term->args) arguments.push_back(CostOf(arg, cost));
  if (term->op != Op::kReduce) return cost(*term, arguments);
  Head head = *term;
  head.sizes = {term->args.back()->type.length()};
  return cost(head, arguments);
}

}  // namespace sketchsat
