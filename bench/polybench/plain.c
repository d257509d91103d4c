// The kernels of examples/polybench as plain C, with PolyBench's order of loops. Each takes the
// results, the parameters, and then any work arrays. One that PolyBench runs in place reads its
// input and writes the result, and copies the one to the other first only if it must.
//
// The sizes are macros, as in PolyBench: with variables, Polly leaves many nests alone or takes
// minutes. So the file is compiled for one kernel at a time, which the macro WANTED names.
#include <math.h>
#include <stdint.h>
#include <string.h>

#define KERNEL static __attribute__((unused)) void
#define FOR(i, from, to) for (int i = (from); i < (to); i++)
#define BACK(i, from, to) for (int i = (to) - 1; i >= (from); i--)
#define VECTOR(x, n) double x[restrict n]
#define MATRIX(x, m, n) double x[restrict m][n]
#define COPY(to, from, rows) memcpy(to, from, (size_t)(rows) * sizeof to[0])

// Data mining.

KERNEL plain_correlation(MATRIX(out, M, M), const MATRIX(data, N, M), MATRIX(c, N, M),
                         VECTOR(mean, M), VECTOR(deviation, M)) {
  FOR(j, 0, M) {
    mean[j] = 0;
    FOR(i, 0, N) mean[j] += data[i][j];
    mean[j] /= N;
  }
  FOR(j, 0, M) {
    deviation[j] = 0;
    FOR(i, 0, N) deviation[j] += (data[i][j] - mean[j]) * (data[i][j] - mean[j]);
    deviation[j] = sqrt(deviation[j] / N);
    deviation[j] = deviation[j] <= 0.1 ? 1 : deviation[j];
  }
  FOR(i, 0, N) FOR(j, 0, M) c[i][j] = (data[i][j] - mean[j]) / (sqrt(N) * deviation[j]);
  FOR(i, 0, M) {
    out[i][i] = 1;
    FOR(j, i + 1, M) {
      out[i][j] = 0;
      FOR(k, 0, N) out[i][j] += c[k][i] * c[k][j];
      out[j][i] = out[i][j];
    }
  }
}

KERNEL plain_covariance(MATRIX(out, M, M), const MATRIX(data, N, M), MATRIX(c, N, M),
                        VECTOR(mean, M)) {
  FOR(j, 0, M) {
    mean[j] = 0;
    FOR(i, 0, N) mean[j] += data[i][j];
    mean[j] /= N;
  }
  FOR(i, 0, N) FOR(j, 0, M) c[i][j] = data[i][j] - mean[j];
  FOR(i, 0, M) FOR(j, i, M) {
    out[i][j] = 0;
    FOR(k, 0, N) out[i][j] += c[k][i] * c[k][j];
    out[i][j] /= N - 1;
    out[j][i] = out[i][j];
  }
}

// BLAS.

KERNEL plain_gemm(MATRIX(out, M, N), double alpha, double beta, const MATRIX(c, M, N),
                  const MATRIX(a, M, K), const MATRIX(b, K, N)) {
  FOR(i, 0, M) {
    FOR(j, 0, N) out[i][j] = beta * c[i][j];
    FOR(p, 0, K) FOR(j, 0, N) out[i][j] += alpha * a[i][p] * b[p][j];
  }
}

KERNEL plain_gemver(MATRIX(b, N, N), VECTOR(next, N), VECTOR(out, N), double alpha, double beta,
                    const MATRIX(a, N, N), const VECTOR(u1, N), const VECTOR(v1, N),
                    const VECTOR(u2, N), const VECTOR(v2, N), const VECTOR(w, N),
                    const VECTOR(x, N), const VECTOR(y, N), const VECTOR(z, N)) {
  COPY(next, x, N);
  COPY(out, w, N);
  FOR(i, 0, N) FOR(j, 0, N) b[i][j] = a[i][j] + u1[i] * v1[j] + u2[i] * v2[j];
  FOR(i, 0, N) FOR(j, 0, N) next[i] += beta * b[j][i] * y[j];
  FOR(i, 0, N) next[i] += z[i];
  FOR(i, 0, N) FOR(j, 0, N) out[i] += alpha * b[i][j] * next[j];
}

KERNEL plain_gesummv(VECTOR(out, N), double alpha, double beta, const MATRIX(a, N, N),
                     const MATRIX(b, N, N), const VECTOR(x, N)) {
  FOR(i, 0, N) {
    double ax = 0, bx = 0;
    FOR(j, 0, N) {
      ax += a[i][j] * x[j];
      bx += b[i][j] * x[j];
    }
    out[i] = alpha * ax + beta * bx;
  }
}

KERNEL plain_symm(MATRIX(out, M, N), double alpha, double beta, const MATRIX(c, M, N),
                  const MATRIX(a, M, M), const MATRIX(b, M, N)) {
  FOR(i, 0, M) FOR(j, 0, N) {
    double left = 0;
    FOR(k, 0, i) {
      out[k][j] += alpha * b[i][j] * a[i][k];
      left += b[k][j] * a[i][k];
    }
    out[i][j] = beta * c[i][j] + alpha * (b[i][j] * a[i][i] + left);
  }
}

KERNEL plain_syr2k(MATRIX(out, N, N), double alpha, double beta, const MATRIX(c, N, N),
                   const MATRIX(a, N, M), const MATRIX(b, N, M)) {
  COPY(out, c, N);
  FOR(i, 0, N) {
    FOR(j, 0, i + 1) out[i][j] *= beta;
    FOR(k, 0, M) FOR(j, 0, i + 1) out[i][j] += alpha * (a[j][k] * b[i][k] + b[j][k] * a[i][k]);
  }
}

KERNEL plain_syrk(MATRIX(out, N, N), double alpha, double beta, const MATRIX(c, N, N),
                  const MATRIX(a, N, M)) {
  COPY(out, c, N);
  FOR(i, 0, N) {
    FOR(j, 0, i + 1) out[i][j] *= beta;
    FOR(k, 0, M) FOR(j, 0, i + 1) out[i][j] += alpha * a[i][k] * a[j][k];
  }
}

KERNEL plain_trmm(MATRIX(out, M, N), double alpha, const MATRIX(a, M, M), const MATRIX(b, M, N)) {
  FOR(i, 0, M) FOR(j, 0, N) {
    out[i][j] = b[i][j];
    FOR(k, i + 1, M) out[i][j] += a[k][i] * b[k][j];
    out[i][j] *= alpha;
  }
}

// Kernels of linear algebra.

KERNEL plain_2mm(MATRIX(out, M, L), double alpha, double beta, const MATRIX(a, M, K),
                 const MATRIX(b, K, N), const MATRIX(c, N, L), const MATRIX(d, M, L),
                 MATRIX(ab, M, N)) {
  FOR(i, 0, M) FOR(j, 0, N) {
    ab[i][j] = 0;
    FOR(p, 0, K) ab[i][j] += alpha * a[i][p] * b[p][j];
  }
  FOR(i, 0, M) FOR(j, 0, L) {
    out[i][j] = beta * d[i][j];
    FOR(p, 0, N) out[i][j] += ab[i][p] * c[p][j];
  }
}

KERNEL plain_3mm(MATRIX(out, M, L), const MATRIX(a, M, K), const MATRIX(b, K, N),
                 const MATRIX(c, N, Q), const MATRIX(d, Q, L), MATRIX(ab, M, N), MATRIX(cd, N, L)) {
  FOR(i, 0, M) FOR(j, 0, N) {
    ab[i][j] = 0;
    FOR(p, 0, K) ab[i][j] += a[i][p] * b[p][j];
  }
  FOR(i, 0, N) FOR(j, 0, L) {
    cd[i][j] = 0;
    FOR(p, 0, Q) cd[i][j] += c[i][p] * d[p][j];
  }
  FOR(i, 0, M) FOR(j, 0, L) {
    out[i][j] = 0;
    FOR(p, 0, N) out[i][j] += ab[i][p] * cd[p][j];
  }
}

KERNEL plain_atax(VECTOR(out, N), const MATRIX(a, M, N), const VECTOR(x, N)) {
  FOR(j, 0, N) out[j] = 0;
  FOR(i, 0, M) {
    double ax = 0;
    FOR(j, 0, N) ax += a[i][j] * x[j];
    FOR(j, 0, N) out[j] += a[i][j] * ax;
  }
}

KERNEL plain_bicg(VECTOR(s, N), VECTOR(q, M), const MATRIX(a, M, N), const VECTOR(p, N),
                  const VECTOR(r, M)) {
  FOR(j, 0, N) s[j] = 0;
  FOR(i, 0, M) {
    q[i] = 0;
    FOR(j, 0, N) {
      s[j] += r[i] * a[i][j];
      q[i] += a[i][j] * p[j];
    }
  }
}

KERNEL plain_doitgen(double out[restrict L][M][N], const double a[restrict L][M][N],
                     const MATRIX(c, N, N)) {
  FOR(r, 0, L) FOR(q, 0, M) FOR(p, 0, N) {
    out[r][q][p] = 0;
    FOR(s, 0, N) out[r][q][p] += a[r][q][s] * c[s][p];
  }
}

KERNEL plain_mvt(VECTOR(first, N), VECTOR(second, N), const VECTOR(x, N), const VECTOR(y, N),
                 const VECTOR(u, N), const VECTOR(v, N), const MATRIX(a, N, N)) {
  COPY(first, x, N);
  COPY(second, y, N);
  FOR(i, 0, N) FOR(j, 0, N) first[i] += a[i][j] * u[j];
  FOR(i, 0, N) FOR(j, 0, N) second[i] += a[j][i] * v[j];
}

// Solvers. A sum is kept in a local where the compiler could not tell that it may be.

KERNEL plain_cholesky(MATRIX(s, N, N), const MATRIX(a, N, N)) {
  COPY(s, a, N);
  FOR(i, 0, N) {
    FOR(j, 0, i) {
      double rest = s[i][j];
      FOR(k, 0, j) rest -= s[i][k] * s[j][k];
      s[i][j] = rest / s[j][j];
    }
    double rest = s[i][i];
    FOR(k, 0, i) rest -= s[i][k] * s[i][k];
    s[i][i] = sqrt(rest);
  }
}

KERNEL plain_durbin(VECTOR(y, N), const VECTOR(r, N), VECTOR(z, N)) {
  double beta = 1;
  FOR(k, 0, N) {
    double sum = 0;
    FOR(i, 0, k) sum += r[k - 1 - i] * y[i];
    const double alpha = -(r[k] + sum) / beta;
    FOR(i, 0, k) z[i] = y[i] + alpha * y[k - 1 - i];
    FOR(i, 0, k) y[i] = z[i];
    y[k] = alpha;
    beta *= 1 - alpha * alpha;
  }
}

KERNEL plain_gramschmidt(MATRIX(q, M, N), MATRIX(r, N, N), const MATRIX(a, M, N), MATRIX(s, M, N)) {
  COPY(s, a, M);
  FOR(k, 0, N) {
    double squares = 0;
    FOR(i, 0, M) squares += s[i][k] * s[i][k];
    FOR(j, 0, k) r[k][j] = 0;
    r[k][k] = sqrt(squares);
    FOR(i, 0, M) q[i][k] = s[i][k] / r[k][k];
    FOR(j, k + 1, N) {
      r[k][j] = 0;
      FOR(i, 0, M) r[k][j] += q[i][k] * s[i][j];
      FOR(i, 0, M) s[i][j] -= q[i][k] * r[k][j];
    }
  }
}

KERNEL plain_lu(MATRIX(s, N, N), const MATRIX(a, N, N)) {
  COPY(s, a, N);
  FOR(i, 0, N) {
    FOR(j, 0, i) {
      double rest = s[i][j];
      FOR(k, 0, j) rest -= s[i][k] * s[k][j];
      s[i][j] = rest / s[j][j];
    }
    FOR(j, i, N) {
      double rest = s[i][j];
      FOR(k, 0, i) rest -= s[i][k] * s[k][j];
      s[i][j] = rest;
    }
  }
}

KERNEL plain_ludcmp(VECTOR(x, N), const MATRIX(a, N, N), const VECTOR(b, N), MATRIX(lu, N, N),
                    VECTOR(y, N)) {
  plain_lu(lu, a);
  FOR(i, 0, N) {
    double rest = b[i];
    FOR(j, 0, i) rest -= lu[i][j] * y[j];
    y[i] = rest;
  }
  BACK(i, 0, N) {
    double rest = y[i];
    FOR(j, i + 1, N) rest -= lu[i][j] * x[j];
    x[i] = rest / lu[i][i];
  }
}

KERNEL plain_trisolv(VECTOR(x, N), const MATRIX(l, N, N), const VECTOR(b, N)) {
  FOR(i, 0, N) {
    double rest = b[i];
    FOR(j, 0, i) rest -= l[i][j] * x[j];
    x[i] = rest / l[i][i];
  }
}

// Medley.

// One recursive filter along a line. `STEPS` runs `i` or `j`, and `sum` is what the input adds.
#define FILTER(STEPS, from, to, sum)               \
  {                                                \
    float x1 = 0, x2 = 0, y1 = 0, y2 = 0;          \
    STEPS {                                        \
      const float x0 = from[i][j];                 \
      to[i][j] = (sum) + b1 * y1 + b2 * y2;        \
      x2 = x1, x1 = x0, y2 = y1, y1 = to[i][j];    \
    }                                              \
    (void)x2;                                      \
  }

KERNEL plain_deriche(float out[restrict W][H], float alpha, const float image[restrict W][H],
                     float back[restrict W][H], float ahead[restrict W][H]) {
  const float e = expf(-alpha), k = (1 - e) * (1 - e) / (1 + 2 * alpha * e - expf(2 * alpha));
  const float a1 = k, a2 = k * e * (alpha - 1), a3 = k * e * (alpha + 1), a4 = -k * e * e;
  const float b1 = powf(2, -alpha), b2 = -e * e;
  FOR(i, 0, W) FILTER(FOR(j, 0, H), image, back, a1 * x0 + a2 * x1)
  FOR(i, 0, W) FILTER(BACK(j, 0, H), image, ahead, a3 * x1 + a4 * x2)
  FOR(i, 0, W) FOR(j, 0, H) out[i][j] = back[i][j] + ahead[i][j];
  FOR(j, 0, H) FILTER(FOR(i, 0, W), out, back, a1 * x0 + a2 * x1)
  FOR(j, 0, H) FILTER(BACK(i, 0, W), out, ahead, a3 * x1 + a4 * x2)
  FOR(i, 0, W) FOR(j, 0, H) out[i][j] = back[i][j] + ahead[i][j];
}

static inline int32_t least(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t most(int32_t a, int32_t b) { return a > b ? a : b; }

KERNEL plain_floyd_warshall(int32_t path[restrict N][N], const int32_t edges[restrict N][N]) {
  COPY(path, edges, N);
  FOR(k, 0, N) FOR(i, 0, N) {
    const int32_t there = path[i][k];
    FOR(j, 0, N) path[i][j] = least(path[i][j], there + path[k][j]);
  }
}

KERNEL plain_nussinov(int32_t t[restrict N][N], const int8_t bases[restrict N]) {
  memset(t, 0, (size_t)N * sizeof t[0]);
  BACK(i, 0, N) FOR(j, i + 1, N) {
    int32_t best = t[i + 1][j - 1] + (i < j - 1 && bases[i] + bases[j] == 3);
    best = most(best, most(t[i][j - 1], t[i + 1][j]));
    FOR(k, i + 1, j) best = most(best, t[i][k] + t[k + 1][j]);
    t[i][j] = best;
  }
}

// Stencils.

KERNEL plain_adi(MATRIX(u, N, N), const MATRIX(start, N, N), MATRIX(v, N, N), MATRIX(p, N, N),
                 MATRIX(q, N, N)) {
  const double sx = (double)N * N / T, sy = sx / 2;
  COPY(u, start, N);
  FOR(step, 0, T) {
    FOR(i, 1, N - 1) {
      p[i][0] = 0;
      q[i][0] = v[0][i] = v[N - 1][i] = 1;
      FOR(j, 1, N - 1) {
        const double pivot = 1 + 2 * sx - sx * p[i][j - 1];
        const double right = sy * u[j][i - 1] + (1 - 2 * sy) * u[j][i] + sy * u[j][i + 1];
        p[i][j] = sx / pivot;
        q[i][j] = (right + sx * q[i][j - 1]) / pivot;
      }
      BACK(j, 1, N - 1) v[j][i] = p[i][j] * v[j + 1][i] + q[i][j];
    }
    FOR(i, 1, N - 1) {
      p[i][0] = 0;
      q[i][0] = u[i][0] = u[i][N - 1] = 1;
      FOR(j, 1, N - 1) {
        const double pivot = 1 + 2 * sy - sy * p[i][j - 1];
        const double right = sx * v[i - 1][j] + (1 - 2 * sx) * v[i][j] + sx * v[i + 1][j];
        p[i][j] = sy / pivot;
        q[i][j] = (right + sy * q[i][j - 1]) / pivot;
      }
      BACK(j, 1, N - 1) u[i][j] = p[i][j] * u[i][j + 1] + q[i][j];
    }
  }
}

KERNEL plain_fdtd_2d(MATRIX(ex, M, N), MATRIX(ey, M, N), MATRIX(hz, M, N),
                     const MATRIX(ex0, M, N), const MATRIX(ey0, M, N), const MATRIX(hz0, M, N),
                     const VECTOR(source, T)) {
  COPY(ex, ex0, M);
  COPY(ey, ey0, M);
  COPY(hz, hz0, M);
  FOR(step, 0, T) {
    FOR(j, 0, N) ey[0][j] = source[step];
    FOR(i, 1, M) FOR(j, 0, N) ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
    FOR(i, 0, M) FOR(j, 1, N) ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]);
    FOR(i, 0, M - 1) FOR(j, 0, N - 1) {
      hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
    }
  }
}

#define HEAT(to, a)                                                             \
  FOR(i, 1, N - 1) FOR(j, 1, N - 1) FOR(k, 1, N - 1) to[i][j][k] =              \
      0.125 * (a[i + 1][j][k] - 2 * a[i][j][k] + a[i - 1][j][k]) +              \
      0.125 * (a[i][j + 1][k] - 2 * a[i][j][k] + a[i][j - 1][k]) +              \
      0.125 * (a[i][j][k + 1] - 2 * a[i][j][k] + a[i][j][k - 1]) + a[i][j][k]

KERNEL plain_heat_3d(double a[restrict N][N][N], const double start[restrict N][N][N],
                     double b[restrict N][N][N]) {
  COPY(a, start, N);
  COPY(b, start, N);
  FOR(step, 0, T) {
    HEAT(b, a);
    HEAT(a, b);
  }
}

KERNEL plain_jacobi_1d(VECTOR(a, N), const VECTOR(start, N), VECTOR(b, N)) {
  COPY(a, start, N);
  COPY(b, start, N);
  FOR(step, 0, T) {
    FOR(i, 1, N - 1) b[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1]);
    FOR(i, 1, N - 1) a[i] = 0.33333 * (b[i - 1] + b[i] + b[i + 1]);
  }
}

#define JACOBI(to, a)                          \
  FOR(i, 1, N - 1) FOR(j, 1, N - 1) to[i][j] = \
      0.2 * (a[i][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j] + a[i - 1][j])

KERNEL plain_jacobi_2d(MATRIX(a, N, N), const MATRIX(start, N, N), MATRIX(b, N, N)) {
  COPY(a, start, N);
  COPY(b, start, N);
  FOR(step, 0, T) {
    JACOBI(b, a);
    JACOBI(a, b);
  }
}

KERNEL plain_seidel_2d(MATRIX(a, N, N), const MATRIX(start, N, N)) {
  COPY(a, start, N);
  FOR(sweep, 0, T) FOR(i, 1, N - 1) FOR(j, 1, N - 1) {
    a[i][j] = (a[i - 1][j - 1] + a[i - 1][j] + a[i - 1][j + 1] + a[i][j] + a[i][j + 1] +
               a[i + 1][j - 1] + a[i + 1][j] + a[i + 1][j + 1] + a[i][j - 1]) / 9;
  }
}

void (*const kernel)(void) = (void (*)(void))WANTED;
