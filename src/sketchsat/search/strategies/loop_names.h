#pragma once

#include <map>
#include <string>
#include <vector>

#include "sketchsat/schedule/loop_id.h"

namespace sketchsat::strategies {

// What a strategy calls the visible loops of a term. No two have the same name.
class LoopNames {
 public:
  using Given = std::map<LoopId, std::string>;

  // Names the loops of `term`, which have ids of their own, here and in the table. The `given`
  // names come first, and then those that the loops had. Of new loops that the program calls alike,
  // the last gets that name. The rest are numbered: `i_1`, `i_2`, or `loop1` if they have no name.
  void Update(const Term& term, LoopTable& table, const Given& given = {});

  // kNone if no loop is called so.
  LoopId Find(const std::string& name) const;
  const std::string& Of(LoopId loop) const { return names_.at(loop); }
  // `base`, or else the first numbered form of it that no loop has.
  std::string Unused(const std::string& base) const;

  // The nest of `term` on one line, with `@name` after each trip count.
  std::string NestOf(const Term& term) const;

 private:
  std::map<LoopId, std::string> names_;
  std::map<std::string, LoopId> loops_;
};

// The ids of the visible loops, in the order in which they are written.
std::vector<LoopId> VisibleLoops(const Term& term);

}  // namespace sketchsat::strategies
