#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/search_flags.h"
#include "sketchsat/codegen/passing.h"
#include "sketchsat/optimization.h"

namespace sketchsat::cli {

// The arguments that opt, run and tune share.
struct JobFlags : SearchFlags {
  std::string program;
  std::vector<std::string> sketches;
  bool choose_loops = false;
  std::vector<std::string> estimates;
  std::string machine;
  std::optional<int64_t> cores;
  std::vector<std::string> strided;
  std::vector<std::string> in_place;

  // The command's own flags stand between the files and the flags of the search.
  std::vector<Flag> Around(std::vector<Flag> own);
};

// A preset, "native", or a JSON file.
absl::StatusOr<Machine> ReadMachine(const std::string& name);

// The files that the flags name, and the search on them.
class Job {
 public:
  // The flags must outlive it. `outputs` are the files that the command itself will write.
  static absl::StatusOr<Job> Load(const JobFlags& flags, const std::vector<std::string>& outputs);

  const Program& source() const { return source_; }
  const Passing& passing() const { return passing_; }

  // If the search fails, this writes what the flags ask to be told. It shows its progress, and that
  // of any later search for other params, on `line`. It chooses for these `sizes` and `cores`,
  // unless the flags have estimates and cores of their own.
  absl::StatusOr<Optimization> Search(ProgressLine& line, const SizeValues& sizes,
                                      std::optional<int> cores = {}, Gpu gpu = Gpu::kNone) const;

  // Writes what the flags ask to be told of a search and of the code that was made of its result.
  // It fails if there is no code.
  absl::Status Publish(const Optimization& optimization, absl::StatusOr<std::string> code) const;

 private:
  explicit Job(const JobFlags& flags) : flags_(&flags) {}

  const JobFlags* flags_;
  Source text_;
  Program source_;
  std::vector<Source> sketches_;
  Options options_;
  Passing passing_;
};

}  // namespace sketchsat::cli
