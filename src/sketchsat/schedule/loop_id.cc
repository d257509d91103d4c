#include "sketchsat/schedule/loop_id.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

struct Surroundings {
  absl::InlinedVector<LoopId, 12> loops{};  // the visible ones, outermost first
  bool in_start = false;                    // whether it is part of a fold's initial value
};

// `term` with `change` applied to each loop, parents first.
Term MapLoops(const Term& term,
              absl::FunctionRef<void(const Node&, LoopInfo&, const Surroundings&)> change,
              const Surroundings& around = {}) {
  if (!IsLoop(term->op)) {
    return MapArgs(term, [&](const Term& arg) { return MapLoops(arg, change, around); });
  }
  LoopInfo loop = term->loop;
  change(*term, loop, around);
  Term result = MapArgs(term, [&](const Term& arg) {
    Surroundings inner = around;
    inner.in_start |= term->op == Op::kFold && arg == term->args[0];
    if (arg->op == Op::kLambda && !loop.auxiliary) inner.loops.push_back(IdOf(loop));
    return MapLoops(arg, change, inner);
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

LoopId LoopTable::Add(LoopId like, int depth) {
  Entry added = entry(like);
  if (added.number == 0) added.number = depth;
  added.place = {static_cast<int32_t>(entries_.size())};
  return Append(std::move(added));
}

Pieces LoopTable::PiecesOf(LoopId loop, const Size& tile) {
  if (!IsLoop(loop)) return {};
  const auto piece = [&](int32_t which, const char* suffix) {
    Entry made = entry(loop);
    made.name = Show(loop) + suffix;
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
  if (is_new) known->second = Append({name, name});
  return known->second;
}

std::string LoopTable::Show(LoopId id) const {
  return NameOf(id).empty() ? absl::StrCat("loop", static_cast<int32_t>(id)) : NameOf(id);
}

std::vector<std::string> LoopTable::SourceNames(LoopId id) const {
  return {entry(id).source_name, absl::StrCat(entry(id).number)};
}

std::string LoopTable::SourceName(LoopId id) const {
  const Entry& loop = entry(id);
  const bool by_number = loop.number > 0 && (loop.source_name.empty() || loop.shares_name);
  return by_number ? absl::StrCat(loop.number) : loop.source_name;
}

void LoopTable::CompareNames(LoopId outer, LoopId inner) {
  Entry& a = entries_[Position(outer)];
  Entry& b = entries_[Position(inner)];
  if (a.source_name == b.source_name && a.number != b.number) a.shares_name = b.shares_name = true;
}

Term MapLoopIds(const Term& term, absl::FunctionRef<LoopId(LoopId)> change) {
  return MapLoops(term, [&](const Node& /*node*/, LoopInfo& loop, const Surroundings& /*around*/) {
    if (IdOf(loop) != LoopId::kNone) SetId(loop, change(IdOf(loop)));
  });
}

Term LabelLoops(const Term& term, LoopTable& table) {
  return MapLoops(term, [&](const Node& node, LoopInfo& loop, const Surroundings& /*around*/) {
    if (IdOf(loop) == LoopId::kNone && !loop.auxiliary) SetId(loop, table.Label(WrittenName(node)));
  });
}

Term IdentifyLoops(const Term& term, LoopTable& table, bool reveal) {
  absl::flat_hash_set<LoopId> seen;
  return MapLoops(term, [&](const Node& /*node*/, LoopInfo& loop, const Surroundings& around) {
    const LoopId id = IdOf(loop);
    if (loop.auxiliary && (!reveal || around.in_start || !table.IsLoop(id))) return;
    if (loop.auxiliary || !table.IsLoop(id) || !seen.insert(id).second) {
      SetId(loop, table.Add(id, static_cast<int>(around.loops.size()) + 1));
      for (const LoopId outer : around.loops) table.CompareNames(outer, IdOf(loop));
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
