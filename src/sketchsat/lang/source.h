#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace sketchsat {

// The text of a program, sketch or rules file, and the name to call it by.
struct Source {
  std::string name;
  std::string text;
};

// A stretch of a source, in bytes. It has no source if the optimizer made the thing up.
struct Span {
  std::shared_ptr<const Source> source;
  uint32_t begin = 0;
  uint32_t end = 0;
};

// `file:line:column: error: message`, the line, a caret, and the likely fix if there is one.
std::string Diagnostic(const Span& span, std::string_view message, std::string_view fix = {});

// Bad input: an InvalidArgument status that holds the diagnostic.
absl::Status ErrorAt(const Span& span, std::string_view message, std::string_view fix = {});

}  // namespace sketchsat
