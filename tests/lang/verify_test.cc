#include "sketchsat/lang/verify.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form.h"
#include "tests/lang/loading.h"
#include "tests/random/random_program.h"

namespace sketchsat {
namespace {

using testing::HasSubstr;

// `term` with the head or the arguments of its first node with this op changed, and nothing mended.
Term Damaged(const Term& term, Op op, absl::FunctionRef<void(Node&)> damage) {
  bool done = false;
  const std::function<Term(const Term&)> visit = [&](const Term& part) {
    if (done || part->op != op) return MapArgs(part, visit);
    done = true;
    Node node = *part;
    damage(node);
    return MakeTerm(node, node.args);
  };
  return visit(term);
}

TEST(Verifier, ObjectsToEachKindOfBrokenTerm) {
  const Term sound =
      Load(
          "def main[n](xs: [n]f32, g: [n][n]f32) = let s = sqrt(xs[0]) in\n"
          "  (generate(n, \\i -> fold(n, s, \\j acc -> if j < i then acc + g[i][j] else acc)),\n"
          "   zip(xs, xs) |> map(fst) |> padCst(1, 1, 0.0) |> reduce(add, 0.0))")
          .body;
  const auto expect = [&](Op op, const char* fault, absl::FunctionRef<void(Node&)> damage) {
    const absl::Status status = Verify(Damaged(sound, op, damage));
    EXPECT_EQ(status.code(), absl::StatusCode::kInternal) << fault;
    EXPECT_THAT(std::string(status.message()), HasSubstr(fault));
  };
  const Term integer = MakeInteger(Scalar::kI32, 1);
  const auto loop_over = [](VarId index, const Term& body) {
    return MakeLoop(WholeLoop(Op::kGenerate, 4), index, body);
  };
  expect(Op::kVar, "fold > variable: nothing binds it", [](Node& x) { x.var = 999; });
  expect(Op::kVar, "its type is f64, but must be f32", [](Node& x) { x.type = Scalar::kF64; });
  expect(Op::kAt, "no loop around it", [](Node& x) { x.sizes[0] = Size::Index(999); });
  expect(Op::kSize, "no loop around", [&](Node& x) { x.sizes[0] = Size::Index(sound->bound()); });
  expect(Op::kGenerate, "has its number",
         [&](Node& x) { x = *loop_over(sound->bound(), integer); });
  expect(Op::kGenerate, "must be used as a size",
         [&](Node& x) { x = *loop_over(999, MakeVar(999, Scalar::kI64)); });
  expect(Op::kGenerate, "a length depends on a loop index", [&](Node& x) {
    x = *loop_over(998, MakeLoop(WholeLoop(Op::kGenerate, Size::Index(998)), 999, integer));
  });
  expect(Op::kGenerate, "but must be [ceil(n/2)]f32", [](Node& x) { x.sizes[1] = 2; });
  expect(Op::kGenerate, "cannot have the types", [](Node& x) { x.axis = 1; });
  expect(Op::kGenerate, "cannot have the types", [](Node& x) { x.op = Op::kTiles; });
  expect(Op::kGenerate, "a lambda must stand here", [&](Node& x) { x.args[0] = integer; });
  expect(Op::kFold, "this axis", [](Node& x) { x.axis = 1; });
  expect(Op::kFold, "number of sizes", [](Node& x) { x.sizes.pop_back(); });
  expect(Op::kAdd, "number of arguments", [](Node& x) { x.args.pop_back(); });
  expect(Op::kAdd, "but must be f32", [](Node& x) { x.type = Scalar::kI32; });
  expect(Op::kAdd, "cannot have the types", [](Node& x) { x.op = Op::kRem; });
  expect(Op::kAdd, "mark of a let", [](Node& x) { x.binds_operand = true; });
  expect(Op::kLet, "marks of a loop", [](Node& x) { x.loop.associative = true; });
  expect(Op::kInput, "holes", [](Node& x) { x.op = Op::kHole; });
  expect(Op::kInput, "unknown", [](Node& x) { x.type = Type::Unknown(1); });
  expect(Op::kInput, "but must be [3]f32", [](Node& x) { x.type = Type::Array(3, Scalar::kF32); });
  for (const Op op : {Op::kLet, Op::kSqrt, Op::kAdd, Op::kIf, Op::kFold, Op::kAt, Op::kZip,
                      Op::kFst, Op::kPadCst}) {
    expect(op, "cannot have the types", [&](Node& x) { x.args.front() = integer; });
  }
  for (const Op op : {Op::kMap, Op::kReduce, Op::kIf}) {
    expect(op, "cannot have the types", [&](Node& x) { x.args.back() = integer; });
  }
}

TEST(Verifier, ObjectsToWhatIndexFormLacks) {
  for (const auto& [body, fault] : {std::pair{"map(neg, xs)", "only loops over indices"},
                                    {"take(2, xs)", "no such view"},
                                    {"generate(4, \\i -> xs[i] + 1)[2]", "only by paths"},
                                    {"toMem(xs)", "the value of a let"}}) {
    const Term term = Load(std::string("def main(xs: [4]f32) = ") + body).body;
    EXPECT_THAT(std::string(VerifyIndexForm(term).message()), HasSubstr(fault));
    EXPECT_EQ(VerifyIndexForm(ToIndexForm(term)), absl::OkStatus());
  }
}

TEST(Verifier, AcceptsRandomProgramsAndTheirIndexForms) {
  constexpr int kPrograms = 400;
  int loaded = 0;
  for (int seed = 0; seed < kPrograms; ++seed) {
    std::mt19937 random(seed);
    std::vector<uint8_t> bytes(700);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
    Choices choices(bytes);
    const std::string text = RandomProgram(choices);
    const absl::StatusOr<Program> program = LoadProgram({"drawn.rise", text});
    if (!program.ok()) continue;
    ++loaded;
    ASSERT_EQ(Verify(program->body), absl::OkStatus()) << text;
    const Term indexed = ToIndexForm(program->body);
    for (const Term& form : {ToUnfusedIndexForm(program->body), indexed, FuseArrays(indexed)}) {
      ASSERT_EQ(VerifyIndexForm(form), absl::OkStatus()) << text;
    }
  }
  EXPECT_GT(loaded, kPrograms * 9 / 10);
}

}  // namespace
}  // namespace sketchsat
