#include "sketchsat/sketches/parse/names.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_join.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

std::string Described(SketchNames::Meaning::Kind kind) {
  constexpr std::array kWords = {"a size of the entry",
                                 "a param",
                                 "a named sketch",
                                 "a parameter of the entry",
                                 "an array that the program binds",
                                 "a scalar that the program binds"};
  return kWords[static_cast<size_t>(kind)];
}

std::string Choices(const std::string& name, const std::vector<std::string_view>& names,
                    const std::string& what, const std::string& otherwise) {
  if (std::string nearest = DidYouMean(name, names); !nearest.empty()) return nearest;
  if (names.empty()) return otherwise;
  return what + absl::StrJoin(std::vector<std::string>(names.begin(), names.end()), ", ");
}

}  // namespace

SketchNames::SketchNames(const Program& program, std::span<const ExternRef> externs)
    : externs_(externs) {
  for (const std::string& size : program.sizes) Declare(size, {Meaning::Kind::kSize});
  for (const Input& input : program.inputs) {
    Declare(input.name, {.kind = Meaning::Kind::kInput, .is_function = input.type.is_function()});
  }
  std::vector<std::string> scalars;
  Walk(program.body, [&](const Term& term) {
    if (term->op != Op::kLet || term->name.empty()) return true;
    if (term->args[0]->type.HasArray()) {
      meanings_[term->name].push_back({Meaning::Kind::kArray});
    } else {
      scalars.push_back(term->name);
    }
    return true;
  });
  // A sketch cannot name a scalar, so a scalar hides nothing; it is kept for a better error.
  for (const std::string& name : scalars)
    meanings_.try_emplace(name, 1, Meaning{Meaning::Kind::kScalar});
}

void SketchNames::Declare(const std::string& name, Meaning meaning) {
  std::vector<Meaning>& meanings = meanings_[name];
  std::erase_if(meanings, [&](const Meaning& old) {
    return old.kind == meaning.kind || old.kind == Meaning::Kind::kScalar;
  });
  meanings.push_back(meaning);
}

const SketchNames::Meaning* SketchNames::Find(const syntax::Expr& name) const {
  const auto found = meanings_.find(name.text);
  if (found == meanings_.end() || found->second[0].kind == Meaning::Kind::kScalar) return nullptr;
  const std::vector<Meaning>& meanings = found->second;
  if (meanings.size() == 1) return meanings.data();
  const bool twice = meanings[0].kind == meanings[1].kind;
  Fail(name.place,
       Quoted(name.text) + " is ambiguous: " +
           (twice ? "the program binds more than one array to that name"
                  : "it is " + Described(meanings[0].kind) + " and " + Described(meanings[1].kind)),
       twice ? "give each a name of its own; a let in a def is bound once for each use of the def"
             : "rename one of them");
}

std::vector<std::string_view> SketchNames::Of(std::initializer_list<Meaning::Kind> kinds) const {
  std::vector<std::string_view> names;
  for (const auto& [name, meanings] : meanings_) {
    if (std::ranges::count(kinds, meanings[0].kind) > 0) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::string SketchNames::Misused(const syntax::Expr& name, const std::string& wanted) const {
  const auto found = meanings_.find(name.text);
  if (found == meanings_.end()) return "unknown " + wanted + " " + Quoted(name.text);
  return Quoted(name.text) + " is " + Described(found->second[0].kind) + ", and no " + wanted;
}

void SketchNames::NoSize(const syntax::Expr& name) const {
  Fail(name.place, Misused(name, "size"),
       Choices(name.text, Of({Meaning::Kind::kSize, Meaning::Kind::kParam}),
               "the sizes and params are ", "declare it: param " + name.text + " = 32"));
}

void SketchNames::NoArray(const syntax::Expr& name) const {
  Fail(name.place, Misused(name, "named array"),
       Choices(name.text, Of({Meaning::Kind::kArray}), "the program's named arrays are ",
               "name the array in the program with let"));
}

void SketchNames::NoSketch(const syntax::Expr& name, std::vector<std::string_view> others) const {
  const std::vector<std::string_view> sketches =
      Of({Meaning::Kind::kSketch, Meaning::Kind::kInput, Meaning::Kind::kArray});
  others.insert(others.begin(), sketches.begin(), sketches.end());
  const std::string nearest = DidYouMean(name.text, others);
  Fail(name.place, Misused(name, meanings_.contains(name.text) ? "array" : "name"),
       nearest.empty() ? Choices("", Of({Meaning::Kind::kInput, Meaning::Kind::kArray}),
                                 "write '?' for any term; the program's parameters and arrays are ",
                                 "write '?' for any term")
                       : nearest);
}

}  // namespace sketchsat
