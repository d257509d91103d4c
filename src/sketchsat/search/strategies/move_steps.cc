#include "sketchsat/search/strategies/move_steps.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/verify.h"
#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/rewrite/text/open_lets.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/loops/reshaping.h"
#include "sketchsat/schedule/loops/sharing.h"
#include "sketchsat/search/planner/arrange.h"
#include "sketchsat/search/planner/layout.h"
#include "sketchsat/search/planner/stores.h"
#include "sketchsat/search/saturate/programs.h"
#include "sketchsat/search/saturate/spellings.h"
#include "sketchsat/search/strategies/arguments.h"

namespace sketchsat::strategies {
namespace {

using syntax::Expr;

std::string Code(const std::string& name) { return absl::StrCat("`", name, "`"); }

bool IsCallOf(const Expr& expr, std::string_view function) {
  return expr.kind == Expr::Kind::kCall && expr.parts[0].Is(Expr::Kind::kName, function);
}

bool HasArrayCalled(const Term& term, const std::string& name) {
  return Any(term, [&](const Node& x) { return x.op == Op::kLet && x.name == name; });
}

Change ChangeOf(Subject subject, const planner::Draft& draft, std::vector<RewriteStep> before) {
  subject.program.body = draft.term();
  Change change = {std::move(subject), {}, std::move(before)};
  for (const std::string_view rule : draft.Moves()) change.rules.emplace_back(rule);
  if (!draft.context().search.options.explain) return {change.subject, change.rules};
  for (RewriteStep& step : draft.Derivation()) change.derivation.push_back(std::move(step));
  return change;
}

}  // namespace

// Takes one step. Its public functions are the steps of the table below.
class MoveMaker {
 public:
  MoveMaker(StageContext& context, const Values& values, std::span<const Expr> arguments,
            Subject subject, Path path)
      : values_(values),
        arguments_(arguments),
        subject_(std::move(subject)),
        in_hand_(PartAt(subject_.program.body, path)),
        table_(context.search.loops),
        draft_(context, subject_.program, std::make_shared<SketchNode>()) {}

  Change Finish(std::vector<RewriteStep> before) {
    Change change = ChangeOf(subject_, draft_, std::move(before));
    if (subject_.names) change.subject = Named(std::move(change.subject), table_, given_);
    return change;
  }

  void Split() {
    const LoopId id = Loop(0);
    const Term loop = FindLoop(term(), id);
    if (arguments_.size() == 3) Fail(arguments_[2].place, "name both pieces, or neither");
    const Size tile = Tile(arguments_[1], loop->trips());
    const Pieces pieces = table_.PiecesOf(id, tile);
    Give(pieces.outer, 2, OuterName(Name(id)));
    Give(pieces.inner, 3, InnerName(Name(id)));
    if (loop->op != Op::kTiles) {
      return Make(moves::Split{id, tile, pieces}, id,
                  "split the coarse piece off first, and then split what is left");
    }
    const int64_t step = ValueOf(loop->step(), draft_.context().search.params).value_or(1);
    Make(
        moves::GroupTiles{id, values_.Number(arguments_[1], 1, limits::kParamValue / step), pieces},
        id);
  }

  // The loops take each other's places. Those in between keep theirs.
  void Reorder() {
    std::vector<LoopId> order;
    for (const Expr& argument : arguments_) {
      const bool is_list = argument.kind == Expr::Kind::kArray;
      for (const Expr& name : is_list ? std::span(argument.parts) : std::span(&argument, 1)) {
        const LoopId id = Loop(name);
        if (std::ranges::count(order, id) > 0) Fail(name.place, "this loop is named twice");
        order.push_back(id);
      }
    }
    if (order.empty()) return;
    const std::vector<Term> named = FindLoops(term(), order);
    if (named.empty()) Refuse("these loops do not stand one within the other");
    std::vector<LoopId> all = VisibleLoops(named[0]);
    std::erase_if(all, [&](LoopId id) {
      const Term loop = FindLoop(named[0], id);
      return !loop || !FindLoop(loop, IdOf(*named.back()));
    });
    planner::Plan plan;
    auto next = order.begin();
    for (const LoopId place : all) {
      const LoopId id = std::ranges::count(order, place) > 0 ? *next++ : place;
      const Term loop = FindLoop(term(), id);
      plan.loops.push_back({.id = id,
                            .source = id,
                            .wanted = nullptr,
                            .is_map = loop->op != Op::kFold,
                            .kind = loop->loop.kind,
                            .dimension = loop->loop.dimension});
    }
    if (const std::optional<Obstacle> obstacle = planner::Arrange(draft_, plan))
      Refuse(obstacle->cause, obstacle->fix);
  }

  void Vectorize() { LowerTo(Loop(0), {.kind = LoopKind::kVec}, true); }
  void Parallel() { LowerTo(Loop(0), {.kind = LoopKind::kPar}, true); }
  void Unroll() {
    const LoopId id = Loop(0);
    LowerTo(id, {.kind = LoopKind::kUnroll}, FindLoop(term(), id)->op != Op::kFold);
  }
  void Lower() {
    const auto [how, is_map] = KindIn(arguments_[1]);
    LowerTo(Loop(0), how, is_map);
  }

  void StoreAt() {
    moves::Stage move = {.anchor = AnchorIn(arguments_[1]), .array = ArrayIn(arguments_[0])};
    auto where = moves::Inline::Where::kInItsBuffers;
    std::vector<const Expr*> pieces;
    for (const Expr& option : arguments_.subspan(2)) {
      if (option.Is(Expr::Kind::kName, "local") || option.Is(Expr::Kind::kName, "private")) {
        move.space = option.text == "local" ? Space::kLocal : Space::kPrivate;
      } else if (option.Is(Expr::Kind::kName, "everywhere")) {
        where = moves::Inline::Where::kInAllReaders;
      } else if (option.kind == Expr::Kind::kArray) {
        for (const Expr& extent : option.parts) move.extents.push_back(values_.StepSize(extent));
      } else if (IsCallOf(option, "reads") && option.parts.size() == 2) {
        move.group = values_.Number(option.parts[1], 1, limits::kTermNodes);
      } else if (IsCallOf(option, "along") && option.parts.size() >= 4 &&
                 option.parts.size() <= 5) {
        pieces.push_back(&option);
      } else {
        Fail(option.place, "this is no option of 'storeAt'",
             "they are local, private, along(dimension, step, name), [extents], reads(number) "
             "and everywhere");
      }
    }
    const std::string& array = move.array.name;
    LayOut(move, pieces);
    Make(move, Code(array) + " cannot be stored here:");
    if (!move.array.is_copied() && !draft_.Try(moves::Inline{array, where}))
      Refuse("computing " + Code(array) + " here would pass the limit on a program's size");
    if (!move.loops.empty())
      planner::HoistFromFill(draft_, FindLoop(term(), IdOf(move.loops[0].loop)));
  }

  void Inline() {
    const std::string& array = Array(arguments_[0]);
    Make(moves::Inline{array}, "computing " + Code(array) + " at each use");
  }

  void Fuse() {
    const LoopId first = Loop(0);
    const LoopId second = Loop(1);
    const absl::Status made = draft_.Make(moves::Fuse{first, second});
    if (made.ok()) return;
    Fresh fresh(term());
    const int64_t shift =
        loops::ShiftForFusion(first, second, {term(), subject_.program.conditions, fresh})
            .value_or(0);
    Refuse(absl::StrCat(Both(first, second), " cannot be fused: ", made.message()),
           shift > 0
               ? absl::StrCat("`shift(", Name(second), ", ", shift, ")` makes it wait for that")
               : "");
  }

  void Fission() {
    const LoopId id = Loop(0);
    const LoopId second = table_.Add(id);
    Give(second, 1, subject_.names->Unused(Name(id)));
    Make(moves::Fission{id, second}, Called(id) + " cannot be made two:");
  }

  void Shift() {
    const LoopId id = Loop(0);
    Make(moves::Shift{id, Steps(arguments_[1])}, Called(id) + " cannot be shifted:");
  }

  void Peel() {
    const LoopId id = Loop(0);
    const Expr& steps = arguments_[1];
    const bool from_end = steps.Is(Expr::Kind::kOperator, "-") && steps.parts.size() == 1;
    const LoopId peeled = table_.Add(id);
    Give(peeled, 2, subject_.names->Unused(Name(id) + "_peeled"));
    Make(moves::Peel{id, Steps(from_end ? steps.parts[0] : steps), peeled, from_end},
         Called(id) + " cannot be peeled:");
  }

  void Skew() {
    const LoopId inner = Loop(0);
    const LoopId outer = Loop(1);
    Make(moves::Skew{inner, outer,
                     values_.Number(arguments_[2], -limits::kParamValue, limits::kParamValue)},
         Called(inner) + " cannot be skewed:");
  }

  void Collapse() {
    const LoopId outer = Loop(0);
    const LoopId inner = Loop(1);
    const LoopId both = table_.Add(outer);
    Give(both, 2, "");
    const moves::Collapse move = {outer, inner, both};
    planner::Draft cleared = draft_;
    cleared.Try(moves::MergeReductions{outer});
    do {
      if (cleared.Make(move).ok()) {
        draft_ = std::move(cleared);
        return;
      }
    } while (cleared.Try(moves::Distribute{outer, inner}));
    Make(move, Both(outer, inner) + " cannot be collapsed:");
  }

  void CallExtern() {
    const std::string& name = NameIn(arguments_[0], "an extern");
    const ExternRef callee = FindExtern(draft_.context().search.book.Externs(), name);
    if (!callee) Fail(arguments_[0].place, "no rules file has an extern called " + Quoted(name));
    Make(moves::Call{Loop(1), callee}, Code(name) + " does not fit these loops:");
  }

  // The rest are the planner's smaller moves, by which a search is repeated.

  void CutLoop() {
    const LoopId id = Loop(0);
    Make(moves::Cut{id, values_.StepSize(arguments_[1])}, id);
  }
  void DistributeLoop() {
    const LoopId outer = Loop(0);
    const LoopId inner = Loop(1);
    Make(moves::Distribute{outer, inner}, "for " + Both(outer, inner) + ",");
  }
  void MergeReductions() { Make(moves::MergeReductions{Loop(0)}, Loop(0)); }
  void HoistArray() {
    const std::string& array = Array(arguments_[0]);
    Make(moves::Hoist{Loop(1), array}, Code(array) + " cannot leave that loop:");
  }

  void NameArray() {
    const std::vector<Term> lets = ArrayLets(term());
    const auto number = static_cast<size_t>(values_.Number(arguments_[0], 1, limits::kTermNodes));
    if (number > lets.size()) Miss(absl::StrCat("the program has only ", lets.size(), " arrays"));
    const Term& let = lets[number - 1];
    draft_.Rename(
        ReplaceNode(term(), let.get(), WithLabel(let, NameIn(arguments_[1], "an array"))));
  }

  void Convert() {}  // MakeMove has done so
  void FuseArrays() { draft_.Try(moves::FuseArrays{Names(0)}); }
  void RecomputeArrays() { Make(moves::RecomputeArrays{Names(0)}, "that"); }
  void FuseSiblings() {
    const auto depth = static_cast<int>(values_.Number(arguments_[0], 0, limits::kRank));
    draft_.Try(moves::FuseSiblings{depth, Names(1)});
  }
  void SimplifyIndices() { draft_.Try(moves::SimplifyIndices{}); }
  void ForgetSchedule() { draft_.Try(moves::ForgetSchedule{}); }
  void KeepLoops() { draft_.Try(moves::KeepLoops{}); }
  void RevealLoops() { Take(IdentifyLoops(term(), table_, /*reveal=*/true), "revealLoops"); }

  void OpenArrays() {
    const std::vector<RuleInstance> rules =
        ChooseSizes(draft_.context().search.book.UserRules(), /*sizes=*/{});
    Take(OpenLets(term(), IndexRules(rules)).term, "inlineArray");
  }
  void ShareArrays() {
    Program read = subject_.program;
    read.body = loops::ReadComputedArrays(term());
    Take(WithSharedArrays(draft_.context(), read, [](const Node&) { return false; }),
         "shareArrays");
  }

 private:
  const Term& term() const { return draft_.term(); }
  const std::string& Name(LoopId id) const { return subject_.names->Of(id); }
  std::string Called(LoopId id) const { return "the loop " + Code(Name(id)); }
  std::string Both(LoopId a, LoopId b) const {
    return absl::StrCat("the loops ", Code(Name(a)), " and ", Code(Name(b)));
  }

  void Make(const moves::Move& move, const std::string& subject, const std::string& fix = {}) {
    const absl::Status made = draft_.Make(move);
    if (!made.ok()) Refuse(absl::StrCat(subject, " ", made.message()), fix);
  }
  void Make(const moves::Move& move, LoopId loop, const std::string& fix = {}) {
    Make(move, Called(loop), fix);
  }

  void Take(const Term& equal, const std::string& rule) {
    Fresh fresh(equal);
    const Term unique = Substitute(equal, {}, fresh);
    VerifyStep(unique, rule);
    draft_.Take(unique, {{rule, true, unique}});
  }

  LoopId Loop(size_t argument) { return Loop(arguments_[argument]); }
  LoopId Loop(const Expr& argument) {
    const std::string& name = NameIn(argument, "a loop");
    const LoopId id = subject_.names->Find(name);
    if (id == LoopId::kNone || !FindLoop(in_hand_, id)) {
      std::vector<std::string_view> others;
      for (const LoopId other : VisibleLoops(in_hand_)) others.emplace_back(Name(other));
      Miss("there is no loop called " + Code(name) +
               (id == LoopId::kNone ? "" : " in the term in hand"),
           DidYouMean(name, others));
    }
    subject_.placed.insert(id);
    return id;
  }

  // Names a new loop by that argument, if there is one.
  void Give(LoopId id, size_t argument, const std::string& otherwise) {
    Give(id, argument < arguments_.size() ? NameIn(arguments_[argument], "a loop") : otherwise);
  }
  void Give(LoopId id, const std::string& name) {
    for (const auto& [other, its_name] : given_) {
      if (its_name == name) Refuse("two loops cannot both be called " + Code(name));
    }
    given_[id] = name;
    subject_.placed.insert(id);
  }

  std::vector<std::string> Names(size_t first) const {
    std::vector<std::string> names;
    for (const Expr& name : arguments_.subspan(first)) names.push_back(NameIn(name, "an array"));
    return names;
  }

  const std::string& Array(const Expr& argument) const {
    const std::string& name = NameIn(argument, "an array");
    if (!HasArrayCalled(term(), name)) Miss("the program computes no array called " + Code(name));
    return name;
  }

  ArrayName ArrayIn(const Expr& argument) const {
    const bool converts = argument.kind == Expr::Kind::kCall && argument.parts.size() == 2 &&
                          FindScalar(argument.parts[0].text);
    ArrayName array = {NameIn(converts ? argument.parts[1] : argument, "an array")};
    if (converts) array.converted = FindScalar(argument.parts[0].text);
    array.is_input = !ReadTest(term(), array).is_computed();
    if (array.is_input &&
        std::ranges::count(subject_.program.inputs, array.name, &Input::name) == 0) {
      Miss(HasArrayCalled(term(), array.name) ? Code(array.name) + " is stored already"
                                              : "there is no array called " + Code(array.name));
    }
    return array;
  }

  Anchor AnchorIn(const Expr& argument) {
    if (IsCallOf(argument, "top") && argument.parts.size() == 2)
      return {.buffer = Loop(argument.parts[1])};
    const bool is_top =
        argument.Is(Expr::Kind::kName, "top") && subject_.names->Find("top") == LoopId::kNone;
    return is_top ? Anchor() : Anchor{Loop(argument)};
  }

  Facts Known() const {
    Facts facts;
    for (const Condition& condition : subject_.program.conditions) facts.Assume(condition.size);
    return facts;
  }

  Size Steps(const Expr& argument) const {
    Size steps = values_.StepSize(argument);
    if (!Known().ProvesDefined(steps) || !Known().ProvesNonNegative(steps))
      Refuse(Code(steps.ToString()) + " may be negative, so it is no number of steps");
    return steps;
  }

  // A tile must have an element wherever the `whole` has one, as a share such as `n/2` does.
  Size Tile(const Expr& argument, const Size& whole) const {
    Size tile = values_.StepSize(argument);
    Facts facts = Known();
    const bool is_count = facts.ProvesDefined(tile) && facts.ProvesNonNegative(tile);
    facts.Assume(whole - 1);
    if (!is_count || tile == 0 || !facts.ProvesLessEqual(1, tile))
      Refuse(
          absl::StrCat("a tile has at least one element, and ", tile.ToString(), " may have none"));
    return tile;
  }

  // A kind of loop in the words of a sketch, and whether that is a map.
  std::pair<LoopInfo, bool> KindIn(const Expr& argument) const {
    const bool is_call = argument.kind == Expr::Kind::kCall;
    const Primitive* word = FindPrimitive((is_call ? argument.parts[0] : argument).text);
    if (word == nullptr || (word->op != Op::kMap && !word->name.starts_with("reduceSeq")) ||
        argument.parts.size() != (word->parameters[0] == 'c' ? 2 : 0)) {
      Fail(argument.place, "this is no kind of loop",
           "write one as in a sketch: map, mapSeq, mapLocal(0), reduceSeqUnroll");
    }
    LoopInfo how = {.kind = word->loop.kind};
    if (is_call) how.dimension = static_cast<uint8_t>(values_.Number(argument.parts[1], 0, 2));
    return {how, word->op == Op::kMap};
  }

  // A piece of a reduction that is to be a map holds partial results.
  void LowerTo(LoopId id, const LoopInfo& how, bool is_map) {
    const Term loop = FindLoop(term(), id);
    const moves::Lower move = {id, how.kind, how.dimension};
    const auto is_done = [&] {
      const Term now = FindLoop(term(), id);
      return now && now->loop.kind == how.kind && now->loop.dimension == how.dimension;
    };
    if (loop->op != Op::kFold && !is_map) Refuse(Called(id) + " is no fold");
    if (loop->op == Op::kFold && is_map) {
      if (how.kind == LoopKind::kPar && (is_done() || draft_.Try(move))) return;
      if (loop->loop.associative) {
        Make(moves::PartialResults{id}, id);
      } else if (HasUpdateBesideScans(loop)) {
        // That names the dependence, if there is one.
        Make(moves::Lower{id, LoopKind::kPar},
             how.kind == LoopKind::kPar ? Called(id) : Called(id) + " cannot be a map, and");
        Refuse(Called(id) + " updates an array, so it can run on threads but cannot be a map");
      } else {
        Refuse("each step of " + Called(id) + " depends on the last, so it cannot be a map",
               "write `reduce` in the program if the operator is associative");
      }
    }
    if (!is_done()) Make(move, id);
  }

  // The site of a buffer. A definition that stands further inside is moved out first.
  Site SiteOf(const moves::Stage& move) {
    for (;;) {
      absl::StatusOr<Site> site = FindSite(term(), move.anchor, move.array);
      if (site.ok()) return *std::move(site);
      const Term scope = TermAt(term(), move.anchor);
      std::vector<LoopId> inside = scope ? VisibleLoops(scope) : std::vector<LoopId>();
      if (std::none_of(inside.rbegin(), inside.rend(), [&](LoopId id) {
            return !move.array.is_input && draft_.Try(moves::Hoist{id, move.array.name});
          })) {
        Refuse(std::string(site.status().message()));
      }
    }
  }

  // Gives the move its extents and its loops: the `pieces`, and then one for what is left of each
  // dimension.
  void LayOut(moves::Stage& move, std::span<const Expr* const> pieces) {
    const std::string& array = move.array.name;
    const std::vector<std::vector<Read>> groups = ReadGroups(SiteOf(move).reads, move.array);
    if (move.group >= groups.size()) Refuse(Code(array) + " is not read in so many ways");
    const std::vector<Size> asked = std::exchange(move.extents, {});
    for (const std::vector<loops::Window>& windows : loops::WindowsOf(groups[move.group])) {
      const size_t i = move.extents.size();
      // A step cannot say that a quotient is exact.
      const auto window = std::ranges::find_if(windows, [&](const loops::Window& x) {
        return i >= asked.size() || RoundedUp(x.extent) == asked[i];
      });
      if (window == windows.end()) {
        Refuse(absl::StrCat("the loops below this point read ", windows[0].extent.ToString(),
                            " elements along dimension ", i, " of ", Code(array)));
      }
      move.extents.push_back(window->extent);
    }
    const std::vector<LoopId> makers = planner::MakersOf(term(), move.array);
    std::vector<Size> left = move.extents;
    const auto add = [&](size_t dimension, const Size& step, LoopInfo how,
                         const std::string& name) {
      SetId(how, table_.Add(dimension < makers.size() ? makers[dimension] : LoopId::kNone));
      Give(IdOf(how), name);
      move.loops.push_back({dimension, step, how});
      left[dimension] = step;
    };
    for (const Expr* piece : pieces) {
      const std::vector<Expr>& parts = piece->parts;
      const auto dimension = static_cast<size_t>(values_.Number(parts[1], 0, limits::kRank));
      if (dimension >= left.size())
        Refuse(absl::StrCat(Code(array), " has no dimension ", dimension));
      add(dimension, Tile(parts[2], left[dimension]),
          parts.size() > 4 ? KindIn(parts[4]).first : LoopInfo(), NameIn(parts[3], "a loop"));
    }
    for (size_t i = 0; i < left.size(); ++i) {
      if (left[i] == 1) continue;
      const bool has_maker = i < makers.size() && makers[i] > LoopId::kNone;
      add(i, 1, {}, has_maker ? table_.NameOf(makers[i]) : absl::StrCat(array, "_", i));
    }
  }

  const Values& values_;
  std::span<const Expr> arguments_;
  Subject subject_;
  Term in_hand_;
  LoopTable& table_;
  planner::Draft draft_;
  LoopNames::Given given_;
};

std::span<const MoveStep> MoveSteps() {
  constexpr size_t kAny = SIZE_MAX;
  static constexpr auto kSteps = std::to_array<MoveStep>({
      {"split", 2, 4, "(i, 32, outer, inner)", &MoveMaker::Split},
      {"reorder", 1, kAny, "(j, i)", &MoveMaker::Reorder},
      {"vectorize", 1, 1, "(i)", &MoveMaker::Vectorize},
      {"parallel", 1, 1, "(i)", &MoveMaker::Parallel},
      {"unroll", 1, 1, "(i)", &MoveMaker::Unroll},
      {"lower", 2, 2, "(i, mapLocal(0))", &MoveMaker::Lower},
      {"storeAt", 2, kAny, "(array, i)", &MoveMaker::StoreAt},
      {"inline", 1, 1, "(array)", &MoveMaker::Inline, false},
      {"fuse", 2, 2, "(i, j)", &MoveMaker::Fuse},
      {"fission", 1, 2, "(i)", &MoveMaker::Fission},
      {"shift", 2, 2, "(i, 4)", &MoveMaker::Shift},
      {"peel", 2, 3, "(i, 1)", &MoveMaker::Peel},
      {"skew", 3, 3, "(j, i, 1)", &MoveMaker::Skew},
      {"collapse", 3, 3, "(i, j, both)", &MoveMaker::Collapse},
      {"callExtern", 2, 2, "(name, i)", &MoveMaker::CallExtern},
      {"cutLoop", 2, 2, "(i, 1)", &MoveMaker::CutLoop},
      {"distributeLoop", 2, 2, "(i, j)", &MoveMaker::DistributeLoop},
      {"mergeReductions", 1, 1, "(i)", &MoveMaker::MergeReductions},
      {"hoistArray", 2, 2, "(array, i)", &MoveMaker::HoistArray},
      {"nameArray", 2, 2, "(1, name)", &MoveMaker::NameArray, false},
      {"toIndexForm", 0, 0, "", &MoveMaker::Convert, false},
      {"toUnfusedForm", 0, 0, "", &MoveMaker::Convert, false},
      {"fuseArrays", 0, kAny, "(kept)", &MoveMaker::FuseArrays, false},
      {"recomputeArrays", 0, kAny, "(kept)", &MoveMaker::RecomputeArrays, false},
      {"fuseSiblings", 1, kAny, "(2)", &MoveMaker::FuseSiblings, false},
      {"simplifyIndices", 0, 0, "", &MoveMaker::SimplifyIndices, false},
      {"forgetSchedule", 0, 0, "", &MoveMaker::ForgetSchedule, false},
      {"keepLoops", 0, 0, "", &MoveMaker::KeepLoops, false},
      {"revealLoops", 0, 0, "", &MoveMaker::RevealLoops, false},
      {"openArrays", 0, 0, "", &MoveMaker::OpenArrays, false},
      {"shareArrays", 0, 0, "", &MoveMaker::ShareArrays, false},
  });
  return kSteps;
}

Change MakeMove(const MoveStep& step, std::span<const Expr> arguments, StageContext& context,
                const Values& values, const Subject& subject, Path path) {
  // Either would change the terms around the one in hand.
  if (!path.empty() && !step.names_loops)
    Miss(Code(std::string(step.name)) + " is about the whole program, and a part is in hand");
  if (!path.empty() && subject.form == Subject::Form::kWritten)
    Miss("only the whole program can be given its loops", "start with `toIndexForm`");
  LoopTable& table = context.search.loops;
  Subject start = subject;
  if (step.make == &MoveMaker::Convert) start.form = Subject::Form::kWritten;
  std::vector<RewriteStep> before;
  if (start.form != Subject::Form::kIndexed) {
    start = Indexed(std::move(start), table, step.name != "toUnfusedForm");
    VerifyStep(start.program.body, "toIndexForm");
    before = {{"toIndexForm", true, start.program.body}};
  }
  if (step.names_loops) start = Named(std::move(start), table);
  if (!PartAt(start.program.body, path)) Miss("the term in hand is no part of the index form");
  MoveMaker maker(context, values, arguments, std::move(start), path);
  (maker.*step.make)();
  return maker.Finish(std::move(before));
}

Change Settle(StageContext& context, const Subject& subject) {
  if (subject.placed.empty() || !VerifyIndexForm(subject.program.body).ok()) return {subject};
  const Subject start = Named(subject, context.search.loops);
  planner::Draft draft(context, start.program, nullptr);
  draft.Try(moves::SimplifyIndices{});
  const Term fused = FuseArrays(draft.term());
  for (const LoopId id : VisibleLoops(draft.term())) {
    if (subject.placed.contains(id) && !FindLoop(fused, id))
      draft.Try(moves::Lower{id, LoopKind::kSeq});
  }
  return ChangeOf(start, draft, {});
}

std::vector<Term> ArrayLets(const Term& term) {
  std::vector<Term> lets;
  Walk(term, [&](const Term& node) {
    if (IsUnstoredArray(*node)) lets.push_back(node);
    return node->summary.lets;
  });
  return lets;
}

}  // namespace sketchsat::strategies
