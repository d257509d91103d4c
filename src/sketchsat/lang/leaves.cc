#include "sketchsat/lang/leaves.h"

#include <utility>

namespace sketchsat {
namespace {

void AddLeaves(const Type& type, std::vector<Size> shape, std::vector<Leaf>& leaves) {
  if (type.is_array()) {
    shape.push_back(type.length());
    AddLeaves(type.element(), std::move(shape), leaves);
  } else if (type.is_pair()) {
    AddLeaves(type.first(), shape, leaves);
    AddLeaves(type.second(), std::move(shape), leaves);
  } else {
    leaves.push_back({type.scalar(), std::move(shape)});
  }
}

}  // namespace

bool IsData(const Type& type) {
  if (type.is_array()) return IsData(type.element());
  return type.is_pair() ? IsData(type.first()) && IsData(type.second()) : !type.is_function();
}

std::vector<Leaf> Leaves(const Type& type) {
  std::vector<Leaf> leaves;
  AddLeaves(type, {}, leaves);
  return leaves;
}

int CountLeaves(const Type& type) {
  if (type.is_array()) return CountLeaves(type.element());
  return type.is_pair() ? CountLeaves(type.first()) + CountLeaves(type.second()) : 1;
}

}  // namespace sketchsat
