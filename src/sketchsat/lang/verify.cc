#include "sketchsat/lang/verify.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/lang/extern.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"

namespace sketchsat {
namespace {

// How many lambdas the argument with this number must start with.
int BindersAt(const Node& node, size_t argument) {
  if (IsLoop(node.op) && IsOverArrays(node.op)) {
    return argument > 0 ? 0 : node.op == Op::kMap ? 1 : 2;
  }
  if (argument + 1 < node.args.size() || (node.op != Op::kLet && !BindsIndex(node.op))) return 0;
  return node.op == Op::kFold ? 2 : 1;
}

// Whether the primitive of an arithmetic op takes this scalar. The first word of its type says.
bool TakesScalar(const Head& head, Scalar scalar) {
  if (head.op == Op::kCast) return true;
  const std::string_view type = PrimitiveOf(head).type;
  if (IsHalf(scalar)) return type.starts_with("?s");
  if (type.starts_with("?f")) return IsFloat(scalar);
  if (type.starts_with("?i")) return IsInteger(scalar);
  return type.starts_with("?s") || type.starts_with("bool") == (scalar == Scalar::kBool);
}

bool ViewFits(const Node& view) {
  const auto is_deep_enough = [&](const Term& array, int more) {
    return array->type.rank() >= view.axis + more;
  };
  const Term& first = view.args.front();
  const Term& last = view.args.back();
  if (!is_deep_enough(last, view.op == Op::kJoin || view.op == Op::kTranspose ? 2 : 1))
    return false;
  if (view.op == Op::kUnzip) return last->type.Below(view.axis + 1).is_pair();
  if (view.op == Op::kPadCst) return first->type == last->type.element();
  if (!is_deep_enough(first, 1)) return false;
  for (int depth = 0; depth < view.axis; ++depth) {
    if (first->type.Below(depth).length() != last->type.Below(depth).length()) return false;
  }
  const Type& xs = first->type.Below(view.axis);
  const Type& ys = last->type.Below(view.axis);
  return view.op == Op::kConcat ? xs.element() == ys.element() : xs.length() == ys.length();
}

bool IsPosition(const Type& type) { return type.is_scalar() && IsInteger(type.scalar()); }

// Of a kScatter or a kReduceByIndex.
bool KeysFit(const Node& node) {
  const std::span<const Term> arrays = std::span(node.args).last(3);
  if (!std::ranges::all_of(arrays, [](const Term& x) { return x->type.is_array(); })) return false;
  const Type& entry = arrays[0]->type.element();
  const Type& value = arrays[2]->type.element();
  return IsPosition(arrays[1]->type.element()) &&
         arrays[1]->type.length() == arrays[2]->type.length() &&
         (node.op == Op::kScatter
              ? entry == value
              : node.args[0]->type == Type::Function(entry, Type::Function(value, entry)));
}

// Whether the types of the arguments suit the op and each other.
bool ArgumentsFit(const Node& node) {
  const auto type = [&](size_t i) -> const Type& { return node.args[i]->type; };
  const auto all_alike = [&] {
    return std::ranges::all_of(node.args, [&](const Term& arg) { return arg->type == type(0); });
  };
  if (IsView(node.op)) return ViewFits(node);
  if (IsArithmetic(node.op)) {
    return node.type.is_scalar() && type(0).is_scalar() && all_alike() &&
           TakesScalar(node, type(0).scalar());
  }
  if (BindsIndex(node.op) && node.args.back()->type.argument() != Scalar::kI64) return false;
  switch (node.op) {
    case Op::kLiteral:
      return node.type.is_scalar();
    case Op::kApply:
      return type(0).is_function() && type(0).argument() == type(1);
    case Op::kLet:
      return type(1).argument() == type(0);
    case Op::kArray:
      return !node.args.empty() && all_alike();
    case Op::kFst:
    case Op::kSnd:
      return type(0).is_pair();
    case Op::kIf:
      return type(0) == Scalar::kBool && type(1) == type(2);
    case Op::kMap:
      return type(1).is_array() && type(0).argument() == type(1).element();
    case Op::kLookup:
      return type(0).is_array() && IsPosition(type(1));
    case Op::kGather:
      return type(0).is_array() && IsPosition(type(0).element()) && type(1).is_array();
    case Op::kReduceByIndex:
    case Op::kScatter:
      return KeysFit(node);
    case Op::kUpdate:
      return type(0).is_array() && type(0).element() == type(1);
    case Op::kCall:
      return node.callee && node.args.size() == ArgumentsOfCall(*node.callee) &&
             type(1) == Scalar::kBool;
    case Op::kPick:
      return IsPosition(type(0));
    case Op::kReduce:
    case Op::kScan:
      return type(2).is_array() &&
             type(0) == Type::Function(type(1), Type::Function(type(2).element(), type(1)));
    case Op::kGenerate:
      return type(0).result().rank() >= node.axis;
    case Op::kTiles:
      return type(0).result().rank() > node.axis &&
             type(0).result().Below(node.axis).length() == node.step();
    case Op::kFold:
      return type(1).result() == Type::Function(type(0), type(0));
    default:
      return true;
  }
}

class Verifier {
 public:
  explicit Verifier(bool in_index_form) : in_index_form_(in_index_form) {}

  absl::Status Run(const Term& term) {
    return Catching([&] {
             Visit(term, nullptr, 0);
             return true;
           })
        .status();
  }

 private:
  struct Variable {
    Type type;
    bool is_index = false;
  };

  // `binders` is the number of lambdas that `parent` needs here.
  void Visit(const Term& term, const Node* parent, int binders) {
    Expect(term != nullptr, "an argument is null");
    const Node& node = *term;
    trail_.push_back(node.op);
    Expect(binders == 0 || node.op == Op::kLambda, "a lambda must stand here");
    CheckHead(node);
    if (node.op == Op::kLambda) {
      Expect(node.type.is_function(), "a lambda must have a function's type");
      const Variable variable = {node.type.argument(), binders > 0 && BindsIndex(parent->op)};
      Expect(scope_.try_emplace(node.var, variable).second, "a binder around it has its number");
      Visit(node.args[0], &node, std::max(binders - 1, 0));
      scope_.erase(node.var);
    } else {
      for (size_t i = 0; i < node.args.size(); ++i) Visit(node.args[i], &node, BindersAt(node, i));
    }
    CheckNames(node);
    CheckType(node);
    if (in_index_form_) CheckIndexForm(term, parent, binders);
    trail_.pop_back();
  }

  void CheckHead(const Node& node) const {
    const op_table::Row& row = op_table::RowOf(node.op);
    Expect(row.arguments == op_table::kAnyNumber || std::ssize(node.args) == row.arguments,
           "it has the wrong number of arguments");
    Expect(std::ssize(node.sizes) == row.sizes, "it has the wrong number of sizes");
    const bool has_axis =
        node.op == Op::kGenerate || node.op == Op::kTiles || IsResultView(node.op);
    Expect(node.axis == 0 || (node.axis > 0 && has_axis), "it cannot have this axis");
    Expect(node.op != Op::kHole, "only a pattern has holes");
    Expect(IsLoop(node.op) || (node.loop.kind == LoopKind::kPlain && !node.loop.associative),
           "it has the marks of a loop");
    Expect(node.op == Op::kStore || node.space == Space::kMemory, "it has the space of a store");
    Expect(node.op == Op::kLet || !node.binds_operand, "it has the mark of a let");
    const bool takes_index = node.op == Op::kSize || node.op == Op::kAt || node.op == Op::kUpdate ||
                             IsIndexLoop(node.op);
    for (const Size& size : node.sizes) CheckSize(size, takes_index && &size == &node.sizes.back());
    CheckLengths(node.type);
  }

  void CheckSize(const Size& size, bool may_have_index) const {
    Expect(!size.overflowed(), "a size has overflowed");
    size.ForEachLeaf([&](const Atom& leaf) {
      Expect(leaf.kind != Atom::Kind::kUnknown, "a size holds an unknown");
      if (leaf.kind != Atom::Kind::kIndex) return;
      Expect(may_have_index, "a length depends on a loop index");
      const auto variable = scope_.find(leaf.id);
      Expect(variable != scope_.end() && variable->second.is_index,
             "no loop around it binds an index that it uses");
    });
  }

  void CheckLengths(const Type& type) const {
    if (type.is_scalar()) return;
    Expect(type.kind() != Type::Kind::kUnknown, "its type holds an unknown");
    type.is_array() ? CheckSize(type.length(), false) : CheckLengths(type.second());
    CheckLengths(type.first());
  }

  void CheckNames(const Node& node) {
    if (node.op == Op::kInput) {
      ExpectType(node, inputs_.try_emplace(node.name, node.type).first->second);
    } else if (node.op == Op::kVar) {
      const auto variable = scope_.find(node.var);
      Expect(variable != scope_.end(), "nothing binds it");
      Expect(!variable->second.is_index, "a loop index must be used as a size");
      ExpectType(node, variable->second.type);
    }
  }

  void CheckType(const Node& node) const {
    if (!ArgumentsFit(node)) {
      std::string types;
      for (const Term& arg : node.args) absl::StrAppend(&types, "\n  ", arg->type.ToString());
      Object("its arguments cannot have the types" + types);
    }
    ExpectType(node, MakeTyped(node, node.args)->type);
  }

  void CheckIndexForm(const Term& term, const Node* parent, int binders) const {
    const Op op = term->op;
    Expect(!IsOverArrays(op), "index form has only loops over indices");
    Expect(op != Op::kLambda || binders > 0, "in index form only a loop or a let has a lambda");
    Expect(!IsPathStep(op) || IsPath(term), "index form reads only by paths");
    Expect(!IsView(op) || op == Op::kAt || IsResultView(op), "index form has no such view");
    Expect(op != Op::kStore || (parent != nullptr && parent->op == Op::kLet),
           "in index form a store is the value of a let");
  }

  void ExpectType(const Node& node, const Type& type) const {
    if (node.type == type) return;
    Object(absl::StrCat("its type is ", node.type.ToString(), ", but must be ", type.ToString()));
  }

  void Expect(bool holds, const char* otherwise) const {
    if (!holds) Object(otherwise);
  }

  [[noreturn]] void Object(const std::string& fault) const {
    std::string message = "ill-formed term at ";
    for (const Op& op : trail_)
      message.append(&op == trail_.data() ? "" : " > ").append(OpName(op));
    throw Failure(absl::InternalError(message + ": " + fault));
  }

  bool in_index_form_;
  std::vector<Op> trail_;  // from the root to the node in hand
  absl::flat_hash_map<VarId, Variable> scope_;
  absl::flat_hash_map<std::string, Type> inputs_;
};

}  // namespace

absl::Status Verify(const Term& term) { return Verifier(false).Run(term); }
absl::Status VerifyIndexForm(const Term& term) { return Verifier(true).Run(term); }

}  // namespace sketchsat
