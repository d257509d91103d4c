#include "sketchsat/interpret/value.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/lang/leaves.h"

namespace sketchsat::interpret {
namespace {

// A forced array, as a shallow tree, so that an updated one shares all but one path with the old.
class Tree final : public Compound {
 public:
  // Of the elements from `first` on.
  Tree(const Value& array, int64_t first, int64_t length) : Compound(length, true) {
    while (share_ * kBranches < length) share_ *= kBranches;
    for (int64_t i = 0; i < length; i += share_) {
      parts_.push_back(share_ == 1 ? Forced(array[first + i])
                                   : Value{.compound = std::make_shared<Tree>(
                                               array, first + i, std::min(share_, length - i))});
    }
  }

  Tree(const Tree& old, int64_t length, int64_t i, const Value& element)
      : Compound(length, true), share_(old.share_), parts_(old.parts_) {
    Value& part = parts_[i / share_];
    part = share_ == 1 ? Forced(element) : Updated(part, i % share_, element);
  }

  Value At(int64_t i) override { return share_ == 1 ? parts_[i] : parts_[i / share_][i % share_]; }
  bool is_forced() const override { return true; }

 private:
  static constexpr int64_t kBranches = 32;

  int64_t share_ = 1;  // the elements in each part
  std::vector<Value> parts_;
};

}  // namespace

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
  if (!value.compound || value.compound->is_forced()) return value;
  return {.compound = std::make_shared<Tree>(value, 0, value.length())};
}

Value Updated(const Value& array, int64_t i, const Value& element) {
  const Value old = Forced(array);
  return {.compound = std::make_shared<Tree>(static_cast<const Tree&>(*old.compound), old.length(),
                                             i, element)};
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
