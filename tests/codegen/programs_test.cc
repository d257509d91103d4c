// Compiles and runs each program in tests/codegen/programs. Comments in it say what to expect:
//   # sizes: m=3,n=5 m=0,n=1    where it must agree with the interpreter
//   # has: REGEX                something in the generated function
//   # lacks: REGEX              something that is not
// The code is built with gcc, with and without the sanitizers, and with clang for narrow vectors.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "sketchsat/codegen/codegen.h"
#include "sketchsat/frontend/load.h"
#include "tests/support/agrees.h"

namespace sketchsat {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

constexpr char kFolder[] = "tests/codegen/programs/";

std::vector<std::string> ProgramNames() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kFolder)) {
    names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> Expectations(const std::string& text, const std::string& kind) {
  std::vector<std::string> found;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    if (absl::ConsumePrefix(&line, "# " + kind + ": ")) found.emplace_back(line);
  }
  return found;
}

std::vector<SizeValues> SizesOf(const std::string& text) {
  std::vector<SizeValues> all;
  for (const std::string& line : Expectations(text, "sizes")) {
    for (const absl::string_view set : absl::StrSplit(line, ' ')) {
      all.emplace_back();
      for (const absl::string_view size : absl::StrSplit(set, ',')) {
        const std::pair<std::string, std::string> parts = absl::StrSplit(size, '=');
        EXPECT_TRUE(absl::SimpleAtoi(parts.second, &all.back()[parts.first])) << size;
      }
    }
  }
  return all;
}

class Programs : public ::testing::TestWithParam<std::string> {};

TEST_P(Programs, CompileToWhatTheySay) {
  const std::string path = kFolder + GetParam() + ".rise";
  std::stringstream file;
  file << std::ifstream(path).rdbuf();
  const std::string text = file.str();
  const absl::StatusOr<Program> program = LoadProgram({path, text});
  ASSERT_TRUE(program.ok()) << program.status();
  absl::StatusOr<KernelCode> code = CCode(*program);
  ASSERT_TRUE(code.ok()) << code.status();

  const std::string function = code->text.substr(code->text.find("\nint "));
  for (const std::string& pattern : Expectations(text, "has")) {
    EXPECT_THAT(function, ContainsRegex(pattern));
  }
  for (const std::string& pattern : Expectations(text, "lacks")) {
    EXPECT_THAT(function, Not(ContainsRegex(pattern)));
  }
  const std::vector<SizeValues> sizes = SizesOf(text);
  ASSERT_FALSE(sizes.empty());
  EXPECT_EQ(AgreesWithInterpreter(*program, *code, sizes), absl::OkStatus());
  EXPECT_EQ(AgreesWithInterpreter(*program, *code, sizes, {.sanitize = true}), absl::OkStatus());
  code->text.insert(0, "#define VECTOR_BYTES 16\n");
  EXPECT_EQ(AgreesWithInterpreter(*program, *code, sizes, {.compiler = "clang"}), absl::OkStatus());
}

INSTANTIATE_TEST_SUITE_P(, Programs, ::testing::ValuesIn(ProgramNames()),
                         [](const auto& name) { return name.param; });

}  // namespace
}  // namespace sketchsat
