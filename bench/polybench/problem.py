"""A kernel's data at one size, and calls of C functions on it."""

import ctypes
import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from bench import timing
from bench.auto.problem import on_a_page
from bench.common import SKETCHSAT, Word, run
from bench.polybench.kernels import Arguments, Data, Kernel

TYPES = {"f64": np.float64, "f32": np.float32, "i32": np.int32, "i8": np.int8}


def agrees(got: Data, want: Data) -> bool:
    if got.dtype.kind != "f":
        return np.array_equal(got, want)
    tolerance = 1e-9 if got.dtype == np.float64 else 1e-4
    return np.allclose(got, want, rtol=tolerance, atol=tolerance * abs(want).mean())


def c_value(x: Data) -> Any:
    return timing.pointer(x) if x.ndim else np.ctypeslib.as_ctypes_type(x.dtype)(x.item())


class Problem:
    def __init__(self, kernel: Kernel, sizes: str, sketchsat: Word = SKETCHSAT) -> None:
        self.kernel = kernel
        given = {name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", sizes)}
        entry = r"def \w+\[([^]]*)\]\(([^)]*)\) ="
        names, parameters = re.findall(entry, kernel.program.read_text())[-1]
        self.sizes = {name: given[name] for name in names.split(", ")}
        self.inputs = self.arrays(parameters)
        header = run(sketchsat, "opt", kernel.program, "--emit", "header")
        self.results = [x for name, x in self.arrays(header).items() if name.startswith("out")]
        random = np.random.default_rng(0)
        for x in self.inputs.values():
            floats = x.dtype.kind == "f"
            x[...] = random.uniform(-1, 1, x.shape) if floats else random.integers(1, 100, x.shape)
        self.arguments = Arguments(**self.sizes, **self.inputs)
        kernel.prepare(self.arguments)

    def arrays(self, text: str) -> dict[str, Data]:
        """Zeros for each declaration such as `a: [m][n]f64`."""
        found = {}
        for name, dimensions, element in re.findall(r"(\w+): ((?:\[\w+\])*)([fi]\d+)", text):
            shape = [self.sizes[size] for size in re.findall(r"\w+", dimensions)]
            found[name] = on_a_page(np.zeros(shape, TYPES[element]))
        return found

    def in_numpy(self) -> Sequence[Data]:
        wanted = self.kernel.reference(self.arguments)
        return wanted if isinstance(wanted, tuple) else [wanted]

    @functools.cached_property
    def scratch(self) -> list[Data]:
        """Each has room for any matrix of the sizes, and for any input."""
        room = max(max(self.sizes.values()) ** 2, *(x.size for x in self.inputs.values()))
        return [on_a_page(np.zeros(room)) for _ in range(self.kernel.scratch)]

    def generated(self, function: Any) -> timing.Contender:
        """A call of a function that Sketchsat has written."""
        results, inputs = map(c_value, self.results), map(c_value, self.inputs.values())
        sizes = map(ctypes.c_int64, self.sizes.values())
        return functools.partial(function, *results, *sizes, *inputs)

    def plain(self, function: Any) -> timing.Contender:
        """A call of the kernel's function in plain.c."""
        arrays = map(c_value, [*self.results, *self.inputs.values(), *self.scratch])
        return functools.partial(function, *arrays)

    def solve(self, contender: timing.Contender) -> list[Data]:
        """What a call leaves in the results."""
        for result in self.results:
            result.fill(77)
        contender()
        return [result.copy() for result in self.results]
