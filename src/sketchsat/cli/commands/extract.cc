#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/extract/dag.h"
#include "sketchsat/extract/serialized.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::cli {
namespace {

using egraph::SerializedEGraph;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr size_t kFileBytes = size_t{2} << 30;

absl::StatusOr<SerializedEGraph> ReadEGraph(const std::string& path, bool with_roots) {
  SKETCHSAT_ASSIGN_OR_RETURN(std::string json, ReadFile(path, kFileBytes));
  size_t offset = 0;
  const auto read = with_roots ? egraph::ReadSerialized : egraph::ReadSerializedWithoutRoots;
  absl::StatusOr<SerializedEGraph> graph = read(json, &offset);
  if (graph.ok()) return graph;
  auto source = std::make_shared<Source>(Source{path == "-" ? "<stdin>" : path, std::move(json)});
  const auto place = static_cast<uint32_t>(offset);
  return ErrorAt({std::move(source), place, place}, std::string(graph.status().message()));
}

// A line for each class, after the lines of its children.
std::string Describe(const SerializedEGraph& file, const egraph::Selection& selection) {
  const auto class_name = [&](std::string* out, egraph::ClassId id) {
    *out += file.class_names[id];
  };
  std::string text;
  for (const egraph::IndexedNode& node : selection.nodes) {
    const SerializedEGraph::NodeInfo& info = file.nodes[node.payload()];
    absl::StrAppend(&text, file.class_names[node.eclass], " = ", info.op);
    if (node.arity() > 0) absl::StrAppend(&text, "(", absl::StrJoin(node, ", ", class_name), ")");
    absl::StrAppend(&text, "  # ", info.name, "\n");
  }
  return text;
}

// Sums stop at the largest double.
std::string FormatCost(double cost) {
  if (cost >= std::numeric_limits<double>::max()) return "more than 1e+308";
  if (cost <= std::numeric_limits<double>::lowest()) return "less than -1e+308";
  return absl::StrFormat("%.15g", cost);
}

class Extract : public Command {
 public:
  std::vector<Flag> Flags() override {
    return {
        {"FILE", "", &path_, "An e-graph in egraph-serialize's JSON", true},
        {"--cost",
         "KIND",
         &cost_,
         "Pay for a node at each use (tree, the default) or once (dag)",
         false,
         {"tree", "dag"}},
        {"--root", "CLASS", &root_names_, "Extract this class rather than the file's roots"},
        {"--skip", "OP", &skipped_, "Never pick a node that has this operator"},
    };
  }

  std::string Examples() const override {
    return "  sketchsat saturate ring.rules '(a + b) * (a + b)' --dump-egraph graph.json\n"
           "  sketchsat extract graph.json --cost dag\n";
  }

  absl::Status Run() override {
    const ExitOnInterrupt exit_on_interrupt;
    SKETCHSAT_ASSIGN_OR_RETURN(const SerializedEGraph file, ReadEGraph(path_, root_names_.empty()));
    SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<egraph::ClassId> roots, Roots(file));
    for (const std::string& op : skipped_) {
      if (std::ranges::count(file.nodes, op, &SerializedEGraph::NodeInfo::op) > 0) continue;
      Note("sketchsat: note: --skip names `" + op + "`, which no node has");
    }
    const auto cost = [&](const egraph::Node& node) {
      const SerializedEGraph::NodeInfo& info = file.nodes[node.payload()];
      return std::ranges::count(skipped_, info.op) > 0 ? kInfinity : info.cost;
    };
    const auto select = cost_ == "dag" ? egraph::SelectDag : egraph::SelectTree;
    const std::optional<egraph::Selection> selection = select(file.graph, roots, cost, nullptr);
    if (!selection) {
      return absl::NotFoundError(
          "a root class has no term: each of its nodes is subsumed or skipped, or needs a cycle");
    }
    if (cost_ == "tree" && selection->tree_cost == -kInfinity) {
      return absl::NotFoundError(
          "no term is the cheapest: each turn round a cycle of negative cost makes a cheaper one\n"
          "help: --cost dag pays for each node once");
    }
    const double total = cost_ == "dag" ? selection->dag_cost : selection->tree_cost;
    return Print(Describe(file, *selection) + "cost: " + FormatCost(total) + "\n");
  }

 private:
  absl::StatusOr<std::vector<egraph::ClassId>> Roots(const SerializedEGraph& file) const {
    std::vector<egraph::ClassId> roots;
    for (const std::string& name : root_names_) {
      const auto found = std::ranges::find(file.class_names, name);
      if (found == file.class_names.end()) {
        return absl::InvalidArgumentError("'" + path_ + "' has no class '" + name + "'");
      }
      roots.push_back(found - file.class_names.begin());
    }
    if (roots.empty()) roots = file.roots;
    if (!roots.empty()) return roots;
    return absl::InvalidArgumentError("'" + path_ +
                                      "' has no \"root_eclasses\"\nhelp: name a class with --root");
  }

  std::string path_;
  std::string cost_ = "tree";
  std::vector<std::string> root_names_;
  std::vector<std::string> skipped_;
};

}  // namespace

std::unique_ptr<Command> MakeExtract() { return std::make_unique<Extract>(); }

}  // namespace sketchsat::cli
