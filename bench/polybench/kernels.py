"""The kernels of examples/polybench: their sizes, their data, and NumPy's version of each."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.common import EXAMPLES

Data = NDArray[Any]
# The sizes and the parameters of a program, by their names.
Arguments = SimpleNamespace


@dataclass(frozen=True)
class Kernel:
    name: str
    large: str  # the sizes to time it at, as for --size
    small: str  # and to test it at
    reference: Callable[[Arguments], Any]  # the result, or a tuple of them
    # Changes random data, in place, into a problem that has a well-conditioned answer.
    prepare: Callable[[Arguments], None] = lambda _: None
    scratch: int = 0  # how many work arrays its plain C takes

    @property
    def program(self) -> Path:
        return EXAMPLES / "polybench" / f"{self.name}.rise"


def positive_definite(x: Arguments) -> None:
    x.a[...] = x.a @ x.a.T / x.n + np.eye(x.n)


def dominant_diagonal(matrix: Data) -> None:
    matrix += len(matrix) * np.eye(len(matrix))


def weak_correlations(x: Arguments) -> None:
    x.r /= 2 * x.n


def a_flat_column(x: Arguments) -> None:
    x.data[:, 1] /= 100


def pixels(x: Arguments) -> None:
    x.alpha[...] = 0.25
    x.image[...] = abs(x.image)


def four_bases(x: Arguments) -> None:
    x.bases %= 4


def lower_update(x: Arguments, product: Data) -> Data:
    result: Data = np.where(np.tri(x.n, dtype=bool), x.beta * x.c + x.alpha * product, x.c)
    return result


def gemver(x: Arguments) -> tuple[Data, ...]:
    b = x.a + np.outer(x.u1, x.v1) + np.outer(x.u2, x.v2)
    middle = x.x + x.beta * b.T @ x.y + x.z
    return b, middle, x.w + x.alpha * b @ middle


def lu(x: Arguments) -> Data:
    a: Data = x.a.copy()
    for k in range(x.n):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return a


def durbin(x: Arguments) -> Data:
    lags: Data = abs(np.subtract.outer(np.arange(x.n), np.arange(x.n)))
    return np.linalg.solve(np.append(1, x.r)[lags], -x.r)


def gramschmidt(x: Arguments) -> tuple[Data, ...]:
    q, r = np.linalg.qr(x.a)
    signs = np.sign(np.diag(r))
    return q * signs, r * signs[:, None]


def correlation(x: Arguments) -> Data:
    deviations = x.data.std(axis=0)
    scales = np.where(deviations <= 0.1, 1, deviations)
    result: Data = np.cov(x.data.T, bias=True) / np.outer(scales, scales)
    np.fill_diagonal(result, 1)
    return result


def deriche(x: Arguments) -> Data:
    alpha = float(x.alpha)
    e = np.exp(-alpha)
    k = (1 - e) ** 2 / (1 + 2 * alpha * e - np.exp(2 * alpha))

    def smoothing(n: int) -> Data:
        """The matrix of the two filters along a line."""
        one, back, back2 = (np.eye(n, k=-shift) for shift in range(3))
        recursion = np.linalg.inv(one - 2**-alpha * back + e * e * back2)
        causal = recursion @ (one + e * (alpha - 1) * back)
        return np.array(k * (causal + recursion.T @ (e * (alpha + 1) * back - e * e * back2).T))

    return np.array(smoothing(x.w) @ x.image @ smoothing(x.h).T)


def floyd_warshall(x: Arguments) -> Data:
    paths: Data = x.edges
    for _ in range(x.n.bit_length()):
        paths = np.minimum(paths, (paths[:, :, None] + paths[None]).min(axis=1))
    return paths


def nussinov(x: Arguments) -> Data:
    @functools.cache
    def most(i: int, j: int) -> int:
        """Base j is unpaired, or pairs with some base k."""
        if j <= i:
            return 0
        partners = [k for k in range(i, j - 1) if x.bases[k] + x.bases[j] == 3]
        return max([most(i, j - 1), *(most(i, k - 1) + 1 + most(k + 1, j - 1) for k in partners)])

    return np.array([[most(i, j) for j in range(x.n)] for i in range(x.n)])


def adi(x: Arguments) -> Data:
    def half_step(u: Data, implicit: float, explicit: float) -> Data:
        """The inner rows of u, solved down the columns; turned, and with ones at both ends."""
        m = x.n - 2
        right = u[:, 1:-1] + explicit * np.diff(u, 2, axis=1)
        right[[0, -1]] += implicit
        matrix = np.eye(m) + implicit * (2 * np.eye(m) - np.eye(m, k=1) - np.eye(m, k=-1))
        return np.pad(np.linalg.solve(matrix, right).T, ((0, 0), (1, 1)), constant_values=1)

    sx = x.n**2 / x.t
    u: Data = x.start.copy()
    for _ in range(x.t):
        u[1:-1] = half_step(half_step(u[1:-1], sx, sx / 2), sx / 2, sx)
    return u


def fdtd_2d(x: Arguments) -> tuple[Data, ...]:
    ex, ey, hz = x.ex0.copy(), x.ey0.copy(), x.hz0.copy()
    for value in x.source:
        ey[0] = value
        ey[1:] -= 0.5 * np.diff(hz, axis=0)
        ex[:, 1:] -= 0.5 * np.diff(hz, axis=1)
        hz[:-1, :-1] -= 0.7 * (np.diff(ex, axis=1)[:-1] + np.diff(ey, axis=0)[:, :-1])
    return ex, ey, hz


def star_stencil(centre: float, neighbour: float, x: Arguments) -> Data:
    a: Data = x.start.copy()
    inside = (slice(1, -1),) * a.ndim
    for _ in range(2 * x.t):
        around = sum(np.roll(a, shift, axis) for axis in range(a.ndim) for shift in (1, -1))
        a[inside] = (centre * a + neighbour * around)[inside]
    return a


def seidel_2d(x: Arguments) -> Data:
    a: Data = x.start.copy()
    for _, i, j in np.ndindex(x.t, x.n - 2, x.n - 2):
        a[i + 1, j + 1] = a[i : i + 3, j : j + 3].mean()
    return a


# Each size to time at lies between PolyBench's MEDIUM and LARGE.
ALL = [
    Kernel("correlation", "m=500,n=600", "m=43,n=37", correlation, a_flat_column, scratch=3),
    Kernel("covariance", "m=500,n=600", "m=43,n=37", lambda x: np.cov(x.data.T), scratch=2),
    Kernel(
        "gemm", "m=500,n=550,k=600", "m=29,n=43,k=37", lambda x: x.alpha * x.a @ x.b + x.beta * x.c
    ),
    Kernel("gemver", "n=1000", "n=75", gemver),
    Kernel("gesummv", "n=700", "n=75", lambda x: (x.alpha * x.a + x.beta * x.b) @ x.x),
    Kernel(
        "symm",
        "m=500,n=600",
        "m=37,n=43",
        lambda x: x.alpha * (np.tril(x.a) + np.tril(x.a, -1).T) @ x.b + x.beta * x.c,
    ),
    Kernel(
        "syr2k", "n=600,m=500", "n=43,m=37", lambda x: lower_update(x, x.a @ x.b.T + x.b @ x.a.T)
    ),
    Kernel("syrk", "n=600,m=500", "n=43,m=37", lambda x: lower_update(x, x.a @ x.a.T)),
    Kernel(
        "trmm", "m=500,n=600", "m=37,n=43", lambda x: x.alpha * (x.b + np.tril(x.a, -1).T @ x.b)
    ),
    Kernel(
        "2mm",
        "m=400,n=450,k=550,l=600",
        "m=29,n=43,k=19,l=37",
        lambda x: x.alpha * x.a @ x.b @ x.c + x.beta * x.d,
        scratch=1,
    ),
    Kernel(
        "3mm",
        "m=400,n=450,k=500,l=550,q=600",
        "m=29,n=43,k=19,l=37,q=23",
        lambda x: x.a @ x.b @ x.c @ x.d,
        scratch=2,
    ),
    Kernel("atax", "m=1000,n=1100", "m=37,n=75", lambda x: x.a.T @ (x.a @ x.x)),
    Kernel("bicg", "m=1100,n=1000", "m=37,n=75", lambda x: (x.r @ x.a, x.a @ x.p)),
    Kernel("doitgen", "l=75,m=70,n=100", "l=7,m=13,n=43", lambda x: x.a @ x.c),
    Kernel("mvt", "n=1000", "n=75", lambda x: (x.x + x.a @ x.u, x.y + x.v @ x.a)),
    Kernel(
        "cholesky",
        "n=800",
        "n=75",
        lambda x: np.linalg.cholesky(x.a) + np.triu(x.a, 1),
        positive_definite,
    ),
    Kernel("durbin", "n=1000", "n=75", durbin, weak_correlations, scratch=1),
    Kernel("gramschmidt", "m=500,n=400", "m=57,n=43", gramschmidt, scratch=1),
    Kernel("lu", "n=700", "n=75", lu, lambda x: dominant_diagonal(x.a)),
    Kernel(
        "ludcmp",
        "n=700",
        "n=75",
        lambda x: np.linalg.solve(x.a, x.b),
        lambda x: dominant_diagonal(x.a),
        scratch=2,
    ),
    Kernel(
        "trisolv",
        "n=1000",
        "n=75",
        lambda x: np.linalg.solve(np.tril(x.l), x.b),
        lambda x: dominant_diagonal(x.l),
    ),
    Kernel("deriche", "w=1920,h=1080", "w=75,h=43", deriche, pixels, scratch=2),
    Kernel("floyd-warshall", "n=800", "n=75", floyd_warshall),
    Kernel("nussinov", "n=900", "n=57", nussinov, four_bases),
    Kernel("adi", "t=100,n=300", "t=3,n=43", adi, scratch=3),
    Kernel("fdtd-2d", "t=100,m=400,n=500", "t=5,m=29,n=43", fdtd_2d),
    Kernel("heat-3d", "t=100,n=60", "t=3,n=21", lambda x: star_stencil(0.25, 0.125, x), scratch=1),
    Kernel(
        "jacobi-1d",
        "t=250,n=1000",
        "t=5,n=75",
        lambda x: star_stencil(0.33333, 0.33333, x),
        scratch=1,
    ),
    Kernel("jacobi-2d", "t=100,n=500", "t=3,n=43", lambda x: star_stencil(0.2, 0.2, x), scratch=1),
    Kernel("seidel-2d", "t=100,n=450", "t=3,n=23", seidel_2d),
]
KERNELS = {kernel.name: kernel for kernel in ALL}
