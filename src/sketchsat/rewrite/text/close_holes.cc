#include "sketchsat/rewrite/text/close_holes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

struct Binder {
  std::string name;
  Term variable;  // a kVar or, for a loop index, a kSize
  VarId var;
};

// Rebuilds terms from the outside in, knowing the named binders around each hole.
class HoleVisitor {
 public:
  // Gets a hole, the whole call of which it is the head, and the binders, outermost first.
  using Visit =
      absl::FunctionRef<Term(const Term& hole, const Term& call, std::span<const Binder>)>;

  static Term Run(const Term& term, Visit visit) { return HoleVisitor(visit).Enter(term, term); }

 private:
  explicit HoleVisitor(Visit visit) : visit_(visit) {}

  Term Enter(const Term& term, const Term& call, bool binds_index = false) {
    if (term->op == Op::kHole) return visit_(term, call, scope_);
    const std::vector<Binder> outer = scope_;
    if (term->op == Op::kLambda && !term->name.empty()) {
      std::erase_if(scope_, [&](const Binder& binder) { return binder.name == term->name; });
      scope_.push_back({term->name,
                        binds_index ? MakeSize(Size::Index(term->var))
                                    : MakeVar(term->var, term->type.argument()),
                        term->var});
    }
    Term result = MapArgs(term, [&](const Term& arg) {
      const bool is_callee = term->op == Op::kApply && &arg == term->args.data();
      return Enter(arg, is_callee ? call : arg, BindsIndex(term->op));
    });
    scope_ = outer;
    return result;
  }

  Visit visit_;
  std::vector<Binder> scope_;
};

const Binder* FindBinder(std::span<const Binder> scope, const Binder& like) {
  const auto found = std::ranges::find_if(scope, [&](const Binder& binder) {
    return binder.name == like.name && binder.variable->op == like.variable->op &&
           binder.variable->type == like.variable->type;
  });
  return found == scope.end() ? nullptr : &*found;
}

}  // namespace

TypedRule CloseHoles(TypedRule rule) {
  std::map<std::string, std::vector<Binder>> shared;
  const auto intersect = [&](const Term& hole, const Term& call, std::span<const Binder> scope) {
    const auto [entry, is_first] = shared.try_emplace(hole->name, scope.begin(), scope.end());
    std::erase_if(entry->second, [&, is_first = is_first](const Binder& binder) {
      // A variable that the hole is given in its arguments reaches it that way alone.
      return is_first ? Mentions(call, binder.var) : FindBinder(scope, binder) == nullptr;
    });
    return hole;
  };
  HoleVisitor::Run(rule.left, intersect);
  HoleVisitor::Run(rule.right, intersect);
  for (const Premise& premise : rule.premises) {
    for (const Term& argument : premise.arguments) HoleVisitor::Run(argument, intersect);
  }

  const auto closed_type = [&](const std::string& name, Type type) {
    const std::vector<Binder>& binders = shared[name];
    for (size_t i = binders.size(); i-- > 0;) {
      type = Type::Function(binders[i].variable->type, std::move(type));
    }
    return type;
  };
  const auto close = [&](const Term& hole, const Term& /*call*/, std::span<const Binder> scope) {
    Head head = *hole;
    head.type = closed_type(hole->name, hole->type);
    Term closed = MakeTerm(std::move(head), {}, hole->place);
    for (const Binder& binder : shared[hole->name]) {
      closed = MakeOp(Op::kApply, {closed, FindBinder(scope, binder)->variable});
    }
    return closed;
  };
  rule.left = HoleVisitor::Run(rule.left, close);
  rule.right = HoleVisitor::Run(rule.right, close);
  for (Input& hole : rule.holes) hole.type = closed_type(hole.name, hole.type);
  return rule;
}

}  // namespace sketchsat
