#include "sketchsat/egraph/internal/buffer.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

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
  void* grown = IsMapped(bytes_) ? mremap(data_, bytes_, bytes, MREMAP_MAYMOVE)
                                 : mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (grown == MAP_FAILED) throw std::bad_alloc();
  if (bytes >= kBytesForHugePages) madvise(grown, bytes, MADV_HUGEPAGE);
  if (!IsMapped(bytes_) && data_ != nullptr) {
    std::memcpy(grown, data_, bytes_);
    std::free(data_);
  }
  data_ = grown;
  bytes_ = bytes;
}

}  // namespace sketchsat::egraph
