#include "sketchsat/codegen/gpu/index_width.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace sketchsat::ir::gpu {
namespace {

// It leaves room for the work-items past a loop's end, which compute their index and no more.
constexpr double kLargestNarrowIndex = 2e9;
// Those go on, and test what is made of their index, if the loop holds a barrier.
constexpr int64_t kMostSpareItems = 4096;
constexpr size_t kMostBoundTerms = 256;

// A polynomial with positive coefficients, in which a name stands for that size plus one. As no
// factor is less than 1, it bounds each part of a product too.
using Magnitude = std::map<std::vector<std::string>, double>;

Magnitude Exactly(double value) { return {{{}, value}}; }

Magnitude Added(Magnitude a, const Magnitude& b) {
  for (const auto& [names, coefficient] : b) a[names] += coefficient;
  return a;
}

Magnitude Multiplied(const Magnitude& a, const Magnitude& b) {
  Magnitude product;
  for (const auto& [left, x] : a) {
    for (const auto& [right, y] : b) {
      std::vector<std::string> names;
      std::ranges::merge(left, right, std::back_inserter(names));
      product[names] += x * y;
    }
  }
  return product.size() > kMostBoundTerms ? Exactly(kLargestNarrowIndex) : product;
}

void Cover(Magnitude& bound, const Magnitude& other) {
  for (const auto& [names, coefficient] : other) bound[names] = std::max(bound[names], coefficient);
}

// Bounds the absolute value of all that a plan's kernels compute from sizes.
class IndexBounder {
 public:
  explicit IndexBounder(const Plan& plan) {
    for (const Kernel& kernel : plan.kernels) {
      for (const Loop& loop : kernel.host_loops) indices_[loop.var] = Of(loop.trips);
      Visit(kernel.body);
    }
  }
  const Magnitude& bound() const { return bound_; }

 private:
  void Visit(const Block& block) {
    for (const Stmt& stmt : block) {
      if (stmt.is(Stmt::Kind::kDeclare)) Of(stmt.buffer->length());
      ForEachOwnAccess(stmt, [&](const Access& access) { Visit(access); });
      if (stmt.value) {
        ForEachNode(stmt.value, [&](const ExprNode& node) {
          if (node.op == Op::kSize) Of(node.indices[0]);
        });
      }
      if (stmt.binds_index()) {
        Of(stmt.loop.begin);
        Of(stmt.loop.end);
        const bool overruns = AxisOf(stmt) >= kDimensions && StepsMeet(stmt);
        indices_[stmt.loop.var] = Of(stmt.loop.trips + (overruns ? kMostSpareItems : 0));
      }
      Visit(stmt.body);
      Visit(stmt.otherwise);
    }
  }

  void Visit(const Access& access) {
    Magnitude offset;
    for (size_t d = 0; d < access.indices.size(); ++d) {
      position_ = Of(access.buffer->shape[d]);
      offset = Added(Multiplied(offset, position_), Of(access.indices[d]));
    }
    Cover(bound_, offset);
  }

  Magnitude Of(const Size& size) {
    Magnitude sum =
        Exactly(size.overflowed() ? kLargestNarrowIndex
                                  : std::abs(static_cast<double>(size.constant_part())));
    for (const Monomial& term : size.monomials()) {
      Magnitude product = Exactly(std::abs(static_cast<double>(term.coefficient)));
      for (const auto& factor : term.factors) product = Multiplied(product, Of(*factor));
      sum = Added(std::move(sum), product);
    }
    std::erase_if(sum, [](const auto& term) { return term.second == 0; });
    Cover(bound_, sum);
    return sum.empty() ? Exactly(1) : sum;
  }

  Magnitude Of(const Atom& atom) {
    if (atom.kind == Atom::Kind::kIndex) return indices_.at(atom.id);
    if (atom.kind == Atom::Kind::kUnknown) return position_;
    if (atom.is_leaf()) return {{{atom.name}, 1}};
    Magnitude first = Of(atom.operands[0]);
    if (atom.kind == Atom::Kind::kMin || atom.kind == Atom::Kind::kMax) {
      for (const Size& operand : std::span(atom.operands).subspan(1)) Cover(first, Of(operand));
      return first;
    }
    Magnitude divisor = Of(atom.operands[1]);
    if (atom.kind == Atom::Kind::kMod) return divisor;
    const int64_t least = std::max<int64_t>(atom.operands[1].constant().value_or(1), 1);
    return Added(Multiplied(first, Exactly(1 / static_cast<double>(least))), Exactly(1));
  }

  absl::flat_hash_map<VarId, Magnitude> indices_;
  Magnitude position_;  // of a lookup, in the dimension in hand
  Magnitude bound_;
};

}  // namespace

std::string IndicesFit(const Plan& plan, Printer& printer) {
  const IndexBounder bounder(plan);
  std::vector<std::string> terms;
  double least = 0;
  double constant = 0;
  for (const auto& [names, coefficient] : bounder.bound()) {
    least += coefficient;
    if (names.empty()) constant = std::ceil(coefficient);
    std::vector<std::string> factors;
    if (coefficient > 1) factors.push_back(absl::StrFormat("%.0f", std::ceil(coefficient)));
    for (const std::string& name : names) {
      factors.push_back(absl::StrCat("(", printer.Index(Size::Name(name)).text, " + 1.0)"));
    }
    if (!names.empty()) terms.push_back(absl::StrJoin(factors, " * "));
  }
  if (!(least < kLargestNarrowIndex)) return "false";
  if (terms.empty()) return "true";
  return absl::StrFormat("%s < %.0f.0", absl::StrJoin(terms, " + "),
                         kLargestNarrowIndex - constant);
}

}  // namespace sketchsat::ir::gpu
