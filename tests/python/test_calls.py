"""Calls of kernels, on arrays that lie in every way."""

import array
import ctypes
import functools
import mmap
import re
import sys
import tracemalloc
import weakref
from fractions import Fraction

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import sketchsat
from sketchsat import Error

AXPY = r"""def axpy[l, m, n](a: i32, x: [l][m][n]i32, y: [l][m][n]i32) =
  generate(l, \h -> generate(m, \i -> generate(n, \j -> a * x[h][i][j] + y[h][i][j])))"""
TRANSPOSE = r"def flip[n](a: [n][n]i32) = generate(n, \i -> generate(n, \j -> a[j][i]))"
PAIRS = r"""def pairs[n](ps: [n](f32, i8), q: (bool, u16)) =
  (ps |> map(\(x, y) -> (y, x + 1.0)), (snd(q), !fst(q)))"""
SCALARS = {"f16": "f2", "f32": "f4", "f64": "f8", "bool": "?"} | {
    f"{kind}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)
}


@functools.cache
def kernel(program, sketch=None, target=None):
    return sketchsat.compile(program, sketch, target=target)


def axpy():
    return kernel(AXPY, "map l: mapPar m: map n/8: mapVec 8: ?")


def numbers(*shape):
    return np.random.default_rng(shape).integers(-999, 999, shape, np.int32)


class OnlyDlPack:
    def __init__(self, held):
        self.held = held

    def __dlpack__(self, **options):
        return self.held.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.held.__dlpack_device__()


def filled(place, values):
    place[...] = values
    return place


def misaligned(x):
    return filled(np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape), x)


def in_records(x):
    """Its rows are contiguous, but no whole number of elements apart."""
    records = np.zeros(x.shape[:-1], [("row", x.dtype, x.shape[-1:]), ("odd", "u1")])
    return filled(records["row"], x)


def block(x):
    return filled(np.zeros([n + 3 for n in x.shape], x.dtype)[1:-2, 2:-1, 3:], x)


def backward_rows(x):
    return filled(block(x)[::-1, ::-1], x)


WITH_CONTIGUOUS_ROWS = [np.copy, block, backward_rows]
LAYOUTS = {each.__name__: each for each in [*WITH_CONTIGUOUS_ROWS, misaligned, in_records]} | {
    "fortran": np.asfortranarray,
    "transposed rows": lambda x: x.swapaxes(1, 2).copy().swapaxes(1, 2),
    "backward": lambda x: filled(np.empty_like(x)[..., ::-1], x),
    "every other": lambda x: np.repeat(x, 2, axis=2)[..., ::2],
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "swapped block": lambda x: block(x.astype(x.dtype.newbyteorder())),
}


@pytest.mark.parametrize("lay", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("shape", [(3, 5, 37), (1, 4, 1), (2, 0, 3)])
def test_any_layout(lay, shape):
    x, y = numbers(*shape), numbers(*shape)[::-1].copy()
    out = lay(np.zeros_like(x))
    assert axpy()(3, lay(x), y, out=out) is out
    assert_array_equal(out, 3 * x + y)
    assert_array_equal(axpy()(3, lay(x), y), 3 * x + y)


@pytest.mark.parametrize("target", ["interp", "opencl"])
def test_blocks_on_other_targets(target):
    x = numbers(3, 5, 7)
    out = block(x)
    sketch = "mapGlobal(0) l: ?" if target == "opencl" else None
    kernel(AXPY, sketch, target)(2, backward_rows(x), out, out=out)
    assert_array_equal(out, 3 * x)


def allocated(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_nothing_is_copied_if_the_rows_are_contiguous():
    x = numbers(4, 50, 70)
    for lay in WITH_CONTIGUOUS_ROWS:
        given, out = lay(x), lay(x)
        assert allocated(functools.partial(axpy(), 1, given, x, out=out)) < x.nbytes / 10
        assert_array_equal(out, 2 * x)
        assert (
            allocated(functools.partial(axpy(), 1, OnlyDlPack(given), x, out=out)) < x.nbytes / 10
        )
    repeated, out = np.broadcast_to(x[0, 0], x.shape), x.copy()
    assert allocated(lambda: axpy()(1, repeated, x, out=out)) < x.nbytes / 10
    assert_array_equal(out, x[0, 0] + x)
    assert allocated(lambda: axpy()(1, x, out, out=out)) < x.nbytes / 10
    assert_array_equal(out, x[0, 0] + 3 * x)
    turned = np.asfortranarray(x)
    assert allocated(lambda: axpy()(1, turned, x, out=out)) >= x.nbytes


def test_nothing_around_a_block_is_touched():
    """Each row lies at the end of a page, before one that cannot be touched."""
    page, rows, length = mmap.PAGESIZE, 3, 13
    pages = np.frombuffer(mmap.mmap(-1, 2 * rows * page), np.int32).reshape(1, rows, 2, -1)
    protect = ctypes.CDLL(None).mprotect
    for row in range(rows):
        assert protect(ctypes.c_void_p(pages[0, row, 1].ctypes.data), page, 0) == 0
    x, place = numbers(1, rows, length), pages[:, :, 0, -length:]
    axpy()(1, x, x, out=place)
    assert not pages[:, :, 0, :-length].any()
    assert_array_equal(axpy()(1, place, x), 3 * x)
    assert_array_equal(axpy()(1, place[..., ::-1], x), 2 * x[..., ::-1] + x)


def test_other_holders_of_memory():
    x = numbers(2, 3, 5)
    frozen = np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)
    held = (ctypes.c_int32 * 5 * 3 * 2).from_buffer_copy(x)
    for given in (frozen, memoryview(x), held, x.tolist(), OnlyDlPack(x), OnlyDlPack(block(x))):
        assert_array_equal(axpy()(1, given, x), 2 * x)
    out = np.asfortranarray(x)
    axpy()(2, x, x, out=OnlyDlPack(out))
    assert_array_equal(out, 3 * x)
    total = kernel("def total[n](xs: [n]u8) = reduce(add, 0, xs)", target="interp")
    assert total(b"\1\2") == total(array.array("B", [3])) == total(range(3)) == 3


@pytest.mark.parametrize(
    "views",
    [
        lambda a: (a[:9, :9], a[:9, :9]),
        lambda a: (a, a),
        lambda a: (a, a.T),
        lambda a: (a[:9, :9], a[1:, 1:]),
        lambda a: (a[::-1], a),
        lambda a: (a[:5, :5], a[:5, 5:]),
        lambda a: (a[:5, :5], a[::2, :5]),
        lambda a: (a.ravel()[:81].reshape(9, 9), a.ravel()[3:84].reshape(9, 9)),
    ],
)
def test_a_result_may_overlap_an_input(views):
    whole, expected = numbers(10, 10), numbers(10, 10)
    given, out = views(expected)
    out[...] = given.T.copy()
    given, out = views(whole)
    kernel(TRANSPOSE)(given, out=out)
    assert_array_equal(whole, expected)


def test_a_result_may_be_two_inputs_or_overlap_itself():
    x = numbers(2, 3, 20)
    y = x.copy()
    assert_array_equal(axpy()(2, y, y, out=y), 3 * x)
    same_rows = as_strided(np.zeros(20, np.int32), x.shape, (0, 0, 4))
    assert_array_equal(axpy()(1, x, x, out=same_rows)[0, 0], 2 * x[-1, -1])


def test_a_parameter_may_be_called_out():
    copy = kernel(r"def f[m, n](out: [m][n]i32) = out |> map(map(\x -> x + 1))")
    x = numbers(2, 4, 5)
    place = block(x)[1]
    copy(block(x)[0], out=place)
    assert_array_equal(place, x[0] + 1)


@pytest.mark.parametrize("target", ["c", "interp"])
def test_every_type(target):
    parameters = ", ".join(f"{name}s: [n]{name}, {name}x: {name}" for name in SCALARS)
    result = functools.reduce(lambda r, x: f"(concat({x}s, [{x}x]), {r})", reversed(SCALARS), "n")
    every = kernel(f"def every[n]({parameters}) = {result}", target=target)
    ends = [
        {"f": -2.5, "b": True}.get(dtype.kind) or np.iinfo(dtype).min or np.iinfo(dtype).max
        for dtype in map(np.dtype, SCALARS.values())
    ]
    for wrap in (lambda x, dtype: x, lambda x, dtype: np.dtype(dtype).type(x), np.array):
        pairs = list(zip(ends, SCALARS.values(), strict=True))
        rest = every(*(v for x, dtype in pairs for v in (np.ones(2, dtype), wrap(x, dtype))))
        for x, dtype in pairs:
            first, rest = rest
            assert first.dtype == dtype and first.tolist() == [1, 1, x]
        assert type(rest) is np.int64 and rest == 2


def test_bf16_may_be_given_as_its_bits():
    scale = kernel(r"def f[n](a: bf16, xs: [n]bf16) = xs |> map(\x -> bf16(f32(a) * f32(x)))")
    assert scale(2.0, np.array([0x3FC0], np.uint16)).view(np.uint16).tolist() == [0x4040]


def test_scalars_are_converted_only_where_that_makes_sense():
    f = kernel("def f(x: f32, i: u8, b: bool) = if b then x + f32(i) else x", target="interp")
    assert f(1, True, np.True_) == f(Fraction(1), np.int64(1), True) == f(np.float64(2), 0, False)
    assert f(b=True, i=1, x=np.array(1.0, ">f4")) == 2
    for x, i, b in [
        ("1", 1, True),
        (1j, 1, True),
        (np.complex64(1), 1, True),
        (None, 1, True),
        (10**400, 1, True),
        (1, 1.0, True),
        (1, 256, True),
        (1, -1, True),
        (1, 2**64 - 1, True),
        (1, 1, 2),
    ]:
        with pytest.raises(Error, match="which is no (f32|u8|bool)"):
            f(x, i, b)
    with pytest.raises(Error, match=re.escape("x holds [1]f32, but f takes f32")):
        f(np.ones(1, np.float32), 1, True)


def test_pairs_are_tuples():
    xs, ys = np.array([1, 2], np.float32), np.array([3, 4], np.int8)
    (first, second), (count, flag) = kernel(PAIRS)((xs, ys), (True, 7))
    assert (first.tolist(), second.tolist()) == ([3, 4], [2, 3])
    assert (type(count), count, type(flag), flag) == (np.uint16, 7, np.bool_, False)
    out = ((ys, xs), (np.zeros((), np.uint16), np.zeros((), bool)))
    assert kernel(PAIRS)((xs, ys), (False, 9), out=out) is out
    assert (xs.tolist(), ys.tolist(), *out[1]) == ([2, 3], [3, 4], 9, True)
    with pytest.raises(Error, match=re.escape("ps is a [n](f32, i8), so it takes a tuple of 2")):
        kernel(PAIRS)(xs, (True, 7))
    with pytest.raises(
        Error, match=re.escape("ps[1] holds [1]i8, but pairs takes [n]i8, and n is")
    ):
        kernel(PAIRS)((xs, ys[:1]), (True, 7))


def test_sizes_are_solved_for():
    sizes = kernel("def sizes[a, b, c](x: [a*b]u8, y: [a+2][2*c]u8) = [a, b, c]")
    for a, b, c in [(3, 4, 5), (1, 0, 2), (3, 4, 5), (3, 5, 4)]:
        assert sizes(bytes(a * b), np.zeros((a + 2, 2 * c), np.uint8)).tolist() == [a, b, c]
    with pytest.raises(Error, match="no value for the size b, .*\nhelp: .* b=64"):
        sizes(b"", np.zeros((2, 2), np.uint8))
    assert sizes(b"", np.zeros((2, 2), np.uint8), b=9).tolist() == [0, 9, 1]
    assert sizes(b"", np.zeros((2, 2), np.uint8), b=8).tolist() == [0, 8, 1]
    with pytest.raises(Error, match=re.escape("y holds [3][3]u8, but sizes takes [a+2][2*c]u8")):
        sizes(b"", np.zeros((3, 3), np.uint8))


def test_sizes_that_only_the_result_has():
    ramp = kernel(r"def ramp[n](step: i32) = generate(n, \i -> step * i32(i)) |> split(2)")
    assert ramp(10, n=4).tolist() == [[0, 10], [20, 30]]
    assert ramp(1, out=np.zeros((1, 2), np.int32)).tolist() == [[0, 1]]
    assert ramp(1, n=1 << 14, out=None).ctypes.data % 64 == 0
    for n, message in [
        (3, "break a condition"),
        (-2, "not -2"),
        (2.0, "not 2.0"),
        (2**62, "large"),
    ]:
        with pytest.raises(Error, match=message):
            ramp(1, n=n)
    with pytest.raises(MemoryError):
        ramp(1, n=2**56)


def test_memory_that_the_code_cannot_get():
    program = r"def f[n](x: f32) = reduceSeq(add, x, toMem(generate(n, \i -> f32(i))))"
    assert kernel(program)(1, n=4) == 7
    with pytest.raises(Error, match="the generated code ran out of memory"):
        kernel(program)(1, n=2**56)


A = np.zeros((2, 2), np.int32)


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ([], {}, "flip[n](a) got no value for a"),
        ([A, A], {}, "flip[n](a) takes 1 argument, not 2"),
        ([A], {"a": A}, "a is given twice"),
        ([A], {"m": 1}, "has no size or parameter 'm'"),
        ([A], {"n": 3}, "a holds [2][2]i32, but flip takes [n][n]i32, and n is 3"),
        ([A[:1]], {}, "a holds [1][2]i32, but flip takes [n][n]i32, and n is 1"),
        ([A[0]], {}, "a holds [2]i32, but flip takes [n][n]i32"),
        ([A.astype(np.uint32)], {}, "a holds [2][2]u32, but flip takes [n][n]i32; convert it"),
        ([A.astype(complex)], {}, "a holds [2][2]complex128"),
        ([A.astype(object)], {}, "a holds [2][2](no numbers)"),
        ([A.astype("M8[s]")], {}, "a must be an array of i32, not datetime64[s]"),
        ([None], {}, "a must be an array of i32, not NoneType"),
        ([[[0.5]]], {}, "a holds a number that is no i32"),
        ([[[1], [2, 3]]], {}, "a cannot be read as an array"),
        ([A], {"out": A[:1]}, "out holds [1][2]i32, but flip gives [n][n]i32, and n is 2"),
        ([A], {"out": A.astype(np.float32)}, "out holds [2][2]f32"),
        ([A], {"out": np.broadcast_to(A, (2, 2))}, "out is read-only"),
        ([A], {"out": A.tolist()}, "out must be an array to write to"),
    ],
)
def test_what_is_wrong_is_named(arguments, keywords, message):
    with pytest.raises(Error, match=re.escape(message)):
        kernel(TRANSPOSE)(*arguments, **keywords)


def test_no_reference_is_kept():
    x, flip = numbers(70, 70), kernel(TRANSPOSE)
    before = sys.getrefcount(x)
    for given in (x, x.T, OnlyDlPack(x)):
        result = weakref.ref(flip(given).base)
        assert result() is None
        with pytest.raises(Error):
            flip(given, n=1)
    del given
    assert sys.getrefcount(x) == before
