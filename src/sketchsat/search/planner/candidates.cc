#include "sketchsat/search/planner/candidates.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/search/planner/gates.h"
#include "sketchsat/search/planner/realize.h"
#include "sketchsat/search/planner/stores.h"
#include "sketchsat/search/planner/unnamed.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat::planner {
namespace {

// How many readings of a sketch that leaves something open are handed to the cost.
constexpr size_t kMaxReadings = 4;

size_t CountStores(const Term& term) {
  size_t count = 0;
  Walk(term, [&](const Term& node) {
    count += node->op == Op::kStore ? 1 : 0;
    return true;
  });
  return count;
}

bool IsUnplacedArray(const Node& node) {
  return node.op == Op::kLet && node.args[0]->op != Op::kStore && node.args[0]->type.is_array() &&
         loops::HasVisibleLoop(node.args[0]);
}

bool IsScheduled(const Term& term) {
  return Any(term, [](const Node& node) {
    return node.op == Op::kStore || node.op == Op::kTiles || node.axis != 0 ||
           (IsView(node.op) && node.op != Op::kAt) ||
           (node.op == Op::kFold && (node.type.is_array() || node.body()->op == Op::kFold)) ||
           (IsIndexLoop(node.op) && node.loop.kind != LoopKind::kPlain);
  });
}

class Finder {
 public:
  Finder(const StageContext& context, const Program& program, const Stage& stage,
         Obstacle& obstacle)
      : context_(context), program_(program), stage_(stage), obstacle_(obstacle) {}

  // Starts from the program as it is, and where that leads nowhere, from plainer forms of it.
  void Find(WantedNest wanted, const Term& unscheduled) {
    const size_t before = found.size();
    const auto is_done = [&] { return found.size() > before || context_.stopped(); };
    Draft draft(context_, program_);
    draft.Normalize("toIndexForm", ToUnfusedIndexForm);
    From(draft, wanted);
    if (!is_done() || wanted.parts.empty()) {
      // A single nest is meant for all the work, so one that leaves a sibling loop out gives way.
      const auto apart = std::ssize(found);
      From(draft, wanted, Others::kSideBySide);
      if (std::ssize(found) > apart) {
        found.erase(found.begin() + static_cast<ptrdiff_t>(before), found.begin() + apart);
      }
    }
    if (unscheduled) {
      // A buffer that only an earlier stage asked for may not be worth its copy.
      const size_t needed = AllStores(wanted).size() + CountStores(unscheduled);
      if (is_done() && (context_.stopped() || CountStores(found.back().term()) <= needed)) return;
      draft.Normalize("undoStages",
                      [&](const Term& /*now*/) { return ToUnfusedIndexForm(unscheduled); });
      From(draft, wanted);
    }
    if (!is_done() && IsScheduled(draft.term())) {
      draft.Normalize("forgetSchedule",
                      [](const Term& term) { return loops::ForgetSchedule(ToIndexForm(term)); });
      From(draft, wanted);
    }
    if (!is_done() && !wanted.parts.empty()) From(draft, wanted, Others::kKept);
    if (!is_done() && !wanted.parts.empty()) {
      const Obstacle as_written = obstacle_;
      From(draft, WithProducers(wanted));
      obstacle_ = as_written;
    }
    if (is_done()) return;
    if (obstacle_.phase != Obstacle::Phase::kStores)
      return From(draft, wanted, Others::kRecomputed);
    // A producer whose leaf is an input may be an array that is computed from that input.
    bool reread = false;
    for (WantedStore* store : AllStores(wanted)) {
      reread |= store->is_input;
      if (std::exchange(store->is_input, false)) store->array.clear();
    }
    if (reread) From(draft, wanted);
  }

  std::vector<Draft> found;

 private:
  // What becomes of the arrays that the sketch does not speak of.
  enum class Others : uint8_t {
    kFused,
    kSideBySide,  // and so are loops of one range that do not depend on each other
    kKept,
    kRecomputed,
  };

  void From(const Draft& start, const WantedNest& wanted, Others others = Others::kFused) {
    const size_t before = found.size();
    for (auto& [term, nest] : NameStoredArrays(start.term(), wanted, program_)) {
      Draft draft = start;
      draft.Relabel(term);
      if (!Prepare(draft, nest, others) || context_.stopped()) return;
      if (Holds(draft.term())) {
        Finish(std::move(draft));
      } else {
        draft.Relabel(MarkArrays(draft.term(), StoredArrays(nest)));
        for (Draft& arranged : Realize(draft, nest, kMaxReadings, obstacle_)) {
          arranged.SimplifyIndices();
          Finish(std::move(arranged));
        }
      }
      if (found.size() > before || context_.stopped()) return;
    }
  }

  static std::vector<std::string> StoredArrays(WantedNest& nest) {
    std::vector<std::string> names;
    for (const WantedStore* store : AllStores(nest)) {
      if (!store->is_input && !store->array.empty()) names.push_back(store->array);
    }
    return names;
  }

  // Inlines what the sketch says to, and sees to the other arrays. False if that cannot be done, or
  // if there are none to recompute or to fuse side by side.
  bool Prepare(Draft& draft, WantedNest& nest, Others others) {
    const bool recompute = others == Others::kRecomputed;
    std::vector<std::string> kept = StoredArrays(nest);
    std::ranges::copy(ArraysNamedIn(stage_.sketch), std::back_inserter(kept));
    std::vector<std::string> all = kept;
    for (const Sketch& inlined : nest.inlined) all.push_back(inlined->name);
    draft.Normalize("fuseArrays", [&](const Term& term) {
      return others == Others::kKept ? ToIndexForm(term) : FuseArraysExcept(term, all);
    });
    for (const Sketch& inlined : nest.inlined) {
      std::erase(kept, inlined->name);
      if (!Inline(draft, inlined->name, inlined->place)) return false;
    }
    if (recompute && !InlineAllBut(draft, kept)) return false;
    if (others == Others::kSideBySide) {
      const int depth = nest.parts.empty() ? limits::kRank : static_cast<int>(nest.loops.size());
      const auto fuse = [depth](const Term& term) { return loops::FuseSiblings(term, depth); };
      if (!draft.Normalize("fuseSiblings", fuse)) return false;
    }
    if (others == Others::kFused ? !nest.inlined.empty() : others != Others::kKept) {
      draft.Normalize("fuseArrays", [&](const Term& term) {
        return SimplifyIndices(FuseArraysExcept(term, kept));
      });
    }
    draft.Relabel(NumberLoops(draft.term()));
    return true;
  }

  bool Inline(Draft& draft, const std::string& name, const Span& place) {
    const auto is_it = [&](const Node& node) { return node.op == Op::kLet && node.name == name; };
    while (Any(draft.term(), is_it)) {
      if (draft.Apply(InlineRule(name))) continue;
      NoteObstacle(obstacle_,
                   {.place = place,
                    .cause = absl::StrCat("computing `", name,
                                          "` at each use would pass the limit on a program's size"),
                    .fix = "store it, or one of the arrays that read it",
                    .phase = place.source ? Obstacle::Phase::kStores : Obstacle::Phase::kNone},
                   draft.term());
      return false;
    }
    return true;
  }

  bool InlineAllBut(Draft& draft, std::span<const std::string> kept) {
    const std::string mark = ReadLabel("");
    bool any = false;
    const auto marked = [&](const auto& self, const Term& term) -> Term {
      Term inner = MapArgs(term, [&](const Term& arg) { return self(self, arg); });
      if (!IsUnplacedArray(*inner) || std::ranges::count(kept, inner->name) > 0) return inner;
      any = true;
      return WithLabel(inner, mark);
    };
    draft.Relabel(marked(marked, draft.term()));
    return any && Inline(draft, mark, {});
  }

  bool Holds(const Term& term) const {
    return Satisfies(term, stage_.sketch, {.index_loops_only = true}, &context_.pool);
  }

  void Finish(Draft draft) {
    if (!Holds(draft.term())) {
      const TermGraph graph(draft.term(), {.pool = &context_.pool});
      const Sketch unmet = FindNearMiss(graph, stage_.sketch, {.index_loops_only = true}).unmet;
      return NoteObstacle(obstacle_,
                          {.place = unmet->place,
                           .cause = "the nest was built, but it does not hold this",
                           .phase = Obstacle::Phase::kLeaf},
                          draft.term());
    }
    // The back end fuses what it can, and must not take away loops that the sketch asked for.
    if (Any(draft.term(), IsUnplacedArray) && !Holds(FuseArrays(draft.term()))) {
      while (draft.Apply(PinRule())) {
      }
    }
    if (IsWithinBounds(draft.term())) found.push_back(std::move(draft));
  }

  bool IsWithinBounds(const Term& term) {
    TermPool& pool = context_.pool;
    const TermId id = pool.FromTerm(term);
    const int64_t size = pool.size(id);
    const bool too_large = size > stage_.max_size.value_or(INT64_MAX);
    if (!too_large && pool.rank(id) <= stage_.max_rank.value_or(INT64_MAX)) return true;
    NoteObstacle(
        obstacle_,
        {.place = stage_.place,
         .cause = too_large ? absl::StrCat("the nest was built, but its ", size,
                                           " nodes are more than `within size` allows")
                            : "the nest was built, but with an array of a higher rank than "
                              "`within rank` allows",
         .phase = Obstacle::Phase::kLeaf},
        term);
    return false;
  }

  const StageContext& context_;
  const Program& program_;
  const Stage& stage_;
  Obstacle& obstacle_;
};

}  // namespace

std::vector<Draft> FindCandidates(const StageContext& context, const Program& program,
                                  const Term& unscheduled, const Stage& stage, Obstacle& obstacle) {
  Finder finder(context, program, stage, obstacle);
  for (WantedNest& wanted : WantedNests(stage.sketch)) {
    if (!context.stopped()) finder.Find(std::move(wanted), unscheduled);
  }
  return std::move(finder.found);
}

}  // namespace sketchsat::planner
