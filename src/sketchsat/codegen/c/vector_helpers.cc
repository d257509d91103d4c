#include "sketchsat/codegen/c/vector_helpers.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/codegen/c/float_texts.h"
#include "sketchsat/codegen/c/guarded_loops.h"
#include "sketchsat/codegen/c/half_texts.h"
#include "sketchsat/codegen/c/series.h"
#include "sketchsat/codegen/c/vector_texts.h"
#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/cost/any_machine.h"

namespace sketchsat::ir {
namespace {

absl::string_view TextOf(absl::string_view operation) {
  constexpr auto kName = &vector_texts::VectorDefinition::name;
  const auto* half = std::ranges::find(vector_texts::kHalfFunctions, operation, kName);
  if (half != std::end(vector_texts::kHalfFunctions)) return half->text;
  const auto* real = std::ranges::find(vector_texts::kFloatFunctions, operation, kName);
  if (real != std::end(vector_texts::kFloatFunctions)) return real->text;
  return std::ranges::find(vector_texts::kFunctions, operation, kName)->text;
}

}  // namespace

void UseVectorBytes(Helpers& helpers) { helpers.Use("VECTOR_BYTES", vector_texts::kVectorBytes); }

std::string VectorHelpers::Lanes() {
  const std::string name = absl::StrCat("LANES", most_);
  return helpers_.Use(name, [&] {
    const int bytes = most_ * widest_;
    if (bytes <= kAnyMachine.narrowest_vector_bytes())
      return absl::StrCat("#define ", name, " ", most_);
    UseVectorBytes(helpers_);
    return absl::StrCat("#define ", name, " (VECTOR_BYTES < ", bytes, " ? VECTOR_BYTES / ", widest_,
                        " : ", most_, ")");
  });
}

std::string VectorHelpers::Type(absl::string_view name, absl::string_view element, int bytes) {
  const std::string type = absl::StrCat(name, "v", most_);
  return helpers_.Use(type, [&] {
    return absl::StrCat("typedef ", element, " ", type, " __attribute__((vector_size(", bytes,
                        " * ", Lanes(), "), aligned(", bytes, ")));");
  });
}

std::string VectorHelpers::Placeholder(absl::string_view name, Scalar scalar) {
  const int bytes = ScalarBytes(scalar);
  if (name == "T") return std::string(CType(scalar));
  if (name == "V") return Type(scalar);
  if (name == "M") return Type(SignedOfSize(bytes));
  if (name == "U")
    return Type(absl::StrCat("u", 8 * bytes), Placeholder("UNSIGNED", scalar), bytes);
  if (name == "UNSIGNED") return absl::StrCat("uint", 8 * bytes, "_t");
  if (name == "INLINE") return "static inline __attribute__((always_inline))";
  if (name == "POSITIONS") return Type(Scalar::kI32);
  if (name == "L") return Lanes();
  if (name == "SIGNED") return std::string(CType(SignedOfSize(bytes)));
  const auto* shared =
      std::ranges::find(vector_texts::kShared, name, &vector_texts::Shared::placeholder);
  if (shared != std::end(vector_texts::kShared)) {
    return helpers_.Use(shared->name, shared->definition);
  }
  if (name == "KEEPSCALAR") return UseKeepScalar(helpers_);
  if (name == "AHEAD") return absl::StrCat(kAnyMachine.prefetch_bytes / 2);
  if (name == "BYTES") return absl::StrCat(bytes);
  if (const std::optional<std::string> series = Series(name, scalar))
    return Expand(*series, scalar);
  if (name == "HALVES") return Type(Scalar::kU16);
  if (name == "FROMHALVES") return Resize(Scalar::kU16, Scalar::kU32);
  if (name == "TOHALVES") return Resize(Scalar::kU32, Scalar::kU16);
  const vector_texts::Constant& constant =
      *std::ranges::find(vector_texts::kConstants, name, &vector_texts::Constant::name);
  return std::string(scalar == Scalar::kF32 ? constant.f32 : constant.f64);
}

std::string VectorHelpers::Expand(absl::string_view text, Scalar scalar) {
  std::string result;
  for (size_t at = text.find_first_of("$@"); at != absl::string_view::npos;
       at = text.find_first_of("$@")) {
    size_t end = at + 1;
    while (end < text.size() && (absl::ascii_isalnum(text[end]) || text[end] == '_')) ++end;
    const absl::string_view name = text.substr(at + 1, end - at - 1);
    absl::StrAppend(&result, text.substr(0, at),
                    text[at] == '@' ? Function(name, scalar) : Placeholder(name, scalar));
    text.remove_prefix(end);
  }
  return absl::StrCat(result, text);
}

std::string VectorHelpers::Function(absl::string_view operation, Scalar scalar) {
  const std::string name = absl::StrCat(operation, "_", Type(scalar));
  return helpers_.Use(name, [&] {
    return Expand(absl::StrReplaceAll(TextOf(operation), {{"$N(", name + "("}}), scalar);
  });
}

Code VectorHelpers::Convert(const Code& x, Scalar from, Scalar to) {
  if (from == to) return x;
  if (IsHalf(from)) return Call(Function(ShortName(from) + "_to", Scalar::kF32), {x.text});
  if (IsHalf(to)) {
    const Code exact = from == Scalar::kF64 ? Call(Function("sticky", from), {x.text}) : x;
    return Call(Function(ShortName(to) + "_of", Scalar::kF32),
                {Convert(exact, from, Scalar::kF32).text});
  }
  if (IsFloat(from) && !IsFloat(to)) {
    const Scalar wide = ScalarBytes(to) < 4 ? Scalar::kI32 : to;
    return Convert(Call(Saturate(from, to, wide), {x.text}), wide, to);
  }
  if (IsFloat(to) && ScalarBytes(from) < 4) {
    return Convert(Convert(x, from, Scalar::kI32), Scalar::kI32, to);
  }
  if (!IsFloat(to) && ScalarBytes(from) != ScalarBytes(to)) return Call(Resize(from, to), {x.text});
  return Call("__builtin_convertvector", {x.text, Type(to)});
}

std::string VectorHelpers::Resize(Scalar from, Scalar to) {
  const std::string name = absl::StrCat(ShortName(from), "_to_", Type(to));
  return helpers_.Use(name, [&] {
    const bool widens = ScalarBytes(from) < ScalarBytes(to);
    Code steps{"x"};
    for (int bytes = ScalarBytes(from); bytes != ScalarBytes(to);) {
      bytes = widens ? bytes * 2 : bytes / 2;
      const Scalar next = bytes == ScalarBytes(to) ? to : SignedOfSize(bytes);
      steps = Call("__builtin_convertvector", {steps.text, Type(next)});
    }
    const auto letter = [](Scalar x) { return std::string(1, ".bw.d...q"[ScalarBytes(x)]); };
    const absl::string_view extension = !widens ? "" : IsSigned(from) ? "sx" : "zx";
    const std::string instruction = absl::StrCat("vpmov", extension, letter(from), letter(to));
    const std::string narrow = absl::StrCat(ScalarBytes(widens ? from : to));
    return Expand(absl::StrReplaceAll(vector_texts::kResize, {{"$N(", name + "("},
                                                              {"$TO", Type(to)},
                                                              {"$NEEDS", widens ? "1" : "2"},
                                                              {"$NARROW", narrow},
                                                              {"$INSTRUCTION", instruction},
                                                              {"$STEPS", steps.text}}),
                  from);
  });
}

std::string VectorHelpers::Saturate(Scalar from, Scalar to, Scalar held) {
  const std::string name = absl::StrCat(ShortName(from), "_to_", Type(to));
  return helpers_.Use(name, [&] {
    const Range range = RangeOf(to, from);
    return Expand(absl::StrReplaceAll(vector_texts::kSaturate, {{"$N", name},
                                                                {"$TO", Type(held)},
                                                                {"$LOW", range.low},
                                                                {"$HIGH", range.high},
                                                                {"$LEAST", range.least},
                                                                {"$GREATEST", range.greatest}}),
                  from);
  });
}

}  // namespace sketchsat::ir
