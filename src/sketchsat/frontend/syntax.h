#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/lang/source.h"

// The untyped syntax of programs, sketches and rules. No name is resolved here.
namespace sketchsat::syntax {

// For those who take `>>` for a shift.
inline constexpr std::string_view kInsteadOfShift = "for x >> 3 write shiftRight(x, 3)";

// An expression, or a size, type, pattern or sketch. Each comment gives (its parts).
struct Expr {
  enum class Kind : uint8_t {
    kName,    // `text`; also `true`, `false`, `inf` and the scalar types
    kNumber,  // `text` as written, with no sign
    kHole,    // `?text`
    kAny,     // `?`
    // (function, argument, ...). The function is never a call: `x |> f(a)` and `f(a)(x)` are
    // `f(a, x)`. In a sketch `contains(S)` is a call like any other.
    kCall,
    kOperator,  // (operand) or (left, right); `text` is the operator, which is never `|>`
    kIndex,     // (array, index)
    kLambda,    // (pattern, body): one for each pattern. A pattern is a kName or a kPair.
    kLet,       // (pattern, value, body)
    kIf,        // (condition, then, else)
    kPair,      // (first, second); also the type
    kArray,     // (element, ...)
    kTyped,     // (expression, type)

    kArrayType,     // (size, element)
    kFunctionType,  // (argument, result)

    kEither,  // (sketch, sketch, ...)
    // (trip count, body, source loop) and, for an OpenCL loop, (dimension); `text` is the keyword.
    // The source loop is the name or number after `@`, or else a kAny.
    kLoop,
    kStore,     // (producer, reader); `text` is "", "local" or "private"
    kInline,    // (name, sketch)
    kSequence,  // (sketch, sketch, ...)

    // Any other strategy is a kName or a kCall.
    kSteps,   // (strategy, strategy, ...), with `;` between them
    kChoice,  // likewise with `<+`
  };

  Kind kind = Kind::kAny;
  std::string text{};
  std::vector<Expr> parts{};
  // Where to point: the name, number or operator, the function of a call, or else the whole.
  Span place{};
  int height = 1;  // of the tree; never above limits::kNesting

  bool Is(Kind k, std::string_view t) const { return kind == k && text == t; }
};

struct Name {
  std::string text;
  Span place;
};

struct Parameter {
  Name name;
  std::optional<Expr> type;
};

struct Def {
  Name name;
  std::vector<Name> sizes;
  std::vector<Parameter> parameters;
  std::optional<Expr> result;
  Expr body;
};

struct Rule {
  Name name;
  std::vector<Name> parameters;
  Expr left;
  Expr right;
  bool both_ways = false;        // written with `<=>`
  std::vector<Expr> conditions;  // after `if`, where `,` or `&&` parts them
  std::string comment;           // the `#` lines right above it, joined by spaces
  Span whole;                    // from the left side to the end of the rule
};

// A rule or rule set where it is used: `splitJoin(32)`.
struct RuleRef {
  Name name;
  std::vector<Expr> sizes;
};

struct RuleSet {
  Name name;
  std::vector<RuleRef> members;
  std::string comment;
};

struct Extern {
  Name header;
  size_t def = 0;  // its position among the file's
  std::optional<Expr> cost{};
  std::string comment{};
  Span whole{};
};

struct RulesFile {
  std::vector<Def> defs;  // those of the externs too
  std::vector<Extern> externs;
  std::vector<Rule> rules;
  std::vector<RuleSet> sets;
};

struct Param {
  Name name;
  int64_t value = 1;
  std::vector<int64_t> choices;
};

// Or a named strategy.
struct NamedSketch {
  Name name;
  std::vector<Name> parameters;
  Expr body;
};

struct Stage {
  Name name;  // empty for a bare sketch
  std::vector<RuleRef> rules;
  std::optional<int64_t> max_size;
  std::optional<int64_t> max_rank;
  std::optional<Name> cost;
  std::optional<Expr> strategy;  // after `by`
  Expr sketch;                   // `?` if a strategy has none
};

struct SketchFile {
  std::vector<Param> params;
  std::vector<NamedSketch> sketches;
  std::vector<NamedSketch> strategies;
  std::vector<Stage> stages;
};

// Each takes the bytes of a file as they were read, in any of the encodings that are accepted.
absl::StatusOr<std::vector<Def>> ParseProgram(Source source);
absl::StatusOr<RulesFile> ParseRules(Source source);
absl::StatusOr<SketchFile> ParseSketchFile(Source source);
// A source that holds one expression, sketch or strategy, and nothing else.
absl::StatusOr<Expr> ParseExpression(Source source);
absl::StatusOr<Expr> ParseSketch(Source source);
absl::StatusOr<Expr> ParseStrategy(Source source);

}  // namespace sketchsat::syntax
