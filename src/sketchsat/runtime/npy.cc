#include "sketchsat/runtime/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';

// NumPy's name for a type, less the byte order: "f4".
std::string Code(Scalar scalar) {
  if (scalar == Scalar::kBf16) return "V2";  // which NumPy lacks; ml_dtypes saves it as raw bytes
  const char* kind = scalar == Scalar::kBool ? "b"
                     : IsFloat(scalar)       ? "f"
                     : IsSigned(scalar)      ? "i"
                                             : "u";
  return absl::StrCat(kind, ScalarBytes(scalar));
}

// Reads the header, which is a Python dictionary.
class HeaderReader {
 public:
  explicit HeaderReader(std::string_view text) : rest_(text) {}

  bool Take(std::string_view token) {
    SkipSpace();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::optional<std::string> String() {
    const char quote = Take("'") ? '\'' : Take("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) return std::nullopt;
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::optional<bool> Bool() {
    if (Take("True")) return true;
    if (Take("False")) return false;
    return std::nullopt;
  }

  std::optional<std::vector<int64_t>> Shape() {
    if (!Take("(")) return std::nullopt;
    std::vector<int64_t> shape;
    while (!Take(")")) {
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      if (error != std::errc() || shape.back() < 0 || shape.size() > limits::kRank) {
        return std::nullopt;
      }
      rest_.remove_prefix(end - rest_.data());
      Take("L");  // Python 2's long integers
      Take(",");
    }
    return shape;
  }

 private:
  void SkipSpace() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  std::string_view rest_;
};

struct Header {
  Scalar scalar = Scalar::kF32;
  bool swapped = false;
  bool column_major = false;
  std::vector<int64_t> shape;
};

absl::StatusOr<Header> ParseHeader(std::string_view text) {
  const auto damaged = absl::InvalidArgumentError("its header is damaged");
  HeaderReader reader(text);
  std::optional<std::string> type;
  std::optional<bool> column_major;
  std::optional<std::vector<int64_t>> shape;
  if (!reader.Take("{")) return damaged;
  while (!reader.Take("}")) {
    const std::optional<std::string> key = reader.String();
    if (!key || !reader.Take(":")) return damaged;
    if (*key == "descr" && reader.Take("[")) {
      return absl::InvalidArgumentError("it holds records; save each field to a file of its own");
    }
    if (*key == "descr") type = reader.String();
    if (*key == "fortran_order") column_major = reader.Bool();
    if (*key == "shape") shape = reader.Shape();
    reader.Take(",");
  }
  if (!type || type->empty() || !column_major || !shape) return damaged;

  const char order = type->front();
  const bool has_order = std::string_view("<>|=").find(order) != std::string_view::npos;
  for (int i = 0; i < kScalarCount; ++i) {
    const auto scalar = static_cast<Scalar>(i);
    if (Code(scalar) != type->substr(has_order ? 1 : 0)) continue;
    const bool swapped = (order == '<' || order == '>') && order != kNativeOrder;
    return Header{scalar, swapped, *column_major, *shape};
  }
  return absl::InvalidArgumentError("it holds elements of NumPy's type '" + absl::CEscape(*type) +
                                    "', which the language lacks; convert it with `astype`");
}

// Removes a little-endian number from the front.
size_t TakeLength(std::string_view& bytes, size_t width) {
  size_t length = 0;
  for (size_t i = width; i-- > 0;) length = length << 8 | static_cast<unsigned char>(bytes[i]);
  bytes.remove_prefix(width);
  return length;
}

// Copies column-major data into `tensor`.
void Transpose(const std::byte* data, Tensor& tensor) {
  const int64_t width = ScalarBytes(tensor.scalar);
  for (int64_t from = 0; from < tensor.count(); ++from) {
    int64_t to = 0;
    int64_t rest = from;
    for (const int64_t length : tensor.shape) {
      to = to * length + rest % length;
      rest /= length;
    }
    std::copy_n(data + from * width, width, &tensor.bytes[to * width]);
  }
}

}  // namespace

absl::StatusOr<Tensor> ParseNpy(std::string_view bytes) {
  if (bytes.starts_with("PK")) {
    return absl::InvalidArgumentError("it is an .npz archive; save one array with numpy.save");
  }
  if (!bytes.starts_with(kMagic)) return absl::InvalidArgumentError("it is not an .npy file");
  const auto cut = absl::InvalidArgumentError("it ends inside its header");
  if (bytes.size() < kMagic.size() + 6) return cut;
  const int version = static_cast<unsigned char>(bytes[kMagic.size()]);
  if (version < 1 || version > 3) {
    return absl::InvalidArgumentError(
        absl::StrCat("its format version, ", version, ", is unknown"));
  }
  bytes.remove_prefix(kMagic.size() + 2);
  const size_t header_size = TakeLength(bytes, version == 1 ? 2 : 4);
  if (header_size > bytes.size()) return cut;
  SKETCHSAT_ASSIGN_OR_RETURN(Header header, ParseHeader(bytes.substr(0, header_size)));
  bytes.remove_prefix(header_size);

  const int64_t width = ScalarBytes(header.scalar);
  int64_t size = std::ranges::count(header.shape, 0) > 0 ? 0 : width;
  bool overflow = false;
  for (const int64_t length : header.shape) overflow |= __builtin_mul_overflow(size, length, &size);
  if (overflow || size != std::ssize(bytes)) {
    return absl::InvalidArgumentError(absl::StrCat("its ", bytes.size(),
                                                   " bytes of data do not fit its shape (",
                                                   absl::StrJoin(header.shape, ", "), ")"));
  }

  const auto* data = reinterpret_cast<const std::byte*>(bytes.data());
  Tensor tensor{header.scalar, std::move(header.shape), {data, data + size}};
  if (header.column_major) Transpose(data, tensor);
  if (header.swapped) {
    for (auto at = tensor.bytes.begin(); at != tensor.bytes.end(); at += width) {
      std::reverse(at, at + width);
    }
  }
  if (tensor.scalar == Scalar::kBool) {
    for (std::byte& value : tensor.bytes) value = std::min(value, std::byte{1});
  }
  return tensor;
}

std::string FormatNpy(const Tensor& tensor) {
  constexpr size_t kAlignment = 64;
  constexpr size_t kPreamble = kMagic.size() + 4;
  std::string header = absl::StrCat(
      "{'descr': '", std::string(1, ScalarBytes(tensor.scalar) == 1 ? '|' : kNativeOrder),
      Code(tensor.scalar), "', 'fortran_order': False, 'shape': (",
      absl::StrJoin(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "", "), }");
  header.append(kAlignment - 1 - (kPreamble + header.size()) % kAlignment, ' ').push_back('\n');

  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  bytes += header;
  if (!tensor.bytes.empty()) {
    bytes.append(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size());
  }
  return bytes;
}

}  // namespace sketchsat
