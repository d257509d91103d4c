#include "sketchsat/codegen/lower/body.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/codegen/ir/lookups.h"
#include "sketchsat/codegen/lower/folds.h"
#include "sketchsat/codegen/lower/place.h"
#include "sketchsat/codegen/lower/terms.h"
#include "sketchsat/codegen/lower/updates.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat::ir {
namespace {

using Role = Buffer::Role;
using Values = std::vector<Expr>;

// Taller expressions are cut with a named value, for people and for compilers.
constexpr int kMaxHeight = 12;
// In a branch, one as low as this is repeated instead, so that the branch stays an expression.
constexpr int kRepeatedHeight = 4;
// The steps of a fold of more nodes than this are not written twice to spare a copy.
constexpr int64_t kMostNodesDoubled = 400;

// Whether the guard leaves a vector loop one: it can end early, but has no other way to skip lanes.
bool SkipsOnlyLastLanes(const Expr& guard, VarId lane) {
  if (!Mentions(guard, lane)) return true;
  const std::optional<std::vector<Size>> sizes = AsNonNegative(guard);
  return sizes && std::ranges::all_of(*sizes, [&](const Size& size) {
           const std::optional<Size::Linear> linear = size.LinearIn(lane);
           return linear && linear->coefficient.constant().value_or(1) <= 0;
         });
}

// Write puts a term in a place, Evaluate gives the scalars of a term without arrays, and Locate
// finds a term that is to be read. All three append to the current block.
class Lowering {
 public:
  Lowering(const Term& term, Function& function)
      : fresh_(term),
        repeated_(RepeatedBinders(term)),
        block_(&function.body),
        copying_updates_(function.copying_updates) {
    Place result;
    for (const BufferRef& buffer : function.arguments) {
      if (!buffer) continue;
      Place& place = buffer->role == Role::kResult ? result : inputs_[buffer->name];
      place.push_back(WholeBuffer(buffer, fresh_));
    }
    Write(term, result);
    function.next_var = fresh_();
  }

 private:
  struct Binding {
    Place place;
    bool changes = false;  // an accumulator's elements do
  };

  void Emit(Stmt stmt) { block_->push_back(std::move(stmt)); }

  Block Collect(absl::FunctionRef<void()> fill) {
    Block block;
    Block* const outer = std::exchange(block_, &block);
    fill();
    block_ = outer;
    return block;
  }

  void EmitIf(const Expr& condition, absl::FunctionRef<void()> fill) {
    if (condition->op != Op::kLiteral) {
      Emit(If(condition, Collect(fill)));
    } else if (condition->integer != 0) {
      fill();
    }
  }

  // `size` in the current steps of the unrolled folds, and of the picks by a size.
  Size Current(Size size) const {
    for (const auto& [var, step] : unrolled_) size = size.Substitute(var, step);
    return size;
  }

  void EmitLoop(const Node& term, LoopInfo info, VarId var, absl::FunctionRef<void()> fill) {
    const VarId outer_lane = std::exchange(lane_, info.kind == LoopKind::kVec ? var : lane_);
    loops_.push_back(&term);
    Stmt loop = For({.var = var,
                     .end = Current(term.count()),
                     .trips = term.trips(),
                     .info = info,
                     .ordered = term.op == Op::kFold},
                    Collect(fill));
    loops_.pop_back();
    lane_ = outer_lane;
    loop.place = term.place;
    Emit(std::move(loop));
  }

  Expr Name(Expr value, const std::string& name) {
    const bool fixed =
        value->op == Op::kLiteral || value->op == Op::kSize ||
        (value->op == Op::kAt && value->indices.empty() && value->buffer->read_only());
    if (fixed) return value;
    BufferRef buffer = MakeBuffer({.role = Role::kValue, .name = name, .scalar = value->type});
    Emit(Declare(buffer, std::move(value)));
    return Load(std::move(buffer));
  }

  // Declares a buffer like `model` for each leaf of `type`.
  Place Allocate(const Type& type, Buffer model) {
    Place place;
    for (Leaf& leaf : Leaves(type)) {
      model.scalar = leaf.scalar;
      model.shape = std::move(leaf.shape);
      place.push_back(WholeBuffer(MakeBuffer(model), fresh_));
      Emit(Declare(place.back().buffer));
    }
    return place;
  }

  static Place Hold(Values values) {
    Place place;
    for (Expr& value : values) place.push_back({.value = std::move(value)});
    return place;
  }

  static Values Read(const Place& place) {
    Values values;
    for (const Cell& cell : place) values.push_back(cell.Read());
    return values;
  }

  // Binds scalars. They stay expressions, unless that would repeat work or `stores_follow` that
  // could change what they read.
  void BindValues(const Node& lambda, Values values, bool stores_follow) {
    for (Expr& value : values) {
      const bool may_repeat = branches_ > 0 && value->height <= kRepeatedHeight;
      if (stores_follow || (repeated_.contains(&lambda) && !may_repeat)) {
        value = Name(std::move(value), lambda.name);
      }
    }
    variables_[lambda.var] = {Hold(std::move(values))};
  }

  void Bind(const Node& let) {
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

  Place Materialize(const Term& term, std::string name) {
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

  Place Table(const Term& term) {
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

  Place Locate(const Term& term) {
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

  Values Evaluate(const Term& term) {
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
      case Op::kFold:
        return Unrolls(*term) ? EvaluateUnrolled(*term) : EvaluateFold(*term);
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

  Expr CutIfTall(const Expr& value) { return value->height > kMaxHeight ? Name(value, "") : value; }

  // Whether the block only names values, and cannot fail wherever it runs.
  static bool IsHarmless(const Block& block) {
    bool harmless = std::ranges::all_of(
        block, [](const Stmt& stmt) { return stmt.is(Stmt::Kind::kDeclare) && stmt.value; });
    ForEachAccess(block, [&](const Access& access) { harmless &= access.indices.empty(); });
    return harmless;
  }

  Values EvaluateIf(const Node& term) {
    Expr condition = Evaluate(term.args[0])[0];
    if (condition->op == Op::kLiteral) return Evaluate(term.args[condition->integer != 0 ? 1 : 2]);
    Values yes;
    Values no;
    ++branches_;
    Block then = Collect([&] { yes = Evaluate(term.args[1]); });
    Block otherwise = Collect([&] { no = Evaluate(term.args[2]); });
    --branches_;
    if (IsHarmless(then) && IsHarmless(otherwise)) {
      for (Stmt& stmt : then) Emit(std::move(stmt));
      for (Stmt& stmt : otherwise) Emit(std::move(stmt));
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

  Position PositionOf(const Node& pick) {
    return {Evaluate(pick.args[0])[0], SizeValue(pick.span() - 1)};
  }

  Values EvaluatePick(const Node& pick) {
    const Position position = PositionOf(pick);
    Values values;
    if (position.value->op == Op::kSize) {
      unrolled_.emplace_back(pick.bound(),
                             Min(Max(position.value->indices[0], 0), pick.span() - 1));
      values = Evaluate(pick.body());
      unrolled_.pop_back();
      return values;
    }
    Block body = Collect([&] { values = Evaluate(pick.body()); });
    if (std::ranges::all_of(body,
                            [](const Stmt& x) { return x.is(Stmt::Kind::kDeclare) && x.value; })) {
      for (Stmt& stmt : body)
        Emit(Declare(stmt.buffer, WithPosition(stmt.value, pick.bound(), position)));
      for (Expr& value : values) value = CutIfTall(WithPosition(value, pick.bound(), position));
      return values;
    }
    const Place result = Allocate(pick.type, {.role = Role::kAccumulator, .name = "picked"});
    for (size_t i = 0; i < result.size(); ++i)
      body.push_back(Store(result[i].buffer, {}, values[i]));
    Emit(Pick(pick.bound(), pick.span(), position.Clamped(), std::move(body)));
    return Read(result);
  }

  // Combines partial results by halves, which is far shorter a chain than one after the other.
  Expr EvaluateByHalves(const Node& fold) {
    const Node& body = *fold.body();
    const auto combine = [&](Expr a, Expr b) {
      return Operation(body.op, body.type.scalar(), {std::move(a), std::move(b)});
    };
    const Expr start = Evaluate(fold.args[0])[0];
    Values parts;
    for (int64_t step = 0; step < fold.count().constant_part(); ++step) {
      unrolled_.emplace_back(fold.bound(), step);
      parts.push_back(Evaluate(body.args[1])[0]);
      unrolled_.pop_back();
    }
    while (parts.size() > 1) {
      const size_t kept = (parts.size() + 1) / 2;
      for (size_t i = kept; i < parts.size(); ++i)
        parts[i - kept] = combine(parts[i - kept], parts[i]);
      parts.resize(kept);
    }
    return parts.empty() ? start : combine(start, parts[0]);
  }

  Values EvaluateUnrolled(const Node& fold) {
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

  Values EvaluateFold(const Node& fold) {
    Values start = Evaluate(fold.args[0]);
    const Place state = Allocate(fold.type, {.role = Role::kAccumulator});
    Assign(std::move(start), state);
    EmitSteps(fold, state, state);
    return Read(state);
  }

  // All the values are computed before any is stored.
  void Assign(Values values, const Place& place) {
    const auto reads_earlier = [&](size_t i) {
      bool reads = false;
      ForEachNode(values[i], [&](const ExprNode& node) {
        for (size_t j = 0; j < i; ++j) reads |= node.buffer == place[j].buffer;
      });
      return reads;
    };
    for (size_t i = 1; i < values.size(); ++i) {
      if (reads_earlier(i)) values[i] = Name(values[i], "next");
    }
    for (size_t i = 0; i < values.size(); ++i) {
      if (Equal(values[i], Load(place[i].buffer, place[i].indices))) continue;
      Emit(Store(place[i].buffer, place[i].indices, std::move(values[i])));
    }
  }

  void Write(const Term& term, Place place) {
    if (!term->type.HasArray()) {
      const Expr exists = NonNegative(place[0].guards);
      EmitIf(exists, [&] { WriteScalars(term, place); });
    } else if (Rearranges(term->op) && !(IsTable(*term) && term->nodes > kMaxHeight)) {
      for (size_t i = 0; i < term->args.size(); ++i) {
        Write(term->args[i], PlaceOfArgument(*term, i, place, fresh_));
      }
    } else if (term->op == Op::kGenerate || term->op == Op::kTiles) {
      EmitLoop(*term, term->loop, term->bound(), [&] {
        Write(term->body(), PlaceOfStep(*term, std::move(place), Size::Index(term->bound())));
      });
    } else if (term->op == Op::kLet) {
      if (WriteLetInPlace(term, place)) return;
      Bind(*term);
      Write(term->body(), std::move(place));
    } else if (term->op == Op::kPick) {
      const Expr index = PositionOf(*term).Clamped();
      Emit(Pick(term->bound(), term->span(), index, Collect([&] { Write(term->body(), place); })));
    } else if (term->op == Op::kUpdate) {
      WriteUpdate(*term, place);
    } else if (term->op == Op::kIf) {
      const Expr condition = Evaluate(term->args[0])[0];
      Block then = Collect([&] { Write(term->args[1], place); });
      Emit(If(condition, std::move(then), Collect([&] { Write(term->args[2], place); })));
    } else if (term->op == Op::kFold) {
      WriteFold(term, place);
    } else {
      Copy(term->type, Locate(term), place);
    }
  }

  void WriteScalars(const Term& term, const Place& place) {
    if (term->op == Op::kLet) {
      Bind(*term);
      WriteScalars(term->body(), place);
    } else if (term->op != Op::kIf || !WriteUnderGuard(*term, place)) {
      Assign(Evaluate(term), place);
    }
  }

  // A step that some elements skip becomes a guard, and so in the end a shorter loop.
  bool WriteUnderGuard(const Node& choice, const Place& place) {
    const auto keeps = [&](const Term& branch) {
      return RootOf(branch)->op == Op::kVar && std::ranges::equal(Locate(branch), place, Same);
    };
    const bool negated = !keeps(choice.args[2]);
    if ((negated && !keeps(choice.args[1])) ||
        Any(choice.args[0], [](const Node& node) { return IsRead(node); })) {
      return false;
    }
    Expr guard = Evaluate(choice.args[0])[0];
    if (negated) guard = Operation(Op::kNot, Scalar::kBool, {guard});
    if (lane_ >= 0 && !SkipsOnlyLastLanes(guard, lane_)) return false;
    EmitIf(guard, [&] { WriteScalars(choice.args[negated ? 2 : 1], place); });
    return true;
  }

  void CopyLeaf(std::span<const Size> shape, const Cell& from, const Cell& to) {
    if (shape.empty()) {
      EmitIf(NonNegative(to.guards), [&] { Emit(Store(to.buffer, to.indices, from.Read())); });
      return;
    }
    const VarId var = fresh_();
    const auto row = [&](const Cell& cell) { return At({cell}, 0, Size::Index(var))[0]; };
    Emit(For({.var = var, .end = shape[0], .trips = shape[0], .info = {.auxiliary = true}},
             Collect([&] { CopyLeaf(shape.subspan(1), row(from), row(to)); })));
  }

  void Copy(const Type& type, const Place& from, const Place& to) {
    const std::vector<Leaf> leaves = Leaves(type);
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (!Same(from[i], to[i])) CopyLeaf(leaves[i].shape, from[i], to[i]);
    }
  }

  // Copies by loops like the maps that compute `model`, except those whose limits mention
  // `hidden`, the indices of the folds passed on the way.
  void CopyLike(const Term& model, Place from, Place to, std::vector<VarId> hidden) {
    const Node& term = *model;
    const bool maps =
        (term.op == Op::kGenerate || term.op == Op::kTiles) &&
        std::ranges::none_of(hidden, [&](VarId var) { return term.limit().Mentions(var); });
    if (maps) {
      LoopInfo info = term.loop;
      info.auxiliary = true;
      const Size index = Size::Index(term.bound());
      EmitLoop(term, info, term.bound(), [&] {
        CopyLike(term.body(), PlaceOfStep(term, std::move(from), index),
                 PlaceOfStep(term, std::move(to), index), std::move(hidden));
      });
    } else if (Rearranges(term.op)) {
      for (size_t i = 0; i < term.args.size(); ++i) {
        CopyLike(term.args[i], PlaceOfArgument(term, i, from, fresh_),
                 PlaceOfArgument(term, i, to, fresh_), hidden);
      }
    } else if (term.op == Op::kFold || term.op == Op::kLet) {
      if (term.op == Op::kFold) hidden.push_back(term.bound());
      CopyLike(term.body(), std::move(from), std::move(to), std::move(hidden));
    } else {
      Copy(term.type, from, to);
    }
  }

  void CopyState(const Node& fold, Place from, Place to) {
    CopyLike(fold.body(), std::move(from), std::move(to), {fold.bound()});
  }

  void EmitSteps(
      const Node& fold, Place from, const Place& to, absl::FunctionRef<void()> after_step = [] {}) {
    variables_[fold.accumulator()] = {std::move(from), true};
    EmitLoop(fold, fold.loop, fold.bound(), [&] {
      Write(fold.body(), to);
      after_step();
    });
  }

  static bool IsWholeAccumulator(const Cell& cell) {
    return cell.buffer->role == Role::kAccumulator && cell.indices.size() == cell.open.size() &&
           std::ranges::all_of(cell.indices, [](const Size& index) { return index.atom(); });
  }

  // `place`, with the cells of `other` for the leaves that a step cannot overwrite.
  static Place Apart(Place place, const Place& other, std::span<const Update> updates) {
    for (size_t i = 0; i < place.size(); ++i) {
      if (updates[i] == Update::kIntoCopy) place[i] = other[i];
    }
    return place;
  }

  static bool IsTrimmed(const Place& place) {
    return std::ranges::any_of(place, [](const Cell& x) { return !x.guards.empty(); });
  }

  // Lets `write` carry out a plan.
  void Following(const StepPlan& plan, absl::FunctionRef<void()> write) {
    Takeovers outer = std::exchange(takeovers_, plan.takeovers);
    write();
    takeovers_ = std::move(outer);
  }

  void WriteFold(const Term& written, const Place& place) {
    loops_.push_back(written.get());
    const StepPlan plan = PlanStep(written->body(), written->accumulator(), place, loops_, fresh_);
    loops_.pop_back();
    std::vector<Update> updates = plan.updates;
    const Update update = std::ranges::min(updates);
    const bool trimmed = IsTrimmed(place);
    const bool fits = update != Update::kIntoCopy && plan.reads_within;
    if (trimmed && !fits && UpdatesParts(*written)) {
      return Copy(written->type, Materialize(written, ""), place);
    }
    const Term planned = plan.step == written->body() ? written : WithBody(written, plan.step);
    const Node& fold = *planned;
    if (HasLocalAccumulator(fold) && !(fits && std::ranges::all_of(place, IsWholeAccumulator))) {
      FoldLocally(fold, updates, place);
    } else if (fits) {
      FoldInPlace(fold, plan, place);
    } else if (trimmed || doubling_ || fold.nodes > kMostNodesDoubled || HasDeviceLoop(plan.step)) {
      if (trimmed) std::ranges::fill(updates, Update::kIntoCopy);
      FoldByTurns(fold, updates, plan, place);
    } else {
      FoldBackAndForth(fold, plan, place);
    }
  }

  // Writes the array that `update` is to change, and gives the code for that. It is none if the
  // array lies there already.
  Block StartOfUpdate(const Term& array, const Place& place, const Span& update) {
    Block start = Collect([&] { Write(array, place); });
    if (!AnyStmt(start, [](const Stmt& x) { return x.is(Stmt::Kind::kStore); })) return {};
    // Each step of a map has a part of the result to fill in any case.
    const bool repeats = place[0].buffer->role == Role::kResult
                             ? std::ranges::count(loops_, Op::kFold, &Node::op) > 0
                             : !loops_.empty();
    if (repeats && IsPath(array) && !IsTable(*RootOf(array))) copying_updates_.push_back(update);
    return start;
  }

  void EmitAll(Block block) { std::ranges::move(block, std::back_inserter(*block_)); }

  void WriteUpdate(const Node& update, const Place& place) {
    const Term& value = update.args[1];
    const Place element = At(place, 0, Current(update.sizes[0]));
    Block start = StartOfUpdate(update.args[0], place, update.place);
    if (start.empty() || value->type.HasArray()) {
      EmitAll(std::move(start));
      return Write(value, element);
    }
    // It may read what the start overwrites.
    Values values = Evaluate(value);
    for (Expr& scalar : values) scalar = Name(std::move(scalar), "");
    EmitAll(std::move(start));
    EmitIf(NonNegative(element[0].guards), [&] { Assign(std::move(values), element); });
  }

  // Makes the value of a let where those of its bases lie that are `taken`.
  void BindOver(const Node& let, const std::vector<bool>& taken) {
    Place home;
    const std::vector<Term> bases = BasesOf(let.args[0]);
    for (size_t i = 0; i < bases.size(); ++i) {
      const Role role = bases[i]->type.HasArray() ? Role::kScratch : Role::kAccumulator;
      std::ranges::move(taken[i] ? Locate(bases[i]) : Allocate(bases[i]->type, {role, let.name}),
                        std::back_inserter(home));
    }
    Write(let.args[0], home);
    variables_[let.bound()] = {std::move(home), true};
  }

  // Makes an array where the result is to be, if updates or scans turn the one into the other.
  bool WriteLetInPlace(const Term& let, const Place& place) {
    if (let->args[0]->type != let->type || let->args[0]->op == Op::kStore || !HasUpdate(let))
      return false;
    // Whatever else lies there has a plan of its own.
    for (const auto& [var, binding] : variables_) {
      const auto is_there = [&](const Cell& x) {
        return std::ranges::count(place, x.buffer, &Cell::buffer) > 0;
      };
      if (std::ranges::any_of(binding.place, is_there) && Mentions(let, var)) return false;
    }
    if (takeovers_.contains(let.get())) return false;
    const StepPlan plan = PlanStep(let->body(), let->bound(), place, loops_, fresh_);
    if (std::ranges::min(plan.updates) == Update::kIntoCopy || !plan.reads_within) return false;
    Write(let->args[0], place);
    variables_[let->bound()] = {place, true};
    Following(plan, [&] { Write(plan.step, place); });
    return true;
  }

  void FoldLocally(const Node& fold, std::span<const Update> updates, const Place& place) {
    const Update update = std::ranges::min(updates);
    Place state = Allocate(fold.type, {.role = Role::kAccumulator});
    if (update == Update::kElementwise) {
      for (size_t i = 0; i < state.size(); ++i) {
        state[i].open = place[i].open;
        state[i].guards = place[i].guards;
        std::ranges::transform(state[i].open, state[i].indices.begin(), Size::Index);
      }
    }
    if (IsRead(*fold.args[0])) {
      CopyState(fold, Locate(fold.args[0]), state);
    } else {
      Write(fold.args[0], state);
    }
    if (update == Update::kIntoCopy) {
      const Place next =
          Apart(state, Allocate(fold.type, {.role = Role::kAccumulator, .name = "next"}), updates);
      EmitSteps(fold, state, next, [&] { CopyState(fold, next, state); });
    } else {
      EmitSteps(fold, state, state);
    }
    CopyState(fold, state, place);
  }

  void FoldInPlace(const Node& fold, const StepPlan& plan, const Place& place) {
    Place state = place;
    if (const Term start = UniformStart(fold)) {
      state[0].value = Evaluate(start)[0];
      state[0].unwritten = NonNegative({{-Size::Index(fold.bound())}});
      const Place uniform = {{.open = place[0].open, .value = state[0].value}};
      EmitIf(NonNegative({{-Current(fold.limit())}}), [&] { Copy(fold.type, uniform, place); });
    } else if (const Term update = FirstUpdate(fold)) {
      EmitAll(StartOfUpdate(fold.args[0], place, update->place));
    } else {
      Write(fold.args[0], place);
    }
    Following(plan, [&] { EmitSteps(fold, std::move(state), place); });
  }

  // The steps write to the two halves of a buffer by turns.
  void FoldByTurns(const Node& fold, std::span<const Update> updates, const StepPlan& plan,
                   const Place& place) {
    const Place both =
        Allocate(Type::Array(2, fold.type), {.role = Role::kAccumulator, .name = "state"});
    const auto after = [&](const Size& steps) {
      return Apart(place, At(both, 0, Mod(steps, 2)), updates);
    };
    const Size step = Size::Index(fold.bound());
    Write(fold.args[0], after(0));
    Following(plan, [&] { EmitSteps(fold, after(step), after(step + 1)); });
    CopyState(fold, after(Max(Current(fold.count()), 0)), place);
  }

  // The steps write to the place itself and to a spare buffer by turns, each by code of its own.
  // The start goes to whichever of the two makes the last step write to the place.
  void FoldBackAndForth(const Node& fold, const StepPlan& plan, const Place& place) {
    const Place spare = Apart(
        place, Allocate(fold.type, {.role = Role::kAccumulator, .name = "spare"}), plan.updates);
    const auto by_parity = [&](const Size& steps_left, const auto& fill) {
      Block odd = Collect([&] { fill(spare, place); });
      Block even = Collect([&] { fill(place, spare); });
      Emit(If(NonNegative({{Mod(steps_left, 2) - 1}}), std::move(odd), std::move(even)));
    };
    const Size steps = Current(fold.count());
    doubling_ = true;
    by_parity(Max(steps, 0),
              [&](const Place& state, const Place& /*next*/) { Write(fold.args[0], state); });
    EmitLoop(fold, fold.loop, fold.bound(), [&] {
      by_parity(steps - Size::Index(fold.bound()), [&](const Place& state, const Place& next) {
        variables_[fold.accumulator()] = {state, true};
        Following(plan, [&] { Write(fold.body(), next); });
      });
    });
    doubling_ = false;
  }

  Fresh fresh_;
  absl::flat_hash_set<const Node*> repeated_;
  Block* block_;
  std::vector<Span>& copying_updates_;
  absl::flat_hash_map<std::string, Place> inputs_;
  absl::flat_hash_map<VarId, Binding> variables_;
  std::vector<std::pair<Term, Place>> tables_;
  std::vector<std::pair<VarId, Size>> unrolled_;
  std::vector<const Node*> loops_;  // around the code in hand, outermost first
  Takeovers takeovers_;             // of the innermost plan
  int branches_ = 0;                // how many branches of scalar `if`s are being evaluated
  VarId lane_ = -1;                 // the index of the innermost vector loop around
  bool doubling_ = false;           // whether this code is being written twice
};

}  // namespace

void LowerBody(const Term& term, Function& function) { Lowering(term, function); }

}  // namespace sketchsat::ir
