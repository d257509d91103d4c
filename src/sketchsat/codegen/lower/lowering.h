#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "sketchsat/codegen/ir/lookups.h"
#include "sketchsat/codegen/lower/place.h"
#include "sketchsat/codegen/lower/updates.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat::ir {

// Taller expressions are cut with a named value, for people and for compilers.
inline constexpr int kMaxHeight = 12;

// Write puts a term in a place, Evaluate gives the scalars of a term without arrays, and Locate
// finds a term that is to be read. All three append to the current block.
class Lowering {
 public:
  Lowering(const Term& term, Function& function);

 private:
  using Role = Buffer::Role;
  using Values = std::vector<Expr>;

  struct Binding {
    Place place;
    bool changes = false;  // an accumulator's elements do
  };

  // Statements, in body.cc.

  void Emit(Stmt stmt);
  Block Collect(absl::FunctionRef<void()> fill);
  void EmitIf(const Expr& condition, absl::FunctionRef<void()> fill);
  // `size` in the current steps of the unrolled folds, and of the picks by a size.
  Size Current(Size size) const;
  void EmitLoop(const Node& term, LoopInfo info, VarId var, absl::FunctionRef<void()> fill);
  // Declares a buffer like `model` for each leaf of `type`.
  Place Allocate(const Type& type, Buffer model);
  // All the values are computed before any is stored.
  void Assign(Values values, const Place& place);
  void Write(const Term& term, Place place);
  void WriteScalars(const Term& term, const Place& place);
  // A step that some elements skip becomes a guard, and so in the end a shorter loop.
  bool WriteUnderGuard(const Node& choice, const Place& place);
  void CopyLeaf(std::span<const Size> shape, const Cell& from, const Cell& to);
  void Copy(const Type& type, const Place& from, const Place& to);
  void EmitAll(Block block);

  // Names and scalars, in values.cc.

  Expr Name(Expr value, const std::string& name);
  // Binds scalars. They stay expressions, unless that would repeat work or `stores_follow` that
  // could change what they read.
  void BindValues(const Node& lambda, Values values, bool stores_follow);
  void Bind(const Node& let);
  Place Materialize(const Term& term, std::string name);
  Place Table(const Term& term);
  Place Locate(const Term& term);
  Values Evaluate(const Term& term);
  Expr CutIfTall(const Expr& value);
  Values EvaluateIf(const Node& term);
  Position PositionOf(const Node& pick);
  Values EvaluatePick(const Node& pick);
  // Combines partial results by halves, which is far shorter a chain than one after the other.
  Expr EvaluateByHalves(const Node& fold);
  Values EvaluateUnrolled(const Node& fold);
  Values EvaluateFold(const Node& fold);

  // Arrays that change, in accumulators.cc.

  // Copies by loops like the maps that compute `model`, except those whose limits mention
  // `hidden`, the indices of the folds passed on the way.
  void CopyLike(const Term& model, Place from, Place to, std::vector<VarId> hidden);
  void CopyState(const Node& fold, Place from, Place to);
  void EmitSteps(
      const Node& fold, Place from, const Place& to, absl::FunctionRef<void()> after_step = [] {});
  // Lets `write` carry out a plan.
  void Following(const StepPlan& plan, absl::FunctionRef<void()> write);
  void WriteFold(const Term& written, const Place& place);
  // Writes the array that `update` is to change, and gives the code for that. It is none if the
  // array lies there already.
  Block StartOfUpdate(const Term& array, const Place& place, const Span& update);
  void WriteUpdate(const Node& update, const Place& place);
  // Makes the value of a let where those of its bases lie that are `taken`.
  void BindOver(const Node& let, const std::vector<bool>& taken);
  // Makes an array where the result is to be, if updates or scans turn the one into the other.
  bool WriteLetInPlace(const Term& let, const Place& place);
  // Makes the arrays of a let where the result is to have them, if that only takes them apart.
  bool WriteLetInParts(const Term& let, const Place& place);
  // Whether `term` reads a variable that lies in one of the buffers of `place`.
  bool ReadsFrom(const Term& term, const Place& place) const;
  void FoldLocally(const Node& fold, std::span<const Update> updates, const Place& place);
  void FoldInPlace(const Node& fold, const StepPlan& plan, const Place& place);
  // The steps write to the two halves of a buffer by turns. Gives where the result then lies.
  Place FoldByTurns(const Node& fold, std::span<const Update> updates, const StepPlan& plan,
                    const Place& place);
  // Likewise for a term that is only to be read, if it is a fold that would go by turns. Its result
  // then needs no buffer of its own.
  std::optional<Place> FoldAside(const Term& fold);
  // The steps write to the place itself and to a spare buffer by turns, each by code of its own.
  // The start goes to whichever of the two makes the last step write to the place.
  void FoldBackAndForth(const Node& fold, const StepPlan& plan, const Place& place);

  // Calls of externs, in calls.cc.

  // An array as an extern takes it.
  struct Rows {
    Expr first;
    Expr last;
    std::vector<Size> strides;
  };
  // Nothing if the cell does not lie so. Else `margins` gets what that needs of the sizes.
  std::optional<Rows> RowsOf(const Cell& cell, std::span<const Size> shape,
                             std::vector<Size>& margins) const;
  // Where the operand of a call lies, if it is only read.
  Cell CellOf(const Term& operand);
  void WriteCall(const Term& call, const Place& place);

  Fresh fresh_;
  absl::flat_hash_set<const Node*> repeated_;
  std::vector<Term> kept_;  // terms made on the way, to whose nodes that set points
  Block* block_;
  std::vector<Span>& copying_updates_;
  absl::flat_hash_map<std::string, Place> inputs_;
  BufferMap strided_;  // the arguments as they will be once they have their strides
  absl::flat_hash_map<VarId, Binding> variables_;
  std::vector<std::pair<Term, Place>> tables_;
  std::vector<std::pair<VarId, Size>> unrolled_;
  std::vector<const Node*> loops_;  // around the code in hand, outermost first
  Takeovers takeovers_;             // of the innermost plan
  int branches_ = 0;                // how many branches of scalar `if`s are being evaluated
  VarId lane_ = -1;                 // the index of the innermost vector loop around
  bool doubling_ = false;           // whether this code is being written twice
};

}  // namespace sketchsat::ir
