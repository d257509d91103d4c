#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sketchsat/lang/source.h"

namespace sketchsat::syntax {

struct Token {
  // A kSymbol is punctuation, an operator or a reserved word.
  enum class Kind : uint8_t { kName, kNumber, kHole, kSymbol, kPath, kEnd };

  Kind kind = Kind::kEnd;
  // A symbol is in ASCII, however it was written. A hole or a path is without its marks.
  std::string_view text;
  uint32_t begin = 0;
  uint32_t end = 0;

  // Whether it is this symbol or name.
  bool Is(std::string_view word) const {
    return text == word && kind != Kind::kHole && kind != Kind::kPath;
  }
};

// Whether `text` is one token, a kName.
bool IsName(std::string_view text);

// The tokens of a source, and a place among them.
class Tokens {
 public:
  explicit Tokens(Source source);

  // Past the end there is always a kEnd.
  const Token& Peek(size_t ahead = 0) const;
  const Token& Take();
  bool Accept(std::string_view word);
  // `context` completes the sentence "expected 'word' ...".
  void Expect(std::string_view word, std::string_view context, std::string_view fix = {});
  // Reports the next token, where `expected` should stand.
  [[noreturn]] void Unexpected(std::string_view expected, std::string_view fix = {}) const;

  Span Place(const Token& token) const { return {source_, token.begin, token.end}; }
  // From `first` to the token that was taken last.
  Span From(const Token& first) const { return {source_, first.begin, tokens_[next_ - 1].end}; }
  // The comment lines right above the next token, joined by spaces.
  std::string CommentAbove() const;

 private:
  std::shared_ptr<const Source> source_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
};

}  // namespace sketchsat::syntax
