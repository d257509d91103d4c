"""`einsum` against NumPy's."""

import functools
import re

import numpy as np
import pytest

import sketchsat
from sketchsat import Error, _einsum


def operands_of(shapes, dtypes):
    random = np.random.default_rng(1)
    pairs = zip(shapes, dtypes * len(shapes), strict=False)
    return [random.integers(0, 2 if t == "?" else 9, shape).astype(t) for shape, t in pairs]


def check(subscripts, *operands):
    """The data is whole numbers, so that no order of a sum rounds."""
    found, expected = sketchsat.einsum(subscripts, *operands), np.einsum(subscripts, *operands)
    assert found.dtype == expected.dtype and found.shape == expected.shape, subscripts
    np.testing.assert_array_equal(found, expected, subscripts)


@pytest.fixture
def interpreted(monkeypatch):
    """The loops are still those of `auto`, but no time goes to the C compiler."""
    monkeypatch.setattr(_einsum, "compile", functools.partial(sketchsat.compile, target="interp"))
    yield
    _einsum._kernel_for.cache_clear()
    _einsum._compiled.cache_clear()


@pytest.mark.parametrize(
    ("subscripts", "shapes", "dtypes"),
    [
        ("bij,bkj->bik", [(3, 21, 37), (3, 19, 37)], ["f4"]),
        ("ij,jk,kl", [(9, 17), (17, 5), (5, 33)], ["f8", "i4"]),
        ("...ii->...", [(2, 3, 7, 7)], ["u1"]),
        ("ij,jk", [(5, 3), (3, 70)], ["?"]),
        ("i,i", [(19,), (19,)], ["f2"]),
    ],
)
def test_compiled(subscripts, shapes, dtypes):
    check(subscripts, *operands_of(shapes, dtypes))


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("", [()]),
        (",i", [(), (3,)]),
        (" b A ", [(2, 3)]),
        ("ii->i", [(3, 3)]),
        ("ij,jk", [(2, 0), (0, 3)]),
        ("ij,ij->j", [(1, 0), (4, 1)]),
        ("...j,j...->...", [(4, 1, 2), (2, 3)]),
        ("i...->i", [(3,)]),
        ("ab,bc,cd,da", [(2, 3), (3, 4), (4, 5), (5, 2)]),
        ("i,j,k->", [(2,), (3,), (4,)]),
    ],
)
def test_forms(interpreted, subscripts, shapes):
    check(subscripts, *operands_of(shapes, ["f4", "i2"]))


def test_random_subscripts(interpreted):
    random = np.random.default_rng(2)
    for _ in range(40):
        lengths = dict(zip("abcD", random.integers(1, 5, 4), strict=True))
        terms = [
            random.choice(list(lengths), random.integers(4)) for _ in range(random.integers(1, 5))
        ]
        used = random.permutation(sorted({x for term in terms for x in term}))
        result = "->" + "".join(used[: random.integers(len(used) + 1)])
        shapes = []
        for term in terms:
            own = {x: 1 if random.random() < 0.15 else n for x, n in lengths.items()}
            shapes.append([own[x] for x in term])
        # NumPy 1 promotes an array with no dimensions by its value.
        dtypes = random.choice(["?", "i1", "u2", "i8", "f8"], len(terms) if all(shapes) else 1)
        subscripts = ",".join(map("".join, terms)) + result * random.integers(2)
        check(subscripts, *operands_of(shapes, list(dtypes)))


def test_a_chain_is_contracted_in_the_cheap_order(interpreted):
    shapes = [(64, 64), (64, 64), (64,)]
    kernel = _einsum._kernel_for("ij,jk,k", tuple((np.dtype("f4"), shape) for shape in shapes))
    assert re.search(r"let \w+ = .*x1\[j\]\[k\] \* x2\[k\]", kernel.program)


def test_one_kernel_serves_sizes_that_are_near(interpreted):
    for n in (9, 16):
        check("i->", np.arange(n))
    before = _einsum._compiled.cache_info().misses
    out = np.zeros((), np.int64)
    assert sketchsat.einsum("i->", list(range(10)), out=out) is out and out == 45
    assert _einsum._compiled.cache_info().misses == before


@pytest.mark.parametrize(
    ("subscripts", "shapes", "message"),
    [
        ("ij,jk", [(2, 3), (4, 5)], "operand 1 has the shape (4, 5), but 'j' is 3 elsewhere"),
        ("ii", [(1, 3)], "'i' is 1 elsewhere"),
        ("...,...", [(2,), (3,)], "'...' is 2 elsewhere"),
        ("ij", [(2,)], "operand 0 has the shape (2,), which does not fit 'ij'"),
        ("ij...", [(2,)], "does not fit"),
        ("i,j", [(2,)], "is for 2 operands, not 1"),
        ("i->j", [(2,)], "has 'j' but no operand has it"),
        ("i->ii", [(2,)], "has 'i' twice"),
        ("i1", [(2, 2)], "is not letters"),
        ("i->i->i", [(2,)], "is not letters"),
        ("...i->i", [(2, 2)], "needs a '...'"),
    ],
)
def test_faults(subscripts, shapes, message):
    operands = operands_of(shapes, ["f4"])
    with pytest.raises(ValueError):
        np.einsum(subscripts, *operands)
    with pytest.raises(Error, match=re.escape(message)):
        sketchsat.einsum(subscripts, *operands)


def test_a_type_that_the_language_lacks():
    with pytest.raises(Error, match="no type for complex128"):
        sketchsat.einsum("i", [1j])
