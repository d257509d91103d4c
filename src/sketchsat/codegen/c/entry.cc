#include "sketchsat/codegen/c/entry.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/codegen/c/heap.h"
#include "sketchsat/codegen/ir/strides.h"
#include "sketchsat/codegen/print/prototype.h"

namespace sketchsat::ir {
namespace {

// Whether the input is copied at some calls. Even one with an alias is, if the strides differ.
bool MayBeCopied(const Function& function, size_t argument) {
  const Signature& signature = function.signature;
  if (!signature.arguments[argument].in_place) return false;
  const Buffer& input = *function.arguments[argument];
  return input.alias == nullptr || !input.strides.empty() || !input.alias->strides.empty();
}

// The test for those calls.
std::string IsInTheWay(const Function& function, size_t argument, Printer& printer) {
  const BufferRef& input = function.arguments[argument];
  const BufferRef& result = function.arguments[function.signature.ResultFor(argument)];
  std::string same = absl::StrCat(printer.NameOf(input), " == ", printer.NameOf(result));
  if (input->alias == nullptr) return same;
  const std::vector<Size> read = StridesOf(*input);
  const std::vector<Size> written = StridesOf(*result);
  std::vector<std::string> differences;
  differences.reserve(read.size());
  for (size_t d = 0; d < read.size(); ++d) {
    differences.push_back(Infix(printer.Index(read[d]), "!=", printer.Index(written[d])).text);
  }
  const std::string any = absl::StrJoin(differences, " || ");
  return absl::StrCat(same, " && ", read.size() > 1 ? "(" + any + ")" : any);
}

void PrintCopiesAndCall(const Function& function, const std::string& callee, Printer& printer) {
  printer.PrintChecks();
  std::vector<std::string> copies;
  const auto free_copies = [&] {
    for (const std::string& copy : copies) printer.Line(absl::StrCat("free(", copy, ");"));
  };
  for (size_t i = 0; i < function.arguments.size(); ++i) {
    if (!MayBeCopied(function, i)) continue;
    const BufferRef& input = function.arguments[i];
    const BufferRef copy = DenseLike(*input);
    const std::string name = printer.NameBuffer(copy);
    printer.Line(absl::StrCat(CType(copy->scalar), " *", name, " = NULL;"));
    printer.Braces(absl::StrCat("if (", IsInTheWay(function, i, printer), ")"), [&] {
      printer.Line(absl::StrCat(name, " = ", UseNewArray(printer.helpers()), "(",
                                printer.Bytes(*copy).text, ");"));
      printer.Braces(absl::StrCat("if (!", name, ")"), [&] {
        free_copies();
        printer.Line("return 2;");
      });
      printer.Print(CopyArray(input, copy, function.next_var));
      printer.Line(absl::StrCat(printer.NameOf(input), " = ", name, ";"));
      const std::vector<Size> dense = StridesOf(*copy);
      for (size_t d = 0; d < input->strides.size(); ++d) {
        printer.Line(absl::StrCat(printer.Index(input->strides[d]).text, " = ",
                                  printer.Index(dense[d]).text, ";"));
      }
    });
    copies.push_back(name);
  }
  const std::string status = printer.AddName("status");
  printer.Line(absl::StrCat("const int ", status, " = ", callee, "(",
                            absl::StrJoin(printer.argument_names(), ", "), ");"));
  free_copies();
  printer.Line(absl::StrCat("return ", status, ";"));
}

}  // namespace

std::string DefineFunction(const Function& function, const std::string& body, Printer& printer) {
  const std::vector<std::string>& names = printer.argument_names();
  const std::string head = absl::StrCat(Documentation(function.signature, names),
                                        Prototype(function.signature, names, "restrict "), " {\n");
  Signature inner = function.signature;
  bool copies = false;
  for (size_t i = 0; i < names.size(); ++i) {
    copies |= MayBeCopied(function, i);
    inner.arguments[i].in_place = function.arguments[i] && function.arguments[i]->alias != nullptr;
  }
  if (!copies) return absl::StrCat(head, body, "}\n");
  inner.name = printer.AddName(inner.name + "_loops");
  return absl::StrCat("static\n", Prototype(inner, names, "restrict "), " {\n", body, "}\n\n", head,
                      printer.Capture([&] { PrintCopiesAndCall(function, inner.name, printer); }),
                      "}\n");
}

}  // namespace sketchsat::ir
