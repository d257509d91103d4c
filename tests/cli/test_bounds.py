"""Clamps and border tests under sketches, and input that is hard on the proofs about indices."""

from pathlib import Path

import pytest

CLAMP = """def f[h, w](x: [h][w]f32) =
  let y = generate(h, \\i -> generate(w, \\j -> x[i][max(0, min(j - 1, w - 1))] * 2.0 + x[i][j])) in
  generate(h, \\i -> generate(w, \\j ->
    y[min(max(i - 1, 0), h - 1)][j] + y[max(0, min(i + 1, h - 1))][min(w - 1, max(0, j - 2))]))"""
BORDER = """def f[h, w](x: [h][w]f32) =
  let y = generate(h, \\i -> generate(w, \\j ->
    if j != 0 && !(j == w - 1) then x[i][j - 1] * x[i][j + 1] else x[i][j])) in
  generate(h, \\i -> generate(w, \\j ->
    if i == 0 || i == h - 1 || j == 0 || j == w - 1 then y[i][j]
    else y[i - 1][j + 1] + y[i + 1][j - 1]))"""
# Each term triples the cases of the test, so this would take days to load.
ENDLESS = "def f[n](xs: [n]f32) = generate(n, \\i -> if {} < n then xs[i] else 0.0)".format(
    " + ".join(f"abs(i - {k})" for k in range(1, 30))
)


@pytest.mark.parametrize("program", [CLAMP, BORDER], ids=["clamp", "border"])
@pytest.mark.parametrize(
    "sketch",
    [
        "inline y: map h: map w/8: mapVec 8: ?",
        "map h/4: map w/16: store { map ?: map ?: y } map 4: map 16/8: mapVec 8: ?",
    ],
    ids=["lanes", "stored tiles"],
)
def test_guarded_reads_survive_a_sketch_and_reading_back(sketchsat, program, sketch):
    Path("f.rise").write_text(program)
    Path("f.sketch").write_text(sketch)
    checked = {"CFLAGS": "-O0 -fsanitize=address"}
    for sizes in ("h=1,w=1", "h=9,w=35"):
        sketchsat(f"run f.rise f.sketch --size {sizes} --check", env=checked)
    sketchsat("opt f.rise f.sketch --emit rise -o again.rise")
    assert "require" not in Path("again.rise").read_text()
    for sizes in ("h=0,w=3", "h=2,w=1", "h=5,w=17"):
        source, again = (
            sketchsat(f"run {file} --size {sizes} --target interp --out -").stdout
            for file in ("f.rise", "again.rise")
        )
        assert source == again


def test_ten_levels_of_tiles_are_within_the_default_limits(sketchsat, root):
    sketch = root / "tests" / "cli" / "levels.sketch"
    sketchsat("run examples/matmul/matmul.rise --size m=5,n=3,k=9 --target interp --check", sketch)
    assert "int matmul(" in sketchsat("opt examples/matmul/matmul.rise", sketch).stdout


@pytest.mark.parametrize("command", ["opt f.rise", "run f.rise --size n=1", "prove f.rise f.rise"])
def test_loading_heeds_the_time_limit(sketchsat, command):
    Path("f.rise").write_text(ENDLESS)
    said = sketchsat(f"{command} --time-limit 0.1", exits=1).stderr
    assert "loading the program reached the time limit of 0.1 s" in said and "--time-limit" in said
