#include <algorithm>
#include <utility>

#include "sketchsat/codegen/passes/flatten.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

// A loop of at most so many trips lies within a tile.
constexpr int64_t kTileTrips = 64;
// A test that can pass or fail by no more than this only marks a border.
constexpr int64_t kBorderWidth = 32;
// The most cuts around any one statement.
constexpr int kMostCuts = 6;
// All cuts together may double the function's nodes, or add this many if that is more.
constexpr int64_t kSpareNodes = 500;

// The nodes of the block, with those of an unrolled loop counted for each copy.
int64_t CodeSize(std::span<const Stmt> block) {
  int64_t nodes = 0;
  for (const Stmt& stmt : block) {
    if (stmt.value) ForEachNode(stmt.value, [&](const ExprNode& /*node*/) { ++nodes; });
    const int64_t copies =
        stmt.is_loop(LoopKind::kUnroll) ? stmt.loop.trips.constant().value_or(2) : 1;
    nodes += 1 + std::min(copies, kTileTrips) * CodeSize(stmt.body) + CodeSize(stmt.otherwise);
    nodes = std::min<int64_t>(nodes, int64_t{1} << 40);
  }
  return nodes;
}

// The slope of a size that is linear in `var`.
std::optional<int64_t> SlopeIn(const Size& size, VarId var) {
  const std::optional<Size::Linear> linear = size.LinearIn(var);
  return linear ? linear->coefficient.constant() : std::nullopt;
}

// A test `size >= 0`, by the least and the most that the size is within one step of a loop.
struct RangeTest {
  Size least;
  Size most;

  bool is_exact() const { return least == most; }
};

// Finds the tests in a loop's body that the indices `own` decide, at least for whole tiles.
class RangeTests {
 public:
  RangeTests(const Block& body, std::span<const VarId> own, Facts& facts)
      : own_(own), facts_(facts) {
    Visit(body);
  }

  const std::vector<RangeTest>& found() const { return found_; }

 private:
  void Add(const Size& size) {
    RangeTest test = {size, size};
    for (const Loop* loop : inner_) {
      if (!size.Mentions(loop->var)) continue;
      const std::optional<int64_t> slope = SlopeIn(size, loop->var);
      const int64_t trips = loop->trips.constant().value_or(0);
      if (!slope || trips < 1 || (trips > kTileTrips && loop->info.kind != LoopKind::kVec)) return;
      test.least = test.least.Substitute(loop->var, *slope > 0 ? 0 : trips - 1);
      test.most = test.most.Substitute(loop->var, *slope > 0 ? trips - 1 : 0);
    }
    const auto moves = [&](VarId var) { return SlopeIn(size, var).value_or(0) != 0; };
    if (std::ranges::none_of(own_, moves) || test.least.overflowed() || test.most.overflowed())
      return;
    if (std::ranges::none_of(found_, [&](RangeTest& other) { return Join(other, test); }))
      found_.push_back(std::move(test));
  }

  // Tests that turn within a tile of each other make one cut.
  static bool Join(RangeTest& test, const RangeTest& other) {
    if (test.is_exact() || other.is_exact()) return false;
    for (const RangeTest& twin : {other, RangeTest{-1 - other.most, -1 - other.least}}) {
      const std::optional<int64_t> gap = (twin.least - test.least).constant();
      if (!gap || *gap < -kTileTrips || *gap > kTileTrips) continue;
      test = {Min(test.least, twin.least), Max(test.most, twin.most)};
      return true;
    }
    return false;
  }

  bool IsBorder(const Size& size) const {
    return facts_.ProvesLessEqual(-kBorderWidth, size) || facts_.ProvesLess(size, kBorderWidth);
  }

  // A position in a row that wraps around at most once at each end has a test for each of them.
  void VisitWraps(std::span<const Size> indices) {
    if (indices.empty()) return;
    for (const Monomial& term : indices.back().monomials()) {
      const Atom& atom = *term.factors[0];
      if (atom.kind != Atom::Kind::kMod || atom.last_index < 0) continue;
      const Size& position = atom.operands[0];
      const Size& length = atom.operands[1];
      if (length.constant().value_or(kTileTrips + 1) > kTileTrips &&
          InRange(position + length + kBorderWidth, 3 * length + 2 * kBorderWidth, facts_)) {
        Add(position);
        Add(position - length);
      }
    }
  }

  // `pads` tells that the expression chooses between some work and none.
  void Visit(const Expr& expr, bool pads) {
    if (const auto sizes = expr->op == Op::kGe ? AsNonNegative(expr) : std::nullopt) {
      if (!pads || !IsBorder(sizes->front())) Add(sizes->front());
      return;
    }
    VisitWraps(expr->indices);
    const auto is_fixed = [](const Expr& branch) {
      return !AnyNode(branch, [](const ExprNode& node) { return !node.indices.empty(); });
    };
    if (expr->op == Op::kIf) pads = is_fixed(expr->args[1]) || is_fixed(expr->args[2]);
    for (size_t i = 0; i < expr->args.size(); ++i) {
      Visit(expr->args[i], pads && (expr->op != Op::kIf || i == 0));
    }
  }

  void Visit(const Block& block) {
    for (const Stmt& stmt : block) {
      if (stmt.value) Visit(stmt.value, stmt.is(Stmt::Kind::kIf) && stmt.otherwise.empty());
      if (stmt.binds_index()) {
        VisitLoop(stmt);
      } else {
        Visit(stmt.body);
        Visit(stmt.otherwise);
      }
    }
  }

  // A bound that may leave a loop without steps is a test too. That of a partial tile never does.
  void VisitLoop(const Stmt& stmt) {
    const Loop& loop = stmt.loop;
    const Size index = Size::Index(loop.var);
    inner_.push_back(&loop);
    if (loop.trips.constant()) {
      for (const Size& end : OperandsOf(Atom::Kind::kMin, loop.end)) {
        if (!facts_.ProvesLess(0, end)) Add(end - 1 - index);
      }
      for (const Size& begin : OperandsOf(Atom::Kind::kMax, loop.begin)) {
        if (!facts_.ProvesLess(begin, loop.trips)) Add(index - begin);
      }
    }
    const Facts::Scope scope(facts_);
    Enter(facts_, loop);
    Visit(stmt.body);
    inner_.pop_back();
  }

  std::span<const VarId> own_;
  Facts& facts_;
  std::vector<const Loop*> inner_;
  std::vector<RangeTest> found_;
};

// Runs the steps of `second` within those of `first`, if the two parts of a loop are as long as
// each other and then load some of the same elements, as the halves of a butterfly do.
bool Interleave(Stmt& first, const Stmt& second) {
  const Size shift = second.loop.begin - first.loop.begin;
  if (first.loop.ordered || second.loop.end - first.loop.end != shift ||
      !std::ranges::all_of(first.body, &Stmt::is_simple) ||
      !std::ranges::all_of(second.body, &Stmt::is_simple)) {
    return false;
  }
  const VarId var = first.loop.var;
  Block shifted = second.body;
  Substitute(shifted, var, Size::Index(var) + shift);
  bool shares = false;
  ForEachAccess(first.body, [&](const Access& a) {
    if (!Mentions(a.indices, var)) return;
    ForEachAccess(shifted, [&](const Access& b) {
      shares |= a.buffer == b.buffer && a.indices == b.indices;
    });
  });
  if (shares) Append(first.body, std::move(shifted));
  return shares;
}

class RangeSplitter {
 public:
  explicit RangeSplitter(Function& function)
      : facts_(function.facts), spare_(std::max(kSpareNodes, CodeSize(function.body))) {
    Visit(function.body, kMostCuts);
  }

  bool changed() const { return changed_; }

 private:
  void Visit(Block& block, int cuts) {
    for (Stmt& stmt : std::exchange(block, {})) {
      if (stmt.is(Stmt::Kind::kLoop) && stmt.loop.info.kind <= LoopKind::kSeq) {
        Append(block, Split(std::move(stmt), cuts));
        continue;
      }
      VisitInside(stmt, {}, cuts);
      block.push_back(std::move(stmt));
    }
  }

  // `parallel` are the indices of the parallel loops that hold just this statement.
  void VisitInside(Stmt& stmt, std::vector<VarId> parallel, int cuts) {
    Visit(stmt.otherwise, cuts);
    const Facts::Scope scope(facts_);
    if (stmt.is(Stmt::Kind::kLoop)) Enter(facts_, stmt.loop);
    if (!stmt.is_loop(LoopKind::kPar)) return Visit(stmt.body, cuts);
    parallel.push_back(stmt.loop.var);
    if (stmt.body.size() == 1 && stmt.body[0].is_loop(LoopKind::kPar)) {
      VisitInside(stmt.body[0], std::move(parallel), cuts);
    } else {
      Branch(stmt.body, parallel, cuts);
    }
  }

  std::optional<RangeTest> FirstOpenTest(const Block& body, std::span<const VarId> own, int cuts) {
    if (cuts == 0) return std::nullopt;
    const RangeTests tests(body, own, facts_);
    for (const RangeTest& test : tests.found()) {
      if (!facts_.ProvesNonNegative(test.least) && !facts_.ProvesLess(test.most, 0)) return test;
    }
    return std::nullopt;
  }

  // A copy of `body` for a place where `known` is at least 0.
  Block Knowing(const Size& known, const Block& body) {
    const Facts::Scope scope(facts_);
    facts_.Assume(known);
    Block copy = Clone(body);
    Simplify(copy, facts_);
    return copy;
  }

  bool Afford(int64_t added) {
    if (added > spare_) return false;
    spare_ -= std::max<int64_t>(added, 0);
    changed_ = true;
    return true;
  }

  // Tests once in each step which of the body's copies to run.
  void Branch(Block& body, std::span<const VarId> own, int cuts) {
    const std::optional<RangeTest> test = FirstOpenTest(body, own, cuts);
    const auto is_loop = [](const Stmt& stmt) { return stmt.is(Stmt::Kind::kLoop); };
    if (!test || !AnyStmt(body, is_loop)) return Visit(body, cuts);
    const Size fails = -1 - test->most;
    Block always = Knowing(test->least, body);
    Block never = Knowing(fails, body);
    if (!Afford(CodeSize(always) + CodeSize(never) - (test->is_exact() ? CodeSize(body) : 0)))
      return Visit(body, cuts);
    for (const auto& [known, part] : {std::pair(test->least, &always), std::pair(fails, &never)}) {
      const Facts::Scope scope(facts_);
      facts_.Assume(known);
      Branch(*part, own, cuts - 1);
    }
    if (!test->is_exact()) {
      Visit(body, cuts - 1);
      never = {If(NonNegative({{fails}}), std::move(never), std::move(body))};
    }
    body = {If(NonNegative({{test->least}}), std::move(always), std::move(never))};
  }

  // The steps of the loop from `begin` to `end`, in all of which `known` is at least 0.
  Stmt Part(const Stmt& stmt, const Size& begin, const Size& end, const Size& known) {
    Stmt part = For(stmt.loop, {});
    part.place = stmt.place;
    part.loop.begin = facts_.Simplify(Max(begin, stmt.loop.begin));
    part.loop.end = facts_.Simplify(Min(end, stmt.loop.end));
    if (facts_.ProvesLessEqual(part.loop.end, part.loop.begin)) return part;
    const Facts::Scope scope(facts_);
    Enter(facts_, part.loop);
    part.body = Knowing(known, stmt.body);
    return part;
  }

  // Three loops: before the test turns, while it does, and after.
  Block Parts(const Stmt& stmt, RangeTest test) {
    const Loop& loop = stmt.loop;
    if (SlopeIn(test.least, loop.var) < 0) test = {-1 - test.most, -1 - test.least};
    const Size index = Size::Index(loop.var);
    const int64_t slope = SlopeIn(test.least, loop.var).value_or(1);
    const Size always = CeilDiv(slope * index - test.least, slope);
    const Size sometimes =
        test.is_exact() ? always : FloorDiv(slope * index - test.most + slope - 1, slope);
    return {Part(stmt, loop.begin, sometimes, -1 - test.most),
            test.is_exact() ? For(loop, {}) : Part(stmt, sometimes, always, 0),
            Part(stmt, always, loop.end, test.least)};
  }

  std::optional<RangeTest> FirstOpenTest(const Stmt& loop, int cuts) {
    const Facts::Scope scope(facts_);
    Enter(facts_, loop.loop);
    return FirstOpenTest(loop.body, {&loop.loop.var, 1}, cuts);
  }

  // A row of vectors is cut between its elements, which leaves no vector with a test.
  Block Split(Stmt stmt, int cuts) {
    std::optional<Stmt> flat = Flatten(stmt, facts_);
    const bool flattens = flat && FirstOpenTest(*flat, cuts);
    Block pieces;
    Cut(flattens ? *std::move(flat) : std::exchange(stmt, {}), cuts, pieces);
    Block parts;
    for (Stmt& piece : pieces) {
      if (piece.body.empty()) continue;
      if (parts.empty() || !Interleave(parts.back(), piece)) parts.push_back(std::move(piece));
    }
    for (Stmt& part : parts) {
      if (flattens && !facts_.ProvesLessEqual(part.loop.end, part.loop.begin + 1))
        part = Unflatten(std::move(part), stmt);
    }
    return parts;
  }

  void Cut(Stmt stmt, int cuts, Block& out) {
    const std::optional<RangeTest> test = FirstOpenTest(stmt, cuts);
    Block parts = test ? Parts(stmt, *test) : Block();
    if (!test || !Afford(CodeSize(parts) - CodeSize({&stmt, 1}))) {
      VisitInside(stmt, {}, cuts);
      out.push_back(std::move(stmt));
      return;
    }
    // The few steps in the middle keep their other tests, so that the copies add up, not multiply.
    Cut(std::move(parts[0]), cuts - 1, out);
    VisitInside(parts[1], {}, cuts - 1);
    out.push_back(std::move(parts[1]));
    Cut(std::move(parts[2]), cuts - 1, out);
  }

  Facts facts_;
  int64_t spare_;
  bool changed_ = false;
};

}  // namespace

void SplitRanges(Function& function) {
  if (!RangeSplitter(function).changed()) return;
  RemoveDeadCode(function);
  Simplify(function);
}

}  // namespace sketchsat::ir
