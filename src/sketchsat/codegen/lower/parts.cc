#include "sketchsat/codegen/lower/parts.h"

#include <algorithm>
#include <vector>

#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/reads.h"

namespace sketchsat::ir {
namespace {

class SourceFinder {
 public:
  explicit SourceFinder(const Node& let)
      : source_(let.bound()), cells_(CountLeaves(let.args[0]->type)) {}

  // `indices` are those of the loops around `term`, which `place` still has.
  bool Follow(const Term& term, const Place& place, std::vector<Size> indices) {
    if (term->op == Op::kPair || term->op == Op::kZip) {
      const Type& pair = term->op == Op::kPair ? term->type : term->type.Below(term->axis + 1);
      return Follow(term->args[0], First(place, pair), indices) &&
             Follow(term->args[1], Second(place, pair), indices);
    }
    if (term->op == Op::kGenerate && term->loop.auxiliary && term->axis == 0) {
      indices.push_back(Size::Index(term->bound()));
      lengths_.push_back(term->trips());
      const bool follows = Follow(term->body(), place, std::move(indices));
      lengths_.pop_back();
      return follows;
    }
    if (RootOf(term)->op != Op::kVar || RootOf(term)->var != source_) return false;
    size_t first = 0;
    for (const Node* step = term.get(); IsPathStep(step->op); step = step->args[0].get()) {
      if (step->op == Op::kSnd) first += CountLeaves(step->args[0]->type.first());
      if (step->op != Op::kAt) continue;
      if (indices.empty() || step->sizes[0] != indices.back() ||
          step->args[0]->type.length() != lengths_[indices.size() - 1]) {
        return false;
      }
      indices.pop_back();
    }
    for (size_t i = 0; i < place.size(); ++i) {
      // A scalar is better kept in a register until it is done.
      if (cells_[first + i].buffer || place[i].open.empty()) return false;
      cells_[first + i] = place[i];
    }
    return indices.empty();
  }

  std::optional<Place> Found() && {
    const auto is_found = [](const Cell& x) { return x.buffer != nullptr; };
    return std::ranges::all_of(cells_, is_found) ? std::optional(std::move(cells_)) : std::nullopt;
  }

 private:
  VarId source_;
  Place cells_;                // of each leaf of the source
  std::vector<Size> lengths_;  // of the loops around the term in hand
};

}  // namespace

std::optional<Place> PlaceOfSource(const Node& let, const Place& place) {
  SourceFinder finder(let);
  return finder.Follow(let.body(), place, {}) ? std::move(finder).Found() : std::nullopt;
}

}  // namespace sketchsat::ir
