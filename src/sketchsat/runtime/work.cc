#include "sketchsat/runtime/work.h"

#include <algorithm>

#include "sketchsat/interpret/tensor.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat {
namespace {

bool IsFloatOperation(const Node& node) {
  return IsArithmetic(node.op) && node.op != Op::kCast && IsFloat(node.type.scalar());
}

// Adds the work of evaluating `term` that many times.
void Count(const Term& term, const SizeValues& sizes, double times, Work& work) {
  work.steps += times;
  if (IsFloatOperation(*term)) work.float_operations += times;
  if (term->op == Op::kIf) {
    Work then;
    Work otherwise;
    Count(term->args[0], sizes, times, work);
    Count(term->args[1], sizes, times, then);
    Count(term->args[2], sizes, times, otherwise);
    work.steps += std::max(then.steps, otherwise.steps);
    work.float_operations += std::max(then.float_operations, otherwise.float_operations);
    return;
  }
  for (const Term& arg : term->args) {
    const bool is_body = IsIndexLoop(term->op) && &arg == &term->args.back();
    const int64_t trips = is_body ? ValueOf(UsualTrips(term->trips()), sizes).value_or(1) : 1;
    Count(arg, sizes, times * static_cast<double>(trips), work);
  }
}

}  // namespace

Work CountWork(const Program& program, const SizeValues& sizes) {
  Work work;
  Count(ToIndexForm(program.body), sizes, 1, work);
  return work;
}

}  // namespace sketchsat
