#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "sketchsat/egraph/internal/buffer.h"
#include "sketchsat/egraph/internal/compiled_rule.h"
#include "sketchsat/egraph/internal/index.h"

namespace sketchsat::egraph {

// Matches of one rule, a row of `width` words to each.
struct Rows {
  Buffer<uint32_t> words;
  size_t width = 0;
  size_t count = 0;

  uint32_t* operator[](size_t row) { return words.data() + row * width; }
};

// Rows are too short to pay for a call of memmove.
inline void CopyRow(const uint32_t* from, size_t width, uint32_t* to) {
  for (size_t i = 0; i < width; ++i) to[i] = from[i];
}

// A backtracking search for the matches of one rule in the index. It can pause after any step, so
// that even a single root with billions of matches takes bounded memory and heeds the limits.
class Matcher {
 public:
  // Roots are dealt to the lanes in stripes of this many.
  static constexpr size_t kStripe = 64;

  struct Task {
    const Index* index = nullptr;
    const CompiledRule* rule = nullptr;
    std::span<const uint32_t> roots{};  // positions in the index
    uint32_t since = 0;                 // a match needs a node of this epoch or a later one
    size_t lanes = 1;
  };

  void Start(const Task& task, size_t lane);
  bool done() const { return depth_ == 0 && next_root_ >= task_.roots.size(); }

  // Replaces the rows by the next matches, after a bounded amount of work. There may be none yet.
  void Fill(Rows& rows);

 private:
  // The candidates that are left for a step.
  struct Frame {
    const IndexedNode* next = nullptr;
    const IndexedNode* end = nullptr;
    bool fresh = false;  // an earlier step has matched a node that is new enough
  };

  const IndexedNode& NextRoot();
  bool Accept(const MatchStep& step, const IndexedNode& node, uint32_t* registers) const;
  Frame Candidates(const MatchStep& step, bool fresh) const;
  // Emits the matches that the last step completes, and returns the fuel that this took.
  size_t Finish(Frame& frame, size_t fuel, Rows& rows);
  void Emit(Rows& rows);

  Task task_;
  size_t next_root_ = 0;
  size_t depth_ = 0;
  absl::InlinedVector<Frame, 16> frames_;
  absl::InlinedVector<uint32_t, 64> registers_;
};

}  // namespace sketchsat::egraph
