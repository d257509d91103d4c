// Prints terms in loop notation.

#include "sketchsat/search/nests/notation.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/index_form.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/search/search.h"

namespace sketchsat {
namespace {

std::string Operand(const Size& size) {
  const std::string text = size.ToString();
  return text.find_first_of("+-*/%") == std::string::npos ? text : absl::StrCat("(", text, ")");
}

using nests::NestText;

// The outermost nests of `term`, in the order in which they run.
void CollectNests(const Term& term, std::vector<std::string>& nests) {
  if (term->loop.auxiliary) return;
  if (term->op == Op::kLet && term->args[0]->op == Op::kStore) {
    const Space space = term->args[0]->space;
    const char* where = space == Space::kLocal     ? "local "
                        : space == Space::kPrivate ? "private "
                                                   : "";
    nests.push_back(absl::StrCat("store ", where, "{ ", NestText(term->args[0]), " } ",
                                 NestText(term->body())));
  } else if (IsIndexLoop(term->op)) {
    if (term->op == Op::kFold) CollectNests(term->args[0], nests);
    nests.push_back(absl::StrCat(nests::LoopText(*term), ": ", NestText(term->body())));
  } else {
    for (const Term& arg : term->args) CollectNests(arg, nests);
  }
}

}  // namespace

std::string nests::NestText(const Term& term) {
  std::vector<std::string> nests;
  CollectNests(term, nests);
  if (nests.size() > 1) return absl::StrCat("{ ", absl::StrJoin(nests, "; "), " }");
  return nests.empty() ? "?" : nests[0];
}

std::string nests::LoopText(const Head& loop) {
  const Size trips = loop.trips();
  const Atom* quotient = trips.atom();
  const bool rounds = quotient != nullptr && quotient->kind == Atom::Kind::kCeil;
  std::string count = trips.ToString();
  if (rounds) {
    count = absl::StrCat(Operand(quotient->operands[0]), "/", Operand(quotient->operands[1]));
  } else if (loop.step() != 1 && count.find("ceil") != std::string::npos) {
    count = absl::StrCat(Operand(loop.span()), "/", Operand(loop.step()));
  }
  LoopInfo how = loop.loop;
  how.associative = false;
  if (how.kind == LoopKind::kSeq) how.kind = LoopKind::kPlain;
  return absl::StrCat(LoopKeyword(loop.op != Op::kFold, how), " ", count);
}

std::string PrintNest(const Term& body) { return NestText(ToIndexForm(body)); }

}  // namespace sketchsat
