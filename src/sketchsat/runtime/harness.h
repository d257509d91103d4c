#pragma once

#include <string>

#include "sketchsat/codegen/signature.h"

namespace sketchsat {

// A C `main` to append to generated code, which is to be compiled with -D_DEFAULT_SOURCE. Its
// arguments are a folder, the seconds to time for, and the bytes of each argument of the function.
// It reads argument I from the file I in the folder or, for a result, writes it there. The file
// after the last gets the best and median seconds and the number of calls.
//
// Every array starts right after a page that cannot be touched. Unless it is timed, the function is
// then called again with every array ending right before one, and those are the results.
std::string Harness(const Signature& signature);

// Its exit status is 0, kHarnessReturned plus what the function returned, or one of the others.
enum HarnessExit : int {
  kHarnessReturned = 100,
  kHarnessStrayWrite = 110,
  kHarnessFileError = 111,
};

}  // namespace sketchsat
