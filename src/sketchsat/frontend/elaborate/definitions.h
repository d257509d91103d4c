#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/frontend/syntax.h"

namespace sketchsat::elaborate {

// The defs of a file, checked without being expanded: each name means something, and no def leads
// back to itself. So a slip is found even in a def that nothing uses.
class Definitions {
 public:
  explicit Definitions(std::span<const syntax::Def> defs);

  // The def that `name` means within the def `user`, or after all defs if that is null. A def hides
  // a predefined name only from the defs below it.
  const syntax::Def* Find(std::string_view name, const syntax::Def* user) const;

  // Reports a name that means nothing. `locals` are the other names in scope.
  [[noreturn]] void Unknown(const syntax::Expr& name, std::vector<std::string_view> locals) const;

 private:
  std::span<const syntax::Def> defs_;
  absl::flat_hash_map<std::string_view, const syntax::Def*> by_name_;
};

// Whether it is a primitive, a conversion, `true`, `false`, `inf` or `endless`.
bool IsPredefined(std::string_view name);
// Whether programs were written before this name was predefined. Their own def of it still serves
// the defs above it, and a rule's condition of that name is still a predicate.
bool IsLateName(std::string_view name);

}  // namespace sketchsat::elaborate
