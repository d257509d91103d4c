"""Scans, and what is addressed by data: on wild positions, against plain Python.

`run` puts each array between guard pages.
"""

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

STRICT = "-Wall -Wextra -Werror -DPARALLEL_WORK=0"
SANITIZED = f"{STRICT} -O1 -fsanitize=address,undefined -fno-sanitize-recover=all"
RANDOM = np.random.default_rng(2)


def small(*shape, dtype="i4"):
    return RANDOM.integers(0 if dtype[0] == "u" else -9, 10, shape).astype(dtype)


def wild(count, length, dtype):
    """Positions for an array of this length: most inside it, and the worst that the type has."""
    limits = np.iinfo(dtype)
    edges = [limits.min, limits.min + 1, -1, length, length + 1, 2**31, 2**32, limits.max]
    positions = [p for p in edges if limits.min <= p <= limits.max]
    inside = RANDOM.integers(0, min(length, limits.max + 1), count - len(positions))
    return RANDOM.permutation(np.array([*positions, *inside.tolist()], dtype))


def at(xs, position):
    return xs[min(max(int(position), 0), len(xs) - 1)]


def by_index(op, start, keys, values):
    table = start.copy()
    for key, value in zip(keys.tolist(), values, strict=True):
        if 0 <= key < len(table):
            table[key] = op(table[key], value)
    return table


def sparse_rows(lows, highs, columns, x):
    return [
        sum(at(x, at(columns, p)) for p in range(low, high))
        for low, high in zip(lows.tolist(), highs.tolist(), strict=True)
    ]


def substituted(lower, b):
    x = b.copy()
    for i in range(len(x)):
        x[i] = (x[i] - lower[i, :i] @ x[:i]) % 7 if i else x[i] % 7
    return x


class Case(NamedTuple):
    program: str
    inputs: dict
    reference: object
    sketches: tuple = ()
    on_device: str = ""


def gather_case(position, element):
    names = {"i": "i", "u": "u", "f": "f"}
    p, e = (f"{names[t[0]]}{8 * int(t[1])}" for t in (position, element))
    return Case(
        f"def f[n, v](ids: [n]{p}, xs: [v]{e}) = gather(ids, xs)",
        {"ids": wild(77, 23, position), "xs": small(23, dtype=element)},
        lambda ids, xs: [at(xs, i) for i in ids],
        ("map n/16: mapVec 16: ?",),
        "mapGlobal(0) n: ?",
    )


ARGMAX = """
def better(p, q) = if fst(q) > fst(p) || (fst(q) == fst(p) && snd(q) < snd(p)) then q else p
def f[m, n](x: [m][n]f32) = x |> map(\\r ->
  snd(generate(n, \\j -> (r[j], i32(j))) |> reduce(commutative(better), (-inf, 0))))"""

CASES = {
    "gather_words": gather_case("i4", "f4"),
    "gather_doubles": gather_case("i1", "f8"),
    "gather_bytes": gather_case("u1", "u1"),
    "gather_by_i64": gather_case("i8", "i4"),
    "gather_by_u64": gather_case("u8", "i2"),
    "gather_by_u32": gather_case("u4", "f4"),
    "gather_rows": Case(
        "def f[n, v, d](ids: [n]i64, xs: [v][d]f32) = gather(ids, xs)",
        {"ids": wild(13, 5, "i8"), "xs": small(5, 37, dtype="f4")},
        lambda ids, xs: [at(xs, i) for i in ids],
        ("mapPar n: map d/16: mapVec 16: ?",),
        "mapGlobal(1) n: mapGlobal(0) d: ?",
    ),
    "runs_from_anywhere": Case(
        "def f[m, v](at: [m]i64, xs: [v]i32) ="
        "  at |> map(\\p -> generate(19, \\j -> lookup(xs, p + j)))",
        {"at": wild(30, 41, "i8"), "xs": small(41)},
        lambda starts, xs: [[at(xs, p) for p in first + np.arange(19)] for first in starts],
        ("map m: map 19/16: mapVec 16: ?",),
    ),
    "histogram": Case(
        "def f[n, v](start: [v]i32, ks: [n]i32, xs: [n]i32) = reduceByIndex(add, start, ks, xs)",
        {"start": small(11), "ks": wild(203, 11, "i4"), "xs": small(203)},
        lambda *arrays: by_index(np.add, *arrays),
        ("mapPar n/64: reduceSeq 64: ?",),
    ),
    "last_by_key_on_threads": Case(
        "def f[n, v](start: [v]i32, keys: [n]u64, xs: [n]i32) ="
        "  reduceByIndex(\\a b -> b, start, keys, xs)",
        {"start": small(50), "keys": wild(90, 50, "u8"), "xs": small(90)},
        lambda *arrays: by_index(lambda old, new: new, *arrays),
        ("mapPar n/16: reduceSeq 16: ?",),
    ),
    "sums_of_rows_by_key": Case(
        "def f[n, v, d](start: [v][d]i32, keys: [n]i8, xs: [n][d]i32) ="
        "  reduceByIndex(\\a b -> zip(a, b) |> map(\\(p, q) -> p + q), start, keys, xs)",
        {"start": small(5, 21), "keys": wild(33, 5, "i1"), "xs": small(33, 21)},
        lambda *arrays: by_index(np.add, *arrays),
        ("reduceSeq n: map d/8: mapVec 8: ?", "mapPar 2: reduceSeq n/2: map d/8: mapVec 8: ?"),
    ),
    "scatter": Case(
        "def f[n, v](start: [v]i32, keys: [n]i64, xs: [n]i32) = scatter(start, keys, xs)",
        {"start": small(17), "keys": wild(40, 17, "i8"), "xs": small(40)},
        lambda *arrays: by_index(lambda old, new: new, *arrays),
    ),
    "sparse_rows": Case(
        "def f[m, z, n](lows: [m]i32, highs: [m]i32, columns: [z]i32, x: [n]f32) ="
        "  generate(m, \\i -> reduceRange(add, 0.0, i64(lows[i]), i64(highs[i]), \\p ->"
        "    lookup(x, lookup(columns, p))))",
        {
            "lows": np.array([0, 3, 60, -70, 50, 2**31 - 40, -(2**31), 9, 2**31 - 1], "i4"),
            "highs": np.array([3, 60, 61, 5, 200, 2**31 - 1, 33 - 2**31, 2, -(2**31)], "i4"),
            "columns": wild(61, 9, "i4"),
            "x": small(9, dtype="f4"),
        },
        sparse_rows,
        ("mapPar m: reduceSeq ?/16: mapVec 16: ?",),
        "mapGlobal(0) m: reduceSeq ?: ?",
    ),
    "sparse_times_dense": Case(
        "def f[m, z, n, d](starts: [m+1]i32, columns: [z]i32, x: [n][d]f32) ="
        "  generate(m, \\i -> generate(d, \\j -> reduceRange(add, 0.0, i64(starts[i]),"
        "    i64(starts[i+1]), \\p -> lookup(x, lookup(columns, p))[j])))",
        {
            "starts": np.array([-2, 3, 4, 30], "i4"),
            "columns": wild(25, 9, "i4"),
            "x": small(9, 21, dtype="f4"),
        },
        lambda starts, columns, x: sparse_rows(starts[:-1], starts[1:], columns, x),
        ("mapPar m: reduceSeq ?: map d/8: mapVec 8: ?", "map m: map d/8: reduceSeq ?: mapVec 8: ?"),
    ),
    "shift_through_a_scalar": Case(
        "def f[n](xs: [n]i32) = fst(fold(n, (xs, 7), \\i (a, last) -> (update(a, i, last), a[i])))",
        {"xs": small(9)},
        lambda xs: [7, *xs[:-1]],
    ),
    "swaps": Case(
        "def f[n, d](a: [n][d]i32) = fst(fold(n, (a, a), \\i (p, q) ->"
        "  (update(update(p, 0, p[i]), i, p[0]), update(q, i, p[0]))))",
        {"a": small(5, 3)},
        lambda a: np.roll(a, 1, 0),
    ),
    "boxes": Case(
        "def f[m, h, w](boxes: [m][4]i64, x: [h][w]i32) = boxes |> map(\\b ->"
        "  reduceRange(add, 0, b[0], b[1], \\y ->"
        "    reduceRange(add, 0, b[2], b[3], lookup(lookup(x, y)))))",
        {"boxes": np.array([[0, 3, 1, 20], [2, 2, 0, 5], [1, 5, 7, 9]]), "x": small(5, 21)},
        lambda boxes, x: [x[a:b, c:d].sum() for a, b, c, d in boxes],
        ("mapPar m: reduceSeq ?: reduceSeq ?/8: mapVec 8: ?",),
    ),
    "bounds_at_the_ends_of_i64": Case(
        "def f[m, n](lows: [m]i64, highs: [m]i64, x: [n]i32) ="
        "  generate(m, \\i -> reduceRange(add, 0, lows[i], highs[i], lookup(x)))",
        {
            "lows": np.array([2**63 - 1, -(2**63), 2**63 - 20, 5], "i8"),
            "highs": np.array([-(2**63), 35 - 2**63, 2**63 - 1, -(2**63)], "i8"),
            "x": small(30),
        },
        lambda lows, highs, x: sparse_rows(lows, highs, np.arange(30), x),
        ("map m: reduceSeq ?/8: mapVec 8: ?",),
    ),
    "bands": Case(
        "def f[n](a: [n][n]i32) ="
        "  generate(n, \\i -> reduceRange(add, 1, max(0, i - 20), min(n, i + 3), \\j -> a[i][j]))",
        {"a": small(45, 45)},
        lambda a: [1 + a[i, max(0, i - 20) : i + 3].sum() for i in range(45)],
    ),
    "upper_triangle": Case(
        "def f[n](a: [n][n]i32, x: [n]i32) ="
        "  generate(n, \\i -> reduceRange(add, 0, i + 1, n, \\j -> a[i][j] * x[j]))",
        {"a": small(37, 37), "x": small(37)},
        lambda a, x: np.triu(a, 1) @ x,
        ("map n/4: reduceSeq n/8: mapUnroll 4: mapVec 8: ?",),
        "mapGlobal(0) n: reduceSeq n: ?",
    ),
    "substitution": Case(
        "def f[n](l: [n][n]i32, b: [n]i32) = fold(n, b, \\i x -> update(x, i,"
        "  ((x[i] - reduceRange(add, 0, 0, i, \\j -> l[i][j] * x[j])) % 7 + 7) % 7))",
        {"l": small(39, 39), "b": small(39)},
        substituted,
        ("reduceSeq n: reduceSeq n/16: mapVec 16: ?",),
    ),
    "scan_along": Case(
        "def f[n](xs: [n]i32) = scan(add, 5, xs)",
        {"xs": small(211)},
        lambda xs: 5 + xs.cumsum(),
        (
            "scanSeq n/16: mapVec 16: ?",
            "mapPar n/64: scanSeq 64: ?",
            "mapPar n/64: scanSeq 64/8: mapVec 8: ?",
        ),
    ),
    "scan_across": Case(
        "def f[m, n](x: [m][n]f32) = x |> transpose |> map(scan(max, 2.0)) |> transpose",
        {"x": small(9, 37, dtype="f4")},
        lambda x: np.maximum.accumulate(np.maximum(x, 2)),
        ("map n/16: scanSeq m: mapVec 16: ?", "scanSeq m: map n/16: mapVec 16: ?"),
        "mapGlobal(0) n: scanSeq m: ?",
    ),
    "scan_that_does_not_commute": Case(
        "def f[n](xs: [n]i32) = scan(\\a b -> if b > 5 then b else a, -1, xs)",
        {"xs": np.where(small(100) > 7, small(100) % 4 + 6, 0).astype("i4")},
        lambda xs: [*itertools.accumulate(xs, lambda a, b: b if b > 5 else a, initial=-1)][1:],
        ("mapPar n/16: scanSeq 16: ?",),
    ),
    "recurrence": Case(
        "def f[n](xs: [n]i32) = scanSeq(\\a x -> x - a / 2, 100, xs)",
        {"xs": small(50)},
        lambda xs: [*itertools.accumulate(xs, lambda a, x: x - int(a / 2), initial=100)][1:],
    ),
    "argmax": Case(
        ARGMAX,
        {"x": small(5, 77, dtype="f4")},
        lambda x: x.argmax(1),
        ("map m: reduceSeq n/16: mapVec 16: ?", "map m: mapPar n/32: reduceSeq 32/8: mapVec 8: ?"),
        "mapGlobal(0) m: reduceSeq n: ?",
    ),
}


def variants():
    for name, case in CASES.items():
        yield pytest.param(case, "", "--target interp", {}, id=f"{name}-interp")
        yield pytest.param(case, "", "", {"CFLAGS": SANITIZED}, id=f"{name}-plain")
        auto = "--auto --cores 3 --machine avx512"
        yield pytest.param(case, "", auto, {"CFLAGS": STRICT}, id=f"{name}-auto")
        for i, sketch in enumerate(case.sketches):
            yield pytest.param(case, sketch, "", {"CFLAGS": STRICT}, id=f"{name}-{i}")
            env = {"CFLAGS": f"{SANITIZED} -DVECTOR_BYTES=16"}
            yield pytest.param(case, sketch, "", env, id=f"{name}-{i}-sanitized")
        yield pytest.param(case, case.on_device, "--target opencl", {}, id=f"{name}-opencl")


@pytest.mark.parametrize(("case", "sketch", "flags", "env"), variants())
def test_it_gives_what_python_does(sketchsat, case, sketch, flags, env):
    Path("p.rise").write_text(case.program)
    Path("s.sketch").write_text(sketch)
    for name, array in case.inputs.items():
        np.save(name, array)
    inputs = " ".join(f"--in {name}={name}.npy" for name in case.inputs)
    words = f"run p.rise {'s.sketch' if sketch else ''} {flags} {inputs} --out out.npy"
    done = sketchsat(words, env={"OMP_NUM_THREADS": "3", **env})
    assert "copies its whole array" not in done.stderr
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(np.load("out.npy"), case.reference(*case.inputs.values()))


@pytest.mark.parametrize("flags", ["", "--auto"])
def test_an_update_that_must_copy_in_a_loop_is_warned_of(sketchsat, flags):
    Path("p.rise").write_text(
        "def f[n](xs: [n]i32) = fold(n, xs, \\i old ->\n"
        "  let new = update(old, i, 7) in\n"
        "  update(new, n - 1 - i, reduce(add, 0, old) + reduce(add, 0, new) + old[i]))"
    )
    warning = sketchsat(f"run p.rise {flags} --size n=9 --check").stderr
    assert "p.rise:2:13: warning: this copies its whole array" in warning


@pytest.mark.parametrize(
    ("name", "sketch", "cause"),
    [
        ("sums_of_rows_by_key", "map d: reduceSeq n: ?", "update parts of one array"),
        ("scan_along", "scanSeq n/64: mapPar 4: scanSeq 16: ?", "the coarsest and the finest"),
        ("sparse_rows", "map m: mapPar ?/16: reduceSeq 16: ?", "as many steps as data says"),
        ("scatter", "reduceSeq n/8: mapVec 8: ?", "a `scatter` keep their order"),
    ],
)
def test_a_sketch_out_of_reach_gets_its_cause(sketchsat, name, sketch, cause):
    Path("p.rise").write_text(CASES[name].program)
    assert cause in sketchsat("opt p.rise -", input=sketch, exits=1).stderr


def test_an_update_through_a_view_is_in_place_or_warned_of(sketchsat):
    def warnings(step):
        Path("p.rise").write_text(f"def f[n](x: [n][n]i32) = fold(n, x, \\i t -> {step})")
        return sketchsat("run p.rise --size n=5 --check").stderr

    assert "warning" not in warnings("transpose(update(transpose(t), i, generate(n, \\j -> 0)))")
    assert "copies its whole array" in warnings("update(transpose(t), i, t[0])")


def test_a_very_long_loop_is_not_taken_for_a_range_and_keeps_its_threads(sketchsat):
    Path("p.rise").write_text("def f[n](x: [n]u8) = x |> mapPar(\\v -> v + 1)")
    assert "(15000000000.0 >= PARALLEL_WORK)" in sketchsat("opt p.rise --size n=5000000000").stdout


def test_nothing_is_looked_up_in_an_empty_array(sketchsat):
    run = "run examples/irregular/embedding.rise --check --size"
    assert "must have an element" in sketchsat(f"{run} t=1,v=0,d=2", exits=2).stderr
    sketchsat(f"{run} t=0,v=0,d=2")


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("argmax", "m=5,n=133"),
        ("embedding", "t=9,v=11,d=21"),
        ("histeq", "n=777"),
        ("integral", "h=9,w=77"),
        ("inverse", "n=41"),
        ("stairs", "n=19"),
        ("nibbles", "m=7,g=3"),
        ("spmv", "m=17,n=23,z=90"),
        ("trisolv", "n=7"),
    ],
)
def test_the_examples_are_right_under_auto(sketchsat, name, sizes):
    sketchsat(f"run examples/irregular/{name}.rise --auto --size {sizes} --check")
