#include "sketchsat/lang/samples.h"

#include <algorithm>

namespace sketchsat {
namespace {

// The points from this one on are at the last step of each loop.
constexpr int kFirstPointAtEnd = 4;

// Each name gets values of its own: tiny, small and large ones. Any two names come in both orders,
// and most tiles divide some of the large values, as the conditions of a program may demand.
Samples NameSamples(const Atom& name) {
  constexpr int64_t kRound = 720;
  constexpr int64_t kRange = 1021;
  const auto first = static_cast<int64_t>(name.hash % kRange) + 1;
  const auto second = static_cast<int64_t>(name.hash / kRange % kRange) + 1;
  const auto opposite = [](int64_t value) { return kRange + 1 - value; };
  return {{1, 2 + second % 7, kRound * first, kRound * opposite(first),  //
           2 + first % 7, 64 * second + 1, 64 * opposite(second) + 3,
           64 * kRound * (1 + first % 7)}};
}

// `into` becomes the result of `combine`, which says whether there is one.
template <typename Combine>
void CombineSamples(Samples& into, const Samples& other, Combine combine) {
  into.valid &= other.valid;
  for (int i = 0; i < kSamplePoints; ++i) {
    if (!combine(into.values[i], other.values[i])) into.valid &= ~(1U << i);
  }
}

bool ApplyAtom(Atom::Kind kind, int64_t& a, int64_t b) {
  if (kind == Atom::Kind::kMin || kind == Atom::Kind::kMax) {
    a = kind == Atom::Kind::kMin ? std::min(a, b) : std::max(a, b);
    return true;
  }
  if (b <= 0) return false;
  const int64_t rest = a % b;
  if (kind == Atom::Kind::kMod) {
    a = rest < 0 ? rest + b : rest;
  } else {
    a = a / b + (kind == Atom::Kind::kCeil ? int64_t{rest > 0} : -int64_t{rest < 0});
  }
  return kind != Atom::Kind::kExact || rest == 0;
}

Samples AtomSamples(const Atom& atom, std::span<const SampledIndex> indices) {
  if (atom.kind == Atom::Kind::kIndex) {
    const auto found = std::ranges::find(indices, atom.id, &SampledIndex::var);
    return found == indices.end() ? Samples() : found->samples;
  }
  if (atom.is_leaf()) return NameSamples(atom);
  Samples result = SamplesOf(atom.operands[0], indices);
  for (const Size& operand : std::span(atom.operands).subspan(1)) {
    CombineSamples(result, SamplesOf(operand, indices),
                   [&](int64_t& a, int64_t b) { return ApplyAtom(atom.kind, a, b); });
  }
  return result;
}

}  // namespace

SamplePoints Samples::Below(const Samples& other) const {
  SamplePoints below = 0;
  for (int i = 0; i < kSamplePoints; ++i) below |= values[i] < other.values[i] ? 1U << i : 0;
  return below & valid & other.valid;
}

Samples IndexSamples(const Samples& count) {
  Samples index;
  for (int i = kFirstPointAtEnd; i < kSamplePoints; ++i) {
    index.values[i] = std::max<int64_t>(count.values[i], 1) - 1;
  }
  return index;
}

Samples SamplesOf(const Size& size, std::span<const SampledIndex> indices) {
  Samples sum{.valid = size.overflowed() ? 0 : kAllSamplePoints};
  sum.values.fill(size.constant_part());
  for (const Monomial& monomial : size.monomials()) {
    Samples product;
    product.values.fill(monomial.coefficient);
    for (const auto& factor : monomial.factors) {
      CombineSamples(product, AtomSamples(*factor, indices),
                     [](int64_t& a, int64_t b) { return !__builtin_mul_overflow(a, b, &a); });
    }
    CombineSamples(sum, product,
                   [](int64_t& a, int64_t b) { return !__builtin_add_overflow(a, b, &a); });
  }
  return sum;
}

}  // namespace sketchsat
