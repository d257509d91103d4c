"""--strided and --in-place, on views of NumPy's arrays."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

GEMM = "examples/tensor/gemm.rise"
BLIS = "examples/matmul/blis.sketch"
AXPY = "def f[n](a: f32, x: [n]f32, y: [n]f32) = generate(n, \\i -> a * x[i] + y[i])"
SQUARE = "def f[n](y: [n][n]f32) = "
ROW = "def f[n](y: [n]f32) = "
RANDOM = np.random.default_rng(1)


def random(*shape):
    return RANDOM.integers(-9, 10, shape).astype(np.float32)


def strided(view):
    """The pointer and the strides."""
    return [view, *(step // view.itemsize for step in view.strides[:-1])]


def load(sketchsat, words, libraries=()):
    sketchsat(f"opt {words} --name f -o f.c")
    options = "-O2 -march=native -fopenmp -DPARALLEL_WORK=0 -Wall -Wextra -Werror -shared -fPIC"
    subprocess.run(["gcc", *options.split(), "f.c", "-o", "f.so", *libraries], check=True)
    function = ctypes.CDLL(str(Path("f.so").resolve())).f

    def convert(x):
        if isinstance(x, np.ndarray):
            return ctypes.c_void_p(x.ctypes.data)
        return ctypes.c_int64(x) if isinstance(x, int) else ctypes.c_float(x)

    def call(*arguments):
        assert function(*map(convert, arguments)) == 0

    return call


@pytest.mark.parametrize(
    ("loops", "libraries"),
    [
        ("--auto", []),
        (f"{BLIS} --param kc=16 --param nc=32", []),
        ("examples/opencl/global.sketch --emit opencl-host", ["-lOpenCL"]),
    ],
)
def test_a_block_is_updated_from_others_of_its_matrix(sketchsat, loops, libraries):
    gemm = load(sketchsat, f"{GEMM} {loops} --strided a,b,c --strided out --in-place c", libraries)
    whole = random(90, 131)
    a, b, c = whole[40:77, 1:36], whole[2:37, 50:125], whole[40:77, 50:125]
    for left, right in [(a, b), (a[::-1], np.broadcast_to(b[3], b.shape))]:
        expected = whole.copy()
        expected[40:77, 50:125] = 2 * left @ right - 3 * c
        inputs = [37, 75, 35, 2.0, *strided(left), *strided(right), -3.0, *strided(c)]
        apart = np.zeros((37, 75), np.float32)[::-1]
        gemm(*strided(apart), *inputs)
        gemm(*strided(c), *inputs)
        assert (whole == expected).all()
        assert (apart == c).all()


def test_the_same_pointer_may_come_with_other_strides(sketchsat):
    Path("f.rise").write_text(SQUARE + "map(map(\\x -> x + 1.0), y)")
    f = load(sketchsat, "f.rise --strided out --in-place y")
    whole = random(9, 20)
    y = whole.reshape(-1)[:81].reshape(9, 9)
    expected = y + 1
    f(whole, 20, 9, y)
    assert (whole[:, :9] == expected).all()


def test_adjacent_pixels_are_moved_by_vectors(sketchsat):
    Path("f.rise").write_text(
        "def f[h, w](rgb: [h][w][3]f32) = map(mapVec(\\p -> [p[2], p[1], p[0] + p[1]]), rgb)"
    )
    f = load(sketchsat, "f.rise --strided rgb,out --in-place rgb")
    for channels in (3, 4):
        whole = random(5, 50, channels)
        rgb = whole[1:4, 2:43, :3]
        expected = whole.copy()
        expected[1:4, 2:43, :3] = np.stack([rgb[..., 2], rgb[..., 1], rgb[..., :2].sum(2)], 2)
        f(*strided(rgb), 3, 41, *strided(rgb))
        assert (whole == expected).all()
    assert "load_strided" in Path("f.c").read_text()


@pytest.mark.parametrize(
    ("program", "sketch", "copies"),
    [
        (AXPY, "?", False),
        (AXPY, "auto", False),
        (AXPY, "mapPar n/64: map 64/16: mapVec 16: ?", False),
        (ROW + "generate(n, \\i -> y[min(i + 1, n - 1)])", "?", None),
        (ROW + "generate(n, \\i -> if i < n - 1 then y[i + 1] else 0.0)", "?", False),
        (ROW + "generate(n, \\i -> if i < n - 1 then y[i + 1] else 0.0)", "mapPar n: ?", True),
        (ROW + "generate(n, \\i -> if i > 0 then y[i - 1] else 0.0)", "?", True),
        (ROW + "generate(n, \\i -> y[n - 1 - i])", "auto", True),
        (ROW + "let top = reduce(max, 0.0, y) in map(\\x -> x - top, y)", "auto", False),
        (SQUARE + "transpose(y)", "auto", True),
        (
            SQUARE + "map(\\r -> let s = reduce(add, 0.0, r) in map(\\x -> x * s, r), y)",
            "auto",
            False,
        ),
        (SQUARE + "y |> join |> map(\\x -> x * x) |> split(n)", "?", False),
        (SQUARE + "fold(3, y, \\t a -> transpose(a))", "?", False),
        (SQUARE + "fold(n, y, \\t a -> map(map(\\x -> x + 1.0), a))", "auto", False),
        (SQUARE + "fold(n, y, \\t a -> map(map(\\x -> x + y[t][t]), a))", "?", True),
        (
            "def f[n](a: [n][n]f32, y: [n][n]f32) = generate(n, \\i -> generate(n, \\j ->"
            " reduce(add, y[i][j], generate(n, \\p -> a[i][p] * a[p][j]))))",
            "reduceSeq n/8: mapPar n/4: map n/16: reduceSeq 8: mapUnroll 4: mapVec 16: ?",
            False,
        ),
        ("def f[n](y: [n](f32, f32)) = map(\\(a, b) -> (b + a, a), y)", "?", None),
    ],
)
def test_in_place_copies_only_if_it_must(sketchsat, program, sketch, copies):
    Path("f.rise").write_text(program)
    Path("f.sketch").write_text(sketch)
    words = "f.rise f.sketch --in-place y"
    if copies is not None:
        assert ("y_copy" in sketchsat(f"opt {words}").stdout) == copies
    env = {"CFLAGS": "-O1 -DPARALLEL_WORK=0 -Wall -Wextra -Werror"}
    sketchsat(f"run {words} --strided y,out --size n=101 --threads 3 --check", env=env)


@pytest.mark.parametrize("loops", ["--auto", BLIS, "examples/tensor/gemm.sketch"])
def test_a_product_is_added_without_a_copy(sketchsat, loops):
    assert "c_copy" not in sketchsat(f"opt {GEMM} {loops} --in-place c").stdout


def test_threads_wait_before_they_overwrite_what_all_read(sketchsat):
    Path("f.rise").write_text(
        "def f[m, n](y: [m][n + 1]f32) = map(\\r -> let s = 2.0 * r[0] in"
        " mapPar(\\x -> x * s, r), y)"
    )
    code = sketchsat("opt f.rise --in-place y").stdout
    assert "y_copy" not in code
    assert "wait_for_threads(" in code[code.index(" s = ") : code.rindex("omp for")]


def test_timing_in_place_still_checks(sketchsat):
    Path("f.rise").write_text(AXPY)
    Path("f.sketch").write_text("param w = 8 in {8}\nmap n/w: mapVec w: ?")
    assert "--param w=8" in sketchsat("tune f.rise f.sketch --in-place y --size n=99").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--strided q", "no such array"),
        ("--strided alpha", "it is a scalar"),
        ("--strided m", "it is a scalar"),
        ("--in-place out", "no such parameter"),
        ("--in-place beta", "it is a scalar"),
        ("--in-place a", "it is a [m][k]f32, but the result is a [m][n]f32"),
    ],
)
def test_a_name_that_does_not_fit_is_refused(sketchsat, flags, message):
    assert message in sketchsat(f"opt {GEMM} {flags}", exits=2).stderr
