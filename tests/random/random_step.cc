#include "tests/random/random_step.h"

#include <array>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/search/search.h"
#include "sketchsat/sketches/parse.h"

namespace sketchsat {
namespace {

// `$` stands for a loop, `&` for an array with a name, `!` for an input, `%` for a small number,
// and `@` for a new name.
constexpr const char* kSteps[] = {"split($, %, @, @)",
                                  "split($, %)",
                                  "tile([$, $], [%, %])",
                                  "reorder($, $)",
                                  "reorder($, $)",
                                  "reorder($, $, $)",
                                  "vectorize($)",
                                  "parallel($)",
                                  "unroll($)",
                                  "lower($, map)",
                                  "reduceInLanes($, %)",
                                  "storeAt(&, $)",
                                  "storeAt(!, $)",
                                  "storeAt(!, top, along(0, %, @))",
                                  "packColumns(!, $, %)",
                                  "inline(&)",
                                  "fuse($, $)",
                                  "fuse($, $)",
                                  "shift($, %) ; fuse($, $)",
                                  "fission($)",
                                  "shift($, %)",
                                  "peel($, %)",
                                  "peel($, -%)",
                                  "skew($, $, %)",
                                  "skew($, $, 1)",
                                  "collapse($, $, @)",
                                  "distributeLoop($, $)",
                                  "mergeReductions($)",
                                  "hoistArray(&, $)",
                                  "fuseSiblings(%)",
                                  "forgetSchedule",
                                  "revealLoops",
                                  "bottomUp(unroll($))",
                                  "nth(%, addCommutes)",
                                  "nth(%, fusion <+ movement)"};

}  // namespace

StepNames NamesAfter(const Program& program, const std::string& stage) {
  // A failure ends with the nest so far.
  const Source failing = {"failing.sketch", stage + " ; fail"};
  const std::string message(
      Search(program, ParseSchedule({&failing, 1}, program).value()).status.message());
  StepNames names = {.loops = absl::StrSplit(message.substr(message.rfind('\n') + 1), '@')};
  names.loops.erase(names.loops.begin());
  for (std::string& name : names.loops) name = name.substr(0, name.find(':'));
  Any(program.body, [&](const Node& node) {
    if (node.op == Op::kLet && node.args[0]->type.HasArray() && !node.name.empty())
      names.arrays.push_back(node.name);
    return false;
  });
  for (const Input& input : program.inputs) {
    if (input.type.HasArray()) names.inputs.push_back(input.name);
  }
  return names;
}

std::string RandomStep(const StepNames& names, absl::FunctionRef<size_t(size_t)> below) {
  const size_t loops = names.loops.size();
  std::string step;
  size_t loop = below(loops);
  for (const char letter : std::string_view(kSteps[below(std::size(kSteps))])) {
    if (letter == '$') {
      step += names.loops[loop];
      // Mostly another loop close by, since few moves take any two.
      const std::array<size_t, 5> strides = {1, 1, loops - 1, loops - 1, 2};
      loop = (loop + strides[below(strides.size())]) % loops;
    } else if (letter == '&' || letter == '!') {
      const std::vector<std::string>& arrays = letter == '&' ? names.arrays : names.inputs;
      if (arrays.empty()) return "fail";
      step += arrays[below(arrays.size())];
    } else if (letter == '%') {
      absl::StrAppend(&step, 1 + below(4));
    } else {
      step += letter == '@' ? absl::StrCat("l", 1 + below(250)) : std::string(1, letter);
    }
  }
  return step;
}

}  // namespace sketchsat
