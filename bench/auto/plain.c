// The kernels in plain C, in the loop order that a C programmer would pick.
// Each has the signature of the generated function.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define FOR(i, n) for (int64_t i = 0; i < (n); i++)
#define OUT float *restrict
#define IN const float *restrict
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void linear_gelu(OUT o, int64_t m, int64_t n, int64_t k, IN x, IN w, IN b) {
  FOR(i, m)
    FOR(j, n) {
      float v = 0;
      FOR(p, k) v += x[i * k + p] * w[j * k + p];
      v += b[j];
      o[i * n + j] = .5f * v * (1 + tanhf(.7978845608f * (v + .044715f * v * v * v)));
    }
}

static void add_product(OUT o, int64_t m, int64_t n, int64_t k, float alpha, IN a, IN b) {
  FOR(i, m)
    FOR(p, k)
      FOR(j, n) o[i * n + j] += alpha * a[i * k + p] * b[p * n + j];
}

void matmul(OUT o, int64_t m, int64_t n, int64_t k, IN a, IN b) {
  memset(o, 0, 4 * m * n);
  add_product(o, m, n, k, 1, a, b);
}

void mm2(OUT o, int64_t m, int64_t n, int64_t k, int64_t l, float alpha, float beta, IN a, IN b,
         IN c, IN d) {
  OUT t = calloc(m * n, 4);
  add_product(t, m, n, k, alpha, a, b);
  FOR(i, m * l) o[i] = beta * d[i];
  add_product(o, m, l, n, 1, t, c);
  free(t);
}

void qgemm(int8_t *restrict o, int64_t m, int64_t n, int64_t k, const int8_t *a, const int8_t *b,
           const int *bias, IN s) {
  int c[n];
  FOR(i, m) {
    FOR(j, n) c[j] = bias[j];
    FOR(p, k)
      FOR(j, n) c[j] += a[i * k + p] * b[p * n + j];
    FOR(j, n) {
      float v = floorf(c[j] * s[j] + .5f);
      o[i * n + j] = MIN(MAX(v, -128), 127);
    }
  }
}

void conv_nchw(OUT o, int64_t ci, int64_t co, int64_t h, int64_t w, IN x, IN f) {
  memset(o, 0, 4 * co * h * w);
  FOR(q, co)
    FOR(c, ci)
      FOR(a, 3)
        FOR(b, 3)
          for (int64_t y = !a; y < h; y++)
            for (int64_t z = !b; z < w; z++)
              o[(q * h + y) * w + z] += x[(c * 2 * h + 2 * y + a - 1) * 2 * w + 2 * z + b - 1] *
                                        f[((q * ci + c) * 3 + a) * 3 + b];
}

void dwconv(OUT o, int64_t h, int64_t w, int64_t c, IN x, IN f) {
  FOR(y, h)
    FOR(z, w) {
      OUT r = o + (y * w + z) * c;
      FOR(p, c) r[p] = 0;
      FOR(a, 3)
        FOR(b, 3)
          if (y + a >= 1 && y + a <= h && z + b >= 1 && z + b <= w)
            FOR(p, c) r[p] += x[((y + a - 1) * w + z + b - 1) * c + p] * f[(a * 3 + b) * c + p];
    }
}

void causal(OUT o, int64_t t, int64_t d, IN q, IN k, IN v) {
  float s[t];
  FOR(i, t) {
    float m = -1e30, l = 0;
    FOR(j, i + 1) {
      float a = 0;
      FOR(p, d) a += q[i * d + p] * k[j * d + p];
      s[j] = a / sqrtf(d);
      m = MAX(m, s[j]);
    }
    FOR(p, d) o[i * d + p] = 0;
    FOR(j, i + 1) {
      float e = expf(s[j] - m);
      l += e;
      FOR(p, d) o[i * d + p] += e * v[j * d + p];
    }
    FOR(p, d) o[i * d + p] /= l;
  }
}

void softmax(OUT o, int64_t m, int64_t n, IN x) {
  FOR(i, m) {
    float top = -1e30f, total = 0;
    FOR(j, n) top = MAX(top, x[i * n + j]);
    FOR(j, n) total += o[i * n + j] = expf(x[i * n + j] - top);
    FOR(j, n) o[i * n + j] /= total;
  }
}

void rmsnorm(OUT o, int64_t m, int64_t n, IN x, IN g) {
  FOR(i, m) {
    float s = 0;
    FOR(j, n) s += x[i * n + j] * x[i * n + j];
    s = 1 / sqrtf(s / n + 1e-6f);
    FOR(j, n) o[i * n + j] = x[i * n + j] * s * g[j];
  }
}

void atax(OUT o, int64_t m, int64_t n, IN a, IN x) {
  FOR(j, n) o[j] = 0;
  FOR(i, m) {
    float s = 0;
    FOR(j, n) s += a[i * n + j] * x[j];
    FOR(j, n) o[j] += a[i * n + j] * s;
  }
}

void bicg(OUT s, OUT q, int64_t m, int64_t n, IN a, IN p, IN r) {
  FOR(j, n) s[j] = 0;
  FOR(i, m) {
    float t = 0;
    FOR(j, n) {
      s[j] += r[i] * a[i * n + j];
      t += a[i * n + j] * p[j];
    }
    q[i] = t;
  }
}

void covariance(OUT o, int64_t n, int64_t m, IN d) {
  float u[m];
  OUT c = malloc(4 * n * m);
  FOR(j, m) u[j] = 0;
  FOR(i, n)
    FOR(j, m) u[j] += d[i * m + j];
  FOR(i, n)
    FOR(j, m) c[i * m + j] = d[i * m + j] - u[j] / n;
  FOR(i, m) {
    FOR(j, i + 1) o[i * m + j] = 0;
    FOR(p, n)
      FOR(j, i + 1) o[i * m + j] += c[p * m + i] * c[p * m + j];
    FOR(j, i + 1) o[j * m + i] = o[i * m + j] /= n - 1;
  }
  free(c);
}

void syrk(OUT o, int64_t n, int64_t k, float alpha, float beta, IN a, IN c) {
  memcpy(o, c, 4 * n * n);
  FOR(i, n)
    FOR(j, i + 1) {
      float s = 0;
      FOR(p, k) s += a[i * k + p] * a[j * k + p];
      o[i * n + j] = beta * c[i * n + j] + alpha * s;
    }
}

void nbody(OUT fx, OUT fy, OUT fz, int64_t n, IN x, IN y, IN z, IN mass) {
  FOR(i, n) {
    float sx = 0, sy = 0, sz = 0;
    FOR(j, n) {
      float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
      float r2 = dx * dx + dy * dy + dz * dz + .01f, pull = mass[j] / (r2 * sqrtf(r2));
      sx += pull * dx;
      sy += pull * dy;
      sz += pull * dz;
    }
    fx[i] = sx;
    fy[i] = sy;
    fz[i] = sz;
  }
}

static inline uint8_t sobel_at(const uint8_t *a, const uint8_t *b, const uint8_t *c, int64_t l,
                               int64_t x, int64_t r) {
  int16_t gx = a[r] + 2 * b[r] + c[r] - a[l] - 2 * b[l] - c[l],
          gy = c[l] + 2 * c[x] + c[r] - a[l] - 2 * a[x] - a[r];
  int16_t s = abs(gx) + abs(gy);
  return MIN(s, 255);
}

void sobel(uint8_t *restrict o, int64_t h, int64_t w, const uint8_t *p) {
  FOR(y, h) {
    const uint8_t *a = p + MAX(y - 1, 0) * w, *b = p + y * w, *c = p + MIN(y + 1, h - 1) * w;
    o[y * w] = sobel_at(a, b, c, 0, 0, 1);
    for (int64_t x = 1; x < w - 1; x++) o[y * w + x] = sobel_at(a, b, c, x - 1, x, x + 1);
    o[y * w + w - 1] = sobel_at(a, b, c, w - 2, w - 1, w - 1);
  }
}

void harris(OUT o, int64_t h, int64_t w, const uint8_t *p) {
  int64_t W = w + 4, N = (h + 4) * W;
  OUT g = malloc(4 * N);
  OUT a = malloc(4 * N);
  OUT b = malloc(4 * N);
  FOR(i, N) g[i] = (.299f * p[3 * i] + .587f * p[3 * i + 1] + .114f * p[3 * i + 2]) / 256;
  FOR(y, h + 2)
    FOR(x, w + 2) {
      int64_t i = y * W + x;
      a[i] = g[i + 2] - g[i] + 2 * (g[i + W + 2] - g[i + W]) + g[i + 2 * W + 2] - g[i + 2 * W];
      b[i] = g[i + 2 * W] - g[i] + 2 * (g[i + 2 * W + 1] - g[i + 1]) + g[i + 2 * W + 2] - g[i + 2];
    }
  FOR(y, h)
    FOR(x, w) {
      float xx = 0, xy = 0, yy = 0;
      FOR(u, 3)
        FOR(v, 3) {
          int64_t i = (y + u) * W + x + v;
          xx += a[i] * a[i];
          xy += a[i] * b[i];
          yy += b[i] * b[i];
        }
      o[y * w + x] = xx * yy - xy * xy - .04f * (xx + yy) * (xx + yy);
    }
  free(g);
  free(a);
  free(b);
}

void unsharp(OUT o, int64_t h, int64_t w, IN p) {
  int64_t W = w + 4, N = (h + 4) * W;
  OUT g = malloc(4 * N);
  float b[W], r[w];
  const float t[] = {.0625, .25, .375, .25, .0625};
  FOR(i, N) g[i] = .299f * p[i] + .587f * p[N + i] + .114f * p[2 * N + i];
  FOR(y, h) {
    FOR(x, W) {
      float s = 0;
      FOR(d, 5) s += t[d] * g[(y + d) * W + x];
      b[x] = s;
    }
    FOR(x, w) {
      float s = 0, c = g[(y + 2) * W + x + 2];
      FOR(d, 5) s += t[d] * b[x + d];
      r[x] = (2 * c - s) / c;
    }
    FOR(c, 3)
      FOR(x, w) o[(c * h + y) * w + x] = r[x] * p[c * N + (y + 2) * W + x + 2];
  }
  free(g);
}

static void jacobi_step(OUT b, IN a, int64_t n) {
  for (int64_t i = 1; i < n - 1; i++)
    for (int64_t j = 1; j < n - 1; j++)
      b[i * n + j] = .2f * (a[i * n + j] + a[i * n + j - 1] + a[i * n + j + 1] + a[i * n + j + n] +
                            a[i * n + j - n]);
}

void jacobi2d(float *o, int64_t t, int64_t n, IN a) {
  float *b = malloc(4 * n * n);
  memcpy(b, a, 4 * n * n);
  memcpy(o, a, 4 * n * n);
  FOR(s, t)
    if ((t - s) & 1)
      jacobi_step(o, b, n);
    else
      jacobi_step(b, o, n);
  free(b);
}

void gray(uint8_t *restrict o, int64_t h, int64_t w, const uint8_t *p) {
  FOR(i, h * w) o[i] = (77 * p[3 * i] + 150 * p[3 * i + 1] + 29 * p[3 * i + 2] + 128) >> 8;
}

void maxpool(OUT o, int64_t c, int64_t h, int64_t w, IN x) {
  FOR(y, c * h)
    FOR(z, w) {
      IN p = x + 4 * y * w + 2 * z;
      float a = MAX(p[0], p[1]), b = MAX(p[2 * w], p[2 * w + 1]);
      o[y * w + z] = MAX(a, b);
    }
}

void rope(OUT o, int64_t t, int64_t h, int64_t d, IN x, IN c, IN s) {
  FOR(p, t)
    FOR(q, h)
      FOR(i, d) {
        int64_t z = ((p * h + q) * d + i) * 2;
        o[z] = x[z] * c[p * d + i] - x[z + 1] * s[p * d + i];
        o[z + 1] = x[z] * s[p * d + i] + x[z + 1] * c[p * d + i];
      }
}

void rope_half(OUT o, int64_t t, int64_t h, int64_t d, IN x, IN c, IN s) {
  FOR(p, t)
    FOR(q, h)
      FOR(i, d) {
        int64_t z = (p * h + q) * d * 2 + i;
        o[z] = x[z] * c[p * d + i] - x[z + d] * s[p * d + i];
        o[z + d] = x[z] * s[p * d + i] + x[z + d] * c[p * d + i];
      }
}

void transp(OUT o, int64_t m, int64_t n, IN a) {
  FOR(j, n)
    FOR(i, m) o[j * m + i] = a[i * n + j];
}

void cholesky(OUT o, int64_t n, IN a) {
  memcpy(o, a, 4 * n * n);
  FOR(i, n)
    FOR(j, i + 1) {
      float s = o[i * n + j];
      FOR(p, j) s -= o[i * n + p] * o[j * n + p];
      o[i * n + j] = j < i ? s / o[j * n + j] : sqrtf(s);
    }
}
