#include "sketchsat/codegen/c/divisors.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

// With 2^(shift-1) < b <= 2^shift, the reciprocal is 2^(63+shift) / b, rounded up. It is too large
// by less than 1, so for a < 2^63 the product is too large by less than 1 / b, and the quotient is
// exact.
constexpr absl::string_view kInvert = R"(// Divides by multiplying. A divisor of 0 gives 0.
typedef struct {
  int64_t value;
  uint64_t reciprocal;
  int shift;
} divisor_i64;

static inline divisor_i64 invert_i64(int64_t b) {
  divisor_i64 by = {b, 0, b > 1 ? 64 - __builtin_clzll((uint64_t)b - 1) : 0};
#ifdef __SIZEOF_INT128__
  const __uint128_t one = (__uint128_t)1 << (63 + by.shift);
  if (b > 0) by.reciprocal = (uint64_t)((one - 1) / (uint64_t)b) + 1;
#endif
  return by;
}

// For a >= 0.
static inline int64_t quotient_i64(int64_t a, divisor_i64 by) {
#ifdef __SIZEOF_INT128__
  return (int64_t)((uint64_t)((__uint128_t)(2 * (uint64_t)a) * by.reciprocal >> 64) >> by.shift);
#else
  return by.value > 0 ? a / by.value : 0;
#endif
})";

struct Form {
  absl::string_view name;
  absl::string_view result;
  absl::string_view calls{};  // another form, unless it is the first
};

// The quotient and the remainder for each rounding. If a is negative, a ^ (a >> 63) is -a - 1.
constexpr Form kForms[][2] = {
    {{"quotient_i64", ""}, {"remainder_i64", "a - quotient_i64(a, by) * by.value"}},
    {{"floor_quotient_i64", "quotient_i64(a ^ (a >> 63), by) ^ (a >> 63)"},
     {"floor_remainder_i64",
      "(int64_t)((uint64_t)a - (uint64_t)floor_quotient_i64(a, by) * by.value)",
      "floor_quotient_i64"}},
    {{"truncated_quotient_i64", "a >= 0 ? quotient_i64(a, by) : a / by.value"},
     {"truncated_remainder_i64", "a - truncated_quotient_i64(a, by) * by.value",
      "truncated_quotient_i64"}},
};

// Defines the form's function, after those that it calls.
void UseForm(const Form& form, Helpers& helpers) {
  helpers.Use("quotient_i64", kInvert);
  for (const auto& forms : kForms) {
    for (const Form& other : forms) {
      if (other.name == form.calls) UseForm(other, helpers);
    }
  }
  helpers.Use(std::string(form.name), [&] {
    return absl::StrCat("static inline int64_t ", form.name,
                        "(int64_t a, divisor_i64 by) {\n  if (by.value <= 0) return 0;\n  return ",
                        form.result, ";\n}");
  });
}

bool IsAnyLoop(const Stmt& stmt) { return stmt.is(Stmt::Kind::kLoop); }

}  // namespace

Divisors::Divisors(const Function& function, Printer& printer)
    : facts_(function.facts), printer_(printer) {
  const auto add_in = [&](std::span<const Size> sizes) {
    for (const Size& size : sizes) {
      AnyAtom(size, [&](const Atom& atom) {
        const bool divides = atom.kind == Atom::Kind::kFloor || atom.kind == Atom::Kind::kMod;
        if (divides && atom.last_index >= 0) Add(atom.operands[1]);
        return false;
      });
    }
  };
  ForEachStmt(function.body, [&](const Stmt& loop) {
    if (!IsAnyLoop(loop) || AnyStmt(loop.body, IsAnyLoop)) return;
    ForEachStmt(loop.body, [&](const Stmt& stmt) {
      add_in(stmt.indices);
      if (!stmt.value) return;
      ForEachNode(stmt.value, [&](const ExprNode& node) {
        add_in(node.indices);
        const bool divides = node.op == Op::kDiv || node.op == Op::kRem;
        if (divides && node.args[1]->op == Op::kSize) Add(node.args[1]->indices[0]);
      });
    });
  });
}

void Divisors::Add(const Size& size) {
  if (size.constant() || size.last_index() >= 0 || HasAtom(size, Atom::Kind::kParam) ||
      std::ranges::count(divisors_, size, &Divisor::size) != 0 || !facts_.ProvesNonNegative(size)) {
    return;
  }
  const bool named = size.atom() != nullptr && size.atom()->is_leaf();
  divisors_.push_back({size, printer_.AddName(named ? "by_" + size.atom()->name : "by")});
}

std::optional<Code> Divisors::Divide(Printer::Rounding rounding, bool remainder,
                                     const Code& dividend, const Size& divisor) {
  const auto found = std::ranges::find(divisors_, divisor, &Divisor::size);
  if (found == divisors_.end()) return std::nullopt;
  found->used = true;
  const Form& form = kForms[static_cast<size_t>(rounding)][remainder ? 1 : 0];
  UseForm(form, printer_.helpers());
  return Call(form.name, {dividend.text, found->name});
}

void Divisors::PrintDeclarations() {
  for (const auto& [size, name, used] : divisors_) {
    if (!used) continue;
    printer_.Line(absl::StrCat("const divisor_i64 ", name, " = invert_i64(",
                               printer_.Index(size).text, ");"));
  }
}

}  // namespace sketchsat::ir
