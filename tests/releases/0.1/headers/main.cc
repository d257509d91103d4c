// Names all that the installed headers of 0.1 declare. A function must keep its type and be there
// to link to, a field its type and its place, and an enumerator its value.
#include <absl/hash/hash.h>
#include <sketchsat/builder.h>
#include <sketchsat/egraph/analysis.h>
#include <sketchsat/egraph/dump.h>
#include <sketchsat/egraph/egraph.h>
#include <sketchsat/egraph/explain.h>
#include <sketchsat/egraph/limits.h>
#include <sketchsat/egraph/node.h>
#include <sketchsat/egraph/rule.h>
#include <sketchsat/egraph/runner.h>
#include <sketchsat/extract/dag.h>
#include <sketchsat/extract/extract.h>
#include <sketchsat/extract/serialized.h>
#include <sketchsat/extract/sketch.h>
#include <sketchsat/lang/op.h>
#include <sketchsat/lang/program.h>
#include <sketchsat/lang/size.h>
#include <sketchsat/lang/source.h>
#include <sketchsat/lang/term.h>
#include <sketchsat/lang/type.h>
#include <sketchsat/sketchsat.h>

#include <stdexcept>
#include <type_traits>

using absl::FunctionRef, absl::StatusOr;
using std::function, std::optional, std::span, std::string, std::string_view, std::vector;

template <typename Signature>
void Has(Signature* function) {
  [[maybe_unused]] Signature* volatile kept = function;
}
template <typename Signature, typename Class>
void Has(Signature Class::*member) {
  [[maybe_unused]] Signature Class::*volatile kept = member;
}

// The first fields of a struct, in the order in which a host may initialise them.
template <typename... Types, typename Class>
void Fields(std::type_identity_t<Types> Class::*... fields) {
  static const Class object = Class();
  const void* const places[] = {&(object.*fields)...};
  for (size_t i = 1; i < sizeof...(fields); ++i) {
    if (places[i - 1] > places[i]) throw std::logic_error(__PRETTY_FUNCTION__);
  }
}

template <typename Enum>
constexpr bool CountFromZero(std::initializer_list<Enum> values) {
  int next = 0;
  for (const Enum value : values) {
    if (static_cast<int>(value) != next++) return false;
  }
  return true;
}

void Sizes() {
  using namespace sketchsat;
  using S = const Size&;
  using K = Atom::Kind;
  static_assert(std::is_same_v<VarId, int32_t> && std::is_convertible_v<int64_t, Size>);
  static_assert(CountFromZero({K::kName, K::kParam, K::kUnknown, K::kIndex, K::kExact, K::kCeil,
                               K::kFloor, K::kMod, K::kMin, K::kMax}));
  for (auto f : {Size::Name, Size::Param}) Has<Size(string_view)>(f);
  for (auto f : {Size::Unknown, Size::Index}) Has<Size(int32_t)>(f);
  Has<Size(const Atom&)>(Size::Of);
  Has<int64_t() const>(&Size::constant_part);
  Has<span<const Monomial>() const>(&Size::monomials);
  Has<optional<int64_t>() const>(&Size::constant);
  Has<const Atom*() const>(&Size::atom);
  Has<bool() const>(&Size::overflowed);
  Has<VarId() const>(&Size::last_index);
  Has<bool(VarId) const>(&Size::Mentions);
  Has<void(FunctionRef<void(const Atom&)>) const>(&Size::ForEachLeaf);
  Has<Size(FunctionRef<optional<Size>(const Atom&)>) const, Size>(&Size::Substitute);
  Has<Size(VarId, S) const, Size>(&Size::Substitute);
  Has<optional<int64_t>(FunctionRef<optional<int64_t>(const Atom&)>) const>(&Size::Evaluate);
  Has<optional<Size::Linear>(const Atom&) const, Size>(&Size::LinearIn);
  Has<optional<Size::Linear>(VarId) const, Size>(&Size::LinearIn);
  Has<string() const, Size>(&Size::ToString);
  Has<string(FunctionRef<string(const Atom&)>) const, Size>(&Size::ToString);
  Has<size_t() const>(&Size::hash);
  Has<bool() const>(&Atom::is_leaf);
  Has<Size() const>(&Monomial::ToSize);
  for (auto f : {ExactDiv, CeilDiv, FloorDiv, Mod, Min, Max}) Has<Size(S, S)>(f);
  Has<Size(K, span<const Size>)>(Combine);
  Has<Division(S, S)>(DivideMonomials);
  Fields<Size, Size>(&Size::Linear::coefficient, &Size::Linear::rest);
  Fields<Size, Size>(&Division::quotient, &Division::remainder);
  Fields<K, int32_t, string, vector<Size>, size_t, VarId>(
      &Atom::kind, &Atom::id, &Atom::name, &Atom::operands, &Atom::hash, &Atom::last_index);
  Fields<int64_t, vector<std::shared_ptr<const Atom>>>(&Monomial::coefficient, &Monomial::factors);
  const Size n = Size::Name("n");
  if (-(n + 2) * 3 - n != -4 * n - 6 || Order(n, n) != 0 || *n.atom() != *n.atom() ||
      absl::Hash<Size>()(n) != absl::Hash<Size>()(n + 0)) {
    throw std::logic_error("sizes");
  }
}

void Types() {
  using namespace sketchsat;
  using enum Scalar;
  using K = Type::Kind;
  static_assert(CountFromZero({kF32, kF64, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kBool}));
  static_assert(CountFromZero({K::kScalar, K::kArray, K::kPair, K::kFunction, K::kUnknown}));
  static_assert(IsFloat(kF64) && IsSigned(kI8) && !IsSigned(kU8) && !IsInteger(kBool));
  Has<string_view(Scalar)>(ScalarName);
  Has<int(Scalar)>(ScalarBytes);
  Has<Type(Size, Type)>(Type::Array);
  Has<Type(span<const Size>, Type)>(Type::Array);
  for (auto f : {Type::Pair, Type::Function}) Has<Type(Type, Type)>(f);
  Has<Type(int32_t)>(Type::Unknown);
  Has<K() const>(&Type::kind);
  for (auto f :
       {&Type::is_scalar, &Type::is_array, &Type::is_pair, &Type::is_function, &Type::HasArray}) {
    Has<bool() const>(f);
  }
  for (auto f : {&Type::element, &Type::first, &Type::second, &Type::argument, &Type::result}) {
    Has<const Type&() const>(f);
  }
  Has<Scalar() const>(&Type::scalar);
  Has<const Size&() const>(&Type::length);
  Has<int32_t() const>(&Type::unknown);
  Has<vector<Size>() const>(&Type::shape);
  Has<int() const>(&Type::rank);
  Has<const Type&(int) const>(&Type::Below);
  Has<Type(FunctionRef<Size(const Size&)>) const>(&Type::MapSizes);
  Has<string() const>(&Type::ToString);
  Has<size_t() const>(&Type::hash);
  if (Type() != kF32 || absl::Hash<Type>()(Type()) != absl::Hash<Type>()(kF32)) {
    throw std::logic_error("types");
  }
}

void Terms() {
  using namespace sketchsat;
  using enum Op;
  using L = LoopKind;
  static_assert(CountFromZero(
      {kVar,   kLambda, kApply,    kLet,      kInput,  kHole, kLiteral, kSize,  kArray,     kPair,
       kFst,   kSnd,    kIf,       kCast,     kNeg,    kNot,  kAbs,     kFloor, kSqrt,      kExp,
       kLog,   kSin,    kCos,      kTanh,     kAdd,    kSub,  kMul,     kDiv,   kRem,       kMin,
       kMax,   kPow,    kEq,       kNe,       kLt,     kLe,   kGt,      kGe,    kAnd,       kOr,
       kMap,   kReduce, kGenerate, kTiles,    kFold,   kZip,  kUnzip,   kJoin,  kTranspose, kSplit,
       kSlide, kTake,   kDrop,     kPadClamp, kPadCst, kAt,   kStore}));
  static_assert(CountFromZero(
      {L::kPlain, L::kSeq, L::kUnroll, L::kVec, L::kPar, L::kGlobal, L::kWorkGroup, L::kLocal}));
  static_assert(CountFromZero({Space::kMemory, Space::kLocal, Space::kPrivate}));
  static_assert(IsIndexLoop(kFold) && !IsIndexLoop(kMap) && IsLoop(kMap) && IsView(kAt) &&
                !IsView(kStore) && IsArithmetic(kCast) && !IsArithmetic(kIf));
  static_assert(std::is_same_v<Term, std::shared_ptr<const Node>> && std::is_base_of_v<Head, Node>);
  static_assert(LoopInfo{} == LoopInfo{.origin = 0});
  Fields<L, uint8_t, bool, bool, int32_t>(&LoopInfo::kind, &LoopInfo::dimension,
                                          &LoopInfo::associative, &LoopInfo::auxiliary,
                                          &LoopInfo::origin);
  Fields<Op, Type, vector<Size>, VarId, int32_t, double, int64_t, LoopInfo, Space, string>(
      &Head::op, &Head::type, &Head::sizes, &Head::var, &Head::axis, &Head::real, &Head::integer,
      &Head::loop, &Head::space, &Head::name);
  Fields<vector<Term>, Span, VarId, int64_t>(&Node::args, &Node::place, &Node::last_var,
                                             &Node::nodes);
  for (auto f : {&Head::span, &Head::step, &Head::limit}) Has<const Size&() const>(f);
  for (auto f : {&Head::trips, &Head::count}) Has<Size() const>(f);
  for (auto f : {&Node::bound, &Node::accumulator}) Has<VarId() const>(f);
  Has<const Term&() const>(&Node::body);
  for (auto f : {MakeTerm, MakeTyped}) Has<Term(Head, vector<Term>, Span)>(f);
  Has<Term(const Term&, vector<Term>)>(WithArgs);
  Has<Term(VarId, Type)>(MakeVar);
  Has<Term(VarId, Type, Term, string)>(MakeLambda);
  Has<Term(VarId, Term, Term, string)>(MakeLet);
  Has<Term(Scalar, double)>(MakeLiteral);
  Has<Term(Scalar, int64_t)>(MakeInteger);
  Has<Term(Size)>(MakeSize);
  Has<Term(Op, vector<Term>)>(MakeOp);
  Has<Term(Term, span<const Size>)>(MakeAt);
  Has<Term(Head, VarId, Term)>(MakeLoop);
  Has<Term(Head, Term, VarId, VarId, Term)>(MakeFold);
  Has<Head(Op, const Size&)>(WholeLoop);
  const Term x = MakeTerm({.op = kVar, .var = Fresh(3)()});
  if (Fresh(MakeLambda(3, Scalar::kF32, MakeLet(4, x, MakeTyped({.op = kNeg}, {x}))))() != 5) {
    throw std::logic_error("terms");
  }
}

void Optimizer() {
  using namespace sketchsat;
  using enum Format;
  static_assert(CountFromZero({kC, kHeader, kOpenCl, kOpenClHost, kRise, kLoops}));
  static_assert(std::is_same_v<SizeValues, std::map<string, int64_t, std::less<>>>);
  Fields<string, string>(&Source::name, &Source::text);
  Fields<std::shared_ptr<const Source>, uint32_t, uint32_t>(&Span::source, &Span::begin,
                                                            &Span::end);
  Fields<Size, string>(&Condition::size, &Condition::reason);
  Fields<string, Type>(&Input::name, &Input::type);
  Fields<string, vector<string>, vector<Input>, Term, vector<Condition>>(
      &Program::name, &Program::sizes, &Program::inputs, &Program::body, &Program::conditions);
  Fields<vector<Source>, std::map<string, function<bool(span<const Term>)>, std::less<>>,
         SizeValues, function<double(const Head&, span<const double>)>, egraph::Limits, int,
         function<void(const string&, const egraph::Progress&)>>(
      &Options::rules, &Options::predicates, &Options::params, &Options::cost, &Options::limits,
      &Options::threads, &Options::progress);
  using S = StageStatistics;
  Fields<string, egraph::StopReason, double, size_t, size_t, size_t, size_t>(
      &S::name, &S::stop, &S::seconds, &S::iterations, &S::enodes, &S::eclasses,
      &S::rule_applications);
  Fields<StatusOr<Program>, vector<S>>(&Result::program, &Result::stages);
  Fields<string, SizeValues>(&EmitOptions::name, &EmitOptions::sizes);
  Has<string(const Span&, string_view, string_view)>(Diagnostic);
  Has<absl::Status(const Span&, string_view, string_view)>(ErrorAt);
  Has<Program(Program, const SizeValues&)>(Specialize);
  Has<StatusOr<Program>(Source, string_view)>(Parse);
  Has<Result(const Program&, span<const Source>, const Options&)>(Optimize);
  Has<StatusOr<string>(const Program&, Format, const EmitOptions&)>(Emit);
  const Program parsed = Parse({"f.rise", "def f(x: f32) = x"}).value();
  if (!Emit(Optimize(parsed, {}).program.value()).ok() || Diagnostic({}, "a") != "a" ||
      ErrorAt({}, "a").ok()) {
    throw std::logic_error("optimizer");
  }
}

void Builder() {
  using namespace sketchsat::build;
  Has<Expr(string)>(Name);
  Has<Expr(string, Expr)>(Lambda);
  Has<Expr(string, Expr, Expr)>(Let);
  Has<Expr(Expr, Expr, Expr)>(If);
  for (auto f : {Pair, ArrayOf}) Has<Expr(Expr, Expr)>(f);
  Has<Expr(vector<Expr>)>(Array);
  Has<Expr(string, vector<Expr>)>(Operator);
  const Expr x = Name("xs")[0];
  const Expr body = Name("min")(x + 1, x - 2.0) * x / x;
  if (!Define("f", {}, {{"xs", ArrayOf(2, Name("f32"))}}, body).ok()) {
    throw std::logic_error("builder");
  }
}

namespace eg = sketchsat::egraph;

struct Depths : eg::AnalysisOf<int> {
  int Make(const eg::EGraph&, eg::NodeId, const eg::Node& node) override { return node.arity(); }
  bool Join(int&, const int&) override { return false; }
  void Modify(eg::EGraph&, eg::ClassId) override {}
  eg::NodeId Representative(eg::ClassId) const override { return eg::kNoId; }
};

void Graphs() {
  using namespace eg;
  using Ids = span<const ClassId>;
  static_assert(std::is_same_v<Operator, uint16_t> && std::is_same_v<Payload, uint32_t> &&
                std::is_same_v<NodeId, uint32_t> && std::is_same_v<ClassId, uint32_t>);
  static_assert(kNoId == UINT32_MAX && kMaxArity == UINT16_MAX && Node::kInlineArity == 2);
  static_assert(std::is_constructible_v<Node, Operator, Payload, Ids> &&
                std::is_constructible_v<NodeRange, span<const IndexedNode>> &&
                std::is_constructible_v<NodeRange, IndexedNode> &&
                std::is_base_of_v<Node, IndexedNode>);
  Has<Operator() const>(&Node::op);
  Has<Payload() const>(&Node::payload);
  Has<size_t() const>(&Node::arity);
  Has<ClassId(size_t) const>(&Node::operator[]);
  for (auto f : {&Node::begin, &Node::end}) Has<const ClassId*() const>(f);
  for (auto f : {&NodeRange::begin, &NodeRange::end}) Has<const IndexedNode*() const>(f);
  Has<size_t() const>(&NodeRange::size);
  Fields<NodeId, ClassId, uint32_t>(&IndexedNode::id, &IndexedNode::eclass, &IndexedNode::epoch);
  Fields<Operator, Payload, vector<uint32_t>, NodeId>(&Expr::Node::op, &Expr::Node::payload,
                                                      &Expr::Node::children, &Expr::Node::source);
  Fields<vector<Expr::Node>>(&Expr::nodes);
  Has<uint32_t(Operator, Payload, vector<uint32_t>)>(&Expr::Add);
  Has<uint32_t() const>(&Expr::root);
  Fields<Analysis*, bool>(&EGraph::Options::analysis, &EGraph::Options::explain);
  Has<ClassId(Operator, Payload, Ids), EGraph>(&EGraph::Add);
  Has<ClassId(Operator, Payload, std::initializer_list<ClassId>), EGraph>(&EGraph::Add);
  Has<ClassId(const Expr&), EGraph>(&EGraph::Add);
  Has<ClassId()>(&EGraph::AddEmptyClass);
  Has<optional<ClassId>(Operator, Payload, Ids) const, EGraph>(&EGraph::Lookup);
  Has<optional<ClassId>(const Expr&) const, EGraph>(&EGraph::Lookup);
  Has<bool(ClassId, ClassId, string_view)>(&EGraph::Merge);
  Has<void()>(&EGraph::Rebuild);
  Has<ClassId(ClassId) const>(&EGraph::Find);
  Has<Node(NodeId) const>(&EGraph::node);
  Has<NodeRange(ClassId) const, EGraph>(&EGraph::Nodes);
  Has<NodeRange(ClassId, Operator) const, EGraph>(&EGraph::Nodes);
  Has<span<const IndexedNode>() const>(&EGraph::AllNodes);
  Has<span<const uint32_t>(Operator) const>(&EGraph::PositionsOf);
  Has<Ids() const>(&EGraph::Classes);
  for (auto f : {&EGraph::node_count, &EGraph::class_count, &EGraph::id_bound}) {
    Has<size_t() const>(f);
  }
  Has<Store&(), EGraph>(&EGraph::store);
  Has<void(const EGraph&, NodeId, const Node&)>(&Analysis::OnAdd);
  Has<bool(ClassId, ClassId)>(&Analysis::OnMerge);
  Has<bool(const EGraph&, ClassId, NodeId, const Node&)>(&Analysis::OnChildChange);
  static_assert(std::is_same_v<NodeLabel, function<string(const Node&)>>);
  for (auto f : {ToJson, ToDot}) Has<string(const EGraph&, Ids, const NodeLabel&)>(f);
  Fields<string, bool, vector<uint32_t>, Expr>(&Step::rule, &Step::forward, &Step::path,
                                               &Step::result);
  Has<optional<vector<Step>>(const EGraph&, const Expr&, const Expr&, size_t)>(Explain);

  Depths depths;
  EGraph graph;
  graph = EGraph({.analysis = &depths});
  const ClassId root = graph.Add(1, 0, {graph.Add(0)});
  if (graph.Merge(root, root) || depths[root] != 1) throw std::logic_error("graphs");
}

void Rules() {
  using namespace eg;
  using enum StopReason;
  using Ref = Pattern::Ref;
  using Part = Pattern::Part;
  static_assert(CountFromZero({kFound, kSaturated, kImpossible, kIterationLimit, kNodeLimit,
                               kTimeLimit, kMemoryLimit, kCancelled}));
  static_assert(
      CountFromZero({Part::Kind::kVariable, Part::Kind::kNode, Part::Kind::kNodeWithSlot}));
  static_assert(CountFromZero({Revisit::kAlways, Revisit::kOnChange}));
  static_assert(std::is_same_v<Condition, function<bool(const EGraph&, const Match&)>> &&
                std::is_same_v<Applier, function<void(EGraph&, const Match&)>>);
  Fields<Part::Kind, Operator, uint32_t, vector<Ref>>(&Part::kind, &Part::op, &Part::value,
                                                      &Part::children);
  Has<Ref(uint32_t)>(&Pattern::Variable);
  for (auto f : {&Pattern::Node, &Pattern::NodeWithSlot})
    Has<Ref(Operator, uint32_t, vector<Ref>)>(f);
  Has<const vector<Part>&() const>(&Pattern::parts);
  Has<Ref() const>(&Pattern::root);
  Fields<ClassId, NodeId, span<const ClassId>, span<const Payload>, span<const NodeId>>(
      &Match::eclass, &Match::node, &Match::variables, &Match::slots, &Match::nodes);
  Has<Rule(string, const Pattern&, const Pattern&, Condition, Revisit)>(Rule::Rewrite);
  Has<Rule(string, const Pattern&, Applier, Revisit)>(Rule::Native);
  Has<Rule(string, vector<Operator>, Applier, Revisit)>(Rule::ForEachNode);
  Has<const string&() const>(&Rule::name);
  Has<const CompiledRule&() const>(&Rule::compiled);

  Has<string_view(StopReason)>(Name);
  Has<void()>(&CancellationToken::Cancel);
  Has<bool() const>(&CancellationToken::cancelled);
  Fields<double, size_t, size_t, size_t, const CancellationToken*>(
      &Limits::seconds, &Limits::memory_bytes, &Limits::nodes, &Limits::iterations,
      &Limits::cancellation);
  Has<optional<StopReason>(size_t, double)>(&Budget::Check);
  Has<optional<StopReason>() const>(&Budget::exhausted);
  Has<size_t() const>(&Budget::failures);
  Has<double() const>(&Budget::elapsed_seconds);
  Has<const Limits&() const, Budget>(&Budget::limits);
  Has<Limits&(), Budget>(&Budget::limits);
  Has<size_t()>(PeakResidentBytes);

  Fields<double, double, double, double>(&PhaseSeconds::match, &PhaseSeconds::apply,
                                         &PhaseSeconds::rebuild, &PhaseSeconds::goal);
  using I = IterationReport;
  Fields<size_t, size_t, size_t, PhaseSeconds>(&I::nodes, &I::classes, &I::applications,
                                               &I::phases);
  Fields<string, size_t, size_t, double, double>(
      &RuleReport::name, &RuleReport::matches, &RuleReport::applications,
      &RuleReport::match_seconds, &RuleReport::apply_seconds);
  using R = RunReport;
  Fields<StopReason, double, size_t, size_t, size_t, PhaseSeconds, vector<I>, vector<RuleReport>>(
      &R::stop, &R::seconds, &R::nodes, &R::classes, &R::applications, &R::phases, &R::iterations,
      &R::rules);
  Has<void(const R&)>(&R::Append);
  Fields<size_t, size_t, size_t, double>(&Progress::iteration, &Progress::nodes, &Progress::classes,
                                         &Progress::seconds);
  Fields<size_t, size_t>(&Backoff::match_limit, &Backoff::ban_length);
  Fields<function<bool(const EGraph&)>, function<void(const Progress&)>, optional<Backoff>, int,
         bool>(&RunOptions::goal, &RunOptions::progress, &RunOptions::backoff, &RunOptions::threads,
               &RunOptions::then_extract);
  Has<R(EGraph&, span<const Rule>, Budget&, const RunOptions&)>(Run);

  EGraph graph;
  graph.Add(0);
  Budget budget;
  const Rule idle = Rule::ForEachNode("idle", {0}, [](EGraph&, const Match&) {});
  if (budget.Check() || Run(graph, {&idle, 1}, budget).stop != kSaturated) {
    throw std::logic_error("rules");
  }
}

void Extractions() {
  using namespace eg;
  using Ref = Sketch::Ref;
  using Part = Sketch::Part;
  using K = Part::Kind;
  using NodeTest = function<bool(const IndexedNode&)>;
  using EdgeTest = function<bool(const IndexedNode&, size_t)>;
  using ClassTest = function<bool(ClassId)>;
  static_assert(CountFromZero({K::kAny, K::kNode, K::kContains, K::kEither, K::kWhere}));
  static_assert(
      std::is_same_v<CostFunction, function<double(const IndexedNode&, span<const double>)>> &&
      std::is_same_v<NodeCost, function<double(const IndexedNode&)>>);
  Fields<K, vector<Ref>, Operator, Sketch::NodeTest, Sketch::EdgeTest, Sketch::ClassTest>(
      &Part::kind, &Part::parts, &Part::op, &Part::node_test, &Part::edge_test, &Part::class_test);
  Has<Ref()>(&Sketch::Any);
  Has<Ref(Operator, NodeTest, vector<Ref>)>(&Sketch::Node);
  Has<Ref(Ref, EdgeTest)>(&Sketch::Contains);
  Has<Ref(vector<Ref>)>(&Sketch::Either);
  Has<Ref(Ref, ClassTest)>(&Sketch::Where);
  Has<const vector<Part>&() const>(&Sketch::parts);
  Has<bool(const EGraph&, ClassId, const Sketch&, Budget*)>(Satisfies);
  Has<vector<vector<ClassId>>(const EGraph&, const Sketch&, Budget*)>(SatisfyingClasses);
  Has<double(const IndexedNode&, span<const double>)>(TermSize);
  Fields<Expr, double>(&Extraction::term, &Extraction::cost);
  Has<optional<Extraction>(const EGraph&, ClassId, const CostFunction&, const Sketch&, Budget*)>(
      Extract);
  Fields<vector<IndexedNode>, double, double>(&Selection::nodes, &Selection::tree_cost,
                                              &Selection::dag_cost);
  for (auto f : {SelectTree, SelectDag}) {
    Has<optional<Selection>(const EGraph&, span<const ClassId>, const NodeCost&, Budget*)>(f);
  }
  using File = SerializedEGraph;
  Fields<string, string, double>(&File::NodeInfo::name, &File::NodeInfo::op, &File::NodeInfo::cost);
  Fields<EGraph, vector<File::NodeInfo>, vector<string>, vector<ClassId>>(
      &File::graph, &File::nodes, &File::class_names, &File::roots);
  Has<StatusOr<File>(string_view, size_t*)>(ReadSerialized);

  const File file =
      ReadSerialized(R"({"nodes": {"n": {"op": "x", "eclass": "c"}}, "root_eclasses": ["c"]})")
          .value();
  const auto two = [](const IndexedNode&) { return 2.0; };
  if (Extract(file.graph, file.roots[0])->cost != 1 || !Satisfies(file.graph, file.roots[0], {}) ||
      SelectDag(file.graph, file.roots, two)->dag_cost != 2) {
    throw std::logic_error("extractions");
  }
}

int main() {
  for (auto test : {Sizes, Types, Terms, Optimizer, Builder, Graphs, Rules, Extractions}) test();
}
