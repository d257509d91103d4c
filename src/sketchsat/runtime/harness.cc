#include "sketchsat/runtime/harness.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "sketchsat/codegen/print/helpers.h"
#include "sketchsat/os/os.h"

namespace sketchsat {
namespace {

// $0 function, $1 its arguments, $2 how many, $3 their files, $4 to $7 exit statuses.
constexpr char kHarness[] = R"(
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { sketchsat_count = $2, sketchsat_samples = 4096 };
/* Whether each argument is read from a file, written to one, both, or has none. */
static const char sketchsat_files[] = "$3";
static unsigned char *sketchsat_data[sketchsat_count];

static double sketchsat_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The seconds for one call, over `calls` of them. */
static double sketchsat_time(long calls) {
  /* Through a pointer, so that the function is compiled as it would be alone. */
  __typeof__($0) *volatile function = $0;
  unsigned char **data = sketchsat_data;
  double own = 0;
  const double start = sketchsat_now();
  for (long i = 0; i < calls; ++i) {
    const int returned = function($1);
    if (returned != 0) exit($4 + returned);
#ifdef SKETCHSAT_SECONDS
    own += SKETCHSAT_SECONDS;
#endif
  }
  return (own > 0 ? own : sketchsat_now() - start) / (double)calls;
}

static void sketchsat_file(const char *folder, int number, void *data, size_t bytes, int out) {
  char path[8192];
  snprintf(path, sizeof path, "%.8000s/%d", folder, number);
  FILE *file = fopen(path, out ? "wb" : "rb");
  if (!file || (out ? fwrite(data, 1, bytes, file) : fread(data, 1, bytes, file)) != bytes ||
      fclose(file) != 0) {
    perror(path);
    exit($6);
  }
}

static int sketchsat_order(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Each array has whole pages to itself, between pages that must not be touched. */
static unsigned char *sketchsat_pages[sketchsat_count];
static size_t sketchsat_room[sketchsat_count], sketchsat_bytes[sketchsat_count];

static void sketchsat_allocate(int i, size_t bytes) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), guard = 16 * page;
  const size_t room = (bytes + page - 1) / page * page;
  unsigned char *block =
      (unsigned char *)mmap(NULL, room + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED || mprotect(block + guard, room, PROT_READ | PROT_WRITE) != 0) exit($7);
#ifdef MADV_HUGEPAGE
  if (room >= 4 << 20) madvise(block + guard, room, MADV_HUGEPAGE); /* as NumPy does */
#endif
  sketchsat_pages[i] = block + guard;
  sketchsat_room[i] = room;
  sketchsat_bytes[i] = bytes;
}

/* Puts every array at the start of its pages, or at their end, and poison in the rest. */
static void sketchsat_place(const char *folder, int at_end) {
  for (int i = 0; i < sketchsat_count; ++i) {
    memset(sketchsat_pages[i], 0xff, sketchsat_room[i]);
    sketchsat_data[i] = sketchsat_pages[i] + (at_end ? sketchsat_room[i] - sketchsat_bytes[i] : 0);
    if (strchr("rb", sketchsat_files[i])) sketchsat_file(folder, i, sketchsat_data[i], sketchsat_bytes[i], 0);
  }
}

static void sketchsat_check_poison(void) {
  for (int i = 0; i < sketchsat_count; ++i) {
    const int at_end = sketchsat_data[i] != sketchsat_pages[i];
    const unsigned char *rest = sketchsat_pages[i] + (at_end ? 0 : sketchsat_bytes[i]);
    for (size_t j = 0; j < sketchsat_room[i] - sketchsat_bytes[i]; ++j) {
      if (rest[j] != 0xff) exit($5);
    }
  }
}

int main(int argc, char **argv) {
  if (argc != 3 + sketchsat_count) return 1;
  sketchsat_end_with_parent();
  for (int i = 0; i < sketchsat_count; ++i) sketchsat_allocate(i, strtoull(argv[3 + i], NULL, 10));
  sketchsat_place(argv[1], 0);

  /* The first call warms up, unless it uses up the time. Short calls are timed in batches. */
  static double samples[sketchsat_samples];
  const double budget = strtod(argv[2], NULL);
#ifdef SKETCHSAT_SECONDS
  if (budget > 0) sketchsat_time(1); /* which builds its kernels */
#endif
  const double end = sketchsat_now() + budget;
  int taken = 0;
  long batch = 1;
  samples[0] = sketchsat_time(1);
  while (taken < sketchsat_samples && sketchsat_now() < end) {
    const double start = sketchsat_now();
    samples[taken++] = sketchsat_time(batch);
    if (taken == 1 && sketchsat_now() - start < budget / 2000) taken = 0, batch *= 2;
  }
  if (taken == 0) taken = 1;
  qsort(samples, (size_t)taken, sizeof samples[0], sketchsat_order);
  double times[3] = {samples[0], samples[taken / 2], (double)(taken * batch)};
  sketchsat_check_poison();

  int again = budget > 0 && strchr(sketchsat_files, 'b'); /* timing has changed an input */
#ifndef SKETCHSAT_SECONDS /* a device works on copies of the arrays */
  again |= budget == 0;
#endif
  if (again) {
    sketchsat_place(argv[1], 1);
    sketchsat_time(1);
    sketchsat_check_poison();
  }
  for (int i = 0; i < sketchsat_count; ++i) {
    if (strchr("wb", sketchsat_files[i])) sketchsat_file(argv[1], i, sketchsat_data[i], sketchsat_bytes[i], 1);
  }
  sketchsat_file(argv[1], sketchsat_count, times, sizeof times, 1);
  return 0;
}
)";

}  // namespace

size_t MemoryOf(const Signature& signature, size_t argument) {
  const std::vector<Argument>& all = signature.arguments;
  const auto first = std::ranges::find_if(
      all, [&](const Argument& x) { return x.in_place && x.index == all[argument].index; });
  return first != all.end() && &*first == &all[argument] ? signature.ResultFor(argument) : argument;
}

std::string Harness(const Signature& signature) {
  std::vector<std::string> arguments;
  std::string files;
  for (const Argument& argument : signature.arguments) {
    const std::string cast =
        absl::StrCat(argument.by_pointer() ? "(" : "*(", ir::CType(argument.leaf.scalar), " *)");
    const size_t memory = MemoryOf(signature, arguments.size());
    if (memory == arguments.size()) {
      files += argument.role == Argument::Role::kResult ? 'w' : 'r';
    } else {
      files += '-';
      files[memory] = 'b';
    }
    arguments.push_back(absl::StrCat(cast, "data[", memory, "]"));
  }
  return std::string(os::EndWithParentCode()) +
         absl::Substitute(kHarness, signature.name, absl::StrJoin(arguments, ", "),
                          arguments.size(), files, int{kHarnessReturned}, int{kHarnessStrayWrite},
                          int{kHarnessFileError}, int{kHarnessReturned} + kReturnNoMemory);
}

}  // namespace sketchsat
