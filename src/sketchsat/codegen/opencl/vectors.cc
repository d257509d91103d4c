#include "sketchsat/codegen/opencl/vectors.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/opencl/halves.h"
#include "sketchsat/codegen/opencl/names.h"

namespace sketchsat::ir::opencl {
namespace {

constexpr uint64_t kMostLanes = 16;
constexpr int kWidestGpuAccess = 16;  // bytes

// vload and vstore promise only the alignment of an element, so a GPU takes one at a time.
constexpr char kTestedLoad[] = R"(static inline $T$W $N(global const $T *p) {
  return (size_t)p % sizeof($T$W) == 0 ? *(global const $T$W *)p : vload$W(0, p);
})";
constexpr char kTestedStore[] = R"(static inline void $N($T$W x, global $T *p) {
  if ((size_t)p % sizeof($T$W) == 0) *(global $T$W *)p = x;
  else vstore$W(x, 0, p);
})";

// One vector's worth of the loop's steps. A vector of `bool` is one of `int`, -1 for true.
class Piece {
 public:
  Piece(const Stmt& loop, int64_t first, int width, const gpu::Kernel& kernel, Printer& printer)
      : loop_(loop),
        lanes_(loop),
        first_(first),
        width_(width),
        kernel_(kernel),
        printer_(printer) {}

  void Print() {
    for (Stmt stmt : loop_.body) {
      const bool stores = stmt.is(Stmt::Kind::kStore);
      if (width_ == 1 || (!stores && !lanes_.Varies(stmt.buffer))) {
        MapSizes({&stmt, 1}, [&](const Size& size) { return InLane(size, 0); });
        printer_.Print({&stmt, 1});
      } else if (stores) {
        PrintStore(stmt);
      } else {
        Name(stmt.buffer, Vector(stmt.value));
      }
    }
  }

 private:
  std::string Type(Scalar type) const {
    return TypeName(type == Scalar::kBool ? Scalar::kI32 : type, width_);
  }

  Size InLane(const Size& size, int lane) const {
    return size.Substitute(loop_.loop.var, first_ + lane);
  }

  Code ElementInLane(const BufferRef& buffer, std::vector<Size> indices, int lane) {
    for (Size& index : indices) index = InLane(index, lane);
    return printer_.Element(buffer, indices);
  }

  Code ValueInLane(const Expr& expr, int lane) {
    for (const auto& [buffer, name] : values_) {
      const std::string part = absl::StrCat(name, ".s", absl::Hex(lane));
      printer_.Spell(buffer, buffer->scalar == Scalar::kBool ? "(" + part + " != 0)" : part);
    }
    return printer_.Value(MapSizes(expr, [&](const Size& size) { return InLane(size, lane); }));
  }

  void Name(const BufferRef& buffer, const Code& value) {
    const std::string name = printer_.NameBuffer(buffer);
    printer_.Line(absl::StrCat("const ", Type(buffer->scalar), " ", name, " = ", value.text, ";"));
    values_.emplace_back(buffer, name);
  }

  // The lanes of a contiguous access as one vector in memory, if they are aligned. PoCL keeps an
  // accumulator in registers only if it is accessed this way, and not by vload and vstore.
  std::optional<Code> InPlace(const BufferRef& buffer, const std::vector<Size>& indices) {
    if (AlignedLanes(kernel_, buffer) < width_ ||
        DivideMonomials(InLane(buffer->Offset(indices), 0), width_).remainder != 0) {
      return std::nullopt;
    }
    const bool local = kernel_.StorageOf(buffer)->space == Space::kLocal;
    const std::string pointer = absl::StrCat(local ? "local " : "", Type(buffer->scalar), " *");
    return Prefix("*", Cast(pointer, Address(buffer, indices)));
  }

  // Whether it is in global memory, and one instruction could move it if its address allows.
  bool MayBeAligned(const BufferRef& buffer, const std::vector<Size>& indices) const {
    return std::ranges::count(kernel_.buffers, buffer) != 0 &&
           width_ * ScalarBytes(buffer->scalar) <= kWidestGpuAccess &&
           InLane(buffer->Offset(indices), 0).constant_part() % width_ == 0;
  }

  std::string UseTested(const char* what, Scalar scalar, absl::string_view text) {
    const std::string name = absl::StrCat(what, "_", ShortName(scalar), "v", width_);
    return printer_.helpers().Use(name, [&] {
      return absl::StrReplaceAll(
          text, {{"$N", name}, {"$T", TypeName(scalar)}, {"$W", absl::StrCat(width_)}});
    });
  }

  Code Address(const BufferRef& buffer, const std::vector<Size>& indices) {
    return Prefix("&", ElementInLane(buffer, indices, 0));
  }

  void PrintStore(const Stmt& stmt) {
    if (!lanes_.IsContiguous(*stmt.buffer, stmt.indices) || stmt.buffer->scalar == Scalar::kBool) {
      Scatter(stmt);
    } else if (const std::optional<Code> target = InPlace(stmt.buffer, stmt.indices)) {
      const Expr increment = IncrementOf(stmt);
      const Code code = Vector(increment ? increment : stmt.value);
      printer_.Line(absl::StrCat(target->text, increment ? " += " : " = ", code.text, ";"));
    } else if (MayBeAligned(stmt.buffer, stmt.indices)) {
      const Code value = Vector(stmt.value);
      const std::string store = UseTested("store", stmt.buffer->scalar, kTestedStore);
      printer_.Line(Call(store, {value.text, Address(stmt.buffer, stmt.indices).text}).text + ";");
    } else {
      const Code value = Vector(stmt.value);
      const Code address = Address(stmt.buffer, stmt.indices);
      printer_.Line(Call(absl::StrCat("vstore", width_), {value.text, "0", address.text}).text +
                    ";");
    }
  }

  void Scatter(const Stmt& stmt) {
    const BufferRef all = MakeBuffer({.role = Buffer::Role::kValue, .scalar = stmt.value->type});
    Name(all, Vector(stmt.value));
    for (int lane = 0; lane < width_; ++lane) {
      printer_.Line(absl::StrCat(ElementInLane(stmt.buffer, stmt.indices, lane).text, " = ",
                                 ValueInLane(Load(all), lane).text, ";"));
    }
  }

  // A vector of one value for all lanes, or of one for each.
  Code Gather(const Expr& expr, int count) {
    std::vector<std::string> parts;
    for (int lane = 0; lane < count; ++lane) {
      const Code value = ValueInLane(expr, lane);
      parts.push_back((expr->type == Scalar::kBool ? Choice(value, {"-1"}, {"0"}) : value).text);
    }
    return {absl::StrCat("(", Type(expr->type), ")(", absl::StrJoin(parts, ", "), ")"),
            Code::kPrefix};
  }

  Code LoadVector(const Expr& load) {
    if (load->indices.empty()) {
      return {std::ranges::find(values_, load->buffer, &NamedValue::first)->second};
    }
    if (load->type == Scalar::kBool) return Gather(load, width_);
    if (std::optional<Code> vector = InPlace(load->buffer, load->indices)) return *vector;
    if (MayBeAligned(load->buffer, load->indices)) {
      return Call(UseTested("load", load->type, kTestedLoad),
                  {Address(load->buffer, load->indices).text});
    }
    return Call(absl::StrCat("vload", width_), {"0", Address(load->buffer, load->indices).text});
  }

  Code Convert(const Code& x, Scalar from, Scalar to) const {
    return Type(from) == Type(to) ? x : Call("convert_" + Type(to), {x.text});
  }

  // What comparing two values of this type gives, and what choosing between them takes.
  static Scalar MaskOf(Scalar type) {
    return type == Scalar::kBool ? Scalar::kI32 : SignedOfSize(ScalarBytes(type));
  }

  Code Select(const ExprNode& node) {
    const Code yes = Vector(node.args[1]);
    const Code no = Vector(node.args[2]);
    if (!lanes_.Varies(node.args[0])) return Choice(printer_.Value(node.args[0]), yes, no);
    const Code mask = Convert(Vector(node.args[0]), Scalar::kBool, MaskOf(node.type));
    return Call("select", {no.text, yes.text, mask.text});
  }

  Code Conversion(const ExprNode& cast) {
    const Scalar from = cast.args[0]->type;
    const Code x = Vector(cast.args[0]);
    if (IsHalf(from) || IsHalf(cast.type))
      return ConvertHalves(printer_.helpers(), x, from, cast.type, width_);
    if (from == Scalar::kBool) return Convert(Prefix("-", x), from, cast.type);
    if (cast.type == Scalar::kBool) {
      return Convert(Infix(x, "!=", Cast(Type(from), {"(0)"})), MaskOf(from), cast.type);
    }
    if (IsFloat(from) && !IsFloat(cast.type)) {
      return Call("convert_" + Type(cast.type) + "_sat", {x.text});
    }
    return Convert(x, from, cast.type);
  }

  // Signed integers are added and multiplied as unsigned ones, which wrap.
  Code Unsigned(const Code& x, Scalar type) const {
    return IsSigned(type) ? Call("as_u" + Type(type), {x.text}) : x;
  }
  Code Signed(const Code& x, Scalar type) const {
    return IsSigned(type) ? Call("as_" + Type(type), {x.text}) : x;
  }

  Code Unary(const ExprNode& node) {
    Code x = Vector(node.args[0]);
    if (node.op == Op::kNot || node.op == Op::kBitNot) return Prefix("~", x);
    if (node.op == Op::kNeg) return Signed(Prefix("-", Unsigned(x, node.type)), node.type);
    if (IsFloat(node.type)) return Call(Spelling(node.op), {x.text});
    return node.op == Op::kAbs ? Signed(Call("abs", {x.text}), node.type) : x;
  }

  Code Binary(const ExprNode& node) {
    const Scalar type = node.args[0]->type;
    const absl::string_view symbol = Spelling(node.op);
    const bool infix = symbol.size() <= 2;
    // An operator takes a float beside a vector.
    const auto operand = [&](const Expr& x) {
      return IsFloat(type) && infix && !lanes_.Varies(x) ? printer_.Value(x) : Vector(x);
    };
    const Code a = operand(node.args[0]);
    const Code b = operand(node.args[1]);
    if (!infix) {
      const bool prefixed = IsFloat(type) && node.op != Op::kPow;
      return Call(absl::StrCat(prefixed ? "f" : "", symbol), {a.text, b.text});
    }
    if (type == Scalar::kBool) return Infix(a, symbol.substr(1), b);
    if (node.type == Scalar::kBool) return Convert(Infix(a, symbol, b), MaskOf(type), node.type);
    if (node.op == Op::kDiv || node.op == Op::kRem || node.op == Op::kShiftRight)
      return Infix(a, symbol, b);
    return Signed(Infix(Unsigned(a, type), symbol, Unsigned(b, type)), type);
  }

  Code Vector(const Expr& expr) {
    if (!lanes_.Varies(expr)) return Gather(expr, 1);
    if (expr->op == Op::kLookup && lanes_.HowLooked(*expr) == Lanes::Looked::kAlike &&
        expr->type != Scalar::kBool && lanes_.IsContiguous(*expr->buffer, expr->indices)) {
      printer_.SpellPositions(*expr, expr->indices);
      return LoadVector(Load(expr->buffer, expr->indices));
    }
    if (lanes_.IsByLane(expr)) return Gather(expr, width_);
    if (expr->op == Op::kAt) return LoadVector(expr);
    if (expr->op == Op::kIf) return Select(*expr);
    if (expr->op == Op::kCast) return Conversion(*expr);
    return expr->args.size() == 1 ? Unary(*expr) : Binary(*expr);
  }

  using NamedValue = std::pair<BufferRef, std::string>;

  const Stmt& loop_;
  Lanes lanes_;
  int64_t first_;
  int width_;
  const gpu::Kernel& kernel_;
  Printer& printer_;
  std::vector<NamedValue> values_;  // those that are vectors
};

}  // namespace

void PrintVectors(const Stmt& loop, int64_t trips, const gpu::Kernel& kernel, Printer& printer) {
  for (int64_t first = 0; first < trips;) {
    const auto width =
        static_cast<int>(std::bit_floor(std::min<uint64_t>(trips - first, kMostLanes)));
    Piece(loop, first, width, kernel, printer).Print();
    first += width;
  }
}

int AlignedLanes(const gpu::Kernel& kernel, const BufferRef& buffer) {
  const gpu::Storage* array = kernel.StorageOf(buffer);
  if (array == nullptr || kernel.IsWorkspace(*array) || !kernel.has_vectors) return 1;
  const int64_t length = buffer->length().constant().value_or(0);
  return static_cast<int>(std::gcd<int64_t, int64_t>(length, kMostLanes));
}

}  // namespace sketchsat::ir::opencl
