#include "sketchsat/api/user_rules.h"

#include <filesystem>
#include <string>

#include "sketchsat/lang/limits.h"
#include "sketchsat/runtime/files.h"

namespace sketchsat {

absl::StatusOr<RuleBook> LoadRules(const Options& options) {
  const auto read = [&](const std::string& rules,
                        const std::string& header) -> absl::StatusOr<std::string> {
    const std::filesystem::path path = std::filesystem::path(rules).parent_path() / header;
    for (const Source& given : options.headers) {
      if (std::filesystem::path(given.name).lexically_normal() == path.lexically_normal())
        return given.text;
    }
    // Alone, that name would be standard input.
    return ReadFile(path == "-" ? "./-" : path.string(), limits::kFileBytes);
  };
  return RuleBook::Load(options.rules, options.predicates, read);
}

}  // namespace sketchsat
