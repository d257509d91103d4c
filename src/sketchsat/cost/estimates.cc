#include "sketchsat/cost/estimates.h"

#include <algorithm>

#include "sketchsat/lang/leaves.h"

namespace sketchsat {

SizeValues EstimateSizes(const Program& program, const SizeValues& given) {
  // By the number of dimensions that have to be guessed, in the array that has most.
  constexpr int64_t kGuesses[] = {1024, 1 << 16, 1024, 128, 64, 32};
  std::map<std::string, size_t> ranks;
  const auto note = [&](const Type& type) {
    if (!IsData(type)) return;
    for (const Leaf& leaf : Leaves(type)) {
      std::vector<std::string> open;
      for (const Size& extent : leaf.shape) {
        extent.ForEachLeaf([&](const Atom& atom) { open.push_back(atom.name); });
      }
      for (const std::string& name : open) ranks[name] = std::max(ranks[name], open.size());
    }
  };
  note(program.body->type);
  for (const Input& input : program.inputs) note(input.type);

  SizeValues sizes = given;
  for (const std::string& name : program.sizes) {
    // A vector beside a matrix is no longer than the matrix's side.
    const size_t rank = ranks[name] == 1 && program.sizes.size() > 1 ? 2 : ranks[name];
    sizes.try_emplace(name, kGuesses[std::min(rank, std::size(kGuesses) - 1)]);
  }
  return sizes;
}

}  // namespace sketchsat
