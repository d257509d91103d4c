// Times Sketchsat's kernels beside their peers, on data that stays on the GPU. It takes the side of
// the matrices, and prints a line for each race: its name, our seconds, and the peer's.

#include <cublas_v2.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "half_matmul.h"
#include "matmul.h"
#include "softmax.h"

namespace {

constexpr int kNoGpu = 3;
constexpr int kRounds = 20;

void Check(const char* what, int status) {
  if (status == 0) return;
  fprintf(stderr, "%s failed with status %d\n", what, status);
  exit(1);
}
#define CHECK(call) Check(#call, call)

template <typename T>
class DeviceArray {
 public:
  explicit DeviceArray(size_t length) : length_(length) {
    CHECK(cudaMalloc(&data_, length * sizeof(T)));
    CHECK(cudaMemset(data_, 0xff, length * sizeof(T)));  // NaN, unless it is written
  }
  DeviceArray(size_t length, unsigned seed) : DeviceArray(length) {
    std::mt19937 dice(seed);
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::vector<T> values(length);
    for (T& value : values) value = T(uniform(dice));
    CHECK(cudaMemcpy(data_, values.data(), length * sizeof(T), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* data() const { return data_; }
  std::vector<T> Download() const {
    std::vector<T> values(length_);
    CHECK(cudaMemcpy(values.data(), data_, length_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  size_t length_;
  T* data_ = nullptr;
};

template <typename Call>
float Milliseconds(const Call& call) {
  cudaEvent_t start, end;
  float milliseconds = 0;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&end));
  CHECK(cudaEventRecord(start));
  call();
  CHECK(cudaEventRecord(end));
  CHECK(cudaEventSynchronize(end));
  CHECK(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(cudaEventDestroy(start));
  CHECK(cudaEventDestroy(end));
  return milliseconds;
}

// They take turns, so that both meet the same clock rates. The best round of each counts, and only
// if `is_right` then holds.
template <typename Ours, typename Peer, typename IsRight>
void Race(const char* name, const Ours& ours, const Peer& peer, const IsRight& is_right) {
  float best[2] = {INFINITY, INFINITY};
  for (int round = 0; round < kRounds; ++round) {
    best[0] = std::min(best[0], Milliseconds(ours));
    best[1] = std::min(best[1], Milliseconds(peer));
  }
  if (!is_right()) {
    fprintf(stderr, "%s gave a wrong result\n", name);
    exit(1);
  }
  printf("%s %.9f %.9f\n", name, 1e-3 * best[0], 1e-3 * best[1]);
}

bool Agree(const std::vector<float>& a, const std::vector<float>& b, float tolerance) {
  return std::equal(a.begin(), a.end(), b.begin(),
                    [&](float x, float y) { return std::fabs(x - y) <= tolerance; });
}

// cuBLAS goes by columns, so it gets the operands the other way round. It uses no tensor cores for
// f32 unless it is asked to.
template <typename T, typename Ours>
void RaceProducts(const char* name, cublasHandle_t blas, cudaDataType type, int n, Ours ours) {
  const size_t length = size_t(n) * n;
  const DeviceArray<T> a(length, 1), b(length, 2);
  const DeviceArray<float> out(length), expected(length);
  const float one = 1, zero = 0;
  Race(
      name, [&] { CHECK(ours(out.data(), a.data(), b.data())); },
      [&] {
        CHECK(cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b.data(), type, n,
                           a.data(), type, n, &zero, expected.data(), CUDA_R_32F, n,
                           CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
      },
      [&] { return Agree(out.Download(), expected.Download(), 1e-5f * n); });
}

std::vector<float> SoftmaxOf(std::vector<float> x, int n) {
  for (size_t row = 0; row < x.size(); row += n) {
    double total = 0;
    for (int j = 0; j < n; ++j) total += x[row + j] = std::exp(x[row + j]);
    for (int j = 0; j < n; ++j) x[row + j] /= total;
  }
  return x;
}

// It has four times as many rows, so that no cache holds them.
void RaceSoftmax(int n) {
  const size_t length = size_t(4) * n * n;
  const DeviceArray<float> x(length, 3), out(length), copy(length);
  Race(
      "softmax", [&] { CHECK(softmax_enqueue(nullptr, out.data(), 4 * n, n, x.data())); },
      [&] {
        CHECK(cudaMemcpyAsync(copy.data(), x.data(), length * sizeof(float),
                              cudaMemcpyDeviceToDevice));
      },
      [&] { return Agree(out.Download(), SoftmaxOf(x.Download(), n), 1e-4f / n); });
}

}  // namespace

int main(int count, char** arguments) {
  const int n = count > 1 ? atoi(arguments[1]) : 0;
  Check("reading the size", n <= 0);
  cudaDeviceProp device;
  if (const cudaError_t error = cudaGetDeviceProperties(&device, 0)) {
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return kNoGpu;
  }
  puts(device.name);

  cublasHandle_t blas;
  CHECK(cublasCreate(&blas));
  RaceProducts<float>("f32", blas, CUDA_R_32F, n, [&](float* out, float* a, float* b) {
    return matmul_enqueue(nullptr, out, n, n, n, a, b);
  });
  RaceProducts<__half>("f16", blas, CUDA_R_16F, n, [&](float* out, __half* a, __half* b) {
    return half_matmul_enqueue(nullptr, out, n, n, n, (uint16_t*)a, (uint16_t*)b);
  });
  RaceSoftmax(n);
  CHECK(cublasDestroy(blas));
}
