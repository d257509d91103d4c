#include "sketchsat/os/os.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <thread>

namespace sketchsat::os {
namespace {

void* Map(size_t bytes, int flags) {
  void* pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

int AllCores() { return static_cast<int>(std::max(1U, std::thread::hardware_concurrency())); }

}  // namespace

void* MapPages(size_t bytes) { return Map(bytes, 0); }

int WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0) return errno;
    bytes.remove_prefix(count);
  }
  return 0;
}

#if defined(__linux__) && !defined(SKETCHSAT_PORTABLE)

void* MapStack(size_t bytes) { return Map(bytes, MAP_NORESERVE | MAP_STACK); }

void* GrowPages(void* pages, size_t bytes, size_t new_bytes) {
  void* grown = mremap(pages, bytes, new_bytes, MREMAP_MAYMOVE);
  return grown == MAP_FAILED ? nullptr : grown;
}

void PreferHugePages(void* pages, size_t bytes) { madvise(pages, bytes, MADV_HUGEPAGE); }

int UsableCores() {
  cpu_set_t usable;
  return sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : AllCores();
}

bool MakePipe(std::array<int, 2>& ends) { return pipe2(ends.data(), O_CLOEXEC) == 0; }

// It runs from memory, and so needs no folder in which programs may run.
TransientProgram::TransientProgram(std::string_view bytes)
    : descriptor_(memfd_create("sketchsat", MFD_CLOEXEC)),
      error_(descriptor_ < 0 ? errno : WriteAll(descriptor_, bytes)),
      path_("/proc/self/fd/" + std::to_string(descriptor_)) {}

TransientProgram::~TransientProgram() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string_view EndWithParentCode() {
  return R"(
#include <sys/prctl.h>
static void sketchsat_end_with_parent(void) { prctl(PR_SET_PDEATHSIG, 9); }
)";
}

#else

void* MapStack(size_t bytes) { return MapPages(bytes); }

void* GrowPages(void* pages, size_t bytes, size_t new_bytes) {
  void* grown = MapPages(new_bytes);
  if (grown == nullptr) return nullptr;
  std::memcpy(grown, pages, bytes);
  munmap(pages, bytes);
  return grown;
}

void PreferHugePages(void* /*pages*/, size_t /*bytes*/) {}

int UsableCores() { return AllCores(); }

bool MakePipe(std::array<int, 2>& ends) {
  if (pipe(ends.data()) != 0) return false;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return true;
}

TransientProgram::TransientProgram(std::string_view bytes) {
  std::error_code ignored;
  path_ = std::filesystem::temp_directory_path(ignored) / "sketchsat-XXXXXX";
  descriptor_ = mkstemp(path_.data());
  const bool made = descriptor_ >= 0 && fchmod(descriptor_, S_IRWXU) == 0;
  error_ = made ? WriteAll(descriptor_, bytes) : errno;
  // A file that is open for writing cannot be run.
  if (descriptor_ >= 0) close(descriptor_);
}

TransientProgram::~TransientProgram() {
  if (descriptor_ >= 0) unlink(path_.c_str());
}

std::string_view EndWithParentCode() {
  return R"(
#include <signal.h>
#include <unistd.h>
static pid_t sketchsat_parent;
static void sketchsat_watch_parent(int unused) {
  (void)unused;
  if (getppid() != sketchsat_parent) _exit(1);
  alarm(1);
}
static void sketchsat_end_with_parent(void) {
  static struct sigaction action;
  action.sa_handler = sketchsat_watch_parent;
  action.sa_flags = SA_RESTART;
  sketchsat_parent = getppid();
  sigaction(SIGALRM, &action, NULL);
  alarm(1);
}
)";
}

#endif

}  // namespace sketchsat::os
