// Programs and sketches that each show one thing that the back end does, run on PoCL and Oclgrind.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "sketchsat/codegen/opencl/opencl.h"
#include "sketchsat/runtime/files.h"
#include "sketchsat/runtime/opencl/code.h"
#include "tests/opencl/on_device.h"
#include "tests/search/searching.h"

namespace sketchsat {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// A text, or the name of a file in examples/.
std::string Text(const std::string& text) {
  return text.find(' ') == std::string::npos ? ReadFile("examples/" + text, 1 << 20).value() : text;
}

absl::StatusOr<Optimized> Optimize(const std::string& program, const std::string& sketch) {
  return OptimizeText(Text(program),
                      sketch.empty() ? std::vector<std::string>() : std::vector{Text(sketch)});
}

size_t Count(const std::string& text, const std::string& word) {
  return std::vector<std::string>(absl::StrSplit(text, word)).size() - 1;
}

struct Case {
  std::string name;
  std::string program;
  std::string sketch;
  std::vector<SizeValues> sizes;
  size_t kernels = 1;
  size_t barriers = 0;
  std::vector<std::string> has{};
};

void PrintTo(const Case& test, std::ostream* out) { *out << test.name; }

constexpr char kMatmul[] = "matmul/matmul.rise";

std::vector<Case> Cases() {
  const std::vector<SizeValues> mnk = {{{"m", 67}, {"n", 18}, {"k", 19}},
                                       {{"m", 3}, {"n", 2}, {"k", 0}}};
  const std::vector<SizeValues> mn = {{{"m", 11}, {"n", 37}}, {{"m", 2}, {"n", 0}}};
  return {
      {"Global",
       kMatmul,
       "opencl/global.sketch",
       {{{"m", 9}, {"n", 11}, {"k", 3}}, {{"m", 0}, {"n", 3}, {"k", 3}}}},
      {"Tiled",
       kMatmul,
       "opencl/tiled.sketch",
       mnk,
       1,
       1,
       {"  float acc[TURNS(16, ITEMS1_Y)][TURNS(16, ITEMS1_X)][16]", "#define ITEMS1_X 16\n",
        "local float4", "global float *restrict out"}},
      {"Packed", kMatmul, "opencl/packed.sketch", mnk, 2, 0, {"vload16"}},
      {"Blur",
       "stencil/blur.rise",
       "opencl/blur.sketch",
       {{{"h", 19}, {"w", 35}}},
       1,
       1,
       {"local float bx[160]"}},
      {"PartialSumsMeetInLocalMemory",
       "def f[m, n](x: [m][n]f64) = x |> map(reduce(add, 1.0))",
       "mapWorkGroup(0) m: reduceSeq n/8: mapLocal(0) 8: ?",
       mn,
       1,
       1,
       {"cl_khr_fp64 : enable", "  local double", "if (get_local_id(0) == 0)"}},
      {"BarriersLeaveThePartialRowsOfATile",
       "def f[m, n](x: [m][n+1]i32) = x |> map(\\r -> let d = r |> map(\\v -> v * v) in d |> "
       "slide(2, 1) |> map(\\p -> p[0] - p[1]))",
       "mapWorkGroup(0) m/4: mapLocal(1) 4: map n/8: store local { mapLocal(0) 9: d } mapLocal(0) "
       "8: ?",
       mn,
       1,
       2,
       {"d_all + get_local_id(1) * 9"}},
      {"StepsShareTheirState",
       R"(def f[m, n](x: [m][n+1]i32) = x |> mapWorkGroup(0)(\row ->
            if row[0] > 0
            then generate(3, \t -> t) |> reduceSeq(\s t -> s |> padClamp(1, 0) |> slide(2, 1) |> mapLocal(0)(\p -> p[0] - p[1]), row)
            else row))",
       "",
       mn,
       1,
       2,
       {"CLK_GLOBAL_MEM_FENCE", "get_group_id(0) * (2 * n + 2)"}},
      {"AResultIsSharedAcrossABarrier",
       R"(def f[m, n](x: [m][n+1]i32) = x |> mapWorkGroup(0)(\row ->
            let y = toMem(row |> mapLocal(0)(\v -> v * v)) in
            (y, y |> padClamp(1, 0) |> slide(2, 1) |> mapLocal(0)(\p -> p[0] - p[1]))))",
       "",
       mn,
       1,
       1,
       {"CLK_GLOBAL_MEM_FENCE", "global int *out", "global const int *restrict x"}},
      {"TheHostRunsTheOuterFold",
       R"(def f[m, n](x: [n+1]i32, go: bool) =
            let total = x |> reduce(add, 0) in
            if total > 0 || go
            then generate(m, \t -> t) |> reduceSeq(\s t -> s |> padClamp(1, 0) |> slide(2, 1) |> mapGlobal(0)(\p -> p[0] - p[1] + total + i32(t)), x)
            else x |> mapGlobal(0)(abs))",
       "",
       mn,
       5,
       0,
       {"if (*taken)"}},
      {"ThreeDimensions",
       "stencil/jacobi3d.rise",
       "mapWorkGroup(2) d/2: mapLocal(2) 2: mapWorkGroup(1) h/3: mapLocal(1) 3: mapWorkGroup(0) "
       "w/4: mapLocal(0) 4: ?",
       {{{"d", 3}, {"h", 4}, {"w", 9}}}},
      {"APrivateStoreIsDealtOut",
       kMatmul,
       "mapWorkGroup(0) n/8: reduceSeq k: store private { mapLocal(0) 8: b } map m: mapLocal(0) 8: "
       "?",
       {{{"m", 3}, {"n", 13}, {"k", 4}}},
       1,
       0,
       {"[TURNS(8, ITEMS1_X)][1]"}},
      {"NamesAndVectorsOfEveryWidth",
       R"(def dot[local](kernel: [local](u8, bool), float4: i16, queue: [local]f32, EOF: f32) =
            zip(kernel, queue) |> map(\((get_global_id, half), barrier) ->
              (if half && barrier < EOF then i16(get_global_id) * float4 else -i16(barrier), barrier > 0.0)))",
       "mapGlobal(0) local/31: mapVec 31: ?",
       {{{"local", 70}}},
       1,
       0,
       {"short16", "short8", "short4", "short2", "kernel void dot_1("}},
  };
}

class Kernels : public ::testing::TestWithParam<Case> {};

TEST_P(Kernels, RunOnAnyDevice) {
  const Case& test = GetParam();
  const absl::StatusOr<Optimized> optimized = Optimize(test.program, test.sketch);
  ASSERT_TRUE(optimized.ok()) << optimized.status();
  const absl::StatusOr<std::string> text = EmitOpenCl(optimized->result);
  ASSERT_TRUE(text.ok()) << text.status();
  SCOPED_TRACE(*text);
  EXPECT_EQ(Count(*text, "kernel void"), test.kernels);
  EXPECT_EQ(Count(*text, "barrier(CLK"), test.barriers);
  for (const std::string& part : test.has) EXPECT_NE(Count(*text, part), 0) << part;
  EXPECT_EQ(AgreesOnDevices(optimized->source, OpenClCode(optimized->result).value(), test.sizes,
                            {OnOclgrind(), OnOclgrind(6), OnPocl()}),
            absl::OkStatus());
}

TEST_P(Kernels, RunOnOtherDrivers) {
  if (OnOtherDrivers().empty()) GTEST_SKIP() << "only PoCL is installed; see CONTRIBUTING.md";
  const Optimized optimized = Optimize(GetParam().program, GetParam().sketch).value();
  EXPECT_EQ(AgreesOnDevices(optimized.source, OpenClCode(optimized.result).value(),
                            GetParam().sizes, OnOtherDrivers()),
            absl::OkStatus());
}

INSTANTIATE_TEST_SUITE_P(, Kernels, ::testing::ValuesIn(Cases()),
                         [](const auto& test) { return test.param.name; });

TEST(Accumulators, StayPrivateBeforeAnEpilogue) {
  const Optimized gemm = Optimize("tensor/gemm.rise", "opencl/tiled.sketch").value();
  const std::string text = EmitOpenCl(gemm.result).value();
  EXPECT_EQ(Count(text, "barrier("), 1) << text;
  EXPECT_EQ(Count(text, "workspace"), 0);
}

TEST(Nests, InASourceAreKeptApartAndPlaced) {
  const Optimized apart = Optimize(R"(def f[n](x: [n]f32) =
      let y = x |> map(\u -> x |> mapGlobal(0)(\v -> u + v)) in y |> mapGlobal(0)(reduce(add, 0.0)))",
                                   "")
                              .value();
  EXPECT_EQ(Count(EmitOpenCl(apart.result).value(), "kernel void"), 2);
  const Optimized wrong = Optimize("def f[n](x: [n]f32) =\n  mapLocal(0)(abs, x)", "").value();
  EXPECT_THAT(EmitOpenCl(wrong.result).status().ToString(),
              HasSubstr(".rise:2:3: error: mapLocal"));
}

TEST(Barriers, AreEachMissedByOclgrind) {
  const Optimized tiled = Optimize(kMatmul, "opencl/tiled.sketch").value();
  const KernelCode whole = OpenClCode(tiled.result).value();
  const std::string barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
  for (const size_t at : {whole.text.find(barrier), whole.text.rfind(barrier)}) {
    KernelCode code = whole;
    code.text.erase(at, barrier.size());
    const absl::Status status =
        AgreesOnDevices(tiled.source, code, {{{"m", 8}, {"n", 8}, {"k", 20}}}, {OnOclgrind()});
    EXPECT_THAT(status.ToString(), HasSubstr("data race at local memory"));
  }
}

// The diagnostic for a nest, which must point at the first `culprit` in `sketch`.
void ExpectRefused(const std::string& sketch, const std::string& culprit, const std::string& why,
                   const std::string& program = kMatmul) {
  SCOPED_TRACE(sketch);
  const absl::StatusOr<Optimized> optimized = Optimize(program, sketch);
  ASSERT_TRUE(optimized.ok()) << optimized.status();
  const absl::Status status = EmitOpenCl(optimized->result).status();
  EXPECT_TRUE(absl::IsInvalidArgument(status));
  const std::string place = ".sketch:1:" + std::to_string(sketch.find(culprit) + 1) + ": error:";
  EXPECT_THAT(status.ToString(), AllOf(HasSubstr(place), HasSubstr(why)));
}

TEST(Nests, AreRefusedWhereTheyGoWrong) {
  ExpectRefused("mapGlobal(1) m: mapLocal(0) n: ?", "mapLocal", "no mapWorkGroup");
  ExpectRefused("mapGlobal(0) m: mapGlobal(0) n: ?", "mapGlobal(0) n", "a second time");
  ExpectRefused("mapWorkGroup(0) m: mapGlobal(0) n: ?", "mapGlobal", "a second time");
  ExpectRefused("mapWorkGroup(1) m: mapLocal(0) n/4: mapLocal(0) 4: ?", "mapLocal(0) 4",
                "a second time");
  ExpectRefused("mapWorkGroup(1) m: mapGlobal(0) n/4: mapLocal(0) 4: ?", "mapGlobal", "both use");
  ExpectRefused("mapGlobal(0) m: mapPar n: ?", "mapPar", "does not run in OpenCL");
  ExpectRefused("mapGlobal(0) m: store local { map k: a } map n: ?", "store", "no mapWorkGroup");
  ExpectRefused("store local { map k: map n: b } mapWorkGroup(0) m: ?", "store", "no mapWorkGroup");
  ExpectRefused("store private { map k: map n: b } mapGlobal(0) m: ?", "store", "other work-items");
  ExpectRefused("mapGlobal(0) m: store private { map k: a } map n: ?", "store", "constant size");
  ExpectRefused(
      "mapWorkGroup(0) m: reduceSeq k/8: store private { mapLocal(0) 8: a } mapLocal(0) n: "
      "reduceSeq 8: ?",
      "store", "other work-items");
  ExpectRefused("mapGlobal(1) m: store { mapGlobal(0) k: a } mapGlobal(0) n: ?", "store",
                "crosses work-groups");
  ExpectRefused("mapGlobal(1) m: mapGlobal(0) n/8: reduceSeq 8: ?", "mapGlobal(0)",
                "crosses work-groups", "def f[m, n](x: [m][n]f32) = x |> map(reduce(add, 0.0))");
}

}  // namespace
}  // namespace sketchsat
