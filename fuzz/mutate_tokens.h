#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "sketchsat/frontend/parse/lexer.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/primitives.h"

// Nearly every change to a byte is a syntax error. So that the passes after the parser get their
// share, most mutations put an operand or an operator in the place of another.
namespace sketchsat {

// `text` with one such change; as it was, if it is not made of tokens.
inline std::string MutateTokens(const std::string& text, std::mt19937& random) {
  using Kind = syntax::Token::Kind;
  const auto tokens = Catching([&] { return syntax::Tokens(Source{"", text}); });
  size_t count = 0;
  while (tokens.ok() && tokens->Peek(count).kind != Kind::kEnd) ++count;
  if (count == 0 || tokens->Peek(count).end > text.size()) return text;
  const auto one_of = [&](const std::vector<std::string>& words) {
    return words[random() % words.size()];
  };
  // An operand with the brackets after it, or another token.
  const auto draw = [&] {
    size_t last = random() % count;
    const syntax::Token& first = tokens->Peek(last);
    const auto opens = [&](size_t i) { return tokens->Peek(i).Is("(") || tokens->Peek(i).Is("["); };
    if (first.kind == Kind::kName && opens(last + 1) && random() % 2 == 0) ++last;
    for (int depth = opens(last) ? 1 : 0; depth > 0 && ++last < count;) {
      depth +=
          opens(last) ? 1 : (tokens->Peek(last).Is(")") || tokens->Peek(last).Is("]") ? -1 : 0);
    }
    return std::pair(first.begin, tokens->Peek(last).end - first.begin);
  };
  const auto [begin, length] = draw();
  const auto [other_begin, other_length] = draw();
  const std::string old = text.substr(begin, length);
  const std::string other = text.substr(other_begin, other_length);
  const std::string primitive(Primitives()[random() % Primitives().size()].name);
  const std::string number =
      one_of({"0", "1", "2", "3", "7", "(-1)", "0.5", "4611686018427387904"});
  const std::string sign =
      one_of({"+", "-", "*", "/", "%", "<", "==", ">=", "&&", "||", "|>", ">>"});
  const std::string changed =
      length <= 2 && old.find_first_of("+-*/%<>=&|") == 0
          ? sign
          : one_of({other, other, primitive, number, "(" + old + sign + number + ")",
                    "(" + old + sign + other + ")", primitive + "(" + old + ")",
                    primitive + "(" + number + ", " + old + ")",
                    primitive + "(" + other + ", " + old + ")", old + "[" + number + "]",
                    "(if " + other + " < " + number + " then " + old + " else " + old + ")"});
  return text.substr(0, begin) + changed + text.substr(begin + length);
}

}  // namespace sketchsat

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer is one file that includes this.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::mt19937 random(seed);
  const std::string text(data, data + size);
  const std::string mutated = seed % 4 == 0 ? text : sketchsat::MutateTokens(text, random);
  if (mutated == text || mutated.size() > most) return LLVMFuzzerMutate(data, size, most);
  std::ranges::copy(mutated, data);
  return mutated.size();
}
