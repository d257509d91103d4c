#include "sketchsat/frontend/print/printer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "sketchsat/frontend/parse/expressions.h"
#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat::print {
namespace {

// Precedences of expressions. Those of the binary operators lie between these.
constexpr int kLoosest = 0;
constexpr int kPipe = 1;
constexpr int kPrefix = 8;
constexpr int kPostfix = 9;

bool TakesPipe(const Node& node) {
  return node.op == Op::kMap || node.op == Op::kReduce || node.op == Op::kScan ||
         node.op == Op::kGather ||
         (IsView(node.op) && node.op != Op::kAt && node.op != Op::kZip && node.op != Op::kConcat);
}

int PrecedenceOf(const Node& node) {
  if (node.op == Op::kLambda || node.op == Op::kLet || node.op == Op::kIf) return kLoosest;
  if (TakesPipe(node)) return kPipe;
  if (node.op == Op::kLiteral)
    return std::signbit(node.real) || node.integer < 0 ? kPrefix : kPostfix;
  // A minus would become part of a literal.
  if (node.op == Op::kNeg) return node.args[0]->op == Op::kLiteral ? kPostfix : kPrefix;
  if (node.op == Op::kNot) return kPrefix;
  if (!IsArithmetic(node.op) || node.op == Op::kCast) return kPostfix;
  const int precedence = syntax::Precedence(PrimitiveOf(node).name);
  return precedence > 0 ? precedence : kPostfix;
}

// Whether `node` has a type of its own when it is read, rather than taking that of its context.
bool FixesType(const Node& node) {
  return node.op != Op::kLiteral && (node.op != Op::kSize || !node.sizes[0].constant());
}

std::string LiteralText(const Node& node, bool typed) {
  if (!node.type.is_scalar()) {
    const bool is_whole = node.real == static_cast<double>(node.integer);
    return is_whole ? absl::StrCat(node.integer) : NumberText(Scalar::kF64, {node.real});
  }
  const Scalar type = node.type.scalar();
  const auto spelt = [&](const std::string& text) {
    const bool is_default = type == Scalar::kF32 || type == Scalar::kI32 || type == Scalar::kBool;
    return typed || is_default ? text : std::string(ScalarName(type)) + "(" + text + ")";
  };
  if (std::isnan(node.real)) return "(" + spelt("0.0") + " / 0.0)";
  return spelt(NumberText(type, {node.real, node.integer}));
}

std::string KindOfLoop(const Node& loop) {
  const bool reduces = loop.op == Op::kReduce || loop.op == Op::kFold;
  return LoopKeyword(!reduces || loop.loop.kind != LoopKind::kUnroll, loop.loop);
}

// The primitive of `node`, with what its name does not say.
std::string Callee(const Node& node) {
  if (node.axis > 0)
    return absl::StrCat("along(", node.axis, ", ", std::string(OpName(node.op)), ")");
  if (node.op != Op::kMap && node.op != Op::kReduce) return std::string(PrimitiveOf(node).name);
  const LoopInfo& loop = node.loop;
  std::string name = KindOfLoop(node);
  if (node.op == Op::kReduce) {
    if (loop.kind != LoopKind::kUnroll)
      name = loop.kind == LoopKind::kPlain ? "reduceSeq" : "as(" + name + ", reduceSeq)";
    const bool has_one_type = node.type == node.args[2]->type.element();
    if (loop.associative)
      name = name == "reduceSeq" && has_one_type ? "reduce" : "associative(" + name + ")";
  }
  return loop.auxiliary ? "auxiliary(" + name + ")" : name;
}

// Where the stages of `pipeline` start, if that is the variable `var` and they use it nowhere else.
const Node* SourceAt(const Node& pipeline, VarId var) {
  const Node* node = &pipeline;
  for (; TakesPipe(*node); node = node->args.back().get()) {
    const auto mentions = [&](const Term& arg) { return Mentions(arg, var); };
    if (std::any_of(node->args.begin(), node->args.end() - 1, mentions)) return nullptr;
  }
  return node != &pipeline && node->op == Op::kVar && node->var == var ? node : nullptr;
}

bool IsHalfOf(const Node& node, VarId var) {
  if (node.op == Op::kFst || node.op == Op::kSnd) return IsHalfOf(*node.args[0], var);
  return node.op == Op::kVar && node.var == var;
}

// The uses of the variable of `lambda`, each with all the fst and snd around it.
std::vector<Term> UsesIn(const Node& lambda) {
  std::vector<Term> uses;
  Walk(lambda.args[0], [&](const Term& term) {
    if (IsHalfOf(*term, lambda.var)) uses.push_back(term);
    return term->last_var >= lambda.var && (uses.empty() || uses.back() != term);
  });
  return uses;
}

// The parts of the variable or half `part` that a pattern must name for `uses`, left to right.
void AddNamedParts(const Term& part, std::span<const Term> uses, std::vector<Term>& parts) {
  const auto is_part = [&](const Term& term) { return AlphaEqual(term, part); };
  const auto is_within = [&](const Term& use) {
    return Any(use, [&](const Node& node) { return !node.args.empty() && is_part(node.args[0]); });
  };
  if (!part->type.is_pair() || std::ranges::any_of(uses, is_part) ||
      std::ranges::none_of(uses, is_within)) {
    parts.push_back(part);
    return;
  }
  for (const Op half : {Op::kFst, Op::kSnd}) AddNamedParts(MakeOp(half, {part}), uses, parts);
}

bool HasLargeNumber(const std::string& text) {
  constexpr int kDigits = 8;
  return std::search_n(text.begin(), text.end(), kDigits, true,
                       [](char c, bool) { return absl::ascii_isdigit(c); }) != text.end();
}

// A loop's limit is read as at most its span, so the span need not be repeated in it.
Size WrittenLimit(const Node& loop) {
  return WithoutOperand(Atom::Kind::kMin, loop.limit(), loop.span());
}

}  // namespace

void Printer::Print(const Node& node, int context, bool typed) {
  const bool in_parentheses = PrecedenceOf(node) < context;
  if (in_parentheses) out_.Text("(");
  out_.Open();
  Bare(node, typed);
  out_.Close();
  if (in_parentheses) out_.Text(")");
}

void Printer::Bare(const Node& node, bool typed) {
  if (std::string name = names_.Of(node); !name.empty()) return out_.Text(std::move(name));
  switch (node.op) {
    case Op::kLiteral:
      return out_.Text(LiteralText(node, typed));
    case Op::kSize:
      return out_.Text(SizeValue(node.sizes[0], typed));
    case Op::kLambda:
      return Function(node, "x", "y");
    case Op::kApply:
      return Apply(node);
    case Op::kLet:
      return Let(node);
    case Op::kArray:
    case Op::kPair:
      return List(node.op == Op::kArray ? "[" : "(", node.args, node.op == Op::kArray);
    case Op::kIf:
      return If(node);
    case Op::kCast:
      return Cast(node);
    case Op::kAt:
      Print(*node.args[0], kPostfix);
      return out_.Text("[" + names_.Of(node.sizes[0]) + "]");
    case Op::kUpdate:
      out_.Text("update(");
      Print(*node.args[0]);
      out_.Text(", " + names_.Of(node.sizes[0]) + ",");
      out_.Break(kIndent);
      Print(*node.args[1], kLoosest, true);
      return out_.Text(")");
    case Op::kPick:
      out_.Text("pick(" + SpanText(node) + ", ");
      Print(*node.args[0]);
      out_.Text(", ");
      Function(*node.args[1], "at", "");
      return out_.Text(")");
    case Op::kReduceByIndex:
      out_.Text("reduceByIndex(");
      Operator(node);
      return List(", ", std::span(node.args).subspan(1), false);
    default:
      if (IsIndexLoop(node.op)) return IndexLoop(node);
      return TakesPipe(node) ? Stages(node, nullptr) : Call(node);
  }
}

std::string Printer::SizeValue(const Size& size, bool typed) const {
  const bool is_plain = size.constant() ? typed && size.constant_part() >= 0
                                        : size.atom() != nullptr && size.atom()->is_leaf();
  return is_plain ? names_.Of(size) : "size(" + names_.Of(size) + ")";
}

void Printer::Cast(const Node& node) {
  const Node& operand = *node.args[0];
  out_.Text(node.type.ToString() + "(");
  // A bare literal would take the type that it is converted to.
  const bool is_literal = operand.op == Op::kLiteral && operand.type.is_scalar();
  if (is_literal) out_.Text("(");
  Print(operand, kLoosest, is_literal);
  out_.Text(is_literal ? " :: " + operand.type.ToString() + "))" : ")");
}

// With `alike`, the items have one type, which one of them is enough to give.
void Printer::List(const std::string& open, std::span<const Term> items, bool alike) {
  out_.Text(open);
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) out_.Text(",");
    if (i > 0 && items[i]->args.empty()) {
      out_.Fill(kIndent);
    } else if (i > 0) {
      out_.Break(kIndent);
    }
    Print(*items[i], kLoosest, alike && (i > 0 || FixesType(*items.back())));
  }
  out_.Text(open == "[" ? "]" : ")");
}

void Printer::Apply(const Node& node) {
  std::vector<Term> arguments;
  const Node* function = &node;
  for (; function->op == Op::kApply; function = function->args[0].get())
    arguments.insert(arguments.begin(), function->args[1]);
  Print(*function, kPostfix);
  List("(", arguments, false);
}

void Printer::Let(const Node& node) {
  const Term variable = MakeVar(node.bound(), node.args[0]->type);
  const std::string name = names_.Take(node.name, variable->type.HasArray() ? "_t" : "t");
  out_.Open();
  out_.Text("let " + name + " =");
  out_.Break(kIndent);
  Print(*node.args[0], node.args[0]->op == Op::kLet ? kPipe : kLoosest);
  out_.Text(" in");
  out_.Close();
  out_.Line(0);
  names_.Bind(*variable, name);
  if (node.body()->op == Op::kLet) {
    Let(*node.body());
  } else {
    Print(*node.body());
  }
  names_.Unbind(*variable);
  names_.Release(name);
}

void Printer::If(const Node& node) {
  out_.Text("if ");
  Print(*node.args[0], kPipe);
  out_.Break(kIndent);
  out_.Text("then ");
  Print(*node.args[1], kPipe, FixesType(*node.args[2]));
  out_.Break(kIndent);
  out_.Text("else ");
  Print(*node.args[2], kLoosest, true);
}

void Printer::Call(const Node& node) {
  const int precedence = PrecedenceOf(node);
  if (precedence == kPostfix) {
    out_.Text(Callee(node));
    List("(", node.args, IsArithmetic(node.op));
  } else if (precedence == kPrefix) {
    out_.Text(node.op == Op::kNeg ? "-" : "!");
    Print(*node.args[0], kPostfix);
  } else {
    Operands(node, precedence);
  }
}

// A chain of operators that bind alike is one group.
void Printer::Operands(const Node& node, int precedence) {
  const Node& left = *node.args[0];
  const Node& right = *node.args[1];
  const bool on_sizes = IsComparison(node.op) && left.op == Op::kSize && right.op == Op::kSize &&
                        (FixesType(left) || FixesType(right));
  // Outside `size`, a bare `/` is not exact, and arithmetic on large numbers is taken to wrap.
  const auto compared = [&](const Node& side) {
    const std::string text = names_.Of(side.sizes[0]);
    out_.Text(text.find('/') == std::string::npos && !HasLargeNumber(text) ? text
                                                                           : "size(" + text + ")");
  };
  if (on_sizes) {
    compared(left);
  } else if (PrecedenceOf(left) == precedence) {
    Operands(left, precedence);
  } else {
    Print(left, precedence, FixesType(right));
  }
  out_.Break(kIndent);
  out_.Text(std::string(PrimitiveOf(node).name) + " ");
  if (on_sizes) return compared(right);
  Print(right, precedence + 1, true);
}

// A pipeline; or, with its source omitted, the composition of its stages.
void Printer::Stages(const Node& node, const Node* omitted) {
  const Node& source = *node.args.back();
  if (&source == omitted) return Stage(node);
  if (TakesPipe(source)) {
    Stages(source, omitted);
  } else {
    Print(source, kPipe);
  }
  if (names_.Of(source).empty()) {
    out_.Break(kIndent);
  } else {
    out_.Text(" ");
  }
  out_.Text(omitted != nullptr ? ">> " : "|> ");
  Stage(node);
}

void Printer::Stage(const Node& node) {
  out_.Text(Callee(node));
  std::string separator = "(";
  for (const Size& size : node.sizes) out_.Text(std::exchange(separator, ", ") + names_.Of(size));
  for (const Term& arg : std::span(node.args).first(node.args.size() - 1)) {
    out_.Text(std::exchange(separator, ", "));
    if (arg->op == Op::kLambda) {
      Operator(node);
    } else {
      Print(*arg, kLoosest, node.op == Op::kPadCst);
    }
  }
  if (separator != "(") out_.Text(")");
}

// The function that a loop over arrays runs.
void Printer::Operator(const Node& loop) {
  if (loop.loop.commutative) out_.Text("commutative(");
  Function(*loop.args[0], loop.op == Op::kMap ? "x" : "acc", "x");
  if (loop.loop.commutative) out_.Text(")");
}

// The name of a function that does just what `lambda` does; or nothing.
std::string Printer::Shorthand(const Node& lambda) const {
  std::vector<VarId> parameters;
  const Node* body = &lambda;
  for (; body->op == Op::kLambda; body = body->args[0].get()) parameters.push_back(body->var);
  const auto is_parameter = [&](const Term& arg, VarId var) {
    return arg->op == Op::kVar && arg->var == var;
  };
  if (body->op == Op::kApply) {
    for (; !parameters.empty(); parameters.pop_back(), body = body->args[0].get()) {
      if (body->op != Op::kApply || !is_parameter(body->args[1], parameters.back())) return "";
    }
    return body->op == Op::kHole || body->op == Op::kInput ? names_.Of(*body) : "";
  }
  if ((body->op != Op::kCast && !HasPrimitive(body->op)) || !body->sizes.empty() ||
      body->axis > 0 || !std::ranges::equal(body->args, parameters, is_parameter)) {
    return "";
  }
  if (body->op == Op::kCast) return body->type.ToString();
  const std::string_view name = body->op == Op::kStore ? PrimitiveOf(*body).name : OpName(body->op);
  return absl::ascii_isalpha(name[0]) ? std::string(name) : "";
}

// Names the parts of the variable of `lambda` that its body uses, and adds them to `bound`.
std::string Printer::Pattern(const Node& lambda, const std::string& otherwise,
                             std::vector<Term>& bound) {
  const Term variable = MakeVar(lambda.var, lambda.type.argument());
  std::vector<Term> parts;
  AddNamedParts(variable, variable->type.is_pair() ? UsesIn(lambda) : std::vector<Term>(), parts);
  // The hint of a pattern is its names, joined by underscores.
  std::vector<std::string> hints = absl::StrSplit(lambda.name, '_');
  if (hints.size() != parts.size())
    hints.assign(parts.size(), parts.size() == 1 ? lambda.name : "");
  for (size_t i = 0; i < parts.size(); ++i) {
    names_.Bind(*parts[i], names_.Take(hints[i], i == 1 && otherwise == "x" ? "y" : otherwise));
    bound.push_back(parts[i]);
  }
  const auto text = [&](const auto& self, const Term& part) -> std::string {
    if (std::ranges::any_of(parts, [&](const Term& named) { return AlphaEqual(named, part); }))
      return names_.Of(*part);
    return "(" + self(self, MakeOp(Op::kFst, {part})) + ", " +
           self(self, MakeOp(Op::kSnd, {part})) + ")";
  };
  return text(text, variable);
}

void Printer::Function(const Node& lambda, const std::string& first_name,
                       const std::string& next_name) {
  if (std::string name = Shorthand(lambda); !name.empty()) return out_.Text(std::move(name));
  out_.Open();
  const Node* body = lambda.args[0].get();
  if (const Node* source = SourceAt(*body, lambda.var)) {
    Stages(*body, source);
    return out_.Close();
  }
  std::vector<Term> bound;
  std::string head = "\\" + Pattern(lambda, first_name, bound);
  for (; body->op == Op::kLambda; body = body->args[0].get())
    head += " " + Pattern(*body, next_name, bound);
  out_.Text(head + " ->");
  out_.Break(kIndent);
  Print(*body);
  out_.Close();
  for (const Term& part : bound) {
    names_.Release(names_.Of(*part));
    names_.Unbind(*part);
  }
}

std::string Printer::SpanText(const Node& loop) const {
  return loop.span() == kEndless ? "endless" : names_.Of(loop.span());
}

std::string Printer::Range(const Node& loop) const {
  std::string range = SpanText(loop);
  if (loop.step() != 1) range += " |> by(" + names_.Of(loop.step()) + ")";
  if (loop.limit() != loop.span()) range += " |> upTo(" + names_.Of(WrittenLimit(loop)) + ")";
  if (loop.axis > 0) absl::StrAppend(&range, " |> along(", loop.axis, ")");
  if (loop.loop.kind != LoopKind::kPlain) range += " |> as(" + KindOfLoop(loop) + ")";
  if (loop.loop.scans) range += " |> as(scanSeq)";
  if (loop.op == Op::kFold && loop.loop.associative) range += " |> associative";
  if (loop.op == Op::kFold && loop.loop.commutative) range += " |> commutative";
  return loop.loop.auxiliary ? range + " |> auxiliary" : range;
}

void Printer::IndexLoop(const Node& loop) {
  out_.Text(std::string(OpName(loop.op)) + "(" + Range(loop) + ",");
  const bool is_long = loop.op == Op::kFold && HasLoop(loop.args[0]);
  const auto space = [&] { is_long ? out_.Break(kIndent) : out_.Text(" "); };
  if (loop.op == Op::kFold) {
    space();
    Print(*loop.args[0]);
    out_.Text(",");
  }
  space();
  // An index is named after the size that its loop runs over, or over a piece of.
  std::string over;
  for (const Size& size : {loop.limit(), loop.span()}) {
    size.ForEachLeaf([&](const Atom& leaf) {
      if (leaf.kind == Atom::Kind::kName) over = leaf.name;
    });
  }
  Function(*loop.args.back(), over.empty() ? "i" : over + "1", "acc");
  out_.Text(")");
}

}  // namespace sketchsat::print
