#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/frontend/syntax.h"
#include "sketchsat/lang/extern.h"
#include "sketchsat/rewrite/term_rule.h"

namespace sketchsat {

// Gives the bytes of the header that a rules file of this name calls `path`.
using HeaderReader =
    std::function<absl::StatusOr<std::string>(const std::string& rules, const std::string& path)>;

// Types an extern of `file`, and reads its header.
absl::StatusOr<ExternRef> LoadExtern(const syntax::Extern& written, const syntax::RulesFile& file,
                                     const HeaderReader& read);

// The rule from its body to a call, wherever that fits in index form.
TermRule CallRule(ExternRef callee);

}  // namespace sketchsat
