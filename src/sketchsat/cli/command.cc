#include "sketchsat/cli/command.h"

#include <algorithm>
#include <cmath>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/failure.h"

namespace sketchsat::cli {
namespace {

bool IsPositional(const Flag& flag) { return !flag.name.starts_with('-'); }
bool IsList(const Flag& flag) {
  return std::holds_alternative<std::vector<std::string>*>(flag.target);
}

// Converts what was typed for a flag and stores it. Returns what was expected instead, or nothing.
struct Setter {
  const Flag& flag;
  const std::vector<std::string>& words;

  std::string operator()(bool* target) const {
    *target = true;
    return "";
  }
  std::string operator()(std::vector<std::string>* target) const {
    *target = words;
    return "";
  }
  std::string operator()(std::string* target) const {
    *target = words.back();
    if (flag.choices.empty()) return target->empty() ? "a value" : "";
    if (std::ranges::count(flag.choices, *target) > 0) return "";
    return "one of " + absl::StrJoin(flag.choices, ", ");
  }
  std::string operator()(std::optional<int64_t>* target) const {
    if (absl::SimpleAtoi(words.back(), &target->emplace()) && **target >= flag.minimum) return "";
    return absl::StrCat("a whole number of at least ", flag.minimum);
  }
  std::string operator()(std::optional<double>* target) const {
    if (absl::SimpleAtod(words.back(), &target->emplace()) && std::isfinite(**target) &&
        **target >= static_cast<double>(flag.minimum)) {
      return "";
    }
    return absl::StrCat("a number of at least ", flag.minimum);
  }
};

CLI::Option* Declare(CLI::App& app, const Flag& flag) {
  if (std::holds_alternative<bool*>(flag.target)) {
    return app.add_flag(flag.name)->description(flag.help)->disable_flag_override();
  }
  CLI::Option* option = app.add_option(flag.name)->description(flag.help)->required(flag.required);
  option->type_name(flag.choices.empty() ? flag.value : absl::StrJoin(flag.choices, "|"));
  if (IsList(flag) && IsPositional(flag)) option->expected(-1)->allow_extra_args();
  if (IsList(flag)) option->take_all();
  if (!IsList(flag) && !IsPositional(flag)) option->take_last();
  return option;
}

// "; did you mean '--emit'?", if one of the words is near a flag.
std::string Guess(const std::vector<std::string>& words, const std::vector<Flag>& flags) {
  std::vector<std::string_view> names;
  for (const Flag& flag : flags) {
    if (!IsPositional(flag))
      names.push_back(std::string_view(flag.name).substr(flag.name.find(',') + 1));
  }
  for (const std::string& word : words) {
    const std::string guess = DidYouMean(word.substr(0, word.find('=')), names);
    if (!guess.empty()) return "; " + guess;
  }
  return "";
}

}  // namespace

absl::StatusOr<std::optional<std::string>> ParseFlags(Command& command, const std::string& name,
                                                      const std::string& summary,
                                                      std::vector<std::string> arguments) {
  const auto misuse = [&](const std::string& message) {
    return absl::InvalidArgumentError(
        absl::StrCat(message, "\n`sketchsat ", name, " --help` lists the arguments."));
  };
  CLI::App app(summary, "sketchsat " + name);
  app.footer(command.Examples());
  app.get_formatter()->label("REQUIRED", "");
  const std::vector<Flag> flags = command.Flags();
  std::vector<const CLI::Option*> options;
  options.reserve(flags.size());
  for (const Flag& flag : flags) options.push_back(Declare(app, flag));

  std::ranges::reverse(arguments);  // the order that CLI11 wants
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::ExtrasError& error) {
    return misuse(error.what() + Guess(app.remaining(), flags));
  } catch (const CLI::Error& error) {
    return misuse(error.what());
  }
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::vector<std::string>& words = options[i]->results();
    if (words.empty()) continue;
    const std::string expected = std::visit(Setter{flags[i], words}, flags[i].target);
    if (!expected.empty()) {
      return misuse(
          absl::StrCat(options[i]->get_name(), " takes ", expected, ", not '", words.back(), "'"));
    }
  }
  return std::nullopt;
}

}  // namespace sketchsat::cli
