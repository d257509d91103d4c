#include "sketchsat/interpret/value.h"

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/lang/leaves.h"

namespace sketchsat::interpret {

Value Pair(Value first, Value second) {
  const bool is_cheap = first.is_cheap() && second.is_cheap();
  return Lazy(2, is_cheap, [first = std::move(first), second = std::move(second)](int64_t i) {
    return i == 0 ? first : second;
  });
}

Value Cached(Value value) {
  if (value.is_cheap()) return value;
  const int64_t length = value.length();
  using Parts = absl::flat_hash_map<int64_t, Value>;
  return View(length, [value = std::move(value), parts = Parts()](int64_t i) mutable {
    if (const auto known = parts.find(i); known != parts.end()) return known->second;
    Value part = Cached(value[i]);
    parts.emplace(i, part);
    return part;
  });
}

Value Forced(const Value& value) {
  if (!value.compound) return value;
  std::vector<Value> parts;
  parts.reserve(value.length());
  for (int64_t i = 0; i < value.length(); ++i) parts.push_back(Forced(value[i]));
  return View(value.length(), [parts = std::move(parts)](int64_t i) { return parts[i]; });
}

int64_t Length(const Type& type) { return type.length().constant_part(); }

Value Zero(const Type& type) {
  if (type.is_pair()) return Pair(Zero(type.first()), Zero(type.second()));
  if (!type.is_array()) return {};
  return View(Length(type), [zero = Zero(type.element())](int64_t) { return zero; });
}

Value Load(const Type& type, const Tensor* tensors, int64_t at) {
  if (type.is_array()) {
    return View(Length(type), [&element = type.element(), tensors, first = at * Length(type)](
                                  int64_t i) { return Load(element, tensors, first + i); });
  }
  if (type.is_pair()) {
    return Pair(Load(type.first(), tensors, at),
                Load(type.second(), tensors + CountLeaves(type.first()), at));
  }
  if (IsFloat(type.scalar())) return {{.real = tensors->Real(at)}};
  return {{.integer = tensors->Integer(at)}};
}

void Store(const Value& value, const Type& type, Tensor* tensors, int64_t at) {
  if (type.is_array()) {
    // An empty array may have any number of rows.
    if (CountLeaves(type) == 1 && tensors->bytes.empty()) return;
    const int64_t length = Length(type);
    for (int64_t i = 0; i < length; ++i) Store(value[i], type.element(), tensors, at * length + i);
  } else if (type.is_pair()) {
    Store(value[0], type.first(), tensors, at);
    Store(value[1], type.second(), tensors + CountLeaves(type.first()), at);
  } else if (IsFloat(type.scalar())) {
    tensors->SetReal(at, value.number.real);
  } else {
    tensors->SetInteger(at, value.number.integer);
  }
}

}  // namespace sketchsat::interpret
