#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/frontend/syntax.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat {

// What the names in a sketch can mean: the program's own, and those that sketch files declare.
class SketchNames {
 public:
  struct Meaning {
    enum class Kind : uint8_t { kSize, kParam, kSketch, kInput, kArray, kScalar };
    Kind kind = Kind::kSize;
    const syntax::NamedSketch* sketch = nullptr;
    bool is_function = false;  // of an input
  };

  SketchNames(const Program& program, std::span<const ExternRef> externs);

  // Any other meaning of a name hides one of these.
  std::span<const ExternRef> externs() const { return externs_; }

  // A later param or sketch takes the place of an earlier one of its kind.
  void Declare(const std::string& name, Meaning meaning);
  // Null if the name is none of these. An ambiguous name is a Failure.
  const Meaning* Find(const syntax::Expr& name) const;
  // Reports a name that means nothing, or not what its place needs.
  [[noreturn]] void NoSize(const syntax::Expr& name) const;
  [[noreturn]] void NoArray(const syntax::Expr& name) const;
  [[noreturn]] void NoSketch(const syntax::Expr& name, std::vector<std::string_view> others) const;

 private:
  std::vector<std::string_view> Of(std::initializer_list<Meaning::Kind> kinds) const;
  std::string Misused(const syntax::Expr& name, const std::string& wanted) const;

  absl::flat_hash_map<std::string, std::vector<Meaning>> meanings_;
  std::span<const ExternRef> externs_;
};

// The sketch that `expr` stands for, and the size. Both throw a Failure.
Sketch ReadSketch(const syntax::Expr& expr, const SketchNames& names);
Size ReadRuleSize(const syntax::Expr& expr, const SketchNames& names);
// A size of any sign, in which `/` rounds up.
Size ReadStepSize(const syntax::Expr& expr, const SketchNames& names);

}  // namespace sketchsat
