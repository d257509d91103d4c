#include "sketchsat/lang/print.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/elaborate/definitions.h"
#include "sketchsat/lang/parse/expressions.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/print/layout.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace print {
namespace {

constexpr int kWidth = 100;
constexpr int kIndent = 2;
constexpr size_t kLongestHint = 64;

// How tightly an expression holds together. Those of the binary operators lie between.
constexpr int kLoosest = 0;
constexpr int kPipe = 1;
constexpr int kPrefix = 8;
constexpr int kPostfix = 9;

bool TakesPipe(const Node& node) {
  return node.op == Op::kMap || node.op == Op::kReduce ||
         (IsView(node.op) && node.op != Op::kAt && node.op != Op::kZip);
}

int PrecedenceOf(const Node& node) {
  if (node.op == Op::kLambda || node.op == Op::kLet || node.op == Op::kIf) return kLoosest;
  if (TakesPipe(node)) return kPipe;
  if (node.op == Op::kNeg || node.op == Op::kNot) return kPrefix;
  if (node.op == Op::kLiteral)
    return std::signbit(node.real) || node.integer < 0 ? kPrefix : kPostfix;
  if (!IsArithmetic(node.op) || node.op == Op::kCast) return kPostfix;
  const int precedence = syntax::Precedence(PrimitiveOf(node).name);
  return precedence > 0 ? precedence : kPostfix;
}

// Whether `node` has a type of its own when it is read, rather than taking that of its context.
bool FixesType(const Node& node) {
  return node.op != Op::kLiteral && (node.op != Op::kSize || !node.sizes[0].constant());
}

bool IsName(std::string_view text) {
  constexpr std::array<std::string_view, 6> kReserved = {"def", "let", "in", "if", "then", "else"};
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::count(kReserved, text) == 0 &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

class Printer {
 public:
  explicit Printer(const PrintOptions& options) : options_(options) {}

  Layout& out() { return out_; }

  // Gives a size or a parameter of the entry its name in the text, which hides nothing.
  std::string Reserve(const std::string& name) {
    auto [entry, is_new] = globals_.try_emplace(name);
    if (is_new) entry->second = Unused(name);
    taken_.insert(entry->second);
    return entry->second;
  }

  std::string SizeText(const Size& size) const {
    return size.ToString([&](const Atom& leaf) { return LeafText(leaf); });
  }

  std::string LeafText(const Atom& leaf) const {
    if (leaf.kind == Atom::Kind::kIndex) return VariableName(leaf.id);
    if (leaf.kind != Atom::Kind::kUnknown) return GlobalName(leaf.name);
    return "?" + (std::cmp_less(leaf.id, options_.size_names.size()) ? options_.size_names[leaf.id]
                                                                     : absl::StrCat("n", leaf.id));
  }

  // `typed` says that the context gives a literal here its type.
  void Print(const Node& node, int context = kLoosest, bool typed = false) {
    const bool in_parentheses = PrecedenceOf(node) < context;
    if (in_parentheses) out_.Text("(");
    Bare(node, typed);
    if (in_parentheses) out_.Text(")");
  }

 private:
  std::string Unused(const std::string& hint) const {
    std::string name = hint;
    const std::string stem = absl::ascii_isdigit(hint.back()) ? hint + "_" : hint;
    for (int i = 2; taken_.contains(name) || elaborate::IsPredefined(name); ++i)
      name = absl::StrCat(stem, i);
    return name;
  }

  std::string GlobalName(const std::string& name) const {
    const auto found = globals_.find(name);
    return found == globals_.end() ? name : found->second;
  }

  std::string VariableName(VarId var) const {
    const auto found = variables_.find(var);
    return found == variables_.end() ? absl::StrCat("v", var) : found->second;
  }

  std::string Bind(VarId var, const std::string& hint, const std::string& otherwise) {
    std::string name =
        Unused(IsName(hint) && hint.size() < kLongestHint && hint != "_" ? hint : otherwise);
    taken_.insert(name);
    return variables_[var] = name;
  }

  void Unbind(VarId var) {
    taken_.erase(variables_[var]);
    variables_.erase(var);
  }

  void Bare(const Node& node, bool typed) {
    switch (node.op) {
      case Op::kVar:
      case Op::kInput:
      case Op::kHole:
      case Op::kLiteral:
      case Op::kSize:
        return Leaf(node, typed);
      case Op::kLambda:
        return Function(node, "x");
      case Op::kApply:
        return Apply(node);
      case Op::kLet:
        return Lets(node);
      case Op::kArray:
      case Op::kPair:
        return List(node.op == Op::kArray ? "[" : "(", node.args, node.op == Op::kArray);
      case Op::kIf:
        return If(node);
      case Op::kCast:
        return Cast(node);
      case Op::kAt:
        return At(node);
      default:
        if (IsIndexLoop(node.op)) return IndexLoop(node);
        return TakesPipe(node) ? Pipeline(node) : Call(node);
    }
  }

  void Leaf(const Node& node, bool typed) {
    if (node.op == Op::kVar) return out_.Text(VariableName(node.var));
    if (node.op == Op::kLiteral) return out_.Text(LiteralText(node, typed));
    if (node.op != Op::kSize)
      return out_.Text(node.op == Op::kHole ? "?" + node.name : GlobalName(node.name));
    const Size& size = node.sizes[0];
    const bool is_plain = size.constant() ? typed && size.constant_part() >= 0
                                          : size.atom() != nullptr && size.atom()->is_leaf();
    out_.Text(is_plain ? SizeText(size) : "size(" + SizeText(size) + ")");
  }

  static std::string LiteralText(const Node& node, bool typed) {
    if (!node.type.is_scalar()) {
      return node.real == static_cast<double>(node.integer) ? absl::StrCat(node.integer)
                                                            : NumberText(Scalar::kF64, {node.real});
    }
    const Scalar type = node.type.scalar();
    const auto spelt = [&](const std::string& text) {
      const bool is_default = type == Scalar::kF32 || type == Scalar::kI32 || type == Scalar::kBool;
      return typed || is_default ? text : std::string(ScalarName(type)) + "(" + text + ")";
    };
    if (std::isnan(node.real)) return "(" + spelt("0.0") + " / 0.0)";
    return spelt(NumberText(type, {node.real, node.integer}));
  }

  void At(const Node& node) {
    Print(*node.args[0], kPostfix);
    out_.Text("[" + SizeText(node.sizes[0]) + "]");
  }

  void Cast(const Node& node) {
    const Node& operand = *node.args[0];
    out_.Text(node.type.ToString() + "(");
    // A bare literal would take the type that it is converted to.
    const bool is_literal = operand.op == Op::kLiteral && operand.type.is_scalar();
    if (is_literal) out_.Text("(");
    Print(operand, kLoosest, is_literal);
    out_.Text(is_literal ? " :: " + operand.type.ToString() + "))" : ")");
  }

  // With `alike`, the items have one type, which one of them is enough to give.
  void List(const std::string& open, std::span<const Term> items, bool alike) {
    out_.Open();
    out_.Text(open);
    for (size_t i = 0; i < items.size(); ++i) {
      if (i > 0) {
        out_.Text(",");
        const bool is_short = items[i]->args.empty() && items[i - 1]->args.empty();
        if (is_short) out_.Open();
        out_.Break(is_short && i > 1 ? 0 : kIndent);
        if (is_short) out_.Close();
      }
      Print(*items[i], kLoosest, alike && (i > 0 || FixesType(*items.back())));
    }
    out_.Text(open == "[" ? "]" : ")");
    out_.Close();
  }

  void Apply(const Node& node) {
    std::vector<Term> arguments;
    const Node* function = &node;
    for (; function->op == Op::kApply; function = function->args[0].get())
      arguments.insert(arguments.begin(), function->args[1]);
    Print(*function, kPostfix);
    List("(", arguments, false);
  }

  void Lets(const Node& node) {
    out_.Open();
    Let(node);
    out_.Close();
  }

  void Let(const Node& node) {
    // The value is outside the scope of the variable, and may reuse its number but not its name.
    const std::string name = Bind(node.bound(), node.name, "t");
    out_.Open();
    out_.Text("let " + name + " =");
    out_.Break(kIndent);
    Print(*node.args[0], node.args[0]->op == Op::kLet ? kPipe : kLoosest);
    variables_[node.bound()] = name;
    out_.Text(" in");
    out_.Close();
    out_.Line(0);
    if (node.body()->op == Op::kLet) {
      Let(*node.body());
    } else {
      Print(*node.body());
    }
    Unbind(node.bound());
  }

  void If(const Node& node) {
    out_.Open();
    out_.Text("if ");
    Print(*node.args[0], kPipe);
    out_.Break(kIndent);
    out_.Text("then ");
    Print(*node.args[1], kPipe, FixesType(*node.args[2]));
    out_.Break(kIndent);
    out_.Text("else ");
    Print(*node.args[2], kLoosest, true);
    out_.Close();
  }

  void Call(const Node& node) {
    const std::string name(PrimitiveOf(node).name);
    const int precedence = PrecedenceOf(node);
    if (precedence == kPostfix) {
      out_.Text(Callee(node));
      return List("(", node.args, IsArithmetic(node.op));
    }
    if (precedence == kPrefix) {
      out_.Text(node.op == Op::kNeg ? "-" : name);
      return Print(*node.args[0], kPostfix);
    }
    out_.Open();
    Operands(node, precedence);
    out_.Close();
  }

  // A chain of operators that bind alike is one group.
  void Operands(const Node& node, int precedence) {
    const Node& left = *node.args[0];
    const Node& right = *node.args[1];
    const bool on_sizes = node.op >= Op::kEq && left.op == Op::kSize && right.op == Op::kSize &&
                          (FixesType(left) || FixesType(right));
    if (on_sizes) {
      out_.Text(Compared(left.sizes[0]));
    } else if (PrecedenceOf(left) == precedence) {
      Operands(left, precedence);
    } else {
      Print(left, precedence, FixesType(right));
    }
    out_.Break(kIndent);
    out_.Text(std::string(PrimitiveOf(node).name) + " ");
    if (on_sizes) return out_.Text(Compared(right.sizes[0]));
    Print(right, precedence + 1, true);
  }

  // A side of a comparison of sizes. Outside `size`, a bare `/` is not exact.
  std::string Compared(const Size& size) const {
    const std::string text = SizeText(size);
    return text.find('/') == std::string::npos ? text : "size(" + text + ")";
  }

  // The primitive of `node`, with what its name does not say.
  static std::string Callee(const Node& node) {
    const Primitive& primitive = PrimitiveOf(node);
    std::string name(primitive.name);
    if (node.axis > 0) return absl::StrCat("along(", node.axis, ", ", name, ")");
    if (!IsLoop(node.op)) return name;
    if (primitive.parameters[0] == 'c') name = LoopKeyword(true, node.loop);
    if (primitive.loop.kind != node.loop.kind)
      name = "as(" + LoopKeyword(node.loop.kind != LoopKind::kUnroll, node.loop) + ", " +
             (node.op == Op::kReduce ? "reduceSeq" : name) + ")";
    if (node.op == Op::kReduce && node.loop.associative) {
      const bool is_plain = name == "reduce" && node.type == node.args[2]->type.element();
      if (!is_plain) name = "associative(" + (name == "reduce" ? "reduceSeq" : name) + ")";
    }
    return node.loop.auxiliary ? "auxiliary(" + name + ")" : name;
  }

  void Pipeline(const Node& node) {
    out_.Open();
    Stages(node);
    out_.Close();
  }

  void Stages(const Node& node) {
    const Node& source = *node.args.back();
    if (TakesPipe(source)) {
      Stages(source);
    } else {
      Print(source, kPipe);
    }
    if (source.args.empty()) {
      out_.Text(" ");
    } else {
      out_.Break(kIndent);
    }
    out_.Text("|> " + Callee(node));
    std::string separator = "(";
    for (const Size& size : node.sizes) out_.Text(std::exchange(separator, ", ") + SizeText(size));
    for (const Term& arg : std::span(node.args).first(node.args.size() - 1)) {
      out_.Text(std::exchange(separator, ", "));
      if (arg->op == Op::kLambda) {
        Function(*arg, node.op == Op::kReduce ? "acc" : "x");
      } else {
        Print(*arg, kLoosest, node.op == Op::kPadCst);
      }
    }
    if (separator != "(") out_.Text(")");
  }

  // The name of a function that does just what the lambdas of `node` do; or nothing.
  std::string Shorthand(const Node& node) const {
    std::vector<VarId> parameters;
    const Node* body = &node;
    for (; body->op == Op::kLambda; body = body->args[0].get()) parameters.push_back(body->var);
    const auto is_parameter = [&](const Term& arg, VarId var) {
      return arg->op == Op::kVar && arg->var == var;
    };
    if (body->op == Op::kApply) {
      for (; !parameters.empty(); parameters.pop_back(), body = body->args[0].get()) {
        if (body->op != Op::kApply || !is_parameter(body->args[1], parameters.back())) return "";
      }
      return body->op == Op::kHole ? "?" + body->name
                                   : (body->op == Op::kInput ? GlobalName(body->name) : "");
    }
    if (body->op < Op::kFst || body->op == Op::kIf || !body->sizes.empty() || body->axis > 0 ||
        !std::ranges::equal(body->args, parameters, is_parameter)) {
      return "";
    }
    if (body->op == Op::kCast) return body->type.ToString();
    const std::string_view name =
        body->op == Op::kStore ? PrimitiveOf(*body).name : OpName(body->op);
    return absl::ascii_isalpha(name[0]) ? std::string(name) : "";
  }

  void Function(const Node& node, const std::string& first_name,
                const std::string& next_name = "x") {
    if (std::string name = Shorthand(node); !name.empty()) return out_.Text(std::move(name));
    std::string head = "\\";
    const Node* body = &node;
    for (; body->op == Op::kLambda; body = body->args[0].get()) {
      head += Bind(body->var, body->name, body == &node ? first_name : next_name) + " ";
    }
    out_.Open();
    out_.Text(head + "->");
    out_.Break(kIndent);
    Print(*body);
    out_.Close();
    for (body = &node; body->op == Op::kLambda; body = body->args[0].get()) Unbind(body->var);
  }

  // A loop's limit is read as at most its span, so the span need not be repeated in it.
  static Size WrittenLimit(const Node& loop) {
    const Atom* atom = loop.limit().atom();
    if (atom == nullptr || atom->kind != Atom::Kind::kMin) return loop.limit();
    std::vector<Size> operands = atom->operands;
    std::erase(operands, loop.span());
    return Combine(Atom::Kind::kMin, operands);
  }

  std::string RangeText(const Node& loop) const {
    std::string range = SizeText(loop.span());
    if (loop.step() != 1) range += " |> by(" + SizeText(loop.step()) + ")";
    if (loop.limit() != loop.span()) range += " |> upTo(" + SizeText(WrittenLimit(loop)) + ")";
    if (loop.axis > 0) absl::StrAppend(&range, " |> along(", loop.axis, ")");
    if (loop.loop.kind != LoopKind::kPlain) {
      range += " |> as(" +
               LoopKeyword(loop.op != Op::kFold || loop.loop.kind != LoopKind::kUnroll, loop.loop) +
               ")";
    }
    if (loop.op == Op::kFold && loop.loop.associative) range += " |> associative";
    return loop.loop.auxiliary ? range + " |> auxiliary" : range;
  }

  void IndexLoop(const Node& loop) {
    out_.Open();
    out_.Text(std::string(OpName(loop.op)) + "(" + RangeText(loop) + ",");
    if (loop.op == Op::kFold && !loop.args[0]->args.empty()) {
      out_.Break(kIndent);
      Print(*loop.args[0]);
      out_.Text(",");
      out_.Break(kIndent);
    } else if (loop.op == Op::kFold) {
      out_.Text(" ");
      Print(*loop.args[0]);
      out_.Text(", ");
    } else {
      out_.Text(" ");
    }
    // The pieces of one source loop share a letter.
    constexpr std::string_view kLetters = "ijklpqrs";
    const size_t letter = loop.loop.origin > 0 ? (loop.loop.origin - 1) % kLetters.size() : 0;
    Function(*loop.args.back(), std::string(kLetters.substr(letter, 1)), "acc");
    out_.Text(")");
    out_.Close();
  }

  const PrintOptions& options_;
  Layout out_;
  absl::flat_hash_map<std::string, std::string> globals_;
  absl::flat_hash_map<VarId, std::string> variables_;
  absl::flat_hash_set<std::string> taken_;
};

std::string Header(const Program& program) {
  std::string header = "def " + program.name;
  if (!program.sizes.empty()) header += "[" + absl::StrJoin(program.sizes, ", ") + "]";
  std::string separator = "(";
  for (const Input& input : program.inputs)
    header += std::exchange(separator, ", ") + input.name + ": " + input.type.ToString();
  return header + (program.inputs.empty() ? " =" : ") =");
}

}  // namespace
}  // namespace print

std::string PrintProgram(const Program& program) {
  const PrintOptions options;
  print::Printer printer(options);
  std::vector<std::string> names = program.sizes;
  for (const Input& input : program.inputs) names.push_back(input.name);
  std::vector<std::string> inner;
  inner.reserve(names.size());
  for (const std::string& name : names) inner.push_back(printer.Reserve(name));

  // If the signature hides a predefined name, the body goes into a def with other names.
  std::string helper = program.name + "Body";
  while (std::ranges::count(names, helper) > 0) helper += "_";
  const bool hides = inner != names;
  print::Layout& out = printer.out();
  out.Text(hides ? "def " + helper + "(" + absl::StrJoin(inner, ", ") + ") ="
                 : print::Header(program));
  out.Line(print::kIndent);
  out.Open();
  std::string required;
  for (const Condition& condition : program.conditions) {
    if (condition.size.constant() >= 0) continue;
    const std::string test =
        ConditionText(condition.size, [&](const Atom& leaf) { return printer.LeafText(leaf); });
    out.Text("require(" + test + ",");
    out.Line(0);
    required += ")";
  }
  printer.Print(*program.body);
  out.Text(required);
  out.Close();
  const std::string text = out.Render(print::kWidth) + "\n";
  if (!hides) return text;
  return text + "\n" + print::Header(program) + " " + helper + "(" + absl::StrJoin(names, ", ") +
         ")\n";
}

std::string PrintTerm(const Term& term, const PrintOptions& options) {
  print::Printer printer(options);
  Walk(term, [&](const Term& part) {
    if (part->op == Op::kInput) printer.Reserve(part->name);
    for (const Size& size : part->sizes) {
      size.ForEachLeaf([&](const Atom& leaf) {
        if (!leaf.name.empty()) printer.Reserve(leaf.name);
      });
    }
    return true;
  });
  printer.Print(*term);
  return printer.out().Render(options.width);
}

}  // namespace sketchsat
