// Makes a program without text. Expressions are those of the language, and are checked as its are.
//
//   using namespace sketchsat::build;
//   const Expr x = Name("x"), xs = Name("xs");
//   Define("twice", {"n"}, {{"xs", ArrayOf(Name("n"), Name("f32"))}},
//          Name("map")(Lambda("x", x * 2.0), xs));
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/lang/program.h"

namespace sketchsat::build {

// An expression, a size or a type: immutable, and cheap to copy. A mistake in making one is
// reported by Define.
class Expr {
 public:
  // Literals, which take the type that their context needs.
  // NOLINTBEGIN(google-explicit-constructor)
  Expr(double value);
  Expr(std::integral auto value) : Expr(Integer(value)) {}
  Expr(std::unsigned_integral auto value) : Expr(Unsigned(value)) {}
  // NOLINTEND(google-explicit-constructor)

  // A call, and an element of an array.
  template <typename... Arguments>
  Expr operator()(const Expr& first, const Arguments&... rest) const {
    return Call({first, Expr(rest)...});
  }
  Expr operator[](const Expr& index) const;

 private:
  friend struct Tree;
  explicit Expr(std::shared_ptr<const struct Tree> tree) : tree_(std::move(tree)) {}
  static Expr Integer(int64_t value);
  static Expr Unsigned(uint64_t value);
  Expr Call(std::vector<Expr> arguments) const;

  std::shared_ptr<const struct Tree> tree_;
};

// A variable, a parameter, a size, a primitive such as `map`, `true`, or a type such as `f32`.
Expr Name(std::string name);
Expr Lambda(std::string variable, Expr body);
// Sketches know an array by the name that it is given here.
Expr Let(std::string variable, Expr value, Expr body);
Expr If(Expr condition, Expr then, Expr otherwise);
Expr Pair(Expr first, Expr second);  // also the type
Expr Array(std::vector<Expr> elements);
Expr ArrayOf(Expr length, Expr element);  // the type

// Any operator by its spelling: Operator("<=", {a, b}), Operator("!", {a}).
Expr Operator(std::string spelling, std::vector<Expr> operands);
inline Expr operator+(const Expr& a, const Expr& b) { return Operator("+", {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return Operator("-", {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return Operator("*", {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return Operator("/", {a, b}); }

// `def name[sizes](parameters) = body`, where each parameter is a name and a type.
absl::StatusOr<Program> Define(const std::string& name, const std::vector<std::string>& sizes,
                               const std::vector<std::pair<std::string, Expr>>& parameters,
                               const Expr& body);

}  // namespace sketchsat::build
