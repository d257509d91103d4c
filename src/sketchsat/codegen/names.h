#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"

namespace sketchsat {

// Whether `name` is in a list that has a space before and after every word.
bool Listed(absl::string_view list, absl::string_view name);

absl::string_view WithoutNumber(absl::string_view name);
// Whether it ends as the names do that stand in for reserved ones, and so must not be reserved.
bool IsChangedName(absl::string_view name);
// Whether it looks like a macro, of which every driver and toolkit has its own.
bool MayBeMacro(absl::string_view name);

// Whether a C file, and a header for C and C++, can define a function of this name.
bool CanExport(absl::string_view name);

// Hands out identifiers that are legal in C and hide no other in scope.
class NameTable {
 public:
  // `reserved` tells what else the target language keeps for itself.
  explicit NameTable(bool (*reserved)(absl::string_view) = nullptr) : reserved_(reserved) {}

  // An identifier as close to `hint` as can be.
  std::string Add(absl::string_view hint);

  bool Has(absl::string_view name) const { return taken_.contains(name); }

  // Frees, when it goes out of scope, the names added since it was made.
  class Scope {
   public:
    explicit Scope(NameTable& table) : table_(table), count_(table.added_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    NameTable& table_;
    size_t count_;
  };

 private:
  bool (*reserved_)(absl::string_view);
  absl::flat_hash_set<std::string> taken_;
  // Each name with its stem, and how many names of each stem there are.
  std::vector<std::pair<std::string, std::string>> added_;
  absl::flat_hash_map<std::string, int> uses_;
};

}  // namespace sketchsat
