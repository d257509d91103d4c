#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/codegen/names.h"
#include "sketchsat/codegen/print/code.h"
#include "sketchsat/codegen/print/helpers.h"
#include "sketchsat/codegen/print/prototype.h"

namespace sketchsat::ir {

// The most copies of a statement that the compiler is asked to make by unrolling.
inline constexpr int64_t kMostCopies = 256;

// What a store adds to a float, if it can be written with `+=`; else null.
Expr IncrementOf(const Stmt& store);

// C's symbol for an arithmetic operator, or its function's name on doubles.
absl::string_view Spelling(Op op);
// The name of its helper on integers, such as `add`.
absl::string_view HelperName(Op op);

// Writes the IR as sequential scalar C, with the type names of <stdint.h>. A back end overrides
// what its loops, buffers and library do differently.
class Printer {
 public:
  // Names the function's arguments. `reserved` tells which further names to avoid.
  explicit Printer(const Function& function, bool (*reserved)(absl::string_view) = nullptr);
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  virtual ~Printer() = default;

  // How a quotient is rounded. It makes no difference for a dividend that is not negative.
  enum class Rounding : uint8_t { kEither, kDown, kTowardZero };

  Code Value(const Expr& expr);
  Code Index(const Size& size);
  // The size of a buffer, as a double so that it cannot overflow.
  Code Bytes(const Buffer& buffer);
  // The position of an element in its buffer.
  virtual Code Offset(const Buffer& buffer, std::span<const Size> indices);
  // `buffer[offset]`, or the scalar.
  virtual Code Element(const BufferRef& buffer, std::span<const Size> indices);
  // `size >= 0`, or with `holds` false its opposite, with no term negative.
  Code Comparison(const Size& size, bool holds = true);

  void Print(std::span<const Stmt> block);
  // Statements that return 1 unless the function's conditions hold.
  void PrintChecks();

  // A line at the current depth; one that starts with `#` is indented too.
  void Line(absl::string_view text);
  // `head {`, what `body` prints one level deeper and in a scope of its own, and `}`. A head that
  // starts with `else` goes on the line of the last brace.
  void Braces(absl::string_view head, absl::FunctionRef<void()> body);
  // What `print` prints, which is left out of the text.
  std::string Capture(absl::FunctionRef<void()> print);
  void Append(const std::string& text) { text_ += text; }

  // Frees, when it goes out of scope, the identifiers given since it was made.
  class Scope : NameTable::Scope {
   public:
    explicit Scope(Printer& printer) : NameTable::Scope(printer.names_) {}
  };
  // Give an identifier, until the current scope ends.
  std::string AddName(absl::string_view hint) { return names_.Add(hint); }
  std::string NameBuffer(const BufferRef& buffer);
  std::string NameIndex(const Loop& loop);
  // Names a loop's index, and gives `for (...)`.
  std::string LoopHead(const Loop& loop);
  // Say how something is written.
  void Spell(const BufferRef& buffer, std::string text) { buffers_[buffer] = std::move(text); }
  void SpellIndex(VarId var, Code code) { indices_[var] = std::move(code); }
  // Lets these of a lookup's indices be written, until another lookup is.
  void SpellPositions(const ExprNode& lookup, std::span<const Size> indices);
  // A buffer's identifier. A table gets one when it is first asked for.
  const std::string& NameOf(const BufferRef& buffer);

  const std::vector<std::string>& argument_names() const { return argument_names_; }
  // Whether the code so far mentions this argument.
  bool IsUsed(size_t argument) const { return used_.contains(argument_names_[argument]); }
  // The definitions of the tables used so far, each starting with `qualifiers`.
  std::string Tables(absl::string_view qualifiers) const;
  Helpers& helpers() { return helpers_; }
  // Fails if a size was too large to write.
  const absl::Status& status() const { return status_; }

 protected:
  virtual void PrintStmt(const Stmt& stmt);
  virtual void PrintLoop(const Stmt& stmt);
  // What stands between the braces of a loop.
  virtual void PrintLoopBody(const Stmt& loop) { Print(loop.body); }
  // By default every buffer is a local, so its size must be constant.
  virtual void PrintDeclare(const Stmt& stmt);
  // The library's function for kAbs, kFloor, kRound or an op that IsLibraryCall.
  virtual std::string LibraryFunction(Op op, Scalar type);
  // The function that converts an f32 to or from the bits of an f16 or a bf16.
  virtual std::string HalfFunction(Scalar from, Scalar to);
  // The type of loop indices, and the function on it for one of min, max, ceil_div, floor_div and
  // floor_mod.
  virtual std::string IndexType() const { return "int64_t"; }
  virtual std::string SizeFunction(const std::string& name);
  // A faster way to write `dividend / divisor` or its remainder, if the target has one.
  virtual std::optional<Code> Divide(Rounding /*rounding*/, bool /*remainder*/,
                                     const Code& /*dividend*/, const Size& /*divisor*/) {
    return std::nullopt;
  }

  // Names a buffer of constant size, and gives `float tile[64]`. `outer` are further dimensions.
  std::string Declarator(const BufferRef& buffer, absl::string_view outer = "");
  // `sum + size`, term by term.
  Code Plus(Code sum, const Size& size);
  // Notes, until the current braces close, that `size` has a name.
  void Remember(Size size, std::string name) {
    remembered_.emplace_back(std::move(size), std::move(name));
  }
  const std::string* Remembered(const Size& size) const;

  const Function& function() const { return function_; }

 private:
  void PrintElse(const Block& block);

  Code Factor(const Atom& atom);
  Code Sum(std::span<const Monomial> terms);

  Code Conversion(const ExprNode& cast);
  Code Compare(const ExprNode& node);
  Code Arithmetic(const ExprNode& node);

  const Function& function_;
  NameTable names_;
  Helpers helpers_;
  std::vector<std::string> argument_names_;
  absl::flat_hash_map<std::string, std::string> sizes_;
  absl::flat_hash_map<BufferRef, std::string> buffers_;
  absl::flat_hash_map<VarId, Code> indices_;
  std::vector<Code> positions_;
  absl::flat_hash_set<std::string> used_;
  std::vector<BufferRef> tables_;

  std::vector<std::pair<Size, std::string>> remembered_;
  std::string text_;
  int depth_ = 1;
  absl::Status status_;
};

}  // namespace sketchsat::ir
