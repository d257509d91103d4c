import io
import re
from pathlib import Path

import numpy as np
import pytest

MATMUL = "examples/matmul/matmul.rise"
COPY = "def copy[m, n](x: [m][n]{}) = x"

# Each program with the sketches that it takes, and sizes that no tile divides.
EXAMPLES = {
    "matmul/matmul": ("lower5 blis tuned", "m=33,n=70,k=13"),
    "tensor/batched": ("batched", "p=2,m=7,n=11,k=3"),
    "tensor/conv": ("conv", "h=3,w=7,ci=3,co=19"),
    "tensor/dot": ("dot", "n=77"),
    "tensor/gemm": ("gemm", "m=7,n=21,k=5"),
    "tensor/scale-reduce": ("scale-reduce", "n=5,m=301"),
    "tensor/shortest": ("shortest", "n=13"),
    "tensor/softmax": ("softmax", "m=3,n=50"),
    "semantics/horner": ("horner", "n=11,d=7"),
    "semantics/offset-sum": ("offset-sum", "m=5,n=19"),
    "semantics/swap-sums": ("swap-sums", "m=6,n=9"),
    "stencil/blur": ("blur-inline blur-rows blur-tiled blur-tuned", "h=37,w=259"),
    "stencil/harris": ("harris harris-tuned", "h=35,w=21"),
    "stencil/jacobi3d": ("jacobi3d jacobi3d-tuned", "d=3,h=9,w=13"),
    "stencil/pipeline": ("pipeline", "h=6,w=9"),
    "stencil/binomial": ("binomial", "h=37,w=21"),
}


def program(text):
    Path("p.rise").write_text(text)


@pytest.mark.parametrize(
    ("name", "sketch"), [(name, s) for name, (some, _) in EXAMPLES.items() for s in some.split()]
)
def test_examples_agree_with_the_interpreter(sketchsat, name, sketch):
    files = f"examples/{name}.rise examples/{Path(name).parent}/{sketch}.sketch"
    done = sketchsat(f"run {files} --size {EXAMPLES[name][1]} --check", env={"CFLAGS": "-O1"})
    assert re.match(r"check: ok, (\d+) of \1 elements", done.stdout)


@pytest.mark.parametrize("target", ["c", "interp"])
def test_sizes_are_read_off_the_files(sketchsat, target):
    random = np.random.default_rng(0)
    a, b = random.random((5, 3), np.float32), random.random((3, 7), np.float32)
    np.save("a.npy", a)
    np.save("b.npy", b)
    sketchsat(f"run {MATMUL} --target {target} --in a=a.npy --in b=b.npy --out c.npy")
    np.testing.assert_allclose(np.load("c.npy"), a @ b, rtol=1e-5)


def test_sizes_are_solved_for(sketchsat):
    program("def f[h, w](x: [h * w]u8, y: [2 * h + 2]u8) = (i32(h), i32(w))")
    np.save("x.npy", np.zeros(12, np.uint8))
    np.save("y.npy", np.zeros(8, np.uint8))
    assert sketchsat("run p.rise --target interp --in x=x.npy --in y=y.npy").stdout == "3\n4\n"
    np.save("y.npy", np.zeros(7, np.uint8))
    assert "'y.npy' holds [7]u8" in sketchsat("run p.rise --in y=y.npy", exits=2).stderr


def test_scalars_and_pairs(sketchsat):
    program(r"def f[n](k: i32, ps: [n](i32, f64), on: bool) = (map(\p -> k * fst(p), ps), !on)")
    np.save("i.npy", np.array([1, 2], np.int32))
    np.save("f.npy", np.zeros(2))
    words = "run p.rise --in k=-3 --in on=true --in ps=i.npy --in ps=f.npy"
    assert sketchsat(words).stdout == "[-3, -6]\nfalse\n"
    sketchsat(f"{words} --out 0.npy --out 1.npy")
    assert np.load("0.npy").tolist() == [-3, -6] and np.load("1.npy").tolist() is False
    assert "takes 2 --out" in sketchsat(f"{words} --out 0.npy", exits=2).stderr
    assert "takes 2 values" in sketchsat("run p.rise --in ps=i.npy", exits=2).stderr
    assert "not of type i32" in sketchsat("run p.rise --in k=3000000000", exits=2).stderr


@pytest.mark.parametrize(
    "code", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"]
)
def test_every_type_is_written_as_numpy_writes_it(sketchsat, code):
    program(COPY.format("bool" if code == "b1" else f"{code[0]}{8 * int(code[1])}"))
    np.save("x.npy", (np.arange(6).reshape(2, 3) * 37 - 74).astype(code))
    sketchsat("run p.rise --target interp --in x=x.npy --out y.npy")
    assert Path("y.npy").read_bytes() == Path("x.npy").read_bytes()


@pytest.mark.parametrize("code", ["V2", "u2"])
def test_bf16_is_read_as_raw_bytes_or_as_its_bits(sketchsat, code):
    program("def p[n](x: [n]bf16, k: u64, h: f16) = (map(f32, x), (x, (k, h)))")
    bits = np.array([0x3F80, 0xC049], "u2")
    np.save("x.npy", bits.view(code))
    outputs = "--out 0.npy --out 1.npy --out 2.npy --out 3.npy"
    sketchsat(f"run p.rise --in x=x.npy --in k={2**64 - 2} --in h=0.1 {outputs}")
    assert np.load("0.npy").tolist() == [1, -3.140625]
    assert np.load("1.npy").dtype == "V2" and np.load("1.npy").tobytes() == bits.tobytes()
    assert (np.load("2.npy").item(), np.load("3.npy")) == (2**64 - 2, np.float16(0.1))
    assert "ml_dtypes" in sketchsat("run p.rise --in x=0.npy", exits=2).stderr
    assert "not of type u64" in sketchsat("run p.rise --in k=-1", exits=2).stderr


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("code", ["<f8", ">f8"])
def test_any_version_order_and_byte_order_is_read(sketchsat, version, order, code):
    program("def copy[l, m, n](x: [l][m][n]f64) = x")
    x = np.array(np.arange(24).reshape(2, 3, 4), code, order=order)
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, x, version)
    with open("x.npy") as file:
        done = sketchsat("run p.rise --target interp --in x=- --out y.npy", stdin=file)
    assert done.stdout == "" and np.array_equal(np.load("y.npy"), x)


def saved(array, save=np.save):
    save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


GOOD = saved(np.zeros((2, 3), np.float32))
BAD_DATA = {
    "holds [2][3]f64, but x takes [m][n]f32": saved(np.zeros((2, 3))),
    "holds [6]f32, but x takes [m][n]f32": saved(np.zeros(6, np.float32)),
    "and m is 2": saved(np.zeros((3, 2), np.float32)),
    "'<c8'": saved(np.zeros((2, 3), np.complex64)),
    "records": saved(np.zeros(2, "f4,f4")),
    ".npz": saved(np.zeros(2), np.savez),
    "do not fit": GOOD[:-1],
    "inside its header": GOOD[:20],
    "damaged": GOOD.replace(b"shape", b"shope"),
    "not an .npy file": b"1, 2, 3",
}


@pytest.mark.parametrize("says", BAD_DATA)
def test_bad_data_is_named(sketchsat, says):
    program(COPY.format("f32"))
    Path("x.npy").write_bytes(BAD_DATA[says])
    message = sketchsat("run p.rise --size m=2 --in x=x.npy", exits=2).stderr
    assert says in message and "x.npy" in message


@pytest.mark.parametrize(
    ("text", "flags", "says"),
    [
        (COPY.format("f32"), "--size m=2", "as in n=64"),
        (COPY.format("f32"), "--size m=2,n=2,o=2", "no size 'o'; it has m, n"),
        (COPY.format("f32"), "--in y=x.npy", "no parameter 'y'; it has x"),
        (COPY.format("f32"), "--in x.npy", "a=a.npy"),
        ("def f[n](x: [n]f32) = split(4, x)", "--size n=6", "4"),
        ("def f(g: f32 -> f32) = g(1.0)", "", "is a function"),
    ],
)
def test_bad_arguments_are_named(sketchsat, text, flags, says):
    program(text)
    Path("x.npy").write_bytes(GOOD)
    assert says in sketchsat(f"run p.rise {flags}", exits=2).stderr


def test_random_data_follows_the_seed(sketchsat):
    program(COPY.format("f32"))
    results = [sketchsat(f"run p.rise --size m=2,n=2 --target interp --seed {s}") for s in "778"]
    assert results[0].stdout == results[1].stdout != results[2].stdout


def test_empty_arrays(sketchsat):
    sketchsat(f"run {MATMUL} --size m=0,n=3,k=2 --check --out c.npy")
    assert np.load("c.npy").shape == (0, 3)


def test_a_large_result_is_sampled_and_timed(sketchsat):
    done = sketchsat(f"run {MATMUL} --size m=300,n=300,k=300 --check --bench")
    check, timing = done.stdout.splitlines()
    assert 32 <= int(re.match(r"check: ok, (\d+) of 90000", check)[1]) < 90000
    time, unit, speed = re.match(r"time: (\S+) (m?s) .*, (\S+) GFLOP/s", timing).groups()
    seconds = float(time) * (1e-3 if unit == "ms" else 1)
    assert float(speed) == pytest.approx(2 * 300**3 / seconds / 1e9, rel=0.02, abs=0.01)


def test_check_catches_a_wrong_rule(sketchsat):
    program(r"def f[n](xs: [n]f32) = map(\x -> x * 3.0, xs)")
    Path("bad.rules").write_text("rule wrong: ?x * 3.0 => ?x + ?x")
    Path("s.sketch").write_text("map n: ? + ?")
    done = sketchsat(
        "run p.rise s.sketch --rules bad.rules --size n=9 --check --out y.npy", exits=1
    )
    assert "the check failed: out[0]" in done.stderr
    assert not Path("y.npy").exists()
