#pragma once

#include <string>

#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/codegen/print/printer.h"

namespace sketchsat::ir {

// The documented C function whose statements are `body`. If an input may have to be copied out of
// the result's way, they go into a static function, and the documented one copies and calls that.
std::string DefineFunction(const Function& function, const std::string& body, Printer& printer);

}  // namespace sketchsat::ir
