"""The computations that are timed, each with its data and a test of its result."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.common import EXAMPLES
from bench.timing import Array, close, random, zeros

MATMUL = EXAMPLES / "matmul" / "matmul.rise"

# The seven published versions, and the sketches that lead to each.
VERSIONS = {
    name: [EXAMPLES / "matmul" / f"{stage}.sketch" for stage in stages.split()]
    for name, stages in {
        "baseline": "baseline",
        "blocking": "split reorder1",
        "vectorization": "split reorder1 lower1",
        "loop-perm": "split reorder2 lower2",
        "array-packing": "split reorder2 store lower3",
        "cache-blocks": "split reorder2 store lower4",
        "parallel": "split reorder2 store lower5",
    }.items()
}


def tiles_at_once(least_vector_bytes: int) -> int:
    """Our back end computes two neighbouring tiles at once if the vectors are at least this wide.

    That doubles the columns of the sketch's tile, so the peers' tiles are doubled too.
    """
    flags = Path("/proc/cpuinfo").read_text().split()
    vector_bytes = 64 if "avx512f" in flags else 32 if "avx" in flags else 16
    return 2 if vector_bytes >= least_vector_bytes else 1


def columns_of(version: str) -> int:
    """The columns of the tile that our code of a published version really has."""
    return 32 * (tiles_at_once(32) if version != "blocking" else 1)


# The same for the sketches of BLIS and of the convolution, which both ask for 16.
REGISTER_COLUMNS = 16 * tiles_at_once(64)


@dataclass
class Workload:
    kind: str  # the name of each peer's function for it
    program: Path
    sizes: tuple[int, ...]
    inputs: tuple[Array, Array]
    out: Array
    flops: float
    is_right: Callable[[str], bool]


def matmul(m: int, n: int, k: int) -> Workload:
    a, b, out = random(m, k, seed=1), random(k, n, seed=2), zeros(m, n)
    # Freivalds' test: multiply both sides by a random vector.
    probe = np.random.default_rng(3).standard_normal(n)
    want = np.einsum("ik,k", a, np.einsum("kj,j", b, probe))

    def is_right(_: str) -> bool:
        return close(np.einsum("ij,j", out, probe), want)

    return Workload("matmul", MATMUL, (m, n, k), (a, b), out, 2 * m * n * k, is_right)


def conv(h: int, w: int, ci: int, co: int) -> Workload:
    image, weights = random(h + 2, w + 2, ci, seed=1), random(3, 3, ci, co, seed=2)
    out, want = zeros(h, w, co), np.zeros((h, w, co))
    for y, x in np.ndindex(3, 3):
        want += np.einsum("hwc,co->hwo", image[y : y + h, x : x + w], weights[y, x])
    program, flops = EXAMPLES / "tensor" / "conv.rise", 18 * h * w * ci * co
    sizes = (h, w, ci, co)
    return Workload(
        "conv", program, sizes, (image, weights), out, flops, lambda _: close(out, want)
    )


def dot(n: int) -> Workload:
    xs, ys, out = random(n, seed=1), random(n, seed=2), zeros()
    want = np.einsum("i,i", xs, ys, dtype=np.float64)
    program = EXAMPLES / "tensor" / "dot.rise"
    return Workload("dot", program, (n,), (xs, ys), out, 2 * n, lambda _: close(out, want))
