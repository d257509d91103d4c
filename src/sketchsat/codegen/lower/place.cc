#include "sketchsat/codegen/lower/place.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/leaves.h"

namespace sketchsat::ir {
namespace {

void Substitute(Cell& cell, VarId placeholder, const Size& value) {
  for (Size& index : cell.indices) index = index.Substitute(placeholder, value);
  for (Size& guard : cell.guards) guard = guard.Substitute(placeholder, value);
}

// Makes the dimension `axis` two, of which the inner is `length` long.
void Unjoin(Cell& cell, int axis, const Size& length, VarId inner) {
  const VarId outer = cell.open[axis];
  Substitute(cell, outer, Size::Index(outer) * length + Size::Index(inner));
  cell.open.insert(cell.open.begin() + axis + 1, inner);
}

// The opposite.
void Unsplit(Cell& cell, int axis, const Size& length) {
  const Size flat = Size::Index(cell.open[axis]);
  Substitute(cell, cell.open[axis], FloorDiv(flat, length));
  Substitute(cell, cell.open[axis + 1], Mod(flat, length));
  cell.open.erase(cell.open.begin() + axis + 1);
}

}  // namespace

Expr Cell::Read() const {
  if (!buffer) return value;
  Expr load = Load(buffer, indices);
  return unwritten ? Operation(Op::kIf, buffer->scalar, {unwritten, value, load}) : load;
}

Cell WholeBuffer(BufferRef buffer, Fresh& fresh) {
  Cell cell{.buffer = std::move(buffer)};
  for (size_t i = 0; i < cell.buffer->shape.size(); ++i) {
    cell.open.push_back(fresh());
    cell.indices.push_back(Size::Index(cell.open.back()));
  }
  return cell;
}

Place Elsewhere(const Type& type, Fresh& fresh) {
  Place place;
  for (Leaf& leaf : Leaves(type)) {
    place.push_back(WholeBuffer(MakeBuffer({.shape = std::move(leaf.shape)}), fresh));
  }
  return place;
}

bool LiesIn(const Place& place, const BufferRef& buffer) {
  return std::ranges::count(place, buffer, &Cell::buffer) > 0;
}

Place At(Place place, int axis, const Size& index) {
  for (Cell& cell : place) {
    Substitute(cell, cell.open[axis], index);
    cell.open.erase(cell.open.begin() + axis);
  }
  return place;
}

Place First(const Place& place, const Type& pair) {
  return {place.begin(), place.begin() + CountLeaves(pair.first())};
}

Place Second(const Place& place, const Type& pair) {
  return {place.begin() + CountLeaves(pair.first()), place.end()};
}

bool Same(const Cell& a, const Cell& b) {
  if (a.buffer != b.buffer || a.open.size() != b.open.size() || a.unwritten) return false;
  const auto rename = [&](const Atom& leaf) -> std::optional<Size> {
    for (size_t i = 0; i < a.open.size(); ++i) {
      if (leaf.last_index == a.open[i]) return Size::Index(b.open[i]);
    }
    return std::nullopt;
  };
  for (size_t i = 0; i < a.indices.size(); ++i) {
    if (a.indices[i].Substitute(rename) != b.indices[i]) return false;
  }
  return true;
}

Place PlaceOfStep(const Node& term, Place place, const Size& index) {
  if (term.op == Op::kGenerate) return At(std::move(place), term.axis, index);
  const bool trimmed = Mod(term.span(), term.step()).constant() != 0;
  for (Cell& cell : place) {
    const VarId placeholder = cell.open[term.axis];
    const Size position = index * term.step() + Size::Index(placeholder);
    Substitute(cell, placeholder, position);
    if (trimmed) cell.guards.push_back(term.span() - 1 - position);
  }
  return place;
}

Place PlaceOfArgument(const Node& term, size_t arg, Place place, Fresh& fresh) {
  const int axis = term.axis;
  switch (term.op) {
    case Op::kPair:
    case Op::kZip: {
      const Type& pair = term.op == Op::kPair ? term.type : term.type.Below(axis + 1);
      return arg == 0 ? First(place, pair) : Second(place, pair);
    }
    case Op::kArray:
      return At(std::move(place), 0, static_cast<int64_t>(arg));
    case Op::kConcat: {
      const Size start = arg == 0 ? 0 : term.args[0]->type.Below(axis).length();
      for (Cell& cell : place) {
        Substitute(cell, cell.open[axis], start + Size::Index(cell.open[axis]));
      }
      return place;
    }
    case Op::kTranspose:
      for (Cell& cell : place) std::swap(cell.open[axis], cell.open[axis + 1]);
      return place;
    case Op::kJoin:
      for (Cell& cell : place) {
        Unjoin(cell, axis, term.args[0]->type.Below(axis + 1).length(), fresh());
      }
      return place;
    case Op::kSplit:
      for (Cell& cell : place) Unsplit(cell, axis, term.sizes[0]);
      return place;
    default:
      return place;
  }
}

}  // namespace sketchsat::ir
