#include "sketchsat/schedule/loops/dependences.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/chains.h"

namespace sketchsat::loops {
namespace {

constexpr int64_t kLongestDistanceShown = 16;

using Part = std::vector<Touch::Selector>;

Part Narrowed(Part part, Op op, const Size& index = 0) {
  part.push_back({op, index});
  return part;
}

// Follows a step's result to the parts of the accumulator that it takes the place of.
class TouchFinder {
 public:
  explicit TouchFinder(VarId var) { versions_[var] = {}; }

  void Read(const Term& term) {
    if (const std::optional<Part> part = PartAt(term)) return Note(*part, term.get());
    if (IsPath(term)) return;
    for (size_t i = 0; i < term->args.size(); ++i) Within(*term, i, [&] { Read(term->args[i]); });
  }

  void Write(const Term& term, const Part& part) {
    if (PartAt(term) == part) return;
    // An element that keeps its value by a choice may be stored again all the same.
    if (!term->type.HasArray() || !WriteByParts(*term, part)) {
      Read(term);
      Note(part, nullptr);
    }
  }

  void WriteBody(const Node& binder, const Part& part) {
    Within(binder, binder.args.size() - 1, [&] { Write(binder.body(), part); });
  }

  std::vector<Touch> touches;

 private:
  bool WriteByParts(const Node& term, const Part& part) {
    const std::vector<Term>& args = term.args;
    if (term.op == Op::kPair) {
      Write(args[0], Narrowed(part, Op::kFst));
      Write(args[1], Narrowed(part, Op::kSnd));
    } else if (term.op == Op::kUpdate) {
      Write(args[0], part);
      Write(args[1], Narrowed(part, Op::kAt, term.sizes[0]));
    } else if (term.op == Op::kIf) {
      Read(args[0]);
      for (const size_t i : {1, 2}) Within(term, i, [&] { Write(args[i], part); });
    } else if (term.op == Op::kFold) {
      Write(args[0], part);
      versions_[term.accumulator()] = part;
      WriteBody(term, part);
    } else if (term.op == Op::kLet || term.op == Op::kPick) {
      const std::optional<Part> base = term.op == Op::kLet ? BaseOf(args[0]) : std::nullopt;
      base ? Write(args[0], *base) : Read(args[0]);
      base ? void(versions_[term.bound()] = *base) : void(versions_.erase(term.bound()));
      WriteBody(term, part);
    } else {
      return false;
    }
    return true;
  }

  // The part of which an array is a later version.
  std::optional<Part> BaseOf(const Term& value) const {
    if (!value->type.HasArray()) return std::nullopt;
    if (value->op == Op::kUpdate || value->op == Op::kFold) return BaseOf(value->args[0]);
    if (value->op == Op::kLet || value->op == Op::kPick) {
      const std::optional<Part> base = BaseOf(value->body());
      if (!base) return value->op == Op::kLet ? SameTyped(*value) : std::nullopt;
      const auto moves = [&](const Touch::Selector& x) { return x.index.Mentions(value->bound()); };
      return std::ranges::any_of(*base, moves) ? std::nullopt : base;
    }
    if (value->op != Op::kPair)
      return value->op == Op::kIf ? BaseOf(value->args[1]) : PartAt(value);
    std::optional<Part> first = BaseOf(value->args[0]);
    if (!first || first->empty() || first->back().op != Op::kFst) return std::nullopt;
    first->pop_back();
    return BaseOf(value->args[1]) == Narrowed(*first, Op::kSnd) ? first : std::nullopt;
  }

  // That of a let which goes on from its own value.
  std::optional<Part> SameTyped(const Node& let) const {
    return let.args[0]->type == let.type ? BaseOf(let.args[0]) : std::nullopt;
  }

  std::optional<Part> PartAt(const Term& path) const {
    if (path->op == Op::kVar) {
      const auto version = versions_.find(path->var);
      return version == versions_.end() ? std::nullopt : std::optional(version->second);
    }
    std::optional<Part> whole = IsPathStep(path->op) ? PartAt(path->args[0]) : std::nullopt;
    if (whole) whole->push_back({path->op, path->op == Op::kAt ? path->sizes[0] : 0});
    return whole;
  }

  void Within(const Node& term, size_t arg, absl::FunctionRef<void()> visit) {
    const bool repeats = BindsIndex(term.op) && arg + 1 == term.args.size();
    const bool branches = Branches(term.op) && arg > 0;
    if (repeats) here_.loops.push_back(&term);
    if (branches) here_.tests.push_back(Claim::Of(*term.args[0], arg == 1 && term.op != Op::kOr));
    visit();
    if (branches) here_.tests.pop_back();
    if (repeats) here_.loops.pop_back();
  }

  void Note(const Part& part, const Node* read) {
    touches.push_back({part, here_.loops, here_.tests, read});
  }

  // The variables that hold a part of the accumulator, but for the writes that have been noted.
  absl::flat_hash_map<VarId, Part> versions_;
  Touch here_;
};

using Renaming = absl::FunctionRef<Size(const Size&)>;

Claim Renamed(Claim claim, Renaming rename) {
  claim.size = rename(claim.size);
  for (Claim& part : claim.parts) part = Renamed(std::move(part), rename);
  return claim;
}

void DescribeAs(const Touch& touch, Renaming rename, Constraints& constraints) {
  for (const Node* loop : touch.loops)
    constraints.AddRange(rename(Size::Index(loop->bound())), loop->step(), rename(loop->limit()));
  for (const Claim& test : touch.tests) constraints.Add(Renamed(test, rename));
}

// That the two touch one element. The indices of the loops around `b` are numbered `offset` higher.
// Nothing if they lie in different halves of a pair.
std::optional<Constraints> Meeting(const Touch& a, const Touch& b, VarId offset,
                                   std::span<const Condition> conditions) {
  const auto rename = [&](const Size& size) {
    return size.Substitute([&](const Atom& leaf) -> std::optional<Size> {
      const bool is_own =
          leaf.kind == Atom::Kind::kIndex && std::ranges::count(b.loops, leaf.id, &Node::bound) > 0;
      return is_own ? std::optional(Size::Index(leaf.id + offset)) : std::nullopt;
    });
  };
  Constraints meeting(conditions);
  for (size_t i = 0; i < std::min(a.part.size(), b.part.size()); ++i) {
    if (a.part[i].op != b.part[i].op) return std::nullopt;
    meeting.AddEqual(a.part[i].index, rename(b.part[i].index));
  }
  a.Describe(meeting);
  DescribeAs(b, rename, meeting);
  return meeting;
}

// Narrows the constraints to the shortest distance that they allow in this direction.
std::optional<int64_t> FixDistance(Constraints& constraints, const Size& distance, int sign) {
  for (int64_t length = 1; length <= kLongestDistanceShown; ++length) {
    Constraints fixed = constraints;
    fixed.AddEqual(distance, sign * length);
    if (!fixed.MayHold()) continue;
    constraints = std::move(fixed);
    return sign * length;
  }
  return std::nullopt;
}

std::optional<Dependence> Between(const Touch& earlier, const Touch& later, VarId offset,
                                  std::span<const Direction> directions,
                                  std::span<const Condition> conditions) {
  std::optional<Constraints> meeting = Meeting(earlier, later, offset, conditions);
  if (!meeting) return std::nullopt;
  const auto distance = [&](VarId index) {
    return Size::Index(index + offset) - Size::Index(index);
  };
  for (const auto& [index, sign] : directions) {
    sign == 0 ? meeting->AddEqual(distance(index), 0) : meeting->Add(sign * distance(index) - 1);
  }
  if (!meeting->MayHold()) return std::nullopt;
  Dependence found = {earlier.read == nullptr, later.read == nullptr};
  for (const auto& [index, sign] : directions)
    found.distance.push_back(FixDistance(*meeting, distance(index), sign));
  return found;
}

}  // namespace

void Touch::Describe(Constraints& constraints) const {
  DescribeAs(
      *this, [](const Size& size) { return size; }, constraints);
}

std::vector<Touch> TouchesOf(const Node& fold) {
  TouchFinder finder(fold.accumulator());
  finder.WriteBody(fold, {});
  return std::move(finder.touches);
}

std::vector<Touch> ReadsOf(const Term& term, VarId var) {
  TouchFinder finder(var);
  finder.Read(term);
  return std::move(finder.touches);
}

Lead LeadOf(const Node& writer, const Term& reader, VarId result,
            std::span<const Condition> conditions) {
  const VarId offset = std::max(writer.last_var, reader->last_var) + 1;
  const Size ahead = Size::Index(writer.bound() + offset) - Size::Index(reader->bound());
  const std::vector<Touch> reads = ReadsOf(reader, result);
  Lead lead = {.steps = 0};
  for (const Touch& write : TouchesOf(writer)) {
    for (const Touch& read : write.read == nullptr ? std::span(reads) : std::span<const Touch>()) {
      const std::optional<Constraints> meeting = Meeting(read, write, offset, conditions);
      if (!meeting || !meeting->MayHoldWith(ahead - *lead.steps - 1)) continue;
      lead = {true, meeting->Most(ahead)};
      if (!lead.steps) return lead;
    }
  }
  return lead;
}

std::string Dependence::Text(const std::string& array) const {
  const auto number = [](std::string* text, const std::optional<int64_t>& x) {
    absl::StrAppend(text, x ? absl::StrCat(*x) : "?");
  };
  const std::string numbers = absl::StrJoin(distance, ", ", number);
  return absl::StrCat("a step ", later_writes ? "overwrites" : "reads", " an element of ", array,
                      " that an earlier one ", earlier_writes ? "writes" : "reads",
                      ", at the distance ", distance.size() > 1 ? "(" + numbers + ")" : numbers);
}

std::optional<Dependence> FindDependence(const Node& fold, std::span<const Direction> directions,
                                         std::span<const Condition> conditions) {
  std::vector<Touch> touches = TouchesOf(fold);
  // A value that flows from step to step is the dependence that people look for first.
  const auto reads = std::stable_partition(touches.begin(), touches.end(),
                                           [](const Touch& x) { return x.read == nullptr; });
  for (auto earlier = touches.begin(); earlier != touches.end(); ++earlier) {
    for (auto later = earlier < reads ? touches.end() : reads; later != touches.begin();) {
      if (auto found = Between(*earlier, *--later, fold.last_var + 1, directions, conditions))
        return found;
    }
  }
  return std::nullopt;
}

std::optional<Dependence> CarriedDependence(const Node& fold,
                                            std::span<const Condition> conditions) {
  const Direction later = {fold.bound(), 1};
  return FindDependence(fold, {&later, 1}, conditions);
}

}  // namespace sketchsat::loops
