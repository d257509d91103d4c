#include "sketchsat/c/job.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "sketchsat/api/format_names.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::c {
namespace {

// An option and its value, to be read into a field.
struct Setting {
  const std::string& option;
  const std::string& value;

  absl::Status Require(bool holds, const std::string& wanted) const {
    if (holds) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("the option '", option, "' takes ", wanted, ", not '", value, "'"));
  }

  template <typename Field>
  absl::Status Count(Field& field, size_t unit = 1) const {
    int count = 0;
    const bool read = absl::SimpleAtoi(value, &count) && count > 0;
    field = count * unit;
    return Require(read, "a positive whole number");
  }

  absl::Status Values(SizeValues& values) const {
    for (const absl::string_view item : absl::StrSplit(value, ',')) {
      const std::pair<std::string, std::string> sides =
          absl::StrSplit(item, absl::MaxSplits('=', 1));
      int64_t& number = values[std::string(absl::StripAsciiWhitespace(sides.first))];
      SKETCHSAT_RETURN_IF_ERROR(Require(absl::SimpleAtoi(sides.second, &number) && number >= 0,
                                        "a name and a whole number, as in n=64"));
    }
    return absl::OkStatus();
  }
};

}  // namespace

absl::Status Job::Set(const std::string& option, const std::string& value) {
  const Setting setting{option, value};
  egraph::Limits& limits = options.limits;
  if (option == "param") return setting.Values(options.params);
  if (option == "size") return setting.Values(emit.sizes);
  if (option == "estimate") return setting.Values(options.estimates);
  if (option == "cores") return setting.Count(options.cores);
  if (option == "threads") return setting.Count(options.threads);
  if (option == "node-limit") return setting.Count(limits.nodes);
  if (option == "memory-limit") return setting.Count(limits.memory_bytes, size_t{1} << 20);
  if (option == "time-limit") {
    return setting.Require(absl::SimpleAtod(value, &limits.seconds) && limits.seconds >= 0,
                           "a number of seconds");
  }
  if (option == "auto") {
    return setting.Require(absl::SimpleAtob(value, &options.choose_loops), "true or false");
  }
  if (option == "emit") {
    const auto found = std::ranges::find(kFormatNames, value);
    format = static_cast<Format>(found - kFormatNames.begin());
    if (!has_target) options.gpu = GpuNamed(value);
    return setting.Require(found != kFormatNames.end(),
                           "one of " + absl::StrJoin(kFormatNames, ", "));
  }
  if (option == "target") {
    has_target = true;
    options.gpu = GpuNamed(value);
    return setting.Require(
        value == "c" || value == "opencl" || value == "cuda" || value == "cuda-cpu",
        "one of c, opencl, cuda, cuda-cpu");
  }
  if (option == "machine") {
    const bool is_json = value.find('{') != std::string::npos;
    SKETCHSAT_ASSIGN_OR_RETURN(options.machine,
                               is_json ? ParseMachine({option, value}) : MachineNamed(value));
  } else if (option == "strided" || option == "in-place") {
    for (const absl::string_view name : absl::StrSplit(value, ',')) {
      (option == "strided" ? emit.strided : emit.in_place)
          .emplace_back(absl::StripAsciiWhitespace(name));
    }
  } else if (option == "entry" || option == "name") {
    (option == "entry" ? entry : emit.name) = value;
  } else {
    return absl::InvalidArgumentError("there is no option '" + option + "'");
  }
  return absl::OkStatus();
}

}  // namespace sketchsat::c
