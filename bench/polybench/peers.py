"""plain.c, as each of the compilers that we are measured against builds it."""

import ctypes
import platform
import tempfile
from pathlib import Path
from typing import Any

from bench.common import run

# Our code regroups sums, and uses the widest vectors.
FLAGS = ["-O3", "-march=native", "-ffast-math"]
if platform.machine() == "x86_64":
    FLAGS.append("-mprefer-vector-width=512")

# Of all the kernels. Those that are not wanted must still compile.
SIZES = "HKLMNQTW"

PEERS = {
    "gcc": ["gcc", *FLAGS],
    "Polly": ["clang", *FLAGS, "-mllvm", "-polly", "-mllvm", "-polly-position=early"],
}


def compiled(command: list[str], name: str, sizes: str) -> Any:
    """The function of the kernel of this name, for sizes such as `m=8,n=9`."""
    macros = dict.fromkeys(SIZES, "2") | dict(size.split("=") for size in sizes.upper().split(","))
    macros["WANTED"] = "plain_" + name.replace("-", "_")
    defined = [f"-D{macro}={value}" for macro, value in macros.items()]
    with tempfile.TemporaryDirectory() as folder:
        code, shared = Path(folder, "plain.o"), Path(folder, "plain.so")
        run(*command, *defined, "-fPIC", "-c", Path(__file__).with_name("plain.c"), "-o", code)
        # Linked with -ffast-math, it would flush subnormal numbers for the whole process.
        run(command[0], "-shared", code, "-o", shared, "-lm")
        library = ctypes.CDLL(str(shared))
    return ctypes.CFUNCTYPE(None).in_dll(library, "kernel")
