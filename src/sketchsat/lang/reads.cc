#include "sketchsat/lang/reads.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

constexpr int kCheapOperations = 2;
constexpr int kExpensive = 1000;

bool IsOrdinaryMap(const Node& node) {
  return node.op == Op::kGenerate && node.loop.kind == LoopKind::kPlain && !node.loop.auxiliary &&
         node.limit() == node.span();
}

bool ComparesSizes(const Term& term) {
  return term->op == Op::kSize || ((IsComparison(term->op) || IsLogical(term->op)) &&
                                   std::ranges::all_of(term->args, ComparesSizes));
}

// Whether all its elements are one literal or one variable, as those of a pad are.
bool IsUniform(const Term& term) {
  if (IsOrdinaryMap(*term)) return IsUniform(term->body());
  if (term->op == Op::kPair) return std::ranges::all_of(term->args, IsUniform);
  return term->op == Op::kLiteral || (IsPath(term) && term->op != Op::kAt);
}

// The operations that an element takes. The count stops once it is past kCheapOperations.
int Operations(const Term& term) {
  if (IsPath(term) || term->op == Op::kLiteral || ComparesSizes(term)) return 0;
  if (IsOrdinaryMap(*term)) return Operations(term->body());
  int count = 0;
  switch (term->op) {
    case Op::kPair:
    case Op::kLambda:
      break;
    case Op::kLet:
      if (term->args[0]->type.HasArray() || term->args[0]->op == Op::kStore) return kExpensive;
      break;
    case Op::kIf:
      // Branches that both read would double the code with each array that is fused.
      count = IsUniform(term->args[2]) ? 0 : kCheapOperations;
      break;
    default:
      const bool slow = IsLibraryCall(term->op) || term->op == Op::kDiv || term->op == Op::kRem;
      if (slow || !IsArithmetic(term->op)) return kExpensive;
      count = 1;
  }
  for (const Term& arg : term->args) {
    if (count <= kCheapOperations) count += Operations(arg);
  }
  return count;
}

int CompoundAtoms(const Size& size) {
  int count = 0;
  for (const Monomial& monomial : size.monomials()) {
    for (const auto& atom : monomial.factors) {
      count += atom->is_leaf() || atom->last_index < 0 ? 0 : 1;
      for (const Size& operand : atom->operands) count += CompoundAtoms(operand);
    }
  }
  return count;
}

class ReadFinder {
 public:
  ReadFinder(absl::FunctionRef<bool(const Term&)> wanted, std::optional<VarId> root)
      : wanted_(wanted), root_(root) {}

  void Visit(const Term& term, bool guarded) {
    if (root_ && (term->last_var < *root_ || !MayRead(*term, *root_))) return;
    if (IsPath(term)) {
      if (wanted_(term)) reads.push_back({term, LeadingIndices(term), loops_, tests_, guarded});
      return;
    }
    for (size_t i = 0; i < term->args.size(); ++i) {
      const bool repeats = BindsIndex(term->op) && i + 1 == term->args.size();
      const bool holds = term->op == Op::kIf && i == 1;
      if (repeats) loops_.push_back(term.get());
      if (holds) tests_.push_back(term->args[0].get());
      Visit(term->args[i], guarded || ((term->op == Op::kIf || term->op == Op::kCall) && i > 0));
      if (holds) tests_.pop_back();
      if (repeats) loops_.pop_back();
    }
  }

  std::vector<Read> reads;

 private:
  absl::FunctionRef<bool(const Term&)> wanted_;
  std::optional<VarId> root_;  // of all wanted paths, if it is known
  std::vector<const Node*> loops_;
  std::vector<const Node*> tests_;
};

bool IsRootedAt(const Term& term, VarId var) {
  const Term& root = RootOf(term);
  return root->op == Op::kVar && root->var == var;
}

}  // namespace

bool IsTable(const Node& term) {
  return term.op == Op::kArray && std::ranges::all_of(term.args, [](const Term& arg) {
           return arg->op == Op::kLiteral || IsTable(*arg);
         });
}

const Term& RootOf(const Term& term) {
  const Term* root = &term;
  while (IsPathStep((*root)->op)) root = (*root)->args.data();
  return *root;
}

bool IsPath(const Term& term) {
  const Term& root = RootOf(term);
  return root->op == Op::kVar || root->op == Op::kInput || IsTable(*root);
}

std::vector<Size> LeadingIndices(const Term& path) {
  std::vector<Size> indices;
  for (const Node* step = path.get(); IsPathStep(step->op); step = step->args[0].get()) {
    if (step->op == Op::kAt) {
      indices.push_back(step->sizes[0]);
    } else {
      indices.clear();
    }
  }
  std::ranges::reverse(indices);
  return indices;
}

bool IsCopy(const Term& term) {
  if (IsOrdinaryMap(*term)) return IsCopy(term->body());
  if (term->op == Op::kPair) return std::ranges::all_of(term->args, IsCopy);
  if (term->op == Op::kIf) {
    return ComparesSizes(term->args[0]) && IsCopy(term->args[1]) && IsUniform(term->args[2]);
  }
  return term->op == Op::kLiteral || term->op == Op::kSize || IsPath(term);
}

bool IsCheap(const Term& term) { return Operations(term) <= kCheapOperations; }

bool IsOvergrown(const Term& array) {
  constexpr int kMostNodes = 500;
  constexpr int kMostNestedTests = 12;
  constexpr int kMostAtoms = 24;
  if (!array->type.is_array() || IsPath(array)) return false;
  if (!IsCopy(array))
    return array->nodes > kMostNodes &&
           !Any(array, [](const Node& node) { return node.op == Op::kArray; });
  int tests = 0;
  return Any(array, [&](const Node& node) {
    tests += node.op == Op::kIf ? 1 : 0;
    return tests > kMostNestedTests ||
           (node.op == Op::kAt && CompoundAtoms(node.sizes[0]) > kMostAtoms);
  });
}

bool HasLoop(const Term& term) {
  return Any(term, [](const Node& node) { return IsLoop(node.op); });
}

bool HasUpdate(const Term& term) {
  return Any(term, [](const Node& node) { return node.op == Op::kUpdate; });
}

bool HasUpdateBesideScans(const Term& term) {
  return term->op == Op::kUpdate ||
         (!term->loop.scans && std::ranges::any_of(term->args, HasUpdateBesideScans));
}

std::vector<Read> FindReads(const Term& term, absl::FunctionRef<bool(const Term&)> wanted) {
  ReadFinder finder(wanted, std::nullopt);
  finder.Visit(term, false);
  return std::move(finder.reads);
}

std::vector<Read> FindReads(const Term& term, VarId root) {
  const auto wanted = [&](const Term& path) { return IsRootedAt(path, root); };
  ReadFinder finder(wanted, root);
  finder.Visit(term, false);
  return std::move(finder.reads);
}

Term MapReads(const Term& term, VarId root, absl::FunctionRef<Term(const Term&)> change) {
  if (term->last_var < root || !MayRead(*term, root)) return term;
  if (IsRootedAt(term, root)) return change(term);
  return MapArgs(term, [&](const Term& arg) { return MapReads(arg, root, change); });
}

Term ReplaceNode(const Term& term, const Node* old, const Term& replacement) {
  if (term.get() == old) return replacement;
  if (term->nodes <= old->nodes) return term;
  return MapArgs(term, [&](const Term& arg) { return ReplaceNode(arg, old, replacement); });
}

Term WithBody(const Term& binder, Term body) {
  std::vector<Term> args = binder->args;
  if (binder->op == Op::kFold) body = WithArgs(args.back()->args[0], {std::move(body)});
  args.back() = WithArgs(args.back(), {std::move(body)});
  return WithArgs(binder, std::move(args));
}

std::optional<Size> Margin(const Node& test) {
  if (!IsOrdering(test.op) || test.args[0]->op != Op::kSize || test.args[1]->op != Op::kSize) {
    return std::nullopt;
  }
  return Margin(test.op, test.args[0]->sizes[0], test.args[1]->sizes[0]);
}

void AssumeTrue(Facts& facts, const Node& test) {
  if (const std::optional<Size> margin = Margin(test)) facts.Assume(*margin);
  if (test.op != Op::kAnd) return;
  for (const Term& operand : test.args) AssumeTrue(facts, *operand);
}

Term WithLabel(const Term& term, std::string label) {
  Head head = *term;
  head.name = std::move(label);
  return MakeTerm(std::move(head), term->args, term->place);
}

}  // namespace sketchsat
