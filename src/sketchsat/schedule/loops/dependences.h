#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/schedule/loops/constraints.h"

// Which steps of a fold have to keep their order. Two that touch different elements of the
// accumulator, or only read the same ones, give one result in either order.
namespace sketchsat::loops {

// A read or a write of a part of an array, or of a pair.
struct Touch {
  struct Selector {
    Op op = Op::kAt;  // or kFst or kSnd
    Size index{};

    bool operator==(const Selector&) const = default;
  };

  std::vector<Selector> part{};      // outermost first
  std::vector<const Node*> loops{};  // those around it, and the picks, outermost first
  std::vector<Claim> tests{};        // that hold there
  const Node* read = nullptr;        // the path; null for a write

  // Adds what holds of its indices.
  void Describe(Constraints& constraints) const;
};

// What the steps of a fold read and may change of its accumulator. The fold is their first loop.
std::vector<Touch> TouchesOf(const Node& fold);
// The reads of a variable in a term.
std::vector<Touch> ReadsOf(const Term& term, VarId var);

// How far ahead of a step of `reader` the fold `writer` may still change what that step reads of
// `result`, the fold's value.
struct Lead {
  bool is_ahead = false;
  std::optional<int64_t> steps{};  // if it has a bound
};
Lead LeadOf(const Node& writer, const Term& reader, VarId result,
            std::span<const Condition> conditions);

// How the index of a loop is to stand in the later of two steps.
struct Direction {
  VarId index = 0;
  int sign = 0;  // of the later value less the earlier
};

struct Dependence {
  bool earlier_writes = false;
  bool later_writes = false;
  std::vector<std::optional<int64_t>> distance{};  // for each direction, if a short one will do

  // "a step reads an element of `a` that an earlier one writes, at the distance (1, -1)"
  std::string Text(const std::string& array) const;
};

// A dependence between two steps of `fold`, and of folds within it, that lie in these directions.
std::optional<Dependence> FindDependence(const Node& fold, std::span<const Direction> directions,
                                         std::span<const Condition> conditions = {});

// One between any two steps of the fold itself.
std::optional<Dependence> CarriedDependence(const Node& fold,
                                            std::span<const Condition> conditions = {});

}  // namespace sketchsat::loops
