#include "sketchsat/extract/internal/dag_problem.h"

#include <boost/graph/depth_first_search.hpp>
#include <boost/iterator/counting_iterator.hpp>
#include <iterator>
#include <utility>

namespace sketchsat::egraph {
namespace {

// The classes, each with an edge to the children of its pick, as an incidence graph of Boost's. It
// copies nothing, since a search visits few of the classes of a large e-graph.
struct PickGraph {
  using vertex_descriptor = uint32_t;
  // The parent in the high half, and which of its children in the low half. The search keeps three
  // edges for each level, so they had better be small.
  using edge_descriptor = uint64_t;
  using out_edge_iterator = boost::counting_iterator<uint64_t>;
  using degree_size_type = size_t;
  using directed_category = boost::directed_tag;
  using edge_parallel_category = boost::allow_parallel_edge_tag;
  using traversal_category = boost::incidence_graph_tag;

  friend size_t out_degree(uint32_t from, const PickGraph& graph) {
    return graph.PickOf(from).arity();
  }
  friend std::pair<out_edge_iterator, out_edge_iterator> out_edges(uint32_t from,
                                                                   const PickGraph& graph) {
    const uint64_t first = uint64_t{from} << 32U;
    return {first, first + out_degree(from, graph)};
  }
  friend uint32_t source(uint64_t edge, const PickGraph& /*graph*/) { return edge >> 32U; }
  friend uint32_t target(uint64_t edge, const PickGraph& graph) {
    return graph.classes.Number(graph.PickOf(source(edge, graph))[static_cast<uint32_t>(edge)]);
  }

  const IndexedNode& PickOf(uint32_t number) const { return classes.nodes()[picks[number]]; }

  const ClassGraph& classes;
  const Picks& picks;
};

}  // namespace

std::pair<uint32_t, uint32_t> DagProblem::NodesOf(uint32_t number) const {
  const NodeRange nodes = graph.graph().Nodes(graph.Class(number));
  const auto first = static_cast<uint32_t>(nodes.begin() - graph.nodes().data());
  return {first, first + nodes.size()};
}

std::vector<uint32_t> DagProblem::Reached(const Picks& picks,
                                          const std::vector<uint32_t>& starts) const {
  std::vector<uint32_t> order;
  const auto record = boost::make_dfs_visitor(
      boost::write_property(boost::typed_identity_property_map<uint32_t>(),
                            std::back_inserter(order), boost::on_finish_vertex()));
  std::vector<boost::default_color_type> colors(picks.size(), boost::white_color);
  for (const uint32_t start : starts) {
    // The children of a pick have picks too, so only a start can lack one.
    if (picks[start] == kNoId || colors[start] != boost::white_color) continue;
    boost::depth_first_visit(PickGraph{graph, picks}, start, record, colors.data());
  }
  return order;
}

double DagProblem::DagCost(const Picks& picks) const {
  double cost = 0;
  for (const uint32_t number : Reached(picks, roots)) cost += costs[picks[number]];
  return cost;
}

}  // namespace sketchsat::egraph
