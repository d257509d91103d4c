// The page of Report::Html. It has no script, and all that comes from the user goes through
// Escape.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "sketchsat/api/reports/drawing.h"
#include "sketchsat/api/reports/record.h"

namespace sketchsat {
namespace {

constexpr char kHead[] = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --faint: #626b75; --panel: #f4f6f8;
  --line: #d3d9df; --blue: #1d63c9; --amber: #ad5f00; --good: #17753a; --bad: #c22030 }
@media (prefers-color-scheme: dark) { :root { --page: #14181d; --ink: #dfe5eb; --faint: #96a0ab;
  --panel: #1e242b; --line: #3a434d; --blue: #6cabff; --amber: #f0a848; --good: #5ccb7e; --bad: #ff7d85 } }
body { max-width: 1100px; margin: 0 auto; padding: 16px 20px 60px; background: var(--page);
  color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h2 { margin: 36px 0 4px; padding-top: 14px; border-top: 1px solid var(--line) }
h3 { margin: 16px 0 6px; font-size: 15px }
pre { margin: 0; padding: 10px 12px; background: var(--panel); border-radius: 6px; overflow-x: auto;
  font: 13px/1.4 ui-monospace, monospace }
pre.wrap { white-space: pre-wrap }
#diagnosis pre { border-left: 4px solid var(--bad) }
.good { color: var(--good) } .bad { color: var(--bad) } .faint, th { color: var(--faint) }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(340px, 100%), 1fr)); gap: 0 28px }
.pair > div { min-width: 0 } .scroll { overflow: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: 10px }
th, td { padding: 1px 10px 1px 0; text-align: right; font-weight: normal; white-space: nowrap }
th:first-child, td:first-child { text-align: left; white-space: normal }
td:last-child { width: 22% } .bar { height: 9px; background: var(--blue); border-radius: 2px }
details { margin: 6px 0 } summary { cursor: pointer } section > details > summary { font-weight: bold }
li { margin: 6px 0 }
svg text { fill: var(--faint); font-size: 11.5px }
.grid { stroke: var(--line) } polyline { fill: none; stroke: currentColor; stroke-width: 1.5 }
.e-nodes { color: var(--blue) } .e-classes { color: var(--amber) }
circle, .e-nodes text, .e-classes text { fill: currentColor }
.eclass { fill: var(--panel); stroke: var(--amber); stroke-dasharray: 4 3 }
.edge { fill: none; stroke: var(--faint); opacity: .55 }
.enode rect { fill: var(--page); stroke: var(--blue) }
.enode text { fill: var(--ink); font-family: ui-monospace, monospace }
</style>
)";

std::string Block(std::string_view text) { return "<pre>\n" + Escape(text) + "</pre>"; }
std::string WrappedBlock(std::string_view text) {
  return "<pre class=\"wrap\">\n" + Escape(text) + "</pre>";
}

// A sketch that is printed on one line, with a line for each loop instead.
std::string Nest(std::string_view sketch) {
  std::string text;
  size_t indent = 0;
  std::vector<size_t> blocks;  // the indent around each open brace
  int parentheses = 0;
  const auto break_line = [&] {
    text.erase(text.find_last_not_of(" \n") + 1);
    text.append("\n").append(2 * indent, ' ');
  };
  for (const char c : sketch) {
    if (c == '(' || c == ')') parentheses += c == '(' ? 1 : -1;
    const bool shapes = parentheses == 0;
    if (shapes && c == '}' && !blocks.empty()) {
      indent = blocks.back();
      blocks.pop_back();
      break_line();
    }
    if (c != ' ' || !(text.ends_with(' ') || text.ends_with('\n'))) text += c;
    if (!shapes || std::string_view(":{;}").find(c) == std::string_view::npos) continue;
    if (c == '{') blocks.push_back(indent);
    if (c == ':' || c == '{') ++indent;
    if (c == ';' && !blocks.empty()) indent = blocks.back() + 1;
    break_line();
  }
  return text.empty() ? "" : WrappedBlock(text);
}

std::string Column(const char* heading, const std::string& body) {
  return body.empty() ? "" : absl::StrCat("<div><h3>", heading, "</h3>", body, "</div>");
}

std::string Pair(const std::string& left, const std::string& right) {
  return absl::StrCat("<div class=\"pair\">", left, right, "</div>\n");
}

std::string Folded(const std::string& heading, const std::string& body) {
  return absl::StrCat("<details><summary>", heading, "</summary>", body, "</details>\n");
}

std::string TimeCells(double seconds, double whole) {
  return absl::StrFormat(R"(<td>%s</td><td><div class="bar" style="width:%.1f%%"></div></td>)",
                         FormatSeconds(seconds), whole > 0 ? 100 * seconds / whole : 0);
}

std::string PhaseTable(const egraph::PhaseSeconds& phases, double whole) {
  const double rest = whole - phases.match - phases.apply - phases.rebuild - phases.goal;
  std::string html = "<table><tr><th>phase</th><th>time</th><th></th></tr>";
  for (const auto& [name, seconds] : {std::pair("matching", phases.match),
                                      {"applying", phases.apply},
                                      {"rebuilding", phases.rebuild},
                                      {"checking the goal", phases.goal},
                                      {"planning and extracting", std::max(rest, 0.0)}}) {
    absl::StrAppend(&html, "<tr><td>", name, "</td>", TimeCells(seconds, whole), "</tr>");
  }
  return html + "</table>";
}

// The slowest rules, and the others folded away.
std::string RuleTable(std::vector<egraph::RuleReport> rules, double whole) {
  constexpr size_t kShown = 8;
  const auto seconds = [](const auto& rule) { return rule.match_seconds + rule.apply_seconds; };
  std::ranges::stable_sort(rules, std::greater(), seconds);
  const auto table = [&](size_t begin, size_t end) {
    std::string html =
        "<table><tr><th>rule</th><th>matches</th><th>applied</th><th>time</th><th></th></tr>";
    for (size_t i = begin; i < end; ++i) {
      absl::StrAppendFormat(&html, "<tr><td>%s</td><td>%d</td><td>%d</td>%s</tr>",
                            Escape(rules[i].name), rules[i].matches, rules[i].applications,
                            TimeCells(seconds(rules[i]), whole));
    }
    return html + "</table>";
  };
  if (rules.size() <= kShown) return rules.empty() ? "" : table(0, rules.size());
  return table(0, kShown) +
         Folded(absl::StrCat(rules.size() - kShown, " more"), table(kShown, rules.size()));
}

std::string StepList(const std::vector<StepRecord>& steps) {
  if (steps.empty()) return "";
  std::string html = "<ol start=\"0\">";
  for (const StepRecord& step : steps) {
    absl::StrAppend(&html, "<li>",
                    Folded(step.rule.empty() ? "start" : Escape(step.rule), Block(step.term)),
                    step.nest.empty() ? "" : WrappedBlock(step.nest), "</li>");
  }
  return Folded(absl::StrCat("Derivation (", steps.size() - 1, ")"), html + "</ol>");
}

std::string List(const char* heading, const std::vector<std::string>& items) {
  if (items.empty()) return "";
  std::string html = "<ol>";
  for (const std::string& item : items) absl::StrAppend(&html, "<li>", WrappedBlock(item), "</li>");
  return Folded(absl::StrCat(heading, " (", items.size(), ")"), html + "</ol>");
}

std::string RunnersUp(const std::vector<RunnerUp>& others) {
  std::vector<std::string> items;
  items.reserve(others.size());
  for (const RunnerUp& other : others) {
    items.push_back(
        absl::StrCat("# predicted: ", FormatSeconds(other.seconds), "\n", other.sketch.Text()));
  }
  return List("Runners-up", items);
}

std::string PredictionSection(const SearchRecord& record) {
  if (!record.predicted_seconds) return "";
  std::string html = absl::StrCat(R"(<section id="prediction"><h2>Predicted time: )",
                                  FormatSeconds(*record.predicted_seconds),
                                  "</h2><table><tr><th>nest, at the estimated sizes</th><th>bound "
                                  "by</th><th>time</th><th></th></tr>");
  for (const NestEstimate& nest : record.nests) {
    absl::StrAppend(&html, "<tr><td><code>", Escape(nest.loops), "</code></td><td>", nest.bound,
                    "</td>", TimeCells(nest.seconds, *record.predicted_seconds), "</tr>");
  }
  html += "</table>";
  for (const std::string& warning : record.warnings) html += WrappedBlock(warning);
  return html + "</section>\n";
}

std::string EGraph(const StageReport& report) {
  if (report.egraph_json.empty() || report.enodes > kMostNodesDrawn) return "";
  return Folded(
      "The e-graph",
      R"(<p class="faint">A dashed box is a class of equal nodes.</p><div class="scroll">)" +
          DrawEGraph(report.egraph_json) + "</div>");
}

std::string StageSection(const StageRecord& stage) {
  const StageReport& report = stage.report;
  const egraph::RunReport& total = report.runs;
  std::string html = absl::StrFormat(
      R"(<section class="stage"><h2>Stage %s</h2><p><b class="%s">%s</b> after %s: %d iterations, )"
      "%d rule applications, %d e-nodes and %d e-classes.</p>\n",
      Escape(report.name), report.found ? "good" : "bad", Escape(egraph::Name(report.stop)),
      FormatSeconds(report.seconds), total.iterations.size(), total.applications, report.enodes,
      report.eclasses);
  html += Pair(Column("Sketch", Nest(stage.sketch)),
               Column(report.found ? "Reached" : "Closest reached", Nest(stage.reached)));
  html += Pair(Column("Growth", total.iterations.empty() ? "" : DrawGrowth(total.iterations)),
               Column("Time", PhaseTable(total.phases, report.seconds) +
                                  RuleTable(total.rules, report.seconds)));
  return absl::StrCat(html, RunnersUp(report.runners_up), List("Left untried", report.caps),
                      List("Nests on the way", report.guides), StepList(stage.steps),
                      EGraph(report), "</section>\n");
}

std::string Section(const char* id, const char* heading, std::string_view text) {
  if (text.empty()) return "";
  return absl::StrFormat("<section id=\"%s\"><h2>%s</h2>%s</section>\n", id, heading, Block(text));
}

}  // namespace

std::string Report::Html(const Source& program) const {
  const SearchRecord& record = *record_;
  const bool ok = status().ok();
  std::string html = absl::StrFormat(
      "%s<title>Sketchsat: %s</title></head><body>\n<h1>%s</h1>\n"
      "<p><b class=\"%s\">%s</b> in %s.</p>\n",
      kHead, Escape(program.name), Escape(program.name), ok ? "good" : "bad",
      ok ? "Found" : "Failed", FormatSeconds(record.seconds));
  html += Section("diagnosis", "Diagnosis", std::string(status().message()));
  html += PredictionSection(record);
  html += Section("source", "Source", program.text);
  for (const StageRecord& stage : record.stages) html += StageSection(stage);
  return html + Section("code", "Result", code_.value_or("")) + "</body></html>\n";
}

}  // namespace sketchsat
