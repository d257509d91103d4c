"""The example kernels: the sizes to check and to time each at, and its answer in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bench.common import EXAMPLES

Data = NDArray[Any]
Sizes = SimpleNamespace
f32 = np.float32


@dataclass(frozen=True)
class Kernel:
    name: str  # the program's stem, then after a dash what tells two rows apart
    small: str  # sizes to check at, which no tile divides
    large: str  # sizes to time at
    reference: Callable[..., Any]  # from the sizes and the inputs to the result, or a tuple of them
    prepare: Callable[..., tuple[Any, ...]] | None = None  # likewise; makes random inputs fit

    @property
    def stem(self) -> str:
        return self.name.partition("-")[0]

    @property
    def program(self) -> Path:
        return self._example(f"{self.stem}.rise")

    @property
    def sketch(self) -> Path:
        return self._example(f"{self.stem}.sketch")

    @staticmethod
    def _example(file: str) -> Path:
        return EXAMPLES / ELSEWHERE.get(file, f"kernels/{file}")


ELSEWHERE = {
    "matmul.sketch": "matmul/tuned.sketch",
    "softmax.rise": "tensor/softmax.rise",
    "softmax.sketch": "tensor/softmax-tuned.sketch",
}


def linear_gelu(_: Sizes, x: Data, w: Data, bias: Data) -> Any:
    v = x @ w.T + bias
    return 0.5 * v * (1 + np.tanh(0.7978845608 * (v + 0.044715 * v * v * v)))


def mm2(_: Sizes, alpha: f32, beta: f32, a: Data, b: Data, c: Data, d: Data) -> Any:
    return beta * d + (alpha * (a @ b)) @ c


def qgemm(_: Sizes, a: Data, b: Data, bias: Data, scale: Data) -> Any:
    sums = (a.astype(float) @ b.astype(float) + bias).astype(f32)
    return np.clip(np.floor(sums * scale + 0.5), -128, 127).astype(np.int8)


def exact_scale(_: Sizes, a: Data, b: Data, bias: Data, scale: Data) -> tuple[Data, ...]:
    """With a power of two, a fused multiply-add rounds as the two steps do."""
    return a, b, bias, np.full_like(scale, 2**-9)


def conv_nchw(_: Sizes, x: Data, f: Data) -> Any:
    padded: Any = np.pad(x, ((0, 0), (1, 1), (1, 1)))
    patches = sliding_window_view(padded, (1, 3, 3))[:, ::2, ::2, 0]
    return np.tensordot(f, patches, ([1, 2, 3], [0, 3, 4]))


def dwconv(size: Sizes, x: Data, f: Data) -> Any:
    padded = np.pad(x, ((1, 1), (1, 1), (0, 0)))
    return sum(padded[i : i + size.h, j : j + size.w] * f[i, j] for i, j in np.ndindex(3, 3))


def softmax(_: Sizes, x: Data) -> Any:
    e = np.exp(x - x.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


def causal(size: Sizes, q: Data, k: Data, v: Data) -> Any:
    scores = np.where(np.tri(size.t, dtype=bool), q @ k.T / size.d**0.5, f32(-np.inf))
    return softmax(size, scores) @ v


def rmsnorm(_: Sizes, x: Data, gain: Data) -> Any:
    return x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6) * gain


def covariance(size: Sizes, x: Data) -> Any:
    centred = x - x.mean(0)
    return centred.T @ centred / f32(size.n - 1)


def syrk(size: Sizes, alpha: f32, beta: f32, a: Data, c: Data) -> Any:
    return np.where(np.tri(size.n, dtype=bool), beta * c + alpha * (a @ a.T), c)


def nbody(_: Sizes, x: Data, y: Data, z: Data, mass: Data) -> Any:
    deltas = [v[None] - v[:, None] for v in (x, y, z)]
    r2 = sum(d * d for d in deltas) + 0.01
    pull = mass / (r2 * np.sqrt(r2))
    return tuple((pull * d).sum(1) for d in deltas)


def gradients(g: Data) -> tuple[Any, Any]:
    across, down = g[:, 2:] - g[:, :-2], g[2:] - g[:-2]
    return (
        across[:-2] + 2 * across[1:-1] + across[2:],
        down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:],
    )


def sobel(_: Sizes, image: Data) -> Any:
    gx, gy = gradients(np.pad(image, 1, "edge").astype(np.int16))
    return np.minimum(abs(gx) + abs(gy), 255).astype(np.uint8)


def harris(size: Sizes, rgb: Data) -> Any:
    def box(p: Data) -> Any:
        return sum(p[i : i + size.h, j : j + size.w] for i, j in np.ndindex(3, 3))

    ix, iy = gradients(rgb.astype(f32) @ np.array([0.299, 0.587, 0.114], f32) / 256)
    xx, xy, yy = box(ix * ix), box(ix * iy), box(iy * iy)
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


def unsharp(size: Sizes, image: Data) -> Any:
    taps = np.array([1, 4, 6, 4, 1], f32) / 16
    g = 0.299 * image[0] + 0.587 * image[1] + 0.114 * image[2]
    rows: Any = sum(taps[d] * g[d : d + size.h] for d in range(5))
    blurred, centre = sum(taps[d] * rows[:, d : d + size.w] for d in range(5)), g[2:-2, 2:-2]
    return (2 * centre - blurred) / centre * image[:, 2:-2, 2:-2]


def jacobi2d(size: Sizes, a: Data) -> Any:
    a = a.copy()
    for _ in range(size.t):
        total = a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1]
        a[1:-1, 1:-1] = 0.2 * total
    return a


def gray(_: Sizes, rgb: Data) -> Any:
    weighted = rgb.astype(np.uint16) @ np.array([77, 150, 29], np.uint16)
    return ((weighted + 128) >> 8).astype(np.uint8)


def maxpool(size: Sizes, x: Data) -> Any:
    return x.reshape(size.c, size.h, 2, size.w, 2).max((2, 4))


def rotate(a: Data, b: Data, cos: Data, sin: Data) -> tuple[Data, Data]:
    return a * cos[:, None] - b * sin[:, None], a * sin[:, None] + b * cos[:, None]


def rope(_: Sizes, x: Data, cos: Data, sin: Data) -> Any:
    return np.stack(rotate(x[..., 0], x[..., 1], cos, sin), -1)


def rope_half(size: Sizes, x: Data, cos: Data, sin: Data) -> Any:
    return np.concatenate(rotate(x[..., : size.d], x[..., size.d :], cos, sin), -1)


def cholesky(_: Sizes, a: Data) -> Any:
    return np.linalg.cholesky(a) + np.triu(a, 1)


def positive_definite(size: Sizes, a: Data) -> tuple[Data]:
    return (a @ a.T + size.n * np.eye(size.n, dtype=f32),)


MNK = "m=13,n=70,k=33"
SHAPES = {
    "1024": "m=1024,n=1024,k=1024",
    "1001": "m=1001,n=1001,k=1001",
    "256": "m=256,n=256,k=256",
    "127": "m=127,n=127,k=127",
    "tall": "m=16384,n=64,k=256",
    "wide": "m=16,n=4096,k=1024",
    "deep": "m=96,n=96,k=16384",
    "2048": "m=2048,n=2048,k=2048",
}

GROUPS = {
    "dense": [
        Kernel("linear_gelu", MNK, "m=192,n=512,k=512", linear_gelu),
        Kernel("mm2", f"{MNK},l=67", "m=256,n=256,k=256,l=256", mm2),
        Kernel("qgemm", MNK, "m=192,n=256,k=256", qgemm, exact_scale),
        Kernel("conv_nchw", "ci=5,co=37,h=6,w=9", "ci=64,co=64,h=28,w=28", conv_nchw),
        Kernel("dwconv", "h=7,w=9,c=21", "h=28,w=28,c=96", dwconv),
        Kernel("causal", "t=77,d=40", "t=512,d=64", causal),
        Kernel("softmax", "m=5,n=133", "m=64,n=2048", softmax),
        Kernel("rmsnorm", "m=5,n=133", "m=32,n=2048", rmsnorm),
        Kernel("atax", "m=13,n=70", "m=1000,n=1000", lambda _, a, x: (a @ x) @ a),
        Kernel("bicg", "m=13,n=70", "m=1000,n=1000", lambda _, a, p, r: (r @ a, a @ p)),
        Kernel("covariance", "n=33,m=70", "n=256,m=256", covariance),
        Kernel("syrk", "n=70,k=33", "n=384,k=256", syrk),
        Kernel("nbody", "n=77", "n=1024", nbody),
        Kernel("sobel", "h=5,w=77", "h=480,w=640", sobel),
        Kernel("harris", "h=9,w=41", "h=480,w=640", harris),
        Kernel("unsharp", "h=37,w=41", "h=480,w=640", unsharp, lambda _, x: (abs(x) + 0.1,)),
        Kernel("jacobi2d", "t=3,n=37", "t=20,n=250", jacobi2d),
        Kernel("gray", "h=5,w=77", "h=256,w=640", gray),
        Kernel("maxpool", "c=3,h=5,w=21", "c=8,h=56,w=56", maxpool),
        Kernel("rope", "t=5,h=3,d=21", "t=64,h=8,d=64", rope),
        Kernel("rope_half", "t=5,h=3,d=21", "t=64,h=8,d=64", rope_half),
        Kernel("transp", "m=37,n=21", "m=500,n=500", lambda _, a: np.ascontiguousarray(a.T)),
        Kernel("cholesky", "n=37", "n=256", cholesky, positive_definite),
    ],
    "matmul": [
        Kernel(f"matmul-{name}", MNK, sizes, lambda _, a, b: a @ b)
        for name, sizes in SHAPES.items()
    ],
}
KERNELS = {kernel.name: kernel for group in GROUPS.values() for kernel in group}
