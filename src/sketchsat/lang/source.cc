#include "sketchsat/lang/source.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/text.h"

namespace sketchsat {
namespace {

// Of a long line, this many characters are shown on each side of the caret.
constexpr size_t kContext = 100;

template <typename Visit>
void ForEachCharacter(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const syntax::Character character = syntax::FirstCharacter(text);
    visit(character, text.substr(0, character.bytes));
    text.remove_prefix(character.bytes);
  }
}

size_t Width(std::string_view text) {
  size_t width = 0;
  ForEachCharacter(text, [&](syntax::Character, std::string_view) { ++width; });
  return width;
}

// The characters from `first` up to `last`, with nothing in them that a terminal would act on.
std::string Printable(std::string_view text, size_t first = 0, size_t last = SIZE_MAX) {
  std::string shown;
  size_t column = 0;
  ForEachCharacter(text, [&](syntax::Character character, std::string_view bytes) {
    const char32_t code = character.code;
    const bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0) ||
                            (code >= 0x2028 && code <= 0x202E) ||
                            (code >= 0x2066 && code <= 0x2069);
    if (is_control || !character.is_valid()) bytes = code == '\t' ? " " : "?";
    if (column >= first && column < last) shown += bytes;
    ++column;
  });
  return shown;
}

// `line`, and under it a mark for its bytes from `begin` up to `end`.
std::string Excerpt(std::string_view line, size_t begin, size_t end) {
  const size_t column = Width(line.substr(0, begin));
  const size_t first = column > kContext ? column - kContext : 0;
  const size_t marked = std::clamp<size_t>(Width(line.substr(begin, end - begin)), 1, kContext);
  const std::string lead = first > 0 ? "  ..." : "  ";
  return absl::StrCat(lead, Printable(line, first, column + kContext),
                      Width(line) > column + kContext ? "...\n" : "\n",
                      std::string(lead.size() + column - first, ' '), "^",
                      std::string(marked - 1, '~'));
}

std::string Placed(const Span& span, const std::string& report) {
  if (!span.source) return report;
  const std::string_view text = span.source->text;
  const std::string_view before = text.substr(0, span.begin);
  const size_t start = before.rfind('\n') + 1;
  const std::string_view line = text.substr(start, text.find('\n', before.size()) - start);
  return absl::StrCat(Printable(span.source->name), ":", std::ranges::count(before, '\n') + 1, ":",
                      Width(before.substr(start)) + 1, ": ", report, "\n",
                      Excerpt(line, before.size() - start, span.end - start));
}

}  // namespace

std::string Diagnostic(const Span& span, std::string_view message, std::string_view fix) {
  // With no place it is a plain message, and whoever shows it says that it is an error.
  const std::string report = Placed(span, (span.source ? "error: " : "") + std::string(message));
  return fix.empty() ? report : report + "\nhelp: " + std::string(fix);
}

std::string Note(const Span& span, std::string_view message) {
  return Placed(span, "note: " + std::string(message));
}

std::string Warning(const Span& span, std::string_view message, std::string_view fix) {
  return absl::StrCat(Placed(span, "warning: " + std::string(message)),
                      "\nhelp: ", std::string(fix));
}

absl::Status ErrorAt(const Span& span, std::string_view message, std::string_view fix) {
  return absl::InvalidArgumentError(Diagnostic(span, message, fix));
}

}  // namespace sketchsat
