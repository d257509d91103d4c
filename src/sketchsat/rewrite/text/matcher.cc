#include "sketchsat/rewrite/text/matcher.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sketchsat/rewrite/text/premises.h"

namespace sketchsat {

using egraph::ClassId;

namespace {

uint64_t Mixed(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

}  // namespace

Matcher::Matcher(RuleInstance instance, TermGraph& graph, egraph::Budget& budget)
    : graph_(graph),
      pool_(graph.pool()),
      budget_(budget),
      pattern_(std::move(instance), pool_),
      left_(pattern_.left() + 1),
      matched_(left_.size()),
      nodes_(left_.size()),
      occurrences_(left_.size()),
      bodies_(pattern_.rule().typed.holes.size()),
      key_(left_.size()) {
  std::iota(left_.begin(), left_.end(), 0);
}

egraph::Pattern::Ref Matcher::AddToPattern(Ref part, egraph::Pattern& pattern) {
  if (pattern_[part].is_hole()) {
    (pattern_[part].subpatterns.empty() ? settled_ : contexts_).push_back(part);
    variables_.push_back(part);
    return pattern.Variable(variables_.size() - 1);
  }
  std::vector<egraph::Pattern::Ref> children;
  for (const Ref child : pattern_[part].children) children.push_back(AddToPattern(child, pattern));
  const egraph::Pattern::Ref node =
      pattern.NodeWithSlot(OperatorOf(pattern_[part].head->op), rigid_.size(), std::move(children));
  rigid_.emplace_back(part, node);
  settled_.push_back(part);
  return node;
}

egraph::Rule Matcher::Bind(std::string name, std::function<void(ClassId)> found) {
  egraph::Pattern pattern;
  AddToPattern(pattern_.left(), pattern);
  auto apply = [this, found = std::move(found)](egraph::EGraph&, const egraph::Match& match) {
    Visit(match, [&] {
      if (!seen_.insert(Hash(left_)).second) return;
      right_heads_ = RightHeads();
      if (right_heads_ != nullptr) found(match.eclass);
    });
  };
  // A context is a node of any op, which the engine cannot watch for changes.
  const auto revisit = contexts_.empty() ? egraph::Revisit::kOnChange : egraph::Revisit::kAlways;
  return egraph::Rule::Native(std::move(name), pattern, std::move(apply), revisit);
}

void Matcher::Visit(const egraph::Match& match, Next next) {
  for (size_t slot = 0; slot < rigid_.size(); ++slot) {
    const auto [part, place] = rigid_[slot];
    if (!Fits(part, match.slots[slot])) return;
    matched_[part] = match.slots[slot];
    nodes_[part] = match.nodes[place];
  }
  absl::InlinedVector<ClassId, 2> classes;
  for (size_t i = 0; i < variables_.size(); ++i) {
    if (!pattern_[variables_[i]].subpatterns.empty()) {
      classes.push_back(match.variables[i]);
    } else if (!MatchHole(variables_[i], match.variables[i])) {
      return;
    }
  }
  stopped_ = false;
  const auto is_plain_hole = [&](Ref x) {
    return pattern_[x].is_hole() && pattern_[x].subpatterns.empty();
  };
  if (contexts_.size() == 1 &&
      std::ranges::all_of(pattern_[contexts_[0]].subpatterns, is_plain_hole)) {
    return MatchNewContexts(contexts_[0], classes[0], next);
  }
  MatchEach(contexts_, classes.data(), next);
}

// For a context whose matches depend on nothing but its node and the representatives below it.
void Matcher::MatchNewContexts(Ref part, ClassId eclass, Next next) {
  const uint64_t key = Mixed(Hash(settled_), eclass);
  const uint32_t since = contexts_since_[key];
  uint32_t until = since;
  for (const egraph::IndexedNode& node : graph_.egraph().Nodes(eclass)) {
    if (node.epoch < since) continue;
    until = std::max(until, node.epoch + 1);
    MatchContext(part, node, next);
  }
  if (!stopped_ && until != since) contexts_since_[key] = until;
}

bool Matcher::MustStop() {
  constexpr uint32_t kStepsBetweenChecks = 1024;
  if (!stopped_ && ++steps_ % kStepsBetweenChecks == 0) {
    stopped_ = graph_.egraph().node_count() > budget_.limits().nodes || budget_.Check();
  }
  return stopped_;
}

bool Matcher::MatchHole(Ref part, ClassId eclass) {
  const TermId term = graph_.representative(eclass);
  if ((pool_.free(term).low & pattern_[part].forbidden) != 0) return false;
  occurrences_[part].terms.assign(1, term);
  matched_[part] = pool_.head_of(term);
  return true;
}

// Below a context the engine cannot match, since it takes the representatives to find the way.
void Matcher::MatchClass(Ref part, ClassId eclass, Next next) {
  if (MustStop()) return;
  const Part& pattern = pattern_[part];
  const egraph::EGraph& egraph = graph_.egraph();
  if (!pattern.is_hole()) {
    const egraph::Operator op = OperatorOf(pattern.head->op);
    for (const egraph::IndexedNode& node : egraph.Nodes(eclass, op)) MatchNode(part, node, next);
  } else if (!pattern.subpatterns.empty()) {
    for (const egraph::IndexedNode& node : egraph.Nodes(eclass)) MatchContext(part, node, next);
  } else if (MatchHole(part, eclass)) {
    next();
  }
}

void Matcher::MatchNode(Ref part, const egraph::IndexedNode& node, Next next) {
  const Part& pattern = pattern_[part];
  if (node.arity() != pattern.children.size() || !Fits(part, node.payload())) return;
  matched_[part] = node.payload();
  nodes_[part] = node.id;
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

void Matcher::MatchContext(Ref part, const egraph::IndexedNode& node, Next next) {
  const Part& pattern = pattern_[part];
  const std::vector<Ref>& subpatterns = pattern.subpatterns;
  if (node.arity() < subpatterns.size() || static_cast<Op>(node.op()) == Op::kLambda) return;
  Occurrence& occurrence = occurrences_[part];
  occurrence.terms.clear();
  for (const ClassId child : node) occurrence.terms.push_back(graph_.representative(child));
  occurrence.path.clear();
  matched_[part] = node.payload();
  nodes_[part] = node.id;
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

TermId Matcher::Result() {
  if (!BindHoles() || !PremisesHold(*right_heads_)) return kNoTerm;
  return Build(pattern_.right(), *right_heads_);
}

int64_t Matcher::EstimatedSize() const {
  int64_t size = pattern_.growth();
  for (const Ref part : left_) {
    if (pattern_[part].variable != RulePattern::kNone) continue;
    const Terms& terms = occurrences_[part].terms;
    if (!pattern_[part].is_hole()) {
      size += pattern_[part].weight;
    } else if (pattern_[part].subpatterns.empty()) {
      size += pool_.size(terms[0]);
    } else {
      for (const TermId term : terms) size += pool_.size(term);
    }
  }
  return size;
}

size_t Matcher::Save() {
  const size_t start = saved_.size();
  for (const Ref part : left_) {
    if (pattern_[part].variable != RulePattern::kNone) continue;
    saved_.insert(saved_.end(), {matched_[part], nodes_[part]});
    if (!pattern_[part].is_hole()) continue;
    for (const Terms* terms : {&occurrences_[part].terms, &occurrences_[part].path}) {
      saved_.push_back(terms->size());
      saved_.insert(saved_.end(), terms->begin(), terms->end());
    }
  }
  return start;
}

void Matcher::Resume(size_t saved) {
  const uint32_t* word = &saved_[saved];
  for (const Ref part : left_) {
    if (pattern_[part].variable != RulePattern::kNone) continue;
    matched_[part] = *word++;
    nodes_[part] = *word++;
    if (!pattern_[part].is_hole()) continue;
    for (Terms* terms : {&occurrences_[part].terms, &occurrences_[part].path}) {
      terms->assign(word + 1, word + 1 + *word);
      word += 1 + *word;
    }
  }
  right_heads_ = RightHeads();
}

bool Matcher::MakesOneChunk() const {
  const std::vector<HeadId>& heads = *right_heads_;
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
      inner = graph_.TermAt(graph_.NodeOf(occurrence.path[step - 1]), around);
    }
    std::ranges::replace(children, occurrence.path[0], inner);
  }
  return graph_.TermAt(nodes_[part], children);
}

uint64_t Matcher::Hash(std::span<const Ref> parts) const {
  uint64_t hash = 0;
  for (const Ref part : parts) {
    hash = Mixed(hash, matched_[part] + uint64_t{1});
    for (const TermId term : occurrences_[part].terms) hash = Mixed(hash, term);
    for (const TermId term : occurrences_[part].path) hash = Mixed(hash, term);
  }
  return hash;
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
