// How compiled code is called: between guard pages, and by the user's compiler.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/runtime/kernel.h"
#include "sketchsat/runtime/reference.h"

namespace sketchsat {
namespace {

using ::testing::ElementsAre;

// Calls C with this body, on arrays of five elements.
absl::Status CallWithBody(const std::string& body, const CallOptions& options = {}) {
  const Program program = LoadProgram({"test.rise", "def f[n](xs: [n]f32) = xs"}).value();
  KernelCode code = CCode(program).value();
  code.text = absl::StrCat("#include <stdint.h>\nint ", kKernelName,
                           "(float *out, int64_t n, const float *xs) {", body, "}");
  const CompiledKernel kernel =
      CompiledKernel::Compile(code, {"gcc", "-std=c11", "-Wall", "-Werror"}).value();
  return kernel.Run(RandomInputs(program, {{"n", 5}}, 1).value(), options).status();
}

TEST(Harness, CatchesAReadJustOutsideAnArray) {
  EXPECT_EQ(CallWithBody("out[0] = xs[0] + xs[n - 1]; return 0;"), absl::OkStatus());
  for (const char* body : {"out[0] = xs[-1]; return 0;", "out[0] = xs[n]; return 0;"}) {
    EXPECT_THAT(CallWithBody(body).ToString(), ::testing::HasSubstr("crashed")) << body;
  }
}

TEST(Harness, TimesOnAlignedArrays) {
  const std::string refuse_unaligned = "return ((uintptr_t)out | (uintptr_t)xs) % 64 != 0;";
  EXPECT_EQ(CallWithBody(refuse_unaligned, {.bench_seconds = 1e-3}), absl::OkStatus());
  EXPECT_TRUE(absl::IsInvalidArgument(CallWithBody(refuse_unaligned)));
}

TEST(ShellWords, HonoursQuotesAndExpandsNothing) {
  EXPECT_THAT(ShellWords(" \t\n"), ElementsAre());
  EXPECT_THAT(ShellWords(R"( -I"a b"/c  '-DS="\x"' a\ b "" "\"\y" )"),
              ElementsAre("-Ia b/c", R"(-DS="\x")", "a b", "", R"("\y)"));
  EXPECT_THAT(ShellWords(R"(-DF(x)=$HOME* it's \)"), ElementsAre("-DF(x)=$HOME*", "it's", "\\"));
}

}  // namespace
}  // namespace sketchsat
