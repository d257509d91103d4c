#include "sketchsat/api/reports/drawing.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/extract/serialized.h"

namespace sketchsat {
namespace {

constexpr int kRowHeight = 72;
constexpr int kNodeHeight = 22;
constexpr int kPadding = 5;  // between a class's outline and its nodes
constexpr int kGap = 16;     // between classes
constexpr size_t kLabelBytes = 26;

struct DrawnNode {
  std::string label;
  std::vector<int> children;  // classes, by their place
};
using DrawnClass = std::vector<DrawnNode>;

// The root stands first.
std::vector<DrawnClass> ReadClasses(std::string_view json) {
  const absl::StatusOr<egraph::SerializedEGraph> file = egraph::ReadSerialized(json);
  if (!file.ok() || file->roots.empty()) return {};
  const egraph::ClassId root = file->roots[0];
  const auto place = [&](egraph::ClassId id) {
    return static_cast<int>(id == root ? 0 : id == 0 ? root : id);
  };
  std::vector<DrawnClass> classes(file->class_names.size());
  for (const egraph::IndexedNode& node : file->graph.AllNodes()) {
    DrawnNode drawn{file->nodes[node.payload()].op, {}};
    for (const egraph::ClassId child : node) drawn.children.push_back(place(child));
    classes[place(node.eclass)].push_back(std::move(drawn));
  }
  return classes;
}

// Without its type. The whole label shows when it is pointed at.
std::string Shortened(std::string label) {
  label = label.substr(0, label.find(" : "));
  if (label.size() <= kLabelBytes) return label;
  size_t end = kLabelBytes - 1;
  while (end > 0 && (label[end] & 0xc0) == 0x80) --end;  // not within a UTF-8 character
  return label.substr(0, end) + "…";
}

int NodeWidth(const DrawnNode& node) {
  return 12 + 7 * static_cast<int>(Shortened(node.label).size());
}

struct Box {
  int row = -1;  // none if the root does not reach it
  int left = 0;
  int width = kPadding;

  int top() const { return kGap + row * kRowHeight; }
};

// Places the classes breadth first, which keeps children near their parents, and centres the rows.
std::vector<Box> LayOut(const std::vector<DrawnClass>& classes, int& width, int& height) {
  std::vector<Box> boxes(classes.size());
  std::vector<int> row_widths;
  std::vector<int> order = {0};
  boxes[0].row = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    Box& box = boxes[order[i]];
    for (const DrawnNode& node : classes[order[i]]) {
      box.width += NodeWidth(node) + kPadding;
      for (const int child : node.children) {
        if (boxes[child].row >= 0) continue;
        boxes[child].row = box.row + 1;
        order.push_back(child);
      }
    }
    row_widths.resize(box.row + 1, kGap);
    box.left = row_widths.back();
    row_widths.back() += box.width + kGap;
  }
  width = std::ranges::max(row_widths);
  height = (boxes[order.back()].row + 1) * kRowHeight;
  for (const int id : order) boxes[id].left += (width - row_widths[boxes[id].row]) / 2;
  return boxes;
}

std::string DrawEdges(const DrawnNode& node, int left, int bottom, const std::vector<Box>& boxes) {
  std::string svg;
  const auto count = static_cast<int>(node.children.size());
  for (int i = 0; i < count; ++i) {
    const Box& to = boxes[node.children[i]];
    const int from_x = left + NodeWidth(node) * (i + 1) / (count + 1);
    const int to_x = to.left + to.width / 2;
    absl::StrAppendFormat(&svg, R"(<path class="edge" d="M%d %dC%d %d %d %d %d %d"/>)", from_x,
                          bottom, from_x, bottom + 30, to_x, to.top() - 30, to_x, to.top());
  }
  return svg;
}

// A round number that is at least `value`, and not much more.
double RoundUp(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  for (const double factor : {1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 6.0, 8.0}) {
    if (factor * power >= value) return factor * power;
  }
  return 10 * power;
}

}  // namespace

std::string Escape(std::string_view text) {
  return absl::StrReplaceAll(
      {text.data(), text.size()},
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string DrawEGraph(std::string_view json) {
  const std::vector<DrawnClass> classes = ReadClasses(json);
  if (classes.empty()) return "";
  int width = 0;
  int height = 0;
  const std::vector<Box> boxes = LayOut(classes, width, height);
  std::string outlines;
  std::string edges;
  std::string nodes;
  for (size_t id = 0; id < classes.size(); ++id) {
    const Box& box = boxes[id];
    if (box.row < 0) continue;
    absl::StrAppendFormat(&outlines,
                          R"(<rect class="eclass" x="%d" y="%d" width="%d" height="%d" rx="7"/>)",
                          box.left, box.top(), box.width, kNodeHeight + 2 * kPadding);
    int left = box.left + kPadding;
    const int top = box.top() + kPadding;
    for (const DrawnNode& node : classes[id]) {
      edges += DrawEdges(node, left, top + kNodeHeight, boxes);
      absl::StrAppendFormat(&nodes,
                            R"(<g class="enode"><title>%s</title>)"
                            R"(<rect x="%d" y="%d" width="%d" height="%d" rx="4"/>)"
                            R"(<text x="%d" y="%d" text-anchor="middle">%s</text></g>)",
                            Escape(node.label), left, top, NodeWidth(node), kNodeHeight,
                            left + NodeWidth(node) / 2, top + 15, Escape(Shortened(node.label)));
      left += NodeWidth(node) + kPadding;
    }
  }
  return absl::StrFormat(
      R"(<svg role="img" aria-label="The e-graph" width="%d" height="%d">%s%s%s</svg>)", width,
      height, outlines, edges, nodes);
}

std::string DrawGrowth(std::span<const egraph::IterationReport> iterations) {
  constexpr double kLeft = 62, kRight = 450, kTop = 28, kBottom = 190;
  size_t most = 10;
  for (const auto& iteration : iterations) most = std::max(most, iteration.nodes);
  const double ceiling = RoundUp(static_cast<double>(most));
  const auto y = [&](double count) { return kBottom - (kBottom - kTop) * count / ceiling; };
  const auto x = [&](size_t i) {
    return kLeft + (kRight - kLeft) * (static_cast<double>(i) + 0.5) /
                       static_cast<double>(iterations.size());
  };

  std::string svg = R"(<svg role="img" aria-label="E-graph growth" viewBox="0 0 460 226">)";
  for (const double count : {0.0, ceiling / 2, ceiling}) {
    absl::StrAppendFormat(&svg,
                          R"(<path class="grid" d="M%g %gH%g"/>)"
                          R"(<text x="%g" y="%g" text-anchor="end">%.0f</text>)",
                          kLeft, y(count), kRight, kLeft - 6, y(count) + 4, count);
  }
  for (size_t i = 0; i < iterations.size(); i += iterations.size() / 12 + 1) {
    absl::StrAppendFormat(&svg, R"(<text x="%g" y="205" text-anchor="middle">%d</text>)", x(i),
                          i + 1);
  }
  for (const auto& [name, member] : {std::pair("e-classes", &egraph::IterationReport::classes),
                                     {"e-nodes", &egraph::IterationReport::nodes}}) {
    std::string points;
    absl::StrAppendFormat(&svg, R"(<g class="%s">)", name);
    for (size_t i = 0; i < iterations.size(); ++i) {
      const size_t count = iterations[i].*member;
      absl::StrAppendFormat(&points, "%g,%g ", x(i), y(static_cast<double>(count)));
      absl::StrAppendFormat(&svg,
                            R"(<circle cx="%g" cy="%g" r="2.5"><title>%d %s</title></circle>)",
                            x(i), y(static_cast<double>(count)), count, name);
    }
    absl::StrAppendFormat(&svg, R"(<polyline points="%s"/><text x="%g" y="14">%s</text></g>)",
                          points, kLeft + (member == &egraph::IterationReport::nodes ? 0 : 70),
                          name);
  }
  return svg + R"(<text x="256" y="222" text-anchor="middle">iteration</text></svg>)";
}

}  // namespace sketchsat
