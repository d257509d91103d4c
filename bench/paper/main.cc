// The searches of the paper's experiment that the command line does not offer. Each run makes one,
// and prints what --stats would.

#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/paper/lambda.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/search/search.h"
#include "sketchsat/sketches/parse.h"

namespace sketchsat::paper {
namespace {

using Reports = std::vector<egraph::RunReport>;

constexpr char kUsage[] =
    "usage: paper_bench SECONDS MIB representative|explicit reduction|fission|binomial\n"
    "       paper_bench SECONDS MIB lockstep PROGRAM RULES SKETCH...";

Source ReadSource(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return {path, text.str()};
}

// The stages with every rule in every iteration, as the paper runs them.
absl::StatusOr<Reports> Lockstep(std::span<const std::string> paths, egraph::Budget& budget) {
  std::vector<Source> files;
  for (const std::string& path : paths) files.push_back(ReadSource(path));
  SKETCHSAT_ASSIGN_OR_RETURN(const Program program, LoadProgram(files[0]));
  SKETCHSAT_ASSIGN_OR_RETURN(const RuleBook book, RuleBook::Load({&files[1], 1}));
  SKETCHSAT_ASSIGN_OR_RETURN(const Schedule schedule,
                             ParseSchedule(std::span(files).subspan(2), program));
  const SearchResult result = sketchsat::Search(
      program, schedule, {.rules = &book, .limits = budget.limits(), .lockstep = true});
  if (absl::IsInvalidArgument(result.status)) return result.status;
  Reports reports;
  for (const StageReport& stage : result.stages) reports.push_back(stage.runs);
  return reports;
}

absl::StatusOr<Reports> Search(std::span<const std::string> words, egraph::Budget& budget) {
  if (words[0] == "lockstep" && words.size() >= 4) return Lockstep(words.subspan(1), budget);
  const std::optional<egraph::RunReport> report = ReachGoal(
      words[1], words[0] == "explicit" ? Substitution::kExplicit : Substitution::kRepresentative,
      budget);
  if (!report) return absl::InvalidArgumentError(kUsage);
  return Reports{*report};
}

absl::Status Main(const std::vector<std::string>& words) {
  if (words.size() < 4) return absl::InvalidArgumentError(kUsage);
  egraph::Budget budget({.seconds = std::stod(words[0]),
                         .memory_bytes = std::stoul(words[1]) << 20,
                         .nodes = 100'000'000});
  SKETCHSAT_ASSIGN_OR_RETURN(const Reports reports, Search(std::span(words).subspan(2), budget));
  const auto stage = [](std::string* out, const egraph::RunReport& report) {
    absl::StrAppendFormat(
        out, R"({"stop": "%s", "enodes": %d, "eclasses": %d, "rule_applications": %d})",
        std::string(egraph::Name(report.stop)), report.nodes, report.classes, report.applications);
  };
  std::cout << absl::StrFormat(R"({"seconds": %g, "peak_rss_bytes": %d, "stages": [%s]})",
                               budget.elapsed_seconds(), egraph::PeakResidentBytes(),
                               absl::StrJoin(reports, ", ", stage))
            << "\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace sketchsat::paper

int main(int argc, char** argv) {
  const absl::Status status = sketchsat::paper::Main({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 2;
}
