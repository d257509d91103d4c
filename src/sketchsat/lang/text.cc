#include "sketchsat/lang/text.h"

#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

namespace sketchsat::syntax {
namespace {

constexpr char32_t kByteOrderMark = 0xFEFF;
constexpr char32_t kLastCharacter = 0x10FFFF;

bool IsSurrogate(char32_t code) { return code >= 0xD800 && code < 0xE000; }

struct WideEncoding {
  size_t bytes;
  bool big_endian;

  char32_t UnitAt(std::string_view text, size_t at) const {
    char32_t unit = 0;
    for (size_t i = 0; i < bytes; ++i) {
      unit = unit << 8U | static_cast<uint8_t>(text[at + (big_endian ? i : bytes - 1 - i)]);
    }
    return unit;
  }
};

// Wide text starts with a byte order mark, or with ASCII whose other bytes are 0.
std::optional<WideEncoding> WideEncodingOf(std::string_view text) {
  for (const WideEncoding encoding : {WideEncoding{4, false}, {4, true}, {2, false}, {2, true}}) {
    if (text.size() < encoding.bytes) continue;
    const char32_t first = encoding.UnitAt(text, 0);
    if (first == kByteOrderMark || (first >= '\t' && first <= '~')) return encoding;
  }
  return std::nullopt;
}

void Append(std::string& text, char32_t code) {
  if (code > kLastCharacter || IsSurrogate(code)) code = 0xFFFD;
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const unsigned more = (std::bit_width(static_cast<uint32_t>(code)) - 2U) / 5U;
  text += static_cast<char>(0xFF80U >> more | code >> 6U * more);
  for (unsigned i = more; i-- > 0;) text += static_cast<char>(0x80U | (code >> 6U * i & 0x3FU));
}

std::string Narrowed(std::string_view text, WideEncoding encoding) {
  std::string narrow;
  for (size_t at = 0; at + encoding.bytes <= text.size(); at += encoding.bytes) {
    char32_t code = encoding.UnitAt(text, at);
    if (encoding.bytes == 2 && IsSurrogate(code) && at + 4 <= text.size() &&
        IsSurrogate(encoding.UnitAt(text, at + 2))) {
      at += 2;
      code = 0x10000 + ((code & 0x3FFU) << 10U | (encoding.UnitAt(text, at) & 0x3FFU));
    }
    Append(narrow, code);
  }
  return narrow;
}

}  // namespace

Character FirstCharacter(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t bytes = std::countl_one(lead);
  if (bytes < 2 || bytes > 4 || bytes > text.size()) return {lead};
  char32_t code = lead & 0x7FU >> bytes;
  for (const char byte : text.substr(1, bytes - 1)) {
    if (std::countl_one(static_cast<uint8_t>(byte)) != 1) return {lead};
    code = code << 6U | (static_cast<uint8_t>(byte) & 0x3FU);
  }
  std::string shortest;
  Append(shortest, code);
  return text.starts_with(shortest) ? Character{code, bytes} : Character{lead};
}

std::string Decode(std::string text) {
  if (const auto encoding = WideEncodingOf(text)) text = Narrowed(text, *encoding);
  size_t kept = 0;
  for (size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);
  return text;
}

}  // namespace sketchsat::syntax
