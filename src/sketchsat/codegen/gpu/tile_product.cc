#include "sketchsat/codegen/gpu/tile_product.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/gpu/warps.h"
#include "sketchsat/codegen/print/helpers.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir::gpu {
namespace {

bool IsSideOfTile(const Stmt& stmt) {
  return stmt.is_loop(LoopKind::kFragment) && stmt.loop.trips == kTileSide;
}

bool IsFold(const Stmt& stmt) { return stmt.is(Stmt::Kind::kLoop) && stmt.loop.ordered; }

class ProductMatcher {
 public:
  ProductMatcher(const TileNest& nest, Span place) : nest_(nest), place_(std::move(place)) {}

  absl::StatusOr<TileProduct> Match() {
    const auto fold = std::ranges::find_if(nest_.body, IsFold);
    if (fold == nest_.body.end()) return Refuse("its sums stand under a condition");
    const Block before = WithoutNames({nest_.body.begin(), fold});
    const Block step = WithoutNames(fold->body);
    const auto is = [](const Block& block, size_t i, Stmt::Kind kind) {
      return block[i].is(kind) && block[i].buffer->shape.empty();
    };
    if (before.size() != 2 || !is(before, 0, Stmt::Kind::kDeclare) ||
        !is(before, 1, Stmt::Kind::kStore) || step.size() != 1 ||
        step[0].buffer != before[0].buffer) {
      return Refuse("its steps do more than add to one sum, or stand under a condition");
    }
    product_.sum = before[0].buffer;
    product_.start = before[1].value;
    product_.steps = fold->loop;
    product_.finish.assign(fold + 1, nest_.body.end());
    WriteOutNames(product_.finish);
    if (AnyStmt(product_.finish, IsFold)) return Refuse("it has a second sum");
    SKETCHSAT_RETURN_IF_ERROR(MatchStep(step[0].value));
    const Loop& steps = product_.steps;
    if (steps.trips.constant().value_or(kTileSide + 1) > kTileSide) {
      return Refuse("its sums have more than 16 steps");
    }
    for (const VarId var : {nest_.rows.var, nest_.columns.var}) {
      if (Mentions({{steps.begin, steps.end}}, var))
        return Refuse("the sums of one tile differ in length");
    }
    return product_;
  }

 private:
  absl::Status Refuse(const std::string& cause, std::string_view fix = {}) const {
    return ErrorAt(place_, "mma cannot compute this: " + cause,
                   fix.empty() ? "tensor cores add f32(a[i][p]) * f32(b[p][j]) to an f32, where a "
                                 "and b are f16; use mapLane for anything else"
                               : fix);
  }

  Expr WithoutNames(const Expr& expr) const {
    if (expr->op != Op::kAt) return MapArgs(expr, [&](const Expr& x) { return WithoutNames(x); });
    const auto found = named_.find(expr->buffer);
    return found == named_.end() ? expr : found->second;
  }

  void WriteOutNames(Block& block) const {
    for (Stmt& stmt : block) {
      if (stmt.value) stmt.value = WithoutNames(stmt.value);
      WriteOutNames(stmt.body);
      WriteOutNames(stmt.otherwise);
    }
  }

  Block WithoutNames(std::span<const Stmt> block) {
    Block rest;
    for (Stmt stmt : block) {
      if (stmt.value) stmt.value = WithoutNames(stmt.value);
      if (stmt.names_value()) {
        named_[stmt.buffer] = stmt.value;
      } else {
        rest.push_back(std::move(stmt));
      }
    }
    return rest;
  }

  absl::Status MatchStep(const Expr& value) {
    const Expr sum = Load(product_.sum);
    if (value->op != Op::kAdd || !(Equal(value->args[0], sum) || Equal(value->args[1], sum))) {
      return Refuse("its reduction is not a sum");
    }
    if (sum->type != Scalar::kF32) {
      return Refuse(absl::StrCat("its sums are ", ShortName(sum->type), ", not f32"));
    }
    const Expr& term = value->args[Equal(value->args[0], sum) ? 1 : 0];
    if (term->op != Op::kMul) return Refuse("what it adds up is not a product");
    std::vector<Expr> factors;
    for (const Expr& factor : term->args) {
      SKETCHSAT_ASSIGN_OR_RETURN(factors.emplace_back(), AsHalf(factor));
    }
    const auto fit = [&] {
      return !Mentions(factors[0], nest_.columns.var) && !Mentions(factors[1], nest_.rows.var);
    };
    if (!fit()) std::swap(factors[0], factors[1]);
    if (!fit()) {
      return Refuse(
          "one factor must be the same along the tile's rows, and the other along its columns");
    }
    product_.left = factors[0];
    product_.right = factors[1];
    return absl::OkStatus();
  }

  // The f16 that an f32 is a conversion of.
  absl::StatusOr<Expr> AsHalf(const Expr& factor) const {
    if (factor->op == Op::kIf) {
      SKETCHSAT_ASSIGN_OR_RETURN(const Expr yes, AsHalf(factor->args[1]));
      SKETCHSAT_ASSIGN_OR_RETURN(const Expr no, AsHalf(factor->args[2]));
      return Operation(Op::kIf, Scalar::kF16, {factor->args[0], yes, no});
    }
    if (factor->op == Op::kLiteral && Equal(As(Scalar::kF32, As(Scalar::kF16, factor)), factor)) {
      return As(Scalar::kF16, factor);
    }
    if (AnyNode(factor, [&](const ExprNode& x) { return x.buffer == product_.sum; })) {
      return Refuse("a factor depends on the sum so far");
    }
    const Expr& source = factor->op == Op::kCast ? factor->args[0] : factor;
    if (source->type == Scalar::kF16) return source;
    const bool is_input = source->buffer && source->buffer->role == Buffer::Role::kInput;
    return Refuse(absl::StrCat(is_input ? "the factor " + Quoted(source->buffer->name) : "a factor",
                               " is ", ShortName(source->type), ", not f16"),
                  "make it an f16, or round it as in f32(f16(x)); or use mapLane");
  }

  const TileNest& nest_;
  Span place_;
  TileProduct product_;
  absl::flat_hash_map<BufferRef, Expr> named_;
};

}  // namespace

bool IsAlignedTile(const Expr& element, VarId slow, VarId fast) {
  if (element->op != Op::kAt || element->buffer->space != Space::kLocal) return false;
  const std::optional<Size::Linear> across =
      element->buffer->Offset(element->indices).LinearIn(fast);
  const std::optional<Size::Linear> down =
      across && across->coefficient == 1 ? across->rest.LinearIn(slow) : std::nullopt;
  const int64_t pitch = down ? down->coefficient.constant().value_or(0) : 0;
  const auto is_aligned = [](const Size& x) {
    return DivideMonomials(x, kTileSide).remainder == 0;
  };
  return pitch >= kTileSide && pitch % (kTileSide / 2) == 0 && is_aligned(down->rest) &&
         is_aligned(element->buffer->length());
}

std::optional<TileNest> AsTileNest(const Stmt& stmt) {
  if (!IsSideOfTile(stmt) || stmt.body.size() != 1) return std::nullopt;
  const Stmt& inner = stmt.body[0];
  if (!IsSideOfTile(inner) || inner.loop.end.Mentions(stmt.loop.var) || AxesOf(inner.body).any())
    return std::nullopt;
  return TileNest{stmt.loop, inner.loop, inner.body};
}

bool AsksForProduct(const Stmt& stmt) {
  return stmt.is_loop(LoopKind::kFragment) && !stmt.loop.info.auxiliary &&
         AnyStmt(stmt.body, IsFold);
}

absl::StatusOr<TileProduct> AsTileProduct(const Stmt& stmt) {
  const std::optional<TileNest> nest = AsTileNest(stmt);
  if (nest) return ProductMatcher(*nest, stmt.place).Match();
  return ErrorAt(stmt.place,
                 "mma cannot compute this: its results are no plain tile of 16 by 16, as the rows "
                 "differ in length or have work of their own",
                 "store that work first, or use mapLane");
}

absl::Status CheckTileProducts(const Block& body) {
  for (const Stmt& stmt : body) {
    SKETCHSAT_RETURN_IF_ERROR(AsksForProduct(stmt) ? AsTileProduct(stmt).status()
                                                   : CheckTileProducts(stmt.body));
    SKETCHSAT_RETURN_IF_ERROR(CheckTileProducts(stmt.otherwise));
  }
  return absl::OkStatus();
}

}  // namespace sketchsat::ir::gpu
