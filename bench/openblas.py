"""Debian's OpenBLAS, with the kernel for the widest vectors that the processor has."""

import ctypes
import functools
import os
import re
import shutil
import tempfile
from pathlib import Path

from bench.common import Failed, run
from bench.timing import Array, Contender, pointer

ROW_MAJOR, NO_TRANSPOSE = 101, 111


def set_environment() -> None:
    """Sets the variables that OpenBLAS reads when it is loaded."""
    # Left to itself, or to a setting meant for other programs, it may choose a slower kernel.
    flags = Path("/proc/cpuinfo").read_text().split()
    widest = "SkylakeX" if "avx512vl" in flags else "Haswell" if "avx2" in flags else None
    if kernel := os.environ.get("BENCH_OPENBLAS_KERNEL", widest):
        os.environ["OPENBLAS_CORETYPE"] = kernel
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    # Idle threads spin for 2^24 cycles, not 2^28, and so leave the next contender its cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "24")


@functools.cache
def library() -> ctypes.CDLL:
    set_environment()
    found = re.search(r"libopenblas\.so\.0 .*=> (.*)", run("/sbin/ldconfig", "-p"))
    if not found:
        raise Failed("OpenBLAS is not installed")
    # A copy, since NumPy may have loaded it before those variables were set.
    with tempfile.TemporaryDirectory() as folder:
        blas = ctypes.CDLL(shutil.copy(found[1], f"{folder}/openblas-copy.so"))
    blas.openblas_get_config.restype = blas.openblas_get_corename.restype = ctypes.c_char_p
    blas.cblas_sdot.restype = ctypes.c_float
    return blas


def describe() -> str:
    version = library().openblas_get_config().decode().split()[1]
    return f"OpenBLAS {version} with its {library().openblas_get_corename().decode()} kernel"


def matmul(out: Array, a: Array, b: Array, threads: int) -> Contender:
    library().openblas_set_num_threads(threads)
    (m, k), n = a.shape, b.shape[1]
    one, zero = ctypes.c_float(1), ctypes.c_float(0)
    shape = (ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, m, n, k)
    operands = (one, pointer(a), k, pointer(b), n, zero, pointer(out), n)
    return functools.partial(library().cblas_sgemm, *shape, *operands)


def dot(out: Array, xs: Array, ys: Array, threads: int) -> Contender:
    library().openblas_set_num_threads(threads)
    sdot = functools.partial(library().cblas_sdot, len(xs), pointer(xs), 1, pointer(ys), 1)
    return lambda: out.fill(sdot())
