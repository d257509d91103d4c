#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "sketchsat/lang/source.h"

namespace sketchsat::syntax {

// A byte that starts no UTF-8 sequence counts as one character of Latin-1.
struct Character {
  char32_t code = 0;
  size_t bytes = 1;

  bool is_valid() const { return code < 0x80 || bytes > 1; }
};

// The first character of `text`, which is not empty.
Character FirstCharacter(std::string_view text);

// `text` as UTF-8 with no byte order mark and with "\n" for every line end. It may be in UTF-8,
// UTF-16 or UTF-32, in either byte order.
std::string Decode(std::string text);

}  // namespace sketchsat::syntax
