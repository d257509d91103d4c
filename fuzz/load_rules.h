#pragma once

#include <optional>
#include <string>
#include <utility>

#include "fuzz/fuzzer.h"
#include "sketchsat/rewrite/rule_book.h"

namespace sketchsat {

// The rules in these bytes, whose headers are all empty. A refusal must have a place.
inline std::optional<RuleBook> LoadFuzzedRules(const std::string& bytes) {
  const Source file = {"fuzz.rules", bytes};
  absl::StatusOr<RuleBook> book = RuleBook::Load(
      {&file, 1}, {}, [](const std::string&, const std::string&) { return std::string(); });
  if (book.ok()) return *std::move(book);
  const std::string message(book.status().message());
  Require(message.find(".rules:") != std::string::npos, message);
  return std::nullopt;
}

}  // namespace sketchsat
