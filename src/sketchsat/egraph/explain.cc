#include "sketchsat/egraph/explain.h"

#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/egraph/internal/proofs.h"
#include "sketchsat/egraph/internal/store.h"

namespace sketchsat::egraph {
namespace {

// Rewrites may lie this deep in a term.
constexpr size_t kMaxDepth = 4000;
// Detours are walked before they are dropped, so there may be this many moves for each step.
constexpr size_t kMovesPerStep = 16;

// Walks the proof forest, and changes a term as it goes.
class Explainer {
 public:
  Explainer(const Store& store, size_t max_steps)
      : store_(store),
        proofs_(*store.proofs()),
        max_steps_(max_steps),
        moves_left_(std::min(max_steps, SIZE_MAX / kMovesPerStep) * kMovesPerStep) {
    for (TermId id = 0; id < proofs_.term_count(); ++id) Add(proofs_.term(id));
  }

  std::optional<std::vector<Step>> Explain(const Expr& from, const Expr& to) {
    const std::optional<TermId> start = Load(from);
    const std::optional<TermId> end = Load(to);
    if (!start || !end || ClassOf(*start) != ClassOf(*end)) return std::nullopt;
    Record({}, shape_of_[*start]);
    if (!Turn(*start, *end) || trail_.size() - 1 > max_steps_) return std::nullopt;
    std::vector<Step> steps;
    for (auto& [step, whole] : std::span(trail_).subspan(1)) {
      step.result = Write(whole);
      steps.push_back(std::move(step));
    }
    return steps;
  }

 private:
  using TermId = Proofs::TermId;
  // A shape is a term without its e-nodes: terms that read the same have one shape.
  using ShapeId = uint32_t;
  using Shape = std::tuple<Operator, Payload, std::vector<ShapeId>>;

  ClassId ClassOf(TermId term) const { return store_.Find(terms_[term].node); }

  ShapeId Intern(const Shape& shape) {
    const auto [found, added] = shape_ids_.try_emplace(shape, shapes_.size());
    if (added) shapes_.push_back(shape);
    return found->second;
  }

  TermId Add(Proofs::Term term) {
    const Node& node = store_.nodes()[term.node].node;
    std::vector<ShapeId> children;
    for (const TermId child : term.children) children.push_back(shape_of_[child]);
    shape_of_.push_back(Intern({node.op(), node.payload(), std::move(children)}));
    terms_.push_back(std::move(term));
    return static_cast<TermId>(terms_.size() - 1);
  }

  std::optional<TermId> Load(const Expr& expr) {
    std::vector<TermId> ids;
    for (const Expr::Node& part : expr.nodes) {
      Proofs::Term term;
      std::vector<ClassId> classes;
      for (const uint32_t child : part.children) {
        term.children.push_back(ids[child]);
        classes.push_back(ClassOf(ids[child]));
      }
      const Node node(part.op, part.payload, classes);
      term.node = store_.nodes().Find(node, Hash(node));
      if (term.node == kNoId) return std::nullopt;
      ids.push_back(Add(std::move(term)));
    }
    return ids.empty() ? std::nullopt : std::optional(ids.back());
  }

  // Turns the subterm at path_ from one term of a class into another.
  bool Turn(TermId from, TermId to) {
    if (shape_of_[from] == shape_of_[to]) return true;
    if (path_.size() > kMaxDepth) return false;
    for (const Proofs::Edge& edge : proofs_.Path(terms_[from].node, terms_[to].node)) {
      if (edge.from_term == kNoId)
        continue;  // congruence keeps the root, and the children's classes
      if (moves_left_-- == 0 || !TurnChildren(from, edge.from_term)) return false;
      from = edge.to_term;
      Record({proofs_.reason(edge), edge.forward, path_}, Whole(shape_of_[from]));
      if (shape_of_[from] == shape_of_[to]) return true;
    }
    return TurnChildren(from, to);
  }

  bool TurnChildren(TermId from, TermId to) {
    ancestors_.push_back(shapes_[shape_of_[from]]);
    for (uint32_t i = 0; i < terms_[from].children.size(); ++i) {
      path_.push_back(i);
      if (!Turn(terms_[from].children[i], terms_[to].children[i])) return false;
      path_.pop_back();
      std::get<2>(ancestors_.back())[i] = shape_of_[terms_[to].children[i]];
    }
    ancestors_.pop_back();
    return true;
  }

  // The whole term, with this at path_.
  ShapeId Whole(ShapeId shape) {
    for (size_t depth = path_.size(); depth-- > 0;) {
      std::get<2>(ancestors_[depth])[path_[depth]] = shape;
      shape = Intern(ancestors_[depth]);
    }
    return shape;
  }

  // A step that comes back to an earlier term undoes all the steps since.
  void Record(Step step, ShapeId whole) {
    const auto [found, added] = place_in_trail_.try_emplace(whole, trail_.size());
    if (added) {
      trail_.emplace_back(std::move(step), whole);
      return;
    }
    for (const size_t kept = found->second + 1; trail_.size() > kept; trail_.pop_back()) {
      place_in_trail_.erase(trail_.back().second);
    }
  }

  Expr Write(ShapeId root) const {
    Expr expr;
    absl::flat_hash_map<ShapeId, uint32_t> written;
    for (std::vector<std::pair<ShapeId, size_t>> open = {{root, 0}}; !open.empty();) {
      const auto& [op, payload, children] = shapes_[open.back().first];
      if (const size_t next = open.back().second++; next < children.size()) {
        if (!written.contains(children[next])) open.emplace_back(children[next], 0);
        continue;
      }
      std::vector<uint32_t> positions;
      for (const ShapeId child : children) positions.push_back(written[child]);
      written[open.back().first] = expr.Add(op, payload, std::move(positions));
      open.pop_back();
    }
    return expr;
  }

  const Store& store_;
  const Proofs& proofs_;
  size_t max_steps_;
  size_t moves_left_;

  std::vector<Proofs::Term> terms_;  // those of the proofs, and then the two ends
  std::vector<ShapeId> shape_of_;
  std::vector<Shape> shapes_;
  absl::flat_hash_map<Shape, ShapeId> shape_ids_;

  std::vector<uint32_t> path_;
  std::vector<Shape> ancestors_;  // along path_, with their children as they are by now
  std::vector<std::pair<Step, ShapeId>> trail_;
  absl::flat_hash_map<ShapeId, size_t> place_in_trail_;
};

}  // namespace

std::optional<std::vector<Step>> Explain(const EGraph& graph, const Expr& from, const Expr& to,
                                         size_t max_steps) {
  if (graph.store().proofs() == nullptr) return std::nullopt;
  return Explainer(graph.store(), max_steps).Explain(from, to);
}

}  // namespace sketchsat::egraph
