#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/cost/any_machine.h"

namespace sketchsat::ir {
namespace {

// A wider window, or more lines to a step, would no longer be small beside the whole array.
constexpr int64_t kMostLines = 256;

// Parallel strips are this many times as long as the part that they have to repeat.
constexpr int64_t kStripFactor = 32;

// The lines `stride * row + low` to `stride * row + high`.
struct Window {
  int64_t stride = 0;
  int64_t low = 0;
  int64_t high = 0;
  bool clamped = false;  // at the last line
};

// A nest whose outer loop makes the next few lines in each of its steps. In step t of the joint
// loop it takes the `rate` steps that end with `rate * t + lead`. Those before `first` are not
// needed.
struct Stage {
  size_t position = 0;
  int64_t rate = 1;
  int64_t lead = 0;
  int64_t first = 0;
};

bool IsRowLoop(const Stmt& stmt) {
  const LoopKind kind = stmt.loop.info.kind;
  return stmt.is(Stmt::Kind::kLoop) && (kind <= LoopKind::kSeq || kind == LoopKind::kPar) &&
         !stmt.loop.ordered && stmt.loop.begin.constant() == 0;
}

Size Renamed(const Size& size, std::span<const std::pair<VarId, VarId>> renamed) {
  return size.Substitute([&](const Atom& leaf) -> std::optional<Size> {
    const auto found = std::ranges::find(renamed, leaf.last_index, &std::pair<VarId, VarId>::first);
    return found == renamed.end() ? std::nullopt : std::optional(Size::Index(found->second));
  });
}

// Whether the nests are loops around just one another, with the same bounds, down to straight code.
bool AreAlike(const Block& a, const Block& b, std::vector<std::pair<VarId, VarId>>& renamed) {
  const auto is_simple = std::mem_fn(&Stmt::is_simple);
  if (std::ranges::all_of(a, is_simple)) return std::ranges::all_of(b, is_simple);
  if (a.size() != 1 || b.size() != 1 || !a[0].is(Stmt::Kind::kLoop) ||
      !b[0].is(Stmt::Kind::kLoop)) {
    return false;
  }
  const Loop& x = a[0].loop;
  const Loop& y = b[0].loop;
  if (x.ordered || y.ordered || x.info.kind != y.info.kind || x.trips != y.trips ||
      x.begin != Renamed(y.begin, renamed) || x.end != Renamed(y.end, renamed)) {
    return false;
  }
  renamed.emplace_back(y.var, x.var);
  return AreAlike(a[0].body, b[0].body, renamed);
}

// Moves the step `next` into the loops of the one before, if they are alike and it reads nothing
// that the other writes. Stages side by side then share their loads.
bool Merge(Stmt& step, Stmt& next) {
  std::vector<std::pair<VarId, VarId>> renamed;
  if (!Equal(step.value, next.value) || !AreAlike(step.body, next.body, renamed)) return false;
  Block* inner = &step.body;
  Block* other = &next.body;
  for (size_t i = 0; i < renamed.size(); ++i) {
    inner = &inner->front().body;
    other = &other->front().body;
  }
  bool depends = false;
  ForEachAccess(*other, [&](const Access& access) {
    depends |= std::ranges::count(*inner, access.buffer, &Stmt::buffer) != 0;
  });
  if (depends) return false;
  MapSizes(*other, [&](const Size& size) { return Renamed(size, renamed); });
  Append(*inner, std::move(*other));
  return true;
}

// Finds the lines of a buffer that one step of a nest accesses.
class WindowFinder {
 public:
  WindowFinder(const Stmt& nest, const Buffer& buffer) : row_(nest.loop.var), buffer_(buffer) {
    Visit(nest.body);
  }

  std::optional<Window> window() const { return failed_ ? std::nullopt : window_; }

 private:
  void Visit(const Block& block) {
    for (const Stmt& stmt : block) {
      ForEachOwnAccess(stmt, [&](const Access& access) {
        if (access.buffer.get() == &buffer_) Add(access.indices[0]);
      });
      if (stmt.is(Stmt::Kind::kLoop)) inner_.push_back(&stmt.loop);
      Visit(stmt.body);
      Visit(stmt.otherwise);
      if (stmt.is(Stmt::Kind::kLoop)) inner_.pop_back();
    }
  }

  // A clamp at the start reads a line early, and one at the end a line that nothing overwrites.
  void AddClamped(const Atom& clamp) {
    for (const Size& operand : clamp.operands) {
      if (operand.Mentions(row_)) {
        Add(operand);
      } else if (clamp.kind == Atom::Kind::kMax && operand.constant()) {
        earliest_ = std::max(earliest_, operand.constant_part());
      } else if (clamp.kind != Atom::Kind::kMin || operand != buffer_.shape[0] - 1) {
        failed_ = true;
      }
    }
    if (!window_) return;
    window_->high = std::max(window_->high, earliest_);
    if (clamp.kind == Atom::Kind::kMax) return;
    window_->low = std::min<int64_t>(window_->low, 0);
    window_->clamped = true;
  }

  void Add(const Size& line) {
    const Atom* atom = line.atom();
    if (atom != nullptr && (atom->kind == Atom::Kind::kMin || atom->kind == Atom::Kind::kMax) &&
        line.Mentions(row_)) {
      AddClamped(*atom);
      return;
    }
    Window found{0, line.constant_part(), line.constant_part()};
    for (const Monomial& term : line.monomials()) {
      const Atom& factor = *term.factors[0];
      const auto loop = std::ranges::find(inner_, factor.id, &Loop::var);
      failed_ |= term.factors.size() != 1 || factor.kind != Atom::Kind::kIndex ||
                 std::abs(term.coefficient) > kMostLines;
      if (failed_) return;
      if (factor.id == row_) {
        found.stride = term.coefficient;
      } else if (loop != inner_.end() &&
                 (*loop)->trips.constant().value_or(kMostLines) < kMostLines) {
        const int64_t reach = term.coefficient * ((*loop)->trips.constant_part() - 1);
        (reach < 0 ? found.low : found.high) += reach;
      } else {
        failed_ = true;
      }
    }
    failed_ |= found.stride < 1 || (window_ && window_->stride != found.stride) ||
               std::abs(line.constant_part()) > kMostLines;
    if (!window_) window_ = found;
    window_->low = std::min(window_->low, found.low);
    window_->high = std::max(window_->high, found.high);
  }

  VarId row_;
  const Buffer& buffer_;

  std::vector<const Loop*> inner_;
  std::optional<Window> window_;
  int64_t earliest_ = -kMostLines;
  bool failed_ = false;
};

// Joins the pipelines of one block.
class Pipelines {
 public:
  Pipelines(Block& block, VarId& next_var) : block_(block), next_var_(next_var) {
    for (size_t i = 0; i < block.size(); ++i) {
      if (block[i].is(Stmt::Kind::kDeclare)) uses_[block[i].buffer].declared = i;
      ForEachAccess({&block[i], 1}, [&](const Access& access) {
        Uses& uses = uses_[access.buffer];
        std::vector<size_t>& users = access.writes ? uses.writers : uses.readers;
        if (users.empty() || users.back() != i) users.push_back(i);
      });
    }
    for (size_t sink = block.size(); sink-- > 0;) {
      if (!IsRowLoop(block[sink])) continue;
      stages_ = {{.position = sink}};
      lines_.clear();
      for (size_t i = sink; i-- > 0;) {
        if (IsRowLoop(block[i])) TryToAdd(i);
      }
      if (std::exchange(overlaps_, false)) Join();
    }
  }

 private:
  struct Uses {
    std::optional<size_t> declared;
    std::vector<size_t> readers;
    std::vector<size_t> writers;
  };

  // The buffers from outside that the nest at `position` fills, if they are all scratch and it
  // can wait until the last stage runs.
  std::vector<BufferRef> LinesMadeBy(size_t position) const {
    const Stmt& nest = block_[position];
    absl::flat_hash_set<BufferRef> own;
    ForEachStmt(nest.body, [&](const Stmt& stmt) {
      if (stmt.is(Stmt::Kind::kDeclare)) own.insert(stmt.buffer);
    });
    std::vector<BufferRef> made;
    bool fits = true;
    ForEachAccess(nest.body, [&](const Access& access) {
      if (own.contains(access.buffer)) return;
      const Uses& uses = uses_.at(access.buffer);
      if (uses.writers.empty() || uses.writers.back() < position) return;
      fits &= uses.declared && uses.writers == std::vector{position} &&
              access.buffer->role == Buffer::Role::kScratch && access.indices.size() > 1;
      if (std::ranges::count(made, access.buffer) == 0) made.push_back(access.buffer);
    });
    return fits ? made : std::vector<BufferRef>();
  }

  bool IsParallel(size_t position) const { return block_[position].is_loop(LoopKind::kPar); }

  void TryToAdd(size_t position) {
    const bool strips = IsParallel(stages_[0].position);
    if (IsParallel(position) && !strips) return;
    const std::vector<BufferRef> made = LinesMadeBy(position);
    Stage stage{.position = position, .rate = 0, .lead = INT32_MIN, .first = INT32_MAX};
    int64_t tile = 0;            // the lines of one step
    int64_t oldest = INT32_MAX;  // the first line still needed in step 0 of the joint loop
    for (const BufferRef& buffer : made) {
      const std::optional<Window> own = WindowFinder(block_[position], *buffer).window();
      if (!own || own->clamped || own->low != 0 || own->high != own->stride - 1) return;
      if (std::exchange(tile, own->stride) != own->stride && &buffer != made.data()) return;
      for (const size_t reader : uses_.at(buffer).readers) {
        if (reader == position) continue;
        const auto next = std::ranges::find(stages_, reader, &Stage::position);
        if (next == stages_.end()) return;
        const std::optional<Window> window = WindowFinder(block_[reader], *buffer).window();
        if (!window || !Feed(stage, tile, *window, *next)) return;
        // A strip that starts past the last line would not make it.
        const Size starts = (block_[reader].loop.end - 1) * window->stride;
        if (window->clamped && strips && !Facts().ProvesLess(starts, buffer->shape[0])) return;
        oldest = std::min(oldest, window->stride * (next->lead - next->rate + 1) + window->low);
      }
    }
    const int64_t lines = tile * (stage.lead + 1) - oldest;
    if (stage.rate == 0 || stage.rate > kMostLines || lines > kMostLines) return;
    stages_.push_back(stage);
    overlaps_ |= lines > tile * stage.rate;
    for (const BufferRef& buffer : made) lines_[buffer] = std::max(lines, tile * stage.rate);
  }

  // Lets `stage`, which makes `tile` lines in a step, keep up with a reader, if one rate does.
  static bool Feed(Stage& stage, int64_t tile, const Window& window, const Stage& reader) {
    const int64_t lines = window.stride * reader.rate;
    if (lines % tile != 0 || (stage.rate != 0 && stage.rate != lines / tile)) return false;
    const auto step_of = [&](int64_t line) { return FloorDiv(line, tile).constant_part(); };
    stage.rate = lines / tile;
    stage.lead = std::max(stage.lead, step_of(window.stride * reader.lead + window.high));
    stage.first = std::min(stage.first, step_of(window.stride * reader.first + window.low));
    return true;
  }

  // The stage's part of the step `start + step`, in a run that makes the lines from `start` on.
  static Stmt Step(Stmt nest, const Stage& stage, const Size& start, const Size& step) {
    Loop& loop = nest.loop;
    const Size first = start * stage.rate + stage.first;
    const Size last = (start + step) * stage.rate + stage.lead;
    if (stage.rate == 1) {
      Substitute(nest.body, loop.var, last);
      return If(NonNegative({{last - first, last, loop.end - 1 - last}}), std::move(nest.body));
    }
    loop.begin = Max(Max(0, first), last - stage.rate + 1);
    loop.end = Min(loop.end, last + 1);
    loop.info.kind = LoopKind::kPlain;
    return If(NonNegative({}), {std::move(nest)});
  }

  // An empty `if` keeps the positions as they are until Simplify.
  Stmt Take(size_t position) { return std::exchange(block_[position], If(NonNegative({}), {})); }

  // Declares the circular buffers, and makes `body` use them instead of the whole arrays.
  Block UseRings(Block& body) {
    std::vector<BufferRef> arrays;
    for (const auto& [buffer, lines] : lines_) arrays.push_back(buffer);
    std::ranges::sort(arrays, {}, [&](const BufferRef& x) { return uses_.at(x).declared; });
    Block declarations;
    BufferMap rings;
    for (const BufferRef& array : arrays) {
      Buffer ring = *array;
      ring.shape[0] = lines_.at(array);
      // Each line starts a cache line.
      const int64_t elements = kAnyMachine.cache_line_bytes / ScalarBytes(ring.scalar);
      if (ring.shape.size() == 2) ring.shape[1] = CeilDiv(ring.shape[1], elements) * elements;
      declarations.push_back(Declare(rings[array] = MakeBuffer(std::move(ring))));
      Take(uses_.at(array).declared.value_or(0));
    }
    MapAccesses(body, [&](BufferRef& buffer, std::vector<Size>& indices) {
      const auto ring = rings.find(buffer);
      if (ring == rings.end()) return;
      buffer = ring->second;
      indices[0] = Mod(indices[0], buffer->shape[0]);
    });
    return declarations;
  }

  void Join() {
    const size_t sink = stages_[0].position;
    const bool parallel = IsParallel(sink);
    int64_t warm_up = 0;
    for (const Stage& stage : stages_)
      warm_up = std::max(warm_up, (stage.lead - stage.first) / stage.rate);
    const int64_t strip_rows = kStripFactor * std::max<int64_t>(warm_up, 1);
    const Loop rows = block_[sink].loop;
    Loop strip = rows;
    strip.var = next_var_++;
    strip.end = CeilDiv(rows.end, strip_rows);
    strip.trips = CeilDiv(rows.trips, strip_rows);
    const Size start = parallel ? Size::Index(strip.var) * strip_rows : 0;
    const Loop joint{.var = next_var_++,
                     .end = (parallel ? Min(strip_rows, rows.end - start) : rows.end) + warm_up,
                     .trips = rows.trips + warm_up,
                     .info = {.origin = rows.info.origin},
                     .ordered = true};
    Block steps;
    for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
      Stmt step = Step(Take(stage->position), *stage, start, Size::Index(joint.var) - warm_up);
      if (steps.empty() || !Merge(steps.back(), step)) steps.push_back(std::move(step));
    }
    for (auto& [buffer, uses] : uses_) MoveToSink(uses.readers);
    Block body = UseRings(steps);
    body.push_back(For(joint, std::move(steps)));
    block_[sink] = parallel ? For(strip, std::move(body)) : If(NonNegative({}), std::move(body));
  }

  void MoveToSink(std::vector<size_t>& positions) const {
    for (size_t& position : positions) {
      if (std::ranges::count(stages_, position, &Stage::position) != 0)
        position = stages_[0].position;
    }
  }

  Block& block_;
  VarId& next_var_;
  absl::flat_hash_map<BufferRef, Uses> uses_;
  std::vector<Stage> stages_;  // of the pipeline being formed, last first
  absl::flat_hash_map<BufferRef, int64_t> lines_;
  bool overlaps_ = false;  // whether a step reads a line that an earlier one made
};

void SlideIn(Block& block, VarId& next_var) {
  for (Stmt& stmt : block) {
    SlideIn(stmt.body, next_var);
    SlideIn(stmt.otherwise, next_var);
  }
  const auto declares_lines = [](const Stmt& stmt) {
    return stmt.is(Stmt::Kind::kDeclare) && stmt.buffer->role == Buffer::Role::kScratch &&
           stmt.buffer->shape.size() > 1;
  };
  if (std::ranges::any_of(block, declares_lines)) const Pipelines pipelines(block, next_var);
}

}  // namespace

void SlideWindows(Function& function) {
  const VarId first_new = function.next_var;
  SlideIn(function.body, function.next_var);
  if (function.next_var != first_new) Simplify(function);
}

}  // namespace sketchsat::ir
