#include "sketchsat/egraph/internal/buffer.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "sketchsat/os/os.h"

namespace sketchsat::egraph {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

// Huge pages save faults and address translations, but a smaller block would waste too much of one.
constexpr size_t kBytesForHugePages = 4 * kHugePage;

bool IsMapped(size_t bytes) { return bytes >= kHugePage / 2; }

}  // namespace

Block::~Block() {
  if (IsMapped(bytes_)) {
    munmap(data_, bytes_);
  } else {
    std::free(data_);
  }
}

void Block::Grow(size_t bytes) {
  if (!IsMapped(bytes)) {
    void* grown = std::realloc(data_, bytes);
    if (grown == nullptr) throw std::bad_alloc();
    data_ = grown;
    bytes_ = bytes;
    return;
  }
  bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  void* grown = IsMapped(bytes_) ? os::GrowPages(data_, bytes_, bytes) : os::MapPages(bytes);
  if (grown == nullptr) throw std::bad_alloc();
  if (bytes >= kBytesForHugePages) os::PreferHugePages(grown, bytes);
  if (!IsMapped(bytes_) && data_ != nullptr) {
    std::memcpy(grown, data_, bytes_);
    std::free(data_);
  }
  data_ = grown;
  bytes_ = bytes;
}

}  // namespace sketchsat::egraph
