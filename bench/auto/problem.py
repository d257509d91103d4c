"""A kernel's data at one size, and the test of a result."""

import ctypes
import functools
import re
from typing import Any

import numpy as np

from bench import timing
from bench.auto.kernels import Data, Kernel, Sizes

TYPES = {"f32": np.float32, "i8": np.int8, "u8": np.uint8, "i32": np.int32}


def on_a_page(array: Data) -> Data:
    words = timing.zeros(-(-array.nbytes // 4))
    copy = words.view(array.dtype)[: array.size].reshape(array.shape)
    copy[...] = array
    return copy


def draw(parameters: str, sizes: Sizes) -> list[Any]:
    """Seeded data for parameters such as `alpha: f32, image: [h+4][2*w]u8`."""
    random, values = np.random.default_rng(0), []
    for dimensions, element in re.findall(r": ((?:\[.*?\])*)(\w+)", parameters):
        shape = [eval(size, {}, vars(sizes)) for size in re.findall(r"\[(.*?)\]", dimensions)]
        bound = 1 if element == "f32" else 128
        drawn = random.uniform(-bound, bound, shape)
        whole = drawn if element == "f32" else np.floor(drawn).astype(int)
        values.append(whole.astype(TYPES[element])[()])
    return values


def agrees(got: Data, want: Data) -> bool:
    if want.dtype.kind != "f":
        return np.array_equal(got, want)
    return np.allclose(got, want, rtol=1e-3, atol=1e-3 * abs(want).mean())


class Problem:
    def __init__(self, kernel: Kernel, sizes: str) -> None:
        """`sizes` is as for --size, such as `kernel.small`."""
        self.kernel = kernel
        self.sizes = Sizes(**{name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", sizes)})
        text = kernel.program.read_text()
        names, parameters = re.findall(r"def \w+\[(.*?)\]\((.*?)\) =", text)[-1]
        self.size_arguments = [getattr(self.sizes, name) for name in names.split(", ")]
        drawn = draw(parameters, self.sizes)
        fit = kernel.prepare(self.sizes, *drawn) if kernel.prepare else drawn
        self.inputs = [on_a_page(value) if value.ndim else value for value in fit]
        wanted = self.in_numpy()
        self.wanted: tuple[Data, ...] = wanted if isinstance(wanted, tuple) else (wanted,)
        self.results = [on_a_page(np.zeros(want.shape, want.dtype)) for want in self.wanted]

    def in_numpy(self) -> Any:
        return self.kernel.reference(self.sizes, *self.inputs)

    def bind(self, function: Any) -> timing.Contender:
        """A call of a C function that has the generated function's signature."""
        inputs = [timing.pointer(x) if x.ndim else ctypes.c_float(x.item()) for x in self.inputs]
        sizes = map(ctypes.c_int64, self.size_arguments)
        return functools.partial(function, *map(timing.pointer, self.results), *sizes, *inputs)

    def spoil_results(self) -> None:
        for result in self.results:
            result.fill(77)

    def is_solved(self) -> bool:
        return all(map(agrees, self.results, self.wanted))
