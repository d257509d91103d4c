#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/term.h"

namespace sketchsat::elaborate {

struct Draft;

// A `let`: one that was written, or one that keeps an argument from being computed at each use.
struct Binding {
  VarId var = 0;
  const Draft* value = nullptr;
  bool is_written = false;
  std::string name{};
  // Worked out by Finish: the loops around the binding, and its uses, of which one in a further
  // loop counts as several.
  int loops = 0;
  int uses = 0;
};

// A term in the making. Its types may hold unknowns, and it may share its parts.
struct Draft : Head {
  std::vector<const Draft*> args{};
  Span place{};
  // A kLet has any number of bindings, and its body as its one argument. A kVar has its binding.
  std::vector<Binding*> bindings{};
  // Of a number, whose type is not settled until the end: its digits, with their sign.
  std::string digits{};
  // Of a kSize that is a side of a comparison: that side as it was written.
  const Draft* written = nullptr;
  // Whether it only moves a little data, so that a copy for each use costs no more than a variable.
  bool is_cheap = false;
  // Whether it is only arithmetic on literals, sizes and loop indices.
  bool is_static = false;
  // Whether it is made only of what a size can be made of; and whether a loop index is among that.
  bool may_be_size = false;
  bool has_index = false;
  int nodes = 1;  // counted only while it is cheap
};

// The term of `draft`, with a binding that was not written substituted unless it is used twice.
// `settle` replaces the unknowns in a head.
Term Finish(const Draft& draft, absl::FunctionRef<void(Head&, const Span&)> settle);

// Whether the number `digits` is a value of this type; and if so, `literal` gets it.
bool ReadLiteral(std::string_view digits, Scalar type, Head& literal);

}  // namespace sketchsat::elaborate
