// Statements and names. print/expressions.cc has the rest of the printer.

#include "sketchsat/codegen/print/printer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace sketchsat::ir {
namespace {

// The space within `room` characters at which a line breaks best: after a comma or an operator, in
// as few brackets as can be, and late. 0 if there is none.
size_t BestBreak(absl::string_view text, size_t room) {
  size_t best = 0;
  int best_cost = 0;
  int depth = 0;
  for (size_t i = 1; i < text.size() && (i <= room || best == 0) && text.size() > room; ++i) {
    const char before = text[i - 1];
    if (before == '(' || before == ')') depth += before == '(' ? 2 : -2;
    if (before == '[' || before == ']') depth += before == '[' ? 8 : -8;
    if (text[i] != ' ' || !absl::StrContains(",;+-*/&|?:=", before)) continue;
    const int cost = depth + (before == '*' || before == '/' ? 1 : 0) + (i < room / 3 ? 6 : 0);
    if (best == 0 || cost <= best_cost) {
      best = i;
      best_cost = cost;
    }
  }
  return best;
}

}  // namespace

Expr IncrementOf(const Stmt& store) {
  const Expr& value = store.value;
  const bool adds = value->op == Op::kAdd && IsFloat(value->type) &&
                    Equal(value->args[0], Load(store.buffer, store.indices));
  return adds ? value->args[1] : nullptr;
}

Printer::Printer(const Function& function, bool (*reserved)(absl::string_view))
    : function_(function), names_(reserved) {
  argument_names_ = NameArguments(function.signature, names_);
  for (size_t i = 0; i < argument_names_.size(); ++i) {
    if (function.arguments[i]) {
      buffers_[function.arguments[i]] = argument_names_[i];
    } else {
      sizes_[function.signature.arguments[i].source] = argument_names_[i];
    }
  }
  // Tables stand beside the function, and must not be hidden by a name in it.
  names_.Add(function.signature.name);
  ForEachAccess(function.body, [&](const Access& access) {
    if (access.buffer->role == Buffer::Role::kTable && !buffers_.contains(access.buffer)) {
      buffers_[access.buffer] = names_.Add("table");
    }
  });
}

void Printer::Line(absl::string_view text) {
  size_t indent = text.empty() ? 0 : 2 * static_cast<size_t>(depth_);
  const size_t continued = indent + 4;
  const bool may_break = !absl::StartsWith(text, "#") && !absl::StrContains(text, "//");
  while (may_break && indent + text.size() > kColumns) {
    const size_t end =
        BestBreak(text, std::max(kColumns - std::min(indent, kColumns), kColumns / 2));
    if (end == 0) break;
    absl::StrAppend(&text_, std::string(indent, ' '), text.substr(0, end), "\n");
    text.remove_prefix(end + 1);
    indent = continued;
  }
  text_.append(indent, ' ');
  absl::StrAppend(&text_, text, "\n");
}

void Printer::Braces(absl::string_view head, absl::FunctionRef<void()> body) {
  if (absl::StartsWith(head, "else") && text_.ends_with("}\n")) {
    text_.back() = ' ';
    absl::StrAppend(&text_, head, " {\n");
  } else {
    Line(head.empty() ? "{" : absl::StrCat(head, " {"));
  }
  const NameTable::Scope scope(names_);
  const size_t remembered = remembered_.size();
  ++depth_;
  body();
  --depth_;
  remembered_.resize(remembered);
  Line("}");
}

const std::string* Printer::Remembered(const Size& size) const {
  const auto found = std::ranges::find(
      remembered_, size, [](const auto& x) -> auto& { return x.first; });
  return found == remembered_.end() ? nullptr : &found->second;
}

std::string Printer::Capture(absl::FunctionRef<void()> print) {
  std::string outer = std::exchange(text_, {});
  print();
  return std::exchange(text_, std::move(outer));
}

std::string Printer::NameBuffer(const BufferRef& buffer) {
  absl::string_view hint = buffer->name;
  if (hint.empty()) {
    hint = buffer->role == Buffer::Role::kValue         ? "t"
           : buffer->role == Buffer::Role::kAccumulator ? "acc"
                                                        : "buffer";
  }
  return buffers_[buffer] = names_.Add(hint);
}

std::string Printer::NameIndex(const Loop& loop) {
  constexpr absl::string_view kLetters = "ijkpqrsuvxyz";
  size_t letter = 0;
  while (letter + 1 < kLetters.size() && names_.Has(kLetters.substr(letter, 1))) ++letter;
  std::string name = names_.Add(kLetters.substr(letter, 1));
  indices_[loop.var] = {name};
  return name;
}

const std::string& Printer::NameOf(const BufferRef& buffer) {
  const std::string& name = buffers_.at(buffer);
  if (used_.insert(name).second && buffer->role == Buffer::Role::kTable) tables_.push_back(buffer);
  return name;
}

std::string Printer::Tables(absl::string_view qualifiers) const {
  std::string text;
  for (const BufferRef& table : tables_) {
    std::vector<std::string> elements;
    for (const Expr& x : table->elements)
      elements.push_back(CLiteral(x->type, x->real, x->integer));
    const std::string head = absl::StrCat(qualifiers, " ", CType(table->scalar), " ",
                                          buffers_.at(table), "[", elements.size(), "] = {");
    absl::StrAppend(&text, CommaSeparated(head, elements, "    "), "};\n");
  }
  return text;
}

void Printer::PrintChecks() {
  const std::vector<Condition>& conditions = function_.conditions;
  std::vector<std::string> plain;
  const auto flush = [&] {
    if (!plain.empty()) Line(absl::StrCat("if (", absl::StrJoin(plain, " || "), ") return 1;"));
    plain.clear();
  };
  for (size_t i = 0; i < conditions.size(); ++i) {
    const auto& [size, reason] = conditions[i];
    std::string broken = Comparison(size, false).text;
    const Size negated = -size;
    if (i + 1 < conditions.size() && conditions[i + 1].size == negated) {
      broken = absl::StrReplaceAll(broken, {{" < ", " != "}, {" > ", " != "}});
      ++i;
    } else if (negated.atom() != nullptr && negated.atom()->kind == Atom::Kind::kMod) {
      broken = Infix(Index(negated), "!=", {"0"}).text;
    }
    if (reason.empty()) {
      plain.push_back(std::move(broken));
      continue;
    }
    flush();
    const std::string comment =
        absl::StrReplaceAll(reason, {{"\n", " "}, {"\r", " "}, {"\\", " "}, {"??", "?"}});
    Line(absl::StrCat("if (", broken, ") return 1;  // ", comment));
  }
  flush();
}

void Printer::Print(std::span<const Stmt> block) {
  for (size_t i = 0; i < block.size(); ++i) {
    const Stmt& stmt = block[i];
    const bool starts = stmt.is(Stmt::Kind::kDeclare) && !stmt.value &&
                        stmt.buffer->shape.empty() &&
                        stmt.buffer->role == Buffer::Role::kAccumulator && i + 1 < block.size() &&
                        block[i + 1].is(Stmt::Kind::kStore) && block[i + 1].buffer == stmt.buffer;
    if (!starts) {
      PrintStmt(stmt);
      continue;
    }
    const std::string value = Value(block[++i].value).text;
    Line(absl::StrCat(Declarator(stmt.buffer), " = ", value, ";"));
  }
}

void Printer::PrintStmt(const Stmt& stmt) {
  switch (stmt.kind) {
    case Stmt::Kind::kDeclare:
      PrintDeclare(stmt);
      break;
    case Stmt::Kind::kStore: {
      const std::string target = Element(stmt.buffer, stmt.indices).text;
      const Expr increment = IncrementOf(stmt);
      Line(absl::StrCat(target, increment ? " += " : " = ",
                        Value(increment ? increment : stmt.value).text, ";"));
      break;
    }
    case Stmt::Kind::kLoop:
      PrintLoop(stmt);
      break;
    case Stmt::Kind::kIf:
      Braces(absl::StrCat("if (", Value(stmt.value).text, ")"), [&] { Print(stmt.body); });
      PrintElse(stmt.otherwise);
      break;
    case Stmt::Kind::kPick:
      Braces("", [&] {
        const std::string index = Value(stmt.value).text;
        const std::string name = AddName("at");
        SpellIndex(stmt.loop.var, {name});
        Line(absl::StrCat("const int64_t ", name, " = ", index, ";"));
        Print(stmt.body);
      });
      break;
    case Stmt::Kind::kBarrier:
    case Stmt::Kind::kCall:
      break;
  }
}

void Printer::PrintElse(const Block& block) {
  if (block.size() == 1 && block[0].is(Stmt::Kind::kIf)) {
    Braces(absl::StrCat("else if (", Value(block[0].value).text, ")"),
           [&] { Print(block[0].body); });
    PrintElse(block[0].otherwise);
  } else if (!block.empty()) {
    Braces("else", [&] { Print(block); });
  }
}

std::string Printer::LoopHead(const Loop& loop) {
  const std::string begin = Index(loop.begin).text;
  const std::string end = Index(loop.end).In(Code::kSum);
  const std::string var = NameIndex(loop);
  return absl::StrCat("for (", IndexType(), " ", var, " = ", begin, "; ", var, " < ", end, "; ",
                      var, "++)");
}

void Printer::PrintLoop(const Stmt& stmt) {
  const NameTable::Scope scope(names_);
  Braces(LoopHead(stmt.loop), [&] { PrintLoopBody(stmt); });
}

std::string Printer::Declarator(const BufferRef& buffer, absl::string_view outer) {
  const std::string name = absl::StrCat(CType(buffer->scalar), " ", NameBuffer(buffer), outer);
  if (buffer->shape.empty()) return name;
  return absl::StrCat(name, "[", std::max<int64_t>(buffer->length().constant_part(), 1), "]");
}

void Printer::PrintDeclare(const Stmt& stmt) {
  if (!stmt.value) return Line(Declarator(stmt.buffer) + ";");
  const std::string value = Value(stmt.value).text;
  Line(absl::StrCat("const ", Declarator(stmt.buffer), " = ", value, ";"));
}

}  // namespace sketchsat::ir
