#pragma once

#include <vector>

#include "sketchsat/extract/sketch.h"

namespace sketchsat::egraph {

// Which parts of a sketch its root reaches.
inline std::vector<bool> UsedParts(const Sketch& sketch) {
  std::vector<bool> used(sketch.parts().size());
  if (!used.empty()) used.back() = true;
  for (size_t ref = used.size(); ref-- > 0;) {
    if (!used[ref]) continue;
    for (const Sketch::Ref part : sketch.parts()[ref].parts) used[part] = true;
  }
  return used;
}

// Whether a node with the part's operator has the right number of children, and passes its test.
inline bool Admits(const Sketch::Part& part, const IndexedNode& node) {
  return (part.parts.empty() || part.parts.size() == node.arity()) &&
         (!part.node_test || part.node_test(node));
}

// Whether a kContains part looks from `node` into this child, and the child is `eclass`.
inline bool LeadsTo(const Sketch::Part& part, const IndexedNode& node, size_t child,
                    ClassId eclass) {
  return node[child] == eclass && (!part.edge_test || part.edge_test(node, child));
}

}  // namespace sketchsat::egraph
