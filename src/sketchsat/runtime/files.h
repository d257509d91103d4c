#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace sketchsat {

// The failure `error` (an errno) of `action`. It is the machine's lack if it is about room, memory
// or a device, and else bad input.
absl::Status SystemError(std::string_view action, int error);

// The bytes of a file, or of standard input if `path` is "-". More than `limit` are refused.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit);

// Replaces a file all at once: after a failure it is as it was. "-" is standard output, and a
// device, a pipe or an open file such as /dev/stdout is simply written to.
absl::Status WriteFile(const std::string& path, std::string_view bytes);

// Whether both paths lead to one regular file.
bool IsSameFile(const std::string& a, const std::string& b);

// Whether WriteFile to both paths would lose what went to one. On a stream, one follows the other.
bool OutputsCollide(const std::string& a, const std::string& b);

// Makes a folder and those above it, as far as it can.
void MakeFolders(const std::string& path);

// A private folder under $TMPDIR that goes away, with its contents, when this does.
class TemporaryFolder {
 public:
  static absl::StatusOr<TemporaryFolder> Create();
  TemporaryFolder(TemporaryFolder&& other) noexcept { path_.swap(other.path_); }
  TemporaryFolder& operator=(TemporaryFolder&& other) noexcept {
    path_.swap(other.path_);
    return *this;
  }
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  TemporaryFolder() = default;

  std::string path_;
};

}  // namespace sketchsat
