"""Runs one of Halide's autoschedulers on a kernel, in a child process, and loads the result."""

import ctypes
import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import halide as hl

from bench import halide_jit
from bench.auto.contest import Entry
from bench.auto.in_halide import ALGORITHMS
from bench.auto.kernels import KERNELS, Data, Kernel
from bench.auto.problem import Problem
from bench.common import ROOT, Failed, run
from bench.timing import Contender


class Buffer(ctypes.Structure):
    """halide_buffer_t"""

    _fields_ = [
        ("device", ctypes.c_uint64),
        ("device_interface", ctypes.c_void_p),
        ("host", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("type_code", ctypes.c_uint8),
        ("type_bits", ctypes.c_uint8),
        ("type_lanes", ctypes.c_uint16),
        ("dimensions", ctypes.c_int32),
        ("dim", ctypes.POINTER(ctypes.c_int32)),
        ("padding", ctypes.c_void_p),
    ]


def argument(value: Data) -> Any:
    if not value.ndim:
        return ctypes.c_float(float(value))
    dims = [
        field
        for extent, stride in zip(value.shape[::-1], value.strides[::-1], strict=True)
        for field in (0, extent, stride // value.itemsize, 0)
    ]
    element = ("iuf".index(value.dtype.kind), 8 * value.itemsize, 1)
    dim = (ctypes.c_int32 * len(dims))(*dims)
    return ctypes.byref(Buffer(0, None, value.ctypes.data, 0, *element, value.ndim, dim))


def bind(function: Any, problem: Problem) -> Contender:
    """Through ctypes, so that a call costs what a call of our code costs."""
    return functools.partial(function, *map(argument, [*problem.inputs, *problem.results]))


def estimates(array: Data) -> list[tuple[int, int]]:
    return [(0, extent) for extent in array.shape[::-1]]


def parameter(value: Data) -> Any:
    if not value.ndim:
        scalar = hl.Param(hl.Float(32))
        scalar.set_estimate(float(value))
        return scalar
    (image,) = halide_jit.parameters(value)
    image.set_estimates(estimates(value))
    return image


def build(name: str, autoscheduler: str, threads: str, library: str) -> None:
    """The child's work: writes the library, and prints the seconds that scheduling took."""
    kernel = KERNELS[name]
    problem = Problem(kernel, kernel.large)
    inputs = [parameter(value) for value in problem.inputs]
    pipeline = hl.Pipeline(ALGORITHMS[kernel.stem](problem.sizes, *inputs))
    # The buffers of an output that is a tuple all have the shape of its first.
    for output, result in zip(pipeline.outputs(), problem.results, strict=False):
        halide_jit.fix_layout(output.output_buffers()[0], result)
        output.set_estimates(estimates(result))

    plugin = f"lib*/libautoschedule_{autoscheduler.lower()}.so"
    hl.load_plugin(str(next(Path(hl.install_dir()).glob(plugin))))
    target = halide_jit.target().with_feature(hl.TargetFeature.NoBoundsQuery)
    settings = hl.AutoschedulerParams(autoscheduler, {"parallelism": threads})
    start = time.perf_counter()
    pipeline.apply_autoscheduler(target, settings)
    print(time.perf_counter() - start)

    pipeline.compile_to_object(f"{library}.o", inputs, "kernel", target)
    run("gcc", "-shared", f"{library}.o", "-o", library, "-lm", "-lpthread", "-ldl")
    # Code with no asserts may crash, and had better do so here.
    bind(ctypes.CDLL(library).kernel, problem)()


def entry(kernel: Kernel, autoscheduler: str, threads: int, timeout: float) -> Entry | None:
    if kernel.stem not in ALGORITHMS:
        return None
    with tempfile.TemporaryDirectory() as folder:
        library = os.path.join(folder, "kernel.so")
        child = [sys.executable, "-m", __name__, kernel.name, autoscheduler, str(threads), library]
        try:
            done = subprocess.run(child, cwd=ROOT, capture_output=True, text=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise Failed(f"it took over {timeout:g} s") from None
        if done.returncode != 0:
            last_line = done.stderr.strip().rpartition("\n")[2]
            raise Failed(last_line or f"it exited with {done.returncode}")
        function = ctypes.CDLL(library).kernel
    return Entry(functools.partial(bind, function), scheduling_seconds=float(done.stdout))


if __name__ == "__main__":
    build(*sys.argv[1:])
