"""Makes the package of the build importable, here and in child processes."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = Path(os.environ.get("SKETCHSAT_BUILD", ROOT / "build"), "python").resolve()
sys.path.insert(0, str(PACKAGES))
# A shell's background job starts with Ctrl-C ignored.
PRELUDE = """import signal, numpy as np, sketchsat
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


@pytest.fixture
def python(monkeypatch):
    """python(script, NAME=value) starts a Python that has imported np and sketchsat."""
    monkeypatch.setenv("PYTHONPATH", str(PACKAGES), prepend=os.pathsep)
    started = []

    def start(script, **env):
        text = PRELUDE + textwrap.dedent(script)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [sys.executable, "-B", "-u", "-c", text]
        started.append(subprocess.Popen(command, env={**os.environ, **env}, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture
def compiler(scratch):
    """compiler("touch x") is the path of a C compiler that first runs those lines of shell."""

    def make(lines):
        path = scratch / "wrapped-cc"
        path.write_text(
            f'#!/bin/sh\ncase "$*" in *--version*) ;; *)\n{lines}\n;; esac\nexec cc "$@"\n'
        )
        path.chmod(0o755)
        return str(path)

    return make
