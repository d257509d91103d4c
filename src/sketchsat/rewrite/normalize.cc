#include "sketchsat/rewrite/normalize.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

Term Reduce(const Term& term, Fresh& fresh);

// Leaves a function that is no lambda as it is, since it is about to be applied.
Term ReduceHead(const Term& term, Fresh& fresh) {
  if (term->op != Op::kApply) {
    return MapArgs(term, [&](const Term& arg) { return Reduce(arg, fresh); });
  }
  Term function = ReduceHead(term->args[0], fresh);
  Term argument = Reduce(term->args[1], fresh);
  if (function->op != Op::kLambda) {
    const bool same = function == term->args[0] && argument == term->args[1];
    return same ? term : WithArgs(term, {std::move(function), std::move(argument)});
  }
  Substitution substitution;
  substitution.values[function->var] = std::move(argument);
  return ReduceHead(Substitute(function->args[0], std::move(substitution), fresh), fresh);
}

Term Reduce(const Term& term, Fresh& fresh) {
  Term reduced = ReduceHead(term, fresh);
  if (!reduced->type.is_function() || reduced->op == Op::kLambda) return reduced;
  const Term variable = MakeVar(fresh(), reduced->type.argument());
  return MakeLambda(variable->var, variable->type,
                    Reduce(MakeOp(Op::kApply, {reduced, variable}), fresh));
}

class StrayVariables {
 public:
  StrayVariables(const Term& term, int32_t depth)
      : depth_(depth), fresh_(std::max(depth, term->last_var + 1)) {}

  Term Replace(const Term& term) {
    if (term->op == Op::kVar) {
      return IsBound(term->var, term->type) ? term : ZeroOf(term->type, fresh_);
    }
    const bool binds_index = std::exchange(in_index_loop_, BindsIndex(term->op));
    if (term->op == Op::kLambda) binders_[term->var] = {term->type.argument(), binds_index};
    Term result = MapArgs(term, [&](const Term& arg) {
      in_index_loop_ = BindsIndex(term->op);
      return Replace(arg);
    });
    if (term->op == Op::kLambda) binders_.erase(term->var);
    return ReplaceIndices(result);
  }

 private:
  struct Binder {
    Type type;
    bool is_index = false;
  };

  bool IsBound(VarId var, const Type& type) const {
    const auto binder = binders_.find(var);
    return binder == binders_.end() ? var < depth_ : binder->second.type == type;
  }

  bool IsIndex(VarId var) const {
    const auto binder = binders_.find(var);
    return binder == binders_.end() ? var < depth_ : binder->second.is_index;
  }

  Term ReplaceIndices(const Term& term) const {
    Head head = *term;
    for (Size& size : head.sizes) {
      size = size.Substitute([&](const Atom& leaf) -> std::optional<Size> {
        if (leaf.kind != Atom::Kind::kIndex || IsIndex(leaf.id)) return std::nullopt;
        return 0;
      });
    }
    return head.sizes == term->sizes ? term : MakeTerm(std::move(head), term->args);
  }

  int32_t depth_;
  Fresh fresh_;
  bool in_index_loop_ = false;  // whether the term being entered is an argument of one
  absl::flat_hash_map<VarId, Binder> binders_;
};

}  // namespace

Term Normalize(const Term& term, int32_t depth) {
  Fresh fresh(std::max(depth, term->last_var + 1));
  return Reduce(term, fresh);
}

Term ZeroStrayVariables(const Term& term, int32_t depth) {
  return StrayVariables(term, depth).Replace(term);
}

}  // namespace sketchsat
