"""The generated function as its caller sees it: return codes, the header, names and accuracy."""

import ctypes
import math
import re
import struct
import subprocess
from array import array
from pathlib import Path

import pytest

MATMUL = "examples/matmul/matmul.rise"
STRICT = ["-Wall", "-Wextra", "-Werror"]


def load(sketchsat, words, name, flags=()):
    """The compiled function, which takes arrays, None for a null pointer, and sizes."""
    sketchsat(f"opt {words} -o kernel.c")
    library = str(Path("kernel.so").resolve())
    options = ["-O2", "-march=native", "-fopenmp", *STRICT, *flags, "-shared", "-fPIC"]
    subprocess.run(["gcc", *options, "kernel.c", "-o", library, "-lm"], check=True)
    function = ctypes.CDLL(library)[name]

    def convert(x):
        if isinstance(x, array):
            return ctypes.c_void_p(x.buffer_info()[0])
        return ctypes.c_int64(x) if isinstance(x, int) else x

    return lambda *arguments: function(*map(convert, arguments))


def test_bad_sizes_return_1_and_write_nothing(sketchsat):
    Path("f.rise").write_text("def f[n](xs: [n]f32) = xs |> split(4) |> map(reduce(add, 0.0))")
    f = load(sketchsat, "f.rise", "f")
    out, xs = array("f", [7, 7]), array("f", range(8))
    assert [f(out, n, xs) for n in (-4, 6)] == [1, 1]
    assert list(out) == [7, 7]
    assert f(None, 0, None) == 0
    assert f(out, 8, xs) == 0
    assert list(out) == [6, 22]


def test_specialised_code_refuses_other_sizes(sketchsat):
    dot = load(sketchsat, "examples/tensor/dot.rise examples/tensor/dot.sketch --size n=40", "dot")
    out, xs = array("f", [0]), array("f", [2] * 41)
    assert [dot(out, n, xs, xs) for n in (39, 41, 40)] == [1, 1, 0]
    assert out[0] == 160


def test_a_failed_allocation_returns_2(sketchsat):
    matmul = load(sketchsat, f"{MATMUL} examples/matmul/lower5.sketch", "matmul")
    assert matmul(None, 0, 2**40, 2**40, None, None) == 2


def test_a_large_result_is_written_past_the_caches(sketchsat):
    Path("f.rise").write_text("def f[n](xs: [n]f32) = xs |> mapVec(\\x -> x + 1.0)")
    f = load(sketchsat, "f.rise", "f")
    assert "stream_f32" in Path("kernel.c").read_text()
    n = 9_000_005
    out = array("f", [0]) * (n + 32)
    for misalignment in (0, 1):
        start = -out.buffer_info()[0] % 64 // 4 + misalignment
        address = ctypes.c_void_p(out.buffer_info()[0] + 4 * start)
        assert f(address, n, array("f", [misalignment]) * n) == 0
        assert out[start : start + n + 1] == array("f", [misalignment + 1]) * n + array("f", [0])


def test_the_header_agrees_with_the_code_in_c_and_cpp(sketchsat):
    program = "examples/semantics/c-names.rise --name digits"
    sketchsat(f"opt {program} --emit header -o kernel.h")
    sketchsat(f"opt {program} -o kernel.c")
    subprocess.run(
        ["gcc", "-std=c11", *STRICT, "-include", "kernel.h", "-c", "kernel.c"], check=True
    )
    Path("main.cc").write_text(
        '#include "kernel.h"\n'
        "int main() { int32_t x = -47, y; return digits(&y, 1, &x, 5) || y != -92; }\n"
    )
    subprocess.run(["g++", *STRICT, "main.cc", "kernel.o"], check=True)
    subprocess.run(["./a.out"], check=True)


@pytest.mark.parametrize("name", ["main", "gamma", "sqrtf", "class", "_start", "2x", "a;b"])
def test_a_name_that_c_cannot_export_is_refused(sketchsat, name):
    assert "--name" in sketchsat(f"opt {MATMUL} --name", name, exits=2).stderr


@pytest.mark.parametrize(
    ("program", "sketch"),
    [
        ("matmul/matmul", "matmul/blis"),
        ("tensor/gemm", "tensor/gemm"),
        ("tensor/softmax", "tensor/softmax"),
        ("stencil/harris", "stencil/harris-tuned"),
    ],
)
def test_the_loops_are_a_sketch_that_the_result_satisfies(sketchsat, program, sketch):
    files = f"examples/{program}.rise examples/{sketch}.sketch"
    sketchsat(f"opt {files} --emit loops -o loops.sketch")
    sketchsat(f"opt {files} --emit rise -o result.rise")
    again = sketchsat("opt result.rise loops.sketch --emit loops").stdout
    assert again == Path("loops.sketch").read_text()


def test_code_does_not_double_with_each_tiled_loop(sketchsat):
    def updates(nest):
        Path("nest.sketch").write_text(f"{nest} mapUnroll 3: mapVec 8: ? + ? * ?")
        code = sketchsat(f"opt {MATMUL} nest.sketch").stdout
        return len(re.findall(r"&b\[", code))

    shallow = updates("map m/3: map n/8: reduceSeq k:")
    deep = updates(
        "map m/500: map n/700: reduceSeq k/300: map 500/100: map 700/48: reduceSeq 300/70: "
        "map 100/3: map 48/8: reduceSeq 70:"
    )
    assert shallow == deep == 2


def exact(function, x):
    try:
        return function(x)
    except OverflowError:
        return math.inf
    except ValueError:
        return -math.inf if x == 0 else math.nan


def position(code, x):
    """How many floats lie between 0 and x."""
    packed = array(code, [x]).tobytes()
    (bits,) = struct.unpack("i" if code == "f" else "q", packed)
    return bits if bits >= 0 else -(bits & (2 ** (8 * len(packed) - 1) - 1))


@pytest.mark.parametrize("flags", [(), ("-ffp-contract=off",)])
@pytest.mark.parametrize(("scalar", "code"), [("f32", "f"), ("f64", "d")])
def test_vector_functions_are_within_4_ulp(sketchsat, scalar, code, flags):
    Path("f.rise").write_text(
        f"def f[n](xs: [n]{scalar}) = xs |> mapVec(\\x -> ((exp(x), log(x)), (tanh(x), floor(x))))"
    )
    f = load(sketchsat, "f.rise", "f", flags)
    low, high = (-150, 128) if code == "f" else (-1075, 1023)
    sizes = [2 ** (low + (high - low) * i / 4001) for i in range(4001)]
    sizes += [0.0, math.inf, math.nan, *(i / 997 for i in range(3000))]
    sizes += [i / 3.1 for i in range(2400)]
    xs = array(code, sizes + [-x for x in sizes])
    results = [array(code, xs) for _ in range(4)]
    assert f(*results, len(xs), xs) == 0

    def floor(x):
        return float(math.floor(x)) if math.isfinite(x) else x

    functions = (math.exp, math.log, math.tanh, floor)
    for function, result, ulps in zip(functions, results, (3, 3, 3, 0), strict=True):
        for x, got in zip(xs, result, strict=True):
            wanted = exact(function, x)
            assert math.isnan(got) == math.isnan(wanted), (function, x)
            assert math.isnan(got) or abs(position(code, got) - position(code, wanted)) <= ulps, x
