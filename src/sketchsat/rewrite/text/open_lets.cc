#include "sketchsat/rewrite/text/open_lets.h"

#include <utility>
#include <vector>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/text/element_holes.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat {
namespace {

// An opened element may match again, and so on down a whole pipeline, each time with more copies.
constexpr int64_t kGrowth = 4;
constexpr int64_t kMoreNodes = 2'000;

class LetOpener {
 public:
  LetOpener(const Term& term, std::span<const RuleInstance> rules)
      : rules_(rules), fresh_(term), room_(kGrowth * term->nodes + kMoreNodes) {}

  Opened Run(const Term& term) && {
    const Term unique = Substitute(term, {}, fresh_);
    const Term opened = Visit(unique);
    result_.term = opened == unique ? term : SimplifyIndices(opened);
    return std::move(result_);
  }

 private:
  Term Visit(Term term) {
    for (const RuleInstance& rule : rules_) {
      const Term& left = rule.rule->typed.left;
      result_.may_match |= IsHoleCall(*left);
      const Term lined_up = left->op == term->op ? LineUpArguments(left, term) : nullptr;
      if (!lined_up) continue;
      result_.may_match = true;
      const int64_t growth = lined_up->nodes - term->nodes;
      result_.is_whole &= growth <= room_;
      if (growth > room_) continue;
      room_ -= growth;
      term = lined_up;
    }
    if (term->op == Op::kLet && !term->binds_operand) values_[term->bound()] = term->args[0];
    return MapArgs(term, [&](const Term& arg) { return Visit(arg); });
  }

  // `term` with the operations of `pattern`, or null if opening lets does not give it those.
  Term LineUp(const Term& pattern, const Term& term) {
    if (IsHoleCall(*pattern)) return term;
    if (Term same = pattern->op == term->op ? LineUpArguments(pattern, term) : nullptr) return same;
    if (term->op == Op::kLet && !term->binds_operand && MayOpen(term->args[0])) {
      return LineUp(pattern, loops::InlineArray(term, fresh_));
    }
    const Term& root = RootOf(term);
    const auto value = root->op == Op::kVar ? values_.find(root->var) : values_.end();
    if (value == values_.end() || !MayOpen(value->second)) return nullptr;
    const Term copy = Substitute(value->second, {}, fresh_);
    return LineUp(pattern, InlineReads(term, root->var, copy, fresh_));
  }

  Term LineUpArguments(const Term& pattern, const Term& term) {
    if (pattern->args.size() != term->args.size()) return nullptr;
    const size_t count = term->args.size();
    const bool commutes = term->op == Op::kAdd || term->op == Op::kMul;
    for (size_t turn = 0; turn < (commutes ? 2 : 1); ++turn) {
      std::vector<Term> args;
      while (args.size() < count) {
        Term arg = LineUp(pattern->args[(args.size() + turn) % count], term->args[args.size()]);
        if (!arg) break;
        args.push_back(std::move(arg));
      }
      if (args.size() == count) return args == term->args ? term : WithArgs(term, std::move(args));
    }
    return nullptr;
  }

  bool MayOpen(const Term& value) {
    if (value->op == Op::kStore) return false;
    return value->type.is_array() ? IsSeparable(value, fresh_) : !value->type.is_pair();
  }

  std::span<const RuleInstance> rules_;
  Fresh fresh_;
  int64_t room_;
  absl::flat_hash_map<VarId, Term> values_;
  Opened result_;
};

}  // namespace

Opened OpenLets(const Term& term, std::span<const RuleInstance> rules) {
  return LetOpener(term, rules).Run(term);
}

}  // namespace sketchsat
