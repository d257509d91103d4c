"""Externs: what they match, what they refuse, and the code that calls them."""

import shutil
import subprocess
from pathlib import Path

import pytest

SUM = "def sum(n, f) = generate(n, f) |> reduce(add, 0.0)\n"
MATMUL = "examples/matmul/matmul.rise"
QGEMM = "examples/kernels/qgemm.rise"
BLAS = "examples/extern/blas.rules"
WITH_BLAS = {"LDLIBS": "-lopenblas"}
TILES = "map m/4: map n/8: "
RAGGED = "m=9,n=19,k=5"

# Each function leaves a mark, so that a test sees that it ran, and refuses what it was promised.
HEADER = r"""#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#define PROMISED(x) ((x) ? (void)fclose(fopen("called", "w")) : abort())
#define EACH(i, n) for (int64_t i = 0; i < (n); i++)
static void add4(float *out, int64_t so, int64_t k, const float *c, int64_t sc, float s,
                const float *a, int64_t sa, const float *b, int64_t sb) {
  PROMISED(k > 0 && so >= 8 && sc >= 8 && sa >= k && sb >= 8);
  EACH(i, 4) EACH(j, 8) {
    float sum = 0;
    EACH(p, k) sum += a[i * sa + p] * b[p * sb + j];
    out[i * so + j] = c[i * sc + j] + s * sum;
  }
}
static void tile(float *out, int64_t so, int64_t k, const float *a, int64_t sa, const float *b,
                 int64_t sb) {
  PROMISED(k > 0 && so >= 8 && sa >= k && sb >= 8);
  EACH(i, 4) EACH(j, 8) out[i * so + j] = 0;
  EACH(i, 4) EACH(j, 8) EACH(p, k) out[i * so + j] += a[i * sa + p] * b[p * sb + j];
}
static void dot4(float *out, int64_t n, const float *x, const float *y) {
  PROMISED(n > 0 && n % 4 == 0);
  *out = 0;
  EACH(i, n) *out += x[i] * y[i];
}
static void quads(float *out, int64_t n, const float *x, const float *y) { dot4(out, 4 * n, x, y); }
static void fir(float *out, int64_t n, const float *x, const float *w) {
  PROMISED(n > 0);
  EACH(i, n) out[i] = x[i] * w[0] + x[i + 1] * w[1] + x[i + 2] * w[2];
}
static void shares(float *out, int64_t n, const float *x) {
  PROMISED(n > 0);
  float sum = 0;
  EACH(i, n) sum += x[i] * x[i];
  EACH(i, n) out[i] = x[i] * x[i] / sum;
}
static void prefix(float *out, int64_t n, const float *x) {
  PROMISED(n > 0);
  float sum = 0;
  EACH(i, n) out[i] = sum += x[i];
}
static void cube(float *out, float x) { PROMISED(1), *out = x * x * x; }
"""
RULES = rf"""{SUM}
extern "mine.h" def tile[k](a: [4][k]f32, b: [k][8]f32) =
  generate(4, \i -> generate(8, \j -> sum(k, \p -> a[i][p] * b[p][j])))
extern "mine.h" def add4[k](c: [4][8]f32, s: f32, a: [4][k]f32, b: [k][8]f32) =
  generate(4, \i -> generate(8, \j -> c[i][j] + s * tile(a, b)[i][j]))
extern "mine.h" def dot4[n](x: [n]f32, y: [n]f32) =
  require(mod(n, 4) == 0, sum(n, \i -> x[i] * y[i]))
extern "mine.h" def quads[n](x: [4*n]f32, y: [4*n]f32) =
  sum(n, \i -> sum(4, \q -> x[4*i+q] * y[4*i+q]))
extern "mine.h" def fir[n](x: [n+2]f32, w: [3]f32) =
  generate(n, \i -> x[i] * w[0] + x[i+1] * w[1] + x[i+2] * w[2])
extern "mine.h" def shares[n](x: [n]f32) =
  let e = map(\v -> v * v, x) in let total = reduce(add, 0.0, e) in map(\v -> v / total, e)
extern "mine.h" def prefix[n](x: [n]f32) = scan(add, 0.0, x)
extern "mine.h" def cube(x: f32) = x * x * x
"""


@pytest.fixture(autouse=True)
def mine(scratch):
    Path("mine.h").write_text(HEADER)
    Path("mine.rules").write_text(RULES)


def product(element, parameters="a: [m][k]f32, b: [k][n]f32"):
    return f"def f[m, n, k]({parameters}) = generate(m, \\i -> generate(n, \\j -> {element}))"


def write(program, sketch):
    Path("f.rise").write_text(SUM + program)
    Path("f.sketch").write_text(sketch)
    return "f.rise f.sketch --rules mine.rules"


def is_called(sketchsat, files, sizes):
    Path("called").unlink(missing_ok=True)
    done = sketchsat(f"run {files} --size {sizes} --check", env={"CFLAGS": "-O0 -Wall -Wextra -Werror"})
    assert "check: ok" in done.stdout + done.stderr
    return Path("called").exists()


AB = "sum(k, \\p -> a[i][p] * b[p][j])"
PLAIN = product(AB)
WITH_C = "c: [m][n]f32, a: [m][k]f32, b: [k][n]f32"
TURNED = product("sum(k, \\p -> a[i][p] * b[j][p])", "a: [m][k]f32, b: [n][k]f32")
DOT = "def f[m, n, k](a: [m][n]f32, x: [n]f32) = generate(m, \\i -> sum(n, \\j -> x[j] * a[i][j]))"
ROWS = "def f[m, n, k](a: [m][n]f32) = a |> map(\\row -> "
MATCHES = {
    "commuted": (product("sum(k, \\p -> b[p][j] * a[i][p])"), TILES + "tile"),
    "point-free": (Path(__file__).parents[2].joinpath(MATMUL).read_text(), TILES + "tile"),
    "loops left out": (PLAIN, "tile"),
    "one loop left out": (PLAIN, "mapPar m/4: tile"),
    "offset": (
        product("sum(k, \\p -> a[2*i+1][p+2] * b[p][j+3])", "a: [2*m][k+2]f32, b: [k][n+5]f32"),
        TILES + "tile",
    ),
    "flat": (
        product("sum(k, \\p -> a[i*k+p] * b[p*n+j])", "a: [m*k]f32, b: [k*n]f32"),
        TILES + "tile",
    ),
    "reversed rows": (product("sum(k, \\p -> a[m-1-i][p] * b[p][j])"), TILES + "tile"),
    "overlapping rows": (
        product("sum(k, \\p -> a[i+p] * b[p][j])", "a: [m+k]f32, b: [k][n]f32"),
        TILES + "tile",
    ),
    "copied for each call": (TURNED, TILES + "tile"),
    "stored": (TURNED, "map n/8: store { map k: map 8: b } map m/4: tile"),
    "result transposed": (PLAIN, "map n/4: map m/8: tile"),
    "epilogue": (product(f"let s = {AB} in max(s, 0.0) + s * c[i][j]", WITH_C), TILES + "tile"),
    "under a test": (product(f"if j <= i + 4 then {AB} else c[i][j]", WITH_C), TILES + "tile"),
    "blocks of the sum": (PLAIN, "reduceSeq k/3: " + TILES + "tile"),
    "blocks in place": (PLAIN, "reduceSeq k/3: " + TILES + "add4"),
    "blocks in a tile": (PLAIN, TILES + "reduceSeq k/3: add4"),
    "from zero, by one": (PLAIN, TILES + "add4"),
    "scaled": (product(f"{AB} * 3.0 + c[i][j]", WITH_C), TILES + "add4"),
    "from a start": (
        product("generate(k, \\p -> a[i][p] * b[p][j]) |> reduce(add, c[i][j])", WITH_C),
        TILES + "add4",
    ),
    "steps in time": (
        "def f[m, n, k](a: [m][m]f32, x: [m][n]f32) = fold(2, x, \\t b ->"
        " generate(m, \\i -> generate(n, \\j -> b[i][j] + sum(m, \\p -> a[i][p] * b[p][j]))))",
        "reduceSeq 2: " + TILES + "add4",
    ),
    "a window": (
        "def f[m, n, k](x: [m][n]f32, w: [k]f32) = generate(m, \\i ->"
        " generate(n - 3, \\j -> x[i][j+1] * w[1] + x[i][j+2] * w[2] + w[3] * x[i][j+3]))",
        "map m: fir",
    ),
    "several passes": (
        ROWS + "let t = sum(n, \\j -> row[j] * row[j]) in map(\\v -> v * v / t, row))",
        "map m: shares",
    ),
    "a scan": (ROWS + "scan(add, 0.0, row))", "map m: prefix"),
    "a scalar": (ROWS + "map(\\v -> 1.0 + v * v * v, row))", "map m: map n/4: mapVec 4: cube"),
    "by saturation": (PLAIN, "stage s using splitLoop(4), splitLoop(8), swapMaps, tile = tile"),
}


@pytest.mark.parametrize("name", MATCHES)
def test_a_match_calls_the_function_and_gives_the_programs_result(sketchsat, name):
    assert is_called(sketchsat, write(*MATCHES[name]), RAGGED)


def test_where_no_call_fits_the_loops_run(sketchsat):
    files = write(PLAIN, TILES + "tile")
    assert not is_called(sketchsat, files, "m=3,n=19,k=5")
    assert not is_called(sketchsat, files, "m=4,n=8,k=0")


@pytest.mark.parametrize("sketch", ["map m: dot4", "map m: quads"])
def test_a_condition_is_tested_at_run_time(sketchsat, sketch):
    files = write(DOT, sketch)
    assert is_called(sketchsat, files, "m=3,n=12,k=1")
    assert not is_called(sketchsat, files, "m=3,n=13,k=1")


def test_a_condition_that_is_proved_leaves_no_loops(sketchsat):
    code = sketchsat(f"opt {write(DOT, 'map m: dot4')} --size m=3,n=12,k=1").stdout
    function = code[code.index("int f(") : code.index("#line")]
    assert function.count("for (") == 1
    assert "else" not in function


def test_operands_in_rows_are_passed_where_they_lie(sketchsat):
    code = sketchsat(f"opt {write(*MATCHES['offset'])}").stdout
    call = " ".join(code[code.index("sketchsat_call_tile(&") :].split(";")[0].split())
    assert "tile(&out[" in call
    assert "], n, k, &a[" in call
    assert "], 2 * k + 4, &b[" in call
    assert call.endswith("], n + 5)")


def test_strided_and_shared_arguments(sketchsat):
    files = write(*MATCHES["scaled"])
    assert is_called(sketchsat, f"{files} --strided a --strided out --strided c --in-place c", RAGGED)
    square = "def f[m](a: [m][m]f32) = generate(m, \\i -> generate(m, \\j -> "
    files = write(square + "sum(m, \\p -> a[i][p] * a[p][j])))", "tile")
    assert is_called(sketchsat, f"{files} --in-place a", "m=9")


COLUMNS = DOT.replace("a: [m][n]", "a: [n][m]").replace("a[i][j]", "a[j][i]")
MISSES = {
    "`reduceSeq` must not": (
        product("generate(k, \\p -> a[i][p] * b[p][j]) |> reduceSeq(add, 0.0)"),
        "tile",
    ),
    "`a` has a stride of m": (COLUMNS, "map m: dot4"),
    "in f32 where the program does in f64": (PLAIN.replace("f32", "f64"), "tile"),
    "has `-` where its body has `*`": (product("sum(k, \\p -> a[i][p] - b[p][j])"), "tile"),
    "its `b` is not indexed as": (
        product("sum(k, \\p -> a[i][p] * b[p+i][j])", "a: [m][k]f32, b: [k+m][n]f32"),
        "tile",
    ),
    "its condition `mod(n, 4) == 0` never holds": (DOT.replace("[n]", "[6]").replace("sum(n", "sum(6"), "map m: dot4"),
}


@pytest.mark.parametrize("cause", MISSES)
def test_a_miss_tells_what_differs(sketchsat, cause):
    error = sketchsat(f"opt {write(*MISSES[cause])}", exits=1).stderr
    assert "f.sketch:1:" in error
    assert cause in error


def test_a_result_reads_back(sketchsat):
    files = write(*MATCHES["epilogue"])
    sketchsat(f"opt {files} --emit rise -o back.rise")
    assert not is_called(sketchsat, "back.rise", RAGGED)
    sketchsat(f"opt {files} --emit sketch -o back.sketch")
    again = sketchsat("opt f.rise back.sketch --rules mine.rules").stdout
    assert again == sketchsat(f"opt {files}").stdout


def test_only_a_name_or_auto_brings_a_call(sketchsat):
    assert "sketchsat_call" not in sketchsat(f"opt {write(PLAIN, TILES + '?')}").stdout


def test_the_prototype_is_listed(sketchsat):
    listing = " ".join(sketchsat("rules mine.rules").stdout.replace("#", "").split())
    assert (
        "void tile(float *out, int64_t out_stride, int64_t k, const float *a, int64_t a_stride,"
        " const float *b, int64_t b_stride);" in listing
    )


def one_extern(body, name="one.h", declared="def one[n](x: [n]f32) = map(\\v -> 2.0 * v, x)"):
    Path(name).write_text(
        f"#include <stdint.h>\nvoid one(float *out, int64_t n, const float *x) {{ {body} }}"
    )
    Path("one.rules").write_text(f'extern "{name}" {declared}')


DOUBLE = "for (int64_t i = 0; i < n; i++) out[i] = 2 * x[i];"


@pytest.mark.parametrize(
    ("body", "told"),
    [
        (DOUBLE.replace("2 *", "3 *"), "WRONG"),
        (DOUBLE.replace("i < n", "i <= n"), "the C function"),
        (DOUBLE + "*(volatile const float *)(x - 1);", "crashed"),
        (DOUBLE.replace("= 2 * x[i]", "= 0, out[i] += 2 * x[i]"), "array of the first parameter"),
        ("oops", "one.h:2"),
    ],
)
def test_the_check_finds_a_wrong_function(sketchsat, body, told):
    one_extern(body)
    assert told in sketchsat("rules --check one.rules", exits=1).stdout


def test_a_header_and_its_path_stay_text(sketchsat):
    one_extern(DOUBLE, name="$(touch x) `touch x` $0 %s ??! \\ *.h")
    header = next(Path().glob("$*"))
    text = f'{header.read_text()}\nconst char *odd = "$0 $1 %s";\n#define xs 1\n// \\'
    header.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert sketchsat("rules --check one.rules").stdout.startswith("ok")
    write("def f[n](xs: [n]f32) = map(\\v -> v * 2.0, xs)", "one")
    sketchsat("run f.rise f.sketch --rules one.rules --size n=5 --check")
    assert not Path("x").exists()


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('extern "none.h" def f(x: f32) = x', "none.h"),
        ("extern def f(x: f32) = x", "expected the name of a header"),
        ('extern "mine.h def f(x: f32) = x', "no closing"),
        ('extern "mine.h" def f(x: f32, y: f32) = x + x', "does not use 'y'"),
        ('extern "mine.h" def f(x: f32) = (x, x)', "no pairs"),
        ('extern "mine.h" def f(x) = x', "has no type"),
        ('extern "mine.h" def f(x: f32) cost 2 * q = x + x', "unknown name 'q'"),
    ],
)
def test_a_bad_extern_is_refused_at_its_place(sketchsat, text, told):
    Path("bad.rules").write_text(text)
    error = sketchsat("rules bad.rules", exits=2).stderr
    assert "bad.rules:1:" in error
    assert told in error


def test_a_device_calls_no_c(sketchsat):
    files = write(PLAIN, "mapGlobal(0) m/4: map n/8: tile")
    assert "`tile`" in sketchsat(f"opt {files} --emit opencl", exits=2).stderr


def test_blas_is_right(sketchsat):
    assert sketchsat(f"rules --check {BLAS}", env={**WITH_BLAS, "CFLAGS": "-O0"}).stdout.count("ok ") == 16


def priced(factor):
    """The BLAS rules, at so many times their costs."""
    text = Path(BLAS).read_text().replace('"blas.h"', '"examples/extern/blas.h"')
    lines = [line.split(" = ", 1) for line in text.splitlines()]
    for parts in lines:
        if parts[0].startswith("  cost "):
            parts[0] = f"  cost {factor} * ({parts[0][7:]})"
    Path("priced.rules").write_text("\n".join(" = ".join(parts) for parts in lines))
    return "--auto --machine avx2 --rules priced.rules"


@pytest.mark.parametrize(
    ("program", "sizes", "calls"),
    [
        ("kernels/mm2", "m=70,n=50,k=60,l=40", ["sgemm_nn", "sgemm_nn"]),
        ("kernels/atax", "m=70,n=50", ["sgemv_n", "sgemv_t"]),
        ("kernels/covariance", "m=70,n=90", ["sgemm_tn"]),
        ("tensor/batched", "p=3,m=70,n=50,k=60", ["dgemm_nn"]),
        ("polybench/3mm", "m=70,n=50,k=60,l=40,q=30", ["dgemm_nn"] * 3),
        ("polybench/syrk", "n=70,m=50", ["dgemm_nt"]),
        ("polybench/gesummv", "n=70", ["dgemv_n"] * 2),
    ],
)
def test_auto_calls_blas_where_its_cost_says_so(sketchsat, program, sizes, calls):
    file = f"examples/{program}.rise --size {sizes}"
    sketch = sketchsat(f"opt {file} {priced(0.01)} --emit sketch").stdout
    assert [word.strip(";") for word in sketch.split() if "gem" in word] == calls
    sketchsat(f"run {file} {priced(0.01)} --check", env=WITH_BLAS)
    assert "cblas" not in sketchsat(f"opt {file} {priced(100)}").stdout


@pytest.mark.parametrize("flags", ["", "-mno-avx512f", "-mno-avx2"])
def test_the_product_of_bytes(sketchsat, flags):
    if flags and "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this is no x86 with AVX2")
    sketchsat("rules --check examples/extern/int8.rules", env={"CFLAGS": flags})


def test_auto_takes_the_product_of_bytes(sketchsat):
    files = f"{QGEMM} --auto --machine avx512 --rules examples/extern/int8.rules"
    assert "int8_tile" in sketchsat(f"opt {files} --emit sketch").stdout
    sketchsat(f"run {files} --size m=61,n=200,k=131 --check")


NEON_MAIN = """
int main(void) {
  enum { m = 9, n = 37, k = 21 };
  static int8_t a[m * k], b[k * n];
  static int32_t out[m * n];
  for (int i = 0; i < m * k; i++) a[i] = (int8_t)(i * 89);
  for (int i = 0; i < k * n; i++) b[i] = (int8_t)(i * 53 + 128);
  if (f(out, m, n, k, a, b) != 0) return 1;
  for (int i = 0; i < m * n; i++) {
    for (int p = 0; p < k; p++) out[i] -= a[i / n * k + p] * b[p * n + i % n];
    if (out[i] != 0) return 2;
  }
  return 0;
}
"""


@pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and shutil.which("aarch64-linux-gnu-gcc")),
    reason="it takes qemu-user and gcc for aarch64",
)
def test_the_product_of_bytes_on_neon(sketchsat):
    element = "generate(k, \\p -> i32(a[i][p]) * i32(b[p][j])) |> reduce(add, 0)"
    write(product(element, "a: [m][k]i8, b: [k][n]i8"), "")
    code = sketchsat("opt f.rise --auto --machine neon --rules examples/extern/neon.rules").stdout
    assert "vmlal" in code
    Path("f.c").write_text(code + NEON_MAIN)
    flags = ["-O2", "-fopenmp", "-static", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["aarch64-linux-gnu-gcc", *flags, "f.c", "-o", "f"], check=True)
    subprocess.run(["qemu-aarch64", "f"], check=True)
