#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/interpret/interpreter.h"
#include "sketchsat/lang/program.h"
#include "tests/random/choices.h"

namespace sketchsat {

// What the checks here throw.
struct Fault {
  std::string step;
  std::string details;
};

template <typename T>
T Must(absl::StatusOr<T> result, const std::string& step, const std::string& context = "") {
  if (!result.ok()) throw Fault{step, std::string(result.status().message()) + "\n" + context};
  return *std::move(result);
}

// A source program with its results at several sizes.
class Oracle {
 public:
  Oracle(const Program& program, Choices& choices);

  bool empty() const { return runs_.empty(); }

  // Drops the sizes that `program` is allowed to refuse.
  void KeepSizesOf(const Program& program);

  void CheckInterpreted(const Program& program, const std::string& step) const;
  void CheckCompiled(const Program& program, const std::string& step) const;

 private:
  struct Run {
    Arguments arguments;
    Tensors results;
  };

  static bool IsTooSlow(const Program& program, const Run& run);
  static void Compare(const Run& run, const absl::StatusOr<Tensors>& got, const std::string& step,
                      const Program& program);

  std::vector<Run> runs_;
};

Program ReadBack(const Program& program, const std::string& step);

// Checks `program`, and that it reads back with the same meaning and the same loops.
void Check(const Oracle& oracle, const Program& program, const std::string& step, bool compiles);

// For what a strategy made, whose lanes, threads or memories the C back end may refuse.
void CheckUnlessRefused(const Oracle& oracle, const Program& program, const std::string& step,
                        bool compiles);

}  // namespace sketchsat
