#include "sketchsat/lang/size.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "sketchsat/lang/interrupt.h"
#include "sketchsat/lang/size_builder.h"

namespace sketchsat {
namespace {

using Factors = std::vector<std::shared_ptr<const Atom>>;

// Far past any real program, and small enough that no product of two sizes takes long.
constexpr size_t kMaxMonomials = 256;
constexpr size_t kMaxDegree = 32;

size_t Mix(size_t seed, size_t value) {
  seed = (seed ^ value) * 0x9e3779b97f4a7c15ULL;
  return seed ^ (seed >> 29U);
}

// Higher degrees first, so that the first monomial of a divisor leads a long division.
std::strong_ordering OrderFactors(const Factors& a, const Factors& b) {
  if (a.size() != b.size()) return b.size() <=> a.size();
  for (size_t i = 0; i < a.size(); ++i) {
    if (const auto order = Order(*a[i], *b[i]); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

Size LeafSize(Atom::Kind kind, int32_t id, std::string_view name) {
  Atom atom;
  atom.kind = kind;
  atom.id = id;
  atom.name = name;
  return SizeBuilder::MakeAtom(std::move(atom));
}

using Replace = absl::FunctionRef<std::optional<Size>(const Atom&)>;

// It gives nothing where nothing changes, which spares most of the arithmetic.
std::optional<Size> ReplaceLeaves(const Size& size, Replace replace) {
  return ReplaceFactors(size, [&](const Atom& atom) -> std::optional<Size> {
    if (atom.is_leaf()) return replace(atom);
    std::vector<Size> operands;
    for (size_t i = 0; i < atom.operands.size(); ++i) {
      std::optional<Size> operand = ReplaceLeaves(atom.operands[i], replace);
      if (!operand) continue;
      if (operands.empty()) operands = atom.operands;
      operands[i] = *std::move(operand);
    }
    if (operands.empty()) return std::nullopt;
    return Combine(atom.kind, operands);
  });
}

}  // namespace

std::optional<Size> ReplaceFactors(const Size& size, Replace replace) {
  if (const Atom* atom = size.atom()) return replace(*atom);
  const std::span<const Monomial> monomials = size.monomials();
  SizeBuilder sum;
  size_t added = 0;
  for (size_t i = 0; i < monomials.size(); ++i) {
    const Factors& factors = monomials[i].factors;
    std::optional<Size> product;
    Monomial kept{monomials[i].coefficient, {}};
    for (auto factor = factors.begin(); factor != factors.end(); ++factor) {
      if (std::optional<Size> value = replace(**factor)) {
        if (!product) kept.factors.assign(factors.begin(), factor);
        product = product ? *product * *value : *std::move(value);
      } else if (product) {
        kept.factors.push_back(*factor);
      }
    }
    if (!product) continue;
    sum.Reserve(monomials.size());
    for (; added < i; ++added) sum.Add(monomials[added]);
    sum.AddProduct(kept, *product);
    ++added;
  }
  if (added == 0) return std::nullopt;
  for (; added < monomials.size(); ++added) sum.Add(monomials[added]);
  sum.Add(size.constant_part());
  return std::move(sum).Build();
}

std::strong_ordering Order(const Atom& a, const Atom& b) {
  if (&a == &b) return std::strong_ordering::equal;
  if (a.kind != b.kind) return a.kind <=> b.kind;
  if (a.id != b.id) return a.id <=> b.id;
  if (a.is_leaf()) return a.name <=> b.name;
  return std::lexicographical_compare_three_way(
      a.operands.begin(), a.operands.end(), b.operands.begin(), b.operands.end(),
      [](const Size& x, const Size& y) { return Order(x, y); });
}

std::strong_ordering Order(const Size& a, const Size& b) {
  if (a.sum_ != b.sum_) {
    const std::span<const Monomial> x = a.monomials();
    const std::span<const Monomial> y = b.monomials();
    if (x.size() != y.size()) return x.size() <=> y.size();
    for (size_t i = 0; i < x.size(); ++i) {
      const auto order = OrderFactors(x[i].factors, y[i].factors);
      if (std::is_neq(order)) return order;
      if (x[i].coefficient != y[i].coefficient) return x[i].coefficient <=> y[i].coefficient;
    }
  }
  return a.constant_ <=> b.constant_;
}

bool operator==(const Atom& a, const Atom& b) {
  return a.hash == b.hash && std::is_eq(Order(a, b));
}

bool operator==(const Size& a, const Size& b) {
  return a.hash() == b.hash() && std::is_eq(Order(a, b));
}

int64_t SizeBuilder::Times(int64_t a, int64_t b) {
  int64_t product = 0;
  overflowed_ |= __builtin_mul_overflow(a, b, &product) || product == INT64_MIN;
  return product;
}

int64_t SizeBuilder::Plus(int64_t a, int64_t b) {
  int64_t sum = 0;
  overflowed_ |= __builtin_add_overflow(a, b, &sum) || sum == INT64_MIN;
  return sum;
}

void SizeBuilder::Add(const Size& size, int64_t times) {
  overflowed_ |= size.overflowed();
  if (times == 0) return;
  constant_ = Plus(constant_, Times(size.constant_, times));
  monomials_.reserve(monomials_.size() + size.monomials().size());
  for (const Monomial& monomial : size.monomials()) {
    monomials_.push_back({Times(monomial.coefficient, times), monomial.factors});
  }
}

void SizeBuilder::Add(Monomial monomial) {
  if (monomial.factors.empty()) {
    constant_ = Plus(constant_, monomial.coefficient);
  } else {
    monomials_.push_back(std::move(monomial));
  }
}

void SizeBuilder::AddProduct(const Size& a, const Size& b) {
  overflowed_ |= a.overflowed();
  Add(b, a.constant_);
  for (const Monomial& x : a.monomials()) AddProduct(x, b);
}

void SizeBuilder::AddProduct(const Monomial& a, const Size& b) {
  overflowed_ |= b.overflowed();
  if (b.constant_ != 0) Add({Times(a.coefficient, b.constant_), a.factors});
  for (const Monomial& y : b.monomials()) {
    Monomial product{Times(a.coefficient, y.coefficient), {}};
    product.factors.reserve(a.factors.size() + y.factors.size());
    std::ranges::merge(a.factors, y.factors, std::back_inserter(product.factors),
                       [](const auto& p, const auto& q) { return std::is_lt(Order(*p, *q)); });
    overflowed_ |= product.factors.size() > kMaxDegree;
    monomials_.push_back(std::move(product));
  }
}

Size SizeBuilder::Build() && {
  PollInterrupt();
  std::ranges::sort(monomials_, [](const Monomial& a, const Monomial& b) {
    return std::is_lt(OrderFactors(a.factors, b.factors));
  });
  for (size_t i = 1; i < monomials_.size(); ++i) {
    if (std::is_eq(OrderFactors(monomials_[i - 1].factors, monomials_[i].factors))) {
      monomials_[i].coefficient =
          Plus(monomials_[i].coefficient, std::exchange(monomials_[i - 1].coefficient, 0));
    }
  }
  std::erase_if(monomials_, [](const Monomial& monomial) { return monomial.coefficient == 0; });
  if (overflowed_ || monomials_.size() > kMaxMonomials) return Overflow();

  Size size(constant_);
  if (monomials_.empty()) return size;
  auto sum = std::make_shared<Size::Sum>();
  for (const Monomial& monomial : monomials_) {
    sum->hash = Mix(sum->hash, static_cast<size_t>(monomial.coefficient));
    for (const auto& factor : monomial.factors) {
      sum->hash = Mix(sum->hash, factor->hash);
      sum->last_index = std::max(sum->last_index, factor->last_index);
      sum->may_cancel |= factor->kind == Atom::Kind::kExact || factor->kind == Atom::Kind::kMod;
    }
  }
  sum->monomials = std::move(monomials_);
  size.sum_ = std::move(sum);
  return size.sum_->may_cancel ? CancelQuotient(size).value_or(size) : size;
}

Size SizeBuilder::MakeAtom(Atom atom) {
  atom.hash = Mix(static_cast<size_t>(atom.kind) + 1, static_cast<size_t>(atom.id) << 8U);
  if (!atom.name.empty()) atom.hash = Mix(atom.hash, std::hash<std::string>()(atom.name));
  if (atom.kind == Atom::Kind::kIndex) atom.last_index = atom.id;
  for (const Size& operand : atom.operands) {
    if (operand.overflowed()) return Overflow();
    atom.hash = Mix(atom.hash, operand.hash());
    atom.last_index = std::max(atom.last_index, operand.last_index());
  }
  auto sum = std::make_shared<Size::Sum>();
  sum->hash = Mix(Mix(0, 1), atom.hash);
  sum->last_index = atom.last_index;
  sum->may_cancel = atom.kind == Atom::Kind::kExact || atom.kind == Atom::Kind::kMod;
  sum->monomials.push_back({1, {std::make_shared<const Atom>(std::move(atom))}});
  Size size;
  size.sum_ = std::move(sum);
  return size;
}

Size SizeBuilder::Overflow() {
  Size size;
  size.sum_ = std::make_shared<Size::Sum>(Size::Sum{.monomials = {}, .overflowed = true});
  return size;
}

Size SizeBuilder::Shifted(Size size, int64_t by) {
  if (size.overflowed()) return size;
  const bool overflows = __builtin_add_overflow(size.constant_, by, &size.constant_);
  return overflows || size.constant_ == INT64_MIN ? Overflow() : size;
}

std::partial_ordering SizeBuilder::Compare(const Size& a, const Size& b) {
  constexpr std::partial_ordering kUnordered = std::partial_ordering::unordered;
  if (!a.sum_ && !b.sum_) return a.constant_ <=> b.constant_;
  if (!a.sum_ || !b.sum_ || a.overflowed() || b.overflowed()) return kUnordered;
  if (a.sum_->hash != b.sum_->hash && !a.sum_->may_cancel && !b.sum_->may_cancel) return kUnordered;
  // The constant parts do not tell where quotients cancel: (n+1)/2 is one more than n-(n+1)/2.
  const std::optional<int64_t> difference = (a - b).constant();
  if (!difference) return kUnordered;
  return *difference <=> 0;
}

Size Monomial::ToSize() const {
  if (factors.empty()) return coefficient;
  SizeBuilder sum;
  sum.Add(*this);
  return std::move(sum).Build();
}

Size Size::Name(std::string_view name) { return LeafSize(Atom::Kind::kName, 0, name); }
Size Size::Param(std::string_view name) { return LeafSize(Atom::Kind::kParam, 0, name); }
Size Size::Unknown(int32_t id) { return LeafSize(Atom::Kind::kUnknown, id, {}); }
Size Size::Index(VarId var) { return LeafSize(Atom::Kind::kIndex, var, {}); }
Size Size::Of(const Atom& atom) { return SizeBuilder::MakeAtom(atom); }

std::span<const Monomial> Size::monomials() const {
  return sum_ ? std::span<const Monomial>(sum_->monomials) : std::span<const Monomial>();
}

const Atom* Size::atom() const {
  if (constant_ != 0 || monomials().size() != 1) return nullptr;
  const Monomial& only = monomials()[0];
  return only.coefficient == 1 && only.factors.size() == 1 ? only.factors[0].get() : nullptr;
}

bool Size::overflowed() const { return sum_ && sum_->overflowed; }
VarId Size::last_index() const { return sum_ ? sum_->last_index : -1; }
size_t Size::hash() const { return Mix(sum_ ? sum_->hash : 0, static_cast<size_t>(constant_)); }

bool Size::Mentions(VarId var) const {
  if (last_index() <= var) return last_index() == var;
  bool found = false;
  ForEachLeaf([&](const Atom& leaf) { found |= leaf.last_index == var; });
  return found;
}

void Size::ForEachLeaf(absl::FunctionRef<void(const Atom&)> visit) const {
  for (const Monomial& monomial : monomials()) {
    for (const auto& factor : monomial.factors) {
      if (factor->is_leaf()) visit(*factor);
      for (const Size& operand : factor->operands) operand.ForEachLeaf(visit);
    }
  }
}

Size Size::Substitute(Replace replace) const {
  if (!sum_) return *this;
  return ReplaceLeaves(*this, replace).value_or(*this);
}

Size Size::Substitute(VarId var, const Size& value) const {
  if (last_index() < var) return *this;
  return Substitute([&](const Atom& leaf) {
    return leaf.last_index == var ? std::optional<Size>(value) : std::nullopt;
  });
}

std::optional<int64_t> Size::Evaluate(
    absl::FunctionRef<std::optional<int64_t>(const Atom&)> leaf) const {
  if (overflowed()) return std::nullopt;
  const auto evaluate = [&](const Atom& atom) -> std::optional<int64_t> {
    if (atom.is_leaf()) return leaf(atom);
    std::optional<int64_t> value = atom.operands[0].Evaluate(leaf);
    for (size_t i = 1; value && i < atom.operands.size(); ++i) {
      const std::optional<int64_t> next = atom.operands[i].Evaluate(leaf);
      if (!next) return std::nullopt;
      const Size pair[] = {*value, *next};
      value = Combine(atom.kind, pair).constant();
    }
    return value;
  };
  int64_t sum = constant_;
  for (const Monomial& monomial : monomials()) {
    int64_t product = monomial.coefficient;
    for (const auto& factor : monomial.factors) {
      const std::optional<int64_t> value = evaluate(*factor);
      if (!value || __builtin_mul_overflow(product, *value, &product)) return std::nullopt;
    }
    if (__builtin_add_overflow(sum, product, &sum)) return std::nullopt;
  }
  return sum;
}

std::optional<Size::Linear> Size::LinearIn(const Atom& atom) const {
  SizeBuilder coefficient;
  SizeBuilder rest;
  rest.Add(constant_);
  for (Monomial monomial : monomials()) {
    const auto power = std::erase_if(monomial.factors, [&](const auto& x) { return *x == atom; });
    if (power > 1) return std::nullopt;
    (power == 1 ? coefficient : rest).Add(std::move(monomial));
  }
  return Linear{std::move(coefficient).Build(), std::move(rest).Build()};
}

std::optional<Size::Linear> Size::LinearIn(VarId var) const {
  if (!Mentions(var)) return Linear{0, *this};
  const Size index = Index(var);
  std::optional<Linear> linear = LinearIn(*index.atom());
  if (!linear || linear->coefficient.Mentions(var) || linear->rest.Mentions(var)) {
    return std::nullopt;
  }
  return linear;
}

Size operator+(const Size& a, const Size& b) {
  if (a.constant()) return SizeBuilder::Shifted(b, a.constant_part());
  if (b.constant()) return SizeBuilder::Shifted(a, b.constant_part());
  SizeBuilder sum;
  sum.Reserve(a.monomials().size() + b.monomials().size());
  sum.Add(a);
  sum.Add(b);
  return std::move(sum).Build();
}

Size operator-(const Size& a, const Size& b) {
  if (b.constant() > INT64_MIN) return SizeBuilder::Shifted(a, -b.constant_part());
  SizeBuilder sum;
  sum.Reserve(a.monomials().size() + b.monomials().size());
  sum.Add(a);
  sum.Add(b, -1);
  return std::move(sum).Build();
}

Size operator-(const Size& a) { return 0 - a; }

Size operator*(const Size& a, const Size& b) {
  if (a.constant() == 1) return b;
  if (b.constant() == 1) return a;
  SizeBuilder product;
  product.AddProduct(a, b);
  return std::move(product).Build();
}

}  // namespace sketchsat
