import json
import re
from pathlib import Path

import numpy as np
import pytest

from bench.auto.kernels import KERNELS

MATMUL = "examples/kernels/matmul.rise"
PROGRAMS = list({kernel.program: kernel for kernel in KERNELS.values()}.values())
each_kernel = pytest.mark.parametrize("kernel", PROGRAMS, ids=lambda kernel: kernel.program.stem)


@each_kernel
def test_what_auto_chooses_is_right_and_can_be_given_back(sketchsat, kernel):
    machine = ["avx512", "avx2", "neon"][PROGRAMS.index(kernel) % 3]
    chosen = f"{kernel.program} --auto --machine {machine} --estimate {kernel.large}"
    sketchsat(f"opt {chosen} --emit sketch -o chosen.sketch")
    again = sketchsat(f"opt {kernel.program} chosen.sketch --emit loops")
    assert again.stdout == sketchsat(f"opt {chosen} --emit loops").stdout
    assert "check: ok" in sketchsat(f"run {chosen} --size {kernel.small} --check").stdout


@each_kernel
def test_a_good_sketch_gets_no_warning_and_is_printed_whole(sketchsat, kernel):
    written = sketchsat(f"opt {kernel.program} {kernel.sketch} --emit loops")
    assert "warning" not in written.stderr
    sketchsat(f"opt {kernel.program} {kernel.sketch} --emit sketch -o whole.sketch")
    assert sketchsat(f"opt {kernel.program} whole.sketch --emit loops").stdout == written.stdout


def test_a_sketch_keeps_its_params(sketchsat):
    text = sketchsat(
        f"opt {MATMUL} examples/matmul/blis.sketch --param kc=128 --emit sketch"
    ).stdout
    assert "param kc = 128 in {128, 256, 512}" in text
    assert "reduceSeq k/kc @p:" in text


def test_paired_tiles_are_shown(sketchsat):
    blis = f"opt {MATMUL} examples/matmul/blis.sketch --emit sketch"
    paired = r"mapUnroll 6 @i:[\s#]+mapUnroll 2 @j:[\s#]+mapVec 16 @j"
    for machine, pairs in [("avx512", True), ("avx2", False)]:
        text = sketchsat(f"{blis} --machine {machine}").stdout
        assert bool(re.search(paired, text)) == pairs
        assert "#" not in text
        assert (
            sketchsat(f"opt {MATMUL} - --machine {machine} --emit sketch", input=text).stdout
            == text
        )
    sketch, comment = sketchsat(blis).stdout.split("# Compiled for vectors of 64 bytes")
    assert re.search(paired, comment)
    assert "mapUnroll 2" not in sketch


def test_the_sizes_of_the_data_are_estimates(sketchsat):
    np.save("a.npy", np.ones((4, 8), "f4"))
    np.save("b.npy", np.ones((8, 16), "f4"))
    sketchsat(f"run {MATMUL} --auto --in a=a.npy --in b=b.npy --check --stats stats.json")
    assert json.loads(Path("stats.json").read_text())["predicted_seconds"] < 1e-6


def test_algebra_is_taken_only_where_it_pays(sketchsat):
    times = Path("examples/algebra/chain.rules").read_text().split("rule")[0]
    Path("chain.rise").write_text(
        times
        + "def f[m, k, r, n](a: [m][k]f32, b: [k][r]f32, c: [r][n]f32) = times(times(a, b), c)"
    )
    Path("chain.rules").write_text(
        times + "rule associate: times(times(?a, ?b), ?c) => times(?a, times(?b, ?c))"
    )
    chain = "opt chain.rise --rules chain.rules --auto --explain"
    assert "associate" in sketchsat(f"{chain} --estimate m=512,k=512,r=512,n=16").stderr
    assert "associate" not in sketchsat(f"{chain} --estimate m=16,k=512,r=512,n=512").stderr


def test_a_users_own_auto_still_means_what_it_did(sketchsat):
    Path("own.rise").write_text("def f[n](auto: [n]f32) = map(exp, auto)")
    copied = sketchsat("opt own.rise - --emit loops", input="store { map n: auto } map n: ?")
    assert copied.stdout.startswith("store { map n: auto }")
    assert "mapVec" in sketchsat("opt own.rise --auto --emit loops").stdout


def test_auto_follows_other_stages_and_leaves_opencl_alone(sketchsat):
    naive = f"opt {MATMUL} examples/matmul/baseline.sketch --auto --emit loops"
    assert "mapVec" in sketchsat(naive).stdout
    on_device = f"opt {MATMUL} examples/opencl/tiled.sketch --emit opencl"
    assert sketchsat(f"{on_device} --auto").stdout == sketchsat(on_device).stdout
    assert (
        "check: ok"
        in sketchsat(f"run {MATMUL} --auto --target opencl --size m=9,n=70,k=5 --check").stdout
    )


def test_a_machine_can_be_saved_and_changed(sketchsat):
    Path("host.json").write_text(sketchsat("machine").stdout)
    auto = f"opt {MATMUL} --auto"
    assert sketchsat(f"{auto} --machine host.json").stdout == sketchsat(auto).stdout
    Path("narrow.json").write_bytes(b'\xef\xbb\xbf{"vector_bytes": 16,\r\n "cores": 1}\r\n')
    narrow = json.loads(sketchsat("machine narrow.json").stdout)
    assert narrow == json.loads(sketchsat("machine avx512").stdout) | {
        "vector_bytes": 16,
        "cores": 1,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"cores": 2,', "line 1, column 13"),
        ("[]", "no JSON object"),
        pytest.param("[" * 100_000, "over the limit of 4096 bytes", id="deep"),
        ('{"core": 2}', "did you mean 'cores'"),
        ('{"cores": 0}', "'cores' is from 1"),
        ('{"cores": 99999999999}', "'cores' is no whole number"),
        ('{"l1_bytes": "32K"}', "'l1_bytes' is no whole number"),
        ('{"vector_bytes": 48}', "16, 32 or 64"),
    ],
)
def test_a_bad_machine_is_refused(sketchsat, text, cause):
    Path("bad.json").write_text(text)
    error = sketchsat(f"opt {MATMUL} --auto --machine bad.json", exits=2).stderr
    assert "bad.json" in error
    assert cause in error


def test_auto_says_when_it_replaces_the_loops_of_a_sketch(sketchsat):
    told = sketchsat(f"opt {MATMUL} - --auto", input="stage mine = map n: map m: ?").stderr
    assert "`auto` has replaced the loops of stage 'mine'" in told
    assert not sketchsat(f"opt {MATMUL} -", input="map n/64: auto").stderr


def test_small_sizes_get_a_warning_unless_they_are_only_tried_out(sketchsat):
    job = f"{MATMUL} - --size m=4,n=4,k=4"
    assert "too little to do" in sketchsat(f"opt {job}", input="mapPar m: ?").stderr
    assert not sketchsat(f"run {job} --check", input="mapPar m: ?").stderr


def test_bad_flags_are_named(sketchsat):
    assert "avx512" in sketchsat(f"opt {MATMUL} --machine avx3", exits=2).stderr
    assert "'q'" in sketchsat(f"opt {MATMUL} --auto --estimate q=3", exits=2).stderr
    sketchsat(f"opt {MATMUL} --auto --cores 0", exits=2)


@pytest.mark.parametrize("size", [0, 1, 2**62])
def test_extreme_estimates_do_no_harm(sketchsat, size):
    flags = f"--estimate m={size},n={size},k={size} --size m=5,n=7,k=3"
    assert "check: ok" in sketchsat(f"run {MATMUL} --auto {flags} --check").stdout


def test_tune_writes_the_winner(sketchsat):
    done = sketchsat(
        f"tune {MATMUL} --auto --size m=64,n=64,k=64 --budget 2 -o best.sketch --json -"
    )
    best = json.loads(done.stdout)[0]["params"]
    assert best.pop("nest") >= 1
    for name, value in best.items():
        assert f"param {name} = {value} " in Path("best.sketch").read_text()
    assert "check: ok" in sketchsat(f"run {MATMUL} best.sketch --size m=9,n=70,k=5 --check").stdout


def test_the_report_has_times_bounds_and_runners_up(sketchsat):
    sketchsat(f"opt {MATMUL} --auto --machine avx512 --report page.html")
    page = Path("page.html").read_text()
    assert re.search(r"Predicted time: [\d.]+ ms", page)
    assert re.search(r"mapVec \d+ @j: [^<]*</code></td><td>arithmetic", page)
    assert "Runners-up" in page
