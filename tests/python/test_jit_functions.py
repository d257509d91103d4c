"""Each traced function against NumPy's, the ufuncs on their hardest values."""

import warnings

import numpy as np
import pytest
from test_jit import agrees, data, interpreted, same

import sketchsat

UNARY = """negative positive absolute fabs sign square reciprocal sqrt cbrt floor ceil trunc rint
exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh
arctanh deg2rad rad2deg isnan isinf isfinite logical_not"""
BINARY = """add subtract multiply divide power maximum minimum fmax fmin hypot arctan2 logaddexp
heaviside equal less logical_xor"""
ON_INTEGERS = """add subtract multiply divide floor_divide remainder fmod maximum bitwise_and
bitwise_or bitwise_xor left_shift right_shift less greater_equal not_equal"""

MAGNITUDES = [0, 1e-20, 1e-6, 0.1, 0.5, 0.999, 1, 1.5, 2, 2.5, 8, 25, 89, 1000, 1e10, 1e30, np.inf]
FLOATS = [*MAGNITUDES, *(-float(x) for x in MAGNITUDES), np.nan]


@pytest.fixture(autouse=True)
def quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def compare(functions, *arrays, ulps=16):
    """In one compiled kernel, and with no slack near zero."""
    got = sketchsat.jit(lambda *xs: [function(*xs) for function in functions])(*arrays)
    for function, ours in zip(functions, got, strict=True):
        want = function(*arrays)
        assert ours.dtype == want.dtype, function
        if want.dtype.kind == "f":
            limits = np.finfo(want.dtype)
            np.testing.assert_allclose(
                ours, want, ulps * limits.eps, limits.tiny, err_msg=str(function)
            )
        else:
            np.testing.assert_array_equal(ours, want, err_msg=str(function))


def ufuncs(names):
    return [getattr(np, name) for name in names.split()]


def pairs(values, others):
    return [np.ravel(x) for x in np.meshgrid(values, others)]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats(dtype):
    values = np.array(FLOATS, dtype)
    powers = [lambda x, p=p: x**p for p in (-2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 0.3)]
    compare([*ufuncs(UNARY), *powers, lambda x: np.power(x, 0.5)], values)
    compare(ufuncs(BINARY), *pairs(values, values))
    compare([np.copysign, lambda a, b: np.signbit(b)], *pairs(values, values[:-1]))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_remainders_of_floats_are_exact(dtype):
    dividends = np.array([0, 1, 0.3, 0.7, 6, 1234.5678, 1.7e9 + 0.25, 3e12], dtype)
    divisors = np.array([0.1, 1, 3, 2 * np.pi, 1e20], dtype)
    functions = [np.remainder, np.fmod, np.floor_divide]
    compare(functions, *pairs([*dividends, *-dividends], [*divisors, *-divisors]), ulps=0)
    compare(functions, *pairs(np.array(FLOATS, dtype), np.array(FLOATS, dtype)), ulps=0)


@pytest.mark.parametrize("first, second", [("i1", "i1"), ("u1", "i1"), ("i8", "i8"), ("u8", "u4")])
def test_integers(first, second):
    def hardest(dtype):
        limits = np.iinfo(dtype)
        values = [limits.min, -7, -2, -1, 0, 1, 2, 7, 8, 63, 64, limits.max]
        return np.array([x for x in values if x >= limits.min], dtype)

    compare(
        [*ufuncs(ON_INTEGERS), lambda a, b: a ** (b & 63)], *pairs(hardest(first), hardest(second))
    )


@pytest.mark.parametrize("dtype, count", [("f4", 10), ("f8", 22)])
def test_logarithms_of_powers_are_exact(dtype, count):
    twos, tens = 2.0 ** np.arange(-100, 100), 10.0 ** np.arange(count)
    logs = sketchsat.jit(lambda a, b: (np.log2(a), np.log10(b)))(
        twos.astype(dtype), tens.astype(dtype)
    )
    assert [x.tolist() for x in logs] == [list(range(-100, 100)), list(range(count))]


@pytest.mark.parametrize(
    "dtype, names", [("f8", f"{BINARY} copysign remainder"), ("u1", f"{ON_INTEGERS} power")]
)
def test_a_constant_on_either_side(dtype, names):
    def both(x):
        return [(f(x, 0.1), f(0.1, x)) if dtype == "f8" else (f(x, 3), f(3, x)) for f in functions]

    functions = ufuncs(names)
    agrees(interpreted(both), abs(data(9)).astype(dtype))


def test_integers_compare_by_value():
    signed, unsigned = pairs(
        np.array([-1, 0, 2**62, 2**62 + 1]), np.array([0, 2**62, 2**64 - 1], "u8")
    )
    agrees(
        interpreted(lambda a, b: (a < b, b <= a, a == b, b > -1, a.astype("u1") < 300)),
        signed,
        unsigned,
    )


def test_a_negative_power_of_an_integer_raises():
    for exponent in (-1, np.array([2, -1])):
        with pytest.raises(ValueError, match="negative integer powers"):
            interpreted(lambda x, p: x**p)(np.array([1, 2]), exponent)


@pytest.mark.parametrize(
    "text",
    [
        "np.round(x, 1), x.round(), np.around(x, -1), x.astype(int).round()",
        "x.clip(-1, y), np.clip(x, None, 0), x.clip(min=y[0])",
        "np.ptp(x, 1), x.sum(0, 'f8', initial=2), x.max(initial=9)",
        "x.var(0, ddof=1), x.std(keepdims=True), x.mean((0, 1), dtype='f8'), (x > 0).mean()",
        "[np.linalg.norm(x, p, 1) for p in (None, 1, 2, np.inf)], np.linalg.norm(x, 'fro')",
        "np.add.reduce(x), np.multiply.accumulate(x, 1), np.subtract.outer(y, x), x.cumprod()",
        "np.tensordot(x, x, ([0], [0])), np.tensordot(x, x.T, 1), np.vdot(x, x), np.dot(x, 2)",
        "np.einsum('ij,kj,kl->il', x, x, x), np.einsum('ii', x[:, :3]), np.trace(x, 1)",
        "np.stack([x, -x])[:, None] @ np.stack([x.T] * 3), y @ x.T, (x > 0) @ (y > 0)",
        "[f(y, y[:n], m) for f in (np.convolve, np.correlate) for n in (2, 3) for m in MODES]",
        "[np.correlate(y[:2], y, m) for m in MODES], np.diff(x, 2)",
        "np.hstack([x, x]), np.vstack([x, y]), np.column_stack([y, x.T]), np.split(y, [1, 3])",
        "np.take_along_axis(x, x.argmax(1, keepdims=True), 1), np.take(np.arange(9), x.argmin(0))",
        "x[[0, 2], [1, -1]], x[:, np.array([True, False, True, True])], x[None, 1, ..., [0]]",
        "np.eye(len(y), k=1) * y, np.tri(*x.shape) * x, np.arange(len(y), 0, -2), np.full(2, y[0])",
        "np.array([y[0], 2, y[1]]), np.asarray(x, 'f8'), np.ascontiguousarray(x.T), np.zeros(2)",
        "[np.pad(y, (9, 2), m) for m in ('reflect', 'symmetric', 'edge')], np.pad(x, [[1], [2]])",
        "np.pad(x, 1, constant_values=((1, 2), (3, y[0]))), np.roll(x, (1, -1), (0, 1))",
        "np.add(x, y, dtype='f8'), np.add(x, y, out=x.copy(), where=x > 0), divmod(x, 2)",
        "x * np.array([1, 2, 3, 4]), x @ np.linspace(0, 1, 40).reshape(4, 10), x + [1, 2, 3, 4]",
        "np.array([y.argmax() + 2**62 + 1, 0.5], 'i8'), np.concatenate([y, 1], None), divmod(7, x)",
        "np.einsum('ij,j', x, y, optimize=True), np.add(x, y, out=np.zeros(shape=x.shape))",
        "x.astype('f2') * y.astype('f2') + 1, np.sqrt(abs(x).astype('u1')), x.astype('f2').sum(0)",
    ],
)
def test_functions(text):
    function = eval(f"lambda x, y: ({text})", {"np": np, "MODES": ("valid", "same", "full")})
    agrees(interpreted(function), data(3, 4), data(4))


@pytest.mark.parametrize("jit", [interpreted, sketchsat.jit])
def test_sums_by_index(jit):
    @jit
    def tally(sums, small, points, ids):
        np.add.at(sums, ids, points)
        np.add.at(small, ids.reshape(2, -1) - 1, 100)
        np.add.at(sums.T, [0, -1, 0], 0.5)
        return sums * 2, np.bincount(ids, minlength=len(sums)), np.bincount(ids, points[:, 0], 9)

    for count, rows in [(40, 5), (6, 7), (0, 3)]:
        ids = np.arange(count) ** 2 % rows
        agrees(tally, data(rows, 3), np.ones(rows, "u1"), data(count, 3), ids)


def test_a_count_past_minlength_is_left_to_numpy():
    counts = interpreted(lambda ids: np.bincount(ids, minlength=3))
    agrees(counts, np.array([0, 7, 2], "u1"))
    with pytest.raises(ValueError, match="negative"):
        counts(np.array([0, -1]))
    with pytest.raises(sketchsat.TraceError, match="give it a minlength"):
        interpreted(lambda ids: np.bincount(ids))(np.arange(3))


def test_a_long_sum_is_as_accurate_as_numpys():
    x = np.full(2**22, 0.1, "f4")
    same(sketchsat.jit(lambda x: (x.sum(), x.mean()))(x), (x[0] * np.float32(2**22), x[0]))


def test_a_range_whose_step_numpy_rounds():
    agrees(interpreted(lambda x, n: x + np.arange(n, n - 9, -1, dtype="f2")), data(9), 3000)


def test_a_bound_that_is_nan():
    jitted = interpreted(lambda x, low: x.clip(low, 1))
    for low in (-1.0, np.nan):
        same(jitted(data(4), low), data(4).clip(low, 1))
    agrees(interpreted(lambda x: x.clip(np.nan, 1)), data(4))
    agrees(interpreted(lambda x: x.clip(None, x[0])), np.array([np.nan, 5]))


def test_a_scalar_that_no_integer_holds_is_not_assigned():
    @interpreted
    def assign(x, y, a):
        x[0], x[1] = y[0], a

    agrees(assign, np.zeros(2, "i1"), np.array([-128.5]), 2.7)
    agrees(assign, np.zeros(2, "i1"), np.array([300]) // 3, -2.7)
    for first, second in [(np.nan, 0.0), (0.0, np.nan)]:
        with pytest.raises(ValueError, match="NaN"):
            assign(np.zeros(2, "i1"), np.array([first]), second)


def test_an_array_of_another_library_is_refused():
    class Series:
        __array_priority__ = 1000

        def __array__(self, dtype=None, copy=None):
            return np.ones(3)

    with pytest.raises(sketchsat.TraceError, match="a Series"):
        interpreted(lambda x, series: x + series)(data(3), Series())


def test_any_byte_but_zero_is_true():
    mask = np.array([0, 1, 2, 255] * 20, "u1").view(bool)
    jitted = sketchsat.jit(lambda m, x: (m.sum(), m * x, np.where(m, x, 0), ~m, m == m[::-1]))
    same(jitted(mask, data(80)), jitted.__wrapped__(mask.view("u1") > 0, data(80)))
    assert sketchsat.einsum("i,i", mask, np.ones(80, int)) == 60
    assert sketchsat.einsum("i,i->i", mask[:4], mask[:4]).view("u1").tolist() == [0, 1, 1, 1]
