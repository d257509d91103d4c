// The verifier of the loop IR objects to each way in which a pass could break it.

#include "sketchsat/codegen/ir/verify.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "sketchsat/codegen/lower/lower.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/lang/verifying.h"

namespace sketchsat::ir {
namespace {

using ::testing::HasSubstr;

class LoopVerifier : public ::testing::Test {
 protected:
  // What the verifier says of a function of `out`, `n` and `xs` with this body.
  std::string Verdict(Block body) {
    function_.body = std::move(body);
    function_.next_var = 2;
    return Verify(function_).ToString();
  }

  Stmt OverN(Block body) const { return For({.var = 0, .end = n_, .trips = n_}, std::move(body)); }
  std::string VerdictOnValue(Expr value) {
    return Verdict({OverN({Store(out_, {i_}, std::move(value))})});
  }
  std::string VerdictOnLoop(Loop loop) { return Verdict({For(std::move(loop), {})}); }

  Function function_ =
      Lower(LoadProgram({"f.rise", "def f[n](xs: [n]f32) = xs"}).value(), {}).value();
  BufferRef out_ = function_.arguments[0];
  BufferRef xs_ = function_.arguments[2];
  BufferRef sum_ = MakeBuffer({.role = Buffer::Role::kAccumulator, .name = "sum"});
  Size n_ = Size::Name("n");
  Size i_ = Size::Index(0);
  Expr x_ = Load(xs_, {i_});
  Expr one_ = Literal(Scalar::kF32, 1, 0);
};

TEST_F(LoopVerifier, ChecksTheScopesOfBuffers) {
  const Stmt start = Store(sum_, {}, one_);
  EXPECT_EQ(Verdict({Declare(sum_), OverN({start})}), "OK");
  EXPECT_THAT(Verdict({start, Declare(sum_)}), HasSubstr("'sum' is out of scope"));
  EXPECT_THAT(Verdict({OverN({Declare(sum_)}), start}), HasSubstr("'sum' is out of scope"));
  EXPECT_THAT(Verdict({OverN({Declare(sum_)}), Declare(sum_)}), HasSubstr("declared twice"));
  const BufferRef value = MakeBuffer({.role = Buffer::Role::kValue});
  EXPECT_THAT(Verdict({Declare(value, Load(value))}), HasSubstr("out of scope"));
  EXPECT_THAT(Verdict({Declare(value)}), HasSubstr("missing"));
  EXPECT_THAT(Verdict({Declare(sum_, one_)}), HasSubstr("can change"));
}

TEST_F(LoopVerifier, ChecksTheScopesOfSizes) {
  EXPECT_THAT(Verdict({OverN({}), Store(out_, {i_}, one_)}), HasSubstr("out of scope"));
  EXPECT_THAT(VerdictOnValue(Load(xs_, {Size::Name("m")})), HasSubstr("m is out of scope"));
  EXPECT_THAT(Verdict({OverN({Declare(MakeBuffer({.shape = {i_}}))})}), HasSubstr("out of scope"));
  EXPECT_THAT(VerdictOnLoop({.var = 0, .end = i_, .trips = n_}), HasSubstr("out of scope"));
}

TEST_F(LoopVerifier, ChecksAccessesAndTypes) {
  const Expr index = SizeValue(i_);
  EXPECT_EQ(VerdictOnValue(Operation(Op::kAdd, Scalar::kF32, {x_, one_})), "OK");
  EXPECT_THAT(VerdictOnValue(Load(xs_, {i_, i_})), HasSubstr("another rank"));
  EXPECT_THAT(VerdictOnValue(index), HasSubstr("another type"));
  EXPECT_THAT(VerdictOnValue(Operation(Op::kAdd, Scalar::kF32, {x_, index})), HasSubstr("types"));
  EXPECT_THAT(VerdictOnValue(Operation(Op::kLt, Scalar::kF32, {x_, one_})), HasSubstr("types"));
  EXPECT_THAT(VerdictOnValue(Operation(Op::kIf, Scalar::kF32, {x_, x_, one_})), HasSubstr("types"));
  EXPECT_THAT(VerdictOnValue(Operation(Op::kAdd, Scalar::kF32, {x_})), HasSubstr("operands"));
  EXPECT_THAT(Verdict({OverN({Store(xs_, {i_}, one_)})}), HasSubstr("read-only"));
  EXPECT_THAT(Verdict({If(one_, {})}), HasSubstr("no bool"));
}

TEST_F(LoopVerifier, ChecksLoops) {
  EXPECT_EQ(Verdict({OverN({}), OverN({})}), "OK");
  EXPECT_THAT(Verdict({OverN({OverN({})})}), HasSubstr("one around it"));
  EXPECT_THAT(VerdictOnLoop({.var = 2}), HasSubstr("not handed out"));
  EXPECT_THAT(VerdictOnLoop({.begin = -1}), HasSubstr("below 0"));
  EXPECT_THAT(VerdictOnLoop({.end = n_ + 1, .trips = n_}), HasSubstr("past its trips"));
  EXPECT_THAT(VerdictOnLoop({.info = {.kind = LoopKind::kPar}, .ordered = true}),
              HasSubstr("side by side"));
  Stmt with_else = OverN({});
  with_else.otherwise = {Declare(sum_)};
  EXPECT_THAT(Verdict({with_else}), HasSubstr("another kind"));
}

TEST_F(LoopVerifier, NamesThePassThatIsAtFault) {
  if (!Verifying()) GTEST_SKIP() << "set SKETCHSAT_VERIFY, as ctest does";
  const auto drop_loop = [](Function& function) { function.body = Block(function.body[0].body); };
  const absl::Status status = RunPasses(function_, {{"Simplify", Simplify}, {"Drop", drop_loop}});
  EXPECT_TRUE(absl::IsInternal(status));
  EXPECT_THAT(status.ToString(), HasSubstr("after Drop"));
}

}  // namespace
}  // namespace sketchsat::ir
