#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/egraph/egraph.h"

namespace sketchsat::egraph {

// An e-graph from a file in the egraph-serialize format, which egg and egglog write.
struct SerializedEGraph {
  struct NodeInfo {
    std::string name;
    std::string op;
    double cost = 1;  // infinity if the node is subsumed
  };

  // Rebuilt. The payload of a node is its position in `nodes`, so no two are ever the same.
  EGraph graph;
  std::vector<NodeInfo> nodes;
  std::vector<std::string> class_names;  // by canonical id
  std::vector<ClassId> roots;            // there may be none
};

// A failure is InvalidArgument, and sets `error_offset` to the byte at which it shows.
absl::StatusOr<SerializedEGraph> ReadSerialized(std::string_view json,
                                                size_t* error_offset = nullptr);

// The same for a caller that has roots of its own: the file's "root_eclasses" are not looked at.
absl::StatusOr<SerializedEGraph> ReadSerializedWithoutRoots(std::string_view json,
                                                            size_t* error_offset = nullptr);

}  // namespace sketchsat::egraph
