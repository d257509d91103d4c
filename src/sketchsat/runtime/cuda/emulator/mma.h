// Stands in for CUDA's header on the CPU: see cuda_runtime.h. It has the tiles of 16 x 16 x 16
// halves. As on a GPU, each lane holds a part of a fragment, and the code cannot tell which.
#pragma once

#include "cuda_fp16.h"
#include "cuda_runtime.h"

namespace cuda_on_cpu {
struct Fragments;
}

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

template <typename Use, int kRows, int kColumns, int kSteps, typename T, typename Layout = void>
class fragment {
  static_assert(kRows == 16 && kColumns == 16 && kSteps == 16, "only this shape can run here");
  friend struct cuda_on_cpu::Fragments;

  float held_[8] = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
};

}  // namespace nvcuda::wmma

namespace cuda_on_cpu {

template <typename Use, typename Layout>
using Operand = nvcuda::wmma::fragment<Use, 16, 16, 16, __half, Layout>;
using Sums = nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float>;

struct Fragments {
  static constexpr unsigned kHeld = 8;

  // Where in its tile, counted by rows, this lane's element lies. The order is an arbitrary one.
  static unsigned Cell(unsigned held) { return ((Lane() * kHeld + held) * 77 + 19) % 256; }

  static size_t Offset(unsigned held, unsigned stride, bool by_rows) {
    const size_t row = Cell(held) / 16, column = Cell(held) % 16;
    return by_rows ? row * stride + column : column * stride + row;
  }

  template <typename T>
  static void Begin(const T* tile, unsigned stride, int line) {
    if ((uintptr_t)tile % 32 != 0) Stop("a tile is not aligned to 32 bytes", line);
    if (stride * sizeof(T) % 16 != 0 || stride < 16) {
      Stop("the leading dimension is less than 16, or no multiple of 16 bytes", line);
    }
    MeetWarp({line, (uintptr_t)tile, stride});
  }

  static float Widened(float x) { return x; }
  static float Widened(__half x) { return __half2float(x); }

  template <typename Fragment, typename T>
  static void Load(Fragment& to, const T* tile, unsigned stride, bool by_rows, int line) {
    Begin(tile, stride, line);
    for (unsigned i = 0; i < kHeld; ++i) to.held_[i] = Widened(tile[Offset(i, stride, by_rows)]);
  }

  static void Store(float* tile, const Sums& from, unsigned stride, bool by_rows, int line) {
    Begin(tile, stride, line);
    for (unsigned i = 0; i < kHeld; ++i) tile[Offset(i, stride, by_rows)] = from.held_[i];
  }

  static void Fill(Sums& sums, float value, int line) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    MeetWarp({line, bits, 0});
    for (float& x : sums.held_) x = value;
  }

  template <typename Left, typename Right>
  CUDA_UNWATCHED static void Multiply(Sums& result, const Left& a, const Right& b, const Sums& c,
                                      int line) {
    static float tiles[kMostThreads / kLanes][2][2][256];
    auto& [left, right] = tiles[Warp()][warp_round % 2];
    for (unsigned i = 0; i < kHeld; ++i) left[Cell(i)] = a.held_[i], right[Cell(i)] = b.held_[i];
    MeetWarp({line, 0, 0});
    for (unsigned i = 0; i < kHeld; ++i) {
      const unsigned row = Cell(i) / 16, column = Cell(i) % 16;
      float sum = c.held_[i];
      for (unsigned k = 0; k < 16; ++k) sum += left[16 * row + k] * right[16 * k + column];
      result.held_[i] = sum;
    }
  }
};

}  // namespace cuda_on_cpu

namespace nvcuda::wmma {

template <typename Use, typename Layout>
void load_matrix_sync(cuda_on_cpu::Operand<Use, Layout>& to, const __half* tile, unsigned stride,
                      int line = __builtin_LINE()) {
  cuda_on_cpu::Fragments::Load(to, tile, stride, __is_same(Layout, row_major), line);
}

inline void load_matrix_sync(cuda_on_cpu::Sums& to, const float* tile, unsigned stride,
                             layout_t layout, int line = __builtin_LINE()) {
  cuda_on_cpu::Fragments::Load(to, tile, stride, layout == mem_row_major, line);
}

inline void store_matrix_sync(float* tile, const cuda_on_cpu::Sums& from, unsigned stride,
                              layout_t layout, int line = __builtin_LINE()) {
  cuda_on_cpu::Fragments::Store(tile, from, stride, layout == mem_row_major, line);
}

inline void fill_fragment(cuda_on_cpu::Sums& sums, float value, int line = __builtin_LINE()) {
  cuda_on_cpu::Fragments::Fill(sums, value, line);
}

template <typename LeftLayout, typename RightLayout>
void mma_sync(cuda_on_cpu::Sums& result, const cuda_on_cpu::Operand<matrix_a, LeftLayout>& a,
              const cuda_on_cpu::Operand<matrix_b, RightLayout>& b, const cuda_on_cpu::Sums& c,
              int line = __builtin_LINE()) {
  cuda_on_cpu::Fragments::Multiply(result, a, b, c, line);
}

}  // namespace nvcuda::wmma
