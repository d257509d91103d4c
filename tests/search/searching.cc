#include "tests/search/searching.h"

#include <fstream>
#include <sstream>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "sketchsat/codegen/codegen.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/interpret/interpreter.h"
#include "sketchsat/interpret/random_arguments.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/sketches/parse.h"

namespace sketchsat {
namespace {

std::string Evaluated(const std::string& trips) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(trips, '/');
  int a = 0;
  int b = 0;
  const bool numbers = absl::SimpleAtoi(parts.first, &a) && absl::SimpleAtoi(parts.second, &b);
  return numbers ? absl::StrCat((a + b - 1) / b) : trips;
}

}  // namespace

std::string Example(const std::string& name) {
  if (name.find(' ') != std::string::npos) return name;
  std::ostringstream text;
  text << std::ifstream("examples/" + name).rdbuf();
  return text.str();
}

absl::StatusOr<Optimized> OptimizeText(const std::string& program,
                                       const std::vector<std::string>& sketches,
                                       const SearchOptions& options) {
  SKETCHSAT_ASSIGN_OR_RETURN(const Program source, LoadProgram({"test.rise", program}));
  std::vector<Source> files;
  files.reserve(sketches.size());
  for (const std::string& text : sketches) {
    files.push_back({absl::StrCat("s", files.size(), ".sketch"), text});
  }
  SKETCHSAT_ASSIGN_OR_RETURN(const Schedule schedule, ParseSchedule(files, source));
  const SearchResult found = Search(source, schedule, options);
  SKETCHSAT_RETURN_IF_ERROR(found.status);
  return Optimized{source, Specialize(found.program, schedule.ParamValues()), found.stages};
}

std::string LoopsIn(const std::string& sketch) {
  std::string spaced;
  for (const absl::string_view line : absl::StrSplit(sketch, '\n')) {
    if (line.rfind("param", 0) == 0 && line.find(':') == line.npos) continue;
    absl::StrAppend(&spaced, line.substr(0, line.find('#')), " ");
  }
  absl::StrReplaceAll({{"{", " { "}, {"}", " } "}, {";", " ; "}}, &spaced);
  const std::vector<std::string> words =
      absl::StrSplit(spaced, absl::ByAnyChar(" :"), absl::SkipEmpty());
  std::string loops;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i].starts_with("map") || words[i].starts_with("reduceSeq")) {
      absl::StrAppend(&loops, words[i], " ", Evaluated(words[i + 1]), ": ");
    } else if (words[i] == "store" || words[i] == "{" || words[i] == "}" || words[i] == ";") {
      absl::StrAppend(&loops, words[i], " ");
    }
  }
  return loops;
}

std::string LoopsOf(const Program& program) {
  const absl::StatusOr<std::string> text = EmitLoops(program);
  return text.ok() ? LoopsIn(*text) : text.status().ToString();
}

absl::Status InterpretsAlike(const Program& source, const Program& result,
                             const std::vector<SizeValues>& sizes) {
  for (const SizeValues& values : sizes) {
    SKETCHSAT_ASSIGN_OR_RETURN(const Arguments arguments,
                               RandomArguments(source.inputs, values, 1, Numbers::kExact));
    SKETCHSAT_ASSIGN_OR_RETURN(const Tensors wanted, Interpret(source.body, arguments));
    SKETCHSAT_ASSIGN_OR_RETURN(const Tensors got, Interpret(result.body, arguments));
    for (size_t i = 0; i < wanted.size(); ++i) {
      for (int64_t at = 0; at < wanted[i].count(); ++at) {
        if (got[i].shape == wanted[i].shape && got[i].Real(at) == wanted[i].Real(at)) continue;
        return absl::InternalError(absl::StrCat("expected ", wanted[i].ToString(), "\nbut got ",
                                                got[i].ToString(), "\nfrom ",
                                                PrintProgram(result)));
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Program> ReadBack(const Program& program) {
  const std::string text = PrintProgram(program);
  SKETCHSAT_ASSIGN_OR_RETURN(Program loaded, LoadProgram({"printed.rise", text}));
  if (loaded.conditions.size() > program.conditions.size()) {
    return absl::InternalError(absl::StrCat("it gained the condition that ",
                                            loaded.conditions.back().reason, ":\n", text));
  }
  return loaded;
}

}  // namespace sketchsat
