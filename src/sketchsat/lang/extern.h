#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sketchsat/lang/program.h"
#include "sketchsat/machine.h"

// C functions of the user's, and the kCall nodes that stand for calls of them.
namespace sketchsat {

// An `extern def`.
struct Extern {
  // Its parameters and its result are scalars, or arrays of them.
  Program definition;
  // The body in the form in which it is matched: see schedule/calls.h.
  Term pattern{};
  Source header{};  // called as the rules file calls it
  // How long one call takes at these sizes, if its data is in the first cache.
  std::function<double(const SizeValues&, const Machine&)> cycles{};
  Span place{};

  const std::string& name() const { return definition.name; }
  // Whether the result may be the very array of the first parameter.
  bool WorksInPlace() const;
};
using ExternRef = std::shared_ptr<const Extern>;

// Null if none has this name.
ExternRef FindExtern(std::span<const ExternRef> externs, std::string_view name);

// The number of arguments of a kCall of it.
size_t ArgumentsOfCall(const Extern& callee);
// The arguments of a kCall for the callee's sizes, and for its parameters. An array is given as
// auxiliary maps, one for each dimension, around its element.
std::span<const Term> SizesOfCall(const Node& call);
std::span<const Term> OperandsOfCall(const Node& call);

// `term` with each call replaced by its loops.
Term WithoutCalls(const Term& term);

// If `offset` moves by one along the last of the indices, and evenly along the others: by how much
// it does along those. Nothing if that makes rows of `row` elements overlap, whatever the sizes.
std::optional<std::vector<Size>> RowStrides(const Size& offset, std::span<const VarId> indices,
                                            const Size& row);

}  // namespace sketchsat
