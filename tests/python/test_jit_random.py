"""Random NumPy functions give NumPy's results under `jit`, at two sizes each.

Floats are kept to small multiples of a quarter, whose sums are exact in any order. A result that is
rounded is returned but not used again, so that no comparison or index can turn on its last bit.

SKETCHSAT_SEEDS=2000 draws more functions, and SKETCHSAT_COMPILED=500 compiles more of them.
"""

import os
import random
import warnings

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import sketchsat

SEEDS = int(os.environ.get("SKETCHSAT_SEEDS", 150))
COMPILED = int(os.environ.get("SKETCHSAT_COMPILED", 12))
FIRST = int(os.environ.get("SKETCHSAT_FIRST_SEED", 0))

ERRORS = (ArithmeticError, DeprecationWarning, IndexError, TypeError, ValueError)
TYPES = ["f4"] * 5 + [
    "f8",
    "f8",
    "i4",
    "i4",
    "i8",
    "u1",
    "u1",
    "i1",
    "i2",
    "u2",
    "u4",
    "u8",
    "f2",
    "?",
]
SCALARS = [
    "0",
    "1",
    "2",
    "3",
    "-1",
    "-3",
    "200",
    "300",
    "70000",
    "0.5",
    "-1.5",
    "2.0",
    "True",
    "s",
    "k",
]
SCALARS += [
    "np.float32(2)",
    "np.float64(0.5)",
    "np.int8(-2)",
    "np.uint8(3)",
    "np.int64(5)",
    "1 - s",
]
OPERATORS = ["+", "-", "*", "/", "//", "%", "&", "|", "^", "<<", ">>"]
RELATIONS = ["<", "<=", ">", ">=", "==", "!="]
BINARY = ["maximum", "minimum", "fmax", "fmin", "fmod", "logical_and", "logical_or", "logical_xor"]
UNARY = ["negative", "abs", "sign", "square", "floor", "ceil", "trunc", "rint", "invert", "isnan"]
UNARY += ["isfinite", "logical_not", "sqrt", "copy", "zeros_like", "ones_like", "nan_to_num"]
ROUNDED = ["exp", "log", "tanh", "sin", "log1p", "expm1", "arctan"]
REDUCTIONS = ["sum", "prod", "max", "min", "any", "all", "count_nonzero", "nansum"]


class Function:
    """Draws statements, and keeps those that NumPy runs."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        axes = "".join(self.random.sample("lmn", self.pick([1, 2, 2, 2, 3])))
        self.parameters = {"a": (axes, self.pick(TYPES))}
        for name in "bc":
            own = axes[self.random.randrange(len(axes)) :] if self.chance(0.7) else axes[::-1]
            own = "".join("1" if self.chance(0.1) else axis for axis in own)
            self.parameters[name] = own, self.pick([self.parameters["a"][1], self.pick(TYPES)])
        self.parameters["ids"] = self.pick(["l", "m", "lm"]), self.pick(["i8", "i4", "i1", "u1"])
        self.data = seed
        self.lines, self.results, self.usable = [], [], ["a", "b", "c"]
        self.values = self.run([])
        for _ in range(60):
            if len(self.lines) < 2 + seed % 7:
                self.add_statement()

    def chance(self, share):
        return self.random.random() < share

    def arguments(self, variant):
        draw = np.random.default_rng([self.data, variant])
        extents = [[2, 3, 4, 5, 6], [0, 1, 2, 3, 4, 6, 7, 17, 20]][variant]
        sizes = {axis: int(draw.choice(extents)) for axis in "lmn"} | {"1": 1}
        arrays = []
        for name, (axes, dtype) in self.parameters.items():
            shape, kind = [sizes[axis] for axis in axes], np.dtype(dtype).kind
            values = draw.integers(-6, 7, shape) / (2 if kind == "f" else 1)
            if name == "ids":
                values = draw.integers(-2 * (kind == "i"), 2 + 2 * variant, shape)
            elif kind == "f" and draw.random() < 0.3:
                special = draw.choice([np.nan, np.inf, -np.inf], shape)
                values = np.where(draw.random(shape) < 0.1, special, values)
            array = values.astype(dtype if kind == "f" else "i8").astype(dtype)
            arrays.append(np.asfortranarray(array) if draw.random() < 0.15 else array)
        return [*arrays, float(draw.choice([0.5, -2.0, 1.5])), int(draw.integers(0, 4))]

    def text(self, lines, results):
        body = "".join(f"    {line}\n" for line in lines)
        return f"def drawn(a, b, c, ids, s, k):\n{body}    return {results}\n"

    def define(self, lines, results):
        scope = {"np": np, "windows": sliding_window_view}
        exec(self.text(lines, results), scope)
        return scope["drawn"]

    def run(self, lines):
        return self.define(lines, "locals()")(*self.arguments(0))

    def add_statement(self):
        name = f"v{len(self.lines)}"
        x = self.pick([self.usable[-1], self.pick(self.usable)])
        kinds = [self.elementwise] * 4 + [self.view] * 4 + [self.reduction] * 2
        kinds += [
            self.rearranged,
            self.product,
            self.gathered,
            self.rounded,
            self.write,
            self.write,
        ]
        kind = self.pick(kinds)
        line = kind(x) if kind == self.write else f"{name} = {kind(x)}"
        try:
            values = self.run([*self.lines, line])
        except (*ERRORS, AttributeError):
            return
        if kind == self.write:
            if not all(is_exact(values[each]) for each in self.usable):
                return
        elif not isinstance(values[name], np.ndarray | np.generic) or values[name].size > 2000:
            return
        elif kind != self.rounded and is_exact(values[name]):
            self.usable.append(name)
        self.lines.append(line)
        self.values = values
        self.results += [name] if kind != self.write else []

    def operand(self):
        return self.pick(self.usable) if self.chance(0.6) else f"({self.pick(SCALARS)})"

    def axis(self, x):
        return self.random.randrange(-max(self.values[x].ndim, 1), max(self.values[x].ndim, 1))

    def elementwise(self, x):
        a, b = self.random.sample([x, self.operand()], 2)
        return self.pick(
            [
                f"{a} {self.pick(OPERATORS[:3])} {b}",
                f"{a} {self.pick(OPERATORS)} {b}",
                f"{a} {self.pick(RELATIONS)} {b}",
                f"np.{self.pick(BINARY)}({a}, {b})",
                f"np.{self.pick(UNARY)}({x})",
                f"np.where({self.pick(self.usable)} > 0, {a}, {b})",
                f"np.clip({x}, {self.pick(['-1', '0', 'None'])}, {self.pick(['2', '1.5', 'k'])})",
                f"np.where(abs({x}) < 100, {x}, 0).astype('{self.pick(TYPES)}')",
                f"{x} ** {self.pick(['2', '3', '0', 'k', '2.0'])}",
                f"{x} {self.pick('+*')} {self.pick([f'len({x})', f'np.arange({x}.shape[-1])'])}",
            ]
        )

    def key(self, x):
        parts = []
        for _ in range(self.random.randint(0, self.values[x].ndim)):
            bounds = [self.pick(["", "", "", "1", "-1", "2", "-2", "k", "9", "-9"]) for _ in "ab"]
            step = self.pick(["", "", "", "2", "-1", "-2", "3"])
            whole = self.pick(["0", "-1", "1", "k"])
            parts.append(self.pick([":".join([*bounds, step])] * 3 + [":", whole]))
        for extra in ["None", "..."]:
            if self.chance(0.25):
                parts.insert(self.random.randint(0, len(parts)), extra)
        return parts

    def view(self, x):
        order = self.random.sample(range(self.values[x].ndim), self.values[x].ndim)
        shape = ["-1", "2, -1", "-1, 3", f"{x}.shape[::-1]", f"len({x}), -1", f"-1, {x}.shape[-1]"]
        return self.pick(
            [
                *[f"{x}[{', '.join(self.key(x)) or '...'}]"] * 5,
                *[f"{x}.reshape({self.pick(shape)})"] * 2,
                f"{x}.T",
                f"{x}.transpose({order})",
                f"np.moveaxis({x}, {self.axis(x)}, {self.axis(x)})",
                f"np.flip({x}, {self.axis(x)})",
                f"np.expand_dims({x}, {self.axis(x)})",
                f"{x}.{self.pick(['squeeze', 'ravel', 'flatten', 'diagonal'])}()",
                f"windows({x}, {self.pick('123')}, {self.axis(x)})",
                f"np.broadcast_to({x}, (2, *{x}.shape))",
            ]
        )

    def rearranged(self, x):
        widths = [
            "1",
            "(2, 0)",
            "(1, 3)",
            "k",
            str([(0, 1), (2, 1), (1, 0)][: self.values[x].ndim]),
        ]
        modes = ["'edge'", "'reflect'", "'symmetric'", "'constant'", "constant_values=(1, 2)"]
        return self.pick(
            [
                *[f"np.pad({x}, {self.pick(widths)}, {self.pick(modes)})"] * 3,
                f"np.pad({x}, 1, 'wrap')",
                *[f"np.concatenate([{x}, {self.pick(self.usable)}, {x}], {self.axis(x)})"] * 2,
                f"np.stack([{x}, {self.pick(self.usable)}], {self.axis(x)})",
                f"np.roll({x}, {self.pick(['1', '-2', 'k'])}, {self.pick([self.axis(x), None])})",
                f"np.repeat({x}, 2, {self.axis(x)})",
                f"np.tile({x}, {self.pick(['2', '(2, 1)'])})",
                f"np.{self.pick(['tril', 'triu'])}({x}, {self.pick(['0', '-1', 'k'])})",
                f"np.split({x}, 2, {self.axis(x)})[1]",
                f"np.zeros({x}.shape, {x}.dtype)",
            ]
        )

    def reduction(self, x):
        axes = self.pick([self.axis(x), self.axis(x), None, (0, -1)])
        keep = self.pick(["", ", keepdims=True"])
        return self.pick(
            [
                *[f"np.{self.pick(REDUCTIONS)}({x}, {axes}{keep})"] * 4,
                f"{x}.{self.pick(['argmax', 'argmin'])}({axes}{keep})",
                f"{x}.cumsum({axes})",
                f"np.maximum.accumulate({x}, {self.axis(x)})",
                f"np.diff({x}, axis={self.axis(x)})",
            ]
        )

    def product(self, x):
        y, z = self.pick(self.usable), self.pick(self.usable)
        terms = ["".join(self.random.choices("ijkl", k=self.values[v].ndim)) for v in (x, y, z)]
        count = self.pick([1, 2, 2, 3])
        kept = "".join(
            label for label in "ljik" if label in "".join(terms[:count]) and self.chance(0.6)
        )
        subscripts = ",".join(terms[:count]) + self.pick(["", f"->{kept}"])
        # NumPy may take a factor out of a sum, which changes what an infinite one gives.
        finite = [f"np.nan_to_num({v}, posinf=1, neginf=2)" for v in (x, y, z)]
        return self.pick(
            [
                f"{x} @ {y}",
                f"{x} @ {y}.T",
                f"np.{self.pick(['dot', 'inner', 'outer', 'convolve'])}({x}, {y})",
                f"np.einsum('...i,...i', {finite[0]}, {finite[1]})",
                *[f"np.einsum('{subscripts}', {', '.join(finite[:count])})"] * 2,
            ]
        )

    def gathered(self, x):
        parts = self.key(x)
        for _ in range(self.pick([1, 1, 2])):
            ids = self.pick(["ids", "ids", "ids.T", "ids.ravel()[0]", "[1, -1, 0]", "[[0], [-1]]"])
            parts.insert(self.random.randint(0, len(parts)), ids)
        return self.pick([f"{x}[{', '.join(parts)}]"] * 3 + [f"np.take({x}, ids, {self.axis(x)})"])

    def rounded(self, x):
        axes = self.pick([self.axis(x), None])
        return self.pick(
            [
                f"np.{self.pick(ROUNDED)}({x})",
                f"{x}.{self.pick(['mean', 'var', 'std'])}({axes})",
                f"np.linalg.norm({x}, axis={axes})",
                f"{x} ** {self.pick(['0.5', '1.5', '-1.0', 's'])}",
            ]
        )

    def write(self, x):
        target = f"{x}[{', '.join(self.key(x)) or '...'}]"
        value = self.pick([self.operand(), self.pick("123"), f"np.flip({target})"])
        if self.values[x].dtype == "u8":  # a sum with it may be a float that it cannot hold
            return f"{target} = 2"
        return self.pick(
            [
                f"{x} {self.pick(OPERATORS[:3])}= {self.operand()}",
                f"{target} {self.pick(OPERATORS[:3])}= {value}",
                f"{target} = np.where(abs({value}) < 100, {value}, 0)",
                f"{target} = {self.pick('123')}",
                f"{x}[{x} > 1] = {self.pick(['0', 'k'])}",
            ]
        )


def is_exact(value):
    if value.dtype.kind != "f":
        return True
    finite = np.asarray(value)[np.isfinite(value)].astype("f8")
    return bool(np.all((abs(finite) <= (8 if value.dtype == "f2" else 128)) & (finite % 0.25 == 0)))


def outcome(function, arguments):
    try:
        return [*function(*arguments), *arguments[:4]]
    except ERRORS as error:
        return error


def check(seed, **options):
    drawn = Function(seed)
    results = f"[{', '.join(drawn.results)}]"
    function = drawn.define(drawn.lines, results)
    jitted = sketchsat.jit(function, **options)
    for variant in (0, 1):
        shown = [getattr(x, "shape", x) for x in drawn.arguments(variant)]
        print(drawn.text(drawn.lines, results), drawn.parameters, shown)
        want = outcome(function, drawn.arguments(variant))
        try:
            got = outcome(jitted, drawn.arguments(variant))
        except sketchsat.TraceError as error:
            assert isinstance(want, Exception) or "may be a view or a copy" in str(error)
            continue
        if isinstance(want, Exception):
            assert isinstance(got, Exception), f"NumPy raises {want!r}"
            continue
        if isinstance(got, Exception):
            if "for collapsing" in str(got):  # NumPy lets `ii` match an extent of 0 to any
                continue
            raise got
        for name, ours, theirs in zip([*drawn.results, *drawn.parameters], got, want, strict=True):
            assert (type(ours), ours.dtype, ours.shape) == (
                type(theirs),
                theirs.dtype,
                theirs.shape,
            ), name
            if theirs.dtype.kind == "f":
                slack = 64 * float(np.finfo(theirs.dtype).eps)
                np.testing.assert_allclose(ours, theirs, rtol=slack, atol=slack, err_msg=name)
            else:
                np.testing.assert_array_equal(ours, theirs, err_msg=name)


@pytest.fixture(autouse=True)
def quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "elementwise comparison failed")  # as NumPy 2 does
        yield


@pytest.mark.parametrize("seed", range(FIRST, FIRST + SEEDS))
def test_interpreted(seed):
    check(seed, sketch=None, target="interp")


@pytest.mark.parametrize("seed", range(FIRST + SEEDS, FIRST + SEEDS + COMPILED))
def test_compiled(seed):
    check(seed)
