#include "sketchsat/search/planner/planner.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/search/planner/accept.h"
#include "sketchsat/search/planner/calls.h"
#include "sketchsat/search/planner/cuts.h"
#include "sketchsat/search/planner/realize.h"
#include "sketchsat/search/planner/reshapes.h"
#include "sketchsat/search/planner/unnamed.h"

namespace sketchsat::planner {
namespace {

using Names = std::vector<std::string>;

size_t CountStores(const Term& term) {
  size_t count = 0;
  Walk(term, [&](const Term& node) {
    count += node->op == Op::kStore ? 1 : 0;
    return true;
  });
  return count;
}

Names NamesOfLets(const Term& term) {
  Names names;
  Walk(term, [&](const Term& node) {
    if (node->op == Op::kLet && !node->name.empty()) names.push_back(node->name);
    return true;
  });
  return names;
}

// The computed arrays that the nest stores.
Names StoredArrays(WantedNest& nest) {
  Names names;
  for (const WantedStore* store : AllStores(nest)) {
    if (!store->copies() && !store->array.empty()) names.push_back(store->array);
  }
  return names;
}

// Those that it stores by tiles, and that are also a half of a pair, as a result is.
Names ReturnedAndTiled(const Term& term, const WantedNest& nest) {
  Names names;
  for (const WantedStore& store : nest.stores) {
    if (store.level == 0 || store.copies()) continue;
    const ReadTest is_read(term, {store.array});
    const auto is_whole = [&](const Term& half) { return half->op == Op::kVar && is_read(half); };
    if (Any(term, [&](const Node& x) {
          return x.op == Op::kPair && std::ranges::any_of(x.args, is_whole);
        })) {
      names.push_back(store.array);
    }
  }
  return names;
}

bool NeedsPlan(const SketchNode& goal) {
  return AnyPart(goal, [&](const SketchNode& part) {
    return (part.is_auto && &part != &goal) ||
           (part.kind == SketchNode::Kind::kLoop && !part.name.empty());
  });
}

bool FoldsArray(const Node& x) { return x.op == Op::kFold && x.type.is_array() && !x.loop.scans; }

class Planner {
 public:
  Planner(StageContext& context, const Program& program, const Sketch& goal, bool has_alternatives)
      : context_(context), program_(program), goal_(goal), has_alternatives_(has_alternatives) {}

  // Starts from the program as it is, and where that leads nowhere, from plainer forms of it.
  void Plan(WantedNest wanted, const Term& unscheduled) {
    const auto before = std::ssize(found_);
    const auto is_done = [&] { return std::ssize(found_) > before; };
    Draft draft(context_, program_, goal_);
    // This comes first, as the maps of a window could also be read as odd pieces of the others.
    if (Any(draft.term(), FoldsArray)) Reshape(draft, wanted, TileInTime);
    if (is_done()) return;
    From(draft, wanted);
    if (!is_done() || (wanted.parts.empty() && !goal_->is_auto)) {
      // A single nest is meant for all the work, so one that leaves a sibling loop out gives way.
      InsteadIfFound(before, [&] { From(draft, wanted, Others::kSideBySide); });
    }
    const auto leaves_out = [&](const Planned& x) {
      return x.draft.ChainsIn(x.draft.term()).size() > CountChains(wanted);
    };
    const auto if_none_is_left_out = [&](absl::FunctionRef<void()> plan) {
      InsteadIfFound(before, [&] {
        const auto apart = std::ssize(found_);
        plan();
        found_.erase(std::remove_if(found_.begin() + apart, found_.end(), leaves_out),
                     found_.end());
      });
    };
    // So does a sequence, if the fused loops are just those that it lists.
    if (!wanted.parts.empty() && (!is_done() || leaves_out(found_[before])))
      if_none_is_left_out([&] { From(draft, wanted, Others::kAllSideBySide); });
    // Loops that are no halves of one pair are fused on the same terms.
    if (is_done() && !HasAuto(*goal_) && leaves_out(found_[before]))
      if_none_is_left_out([&] { Reshape(draft, wanted, FuseSurplusNests); });
    const Draft as_given = draft;
    if (unscheduled) {
      // A buffer that only an earlier stage asked for goes, if the nest can do without it.
      const size_t needed = AllStores(wanted).size() + CountStores(unscheduled);
      if (is_done() && (goal_->is_auto || CountStores(found_.back().draft.term()) <= needed))
        return;
      const Term earlier = ToUnfusedIndexForm(LabelLoops(unscheduled, draft.loops()));
      draft.Take(earlier, {{"undoStages", true, earlier}});
      InsteadIfFound(before, [&] { From(draft, wanted); });
    }
    if (!is_done() && IsScheduled(draft.term())) {
      draft.Try(moves::ForgetSchedule{});
      From(draft, wanted);
    }
    if (!is_done() && !wanted.parts.empty()) From(draft, wanted, Others::kKept);
    if (!is_done() && !wanted.parts.empty()) {
      const Obstacle as_written = context_.obstacle;
      From(draft, WithProducers(wanted));
      context_.obstacle = as_written;
    }
    if (is_done()) return;
    // The obstacle says which of these could help, unless it may be that of another alternative.
    const bool is_about_stores = context_.obstacle.phase == Obstacle::Phase::kStores;
    if (is_about_stores || has_alternatives_) WithoutCopies(draft, wanted);
    if (!is_done() && (!is_about_stores || has_alternatives_))
      From(draft, wanted, Others::kRecomputed);
    if (!is_done() && !wanted.parts.empty()) From(draft, wanted, Others::kCut);
    if (!is_done()) ReshapeInAnyWay(as_given, wanted);
    if (!is_done() && draft.term() != as_given.term()) {
      Reshape(draft, wanted, TileInTime);
      if (!is_done()) ReshapeInAnyWay(draft, wanted);
    }
  }

  std::vector<Planned> Results() && {
    std::ranges::move(without_leaves_, std::back_inserter(found_));
    return std::move(found_);
  }

 private:
  // What becomes of the arrays that the sketch does not mention.
  enum class Others : uint8_t {
    kFused,          // into their readers, where that adds no work
    kSideBySide,     // and so are loops of one range that do not depend on each other
    kAllSideBySide,  // even within the nests of a sequence
    kKept,           // if they have names
    kRecomputed,     // at each read; so are stored arrays, where they are read outside their stores
    kCut,            // fused, and the loops are then cut where their tests turn
  };

  using Reshaping = std::vector<Draft> (*)(const Draft&, const WantedNest&);

  // What `plan` finds, if anything, replaces the nests from position `first` on.
  void InsteadIfFound(ptrdiff_t first, absl::FunctionRef<void()> plan) {
    const auto end = std::ssize(found_);
    plan();
    if (std::ssize(found_) > end) found_.erase(found_.begin() + first, found_.begin() + end);
  }

  // A producer whose leaf is an input may be an array that is computed from that input.
  void WithoutCopies(const Draft& draft, WantedNest wanted) {
    bool reread = false;
    for (WantedStore* store : AllStores(wanted)) {
      if (!store->copies()) continue;
      reread = true;
      *store = {store->sketch, store->level, store->producer};
    }
    if (reread) From(draft, wanted);
  }

  // Tries each guess at what the stores are about, until one leads to the sketch.
  void From(const Draft& start, const WantedNest& wanted, Others others = Others::kFused) {
    const size_t before = found_.size();
    for (auto& [term, nest] : NameStoredArrays(context_, start.term(), wanted)) {
      Draft draft = start;
      draft.Rename(term);
      if (!Prepare(draft, nest, others)) return;
      // A term satisfies a sketch whatever its loops are called, and wherever `auto` stands.
      if (!NeedsPlan(*goal_) && HasSketch(draft)) {
        Keep(draft);
        // It may be another alternative that the program has.
        if (!has_alternatives_) return;
      }
      for (const std::string& array : StoredArrays(nest)) draft.Reserve(array);
      const auto where = others == Others::kRecomputed ? moves::Inline::Where::kInAllReaders
                                                       : moves::Inline::Where::kInItsBuffers;
      for (const Draft& form :
           others == Others::kCut ? CutForms(draft, nest) : std::vector{draft}) {
        for (Draft& arranged : Realize(form, nest, where)) {
          arranged.Try(moves::SimplifyIndices{});
          MakeCalls(arranged);
          Keep(std::move(arranged));
        }
        if (found_.size() > before) return;
      }
    }
  }

  // Follows one of the plans of reshapes.h.
  void Reshape(Draft draft, WantedNest nest, Reshaping how) {
    if (!Prepare(draft, nest, Others::kFused)) return;
    for (const std::string& array : StoredArrays(nest)) draft.Reserve(array);
    for (Draft& reshaped : how(draft, nest)) {
      reshaped.Try(moves::SimplifyIndices{});
      Keep(std::move(reshaped));
    }
  }

  void ReshapeInAnyWay(const Draft& draft, const WantedNest& nest) {
    const size_t before = found_.size();
    for (const Reshaping how : {CollapseLoops, FuseSurplusNests, FuseLoops, PeelLoops, SkewLoops}) {
      if (found_.size() == before) Reshape(draft, nest, how);
    }
  }

  // Inlines what the sketch says to, and fuses or recomputes the arrays that it does not mention.
  // False if that cannot be done, or would change nothing that another attempt has not tried.
  bool Prepare(Draft& draft, WantedNest& nest, Others others) {
    const Names stored = StoredArrays(nest);
    const Names returned =
        others == Others::kSideBySide ? ReturnedAndTiled(draft.term(), nest) : Names();
    Names kept = stored;
    if (returned.empty()) std::ranges::copy(ArraysNamedIn(goal_), std::back_inserter(kept));
    Names all = others == Others::kKept ? NamesOfLets(draft.term()) : kept;
    for (const Sketch& inlined : nest.inlined) all.push_back(inlined->name);
    draft.Try(moves::FuseArrays{all});
    const Names before = NamesOfLets(draft.term());
    for (const Sketch& inlined : nest.inlined) {
      std::erase(kept, inlined->name);
      if (!Inline(draft, *inlined)) return false;
    }
    if (others == Others::kRecomputed && !draft.Try(moves::RecomputeArrays{kept}) &&
        (stored.empty() || nest.parts.empty())) {
      return false;
    }
    const Names after = NamesOfLets(draft.term());
    draft.arrays = {.kept = std::move(all)};
    std::ranges::copy_if(before, std::back_inserter(draft.arrays.inlined),
                         [&](const std::string& x) { return std::ranges::count(after, x) == 0; });
    if (others == Others::kSideBySide || others == Others::kAllSideBySide) {
      const int depth = nest.parts.empty() || others == Others::kAllSideBySide
                            ? limits::kRank
                            : static_cast<int>(nest.loops.size());
      if (!draft.Try(moves::FuseSiblings{depth, returned})) return false;
    }
    if (others == Others::kFused ? !nest.inlined.empty() : others != Others::kKept) {
      draft.Try(moves::FuseArrays{kept});
      draft.Try(moves::SimplifyIndices{});
    }
    draft.IdentifyLoops();
    return true;
  }

  bool Inline(Draft& draft, const SketchNode& inlined) {
    const absl::Status status = draft.Make(moves::Inline{inlined.name});
    if (status.ok()) return true;
    context_.obstacle.KeepFurthest(
        {.place = inlined.place,
         .cause = absl::StrCat("computing `", inlined.name, "` at each use ", status.message()),
         .fix = "store it, or one of the arrays that read it",
         .phase = Obstacle::Phase::kStores},
        draft.term());
    return false;
  }

  void Keep(Draft draft) {
    if (std::optional<Planned> planned = Accept(std::move(draft))) {
      (planned->satisfies ? found_ : without_leaves_).push_back(*std::move(planned));
    }
  }

  StageContext& context_;
  const Program& program_;
  const Sketch& goal_;
  bool has_alternatives_;
  std::vector<Planned> found_;
  std::vector<Planned> without_leaves_;
};

}  // namespace

bool IsScheduled(const Term& term) {
  return Any(term, [](const Node& node) {
    return node.op == Op::kStore || node.op == Op::kTiles || node.axis != 0 ||
           (IsView(node.op) && node.op != Op::kAt) ||
           (node.op == Op::kFold && (node.type.is_array() || node.body()->op == Op::kFold)) ||
           (IsIndexLoop(node.op) && node.loop.kind != LoopKind::kPlain);
  });
}

std::vector<Planned> PlanNests(StageContext& context, const Program& program,
                               const Term& unscheduled, const Sketch& goal) {
  std::vector<WantedNest> choices = WantedNests(goal);
  if (choices.size() > kMaxChoices) {
    choices.resize(kMaxChoices);
    context.NoteCap(absl::StrCat("only the first ", kMaxChoices,
                                 " choices among the sketch's alternatives were tried"),
                    true);
  }
  Planner planner(context, program, goal, choices.size() > 1);
  for (WantedNest& wanted : choices) planner.Plan(std::move(wanted), unscheduled);
  return std::move(planner).Results();
}

}  // namespace sketchsat::planner
