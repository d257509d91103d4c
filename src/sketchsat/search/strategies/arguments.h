#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sketchsat/sketches/strategy.h"

// Arguments are passed as they are written, and read by the step that needs them.
namespace sketchsat::strategies {

struct Frame;

// A part of a strategy, with what the parameters in it stand for.
struct Argument {
  const syntax::Expr* expr = nullptr;
  std::shared_ptr<const Frame> frame{};  // null in a stage

  Argument Part(size_t i) const { return {&expr->parts[i], frame}; }
  // What it stands for, if it is a parameter.
  const Argument& Followed() const;
  bool is_in_library() const;
  // Where to point. That is never the library, but the step that has led there.
  const Span& place() const;
};

// One call of a named strategy.
struct Frame {
  const syntax::NamedSketch* named;
  std::vector<Argument> arguments;
  bool is_in_library;
  Span place;
};

// The text of an argument with its parameters replaced, and with the functions on lists worked out:
// first, last, rest, outer and inner.
syntax::Expr Spelled(const Argument& argument);
// Likewise for a sketch, in which those five are no functions.
syntax::Expr SpelledSketch(const Argument& argument);

// The name that a spelled argument is. A Failure if it is none; `what` is "a loop" or "an array".
const std::string& NameIn(const syntax::Expr& spelled, const char* what);

// What a split calls its pieces unless it is told.
inline std::string OuterName(const std::string& loop) { return loop + "_outer"; }
inline std::string InnerName(const std::string& loop) { return loop + "_inner"; }

}  // namespace sketchsat::strategies
