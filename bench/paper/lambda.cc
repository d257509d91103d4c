// An untyped calculus is a typed one in which all terms have one type, so the product's graph, beta
// and eta serve as they are.

#include "bench/paper/lambda.h"

#include <algorithm>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/rewrite/term_rule.h"

namespace sketchsat::paper {
namespace {

using egraph::ClassId;
using egraph::Match;
using egraph::Pattern;

// The ops that stand for a pending `body[integer := value]`, and for a pending shift by `integer`
// of the indices from `axis` up.
constexpr Op kSubstitute = Op::kPair;
constexpr Op kShift = Op::kFst;

Head HeadOf(Op op, int32_t var = 0, int64_t integer = 0, int32_t axis = 0, std::string name = {}) {
  static const Type kUniversal = Type::Function(Scalar::kF32, Scalar::kF32);
  return {.op = op,
          .type = kUniversal,
          .var = var,
          .axis = axis,
          .integer = integer,
          .name = std::move(name)};
}

// Reads `(f a b)`, `(fn x body)`, the pattern variables `?0` to `?9`, and `(shift by from term)`.
class Reader {
 public:
  static Term Read(const std::string& text) { return Reader(text).Next(); }

 private:
  explicit Reader(const std::string& text)
      : words_(absl::StrReplaceAll(text, {{"(", " ( "}, {")", " ) "}})) {}

  std::string Word() {
    std::string word;
    words_ >> word;
    return word;
  }

  // Null at a closing bracket.
  Term Next() { return Begin(Word()); }

  Term Begin(const std::string& word) {
    if (word == ")") return nullptr;
    if (word == "(") return List();
    if (word[0] == '?') return MakeTerm(HeadOf(Op::kHole, 0, word[1] - '0'));
    const auto binder = std::find(scope_.rbegin(), scope_.rend(), word);
    if (binder == scope_.rend()) return MakeTerm(HeadOf(Op::kInput, 0, 0, 0, word));
    return MakeTerm(HeadOf(Op::kVar, static_cast<VarId>(scope_.rend() - binder - 1)));
  }

  Term List() {
    const std::string first = Word();
    Term term;
    if (first == "fn") {
      const auto var = static_cast<VarId>(scope_.size());
      scope_.push_back(Word());
      term = MakeTerm(HeadOf(Op::kLambda, var), {Next()});
      scope_.pop_back();
    } else if (first == "shift") {
      const int by = std::stoi(Word());
      const int from = std::stoi(Word());
      term = MakeTerm(HeadOf(kShift, 0, by, from), {Next()});
    } else {
      term = Begin(first);
    }
    while (const Term argument = Next()) term = MakeTerm(HeadOf(Op::kApply), {term, argument});
    return term;
  }

  std::istringstream words_;
  std::vector<std::string> scope_;
};

struct RuleText {
  std::string name;
  std::string left;
  std::string right;
  bool needs_closed_first = false;  // variable 0 must not be free in ?0
};

struct Goal {
  std::string start;
  std::string end;
  std::vector<RuleText> rules{};
};

std::string Dot(const std::string& a, const std::string& b) {
  return absl::StrCat("(reduce add 0 (map (fn p (mul (fst p) (snd p))) (zip ", a, " ", b, ")))");
}

std::optional<Goal> FindGoal(std::string_view name) {
  if (name == "reduction") {
    return Goal{
        "((fn o (fn inc (o inc (o inc (o inc (o inc (o inc (o inc inc))))))))"
        " (fn f (fn g (fn y (f (g y))))) (fn y (add y 1)))",
        "(fn x (add (add (add (add (add (add (add x 1) 1) 1) 1) 1) 1) 1))"};
  }
  std::vector<RuleText> rules = {
      {"mapFusion", "(map ?0 (map ?1 ?2))", "(map (fn x ((shift 1 0 ?0) ((shift 1 0 ?1) x))) ?2)"},
      {"mapFission", "(map (fn x (?0 ?1)))", "(fn xs (map ?0 (map (fn x (shift 1 1 ?1)) xs)))",
       true}};
  if (name == "fission") {
    return Goal{"(map (fn x (f5 (f4 (f3 (f2 (f1 x)))))))",
                "(fn xs (map (fn x (f5 (f4 (f3 x)))) (map (fn x (f2 (f1 x))) xs)))", rules};
  }
  if (name != "binomial") return std::nullopt;
  const std::string pass = absl::StrCat("(map (fn v ", Dot("taps", "v"), "))");
  const std::string whole = Dot("(join weights)", "(join ?0)");
  rules.insert(rules.end(),
               {{"transposeTwice", "(transpose (transpose ?0))", "?0"},
                {"slideBeforeMap", "(slide ?0 ?1 (map ?2 ?3))", "(map (map ?2) (slide ?0 ?1 ?3))"},
                {"slideAfterMap", "(map (map ?2) (slide ?0 ?1 ?3))", "(slide ?0 ?1 (map ?2 ?3))"},
                {"transposeSlides", "(transpose (map (slide ?0 ?1) ?2))",
                 "(map transpose (slide ?0 ?1 (transpose ?2)))"},
                {"separateRowsFirst", whole, Dot("taps", "(" + pass + " ?0)")},
                {"separateColumnsFirst", whole, Dot("taps", "(" + pass + " (transpose ?0))")}});
  return Goal{absl::StrCat("(map (map (fn v ", Dot("(join weights)", "(join v)"),
                           ")) (map transpose (slide 3 1 (map (slide 3 1) image))))"),
              absl::StrCat("(map (fn rows (", pass, " (slide 3 1 (", pass,
                           " (transpose rows))))) (slide 3 1 image))"),
              rules};
}

// A term that still holds a pending substitution or shift represents a class only if all do.
constexpr double kPending = 1e6;
double PendingLast(const Head& head, std::span<const double> arguments) {
  const bool pending = head.op == kSubstitute || head.op == kShift;
  return std::accumulate(arguments.begin(), arguments.end(), pending ? kPending : 1);
}

class Search {
 public:
  Search(const Goal& goal, Substitution substitution)
      : explicit_(substitution == Substitution::kExplicit),
        graph_(Reader::Read(goal.start), {.cost = explicit_ ? TermCost(PendingLast) : nullptr}),
        pool_(graph_.pool()),
        end_(pool_.FromTerm(Reader::Read(goal.end))) {
    if (explicit_) {
      AddExplicitRules();
    } else {
      rules_ = {BetaRule(graph_), EtaRule(graph_)};
    }
    for (const RuleText& rule : goal.rules) AddRule(rule);
  }

  egraph::RunReport Run(egraph::Budget& budget) {
    const auto reached = [&](const egraph::EGraph&) { return Lookup(end_) == graph_.root(); };
    return egraph::Run(graph_.egraph(), rules_, budget, {.goal = reached});
  }

 private:
  static egraph::Operator Operator(Op op) { return static_cast<egraph::Operator>(op); }

  ClassId Add(const Head& head, std::initializer_list<ClassId> children = {}) {
    return graph_.egraph().Add(Operator(head.op), pool_.Intern(head), children);
  }

  std::optional<ClassId> Lookup(TermId term) const {
    std::vector<ClassId> children;
    for (size_t i = 0; i < pool_.arity(term); ++i) {
      const std::optional<ClassId> child = Lookup(pool_.child(term, i));
      if (!child) return std::nullopt;
      children.push_back(*child);
    }
    const HeadId head = pool_.head_of(term);
    return graph_.egraph().Lookup(Operator(pool_.op(head)), head, children);
  }

  Pattern::Ref Compile(TermId term, Pattern& pattern) const {
    const Head& head = pool_.head(pool_.head_of(term));
    if (head.op == Op::kHole) return pattern.Variable(head.integer);
    std::vector<Pattern::Ref> children(pool_.arity(term));
    for (size_t i = 0; i < children.size(); ++i)
      children[i] = Compile(pool_.child(term, i), pattern);
    return pattern.Node(Operator(head.op), pool_.head_of(term), std::move(children));
  }

  ClassId Build(TermId term, const Match& match) {
    const Head& head = pool_.head(pool_.head_of(term));
    if (head.op == Op::kHole) return match.variables[head.integer];
    std::vector<ClassId> children(pool_.arity(term));
    for (size_t i = 0; i < children.size(); ++i) children[i] = Build(pool_.child(term, i), match);
    if (head.op != kShift || explicit_) {
      return graph_.egraph().Add(Operator(head.op), pool_.head_of(term), children);
    }
    Replacement shift = {.rest = head.axis + static_cast<int32_t>(head.integer)};
    for (int32_t index = 0; index < head.axis; ++index) shift.entries.push_back({.index = index});
    return graph_.Add(pool_.Substitute(graph_.representative(children[0]), shift));
  }

  bool HasPending(TermId term) const {
    const Op op = pool_.op(pool_.head_of(term));
    for (size_t i = 0; i < pool_.arity(term); ++i) {
      if (HasPending(pool_.child(term, i))) return true;
    }
    return op == kSubstitute || op == kShift;
  }

  void AddRule(const RuleText& rule) {
    Pattern left;
    Compile(pool_.FromTerm(Reader::Read(rule.left)), left);
    const auto apply = [this, right = pool_.FromTerm(Reader::Read(rule.right)),
                        closed = rule.needs_closed_first](egraph::EGraph& graph,
                                                          const Match& match) {
      const TermId first = graph_.representative(match.variables[0]);
      if (closed && (pool_.free(first).MayHave(0) || (explicit_ && HasPending(first)))) return;
      graph.Merge(match.eclass, Build(right, match));
    };
    rules_.push_back(egraph::Rule::Native(rule.name, left, apply, egraph::Revisit::kOnChange));
  }

  void AddExplicitRules() {
    AddRule({"eta", "(fn x (?0 x))", "(shift -1 1 ?0)", true});
    Pattern redex;
    Compile(pool_.FromTerm(Reader::Read("((fn x ?0) ?1)")), redex);
    const auto beta = [this](egraph::EGraph& graph, const Match& match) {
      graph.Merge(match.eclass, Add(HeadOf(kSubstitute), {match.variables[0], match.variables[1]}));
    };
    rules_.push_back(egraph::Rule::Native("beta", redex, beta, egraph::Revisit::kOnChange));
    for (const Op pending : {kSubstitute, kShift}) {
      for (const Op op : {Op::kLambda, Op::kApply, Op::kVar, Op::kInput}) AddPushRule(pending, op);
    }
  }

  // The rule that takes a pending substitution or shift past a node with this op.
  void AddPushRule(Op pending, Op op) {
    Pattern left;
    std::vector<Pattern::Ref> below;
    const uint32_t arity = op == Op::kApply ? 2 : static_cast<uint32_t>(op == Op::kLambda);
    for (uint32_t i = 0; i < arity; ++i) below.push_back(left.Variable(i));
    std::vector<Pattern::Ref> operands = {left.NodeWithSlot(Operator(op), 0, below)};
    if (pending == kSubstitute) operands.push_back(left.Variable(arity));
    left.NodeWithSlot(Operator(pending), 1, operands);
    const auto push = [this](egraph::EGraph& graph, const Match& match) {
      graph.Merge(match.eclass,
                  Push(pool_.head(match.slots[1]), pool_.head(match.slots[0]), match));
    };
    rules_.push_back(egraph::Rule::Native("push", left, push, egraph::Revisit::kOnChange));
  }

  ClassId Push(Head pending, const Head& node, const Match& match) {
    const bool shifts = pending.op == kShift;
    if (node.op == Op::kInput) return Add(node);
    if (node.op == Op::kVar) {
      const auto integer = static_cast<int32_t>(pending.integer);
      if (shifts) return Add(HeadOf(Op::kVar, node.var + (node.var >= pending.axis ? integer : 0)));
      if (node.var != integer)
        return Add(HeadOf(Op::kVar, node.var - (node.var > integer ? 1 : 0)));
      return Add(HeadOf(kShift, 0, integer), {match.variables.back()});
    }
    if (node.op == Op::kLambda && shifts) ++pending.axis;
    if (node.op == Op::kLambda && !shifts) ++pending.integer;
    const auto below = [&](size_t i) {
      return shifts ? Add(pending, {match.variables[i]})
                    : Add(pending, {match.variables[i], match.variables.back()});
    };
    return node.op == Op::kLambda ? Add(node, {below(0)}) : Add(node, {below(0), below(1)});
  }

  bool explicit_;
  TermGraph graph_;
  TermPool& pool_;
  TermId end_;
  std::vector<egraph::Rule> rules_;
};

}  // namespace

std::optional<egraph::RunReport> ReachGoal(std::string_view name, Substitution substitution,
                                           egraph::Budget& budget) {
  const std::optional<Goal> goal = FindGoal(name);
  if (!goal) return std::nullopt;
  return Search(*goal, substitution).Run(budget);
}

}  // namespace sketchsat::paper
