// An e-graph in JSON is refused, or else sharing makes its extraction no dearer.

#include "fuzz/fuzzer.h"
#include "sketchsat/extract/dag.h"
#include "sketchsat/extract/serialized.h"

namespace sketchsat {

void Fuzz(const std::string& bytes) {
  size_t offset = 0;
  const absl::StatusOr<egraph::SerializedEGraph> file = egraph::ReadSerialized(bytes, &offset);
  if (!file.ok()) return Require(offset <= bytes.size(), "the error lies outside the file");
  const auto cost = [&](const egraph::IndexedNode& node) {
    return file->nodes[node.payload()].cost;
  };
  const auto tree = egraph::SelectTree(file->graph, file->roots, cost);
  const auto dag = egraph::SelectDag(file->graph, file->roots, cost);
  Require(tree.has_value() == dag.has_value(), "only one extractor found a term");
  Require(!tree || !dag || dag->dag_cost <= tree->dag_cost * (1 + 1e-9), "sharing made it dearer");
}

}  // namespace sketchsat
