// Names the value of a loop, for the messages of the rules in reshaping.h.

#include <string>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/loops/reshaping.h"

namespace sketchsat::loops {
namespace {

// The quoted name of what `var` stands for where `user` is; empty if it has none in `whole`.
std::string NameOfVariable(const Term& whole, VarId var, const Node& user) {
  std::string name;
  Walk(whole, [&](const Term& x) {
    const bool binds =
        (x->op == Op::kLet && x->bound() == var) || (x->op == Op::kFold && x->accumulator() == var);
    if (binds && Any(x->body(), [&](const Node& part) { return &part == &user; }))
      name = x->op == Op::kFold ? NameOfResult(whole, *x)
             : x->name.empty()  ? ""
                                : "`" + x->name + "`";
    return name.empty();
  });
  return name;
}

}  // namespace

std::string NameOfResult(const Term& whole, const Node& loop) {
  std::string name;
  Walk(whole, [&](const Term& let) {
    if (let->op != Op::kLet || let->name.empty()) return true;
    const Node* value = let->args[0].get();
    while (value != &loop && (value->op == Op::kLet || value->op == Op::kStore))
      value = value->args[0].get();
    if (value == &loop) name = let->name;
    return true;
  });
  if (name.empty() && loop.op == Op::kFold) {
    const Node& start = *RootOf(loop.args[0]);
    name = loop.args[1]->args[0]->name;
    if (name.empty() && start.op == Op::kInput) name = start.name;
    if (name.empty() && start.op == Op::kVar) {
      if (std::string outer = NameOfVariable(whole, start.var, loop); !outer.empty()) return outer;
    }
  }
  if (!name.empty()) return absl::StrCat("`", name, "`");
  return loop.op == Op::kFold ? "the accumulator" : "the result";
}

}  // namespace sketchsat::loops
