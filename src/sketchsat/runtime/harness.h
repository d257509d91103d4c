#pragma once

#include <cstddef>
#include <string>

#include "sketchsat/codegen/signature.h"

namespace sketchsat {

// A `main`, in C and in C++, to append to generated code, which is to be compiled with
// -D_DEFAULT_SOURCE. Its arguments are a folder, the seconds to time for, and the bytes of each
// argument of the function. It reads argument I from the file I in the folder or, for a result,
// writes it there. The file after the last gets the best and median seconds and the number of
// calls.
//
// Every array starts right after a page that cannot be touched. Unless it is timed, the function is
// then called again with every array ending right before one, and those are the results.
std::string Harness(const Signature& signature);

// The argument whose memory and file the harness uses for this one. That is itself, except for the
// first input that may be passed for a result, which is. Such a result is read from its file too.
size_t MemoryOf(const Signature& signature, size_t argument);

// Its exit status is 0, kHarnessReturned plus what the function returned, or one of the others.
enum HarnessExit : int {
  kHarnessReturned = 100,
  kHarnessStrayWrite = 110,
  kHarnessFileError = 111,
};

}  // namespace sketchsat
