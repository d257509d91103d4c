#pragma once

#include "absl/status/statusor.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/sketchsat.h"

namespace sketchsat {

// The library and the rules of the options. It reads the headers that those name.
absl::StatusOr<RuleBook> LoadRules(const Options& options);

}  // namespace sketchsat
