"""Compiles generated code to a shared library and loads it, by way of a cache on disk.

Processes share the cache with no lock. An entry is named by all that went into it, and appears
whole, by a rename. Any entry may vanish at any time, which only costs a compile.
"""

import contextlib
import hashlib
import os
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from sketchsat import _core, _host

MOST_ENTRIES = 2000
_DIGEST_BYTES = hashlib.sha256().digest_size
# -Bsymbolic keeps a function of the process that has the kernel's name from being called instead.
_LIBRARY_FLAGS = ["-fPIC", "-shared", "-Wl,-Bsymbolic", "-pipe"]


class _Recipe(NamedTuple):
    """How a target's code becomes a library."""

    language: str
    source: str
    flags: list[str]
    libraries: list[str]


_RECIPES = {
    _core.Target.c: _Recipe("C", "kernel.c", _LIBRARY_FLAGS, []),
    _core.Target.opencl: _Recipe("C", "kernel.c", _LIBRARY_FLAGS, ["-lOpenCL", "-pthread"]),
    _core.Target.cuda: _Recipe(
        "CUDA", "kernel.cu", ["-Xcompiler=-fPIC", "-shared", "-Xlinker=-Bsymbolic"], []
    ),
    _core.Target.cuda_cpu: _Recipe(
        "C++", "kernel.cc", [*_LIBRARY_FLAGS, "-DCUDA_ON_CPU_ANY_MEMORY"], ["-pthread"]
    ),
}


def load(found: _core.Found) -> _core.Function:
    if found.target == _core.Target.interp:
        return _core.interpreted(found)
    recipe = _RECIPES[found.target]
    recipe = recipe._replace(libraries=_core.libraries() + recipe.libraries)
    files = {recipe.source: found.code + found.entry_point}
    if found.target == _core.Target.cuda_cpu:
        files |= _core.emulator_headers()
    device = [_host.cuda_device()] if found.target == _core.Target.cuda else []
    compiler = _core.compiler(found.target)
    parts = [*files.values(), _host.compiler(compiler), _host.processor(), *device]
    parts += [*recipe.flags, *recipe.libraries]
    name = hashlib.sha256("\0".join(parts).encode()).hexdigest() + ".so"

    cache = _host.cache_folder("kernels")
    if cache and (function := _load_entry(found, cache / name)):
        return function
    try:
        with tempfile.TemporaryDirectory(prefix="sketchsat-") as folder:
            # The loader takes a path that it knows for a library that it has, hence the name.
            library = Path(folder, name)
            _compile(files, compiler, recipe, library)
            if cache:
                _keep(library.read_bytes(), cache / name)
            # Either folder may be one that code cannot be run from.
            kept = _load_entry(found, cache / name) if cache else None
            return kept or _core.load(found, str(library))
    except OSError as error:
        raise _core.Error(f"cannot compile in a temporary folder: {error}") from error


def _compile(files: dict[str, str], compiler: list[str], recipe: _Recipe, library: Path) -> None:
    for name, text in files.items():
        library.with_name(name).write_text(text, encoding="utf-8")
    source = library.with_name(recipe.source)
    command = [*compiler, *recipe.flags, f"-I{library.parent}", str(source), "-o", str(library)]
    command += recipe.libraries
    # If the compiler is killed, what it leaves goes away with the folder.
    succeeded, output = _core.run_command(command, [f"TMPDIR={library.parent}"])
    if not succeeded:
        raise _core.Error(
            f"the {recipe.language} compiler '{compiler[0]}' failed:\n{output[:4000].rstrip()}"
        )


def _load_entry(found: _core.Found, entry: Path) -> _core.Function | None:
    """An entry ends in its own checksum, since loading one that is cut short would crash."""
    try:
        data = entry.read_bytes()
        if hashlib.sha256(data[:-_DIGEST_BYTES]).digest() != data[-_DIGEST_BYTES:]:
            return None
        with contextlib.suppress(OSError):
            os.utime(entry, ns=(time.time_ns(),) * 2)
        return _core.load(found, str(entry))
    except (OSError, _core.Error):
        return None


def _keep(library: bytes, entry: Path) -> None:
    """Adds an entry if there is room, and drops those that have gone unused the longest."""
    with contextlib.suppress(OSError):
        descriptor, draft = tempfile.mkstemp(dir=entry.parent)
        try:
            with open(descriptor, "wb") as file:
                file.write(library + hashlib.sha256(library).digest())
            os.replace(draft, entry)
        finally:
            Path(draft).unlink(missing_ok=True)
        entries = list(entry.parent.iterdir())
        if len(entries) > MOST_ENTRIES:
            entries.sort(key=lambda each: each.stat().st_mtime_ns)
            for old in entries[: len(entries) - MOST_ENTRIES * 9 // 10]:
                old.unlink(missing_ok=True)
