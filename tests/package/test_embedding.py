"""Builds the projects of examples/embed outside the checkout, as their users would."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def plain_build(build):
    if "-fsanitize" in (build / "CMakeCache.txt").read_text():
        pytest.skip("an instrumented library does not link to a plain program")


def build_examples(root, *settings):
    """They are one project here, so that a fetched Sketchsat is compiled once."""
    names = sorted(path.parent.name for path in root.glob("examples/embed/*/CMakeLists.txt"))
    shutil.copytree(root / "examples" / "embed", "host")
    Path("host/CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(host C CXX)\nenable_testing()\n"
        + "".join(f"add_subdirectory({name})\n" for name in names)
    )
    run("cmake", "-S", "host", "-B", "built", "-G", "Ninja", *settings)
    run("cmake", "--build", "built", "--parallel", str(len(os.sched_getaffinity(0))))
    assert f"0 tests failed out of {len(names)}" in run("ctest", "--test-dir", "built", "-V")


def test_an_installed_copy(root, build):
    run("cmake", "--install", build, "--prefix", Path("first").resolve())
    prefix = Path("first").rename("moved").resolve()
    for file in prefix.glob("lib*/**/*.cmake"):
        assert str(root) not in file.read_text()
    examples = prefix / "share/doc/sketchsat/examples/matmul"
    words = ["opt", "matmul.rise", "lower1.sketch", "--emit", "loops"]
    assert "mapVec 32" in run(prefix / "bin/sketchsat", *words, cwd=examples)
    page = (prefix / "share/man/man1/sketchsat.1").read_text()
    assert ".SS tune" in page and r"\-\-budget" in page

    headers = sorted(prefix.glob("include/**/*.h"))
    Path("all.cc").write_text("".join(f'#include "{header}"\n' for header in headers))
    run("c++", "-std=c++20", "-fsyntax-only", f"-I{prefix}/include", "all.cc")
    build_examples(root, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_the_debian_package(build):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", "packages")
    (package,) = Path("packages").glob("sketchsat_*.deb")
    assert "./usr/bin/sketchsat\n" in run("dpkg-deb", "--contents", package)
    assert "libtbb" in run("dpkg-deb", "--field", package, "Depends")


def test_fetch_content(root):
    for folder in ("src", "cmake"):
        shutil.copytree(root / folder, f"origin/{folder}")
    shutil.copy(root / "CMakeLists.txt", "origin")
    git = ["git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in ("init -b main", "add .", "commit -m snapshot"):
        run(*git, *words.split())
    build_examples(root, f"-DSKETCHSAT_GIT={Path('origin').resolve().as_uri()}")
