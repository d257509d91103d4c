#include "sketchsat/schedule/loops/constraints.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/lang/interrupt.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::loops {
namespace {

// Past these, a system is taken to have a solution.
constexpr size_t kMostRows = 400;
constexpr int kMostCasesTried = 200;
constexpr int64_t kLargestBound = 1 << 12;
// Rows with larger numbers are left out, so that no product of two overflows.
constexpr int64_t kLargestEntry = int64_t{1} << 30;

// Linear inequalities over the integers: the sum of each row's products, and its constant, is >= 0.
class Rows {
 public:
  using Row = std::vector<int64_t>;

  void Add(Row row, int64_t constant) {
    int64_t common = 0;
    for (const int64_t x : row) {
      if (x > kLargestEntry || x < -kLargestEntry) return;
      common = std::gcd(common, x);
    }
    if (constant > kLargestEntry || constant < -kLargestEntry) return;
    is_broken_ |= common == 0 && constant < 0;
    if (common == 0) return;
    for (int64_t& x : row) x /= common;
    constant = constant / common - (constant % common < 0 ? 1 : 0);
    const auto known = rows_.try_emplace(std::move(row), constant).first;
    known->second = std::min(known->second, constant);
  }

  bool MayHold() && {
    while (!is_broken_ && !rows_.empty() && rows_.size() <= kMostRows) {
      PollInterrupt();
      EliminateOne();
    }
    return !is_broken_;
  }

 private:
  using Entry = std::pair<const Row, int64_t>;

  struct Pivot {
    size_t column = 0;
    // If the unknown equals the rest of some row, the two rows that say so. No other pairs matter.
    const Entry* below = nullptr;
    const Entry* above = nullptr;
  };

  Pivot ChoosePivot() const {
    for (const Entry& entry : rows_) {
      const auto unit = std::ranges::find(entry.first, 1);
      if (unit == entry.first.end()) continue;
      Row opposite = entry.first;
      for (int64_t& x : opposite) x = -x;
      const auto other = rows_.find(opposite);
      if (other != rows_.end() && other->second == -entry.second)
        return {static_cast<size_t>(unit - entry.first.begin()), &entry, &*other};
    }
    Pivot best;
    int64_t least = INT64_MAX;
    for (size_t column = 0; column < rows_.begin()->first.size(); ++column) {
      int64_t lower = 0;
      int64_t upper = 0;
      for (const auto& [row, constant] : rows_) {
        lower += row[column] > 0 ? 1 : 0;
        upper += row[column] < 0 ? 1 : 0;
      }
      if (const int64_t growth = lower * upper - lower - upper; lower + upper > 0 && growth < least)
        std::tie(least, best.column) = std::pair(growth, column);
    }
    return best;
  }

  void EliminateOne() {
    const auto [column, below, above] = ChoosePivot();
    Rows rest;
    for (const Entry& lower : rows_) {
      const int64_t a = lower.first[column];
      if (a == 0) rest.Add(lower.first, lower.second);
      if (a <= 0) continue;
      for (const Entry& upper : rows_) {
        const int64_t b = -upper.first[column];
        if (b <= 0 || (below != nullptr && &lower != below && &upper != above)) continue;
        Row sum = lower.first;
        for (size_t i = 0; i < sum.size(); ++i) sum[i] = b * sum[i] + a * upper.first[i];
        rest.Add(std::move(sum), b * lower.second + a * upper.second);
      }
    }
    *this = std::move(rest);
  }

  std::map<Row, int64_t> rows_;
  bool is_broken_ = false;
};

// One case of a system. Each product of atoms is an unknown of its own.
class Case {
 public:
  void Add(const Claim& claim) {
    if (claim.kind == Claim::Kind::kNonNegative) Add(claim.size);
    if (claim.kind == Claim::Kind::kAny) choices_.push_back(claim);
    if (claim.kind != Claim::Kind::kAll) return;
    for (const Claim& part : claim.parts) Add(part);
  }

  bool MayHold(int& cases_left) && {
    if (!Relaxed().MayHold()) return false;
    if (choices_.empty() || --cases_left < 0) return true;
    const Claim choice = std::move(choices_.back());
    choices_.pop_back();
    return std::ranges::any_of(choice.parts, [&](const Claim& part) {
      Case narrower = *this;
      narrower.Add(part);
      return std::move(narrower).MayHold(cases_left);
    });
  }

 private:
  static Size Product(const Monomial& monomial) { return Monomial{1, monomial.factors}.ToSize(); }

  void Add(const Size& size) {
    if (size.overflowed()) return;
    facts_.push_back(size);
    for (const Monomial& monomial : size.monomials()) {
      if (!columns_.try_emplace(Product(monomial), columns_.size()).second) continue;
      if (monomial.factors.size() == 1) {
        Define(*monomial.factors[0]);
      } else if (Facts().ProvesNonNegative(Product(monomial))) {
        Add(Product(monomial));
        NoteScale(monomial);
      }
    }
  }

  // Adds what is known of any such atom.
  void Define(const Atom& atom) {
    const Size x = Size::Of(atom);
    if (atom.is_leaf()) return Add(atom.kind == Atom::Kind::kParam ? x - 1 : x);
    if (atom.kind == Atom::Kind::kMin || atom.kind == Atom::Kind::kMax) {
      Claim is_one = {Claim::Kind::kAny};
      for (const Size& operand : atom.operands) {
        const Size gap = atom.kind == Atom::Kind::kMin ? operand - x : x - operand;
        Add(gap);
        is_one.parts.push_back({Claim::Kind::kNonNegative, -gap});
      }
      return Add(is_one);
    }
    const Size& a = atom.operands[0];
    const Size& b = atom.operands[1];
    if (!IsTileSize(b) || atom.kind == Atom::Kind::kExact) return;
    const Size rest = atom.kind == Atom::Kind::kMod     ? x
                      : atom.kind == Atom::Kind::kFloor ? a - b * x
                                                        : b * x - a;
    Add(rest);
    Add(b - 1 - rest);
  }

  // Notes the s of an s*i.
  void NoteScale(Monomial product) {
    std::erase_if(product.factors, [](const auto& x) { return x->last_index >= 0; });
    const Size scale = Product(product);
    if (!scale.constant() && std::ranges::count(scales_, scale) == 0 &&
        Facts().ProvesNonNegative(scale)) {
      scales_.push_back(scale);
    }
  }

  // Without the choices. That i < j says nothing of s*i and s*j, so the multiple is added.
  Rows Relaxed() const {
    Case scaled = *this;
    const auto is_index = [](const Monomial& x) {
      return x.factors.size() == 1 && x.factors[0]->last_index >= 0;
    };
    for (const Size& scale : scales_) {
      for (const Size& fact : facts_) {
        if (std::ranges::all_of(fact.monomials(), is_index)) scaled.Add(scale * fact);
      }
    }
    Rows rows;
    for (const Size& fact : scaled.facts_) {
      Rows::Row row(scaled.columns_.size());
      for (const Monomial& x : fact.monomials())
        row[scaled.columns_.at(Product(x))] += x.coefficient;
      rows.Add(std::move(row), fact.constant_part());
    }
    return rows;
  }

  std::vector<Size> facts_;
  std::vector<Claim> choices_;
  std::vector<Size> scales_;
  absl::flat_hash_map<Size, size_t> columns_;
};

}  // namespace

Constraints::Constraints(std::span<const Condition> conditions) {
  for (const Condition& condition : conditions) Add(condition.size);
}

void Constraints::Add(Size size) { Add(Claim{Claim::Kind::kNonNegative, std::move(size)}); }

void Constraints::AddEqual(const Size& a, const Size& b) {
  Add(a - b);
  Add(b - a);
}

void Constraints::AddRange(const Size& index, const Size& step, const Size& limit) {
  Add(index);
  for (const Size& end : OperandsOf(Atom::Kind::kMin, limit)) Add(end - 1 - step * index);
}

bool Constraints::MayHold() const {
  Case all;
  for (const Claim& claim : claims_) all.Add(claim);
  int cases_left = kMostCasesTried;
  return std::move(all).MayHold(cases_left);
}

bool Constraints::MayHoldWith(Size size) const {
  Constraints more = *this;
  more.Add(std::move(size));
  return more.MayHold();
}

std::optional<int64_t> Constraints::Most(const Size& size) const {
  if (size.constant()) return std::max<int64_t>(size.constant_part(), 0);
  const auto may_pass = [&](int64_t bound) { return MayHoldWith(size - bound - 1); };
  if (may_pass(kLargestBound)) return std::nullopt;
  int64_t passed = -1;
  int64_t bound = 0;
  for (; bound < kLargestBound && may_pass(bound); bound = std::max<int64_t>(2 * bound, 1))
    passed = bound;
  while (bound - passed > 1) {
    const int64_t middle = (passed + bound) / 2;
    (may_pass(middle) ? passed : bound) = middle;
  }
  return bound;
}

}  // namespace sketchsat::loops
