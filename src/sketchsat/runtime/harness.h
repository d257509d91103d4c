#pragma once

#include <string>

#include "sketchsat/codegen/signature.h"

namespace sketchsat {

// A C `main` to append to generated code. Its arguments are a folder, the seconds to time for, and
// two numbers for each argument of the function: its bytes, and those of the margin around it. It
// reads argument I from the file I in the folder or, for a result, writes it there, and puts the
// best and median seconds and the number of calls in the file "times".
std::string Harness(const Signature& signature);

// Its exit status is 0, kHarnessReturned plus what the function returned, or one of the others.
enum HarnessExit : int {
  kHarnessReturned = 100,
  kHarnessStrayWrite = 110,
  kHarnessFileError = 111,
};

}  // namespace sketchsat
