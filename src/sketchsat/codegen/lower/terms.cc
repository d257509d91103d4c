#include "sketchsat/codegen/lower/terms.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace sketchsat::ir {
namespace {

struct Binder {
  const Node* lambda = nullptr;
  int loops = 0;  // around it
  bool used = false;
};

void FindRepeated(const Node& term, int loops, absl::flat_hash_map<VarId, Binder>& binders,
                  absl::flat_hash_set<const Node*>& repeated) {
  if (term.op == Op::kLambda) binders[term.var] = {&term, loops};
  if (term.op == Op::kVar) {
    Binder& binder = binders[term.var];
    if (std::exchange(binder.used, true) || binder.loops != loops) repeated.insert(binder.lambda);
  }
  for (const Term& arg : term.args) {
    const bool enters = IsIndexLoop(term.op) && arg->op == Op::kLambda;
    FindRepeated(*arg, loops + (enters ? 1 : 0), binders, repeated);
  }
}

}  // namespace

bool IsRead(const Node& term) {
  return term.op == Op::kVar || term.op == Op::kInput || IsPathStep(term.op);
}

std::string NameOfCopy(Term store) {
  Term term = std::move(store);
  while (!term->args.empty() && !IsPathStep(term->op) && !IsArithmetic(term->op)) {
    term = Term(term->args.back());
  }
  return RootOf(term)->op == Op::kInput ? RootOf(term)->name + "_packed" : term->name;
}

absl::flat_hash_set<const Node*> RepeatedBinders(const Term& term) {
  absl::flat_hash_map<VarId, Binder> binders;
  absl::flat_hash_set<const Node*> repeated;
  FindRepeated(*term, 0, binders, repeated);
  return repeated;
}

}  // namespace sketchsat::ir
