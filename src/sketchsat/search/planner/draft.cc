#include "sketchsat/search/planner/draft.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::planner {

absl::Status Draft::Make(const moves::Move& move) {
  context_->Proceed();
  SKETCHSAT_ASSIGN_OR_RETURN(moves::Moved moved, moves::Apply(term_, move, program_->conditions));
  if (moved.term == term_) return absl::OkStatus();
  const Term before = std::exchange(term_, std::move(moved.term));
  VerifyStep(term_, moved.rule);
  Step step = {std::move(last_), moved.rule, {}, nullptr};
  if (context_->search.options.explain) {
    step.explained = {{std::string(moved.rule) + moves::ArgumentsOf(move, loops()), true, term_,
                       std::make_shared<MadeMove>(MadeMove{move, before})}};
  }
  if (std::holds_alternative<moves::Split>(move) || std::holds_alternative<moves::Swap>(move)) {
    step.waypoint = term_;
  }
  last_ = std::make_shared<Step>(std::move(step));
  return absl::OkStatus();
}

bool Draft::Try(const moves::Move& move) {
  const Term before = term_;
  return Make(move).ok() && term_ != before;
}

void Draft::Take(Term term, std::vector<RewriteStep> steps) {
  term_ = std::move(term);
  last_ = std::make_shared<Step>(Step{std::move(last_), {}, std::move(steps), nullptr});
}

void Draft::IdentifyLoops(bool reveal) { term_ = sketchsat::IdentifyLoops(term_, loops(), reveal); }

void Draft::Reserve(const std::string& array) {
  if (reserved_.use_count() > 1) reserved_ = std::make_shared<Names>(*reserved_);
  reserved_->insert(array);
}

bool Draft::IsReserved(const Node& let) const {
  return IsUnstoredArray(let) && reserved_->contains(let.name);
}

bool Draft::IsCopied(const Node& root) const {
  return root.op == Op::kInput && AnyPart(*goal_, [&](const SketchNode& part) {
           if (part.kind != SketchNode::Kind::kStore) return false;
           const SketchNode* leaf = &part;
           while (!leaf->parts.empty()) leaf = leaf->parts[0].get();
           return leaf->name == root.name;
         });
}

void Draft::Assign(LoopId loop, Sketch part) {
  assignments_ = std::make_shared<Assignment>(Assignment{assignments_, loop, std::move(part)});
}

Sketch Draft::PartFor(LoopId loop) const {
  for (const Assignment* x = assignments_.get(); x != nullptr; x = x->previous.get()) {
    if (x->loop == loop) return x->part;
  }
  return nullptr;
}

std::map<LoopId, Sketch> Draft::Parts() const {
  std::map<LoopId, Sketch> parts;
  for (const Assignment* x = assignments_.get(); x != nullptr; x = x->previous.get()) {
    parts.try_emplace(x->loop, x->part);
  }
  return parts;
}

std::vector<Chain> Draft::ChainsIn(const Term& part) const {
  return ChainsOf(part, [&](const Node& let) { return IsReserved(let); });
}

std::vector<const Draft::Step*> Draft::History() const {
  std::vector<const Step*> steps;
  for (const Step* step = last_.get(); step != nullptr; step = step->previous.get()) {
    steps.push_back(step);
  }
  std::reverse(steps.begin(), steps.end());
  return steps;
}

std::vector<std::string_view> Draft::Moves() const {
  std::vector<std::string_view> rules;
  for (const Step* step : History()) {
    if (!step->rule.empty()) rules.push_back(step->rule);
  }
  return rules;
}

std::vector<RewriteStep> Draft::Derivation() const {
  std::vector<RewriteStep> steps;
  for (const Step* step : History()) {
    steps.insert(steps.end(), step->explained.begin(), step->explained.end());
  }
  return steps;
}

std::vector<std::string> Draft::Waypoints() const {
  std::vector<std::string> nests;
  for (const Step* step : History()) {
    if (step->waypoint) nests.push_back(NestText(step->waypoint));
  }
  return nests;
}

}  // namespace sketchsat::planner
