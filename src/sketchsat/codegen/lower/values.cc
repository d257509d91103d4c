// Lowers what is read or computed: names, tables and scalars.

#include <algorithm>
#include <string>
#include <utility>

#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/lower/folds.h"
#include "sketchsat/codegen/lower/lowering.h"
#include "sketchsat/codegen/lower/terms.h"

namespace sketchsat::ir {
namespace {

// In a branch, an expression as low as this is repeated, so that the branch stays an expression.
constexpr int kRepeatedHeight = 4;

Place Hold(std::vector<Expr> values) {
  Place place;
  for (Expr& value : values) place.push_back({.value = std::move(value)});
  return place;
}

std::vector<Expr> Read(const Place& place) {
  std::vector<Expr> values;
  for (const Cell& cell : place) values.push_back(cell.Read());
  return values;
}

// Whether the block only names values, and cannot fail wherever it runs.
bool IsHarmless(const Block& block) {
  bool harmless = std::ranges::all_of(block, &Stmt::names_value);
  ForEachAccess(block, [&](const Access& access) { harmless &= access.indices.empty(); });
  return harmless;
}

}  // namespace

Expr Lowering::Name(Expr value, const std::string& name) {
  const bool fixed = value->op == Op::kLiteral || value->op == Op::kSize ||
                     (value->op == Op::kAt && value->indices.empty() && value->buffer->read_only());
  if (fixed) return value;
  if (IsCountedFromData(*value)) {
    return Operation(Op::kAdd, value->type, {Name(value->args[0], name), value->args[1]});
  }
  BufferRef buffer = MakeBuffer({.role = Role::kValue, .name = name, .scalar = value->type});
  Emit(Declare(buffer, std::move(value)));
  return Load(std::move(buffer));
}

void Lowering::BindValues(const Node& lambda, Values values, bool stores_follow) {
  for (Expr& value : values) {
    const bool may_repeat = branches_ > 0 && value->height <= kRepeatedHeight;
    if (stores_follow || (repeated_.contains(&lambda) && !may_repeat)) {
      value = Name(std::move(value), lambda.name);
    }
  }
  variables_[lambda.var] = {Hold(std::move(values))};
}

void Lowering::Bind(const Node& let) {
  const Term& value = let.args[0];
  if (!value->type.HasArray()) {
    BindValues(*let.args[1], Evaluate(value), let.type.HasArray());
    return;
  }
  if (const auto found = takeovers_.find(&let); found != takeovers_.end()) {
    return BindOver(let, std::vector(found->second));
  }
  const Term& root = RootOf(value);
  const bool lasts =
      root->op == Op::kInput || (root->op == Op::kVar && !variables_.at(root->var).changes);
  Place place = lasts || IsTable(*root) ? Locate(value) : Materialize(value, let.name);
  variables_[let.bound()] = {std::move(place)};
}

Place Lowering::Materialize(const Term& term, std::string name) {
  if (std::optional<Place> last = FoldAside(term)) return *std::move(last);
  Buffer model{.name = std::move(name), .place = term->place};
  if (term->op == Op::kStore) {
    model.role = Role::kStored;
    model.space = term->space;
    if (model.name.empty()) model.name = NameOfCopy(term);
  } else if (term->op == Op::kFold && HasLocalAccumulator(*term)) {
    model.role = Role::kAccumulator;
  }
  Place place = Allocate(term->type, std::move(model));
  Write(term, place);
  return place;
}

Place Lowering::Table(const Term& term) {
  for (const auto& [other, place] : tables_) {
    if (AlphaEqual(other, term)) return place;
  }
  Leaf leaf = Leaves(term->type)[0];
  Buffer table{.role = Role::kTable, .scalar = leaf.scalar, .shape = std::move(leaf.shape)};
  Walk(term, [&](const Term& part) {
    if (part->op != Op::kArray) table.elements.push_back(Evaluate(part)[0]);
    return part->op == Op::kArray;
  });
  tables_.emplace_back(term, Place{WholeBuffer(MakeBuffer(std::move(table)), fresh_)});
  return tables_.back().second;
}

Place Lowering::Locate(const Term& term) {
  switch (term->op) {
    case Op::kVar:
      return variables_.at(term->var).place;
    case Op::kInput:
      return inputs_.at(term->name);
    case Op::kAt:
      return At(Locate(term->args[0]), 0, Current(term->sizes[0]));
    case Op::kFst:
      return First(Locate(term->args[0]), term->args[0]->type);
    case Op::kSnd:
      return Second(Locate(term->args[0]), term->args[0]->type);
    default:
      if (!term->type.HasArray()) return Hold(Evaluate(term));
      return IsTable(*term) ? Table(term) : Materialize(term, "");
  }
}

Lowering::Values Lowering::Evaluate(const Term& term) {
  if (IsRead(*term)) return Read(Locate(term));
  switch (term->op) {
    case Op::kLiteral:
      return {Literal(term->type.scalar(), term->real, term->integer)};
    case Op::kSize:
      return {SizeValue(Current(term->sizes[0]))};
    case Op::kLet:
      Bind(*term);
      return Evaluate(term->body());
    case Op::kIf:
      return EvaluateIf(*term);
    case Op::kPick:
      return EvaluatePick(*term);
    case Op::kCall: {
      const Place result = Allocate(term->type, {.role = Role::kAccumulator, .name = "result"});
      WriteCall(term, result);
      return Read(result);
    }
    case Op::kFold:
      // The sums of a product for tensor cores have to stay a loop to be recognised.
      return Unrolls(*term) && (loops_.empty() || loops_.back()->loop.kind != LoopKind::kFragment)
                 ? EvaluateUnrolled(*term)
                 : EvaluateFold(*term);
    default:
      break;
  }
  Values args;
  for (const Term& arg : term->args) {
    for (Expr& value : Evaluate(arg)) args.push_back(std::move(value));
  }
  if (!IsArithmetic(term->op)) return args;
  return {CutIfTall(Operation(term->op, term->type.scalar(), std::move(args)))};
}

Expr Lowering::CutIfTall(const Expr& value) {
  return value->height > kMaxHeight ? Name(value, "") : value;
}

Lowering::Values Lowering::EvaluateIf(const Node& term) {
  Expr condition = Evaluate(term.args[0])[0];
  if (condition->op == Op::kLiteral) return Evaluate(term.args[condition->integer != 0 ? 1 : 2]);
  Values yes;
  Values no;
  ++branches_;
  Block then = Collect([&] { yes = Evaluate(term.args[1]); });
  Block otherwise = Collect([&] { no = Evaluate(term.args[2]); });
  --branches_;
  if (IsHarmless(then) && IsHarmless(otherwise)) {
    EmitAll(std::move(then));
    EmitAll(std::move(otherwise));
    if (yes.size() > 1 && !AsNonNegative(condition)) condition = Name(condition, "");
    for (size_t i = 0; i < yes.size(); ++i) {
      yes[i] = CutIfTall(Operation(Op::kIf, yes[i]->type, {condition, yes[i], no[i]}));
    }
    return yes;
  }
  const Place result = Allocate(term.type, {.role = Role::kAccumulator, .name = "choice"});
  for (size_t i = 0; i < result.size(); ++i) {
    then.push_back(Store(result[i].buffer, {}, yes[i]));
    otherwise.push_back(Store(result[i].buffer, {}, no[i]));
  }
  Emit(If(condition, std::move(then), std::move(otherwise)));
  return Read(result);
}

Position Lowering::PositionOf(const Node& pick) {
  return {Evaluate(pick.args[0])[0], SizeValue(pick.span() - 1)};
}

Lowering::Values Lowering::EvaluatePick(const Node& pick) {
  const Position position = PositionOf(pick);
  Values values;
  if (position.value->op == Op::kSize) {
    unrolled_.emplace_back(pick.bound(), Min(Max(position.value->indices[0], 0), pick.span() - 1));
    values = Evaluate(pick.body());
    unrolled_.pop_back();
    return values;
  }
  Block body = Collect([&] { values = Evaluate(pick.body()); });
  if (std::ranges::all_of(body, &Stmt::names_value)) {
    for (Stmt& stmt : body)
      Emit(Declare(stmt.buffer, WithPosition(stmt.value, pick.bound(), position)));
    for (Expr& value : values) value = CutIfTall(WithPosition(value, pick.bound(), position));
    return values;
  }
  const Place result = Allocate(pick.type, {.role = Role::kAccumulator, .name = "picked"});
  for (size_t i = 0; i < result.size(); ++i) body.push_back(Store(result[i].buffer, {}, values[i]));
  Emit(Pick(pick.bound(), pick.span(), position.Clamped(), std::move(body)));
  return Read(result);
}

Expr Lowering::EvaluateByHalves(const Node& fold) {
  const Node& body = *fold.body();
  Expr start = Evaluate(fold.args[0])[0];
  Values parts;
  for (int64_t step = 0; step < fold.count().constant_part(); ++step) {
    unrolled_.emplace_back(fold.bound(), step);
    parts.push_back(Evaluate(body.args[1])[0]);
    unrolled_.pop_back();
  }
  if (parts.empty()) return start;
  return Operation(body.op, start->type, {start, CombinedByHalves(body.op, std::move(parts))});
}

Lowering::Values Lowering::EvaluateUnrolled(const Node& fold) {
  if (CombinesPartialResults(fold)) return {EvaluateByHalves(fold)};
  Values values = Evaluate(fold.args[0]);
  for (int64_t step = 0; step < fold.count().constant_part(); ++step) {
    BindValues(*fold.args[1]->args[0], std::move(values), false);
    unrolled_.emplace_back(fold.bound(), step);
    values = Evaluate(fold.body());
    unrolled_.pop_back();
  }
  return values;
}

Lowering::Values Lowering::EvaluateFold(const Node& fold) {
  Values start = Evaluate(fold.args[0]);
  const Place state = Allocate(fold.type, {.role = Role::kAccumulator});
  Assign(std::move(start), state);
  EmitSteps(fold, state, state);
  return Read(state);
}

}  // namespace sketchsat::ir
