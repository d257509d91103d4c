#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>

#include "sketchsat/egraph/internal/memory.h"

namespace sketchsat::egraph {
namespace {

// A made-up /sys/fs/cgroup.
class ControlGroups : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(mount_); }

  void Write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((mount_ / file).parent_path());
    std::ofstream(mount_ / file) << text << "\n";
  }
  size_t Bytes(const std::string& membership) const {
    return ControlGroupBytes(membership, mount_);
  }

 private:
  std::filesystem::path mount_ = testing::TempDir() + "groups-" + std::to_string(getpid());
};

TEST_F(ControlGroups, TheLeastLimitOnThePathCountsInVersion2) {
  EXPECT_EQ(Bytes("0::/a/b/c\n"), SIZE_MAX);
  Write("a/memory.max", "900");
  Write("a/b/memory.max", "500");
  Write("a/b/c/memory.max", "max");
  Write("other/memory.max", "100");
  EXPECT_EQ(Bytes("0::/a/b/c\n"), 500);
  EXPECT_EQ(Bytes("10:pids:/other\n0::/a\n"), 900);
}

TEST_F(ControlGroups, TheLeastLimitOnThePathCountsInVersion1) {
  Write("memory/memory.limit_in_bytes", "9223372036854771712");
  Write("memory/a/memory.limit_in_bytes", "500");
  Write("memory/a/b:c/memory.limit_in_bytes", "300");
  Write("memory/a/d/memory.limit_in_bytes", "700");
  EXPECT_EQ(Bytes("5:cpu,cpuacct:/\n4:memory:/a/b:c\n0::/\n"), 300);
  EXPECT_EQ(Bytes("4:hugetlb,memory:/a/d\n"), 500);
}

TEST_F(ControlGroups, AContainerFindsItsOwnLimitAtTheRoot) {
  Write("memory/memory.limit_in_bytes", "800");
  EXPECT_EQ(Bytes("4:memory:/docker/abc\n"), 800);
  Write("memory.max", "600");
  EXPECT_EQ(Bytes("0::/\n"), 600);
}

}  // namespace
}  // namespace sketchsat::egraph
