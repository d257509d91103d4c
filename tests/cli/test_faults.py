"""Each fault gives a true message and the right exit status. conftest.py looks for litter."""

import contextlib
import json
import os
import pty
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

MATMUL = "examples/matmul/matmul.rise"
RUN = f"run {MATMUL} --size m=2,n=2,k=2"
ENDLESS = f"opt {MATMUL} endless.sketch --rules endless.rules --time-limit 60"


def compiler_that(action):
    """A compiler whose programs do this before they start."""
    Path("first.h").write_text(f"""
        #include <signal.h>
        #include <stdio.h>
        #include <unistd.h>
        __attribute__((constructor)) static void first(void) {{ {action}; }}""")
    return {"CFLAGS": "-O0 -include first.h"}


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


def wait_for(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


@pytest.fixture
def endless():
    Path("endless.rules").write_text(
        """rule grow: ?a * ?b => (?a + 1.0) * ?b - ?b
           rule swap: ?a * ?b => ?b * ?a"""
    )
    Path("endless.sketch").write_text("stage endless using grow, swap = contains(sqrt(?))")


def test_no_compiler(sketchsat):
    for env in ({"CC": "no-such-compiler"}, {"PATH": "/nowhere"}):
        assert "install gcc or clang" in sketchsat(RUN, env=env, exits=3).stderr
    sketchsat(f"{RUN} --target interp", env={"PATH": "/nowhere"})


def test_a_compiler_that_fails_is_quoted(sketchsat):
    assert "--no-such-flag" in sketchsat(RUN, env={"CFLAGS": "--no-such-flag"}, exits=3).stderr


def test_an_error_with_no_place_is_labelled_once(sketchsat):
    said = sketchsat(f"{RUN},q=2", exits=2).stderr
    assert said.startswith("sketchsat: error: matmul has no size 'q'")


def test_no_temporary_folder(sketchsat):
    assert "TMPDIR" in sketchsat(RUN, env={"TMPDIR": "missing"}, exits=3).stderr


def test_a_full_disk(sketchsat):
    assert "No space left" in sketchsat(f"opt {MATMUL} -o /dev/full", exits=3).stderr
    Path("out.c").write_text("old")
    little_room = limit(resource.RLIMIT_FSIZE, 100)
    assert "'out.c'" in sketchsat(f"opt {MATMUL} -o out.c", preexec_fn=little_room, exits=3).stderr
    assert Path("out.c").read_text() == "old"
    assert "File too large" in sketchsat(RUN, preexec_fn=little_room, exits=3).stderr


def test_a_closed_pipe(sketchsat):
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in sketchsat(f"opt {MATMUL}", stdout=writer, exits=3).stderr
    os.close(writer)


def test_arrays_beyond_memory(sketchsat):
    assert "memory" in sketchsat(f"run {MATMUL} --size m=3000000,n=3000000,k=1", exits=3).stderr


def test_a_kernel_that_crashes(sketchsat):
    done = sketchsat(f"{RUN} --out c.npy", env=compiler_that("raise(SIGSEGV)"), exits=1)
    assert "crashed (Segmentation fault)" in done.stderr
    assert not Path("c.npy").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_ends_the_kernel_too(how):
    env = compiler_that(
        'FILE *f = fopen("pid", "w"); fprintf(f, "%d", getpid()); fclose(f); pause()'
    )
    command = ["sketchsat", *RUN.split(), "--out", "c.npy"]
    with subprocess.Popen(command, env={**os.environ, **env}, stderr=subprocess.PIPE) as process:
        wait_for(lambda: Path("pid").exists() and Path("pid").read_text())
        process.send_signal(how)
        assert b"interrupted" in process.stderr.read()
    assert process.returncode == 1 and not Path("c.npy").exists()
    assert not Path("/proc", Path("pid").read_text()).exists()


def test_a_long_search_shows_progress_and_can_be_interrupted(endless):
    Path("out.c").write_text("old")
    screen, terminal = pty.openpty()
    command = ["sketchsat", *ENDLESS.split(), "-o", "out.c", "--stats", "stats.json"]
    with subprocess.Popen(command, stderr=terminal) as process:
        os.close(terminal)
        assert b"stage endless: iteration" in os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while os.read(screen, 1000):
                pass
    assert process.returncode == 1 and Path("out.c").read_text() == "old"
    assert json.loads(Path("stats.json").read_text())["stages"][0]["stop"] == "cancelled"
