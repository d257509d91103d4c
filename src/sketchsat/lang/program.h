#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sketchsat/lang/term.h"

namespace sketchsat {

// Something that must hold of the sizes: `size` is at least 0. That b divides a is -(a % b) >= 0.
struct Condition {
  Size size;
  std::string reason;
};

struct Input {
  std::string name;
  Type type;
};

// An entry with its `def`s expanded.
struct Program {
  std::string name;
  std::vector<std::string> sizes;
  std::vector<Input> inputs;
  Term body;
  // What the source needs of the sizes, in an order in which divisors come before their quotients.
  // Rewriting the body keeps them.
  std::vector<Condition> conditions;
};

// Values of size names or of params.
using SizeValues = std::map<std::string, int64_t, std::less<>>;

// `program` with these names and params replaced by their values. Its signature stays.
Program Specialize(Program program, const SizeValues& values);

}  // namespace sketchsat
