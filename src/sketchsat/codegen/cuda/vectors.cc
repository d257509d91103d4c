#include "sketchsat/codegen/cuda/vectors.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/codegen/ir/lanes.h"

namespace sketchsat::ir::cuda {
namespace {

constexpr int64_t kWidestAccess = 16;  // bytes
constexpr int64_t kWordBytes = 4;

constexpr char kMoveVectors[] = R"(// Copies kCount elements, kWidth at a time if `aligned`.
template <int kCount, int kWidth, typename T>
__device__ inline void cuda_move(T *to, const T *from, bool aligned) {
  struct __attribute__((aligned(kWidth * sizeof(T)), may_alias)) vector {
    T lanes[kWidth];
  };
  if (aligned) {
    #pragma unroll
    for (int i = 0; i < kCount; i += kWidth) *(vector *)(to + i) = *(const vector *)(from + i);
  } else {
    #pragma unroll
    for (int i = 0; i < kCount; i++) to[i] = from[i];
  }
})";

// If narrow elements had a register each, a thread would have to wait for a load in order to unpack
// it.
constexpr char kPackedLanes[] =
    R"(// An array of small elements that stay side by side in registers.
template <typename T>
struct cuda_lane {
  uint32_t &word;
  const unsigned shift;
  __device__ operator T() const { return (T)(word >> shift); }
  __device__ void operator=(const cuda_lane &x) { *this = (T)x; }
  __device__ void operator=(T x) {
    const uint32_t mask = (0xffffffffu >> (32 - 8 * sizeof(T))) << shift;
    word = (word & ~mask) | ((uint32_t)x << shift & mask);
  }
};
template <typename T, int kCount>
struct alignas(16) cuda_packed {
  static constexpr int kInWord = 4 / sizeof(T);
  uint32_t words[(kCount + kInWord - 1) / kInWord] = {};
  __device__ cuda_lane<T> operator[](unsigned i) {
    return {words[i / kInWord], i % kInWord * (32 / kInWord)};
  }
};

template <int kCount, int kWidth, typename T>
__device__ inline void cuda_move(cuda_packed<T, kCount> &to, const T *from, bool aligned) {
  if (aligned) {
    cuda_move<kCount * sizeof(T) / 4, kWidth * sizeof(T) / 4>(to.words, (const uint32_t *)from, true);
  } else {
    #pragma unroll
    for (int i = 0; i < kCount; i++) to[i] = from[i];
  }
}
template <int kCount, int kWidth, typename T>
__device__ inline void cuda_move(T *to, cuda_packed<T, kCount> &from, bool aligned) {
  if (aligned) {
    cuda_move<kCount * sizeof(T) / 4, kWidth * sizeof(T) / 4>((uint32_t *)to, from.words, true);
  } else {
    #pragma unroll
    for (int i = 0; i < kCount; i++) to[i] = from[i];
  }
})";

bool IsNarrow(Scalar scalar) { return ScalarBytes(scalar) < kWordBytes && scalar != Scalar::kBool; }

std::string PackedType(const Buffer& buffer, Printer& printer) {
  printer.helpers().Use("cuda_move", [] { return kMoveVectors; });
  printer.helpers().Use("cuda_packed", [] { return kPackedLanes; });
  return absl::StrCat("cuda_packed<", CType(buffer.scalar), ", ", buffer.length().constant_part(),
                      ">");
}

// An access whose lanes wait in registers.
struct StagedVector {
  Expr element;
  BufferRef registers;
  int64_t width = 1;  // of one instruction
  bool is_aligned = false;
  bool is_written = false;
};

class VectorStager {
 public:
  VectorStager(const Stmt& loop, const gpu::Kernel& kernel)
      : loop_(loop), kernel_(kernel), lanes_(loop) {
    for (const Stmt& stmt : loop.body) {
      FindLoads(stmt.value);
      if (stmt.is(Stmt::Kind::kStore)) Note(Load(stmt.buffer, stmt.indices), /*writes=*/true);
    }
  }
  std::vector<StagedVector> vectors() && { return std::move(vectors_); }

 private:
  // Only those that every lane makes.
  void FindLoads(const Expr& expr) {
    if (expr->op == Op::kAt) Note(expr, /*writes=*/false);
    for (size_t i = 0; i < expr->args.size(); ++i) {
      if (!IsLazy(*expr, i)) FindLoads(expr->args[i]);
    }
  }

  // Whether registers can stand for it throughout the loop, as nothing else there changes or needs
  // it.
  bool IsAlone(const Expr& element) const {
    bool is_written = false;
    bool has_others = false;
    ForEachAccess(loop_.body, [&](const Access& access) {
      if (access.buffer != element->buffer) return;
      is_written |= access.writes;
      has_others |= access.indices != element->indices;
    });
    return !is_written || !has_others;
  }

  void Note(const Expr& element, bool writes) {
    const Buffer& buffer = *element->buffer;
    const gpu::Storage* array = kernel_.StorageOf(element->buffer);
    const bool is_local = array != nullptr && array->space == Space::kLocal;
    if (element->indices.empty() || (array != nullptr && array->space == Space::kPrivate) ||
        buffer.role == Buffer::Role::kTable || !lanes_.IsContiguous(buffer, element->indices) ||
        !IsAlone(element)) {
      return;
    }
    auto staged = std::ranges::find_if(
        vectors_, [&](const StagedVector& x) { return Equal(x.element, element); });
    if (staged == vectors_.end()) {
      const int64_t count = loop_.loop.end.constant_part();
      const Size first = buffer.Offset(element->indices).Substitute(loop_.loop.var, 0);
      int64_t width = std::gcd(std::gcd(count, first.constant_part()),
                               kWidestAccess / ScalarBytes(buffer.scalar));
      const auto divides = [&](const Size& size) {
        return DivideMonomials(size, width).remainder == 0;
      };
      while (is_local && width > 1 && !(divides(first) && divides(buffer.length()))) width /= 2;
      if (width == 1 || width * ScalarBytes(buffer.scalar) < kWordBytes) return;
      staged = vectors_.insert(
          staged,
          {element, MakeBuffer({.name = "lanes", .scalar = buffer.scalar, .shape = {count}}), width,
           is_local});
    }
    staged->is_written |= writes;
  }

  const Stmt& loop_;
  const gpu::Kernel& kernel_;
  Lanes lanes_;
  std::vector<StagedVector> vectors_;
};

std::vector<StagedVector> VectorsOf(const Stmt& loop, const gpu::Kernel& kernel) {
  const bool is_full = loop.is_loop(LoopKind::kVec) && loop.loop.end.constant() &&
                       std::ranges::all_of(loop.body, &Stmt::is_simple);
  return is_full ? VectorStager(loop, kernel).vectors() : std::vector<StagedVector>();
}

std::string AddressTest(const std::string& address, const StagedVector& vector) {
  return absl::StrCat("(uintptr_t)", address, " % ",
                      vector.width * ScalarBytes(vector.element->type), " == 0");
}

void PrintMove(const Stmt& loop, const StagedVector& vector, bool stores, Printer& printer) {
  const Expr first =
      MapSizes(vector.element, [&](const Size& x) { return x.Substitute(loop.loop.var, 0); });
  const std::string memory = "&" + printer.Value(first).text;
  const std::string registers = printer.NameOf(vector.registers);
  const std::string aligned = vector.is_aligned ? "true" : AddressTest(memory, vector);
  printer.helpers().Use("cuda_move", [] { return kMoveVectors; });
  const std::string function =
      absl::StrCat("cuda_move<", loop.loop.end.constant_part(), ", ", vector.width, ">");
  printer.Line(
      Call(function, {stores ? memory : registers, stores ? registers : memory, aligned}).text +
      ";");
}

}  // namespace

std::string PackedDeclaration(const BufferRef& array, const std::string& turns,
                              const gpu::Kernel& kernel, Printer& printer) {
  if (!kernel.has_vectors || !IsNarrow(array->scalar) || array->role != Buffer::Role::kScratch ||
      array->tile != Buffer::Tile::kNone || array->length() == 0)
    return "";
  const bool is_computed_with = AnyStmt(kernel.body, [&](const Stmt& x) {
    return x.value && x.value->op != Op::kAt &&
           AnyNode(x.value, [&](const ExprNode& y) { return y.buffer == array; });
  });
  if (is_computed_with) return "";
  return absl::StrCat(PackedType(*array, printer), " ", printer.NameBuffer(array), turns, ";");
}

std::string VectorAlignmentTest(const Block& block, const gpu::Kernel& kernel, Printer& printer) {
  std::vector<std::string> tests;
  const bool fails = AnyStmt(block, [&](const Stmt& loop) {
    for (const StagedVector& vector : VectorsOf(loop, kernel)) {
      if (vector.is_aligned) continue;
      const ExprNode& element = *vector.element;
      const auto is_multiple = [&](const Size& x) {
        return DivideMonomials(x, vector.width).remainder == 0;
      };
      if (kernel.StorageOf(element.buffer) != nullptr ||
          !is_multiple(element.indices.back() - Size::Index(loop.loop.var)))
        return true;
      tests.push_back(AddressTest(printer.NameOf(element.buffer), vector));
      const Size& row = element.buffer->shape.back();
      if (element.indices.size() > 1 && !is_multiple(row)) {
        tests.push_back(Infix(printer.Index(row), "%", {absl::StrCat(vector.width)}).text +
                        " == 0");
      }
    }
    return false;
  });
  return fails ? "" : absl::StrJoin(tests, " && ");
}

void PrintVectorLoop(const Stmt& loop, const gpu::Kernel& kernel, bool is_aligned, Printer& printer,
                     absl::FunctionRef<void(const Stmt&)> print_lanes) {
  std::vector<StagedVector> vectors = VectorsOf(loop, kernel);
  for (StagedVector& vector : vectors) {
    vector.is_aligned |= is_aligned;
    const Buffer& registers = *vector.registers;
    const std::string name = printer.NameBuffer(vector.registers);
    printer.Line(IsNarrow(registers.scalar)
                     ? absl::StrCat(PackedType(registers, printer), " ", name, ";")
                     : absl::StrCat("alignas(", kWidestAccess, ") ", CType(registers.scalar), " ",
                                    name, "[", loop.loop.end.constant_part(), "];"));
    // A load under a condition finds the element there too.
    const auto loads = [&](const Stmt& x) {
      return AnyNode(x.value,
                     [&](const ExprNode& y) { return y.buffer == vector.element->buffer; });
    };
    if (std::ranges::any_of(loop.body, loads)) PrintMove(loop, vector, /*stores=*/false, printer);
  }
  Stmt lanes = loop;
  MapAccesses(lanes.body, [&](BufferRef& buffer, std::vector<Size>& indices) {
    const auto staged = std::ranges::find_if(vectors, [&](const StagedVector& x) {
      return x.element->buffer == buffer && x.element->indices == indices;
    });
    if (staged == vectors.end()) return;
    buffer = staged->registers;
    indices = {Size::Index(loop.loop.var)};
  });
  print_lanes(lanes);
  for (const StagedVector& vector : vectors) {
    if (vector.is_written) PrintMove(loop, vector, /*stores=*/true, printer);
  }
}

}  // namespace sketchsat::ir::cuda
