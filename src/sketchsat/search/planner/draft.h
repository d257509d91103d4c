#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/moves.h"
#include "sketchsat/search/stage_context.h"

namespace sketchsat {

// What a derivation keeps of a move, so that it can be made again.
struct MadeMove {
  moves::Move move;
  Term before;  // with the ids and names that the move speaks of
};

}  // namespace sketchsat

namespace sketchsat::planner {

// A program on its way to a nest, with the moves that have brought it there. It is cheap to copy,
// so the planner backtracks by keeping one.
class Draft {
 public:
  // The program must outlive it, and be in index form.
  Draft(StageContext& context, const Program& program, Sketch goal)
      : context_(&context), program_(&program), goal_(std::move(goal)), term_(program.body) {}

  // Makes the move, or says what stands in its way.
  absl::Status Make(const moves::Move& move);
  // Says whether the move could be made, and changed anything.
  bool Try(const moves::Move& move);
  // Goes on from an equal term, which these steps lead to.
  void Take(Term term, std::vector<RewriteStep> steps);
  // Takes a term that differs only in the names of its lets and the ids of its loops.
  void Rename(Term term) { term_ = std::move(term); }
  // Gives each visible loop an id of its own: see IdentifyLoops.
  void IdentifyLoops(bool reveal = false);

  // Says that the array is to be stored. Its loops will be replaced, so plans pass over them.
  void Reserve(const std::string& array);
  bool IsReserved(const Node& let) const;
  // The chains of a part of the term, but for those of reserved arrays.
  std::vector<Chain> ChainsIn(const Term& part) const;

  // Whether it is an input of which the goal stores a copy.
  bool IsCopied(const Node& root) const;

  // Notes that a loop was made for this loop of the goal.
  void Assign(LoopId loop, Sketch part);
  // That part, or null.
  Sketch PartFor(LoopId loop) const;
  std::map<LoopId, Sketch> Parts() const;

  const Term& term() const { return term_; }
  const Sketch& goal() const { return goal_; }
  const Program& start() const { return *program_; }
  StageContext& context() const { return *context_; }
  LoopTable& loops() const { return context_->search.loops; }

  // The moves so far by their rules; their results, if an explanation was asked for; and the nests
  // after each split and interchange.
  std::vector<std::string_view> Moves() const;
  std::vector<RewriteStep> Derivation() const;
  std::vector<std::string> Waypoints() const;

  ArrayPlaces arrays;

 private:
  struct Step {
    std::shared_ptr<const Step> previous;
    std::string_view rule;  // empty if it was no move
    std::vector<RewriteStep> explained;
    Term waypoint;
  };
  struct Assignment {
    std::shared_ptr<const Assignment> previous;
    LoopId loop;
    Sketch part;
  };
  using Names = absl::flat_hash_set<std::string>;

  std::vector<const Step*> History() const;

  StageContext* context_;
  const Program* program_;
  Sketch goal_;
  Term term_;
  std::shared_ptr<const Step> last_;
  std::shared_ptr<const Assignment> assignments_;
  std::shared_ptr<Names> reserved_ = std::make_shared<Names>();
};

}  // namespace sketchsat::planner
