#include "sketchsat/search/strategies/arguments.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"

namespace sketchsat::strategies {
namespace {

using syntax::Expr;

Expr WithPieceNames(Expr loops, bool outer) {
  if (loops.kind == Expr::Kind::kArray) {
    for (Expr& loop : loops.parts) loop = WithPieceNames(std::move(loop), outer);
  } else {
    loops.text = (outer ? OuterName : InnerName)(NameIn(loops, "a loop"));
  }
  return loops;
}

// Anything but a list counts as one that has it again and again, so one size serves all loops.
Expr OfList(Expr call) {
  const std::string& function = call.parts[0].text;
  Expr& list = call.parts[1];
  if (function == "outer" || function == "inner")
    return WithPieceNames(std::move(list), function == "outer");
  if (function != "first" && function != "last" && function != "rest") return call;
  if (list.kind != Expr::Kind::kArray) return std::move(list);
  if (list.parts.empty()) Fail(list.place, "this list is too short");
  if (function != "rest") return std::move(function == "first" ? list.parts[0] : list.parts.back());
  list.parts.erase(list.parts.begin());
  return std::move(list);
}

class ArgumentSpeller {
 public:
  Expr Spell(const Argument& given, bool in_sketch) {
    const Argument& argument = given.Followed();
    const Expr& expr = *argument.expr;
    const Span& place = argument.place();
    const Level level(depth_, limits::kNesting, place, "levels in the argument of a step");
    if (++nodes_ > limits::kSketchNodes)
      FailLimit(place, limits::kSketchNodes, "nodes in the argument of a step");
    Expr spelled = {.kind = expr.kind, .text = expr.text, .place = place};
    for (size_t i = 0; i < expr.parts.size(); ++i)
      spelled.parts.push_back(Spell(argument.Part(i), in_sketch));
    const bool may_be_of_list = expr.kind == Expr::Kind::kCall && expr.parts.size() == 2 &&
                                (!in_sketch || argument.is_in_library());
    return may_be_of_list ? OfList(std::move(spelled)) : spelled;
  }

 private:
  int depth_ = 0;
  int64_t nodes_ = 0;
};

}  // namespace

// A frame's own arguments have been followed already.
const Argument& Argument::Followed() const {
  if (!frame || expr->kind != Expr::Kind::kName) return *this;
  const std::vector<syntax::Name>& parameters = frame->named->parameters;
  const auto found = std::ranges::find(parameters, expr->text, &syntax::Name::text);
  return found == parameters.end() ? *this : frame->arguments[found - parameters.begin()];
}

bool Argument::is_in_library() const { return frame && frame->is_in_library; }

const Span& Argument::place() const { return is_in_library() ? frame->place : expr->place; }

Expr Spelled(const Argument& argument) { return ArgumentSpeller().Spell(argument, false); }

Expr SpelledSketch(const Argument& argument) { return ArgumentSpeller().Spell(argument, true); }

const std::string& NameIn(const Expr& spelled, const char* what) {
  if (spelled.kind != Expr::Kind::kName)
    Fail(spelled.place, std::string("expected the name of ") + what);
  return spelled.text;
}

}  // namespace sketchsat::strategies
