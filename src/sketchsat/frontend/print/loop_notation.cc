#include "sketchsat/frontend/loop_notation.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/frontend/parse/expressions.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"

namespace sketchsat {
namespace {

constexpr size_t kShortLine = 75;
// How many levels of a body's arithmetic are shown.
constexpr int kShownLevels = 2;

std::string Quotient(const Size& a, const Size& b) {
  const auto operand = [](const Size& size) {
    const bool bare = size.constant() || (size.atom() != nullptr && size.atom()->is_leaf());
    return bare ? size.ToString() : absl::StrCat("(", size.ToString(), ")");
  };
  return absl::StrCat(operand(a), "/", operand(b));
}

// In a trip count `/` rounds up.
std::string Trips(const Head& loop) {
  const Size trips = loop.trips();
  if (trips == CeilDiv(loop.span(), loop.step()) && Mod(loop.span(), loop.step()).constant() != 0) {
    return Quotient(loop.span(), loop.step());
  }
  const Atom* atom = trips.atom();
  if (atom == nullptr || atom->kind != Atom::Kind::kCeil) return trips.ToString();
  return Quotient(atom->operands[0], atom->operands[1]);
}

// The outermost operations of a scalar, in parentheses if they bind less tightly than `context`.
std::string Outline(const Node& term, int levels, int context = 0) {
  if (levels == 0 || !IsSizeOperator(term.op)) return "?";
  const std::string name(PrimitiveOf(term).name);
  const int precedence = syntax::Precedence(name);
  const std::string a = Outline(*term.args[0], levels - 1, precedence);
  const std::string b = Outline(*term.args[1], levels - 1, precedence + 1);
  if (precedence == 0) return absl::StrCat(name, "(", a, ", ", b, ")");
  const std::string text = absl::StrCat(a, " ", name, " ", b);
  return precedence < context ? "(" + text + ")" : text;
}

// What a nest with no more loops inside computes: a copy of an input, or a step of a fold.
std::string Innermost(const Term& term, bool in_fold) {
  if (term->op == Op::kLet) return Innermost(term->body(), in_fold);
  if (term->op == Op::kIf) return Innermost(term->args[1], in_fold);
  const Term& root = RootOf(term);
  if (root->op == Op::kInput && root != term) return root->name;
  return in_fold ? Outline(*term, kShownLevels) : "?";
}

std::string Indented(const std::string& text) {
  return absl::StrReplaceAll("\n" + text, {{"\n", "\n  "}});
}

// Whether the result lies in the order of the maps that compute it, as that of a `store` does.
bool IsInOrder(const Term& term) {
  if (term->loop.auxiliary || term->op == Op::kStore) return true;
  if (term->op == Op::kTranspose || (IsIndexLoop(term->op) && term->axis != 0)) return false;
  return std::ranges::all_of(term->args, IsInOrder);
}

std::string StoreKeyword(Space space) {
  if (space == Space::kMemory) return "store ";
  return space == Space::kLocal ? "store local " : "store private ";
}

struct Notation {
  bool is_brief;

  std::string Of(const Term& term, bool in_fold) const {
    std::vector<std::string> nests;
    AddNests(term, in_fold, nests);
    if (nests.empty()) return is_brief ? "?" : Innermost(term, in_fold);
    if (nests.size() == 1) return nests[0];
    const std::string line = absl::StrJoin(nests, "; ");
    return Braced(Fits(line) ? line : absl::StrJoin(nests, ";\n"));
  }

  bool Fits(const std::string& text) const {
    return is_brief || (text.size() <= kShortLine && text.find('\n') == std::string::npos);
  }

  std::string Braced(const std::string& text) const {
    return Fits(text) ? absl::StrCat("{ ", text, " }") : absl::StrCat("{", Indented(text), "\n}");
  }

  // Appends the nests of `term` in the order in which they run.
  void AddNests(const Term& term, bool in_fold, std::vector<std::string>& nests) const {
    if (term->loop.auxiliary) return;
    if (term->op == Op::kLet && term->args[0]->op == Op::kStore &&
        IsInOrder(term->args[0]->args[0])) {
      const Term& store = term->args[0];
      nests.push_back(absl::StrCat(StoreKeyword(store->space), Braced(Of(store->args[0], false)),
                                   is_brief ? " " : "\n", Of(term->body(), in_fold)));
    } else if (IsIndexLoop(term->op)) {
      if (term->op == Op::kFold) AddNests(term->args[0], false, nests);
      const std::string body = Of(term->body(), in_fold || term->op == Op::kFold);
      const std::string head = LoopText(*term) + ":";
      const bool same_line = is_brief || (!body.starts_with("store") &&
                                          Fits(head + " " + body.substr(0, body.find('\n'))));
      nests.push_back(head + (same_line ? " " + body : Indented(body)));
    } else {
      for (const Term& arg : term->args) AddNests(arg, in_fold, nests);
    }
  }
};

}  // namespace

std::string LoopText(const Head& loop) {
  LoopInfo how = loop.loop;
  if (how.kind == LoopKind::kSeq) how.kind = LoopKind::kPlain;
  return absl::StrCat(LoopKeyword(loop.op != Op::kFold, how), " ", Trips(loop));
}

std::string LoopNotation(const Term& term) {
  // Outside a loop a leaf would stand for the whole term, and not for a part of it.
  return NestText(term) == "?" ? "?" : Notation{.is_brief = false}.Of(term, false);
}

std::string NestText(const Term& term) { return Notation{.is_brief = true}.Of(term, false); }

}  // namespace sketchsat
