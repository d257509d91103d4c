#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/term.h"

namespace sketchsat::elaborate {

struct Preterm;

// A `let`: one that was written, or one that keeps an argument from being computed at each use.
struct Binding {
  VarId var = 0;
  const Preterm* value = nullptr;
  bool is_written = false;
  std::string name{};
  // Set by Finish: the number of loops around the binding, and the number of its uses. A use inside
  // a deeper loop counts twice, as it runs more than once.
  int loops = 0;
  int uses = 0;
};

// A term before type inference has ended. Its types may hold unknowns, and it may share its parts.
struct Preterm : Head {
  std::vector<const Preterm*> args{};
  Span place{};
  // A kLet has any number of bindings, and its body as its one argument, unless it binds an
  // operand: then it has the arguments of a term. A kVar has its binding.
  std::vector<Binding*> bindings{};
  // Of a number, whose type is not settled until the end: its digits, with their sign.
  std::string digits{};
  // Of a kSize that is a side of a comparison: that side as it was written.
  const Preterm* written = nullptr;
  // Whether it only moves a little data, so that a copy for each use costs no more than a variable.
  bool is_cheap = false;
  // Whether it is only arithmetic on literals, sizes and loop indices.
  bool is_static = false;
  // Whether it has only operations that sizes have too, and whether it mentions a loop index.
  bool may_be_size = false;
  bool has_index = false;
  int nodes = 1;  // counted only while it is cheap
};

// The term of `preterm`, with a binding that was not written substituted unless it is used twice.
// `settle` replaces the unknowns in a head.
Term Finish(const Preterm& preterm, absl::FunctionRef<void(Head&, const Span&)> settle);

// Whether the number `digits` is a value of this type; and if so, `literal` gets it.
bool ReadLiteral(std::string_view digits, Scalar type, Head& literal);

}  // namespace sketchsat::elaborate
