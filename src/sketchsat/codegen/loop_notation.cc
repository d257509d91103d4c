#include "sketchsat/codegen/loop_notation.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/codegen/print/printer.h"
#include "sketchsat/lang/indexed/reads.h"

namespace sketchsat {
namespace {

using ir::Code;

constexpr size_t kColumns = 100;
// How many levels of a body's arithmetic are shown.
constexpr int kShownLevels = 2;

std::string Keyword(const Node& loop) {
  constexpr absl::string_view kMaps[] = {"map",    "map",       "mapUnroll",    "mapVec",
                                         "mapPar", "mapGlobal", "mapWorkGroup", "mapLocal"};
  const LoopKind kind = loop.loop.kind;
  if (loop.op == Op::kFold) return kind == LoopKind::kUnroll ? "reduceSeqUnroll" : "reduceSeq";
  const absl::string_view word = kMaps[static_cast<size_t>(kind)];
  return kind < LoopKind::kGlobal ? std::string(word)
                                  : absl::StrCat(word, "(", int{loop.loop.dimension}, ")");
}

std::string Operand(const Size& size) {
  const bool bare = size.constant() || (size.atom() != nullptr && size.atom()->is_leaf());
  return bare ? size.ToString() : absl::StrCat("(", size.ToString(), ")");
}

// In a trip count `/` rounds up.
std::string Trips(const Node& loop) {
  const Size trips = loop.trips();
  const bool rounds =
      trips == CeilDiv(loop.span(), loop.step()) && Mod(loop.span(), loop.step()).constant() != 0;
  const Size& span = loop.span();
  if (rounds) return absl::StrCat(Operand(span), "/", Operand(loop.step()));
  const Atom* atom = trips.atom();
  if (atom == nullptr || atom->kind != Atom::Kind::kCeil) return trips.ToString();
  return absl::StrCat(Operand(atom->operands[0]), "/", Operand(atom->operands[1]));
}

// The outermost operations of a scalar.
Code Outline(const Node& term, int levels) {
  if (levels == 0 || term.op < Op::kAdd || term.op > Op::kMax) return {"?"};
  const Code a = Outline(*term.args[0], levels - 1);
  const Code b = Outline(*term.args[1], levels - 1);
  const absl::string_view spelling = ir::Spelling(term.op);
  return term.op >= Op::kMin ? ir::Call(spelling, {a.text, b.text}) : ir::Infix(a, spelling, b);
}

// What a nest with no more loops inside computes: a copy of an input, or a step of a fold.
std::string Innermost(const Term& term, bool in_fold) {
  if (term->op == Op::kLet) return Innermost(term->body(), in_fold);
  if (term->op == Op::kIf) return Innermost(term->args[1], in_fold);
  const Term& root = RootOf(term);
  if (root->op == Op::kInput && root != term) return root->name;
  return in_fold ? Outline(*term, kShownLevels).text : "?";
}

std::string Indented(const std::string& text) {
  return absl::StrReplaceAll("\n" + text, {{"\n", "\n  "}});
}

bool IsShort(const std::string& text) {
  return text.size() <= kColumns * 3 / 4 && text.find('\n') == std::string::npos;
}

std::string Braced(const std::string& text) {
  return IsShort(text) ? absl::StrCat("{ ", text, " }") : absl::StrCat("{", Indented(text), "\n}");
}

// Appends the nests of `term` in the order in which they run.
void AddNests(const Term& term, bool in_fold, std::vector<std::string>& nests);

std::string Sketch(const Term& term, bool in_fold) {
  std::vector<std::string> nests;
  AddNests(term, in_fold, nests);
  if (nests.empty()) return Innermost(term, in_fold);
  if (nests.size() == 1) return nests[0];
  const std::string line = absl::StrJoin(nests, "; ");
  return Braced(IsShort(line) ? line : absl::StrJoin(nests, ";\n"));
}

std::string StoreKeyword(Space space) {
  if (space == Space::kMemory) return "store ";
  return space == Space::kLocal ? "store local " : "store private ";
}

void AddNests(const Term& term, bool in_fold, std::vector<std::string>& nests) {
  if (term->op == Op::kLet && term->args[0]->op == Op::kStore) {
    const Term& store = term->args[0];
    nests.push_back(absl::StrCat(StoreKeyword(store->space), Braced(Sketch(store->args[0], false)),
                                 "\n", Sketch(term->body(), in_fold)));
  } else if (IsIndexLoop(term->op) && !term->loop.auxiliary) {
    if (term->op == Op::kFold) AddNests(term->args[0], false, nests);
    const std::string body = Sketch(term->body(), in_fold || term->op == Op::kFold);
    const std::string head = absl::StrCat(Keyword(*term), " ", Trips(*term), ":");
    const bool same_line = !body.starts_with("store") &&
                           head.size() + std::min(body.find('\n'), body.size()) < kColumns * 3 / 4;
    nests.push_back(head + (same_line ? " " + body : Indented(body)));
  } else {
    for (const Term& arg : term->args) AddNests(arg, in_fold, nests);
  }
}

}  // namespace

std::string LoopNotation(const Term& term) { return Sketch(term, false); }

}  // namespace sketchsat
