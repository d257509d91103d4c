#include "sketchsat/frontend/load.h"
#include "sketchsat/optimization.h"
#include "sketchsat/sketchsat.h"

namespace sketchsat {

absl::StatusOr<Program> Parse(Source source, std::string_view entry) {
  return LoadProgram(std::move(source), entry);
}

Result Optimize(const Program& program, std::span<const Source> sketches, const Options& options) {
  const absl::StatusOr<Optimization> found = Optimization::Search(program, sketches, options);
  if (!found.ok()) return {found.status()};
  return {found->ProgramFor(), found->report().Stages()};
}

}  // namespace sketchsat
