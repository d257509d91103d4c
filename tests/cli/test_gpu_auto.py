"""What `auto` chooses for a GPU, and the warnings about sketches for one."""

import re
from pathlib import Path

import pytest

MATMUL = "examples/matmul/matmul.rise"
PROGRAMS = {
    "rows.rise": "def rows[m, n](x: [m][n]f32) = x |> map(reduce(add, 0.0))",
    "columns.rise": "def columns[m, n](x: [m][n]i32) = transpose(x) |> map(reduce(max, 0))",
    "scale.rise": r"def scale[m, n](x: [m][n]f32) = x |> map(map(\v -> 2.0 * v))",
    "steps.rise": r"def steps[m, n](x: [m][n]f32) = x |> map(reduceSeq(\s v -> 0.5 * s + v, 0.0))",
    "runs.rise": "def f[m, n](x: [m][32*n]f32) = x |> map(split(32)) |> map(map(reduce(add, 0.0)))",
    # Nothing in it looks like a matrix product but its strides.
    "far.rise": r"""def far[m, n, k](p: [m][k]i32, q: [n][k]i32) = p |> map(\u -> q |> map(\v ->
        zip(u, v) |> map(\(x, y) -> abs(x - y)) |> reduce(max, 0)))""",
}


@pytest.fixture(autouse=True)
def programs(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "pocl"))
    for name, text in PROGRAMS.items():
        Path(name).write_text(text)


CHOICES = [
    (MATMUL, "m=70,n=67,k=19", ["store local", "mapUnroll", "mapVec"]),
    ("far.rise", "m=35,n=67,k=41", ["store local", "mapUnroll"]),
    ("rows.rise", "m=6,n=77", [r"(mapLane|mapLocal\(0\)) \d+ @2"]),
    ("columns.rise", "m=37,n=45", [r"map(Local|Global)\(0\) \S+ @1"]),
    ("scale.rise", "m=5,n=131", [r"mapGlobal\(0\) n"]),
    ("steps.rise", "m=5,n=13", [r"mapGlobal\(0\) m @1: reduceSeq n"]),
    ("examples/kernels/transp.rise", "m=37,n=70", ["store local"]),
    ("examples/tensor/softmax.rise", "m=5,n=300", ["mapLane|mapLocal"]),
    ("examples/tensor/dot.rise", "n=9001", [r"mapWorkGroup\(0\) n/"]),
    ("examples/kernels/syrk.rise", "n=70,k=19", ["store local"]),
    ("examples/irregular/histeq.rise", "n=3001", [r"mapGlobal\(0\) n/"]),
    ("examples/kernels/jacobi2d.rise", "t=3,n=19", [r"reduceSeq t @step:\s+map(Global|Work)"]),
]


@pytest.mark.parametrize("target", ["opencl", "cuda-cpu"])
@pytest.mark.parametrize(("program", "sizes", "parts"), CHOICES, ids=[c[0] for c in CHOICES])
def test_the_choice_fits_the_strides_and_can_be_given_back(
    sketchsat, target, program, sizes, parts
):
    sketch = sketchsat(f"opt {program} --auto --target {target} --emit sketch").stdout
    for part in parts:
        assert re.search(part, sketch), sketch
    Path("chosen.sketch").write_text(sketch)
    loops = f"opt {program} --target {target} --emit loops"
    assert sketchsat(f"{loops} chosen.sketch").stdout == sketchsat(f"{loops} --auto").stdout
    done = sketchsat(f"run {program} chosen.sketch --target {target} --size {sizes} --check")
    assert "check: ok" in done.stdout


def test_products_of_halves_go_to_tensor_cores_only_in_cuda(sketchsat):
    auto = "examples/cuda/half.rise --auto"
    assert "mma_sync" in sketchsat(f"opt {auto} --emit cuda").stdout
    assert "mma" not in sketchsat(f"opt {auto} --target opencl --emit loops").stdout
    run = f"run {auto} --target cuda-cpu --estimate m=1024,n=1024,k=1024 --size m=37,n=72,k=75"
    assert "check: ok" in sketchsat(f"{run} --check").stdout


def test_it_takes_no_threads_whatever_came_before(sketchsat):
    for earlier in ("", "examples/matmul/lower5.sketch"):
        run = f"run {MATMUL} {earlier} --auto --target opencl --estimate m=512,n=512,k=512"
        assert "check: ok" in sketchsat(f"{run} --size m=9,n=70,k=5 --check").stdout


@pytest.mark.parametrize(
    ("sketch", "added"),
    [
        ("mapWorkGroup(1) m/64: mapWorkGroup(0) n/64: auto", "store local"),
        ("mapWorkGroup(0) m: auto", r"mapLocal\(0\) \S+ @col|mapLane 32 @col"),
        ("mapGlobal(1) m: auto", r"mapGlobal\(0\) n"),
    ],
)
def test_it_completes_a_sketch_that_is_for_a_gpu(sketchsat, sketch, added):
    Path("part.sketch").write_text(sketch)
    assert re.search(added, sketchsat(f"opt {MATMUL} part.sketch --emit sketch").stdout)
    assert "check: ok" in sketchsat(f"run {MATMUL} part.sketch --size m=9,n=70,k=5 --check").stdout


def test_a_target_must_suit_the_code(sketchsat):
    assert "is no code for" in sketchsat(f"opt {MATMUL} --emit c --target cuda", exits=2).stderr


@pytest.mark.parametrize(
    ("program", "sketch", "culprit", "cause", "fix"),
    [
        ("scale.rise", "mapGlobal(0) m: mapGlobal(1) n: ?", "mapGlobal(0)", "not coalesced", "@v"),
        ("rows.rise", "mapGlobal(0) m: reduceSeq n: ?", "mapGlobal", "`x` 1024 elements", "@2"),
        (
            "scale.rise",
            "mapGlobal(1) m: mapGlobal(0) n/32: map 32: ?",
            "mapGlobal(0)",
            "32 elements apart",
            "finest piece",
        ),
        (
            "examples/kernels/transp.rise",
            "mapGlobal(1) n: mapGlobal(0) m: ?",
            "mapGlobal(0)",
            "not coalesced",
            "store local",
        ),
        (
            "runs.rise",
            "mapWorkGroup(0) m: store local { mapLocal(0) 32*n: x } mapLocal(0) n: ?",
            "mapLocal(0) n",
            "bank conflict",
            "constant size",
        ),
    ],
)
def test_scattered_lanes_get_a_warning(sketchsat, program, sketch, culprit, cause, fix):
    Path("bad.sketch").write_text(sketch)
    warning = sketchsat(f"opt {program} bad.sketch --emit opencl").stderr
    assert warning.startswith(f"bad.sketch:1:{sketch.index(culprit) + 1}: warning: "), warning
    assert cause in warning
    assert fix in warning.partition("help:")[2]


def test_the_cure_for_a_bank_conflict_works(sketchsat):
    sketch = "mapWorkGroup(0) m: map n/32: store local { mapLocal(0) 1024: x } mapLocal(0) 32: ?"
    done = sketchsat("opt runs.rise - --emit opencl", input=sketch)
    assert done.stderr == "" and f"xCopy[{32 * 33}]" in done.stdout
    for target in ("opencl", "cuda-cpu"):
        run = f"run runs.rise - --target {target} --size m=2,n=37 --check"
        assert "check: ok" in sketchsat(run, input=sketch).stdout


@pytest.mark.parametrize(
    "files",
    [
        f"{MATMUL} examples/opencl/global.sketch",
        f"{MATMUL} examples/opencl/tiled.sketch",
        f"{MATMUL} examples/cuda/fast-matmul.sketch",
        "examples/cuda/half.rise examples/cuda/fast-half-matmul.sketch",
        "examples/tensor/softmax.rise examples/cuda/fast-softmax.sketch",
        "examples/stencil/blur.rise examples/opencl/blur.sketch",
        "steps.rise --auto",
    ],
)
def test_a_good_sketch_gets_none(sketchsat, files):
    assert sketchsat(f"opt {files} --emit cuda").stderr == ""
