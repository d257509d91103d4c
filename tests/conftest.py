"""Runs the program as a user would, in a scratch folder that holds examples/."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SKETCHSAT_BUILD", ROOT / "build"))


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def build():
    return BUILD


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The working folder. Whatever a test leaves in TMPDIR fails it."""
    folder, temporary = tmp_path / "work", tmp_path / "tmp"
    folder.mkdir()
    temporary.mkdir()
    (folder / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", str(BUILD / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    for variable in ("CC", "CFLAGS", "LDLIBS"):
        monkeypatch.delenv(variable, raising=False)
    yield folder
    assert not list(temporary.glob("*sketchsat*"))
    assert not list(folder.glob(".sketchsat*"))


@pytest.fixture
def sketchsat():
    """sketchsat("opt a.rise", "one argument", exits=0, env={...}) gives the finished process."""

    def run(words, *more, exits=0, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run(
            [BUILD / "bin" / "sketchsat", *words.split(), *more],
            env={**os.environ, **(env or {})},
            errors="surrogateescape",
            timeout=120,
            **options,
        )
        assert done.returncode == exits, done.stderr
        return done

    return run
