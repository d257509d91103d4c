// A host compiler: it builds a program, optimizes it with a rule of its own, looks at the result
// and asks for C.
#include <cmath>
#include <iostream>

#include "sketchsat/sketchsat.h"

namespace {

using sketchsat::Term;

// def halve[m, n](image: [m][n]f32) = map(\row -> map(\x -> x / 2.0, row), image)
absl::StatusOr<sketchsat::Program> Halve() {
  using namespace sketchsat::build;
  const Expr map = Name("map");
  const Expr type = ArrayOf(Name("m"), ArrayOf(Name("n"), Name("f32")));
  const Expr halve_row = map(Lambda("x", Name("x") / 2.0), Name("row"));
  return Define("halve", {"m", "n"}, {{"image", type}},
                map(Lambda("row", halve_row), Name("image")));
}

// Dividing by a power of two and multiplying by its reciprocal round alike.
bool IsPowerOfTwo(std::span<const Term> arguments) {
  int exponent = 0;
  return arguments[0]->op == sketchsat::Op::kLiteral &&
         std::frexp(arguments[0]->real, &exponent) == 0.5;
}

int CountVectorLoops(const Term& term) {
  const bool is_one = term->loop.kind == sketchsat::LoopKind::kVec;
  int count = is_one ? 1 : 0;
  for (const Term& argument : term->args) count += CountVectorLoops(argument);
  return count;
}

int Fail(const absl::Status& status) {
  std::cerr << status.message() << "\n";
  return 1;
}

}  // namespace

int main() {
  const absl::StatusOr<sketchsat::Program> program = Halve();
  if (!program.ok()) return Fail(program.status());

  sketchsat::Options options;
  options.rules = {
      {"host.rules", "rule reciprocal: (?x :: f32) / ?c => ?x * (1.0 / ?c) if powerOfTwo(?c)"}};
  options.predicates["powerOfTwo"] = IsPowerOfTwo;
  options.limits.seconds = 5;
  const sketchsat::Source sketches[] = {{"host.sketch", "mapPar m: map n/8: mapVec 8: ? * ?"}};
  const sketchsat::Result result = sketchsat::Optimize(*program, sketches, options);
  if (!result.program.ok()) return Fail(result.program.status());

  const absl::StatusOr<std::string> code = sketchsat::Emit(*result.program);
  if (!code.ok()) return Fail(code.status());
  const int vector_loops = CountVectorLoops(result.program->body);
  std::cout << "// " << result.stages[0].enodes << " e-nodes, " << vector_loops << " vector loop\n"
            << *code;
  return vector_loops == 1 ? 0 : 1;
}
