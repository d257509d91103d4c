#include "sketchsat/sketches/compile.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/sketches/match_head.h"

namespace sketchsat {
namespace {

using egraph::IndexedNode;
using Ref = egraph::Sketch::Ref;
using Kind = SketchNode::Kind;

// Of dealing a sequence out to the elements of an array literal.
constexpr size_t kMostWays = 1000;

// Where a part of a sketch stands.
struct Place {
  // In the producer of a `store`, whose maps must lay their results out in their own order.
  bool lays_out = false;
  // In a loop over an array, where an element is a variable and nothing says of which array.
  bool point_free = false;
};

bool IsLoopNotation(const SketchNode& sketch) { return sketch.kind >= Kind::kLoop; }

// The parameter or named array that a nest of loops ends in, if it does.
const SketchNode* ElementOf(const SketchNode& nest) {
  if (nest.kind == Kind::kLoop) return ElementOf(*nest.parts[0]);
  return nest.kind == Kind::kInput || nest.kind == Kind::kArray ? &nest : nullptr;
}

// How many loops each child of a node may hold. Without this bound, a sequence would compile to the
// cube of its length in parts.
using Room = absl::InlinedVector<size_t, 3>;
constexpr size_t kAnyNumber = size_t{1} << 30;

// Keeps only the largest rooms.
void AddRoom(std::vector<Room>& rooms, const Room& room) {
  const auto is_within = [](const Room& a, const Room& b) {
    return std::ranges::equal(a, b, std::less_equal());
  };
  if (std::ranges::any_of(rooms, [&](const Room& x) { return is_within(room, x); })) return;
  std::erase_if(rooms, [&](const Room& x) { return is_within(x, room); });
  rooms.push_back(room);
}

bool Fits(std::span<const Sketch> nests, size_t loops) {
  return std::cmp_less_equal(std::ranges::count(nests, Kind::kLoop, &SketchNode::kind), loops);
}

class Compiler {
 public:
  Compiler(const TermGraph& graph, bool index_loops_only)
      : graph_(graph),
        point_free_(!index_loops_only && (Has(Op::kMap) || Has(Op::kReduce))),
        any_(out_.Any()) {
    for (const IndexedNode& node : graph.egraph().AllNodes()) {
      const auto op = static_cast<Op>(node.op());
      const auto is_leaf = [&](egraph::ClassId id) {
        return graph.pool().arity(graph.representative(id)) == 0;
      };
      if (op == Op::kMap || op == Op::kReduce || op == Op::kCall || node.arity() < 2) continue;
      if (!std::ranges::all_of(node, is_leaf)) AddRoom(forks_[{op, node.arity()}], RoomIn(node));
    }
  }

  egraph::Sketch Run(const Sketch& sketch) && {
    const Ref root = Compile(*sketch, {});
    if (root + 1 != out_.parts().size()) out_.Either({root});
    return std::move(out_);
  }

 private:
  bool Has(Op op) const {
    return !graph_.egraph().PositionsOf(static_cast<egraph::Operator>(op)).empty();
  }

  size_t LoopsIn(TermId term) {
    if (const auto known = loops_.find(term); known != loops_.end()) return known->second;
    const TermPool& pool = graph_.pool();
    size_t loops = IsLoop(pool.head(pool.head_of(term)).op) ? 1 : 0;
    for (size_t i = 0; i < pool.arity(term); ++i) loops += LoopsIn(pool.child(term, i));
    return loops_[term] = std::min(loops, kAnyNumber);
  }

  // It is known only if the graph is one term.
  Room RoomIn(const IndexedNode& node) {
    const bool is_term = graph_.egraph().node_count() == graph_.egraph().class_count();
    Room room;
    for (const egraph::ClassId child : node) {
      room.push_back(is_term ? LoopsIn(graph_.representative(child)) : kAnyNumber);
    }
    return room;
  }

  template <typename Test>
  Ref Node(Op op, Test test, const std::vector<Ref>& children = {}) {
    return out_.Node(
        static_cast<egraph::Operator>(op),
        [&graph = graph_, test](const IndexedNode& node) { return test(graph.head(node)); },
        children);
  }
  Ref Node(Op op, std::vector<Ref> children = {}) {
    return out_.Node(static_cast<egraph::Operator>(op), nullptr, std::move(children));
  }
  Ref Either(std::vector<Ref> parts) {
    return parts.size() == 1 ? parts[0] : out_.Either(std::move(parts));
  }
  Ref Lambda(Ref body) { return body == any_ ? any_ : Node(Op::kLambda, {body}); }

  Ref Contains(Ref part, bool lays_out = false) {
    if (part == any_) return any_;
    return out_.Contains(part, [&graph = graph_, lays_out](const IndexedNode& node, size_t child) {
      const auto op = static_cast<Op>(node.op());
      if (lays_out && (op == Op::kTranspose || op == Op::kStore || (op == Op::kMap && child > 0))) {
        return false;
      }
      return !IsLoop(op) || !graph.head(node).loop.auxiliary;
    });
  }

  // The terms that contain one of the sketch.
  Ref Within(const SketchNode& sketch, Place place) {
    const Ref part = Compile(sketch, place);
    return IsLoopNotation(sketch) || sketch.kind == Kind::kContains ? part : Contains(part);
  }

  Ref Compile(const SketchNode& sketch, Place place) {
    const auto key = std::pair(&sketch, place.lays_out + 2 * place.point_free);
    if (const auto known = compiled_.find(key); known != compiled_.end()) return known->second;
    const Ref part = CompileNew(sketch, place);
    return compiled_[key] = part;
  }

  Ref CompileNew(const SketchNode& sketch, Place place) {
    switch (sketch.kind) {
      case Kind::kAny:
        return any_;
      case Kind::kNode:
        return sketch.op == Op::kCall ? Call(sketch, place) : Application(sketch, place);
      case Kind::kNumber:
        return Number(sketch.number);
      case Kind::kContains:
        return Within(*sketch.parts[0], place);
      case Kind::kEither:
        return Either(CompileParts(sketch, place));
      case Kind::kTyped:
        return out_.Where(Compile(*sketch.parts[0], place),
                          [&graph = graph_, &sketch](egraph::ClassId id) {
                            return TypeMatches(*sketch.type, graph.type(id));
                          });
      case Kind::kInput:
      case Kind::kArray:
        return Element(sketch, place);
      case Kind::kLoop:
        return Contains(Loop(sketch, place, any_), place.lays_out && sketch.op == Op::kMap);
      case Kind::kStore:
        return Contains(Store(sketch, place));
      case Kind::kInline:
        return Within(*sketch.parts[0], place);
      case Kind::kSequence:
        return Sequence(sketch.parts, place);
    }
    return any_;
  }

  std::vector<Ref> CompileParts(const SketchNode& sketch, Place place) {
    std::vector<Ref> parts;
    parts.reserve(sketch.parts.size());
    for (const Sketch& part : sketch.parts) parts.push_back(Compile(*part, place));
    return parts;
  }

  Ref Application(const SketchNode& sketch, Place place) {
    place.point_free = place.point_free || sketch.op == Op::kMap || sketch.op == Op::kReduce;
    const std::vector<Ref> parts = CompileParts(sketch, place);
    const auto test = [&sketch](const Head& head) { return NodeMatches(sketch, head); };
    const Ref written = Node(sketch.op, test, parts);
    const bool commutes = sketch.op == Op::kAdd || sketch.op == Op::kMul;
    if (!commutes || parts.size() != 2 || parts[0] == parts[1]) return written;
    return Either({written, Node(sketch.op, test, {parts[1], parts[0]})});
  }

  // Like loop notation, it stands for the programs that contain one.
  Ref Call(const SketchNode& sketch, Place place) {
    std::vector<Ref> children(ArgumentsOfCall(*sketch.callee), any_);
    children[0] = Compile(*sketch.parts[0], place);
    const auto is_named = [&sketch](const Head& head) {
      return head.name == sketch.callee->name();
    };
    return Contains(Node(Op::kCall, is_named, children));
  }

  Ref Number(double value) {
    return Node(Op::kLiteral, [value](const Head& head) {
      const Scalar type = head.type.scalar();
      if (!IsFloat(type)) return Convert(type, Scalar::kF64, {0, head.integer}).real == value;
      return head.real == Rounded(type, value);
    });
  }

  Ref Element(const SketchNode& sketch, Place place) {
    const auto labelled = [&sketch](const Head& head) { return head.name == sketch.name; };
    std::vector<Op> ops;
    for (const IndexedNode& node : graph_.egraph().AllNodes()) {
      const Head& head = graph_.head(node);
      if (head.op == Op::kLet || head.op == Op::kInput || !labelled(head)) continue;
      if (std::ranges::count(ops, head.op) == 0) ops.push_back(head.op);
    }
    std::vector<Ref> ways;
    ways.reserve(ops.size() + 2);
    for (const Op op : ops) ways.push_back(Node(op, labelled));
    if (sketch.kind == Kind::kInput) {
      ways.push_back(out_.Contains(Node(Op::kInput, labelled), [](const IndexedNode& node, size_t) {
        const auto op = static_cast<Op>(node.op());
        return op == Op::kAt || op == Op::kFst || op == Op::kSnd;
      }));
    }
    // Store() sees to it that the variable comes from the right array.
    if (place.point_free && place.lays_out) {
      ways.push_back(Node(Op::kVar, [](const Head& head) { return !head.type.is_array(); }));
    }
    return Either(std::move(ways));
  }

  // The loop itself. `start` is what must hold of a reduction's initial value.
  Ref Loop(const SketchNode& sketch, Place place, Ref start) {
    const bool is_map = sketch.op == Op::kMap;
    const bool may_map = is_map && start == any_;
    const auto test = [&sketch, in_order = is_map && place.lays_out](const Head& head) {
      return (!in_order || head.axis == 0) && LoopMatches(sketch, head);
    };
    std::vector<Ref> ways;
    // A fold whose steps run on threads is written as a map.
    const bool may_fold = (!is_map || sketch.loop.kind == LoopKind::kPar) && Has(Op::kFold);
    if (may_fold || (may_map && (Has(Op::kGenerate) || Has(Op::kTiles)))) {
      // A lambda contains whatever its body does.
      const Ref body = Within(*sketch.parts[0], place);
      if (may_map && Has(Op::kGenerate)) ways.push_back(Node(Op::kGenerate, test, {body}));
      if (may_map && Has(Op::kTiles)) ways.push_back(Node(Op::kTiles, test, {body}));
      if (may_fold) ways.push_back(Node(Op::kFold, test, {start, body}));
    }
    if (point_free_ && (may_map || !is_map)) {
      place.point_free = true;
      Ref body = Within(*sketch.parts[0], place);
      const bool may_be_view = is_map && sketch.loop.kind == LoopKind::kPlain && !place.lays_out;
      if (body == any_ && may_be_view) body = Computation();
      ways.push_back(is_map ? Node(Op::kMap, test, {body, any_})
                            : Node(Op::kReduce, test, {body, start, any_}));
    }
    return Either(std::move(ways));
  }

  // The terms that do more than rearrange their variables.
  Ref Computation() {
    if (computation_) return *computation_;
    std::vector<Ref> ways = {
        Node(Op::kMap, [](const Head& head) { return head.loop.kind != LoopKind::kPlain; })};
    for (int i = 0; i < kOpCount; ++i) {
      const auto op = static_cast<Op>(i);
      const bool computes = IsArithmetic(op) || op == Op::kApply || op == Op::kIf ||
                            op == Op::kFold || op == Op::kStore || op == Op::kUpdate ||
                            op == Op::kPick || (IsOverArrays(op) && op != Op::kMap);
      if (computes && Has(op)) ways.push_back(Node(op));
    }
    return *(computation_ = Contains(Either(std::move(ways))));
  }

  Ref Store(const SketchNode& sketch, Place place) {
    Ref producer = Within(*sketch.parts[0], {.lays_out = true});
    const SketchNode* element = point_free_ ? ElementOf(*sketch.parts[0]) : nullptr;
    if (element != nullptr && element->kind == Kind::kInput) {
      producer = out_.Where(producer, [&graph = graph_, element](egraph::ClassId id) {
        return !ReadsAnotherInput(graph.pool(), graph.representative(id), element->name);
      });
    }
    const Ref value = Node(
        Op::kStore, [&sketch](const Head& head) { return head.space == sketch.space; }, {producer});
    const Ref reader =
        out_.Where(Within(*sketch.parts[1], place), [&graph = graph_](egraph::ClassId id) {
          return graph.pool().free(graph.representative(id)).MayHave(0);
        });
    const bool by_name = element != nullptr && element->kind == Kind::kArray;
    return Node(
        Op::kLet,
        [element, by_name](const Head& head) { return !by_name || head.name == element->name; },
        {value, Lambda(reader)});
  }

  static bool ReadsAnotherInput(const TermPool& pool, TermId term, const std::string& name) {
    const Head& head = pool.head(pool.head_of(term));
    if (head.op == Op::kInput) return head.name != name;
    for (size_t i = 0; i < pool.arity(term); ++i) {
      if (ReadsAnotherInput(pool, pool.child(term, i), name)) return true;
    }
    return false;
  }

  // Adds the nodes whose further children hold the nests that are `left`, in their order. No child
  // gets all of the `count` nests.
  void Deal(std::span<const Sketch> left, size_t count, Op op, std::span<const Room> rooms,
            Place place, std::vector<Ref>& children, std::vector<Ref>& ways) {
    const size_t arity = rooms[0].size();
    const size_t child = children.size();
    if (child == arity) return ways.push_back(Node(op, children));
    for (size_t taken = child + 1 == arity ? left.size() : 0; taken <= left.size() && taken < count;
         ++taken) {
      if (arity > 2 && ways.size() > kMostWays) return;
      std::vector<Room> fitting;
      std::ranges::copy_if(rooms, std::back_inserter(fitting), [&](const Room& room) {
        return Fits(left.first(taken), room[child]) &&
               Fits(left.subspan(taken),
                    std::accumulate(room.begin() + child + 1, room.end(), size_t{0}));
      });
      if (fitting.empty()) continue;
      children.push_back(Sequence(left.first(taken), place));
      Deal(left.subspan(taken), count, op, fitting, place, children, ways);
      children.pop_back();
    }
  }

  // The terms that contain these nests one after the other. Arguments run from left to right.
  Ref Sequence(std::span<const Sketch> nests, Place place) {
    if (nests.empty()) return any_;
    if (nests.size() == 1) return Within(*nests[0], place);
    const auto key = std::pair(nests.data(), nests.size());
    if (const auto known = sequences_.find(key); known != sequences_.end()) return known->second;
    std::vector<Ref> ways;
    for (const auto& [fork, rooms] : forks_) {
      std::vector<Ref> children;
      Deal(nests, nests.size(), fork.first, rooms, place, children, ways);
    }
    // A fold, which may be one on threads, also runs after the nests that make its initial value.
    const SketchNode& last = *nests.back();
    if (last.kind == Kind::kLoop && (last.op == Op::kReduce || last.loop.kind == LoopKind::kPar)) {
      ways.push_back(Loop(last, place, Sequence(nests.first(nests.size() - 1), place)));
    }
    const Ref sequence = Contains(Either(std::move(ways)));
    return sequences_[key] = sequence;
  }

  const TermGraph& graph_;
  bool point_free_;
  egraph::Sketch out_;
  Ref any_;
  // The nodes that can hold several nests, by arity.
  std::map<std::pair<Op, size_t>, std::vector<Room>> forks_;
  absl::flat_hash_map<TermId, size_t> loops_;
  std::optional<Ref> computation_;
  absl::flat_hash_map<std::pair<const SketchNode*, int>, Ref> compiled_;
  absl::flat_hash_map<std::pair<const Sketch*, size_t>, Ref> sequences_;
};

}  // namespace

egraph::Sketch CompileSketch(const Sketch& sketch, const TermGraph& graph, bool index_loops_only) {
  return Compiler(graph, index_loops_only).Run(sketch);
}

}  // namespace sketchsat
