// Random programs against the interpreter. For a longer run, or to repeat a seed:
//   SKETCHSAT_SEEDS=100000 SKETCHSAT_FIRST_SEED=7 build/bin/random_test --gtest_filter='*InC'

#include "tests/random/differential.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <random>
#include <set>
#include <vector>

#include "absl/strings/str_split.h"

namespace sketchsat {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr size_t kBytes = 700;
constexpr auto kTimeToShrink = std::chrono::seconds(15);

int FromEnvironment(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::atoi(value);
}

// Runs the case in a process of its own, so that a crash or a hang is an outcome too.
Outcome RunApart(const Bytes& bytes, const Treatment& treatment) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return {.step = "pipe", .details = std::strerror(errno)};
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const auto send = [&](const std::string& text) {
      if (write(ends[1], text.data(), text.size()) < 0) _exit(2);
    };
    const Outcome outcome = RunTrial(bytes, treatment, send);
    send(outcome.details + '\0' + outcome.step + '\0' + outcome.skipped);
    _exit(0);
  }
  close(ends[1]);
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = read(ends[0], block.data(), block.size())) > 0;)
    text.append(block.data(), count);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  const std::vector<std::string> parts = absl::StrSplit(text, '\0');
  if (parts.size() != 3)
    return {.step = "crash, status " + std::to_string(status), .details = text};
  return {.skipped = parts[2], .step = parts[1], .details = parts[0]};
}

// Drops and zeroes runs of bytes for as long as the same step goes wrong.
Outcome Shrink(Bytes bytes, const Treatment& treatment, Outcome outcome) {
  const auto deadline = std::chrono::steady_clock::now() + kTimeToShrink;
  const auto keep_if_it_fails = [&](const Bytes& smaller) {
    if (smaller == bytes || std::chrono::steady_clock::now() > deadline) return false;
    const Outcome again = RunApart(smaller, treatment);
    if (again.step != outcome.step || again.details.size() > outcome.details.size()) return false;
    bytes = smaller;
    outcome = again;
    return true;
  };
  for (ptrdiff_t run = 256; run > 0; run /= 2) {
    for (ptrdiff_t end = std::ssize(bytes); end >= run;
         end = std::min(end - std::max<ptrdiff_t>(1, run / 2), std::ssize(bytes))) {
      Bytes smaller = bytes;
      smaller.erase(smaller.begin() + end - run, smaller.begin() + end);
      if (keep_if_it_fails(smaller)) continue;
      smaller = bytes;
      std::fill(smaller.begin() + end - run, smaller.begin() + end, 0);
      keep_if_it_fails(smaller);
    }
  }
  return outcome;
}

void RunSeeds(const Treatment& treatment, int usual) {
  const int first = FromEnvironment("SKETCHSAT_FIRST_SEED", 1);
  const int count = FromEnvironment("SKETCHSAT_SEEDS", usual);
  int compared = 0;
  std::set<std::string> failed;
  for (int seed = first; seed < first + count; ++seed) {
    std::mt19937 random(seed);
    Bytes bytes(kBytes);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
    Outcome outcome = RunApart(bytes, treatment);
    if (outcome.skipped.empty()) {
      ++compared;
    } else {
      std::cout << "seed " << seed << " is skipped: " << outcome.skipped << std::endl;
    }
    if (outcome.step.empty()) continue;
    // One small case for each step says more than many large ones.
    if (failed.insert(outcome.step).second) {
      outcome = Shrink(bytes, treatment, outcome);
      ADD_FAILURE() << "seed " << seed << ": " << outcome.step << "\n" << outcome.details;
    } else {
      std::cout << "seed " << seed << " too: " << outcome.step << std::endl;
    }
  }
  std::cout << "compared " << compared << " of " << count << std::endl;
  EXPECT_GE(compared, count * 9 / 10) << "too many cases test nothing";
}

TEST(RandomPrograms, KeepTheirMeaningInIndexFormAndInPrint) { RunSeeds({Rewriting::kNone}, 300); }
TEST(RandomPrograms, KeepTheirMeaningUnderRules) { RunSeeds({Rewriting::kRules}, 100); }
TEST(RandomPrograms, KeepTheirMeaningUnderSketches) { RunSeeds({Rewriting::kSketch}, 200); }
TEST(RandomPrograms, KeepTheirMeaningUnderAuto) { RunSeeds({Rewriting::kAuto}, 200); }
TEST(RandomPrograms, KeepTheirMeaningUnderMoves) { RunSeeds({Rewriting::kMoves}, 100); }
TEST(RandomPrograms, AgreeUnderMovesInC) { RunSeeds({Rewriting::kMoves, true}, 20); }
TEST(RandomPrograms, AgreeUnderAutoInC) { RunSeeds({Rewriting::kAuto, true}, 30); }
TEST(RandomPrograms, AgreeInC) { RunSeeds({Rewriting::kNone, true}, 30); }
TEST(RandomPrograms, AgreeUnderRulesInC) { RunSeeds({Rewriting::kRules, true}, 20); }
TEST(RandomPrograms, AgreeUnderSketchesInC) { RunSeeds({Rewriting::kSketch, true}, 40); }

}  // namespace
}  // namespace sketchsat
