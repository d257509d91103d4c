"""Conversions, bits and rounding on their hardest values, against NumPy and Python's integers."""

import itertools
import math
import platform
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

STRICT = "-O2 -Wall -Wextra -Werror"
NO_F16C = "-march=x86-64" if platform.machine() == "x86_64" else ""
TARGETS = {
    "interpreter": ("interp", {}),
    "opencl": ("opencl", {}),
    "gcc": ("c", {"CC": "gcc", "CFLAGS": STRICT}),
    "gcc-portable": ("c", {"CC": "gcc", "CFLAGS": f"{STRICT} {NO_F16C}"}),
    "gcc-16-bytes": ("c", {"CC": "gcc", "CFLAGS": f"{STRICT} -DVECTOR_BYTES=16"}),
    "clang-32-bytes": ("c", {"CC": "clang", "CFLAGS": f"{STRICT} -DVECTOR_BYTES=32"}),
}
INFINITY = {"f16": 0x7C00, "bf16": 0x7F80}


def type_of(array):
    return "bf16" if array.dtype.kind == "V" else f"{array.dtype.kind}{8 * array.itemsize}"


@pytest.fixture(params=TARGETS)
def compute(request, sketchsat):
    """Takes expressions of one element of each array, and pairs each with its array of results.

    Each comes twice in compiled code: from a plain loop, and from one in lanes.
    """
    target, env = TARGETS[request.param]
    loops = ["mapSeq"] if target == "interp" else ["mapSeq", "mapVec"]

    def run(expressions, **arrays):
        parameters = ", ".join(f"{name}s: [n]{type_of(x)}" for name, x in arrays.items())
        lets = "".join(f"let {name} = {name}s[i] in " for name in arrays)

        def nested(parts):
            return parts[0] if len(parts) == 1 else f"({parts[0]}, {nested(parts[1:])})"

        body = lets + nested(list(expressions))
        nests = [f"generate(n |> as({loop}), \\i -> {body})" for loop in loops]
        Path("p.rise").write_text(f"def p[n]({parameters}) = {nested(nests)}")
        for name, x in arrays.items():
            np.save(name, x)
        inputs = " ".join(f"--in {name}s={name}.npy" for name in arrays)
        names = list(expressions) * len(loops)
        outputs = " ".join(f"--out {i}.npy" for i in range(len(names)))
        sketchsat(f"run p.rise --target {target} {inputs} {outputs}", env=env)
        return [(name, np.load(f"{i}.npy")) for i, name in enumerate(names)]

    return run


def values(half, bits):
    bits = bits.view("u2")
    with np.errstate(invalid="ignore"):
        return (bits.view("f2") if half == "f16" else (bits.astype("u4") << 16).view("f4")).astype(
            "f8"
        )


def steps(half):
    """Its values from 0 up, with the next power of two for infinity, and the ties between them."""
    sizes = values(half, np.arange(INFINITY[half] + 1, dtype="u2"))
    sizes[-1] = 2 * sizes[-2] - sizes[-3]
    return sizes, (sizes[:-1] + sizes[1:]) / 2


def nearest(half, x):
    ties = steps(half)[1]
    below, above = (np.searchsorted(ties, abs(x), side) for side in ("left", "right"))
    bits = np.where(below % 2 == 0, below, above).astype("u2")
    return np.where(np.isnan(x), np.nan, np.copysign(values(half, bits), x))


def assert_same(got, want, expression):
    if type_of(got) in INFINITY:
        got = values(type_of(got), got)
    np.testing.assert_array_equal(got, want, expression)
    if got.dtype.kind == "f":
        assert (np.signbit(got) == np.signbit(want))[want == want].all(), expression


def test_every_half_widens_exactly(compute):
    bits = np.arange(2**16 + 3).astype("u2")
    h, b = values("f16", bits), values("bf16", bits)
    wanted = {
        "f32(h)": h,
        "f32(b)": b,
        "f16(b)": nearest("f16", b),
        "bf16(h)": nearest("bf16", h),
        "i16(h)": np.nan_to_num(h).clip(-32768, 32767).astype("i2"),
        "if h == 0.0 then 0.1 else h": np.where(h == 0, nearest("f16", 0.1), h),
    }
    for expression, got in compute(wanted, h=bits.view("f2"), b=bits.view("V2")):
        assert_same(got, wanted[expression], expression)


@pytest.mark.parametrize("code", ["f4", "f8"])
def test_floats_round_once_at_and_around_every_tie(compute, code):
    limits, bits = np.finfo(code), np.dtype(code.replace("f", "u"))
    ends = [np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal, 1e-41, 7e4]
    least_nan = (np.array([np.inf], code).view(bits) + bits.type(1)).view(code)
    parts = [np.array(ends, code), least_nan]
    for sizes, ties in map(steps, INFINITY):
        parts += [sizes[:-1].astype(code), ties.astype(code)]
        parts += [np.nextafter(ties.astype(code), np.array(to, code)) for to in (0, np.inf)]
    x = np.concatenate(parts)
    x = np.concatenate([x, -x])
    with np.errstate(invalid="ignore"):
        wanted = {f"{half}(x)": nearest(half, x.astype("f8")) for half in INFINITY}
    for expression, got in compute(wanted, x=x):
        assert_same(got, wanted[expression], expression)


def rounded(integer, digits):
    """To so many binary digits."""
    return float(
        round(Fraction(integer, unit := 1 << max(integer.bit_length() - digits, 0))) * unit
    )


def test_large_integers_and_floats_convert(compute):
    ties = [
        (1 << top) + (odd << top - digits) + off
        for top, digits, odd, off in itertools.product(
            (30, 53, 54, 62, 63), (8, 24, 53), (1, 3), (-1, 0, 1)
        )
        if top >= digits
    ]
    u = [0, 1, 2049, 65519, 65520, 2**63 - 1, 2**63, 2**64 - 1, *ties, *(2**64 - x for x in ties)]
    s, w = np.array(u, "u8").view("i8"), np.array(u, "u8").astype("i4")
    floats = [np.nan, np.inf, -np.inf, -1, -0.5, 1.9, 2.0**63, 2.0**64, 2.0**64 - 2048, 1e19, 5e18]
    x = np.resize(floats, len(u))
    y = x.astype("f4")

    def saturated(xs):
        return np.array([int(min(x, 2**64 - 1)) if x > 0 else 0 for x in xs.tolist()], "u8")

    wanted = {
        "u64(x)": saturated(x),
        "u64(y)": saturated(y),
        "f16(u)": nearest("f16", np.array(u, "f8")),
    }
    for name, integers in {"u": u, "s": s.tolist(), "w": w.tolist()}.items():
        for to, digits in {"bf16": 8, "f32": 24, "f64": 53}.items():
            wanted[f"{to}({name})"] = np.array([rounded(x, digits) for x in integers])
    for expression, got in compute(wanted, u=np.array(u, "u8"), s=s, w=w, x=x, y=y):
        assert_same(got, wanted[expression], expression)


@pytest.mark.parametrize("code", ["i1", "u2", "i4", "u8"])
def test_integers_have_their_bits(compute, code):
    bits, most = np.iinfo(code).bits, int(np.iinfo(code).max)
    edges = [
        0,
        1,
        3,
        bits - 1,
        bits,
        bits + 2,
        -1,
        -2,
        -77,
        most,
        most // 2 + 1,
        most + 1,
        most // 3,
    ]
    edges = np.array([x % 2**64 for x in edges], "u8").astype(code)
    x, y = (side.ravel() for side in np.meshgrid(edges, edges))
    meanings = {
        "shiftLeft(x, y)": lambda x, y: x << y % bits,
        "shiftRight(x, y)": lambda x, y: x >> y % bits,
        f"shiftLeft(x, {bits + 1})": lambda x, y: x << 1,
        f"i64(shiftRight(x, {bits + 3}))": lambda x, y: x >> 3,
        f"u64(bitAnd(x, {most - 9}))": lambda x, y: x & most - 9,
        "bitOr(x, y)": lambda x, y: x | y,
        "bitXor(bitNot(x), bitAnd(y, 6))": lambda x, y: ~x ^ y & 6,
        "if x < y then max(x, 3) else abs(y)": lambda x, y: max(x, 3) if x < y else abs(y),
        "x / y": lambda x, y: y and math.trunc(Fraction(x, y)),
        f"x / 7 + x / {most - 1}": lambda x, y: sum(
            math.trunc(Fraction(x, d)) for d in (7, most - 1)
        ),
        "x % y": lambda x, y: y and x - y * math.trunc(Fraction(x, y)),
    }
    for expression, got in compute(meanings, x=x, y=y):
        want = [value % 2**64 for value in map(meanings[expression], x.tolist(), y.tolist())]
        assert_same(got, np.array(want, "u8").astype(got.dtype), expression)


@pytest.mark.parametrize("code", ["f4", "f8"])
def test_round_goes_to_even_and_erf_is_within_4_ulp(compute, code):
    whole = 1 / np.finfo(code).eps
    ends = [
        0,
        np.inf,
        np.nan,
        np.finfo(code).max,
        whole - 0.5,
        whole - 1.5,
        whole + 1,
        0.5 - 0.25 / whole,
    ]
    x = np.concatenate([np.arange(0, 7, 2**-12), np.geomspace(1e-36, 7, 9001), ends]).astype(code)
    x = np.concatenate([x, -x])
    erf = np.array([math.erf(value) for value in x.tolist()])
    for expression, got in compute(["round(x)", "erf(x)"], x=x):
        if expression == "round(x)":
            assert_same(got, np.rint(x), expression)
            continue
        assert (np.isnan(got) == np.isnan(x)).all()
        assert (np.signbit(got) == np.signbit(x))[x == x].all()
        assert np.nanmax(abs(got - erf) / np.spacing(abs(erf).astype(code))) <= 4


# OpenCL has bounds of its own.
in_c = pytest.mark.parametrize(
    "compute", [x for x in TARGETS if TARGETS[x][0] == "c"], indirect=True
)


def special(code):
    limits = np.finfo(code)
    odd = 2 / limits.eps - 1
    sizes = [
        0,
        0.5,
        1,
        1 + limits.eps,
        1 - limits.epsneg,
        2,
        3,
        odd / 4,
        odd,
        odd + 1,
        np.inf,
        np.nan,
    ]
    sizes += [limits.max, limits.tiny, limits.smallest_subnormal, limits.maxexp, limits.maxexp + 9]
    return np.array(sizes + [-x for x in sizes], code)


def assert_within_4_ulp(got, function, *arguments):
    with np.errstate(all="ignore"):
        exact = function(*(x.astype(np.longdouble) for x in arguments))
        want = exact.astype(got.dtype)
    plain = np.isfinite(want) & (want != 0)
    assert_same(got[~plain], want[~plain], function.__name__)
    ulp = np.spacing(np.nextafter(abs(want[plain]), 0, dtype=got.dtype))
    assert (abs(got[plain] - exact[plain]) / ulp).max() <= 4, function.__name__


@in_c
@pytest.mark.parametrize("code", ["f4", "f8"])
def test_sin_and_cos_are_within_4_ulp_even_near_their_zeros(compute, code):
    turns = np.concatenate([np.arange(2**17), np.geomspace(2**17, 2**44, 9001).round()])
    zeros = turns.astype(np.longdouble) * 2 * np.arctan(np.longdouble(1))
    x = np.concatenate(
        [special(code), np.linspace(-9, 9, 9001), -np.geomspace(1e-44, 1e38, 9001), zeros]
    ).astype(code)
    for expression, got in compute(["sin(x)", "cos(x)"], x=x):
        assert_within_4_ulp(got, getattr(np, expression[:3]), x)
        assert np.nanmax(abs(got)) == 1


@in_c
@pytest.mark.parametrize("code", ["f4", "f8"])
def test_pow_is_within_4_ulp_and_has_the_special_cases_of_c(compute, code):
    limits, random = np.finfo(code), np.random.default_rng(0)
    # Large powers of bases near 1 ask the most of the logarithm.
    bases = np.concatenate(
        [
            random.uniform(0.6, 1.5, 9001),
            2 ** random.uniform(limits.minexp - 9, limits.maxexp, 9001),
        ]
    )
    exponents = random.uniform(-1.3, 1.3, len(bases)) * limits.maxexp / np.log2(bases)
    whole = np.array([(b, e) for b in range(-99, 100) for e in range(24) if abs(b**e) < 2**24]).T
    grid = [x.ravel() for x in np.meshgrid(special(code), special(code))]
    x, y = np.hstack([whole, grid, [bases, exponents], [-bases, exponents.round()]]).astype(code)
    for _, got in compute(["pow(x, y)"], x=x, y=y):
        assert_within_4_ulp(got, np.power, x, y)
        assert_same(got[: whole.shape[1]], whole[0] ** whole[1], "whole powers")
