#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

// What each fuzzer shares: it defines Fuzz, which stops the process if something is wrong.
namespace sketchsat {

void Fuzz(const std::string& bytes);

inline void Require(bool holds, const std::string& details) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", details.c_str());
  std::abort();
}

}  // namespace sketchsat

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer is one file that includes this.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  sketchsat::Fuzz(std::string(data, data + size));
  return 0;
}
