#include "sketchsat/codegen/ir/verify.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/verifying.h"

namespace sketchsat::ir {
namespace {

bool HasOperandsOfItsType(const ExprNode& node) {
  const std::vector<Expr>& args = node.args;
  const auto are = [&](size_t first, Scalar type) {
    return std::all_of(args.begin() + static_cast<ptrdiff_t>(first), args.end(),
                       [&](const Expr& arg) { return arg->type == type; });
  };
  if (node.op == Op::kIf) return args[0]->type == Scalar::kBool && are(1, node.type);
  if (IsComparison(node.op)) return node.type == Scalar::kBool && are(1, args[0]->type);
  if (node.op == Op::kCast) return true;
  if (IsLibraryCall(node.op) && !IsFloat(node.type)) return false;
  return IsLogical(node.op) == (node.type == Scalar::kBool) && are(0, node.type);
}

// Keeps the first fault that it finds.
class Verifier {
 public:
  Verifier(const Function& function, const Block& block, std::span<const Loop> loops,
           std::span<const BufferRef> buffers)
      : function_(function) {
    for (const Loop& loop : loops) loops_.push_back(loop.var);
    for (const BufferRef& buffer : buffers) {
      if (buffer) Introduce(*buffer);
    }
    CheckBlock(block);
  }

  const std::string& fault() const { return fault_; }

 private:
  bool Require(bool holds, absl::string_view otherwise) {
    if (!holds && fault_.empty()) fault_ = std::string(otherwise);
    return holds;
  }

  bool Require(bool holds, const Buffer& buffer, absl::string_view otherwise) {
    return holds || Require(false, absl::StrCat("the buffer '", buffer.name, "' ", otherwise));
  }

  bool IsSizeOfFunction(const std::string& name) const {
    return std::ranges::any_of(function_.signature.arguments, [&](const Argument& argument) {
      return (argument.role == Argument::Role::kSize || argument.role == Argument::Role::kStride) &&
             argument.source == name;
    });
  }

  void CheckSize(const Size& size, std::span<const VarId> indices) {
    size.ForEachLeaf([&](const Atom& leaf) {
      const bool known = leaf.kind == Atom::Kind::kIndex ? std::ranges::count(indices, leaf.id) != 0
                         : leaf.kind == Atom::Kind::kName ? IsSizeOfFunction(leaf.name)
                                                          : leaf.kind == Atom::Kind::kParam;
      if (known) return;
      Require(false,
              absl::StrCat(Size::Of(leaf).ToString(), " is out of scope in ", size.ToString()));
    });
  }

  void Introduce(const Buffer& buffer) {
    Require(declared_.insert(&buffer).second, buffer, "is declared twice");
    in_scope_.insert(&buffer);
    for (const Size& extent : buffer.shape) CheckSize(extent, {});
  }

  void CheckAccess(const Buffer& buffer, std::span<const Size> indices) {
    if (buffer.role == Buffer::Role::kTable) {
      Require(buffer.length() == std::ssize(buffer.elements), buffer, "does not fill its shape");
    } else {
      Require(in_scope_.contains(&buffer), buffer, "is out of scope");
    }
    Require(indices.size() == buffer.shape.size(), buffer, "is accessed with another rank");
    for (const Size& index : indices) CheckSize(index, loops_);
  }

  void CheckExpr(const Expr& expr) {
    if (!Require(expr != nullptr, "an expression is missing")) return;
    const ExprNode& node = *expr;
    for (const Expr& arg : node.args) CheckExpr(arg);
    if (!fault_.empty()) return;
    if (node.op == Op::kAt || node.op == Op::kLookup) {
      std::vector<Size> indices = node.indices;
      for (Size& index : indices) {
        index = index.Substitute([&](const Atom& leaf) {
          const bool is_position =
              leaf.kind == Atom::Kind::kUnknown && 2 * leaf.id + 1 < std::ssize(node.args);
          return is_position ? std::optional<Size>(0) : std::nullopt;
        });
      }
      if (!Require(node.buffer && node.args.empty() == (node.op == Op::kAt), "a load is malformed"))
        return;
      CheckAccess(*node.buffer, indices);
      Require(node.type == node.buffer->scalar, *node.buffer, "is loaded as another type");
      return;
    }
    const op_table::Row& row = op_table::RowOf(node.op);
    const bool is_scalar_op = node.op == Op::kLiteral || node.op == Op::kSize ||
                              node.op == Op::kIf || IsArithmetic(node.op);
    if (!is_scalar_op || node.buffer || std::ssize(node.args) != row.arguments ||
        std::ssize(node.indices) != row.sizes) {
      Require(false, absl::StrCat("'", std::string(OpName(node.op)), "' has the wrong operands"));
    } else if (node.op == Op::kSize) {
      Require(node.type == Scalar::kI64, "a size is no i64");
      CheckSize(node.indices[0], loops_);
    } else if (node.op != Op::kLiteral && !HasOperandsOfItsType(node)) {
      Require(false, absl::StrCat("'", std::string(OpName(node.op)), "' has the wrong types"));
    }
  }

  void CheckValueOf(const Stmt& stmt) {
    CheckExpr(stmt.value);
    Require(!stmt.value || stmt.value->type == stmt.buffer->scalar, *stmt.buffer,
            "is given a value of another type");
  }

  void CheckDeclaration(const Stmt& stmt) {
    const Buffer& buffer = *stmt.buffer;
    if (buffer.role == Buffer::Role::kValue) {
      Require(buffer.shape.empty(), buffer, "is a value with dimensions");
      CheckValueOf(stmt);
    } else {
      Require(!buffer.read_only() && buffer.role != Buffer::Role::kResult, buffer,
              "is declared, but is an argument or a table");
      Require(!stmt.value, buffer, "is declared with a value, but can change");
    }
    Introduce(buffer);
  }

  void CheckLoop(const Stmt& stmt) {
    const Loop& loop = stmt.loop;
    Require(loop.var >= 0 && loop.var < function_.next_var, "a loop's number was not handed out");
    Require(std::ranges::count(loops_, loop.var) == 0, "a loop has the number of one around it");
    CheckSize(loop.begin, loops_);
    CheckSize(loop.end, loops_);
    CheckSize(loop.trips, {});
    Require(loop.begin.constant().value_or(0) >= 0, "a loop begins below 0");
    Require((loop.trips - loop.end).constant().value_or(0) >= 0, "a loop ends past its trips");
    const LoopKind kind = loop.info.kind;
    const bool sequential =
        kind == LoopKind::kPlain || kind == LoopKind::kSeq || kind == LoopKind::kUnroll;
    Require(sequential || !loop.ordered, "the steps of an ordered loop run side by side");
    Require(kind != LoopKind::kVec || loop.begin == 0, "a vector loop does not begin at 0");
    loops_.push_back(loop.var);
    CheckBlock(stmt.body);
    loops_.pop_back();
  }

  static bool HasOnlyItsOwnParts(const Stmt& stmt) {
    const bool accesses = stmt.is(Stmt::Kind::kDeclare) || stmt.writes();
    const bool branches = stmt.is(Stmt::Kind::kIf) || stmt.is(Stmt::Kind::kPick);
    return accesses == (stmt.buffer != nullptr) && (accesses || branches || !stmt.value) &&
           (stmt.writes() || stmt.indices.empty()) &&
           (stmt.is(Stmt::Kind::kLoop) || branches || stmt.body.empty()) &&
           (branches || stmt.otherwise.empty());
  }

  void CheckStmt(const Stmt& stmt) {
    if (!Require(HasOnlyItsOwnParts(stmt), "a statement has the parts of another kind")) return;
    switch (stmt.kind) {
      case Stmt::Kind::kDeclare:
        CheckDeclaration(stmt);
        break;
      case Stmt::Kind::kStore:
      case Stmt::Kind::kCall:
        CheckAccess(*stmt.buffer, stmt.indices);
        Require(!stmt.buffer->read_only(), *stmt.buffer, "is written, but is read-only");
        if (stmt.is(Stmt::Kind::kStore)) return CheckValueOf(stmt);
        for (const Expr& argument : stmt.value->args) CheckExpr(argument);
        break;
      case Stmt::Kind::kPick:
        CheckExpr(stmt.value);
        Require(!stmt.value || stmt.value->type == Scalar::kI64, "a pick's index is no i64");
        [[fallthrough]];
      case Stmt::Kind::kLoop:
        CheckLoop(stmt);
        break;
      case Stmt::Kind::kIf:
        CheckExpr(stmt.value);
        Require(!stmt.value || stmt.value->type == Scalar::kBool, "a condition is no bool");
        CheckBlock(stmt.body);
        CheckBlock(stmt.otherwise);
        break;
      case Stmt::Kind::kBarrier:
        break;
    }
  }

  void CheckBlock(const Block& block) {
    for (const Stmt& stmt : block) CheckStmt(stmt);
    for (const Stmt& stmt : block) {
      if (stmt.is(Stmt::Kind::kDeclare)) in_scope_.erase(stmt.buffer.get());
    }
  }

  const Function& function_;
  std::vector<VarId> loops_;
  absl::flat_hash_set<const Buffer*> declared_;
  absl::flat_hash_set<const Buffer*> in_scope_;
  std::string fault_;
};

absl::Status StatusOf(const Verifier& verifier, absl::string_view when) {
  if (verifier.fault().empty()) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("the loop IR is malformed", when, ": ", verifier.fault()));
}

}  // namespace

absl::Status Verify(const Function& function) {
  return StatusOf(Verifier(function, function.body, {}, function.arguments), "");
}

absl::Status VerifyAfter(absl::string_view pass, const Function& function) {
  return VerifyAfter(pass, function, function.body, function.around, function.arguments);
}

absl::Status VerifyAfter(absl::string_view pass, const Function& function, const Block& block,
                         std::span<const Loop> loops, std::span<const BufferRef> buffers) {
  if (!Verifying()) return absl::OkStatus();
  return StatusOf(Verifier(function, block, loops, buffers), absl::StrCat(" after ", pass));
}

}  // namespace sketchsat::ir
