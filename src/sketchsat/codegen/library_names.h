#pragma once

#include "absl/strings/string_view.h"

namespace sketchsat {

// Whether C23, POSIX or glibc has a function, a variable or a macro of this name. A function of
// ours with that name would clash with a header, or take its place for the whole program.
bool IsNameOfCLibrary(absl::string_view name);

}  // namespace sketchsat
