#include "sketchsat/frontend/elaborate/definitions.h"

#include <algorithm>
#include <array>
#include <utility>

// The search must see the adaptor for vectors before it is declared.
// clang-format off
#include <boost/graph/vector_as_graph.hpp>
#include <boost/graph/depth_first_search.hpp>
// clang-format on

#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"

namespace sketchsat::elaborate {
namespace {

using syntax::Def;
using syntax::Expr;

constexpr auto kForeignNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"sum", "write reduce(add, 0)"},
    {"product", "write reduce(mul, 1)"},
    {"foldl", "write reduceSeq(op, init, xs)"},
    {"cumsum", "write scan(add, 0)"},
    {"len", "name the size in the type, def f[n](xs: [n]f32), and use n"},
    {"length", "name the size in the type, def f[n](xs: [n]f32), and use n"},
    {"range", "write generate(n, \\i -> i)"},
    {"iota", "write generate(n, \\i -> i)"},
    {"flatten", "write join"},
    {"float", "write f32(x)"},
    {"double", "write f64(x)"},
    {"int", "write i32(x)"},
    {"not", "write !x"},
    {"pi", "write def pi = 3.141592653589793"},
    {"rsqrt", "write 1.0 / sqrt(x)"},
    {"ln", "write log(x)"},
});

struct Use {
  const Def* def;
  const Expr* name;
};

// Finds the defs that one def uses, and reports its names that mean nothing.
class NameChecker {
 public:
  NameChecker(const Definitions& definitions, const Def& def)
      : definitions_(definitions), def_(def) {
    if (def.sizes.size() + def.parameters.size() > limits::kParameters) {
      FailLimit(def.name.place, limits::kParameters, "sizes and parameters of a def");
    }
    for (const syntax::Name& size : def.sizes) Declare(size);
    for (const syntax::Parameter& parameter : def.parameters) {
      if (parameter.type) CheckType(*parameter.type);
      Declare(parameter.name);
    }
    if (def.result) CheckType(*def.result);
    Check(def.body);
  }

  std::vector<Use> uses;

 private:
  void Declare(const syntax::Name& name) {
    if (name.text != "_" && std::ranges::count(locals_, name.text) > 0) {
      Fail(name.place, Quoted(name.text) + " is declared twice in " + Quoted(def_.name.text),
           "give one of them another name");
    }
    locals_.push_back(name.text);
  }

  void DeclarePattern(const Expr& pattern) {
    if (pattern.kind == Expr::Kind::kName) locals_.push_back(pattern.text);
    for (const Expr& part : pattern.parts) DeclarePattern(part);
    if (locals_.size() > limits::kNamesInScope) {
      FailLimit(pattern.place, limits::kNamesInScope, "names in scope");
    }
  }

  void CheckType(const Expr& type) {
    if (type.kind == Expr::Kind::kArrayType) {
      in_type_ = true;
      Check(type.parts[0]);
      in_type_ = false;
      CheckType(type.parts[1]);
      return;
    }
    for (const Expr& part : type.parts) CheckType(part);
  }

  void CheckName(const Expr& name) {
    if (std::find(locals_.rbegin(), locals_.rend(), name.text) != locals_.rend()) return;
    if (const Def* def = definitions_.Find(name.text, &def_)) {
      uses.push_back({def, &name});
    } else if (!IsPredefined(name.text)) {
      if (!in_type_) definitions_.Unknown(name, locals_);
      Fail(name.place, "unknown size " + Quoted(name.text),
           "name it in brackets: def " + def_.name.text + "[" + name.text + "](...)");
    }
  }

  void Check(const Expr& expr) {
    if (expr.kind == Expr::Kind::kName) {
      CheckName(expr);
    } else if (expr.kind == Expr::Kind::kTyped) {
      Check(expr.parts[0]);
      CheckType(expr.parts[1]);
    } else if (expr.kind == Expr::Kind::kLambda || expr.kind == Expr::Kind::kLet) {
      if (expr.kind == Expr::Kind::kLet) Check(expr.parts[1]);
      const size_t outer = locals_.size();
      DeclarePattern(expr.parts[0]);
      Check(expr.parts.back());
      locals_.resize(outer);
    } else {
      for (const Expr& part : expr.parts) Check(part);
    }
  }

  const Definitions& definitions_;
  const Def& def_;
  std::vector<std::string_view> locals_;
  bool in_type_ = false;
};

// An edge that leads back to a def on the search's path is a recursion.
struct RecursionReporter : boost::default_dfs_visitor {
  template <typename Edge, typename Graph>
  void back_edge(const Edge& edge, const Graph& /*graph*/) const {
    const Expr& name = *std::ranges::find(uses[edge.first], &defs[edge.second], &Use::def)->name;
    Fail(name.place, Quoted(name.text) + " is used within itself, and there is no recursion",
         "repeat a step with reduceSeq, or give one of two defs another name");
  }

  std::span<const Def> defs;
  std::span<const std::vector<Use>> uses;
};

void CheckNoRecursion(std::span<const Def> defs, std::span<const std::vector<Use>> uses) {
  std::vector<std::vector<size_t>> graph(defs.size());
  for (size_t user = 0; user < defs.size(); ++user) {
    for (const Use& use : uses[user]) graph[user].push_back(use.def - defs.data());
  }
  std::vector<boost::default_color_type> colors(defs.size());
  boost::depth_first_search(graph, RecursionReporter{{}, defs, uses}, colors.data());
}

}  // namespace

bool IsLateName(std::string_view name) {
  const Primitive* primitive = FindPrimitive(name);
  return (primitive != nullptr && primitive->op > Op::kConcat) ||
         FindScalar(name) > Scalar::kBool || name == "reduceRange" || name == "commutative" ||
         name == "endless";
}

bool IsPredefined(std::string_view name) {
  return FindPrimitive(name) != nullptr || FindScalar(name) || name == "true" || name == "false" ||
         name == "inf" || name == "endless";
}

Definitions::Definitions(std::span<const Def> defs) : defs_(defs) {
  for (const Def& def : defs) {
    if (!by_name_.emplace(def.name.text, &def).second) {
      Fail(def.name.place, Quoted(def.name.text) + " is defined twice",
           "give one of them another name");
    }
  }
  std::vector<std::vector<Use>> uses;
  uses.reserve(defs.size());
  for (const Def& def : defs) uses.push_back(NameChecker(*this, def).uses);
  CheckNoRecursion(defs, uses);
}

const Def* Definitions::Find(std::string_view name, const Def* user) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return nullptr;
  if (found->second != user && IsLateName(name)) return found->second;
  return user == nullptr || found->second < user || !IsPredefined(name) ? found->second : nullptr;
}

void Definitions::Unknown(const Expr& name, std::vector<std::string_view> locals) const {
  for (const Def& def : defs_) locals.push_back(def.name.text);
  for (const Primitive& primitive : Primitives()) locals.push_back(primitive.name);
  locals.insert(locals.end(), {"true", "false", "inf", "f32", "f64", "i32", "i64"});
  std::string fix = DidYouMean(name.text, locals);
  for (const auto& [habit, spelling] : kForeignNames) {
    if (name.text == habit) fix = spelling;
  }
  Fail(name.place, "unknown name " + Quoted(name.text),
       fix.empty() ? "bind it with def or let, or make it a parameter" : fix);
}

}  // namespace sketchsat::elaborate
