#include "sketchsat/codegen/c/vector_helpers.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/codegen/c/guarded_loops.h"
#include "sketchsat/codegen/c/half_texts.h"
#include "sketchsat/codegen/c/vector_texts.h"
#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/cost/any_machine.h"

namespace sketchsat::ir {
namespace {

// Statements that leave in `p` the polynomial in `r` with these coefficients, lowest first.
std::string Horner(const std::vector<double>& coefficients, Scalar scalar) {
  const auto term = [&](size_t i) { return CLiteral(scalar, coefficients[i], 0); };
  size_t i = coefficients.size() - 2;
  std::string text = absl::StrCat("  $V p = r * ", term(i + 1), " + ", term(i), ";");
  while (i-- > 0) absl::StrAppend(&text, "\n  p = p * r + ", term(i), ";");
  return text;
}

// (exp(r) - 1 - r) / r^2.
std::string ExpSeries(Scalar scalar) {
  std::vector<double> coefficients = {0.5};
  for (int n = 3; n <= (scalar == Scalar::kF32 ? 7 : 13); ++n) {
    coefficients.push_back(coefficients.back() / n);
  }
  return Horner(coefficients, scalar);
}

// (2 * atanh(s) - 2 * s) / s^3, in r = s^2.
std::string LogSeries(Scalar scalar) {
  std::vector<double> coefficients;
  for (int n = 3; n <= (scalar == Scalar::kF32 ? 9 : 21); n += 2) coefficients.push_back(2.0 / n);
  return Horner(coefficients, scalar);
}

// Weighted minimax fits: erf(x) / x - 1 in r = x^2 up to x = 1, and from there to where erf(x)
// rounds to 1, erfc(x)^(1/4) in r = x - 1.
std::string ErfSeries(Scalar scalar, bool is_small) {
  if (scalar == Scalar::kF32) {
    return is_small
               ? Horner({0.128379166, -0.376126289, 0.11283619, -0.0268551745, 0.00519084465,
                         -0.00080318359, 7.92413048e-05},
                        scalar)
               : Horner({0.629769504, -0.415485919, 0.00433264393, 0.0507622659, -0.00360352546,
                         -0.00566250505, 0.00145117217, -2.26575921e-05, -1.87154637e-05},
                        scalar);
  }
  return is_small
             ? Horner({0.12837916709551256, -0.37612638903183476, 0.11283791670943444,
                       -0.026866170643060263, 0.005223977605988015, -0.0008548325931335819,
                       0.00012055293795740693, -1.4924718541803717e-05, 1.6447225849761147e-06,
                       -1.6207128498368588e-07, 1.3714787760196741e-08, -7.786948979410523e-10},
                      scalar)
             : Horner({0.6297695139034098,      -0.4154853221616345,     0.004315721726870952,
                       0.05089054942438795,     -0.004030979480812538,   -0.004930829824434216,
                       0.0007767951769952561,   0.000296115296367171,    -7.340360691509578e-05,
                       -9.49998244377787e-06,   3.62228360690782e-06,    2.6765404884657117e-07,
                       -1.4148523364020635e-07, -6.3021872069167785e-09, 1.9064776166918383e-09,
                       2.3963416710362793e-09,  -9.830523248916999e-10,  1.7808465412896062e-10,
                       -1.8034650616178206e-11, 1.0018138872581042e-12,  -2.3994876350343068e-14},
                      scalar);
}

absl::string_view TextOf(absl::string_view operation) {
  constexpr auto kName = &vector_texts::VectorDefinition::name;
  const auto* half = std::ranges::find(vector_texts::kHalfFunctions, operation, kName);
  if (half != std::end(vector_texts::kHalfFunctions)) return half->text;
  return std::ranges::find(vector_texts::kFunctions, operation, kName)->text;
}

}  // namespace

void UseVectorBytes(Helpers& helpers) {
  helpers.Use("VECTOR_BYTES", [] { return std::string(vector_texts::kVectorBytes); });
}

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
    return helpers_.Use(shared->name, [&] { return shared->definition; });
  }
  if (name == "KEEPSCALAR") return UseKeepScalar(helpers_);
  if (name == "AHEAD") return absl::StrCat(kAnyMachine.prefetch_bytes / 2);
  if (name == "BYTES") return absl::StrCat(bytes);
  if (name == "EXPSERIES") return Expand(ExpSeries(scalar), scalar);
  if (name == "LOGSERIES") return Expand(LogSeries(scalar), scalar);
  if (name == "ERFSMALL" || name == "ERFLARGE") {
    return Expand(ErfSeries(scalar, name == "ERFSMALL"), scalar);
  }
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
