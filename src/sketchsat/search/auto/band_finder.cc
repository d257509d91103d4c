#include "sketchsat/search/auto/band_finder.h"

#include <algorithm>
#include <bit>
#include <set>

#include "sketchsat/codegen/lower/folds.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/monoid.h"
#include "sketchsat/search/written.h"

namespace sketchsat::autoloops {
namespace {

constexpr int64_t kLongWindow = 8;
// So many channels of a pixel, say, may be unrolled around lanes that run along the pixels.
constexpr int64_t kMostInterleaved = 4;

bool IsMovable(const Term& loop) {
  if (loop->loop.kind > LoopKind::kSeq || loop->op == Op::kTiles || loop->step() != 1) return false;
  if (loop->op != Op::kFold || !loop->type.HasArray()) return true;
  if (loop->loop.scans) return loop->type.is_array() && !loop->type.element().HasArray();
  Fresh fresh(loop);
  return loops::SinkFold(loop, fresh) != nullptr;
}

// Whether it is a reduceByIndex, of which each thread can have a table of its own.
bool FillsTable(const Term& loop) {
  if (loop->op != Op::kFold || !loop->type.HasArray() || loop->loop.scans) return false;
  Fresh fresh(loop);
  return loop->loop.kind <= LoopKind::kSeq && loops::PartialResults(loop, fresh) != nullptr;
}

// Whether vectors can scan by its operator.
bool ScansByPrimitive(const Node& scan) {
  const Node* step = scan.body().get();
  while (step->op == Op::kLet || step->op == Op::kUpdate)
    step = (step->op == Op::kLet ? step->body() : step->args[1]).get();
  return scan.loop.associative && Commutes(step->op);
}

// Whether data that differs with the loop's index gives the length of a loop inside it.
bool HasUnevenSteps(const Node& loop) {
  std::vector<VarId> varying = {loop.bound()};
  bool is_uneven = false;
  Walk(loop.body(), [&](const Term& x) {
    const auto is_read = [&](VarId var) { return Mentions(x->args[0], var); };
    if ((x->op == Op::kLet || x->op == Op::kPick) && std::ranges::any_of(varying, is_read)) {
      varying.push_back(x->bound());
      is_uneven |= x->op == Op::kPick && IsEndless(x->span());
    }
    return true;
  });
  return is_uneven;
}

// Whether the step of a fold is just a further fold on its accumulator.
bool HandsOnTo(const Node& fold, const Term& inner) {
  Term step = fold.body();
  while (step->op == Op::kLet) step = Term(step->body());
  return step == inner && inner->op == Op::kFold && inner->args[0]->op == Op::kVar &&
         inner->args[0]->var == fold.accumulator();
}

Term AsLoop(const Term& fold) {
  Head head = *fold;
  head.loop.kind = LoopKind::kSeq;
  return MakeTerm(std::move(head), fold->args, fold->place);
}

// Whether neighbouring steps of the axis load some of the same elements.
bool SharesLoads(const Band::Member& member, int axis) {
  const int own = member.axes[axis];
  const auto overlaps = [&](const cost::Dimension& x) {
    return x.offsets > 1 && std::ranges::count(x.slopes, own, &cost::Dimension::Slope::axis) > 0;
  };
  return own >= 0 && std::ranges::any_of(member.nest->work.accesses, [&](const cost::Access& x) {
           return !x.writes && x.axes != 0 &&
                  (!cost::Has(x.axes, own) || std::ranges::any_of(x.dimensions, overlaps));
         });
}

// The let of this name, if it stands within just so many loops.
Term LetWithin(const Term& term, const std::string& name, int loops) {
  if (loops < 0 || !term->summary.lets) return nullptr;
  if (term->op == Op::kLet && term->name == name && loops == 0) return term;
  for (const Term& arg : term->args) {
    const bool is_body = IsIndexLoop(term->op) && arg == term->args.back();
    if (Term let = LetWithin(arg, name, loops - (is_body ? 1 : 0))) return let;
  }
  return nullptr;
}

// Whether a packed copy can have the loops of the band that move through it, and no others. The
// axes before `first` do not count.
bool IsPackable(const cost::Access& access, int first) {
  cost::AxisSet seen = 0;
  for (const cost::Dimension& dimension : access.dimensions) {
    const auto counts = [&](const cost::Dimension::Slope& x) { return x.axis >= first; };
    if (dimension.offsets > 1 || std::ranges::count_if(dimension.slopes, counts) > 1) return false;
    for (const cost::Dimension::Slope& slope : dimension.slopes) {
      if (!counts(slope)) continue;
      if (slope.elements != 1 || cost::Has(seen, slope.axis)) return false;
      seen |= cost::AxisBit(slope.axis);
    }
  }
  return !access.writes && !access.is_line_buffer && !access.is_looked_up && access.wrapped == 0 &&
         std::popcount(seen) > 1;
}

}  // namespace

bool IsWindows(const Outline& outline) {
  if (outline.kind == Outline::Kind::kLoop) {
    return outline.node->op == Op::kFold && ir::Unrolls(*outline.node);
  }
  return outline.kind != Outline::Kind::kStore && std::ranges::all_of(outline.parts, IsWindows);
}

Term WithLongWindowsAsLoops(const Term& term) {
  if (term->op != Op::kFold || term->loop.kind == LoopKind::kUnroll) {
    return MapArgs(term, WithLongWindowsAsLoops);
  }
  Term fold = term;
  if (ir::Unrolls(*fold)) {
    // Unrolled, its weights become constants and its indices lose their divisions.
    const auto simplifies = [](const Node& x) {
      return IsTable(x) || (x.op == Op::kAt && (HasAtom(x.sizes[0], Atom::Kind::kFloor) ||
                                                HasAtom(x.sizes[0], Atom::Kind::kMod)));
    };
    if (fold->trips().constant() < kLongWindow || Any(fold, simplifies)) return fold;
    fold = AsLoop(fold);
  }
  Fresh fresh(fold);
  if (Term merged = loops::MergeReductions(fold, fresh)) fold = std::move(merged);
  if (const Term& step = fold->body(); HandsOnTo(*fold, step) && ir::Unrolls(*step)) {
    fold = WithBody(fold, AsLoop(step));
  }
  return MapArgs(fold, WithLongWindowsAsLoops);
}

std::vector<const Outline*> BandLoops(const Outline& first) {
  if (first.kind == Outline::Kind::kLoop && FillsTable(first.node)) return {&first};
  std::vector<const Outline*> band;
  bool in_scalar_fold = false;
  const Outline* next = &first;
  for (; next->kind == Outline::Kind::kLoop; next = next->parts.data()) {
    const Term& loop = next->node;
    const bool is_fold = loop->op == Op::kFold;
    if (band.size() == kMostBandAxes || IsWindows(*next) || !IsMovable(loop) ||
        (in_scalar_fold && (!is_fold || loop->type.HasArray()))) {
      break;
    }
    // No fold changes places with a scan, or with a loop inside it whose length is data.
    const auto is_scan = [](const Outline* x) { return x->node->loop.scans; };
    const auto folds = [](const Outline* x) { return x->node->op == Op::kFold; };
    if (std::ranges::any_of(band, is_scan) ||
        ((is_scan(next) || IsEndless(loop->span())) && std::ranges::any_of(band, folds))) {
      break;
    }
    in_scalar_fold |= is_fold && !loop->type.HasArray();
    band.push_back(next);
  }
  // Only maps can go inside several loops at once.
  if (!IsWindows(*next)) {
    band.erase(std::ranges::find(band, Op::kFold, [](auto* x) { return x->node->op; }), band.end());
  }
  return band;
}

BandFinder::BandFinder(const Program& source, Term unfused, std::vector<cost::Nest> nests,
                       const SizeValues& sizes)
    : source_(source), unfused_(std::move(unfused)), nests_(std::move(nests)), sizes_(sizes) {
  for (size_t i = 0; i < nests_.size(); ++i) {
    for (const cost::Axis& axis : nests_[i].work.axes) nests_in_[IdOf(axis.info)].push_back(i);
  }
}

std::vector<size_t> BandFinder::NestsIn(std::span<const Outline* const> loops) const {
  std::set<size_t> all;
  for (const Outline* loop : loops) {
    const auto found = nests_in_.find(IdOf(*loop->node));
    if (found != nests_in_.end()) all.insert(found->second.begin(), found->second.end());
  }
  return {all.begin(), all.end()};
}

double BandFinder::TripsOf(const Node& loop) const {
  if (const auto found = nests_in_.find(IdOf(loop)); found != nests_in_.end()) {
    const cost::Nest& nest = nests_[found->second[0]];
    for (const cost::Loop& piece : nest.loops) {
      if (IdOf(nest.work.axes[piece.axis].info) == IdOf(loop)) return std::max(1.0, piece.trips);
    }
  }
  return 1;
}

Band BandFinder::BandOf(std::span<const Outline* const> loops,
                        std::optional<LoopId> outermost) const {
  Band band;
  band.has_loops_below = !IsWindows(loops.back()->parts[0]);
  band.folds_commute = true;
  const Node* last_fold = nullptr;
  for (const Outline* loop : loops) {
    const Node& node = *loop->node;
    Band::Axis axis = {.length = TripsOf(node),
                       .constant = IsEndless(node.span()) ? 0 : node.trips().constant().value_or(0),
                       .is_fold = node.op == Op::kFold,
                       .is_endless = IsEndless(node.span())};
    // What is left of a tile counts as a full one.
    if (IsTileSize(node.trips()) && !axis.is_endless) {
      const auto full = static_cast<double>(ValueOf(node.trips(), sizes_).value_or(1));
      if (axis.length > full / 2 && node.limit() != node.span()) axis.length = full;
    }
    for (size_t outer = 0; outer < band.axes.size(); ++outer) {
      if (node.limit().Mentions(loops[outer]->node->bound())) {
        axis.needs |= cost::AxisBit(static_cast<int>(outer));
      }
    }
    if (axis.is_fold) {
      const bool commutes = loops::Monoid::Of(node) || (node.loop.commutative && !node.loop.scans);
      band.folds_commute &= commutes && (last_fold == nullptr || HandsOnTo(*last_fold, loop->node));
      axis.has_lanes = node.loop.scans ? ScansByPrimitive(node) : commutes && !node.type.HasArray();
      axis.has_shares =
          !axis.is_endless && ((axis.has_lanes && band.folds_commute) || FillsTable(loop->node) ||
                               (node.loop.scans && node.loop.associative));
      last_fold = &node;
    } else {
      axis.is_uneven = HasUnevenSteps(node);
      axis.has_lanes = !axis.is_uneven;
    }
    band.axes.push_back(axis);
  }

  for (const size_t position : NestsIn(loops)) {
    const cost::Nest& nest = nests_[position];
    const auto is_local = [](const cost::Access& x) { return x.dimensions.empty(); };
    if (nest.work.arithmetic.empty() && std::ranges::all_of(nest.work.accesses, is_local)) continue;
    Band::Member& member = band.members.emplace_back(Band::Member{&nest});
    member.axes.fill(-1);
    for (int axis = 0; axis < std::ssize(nest.work.axes); ++axis) {
      const auto loop = std::ranges::find(loops, IdOf(nest.work.axes[axis].info),
                                          [](const Outline* x) { return IdOf(*x->node); });
      if (loop == loops.end()) continue;
      member.axes[loop - loops.begin()] = axis;
      member.below = axis + 1;
    }
    band.is_in_pipeline |= std::ranges::any_of(nest.work.accesses, &cost::Access::is_line_buffer);
  }
  const bool has_folds = last_fold != nullptr;
  for (int axis = 0; axis < std::ssize(band.axes); ++axis) {
    const auto shares = [&](const Band::Member& x) { return SharesLoads(x, axis); };
    const int64_t constant = band.axes[axis].constant;
    band.axes[axis].is_worth_unrolling = has_folds ||
                                         (constant > 0 && constant <= kMostInterleaved) ||
                                         std::ranges::any_of(band.members, shares);
  }
  if (!band.has_loops_below) AddOperands(band, outermost);
  return band;
}

// Empty if no sketch can ask for a copy of the array.
std::string BandFinder::LeafOfCopy(const cost::Access& access) const {
  if (!IsSketchName(source_, access.name)) return "";
  if (access.is_input) return access.name;
  // An array that a sketch names stays where the program defines it.
  const Term let = LetWithin(unfused_, access.name, std::popcount(access.owners));
  const Type type = let ? let->args[0]->type : Type::Pair({}, {});
  const Type& element = type.Below(type.rank());
  return element.is_scalar() ? element.ToString() + "(" + access.name + ")" : "";
}

void BandFinder::AddOperands(Band& band, std::optional<LoopId> outermost) const {
  for (size_t member = 0; member < band.members.size(); ++member) {
    const auto& [nest, axes, below] = band.members[member];
    for (size_t i = 0; i < nest->work.accesses.size() && band.operands.size() < kMostOperands;
         ++i) {
      const cost::Access& access = nest->work.accesses[i];
      Band::Operand operand = {
          member, i, IsPackable(access, outermost ? 0 : axes[0]) ? LeafOfCopy(access) : ""};
      if (operand.leaf.empty()) continue;
      cost::AxisSet inside = 0;
      for (int axis = 0; axis < std::ssize(band.axes); ++axis) {
        if (axes[axis] < 0) continue;
        inside |= cost::AxisBit(axes[axis]);
        if (cost::Has(access.axes, axes[axis])) operand.axes |= cost::AxisBit(axis);
      }
      const int first = std::countr_zero(inside);
      int top = first;
      while (top > 0 && !cost::Has(access.axes, top - 1) &&
             IdOf(nest->work.axes[top - 1].info) != outermost) {
        --top;
      }
      const bool is_at_top =
          top == 0 ? outermost == LoopId::kNone : IdOf(nest->work.axes[top - 1].info) == outermost;
      if (top < first && is_at_top && access.is_input) operand.above = top;
      if (operand.axes != 0) band.operands.push_back(operand);
    }
  }
}

}  // namespace sketchsat::autoloops
