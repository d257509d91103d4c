"""Sketches that collapse, fuse, peel and skew loops, or tile them in time."""

from pathlib import Path

import pytest

STRICT = {"CFLAGS": "-O1 -Wall -Wextra -Werror -DPARALLEL_WORK=0", "OMP_NUM_THREADS": "3"}
SUM = "def sum(n, f) = generate(n, f) |> reduce(add, 0)\n"
SET = "def set(a, i, j, x) = update(a, i, update(a[i], j, x))\n"


def program(body):
    return f"{SUM}{SET}def f[t, m, n](x: [m][n]i32, y: [n]i32) = {body}"


def in_time(element):
    return f"fold(t, x, \\k s -> generate(m, \\i -> generate(n, \\j -> {element})))"


TWO_LETS = r"""let a = generate(n, \i -> y[i] / 3) in let b = generate(n, \i -> y[i] / 5) in
  generate(n, \i -> a[max(i - 1, 0)] * b[min(i + 2, n - 1)] + a[i] * b[i])"""
THREE = r"(map(map(\v -> v / 3), x), (map(map(\v -> v + 1), x), map(map(\v -> v * v), x)))"
AHEAD = r"""let a = generate(n, \i -> y[i] / 3) in
  generate(n, \i -> a[i] * a[min(i + 2, n - 1)] - a[max(i - 1, 0)])"""
ROWS_AHEAD = r"""let a = map(map(\v -> v / 3), x) in
  generate(m, \i -> generate(n, \j -> a[i][j] - a[min(i + 1, m - 1)][j]))"""
BICG = r"""(generate(n, \j -> sum(m, \i -> x[i][j] * i32(i))),
  generate(m, \i -> sum(n, \j -> x[i][j] * y[j])))"""
BORDER = in_time(
    """if i < 1 || i >= m - 1 || j < 2 || j >= n - 1 then s[i][j]
    else s[i - 1][j] - s[i + 1][j + 1] + 3 * s[i][j - 2] + i32(k)"""
)
SEIDEL = r"""require(m >= 2 && n >= 2,
  fold(t, x, \k a -> fold(m - 2, a, \i a -> fold(n - 2, a, \j a -> set(a, i + 1, j + 1,
    a[i][j] - a[i][j + 2] + 3 * a[i + 1][j] + a[i + 2][j] + a[i + 2][j + 2])))))"""
DIAGONALS = r"""fold(m, x, \i a -> fold(n, a, \j a ->
  if i < 1 || j < 1 then a else set(a, i, j, a[i - 1][j] + 2 * a[i][j - 1] + y[j])))"""

CASES = {
    "collapse": (r"map(map(\v -> v * 2), x)", "mapPar (m*n)/8: mapVec 8: ?"),
    "collapse three": (
        r"generate(t, \k -> generate(m, \i -> generate(n, \j -> x[i][j] + i32(k))))",
        "mapPar t*m*n: ?",
    ),
    "collapse inner": (
        r"generate(t, \k -> generate(m, \i -> generate(n, \j -> x[i][j] + i32(k))))",
        "map m*n: map t: ?",
    ),
    "collapse sums": (r"sum(m, \i -> sum(n, \j -> x[i][j]))", "reduceSeq (m*n)/8: mapVec 8: ?"),
    "two lets": (TWO_LETS, "{ mapPar n/4: mapVec 4: ?; map n: ? }"),
    "three results": (THREE, "mapPar m: map n/4: mapVec 4: ?"),
    "only tiles": (
        THREE,
        "mapPar m/2: { map 2: map n: ?; map n: mapUnroll 2: ?; map 2: mapVec n: ? }",
    ),
    "map and fold": (BICG, "reduceSeq m: { map n/4: mapVec 4: ?; reduceSeq n/8: mapVec 8: ? }"),
    "tiles of both": (
        BICG,
        "reduceSeq m/2: { map n: reduceSeqUnroll 2: ?; map 2: reduceSeq n: ? }",
    ),
    "shift": (AHEAD, "reduceSeq n+2: ?"),
    "shift of rows": (ROWS_AHEAD, "reduceSeq m+1: { map n/4: mapVec 4: ?; map n: ? }"),
    "shift within a fold": (
        r"""fold(t, x, \k s -> let a = map(map(\v -> v / 3), s) in
          generate(m, \i -> generate(n, \j -> 7 * a[i][j] - a[min(i + 1, m - 1)][j])))""",
        "reduceSeq t: reduceSeq m+1: { map n/4: mapVec 4: ?; map n: ? }",
    ),
    "fusion within a sequence": (
        f"(generate(t, \\k -> i32(k)), {BICG})",
        "{ map t: ?; reduceSeq m: { map n: ?; reduceSeq n: ? } }",
    ),
    "wavefront within a sequence": (
        f"(generate(t, \\k -> i32(k)), {DIAGONALS})",
        "{ mapPar t: ?; reduceSeq m+n: mapPar m: ? }",
    ),
    "shift of tiles": (AHEAD, "reduceSeq (n+4)/4: { mapVec 4: ?; mapVec 4: ? }"),
    "peel": (r"require(n >= 2, map(\v -> v / 3, y))", "{ map 2: ?; map (n-2)/4: mapVec 4: ? }"),
    "peel what there is": (
        r"reduceSeq(\a v -> 2 * a + v, 0, y)",
        "{ reduceSeq n-min(3, n): ?; reduceSeq min(3, n): ? }",
    ),
    "strips in time": (BORDER, "reduceSeq t/3: mapPar m/4: reduceSeq 3: ?"),
    "tiles in time": (
        BORDER,
        "reduceSeq t/2: map m/4: map n/8: reduceSeq 2: map 8: map 14/4: mapVec 4: ?",
    ),
    "lanes as wide as a strip": (
        r"""fold(t, generate(n, \i -> y), \k s -> generate(n, \i -> generate(n, \j ->
          s[max(i - 1, 0)][j] - 2 * s[min(i + 1, n - 1)][max(j - 1, 0)] + i32(i))))""",
        "reduceSeq t/2: mapPar n/4: reduceSeq 2: map 8: map n/4: mapVec 4: ?",
    ),
    "columns in time": (BORDER, "reduceSeq t/2: map n/8: reduceSeq 2: map m: map 14: ?"),
    "all steps at once": (BORDER, "map m/4: reduceSeq t: ?"),
    "clamped": (
        in_time("s[max(i - 2, 0)][j] - s[min(i + 1, m - 1)][max(j - 1, 0)]"),
        "reduceSeq t/2: map m/4: map n/5: reduceSeq 2: ?",
    ),
    "periodic": (
        in_time("s[mod(i - 1, m)][mod(j + 2, n)] - 2 * s[i][if j == 0 then n - 1 else j - 1]"),
        "reduceSeq t/3: map m/4: map n/5: reduceSeq 3: ?",
    ),
    "mirrored": (
        "require(m >= 2, " + in_time("s[abs(i - 1)][j] - 2 * s[i][j]") + ")",
        "reduceSeq t/2: map m/4: reduceSeq 2: ?",
    ),
    "padded": (
        r"fold(t, y, \k s -> s |> padCst(2, 2, 1) |> slide(5, 1) |> map(reduce(add, 0)))",
        "reduceSeq t/2: map n/4: reduceSeq 2: ?",
    ),
    "a radius that is a size": (
        r"""fold(t, y, \k s -> generate(n, \j ->
          sum(2 * m + 1, \d -> s[min(max(j + d - m, 0), n - 1)])))""",
        "reduceSeq t/2: map n/4: reduceSeq 2: ?",
    ),
    "wavefront": (SEIDEL, "reduceSeq t: reduceSeq ?: mapPar m-2: ?"),
    "diagonals": (DIAGONALS, "reduceSeq m+n: mapPar m: ?"),
    "wavefront of tiles": (
        SEIDEL,
        "reduceSeq t: reduceSeq ?: mapPar (m-2)/2: reduceSeq 2: reduceSeq 3: ?",
    ),
    "skewed in time": (
        SEIDEL,
        "reduceSeq t/2: reduceSeq ? @i: reduceSeq ? @j: "
        "reduceSeq 2 @k: reduceSeq 3 @i: reduceSeq 4 @j: ?",
    ),
}


def write(name, text):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize("name", CASES)
def test_gives_the_same_values_and_reads_back(sketchsat, name):
    body, sketch = CASES[name]
    source = write("f.rise", program(body))
    job = f"{source} {write('f.sketch', sketch)}"
    loops = sketchsat(f"opt {job} --emit loops").stdout
    for emitted in ("loops", "sketch"):
        sketchsat(f"opt {job} --emit {emitted} -o again.sketch")
        assert sketchsat(f"opt {source} again.sketch --emit loops").stdout == loops

    sketchsat(f"opt {job} --emit rise -o result.rise")
    assert sketchsat("opt result.rise --emit loops").stdout == loops
    conditions = sketchsat(f"opt {source} --emit rise").stdout.count("require")
    assert sketchsat("opt result.rise --emit rise").stdout.count("require") == conditions

    sketchsat(f"run {job} --size t=5,m=11,n=19 --check", env=STRICT)
    for sizes in ("t=0,m=3,n=2", "t=3,m=2,n=9"):
        wanted = sketchsat(f"run {source} --size {sizes} --target interp").stdout
        assert sketchsat(f"run result.rise --size {sizes} --target interp").stdout == wanted
    assert ("omp parallel" in sketchsat("opt result.rise").stdout) == ("mapPar" in sketch)


@pytest.mark.parametrize(
    ("body", "sketch", "cause"),
    [
        (
            SEIDEL,
            "reduceSeq t: mapPar m-2: reduceSeq n-2: ?",
            "reads an element of `a` that an earlier one writes, at the distance 1",
        ),
        (SEIDEL, "reduceSeq t: reduceSeq n-2: reduceSeq m-2: ?", "at the distance (1, -1)"),
        (
            SEIDEL,
            "reduceSeq t: reduceSeq n: mapPar m-2: ?",
            "wavefronts that the dependences allow",
        ),
        (
            in_time("s[m - 1 - i][j] + 1"),
            "reduceSeq t/2: map m/4: reduceSeq 2: ?",
            "reads `x` at any distance along its dimension 1",
        ),
        (
            ROWS_AHEAD.replace("min(i + 1, m - 1)", "m - 1 - i"),
            "reduceSeq m: { map n: ?; map n: ? }",
            "reads `a` at any distance ahead",
        ),
        (ROWS_AHEAD, "reduceSeq m: { map n: ?; map n: ? }", "reduceSeq m+1"),
    ],
)
def test_names_the_dependence_in_the_way(sketchsat, body, sketch, cause):
    job = f"opt {write('f.rise', program(body))} {write('f.sketch', sketch)}"
    assert cause in sketchsat(job, exits=1).stderr


def test_a_fold_that_asks_for_threads_gets_them_only_if_its_steps_are_independent(sketchsat):
    def has_threads(element):
        body = f"fold(n |> as(mapPar), y, \\j s -> update(s, j, {element} + 1))"
        return "omp parallel" in sketchsat(f"opt {write('f.rise', program(body))}").stdout

    assert has_threads("s[j]")
    assert not has_threads("s[max(j - 1, 0)]")


def test_a_collapsed_loop_may_have_empty_rows(sketchsat):
    body = r"map(map(\v -> v * 2), x)"
    job = f"{write('f.rise', program(body))} {write('f.sketch', 'mapPar m*n: ?')}"
    sketchsat(f"opt {job} --emit rise -o result.rise")
    sketchsat("run result.rise --size t=1,m=3,n=0 --check")
    sketchsat("opt result.rise --size n=0")


def test_fused_results_are_written_where_they_belong(sketchsat):
    for name in ("three results", "map and fold"):
        body, sketch = CASES[name]
        code = sketchsat(f"opt {write('f.rise', program(body))} {write('f.sketch', sketch)}").stdout
        assert "new_array" not in code


@pytest.mark.parametrize(
    ("name", "sizes"), [("jacobi", "t=17,n=150"), ("bicg", "m=9,n=37"), ("seidel", "t=1,n=530")]
)
def test_the_examples(sketchsat, name, sizes):
    job = f"examples/reshape/{name}.rise examples/reshape/{name}.sketch"
    sketchsat(f"run {job} --size {sizes} --check", env=STRICT)


@pytest.mark.parametrize(
    ("source", "small", "large", "sign"),
    [
        ("examples/reshape/jacobi.rise", "t=64,n=500", "t=64,n=16000", "reduceSeq t/"),
        ("examples/reshape/seidel.rise", "t=2,n=100", "t=2,n=8000", "mapPar n/"),
        ("f.rise", "m=100,n=100", "m=20000,n=20000", None),
    ],
)
def test_auto_reshapes_only_large_problems(sketchsat, source, small, large, sign):
    write("f.rise", program(THREE))

    def chosen(sizes):
        return sketchsat(f"opt {source} --auto --machine avx512 --estimate {sizes} --emit sketch")

    def is_reshaped(sketch):
        return sign in sketch if sign else ";" not in sketch

    assert not is_reshaped(chosen(small).stdout)
    sketch = chosen(large).stdout
    assert is_reshaped(sketch)
    sizes = "t=17,n=150" if sign else "t=1,m=7,n=37"
    sketchsat(f"run {source} {write('auto.sketch', sketch)} --size {sizes} --check", env=STRICT)
