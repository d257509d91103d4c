#include "sketchsat/lang/text.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

namespace sketchsat::syntax {
namespace {

using std::string_view_literals::operator""sv;

struct WideEncoding {
  const char* name;
  std::string_view byte_order_mark;  // which is one unit long

  // Wide text starts with that mark, or with an ASCII character whose other bytes are 0.
  bool Starts(std::string_view text) const {
    if (text.size() < byte_order_mark.size()) return false;
    const size_t low = byte_order_mark.find('\xFF');
    std::string ascii(byte_order_mark.size(), '\0');
    ascii[low] = text[low];
    return text.starts_with(byte_order_mark) ||
           (text.starts_with(ascii) && text[low] >= '\t' && text[low] <= '~');
  }
};

// The wider come first, as UTF-32LE starts like UTF-16LE.
constexpr auto kWideEncodings = std::to_array<WideEncoding>({{"UTF-32LE", "\xFF\xFE\0\0"sv},
                                                             {"UTF-32BE", "\0\0\xFE\xFF"sv},
                                                             {"UTF-16LE", "\xFF\xFE"sv},
                                                             {"UTF-16BE", "\xFE\xFF"sv}});

// A unit that is no character becomes U+FFFD, so that it is harmless in a comment and an error
// elsewhere. Without a converter the text stays as it is, and the lexer asks for UTF-8.
std::string ToUtf8(std::string wide, const WideEncoding& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.name);
  if (reinterpret_cast<intptr_t>(opened) == -1) return wide;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  const size_t unit = encoding.byte_order_mark.size();
  std::string narrow(2 * wide.size(), '\0');
  char* from = wide.data();
  char* to = narrow.data();
  size_t left = wide.size() - wide.size() % unit;
  size_t room = narrow.size();
  while (iconv(converter.get(), &from, &left, &to, &room) == static_cast<size_t>(-1)) {
    const size_t written = "\uFFFD"sv.copy(to, room);
    to += written;
    room -= written;
    from += unit;
    left -= unit;
  }
  narrow.resize(narrow.size() - room);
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
  const size_t shortest = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  const bool is_character = code < 0xD800 || (code >= 0xE000 && code <= 0x10FFFF);
  return bytes == shortest && is_character ? Character{code, bytes} : Character{lead};
}

std::string Decode(std::string text) {
  const auto wide =
      std::ranges::find_if(kWideEncodings, [&](const WideEncoding& x) { return x.Starts(text); });
  if (wide != kWideEncodings.end()) text = ToUtf8(std::move(text), *wide);
  size_t kept = 0;
  for (size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);
  return text;
}

}  // namespace sketchsat::syntax
