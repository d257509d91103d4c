#include "sketchsat/runtime/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/os/os.h"

namespace sketchsat {
namespace {

namespace fs = std::filesystem;

int WriteAndClose(int descriptor, std::string_view bytes) {
  const int error = os::WriteAll(descriptor, bytes);
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

// Whether the path is in a process's table of open files, as /dev/fd/3 is. Its folder is canonical.
bool IsOpenFile(const fs::path& path) {
  return path.native().starts_with("/proc/") && path.parent_path().filename() == "fd";
}

// Where a path and its chain of symbolic links lead, whether or not a file is there yet. The chain
// ends at an open file, since writing to that is not the same as writing to the file's name.
fs::path FollowLinks(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  for (int i = 0; i < kMaxLinks; ++i) {
    const fs::path folder = fs::canonical(path.has_parent_path() ? path.parent_path() : ".", error);
    if (!error) path = folder / path.filename();
    if (IsOpenFile(path) || !fs::is_symlink(path, error)) break;
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

// The descriptor of this process that the result of FollowLinks stands for, if any.
std::optional<int> OwnDescriptor(const fs::path& path) {
  std::error_code ignored;
  int descriptor = 0;
  const bool own =
      IsOpenFile(path) && path.parent_path() == fs::canonical("/proc/self/fd", ignored);
  if (own && absl::SimpleAtoi(path.filename().native(), &descriptor)) return descriptor;
  return std::nullopt;
}

// Whether writing to the result of FollowLinks adds to what is there, rather than replace it.
bool IsStream(const fs::path& path) {
  std::error_code ignored;
  return IsOpenFile(path) || (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored));
}

// Writes beside `path` and renames. `old` describes the file that is there, if any.
int Replace(const fs::path& path, const struct stat* old, std::string_view bytes) {
  if (old != nullptr && access(path.c_str(), W_OK) != 0) return errno;
  for (int attempt = 0;; ++attempt) {
    const fs::path draft = path.parent_path() / absl::StrCat(".sketchsat-", getpid(), "-", attempt);
    const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EEXIST) continue;
    if (descriptor < 0) return errno;
    if (old != nullptr) fchmod(descriptor, old->st_mode & 0777);
    int error = WriteAndClose(descriptor, bytes);
    if (error == 0 && rename(draft.c_str(), path.c_str()) != 0) error = errno;
    if (error != 0) unlink(draft.c_str());
    return error;
  }
}

fs::path Destination(const std::string& path) {
  return FollowLinks(path == "-" ? "/proc/self/fd/1" : path);
}

int Write(const std::string& name, std::string_view bytes) {
  if (name == "-") return os::WriteAll(STDOUT_FILENO, bytes);
  const fs::path path = FollowLinks(name);
  // Opened anew, it would not share its position with those who write before and after us.
  if (const std::optional<int> descriptor = OwnDescriptor(path))
    return os::WriteAll(*descriptor, bytes);
  if (IsStream(path)) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    return descriptor < 0 ? errno : WriteAndClose(descriptor, bytes);
  }
  if (struct stat old{}; stat(path.c_str(), &old) == 0) return Replace(path, &old, bytes);
  return errno == ENOENT ? Replace(path, nullptr, bytes) : errno;
}

}  // namespace

absl::Status SystemError(std::string_view action, int error) {
  const std::string message =
      "cannot " + std::string(action) + ": " + std::generic_category().message(error);
  switch (error) {
    case EINTR:
      return absl::CancelledError("interrupted");
    case EAGAIN:
    case EBADF:
    case EDQUOT:
    case EFBIG:
    case EIO:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC:
    case EPIPE:
    case EROFS:
      return absl::ResourceExhaustedError(message);
    default:
      return absl::InvalidArgumentError(message);
  }
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit) {
  const bool is_stdin = path == "-";
  const std::string action = is_stdin ? "read standard input" : "read '" + path + "'";
  const int descriptor = is_stdin ? STDIN_FILENO : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return SystemError(action, errno);
  const absl::Cleanup closer = [&] {
    if (!is_stdin) close(descriptor);
  };
  const auto too_large = [&] {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot ", action, ": it is over the size limit of ", limit >> 20, " MiB"));
  };

  std::string bytes;
  if (struct stat info{}; fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode)) {
    if (static_cast<size_t>(info.st_size) > limit) return too_large();
    bytes.reserve(info.st_size);
  }
  std::array<char, 1 << 16> block;
  while (const ssize_t count = read(descriptor, block.data(), block.size())) {
    if (count < 0) return SystemError(action, errno);
    if (bytes.size() + count > limit) return too_large();
    bytes.append(block.data(), count);
  }
  return bytes;
}

absl::Status WriteFile(const std::string& path, std::string_view bytes) {
  const int error = Write(path, bytes);
  if (error == 0) return absl::OkStatus();
  return SystemError(path == "-" ? "write to standard output" : "write '" + path + "'", error);
}

bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::is_regular_file(a, ignored) && fs::equivalent(a, b, ignored);
}

bool OutputsCollide(const std::string& a, const std::string& b) {
  const fs::path first = Destination(a);
  const fs::path second = Destination(b);
  if (IsStream(first) && IsStream(second)) return false;
  return first == second || IsSameFile(first, second);
}

void MakeFolders(const std::string& path) {
  std::error_code ignored;
  fs::create_directories(path, ignored);
}

absl::StatusOr<TemporaryFolder> TemporaryFolder::Create() {
  const char* variable = std::getenv("TMPDIR");
  const std::string parent = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  std::error_code ignored;
  std::string path = fs::absolute(parent, ignored) / "sketchsat-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    return absl::UnavailableError(absl::StrCat("cannot make a temporary folder in '", parent,
                                               "': ", std::generic_category().message(errno),
                                               "; set TMPDIR to a folder with room"));
  }
  TemporaryFolder folder;
  folder.path_ = std::move(path);
  return folder;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace sketchsat
