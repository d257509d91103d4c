#include "sketchsat/lang/primitives.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"

namespace sketchsat {
namespace {

constexpr std::string_view kOnFloat = "?f -> ?f";
constexpr std::string_view kOnNumbers = "?x -> ?x -> ?x";
constexpr std::string_view kOnIntegers = "?i -> ?i -> ?i";
constexpr std::string_view kOrders = "?x -> ?x -> bool";
constexpr std::string_view kEquates = "?s -> ?s -> bool";
constexpr std::string_view kOnBools = "bool -> bool -> bool";
constexpr std::string_view kMaps = "(?a -> ?b) -> [?n]?a -> [?n]?b";
constexpr std::string_view kMapsAlong = "i32 -> (?a -> ?b) -> [?n]?a -> [?n]?b";
constexpr std::string_view kFolds = "(?b -> ?a -> ?b) -> ?b -> [?n]?a -> ?b";

constexpr auto kPrimitives = std::to_array<Primitive>({
    {"add", kOnNumbers, "dd", Op::kAdd},
    {"sub", kOnNumbers, "dd", Op::kSub},
    {"mul", kOnNumbers, "dd", Op::kMul},
    {"div", kOnNumbers, "dd", Op::kDiv},
    {"min", kOnNumbers, "dd", Op::kMin},
    {"max", kOnNumbers, "dd", Op::kMax},
    {"abs", "?x -> ?x", "d", Op::kAbs},
    {"neg", "?x -> ?x", "d", Op::kNeg},
    {"floor", kOnFloat, "d", Op::kFloor},
    {"sqrt", kOnFloat, "d", Op::kSqrt},
    {"exp", kOnFloat, "d", Op::kExp},
    {"log", kOnFloat, "d", Op::kLog},
    {"sin", kOnFloat, "d", Op::kSin},
    {"cos", kOnFloat, "d", Op::kCos},
    {"tanh", kOnFloat, "d", Op::kTanh},
    {"pow", "?f -> ?f -> ?f", "dd", Op::kPow},
    {"round", kOnFloat, "d", Op::kRound},
    {"erf", kOnFloat, "d", Op::kErf},
    {"shiftLeft", kOnIntegers, "dd", Op::kShiftLeft},
    {"shiftRight", kOnIntegers, "dd", Op::kShiftRight},
    {"bitAnd", kOnIntegers, "dd", Op::kBitAnd},
    {"bitOr", kOnIntegers, "dd", Op::kBitOr},
    {"bitXor", kOnIntegers, "dd", Op::kBitXor},
    {"bitNot", "?i -> ?i", "d", Op::kBitNot},
    {"fst", "(?a, ?b) -> ?a", "d", Op::kFst},
    {"snd", "(?a, ?b) -> ?b", "d", Op::kSnd},

    {"+", kOnNumbers, "dd", Op::kAdd},
    {"-", kOnNumbers, "dd", Op::kSub},
    {"*", kOnNumbers, "dd", Op::kMul},
    {"/", kOnNumbers, "dd", Op::kDiv},
    {"%", kOnIntegers, "dd", Op::kRem},
    {"==", kEquates, "dd", Op::kEq},
    {"!=", kEquates, "dd", Op::kNe},
    {"<", kOrders, "dd", Op::kLt},
    {"<=", kOrders, "dd", Op::kLe},
    {">", kOrders, "dd", Op::kGt},
    {">=", kOrders, "dd", Op::kGe},
    {"&&", kOnBools, "dd", Op::kAnd},
    {"||", kOnBools, "dd", Op::kOr},
    {"!", "bool -> bool", "d", Op::kNot},

    {"map", kMaps, "fd", Op::kMap},
    {"reduce", "(?a -> ?a -> ?a) -> ?a -> [?n]?a -> ?a", "gdd", Op::kReduce, {.associative = true}},
    {"reduceSeq", kFolds, "gdd", Op::kReduce},
    {"generate", "", "rf", Op::kGenerate},
    {"tiles", "", "rf", Op::kTiles},
    {"fold", "", "rdg", Op::kFold},
    {"scan", "(?a -> ?a -> ?a) -> ?a -> [?n]?a -> [?n]?a", "gdd", Op::kScan, {.associative = true}},
    {"scanSeq", "(?b -> ?a -> ?b) -> ?b -> [?n]?a -> [?n]?b", "gdd", Op::kScan},
    {.name = "reduceRange",
     .type = "(?a -> ?a -> ?a) -> ?a -> i64 -> i64 -> (i64 -> ?a) -> ?a",
     .parameters = "gdddf",
     .kind = Primitive::Kind::kReduceRange},
    {"update", "[?n]?a -> i64 -> ?a -> [?n]?a", "did", Op::kUpdate},

    {"lookup", "[?n]?a -> ?i -> ?a", "dd", Op::kLookup},
    {"gather", "[?m]?i -> [?n]?a -> [?m]?a", "dd", Op::kGather},
    {"reduceByIndex",
     "(?b -> ?a -> ?b) -> [?m]?b -> [?n]?i -> [?n]?a -> [?m]?b",
     "gddd",
     Op::kReduceByIndex,
     {.associative = true}},
    {"scatter", "[?m]?a -> [?n]?i -> [?n]?a -> [?m]?a", "ddd", Op::kScatter},
    {"pick", "", "sdf", Op::kPick},

    {"zip", "[?n]?a -> [?n]?b -> [?n](?a, ?b)", "dd", Op::kZip},
    {"unzip", "[?n](?a, ?b) -> ([?n]?a, [?n]?b)", "d", Op::kUnzip},
    {"concat", "[?n]?a -> [?m]?a -> [?n+?m]?a", "dd", Op::kConcat},
    {"join", "[?n][?m]?a -> [?n*?m]?a", "d", Op::kJoin},
    {"transpose", "[?n][?m]?a -> [?m][?n]?a", "d", Op::kTranspose},
    {"reverse", "[?n]?a -> [?n]?a", "d", Op::kReverse},
    {"split", "[?k]size -> [?n]?a -> [?n/?k][?k]?a", "sd", Op::kSplit},
    {"slide", "[?k]size -> [?d]size -> [?n]?a -> [(?n-?k)/?d+1][?k]?a", "ssd", Op::kSlide},
    {"take", "[?k]size -> [?n]?a -> [?k]?a", "sd", Op::kTake},
    {"drop", "[?k]size -> [?n]?a -> [?n-?k]?a", "sd", Op::kDrop},
    {"padClamp", "[?l]size -> [?r]size -> [?n]?a -> [?l+?n+?r]?a", "ssd", Op::kPadClamp},
    {"padCst", "[?l]size -> [?r]size -> ?a -> [?n]?a -> [?l+?n+?r]?a", "ssdd", Op::kPadCst},

    {"mapSeq", kMaps, "fd", Op::kMap, {LoopKind::kSeq}},
    {"mapUnroll", kMaps, "fd", Op::kMap, {LoopKind::kUnroll}},
    {"mapVec", kMaps, "fd", Op::kMap, {LoopKind::kVec}},
    {"mapPar", kMaps, "fd", Op::kMap, {LoopKind::kPar}},
    {"mapGlobal", kMapsAlong, "cfd", Op::kMap, {LoopKind::kGlobal}},
    {"mapWorkGroup", kMapsAlong, "cfd", Op::kMap, {LoopKind::kWorkGroup}},
    {"mapLocal", kMapsAlong, "cfd", Op::kMap, {LoopKind::kLocal}},
    {"mapWarp", kMaps, "fd", Op::kMap, {LoopKind::kWarp}},
    {"mapLane", kMaps, "fd", Op::kMap, {LoopKind::kLane}},
    {"mapFragment", kMaps, "fd", Op::kMap, {LoopKind::kFragment}},
    {"reduceSeqUnroll", kFolds, "gdd", Op::kReduce, {LoopKind::kUnroll}},

    {"toMem", "?a -> ?a", "d", Op::kStore, {}, Space::kMemory},
    {"toLocal", "?a -> ?a", "d", Op::kStore, {}, Space::kLocal},
    {"toPrivate", "?a -> ?a", "d", Op::kStore, {}, Space::kPrivate},

    {.name = "by", .type = "", .parameters = "sr", .kind = Primitive::Kind::kModifier},
    {.name = "upTo", .type = "", .parameters = "sr", .kind = Primitive::Kind::kModifier},
    {.name = "along", .type = "", .parameters = "cr", .kind = Primitive::Kind::kModifier},
    {.name = "as", .type = "", .parameters = "pr", .kind = Primitive::Kind::kModifier},
    {.name = "associative", .type = "", .parameters = "r", .kind = Primitive::Kind::kModifier},
    {.name = "commutative", .type = "", .parameters = "r", .kind = Primitive::Kind::kModifier},
    {.name = "auxiliary", .type = "", .parameters = "r", .kind = Primitive::Kind::kModifier},

    {.name = "size", .type = "", .parameters = "s", .kind = Primitive::Kind::kSize},
    {.name = "ceil", .type = "", .parameters = "s", .kind = Primitive::Kind::kSize},
    {.name = "mod", .type = "", .parameters = "ss", .kind = Primitive::Kind::kSize},
    {.name = "require", .type = "", .parameters = "dd", .kind = Primitive::Kind::kRequire},
});

static_assert(std::ranges::all_of(op_table::kRows,
                                  [](const op_table::Row& row) {
                                    return &op_table::RowOf(row.op) == &row;
                                  }),
              "the table of ops must be in the order of Op");

}  // namespace

std::span<const Primitive> Primitives() { return kPrimitives; }

const Primitive* FindPrimitive(std::string_view name) {
  const auto found = std::ranges::find(Primitives(), name, &Primitive::name);
  return found == Primitives().end() ? nullptr : &*found;
}

const Primitive* FindOperator(std::string_view spelling, size_t operands) {
  return FindPrimitive(spelling == "-" && operands == 1 ? "neg" : spelling);
}

std::optional<Scalar> FindScalar(std::string_view name) {
  for (int i = 0; i < kScalarCount; ++i) {
    if (ScalarName(static_cast<Scalar>(i)) == name) return static_cast<Scalar>(i);
  }
  return std::nullopt;
}

bool HasPrimitive(Op op) {
  return std::ranges::any_of(kPrimitives, [&](const Primitive& primitive) {
    return primitive.op == op && primitive.kind == Primitive::Kind::kNode;
  });
}

const Primitive& PrimitiveOf(const Head& head) {
  // Operators come after the names that mean the same, and a lowered loop after the plain one.
  const Primitive* best = &*std::ranges::find(kPrimitives, head.op, &Primitive::op);
  for (const Primitive& primitive : kPrimitives) {
    if (primitive.op == head.op && primitive.space == head.space &&
        primitive.loop.kind == head.loop.kind &&
        (primitive.loop.associative == head.loop.associative ||
         head.loop.kind != LoopKind::kPlain)) {
      best = &primitive;
    }
  }
  return *best;
}

std::string_view OpName(Op op) { return op_table::RowOf(op).name; }

std::string LoopKeyword(bool is_map, const LoopInfo& loop) {
  if (!is_map && loop.kind <= LoopKind::kUnroll) {
    if (loop.kind == LoopKind::kUnroll) return "reduceSeqUnroll";
    return loop.scans ? "scanSeq" : "reduceSeq";
  }
  const Primitive& map = *std::ranges::find_if(kPrimitives, [&](const Primitive& primitive) {
    return primitive.op == Op::kMap && primitive.loop.kind == loop.kind;
  });
  const std::string name(map.name);
  return map.parameters[0] == 'c' ? absl::StrCat(name, "(", int{loop.dimension}, ")") : name;
}

}  // namespace sketchsat
