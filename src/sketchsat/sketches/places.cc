#include "sketchsat/sketches/places.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

bool IsParallel(const LoopInfo& loop) { return loop.kind >= LoopKind::kPar && !loop.auxiliary; }

bool IsStore(const SketchNode& node) {
  return node.kind == SketchNode::Kind::kStore || node.op == Op::kStore;
}

using Requests = std::vector<const SketchNode*>;

Term WithPlaces(Term term, Requests& requests) {
  if (requests.empty()) return term;
  const auto request = std::ranges::find_if(requests, [&](const SketchNode* node) {
    if (IsStore(*node)) return term->op == Op::kStore && term->space == node->space;
    return IsParallel(term->loop) && term->loop.kind == node->loop.kind &&
           term->loop.dimension == node->loop.dimension;
  });
  if (request != requests.end()) {
    term = MakeTerm(*term, term->args, (*request)->place);
    requests.erase(request);
  }
  return MapArgs(term, [&](const Term& arg) { return WithPlaces(arg, requests); });
}

}  // namespace

Term WithSketchPlaces(const Term& term, const Sketch& sketch) {
  Requests requests;
  ForEachPart(*sketch, [&](const SketchNode& part) {
    if (IsStore(part) || IsParallel(part.loop)) requests.push_back(&part);
  });
  return WithPlaces(term, requests);
}

}  // namespace sketchsat
