#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/extern.h"
#include "sketchsat/lang/program.h"

namespace sketchsat {

struct SketchNode;
struct Strategy;

// A set of programs. Named sketches are expanded and names resolved.
using Sketch = std::shared_ptr<const SketchNode>;

struct SketchNode {
  enum class Kind : uint8_t {
    kAny,
    // A node with this `op` whose arguments satisfy `parts`; with no parts, any arguments. A size
    // that is nothing matches any. A function argument's sketch is about the lambda, so a bare
    // primitive there (`map(abs)`) is wrapped in a kNode for each kLambda, and `?` or `contains`
    // stands as it is. Arguments that a partial application lacks are kAny.
    kNode,
    kNumber,    // a literal of any type with the value `number`
    kContains,  // (part)
    kEither,    // (part, part, ...)
    kTyped,     // (part) of `type`, in which each unknown matches anything
    kInput,     // the parameter `name`, or an element read from it
    kArray,     // an element of the array that the program calls `name`, being computed
    // The loop notation. Each of these stands for the programs that contain such a thing.
    kLoop,      // (body): `op` is kMap or kReduce, `loop` its kind, sizes[0] its trip count
    kStore,     // (producer, reader), in `space`
    kInline,    // (part), with the array `name` computed at each use
    kSequence,  // (part, part, ...)
  };

  Kind kind = Kind::kAny;
  std::vector<Sketch> parts{};
  Op op = Op::kVar;
  LoopInfo loop{};  // also of a kNode that is a loop; with no LoopId it matches any
  std::vector<std::optional<Size>> sizes{};
  // Of a kLoop whose trip count was written `a / b`: a and b, which the count may not show.
  std::optional<Size> dividend{};
  std::optional<Size> divisor{};
  Space space = Space::kMemory;
  std::optional<Type> type{};  // of kTyped, and the target of a kNode that is a kCast
  double number = 0;
  // Of a kLoop: the source loop that it is to be a piece of, by its name or its number; or empty.
  std::string name{};
  // Of a kAny: it was written `auto`. The same programs satisfy it, but the search gives them
  // loops.
  bool is_auto = false;
  // Of a kNode that is a kCall, whose one part is the loops that the extern stands for;
  // and of the first of those loops.
  ExternRef callee{};
  Span place{};
};

// Visits the sketch and its parts, parents first.
inline void ForEachPart(const SketchNode& sketch,
                        absl::FunctionRef<void(const SketchNode&)> visit) {
  visit(sketch);
  for (const Sketch& part : sketch.parts) ForEachPart(*part, visit);
}

// Whether the sketch or one of its parts passes `test`.
inline bool AnyPart(const SketchNode& sketch, absl::FunctionRef<bool(const SketchNode&)> test) {
  return test(sketch) ||
         std::ranges::any_of(sketch.parts, [&](const Sketch& x) { return AnyPart(*x, test); });
}

inline bool HasAuto(const SketchNode& sketch) {
  return AnyPart(sketch, [](const SketchNode& part) { return part.is_auto; });
}

// The externs that it names, each once.
inline std::vector<ExternRef> ExternsIn(const SketchNode& sketch) {
  std::vector<ExternRef> externs;
  ForEachPart(sketch, [&](const SketchNode& part) {
    if (part.callee && !FindExtern(externs, part.callee->name())) externs.push_back(part.callee);
  });
  return externs;
}

// A `param`: a tile size that stays a symbol during the search.
struct Param {
  std::string name;
  int64_t value = 1;
  std::vector<int64_t> choices;  // empty if it is not to be tuned
};

// A rule or rule set named after `using`, with its sizes if they are given.
struct RuleUse {
  std::string name;
  std::vector<Size> sizes;
  Span place;
};

struct Stage {
  std::string name;  // the file's stem for a bare sketch
  Sketch sketch;
  std::vector<RuleUse> rules;  // empty without `using`
  std::optional<int64_t> max_size;
  std::optional<int64_t> max_rank;
  std::string cost;  // "default" or "size"
  Span place;
  // What leads to the result, in place of a search. The sketch is then only checked.
  std::shared_ptr<const Strategy> strategy{};
  bool uses_values = false;  // whether the params are to stand for their values
};

// All the sketch files of one run.
struct Schedule {
  std::vector<Param> params;
  std::vector<Stage> stages;

  SizeValues ParamValues() const {
    SizeValues values;
    for (const Param& param : params) values[param.name] = param.value;
    return values;
  }
};

}  // namespace sketchsat
