#include "sketchsat/runtime/harness.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"

namespace sketchsat {
namespace {

// $0 function, $1 its arguments, $2 how many, $3 how many are results; $4 to $7 exit statuses.
constexpr char kHarness[] = R"(
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

enum { sketchsat_count = $2, sketchsat_results = $3, sketchsat_samples = 4096 };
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

static void sketchsat_file(const char *folder, const char *name, void *data, size_t bytes, int out) {
  char path[8192];
  snprintf(path, sizeof path, "%.8000s/%.20s", folder, name);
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

int main(int argc, char **argv) {
  if (argc != 3 + 2 * sketchsat_count) return 1;
  prctl(PR_SET_PDEATHSIG, 9); /* so that it does not outlive a parent that is killed */
  size_t bytes[sketchsat_count], margin[sketchsat_count];
  char names[sketchsat_count][16];
  for (int i = 0; i < sketchsat_count; ++i) {
    bytes[i] = strtoull(argv[3 + 2 * i], NULL, 10);
    margin[i] = strtoull(argv[4 + 2 * i], NULL, 10);
    snprintf(names[i], sizeof names[i], "%d", i);
    const size_t total = bytes[i] + 2 * margin[i];
    void *block = NULL;
    if (posix_memalign(&block, total < 4096 ? 64 : 4096, total ? total : 1) != 0) return $7;
#ifdef MADV_HUGEPAGE
    if (total >= 4 << 20) madvise(block, total, MADV_HUGEPAGE); /* as NumPy does */
#endif
    sketchsat_data[i] = (unsigned char *)memset(block, 0xff, total) + margin[i];
    if (i >= sketchsat_results) sketchsat_file(argv[1], names[i], sketchsat_data[i], bytes[i], 0);
  }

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

  for (int i = 0; i < sketchsat_count; ++i) {
    unsigned char *block = sketchsat_data[i] - margin[i];
    for (size_t j = 0; j < margin[i]; ++j) {
      if (block[j] != 0xff || sketchsat_data[i][bytes[i] + j] != 0xff) exit($5);
    }
    if (i < sketchsat_results) sketchsat_file(argv[1], names[i], sketchsat_data[i], bytes[i], 1);
    free(block);
  }
  sketchsat_file(argv[1], "times", times, sizeof times, 1);
  return 0;
}
)";

std::string CType(Scalar scalar) {
  if (IsFloat(scalar)) return scalar == Scalar::kF32 ? "float" : "double";
  return absl::StrCat(IsSigned(scalar) ? "int" : "uint", 8 * ScalarBytes(scalar), "_t");
}

}  // namespace

std::string Harness(const Signature& signature) {
  std::vector<std::string> arguments;
  int results = 0;
  for (const Argument& argument : signature.arguments) {
    const std::string cast =
        argument.by_pointer() ? "(void *)" : "*(" + CType(argument.leaf.scalar) + " *)";
    arguments.push_back(absl::StrCat(cast, "data[", arguments.size(), "]"));
    results += argument.role == Argument::Role::kResult ? 1 : 0;
  }
  return absl::Substitute(kHarness, signature.name, absl::StrJoin(arguments, ", "),
                          arguments.size(), results, int{kHarnessReturned}, int{kHarnessStrayWrite},
                          int{kHarnessFileError}, int{kHarnessReturned} + kReturnNoMemory);
}

}  // namespace sketchsat
