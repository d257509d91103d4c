#include "sketchsat/rewrite/text/matcher.h"

#include <algorithm>
#include <utility>

#include "sketchsat/rewrite/text/premises.h"

namespace sketchsat {

using egraph::ClassId;

Matcher::Matcher(RuleInstance instance, TermGraph& graph, egraph::Budget& budget)
    : graph_(graph),
      pool_(graph.pool()),
      budget_(budget),
      pattern_(std::move(instance), pool_),
      matched_(pattern_.left() + 1),
      occurrences_(matched_.size()),
      bodies_(pattern_.rule().typed.holes.size()),
      key_(matched_.size()) {}

std::optional<Op> Matcher::root_op() const {
  const Part& root = pattern_[pattern_.left()];
  return root.is_hole() ? std::nullopt : std::optional(root.head->op);
}

void Matcher::ForEachRewrite(const egraph::Node& node, ClassId eclass,
                             absl::FunctionRef<void(TermId)> found) {
  const auto rewrite = [&] {
    if (const TermId result = Rewrite(); result != kNoTerm) found(result);
  };
  stopped_ = false;
  const Ref root = pattern_.left();
  if (!pattern_[root].is_hole()) return MatchNode(root, node, rewrite);
  if (!pattern_[root].subpatterns.empty()) return MatchContext(root, node, rewrite);
  MatchClass(root, eclass, rewrite);
}

bool Matcher::MustStop() {
  constexpr uint32_t kStepsBetweenChecks = 1024;
  if (!stopped_ && ++steps_ % kStepsBetweenChecks == 0) {
    stopped_ = graph_.egraph().node_count() > budget_.limits().nodes || budget_.Check();
  }
  return stopped_;
}

void Matcher::MatchClass(Ref part, ClassId eclass, Next next) {
  if (MustStop()) return;
  const Part& pattern = pattern_[part];
  if (!pattern.is_hole()) {
    const auto op = static_cast<egraph::Operator>(pattern.head->op);
    for (const egraph::Node& node : graph_.egraph().Nodes(eclass, op)) MatchNode(part, node, next);
  } else if (!pattern.subpatterns.empty()) {
    for (const egraph::Node& node : graph_.egraph().Nodes(eclass)) MatchContext(part, node, next);
  } else {
    const TermId term = graph_.representative(eclass);
    if ((pool_.free(term).low & pattern.forbidden) != 0) return;
    occurrences_[part].terms.assign(1, term);
    matched_[part] = pool_.head_of(term);
    next();
  }
}

void Matcher::MatchNode(Ref part, const egraph::Node& node, Next next) {
  const Part& pattern = pattern_[part];
  if (node.arity() != pattern.children.size() || !Fits(part, node.payload())) return;
  matched_[part] = node.payload();
  MatchEach(pattern.children, node.begin(), next);
}

bool Matcher::Fits(Ref part, HeadId head) {
  const size_t at = head * matched_.size() + part;
  if (at >= fits_.size()) fits_.resize(2 * at + 1, Fit::kUnknown);
  if (fits_[at] == Fit::kUnknown) {
    fits_[at] = SameForm(*pattern_[part].head, pool_.head(head)) ? Fit::kYes : Fit::kNo;
  }
  return fits_[at] == Fit::kYes;
}

void Matcher::MatchEach(std::span<const Ref> parts, const ClassId* classes, Next next) {
  if (parts.empty()) return next();
  if (parts.size() == 1) return MatchClass(parts[0], classes[0], next);
  MatchClass(parts[0], classes[0], [&] { MatchEach(parts.subspan(1), classes + 1, next); });
}

void Matcher::MatchContext(Ref part, const egraph::Node& node, Next next) {
  const Part& pattern = pattern_[part];
  const std::vector<Ref>& subpatterns = pattern.subpatterns;
  if (node.arity() < subpatterns.size() || static_cast<Op>(node.op()) == Op::kLambda) return;
  Occurrence& occurrence = occurrences_[part];
  occurrence.terms.clear();
  for (const ClassId child : node) occurrence.terms.push_back(graph_.representative(child));
  occurrence.path.clear();
  matched_[part] = node.payload();
  // Several patterns stand for the last arguments of one node.
  if (subpatterns.size() > 1) return MatchEach(subpatterns, node.end() - subpatterns.size(), next);
  if (pattern_[subpatterns[0]].mentioned != 0 && pattern.forbidden != 0) {
    return MatchBelow(part, next);
  }
  // With no variable to lead the way, the pattern may be any argument of the node.
  for (size_t i = 0; i < node.arity(); ++i) {
    // The branch that an `if` does not take is not evaluated, so nothing is drawn out of one.
    if (static_cast<Op>(node.op()) == Op::kIf && i > 0) break;
    occurrence.path = {occurrence.terms[i]};
    MatchClass(subpatterns[0], node[i], next);
  }
}

void Matcher::MatchBelow(Ref part, Next next) {
  const Ref subpattern = pattern_[part].subpatterns[0];
  const uint64_t variables = pattern_[part].forbidden;
  TermId term = OnlyChildWith(matched_[part], occurrences_[part].terms, variables);
  while (term != kNoTerm && !pool_.type_of(term).is_function()) {
    // Drawing the identity out of a function would go on for ever.
    if (pool_.arity(term) == 0 && pattern_[subpattern].is_hole()) return;
    occurrences_[part].path.push_back(term);
    bool matched = false;
    MatchClass(subpattern, graph_.ClassOf(term), [&] {
      matched = true;
      next();
    });
    term = matched ? kNoTerm : OnlyChildWith(pool_.head_of(term), ChildrenOf(term), variables);
  }
}

Matcher::Terms Matcher::ChildrenOf(TermId term) const {
  Terms children(pool_.arity(term));
  for (size_t i = 0; i < children.size(); ++i) children[i] = pool_.child(term, i);
  return children;
}

// The one argument, however often it stands, that mentions any of the variables.
TermId Matcher::OnlyChildWith(HeadId head, const Terms& children, uint64_t variables) const {
  TermId only = kNoTerm;
  for (size_t i = 0; i < children.size(); ++i) {
    if ((pool_.free(children[i]).low & variables) == 0 || children[i] == only) continue;
    if (only != kNoTerm || (pool_.op(head) == Op::kIf && i > 0)) return kNoTerm;
    only = children[i];
  }
  return only;
}

TermId Matcher::Rewrite() {
  if (!IsNew()) return kNoTerm;
  const std::vector<HeadId>* heads = RightHeads();
  if (heads == nullptr || !BindHoles() || !PremisesHold(*heads)) return kNoTerm;
  return Build(pattern_.right(), *heads);
}

bool Matcher::MakesOneChunk() {
  const std::vector<HeadId>& heads = *RightHeads();
  for (Ref part = pattern_.left() + 1; part <= pattern_.right(); ++part) {
    if (pattern_[part].head->op == Op::kSplit && pool_.head(heads[part]).type.length() == 1)
      return true;
  }
  return false;
}

TermId Matcher::Matched(Ref part) {
  const Part& pattern = pattern_[part];
  const Occurrence& occurrence = occurrences_[part];
  Terms children = occurrence.terms;
  if (!pattern.is_hole()) {
    for (const Ref child : pattern.children) children.push_back(Matched(child));
  } else if (pattern.subpatterns.empty()) {
    return occurrence.terms[0];
  } else if (const size_t gaps = pattern.subpatterns.size(); gaps > 1) {
    std::ranges::transform(pattern.subpatterns, children.end() - gaps,
                           [&](Ref subpattern) { return Matched(subpattern); });
  } else {
    TermId inner = Matched(pattern.subpatterns[0]);
    for (size_t step = occurrence.path.size() - 1; step > 0; --step) {
      Terms around = ChildrenOf(occurrence.path[step - 1]);
      std::ranges::replace(around, occurrence.path[step], inner);
      inner = pool_.Make(pool_.head_of(occurrence.path[step - 1]), around);
    }
    std::ranges::replace(children, occurrence.path[0], inner);
  }
  return pool_.Make(matched_[part], children);
}

bool Matcher::IsNew() {
  uint64_t hash = 0;
  const auto mix = [&](uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 29;
  };
  for (Ref part = 0; part < matched_.size(); ++part) {
    mix(matched_[part] + uint64_t{1});
    std::ranges::for_each(occurrences_[part].terms, mix);
    std::ranges::for_each(occurrences_[part].path, mix);
  }
  return seen_.insert(hash).second;
}

const std::vector<HeadId>* Matcher::RightHeads() {
  for (Ref part = 0; part < key_.size(); ++part) {
    key_[part] = pattern_[part].is_hole() ? pool_.type_id(matched_[part]) : matched_[part];
  }
  const auto [instance, is_new] = instances_.try_emplace(key_);
  if (is_new) instance->second = pattern_.Instantiate(matched_);
  return instance->second ? &*instance->second : nullptr;
}

bool Matcher::BindHoles() {
  std::ranges::fill(bodies_, kNoTerm);
  for (Ref part = 0; part < matched_.size(); ++part) {
    if (!pattern_[part].is_hole()) continue;
    const TermId body = Abstract(part);
    if (body == kNoTerm) return false;
    TermId& bound = bodies_[pattern_[part].hole];
    if (bound == kNoTerm) bound = body;
    if (bound == body) continue;
    const ClassId eclass = graph_.ClassOf(body);
    if (eclass == egraph::kNoId || eclass != graph_.ClassOf(bound)) return false;
  }
  return true;
}

// The body of the function that a hole stands for at this occurrence.
TermId Matcher::Abstract(Ref part) {
  const Part& hole = pattern_[part];
  const Occurrence& occurrence = occurrences_[part];
  const auto arguments = static_cast<int32_t>(hole.children.size());
  Replacement renumbering = {.rest = arguments};
  renumbering.entries.resize(hole.depth);
  absl::InlinedVector<int32_t, 2> gaps;  // the variable that takes the place of each subpattern
  for (int32_t i = 0; i < arguments; ++i) {
    const int32_t variable = pattern_[hole.children[i]].variable;
    if (variable == RulePattern::kNone) {
      gaps.push_back(arguments - 1 - i);
    } else {
      renumbering.entries[variable].index = arguments - 1 - i;
    }
  }
  if (gaps.empty()) return pool_.Substitute(occurrence.terms[0], renumbering);

  // A node renumbered, but for the arguments for which `instead` gives a term.
  const auto around = [&](HeadId head, Terms children,
                          absl::FunctionRef<TermId(size_t, TermId)> instead) {
    for (size_t i = 0; i < children.size(); ++i) {
      const TermId other = instead(i, children[i]);
      children[i] = other == kNoTerm ? pool_.Substitute(children[i], renumbering) : other;
    }
    if (std::ranges::count(children, kNoTerm) > 0) return kNoTerm;
    if (!pool_.mentions_variables(head)) return pool_.Make(head, children);
    const TermId shell = pool_.Substitute(pool_.Make(head, {}), renumbering);
    return shell == kNoTerm ? kNoTerm : pool_.Make(pool_.head_of(shell), children);
  };
  if (gaps.size() > 1) {
    const size_t first = occurrence.terms.size() - gaps.size();
    return around(matched_[part], occurrence.terms, [&](size_t i, TermId child) {
      return i < first ? kNoTerm : pool_.Variable(gaps[i - first], pool_.head_of(child));
    });
  }
  const Terms& path = occurrence.path;
  TermId body = pool_.Variable(gaps[0], pool_.head_of(path.back()));
  for (size_t step = path.size(); step-- > 0 && body != kNoTerm;) {
    const auto fill = [&](size_t, TermId child) { return child == path[step] ? body : kNoTerm; };
    body = step == 0 ? around(matched_[part], occurrence.terms, fill)
                     : around(pool_.head_of(path[step - 1]), ChildrenOf(path[step - 1]), fill);
  }
  return body;
}

bool Matcher::PremisesHold(const std::vector<HeadId>& heads) {
  for (size_t i = 0; i < pattern_.premises().size(); ++i) {
    Terms ids;
    int32_t depth = 0;
    for (const Ref argument : pattern_.premises()[i]) {
      if (ids.emplace_back(Build(argument, heads)) == kNoTerm) return false;
      depth = std::max(depth, pool_.free(ids.back()).bound);
    }
    absl::InlinedVector<Term, 2> arguments;
    for (const TermId id : ids) arguments.push_back(pool_.ToTerm(id, depth));
    if (!Holds(pattern_.rule().predicates[i], arguments)) return false;
  }
  return true;
}

TermId Matcher::Build(Ref part, const std::vector<HeadId>& heads) {
  const Part& pattern = pattern_[part];
  if (!pattern.is_hole()) {
    Terms children;
    for (const Ref child : pattern.children) {
      if (children.emplace_back(Build(child, heads)) == kNoTerm) return kNoTerm;
    }
    return pool_.Make(heads[part], children);
  }
  Replacement call = {.rest = pattern.depth};
  for (size_t i = pattern.children.size(); i-- > 0;) {
    Replacement::Entry& entry = call.entries.emplace_back();
    entry.index = pattern_[pattern.children[i]].variable;
    if (entry.index != RulePattern::kNone) continue;
    entry.term = Build(pattern.children[i], heads);
    if (entry.term == kNoTerm) return kNoTerm;
  }
  return pool_.Substitute(bodies_[pattern.hole], call);
}

}  // namespace sketchsat
