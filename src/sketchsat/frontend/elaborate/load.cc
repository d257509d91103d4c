#include "sketchsat/frontend/load.h"

#include <algorithm>
#include <utility>

#include "sketchsat/frontend/elaborate/elaborator.h"
#include "sketchsat/frontend/parse/read_type.h"
#include "sketchsat/lang/condition_finder.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat {
namespace elaborate {
namespace {

const syntax::Def& FindEntry(std::span<const syntax::Def> defs, std::string_view name) {
  if (defs.empty()) Fail({}, "a program needs a def");
  if (name.empty()) return defs.back();
  std::vector<std::string_view> names;
  for (const syntax::Def& def : defs) {
    if (def.name.text == name) return def;
    names.push_back(def.name.text);
  }
  const std::string fix = DidYouMean(name, names);
  Fail(defs.back().name.place, "there is no def called " + Quoted(name),
       fix.empty() ? "name one of the file's defs; without a name, this last one is the entry"
                   : fix);
}

class Loader {
 public:
  explicit Loader(std::span<const syntax::Def> defs)
      : definitions_(defs), elaborator_(definitions_) {}

  Program Load(const syntax::Def& entry) {
    Program program;
    program.name = entry.name.text;
    const Env* env = Signature(entry, program);
    const Preterm& body = *elaborator_.Block([&] { return Body(entry, env); }).preterm;
    for (const auto& [zero, place] : unifier().Settle(&elaborator_.needs())) {
      Fail(place, "the sizes here do not match: " + Solved(zero, place).ToString() + " is not 0",
           "give both arrays the same size");
    }
    program.body = Finish(body, [&](Head& head, const Span& place) {
      head.type = Solved(unifier().Resolve(head.type, place), place);
      for (Size& size : head.sizes) size = Solved(size, place);
    });
    program.conditions = Conditions(entry, program);
    return program;
  }

 private:
  Unifier& unifier() { return elaborator_.unifier(); }

  const Env* Signature(const syntax::Def& entry, Program& program) {
    const Env* env = elaborator_.Scope(&entry);
    for (const auto& [name, place] : entry.sizes) {
      if (std::ranges::count(program.sizes, name) > 0)
        Fail(place, "each size of the entry needs a name of its own");
      program.sizes.push_back(name);
      env = elaborator_.Declare(env, name, elaborator_.SizeValue(Size::Name(name), place));
    }
    for (const auto& [name, type] : entry.parameters) {
      if (!type) {
        Fail(name.place, "the parameter " + Quoted(name.text) + " of the entry has no type",
             "write " + name.text + ": [n]f32 or the like, or name another def as the entry");
      }
      if (std::ranges::count(program.sizes, name.text) +
              std::ranges::count(program.inputs, name.text, &Input::name) >
          0) {
        Fail(name.place, "each parameter of the entry needs a name of its own");
      }
      Preterm& input =
          elaborator_.NewPreterm(Op::kInput, elaborator_.EvaluateType(*type, env), {}, name.place);
      if (!input.type.is_function() && !InClass(input.type, TypeClass::kData)) {
        Fail(type->place, "a parameter of the entry is data or a function, not both",
             "give each function a parameter of its own");
      }
      input.name = name.text;
      program.inputs.push_back({name.text, input.type});
      env = elaborator_.Declare(env, name.text, {&input});
    }
    return env;
  }

  Value Body(const syntax::Def& entry, const Env* env) {
    Value body = elaborator_.Evaluate(entry.body, env);
    if (entry.result)
      body = elaborator_.Annotate(body, elaborator_.EvaluateType(*entry.result, env),
                                  entry.result->place);
    return {elaborator_.Data(body, entry.body.place, "the result of the entry")};
  }

  Size Solved(const Size& size, const Span& place) {
    Size solved = syntax::Bounded(unifier().Resolve(size), place);
    solved.ForEachLeaf([&](const Atom& leaf) {
      if (leaf.kind != Atom::Kind::kUnknown) return;
      Fail(unifier().PlaceOf(leaf), "nothing tells what this size is",
           "use it as the length of a parameter, or pass it as a parameter");
    });
    return solved;
  }

  Type Solved(const Type& type, const Span& place) {
    if (type.is_scalar()) return type;
    if (type.kind() == Type::Kind::kUnknown) return unifier().DefaultOf(type);
    const Type first = Solved(type.first(), place);
    if (type.is_array()) {
      if (HasUnknown(type.length())) Solved(type.length(), place);
      return first == type.element() ? type : Type::Array(type.length(), first);
    }
    const Type second = Solved(type.second(), place);
    if (first == type.first() && second == type.second()) return type;
    return type.is_pair() ? Type::Pair(first, second) : Type::Function(first, second);
  }

  std::vector<Condition> Conditions(const syntax::Def& entry, const Program& program) {
    ConditionFinder finder(program.body, {});
    for (const Need& need : elaborator_.needs()) {
      const Size size = unifier().Resolve(need.size);
      // A size that is still unknown belongs to code that the result does not use.
      if (HasUnknown(size) || HasUnknown(unifier().Resolve(need.divisor.value_or(1)))) continue;
      if (need.divisor) {
        finder.Divides(unifier().Resolve(*need.divisor), size, need.place);
        continue;
      }
      finder.AtLeastZero(size, need.place, [&] {
        return need.reason.empty() ? "the size " + size.ToString() + " must not be negative"
                                   : need.reason;
      });
    }
    for (size_t i = 0; i < program.inputs.size(); ++i)
      finder.CheckInput(program.inputs[i].type, entry.parameters[i].name.place);
    return std::move(finder).Find();
  }

  Definitions definitions_;
  Elaborator elaborator_;
};

}  // namespace
}  // namespace elaborate

absl::StatusOr<Program> LoadProgram(std::span<const syntax::Def> defs, std::string_view entry) {
  return Catching([&] { return elaborate::Loader(defs).Load(elaborate::FindEntry(defs, entry)); });
}

absl::StatusOr<Program> LoadProgram(Source source, std::string_view entry) {
  SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<syntax::Def> defs,
                             syntax::ParseProgram(std::move(source)));
  return LoadProgram(defs, entry);
}

}  // namespace sketchsat
