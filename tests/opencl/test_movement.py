"""The defaults and the data movement that both targets share: each shows in the code, and runs."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

MATMUL = "examples/matmul/matmul.rise"
TARGETS = ["opencl", "cuda-cpu"]
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="the CUDA toolkit is missing")


@pytest.fixture(autouse=True)
def one_kernel_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "pocl"))


@pytest.fixture
def case(sketchsat, build):
    """case(program, sketch, sizes...) checks it on each target, and gives its OpenCL and CUDA."""

    def run(program, sketch, *all_sizes):
        for name, text in (("f.rise", program), ("f.sketch", sketch)):
            Path(name).write_text(text if " " in text else Path(text).read_text())
        for sizes in all_sizes:
            check = f"run f.rise f.sketch --size {sizes} --check"
            assert "check: ok" in sketchsat(f"{check} --target cuda-cpu").stdout
            oclgrind = ["oclgrind", "--data-races", "--build-options", "-cl-opt-disable"]
            command = [*oclgrind, build / "bin/sketchsat", *check.split()]
            done = subprocess.run(command, capture_output=True, text=True)
            assert "check: ok" in done.stdout and "race" not in done.stderr, done.stderr
            assert "Invalid" not in done.stderr
        return [sketchsat(f"opt f.rise f.sketch --emit {e}").stdout for e in ("opencl", "cuda")]

    return run


@pytest.mark.parametrize("target", TARGETS)
def test_indices_are_right_on_both_sides_of_32_bits(sketchsat, target):
    Path("f.rise").write_text(r"def f[m, n](x: i64) = generate(m, \i -> x + (i * n * n) / 3)")
    Path("f.sketch").write_text("mapGlobal(0) m: ?")
    for n in (7, 20_000, 46_341, 3_000_000):
        run = f"run f.rise f.sketch --target {target} --size m=5,n={n} --check"
        assert "check: ok" in sketchsat(run).stdout


def test_fixed_sizes_settle_the_index_type(sketchsat):
    emit = f"opt {MATMUL} examples/opencl/global.sketch --emit opencl"
    assert "#define INDEX int" in sketchsat(f"{emit} --size m=30000,n=30000,k=8").stdout
    assert "#define INDEX long" in sketchsat(f"{emit} --size m=65536,n=32768,k=8").stdout
    assert "#define INDEX long" in sketchsat(emit).stdout


def test_groups_fill_dimension_0_first(sketchsat):
    host = sketchsat(f"opt {MATMUL} examples/opencl/global.sketch --emit opencl-host").stdout
    assert '{"matmul_1", false, {64, 4, 1}' in host


def test_a_large_array_is_private_only_if_asked(case):
    program = r"""def f[m](x: [m][300]f32) = x |> map(\row ->
      let e = row |> map(exp) in let total = e |> reduce(add, 0.0) in e |> map(\v -> v / total))"""
    assert "float e[300]" not in case(program, "mapGlobal(0) m: ?", "m=3")[0]
    asked = case(program, "mapGlobal(0) m: store private { map 300: e } ?")[0]
    assert "float e[300]" in asked


def test_a_transposed_tile_is_padded(case):
    sketch = """mapWorkGroup(1) n/32: mapWorkGroup(0) m/32:
      store local { mapLocal(1) 32 @2: mapLocal(0) 32 @1: a }
      mapLocal(1) 32 @1: mapLocal(0) 32: ?"""
    opencl, _ = case("examples/kernels/transp.rise", sketch, "m=37,n=33")
    assert f"aCopy[{32 * 33}]" in opencl


def test_tiles_are_loaded_ahead_by_vectors_into_double_buffers(case):
    sketch = """mapWorkGroup(1) m/16: mapWorkGroup(0) n/16: reduceSeq k/8:
      store local { mapLocal(0) 8/4: mapVec 4: mapLocal(1) 16: a }
      store local { mapLocal(1) 8: mapLocal(0) 16/4: mapVec 4: b }
      mapLocal(1) 16/4: mapLocal(0) 16/4: reduceSeqUnroll 8: mapUnroll 4: mapVec 4: ?"""
    opencl, cuda = case(MATMUL, sketch, "m=19,n=21,k=27", "m=16,n=20,k=32", "m=3,n=2,k=0")
    assert opencl.count("barrier(") == cuda.count("__syncthreads()") == 1
    assert "float next" in opencl and "load_f32v4(&a[" in opencl
    assert re.search(r"cuda_move<4, 4>\(\w+, &a\[[^;]*true\);", cuda)


def test_a_fold_that_runs_again_waits_for_its_last_tile(case):
    sketch = """mapWorkGroup(0) n/8: map m/4: reduceSeq k/4:
      store local { mapLocal(0) 4: map 4: a } map 4: mapLocal(0) 8: reduceSeq 4: ?"""
    opencl, _ = case(MATMUL, sketch, "m=9,n=11,k=11")
    assert opencl.count("barrier(") == 2 and "% 2" in opencl


def test_a_dead_tile_gives_its_memory_to_the_next(case):
    program = r"""def blur(xs) = xs |> padClamp(1, 1) |> slide(3, 1) |> map(reduce(add, 0))
      def step(xs) = toLocal(xs |> mapLocal(0)(\v -> v + 1))
      def f[t, m](x: [t][m][512]i32) = x |> mapWorkGroup(0)(mapSeq(\row ->
        let a = step(row) in let b = step(blur(a)) in let c = step(blur(b)) in
        blur(c) |> mapLocal(0)(\v -> v)))"""
    opencl, cuda = case(program, "? ", "t=1,m=2")
    assert "local char pool[4096]" in opencl
    assert re.search(r"cuda_launch\([^;]* 4096,", cuda)


@pytest.mark.parametrize("compiler", [["gcc", "-xc"], ["g++", "-xc++"]])
def test_the_header_declares_what_the_host_code_defines(sketchsat, compiler):
    files = f"{MATMUL} examples/opencl/global.sketch"
    sketchsat(f"opt {files} --emit header -o matmul.h")
    sketchsat(f"opt {files} --emit opencl-host -o host.c")
    Path("user.c").write_text(
        '#include "matmul.h"\n#include <CL/cl.h>\nint f(cl_command_queue q, cl_mem x) {\n'
        "  matmul_release();\n  return matmul_enqueue(q, x, 1, 1, 1, x, x);\n}\n"
    )
    flags = ["-DCL_TARGET_OPENCL_VERSION=120", "-Wall", "-Werror", "-fsyntax-only"]
    subprocess.run([*compiler, *flags, "user.c"], check=True)
    subprocess.run(["gcc", *flags, "-include", "matmul.h", "host.c"], check=True)


@needs_nvcc
def test_cmake_builds_a_cuda_kernel(root, build):
    Path("auto.sketch").write_text("auto")
    Path("f.rise").write_text(r"def f[n](x: [n]f32) = x |> map(\v -> 2.0 * v)")
    # Both calls return before they need a GPU.
    Path("main.cc").write_text(
        '#include <cuda_runtime.h>\n#include "kernel.h"\n'
        "int main() { return f(0, -1, 0) != 1 || f_enqueue(cudaStreamPerThread, 0, -1, 0) != 1; }"
    )
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        set(CMAKE_CUDA_ARCHITECTURES 80)
        project(host CXX CUDA)
        add_executable(sketchsat::program IMPORTED)
        set_property(TARGET sketchsat::program PROPERTY IMPORTED_LOCATION {build}/bin/sketchsat)
        include({root}/cmake/AddKernel.cmake)
        sketchsat_add_kernel(kernel PROGRAM f.rise SKETCHES auto.sketch CUDA)
        add_executable(host main.cc)
        target_link_libraries(host kernel)""")
    subprocess.run(["cmake", "-GNinja", "-Bbuilt"], check=True)
    subprocess.run(["cmake", "--build", "built"], check=True)
    subprocess.run(["built/host"], check=True)
    assert "blockIdx.x" in Path("built/kernel.sketchsat/kernel.cu").read_text()


@pytest.mark.parametrize(
    ("program", "sketch", "sizes"),
    [
        (MATMUL, "fast-matmul", "m=131,n=132,k=36"),
        ("examples/cuda/half.rise", "fast-half-matmul", "m=70,n=136,k=75"),
        ("examples/tensor/softmax.rise", "fast-softmax", "m=3,n=1031"),
    ],
)
def test_the_sketches_of_the_benchmark_are_right(sketchsat, program, sketch, sizes):
    run = f"run {program} examples/cuda/{sketch}.sketch --target cuda-cpu --size {sizes} --check"
    # A GPU faults on a vector that is not aligned, which the CPU mostly forgives.
    strict = {"CXXFLAGS": "-O0 -fsanitize=alignment -fno-sanitize-recover=all"}
    assert "check: ok" in sketchsat(run, env=strict).stdout
