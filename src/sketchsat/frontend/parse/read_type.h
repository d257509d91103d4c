#pragma once

#include "absl/functional/function_ref.h"
#include "sketchsat/frontend/syntax.h"
#include "sketchsat/lang/type.h"

// From syntax to sizes and types, where no def needs expanding. Both throw a Failure.
namespace sketchsat::syntax {

// `leaf` gives the size of a name, a `?` or a `?n`. A plain `/` is a quotient of the kind `slash`.
// Where `expr` is not the user's text, `use` is the place in that text to blame for its value.
Size ReadSize(const Expr& expr, absl::FunctionRef<Size(const Expr&)> leaf,
              Atom::Kind slash = Atom::Kind::kExact, const Span* use = nullptr);

// `size` reads each length, and `leaf` gives the type of a `?` or a `?t`.
Type ReadType(const Expr& expr, absl::FunctionRef<Size(const Expr&)> size,
              absl::FunctionRef<Type(const Expr&)> leaf);

// The value of a number that is written as an integer and fits in 64 bits.
std::optional<int64_t> IntegerOf(std::string_view text);

// `size`, unless it is beyond the limits on sizes.
Size Bounded(Size size, const Span& place);

}  // namespace sketchsat::syntax
