// The programs of examples/irregular as one would write them, with the generated signatures.

#include <stdint.h>
#include <string.h>

void argmax(int32_t* restrict out, int64_t m, int64_t n, const float* x) {
  for (int64_t i = 0; i < m; i++, x += n) {
    int32_t best = 0;
    float top = x[0];
    for (int32_t j = 1; j < n; j++) {
      if (x[j] > top) {
        top = x[j];
        best = j;
      }
    }
    out[i] = best;
  }
}

void embedding(float* restrict out, int64_t t, int64_t v, int64_t d, const int32_t* ids,
               const float* table) {
  for (int64_t i = 0; i < t; i++) memcpy(&out[i * d], &table[ids[i] * d], d * sizeof(float));
}

void histeq(uint8_t* restrict out, int64_t n, const uint8_t* img) {
  int64_t counts[256] = {0};
  for (int64_t i = 0; i < n; i++) counts[img[i]]++;
  uint8_t table[256];
  int64_t below = 0;
  for (int value = 0; value < 256; value++) {
    below += counts[value];
    table[value] = below * 255 / n;
  }
  // Or gcc makes vectors of this loop, which are slower.
  for (int64_t i = 0; i < n; i++) {
    __asm__("");
    out[i] = table[img[i]];
  }
}

void integral(float* restrict out, int64_t h, int64_t w, const float* img) {
  for (int64_t y = 0; y < h; y++, out += w, img += w) {
    float row = 0;
    for (int64_t x = 0; x < w; x++) {
      row += img[x];
      out[x] = y == 0 ? row : out[x - w] + row;
    }
  }
}

void inverse(int32_t* restrict out, int64_t n, const int32_t* order) {
  memset(out, -1, n * sizeof(int32_t));
  for (int32_t i = 0; i < n; i++) out[order[i]] = i;
}

void nibbles(float* restrict out, int64_t m, int64_t g, const uint8_t* packed,
             const _Float16* scales, const float* x) {
  for (int64_t i = 0; i < m; i++) {
    float lanes[16] = {0};
    for (int64_t b = 0; b < g; b++, packed += 16) {
      const float scale = *scales++;
      for (int p = 0; p < 16; p++) {
        const float low = packed[p] % 16 - 8;
        const float high = packed[p] / 16 - 8;
        lanes[p] += scale * (low * x[32 * b + p] + high * x[32 * b + p + 16]);
      }
    }
    float total = 0;
    for (int p = 0; p < 16; p++) total += lanes[p];
    out[i] = total;
  }
}

void spmv(float* restrict out, int64_t m, int64_t n, int64_t z, const int32_t* starts,
          const int32_t* columns, const float* values, const float* x) {
  for (int64_t i = 0; i < m; i++) {
    float total = 0;
    for (int32_t p = starts[i]; p < starts[i + 1]; p++) total += values[p] * x[columns[p]];
    out[i] = total;
  }
}

void stairs(float* restrict out, int64_t n, const float* cost) {
  for (int64_t i = 0; i < n; i++) {
    out[i] = i < 2 ? cost[i] : cost[i] + (out[i - 1] < out[i - 2] ? out[i - 1] : out[i - 2]);
  }
}

void trisolv(float* restrict out, int64_t n, const float* l, const float* b) {
  for (int64_t i = 0; i < n; i++) {
    float known = 0;
    for (int64_t j = 0; j < i; j++) known += l[i * n + j] * out[j];
    out[i] = (b[i] - known) / l[i * n + i];
  }
}
