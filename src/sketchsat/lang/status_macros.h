#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define SKETCHSAT_RETURN_IF_ERROR(expression)                               \
  do {                                                                      \
    if (absl::Status status_ = (expression); !status_.ok()) return status_; \
  } while (false)

#define SKETCHSAT_JOIN_(a, b) a##b
#define SKETCHSAT_JOIN(a, b) SKETCHSAT_JOIN_(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SKETCHSAT_ASSIGN_OR_RETURN(target, ...)                                                   \
  auto SKETCHSAT_JOIN(result_, __LINE__) = (__VA_ARGS__);                                         \
  if (!SKETCHSAT_JOIN(result_, __LINE__).ok()) return SKETCHSAT_JOIN(result_, __LINE__).status(); \
  target = *std::move(SKETCHSAT_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
