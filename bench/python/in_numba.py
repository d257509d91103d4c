"""The functions as Numba wants them: loops, which it takes where it refuses `axis` and `keepdims`.

Like Sketchsat, it may regroup sums and fuse products with them. Its `@` calls OpenBLAS.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import scipy.linalg  # noqa: F401 (it loads the OpenBLAS that Numba calls)
from numba import prange
from threadpoolctl import ThreadpoolController

Array = Any
F = np.float32

_POOLS = ThreadpoolController()
_MATH = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
parallel: Decorator = numba.njit(parallel=True, **_MATH)
# For those whose threads are OpenBLAS's, with which Numba's own would fight.
serial: Decorator = numba.njit(**_MATH)


@serial
def perceptron(x: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> Array:
    hidden = x @ w1
    for i in range(hidden.shape[0]):
        for j in range(hidden.shape[1]):
            hidden[i, j] = max(hidden[i, j] + b1[j], F(0))
    out = hidden @ w2
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] += b2[j]
    return out


@serial
def softmax_row(out: Array, row: Array, scale: Any) -> None:
    top, total = row.max(), F(0)
    for j in range(len(row)):
        out[j] = np.exp((row[j] - top) * scale)
        total += out[j]
    for j in range(len(row)):
        out[j] /= total


@parallel
def softmax(x: Array) -> Array:
    out = np.empty_like(x)
    for i in prange(len(x)):
        softmax_row(out[i], x[i], F(1))
    return out


@parallel
def heads(q: Array, k: Array, v: Array) -> Array:
    out = np.empty_like(q)
    for head in prange(len(q)):
        scores = q[head] @ k[head].T
        for row in scores:
            softmax_row(row, row, F(q.shape[-1] ** -0.5))
        out[head] = scores @ v[head]
    return out


def attention(q: Array, k: Array, v: Array) -> Array:
    with _POOLS.limit(limits=1, user_api="blas"):  # the heads have the threads
        return heads(q, k, v)


@parallel
def gelu(x: Array) -> Array:
    return F(0.5) * x * (F(1) + np.tanh(F(0.7978846) * (x + F(0.044715) * x * x * x)))


@parallel
def layer_norm(x: Array, gain: Array, bias: Array) -> Array:
    out, n = np.empty_like(x), x.shape[1]
    for i in prange(len(x)):
        total = squares = F(0)
        for j in range(n):
            total += x[i, j]
        mean = total / F(n)
        for j in range(n):
            squares += (x[i, j] - mean) * (x[i, j] - mean)
        deviation = np.sqrt(squares / F(n) + F(1e-5))
        for j in range(n):
            out[i, j] = (x[i, j] - mean) / deviation * gain[j] + bias[j]
    return out


@parallel
def rms_norm(x: Array, gain: Array) -> Array:
    out, n = np.empty_like(x), x.shape[1]
    for i in prange(len(x)):
        squares = F(0)
        for j in range(n):
            squares += x[i, j] * x[i, j]
        root = np.sqrt(squares / F(n) + F(1e-6))
        for j in range(n):
            out[i, j] = x[i, j] / root * gain[j]
    return out


@parallel
def batch_norm(x: Array) -> Array:
    (m, n), out = x.shape, np.empty_like(x)
    mean, squares = np.zeros(n, F), np.zeros(n, F)
    for i in range(m):
        for j in range(n):
            mean[j] += x[i, j]
    for j in range(n):
        mean[j] /= F(m)
    for i in range(m):
        for j in range(n):
            squares[j] += (x[i, j] - mean[j]) * (x[i, j] - mean[j])
    deviation = np.sqrt(squares / F(m) + F(1e-5))
    for i in prange(m):
        for j in range(n):
            out[i, j] = (x[i, j] - mean[j]) / deviation[j]
    return out


@serial
def squared_distance(a: Array, i: int, b: Array, j: int) -> Any:
    total = F(0)
    for p in range(a.shape[1]):
        total += (a[i, p] - b[j, p]) * (a[i, p] - b[j, p])
    return total


@parallel
def distances(a: Array, b: Array) -> Array:
    out = np.empty((len(a), len(b)), F)
    for i in prange(len(a)):
        for j in range(len(b)):
            out[i, j] = np.sqrt(squared_distance(a, i, b, j))
    return out


@serial
def unit_rows(x: Array) -> Array:
    out = np.empty_like(x)
    for i in range(len(x)):
        squares = F(0)
        for j in range(x.shape[1]):
            squares += x[i, j] * x[i, j]
        length = np.sqrt(squares)
        for j in range(x.shape[1]):
            out[i, j] = x[i, j] / length
    return out


@serial
def cosines(a: Array, b: Array) -> Array:
    return unit_rows(a) @ unit_rows(b).T


@parallel
def nearest(points: Array, centres: Array) -> Array:
    out = np.zeros(len(points), np.int64)
    for i in prange(len(points)):
        best = F(np.inf)
        for j in range(len(centres)):
            distance = squared_distance(points, i, centres, j)
            if distance < best:
                best, out[i] = distance, j
    return out


@parallel
def jacobi(u: Array) -> Array:
    out = np.empty((u.shape[0] - 2, u.shape[1] - 2), F)
    for y in prange(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = F(0.25) * (u[y, x + 1] + u[y + 2, x + 1] + u[y + 1, x] + u[y + 1, x + 2])
    return out


@parallel
def heat(u: Array) -> Array:
    out = np.empty((u.shape[0] - 2, u.shape[1] - 2, u.shape[2] - 2), F)
    for z in prange(out.shape[0]):
        for y in range(out.shape[1]):
            row, target = u[z + 1, y + 1], out[z, y]
            a, b, c, d = u[z, y + 1], u[z + 2, y + 1], u[z + 1, y], u[z + 1, y + 2]
            for x in range(out.shape[2]):
                around = a[x + 1] + b[x + 1] + c[x + 1] + d[x + 1] + row[x] + row[x + 2]
                target[x] = row[x + 1] + F(0.1) * (around - F(6) * row[x + 1])
    return out


@parallel
def blur(image: Array) -> Array:
    (h, w), out = image.shape, np.empty_like(image)
    for y in prange(h):
        middle = np.int64(y)
        a, b, c = image[max(middle - 2, 0)], image[max(middle - 1, 0)], image[y]
        d, e = image[min(middle + 1, h - 1)], image[min(middle + 2, h - 1)]
        p = np.empty(w + 4, F)
        for x in range(w):
            p[x + 2] = a[x] + F(4) * (b[x] + d[x]) + F(6) * c[x] + e[x]
        p[0] = p[1] = p[2]
        p[w + 3] = p[w + 2] = p[w + 1]
        for x in range(w):
            out[y, x] = (p[x] + F(4) * (p[x + 1] + p[x + 3]) + F(6) * p[x + 2] + p[x + 4]) / F(256)
    return out


@serial
def gradients(a: Array, b: Array, c: Array, x: int) -> tuple[Any, Any]:
    gx = a[x + 2] - a[x] + F(2) * (b[x + 2] - b[x]) + c[x + 2] - c[x]
    gy = c[x] - a[x] + F(2) * (c[x + 1] - a[x + 1]) + c[x + 2] - a[x + 2]
    return gx, gy


@parallel
def sobel(image: Array) -> Array:
    out = np.empty((image.shape[0] - 2, image.shape[1] - 2), F)
    for y in prange(out.shape[0]):
        a, b, c = image[y], image[y + 1], image[y + 2]
        for x in range(out.shape[1]):
            gx, gy = gradients(a, b, c, x)
            out[y, x] = np.sqrt(gx * gx + gy * gy)
    return out


@parallel
def harris(image: Array) -> Array:
    h, w = image.shape[0] - 4, image.shape[1] - 4
    gx, gy, out = np.empty((h + 2, w + 2), F), np.empty((h + 2, w + 2), F), np.empty((h, w), F)
    for y in prange(h + 2):
        a, b, c = image[y], image[y + 1], image[y + 2]
        for x in range(w + 2):
            gx[y, x], gy[y, x] = gradients(a, b, c, x)
    for y in prange(h):
        across, down, target = gx[y : y + 3], gy[y : y + 3], out[y]
        for x in range(w):
            xx = xy = yy = F(0)
            for i in range(3):
                for j in range(3):
                    u, v = across[i, x + j], down[i, x + j]
                    xx, xy, yy = xx + u * u, xy + u * v, yy + v * v
            target[x] = xx * yy - xy * xy - F(0.04) * (xx + yy) * (xx + yy)
    return out


@parallel
def max_pool(x: Array) -> Array:
    out = np.empty((len(x), x.shape[1] // 2, x.shape[2] // 2), F)
    for c in prange(len(x)):
        for y in range(out.shape[1]):
            a, b, target = x[c, 2 * y], x[c, 2 * y + 1], out[c, y]
            for i in range(len(target)):
                target[i] = max(max(a[2 * i], b[2 * i]), max(a[2 * i + 1], b[2 * i + 1]))
    return out
