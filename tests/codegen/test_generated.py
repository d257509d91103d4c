"""The generated function as its caller sees it: return codes, the header, names and accuracy."""

import ctypes
import math
import platform
import re
import shutil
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


@pytest.mark.parametrize(
    "names",
    [
        "main class _start 2x a;b",
        "gamma sqrtf lgammaf_r iszero",
        "fmul f32addf64 sinpif nextupf64x stdc_bit_width free_sized",  # C23
        "stat pipe environ sched_yield posix_spawnp qsort_r GOMP_parallel",
    ],
)
def test_a_name_that_c_cannot_export_is_refused(sketchsat, names):
    for name in names.split():
        assert "--name" in sketchsat(f"opt {MATMUL} --name", name, exits=2).stderr


def test_a_name_that_only_resembles_one_of_the_library_is_kept(sketchsat):
    for name in ("stats", "fmul2", "read64", "step", "gamma_correct"):
        assert f"int {name}(" in sketchsat(f"opt {MATMUL} --name {name}").stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_fast_math_is_refused_where_it_would_change_results(sketchsat, compiler):
    def compile_with(file, flags):
        command = [compiler, *flags.split(), "-fsyntax-only", file]
        return subprocess.run(command, capture_output=True, text=True)

    Path("f.rise").write_text("def f[n](xs: [n]f32) = xs |> mapVec(exp)")
    sketchsat("opt f.rise -o floats.c")
    refused = ["-ffast-math", "-Ofast", "-ffinite-math-only"]
    if compiler == "gcc" or platform.machine() == "x86_64":
        associative = "-fassociative-math -fno-signed-zeros -fno-trapping-math"
        refused += ["-funsafe-math-optimizations", "-freciprocal-math", associative]
    for flags in refused:
        done = compile_with("floats.c", flags)
        assert done.returncode != 0 and "add -fno-fast-math" in done.stderr, flags
        assert compile_with("floats.c", f"{flags} -fno-fast-math").returncode == 0, flags
    for flags in ("-std=c11 -ffp-contract=fast", "-fno-math-errno -fno-trapping-math"):
        assert compile_with("floats.c", flags).returncode == 0, flags

    Path("f.rise").write_text("def f[n](xs: [n]i32) = xs |> mapVec(abs)")
    sketchsat("opt f.rise -o integers.c")
    assert compile_with("integers.c", "-ffast-math").returncode == 0


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_kernel_is_right_in_a_project_that_sets_fast_math(root, build, compiler):
    Path("f.rise").write_text("def f[n](xs: [n]f32) = xs |> mapVec(exp)")
    Path("main.c").write_text(
        '#include "kernel.h"\n'
        "int main(void) { float x = -0.264f, y; return f(&y, 1, &x) || y < 0.767f || y > 0.769f; }"
    )
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(host C)
        add_executable(sketchsat::program IMPORTED)
        set_property(TARGET sketchsat::program PROPERTY IMPORTED_LOCATION {build}/bin/sketchsat)
        include({root}/cmake/AddKernel.cmake)
        add_compile_options(-Ofast -Werror -Wno-deprecated)
        add_library(flags INTERFACE)
        target_compile_options(flags INTERFACE -ffast-math -ffinite-math-only -fassociative-math)
        link_libraries(flags)
        sketchsat_add_kernel(kernel PROGRAM f.rise)
        add_executable(host main.c)
        target_link_libraries(host kernel)""")
    subprocess.run(["cmake", "-GNinja", "-Bbuilt", f"-DCMAKE_C_COMPILER={compiler}"], check=True)
    subprocess.run(["cmake", "--build", "built"], check=True)
    subprocess.run(["built/host"], check=True)


@pytest.mark.parametrize("start", [0.0, -0.0])
def test_a_sum_in_lanes_keeps_the_sign_of_zero(sketchsat, start):
    Path("f.rise").write_text(f"def f[n](xs: [n]f32) = reduce(add, {start}, xs)")
    Path("f.sketch").write_text("reduceSeq n/8: mapVec 8: ?")
    f = load(sketchsat, "f.rise f.sketch", "f")
    for n in (0, 3, 19):
        out = array("f", [7])
        assert f(out, n, array("f", [-0.0]) * n) == 0
        assert out.tobytes() == array("f", [start]).tobytes()


def test_the_compiler_and_its_flags_may_be_quoted(sketchsat):
    Path("my tools").mkdir()
    Path("my tools/cc").symlink_to(shutil.which("gcc"))
    Path("my tools/first.h").write_text("#include <stdio.h>\n")
    flags = "-std=c11 -Werror=implicit-function-declaration -include 'my tools/first.h'"
    env = {"CC": '"my tools/cc" -O1', "CFLAGS": flags}
    assert "check: ok" in sketchsat(f"run {MATMUL} --size m=2,n=3,k=4 --check", env=env).stdout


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
    # Full tiles and any tile; and the same again, paired for wide vectors.
    assert shallow == deep <= 4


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
        f"def f[n](xs: [n]{scalar}) = xs |> mapVec(\\x -> "
        "(((exp(x), log(x)), (tanh(x), floor(x))), ((sin(x), cos(x)), pow(1.5, x))))"
    )
    f = load(sketchsat, "f.rise", "f", flags)
    low, high = (-150, 128) if code == "f" else (-1075, 1023)
    sizes = [2 ** (low + (high - low) * i / 4001) for i in range(4001)]
    sizes += [0.0, math.inf, math.nan, *(i / 997 for i in range(3000))]
    sizes += [i / 3.1 for i in range(2400)]
    xs = array(code, sizes + [-x for x in sizes])
    results = [array(code, xs) for _ in range(7)]
    assert f(*results, len(xs), xs) == 0

    def floor(x):
        return float(math.floor(x)) if math.isfinite(x) else x

    functions = (math.exp, math.log, math.tanh, floor, math.sin, math.cos, lambda x: 1.5**x)
    for function, result, ulps in zip(functions, results, (3, 3, 3, 0, 3, 3, 3), strict=True):
        for x, got in zip(xs, result, strict=True):
            wanted = exact(function, x)
            assert math.isnan(got) == math.isnan(wanted), (function, x)
            assert math.isnan(got) or abs(position(code, got) - position(code, wanted)) <= ulps, x
