#include "sketchsat/codegen/c/print_c.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/codegen/c/divisors.h"
#include "sketchsat/codegen/c/entry.h"
#include "sketchsat/codegen/c/externs.h"
#include "sketchsat/codegen/c/guarded_loops.h"
#include "sketchsat/codegen/c/heap.h"
#include "sketchsat/codegen/c/in_place.h"
#include "sketchsat/codegen/c/lane_scan.h"
#include "sketchsat/codegen/c/rows.h"
#include "sketchsat/codegen/c/threads.h"
#include "sketchsat/codegen/c/vector_helpers.h"
#include "sketchsat/codegen/c/vector_loop.h"
#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/print/printer.h"
#include "sketchsat/cost/any_machine.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir {
namespace {

// How far a loop is unrolled whose trips are not known, or are too many.
constexpr int64_t kPartialUnrolling = 4;

constexpr absl::string_view kFinishStreams = R"(static inline void finish_streams(void) {
#ifdef __SSE2__
  __builtin_ia32_sfence();
#endif
})";

constexpr absl::string_view kPartlyFilled = R"(#ifndef __clang__
// gcc cannot always see that what is read of an array is what was written.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif)";

// Neither compiler can be told reliably to take these flags back for one file. gcc names the parts
// in macros, or before version 12 only disclaims IEC 559. clang does neither, but objects to the
// pragma under any of them.
constexpr absl::string_view kRefuseFastMath =
    R"(#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || \
    defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__) || \
    (defined(__GCC_IEC_559) && !__GCC_IEC_559 && defined(__LP64__) && !defined(__STRICT_ANSI__))
#error "-ffast-math and its parts would change the results: add -fno-fast-math for this file"
#elif defined(__clang__) && defined(__x86_64__)
#pragma float_control(except, on, push)  // If this is an error, add -fno-fast-math for this file.
#pragma float_control(pop)
#elif defined(__clang__)
#pragma clang fp reassociate(off)
#endif

)";

// The buffers that a partial tile fills only in part.
absl::flat_hash_set<const Buffer*> PartlyWritten(const Block& body) {
  absl::flat_hash_set<const Buffer*> buffers;
  ForEachStmt(body, [&](const Stmt& stmt) {
    if (stmt.loop.end == stmt.loop.trips) return;
    ForEachAccess(stmt.body, [&](const Access& access) {
      if (access.writes && Mentions(access.indices, stmt.loop.var)) {
        buffers.insert(access.buffer.get());
      }
    });
  });
  return buffers;
}

bool ReadsAccumulator(const Stmt& stmt) {
  return stmt.value && AnyNode(stmt.value, [](const ExprNode& node) {
           return node.buffer && node.buffer->role == Buffer::Role::kAccumulator;
         });
}

bool WritesAccumulator(const Stmt& stmt) {
  return stmt.is(Stmt::Kind::kStore) && stmt.buffer->role == Buffer::Role::kAccumulator;
}

// Whether an unrolled loop is around a partial tile that gains little from registers: it has no
// accumulator, or goes lane by lane to update one. Its copies would take long to compile.
bool IsNotWorthUnrolling(const Stmt& loop) {
  const bool reads = AnyStmt(loop.body, ReadsAccumulator);
  const bool writes = AnyStmt(loop.body, WritesAccumulator);
  return AnyStmt(loop.body, [&](const Stmt& inner) {
    if (!inner.is_loop(LoopKind::kVec)) return false;
    const bool partial = !inner.loop.end.constant();
    if (reads || writes) return reads && writes && partial && !KeepsToVectors(inner);
    return partial || !loop.loop.end.constant();
  });
}

class CPrinter : public Printer {
 public:
  explicit CPrinter(const Function& function)
      : Printer(function),
        heap_(PlanHeap(function)),
        vectors_{WidestVectorElement(function.body), FindStreams(function)} {}

  std::string Body() {
    const auto tests_vectors = [](const Stmt& stmt) {
      return stmt.is(Stmt::Kind::kIf) && AnyNode(stmt.value, [](const ExprNode& node) {
               return node.op == Op::kSize && HasAtom(node.indices[0], Atom::Kind::kParam);
             });
    };
    // The only param is the size of the vectors: see schedule/fit.h.
    if (AnyStmt(function().body, tests_vectors)) UseVectorBytes(helpers());
    const std::string body = Capture([&] {
      PrintChecks();
      Allocate();
      TestResultSizes();
      const std::string loops = Capture([&] { Print(function().body); });
      divisors_.PrintDeclarations();
      Append(loops);
      FinishStreams(function().body);
      Free();
      Line("return 0;");
    });
    return Capture([&] {
      for (size_t i = 0; i < argument_names().size(); ++i) {
        if (!IsUsed(i)) Line(absl::StrCat("(void)", argument_names()[i], ";"));
      }
      Append(body);
    });
  }

 private:
  void TestResultSizes() {
    for (const BufferRef& buffer : function().arguments) {
      if (!vectors_.streams.writes.contains(buffer)) continue;
      const std::string name = vectors_.is_large[buffer] = AddName(NameOf(buffer) + "_is_large");
      Line(absl::StrCat("const bool ", name, " = ", Bytes(*buffer).text,
                        " >= ", function().machine.l2_bytes + function().machine.l3_bytes, ";"));
    }
  }

  // Other threads see a store that went past the caches only after a fence.
  void FinishStreams(std::span<const Stmt> block) {
    const auto streams = [&](const Stmt& stmt) {
      return vectors_.streams.writes.contains(stmt.buffer);
    };
    if (!AnyStmt(block, streams)) return;
    Line(helpers().Use("finish_streams", kFinishStreams) + "();");
  }

  void Allocate() {
    std::vector<std::string> failures;
    for (const auto& [buffer, per_thread] : heap_.allocations) {
      Code bytes = Bytes(*buffer);
      if (per_thread) {
        UseThreads(helpers());
        bytes = Infix({"omp_get_max_threads()"}, "*",
                      Infix(bytes, "+", {absl::StrCat(kAnyMachine.cache_line_bytes)}));
      }
      const std::string hint = buffer->name.empty() ? "buffer" : buffer->name;
      allocations_.push_back(AddName(per_thread ? hint + "_all" : hint));
      UseNewArray(helpers());
      Line(absl::StrCat(CType(buffer->scalar), " *", per_thread ? "" : "restrict ",
                        allocations_.back(), " = new_array(", bytes.text, ");"));
      failures.push_back("!" + allocations_.back());
    }
    if (failures.size() == 1) Line(absl::StrCat("if (", failures[0], ") return 2;"));
    if (failures.size() <= 1) return;
    Braces(absl::StrCat("if (", absl::StrJoin(failures, " || "), ")"), [&] {
      Free();
      Line("return 2;");
    });
  }

  void Free() {
    for (const std::string& name : allocations_) Line(absl::StrCat("free(", name, ");"));
  }

  void PrintDeclare(const Stmt& stmt) override {
    const Buffer& buffer = *stmt.buffer;
    const auto allocation = heap_.allocation_of.find(stmt.buffer);
    // Vector code reads all of a local accumulator, so the rest of it starts as zeros.
    const bool cleared = partly_written_.contains(&buffer) &&
                         buffer.role == Buffer::Role::kAccumulator &&
                         allocation == heap_.allocation_of.end();
    if (!buffer.shape.empty() && !cleared) {
      helpers().Use("uninitialized", kPartlyFilled);
    }
    if (buffer.shape.empty()) {
      Printer::PrintDeclare(stmt);
    } else if (allocation == heap_.allocation_of.end()) {
      Line(absl::StrCat("_Alignas(", kAnyMachine.cache_line_bytes, ") ", Declarator(stmt.buffer),
                        cleared ? " = {0};" : ";"));
    } else if (heap_.allocations[allocation->second].per_thread) {
      const int line = kAnyMachine.cache_line_bytes / ScalarBytes(buffer.scalar);
      const Code offset = Infix({"omp_get_thread_num()"}, "*",
                                Cast("int64_t", Index(CeilDiv(buffer.length(), line) * line)));
      Line(absl::StrCat(CType(buffer.scalar), " *restrict ", NameBuffer(stmt.buffer), " = ",
                        allocations_[allocation->second], " + ", offset.text, ";"));
    } else {
      Spell(stmt.buffer, allocations_[allocation->second]);
    }
  }

  std::optional<Code> Divide(Rounding rounding, bool remainder, const Code& dividend,
                             const Size& divisor) override {
    return divisors_.Divide(rounding, remainder, dividend, divisor);
  }

  void NameRows(const Stmt& loop) {
    for (const Row& row : FixedRows(loop)) {
      const Size start = row.buffer->Offset(row.indices);
      if (start.overflowed() || Remembered(start) != nullptr) continue;
      const Code offset = Offset(*row.buffer, row.indices);
      if (offset.level == Code::kAtom) continue;
      const std::string name = AddName("row");
      Line(absl::StrCat("const int64_t ", name, " = ", offset.text, ";"));
      Remember(start, name);
    }
  }

  Code Offset(const Buffer& buffer, std::span<const Size> indices) override {
    std::vector<Size> row(indices.begin(), indices.end());
    row.back() = 0;
    const std::string* name = row.size() > 1 ? Remembered(buffer.Offset(row)) : nullptr;
    return name == nullptr ? Printer::Offset(buffer, indices) : Plus({*name}, indices.back());
  }

  // In place, a copy of the input to the result is skipped.
  void PrintStmt(const Stmt& stmt) override {
    if (stmt.is(Stmt::Kind::kCall)) return PrintCall(stmt, *this);
    const bool may_skip = stmt.is(Stmt::Kind::kLoop) && !parallel_ && !copying_;
    const BufferRef input = may_skip ? CopiedToAlias(stmt) : nullptr;
    if (!input) return Printer::PrintStmt(stmt);
    const BufferRef& result = *std::ranges::find_if(
        function().arguments, [&](const BufferRef& x) { return x.get() == input->alias; });
    copying_ = true;
    Braces(absl::StrCat("if (", NameOf(input), " != ", NameOf(result), ")"),
           [&] { Printer::PrintStmt(stmt); });
    copying_ = false;
  }

  void PrintLoop(const Stmt& stmt) override {
    if (!parallel_ && StartsThreads(stmt, heap_)) {
      parallel_ = true;
      PrintThreaded(stmt, heap_, *this, [&](std::span<const Stmt> run) { FinishStreams(run); });
      parallel_ = false;
      return;
    }
    if (PrintLaneScan(stmt, vectors_, *this)) return;
    const LoopKind kind = stmt.loop.info.kind;
    // Nothing may stand between parallel loops that are collapsed into one.
    if (kind <= LoopKind::kSeq) NameRows(stmt);
    if (kind == LoopKind::kVec) {
      PrintVectorLoop(stmt, vectors_, *this);
    } else if (kind == LoopKind::kUnroll) {
      PrintUnrolled(stmt);
    } else {
      Printer::PrintLoop(stmt);
    }
  }

  void PrintLoopBody(const Stmt& loop) override {
    if (guarded_.contains(&loop)) Line(UseKeepScalar(helpers()) + "();");
    std::vector<const Loop*> outer = vectors_.unrolled;
    if (!loop.is_loop(LoopKind::kUnroll)) {
      vectors_.unrolled.clear();
    } else if (!loop.loop.ordered) {
      vectors_.unrolled.push_back(&loop.loop);
    }
    Print(loop.body);
    vectors_.unrolled = std::move(outer);
    // Told this, the compiler takes the masks of a last tile out of the loops around it.
    const Loop& range = loop.loop;
    if (range.info.kind <= LoopKind::kSeq && !range.begin.constant() &&
        function().facts.ProvesLessEqual(range.end, range.begin + 1)) {
      Line("break;  // there is one step at the most");
    }
  }

  void PrintUnrolled(const Stmt& stmt) {
    if (IsNotWorthUnrolling(stmt)) return Printer::PrintLoop(stmt);
    const Loop& loop = stmt.loop;
    const Size bound = loop.end.constant() ? loop.end : loop.trips;
    const int64_t trips = bound.constant().value_or(kMostCopies + 1);
    const bool whole = trips <= kMostCopies / copies_;
    const int64_t factor = whole ? trips : std::min(kPartialUnrolling, kMostCopies / copies_);
    if (factor > 1) Line(absl::StrCat("#pragma GCC unroll ", factor));
    const int64_t outer = std::exchange(copies_, copies_ * std::max<int64_t>(factor, 1));
    if (whole && loop.end != bound) {
      // Constant trips keep the indices of an accumulator constant.
      const Scope scope(*this);
      const std::string var = NameIndex(loop);
      Braces(
          absl::StrCat("for (int64_t ", var, " = 0; ", var, " < ", Index(bound).text, "; ", var,
                       "++)"),
          [&] {
            Line(absl::StrCat("if (", Infix({var}, ">=", Index(loop.EarlyEnd())).text, ") break;"));
            PrintLoopBody(stmt);
          });
    } else {
      Printer::PrintLoop(stmt);
    }
    copies_ = outer;
  }

  Heap heap_;
  VectorContext vectors_;
  Divisors divisors_{function(), *this};
  std::vector<std::string> allocations_;
  absl::flat_hash_set<const Buffer*> partly_written_ = PartlyWritten(function().body);
  absl::flat_hash_set<const Stmt*> guarded_ = FindGuardedLoops(function());

  int64_t copies_ = 1;
  bool parallel_ = false;
  bool copying_ = false;
};

// Whether the function does more with floats than to move them.
bool ComputesWithFloats(const Function& function) {
  return AnyStmt(function.body, [](const Stmt& stmt) {
    return stmt.value && AnyNode(stmt.value, [](const ExprNode& node) {
             return !node.buffer &&
                    (IsFloat(node.type) || (!node.args.empty() && IsFloat(node.args[0]->type)));
           });
  });
}

std::string Includes(const Function& function, absl::string_view code) {
  bool mathematics = absl::StrContains(code, "INFINITY") || absl::StrContains(code, "NAN");
  ForEachStmt(function.body, [&](const Stmt& stmt) {
    mathematics |= stmt.value && AnyNode(stmt.value, [](const ExprNode& node) {
                     return IsLibraryCall(node.op) || node.op == Op::kAbs ||
                            node.op == Op::kFloor || node.op == Op::kRound;
                   });
  });
  const bool truths = absl::StrContains(code, "bool") || absl::StrContains(code, "true") ||
                      absl::StrContains(code, "false");
  return absl::StrCat(mathematics ? "#include <math.h>\n" : "",
                      truths ? "#include <stdbool.h>\n" : "", "#include <stdint.h>\n",
                      absl::StrContains(code, "new_array") ? "#include <stdlib.h>\n" : "");
}

}  // namespace

absl::StatusOr<std::string> PrintC(const Function& function) {
  CPrinter printer(function);
  const std::string definition = DefineFunction(function, printer.Body(), printer);
  SKETCHSAT_RETURN_IF_ERROR(printer.status());
  SKETCHSAT_ASSIGN_OR_RETURN(const ExternTexts externs, TextsOfExterns(function));
  const std::string code =
      absl::StrCat(Paragraph(printer.helpers().text()), Paragraph(printer.Tables("static const")),
                   externs.declarations, definition);
  return absl::StrCat(
      "// Generated by Sketchsat. Compile with -O3 -march=native -fopenmp, and link with -lm.\n"
      "// With -std=c11, add -ffp-contract=fast, or multiplications and additions will not "
      "fuse.\n\n",
      Includes(function, code), "\n", kNoMaskedEnds,
      ComputesWithFloats(function) ? kRefuseFastMath : "", code, externs.definitions);
}

}  // namespace sketchsat::ir
