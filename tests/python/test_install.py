"""Builds the package as its users do, and uses it in a fresh environment outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

USE = r"""
import numpy as np
import sketchsat

kernel: sketchsat.Kernel = sketchsat.compile("examples/kernels/matmul.rise", None)
sketch: str = kernel.sketch
print(kernel(np.eye(2, dtype=np.float32), [[1, 2], [3, 4]]).tolist(), sketchsat.__version__)
print(open("/proc/self/maps").read())
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_wheel_from_git(root, monkeypatch):
    for folder in ("src", "cmake", "python"):
        shutil.copytree(root / folder, f"origin/{folder}")
    for file in ("CMakeLists.txt", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(root / file, "origin")
    git = ["git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in ("init -b main", "add .", "commit -m snapshot"):
        run(*git, *words.split())

    # As `./dev package` does, but with no optimisation, which takes most of the time.
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("CCACHE_DISABLE", "1")
    quick = "--config-settings=cmake.build-type=Quick"
    source = f"git+{Path('origin').resolve().as_uri()}"
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", "built", quick, source)
    run("auditwheel", "repair", "-w", "wheels", *Path("built").iterdir())
    shutil.rmtree("origin")

    run(sys.executable, "-m", "venv", "--without-pip", "fresh")
    fresh = Path("fresh").resolve()
    python = fresh / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", *Path("wheels").iterdir())
    Path("use.py").write_text(USE)
    first, maps = run(python, "use.py").split("\n", 1)
    version = run(fresh / "bin" / "sketchsat", "--version").split()[1]
    assert first == f"[[1.0, 2.0], [3.0, 4.0]] {version}"

    loaded = re.findall(r"/\S*lib(?:absl|tbb)\S*", maps)
    assert loaded and all(path.startswith(str(fresh)) for path in loaded)
    (program,) = fresh.glob("lib/*/site-packages/sketchsat.scripts/sketchsat")
    for path in re.findall(r"lib(?:absl|tbb)\S* => (\S+)", run("ldd", program)):
        assert path.startswith(str(fresh))
    (package,) = fresh.glob("lib/*/site-packages/sketchsat")
    assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
