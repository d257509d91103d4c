"""The host code of CUDA as a program uses it, the commands, and what the emulator objects to."""

import shutil
import subprocess
from pathlib import Path

import pytest

MATMUL = "examples/matmul/matmul.rise"
TILED = f"{MATMUL} examples/opencl/tiled.sketch"
MMA = "examples/cuda/half.rise examples/cuda/mma.sketch"
ON_CPU = "--target cuda-cpu --check"
QUICK = {"CXXFLAGS": "-O0"}
needs_nvcc = pytest.mark.skipif(
    not shutil.which("nvcc"), reason="the CUDA toolkit is not installed"
)

# Includes the generated file with the call number `doomed` made to fail.
DRIVER = r"""
#include <assert.h>
#include <cuda_runtime.h>

static thread_local int calls, reports, doomed = -1;
#define CALL(result) (calls++ == doomed ? cudaErrorInvalidValue : result)
#define cudaMallocAsync(...) CALL(cudaMallocAsync(__VA_ARGS__))
#define cudaMemcpyAsync(...) CALL(cudaMemcpyAsync(__VA_ARGS__))
#define cudaFreeAsync(...) (cudaFreeAsync(__VA_ARGS__) ? cudaErrorInvalidValue : CALL(cudaSuccess))
#define cudaLaunchKernelEx(...) CALL(cudaLaunchKernelEx(__VA_ARGS__))
#define cudaStreamSynchronize(...) CALL(cudaStreamSynchronize(__VA_ARGS__))
#define cudaGetDevice(...) CALL(cudaGetDevice(__VA_ARGS__))
#define cudaDeviceGetAttribute(...) CALL(cudaDeviceGetAttribute(__VA_ARGS__))
#define cudaFuncSetAttribute(...) CALL(cudaFuncSetAttribute(__VA_ARGS__))
#define CUDA_REPORT(...) (reports++, fprintf(stderr, __VA_ARGS__))
#include "f.h"
#include "f.cu"
"""


def script(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return str(Path(name).resolve())


@pytest.fixture
def drive(sketchsat, root):
    """Runs a `main` after the code of a job, whose function is called f."""

    def run(job, main):
        sketchsat(f"opt {job} --name f --emit cuda -o f.cu")
        sketchsat(f"opt {job} --name f --emit header -o f.h")
        Path("main.cc").write_text(DRIVER + main)
        headers = root / "src/sketchsat/runtime/cuda/emulator"
        build = ["c++", "-std=c++17", f"-I{headers}", "-fsanitize=thread", "main.cc", "-o", "main"]
        for command in (build, ["./main"]):
            done = subprocess.run(command, capture_output=True, text=True, timeout=100)
            assert done.returncode == 0, done.stderr

    return run


def test_each_failure_is_reported_and_leaves_nothing(drive):
    # It has a buffer between kernels, a workspace, and more shared memory than comes unasked.
    Path("f.rise").write_text(
        """def f[n](x: [n]f32) =
          let y = toMem(x |> mapGlobal(0)(\\v -> v + 1.0)) in
          generate(2, \\i -> f32(i)) |> mapWorkGroup(0)(\\w ->
            let near = toLocal(y |> mapLocal(0)(\\v -> v + w)) in
            let far = toMem(near |> mapLocal(0)(\\v -> 2.0 * v)) in
            reduce(add, 0.0, near) + reduce(add, 0.0, far))"""
    )
    drive(
        "f.rise",
        r"""
        static float x[50000];
        static bool is_right(int n) {
          float out[2];
          return f(out, n, x) == 0 && out[0] == 3 * n && out[1] == 6 * n;
        }
        static void *compute(void *) { return is_right(5) ? x : nullptr; }

        int main() {
          assert(is_right(13000) && reports == 0);
          const int all = calls;
          assert(all == 16);
          for (doomed = 0; doomed < all; doomed++) {
            float out[2];
            calls = reports = 0;
            assert(f(out, 13000, x) == 3 && reports == 1 && !cuda_on_cpu::allocations);
          }
          doomed = -1;
          float out[2];
          assert(f(out, -1, x) == 1 && f(out, 1ll << 50, x) == 2 && f(out, 50000, x) == 3);
          assert(is_right(0) && !cuda_on_cpu::allocations);
          pthread_t threads[3];
          for (pthread_t &thread : threads) pthread_create(&thread, nullptr, compute, nullptr);
          for (pthread_t &thread : threads) {
            void *right;
            assert(pthread_join(thread, &right) == 0 && right);
          }
          f_release();
        }""",
    )


def test_tensor_cores_take_device_pointers_of_any_alignment(drive):
    drive(
        MMA,
        r"""
        int main() {
          uint16_t *ones;
          float *out;
          cudaMallocAsync((void **)&ones, 2 * 300, 0);
          cudaMallocAsync((void **)&out, 4 * 300, 0);
          for (int i = 0; i < 300; i++) ones[i] = 0x3c00;
          for (int shift = 0; shift <= 16; shift += 4) {
            out[shift + 255] = 0;
            assert(f_enqueue(0, out + shift, 16, 16, 16, ones + shift, ones + 1) == 0);
            assert(out[shift] == 16 && out[shift + 255] == 16);
          }
        }""",
    )


@pytest.mark.parametrize(
    ("sketch", "words"),
    [
        ("mapWorkGroup(1) m: map n: ?", "--size m=65600,n=1,k=1"),
        ("mapWorkGroup(2) m: mapLocal(2) n: ?", "--size m=2,n=70,k=3"),
        ("mapGlobal(0) m: store { map k: a } map n: ?", "--size m=300,n=2,k=3"),
        ("mapGlobal(1) m: mapGlobal(0) n: ?", "--size m=5,n=3,k=4 --strided a --strided out"),
        ("mapGlobal(1) m: mapGlobal(0) n: ?", "--size m=0,n=3,k=4"),
        ("?", "--size m=2,n=3,k=0"),
    ],
)
def test_launches_and_copies(sketchsat, sketch, words):
    sketchsat(f"run {MATMUL} - {ON_CPU} {words}", input=sketch, env=QUICK)


def test_a_fold_launches_from_the_host(sketchsat):
    Path("f.rise").write_text(
        """def f[t, m, n](ws: [t]f32, x: [m][n]f32) =
          ws |> reduceSeq(\\s w -> s |> mapGlobal(0)(\\row ->
            let e = row |> mapSeq(\\v -> exp(v * w)) in
            e |> map(\\v -> v / reduce(add, 0.0, e))), x)"""
    )
    sketchsat(f"run f.rise {ON_CPU} --size t=3,m=5,n=4 --in-place x", env=QUICK)


SCALARS = """def f[Index, narrow](threadIdx: [Index]f64, call: [narrow]u8, stream: bool,
                     cuda_shared: [Index]bf16, first: f16, EOF: [Index]i16) =
  generate(Index, \\i -> (
    (f16(threadIdx[i] * f64(first)), bf16(erf(f32(cuda_shared[i])))),
    (lookup([3, 1, 4], EOF[i]) / i32(EOF[i]), stream && reduce(max, u8(0), call) > u8(7))))"""


def test_every_scalar_and_the_names_that_cuda_keeps(sketchsat):
    Path("f.rise").write_text(SCALARS)
    sketchsat(f"run f.rise {ON_CPU} --size Index=40,narrow=3", env=QUICK)
    for name in ("norm", "rsqrtf", "cudaFree", "float4"):
        assert "--name" in sketchsat(f"opt f.rise --emit cuda --name {name}", exits=2).stderr


def test_tuning(sketchsat):
    sketch = "param w = 1 in {1, 2}\nmapWorkGroup(0) m/w: mapWarp w: mapLane n: ?"
    words = f"tune {MATMUL} - --target cuda-cpu --size m=3,n=4,k=5 -o best.sketch"
    sketchsat(words, input=sketch, env=QUICK)
    assert "mapWarp" in Path("best.sketch").read_text()


@pytest.mark.parametrize(
    ("job", "edit", "objection"),
    [
        (TILED, "/__syncthreads/d", "data race"),
        (MMA, "/__syncwarp/d", "data race"),
        (TILED, "s/__syncthreads/if (threadIdx.x == 5) return; &/", "must get here together"),
        (MMA, "s/(uintptr_t)tile % 32 == 0 && stride % 8 == 0/true/", "leading dimension"),
        (MMA, "s/\\*)&stage\\[0\\]/*)\\&stage[8]/", "not aligned"),
        (MMA, "s/\\*)&stage\\[0\\]/*)\\&stage[threadIdx.x % 2 * 16]/", "different arguments"),
        (MMA, "s/wmma::fill_fragment(acc\\[0\\], /acc[0].held_[0] = (/", "private"),
    ],
)
def test_the_emulator_objects(sketchsat, job, edit, objection):
    compiler = script(
        "editing",
        f"""for x; do case $x in *.cc) sed -i '{edit}' "$x";; esac; done
        exec c++ "$@" -O0 -fsanitize=thread""",
    )
    words = f"run {job} {ON_CPU} --size m=17,n=19,k=21"
    exits = 3 if objection == "private" else 1
    environment = {"CXX": compiler, "TSAN_OPTIONS": "halt_on_error=1"}
    assert objection in sketchsat(words, env=environment, exits=exits).stderr


@pytest.mark.parametrize("command", ["run", "tune --auto"])
def test_without_a_toolkit_there_is_advice(sketchsat, command):
    words = f"{command} {MATMUL} --target cuda --size m=1,n=1,k=1"
    said = sketchsat(words, env={"NVCC": "no-such-nvcc"}, exits=3).stderr
    assert "CUDA toolkit" in said and "--target cuda-cpu" in said


@needs_nvcc
def test_without_a_gpu_there_is_advice(sketchsat):
    words = f"run {TILED} --target cuda --size m=1,n=1,k=1"
    said = sketchsat(words, env={"CUDA_VISIBLE_DEVICES": ""}, exits=3).stderr
    assert "there is no CUDA device" in said and "--target cuda-cpu" in said


@needs_nvcc
def test_what_would_run_on_a_gpu_compiles_and_reports_its_lack(sketchsat):
    # The probe for a device becomes a program that finds one.
    compiler = script(
        "pretending",
        """for x; do case $x in */probe.cc) echo 'int main() {}' > "$x";; esac; done
        exec nvcc "$@" """,
    )
    Path("f.rise").write_text(SCALARS)
    environment = {"NVCC": compiler, "CUDA_VISIBLE_DEVICES": ""}
    said = sketchsat("run f.rise --target cuda --size Index=4,narrow=3", env=environment, exits=3)
    assert "the device failed:\ncudaMallocAsync failed" in said.stderr
