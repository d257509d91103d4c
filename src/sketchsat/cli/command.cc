#include "sketchsat/cli/command.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/failure.h"

namespace sketchsat::cli {
namespace {

bool IsPositional(const Flag& flag) { return !flag.name.starts_with('-'); }

// CLI11's check, with a complaint in our words.
CLI::Validator Expecting(const std::string& expected, const CLI::Validator& check) {
  const auto complain = [=](std::string& word) {
    return check(word).empty() ? "" : "it takes " + expected + ", not '" + word + "'";
  };
  return {complain, ""};
}

// CLI11 would read 010 as octal.
std::string WithoutLeadingZeros(std::string word) {
  while (word.size() > 1 && word[0] == '0') word.erase(0, 1);
  return word;
}

// Tells CLI11 of a flag that sets a variable of each type.
struct Declarer {
  CLI::App& app;
  const Flag& flag;

  CLI::Option* operator()(bool* target) const {
    return app.add_flag_callback(flag.name, [=] { *target = true; })->disable_flag_override();
  }
  CLI::Option* operator()(std::vector<std::string>* target) const {
    return app.add_option(flag.name, *target)->allow_extra_args(IsPositional(flag));
  }
  CLI::Option* operator()(std::string* target) const {
    CLI::Option* option = app.add_option(flag.name, *target);
    if (!IsPositional(flag)) option->take_last();
    if (flag.choices.empty()) {
      return option->check(
          [](const std::string& word) { return word.empty() ? "it takes a value" : ""; });
    }
    return option->check(
        Expecting("one of " + absl::StrJoin(flag.choices, ", "), CLI::IsMember(flag.choices)));
  }
  CLI::Option* operator()(std::optional<int64_t>* target) const {
    return app.add_option_function<int64_t>(flag.name, [=](int64_t value) { *target = value; })
        ->take_last()
        ->transform(WithoutLeadingZeros)
        ->check(Expecting(absl::StrCat("a whole number of at least ", flag.minimum),
                          CLI::Range(flag.minimum, INT64_MAX)));
  }
  CLI::Option* operator()(std::optional<double>* target) const {
    const auto set = [target, name = flag.name](double value) {
      if (std::isnan(value)) throw CLI::ValidationError(name, "it takes a number, not NaN");
      *target = value;
    };
    return app.add_option_function<double>(flag.name, set)
        ->take_last()
        ->check(Expecting(absl::StrCat("a number of at least ", flag.minimum),
                          CLI::Range(static_cast<double>(flag.minimum), DBL_MAX)));
  }
};

void Declare(CLI::App& app, const Flag& flag) {
  std::visit(Declarer{app, flag}, flag.target)
      ->description(flag.help)
      ->required(flag.required)
      ->type_name(flag.choices.empty() ? flag.value : absl::StrJoin(flag.choices, "|"));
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
  app.get_formatter()->label("REQUIRED", "");
  const std::vector<Flag> flags = command.Flags();
  for (const Flag& flag : flags) Declare(app, flag);

  std::ranges::reverse(arguments);  // the order that CLI11 wants
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    // As a footer, newer versions of CLI11 would break the examples' lines.
    return absl::StrCat(absl::StripTrailingAsciiWhitespace(app.help()), "\n\n", command.Examples(),
                        "\n");
  } catch (const CLI::ExtrasError& error) {
    return misuse(error.what() + Guess(app.remaining(), flags));
  } catch (const CLI::Error& error) {
    return misuse(error.what());
  }
  return std::nullopt;
}

}  // namespace sketchsat::cli
