// The calls that Linux has and POSIX lacks. Each has a portable form, which other systems get, and
// which SKETCHSAT_PORTABLE selects so that it can be tested.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace sketchsat::os {

// Zeroed pages, which munmap frees; null if there are none. MapStack's are not reserved in swap.
void* MapPages(size_t bytes);
void* MapStack(size_t bytes);

// Makes a mapping longer, in any place. Null if there is no room, and the old one then stays.
void* GrowPages(void* pages, size_t bytes, size_t new_bytes);

void PreferHugePages(void* pages, size_t bytes);

// The number of cores on which this process may run.
int UsableCores();

// A pipe that the programs which this one starts do not inherit. False, with errno, on a failure.
bool MakePipe(std::array<int, 2>& ends);

// A program of our own bytes, which can be started for as long as this lives.
class TransientProgram {
 public:
  explicit TransientProgram(std::string_view bytes);
  TransientProgram(const TransientProgram&) = delete;
  TransientProgram& operator=(const TransientProgram&) = delete;
  ~TransientProgram();

  int error() const { return error_; }  // 0, or the errno that kept it from being made
  const std::string& path() const { return path_; }

 private:
  int descriptor_ = -1;
  int error_ = 0;
  std::string path_;
};

// C that defines `sketchsat_end_with_parent(void)`. A program that has called it does not outlive
// a parent that is killed.
std::string_view EndWithParentCode();

// Writes all the bytes to a descriptor. Returns 0 or an errno.
int WriteAll(int descriptor, std::string_view bytes);

}  // namespace sketchsat::os
