#include "sketchsat/codegen/c/series.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/print/helpers.h"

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

// The same, two terms at a time, which halves the wait for it. The count must be even.
std::string ByPairs(const std::vector<double>& coefficients, Scalar scalar) {
  const auto pair = [&](size_t i) {
    return absl::StrCat("(r * ", CLiteral(scalar, coefficients[i + 1], 0), " + ",
                        CLiteral(scalar, coefficients[i], 0), ")");
  };
  size_t i = coefficients.size() - 2;
  std::string text = absl::StrCat("  $V p = ", pair(i), ";");
  for (; i > 0; i -= 2) absl::StrAppend(&text, "\n  p = p * (r * r) + ", pair(i - 2), ";");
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

// The next four are minimax fits too, weighted for the relative error of the whole function.
// (sin(x) - x) / x^3 in r = x^2, up to a little past x = pi / 4.
std::string SinSeries(Scalar scalar) {
  if (scalar == Scalar::kF32) return Horner({-0.166666493, 0.00833184645, -0.000194749577}, scalar);
  return Horner({-0.1666666666666663, 0.008333333333321894, -0.00019841269829428069,
                 2.7557313569131083e-06, -2.5050739962944367e-08, 1.5895793025488864e-10},
                scalar);
}

// (cos(x) - 1) / x^2, likewise.
std::string CosSeries(Scalar scalar) {
  if (scalar == Scalar::kF32)
    return Horner({-0.5, 0.0416666344, -0.00138868112, 2.43795712e-05}, scalar);
  return Horner({-0.5, 0.04166666666666659, -0.0013888888888872323, 2.480158728844232e-05,
                 -2.755731407124193e-07, 2.0875687203906085e-09, -1.135787282236636e-11},
                scalar);
}

// (2 * atanh(s) - 2 * s - 2 / 3 * s^3) / s^5 in r = s^2, up to s = 3 - sqrt(8).
std::string LogTail(Scalar scalar) {
  if (scalar == Scalar::kF32) return Horner({0.400001526, 0.285470963, 0.234194025}, scalar);
  return Horner({0.40000000000002267, 0.2857142857009468, 0.22222222520746035, 0.18181784298652345,
                 0.15386760344113504, 0.132567505094687, 0.1319692841424931},
                scalar);
}

// As ExpSeries, up to |r| = 0.44 for an f32 and log(2) / 2 for an f64.
std::string PowSeries(Scalar scalar) {
  if (scalar == Scalar::kF32)
    return ByPairs({0.5, 0.166666627, 0.0416661315, 0.00833390839, 0.00139637105, 0.000196952373},
                   scalar);
  return ByPairs(
      {0.5000000000000011, 0.16666666666666438, 0.04166666666652674, 0.008333333333477612,
       0.0013888888944418461, 0.00019841269543421523, 2.4801492367113598e-05,
       2.7557553427461373e-06, 2.7630486006004977e-07, 2.501045480117706e-08},
      scalar);
}

}  // namespace

std::optional<std::string> Series(absl::string_view placeholder, Scalar scalar) {
  if (placeholder == "EXPSERIES") return ExpSeries(scalar);
  if (placeholder == "LOGSERIES") return LogSeries(scalar);
  if (placeholder == "LOGTAIL") return LogTail(scalar);
  if (placeholder == "ERFSMALL") return ErfSeries(scalar, /*is_small=*/true);
  if (placeholder == "ERFLARGE") return ErfSeries(scalar, /*is_small=*/false);
  if (placeholder == "SINSERIES") return SinSeries(scalar);
  if (placeholder == "COSSERIES") return CosSeries(scalar);
  if (placeholder == "POWSERIES") return PowSeries(scalar);
  return std::nullopt;
}

}  // namespace sketchsat::ir
