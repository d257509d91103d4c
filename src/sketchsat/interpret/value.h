#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "sketchsat/interpret/tensor.h"
#include "sketchsat/lang/arithmetic.h"

// The interpreter's values. An array works out an element when it is read, so that views cost
// nothing and one element of a result costs only what it depends on.
namespace sketchsat::interpret {

class Compound;

// A scalar, or else an array or a pair.
struct Value {
  Number number{};
  std::shared_ptr<Compound> compound{};

  int64_t length() const;
  Value operator[](int64_t i) const;
  // Whether reading a part twice computes nothing twice.
  bool is_cheap() const;
};

// An array, or a pair as its two halves.
class Compound {
 public:
  Compound(int64_t length, bool is_cheap) : length_(length), is_cheap_(is_cheap) {}
  Compound(const Compound&) = delete;
  Compound& operator=(const Compound&) = delete;
  virtual ~Compound() = default;

  virtual Value At(int64_t i) = 0;
  // Whether it is a result of Forced.
  virtual bool is_forced() const { return false; }

 private:
  friend struct Value;
  int64_t length_;
  bool is_cheap_;
};

inline int64_t Value::length() const { return compound->length_; }
inline Value Value::operator[](int64_t i) const { return compound->At(i); }
inline bool Value::is_cheap() const { return !compound || compound->is_cheap_; }

// The array whose elements `element` gives.
template <typename Element>
Value Lazy(int64_t length, bool is_cheap, Element element) {
  class Array final : public Compound {
   public:
    Array(int64_t length, bool is_cheap, Element element)
        : Compound(length, is_cheap), element_(std::move(element)) {}
    Value At(int64_t i) override { return element_(i); }

   private:
    Element element_;
  };
  return {.compound = std::make_shared<Array>(length, is_cheap, std::move(element))};
}

// An array that rearranges cheap ones.
template <typename Element>
Value View(int64_t length, Element element) {
  return Lazy(length, true, std::move(element));
}

Value Pair(Value first, Value second);
// `value`, remembering each part once it has been read.
Value Cached(Value value);
// `value` with all its parts worked out now, so that it holds on to nothing else.
Value Forced(const Value& value);
// The array with another element at `i`, forced. If it already was, that takes logarithmic time.
Value Updated(const Value& array, int64_t i, const Value& element);

// The types below have constant lengths, and must outlive the values.
int64_t Length(const Type& type);

Value Zero(const Type& type);
// The value at row-major place `at` of `tensors`, which holds a tensor for each scalar in `type`.
Value Load(const Type& type, const Tensor* tensors, int64_t at = 0);
void Store(const Value& value, const Type& type, Tensor* tensors, int64_t at = 0);

}  // namespace sketchsat::interpret
