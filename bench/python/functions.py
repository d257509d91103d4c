"""The functions, as one writes them for NumPy. Sketchsat and JAX trace this same text."""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any
Shape = tuple[int, ...]


def perceptron(x: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> Array:
    hidden = np.maximum(x @ w1 + b1, 0)
    return hidden @ w2 + b2


def softmax(x: Array) -> Array:
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def attention(q: Array, k: Array, v: Array) -> Array:
    scores = q @ k.swapaxes(-1, -2) * q.shape[-1] ** -0.5
    return softmax(scores) @ v


def gelu(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


def layer_norm(x: Array, gain: Array, bias: Array) -> Array:
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = (centred * centred).mean(axis=-1, keepdims=True)
    return centred / np.sqrt(variance + 1e-5) * gain + bias


def rms_norm(x: Array, gain: Array) -> Array:
    return x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-6) * gain


def batch_norm(x: Array) -> Array:
    return (x - x.mean(axis=0)) / np.sqrt(x.var(axis=0) + 1e-5)


def distances(a: Array, b: Array) -> Array:
    return np.sqrt(((a[:, None] - b[None]) ** 2).sum(axis=-1))


def cosines(a: Array, b: Array) -> Array:
    unit_a = a / np.linalg.norm(a, axis=1, keepdims=True)
    unit_b = b / np.linalg.norm(b, axis=1, keepdims=True)
    return unit_a @ unit_b.T


def nearest(points: Array, centres: Array) -> Array:
    return ((points[:, None] - centres[None]) ** 2).sum(axis=-1).argmin(axis=1)


def jacobi(u: Array) -> Array:
    return 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def heat(u: Array) -> Array:
    inner = u[1:-1, 1:-1, 1:-1]
    around = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
    return inner + 0.1 * (around + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:] - 6 * inner)


def blur(image: Array) -> Array:
    p = np.pad(image, 2, mode="edge")
    rows = p[:, :-4] + 4 * p[:, 1:-3] + 6 * p[:, 2:-2] + 4 * p[:, 3:-1] + p[:, 4:]
    return (rows[:-4] + 4 * rows[1:-3] + 6 * rows[2:-2] + 4 * rows[3:-1] + rows[4:]) / 256


def gradients(image: Array) -> tuple[Array, Array]:
    across, down = image[:, 2:] - image[:, :-2], image[2:] - image[:-2]
    gx = across[:-2] + 2 * across[1:-1] + across[2:]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return gx, gy


def sobel(image: Array) -> Array:
    gx, gy = gradients(image)
    return np.sqrt(gx * gx + gy * gy)


def box(x: Array) -> Array:
    rows = x[:, :-2] + x[:, 1:-1] + x[:, 2:]
    return rows[:-2] + rows[1:-1] + rows[2:]


def harris(image: Array) -> Array:
    gx, gy = gradients(image)
    xx, xy, yy = box(gx * gx), box(gx * gy), box(gy * gy)
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


def max_pool(x: Array) -> Array:
    rows = np.maximum(x[:, ::2], x[:, 1::2])
    return np.maximum(rows[:, :, ::2], rows[:, :, 1::2])


# With the shapes of their arguments, which are all `float32`.
FUNCTIONS: dict[Callable[..., Array], list[Shape]] = {
    perceptron: [(256, 784), (784, 512), (512,), (512, 128), (128,)],
    attention: [(8, 256, 64)] * 3,
    softmax: [(1024, 1000)],
    gelu: [(512, 2048)],
    layer_norm: [(1024, 768), (768,), (768,)],
    rms_norm: [(512, 2048), (2048,)],
    batch_norm: [(4096, 256)],
    distances: [(512, 32), (512, 32)],
    cosines: [(512, 256), (1024, 256)],
    nearest: [(10000, 16), (32, 16)],
    jacobi: [(1026, 1026)],
    heat: [(130, 130, 130)],
    blur: [(1080, 1920)],
    sobel: [(1080, 1920)],
    harris: [(1080, 1920)],
    max_pool: [(64, 112, 112)],
}
