#include "sketchsat/frontend/loop_notation.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/frontend/parse/expressions.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat {
namespace {

constexpr size_t kShortLine = 75;
// How many levels of a body's arithmetic are shown.
constexpr int kShownLevels = 2;

// The outermost operations of a scalar, in parentheses if they bind less tightly than `context`.
std::string Operations(const Node& term, int levels, int context = 0) {
  if (levels == 0 || !IsSizeOperator(term.op)) return "?";
  const std::string name(PrimitiveOf(term).name);
  const int precedence = syntax::Precedence(name);
  const std::string a = Operations(*term.args[0], levels - 1, precedence);
  const std::string b = Operations(*term.args[1], levels - 1, precedence + 1);
  if (precedence == 0) return absl::StrCat(name, "(", a, ", ", b, ")");
  const std::string text = absl::StrCat(a, " ", name, " ", b);
  return precedence < context ? "(" + text + ")" : text;
}

// What a nest with no more loops inside computes: a copy of an input, or a step of a fold.
std::string Innermost(const Term& term, bool in_fold, bool is_copy) {
  if (term->op == Op::kLet || term->op == Op::kPick)
    return Innermost(term->body(), in_fold, is_copy);
  if (term->op == Op::kIf || term->op == Op::kUpdate)
    return Innermost(term->args[1], in_fold, is_copy);
  if (term->op == Op::kCast && IsPathStep(term->args[0]->op) && !term->args[0]->name.empty() &&
      is_copy) {
    return absl::StrCat(term->type.ToString(), "(", term->args[0]->name, ")");
  }
  const Term& root = RootOf(term);
  if (root->op == Op::kInput && root != term) return root->name;
  return in_fold ? Operations(*term, kShownLevels) : "?";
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
  if (space == Space::kMemory) return "store";
  return space == Space::kLocal ? "store local" : "store private";
}

Outline OutlineWithin(const Term& term, bool in_fold, const Term& array);

// Appends the nests of `term` in the order in which they run. It helps to fill the let `array`.
void AddNests(const Term& term, bool in_fold, const Term& array, std::vector<Outline>& nests) {
  if (term->loop.auxiliary) return;
  const bool is_let = term->op == Op::kLet;
  if (is_let && term->args[0]->op == Op::kStore && IsInOrder(term->args[0]->args[0])) {
    const Term& store = term->args[0];
    nests.push_back(
        {Outline::Kind::kStore,
         StoreKeyword(store->space),
         {OutlineWithin(store->args[0], false, term), OutlineWithin(term->body(), in_fold, array)},
         term});
  } else if (term->op == Op::kCall) {
    nests.push_back({Outline::Kind::kCall, term->name, {}, term});
  } else if (IsIndexLoop(term->op)) {
    if (term->op == Op::kFold) AddNests(term->args[0], false, array, nests);
    nests.push_back({Outline::Kind::kLoop,
                     LoopText(*term),
                     {OutlineWithin(term->body(), in_fold || term->op == Op::kFold, array)},
                     term});
  } else {
    for (const Term& arg : term->args) {
      const bool fills = is_let && arg == term->args[0] && arg->type.HasArray();
      AddNests(arg, in_fold, fills && !term->name.empty() ? term : array, nests);
    }
  }
}

Outline OutlineWithin(const Term& term, bool in_fold, const Term& array) {
  std::vector<Outline> nests;
  AddNests(term, in_fold, array, nests);
  const bool is_copy = array && array->args[0]->op == Op::kStore && array->name.ends_with("Copy");
  if (nests.empty()) return {.text = Innermost(term, in_fold, is_copy), .node = array};
  if (nests.size() == 1) return std::move(nests[0]);
  return {Outline::Kind::kSequence, "", std::move(nests)};
}

// Whether these are the loops that `mma` stands for.
bool IsTileProduct(const Outline& outline) {
  const Outline* part = &outline;
  for (const char* loop : {"mapFragment 16", "mapFragment 16", "reduceSeq 16"}) {
    if (part->kind != Outline::Kind::kLoop || part->text != loop) return false;
    part = part->parts.data();
  }
  return part->kind == Outline::Kind::kLeaf;
}

struct Notation {
  bool is_brief;

  std::string Of(const Outline& outline) const {
    const std::vector<Outline>& parts = outline.parts;
    switch (outline.kind) {
      case Outline::Kind::kLeaf:
        return is_brief ? "?" : outline.text;
      case Outline::Kind::kCall:
        return outline.text;
      case Outline::Kind::kStore:
        return absl::StrCat(outline.text, " ", Braced(Of(parts[0])), is_brief ? " " : "\n",
                            Of(parts[1]));
      case Outline::Kind::kLoop: {
        if (IsTileProduct(outline)) return "mma";
        const std::string body = Of(parts[0]);
        const std::string head = outline.text + ":";
        const bool same_line = is_brief || (!body.starts_with("store") &&
                                            Fits(head + " " + body.substr(0, body.find('\n'))));
        return head + (same_line ? " " + body : Indented(body));
      }
      case Outline::Kind::kSequence:
        break;
    }
    std::vector<std::string> nests;
    nests.reserve(parts.size());
    for (const Outline& part : parts) nests.push_back(Of(part));
    const std::string line = absl::StrJoin(nests, "; ");
    return Braced(Fits(line) ? line : absl::StrJoin(nests, ";\n"));
  }

  bool Fits(const std::string& text) const {
    return is_brief || (text.size() <= kShortLine && text.find('\n') == std::string::npos);
  }

  std::string Braced(const std::string& text) const {
    return Fits(text) ? absl::StrCat("{ ", text, " }") : absl::StrCat("{", Indented(text), "\n}");
  }
};

}  // namespace

Outline OutlineOf(const Term& term) {
  Outline outline = OutlineWithin(term, false, nullptr);
  // Outside a loop a leaf would stand for the whole term, and not for a part of it.
  return outline.kind == Outline::Kind::kLeaf ? Outline() : outline;
}

std::string OutlineText(const Outline& outline) { return Notation{.is_brief = false}.Of(outline); }
std::string BriefText(const Outline& outline) { return Notation{.is_brief = true}.Of(outline); }

std::string OperandText(const Size& size) {
  if (IsEndless(size)) return "?";
  const bool bare = size.constant() || (size.atom() != nullptr && size.atom()->is_leaf());
  return bare ? size.ToString() : absl::StrCat("(", size.ToString(), ")");
}

// In a trip count `/` rounds up.
std::string TripsText(const Head& loop) {
  const auto quotient = [](const Size& a, const Size& b) {
    return absl::StrCat(OperandText(a), "/", OperandText(b));
  };
  if (IsEndless(loop.span())) return loop.step() == 1 ? "?" : quotient(loop.span(), loop.step());
  const Size trips = loop.trips();
  if (trips == CeilDiv(loop.span(), loop.step()) && Mod(loop.span(), loop.step()).constant() != 0) {
    return quotient(loop.span(), loop.step());
  }
  const Atom* atom = trips.atom();
  if (atom == nullptr || atom->kind != Atom::Kind::kCeil) return trips.ToString();
  return quotient(atom->operands[0], atom->operands[1]);
}

std::string LoopText(const Head& loop) {
  LoopInfo how = loop.loop;
  if (how.kind == LoopKind::kSeq) how.kind = LoopKind::kPlain;
  return absl::StrCat(LoopKeyword(loop.op != Op::kFold, how), " ", TripsText(loop));
}

}  // namespace sketchsat
