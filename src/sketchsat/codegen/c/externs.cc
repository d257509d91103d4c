#include "sketchsat/codegen/c/externs.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "sketchsat/codegen/ir/calls.h"
#include "sketchsat/lang/failure.h"

namespace sketchsat::ir {
namespace {

std::string ForwarderName(const Extern& callee) { return "sketchsat_call_" + callee.name(); }

// The header's text. Compilers object to `#pragma once` outside a header, and to a function that
// is not used.
std::string PastedHeader(const Source& header) {
  std::vector<std::string> lines = absl::StrSplit(header.text, '\n');
  for (std::string& line : lines) {
    const std::string words = absl::StrReplaceAll(line, {{" ", ""}, {"\t", ""}});
    if (words.starts_with("#pragmaonce")) line.erase(0, line.find("once") + 4);
  }
  // Two question marks could start a trigraph.
  const std::string name = absl::StrReplaceAll(absl::CEscape(header.name), {{"?", "\\?"}});
  return absl::StrCat(
      "\n#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wunused-function\"\n",
      "#line 1 \"", name, "\"\n", absl::StrJoin(lines, "\n"),
      "\n\n#line 1 \"after the header\"\n#pragma GCC diagnostic pop\n");
}

// Names that the header is unlikely to have taken.
std::vector<std::string> NumberedArguments(const Signature& signature) {
  std::vector<std::string> names(signature.arguments.size());
  for (size_t i = 0; i < names.size(); ++i) names[i] = absl::StrCat("sketchsat_", i);
  return names;
}

std::string VoidPrototype(const Signature& signature, std::span<const std::string> names) {
  return Prototype(signature, names, "", "void");
}

std::string ForwarderHead(const Extern& callee) {
  Signature signature = SignatureOfExtern(callee);
  signature.name = ForwarderName(callee);
  return "static inline\n" + VoidPrototype(signature, NumberedArguments(signature));
}

std::string ForwardedCall(const Extern& callee) {
  return Parenthesized("  " + callee.name(), NumberedArguments(SignatureOfExtern(callee))) + ";\n";
}

}  // namespace

void PrintCall(const Stmt& call, Printer& printer) {
  std::vector<std::string> arguments;
  for (const Argument& argument : SignatureOfExtern(*call.callee).arguments) {
    const Expr& value = call.value->args[arguments.size()];
    arguments.push_back(argument.by_pointer()
                            ? "&" + printer.Element(value->buffer, value->indices).text
                            : printer.Value(value).text);
  }
  printer.Line(
      absl::StrCat(ForwarderName(*call.callee), "(", absl::StrJoin(arguments, ", "), ");"));
}

absl::StatusOr<ExternTexts> TextsOfExterns(const Function& function) {
  std::vector<ExternRef> callees;
  ForEachStmt(function.body, [&](const Stmt& stmt) {
    if (stmt.callee && !FindExtern(callees, stmt.callee->name())) callees.push_back(stmt.callee);
  });
  ExternTexts texts;
  std::vector<std::string> headers;
  for (const ExternRef& callee : callees) {
    if (callee->name() == function.signature.name) {
      return ErrorAt(callee->place,
                     "the generated function is called " + Quoted(callee->name()) + " too",
                     "give the function another name");
    }
    if (std::ranges::count(headers, callee->header.text) == 0) {
      headers.push_back(callee->header.text);
      texts.definitions += PastedHeader(callee->header);
    }
    absl::StrAppend(&texts.declarations, ForwarderHead(*callee), ";\n\n");
    absl::StrAppend(&texts.definitions, "\n", ForwarderHead(*callee), " {\n",
                    ForwardedCall(*callee), "}\n");
  }
  return texts;
}

std::string PrototypeOfExtern(const Extern& callee) {
  const Signature signature = SignatureOfExtern(callee);
  NameTable table;
  return VoidPrototype(signature, NameArguments(signature, table));
}

std::string CallerOfExtern(const Extern& callee, const Signature& signature) {
  return absl::StrCat("#include <stdbool.h>\n#include <stdint.h>\n", PastedHeader(callee.header),
                      "\n", Prototype(signature, NumberedArguments(signature)), " {\n",
                      ForwardedCall(callee), "  return 0;\n}\n");
}

}  // namespace sketchsat::ir
