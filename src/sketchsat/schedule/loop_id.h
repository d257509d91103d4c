#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "sketchsat/lang/term.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {

// Says which loop a move is about. A loop keeps its id while it is moved and lowered, and shares it
// with the auxiliary loops that start or finish its results. LoopInfo::origin holds it.
enum class LoopId : int32_t { kNone = 0 };

inline LoopId IdOf(const LoopInfo& loop) { return LoopId{loop.origin}; }
inline LoopId IdOf(const Head& loop) { return IdOf(loop.loop); }
inline void SetId(LoopInfo& loop, LoopId id) { loop.origin = static_cast<int32_t>(id); }

// The id for a second run of a loop. It keeps the loop's name until IdentifyLoops gives it an id of
// its own, and no move on the loop finds it.
inline LoopId CopyOf(LoopId id) { return LoopId{-std::abs(static_cast<int32_t>(id))}; }

// False only if `term` has no loop with this id.
inline bool MayHaveLoop(const Node& term, LoopId id) {
  return MayHaveLoop(term, static_cast<int32_t>(id));
}

// The two loops that a split makes of one.
struct Pieces {
  LoopId outer = LoopId::kNone;
  LoopId inner = LoopId::kNone;
};

// Hands out the ids of one search, and knows each loop's name and its place in the source's order.
class LoopTable {
 public:
  // A new loop, which comes after all others. It has the names of `like`. If those include no
  // number, its own is `depth`.
  LoopId Add(LoopId like = LoopId::kNone, int depth = 0);
  // The same for the same loop and tile. They take the loop's place in the order.
  Pieces PiecesOf(LoopId loop, const Size& tile);

  // An id that only carries a name through the conversion to index form and through rules. Loops of
  // one name share it, so that equal terms stay equal.
  LoopId Label(const std::string& name);
  // Whether it stands for one loop, rather than for a name or for nothing.
  bool IsLoop(LoopId id) const { return id > LoopId::kNone && !entry(id).place.empty(); }

  // The user's name for the loop's index or element, if there is one.
  const std::string& NameOf(LoopId id) const { return entry(id).name; }
  void Rename(LoopId id, std::string name) { entries_[Position(id)].name = std::move(name); }
  // That name, or else a made-up one.
  std::string Show(LoopId id) const;
  bool Precedes(LoopId a, LoopId b) const { return entry(a).place < entry(b).place; }

  // What a sketch may write after `@` for the loop: the name of the source loop that it is a piece
  // of, and the number of that loop in its nest, from 1 for the outermost.
  std::vector<std::string> SourceNames(LoopId id) const;
  // The one of those to write. It is the name, unless a loop around or within has that name too.
  std::string SourceName(LoopId id) const;
  // Notes whether that is so for two loops of a nest.
  void CompareNames(LoopId outer, LoopId inner);

 private:
  struct Entry {
    std::string name;
    std::string source_name{};
    int number = 0;
    bool shares_name = false;
    // The source loop's number, then 0 for each outer piece and 1 for each inner one.
    std::vector<int32_t> place{};
  };

  LoopId Append(Entry entry);
  const Entry& entry(LoopId id) const { return entries_[Position(id)]; }
  static size_t Position(LoopId id) { return std::abs(static_cast<int32_t>(id)); }

  std::vector<Entry> entries_ = {{""}};
  absl::flat_hash_map<std::pair<LoopId, Size>, Pieces> pieces_;
  absl::flat_hash_map<std::string, LoopId> labels_;
};

// `term` with `change` applied to the id of each loop that has one.
Term MapLoopIds(const Term& term, absl::FunctionRef<LoopId(LoopId)> change);

// `term` with each loop that has no id labelled with the user's name for it.
Term LabelLoops(const Term& term, LoopTable& table);

// `term`, in index form, with an id of its own for each visible loop. The new ids follow the order
// in which the loops are written. With `reveal`, the auxiliary loops that finish a reduction become
// visible too.
Term IdentifyLoops(const Term& term, LoopTable& table, bool reveal = false);

// Outside a search, ids are just numbers that rise in the source's order. These two convert.
Term ImportLoopIds(const Term& term, LoopTable& table);
Term ExportLoopIds(const Term& term, const LoopTable& table);

}  // namespace sketchsat
