#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/schedule/loop_id.h"

// Finds the place for a buffer in a term in index form, and the reads that it is to serve.
namespace sketchsat {

// A parameter of the entry, or an array that a let computes and no buffer holds yet.
struct ArrayName {
  std::string name;
  bool is_input = false;
  // Its buffer is to hold its elements converted to this type.
  std::optional<Scalar> converted{};

  // Whether its buffer is a copy, rather than the place where it is computed.
  bool is_copied() const { return is_input || converted; }
};

// The top of a loop's body or, with no loop, of the buffer that `buffer` helps to fill. With
// neither, the top of the program.
struct Anchor {
  LoopId loop = LoopId::kNone;
  LoopId buffer = LoopId::kNone;
};

// The term that stands at the anchor, or null.
Term TermAt(const Term& term, const Anchor& anchor);

// Tells the paths that read an array of `term`, whose lets must bind variables of their own.
class ReadTest {
 public:
  ReadTest(const Term& term, ArrayName array);
  bool operator()(const Term& path) const;
  // Whether a let of the array is left in the term.
  bool is_computed() const { return !variables_.empty(); }
  // The paths in a part of the term that pass the test. Those of each let stand together.
  std::vector<Read> ReadsIn(const Term& part) const;

 private:
  ArrayName array_;
  std::vector<VarId> variables_;
};

struct Site {
  Term scope;  // the buffer's let goes around it
  std::vector<Read> reads;
};

// The site at an anchor: below the lets that the buffer needs or has nothing to do with.
// FailedPrecondition if the array is not read there, or not yet defined.
absl::StatusOr<Site> FindSite(const Term& term, const Anchor& anchor, const ArrayName& array);

// All the reads and then, for a copy of an array that is read in several ways, those of each way. Reads whose
// indices differ by constants go one way.
std::vector<std::vector<Read>> ReadGroups(const std::vector<Read>& reads, const ArrayName& array);

}  // namespace sketchsat
