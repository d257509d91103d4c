#include "sketchsat/codegen/c/vector_loop.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/codegen/c/access_groups.h"
#include "sketchsat/codegen/c/guarded_loops.h"
#include "sketchsat/codegen/c/vector_helpers.h"
#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/ir/lookups.h"
#include "sketchsat/cost/any_machine.h"

namespace sketchsat::ir {
namespace {

constexpr int64_t kMostUnrolledVectors = 32;

constexpr absl::string_view kPrefetchAhead =
    "#define prefetch_ahead(p, bytes) __builtin_prefetch((void *)((uintptr_t)(p) + (bytes)))";

int Widest(const Expr& expr, const Lanes& lanes) {
  if (!lanes.Varies(expr)) return 1;
  int widest = ScalarBytes(expr->type);
  const bool gathers =
      expr->op == Op::kLookup && lanes.HowLooked(*expr) == Lanes::Looked::kGathered;
  if (lanes.IsByLane(expr) && !gathers) return widest;
  for (const Expr& arg : expr->args) widest = std::max(widest, Widest(arg, lanes));
  return widest;
}

int Widest(const Stmt& loop, const Lanes& lanes) {
  int widest = 1;
  for (const Stmt& stmt : loop.body) {
    widest = std::max(widest, Widest(stmt.value, lanes));
    if (stmt.is(Stmt::Kind::kStore)) widest = std::max(widest, ScalarBytes(stmt.value->type));
  }
  return widest;
}

// A vector of `bool` is a mask: integers as wide as the loop's widest element, -1 for true.
class VectorLoop {
 public:
  VectorLoop(const Stmt& stmt, const VectorContext& context, Printer& printer)
      : stmt_(stmt),
        context_(context),
        loop_(stmt.loop),
        printer_(printer),
        lanes_(stmt),
        trips_(loop_.end.constant().value_or(loop_.trips.constant_part())),
        most_(MostLanes(loop_.trips.constant_part(), context.widest)),
        mask_(SignedOfSize(Widest(stmt, lanes_))),
        partial_(!loop_.end.constant() || trips_ % most_ != 0),
        vectors_(printer.helpers(), most_, context.widest),
        loads_(FindLoadGroups(stmt, lanes_, SideOfSquares())),
        stores_(FindStoreGroups(stmt, lanes_, SideOfSquares())) {}

  void Print() {
    ForEachAccess(stmt_.body, [&](const Access& access) {
      accumulates_ |= access.buffer->role == Buffer::Role::kAccumulator;
    });
    // An accumulator can be in registers only if its indices become constants.
    const int narrowest = kAnyMachine.narrowest_vector_bytes();
    const int64_t vectors = (trips_ * context_.widest + narrowest - 1) / narrowest;
    if (accumulates_ && vectors > 1 && vectors <= kMostUnrolledVectors) {
      printer_.Line(absl::StrCat("#pragma GCC unroll ", vectors));
    }
    const Printer::Scope scope(printer_);
    var_ = printer_.NameIndex(loop_);
    const std::string head = absl::StrCat("for (int64_t ", var_, " = 0; ", var_, " < ", trips_,
                                          "; ", var_, " += ", vectors_.Lanes(), ")");
    printer_.Braces(head, [&] {
      vectors_.Type(Held(stmt_.body.back().value->type));
      if (partial_) {
        const Size end = trips_ % most_ == 0 ? loop_.EarlyEnd() : loop_.end;
        const std::string left = Infix(printer_.Index(end), "-", {var_}).text;
        count_ = printer_.AddName("left");
        printer_.Line(absl::StrCat("const int64_t ", count_, " = ", left, ";"));
        printer_.Line(absl::StrCat("if (", count_, " <= 0) break;"));
      }
      if (const auto found = context_.streams.reads.find(&stmt_);
          found != context_.streams.reads.end()) {
        for (const Prefetch& prefetch : found->second) PrintPrefetch(prefetch);
      }
      for (const AccessGroup& group : loads_) {
        if (group.is_square) PrintSquare(group);
      }
      for (const Stmt& stmt : stmt_.body) PrintStmt(stmt);
    });
  }

 private:
  int SideOfSquares() const { return partial_ || most_ > kLargestSquare ? 0 : most_; }
  // How many lanes this vector has a use for.
  Code UsedLanes() {
    if (!partial_) return {vectors_.Lanes()};
    return Call(printer_.helpers().OnScalars("min", Scalar::kI64), {count_, vectors_.Lanes()});
  }

  Scalar Held(Scalar type) const { return type == Scalar::kBool ? mask_ : type; }
  std::string Type(Scalar type) { return vectors_.Type(Held(type)); }

  Code Apply(absl::string_view operation, Scalar type,
             std::initializer_list<absl::string_view> args) {
    return Call(vectors_.Function(operation, Held(type)), args);
  }

  void Name(const BufferRef& buffer, const Code& value) {
    const std::string name = printer_.NameBuffer(buffer);
    printer_.Line(absl::StrCat("const ", Type(buffer->scalar), " ", name, " = ", value.text, ";"));
    values_.emplace_back(buffer, name);
  }

  void PrintPrefetch(const Prefetch& prefetch) {
    const std::string name = printer_.helpers().Use("prefetch_ahead", kPrefetchAhead);
    const std::string address = Address(prefetch.buffer, prefetch.indices);
    printer_.Line(Call(name, {address, absl::StrCat(prefetch.bytes)}).text + ";");
  }

  void PrintStmt(const Stmt& stmt) {
    if (stmt.is(Stmt::Kind::kStore)) {
      PrintStore(stmt);
    } else if (lanes_.Varies(stmt.buffer)) {
      const Code value = Vector(stmt.value);
      const bool loads = stmt.value->op == Op::kAt && !stmt.value->indices.empty() && !partial_;
      Name(stmt.buffer, loads ? Apply("keep", stmt.value->type, {value.text}) : value);
    } else {
      printer_.Print({&stmt, 1});
    }
  }

  // Whether whole vectors can be accessed even in a partial tile.
  bool IsWhole(const Buffer& buffer, std::span<const Size> indices) const {
    return buffer.role == Buffer::Role::kAccumulator && buffer.bytes() &&
           indices.back() == Size::Index(loop_.var) && buffer.shape.back() == loop_.trips &&
           loop_.trips.constant_part() % most_ == 0;
  }

  // The address of the first lane. A `bool` is accessed as a byte.
  std::string Address(const BufferRef& buffer, std::span<const Size> indices) {
    const Code address = Prefix("&", printer_.Element(buffer, indices));
    return buffer->scalar == Scalar::kBool ? Cast("uint8_t *", address).text : address.text;
  }

  void PrintSquare(const AccessGroup& group) {
    const Scalar type = group.buffer->scalar;
    const std::string name = printer_.AddName("square");
    const std::string width = absl::StrCat(group.width);
    printer_.Line(absl::StrCat(Type(type), " ", name, "[", width, "];"));
    const std::string address = Address(group.buffer, group.indices);
    const std::string stride = printer_.Index(group.stride).text;
    printer_.Line(Apply("load_transposed", type, {name, address, stride, width}).text + ";");
    squares_[address] = name;
  }

  // Holds the value back, until the group's last store makes them all.
  void PrintStoreOf(const AccessGroup& group, const Code& value) {
    const Scalar type = group.buffer->scalar;
    std::vector<std::string>& values = held_[&group];
    values.push_back(printer_.AddName("t"));
    printer_.Line(absl::StrCat("const ", Type(type), " ", values.back(), " = ", value.text, ";"));
    if (values.size() < group.stores.size()) return;
    const std::string all = absl::StrCat("(", Type(type), "[]){", absl::StrJoin(values, ", "), "}");
    const std::string address = Address(group.buffer, group.indices);
    const std::string stride = printer_.Index(group.stride).text;
    const Code call =
        group.is_square
            ? Apply("store_transposed", type, {address, all, stride, absl::StrCat(group.width)})
            : Apply("store_interleaved", type, {address, all, stride, UsedLanes().text});
    printer_.Line(call.text + ";");
  }

  // The address of the last lane, for an access that runs backwards.
  std::string LowestAddress(const BufferRef& buffer, std::span<const Size> indices) {
    printer_.SpellIndex(loop_.var, Infix(Infix({var_}, "+", {vectors_.Lanes()}), "-", {"1"}));
    std::string address = Address(buffer, indices);
    printer_.SpellIndex(loop_.var, {var_});
    return address;
  }

  void PrintStore(const Stmt& stmt) {
    Code value = Vector(stmt.value);
    Scalar type = stmt.buffer->scalar;
    for (const AccessGroup& group : stores_) {
      if (std::ranges::count(group.stores, &stmt) != 0) return PrintStoreOf(group, value);
    }
    if (!partial_ && type != Scalar::kBool && lanes_.Stride(*stmt.buffer, stmt.indices) == -1) {
      value = Apply("reverse", type, {value.text});
      const std::string address = LowestAddress(stmt.buffer, stmt.indices);
      return printer_.Line(Apply("store", type, {address, value.text}).text + ";");
    }
    if (!lanes_.IsContiguous(*stmt.buffer, stmt.indices)) {
      const BufferRef all = MakeBuffer({.role = Buffer::Role::kValue, .scalar = type});
      Name(all, value);
      ForEachLane(false, [&](const std::string& /*lane*/) {
        return absl::StrCat(printer_.Element(stmt.buffer, stmt.indices).text, " = ",
                            printer_.Value(Load(all)).text, ";");
      });
      return;
    }
    if (type == Scalar::kBool) {
      type = Scalar::kU8;
      value = vectors_.Convert(Prefix("-", value), mask_, type);
    }
    // Or gcc keeps a sum of integers twice, with and without a sign.
    if (stmt.buffer->role == Buffer::Role::kAccumulator && !IsFloat(type) &&
        stmt.value->op == Op::kAdd) {
      value = Apply("keep", type, {value.text});
    }
    const std::string address = Address(stmt.buffer, stmt.indices);
    Code call;
    if (const auto large = context_.is_large.find(stmt.buffer); large != context_.is_large.end()) {
      call = Apply("stream", type, {address, value.text, UsedLanes().text, large->second});
    } else if (partial_) {
      const bool whole = IsWhole(*stmt.buffer, stmt.indices);
      call = Apply(whole ? "update_part" : "store_part", type, {address, value.text, count_});
    } else {
      call = Apply("store", type, {address, value.text});
    }
    printer_.Line(call.text + ";");
  }

  Code LoadVector(const ExprNode& load) {
    if (load.indices.empty()) return printer_.Element(load.buffer, {});
    const Scalar type = load.type == Scalar::kBool ? Scalar::kU8 : load.type;
    const std::string address = Address(load.buffer, load.indices);
    Code value = partial_ && !IsWhole(*load.buffer, load.indices)
                     ? Apply("load_part", type, {address, count_})
                     : Apply("load", type, {address});
    if (!partial_) value = KeptForTile(load, type, value);
    return load.type == Scalar::kBool ? Prefix("-", vectors_.Convert(value, type, mask_)) : value;
  }

  // A vector that several rows of a register tile read is to be loaded once.
  Code KeptForTile(const ExprNode& load, Scalar type, const Code& value) {
    int64_t rows = 1;
    int64_t copies = 1;  // of the load that differ
    for (const Loop* loop : context_.unrolled) {
      const int64_t steps = loop->end.constant().value_or(loop->trips.constant().value_or(1));
      rows = std::min(rows * std::min(steps, kMostCopies), kMostCopies);
      if (Mentions(load.indices, loop->var))
        copies = std::min(copies * std::min(steps, rows), rows);
    }
    if (copies == rows || !accumulates_ || load.buffer->role == Buffer::Role::kAccumulator)
      return value;
    return Apply("keep_in_tile", type, {value.text, absl::StrCat((rows + copies) * trips_)});
  }

  // The group of a load with a short stride, or of one in a square.
  std::optional<AccessGroup> GroupOf(const ExprNode& load) const {
    if (load.op != Op::kAt || load.type == Scalar::kBool) return std::nullopt;
    for (const AccessGroup& group : loads_) {
      if (group.PositionOf(load)) return group;
    }
    const Size stride = lanes_.Stride(*load.buffer, load.indices).value_or(0);
    if (!IsShortStride(stride)) return std::nullopt;
    return AccessGroup{.buffer = load.buffer, .indices = load.indices, .stride = stride};
  }

  // A load by whole vectors and shuffles. If there is a `count`, the lanes from it on are zeros.
  std::optional<Code> LoadShuffled(const ExprNode& load, const std::string& count) {
    const std::optional<AccessGroup> group = GroupOf(load);
    if (!group) return std::nullopt;
    const int64_t position = group->PositionOf(load).value_or(0);
    const int64_t stride = group->stride.constant_part();
    if (!count.empty() && (group->is_square || stride < 0)) return std::nullopt;
    if (group->is_square) {
      return Code{
          absl::StrCat(squares_.at(Address(load.buffer, group->indices)), "[", position, "]")};
    }
    const std::string layout = absl::StrCat(std::abs(stride), ", ", position, ", ", group->width);
    if (!count.empty()) {
      const std::string& array = printer_.NameOf(load.buffer);
      const std::string offset = printer_.Offset(*load.buffer, group->indices).text;
      return stride == 1 ? Apply("load_first", load.type, {array, offset, count})
                         : Apply("load_strided_first", load.type, {array, offset, layout, count});
    }
    const std::string address = stride > 0 ? Address(load.buffer, group->indices)
                                           : LowestAddress(load.buffer, group->indices);
    const Code value = Apply("load_strided", load.type, {address, layout});
    return stride > 0 ? value : Apply("reverse", load.type, {value.text});
  }

  // Runs for each lane the statement that `write` gives. Meanwhile the printer writes scalars.
  // `guarded` tells that it may load in some lanes only.
  void ForEachLane(bool guarded, absl::FunctionRef<std::string(const std::string&)> write) {
    const Printer::Scope scope(printer_);
    const std::string lane = printer_.AddName("lane");
    printer_.SpellIndex(loop_.var, Infix({var_}, "+", {lane}));
    for (const auto& [buffer, name] : values_) {
      const std::string element = absl::StrCat(name, "[", lane, "]");
      printer_.Spell(buffer, buffer->scalar == Scalar::kBool ? "(" + element + " != 0)" : element);
    }
    const std::string statement = write(lane);
    printer_.SpellIndex(loop_.var, {var_});
    for (const auto& [buffer, name] : values_) printer_.Spell(buffer, name);
    // Unrolled, with a way out after each lane, it would take long to compile.
    if (partial_) printer_.Line("#pragma GCC unroll 1");
    printer_.Braces(
        absl::StrCat("for (int ", lane, " = 0; ", lane, " < ", UsedLanes().text, "; ", lane, "++)"),
        [&] {
          if (guarded) printer_.Line(UseKeepScalar(printer_.helpers()) + "();");
          printer_.Line(statement);
        });
  }

  // A load at the edge of a row that padClamp has padded.
  std::optional<Code> LoadClamped(const ExprNode& load) {
    if (load.op != Op::kAt || load.type == Scalar::kBool) return std::nullopt;
    const std::optional<Size> first = lanes_.Unclamped(load.indices);
    if (!first) return std::nullopt;
    std::vector<Size> row = load.indices;
    row.back() = 0;
    const std::string low = printer_.Index(load.indices.back()).text;
    printer_.SpellIndex(loop_.var, Infix(Infix({var_}, "+", UsedLanes()), "-", {"1"}));
    const std::string high = printer_.Index(load.indices.back()).text;
    printer_.SpellIndex(loop_.var, {var_});
    return Apply("load_clamped", load.type,
                 {Address(load.buffer, row), printer_.Index(*first).text, low, high});
  }

  // If a test of sizes holds in the first lanes alone, in how many.
  std::optional<Size> FirstLanes(const Expr& test) const {
    const std::optional<std::vector<Size>> sizes = AsNonNegative(test);
    if (!sizes || sizes->size() != 1) return std::nullopt;
    const std::optional<Size::Linear> linear = sizes->front().LinearIn(loop_.var);
    return linear && linear->coefficient == -1 ? std::optional(sizes->front() + 1) : std::nullopt;
  }

  // A test of sizes that holds in the first lanes alone, or in the last.
  std::optional<Code> RangeOfLanes(const Expr& expr) {
    if (!AsNonNegative(expr)) return std::nullopt;
    const std::optional<Size> first = FirstLanes(expr);
    const auto count = first ? first : FirstLanes(Operation(Op::kNot, Scalar::kBool, {expr}));
    if (!count) return std::nullopt;
    const Code below = Apply("lanes_below", mask_, {printer_.Index(*count).text});
    return first ? below : Prefix("~", below);
  }

  // A choice of a load in the first lanes, and of zeros in the others.
  std::optional<Code> LoadFirstLanes(const ExprNode& choice) {
    if (choice.op != Op::kIf || !Equal(choice.args[2], Literal(choice.type, 0, 0)))
      return std::nullopt;
    const std::optional<Size> first = FirstLanes(choice.args[0]);
    if (!first) return std::nullopt;
    Code count = printer_.Index(*first);
    if (partial_) {
      count = Call(printer_.helpers().OnScalars("min", Scalar::kI64), {count.text, count_});
    }
    return LoadShuffled(*choice.args[1], count.text);
  }

  std::optional<Code> LookUp(const ExprNode& lookup) {
    const Lanes::Looked how =
        lookup.op == Op::kLookup ? lanes_.HowLooked(lookup) : Lanes::Looked::kOtherwise;
    if (how == Lanes::Looked::kOtherwise) return std::nullopt;
    if (how == Lanes::Looked::kAlike) {
      printer_.SpellPositions(lookup, lookup.indices);
      return Vector(Load(lookup.buffer, lookup.indices));
    }
    const auto [position, last] = PositionAt(lookup, lookup.indices.back()).value_or(Position());
    std::vector<Size> indices = lookup.indices;
    indices.back() = 0;
    printer_.SpellPositions(lookup, indices);
    const std::string row = Address(lookup.buffer, indices);
    if (how == Lanes::Looked::kRun) {
      return Apply("load_run", lookup.type,
                   {row, printer_.Value(position).text, printer_.Value(last).text});
    }
    const Expr most =
        As(Scalar::kI32, Operation(Op::kMin, Scalar::kI64, {last, SizeValue(INT32_MAX)}));
    const Expr above = Operation(Op::kMax, Scalar::kI32,
                                 {As(Scalar::kI32, position), As(Scalar::kI32, SizeValue(0))});
    return Apply("gather", lookup.type,
                 {row, Vector(Operation(Op::kMin, Scalar::kI32, {above, most})).text});
  }

  // An index as an integer, which goes up by the same from lane to lane.
  std::optional<Code> CountLanes(const ExprNode& cast) {
    if (cast.op != Op::kCast || !IsInteger(cast.type) || cast.args[0]->op != Op::kSize)
      return std::nullopt;
    const std::optional<Size::Linear> linear = cast.args[0]->indices[0].LinearIn(loop_.var);
    if (!linear) return std::nullopt;
    const auto splat = [&](const Expr& x) {
      return Apply("splat", cast.type, {printer_.Value(As(cast.type, x)).text}).text;
    };
    const Code lanes = Cast(Type(cast.type), Apply("lane_numbers", cast.type, {}));
    const Code steps = Apply("mul", cast.type, {lanes.text, splat(SizeValue(linear->coefficient))});
    return Apply("add", cast.type, {splat(cast.args[0]), steps.text});
  }

  // The scalar as a lane holds it.
  Code OneLane(const Expr& expr) {
    const Code value = printer_.Value(expr);
    return expr->type == Scalar::kBool ? Choice(value, {"-1"}, {"0"}) : value;
  }

  Code ByLane(const Expr& expr) {
    if (std::optional<Code> found = LookUp(*expr)) return *std::move(found);
    if (std::optional<Code> counted = CountLanes(*expr)) return *std::move(counted);
    if (std::optional<Code> shuffled = LoadShuffled(*expr, count_)) return *std::move(shuffled);
    if (std::optional<Code> masked = LoadFirstLanes(*expr)) return *std::move(masked);
    if (std::optional<Code> mask = RangeOfLanes(expr)) return *std::move(mask);
    if (std::optional<Code> clamped = LoadClamped(*expr)) return *std::move(clamped);
    const std::string name = printer_.AddName("t");
    printer_.Line(absl::StrCat(Type(expr->type), " ", name, " = {0};"));
    const bool guarded = AnyNode(expr, [](const ExprNode& node) { return IsLazy(node, 1); });
    ForEachLane(guarded, [&](const std::string& lane) {
      return absl::StrCat(name, "[", lane, "] = ", OneLane(expr).text, ";");
    });
    return {name};
  }

  // How many choices between two variables the loop makes by this condition.
  int ChoicesBy(const Expr& condition) const {
    int choices = 0;
    for (const Stmt& stmt : stmt_.body) {
      ForEachNode(stmt.value, [&](const ExprNode& x) {
        const auto is_literal = [](const Expr& arg) { return arg->op == Op::kLiteral; };
        choices += x.op == Op::kIf && Equal(x.args[0], condition) &&
                           std::ranges::none_of(x.args, is_literal)
                       ? 1
                       : 0;
      });
    }
    return choices;
  }

  Code Select(const ExprNode& node) {
    if (lanes_.Varies(node.args[0])) {
      const Scalar mask = SignedOfSize(ScalarBytes(Held(node.type)));
      const Code condition = vectors_.Convert(Vector(node.args[0]), mask_, mask);
      const Code yes = Vector(node.args[1]);
      return Apply(ChoicesBy(node.args[0]) > 1 ? "select_shared" : "select", node.type,
                   {condition.text, yes.text, Vector(node.args[2]).text});
    }
    const Code condition = printer_.Value(node.args[0]);
    const auto needs_statements = [&](const Expr& branch) { return NeedsStatements(branch); };
    if (std::ranges::none_of(node.args, needs_statements)) {
      const Code yes = Vector(node.args[1]);
      return Choice(condition, yes, Vector(node.args[2]));
    }
    const std::string name = printer_.AddName("t");
    printer_.Line(absl::StrCat(Type(node.type), " ", name, ";"));
    for (const int arg : {1, 2}) {
      printer_.Braces(arg == 1 ? absl::StrCat("if (", condition.text, ")") : "else", [&] {
        printer_.Line(absl::StrCat(name, " = ", Vector(node.args[arg]).text, ";"));
      });
    }
    return {name};
  }

  bool NeedsStatements(const Expr& expr) const {
    return lanes_.Varies(expr) &&
           (lanes_.IsByLane(expr) ||
            std::ranges::any_of(expr->args, [&](const Expr& arg) { return NeedsStatements(arg); }));
  }

  Code Compare(const Code& a, absl::string_view symbol, const Code& b, Scalar type) {
    const Scalar mask = SignedOfSize(ScalarBytes(type));
    return vectors_.Convert(Cast(vectors_.Type(mask), Infix(a, symbol, b)), mask, mask_);
  }

  Code Conversion(const ExprNode& cast) {
    const Scalar from = cast.args[0]->type;
    const Code x = Vector(cast.args[0]);
    if (from == Scalar::kBool) return vectors_.Convert(Prefix("-", x), mask_, cast.type);
    if (cast.type == Scalar::kBool) return Compare(x, "!=", {"0"}, from);
    return vectors_.Convert(x, from, cast.type);
  }

  Code Unary(const ExprNode& node) {
    Code x = Vector(node.args[0]);
    if (node.op == Op::kNot || node.op == Op::kBitNot) return Prefix("~", x);
    if (IsFloat(node.type)) {
      return node.op == Op::kNeg ? Prefix("-", x) : Apply(Spelling(node.op), node.type, {x.text});
    }
    if (node.op == Op::kNeg) return Apply("neg", node.type, {x.text});
    return node.op == Op::kAbs && IsSigned(node.type) ? Apply("abs", node.type, {x.text}) : x;
  }

  Code Binary(const ExprNode& node) {
    const Scalar type = node.args[0]->type;
    const bool is_call = node.op == Op::kMin || node.op == Op::kMax || node.op == Op::kPow;
    const auto operand = [&](const Expr& x) {
      // Or gcc makes a run of shifts and sums of what is one quick instruction.
      if (node.op == Op::kMul && ScalarBytes(type) == 2 && x->op == Op::kLiteral &&
          std::popcount(static_cast<uint64_t>(std::abs(x->integer))) > 1) {
        return Apply("keep", type, {Vector(x).text});
      }
      // C's operators take a float beside a vector.
      return IsFloat(type) && !is_call && !lanes_.Varies(x) ? printer_.Value(x) : Vector(x);
    };
    const Code a = operand(node.args[0]);
    const Code b = operand(node.args[1]);
    if (node.op == Op::kAnd || node.op == Op::kOr) return Infix(a, Spelling(node.op).substr(1), b);
    if (node.type == Scalar::kBool) return Compare(a, Spelling(node.op), b, type);
    const bool direct = !is_call && (IsFloat(type) || node.op == Op::kDiv || node.op == Op::kRem);
    return direct ? Infix(a, Spelling(node.op), b)
                  : Apply(HelperName(node.op), type, {a.text, b.text});
  }

  Code Vector(const Expr& expr) {
    if (!lanes_.Varies(expr)) return Apply("splat", expr->type, {OneLane(expr).text});
    if (lanes_.IsByLane(expr)) return ByLane(expr);
    if (expr->op == Op::kAt) return LoadVector(*expr);
    if (expr->op == Op::kIf) return Select(*expr);
    if (expr->op == Op::kCast) return Conversion(*expr);
    return expr->args.size() == 1 ? Unary(*expr) : Binary(*expr);
  }

  const Stmt& stmt_;
  const VectorContext& context_;
  const Loop& loop_;
  Printer& printer_;
  Lanes lanes_;
  int64_t trips_;

  int most_;
  Scalar mask_;
  bool partial_;
  VectorHelpers vectors_;
  std::vector<AccessGroup> loads_;
  std::vector<AccessGroup> stores_;

  // By the address of each square of loads, the array that holds it.
  absl::flat_hash_map<std::string, std::string> squares_;
  // The values so far of each group of stores.
  absl::flat_hash_map<const AccessGroup*, std::vector<std::string>> held_;
  bool accumulates_ = false;
  std::string var_;
  std::string count_;  // of the lanes that exist, in a partial loop
  std::vector<std::pair<BufferRef, std::string>> values_;  // those that are vectors
};

}  // namespace

int MostLanes(int64_t trips, int widest) {
  const auto count = static_cast<uint64_t>(std::max<int64_t>(trips, 2));
  const int64_t dividing = int64_t{1} << std::countr_zero(count);
  const auto lanes = dividing * widest >= kAnyMachine.narrowest_vector_bytes()
                         ? dividing
                         : static_cast<int64_t>(std::bit_ceil(count));
  return static_cast<int>(std::min<int64_t>(lanes, kAnyMachine.widest_vector_bytes() / widest));
}

int WidestVectorElement(std::span<const Stmt> block) {
  int widest = 1;
  ForEachStmt(block, [&](const Stmt& stmt) {
    if (stmt.is_loop(LoopKind::kVec)) widest = std::max(widest, Widest(stmt, Lanes(stmt)));
  });
  return widest;
}

void PrintVectorLoop(const Stmt& loop, const VectorContext& context, Printer& printer) {
  VectorLoop(loop, context, printer).Print();
}

}  // namespace sketchsat::ir
