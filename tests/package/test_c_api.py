"""Calls the C API as another language would, through the shared library."""

import ctypes
import json
import re
import subprocess
import threading
from pathlib import Path

import pytest

OK, NOT_REACHED, BAD_INPUT, NO_RESOURCES, CANCELLED = range(5)
MATMUL = "examples/kernels/matmul.rise"
TEXTS = ("code", "error", "warnings", "statistics")


class Api:
    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))

    def call(self, name, *arguments, gives=None):
        function = getattr(self.library, f"sketchsat_{name}")
        function.restype = gives
        return function(*(each.encode() if isinstance(each, str) else each for each in arguments))

    def handle(self, name, *arguments):
        return ctypes.c_void_p(self.call(name, *arguments, gives=ctypes.c_void_p))

    def job(self, program, sketches=(), rules=(), options=None):
        job = self.handle("job_new", program, Path(program).read_text())
        for function, files in (("job_add_sketch", sketches), ("job_add_rules", rules)):
            for file in files:
                self.call(function, job, file, Path(file).read_text())
        for option, value in (options or {}).items():
            self.call("job_set", job, option, value)
        return job

    def run(self, job):
        result = self.handle("job_run", job)
        self.call("job_free", job)
        status = self.call("result_status", result, gives=ctypes.c_int)
        texts = {x: self.call(f"result_{x}", result, gives=ctypes.c_char_p).decode() for x in TEXTS}
        self.call("result_free", result)
        return status, texts


@pytest.fixture
def api(build):
    if "-fsanitize" in (build / "CMakeCache.txt").read_text():
        pytest.skip("an instrumented library does not load into a plain program")
    return Api(build / "src/sketchsat/c/libsketchsat.so")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"param": "rows=8", "name": "product", "size": "n=5, k=7", "threads": "2"},
        {"auto": "true", "machine": "avx2", "cores": "3", "estimate": "m=9", "emit": "sketch"},
        {
            "strided": "a,out",
            "emit": "header",
            "entry": "matmul",
            "time-limit": "60",
            "memory-limit": "4000",
        },
    ],
)
def test_it_does_what_the_command_line_does(api, sketchsat, options):
    Path("a.sketch").write_text("param rows = 16\nmap m/rows: map n: reduceSeq k: mapVec rows: ?")
    flags = [f"--{x}" if x == "auto" else f"--{x}={value}" for x, value in options.items()]
    done = sketchsat(f"opt {MATMUL} a.sketch", *flags)
    status, texts = api.run(api.job(MATMUL, ["a.sketch"], options=options))
    assert (status, texts["error"]) == (OK, "")
    assert texts["code"] == done.stdout
    assert texts["warnings"] == done.stderr.replace("sketchsat: ", "")
    assert json.loads(texts["statistics"])["found"]


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("colour", "red", "there is no option 'colour'"),
        ("emit", "cobol", "takes one of c, header"),
        ("cores", "0", "takes a positive whole number, not '0'"),
        ("param", "rows", "takes a name and a whole number"),
        ("time-limit", "nan", "takes a number of seconds"),
        ("size", "q=1", "'q'"),
        ("machine", '{"cores": -1}', "describes no machine"),
        ("name", None, "a text is null"),
    ],
)
def test_bad_options(api, option, value, message):
    status, texts = api.run(api.job(MATMUL, options={option: value, "auto": "false"}))
    assert (status, texts["code"]) == (BAD_INPUT, "") and message in texts["error"]


def test_failures(api, sketchsat):
    status, texts = api.run(api.job("examples/errors/typo.rise"))
    assert status == BAD_INPUT
    assert texts["error"] + "\n" == sketchsat("opt examples/errors/typo.rise", exits=2).stderr
    status, texts = api.run(api.job(MATMUL, ["examples/errors/trip-count.sketch"]))
    assert status == NOT_REACHED and not json.loads(texts["statistics"])["found"]
    api.call("job_set", None, "emit", "c")
    assert api.run(None) == (NO_RESOURCES, dict.fromkeys(TEXTS, "") | {"error": "out of memory"})


def test_another_thread_cancels_it(api):
    names = [f"x{i}" for i in range(30)]
    parameters = ", ".join(f"{name}: i32" for name in names)
    Path("sum.rise").write_text(f"def f({parameters}) = {' + '.join(names)}")
    Path("a.sketch").write_text("stage endless using commute, associate = contains(? * ?)")
    limits = {"time-limit": "1000", "node-limit": "100000000"}
    job = api.job("sum.rise", ["a.sketch"], ["examples/algebra/ac.rules"], limits)
    threading.Timer(0.1, api.call, ["job_cancel", job]).start()
    assert api.run(job)[0] == CANCELLED


def test_it_exports_what_the_header_declares_and_no_more(api, root, sketchsat):
    declared = re.findall(r"(sketchsat_\w+)\(", (root / "src/sketchsat/c.h").read_text())
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", api.library._name], text=True)
    assert sorted(re.findall(r" [B-Za-z] (\w+)", symbols)) == sorted(declared)
    version = api.call("version", gives=ctypes.c_char_p).decode()
    assert sketchsat("--version").stdout == f"sketchsat {version}\n"
