#include "sketchsat/egraph/dump.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace sketchsat::egraph {
namespace {

// A string for JSON and for DOT, which has no escape for control characters.
std::string Quoted(std::string_view text, bool json) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    if (static_cast<unsigned char>(c) >= ' ') {
      quoted += c;
    } else {
      quoted += json ? absl::StrCat("\\u", absl::Hex(c, absl::kZeroPad4)) : " ";
    }
  }
  return quoted + '"';
}

// Both formats point at a class by way of one of its nodes.
NodeId Member(const EGraph& graph, ClassId id) {
  const NodeRange nodes = graph.Nodes(id);
  return nodes.size() == 0 ? id : nodes.begin()->id;
}

}  // namespace

std::string ToJson(const EGraph& graph, std::span<const ClassId> roots, const NodeLabel& label) {
  const auto member = [&](std::string* out, ClassId id) {
    absl::StrAppend(out, "\"n", Member(graph, id), "\"");
  };
  const auto eclass = [&](std::string* out, ClassId id) {
    absl::StrAppend(out, "\"c", graph.Find(id), "\"");
  };
  std::string json = "{\n  \"nodes\": {";
  const char* separator = "\n";
  for (const IndexedNode& node : graph.AllNodes()) {
    absl::StrAppend(&json, separator, "    \"n", node.id, R"(": {"op": )",
                    Quoted(label(node), true), ", \"children\": [",
                    absl::StrJoin(node, ", ", member), R"(], "eclass": "c)", node.eclass,
                    R"(", "cost": 1})");
    separator = ",\n";
  }
  absl::StrAppend(&json, "\n  },\n  \"root_eclasses\": [", absl::StrJoin(roots, ", ", eclass),
                  "]\n}\n");
  return json;
}

std::string ToDot(const EGraph& graph, std::span<const ClassId> roots, const NodeLabel& label) {
  std::string dot = "digraph egraph {\n  compound=true\n  node [shape=box, style=rounded]\n";
  for (const ClassId id : graph.Classes()) {
    const bool root = std::ranges::any_of(roots, [&](ClassId r) { return graph.Find(r) == id; });
    absl::StrAppend(&dot, "  subgraph cluster_", id, " {\n    style=", root ? "bold" : "dashed",
                    "\n");
    for (const IndexedNode& node : graph.Nodes(id)) {
      absl::StrAppend(&dot, "    n", node.id, " [label=", Quoted(label(node), false), "]\n");
    }
    dot += "  }\n";
  }
  for (const IndexedNode& node : graph.AllNodes()) {
    for (size_t i = 0; i < node.arity(); ++i) {
      // Graphviz cannot end an edge at the cluster in which it starts.
      const bool loop = node[i] == node.eclass;
      absl::StrAppend(&dot, "  n", node.id, " -> n", loop ? node.id : Member(graph, node[i]), " [",
                      loop ? "" : absl::StrCat("lhead=cluster_", node[i], " "),
                      node.arity() > 1 ? absl::StrCat("taillabel=", i) : "", "]\n");
    }
  }
  return dot + "}\n";
}

}  // namespace sketchsat::egraph
