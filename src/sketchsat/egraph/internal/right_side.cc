#include "sketchsat/egraph/internal/right_side.h"

#include <algorithm>
#include <array>

#include "sketchsat/egraph/internal/proofs.h"

namespace sketchsat::egraph {
namespace {

// Calls `resolve(row, node, hash)` for the node that `step` makes in each row that `needs` it,
// with the children that `child` gives for the classes in the row.
template <typename Needs, typename Child, typename Resolve>
[[gnu::flatten]] void ForEachNode(const NodeTable& table, const BuildStep& step, uint32_t* row,
                                  size_t width, size_t count, Needs needs, Child child,
                                  Resolve resolve) {
  NodeBuilder builder;
  const Node registers(step.op, step.payload, step.children);
  const Register slot = step.slot;
  const auto make = [&](const uint32_t* from) {
    const Node shape = slot == kNoId ? registers : Node(step.op, from[slot], step.children);
    return builder.Make(shape, [&](size_t i) { return child(from[registers[i]]); });
  };
  std::array<uint32_t*, kBlockRows> rows;
  std::array<Words, kBlockRows> nodes;
  std::array<uint64_t, kBlockRows> hashes;
  size_t size = 0;
  for (const uint32_t* end = row + count * width; row != end; row += width) {
    rows[size] = row;
    size += needs(row, registers) ? 1 : 0;
  }
  if (IsWide(registers)) {
    for (size_t i = 0; i < size; ++i) {
      const Node node = make(rows[i]);
      resolve(rows[i], node, Hash(node));
    }
    return;
  }
  for (size_t i = 0; i < size; ++i) {
    const Node node = make(rows[i]);
    nodes[i] = std::bit_cast<Words>(node);
    table.PrefetchSlot(hashes[i] = Hash(node));
  }
  for (size_t i = 0; i < size; ++i) table.PrefetchEntry(hashes[i]);
  for (size_t i = 0; i < size; ++i) resolve(rows[i], std::bit_cast<Node>(nodes[i]), hashes[i]);
}

bool AllKnown(const uint32_t* row, std::span<const Register> registers) {
  bool known = true;
  for (const Register from : registers) known &= row[from] != kNoId;
  return known;
}

void LookUp(const Store& store, const BuildStep& step, bool full, Rows& rows, size_t first,
            size_t count) {
  const NodeTable& table = store.nodes();
  const NodeId bound = store.index().id_bound();
  const auto has_children = [](const uint32_t* row, const Node& registers) {
    return AllKnown(row, {registers.begin(), registers.end()});
  };
  const auto look_up = [&](uint32_t* row, Node node, uint64_t hash) {
    const NodeId id = table.Find(node, hash, bound);
    if (id != kNoId) row[step.result] = table[id].eclass;
    if (full) row[step.node] = id;
  };
  ForEachNode(table, step, rows[first], rows.width, count, has_children, std::identity(), look_up);
}

}  // namespace

void Sift(const Store& store, const CompiledRule& rule, Wanted wanted, Rows& rows,
          std::vector<uint32_t>& deferred) {
  // The root of a deep row is missing for sure.
  const std::span steps(rule.build.data(), rule.build.size() - (wanted == Wanted::kDeep ? 1 : 0));
  size_t kept = 0;
  for (size_t first = 0; first < rows.count; first += kBlockRows) {
    const size_t count = std::min(kBlockRows, rows.count - first);
    for (const BuildStep& step : steps) {
      LookUp(store, step, rows.width == rule.full_width, rows, first, count);
    }
    for (size_t i = first; i < first + count; ++i) {
      const uint32_t* row = rows[i];
      const bool deep = wanted != Wanted::kAll && !AllKnown(row, rule.build.back().children);
      if (deep && wanted == Wanted::kShallow) {
        const uint32_t root = row[CompiledRule::kRoot];
        if (deferred.empty() || deferred.back() != root) deferred.push_back(root);
      } else if (deep ||
                 (wanted != Wanted::kDeep && row[rule.result] != row[CompiledRule::kClass])) {
        CopyRow(row, rows.width, rows[kept++]);
      }
    }
  }
  rows.count = kept;
}

size_t Rewrite(Store& store, const CompiledRule& rule, Rows& rows, size_t first, size_t count) {
  const bool full = rows.width == rule.full_width;
  for (const BuildStep& step : rule.build) {
    const auto missing = [&](const uint32_t* row, const Node&) {
      return row[step.result] == kNoId;
    };
    const auto find = [&](ClassId id) { return store.Find(id); };
    const auto add = [&](uint32_t* row, Node node, uint64_t hash) {
      row[step.result] = store.Add(node, hash);
      store.classes().Prefetch(row[step.result]);
      if (full) row[step.node] = row[step.result];
    };
    ForEachNode(store.nodes(), step, rows[first], rows.width, count, missing, find, add);
  }
  size_t merges = 0;
  for (size_t i = first; i < first + count; ++i) {
    const ClassId left = store.Find(rows[i][CompiledRule::kClass]);
    const ClassId right = store.Find(rows[i][rule.result]);
    if (left == right) continue;
    if (Proofs* proofs = store.proofs()) proofs->OnRewrite(rule, rows[i]);
    store.Unite(left, right);
    ++merges;
  }
  return merges;
}

}  // namespace sketchsat::egraph
