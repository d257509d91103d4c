#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "sketchsat/frontend/load.h"
#include "sketchsat/lang/verify.h"

namespace sketchsat {

// The verified program with this text. Anything else fails the test by an exception.
inline Program Load(const std::string& text) {
  absl::StatusOr<Program> program = LoadProgram({"test.rise", text});
  const absl::Status status = program.ok() ? Verify(program->body) : program.status();
  if (!status.ok()) throw std::runtime_error(std::string(status.message()) + "\n" + text);
  return *std::move(program);
}

}  // namespace sketchsat
