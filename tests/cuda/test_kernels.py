"""Kernels with warps and tensor cores: on the emulator under ThreadSanitizer, and on Oclgrind."""

import os
import random
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

MATMUL = "examples/matmul/matmul.rise"
HALF = "examples/cuda/half.rise"
WATCHED = {
    "CXXFLAGS": "-O0 -fsanitize=thread,alignment -fno-sanitize-recover=all "
    "-Wall -Wextra -Werror -Wno-unknown-pragmas -Wno-unused"
}
OCLGRIND = "oclgrind --data-races --uniform-writes --build-options -cl-opt-disable --max-wgsize"

SUM = "def sum(n, f) = generate(n, f) |> reduce(add, 0.0)\n"
ROW_SUMS = "def f[m, n](x: [m][n]f32) = x |> map(reduce(add, 1.0))"
ONE_WARP = "mapWorkGroup(1) m/16: mapWorkGroup(0) n/16: reduceSeq k/16: mma"


def product(term, types="a: [m][k]f16, b: [k][n]f16", around="{}"):
    element = around.format(f"sum(k, \\p -> {term})")
    return f"{SUM}def f[m, n, k]({types}) = generate(m, \\i -> generate(n, \\j -> {element}))"


def files(program, sketch):
    """The words for two texts, each of which may be the name of a file."""
    names = []
    for text, name in ((program, "case.rise"), (sketch, "case.sketch")):
        if " " in text:
            Path(name).write_text(text)
        names.append(name if " " in text else text)
    return " ".join(names)


@dataclass
class Case:
    program: str
    sketch: str
    sizes: str
    has: str  # a pattern for its kernels
    lacks: str = "_all|workspace"


CASES = {
    "tiled": Case(MATMUL, "examples/opencl/tiled.sketch", "m=67,n=18,k=35", "__syncthreads"),
    "two kernels": Case(MATMUL, "examples/opencl/packed.sketch", "m=9,n=35,k=7", "matmul_2"),
    "warps": Case(MATMUL, "examples/cuda/warps.sketch", "m=67,n=21,k=35", r"float acc\[16\]"),
    "softmax": Case(
        "examples/tensor/softmax.rise",
        "examples/cuda/softmax.sketch",
        "m=6,n=77",
        "__shfl_down_sync",
        "cuda_shared|__sync|workspace",
    ),
    "an odd number of lanes": Case(
        ROW_SUMS,
        "mapWorkGroup(0) m: reduceSeq n/13: mapLane 13: ?",
        "m=3,n=30",
        "__shfl_down_sync",
        "cuda_shared",
    ),
    "rows that share a warp": Case(
        ROW_SUMS,
        "mapWorkGroup(0) m/16: mapWarp 16/8: mapLane 8: reduceSeq n/4: mapLane 4: ?",
        "m=19,n=11",
        r"__shfl_down_sync\(0xffffffff, own, 2, 4\)",
        "cuda_shared",
    ),
    "lanes and then warps": Case(
        ROW_SUMS,
        "mapWorkGroup(0) m: reduceSeq n/96: mapWarp 96/32: mapLane 32: ?",
        "m=2,n=250",
        "(?s)__shfl_down_sync.*__syncthreads",
    ),
    "more steps than lanes": Case(
        ROW_SUMS,
        "mapWorkGroup(0) m/2: mapWarp 2: reduceSeq n/40: mapLane 40: ?",
        "m=3,n=90",
        "__syncwarp",
        "__syncthreads|workspace",
    ),
    "pairs": Case(
        "examples/irregular/argmax.rise",
        "mapWorkGroup(0) m/2: mapWarp 2: reduceSeq n/8: mapLane 8: ?",
        "m=3,n=21",
        "__shfl_sync",
        "cuda_shared",
    ),
    "truths": Case(
        "def f[m, n](x: [m][n]f32) ="
        " x |> map(map(\\v -> v > 0.0) >> reduce(\\p q -> p && q, true))",
        "mapWorkGroup(0) m/16: mapLane 16: reduceSeq n/2: mapLane 2: ?",
        "m=20,n=3",
        "__shfl_sync",
    ),
    "a tile of a warp": Case(
        MATMUL,
        "mapWorkGroup(0) m/2: mapWarp 2: store local { mapLane k: a } mapLane n: reduceSeq k: ?",
        "m=3,n=35,k=37",
        "__syncwarp",
        "__syncthreads",
    ),
    "mma": Case(HALF, "examples/cuda/mma.sketch", "m=37,n=48,k=40", r"acc\[1\];", "__syncthreads"),
    "mma unaligned": Case(HALF, "examples/cuda/mma.sketch", "m=17,n=35,k=19", "mma_sync"),
    "mma from shared memory": Case(
        HALF, "examples/cuda/mma-tiled.sketch", "m=53,n=35,k=50", r"\(const __half \*\)&aCopy"
    ),
    "mma with an epilogue": Case(
        "examples/cuda/linear.rise", "examples/cuda/mma.sketch", "m=33,n=19,k=48", "col_major"
    ),
    "mma onto an input": Case(
        "def f[m, n, k](a: [k][m]f16, b: [k][n]f16, c: [m][n]f32) = generate(m, \\i ->"
        " generate(n, \\j -> generate(k, \\p -> f32(b[p][j]) * f32(a[p][i]))"
        " |> reduce(add, c[i][j])))",
        ONE_WARP,
        "m=32,n=17,k=21",
        "matrix_a, 16, 16, 16, __half, wmma::col_major",
    ),
    "mma of a product": Case(
        SUM + "def f[m, k](a: [m][k]f16, b: [k][16]f16, c: [16][16]f16) = generate(m, \\i ->"
        " let s = generate(16, \\j -> sum(k, \\p -> f32(a[i][p]) * f32(b[p][j]))) in"
        " generate(16, \\o -> sum(16, \\j -> f32(f16(s[j])) * f32(c[j][o]))))",
        "mapWorkGroup(0) m/16: { reduceSeq k/16: mma; mma }",
        "m=17,k=40",
        "(?s)mma_sync.*mma_sync",
        "load_matrix_sync.*mem_row_major",
    ),
    "mma into sums in memory": Case(
        HALF,
        "mapWorkGroup(0) m/16: reduceSeq k/16: map n/16: mma",
        "m=17,n=20,k=40",
        "load_matrix_sync.*mem_row_major",
    ),
    "mma in parts": Case(
        HALF,
        "mapWorkGroup(1) m/16: mapWorkGroup(0) n/16: reduceSeq k/32: mapWarp 32/16: mma",
        "m=17,n=19,k=50",
        "(?s)mma_sync.*__syncthreads",
    ),
    "mma of computed operands": Case(
        product("f32(f16(a[i][p] * 2.0)) * f32(b[p + j])", "a: [m][k]f32, b: [k+n]f16"),
        ONE_WARP,
        "m=17,n=33,k=20",
        "mma_sync",
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_runs_without_races(sketchsat, case):
    job = files(case.program, case.sketch)
    code = sketchsat(f"opt {job} --emit cuda").stdout
    kernels = code[code.index("__global__") : code.index("}  // namespace cuda_kernels")]
    assert re.search(case.has, kernels) and not re.search(case.lacks, kernels), kernels
    ran = sketchsat(f"run {job} --target cuda-cpu --size {case.sizes} --check", env=WATCHED)
    assert "check: ok" in ran.stdout


def draw_tiles(dice):
    """A product with some layout and epilogue, and a nest for it that ends in `mma`."""
    a, left = dice.choice([("[m][k]", "a[i][p]"), ("[k][m]", "a[p][i]")])
    b, right = dice.choice([("[k][n]", "b[p][j]"), ("[n][k]", "b[j][p]")])
    around = dice.choice(["{}", "{}", "2.0 * {} + c[i][j]"])
    program = product(f"f32({left}) * f32({right})", f"a: {a}f16, b: {b}f16, c: [m][n]f32", around)
    warps, tiles = ([dice.choice([1, 2]) for _ in "mn"] for _ in range(2))
    m, n = (16 * w * t for w, t in zip(warps, tiles, strict=True))
    nest = f"mapWorkGroup(1) m/{m}: mapWorkGroup(0) n/{n}: "
    by_warps = f"mapWarp {m}/{16 * tiles[0]} @i: mapWarp {n}/{16 * tiles[1]} @j: "
    if dice.random() < 0.6:
        fill = dice.choice(["mapLocal(1) {}: mapLocal(0) {}", "mapWarp {}: mapLane {}"])
        nest += "reduceSeq k/32: "
        for name, sides in (("a", [m, 32]), ("b", [32, n])):
            dice.shuffle(sides)
            nest += f"store local {{ {fill.format(*sides)}: {name} }} " * (dice.random() < 0.7)
        nest += by_warps + "reduceSeq 32/16: "
    else:
        nest += by_warps + "reduceSeq k/16: "
    for count, index in zip(tiles, "ij", strict=True):
        nest += f"{dice.choice(['map', 'mapUnroll'])} {16 * count}/16 @{index}: " * (count > 1)
    return program, nest + "mma"


@pytest.mark.parametrize("seed", range(int(os.environ.get("SKETCHSAT_NESTS", "3"))))
def test_random_nests_of_tiles(sketchsat, seed):
    dice = random.Random(seed)
    job = files(*draw_tiles(dice))
    sizes = ",".join(f"{x}={dice.choice([1, 16, 24, 40, dice.randint(2, 70)])}" for x in "mnk")
    assert "mma_sync" in sketchsat(f"opt {job} --emit cuda").stdout
    sketchsat(f"run {job} --target cuda-cpu --size {sizes} --check", env=WATCHED)


WITH_WARPS = {name: case for name, case in CASES.items() if "opencl/" not in case.sketch}


@pytest.mark.parametrize("name", WITH_WARPS)
def test_runs_in_opencl(name):
    case = WITH_WARPS[name]
    # Some get a device with fewer work-items than they plan for.
    items = 1024 if list(WITH_WARPS).index(name) % 2 else 24
    words = f"{OCLGRIND} {items} sketchsat run {files(case.program, case.sketch)}"
    ran = subprocess.run(
        [*words.split(), "--size", case.sizes, "--check"], capture_output=True, text=True
    )
    assert "check: ok" in ran.stdout and "Invalid" not in ran.stderr, ran.stderr
    assert not re.search("race|divergence", ran.stdout + ran.stderr), ran.stderr


def test_rows_whose_length_is_data_each_have_a_warp(sketchsat):
    job = files(
        "examples/irregular/spmv.rise",
        "mapWorkGroup(0) m/2: mapWarp 2: reduceSeq ?/32: mapLane 32: ?",
    )
    assert "__shfl_down_sync" in sketchsat(f"opt {job} --emit cuda").stdout
    sketchsat(f"run {job} --target cuda-cpu --size m=5,n=9,z=90 --check", env=WATCHED)


@pytest.mark.parametrize("sizes", ["m=16,n=32,k=16", "m=1,n=17,k=1", "m=3,n=2,k=0"])
def test_tiles_of_fixed_sizes(sketchsat, sizes):
    job = f"{HALF} examples/cuda/mma.sketch"
    code = sketchsat(f"opt {job} --size {sizes} --emit cuda").stdout
    assert ("mma_sync" in code) == sizes.endswith("k=16")


@pytest.mark.parametrize("name", ["warps", "softmax", "mma from shared memory"])
def test_results_read_back(sketchsat, name):
    job = files(CASES[name].program, CASES[name].sketch)
    sketchsat(f"opt {job} --emit rise -o result.rise")
    sketchsat(f"opt {job} --emit sketch -o result.sketch")
    loops = sketchsat(f"opt {job} --emit loops").stdout
    assert ("mma" in loops) == ("mma" in name)
    assert sketchsat("opt result.rise --emit loops").stdout == loops
    assert sketchsat(f"opt {CASES[name].program} result.sketch --emit loops").stdout == loops
    sketchsat("opt result.rise --emit cuda")


@pytest.mark.parametrize(
    ("program", "sketch", "culprit", "cause"),
    [
        (MATMUL, ONE_WARP, "mma", "the factor 'a' is f32, not f16"),
        (product("f32(a[i][p]) + f32(b[p][j])"), ONE_WARP, "mma", "not a product"),
        (product("f64(a[i][p]) * f64(b[p][j])"), ONE_WARP, "mma", "sums are f64"),
        (
            product("f32(a[i][j]) * f32(b[p][j])", "a: [m][n]f16, b: [k][n]f16"),
            ONE_WARP,
            "mma",
            "must be the same along",
        ),
        (
            product("f32(a[i][p]) * f32(b[p][j])").replace("add", "max"),
            ONE_WARP,
            "mma",
            "not a sum",
        ),
        (HALF, "map m/16: map n/16: reduceSeq k/16: mma", "mma", "no mapWorkGroup"),
        (HALF, "mapWorkGroup(0) m/16: mapLane n/16: reduceSeq k/16: mma", "mma", "inside mapLane"),
        (MATMUL, "mapGlobal(0) m: mapLane n: ?", "mapLane", "no mapWorkGroup"),
        (MATMUL, "mapWorkGroup(0) m/4: mapLane 4: mapWarp n: ?", "mapWarp", "inside mapLane"),
        (MATMUL, "mapWorkGroup(0) m/4: mapLocal(1) 4: mapLane n: ?", "mapLane", "inside mapLocal"),
    ],
)
def test_a_nest_is_refused_where_it_goes_wrong(sketchsat, program, sketch, culprit, cause):
    for target in ("cuda", "opencl"):
        said = sketchsat(f"opt {files(program, sketch)} --emit {target}", exits=2).stderr
        assert f"case.sketch:1:{sketch.index(culprit) + 1}: error: " in said and cause in said


EXAMPLES = [
    *(f"{MATMUL} examples/opencl/{name}.sketch" for name in ("global", "tiled", "packed")),
    "examples/stencil/blur.rise examples/opencl/blur.sketch",
    f"{MATMUL} examples/cuda/warps.sketch",
    "examples/tensor/softmax.rise examples/cuda/softmax.sketch",
    f"{HALF} examples/cuda/mma.sketch",
    f"{HALF} examples/cuda/mma-tiled.sketch",
    "examples/cuda/linear.rise examples/cuda/mma.sketch",
    f"{MATMUL} examples/cuda/fast-matmul.sketch",
    f"{HALF} examples/cuda/fast-half-matmul.sketch",
    "examples/tensor/softmax.rise examples/cuda/fast-softmax.sketch",
]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="the CUDA toolkit is not installed")
def test_examples_compile_without_spills(sketchsat):
    # nvcc takes seconds for its own headers, so one file has all the kernels, a namespace each.
    parts = []
    for i, job in enumerate(EXAMPLES):
        code = sketchsat(f"opt {job} --emit cuda --name f{i}").stdout
        code = re.sub(r"(?m)^#include.*|::(?=f\d+_enqueue)", "", code)
        parts.append(f"namespace example{i} {{\n{code}}}\n")
    headers = ("cuda_fp16", "mma", "stdint", "stdio")
    Path("all.cu").write_text("".join([*(f"#include <{x}.h>\n" for x in headers), *parts]))
    targets = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 90)]
    command = ["nvcc", "-O3", *targets, "-Xptxas=-v", "-Werror=all-warnings", "-c", "all.cu"]
    built = subprocess.run(command, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores", built.stderr)
    assert len(frames) >= 2 * len(EXAMPLES) and set(frames) == {("0", "0")}, built.stderr
