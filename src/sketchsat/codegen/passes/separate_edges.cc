#include <algorithm>
#include <utility>

#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

// The most trips of a plain loop that gains from knowing them: around vector loops, and otherwise.
constexpr int64_t kShortTrips = 8;
constexpr int64_t kInnermostTrips = 64;
// More wishes than this are not compared with each other.
constexpr size_t kMostCompared = 8;

// Whether the loop belongs to a tile's innermost code, which is fast only with constant trips.
bool IsSmall(const Stmt& stmt) {
  const Loop& loop = stmt.loop;
  if (loop.begin.constant() != 0 || loop.info.kind > LoopKind::kVec) return false;
  if (loop.info.kind >= LoopKind::kUnroll) return loop.trips.constant().has_value();
  const int64_t trips = loop.trips.constant().value_or(kInnermostTrips + 1);
  const bool may_hold_vectors = trips <= kShortTrips && !loop.end.constant();
  return trips <= kInnermostTrips && !AnyStmt(stmt.body, [&](const Stmt& inner) {
           if (!inner.is(Stmt::Kind::kLoop)) return inner.is(Stmt::Kind::kBarrier);
           const LoopKind kind = inner.loop.info.kind;
           return kind > LoopKind::kVec || (kind == LoopKind::kVec && !may_hold_vectors) ||
                  inner.loop.end.Mentions(loop.var) ||
                  inner.loop.trips.constant().value_or(kInnermostTrips + 1) > kInnermostTrips;
         });
}

bool IsLarge(const Stmt& stmt) { return stmt.is(Stmt::Kind::kLoop) && !IsSmall(stmt); }

bool DividesBySize(const Atom& atom) {
  return (atom.kind == Atom::Kind::kFloor || atom.kind == Atom::Kind::kMod) &&
         atom.last_index >= 0 && !atom.operands[1].constant();
}

// A size that is at least 0 in the common case, where the code can be simpler.
struct Wish {
  Size size;
  // Whether it is worth a second copy of whole nests. Otherwise it only spares scalar index
  // arithmetic, which costs nothing outside the innermost loop.
  bool strong = false;
};

// Finds what the body of a loop wishes of that loop's index and the outer ones. Wishes that
// mention the index of a large loop inside, and those that go with them, are left to that loop.
class Wishes {
 public:
  Wishes(const Stmt& stmt, std::vector<VarId> outer) : loops_(std::move(outer)) {
    loops_.push_back(stmt.loop.var);
    Visit(stmt.body);
    std::erase_if(found_, [&](const Wish& wish) {
      return wish.size.constant() || (!wish.strong && !wish.size.Mentions(stmt.loop.var));
    });
  }

  const std::vector<Wish>& found() const { return found_; }

 private:
  void Add(Size size, bool strong) {
    // ceil(a/b) + c >= 0 is a + b*c + b - 1 >= 0.
    const Size quotient = size - size.constant_part();
    if (const Atom* atom = quotient.atom(); atom != nullptr && atom->kind == Atom::Kind::kCeil) {
      size = atom->operands[0] + atom->operands[1] * (size.constant_part() + 1) - 1;
    }
    strong |= lane_ >= 0 && size.Mentions(lane_);
    found_.push_back({std::move(size), strong});
  }

  // How deep the innermost loop is whose index `size` mentions.
  size_t Depth(const Size& size) const {
    size_t depth = loops_.size();
    while (depth > 0 && !size.Mentions(loops_[depth - 1])) --depth;
    return depth;
  }

  // `size` as it is in the interior: each clamp gives the operand that moves fastest.
  Size Unclamped(const Size& size) {
    Size result = size;
    for (const Monomial& monomial : size.monomials()) {
      const Atom& atom = *monomial.factors[0];
      const bool clamp = atom.kind == Atom::Kind::kMin || atom.kind == Atom::Kind::kMax;
      if (!clamp || atom.last_index < 0 || monomial.factors.size() != 1) continue;
      std::vector<Size> operands;
      for (const Size& operand : atom.operands) operands.push_back(Unclamped(operand));
      const Size moving = std::ranges::max(operands, {}, [&](const Size& x) { return Depth(x); });
      // No loop can be cut where a quotient by a size turns, and a test costs more than a clamp.
      if (AnyAtom(moving, DividesBySize)) continue;
      for (const Size& other : operands) {
        Add(atom.kind == Atom::Kind::kMin ? other - moving : moving - other, false);
      }
      result = result - monomial.ToSize() + monomial.coefficient * moving;
    }
    return result;
  }

  void WishThat(const Expr& condition, bool holds, bool strong = false) {
    const auto sizes =
        AsNonNegative(holds ? condition : Operation(Op::kNot, Scalar::kBool, {condition}));
    if (!sizes) return;
    for (const Size& size : *sizes) Add(Unclamped(size), strong);
  }

  // A pad's value is the simpler branch.
  static int Weight(const Expr& expr) {
    return expr->height +
           (AnyNode(expr, [](const ExprNode& x) { return !x.indices.empty(); }) ? 8 : 0);
  }

  void Visit(const ExprNode& node) {
    for (const Size& index : node.indices) Unclamped(index);
    if (node.op != Op::kIf) return;
    const int difference = Weight(node.args[1]) - Weight(node.args[2]);
    // The start of an accumulator, which is chosen in the first step, is no pad.
    const Expr& other = node.args[2];
    if (difference == 0 || (auxiliary_ && other->op == Op::kAt)) return;
    // A test around the load of a vector is a branch in every step.
    const auto is_vector = [&](const ExprNode& x) { return Mentions(x.indices, lane_); };
    WishThat(node.args[0], difference > 0,
             lane_ >= 0 && AnyNode(node.args[difference > 0 ? 1 : 2], is_vector));
  }

  void Visit(const Block& block) {
    for (const Stmt& stmt : block) {
      for (const Size& index : stmt.indices) Unclamped(index);
      if (stmt.value) ForEachNode(stmt.value, [&](const ExprNode& node) { Visit(node); });
      if (stmt.is(Stmt::Kind::kLoop)) {
        VisitLoop(stmt);
        continue;
      }
      if (!stmt.is(Stmt::Kind::kIf) || small_ == 0) continue;
      WishThat(stmt.value, true);
      Visit(stmt.body);
      Visit(stmt.otherwise);
    }
  }

  void VisitLoop(const Stmt& stmt) {
    const Loop& loop = stmt.loop;
    const bool small = IsSmall(stmt);
    std::vector<Wish> outer = std::exchange(found_, {});
    const VarId outer_lane = lane_;
    const bool outer_auxiliary = std::exchange(auxiliary_, loop.info.auxiliary);
    if (loop.info.kind == LoopKind::kVec) lane_ = loop.var;
    loops_.push_back(loop.var);
    small_ += small ? 1 : 0;
    Visit(stmt.body);
    small_ -= small ? 1 : 0;
    loops_.pop_back();
    lane_ = outer_lane;
    auxiliary_ = outer_auxiliary;
    const bool its_own = std::ranges::any_of(
        found_, [&](const Wish& wish) { return wish.strong && wish.size.Mentions(loop.var); });
    for (const Wish& wish : std::exchange(found_, std::move(outer))) {
      if (!small) {
        if (wish.strong && !its_own) found_.push_back(wish);
      } else if (const auto linear = wish.size.LinearIn(loop.var);
                 linear && linear->coefficient.constant()) {
        const bool falls = linear->coefficient.constant_part() < 0;
        found_.push_back(
            {falls ? linear->rest + linear->coefficient * (loop.trips - 1) : linear->rest,
             wish.strong});
      }
    }
    if (!small) return;
    for (const Size& end : OperandsOf(Atom::Kind::kMin, loop.end)) Add(end - loop.trips, true);
  }

  std::vector<VarId> loops_;  // outermost first
  VarId lane_ = -1;
  int small_ = 0;  // how many small loops have been entered
  bool auxiliary_ = false;
  std::vector<Wish> found_;
};

class Separation {
 public:
  explicit Separation(Function& function) : facts_(function.facts) { Visit(function.body); }

 private:
  void Visit(Block& block) {
    for (Stmt& stmt : std::exchange(block, {})) {
      if (stmt.is(Stmt::Kind::kLoop)) {
        VisitLoop(std::move(stmt), block);
        continue;
      }
      Visit(stmt.body);
      Visit(stmt.otherwise);
      block.push_back(std::move(stmt));
    }
  }

  void VisitBody(const Stmt& stmt, Block& body) {
    loops_.push_back(stmt.loop.var);
    Visit(body);
    loops_.pop_back();
  }

  // The wishes that the facts leave open, without those that others imply.
  std::vector<Size> OpenWishes(const Stmt& stmt) {
    std::vector<Size> sizes;
    const Wishes wishes(stmt, loops_);
    for (const Wish& wish : wishes.found()) {
      const auto twin = std::ranges::find_if(sizes, [&](const Size& other) {
        return other - other.constant_part() == wish.size - wish.size.constant_part();
      });
      if (twin == sizes.end()) {
        sizes.push_back(wish.size);
      } else if (wish.size.constant_part() < twin->constant_part()) {
        *twin = wish.size;
      }
    }
    std::erase_if(sizes, [&](const Size& size) {
      return facts_.ProvesNonNegative(size) || facts_.ProvesLess(size, 0);
    });
    for (size_t i = sizes.size(); i-- > 0 && sizes.size() <= kMostCompared;) {
      const Facts::Scope scope(facts_);
      for (const Size& other : sizes) {
        if (&other != &sizes[i]) facts_.Assume(other);
      }
      if (facts_.ProvesNonNegative(sizes[i]))
        sizes.erase(sizes.begin() + static_cast<ptrdiff_t>(i));
    }
    return sizes;
  }

  void VisitLoop(Stmt stmt, Block& out) {
    if (IsSmall(stmt) && !AnyStmt(stmt.body, IsLarge)) {
      out.push_back(std::move(stmt));
      return;
    }
    std::vector<Size> wishes;
    {
      const Facts::Scope scope(facts_);
      Enter(facts_, stmt.loop);
      wishes = OpenWishes(stmt);
      const auto is_own = [&](const Size& wish) { return wish.Mentions(stmt.loop.var); };
      if (!loops_.empty() && std::ranges::none_of(wishes, is_own)) wishes.clear();
      if (wishes.empty()) {
        VisitBody(stmt, stmt.body);
      } else if (!CanSplit(stmt, wishes)) {
        Branch(stmt, std::exchange(wishes, {}));
      }
    }
    if (wishes.empty()) {
      out.push_back(std::move(stmt));
    } else {
      SplitIfCommon(std::move(stmt), std::move(wishes), out);
    }
  }

  // Tests the wishes in each step.
  void Branch(Stmt& stmt, const std::vector<Size>& wishes) {
    Block common = Clone(stmt.body);
    const Facts::Scope scope(facts_);
    for (const Size& wish : wishes) facts_.Assume(wish);
    Simplify(common, facts_);
    VisitBody(stmt, common);
    Stmt branch = If(NonNegative(wishes), std::move(common), std::exchange(stmt.body, {}));
    stmt.body.push_back(std::move(branch));
  }

  static bool CanSplit(const Stmt& stmt, const std::vector<Size>& wishes) {
    return stmt.loop.info.kind <= LoopKind::kSeq && !AnyStmt(stmt.body, IsLarge) &&
           std::ranges::all_of(wishes, [&](const Size& wish) {
             const std::optional<Size::Linear> linear = wish.LinearIn(stmt.loop.var);
             return linear && linear->coefficient.constant();
           });
  }

  // Splits the loop where the wishes hold that do not depend on its index.
  void SplitIfCommon(Stmt stmt, std::vector<Size> wishes, Block& out) {
    const auto is_own = [&](const Size& wish) { return wish.Mentions(stmt.loop.var); };
    const auto others = std::stable_partition(wishes.begin(), wishes.end(), is_own);
    if (others == wishes.end()) {
      Split(stmt, wishes, out);
      return;
    }
    const Facts::Scope scope(facts_);
    out.push_back(If(NonNegative({others, wishes.end()}), {}));
    std::for_each(others, wishes.end(), [&](const Size& wish) { facts_.Assume(wish); });
    Split(stmt, {wishes.begin(), others}, out.back().body);
    out.back().otherwise.push_back(std::move(stmt));
  }

  // Makes loops of the steps before the wishes hold, while they do, and after.
  void Split(const Stmt& stmt, const std::vector<Size>& wishes, Block& out) {
    const Loop& loop = stmt.loop;
    Size first = loop.begin;
    Size last = loop.end;
    for (const Size& wish : wishes) {
      const Size::Linear linear = wish.LinearIn(loop.var).value_or(Size::Linear());
      const int64_t slope = linear.coefficient.constant_part();
      if (slope > 0) {
        first = Max(first, CeilDiv(-linear.rest, slope));
      } else {
        last = Min(last, FloorDiv(linear.rest, -slope) + 1);
      }
    }
    first = facts_.Simplify(first);
    last = facts_.Simplify(last);
    const auto add = [&](const Size& begin, const Size& end, std::span<const Size> known) {
      Loop part = loop;
      part.begin = facts_.Simplify(begin);
      part.end = facts_.Simplify(end);
      if (facts_.ProvesLessEqual(part.end, part.begin)) return;
      Block block = {For(part, Clone(stmt.body))};
      block[0].place = stmt.place;
      if (!known.empty()) {
        const Facts::Scope scope(facts_);
        Enter(facts_, part);
        for (const Size& wish : known) facts_.Assume(wish);
        Simplify(block[0].body, facts_);
      } else {
        Simplify(block, facts_);
      }
      Append(out, std::move(block));
    };
    add(loop.begin, Min(first, loop.end), {});
    add(first, last, wishes);
    add(Max(first, last), loop.end, {});
  }

  Facts facts_;
  std::vector<VarId> loops_;  // outermost first
};

}  // namespace

void SeparateEdges(Function& function) { const Separation separation(function); }

}  // namespace sketchsat::ir
