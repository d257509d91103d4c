#include "sketchsat/search/auto/calls.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/calls.h"
#include "sketchsat/schedule/calls/operands.h"
#include "sketchsat/search/auto/band_text.h"

namespace sketchsat::autoloops {
namespace {

// Each way takes a plan of the whole program, so large ones get fewer.
constexpr int64_t kNodesInAllWays = 40'000;

// Plain loops that stand one within the other, down to a leaf.
using Site = std::vector<const Outline*>;

void FindSites(const Placement& placement, const Outline& outline, bool is_open,
               std::vector<Site>& sites) {
  if (outline.kind == Outline::Kind::kLoop && placement.IsFixed(outline)) {
    is_open = placement.Opens(outline.node);
  } else if (is_open && outline.kind == Outline::Kind::kLoop) {
    Site site;
    const Outline* part = &outline;
    for (; part->kind == Outline::Kind::kLoop && part->node->loop.kind <= LoopKind::kSeq &&
           part->node->op != Op::kTiles;
         part = part->parts.data()) {
      // The maps inside a fold make a nest of their own.
      if (!site.empty() && site.back()->node->op == Op::kFold && part->node->op != Op::kFold) break;
      site.push_back(part);
    }
    if (part->kind == Outline::Kind::kLeaf) return sites.push_back(std::move(site));
    if (!site.empty()) return FindSites(placement, *part, is_open, sites);
  }
  for (const Outline& part : outline.parts) FindSites(placement, part, is_open, sites);
}

Outline LoopAround(std::string text, Term loop, Outline body) {
  return {Outline::Kind::kLoop, std::move(text), {std::move(body)}, std::move(loop)};
}

// Writes the ways to compute one site with one extern.
class CallWriter {
 public:
  CallWriter(const Site& site, const ExternRef& callee, const SearchState& search)
      : site_(site), callee_(callee), search_(search), own_(calls::LoopsOf(*callee)) {}

  // Whether the extern can compute the site, given the right tiles and stores.
  bool Fits() {
    if (own_.empty()) return false;
    // The extern takes the innermost maps, and the folds within them.
    const auto maps = std::ranges::count(site_, Op::kGenerate, [](auto* x) { return x->node->op; });
    const auto taken = std::ranges::count(own_, Op::kGenerate, [](auto& x) { return x->op; });
    first_ = maps - taken;
    if (taken > maps || first_ + own_.size() != site_.size()) return false;
    for (size_t i = 0; i < own_.size(); ++i) {
      if (own_[i]->trips().constant() && own_[i]->trips() != LoopAt(i)->trips())
        tiled_.push_back(i);
    }
    Fresh fresh(LoopAt(0));
    const absl::StatusOr<Term> found =
        calls::Call(LoopAt(0), callee_, fresh,
                    tiled_.empty() ? calls::Pending::kNothing : calls::Pending::kTilesAndStores);
    if (!found.ok()) return false;
    Walk(*found, [&](const Term& part) {
      if (part->op == Op::kCall) call_ = part;
      return !call_;
    });
    return true;
  }

  // Whether the other does the same, but on fewer copies: as one for another transposition may.
  bool IsOutdoneBy(const CallWriter& other) const {
    return tiled_.empty() && other.tiled_.empty() && first_ == other.first_ &&
           calls::CopiedOperands(*other.call_).size() < calls::CopiedOperands(*call_).size();
  }

  std::vector<Outline> Ways() {
    std::vector<size_t> tiled = tiled_;
    const auto tiled_maps =
        std::ranges::count_if(tiled, [&](size_t i) { return own_[i]->op != Op::kFold; });
    Add(tiled, /*stores=*/false);
    // Each map in turn goes outermost, with a copy of what the tiles along the others have in
    // common.
    for (ptrdiff_t turn = 0; tiled_maps > 1 && turn < tiled_maps; ++turn) {
      if (turn > 0) Add(tiled, /*stores=*/false);
      Add(tiled, /*stores=*/true);
      std::rotate(tiled.begin(), tiled.begin() + 1, tiled.begin() + tiled_maps);
    }
    return std::move(ways_);
  }

 private:
  // The loop of the site that the extern's own is a tile of.
  const Term& LoopAt(size_t own) const { return site_[first_ + own]->node; }

  void Add(std::span<const size_t> tiled, bool stores) {
    Outline nest = {Outline::Kind::kCall, callee_->name()};
    for (size_t i = tiled.size(); i-- > 0;) {
      if (stores && i == 0) nest = WithStores(std::move(nest), tiled);
      Head tiles = *LoopAt(tiled[i]);
      tiles.sizes[1] = own_[tiled[i]]->trips();
      nest = LoopAround(LoopText(tiles), LoopAt(tiled[i]), std::move(nest));
    }
    for (size_t i = first_; i-- > 0;)
      nest = LoopAround(site_[i]->text, site_[i]->node, std::move(nest));
    ways_.push_back(nest);
    if (search_.machine.cores == 1 || !nest.text.starts_with("map ")) return;
    nest.text.insert(3, "Par");
    ways_.push_back(std::move(nest));
  }

  // `nest` under a store of each operand that no tile loop but the first moves through.
  Outline WithStores(Outline nest, std::span<const size_t> tiled) const {
    const std::span<const Term> operands = OperandsOfCall(*call_);
    for (size_t i = 0; i < operands.size(); ++i) {
      const auto moves = [&](size_t own) {
        return own_[own]->op != Op::kFold && Any(callee_->pattern, [&](const Node& x) {
                 return x.op == Op::kAt &&
                        RootOf(x.args[0])->name == callee_->definition.inputs[i].name &&
                        x.sizes[0].Mentions(own_[own]->bound());
               });
      };
      const Term element = calls::OperandOf(operands[i]).element;
      if (!IsPath(element) || RootOf(element)->op != Op::kInput || !moves(tiled[0]) ||
          std::ranges::any_of(tiled.subspan(1), moves) ||
          !IsSketchName(search_.source, RootOf(element)->name)) {
        continue;
      }
      Outline producer = {.text = RootOf(element)->name};
      const std::vector<Size> shape = operands[i]->type.shape();
      for (size_t d = shape.size(); d-- > 0;) {
        producer =
            LoopAround(absl::StrCat("map ", OperandText(shape[d])), nullptr, std::move(producer));
      }
      nest = StoreAround(std::move(producer), std::move(nest));
    }
    return nest;
  }

  const Site& site_;
  const ExternRef& callee_;
  const SearchState& search_;
  std::vector<Term> own_;      // the extern's loops
  size_t first_ = 0;           // of the site's loops that it takes
  Term call_;                  // as it would be if the tiles fitted
  std::vector<size_t> tiled_;  // those of its loops that are tiles of the site's
  std::vector<Outline> ways_;
};

std::vector<Outline> WaysToCall(const Site& site, const SearchState& search) {
  std::vector<CallWriter> writers;
  for (const ExternRef& callee : search.book.Externs()) {
    if (!writers.emplace_back(site, callee, search).Fits()) writers.pop_back();
  }
  std::vector<Outline> ways;
  for (CallWriter& writer : writers) {
    if (std::ranges::any_of(writers, [&](auto& other) { return writer.IsOutdoneBy(other); }))
      continue;
    std::ranges::move(writer.Ways(), std::back_inserter(ways));
  }
  return ways;
}

}  // namespace

std::vector<Proposal> ProposeCalls(const Placement& placement, SketchTimer time) {
  StageContext& context = placement.draft.context();
  std::vector<Proposal> proposals;
  WithSketchWriter(placement, [&](const Outline& outline, SketchWriter write) {
    std::vector<Site> sites;
    FindSites(placement, outline, placement.Opens(nullptr), sites);
    int64_t ways_left = kNodesInAllWays / placement.draft.term()->nodes;
    Replacements paying;
    Replacements all;
    std::optional<double> seconds;  // with those that pay
    for (const Site& site : sites) {
      const LoopId first = IdOf(*site[0]->node);
      std::optional<double> least;
      for (Outline& way : WaysToCall(site, context.search)) {
        if (--ways_left < 0) break;
        Replacements with = paying;
        with[first] = way;
        const std::optional<double> own = time(write(with));
        if (!own || (least && *own >= *least)) continue;
        least = own;
        all[first] = std::move(way);
      }
      if (least && !seconds) seconds = time(write(paying));
      if (!least || (seconds && *least >= *seconds)) continue;
      seconds = least;
      paying[first] = all[first];
    }
    if (ways_left < 0) context.NoteCap("`auto` did not try every way to call the externs");
    if (!paying.empty()) proposals.push_back({write(paying), seconds.value_or(0)});
    if (all.size() == paying.size()) return;
    if (const std::optional<double> with_all = time(write(all)))
      proposals.push_back({write(all), *with_all});
  });
  return proposals;
}

}  // namespace sketchsat::autoloops
