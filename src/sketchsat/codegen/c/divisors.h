#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/codegen/print/printer.h"

// Divides by a size with a multiplication, as C compilers do only for a constant:
//
//                                       const divisor_i64 by_w = invert_i64(w);
//   for x < w:                   =>     for (x = 0; x < w; x++)
//     out[x] = in[floor(x*n/w)]           out[x] = in[quotient_i64(x * n, by_w)];
namespace sketchsat::ir {

class Divisors {
 public:
  // Names each size by which an innermost loop divides, if it is the same throughout the function.
  Divisors(const Function& function, Printer& printer);

  // `dividend / divisor` or its remainder, if the divisor is one of those.
  std::optional<Code> Divide(Printer::Rounding rounding, bool remainder, const Code& dividend,
                             const Size& divisor);
  // Declares those that Divide has used.
  void PrintDeclarations();

 private:
  struct Divisor {
    Size size;
    std::string name;
    bool used = false;
  };

  void Add(const Size& size);

  const Facts& facts_;
  Printer& printer_;
  std::vector<Divisor> divisors_;
};

}  // namespace sketchsat::ir
