#include "sketchsat/search/auto/proposal.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/describe/describe.h"
#include "sketchsat/search/auto/band_finder.h"
#include "sketchsat/search/auto/choices.h"

namespace sketchsat::autoloops {
namespace {

constexpr size_t kProposals = 3;
// Threads go further in if those of an outer loop would leave more of the cores idle than this.
constexpr double kIdleCores = 0.2;

bool StartsWithAuto(const SketchNode& sketch) {
  return sketch.is_auto ||
         (sketch.kind != SketchNode::Kind::kLoop &&
          std::ranges::any_of(sketch.parts, [](const Sketch& x) { return StartsWithAuto(*x); }));
}

// What holds where a part of the outline stands.
struct Setting {
  bool is_open = false;
  bool may_have_threads = false;
  bool fills_store = false;
  LoopId fixed_loop = LoopId::kNone;  // the innermost around it
};

// What becomes of a loop, and of those that go with it.
struct Decision {
  std::vector<const Outline*> loops;
  Setting inside;  // the last of them
  // Either they are a band that is arranged as a whole, with what is inside it left as it is;
  Band band{};
  std::vector<Scored> choices{};
  // or they stay, so many of them get threads, and what is inside is decided by itself.
  size_t parallel = 0;
  double gain = 0;  // the seconds that all this saves
};

class Proposer {
 public:
  Proposer(const Placement& placement, const Outline& outline, BandFinder bands)
      : placement_(placement),
        context_(placement.draft.context()),
        machine_(context_.search.machine),
        outline_(outline),
        bands_(std::move(bands)),
        times_(cost::TimesOf(bands_.nests(), machine_)),
        params_(placement.params) {}

  std::vector<Proposal> Propose() {
    const double seconds = cost::TotalSeconds(times_) - Gain(outline_, Top());
    std::vector<Proposal> proposals;
    for (rank_ = 0; rank_ < kProposals; ++rank_) {
      WrittenSketch sketch = SketchWith({});
      if (rank_ > 0 && lost_ == 0) break;
      proposals.push_back({std::move(sketch), seconds + lost_});
    }
    return proposals;
  }

  WrittenSketch SketchWith(const Replacements& replacements) {
    replacements_ = replacements;
    params_ = placement_.params;
    lost_ = 0;
    std::string nest = SpelledOut(WithCopiesAbove(outline_, Top()), context_.search.source,
                                  context_.search.loops, placement_.draft.arrays);
    return {params_.params(), std::move(nest)};
  }

 private:
  Setting Top() const { return {placement_.Opens(nullptr), machine_.cores > 1}; }

  static Setting SettingOf(const Outline& whole, const Outline& part, Setting setting) {
    setting.fills_store |= whole.kind == Outline::Kind::kStore && &part == whole.parts.data();
    return setting;
  }

  double Gain(const Outline& outline, const Setting& setting) {
    if (outline.kind == Outline::Kind::kLoop) return Decide(outline, setting).gain;
    double gain = 0;
    for (const Outline& part : outline.parts) gain += Gain(part, SettingOf(outline, part, setting));
    return gain;
  }

  const Decision& Decide(const Outline& loop, const Setting& setting) {
    const auto key = std::tuple(&loop, setting.is_open, setting.may_have_threads);
    if (const auto known = decisions_.find(key); known != decisions_.end()) return known->second;
    context_.Proceed();
    return decisions_[key] = DecideAnew(loop, setting);
  }

  Decision DecideAnew(const Outline& loop, const Setting& setting) {
    const LoopKind kind = loop.node->loop.kind;
    Decision stays = {{&loop}, setting};
    stays.inside.may_have_threads &= kind < LoopKind::kPar;
    const bool is_fixed = placement_.IsFixed(loop);
    if (is_fixed || !setting.is_open || kind > LoopKind::kSeq || IsWindows(loop)) {
      if (is_fixed) {
        stays.inside.fixed_loop = IdOf(*loop.node);
        stays.inside.is_open = placement_.Opens(loop.node);
      }
      stays.inside.is_open &= kind != LoopKind::kVec;
      stays.gain = Gain(loop.parts[0], stays.inside);
      return stays;
    }

    Decision whole = {BandLoops(loop), {}};
    if (!whole.loops.empty()) {
      stays.loops = whole.loops;
      whole.band = bands_.BandOf(whole.loops, setting.fixed_loop);
      whole.band.may_have_threads = setting.may_have_threads;
      whole.band.fills_store = setting.fills_store;
    }
    const double before = SecondsIn(stays.loops);
    if (!whole.band.members.empty()) {
      whole.choices = BestChoices(whole.band, machine_);
      whole.gain = before - whole.choices[0].seconds;
      if (!whole.band.has_loops_below) return whole;
    }
    KeepWithThreads(stays, before);
    return !whole.choices.empty() && whole.gain > stays.gain ? whole : stays;
  }

  // Gives the threads to the first of the loops, or leaves them to those inside.
  void KeepWithThreads(Decision& decision, double before) {
    const Outline& below = decision.loops.back()->parts[0];
    const bool may_have_threads = std::exchange(decision.inside.may_have_threads, false);
    decision.gain = Gain(below, decision.inside);
    if (!may_have_threads) return;

    size_t parallel = 0;
    double tasks = 1;
    double busy = 1;
    const double wanted = (1 - kIdleCores) * machine_.cores;
    for (; parallel < decision.loops.size() && busy < wanted; ++parallel) {
      const Node& loop = *decision.loops[parallel]->node;
      if (loop.op == Op::kFold || (parallel > 0 && loop.limit().last_index() >= 0)) break;
      tasks *= bands_.TripsOf(loop);
      busy = cost::BusyCores(tasks, machine_.cores);
    }
    const double gain = before - (before - decision.gain) / busy -
                        EntriesOf(*decision.loops[0]) * cost::RegionSeconds(machine_);
    if (gain > decision.gain)
      std::tie(decision.gain, decision.parallel) = std::pair(gain, parallel);
    if (busy >= wanted) return;

    Setting further_in = decision.inside;
    further_in.may_have_threads = true;
    if (const double inner = Gain(below, further_in); inner > decision.gain) {
      decision = {decision.loops, further_in};
      decision.gain = inner;
    }
  }

  double SecondsIn(std::span<const Outline* const> loops) const {
    double seconds = 0;
    for (const size_t nest : bands_.NestsIn(loops)) seconds += times_[nest].seconds;
    return seconds;
  }

  // How often the loop starts.
  double EntriesOf(const Outline& loop) const {
    const Outline* const loops[] = {&loop};
    const std::vector<size_t> inside = bands_.NestsIn(loops);
    if (inside.empty()) return 1;
    const cost::Nest& nest = bands_.nests()[inside[0]];
    double entries = 1;
    for (size_t i = 0; IdOf(nest.work.axes[i].info) != IdOf(*loop.node); ++i) {
      entries *= nest.loops[i].trips;
    }
    return entries;
  }

  // The outline as it has been decided, under the copies that its bands want above them.
  Outline WithCopiesAbove(const Outline& outline, const Setting& setting) {
    std::vector<Outline> outer = std::exchange(copies_, {});
    Outline written = Write(outline, setting);
    for (Outline& producer : std::exchange(copies_, std::move(outer))) {
      // Where no band could have threads, the one around them all has.
      if (setting.may_have_threads && has_threads_ && producer.text.starts_with("map ")) {
        producer.text.insert(3, "Par");
      }
      written = StoreAround(std::move(producer), std::move(written));
    }
    return written;
  }

  Outline Write(const Outline& outline, const Setting& setting) {
    if (outline.kind == Outline::Kind::kLoop) {
      const auto replacement = replacements_.find(IdOf(*outline.node));
      return replacement == replacements_.end() ? WriteLoops(Decide(outline, setting))
                                                : replacement->second;
    }
    Outline written = {outline.kind, outline.text, {}, outline.node};
    // What a nest computes is left open, as it may look otherwise once the loops have moved.
    if (outline.kind == Outline::Kind::kLeaf && !CopiesInput(outline)) written.text = "?";
    for (const Outline& part : outline.parts) {
      written.parts.push_back(Write(part, SettingOf(outline, part, setting)));
    }
    return written;
  }

  Outline WriteLoops(const Decision& decision) {
    const Outline& below = decision.loops.back()->parts[0];
    if (!decision.choices.empty()) {
      const Scored& scored = decision.choices[rank_ < decision.choices.size() ? rank_ : 0];
      lost_ += scored.seconds - decision.choices[0].seconds;
      BandText text = WriteBand(decision.band, scored.choice, machine_, decision.loops,
                                Write(below, decision.inside), context_.search.loops, params_);
      std::ranges::move(text.copies_above, std::back_inserter(copies_));
      return std::move(text.nest);
    }
    has_threads_ |= decision.parallel > 0;
    Outline written = decision.inside.fixed_loop == IdOf(*decision.loops.back()->node)
                          ? WithCopiesAbove(below, decision.inside)
                          : Write(below, decision.inside);
    for (size_t i = decision.loops.size(); i-- > 0;) {
      const Outline& loop = *decision.loops[i];
      written = {loop.kind,
                 i < decision.parallel ? "mapPar " + TripsText(*loop.node) : loop.text,
                 {std::move(written)},
                 loop.node};
    }
    return written;
  }

  const Placement& placement_;
  StageContext& context_;
  const Machine& machine_;
  const Outline& outline_;
  BandFinder bands_;
  std::vector<cost::NestTime> times_;  // of the nests as they stand
  std::map<std::tuple<const Outline*, bool, bool>, Decision> decisions_;

  // While a proposal is written: each band takes its choice of this rank, which loses so much time.
  size_t rank_ = 0;
  double lost_ = 0;
  Replacements replacements_;
  ParamNames params_;
  std::vector<Outline> copies_;
  bool has_threads_ = false;
};

}  // namespace

bool Placement::Opens(const Term& loop) const {
  if (!loop) return !has_fixed_loops || StartsWithAuto(*draft.goal());
  const Sketch part = draft.PartFor(IdOf(*loop));
  return part && StartsWithAuto(*part->parts[0]);
}

bool Placement::IsFixed(const Outline& outline) const {
  if (!has_fixed_loops) return false;
  return (outline.kind == Outline::Kind::kLoop && draft.PartFor(IdOf(*outline.node))) ||
         std::ranges::any_of(outline.parts, [&](const Outline& part) { return IsFixed(part); });
}

bool CopiesInput(const Outline& leaf) {
  return leaf.node && leaf.node->args[0]->op == Op::kStore &&
         leaf.text.find('?') == std::string::npos;
}

void WithBands(const Placement& placement,
               absl::FunctionRef<void(const Outline&, BandFinder)> visit) {
  const SearchState& search = placement.draft.context().search;
  SizeValues sizes = search.sizes;
  SizeValues tiles;
  for (const Param& param : placement.params.params()) {
    sizes[param.name] = tiles[param.name] = param.value;
  }
  Program program = placement.draft.start();
  program.body = WithLongWindowsAsLoops(placement.draft.term());
  const Outline outline = OutlineOf(program.body);
  // Or the back end would fuse again what has been placed apart.
  program.body = moves::Apply(program.body, moves::KeepLoops{})->term;
  std::optional<std::vector<cost::Nest>> nests =
      DescribeNests(Specialize(std::move(program), tiles), sizes, LoopsAs::kWritten);
  if (!nests) return;
  visit(outline, BandFinder(search.source, placement.draft.start().body, *std::move(nests), sizes));
}

std::vector<Proposal> Propose(const Placement& placement) {
  std::vector<Proposal> proposals;
  WithBands(placement, [&](const Outline& outline, BandFinder bands) {
    proposals = Proposer(placement, outline, std::move(bands)).Propose();
  });
  return proposals;
}

void WithSketchWriter(const Placement& placement,
                      absl::FunctionRef<void(const Outline&, SketchWriter)> use) {
  WithBands(placement, [&](const Outline& outline, BandFinder bands) {
    Proposer proposer(placement, outline, std::move(bands));
    use(outline, [&](const Replacements& with) { return proposer.SketchWith(with); });
  });
}

}  // namespace sketchsat::autoloops
