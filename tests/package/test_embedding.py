"""Builds the projects of examples/embed outside the checkout, as their users would."""

import os
import re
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
    said = run("ctest", "--test-dir", "built", "-V")
    assert re.search(f"100% tests passed.* out of {len(names)}", said)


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


@pytest.fixture
def configure_host(root, build):
    """Configures a project of these lines, beside the files of the kernel example."""
    run("cmake", "--install", build, "--prefix", Path("prefix").resolve())
    shutil.copytree(root / "examples/embed/kernel", "host")

    def configure(lines, *settings, languages="C"):
        Path("host/CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.25)\nproject(host {languages})\n{lines}\n"
        )
        prefix = f"-DCMAKE_PREFIX_PATH={Path('prefix').resolve()}"
        return ["cmake", "--fresh", "-S", "host", "-B", "built", "-G", "Ninja", prefix, *settings]

    return configure


def failure(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0
    return " ".join((done.stdout + done.stderr).split())


def kernel(how):
    return f"""find_package(sketchsat 0.1 REQUIRED)
        sketchsat_add_kernel(matvec PROGRAM matvec.rise STRIDED a {how})
        add_executable(kernel main.c)
        target_link_libraries(kernel PRIVATE matvec)"""


BARE = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("absl", "TBB", "OpenMP")]


def test_a_kernel_needs_no_other_package(configure_host):
    run(*configure_host(kernel("AUTO"), *BARE))
    run("cmake", "--build", "built")
    run("built/kernel")
    Path("host/threads.sketch").write_text("mapPar m: ?")
    run(*configure_host(kernel("SKETCHES threads.sketch"), *BARE))
    assert "no OpenMP was found" in failure("cmake", "--build", "built")


@pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and shutil.which("aarch64-linux-gnu-gcc")),
    reason="it takes qemu-user and gcc for aarch64",
)
def test_a_kernel_cross_compiles(configure_host):
    cross = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
    run(*configure_host(kernel("AUTO"), *cross, "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc"))
    run("cmake", "--build", "built")
    run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "built/kernel")


def test_the_libraries_demand_their_abseil(configure_host):
    Path("host/main.cc").write_text("int main() {}")
    lines = """find_package(sketchsat 0.1 REQUIRED)
        add_executable(app main.cc)
        target_link_libraries(app PRIVATE sketchsat::egraph)
        target_include_directories(app BEFORE PRIVATE other)"""
    assert "needs::Abseil-" in failure(*configure_host(lines, *BARE, languages="CXX"))
    Path("host/other/absl/base").mkdir(parents=True)
    Path("host/other/absl/base/options.h").write_text("#define ABSL_OPTION_INLINE_NAMESPACE_NAME x")
    run(*configure_host(lines, languages="CXX"))
    assert "and this is another" in failure("cmake", "--build", "built")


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
