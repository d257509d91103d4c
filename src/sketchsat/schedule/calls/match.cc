#include "sketchsat/schedule/calls/match.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/facts.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/calls/operands.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/monoid.h"

namespace sketchsat::calls {
namespace {

// Each sum and product doubles the ways to match, though most end at once.
constexpr size_t kMostWays = 32;
constexpr int kMostComparisons = 50'000;
// A copy pays for itself if the call uses each of its elements this often.
constexpr int64_t kUsesWorthACopy = 4;

// A loop of the pattern, and the one of the program that it matches.
struct LoopPair {
  const Node* pattern;
  const Node* loop;
};

struct BoundOperand : Operand {
  // Whether the program reads all of its elements, so that they are sure to exist.
  bool is_covered = false;
  int64_t uses = 1;  // of each element, up to kUsesWorthACopy
};

// One way to match so far.
struct Way {
  // The extern's sizes; and the most that each can be, which mentions no index.
  std::map<std::string, Size> sizes{};
  std::map<std::string, Size> most{};
  std::map<VarId, VarId> variables{};  // the pattern's, and the program's for them
  std::map<std::string, BoundOperand> operands{};
  std::vector<Size> margins{};  // the call needs each to be at least 0
  int progress = 0;
};
using Ways = std::vector<Way>;

// Where a part of the pattern stands.
struct Around {
  std::vector<LoopPair> loops{};  // outermost first
  bool in_branch = false;
};

// The pattern's size in the program's terms. Nothing if it has a name that is still open.
std::optional<Size> InProgram(const Size& size, const Way& way,
                              const std::map<std::string, Size>& names) {
  bool is_known = true;
  Size result = size.Substitute([&](const Atom& leaf) -> Size {
    if (leaf.kind == Atom::Kind::kIndex) return Size::Index(way.variables.at(leaf.id));
    const auto value = names.find(leaf.name);
    is_known &= value != names.end();
    return is_known ? value->second : 0;
  });
  return is_known ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<Size> InProgram(const Size& size, const Way& way) {
  return InProgram(size, way, way.sizes);
}

// The value of `name` at which `wanted` is `count`, or comes nearest to it from below.
std::optional<Size> Solved(const Size& wanted, const Atom& name, const Size& count, const Way& way,
                           const std::map<std::string, Size>& names) {
  if (const Atom* quotient = wanted.atom(); quotient != nullptr && quotient->operands.size() == 2 &&
                                            quotient->kind <= Atom::Kind::kFloor) {
    const std::optional<Size> divisor = InProgram(quotient->operands[1], way, names);
    return divisor ? Solved(quotient->operands[0], name, count * *divisor, way, names) : divisor;
  }
  const std::optional<Size::Linear> linear = wanted.LinearIn(name);
  const int64_t factor = linear ? linear->coefficient.constant().value_or(0) : 0;
  const std::optional<Size> rest = factor > 0 ? InProgram(linear->rest, way, names) : std::nullopt;
  return rest ? std::optional(FloorDiv(count - *rest, factor)) : std::nullopt;
}

bool IsParameter(const Term& term) { return IsPath(term) && RootOf(term)->op == Op::kInput; }

std::string Described(const Node& node) {
  if (node.op == Op::kLiteral) return "another number";
  if (IsPathStep(node.op) || node.op == Op::kInput || node.op == Op::kVar) return "a read";
  if (IsIndexLoop(node.op)) return node.op == Op::kFold ? "a reduction" : "a map";
  if (node.op == Op::kCast) return "a conversion to " + node.type.ToString();
  return absl::StrCat(
      "`", std::string(IsArithmetic(node.op) ? PrimitiveOf(node).name : OpName(node.op)), "`");
}

class Matcher {
 public:
  Matcher(const Extern& callee, bool is_reached, Pending pending, Fresh& fresh, Miss& miss)
      : callee_(callee), is_reached_(is_reached), pending_(pending), fresh_(fresh), miss_(miss) {}

  std::optional<Match> Run(const Term& plain) {
    std::optional<Match> best;
    for (Way& way : Visit(callee_.pattern, plain, {}, {})) {
      std::optional<Match> match = Finish(way);
      if (match && (!best || match->copies < best->copies)) best = std::move(match);
    }
    return best;
  }

 private:
  Ways Missed(const Way& way, const std::string& why) {
    if (way.progress > miss_.progress) miss_ = {way.progress, why};
    return {};
  }

  static void Append(Ways& ways, Ways more) {
    more.resize(std::min(more.size(), kMostWays - std::min(kMostWays, ways.size())));
    std::ranges::move(more, std::back_inserter(ways));
  }

  Ways Visit(const Term& pattern, const Term& term, const Around& around, Way way) {
    if (++comparisons_ > kMostComparisons) return {};
    if (IsParameter(pattern)) return Read(pattern, term, around, std::move(way));
    Ways ways = Alike(pattern, term, around, way);
    if (pattern->type != term->type || (pattern->op != Op::kMul && pattern->op != Op::kAdd)) {
      return ways;
    }
    for (const size_t side : {0, 1}) {
      const Term& absent = pattern->args[side];
      if (!MayBeAbsent(pattern->op, absent, pattern->args[1 - side], around)) continue;
      const Term neutral = loops::Monoid::OfOperator(pattern->op).Neutral(term->type, fresh_);
      Append(ways, All({{pattern->args[1 - side], absent}}, {{term, neutral}}, around, {way}));
    }
    return ways;
  }

  // A scalar factor may be, and so may an array like the result that is added to the rest.
  bool MayBeAbsent(Op op, const Term& part, const Term& rest, const Around& around) const {
    if (op == Op::kMul) return part->op == Op::kInput;
    const auto is_accumulator = [&](const Term& x) {
      return IsParameter(x) && RootOf(x)->type == callee_.pattern->type;
    };
    const bool in_fold =
        std::ranges::any_of(around.loops, [](auto& x) { return x.loop->op == Op::kFold; });
    return !in_fold && !IsParameter(rest) &&
           (is_accumulator(part) ||
            (part->op == Op::kMul && std::ranges::any_of(part->args, is_accumulator)));
  }

  Ways All(std::span<const Term> patterns, std::span<const Term> terms, const Around& around,
           Ways ways) {
    for (size_t i = 0; i < patterns.size(); ++i) {
      for (Way& way : std::exchange(ways, {})) {
        Append(ways, Visit(patterns[i], terms[i], around, std::move(way)));
      }
    }
    return ways;
  }

  Ways Alike(const Term& pattern, const Term& term, const Around& around, Way way) {
    if (pattern->op != term->op || pattern->args.size() != term->args.size() ||
        pattern->axis != term->axis || pattern->loop.scans != term->loop.scans ||
        (pattern->op == Op::kLiteral && pattern->type == term->type &&
         !AlphaEqual(pattern, term))) {
      return Missed(way,
                    absl::StrCat("the program has ", Described(*term), " where its body has ",
                                 pattern->op == Op::kLiteral ? "a number" : Described(*pattern)));
    }
    if (pattern->type.is_scalar() && pattern->type != term->type) {
      return Missed(way, absl::StrCat("it computes in ", pattern->type.ToString(),
                                      " where the program does in ", term->type.ToString()));
    }
    ++way.progress;
    if (BindsIndex(pattern->op)) return Loop(*pattern, *term, around, std::move(way));
    if (pattern->op == Op::kVar && way.variables.at(pattern->var) != term->var) {
      return Missed(way, "the program uses its accumulators in another way");
    }
    for (size_t i = 0; i < pattern->sizes.size(); ++i) {
      if (InProgram(pattern->sizes[i], way) == term->sizes[i]) continue;
      return Missed(way, "the program has another index or size than its body");
    }
    Around inside = around;
    inside.in_branch |= Branches(pattern->op);
    Ways ways = All(pattern->args, term->args, inside, {way});
    if (Commutes(pattern->op) && !IsLogical(pattern->op)) {
      Append(ways, All(pattern->args, {{term->args[1], term->args[0]}}, inside, {way}));
    }
    return ways;
  }

  Ways Loop(const Node& pattern, const Node& loop, const Around& around, Way way) {
    if (pattern.loop.associative && !loop.loop.associative) {
      return Missed(
          way,
          "its `reduce` may take the steps in any order, and the program's `reduceSeq` must not");
    }
    if (const std::string why = MatchLength(pattern, loop, around, way); !why.empty()) {
      return Missed(way, why);
    }
    Ways ways =
        All(std::span(pattern.args).first(pattern.args.size() - 1), loop.args, around, {way});
    for (Way& each : ways) {
      each.variables[pattern.bound()] = loop.bound();
      if (loop.op == Op::kFold) each.variables[pattern.accumulator()] = loop.accumulator();
    }
    Around inside = around;
    inside.loops.push_back({&pattern, &loop});
    return All({&pattern.body(), 1}, {&loop.body(), 1}, inside, std::move(ways));
  }

  // Gives values to the sizes in the length of the pattern's loop, and adds what makes the two
  // loops equally long. Says why not, if they cannot be.
  std::string MatchLength(const Node& pattern, const Node& loop, const Around& around,
                          Way& way) const {
    const Size wanted = pattern.count();
    const Size count = loop.count();
    const std::string differs =
        absl::StrCat(pattern.op == Op::kFold ? "its reduction" : "its map", " over ",
                     wanted.ToString(), " meets a loop of ", loop.trips().ToString());
    const bool varies =
        std::ranges::any_of(around.loops, [&](auto& x) { return count.Mentions(x.loop->bound()); });
    wanted.ForEachLeaf([&](const Atom& name) {
      if (name.kind != Atom::Kind::kName || way.sizes.contains(name.name) || varies) return;
      const std::optional<Size> value = Solved(wanted, name, count, way, way.sizes);
      const std::optional<Size> most = Solved(wanted, name, loop.trips(), way, way.most);
      if (!value || !most || most->last_index() >= 0) return;
      way.sizes[name.name] = *value;
      way.most[name.name] = *most;
    });
    const std::optional<Size> length = InProgram(wanted, way);
    if (!length || IsEndless(loop.trips()))
      return differs + (varies ? ", whose length varies" : "");
    if (wanted.constant() && pending_ == Pending::kTilesAndStores) return "";
    if (wanted.constant() && wanted != 0 && wanted != loop.trips()) return differs;
    Facts facts;
    std::vector<VarId> indices;
    for (const LoopPair& outer : around.loops) {
      EnterLoop(facts, *outer.loop);
      indices.push_back(outer.loop->bound());
    }
    const bool may_be_empty = wanted == 0 || wanted.last_index() >= 0;
    // A loop is never longer than its trips.
    const bool fits = (may_be_empty || Require(*length - 1, facts, indices, way)) &&
                      Require(count - *length, facts, indices, way) &&
                      (*length == loop.trips() || Require(*length - count, facts, indices, way));
    return fits ? "" : differs;
  }

  // Adds to the test that `margin` is at least 0 at all values of the indices, if that can be.
  static bool Require(Size margin, const Facts& facts, std::span<const VarId> indices, Way& way) {
    if (std::ranges::any_of(indices, [&](VarId index) { return margin.Mentions(index); })) {
      const std::vector<Size> bounds = facts.LowerBounds(margin, indices);
      if (bounds.empty()) return false;
      margin = bounds[0];
      for (const Size& bound : bounds) margin = Max(margin, bound);
    }
    if (margin.constant() || margin.overflowed())
      return !margin.overflowed() && margin.constant_part() >= 0;
    if (std::ranges::count(way.margins, margin) == 0) way.margins.push_back(std::move(margin));
    return true;
  }

  Ways Read(const Term& read, const Term& element, const Around& around, Way way) {
    const Node& parameter = *RootOf(read);
    const std::string its = absl::StrCat("its `", parameter.name, "` ");
    if (read->type != element->type || read->type.is_array()) {
      return Missed(way, absl::StrCat(its, "has elements of ", read->type.ToString(),
                                      ", and the program's are of ", element->type.ToString()));
    }
    std::vector<Size> indices;
    for (const Size& index : LeadingIndices(read)) {
      const std::optional<Size> known = InProgram(index, way);
      if (!known) return Missed(way, its + "is read at a size that no loop tells");
      indices.push_back(*known);
    }
    const std::string differs = its + "is not indexed as the program's operand is";
    if (const auto bound = way.operands.find(parameter.name); bound != way.operands.end()) {
      if (!AlphaEqual(bound->second.At(indices, fresh_), element)) return Missed(way, differs);
    } else {
      const auto is_free = [&](const Operand& operand) {
        const auto is_used = [&](const auto& x) { return Mentions(operand.element, x.second); };
        return operand.element && !HasLoop(element) && std::ranges::none_of(way.variables, is_used);
      };
      BoundOperand operand = {OperandAlongLoops(element, indices, fresh_)};
      operand.is_covered = is_free(operand) && Covers(read, around);
      if (!is_free(operand)) operand = {OperandAlongDimensions(element, indices, fresh_)};
      if (!is_free(operand)) return Missed(way, differs);
      operand.uses = UsesOf(read, around);
      way.operands.emplace(parameter.name, std::move(operand));
    }
    ++way.progress;
    return {std::move(way)};
  }

  // Whether the loops around a read at their own indices take it to every element.
  bool Covers(const Term& read, const Around& around) const {
    const auto is_whole = [&](const std::pair<Size, Size>& step) {
      return std::ranges::any_of(around.loops, [&](const LoopPair& x) {
        return step.first == Size::Index(x.pattern->bound()) && step.second == x.pattern->count() &&
               x.pattern->op != Op::kPick;
      });
    };
    const auto is_ragged = [](const LoopPair& x) { return x.pattern->count().last_index() >= 0; };
    return is_reached_ && !around.in_branch && std::ranges::none_of(around.loops, is_ragged) &&
           std::ranges::all_of(IndicesAndLengths(read), is_whole);
  }

  static int64_t UsesOf(const Term& read, const Around& around) {
    int64_t uses = 1;
    for (const auto& [pattern, loop] : around.loops) {
      if (Mentions(read, pattern->bound())) continue;
      const int64_t trips =
          pattern->count().constant().value_or(loop->trips().constant().value_or(kUsesWorthACopy));
      uses = std::min(uses * std::min(trips, kUsesWorthACopy), kUsesWorthACopy);
    }
    return uses;
  }

  std::optional<Match> Finish(Way& way) {
    const Program& definition = callee_.definition;
    const auto missed = [&](const std::string& why) {
      Missed(way, why);
      return std::nullopt;
    };
    ++way.progress;
    Match match = {{nullptr}};
    for (const std::string& name : definition.sizes) {
      if (!way.sizes.contains(name))
        return missed(absl::StrCat("no loop tells what its size `", name, "` is"));
      match.arguments.push_back(MakeSize(way.sizes[name]));
    }
    for (const Condition& condition : definition.conditions) {
      if (Require(InProgram(condition.size, way).value_or(-1), {}, {}, way)) continue;
      return missed(
          absl::StrCat("its condition `", ConditionText(condition.size), "` never holds"));
    }
    for (const Input& input : definition.inputs) {
      if (const std::string why = Pass(input, way, match); !why.empty()) {
        return missed(absl::StrCat("its `", input.name, "` ", why));
      }
      ++way.progress;
    }
    Term& test = match.arguments[0];
    for (const Size& margin : way.margins) {
      test = test ? MakeOp(Op::kAnd, {test, AtMost(0, margin)}) : AtMost(0, margin);
    }
    if (!test) test = MakeInteger(Scalar::kBool, 1);
    return match;
  }

  // Adds the argument for a parameter. Says why not, if there is none.
  std::string Pass(const Input& input, Way& way, Match& match) {
    const BoundOperand& operand = way.operands.at(input.name);
    const std::vector<Size> shape = input.type.shape();
    Facts facts;
    Term maps = operand.element;
    for (size_t d = shape.size(); d-- > 0;) {
      const Size length = InProgram(shape[d], way).value_or(0);
      const Size most = InProgram(shape[d], way, way.most).value_or(0);
      // Only a length that falls as a size grows can be more than that.
      const bool grows =
          shape[d].constant() || (shape[d].atom() != nullptr && shape[d].atom()->is_leaf());
      if (!Require(length - 1, {}, {}, way) || (!grows && !Require(most - length, {}, {}, way)))
        return "would be empty";
      maps =
          MakeLoop({.op = Op::kGenerate, .sizes = {most, 1, length}, .loop = {.auxiliary = true}},
                   operand.coordinates[d], maps);
      facts.EnterLoop(operand.coordinates[d], length);
    }
    match.arguments.push_back(Substitute(maps, {}, fresh_));

    const auto is_element = [](const Term& /*path*/) { return true; };
    for (const sketchsat::Read& read : FindReads(operand.element, is_element)) {
      if (operand.is_covered) break;
      const auto is_within = [&](const std::pair<Size, Size>& step) {
        return Require(step.first, facts, operand.coordinates, way) &&
               Require(step.second - 1 - step.first, facts, operand.coordinates, way);
      };
      if (!read.loops.empty() || !std::ranges::all_of(IndicesAndLengths(read.path), is_within)) {
        return "would reach past the end of the program's array";
      }
    }
    if (shape.empty() || operand.IsInRows(maps->type.shape().back())) return "";
    ++match.copies;
    // An accumulator is made where the result will be, and so is not copied.
    const bool is_accumulator =
        callee_.WorksInPlace() && &input == callee_.definition.inputs.data();
    if (is_accumulator || operand.element->op == Op::kLiteral) return "";
    ++match.copies;
    if (operand.uses == kUsesWorthACopy || pending_ != Pending::kNothing) return "";
    return absl::StrCat("needs rows of adjacent elements, but ", operand.WhyNotInRows(),
                        "; and a call uses them too seldom to pay for a copy");
  }

  const Extern& callee_;
  bool is_reached_;
  Pending pending_;
  Fresh& fresh_;
  Miss& miss_;
  int comparisons_ = 0;
};

}  // namespace

std::optional<Match> MatchPattern(const Extern& callee, const Term& plain, bool is_reached,
                                  Pending pending, Fresh& fresh, Miss& miss) {
  return Matcher(callee, is_reached, pending, fresh, miss).Run(plain);
}

}  // namespace sketchsat::calls
