// This is built twice: with Linux's calls, and with their portable forms.

#include "sketchsat/os/os.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

namespace sketchsat::os {
namespace {

// The bytes of the program that this C compiles to.
std::string Compiled(const std::string& code) {
  const std::string path = testing::TempDir() + "os-test-" + std::to_string(getpid());
  FILE* compiler = popen(("cc -Wall -Wextra -Werror -x c - -o '" + path + "'").c_str(), "w");
  EXPECT_EQ(WriteAll(fileno(compiler), code), 0);
  EXPECT_EQ(pclose(compiler), 0);
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  unlink(path.c_str());
  return bytes.str();
}

pid_t Start(const TransientProgram& program, int output) {
  const pid_t child = fork();
  if (child != 0) return child;
  dup2(output, STDOUT_FILENO);
  execl(program.path().c_str(), "program", nullptr);
  _exit(127);
}

TEST(Pages, KeepTheirBytesAsTheyGrow) {
  constexpr size_t kBytes = size_t{1} << 20;
  auto* pages = static_cast<char*>(MapPages(kBytes));
  ASSERT_NE(pages, nullptr);
  pages[kBytes - 1] = 7;
  EXPECT_EQ(GrowPages(pages, kBytes, size_t{1} << 62), nullptr);
  pages = static_cast<char*>(GrowPages(pages, kBytes, 16 * kBytes));
  ASSERT_NE(pages, nullptr);
  PreferHugePages(pages, 16 * kBytes);
  EXPECT_EQ(pages[kBytes - 1], 7);
  EXPECT_EQ(pages[16 * kBytes - 1], 0);
  munmap(pages, 16 * kBytes);
  EXPECT_EQ(MapStack(size_t{1} << 62), nullptr);
}

TEST(Cores, AreSomeOfTheMachines) {
  EXPECT_GE(UsableCores(), 1);
  EXPECT_LE(UsableCores(), std::thread::hardware_concurrency());
}

TEST(Pipes, AreNotInherited) {
  std::array<int, 2> ends{};
  ASSERT_TRUE(MakePipe(ends));
  for (const int end : ends) {
    EXPECT_EQ(fcntl(end, F_GETFD), FD_CLOEXEC);
    close(end);
  }
}

TEST(TransientPrograms, RunAndThenGo) {
  std::string path;
  {
    const TransientProgram program(Compiled("int main(void) { return 42; }"));
    ASSERT_EQ(program.error(), 0);
    int how = 0;
    waitpid(Start(program, STDOUT_FILENO), &how, 0);
    EXPECT_EQ(WEXITSTATUS(how), 42);
    path = program.path();
  }
  EXPECT_NE(access(path.c_str(), F_OK), 0);
}

TEST(Children, EndWithTheirParents) {
  const TransientProgram program(Compiled(std::string(EndWithParentCode()) + R"(
      #include <unistd.h>
      int main(void) {
        int ready[2];
        char byte = 0;
        if (pipe(ready) != 0) return 1;
        if (fork() != 0) return read(ready[0], &byte, 1) != 1;
        sketchsat_end_with_parent();
        if (write(ready[1], &byte, 1) != 1) return 1;
        for (int i = 0; i < 100; ++i) sleep(1);
      })"));
  std::array<int, 2> ends{};
  ASSERT_TRUE(MakePipe(ends));
  int how = 0;
  waitpid(Start(program, ends[1]), &how, 0);
  EXPECT_EQ(how, 0);
  close(ends[1]);
  // The orphan holds the pipe open for as long as it lives.
  pollfd closing{.fd = ends[0], .events = POLLIN, .revents = 0};
  EXPECT_EQ(poll(&closing, 1, 60'000), 1);
  close(ends[0]);
}

}  // namespace
}  // namespace sketchsat::os
