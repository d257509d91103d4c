#include "sketchsat/frontend/parse/lexer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/text.h"

namespace sketchsat::syntax {
namespace {

struct Spelling {
  std::string_view written;
  std::string_view meaning;
};

constexpr auto kReserved =
    std::to_array<std::string_view>({"def", "let", "in", "if", "then", "else"});
constexpr std::string_view kShortSymbols = "()[]{},:;=+-*/%<>!|?@\\";
constexpr auto kLongSymbols = std::to_array<std::string_view>(
    {"<=>", "->", "=>", "|>", ">>", "||", "&&", "==", "!=", "<=", ">=", "::", "<+"});
constexpr auto kPasted = std::to_array<Spelling>(
    {{"λ", "\\"}, {"𝜆", "\\"}, {"→", "->"}, {"⇒", "=>"}, {"⇔", "<=>"}, {"▷", "|>"}});

// What people write from habit, and what to write here.
constexpr auto kForeignTokens = std::to_array<Spelling>({
    {"//", "a comment starts with '#'; '/' divides integers too"},
    {"/*", "a comment starts with '#' and runs to the end of the line"},
    {"**", "write pow(x, y)"},
    {"<<", "for x << 3 write shiftLeft(x, 3)"},
    {"^", "for a power write pow(x, y), and for bits bitXor(x, y)"},
    {"&", "write '&&', or for bits bitAnd(x, y)"},
    {"~", "write '!', or for bits bitNot(x)"},
    {"\x1B", "remove the terminal's colour codes from the file"},
    {".", "a function is written \\x -> e; the halves of a pair are fst(p) and snd(p)"},
    {"\"", "there are no strings"},
    {"'", "a name is made of ASCII letters, digits and '_'"},
    {"−", "write '-'"},
    {"–", "write '-'"},
    {"×", "write '*'"},
    {"·", "write '*'"},
    {"≤", "write '<='"},
    {"≥", "write '>='"},
    {"≠", "write '!='"},
    {"∘", "write 'g >> f' for f after g"},
});

bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

bool IsBlank(char32_t code) {
  constexpr std::u32string_view kBlanks = U" \t\n\v\f\x1A\x85\xA0\x202F\x205F\x2060\x3000\xFEFF";
  return kBlanks.find(code) != std::u32string_view::npos || (code >= 0x2000 && code <= 0x200F) ||
         code == 0x2028 || code == 0x2029;
}

class Lexer {
 public:
  explicit Lexer(std::shared_ptr<const Source> source)
      : source_(std::move(source)), text_(source_->text) {}

  std::vector<Token> Run() {
    std::vector<Token> tokens;
    tokens.reserve(text_.size() / 3);
    while (SkipBlanks()) {
      begin_ = at_;
      // There are no strings but this one.
      const bool is_path = At(at_) == '"' && !tokens.empty() && tokens.back().Is("extern");
      Token token = is_path ? Path() : Next();
      token.begin = begin_;
      token.end = at_;
      tokens.push_back(token);
    }
    const uint32_t end = tokens.empty() ? 0 : tokens.back().end;
    tokens.push_back({Token::Kind::kEnd, "", end, end});
    return tokens;
  }

 private:
  char At(uint32_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  std::string_view Rest() const { return text_.substr(at_); }
  std::string_view Read() const { return text_.substr(begin_, at_ - begin_); }

  template <typename Test>
  void SkipWhile(const Test& test) {
    while (at_ < text_.size() && test(text_[at_])) ++at_;
  }

  // Whether a token follows.
  bool SkipBlanks() {
    while (at_ < text_.size()) {
      const Character character = FirstCharacter(Rest());
      if (character.code == '#') {
        SkipWhile([](char c) { return c != '\n'; });
      } else if (IsBlank(character.code)) {
        at_ += character.bytes;
      } else {
        return true;
      }
    }
    return false;
  }

  Token Next() {
    const char first = At(at_);
    const bool after_operand = at_ > 0 && (IsNameCharacter(At(at_ - 1)) || At(at_ - 1) == ')');
    if (absl::ascii_isdigit(first) ||
        (first == '.' && absl::ascii_isdigit(At(at_ + 1)) && !after_operand)) {
      return Number();
    }
    if (IsNameCharacter(first) || (first == '?' && IsNameCharacter(At(at_ + 1)))) {
      ++at_;
      SkipWhile(IsNameCharacter);
      if (at_ - begin_ > limits::kNameLength) {
        FailLimit({source_, begin_, at_}, limits::kNameLength, "characters in a name");
      }
      if (first == '?') return {Token::Kind::kHole, Read().substr(1)};
      return {IsName(Read()) ? Token::Kind::kName : Token::Kind::kSymbol, Read()};
    }
    return {Token::Kind::kSymbol, Symbol()};
  }

  Token Path() {
    ++at_;
    SkipWhile([](char c) { return c != '"' && c != '\n' && c != '\0'; });
    if (!Skip("\"")) Fail({source_, begin_, at_}, "the header's name has no closing '\"'");
    return {Token::Kind::kPath, Read().substr(1, Read().size() - 2)};
  }

  Token Number() {
    SkipWhile(absl::ascii_isdigit);
    const uint32_t digits = at_ - begin_;
    if (At(at_) == '.') {
      ++at_;
      SkipWhile(absl::ascii_isdigit);
    }
    const uint32_t exponent = at_ + (At(at_ + 1) == '+' || At(at_ + 1) == '-' ? 2 : 1);
    if (absl::ascii_tolower(At(at_)) == 'e' && absl::ascii_isdigit(At(exponent))) {
      at_ = exponent;
      SkipWhile(absl::ascii_isdigit);
    }
    const std::string_view number = Read();
    SkipWhile([](char c) { return IsNameCharacter(c) || c == '.'; });
    if (Read() != number) {
      Fail({source_, begin_, at_}, Quoted(Read()) + " is no number",
           "numbers are decimal and have no suffix: write 2.5, f64(2.5) or 2 * n");
    }
    if (number.size() == digits && digits > 1 && number[0] == '0') {
      Fail({source_, begin_, at_}, "an integer does not start with 0", "numbers are decimal");
    }
    return {Token::Kind::kNumber, number};
  }

  bool Skip(std::string_view written) {
    if (At(at_) != written[0] || !Rest().starts_with(written)) return false;
    at_ += written.size();
    return true;
  }

  std::string_view Symbol() {
    for (const std::string_view symbol : kLongSymbols) {
      if (Skip(symbol)) return symbol;
    }
    for (const auto& [written, fix] : kForeignTokens) {
      if (Skip(written))
        Fail({source_, begin_, at_},
             "unexpected " + (written[0] == '\x1B' ? "escape character" : Quoted(written)), fix);
    }
    if (kShortSymbols.find(text_[at_]) != std::string_view::npos) return text_.substr(at_++, 1);
    for (const auto& [written, meaning] : kPasted) {
      if (Skip(written)) return meaning;
    }
    const Character character = FirstCharacter(Rest());
    const Span place{source_, at_, at_ + static_cast<uint32_t>(character.bytes)};
    const auto code = static_cast<uint32_t>(character.code);
    if (!character.is_valid() || code < ' ') {
      Fail(place, absl::StrFormat("unexpected byte 0x%02X", code), "save the file as UTF-8 text");
    }
    Fail(place, absl::StrFormat("unexpected character U+%04X", code),
         "a name is made of ASCII letters, digits and '_'");
  }

  std::shared_ptr<const Source> source_;
  std::string_view text_;
  uint32_t begin_ = 0;
  uint32_t at_ = 0;
};

}  // namespace

bool IsName(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::all_of(text, IsNameCharacter) && std::ranges::count(kReserved, text) == 0;
}

Tokens::Tokens(Source source) {
  if (std::cmp_greater(source.text.size(), limits::kFileBytes)) {
    FailLimit({std::make_shared<const Source>(Source{std::move(source.name), ""})},
              limits::kFileBytes, "bytes in a file");
  }
  source.text = Decode(std::move(source.text));
  source_ = std::make_shared<const Source>(std::move(source));
  tokens_ = Lexer(source_).Run();
}

const Token& Tokens::Peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& Tokens::Take() { return next_ + 1 < tokens_.size() ? tokens_[next_++] : Peek(); }

bool Tokens::Accept(std::string_view word) {
  if (!Peek().Is(word)) return false;
  ++next_;
  return true;
}

void Tokens::Expect(std::string_view word, std::string_view context, std::string_view fix) {
  if (!Accept(word)) Unexpected(Quoted(word) + " " + std::string(context), fix);
}

void Tokens::Unexpected(std::string_view expected, std::string_view fix) const {
  const Token& token = Peek();
  const std::string found =
      token.kind == Token::Kind::kEnd
          ? "the end of the file"
          : Quoted(source_->text.substr(token.begin, token.end - token.begin));
  if (token.Is("@")) fix = "'@' is no operator; it stands after a trip count in a sketch";
  Fail(Place(token), "expected " + std::string(expected) + ", found " + found, fix);
}

std::string Tokens::CommentAbove() const {
  const uint32_t begin = next_ == 0 ? 0 : tokens_[next_ - 1].end;
  std::string_view gap = std::string_view(source_->text).substr(begin, Peek().begin - begin);
  if (next_ > 0) gap.remove_prefix(gap.find('\n') + 1);
  std::string comment;
  for (size_t end = gap.find('\n'); end != std::string_view::npos; end = gap.find('\n')) {
    const size_t start = gap.substr(0, end).find('#');
    if (start == std::string_view::npos) {
      comment.clear();
    } else {
      std::string line(gap.substr(start + 1, end - start - 1));
      absl::StripAsciiWhitespace(&line);
      comment += (comment.empty() || line.empty() ? "" : " ") + line;
    }
    gap.remove_prefix(end + 1);
  }
  return comment;
}

}  // namespace sketchsat::syntax
