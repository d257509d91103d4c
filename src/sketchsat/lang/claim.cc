#include "sketchsat/lang/claim.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat {
namespace {

class ClaimReader {
 public:
  Claim Read(const Node& test, bool value) {
    if (--parts_left_ < 0) return {};
    const auto part = [&](size_t i, bool is) { return Read(*test.args[i], is); };
    if (test.op == Op::kLiteral) return NonNegative((test.integer != 0) == value ? 0 : -1);
    if (test.op == Op::kNot) return part(0, !value);
    if (test.op == Op::kAnd || test.op == Op::kOr) {
      return Joined((test.op == Op::kAnd) == value, {part(0, value), part(1, value)});
    }
    if (test.op == Op::kIf) return Choice(*test.args[0], {part(1, value), part(2, value)});
    if (!IsComparison(test.op)) return {};
    const bool equal = (test.op == Op::kEq) == value;
    if (test.args[0]->type == Scalar::kBool) {
      return Choice(*test.args[0], {part(1, equal), part(1, !equal)});
    }
    if (test.args[0]->op != Op::kSize || test.args[1]->op != Op::kSize) return {};
    const Size& a = test.args[0]->sizes[0];
    const Size& b = test.args[1]->sizes[0];
    if (IsOrdering(test.op)) {
      const Size margin = Margin(test.op, a, b);
      return NonNegative(value ? margin : -1 - margin);
    }
    const int64_t gap = equal ? 0 : 1;
    return Joined(equal, {NonNegative(a - b - gap), NonNegative(b - a - gap)});
  }

 private:
  using Pair = std::pair<Claim, Claim>;

  static Claim NonNegative(Size size) { return {Claim::Kind::kNonNegative, std::move(size)}; }

  // That both hold, or that either does.
  static Claim Joined(bool both, Pair pair) {
    Claim joined = {both ? Claim::Kind::kAll : Claim::Kind::kAny};
    for (Claim* part : {&pair.first, &pair.second}) {
      if (part->kind == joined.kind) {
        std::ranges::move(part->parts, std::back_inserter(joined.parts));
      } else if (part->kind != Claim::Kind::kNonNegative || !part->size.constant()) {
        joined.parts.push_back(std::move(*part));
      } else if ((part->size.constant_part() >= 0) != both) {
        return std::move(*part);
      }
    }
    if (joined.parts.empty()) return NonNegative(both ? 0 : -1);
    return joined.parts.size() == 1 ? std::move(joined.parts[0]) : std::move(joined);
  }

  // That the first branch holds if `test` does, and else the second.
  Claim Choice(const Node& test, Pair&& branches) {
    auto& [yes, no] = branches;
    // With one branch certain, this is how && and || are written when they guard a read.
    if (yes.kind == Claim::Kind::kNonNegative && yes.size.constant() >= 0) {
      return Joined(false, {Read(test, true), std::move(no)});
    }
    if (no.kind == Claim::Kind::kNonNegative && no.size.constant() >= 0) {
      return Joined(false, {Read(test, false), std::move(yes)});
    }
    return Joined(false, {Where(test, true, std::move(yes)), Where(test, false, std::move(no))});
  }

  Claim Where(const Node& test, bool value, Claim branch) {
    if (branch.kind == Claim::Kind::kNonNegative && branch.size.constant()) return branch;
    return Joined(true, {Read(test, value), std::move(branch)});
  }

  // A test that chooses is read once for each branch, so nested ones could multiply.
  int parts_left_ = 2000;
};

}  // namespace

Claim Claim::Of(const Node& test, bool value) { return ClaimReader().Read(test, value); }

bool Claim::IsRefutedBy(const Facts& facts) const {
  if (kind == Kind::kNonNegative) return facts.ProvesLess(size, 0);
  const auto is_refuted = [&](const Claim& part) { return part.IsRefutedBy(facts); };
  return kind == Kind::kAny ? std::ranges::all_of(parts, is_refuted)
                            : std::ranges::any_of(parts, is_refuted);
}

bool Claim::Mentions(VarId index) const {
  return size.Mentions(index) ||
         std::ranges::any_of(parts, [&](const Claim& part) { return part.Mentions(index); });
}

Size Claim::Certain() const {
  if (parts.empty()) return kind == Kind::kUnknown ? -1 : size;
  std::vector<Size> sizes(parts.size());
  std::ranges::transform(parts, sizes.begin(), &Claim::Certain);
  return Combine(kind == Kind::kAll ? Atom::Kind::kMin : Atom::Kind::kMax, sizes);
}

}  // namespace sketchsat
