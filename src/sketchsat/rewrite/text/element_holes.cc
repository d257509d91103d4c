#include "sketchsat/rewrite/text/element_holes.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

using Names = std::set<std::string>;

// A term that is made of holes and indices alone, such as `?a[i][p]` or `?f(?b[p], ?c[p])`.
struct HoleRead {
  const Node* node = nullptr;
  bool on_left = false;
  std::string shape{};  // the term without its indices
  std::vector<Size> indices{};
  Names holes{};
  // Whether it gives a hole data whose type the rule fixes. Only elements of an unknown type can be
  // taken to tell the function where they stand.
  bool passes_typed_data = false;
  Facts facts{};
  std::vector<VarId> loops{};  // those around it that its indices mention, outermost first
};

// Fills in the shape, the indices and the holes. False if `term` holds anything else.
bool Describe(const Node& term, const Names& kept, HoleRead& read) {
  absl::StrAppend(&read.shape, std::string(OpName(term.op)), " ");
  if (term.op == Op::kHole) {
    absl::StrAppend(&read.shape, term.name, " ");
    read.holes.insert(term.name);
    return !kept.contains(term.name);
  }
  if (term.op == Op::kApply) {
    const auto is_typed = [](const auto& self, const Node& argument) -> bool {
      if (argument.op == Op::kPair)
        return self(self, *argument.args[0]) || self(self, *argument.args[1]);
      return argument.op != Op::kSize && argument.type.kind() != Type::Kind::kUnknown;
    };
    read.passes_typed_data |= is_typed(is_typed, *term.args[1]);
  } else if (!IsPathStep(term.op) && term.op != Op::kPair && term.op != Op::kSize) {
    return false;
  }
  const auto describe = [&](const Term& arg) { return Describe(*arg, kept, read); };
  if (!std::ranges::all_of(term.args, describe)) return false;
  read.indices.insert(read.indices.end(), term.sizes.begin(), term.sizes.end());
  return true;
}

// Finds the reads of all holes but the `kept` ones, and the holes that also stand elsewhere.
class HoleReadFinder {
 public:
  explicit HoleReadFinder(const Names& kept) : kept_(kept) {}

  void Visit(const Term& term, bool on_left) {
    HoleRead read = {.node = term.get(), .on_left = on_left};
    const bool is_element = term->op != Op::kPair && term->op != Op::kSize &&
                            !term->type.is_function() && !term->type.HasArray();
    if (is_element && Describe(*term, kept_, read) && !read.indices.empty()) {
      read.facts = facts_;
      std::ranges::copy_if(loops_, std::back_inserter(read.loops),
                           [&](VarId loop) { return Mentions(term, loop); });
      reads.push_back(std::move(read));
      return;
    }
    if (term->op == Op::kHole) elsewhere.insert(term->name);
    for (const Term& arg : term->args) {
      const Facts::Scope scope(facts_);
      const bool repeats = BindsIndex(term->op) && arg == term->args.back();
      if (repeats) EnterLoop(facts_, *term);
      if (repeats) loops_.push_back(term->bound());
      Visit(arg, on_left);
      if (repeats) loops_.pop_back();
    }
  }

  std::vector<HoleRead> reads;
  Names elsewhere;

 private:
  const Names& kept_;
  Facts facts_;
  std::vector<VarId> loops_;
};

// Whether two shapes that share a hole can have values that have nothing to do with each other.
// They can if they take different halves of its pairs.
bool AreApart(const std::string& a, const std::string& b) {
  const auto calls = [](const std::string& shape) { return shape.find("apply ") != shape.npos; };
  return !calls(a) && !calls(b) && !a.ends_with(b) && !b.ends_with(a);
}

// The values of a read's loops at which its indices are `wanted`, if that is easy to tell. Loops
// that are not needed for that stay at 0.
std::optional<std::vector<Size>> Invert(const HoleRead& read, std::span<const Size> wanted) {
  std::vector<std::optional<Size>> values(read.loops.size());
  const auto rest_of = [&](Size index) {
    for (const VarId loop : read.loops) index = index.Substitute(loop, 0);
    return index;
  };
  for (size_t d = 0; d < wanted.size(); ++d) {
    const Size& index = read.indices[d];
    bool solved = index == wanted[d] && index.last_index() < 0;
    for (size_t v = values.size(); v-- > 0 && !solved;) {
      const Size var = Size::Index(read.loops[v]);
      const std::optional<Size::Linear> linear = index.LinearIn(read.loops[v]);
      const Atom* atom = index.atom();
      if (linear && linear->coefficient == 1 && !values[v]) {
        values[v] = wanted[d] - rest_of(index);
        solved = true;
      } else if (atom != nullptr && !atom->is_leaf() && atom->operands[0] == var &&
                 (atom->kind == Atom::Kind::kFloor || atom->kind == Atom::Kind::kMod)) {
        const Size weight = atom->kind == Atom::Kind::kFloor ? atom->operands[1] : 1;
        values[v] = values[v].value_or(0) + weight * wanted[d];
        solved = true;
      }
    }
    if (!solved) return std::nullopt;
  }
  std::vector<Size> result(values.size());
  std::ranges::transform(values, result.begin(), [](auto& value) { return value.value_or(0); });
  return result;
}

class HoleReplacer {
 public:
  HoleReplacer(TextRule& rule, std::span<const VarId> dropped, Fresh& fresh)
      : rule_(rule), dropped_(dropped), fresh_(fresh) {}

  bool Run() {
    TypedRule& typed = rule_.typed;
    // Each node then stands once, so that its address tells the place.
    typed.left = MapSizes(Substitute(typed.left, {}, fresh_), std::identity());
    typed.right = MapSizes(Substitute(typed.right, {}, fresh_), std::identity());
    for (const Premise& premise : typed.premises) {
      for (const Term& argument : premise.arguments) AddHoles(argument, kept_);
    }
    for (size_t count = SIZE_MAX; count != kept_.size();) {
      count = kept_.size();
      TryToReplace();
    }
    typed.left = Replaced(typed.left);
    typed.right = Replaced(typed.right);
    for (Premise& premise : checks_) {
      typed.premises.push_back(std::move(premise));
      rule_.predicates.emplace_back([](std::span<const Term> x) { return AlphaEqual(x[0], x[1]); });
    }
    return ListHoles();
  }

 private:
  static void AddHoles(const Term& term, Names& names) {
    Walk(term, [&](const Term& node) {
      if (node->op == Op::kHole) names.insert(node->name);
      return true;
    });
  }

  // Works out the replacements, and adds to the kept holes those for which there are none.
  void TryToReplace() {
    const Names kept = kept_;
    HoleReadFinder finder(kept);
    finder.Visit(rule_.typed.left, true);
    finder.Visit(rule_.typed.right, false);
    std::vector<HoleRead>& reads = finder.reads;
    for (const HoleRead& read : reads) {
      const auto clashes = [&](const std::string& hole) {
        return finder.elsewhere.contains(hole) || std::ranges::any_of(reads, [&](auto& other) {
                 return other.holes.contains(hole) && other.shape != read.shape &&
                        !AreApart(other.shape, read.shape);
               });
      };
      if (!read.passes_typed_data && std::ranges::none_of(read.holes, clashes)) continue;
      // Once the function is kept, its arguments are reads of their own.
      const Node* head = read.node;
      while (head->op != Op::kHole) head = head->args[0].get();
      if (head->type.is_function() || std::ranges::none_of(reads, [&](const HoleRead& other) {
            return other.holes.size() > 1 && other.holes.contains(head->name);
          })) {
        kept_.insert(head->name);
      }
    }
    if (kept_.size() != kept.size()) return;
    replacements_.clear();
    checks_.clear();
    for (const auto& [key, group] : Grouped(reads)) {
      if (!Replace(group)) kept_.insert(group[0]->holes.begin(), group[0]->holes.end());
    }
  }

  // The reads that may meet the same elements, with their indices cut down to what tells those
  // apart. Other dropped indices, or other constants, mean other elements.
  std::map<std::string, std::vector<HoleRead*>> Grouped(std::vector<HoleRead>& reads) const {
    std::map<std::string, std::vector<HoleRead*>> rows;
    for (HoleRead& read : reads) {
      std::string key = read.shape;
      for (Size& index : read.indices) {
        const Size whole = index;
        for (const VarId var : dropped_) {
          const std::optional<Size::Linear> linear = index.LinearIn(var);
          if (linear) index = linear->rest;
        }
        absl::StrAppend(&key, "[", (whole - index).ToString(), "]");
      }
      rows[key].push_back(&read);
    }
    std::map<std::string, std::vector<HoleRead*>> groups;
    for (const auto& [row, members] : rows) {
      for (HoleRead* read : members) {
        std::string key = row;
        for (size_t d = 0; d < read->indices.size(); ++d) {
          const auto is_fixed = [&](HoleRead* x) { return x->indices[d].constant().has_value(); };
          if (std::ranges::all_of(members, is_fixed)) key += read->indices[d].ToString() + ",";
        }
        groups[key].push_back(read);
      }
    }
    return groups;
  }

  bool Replace(std::span<HoleRead* const> group) {
    const auto can_define = [&](const HoleRead* candidate) {
      return candidate->on_left && std::ranges::all_of(group, [&](const HoleRead* read) {
               return Invert(*candidate, read->indices).has_value();
             });
    };
    const auto defining = std::ranges::find_if(group, can_define);
    if (defining == group.end()) return false;
    const Term hole = NewHole(**defining);
    for (const HoleRead* read : group) {
      std::vector<Size> at = Invert(**defining, read->indices).value_or(std::vector<Size>());
      for (Size& index : at) index = read->facts.Simplify(index);
      if (!IsInverse(**defining, at, *read)) return false;
      const Term call = Call(hole, at);
      const Term own = read == *defining ? Call(hole, IndicesOf(*read)) : nullptr;
      if (!read->on_left || (!own && std::ranges::is_permutation(at, IndicesOf(*read)))) {
        replacements_[read->node] = call;
        continue;
      }
      const Term matched = own ? own : Call(NewHole(*read), IndicesOf(*read));
      replacements_[read->node] = matched;
      if (AlphaEqual(matched, call)) continue;
      checks_.push_back({"same", {OverLoops(matched, *read), OverLoops(call, *read)}, {}});
    }
    return true;
  }

  // Whether the defining read, with its loops at these values, has the indices of the other.
  static bool IsInverse(const HoleRead& defining, std::span<const Size> at, const HoleRead& read) {
    const auto value = [&](const Atom& leaf) -> std::optional<Size> {
      const auto loop = std::ranges::find(defining.loops, leaf.id);
      if (leaf.kind != Atom::Kind::kIndex || loop == defining.loops.end()) return std::nullopt;
      return at[loop - defining.loops.begin()];
    };
    return std::ranges::equal(defining.indices, read.indices, [&](const Size& a, const Size& b) {
      return read.facts.Simplify(a.Substitute(value)) == read.facts.Simplify(b);
    });
  }

  static std::vector<Size> IndicesOf(const HoleRead& read) {
    std::vector<Size> indices(read.loops.size());
    std::ranges::transform(read.loops, indices.begin(), Size::Index);
    return indices;
  }

  Term NewHole(const HoleRead& read) {
    Type type = read.node->type;
    for (size_t i = 0; i < read.loops.size(); ++i) type = Type::Function(Scalar::kI64, type);
    return MakeTerm({.op = Op::kHole, .type = type, .name = absl::StrCat("element ", ++count_)});
  }

  static Term Call(Term hole, std::span<const Size> indices) {
    for (const Size& index : indices) hole = MakeOp(Op::kApply, {hole, MakeSize(index)});
    return hole;
  }

  static Term OverLoops(Term body, const HoleRead& read) {
    for (const VarId loop : read.loops) body = MakeLambda(loop, Scalar::kI64, std::move(body));
    return body;
  }

  Term Replaced(const Term& term) const {
    if (const auto found = replacements_.find(term.get()); found != replacements_.end()) {
      return found->second;
    }
    return MapArgs(term, [&](const Term& arg) { return Replaced(arg); });
  }

  // False unless the rule is closed, and its left side binds all holes.
  bool ListHoles() {
    TypedRule& typed = rule_.typed;
    typed.holes.clear();
    Walk(typed.left, [&](const Term& node) {
      if (node->op == Op::kHole && std::ranges::count(typed.holes, node->name, &Input::name) == 0) {
        typed.holes.push_back({node->name, node->type});
      }
      return true;
    });
    std::vector<Term> parts = {typed.left, typed.right};
    for (const Premise& premise : typed.premises) {
      parts.insert(parts.end(), premise.arguments.begin(), premise.arguments.end());
    }
    Names used;
    for (const Term& part : parts) {
      if (std::ranges::any_of(dropped_, [&](VarId var) { return Mentions(part, var); }))
        return false;
      AddHoles(part, used);
    }
    return used.size() == typed.holes.size();
  }

  TextRule& rule_;
  std::span<const VarId> dropped_;
  Fresh& fresh_;
  Names kept_;
  std::map<const Node*, Term> replacements_;
  std::vector<Premise> checks_;
  int count_ = 0;
};

}  // namespace

bool IsHoleCall(const Node& node) {
  return node.op == Op::kApply ? IsHoleCall(*node.args[0]) : node.op == Op::kHole;
}

bool UseElementHoles(TextRule& rule, std::span<const VarId> dropped, Fresh& fresh) {
  return HoleReplacer(rule, dropped, fresh).Run();
}

}  // namespace sketchsat
