#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/runtime/kernel.h"
#include "sketchsat/runtime/reference.h"
#include "sketchsat/runtime/tune.h"
#include "sketchsat/runtime/work.h"

namespace sketchsat {
namespace {

using ::testing::HasSubstr;

constexpr char kRowSums[] = "def f[m, n](a: [m][n]f32) = a |> map(reduce(add, 0.0))";

Program Load(const std::string& text) { return LoadProgram({"test.rise", text}).value(); }
std::string Message(const absl::Status& status) { return std::string(status.message()); }

// Runs C with this body in place of the code for kRowSums.
absl::Status RunBody(const std::string& body, double time_limit = 60) {
  const Program program = Load(kRowSums);
  KernelCode code = CCode(program).value();
  code.text = absl::StrCat("#include <stdint.h>\nint ", kKernelName,
                           "(float *out, int64_t m, int64_t n, const float *a) {", body, "}");
  const CompiledKernel kernel = CompiledKernel::Compile(code, {"gcc"}).value();
  const Arguments arguments = RandomInputs(program, {{"m", 3}, {"n", 2}}, 1).value();
  return kernel.Run(arguments, {.process = {.time_limit = time_limit}}).status();
}

TEST(Kernel, TurnsMisbehaviourIntoAStatus) {
  EXPECT_TRUE(RunBody("out[m - 1] = 0; return 0;").ok());
  EXPECT_THAT(Message(RunBody("out[m] = 0; return 0;")), HasSubstr("outside its result"));
  EXPECT_THAT(Message(RunBody("__builtin_exit(0);")), HasSubstr("without handing back"));
  EXPECT_TRUE(absl::IsInvalidArgument(RunBody("return 1;")));
  EXPECT_TRUE(absl::IsResourceExhausted(RunBody("return 2;")));
  EXPECT_TRUE(absl::IsDeadlineExceeded(RunBody("for (;;) {}", /*time_limit=*/0.05)));
}

TEST(Reference, AllowsRoundingAndNoMore) {
  const Program program = Load(kRowSums);
  const Arguments arguments = RandomInputs(program, {{"m", 5}, {"n", 100}}, 1).value();
  const Tensors right = Interpret(program.body, arguments).value();
  Reference reference = Reference::Compute(program, arguments).value();
  const auto check_scaled = [&](double factor) {
    Tensors results = right;
    results[0].SetReal(3, factor * right[0].Real(3));
    return reference.Check(results).status();
  };
  EXPECT_TRUE(check_scaled(1 + 1e-6).ok());
  EXPECT_THAT(Message(check_scaled(1.01)), HasSubstr("out[3]"));
  EXPECT_FALSE(check_scaled(NAN).ok());
}

TEST(Reference, SamplesTheEndsOfALargeResult) {
  const Program program = Load(
      R"(def f[n](a: [n]i32) = generate(n, \i -> generate(n, \j -> reduce(add, a[i] + a[j], a))))");
  constexpr int64_t kSide = 400;
  const Arguments arguments = RandomInputs(program, {{"n", kSide}}, 1).value();
  const CompiledKernel kernel = CompiledKernel::Compile(CCode(program).value(), {"gcc"}).value();
  Tensors results = kernel.Run(arguments).value().results;
  Reference reference = Reference::Compute(program, arguments).value();
  EXPECT_LT(reference.Check(results).value().compared, kSide * kSide);
  // The last column but one, as a wrong partial tile would leave it.
  for (int64_t row = 0; row < kSide; ++row) results[0].SetInteger(row * kSide + kSide - 2, 12345);
  EXPECT_FALSE(reference.Check(results).ok());
}

TEST(Work, CountsFloatOperations) {
  EXPECT_EQ(CountWork(Load(kRowSums), {{"m", 5}, {"n", 7}}).float_operations, 35);
}

// A bowl with its lowest point at (3, 5, 2), and a failure wherever c is 7.
absl::StatusOr<Measurement> Bowl(const SizeValues& values) {
  if (values.at("c") == 7) return absl::FailedPreconditionError("crashed");
  return Measurement{1 + std::hypot(values.at("a") - 3, values.at("b") - 5, values.at("c") - 2)};
}

const std::vector<Knob> kKnobs = {{"a", {8, 1, 2, 3, 4, 5, 6, 7}},
                                  {"b", {1, 2, 3, 4, 5, 6, 7, 8}},
                                  {"c", {7, 1, 2, 3, 4, 5, 6, 8}}};
const SizeValues kLowest = {{"a", 3}, {"b", 5}, {"c", 2}};

TEST(Tune, ClimbsQuicklyAndInTimeTriesEachChoiceOnce) {
  std::vector<SizeValues> order;
  const Tuning tuning = Tune(kKnobs, [&](const SizeValues& values, bool thorough) {
    if (!thorough) order.push_back(values);
    return Bowl(values);
  });
  EXPECT_EQ(order.size(), 512);
  EXPECT_EQ(std::set(order.begin(), order.end()).size(), 512);
  EXPECT_LT(std::ranges::find(order, kLowest) - order.begin(), 512 / 10);
  EXPECT_EQ(tuning.trials.front().values, kLowest);
  EXPECT_FALSE(tuning.trials.back().outcome.ok());
}

TEST(Tune, ALeaderThatFailsItsSecondTimingIsNotChosen) {
  const Tuning tuning = Tune(kKnobs, [](const SizeValues& values, bool thorough) {
    return thorough && values == kLowest ? absl::FailedPreconditionError("a race") : Bowl(values);
  });
  EXPECT_NE(tuning.trials.front().values, kLowest);
}

TEST(Tune, KeepsWhatItHasWhenCancelled) {
  int calls = 0;
  const Tuning tuning = Tune(kKnobs, [&](const SizeValues& values, bool) {
    return ++calls > 5 ? absl::CancelledError("interrupted") : Bowl(values);
  });
  EXPECT_TRUE(absl::IsCancelled(tuning.status));
  EXPECT_EQ(tuning.trials.size(), 5);
  EXPECT_EQ(calls, 6);
}

}  // namespace
}  // namespace sketchsat
