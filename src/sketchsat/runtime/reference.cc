#include "sketchsat/runtime/reference.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "sketchsat/codegen/signature.h"
#include "sketchsat/interpret/random_arguments.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/runtime/work.h"

namespace sketchsat {
namespace {

// About a second of the interpreter.
constexpr double kStepBudget = 2e7;
constexpr double kFewestSamples = 32;
constexpr double kMostSamples = 4096;

constexpr double kF32Tolerance = 1e-4;
constexpr double kF64Tolerance = 1e-10;
// How many times the reference's own rounding error a result may be off by.
constexpr double kNoiseFactor = 8;

// Up to `wanted` places in an array. Half of all coordinates are at or near an end of their
// dimension, where partial tiles and borders go wrong.
std::vector<int64_t> Sample(const std::vector<int64_t>& shape, int64_t count, int64_t wanted) {
  std::vector<int64_t> all(count <= wanted ? count : 0);
  std::iota(all.begin(), all.end(), 0);
  if (count <= wanted) return all;
  std::set<int64_t> places = {0, count - 1};
  std::mt19937_64 random(count);
  while (std::ssize(places) < wanted) {
    int64_t place = 0;
    for (const int64_t length : shape) {
      const uint64_t where = random() % 4;
      const int64_t range = where < 2 ? std::min(length, int64_t{1} << random() % 6) : length;
      const auto offset = static_cast<int64_t>(random() % range);
      place = place * length + (where == 0 ? length - 1 - offset : offset);
    }
    places.insert(place);
  }
  return {places.begin(), places.end()};
}

Type Widen(const Type& type) {
  switch (type.kind()) {
    case Type::Kind::kArray:
      return Type::Array(type.length(), Widen(type.element()));
    case Type::Kind::kPair:
      return Type::Pair(Widen(type.first()), Widen(type.second()));
    case Type::Kind::kFunction:
      return Type::Function(Widen(type.argument()), Widen(type.result()));
    default:
      return IsFloat(type.scalar()) ? Scalar::kF64 : type;
  }
}

Term Widen(const Term& term) {
  Head head = static_cast<const Head&>(*term);
  head.type = Widen(head.type);
  std::vector<Term> args = term->args;
  for (Term& arg : args) arg = Widen(arg);
  return MakeTerm(std::move(head), std::move(args));
}

Tensor Widen(const Tensor& tensor) {
  if (!IsFloat(tensor.scalar)) return tensor;
  Tensor wide{Scalar::kF64, tensor.shape, std::vector<std::byte>(sizeof(double) * tensor.count())};
  for (int64_t i = 0; i < tensor.count(); ++i) wide.SetReal(i, tensor.Real(i));
  return wide;
}

// The magnitude that this share of the finite, nonzero `value(i)` stay below.
double Quantile(int64_t count, double share, absl::FunctionRef<double(int64_t)> value) {
  std::vector<double> sizes;
  for (int64_t i = 0; i < count; ++i) {
    if (const double size = std::abs(value(i)); std::isfinite(size) && size > 0) {
      sizes.push_back(size);
    }
  }
  if (sizes.empty()) return 0;
  const auto rank = static_cast<ptrdiff_t>(share * static_cast<double>(sizes.size() - 1));
  std::nth_element(sizes.begin(), sizes.begin() + rank, sizes.end());
  return sizes[rank];
}

bool Within(double got, double want, double bound) {
  if (!std::isfinite(want)) return got == want || (std::isnan(got) && std::isnan(want));
  return std::abs(got - want) <= bound;
}

std::string Subscripts(const std::vector<int64_t>& shape, int64_t place) {
  std::string text;
  for (size_t axis = shape.size(); axis-- > 0; place /= shape[axis]) {
    text.insert(0, absl::StrCat("[", place % shape[axis], "]"));
  }
  return text;
}

std::string Show(const Tensor& tensor, int64_t at) {
  if (tensor.scalar == Scalar::kU64) return absl::StrCat(static_cast<uint64_t>(tensor.Integer(at)));
  if (!IsFloat(tensor.scalar)) return absl::StrCat(tensor.Integer(at));
  return absl::StrFormat("%.*g", tensor.scalar == Scalar::kF64 ? 17 : 9, tensor.Real(at));
}

// Compares `got` at `places` with `want`, and `wide` if there is one. Returns the indices into
// `places` that disagree.
std::vector<int64_t> Compare(const Tensor& got, const std::vector<int64_t>& places,
                             const Tensor& want, const Tensor* wide, Agreement& agreement) {
  std::vector<int64_t> wrong;
  const int64_t count = want.count();
  if (!IsFloat(want.scalar)) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t value = got.Integer(places[i]);
      if (value != want.Integer(i) && (wide == nullptr || value != wide->Integer(i))) {
        wrong.push_back(i);
      }
    }
    return wrong;
  }
  const double tolerance = want.scalar == Scalar::kF64 ? kF64Tolerance : kF32Tolerance;
  const double typical = Quantile(count, 0.5, [&](int64_t i) { return want.Real(i); });
  const auto rounding = [&](int64_t i) { return want.Real(i) - wide->Real(i); };
  const double noise = wide == nullptr ? 0 : Quantile(count, 0.5, rounding);
  for (int64_t i = 0; i < count; ++i) {
    const double value = got.Real(places[i]);
    const double scale = std::abs(want.Real(i)) + typical;
    bool agrees = Within(value, want.Real(i), tolerance * scale);
    if (!agrees && wide != nullptr) {
      const double own = std::isfinite(rounding(i)) ? std::abs(rounding(i)) : 0;
      agrees = Within(value, wide->Real(i),
                      tolerance * (std::abs(wide->Real(i)) + typical) + own + kNoiseFactor * noise);
    }
    if (!agrees) wrong.push_back(i);
    if (!std::isfinite(want.Real(i))) {
      ++agreement.not_finite;
    } else if (scale > 0) {
      const double error = std::abs(value - want.Real(i)) / scale;
      agreement.largest_error = std::max(agreement.largest_error, error);
    }
  }
  return wrong;
}

}  // namespace

absl::StatusOr<Arguments> RandomInputs(const Program& program, const SizeValues& sizes,
                                       uint64_t seed) {
  SKETCHSAT_ASSIGN_OR_RETURN(Arguments arguments, RandomArguments(program.inputs, sizes, seed));
  const bool needs_positive = Any(program.body, [](const Node& node) {
    return node.op == Op::kSqrt || node.op == Op::kLog || node.op == Op::kPow;
  });
  if (!needs_positive) return arguments;
  for (auto& [name, tensors] : arguments.data) {
    for (Tensor& tensor : tensors) {
      if (!IsFloat(tensor.scalar)) continue;
      for (int64_t i = 0; i < tensor.count(); ++i) tensor.SetReal(i, (1 - tensor.Real(i)) / 2);
    }
  }
  return arguments;
}

absl::StatusOr<Reference> Reference::Compute(const Program& program, const Arguments& arguments) {
  const double steps = CountWork(program, arguments.sizes).steps;
  Reference reference(program.body, arguments);
  for (const Leaf& leaf : Leaves(program.body->type)) {
    std::vector<int64_t> shape;
    int64_t count = 1;
    for (const Size& size : leaf.shape) {
      shape.push_back(ValueOf(size, arguments.sizes).value_or(-1));
      if (shape.back() < 0 || __builtin_mul_overflow(count, shape.back(), &count)) {
        return absl::InvalidArgumentError("the result has no shape at these sizes");
      }
    }
    const double affordable = static_cast<double>(count) * kStepBudget / steps;
    const int64_t wanted =
        steps <= kStepBudget
            ? count
            : static_cast<int64_t>(std::clamp(affordable, kFewestSamples, kMostSamples));
    reference.sampled_ |= wanted < count;
    reference.elements_.push_back(Sample(shape, count, wanted));
  }
  SKETCHSAT_ASSIGN_OR_RETURN(reference.values_, reference.Evaluate(program.body, arguments));
  return reference;
}

absl::StatusOr<Tensors> Reference::Evaluate(const Term& term, const Arguments& arguments) const {
  if (!sampled_) return Interpret(term, arguments);
  std::vector<Element> elements;
  Tensors values;
  for (const Leaf& leaf : Leaves(term->type)) {
    const auto tensor = static_cast<int>(values.size());
    for (const int64_t at : elements_[tensor]) elements.push_back({tensor, at});
    values.push_back({leaf.scalar, {std::ssize(elements_[tensor])}, {}});
  }
  SKETCHSAT_ASSIGN_OR_RETURN(const Tensors scalars, InterpretElements(term, arguments, elements));
  for (size_t i = 0; i < elements.size(); ++i) {
    std::vector<std::byte>& bytes = values[elements[i].tensor].bytes;
    bytes.insert(bytes.end(), scalars[i].bytes.begin(), scalars[i].bytes.end());
  }
  return values;
}

absl::Status Reference::EvaluateWide() {
  Arguments wide{.sizes = arguments_->sizes, .data = {}, .functions = arguments_->functions};
  for (const auto& [name, tensors] : arguments_->data) {
    for (const Tensor& tensor : tensors) wide.data[name].push_back(Widen(tensor));
  }
  SKETCHSAT_ASSIGN_OR_RETURN(wide_, Evaluate(Widen(body_), wide));
  return absl::OkStatus();
}

absl::StatusOr<Agreement> Reference::Check(const Tensors& results) {
  if (results.size() != values_.size()) {
    return absl::FailedPreconditionError("the check failed: the result has another type");
  }
  Agreement agreement;
  for (size_t t = 0; t < results.size(); ++t) {
    const std::vector<int64_t>& places = elements_[t];
    if (results[t].scalar != values_[t].scalar ||
        (!places.empty() && places.back() + 1 != results[t].count())) {
      return absl::FailedPreconditionError("the check failed: the result has another type");
    }
    const Tensor* wide = wide_.empty() ? nullptr : &wide_[t];
    const std::vector<int64_t> wrong = Compare(results[t], places, values_[t], wide, agreement);
    if (!wrong.empty() && wide == nullptr) {
      SKETCHSAT_RETURN_IF_ERROR(EvaluateWide());
      return Check(results);
    }
    if (!wrong.empty()) {
      const int64_t place = places[wrong[0]];
      return absl::FailedPreconditionError(
          absl::StrCat("the check failed: out", results.size() > 1 ? absl::StrCat(t) : "",
                       Subscripts(results[t].shape, place), " is ", Show(results[t], place),
                       ", but the interpreter gives ", Show(values_[t], wrong[0]), " (",
                       wrong.size(), " of the ", places.size(), " elements compared differ)"));
    }
    agreement.compared += std::ssize(places);
    agreement.total += results[t].count();
  }
  return agreement;
}

}  // namespace sketchsat
