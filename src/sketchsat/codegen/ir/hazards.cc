#include "sketchsat/codegen/ir/hazards.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace sketchsat::ir {
namespace {

// Past this many pairs of a read and a write, there is taken to be a hazard.
constexpr int kMostPairsOfAccesses = 50'000;

// A loop, a pick, or one branch of a test.
struct Enclosure {
  const Stmt* stmt = nullptr;  // null for a test within an expression
  Expr test{};
  bool holds = true;

  bool operator==(const Enclosure&) const = default;
};

// The accesses that stand within the same loops and branches.
struct Site {
  struct Element {
    std::vector<Size> indices;
    int order = 0;  // in the text
  };
  std::vector<Enclosure> path;  // outermost first
  std::vector<Element> elements{};
};

// Looks for a write that may come before a read of the same element of the other array.
class HazardFinder {
 public:
  HazardFinder(const Function& function, std::span<const Stmt> block, BufferRef read,
               BufferRef written, StepOrder step_order)
      : function_(function),
        read_(std::move(read)),
        written_(std::move(written)),
        step_order_(step_order),
        dense_{.shape = read_->shape} {
    Visit(block);
  }

  bool FindsNone() {
    return std::ranges::all_of(reads_, [&](const Site& read) {
      return std::ranges::all_of(writes_, [&](const Site& write) { return IsSafe(read, write); });
    });
  }

 private:
  // How the step of a loop in which the write happens stands to that of the read.
  enum class Step : uint8_t { kSame, kLower, kHigher };

  void Add(std::vector<Site>& sites, const std::vector<Size>& indices) {
    if (sites.empty() || sites.back().path != path_) sites.push_back({path_});
    sites.back().elements.push_back({indices, order_++});
  }

  void Visit(const Expr& expr) {
    for (size_t i = 0; i < expr->args.size(); ++i) {
      const bool lazy = IsLazy(*expr, i);
      if (lazy) path_.push_back({nullptr, expr->args[0], TestValueFor(*expr, i)});
      Visit(expr->args[i]);
      if (lazy) path_.pop_back();
    }
    if (expr->buffer == read_) Add(reads_, expr->indices);
  }

  void Visit(std::span<const Stmt> block) {
    for (const Stmt& stmt : block) {
      if (stmt.value) Visit(stmt.value);
      if (stmt.buffer == written_ && !KeepsElement(stmt, read_)) Add(writes_, stmt.indices);
      path_.push_back({&stmt, stmt.is(Stmt::Kind::kIf) ? stmt.value : nullptr});
      Visit(stmt.body);
      path_.back().holds = false;
      Visit(stmt.otherwise);
      path_.pop_back();
    }
  }

  // The write comes first if it is in an earlier step of some loop around both, or else earlier in
  // the text. Threads take the steps in any order, and a vector runs each statement for all lanes.
  bool IsSafe(const Site& read, const Site& write) {
    size_t depth = 0;
    for (; depth < std::min(read.path.size(), write.path.size()); ++depth) {
      const Enclosure& around = read.path[depth];
      if (around.stmt != write.path[depth].stmt) break;
      if (around.holds != write.path[depth].holds) return true;
      if (!around.stmt->is(Stmt::Kind::kLoop)) continue;
      const bool unordered = step_order_ == StepOrder::kAny ? !around.stmt->loop.ordered
                                                            : around.stmt->is_loop(LoopKind::kPar);
      const bool lanes = around.stmt->is_loop(LoopKind::kVec);
      if (!AreApart(read, write, depth, Step::kLower, true) ||
          ((unordered || lanes) && !AreApart(read, write, depth, Step::kHigher, unordered))) {
        return false;
      }
    }
    return AreApart(read, write, depth, Step::kSame, false);
  }

  // Tells `facts` that they are in that loop or branch. Returns false if they cannot be.
  static bool Suppose(Facts& facts, const Enclosure& around,
                      absl::FunctionRef<Size(const Size&)> rename) {
    if (!around.test) {
      const Loop& loop = around.stmt->loop;
      const Size index = rename(Size::Index(loop.var));
      Enter(
          facts,
          {.var = index.last_index(), .begin = rename(loop.begin), .end = rename(loop.EarlyEnd())});
      // A proof tries the last bound first, and that of a full tile mostly suffices.
      facts.Assume(loop.trips - 1 - index);
      return true;
    }
    const Expr test = MapSizes(around.test, rename);
    if (const std::optional<std::vector<Size>> sizes = AsNonNegative(test)) {
      const auto fails = [&](const Size& size) { return facts.ProvesLess(size, 0); };
      const auto holds = [&](const Size& size) { return facts.ProvesNonNegative(size); };
      if (around.holds ? std::ranges::any_of(*sizes, fails) : std::ranges::all_of(*sizes, holds)) {
        return false;
      }
    }
    Assume(facts, test, around.holds);
    return true;
  }

  // Whether the two sites access different elements while they are in the same steps of the loops
  // above `depth`, and in such steps of the loop there. Unless `any_order`, only those writes count
  // that stand before the read.
  bool AreApart(const Site& read, const Site& write, size_t depth, Step step, bool any_order) {
    if (!any_order && write.elements.front().order > read.elements.back().order) return true;
    std::vector<VarId> own;  // the indices that may have other values at the write
    for (const Enclosure& around : std::span(write.path).subspan(depth)) {
      if (!around.test) own.push_back(around.stmt->loop.var);
    }
    const auto of_read = [](const Size& size) { return size; };
    const auto of_write = [&](const Size& size) {
      return size.Substitute([&](const Atom& leaf) -> std::optional<Size> {
        if (leaf.kind != Atom::Kind::kIndex || std::ranges::count(own, leaf.id) == 0)
          return std::nullopt;
        return Size::Index(leaf.id + function_.next_var);
      });
    };

    // The higher step is entered last, since a proof bounds inner indices by outer ones.
    Facts facts = function_.facts;
    for (size_t i = 0; i < depth; ++i) {
      if (!Suppose(facts, read.path[i], of_read)) return true;
    }
    for (const bool higher : {false, true}) {
      const bool writes = higher == (step == Step::kHigher);
      const std::vector<Enclosure>& path = writes ? write.path : read.path;
      for (size_t i = depth; i < path.size(); ++i) {
        if (!(writes ? Suppose(facts, path[i], of_write) : Suppose(facts, path[i], of_read))) {
          return true;
        }
        if (!higher || i != depth || step == Step::kSame) continue;
        const Size index = Size::Index(path[i].stmt->loop.var);
        facts.Assume((writes ? of_write(index) - index : index - of_write(index)) - 1);
      }
    }

    // Where one loop goes on from the end of another, a proof would lose itself in their minima.
    for (const Enclosure& first : std::span(write.path).subspan(depth)) {
      for (const Enclosure& second : std::span(read.path).subspan(depth)) {
        if (first.test || second.test || of_write(first.stmt->loop.end) != second.stmt->loop.begin)
          continue;
        facts.Assume(Size::Index(second.stmt->loop.var) -
                     of_write(Size::Index(first.stmt->loop.var)) - 1);
      }
    }

    for (Site::Element written : write.elements) {
      std::ranges::transform(written.indices, written.indices.begin(), of_write);
      for (const Site::Element& element : read.elements) {
        if (!any_order && written.order > element.order) continue;
        if (++pairs_ > kMostPairsOfAccesses || !Differ(element.indices, written.indices, facts)) {
          return false;
        }
      }
    }
    return true;
  }

  bool Differ(const std::vector<Size>& a, const std::vector<Size>& b, const Facts& facts) const {
    const auto differ = [&](const Size& x, const Size& y) {
      return facts.ProvesLess(y, x) || facts.ProvesLess(x, y);
    };
    for (size_t i = 0; i < a.size(); ++i) {
      if (differ(a[i], b[i])) return true;
    }
    // A quotient and a remainder may add up to the index that they were made of.
    return a.size() > 1 && differ(dense_.Offset(a), dense_.Offset(b));
  }

  const Function& function_;
  BufferRef read_;
  BufferRef written_;
  StepOrder step_order_;
  Buffer dense_;
  std::vector<Enclosure> path_;
  std::vector<Site> reads_;
  std::vector<Site> writes_;
  int order_ = 0;
  int pairs_ = 0;
};

}  // namespace

bool KeepsElement(const Stmt& store, const BufferRef& source) {
  return store.value->buffer == source && store.value->indices == store.indices;
}

bool MayShareMemory(const Function& function, std::span<const Stmt> block, const BufferRef& read,
                    const BufferRef& written, StepOrder order) {
  bool is_passed = false;
  ForEachStmt(block, [&](const Stmt& stmt) {
    if (!stmt.is(Stmt::Kind::kCall)) return;
    ForEachOwnAccess(
        stmt, [&](const Access& x) { is_passed |= x.buffer == read || x.buffer == written; });
  });
  return !is_passed && HazardFinder(function, block, read, written, order).FindsNone();
}

}  // namespace sketchsat::ir
