#include "sketchsat/schedule/loop_id.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

// `term` with `change` applied to each loop, parents first. It is told whether the loop is part of
// a fold's initial value.
Term MapLoops(const Term& term, absl::FunctionRef<void(const Node&, LoopInfo&, bool)> change,
              bool in_start = false) {
  LoopInfo loop = term->loop;
  if (IsLoop(term->op)) change(*term, loop, in_start);
  Term result = MapArgs(term, [&](const Term& arg) {
    return MapLoops(arg, change, in_start || (term->op == Op::kFold && arg == term->args[0]));
  });
  if (loop == term->loop) return result;
  Head head = *result;
  head.loop = loop;
  return MakeTerm(std::move(head), result->args, result->place);
}

// A `reduce` goes by the name of the loop that makes its elements, since the two become one.
const std::string& WrittenName(const Node& loop) {
  if (IsIndexLoop(loop.op)) return loop.args.back()->name;
  if (loop.op == Op::kMap) return loop.args[0]->name;
  const Node& elements = *loop.args.back();
  return IsLoop(elements.op) ? WrittenName(elements) : loop.args[0]->args[0]->name;
}

// `term` with its ids replaced, in the order of `precedes`, by those that `next` gives.
Term Renumbered(const Term& term, absl::FunctionRef<bool(LoopId, LoopId)> precedes,
                absl::FunctionRef<LoopId()> next) {
  std::vector<LoopId> ids;
  absl::flat_hash_map<LoopId, LoopId> renamed;
  MapLoopIds(term, [&](LoopId id) {
    if (renamed.try_emplace(id).second) ids.push_back(id);
    return id;
  });
  std::stable_sort(ids.begin(), ids.end(), precedes);
  for (const LoopId id : ids) renamed[id] = next();
  return MapLoopIds(term, [&](LoopId id) { return renamed[id]; });
}

}  // namespace

LoopId LoopTable::Append(Entry entry) {
  entries_.push_back(std::move(entry));
  return static_cast<LoopId>(entries_.size() - 1);
}

LoopId LoopTable::Add(std::string name) {
  return Append({std::move(name), {static_cast<int32_t>(entries_.size())}});
}

Pieces LoopTable::PiecesOf(LoopId loop, const Size& tile) {
  if (!IsLoop(loop)) return {};
  const auto piece = [&](int32_t which, const char* suffix) {
    Entry made = {Show(loop) + suffix, entry(loop).place};
    made.place.push_back(which);
    return Append(std::move(made));
  };
  const auto [known, is_new] = pieces_.try_emplace({loop, tile});
  if (is_new) known->second = {piece(0, "_outer"), piece(1, "_inner")};
  return known->second;
}

LoopId LoopTable::Label(const std::string& name) {
  if (name.empty()) return LoopId::kNone;
  const auto [known, is_new] = labels_.try_emplace(name);
  if (is_new) known->second = Append({name, {}});
  return known->second;
}

std::string LoopTable::Show(LoopId id) const {
  return NameOf(id).empty() ? absl::StrCat("loop", static_cast<int32_t>(id)) : NameOf(id);
}

Term MapLoopIds(const Term& term, absl::FunctionRef<LoopId(LoopId)> change) {
  return MapLoops(term, [&](const Node& /*node*/, LoopInfo& loop, bool /*in_start*/) {
    if (IdOf(loop) != LoopId::kNone) SetId(loop, change(IdOf(loop)));
  });
}

Term LabelLoops(const Term& term, LoopTable& table) {
  return MapLoops(term, [&](const Node& node, LoopInfo& loop, bool /*in_start*/) {
    if (IdOf(loop) == LoopId::kNone && !loop.auxiliary) SetId(loop, table.Label(WrittenName(node)));
  });
}

Term IdentifyLoops(const Term& term, LoopTable& table, bool reveal) {
  absl::flat_hash_set<LoopId> seen;
  return MapLoops(term, [&](const Node& /*node*/, LoopInfo& loop, bool in_start) {
    const LoopId id = IdOf(loop);
    if (loop.auxiliary && (!reveal || in_start || !table.IsLoop(id))) return;
    if (loop.auxiliary || !table.IsLoop(id) || !seen.insert(id).second) {
      SetId(loop, table.Add(table.NameOf(id)));
    }
    loop.auxiliary = false;
  });
}

Term ImportLoopIds(const Term& term, LoopTable& table) {
  return Renumbered(term, std::less<>(), [&] { return table.Add(); });
}

Term ExportLoopIds(const Term& term, const LoopTable& table) {
  int32_t last = 0;
  const auto precedes = [&](LoopId a, LoopId b) { return table.Precedes(a, b); };
  return Renumbered(term, precedes, [&] { return LoopId{++last}; });
}

}  // namespace sketchsat
