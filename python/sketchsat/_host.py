"""What tells this machine's processor and compiler from another's, and where it keeps files."""

import functools
import os
import platform
import shutil
from pathlib import Path

from sketchsat import _core

_PROCESSOR_FIELDS = ("vendor_id", "cpu family", "model", "flags", "Features", "CPU part")


@functools.cache
def processor() -> str:
    """Its name, and on the lines after that its features."""
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        # With nothing to go by, no other machine counts as the same.
        return f"{platform.machine()}\n{platform.node()}"
    facts = sorted({line for line in lines if line.startswith(_PROCESSOR_FIELDS)})
    names = [fact.partition(":")[2].strip() for fact in facts if fact.startswith("model name")]
    return "\n".join([names[0] if names else platform.machine(), *facts])


@functools.cache
def cuda_device() -> str:
    """Finding it takes a compile."""
    return _core.device_identity(_core.Target.cuda)


def compiler(command: list[str]) -> str:
    """Its version, and on the lines after that the rest of what it says, and its flags."""
    path = shutil.which(command[0])
    return _version(tuple(command), path, path and os.stat(path).st_mtime_ns)


@functools.cache
def _version(command: tuple[str, ...], *stamp: object) -> str:
    try:
        _, output = _core.run_command([*command, "--version"], [])
    except _core.Error as error:
        raise _core.Error(
            f"{error}\nRunning code takes a C compiler: install gcc or clang, or name one in $CC"
            " (for 'cuda-cpu', in $CXX)."
            "\nnote: target='interp' needs none"
        ) from None
    return "\n".join([output, *command])


def cache_folder(name: str) -> Path | None:
    """A folder of the user's cache, made if need be; None if there can be none."""
    for variable, below in (("XDG_CACHE_HOME", ""), ("HOME", ".cache")):
        root = Path(os.environ.get(variable, ""))
        if root.is_absolute():
            folder = root / below / "sketchsat" / name
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                # What is in it gets run, so it must be the user's own.
                return folder if folder.stat().st_uid == os.geteuid() else None
            except OSError:
                return None
    return None
