"""What `compile` takes and gives."""

import html
import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import sketchsat
from sketchsat import Error

MATMUL = "examples/kernels/matmul.rise"
TWICE = r"def twice[n](xs: [n]f32) = xs |> map(\x -> 2.0 * x)"
ROWS = "param rows = 2 in {2, 3}\nmap m/rows: map n: reduceSeq k: mapUnroll rows: ?"


def check_matmul(kernel):
    random = np.random.default_rng(1)
    for m, n, k in [(1, 1, 1), (13, 70, 5), (67, 3, 29), (0, 4, 3), (4, 3, 0)]:
        a, b = random.random((m, k), np.float32), random.random((k, n), np.float32)
        c = kernel(a, b)
        assert c.dtype == np.float32 and c.shape == (m, n)
        np.testing.assert_allclose(c, a @ b, rtol=1e-5)


def test_auto_gives_a_sketch_that_gives_the_same_loops():
    kernel = sketchsat.compile(MATMUL, estimates={"m": 64, "n": 64, "k": 64})
    check_matmul(kernel)
    assert kernel.program == Path(MATMUL).read_text()
    assert "mapVec" in kernel.sketch and "int matmul(" in kernel.code
    again = sketchsat.compile(Path(MATMUL), kernel.sketch, target="interp")
    assert again.sketch.split(":")[:-1] == kernel.sketch.split(":")[:-1]
    assert "matmul[m, n, k](a: [m][k]f32, b: [k][n]f32): [m][n]f32" in repr(kernel)


def test_an_extern_is_linked_and_its_header_read_anew(monkeypatch):
    monkeypatch.setenv("LDLIBS", "-lopenblas")
    check_matmul(sketchsat.compile(MATMUL, "sgemm_nn", rules="examples/extern/blas.rules"))
    rules = 'extern "f.h" def f(x: f32) = 2.0 * x'
    for factor in (2, 3):
        Path("f.h").write_text(f"static void f(float *out, float x) {{ *out = {factor} * x; }}")
        assert sketchsat.compile(TWICE, "map n: f", rules=rules)(np.ones(1, np.float32)) == factor


def test_the_code_is_the_command_lines(request):
    Path("rows.sketch").write_text(ROWS)
    kernel = sketchsat.compile(MATMUL, "rows.sketch", params={"rows": np.int64(3)})
    run = request.getfixturevalue("sketchsat")
    assert kernel.code == run(f"opt {MATMUL} rows.sketch --param rows=3").stdout
    check_matmul(kernel)


@pytest.mark.parametrize(
    ("sketch", "target", "mark"),
    [
        (ROWS, "interp", "def matmul"),
        ([ROWS, "auto"], "c", "int matmul"),
        ("examples/opencl/global.sketch", None, "clEnqueueNDRangeKernel"),
    ],
)
def test_targets(sketch, target, mark):
    kernel = sketchsat.compile(MATMUL, sketch, target=target, machine="avx2", cores=1)
    assert mark in kernel.code
    check_matmul(kernel)


def test_rules_and_an_entry():
    program = r"""
        def rows[m, n](a: [m][n]f32) = a |> map(\r -> reduce(add, 0.0, map(\x -> 2.0 * x, r)))
        def other(x: f32) = x"""
    rule = r"rule factor: reduce(add, 0.0, map(\x -> ?c * x, ?xs)) => ?c * reduce(add, 0.0, ?xs)"
    options = {"entry": "rows", "target": "interp"}
    plain = sketchsat.compile(program, "map m: ?", **options)
    kernel = sketchsat.compile(program, "auto", rules=rule, cores=1, **options)
    assert kernel([[1, 2], [3, 4]]).tolist() == [6, 14]
    assert kernel.code != plain.code
    with pytest.raises(Error, match=r"<rules>:1:\d+: error"):
        sketchsat.compile(program, rules="rule broken", **options)


def test_a_name_that_c_or_this_process_has():
    for name in ("gamma", "int", "PyList_New"):
        assert sketchsat.compile(f"def {name}(x: i32) = x + 1", None)(4) == 5


def test_a_file_in_another_encoding():
    Path("twice.rise").write_text("# λ\n" + TWICE, encoding="utf-16")
    kernel = sketchsat.compile("twice.rise", None, target="interp")
    assert kernel.program == "# λ\n" + TWICE and kernel([1]).tolist() == [2]


@pytest.mark.parametrize(
    "files",
    [
        ["examples/errors/typo.rise"],
        ["examples/errors/bounds.rise"],
        [MATMUL, "examples/errors/unknown-size.sketch"],
    ],
)
def test_errors_have_the_command_lines_message(request, files):
    with pytest.raises(Error) as caught:
        sketchsat.compile(files[0], files[1:])
    assert (
        f"{caught.value}\n" == request.getfixturevalue("sketchsat")("opt", *files, exits=2).stderr
    )
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"program": "missing.rise"}, "cannot read 'missing.rise': No such file"),
        ({"program": Path("examples")}, "Is a directory"),
        ({"program": 5}, "the program must be a text or a path, not int"),
        ({"program": sketchsat.jit(np.sin)}, "not Jitted\nhelp: give its .program"),
        ({"program": np.sin}, "help: sketchsat.jit compiles"),
        ({"sketch": "examples/extern/blas.h"}, "is taken for a text"),
        ({"program": "def f(g: f32 -> f32) = g(1.0)", "sketch": None}, "'g' is a function"),
        ({"sketch": "map n: map n: ?"}, "<sketch>:1:"),
        ({"params": {"rows": 2}}, "rows"),
        ({"params": {"rows": 2.5}}, "takes a whole number"),
        ({"estimates": {"q": 2}}, "'q'"),
        ({"estimates": [2]}, "takes names and numbers"),
        ({"target": "gpu"}, "there is no target 'gpu'"),
        ({"machine": "z80"}, "there is no machine 'z80'"),
        ({"cores": 0}, "'cores' is from 1"),
        ({"entry": "thrice"}, "thrice"),
        ({"entry": 3}, "entry takes the name"),
        ({"time_limit": None}, "takes a number of seconds"),
        ({"time_limit": -1}, "takes a number of seconds"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(Error, match=re.escape(message)):
        sketchsat.compile(**{"program": TWICE, **options})


def test_a_compiler_that_is_missing_or_fails(monkeypatch, compiler):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(Error, match="takes a C compiler"):
        sketchsat.compile(TWICE, None)
    monkeypatch.setenv("CC", compiler(r"printf 'bad \377 byte'; exit 1"))
    with pytest.raises(Error, match="failed:\nbad . byte"):
        sketchsat.compile(TWICE, None)


def test_warnings_are_pythons():
    with pytest.warns(sketchsat.SketchWarning, match="<sketch>:1:31: warning: these lanes") as seen:
        sketchsat.compile(MATMUL, "map m/16: map n: reduceSeq k: mapVec 16: ?", target="interp")
    assert seen[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        sketchsat.compile(MATMUL, ROWS, target="interp")


def test_a_notebook_shows_the_sketch_and_the_report():
    kernel = sketchsat.compile("# <script>alert(1)</script>\n" + TWICE, cores=1)
    shown = kernel._repr_html_()
    assert html.escape(kernel.sketch) in shown and "<script" not in shown
    page = html.unescape(re.search(r'<iframe sandbox[^>]* srcdoc="([^"]*)"', shown)[1])
    assert page == kernel.report and "<script" not in page
    assert "Predicted time" in page and "int twice(" in page


def test_a_kernel_is_pickled_with_its_texts():
    Path("rows.sketch").write_text(ROWS)
    kernel = sketchsat.compile(MATMUL, "rows.sketch", params={"rows": 3})
    Path("rows.sketch").unlink()
    again = pickle.loads(pickle.dumps(kernel))
    assert again.code == kernel.code
    check_matmul(again)


def test_the_manuals_examples(root):
    for page in ("README.md", "docs/python.md", "docs/jit.md"):
        names = {}
        blocks = re.findall(r"^```python\n(.*?)^```", (root / page).read_text(), re.M | re.S)
        assert blocks
        for block in blocks:
            if "distributed" not in block:
                exec(compile(block, page, "exec"), names)
