#include "sketchsat/search/planner/wanted.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::planner {
namespace {

using Kind = SketchNode::Kind;

// The array whose elements a producer's leaf stands for, if it says.
void NameArray(const Sketch& producer, WantedStore& store) {
  Sketch leaf = producer;
  while (leaf->kind != Kind::kNode && leaf->kind != Kind::kEither && !leaf->parts.empty()) {
    leaf = leaf->parts.back();
  }
  if (leaf->kind == Kind::kNode && leaf->op == Op::kCast && leaf->type && leaf->parts.size() == 1 &&
      (leaf->parts[0]->kind == Kind::kInput || leaf->parts[0]->kind == Kind::kArray)) {
    store.converted = leaf->type->scalar();
    leaf = Sketch(leaf->parts[0]);
  }
  store.is_input = leaf->kind == Kind::kInput;
  if (store.is_input || leaf->kind == Kind::kArray) store.array = leaf->name;
}

std::vector<WantedNest> Sequences(std::span<const Sketch> parts) {
  std::vector<WantedNest> sequences(1);
  for (const Sketch& part : parts) {
    if (!HasLoopNotation(part)) continue;
    std::vector<WantedNest> longer;
    for (const WantedNest& choice : WantedNests(part)) {
      for (size_t i = 0; i < sequences.size() && longer.size() <= kMaxChoices; ++i) {
        WantedNest& nest = longer.emplace_back(sequences[i]);
        nest.parts.push_back(choice);
        nest.inlined.insert(nest.inlined.end(), choice.inlined.begin(), choice.inlined.end());
      }
    }
    sequences = std::move(longer);
  }
  for (WantedNest& nest : sequences) {
    if (nest.parts.size() == 1) nest = WantedNest(nest.parts[0]);
  }
  return sequences;
}

std::vector<WantedNest> WithStore(const Sketch& sketch) {
  std::vector<WantedNest> nests;
  const std::vector<WantedNest> readers = WantedNests(sketch->parts[1]);
  for (const WantedNest& producer : WantedNests(sketch->parts[0])) {
    WantedStore store{.sketch = sketch, .producer = producer};
    if (const Sketch leaf = LastBranch(producer).leaf) NameArray(leaf, store);
    for (size_t i = 0; i < readers.size() && nests.size() <= kMaxChoices; ++i) {
      WantedNest& nest = nests.emplace_back(readers[i]);
      nest.stores.insert(nest.stores.begin(), store);
      nest.inlined.insert(nest.inlined.end(), producer.inlined.begin(), producer.inlined.end());
    }
  }
  return nests;
}

// `branch` below the loops and stores of `nest`.
WantedNest Below(const WantedNest& nest, WantedNest branch) {
  for (WantedStore& store : branch.stores) store.level += nest.loops.size();
  branch.loops.insert(branch.loops.begin(), nest.loops.begin(), nest.loops.end());
  branch.stores.insert(branch.stores.begin(), nest.stores.begin(), nest.stores.end());
  return branch;
}

// Visits the first fold or else the last loop, if there is one, and the leaf of each producer that
// names no array.
void ForEachUnnamedProducer(const Sketch& sketch,
                            absl::FunctionRef<void(const SketchNode*, const SketchNode&)> visit) {
  ForEachPart(*sketch, [&](const SketchNode& node) {
    if (node.kind != Kind::kStore && node.kind != Kind::kSequence) return;
    for (const Sketch& producer : std::span(node.parts).first(node.parts.size() - 1)) {
      const SketchNode* loop = nullptr;
      const SketchNode* leaf = producer.get();
      for (; leaf->kind != Kind::kNode && !leaf->parts.empty(); leaf = leaf->parts.back().get()) {
        if (leaf->kind == Kind::kLoop && (loop == nullptr || loop->op != Op::kReduce)) loop = leaf;
      }
      if (leaf->kind != Kind::kInput && leaf->kind != Kind::kArray) visit(loop, *leaf);
    }
  });
}

}  // namespace

size_t CountChains(const WantedNest& nest) {
  size_t count = nest.parts.empty() && !nest.loops.empty() ? 1 : 0;
  for (const WantedStore& store : nest.stores) count += CountChains(store.producer);
  for (const WantedNest& part : nest.parts) count += CountChains(part);
  return count;
}

WantedNest FirstBranch(const WantedNest& nest) {
  return nest.parts.empty() ? nest : Below(nest, FirstBranch(nest.parts.front()));
}

WantedNest LastBranch(const WantedNest& nest) {
  return nest.parts.empty() ? nest : Below(nest, LastBranch(nest.parts.back()));
}

WantedNest WithProducers(const WantedNest& nest) {
  if (nest.parts.empty()) return nest;
  WantedNest outer = nest;
  for (const WantedNest& part : std::span(nest.parts).first(nest.parts.size() - 1)) {
    const WantedNest last = LastBranch(part);
    if (last.loops.empty()) continue;
    WantedStore store{.sketch = last.loops[0], .level = nest.loops.size(), .producer = part};
    if (last.leaf && last.leaf->kind == Kind::kArray) store.array = last.leaf->name;
    outer.stores.push_back(std::move(store));
  }
  WantedNest whole = Below(outer, WithProducers(nest.parts.back()));
  whole.inlined = nest.inlined;
  return whole;
}

bool HasLoopNotation(const Sketch& sketch) {
  return AnyPart(*sketch, [](const SketchNode& node) {
    return node.kind == Kind::kLoop || node.kind == Kind::kStore || node.kind == Kind::kInline;
  });
}

bool IsLoopSketch(const Sketch& sketch) {
  return (HasLoopNotation(sketch) || HasAuto(*sketch) || !ExternsIn(*sketch).empty()) &&
         !AnyPart(*sketch, [](const SketchNode& node) {
           return node.kind == Kind::kNode &&
                  (IsLoop(node.op) || IsView(node.op) || node.op == Op::kStore) &&
                  node.op != Op::kAt;
         });
}

std::vector<WantedNest> WantedNests(const Sketch& sketch) {
  if (!HasLoopNotation(sketch)) return {{.stores = {}, .leaf = sketch}};
  std::vector<WantedNest> nests;
  switch (sketch->kind) {
    case Kind::kLoop:
      nests = WantedNests(sketch->parts[0]);
      for (WantedNest& nest : nests) {
        nest.loops.insert(nest.loops.begin(), sketch);
        for (WantedStore& store : nest.stores) ++store.level;
      }
      return nests;
    case Kind::kInline:
      nests = WantedNests(sketch->parts[0]);
      for (WantedNest& nest : nests) nest.inlined.push_back(sketch);
      return nests;
    case Kind::kStore:
      return WithStore(sketch);
    case Kind::kEither:
      for (const Sketch& part : sketch->parts) {
        for (WantedNest& nest : WantedNests(part)) {
          if (nests.size() <= kMaxChoices) nests.push_back(std::move(nest));
        }
      }
      return nests;
    default:
      return Sequences(sketch->parts);
  }
}

std::vector<WantedStore*> AllStores(WantedNest& nest) {
  std::vector<WantedStore*> stores;
  const auto add_those_of = [&](WantedNest& inner) {
    const std::vector<WantedStore*> more = AllStores(inner);
    stores.insert(stores.end(), more.begin(), more.end());
  };
  for (WantedStore& store : nest.stores) {
    add_those_of(store.producer);
    stores.push_back(&store);
  }
  for (WantedNest& part : nest.parts) add_those_of(part);
  return stores;
}

std::vector<std::string> ArraysNamedIn(const Sketch& sketch) {
  std::vector<std::string> names;
  ForEachPart(*sketch, [&](const SketchNode& node) {
    if (node.kind == Kind::kArray) names.push_back(node.name);
  });
  return names;
}

bool HasUnnamedProducer(const Sketch& sketch) {
  bool any = false;
  ForEachUnnamedProducer(
      sketch, [&](const SketchNode* /*loop*/, const SketchNode& /*leaf*/) { any = true; });
  return any;
}

std::vector<Op> UnnamedProducers(const Sketch& sketch) {
  std::vector<Op> ops;
  ForEachUnnamedProducer(sketch, [&](const SketchNode* loop, const SketchNode& leaf) {
    if (loop != nullptr && loop->op == Op::kReduce) {
      ops.push_back(Op::kFold);
    } else if (leaf.kind == Kind::kNode) {
      ops.push_back(leaf.op);
    }
  });
  return ops;
}

Sketch WithoutLeaves(const Sketch& sketch) {
  if (!HasLoopNotation(sketch)) return std::make_shared<SketchNode>();
  auto copy = std::make_shared<SketchNode>(*sketch);
  copy->callee = nullptr;
  if (copy->kind == Kind::kNode || copy->kind == Kind::kTyped) {
    copy->kind = Kind::kSequence;
    std::erase_if(copy->parts, std::not_fn(HasLoopNotation));
  }
  for (Sketch& part : copy->parts) part = WithoutLeaves(part);
  return copy;
}

Sketch WithValues(const Sketch& sketch, const SizeValues& values) {
  const auto fix = [&](const Size& size) { return sketchsat::WithValues(size, values); };
  auto copy = std::make_shared<SketchNode>(*sketch);
  for (Sketch& part : copy->parts) part = WithValues(part, values);
  for (std::optional<Size>& size : copy->sizes) {
    if (size) size = fix(*size);
  }
  if (sketch->dividend) copy->dividend = fix(*sketch->dividend);
  if (sketch->divisor) copy->divisor = fix(*sketch->divisor);
  if (sketch->type) copy->type = sketch->type->MapSizes(fix);
  return copy;
}

}  // namespace sketchsat::planner
