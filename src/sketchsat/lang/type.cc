#include "sketchsat/lang/type.h"

#include <array>
#include <tuple>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"

namespace sketchsat {
namespace {

struct ScalarInfo {
  std::string_view name;
  int bytes;
};

constexpr std::array<ScalarInfo, 13> kScalars = {{{"f32", 4},
                                                  {"f64", 8},
                                                  {"i8", 1},
                                                  {"i16", 2},
                                                  {"i32", 4},
                                                  {"i64", 8},
                                                  {"u8", 1},
                                                  {"u16", 2},
                                                  {"u32", 4},
                                                  {"bool", 1},
                                                  {"u64", 8},
                                                  {"f16", 2},
                                                  {"bf16", 2}}};

}  // namespace

std::string_view ScalarName(Scalar scalar) { return kScalars[static_cast<size_t>(scalar)].name; }
int ScalarBytes(Scalar scalar) { return kScalars[static_cast<size_t>(scalar)].bytes; }

struct Type::Parts {
  Size length;  // of an array; the number of an unknown
  Type first;
  Type second;
  size_t hash;
};

Type::Type(Kind kind, Size length, Type first, Type second) : kind_(kind) {
  const size_t hash = absl::HashOf(kind, length, first, second);
  parts_ = std::make_shared<const Parts>(
      Parts{std::move(length), std::move(first), std::move(second), hash});
}

Type Type::Array(Size length, Type element) {
  return {Kind::kArray, std::move(length), std::move(element), {}};
}

Type Type::Array(std::span<const Size> shape, Type element) {
  for (size_t i = shape.size(); i-- > 0;) element = Array(shape[i], std::move(element));
  return element;
}

Type Type::Pair(Type first, Type second) {
  return {Kind::kPair, 0, std::move(first), std::move(second)};
}

Type Type::Function(Type argument, Type result) {
  return {Kind::kFunction, 0, std::move(argument), std::move(result)};
}

Type Type::Unknown(int32_t id) { return {Kind::kUnknown, id, {}, {}}; }

const Size& Type::length() const { return parts_->length; }
const Type& Type::element() const { return parts_->first; }
const Type& Type::first() const { return parts_->first; }
const Type& Type::second() const { return parts_->second; }
int32_t Type::unknown() const { return static_cast<int32_t>(parts_->length.constant_part()); }

std::vector<Size> Type::shape() const {
  std::vector<Size> shape;
  for (const Type* type = this; type->is_array(); type = &type->element()) {
    shape.push_back(type->length());
  }
  return shape;
}

int Type::rank() const { return is_array() ? 1 + element().rank() : 0; }

const Type& Type::Below(int depth) const { return depth == 0 ? *this : element().Below(depth - 1); }

bool Type::HasArray() const {
  return is_array() ||
         ((is_pair() || is_function()) && (first().HasArray() || second().HasArray()));
}

Type Type::MapSizes(absl::FunctionRef<Size(const Size&)> change) const {
  if (is_scalar() || kind_ == Kind::kUnknown) return *this;
  Size new_length = is_array() ? change(length()) : 0;
  Type new_first = first().MapSizes(change);
  Type new_second = second().MapSizes(change);
  if (new_length == length() && new_first == first() && new_second == second()) return *this;
  return {kind_, std::move(new_length), std::move(new_first), std::move(new_second)};
}

std::string Type::ToString() const {
  const auto tight = [](const Type& type) {
    return type.is_function() ? absl::StrCat("(", type.ToString(), ")") : type.ToString();
  };
  switch (kind_) {
    case Kind::kScalar:
      return std::string(ScalarName(scalar_));
    case Kind::kArray:
      return absl::StrCat("[", length().ToString(), "]", tight(element()));
    case Kind::kPair:
      return absl::StrCat("(", first().ToString(), ", ", second().ToString(), ")");
    case Kind::kFunction:
      return absl::StrCat(tight(argument()), " -> ", result().ToString());
    case Kind::kUnknown:
      break;
  }
  return "?";
}

size_t Type::hash() const { return parts_ ? parts_->hash : static_cast<size_t>(scalar_); }

bool operator==(const Type& a, const Type& b) {
  if (a.kind_ != b.kind_ || a.hash() != b.hash()) return false;
  return a.parts_ == b.parts_ ||
         (a.length() == b.length() && a.first() == b.first() && a.second() == b.second());
}

}  // namespace sketchsat
