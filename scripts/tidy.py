"""Runs clang-tidy on C++ files: tidy.py BUILD_FOLDER FILE...

Most of clang-tidy's time goes to the libraries' headers, so the files of a folder are checked
several to a translation unit. A file that passed is not checked again until it or a header changes.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sketchsat" / "tidy"
COMMON_FLAGS = ("-std=c++20", f"-I{ROOT / 'src'}", f"-I{ROOT}")
GROUP_SIZE = 20
SMALL_GROUP = 4

INCLUDE = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)
ANONYMOUS = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
DEFINED = re.compile(r"^(?!using \S+;)\w[^\n(={]*?\b(\w+)(?: final)?(?:[(\[{;]| [={:])", re.M)
ALIAS = re.compile(r"^using (\w+) = (.*);", re.MULTILINE)

Flags = tuple[str, ...]


def compile_flags(build: Path) -> dict[Path, Flags]:
    """The definitions and include folders of each file that the build knows."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        own = tuple(word for word in words if word.startswith(("-D", "-I", "-isystem")))
        file = Path(entry["file"])
        for source in includes(file) if file.parent.name == "Unity" else [file]:
            flags[source.resolve()] = own
    return flags


@functools.cache
def includes(file: Path) -> list[Path]:
    names = INCLUDE.findall(file.read_text())
    folders = (ROOT / "src", ROOT, file.parent)
    return [folder / name for name in names for folder in folders if (folder / name).is_file()]


def verdict(file: Path, settings: str) -> Path:
    """The file in the cache that exists once `file` has passed as it is now."""
    reached = [file]
    for known in reached:
        reached.extend(header for header in includes(known) if header not in reached)
    digest = hashlib.sha256(settings.encode())
    for known in reached:
        digest.update(known.read_bytes())
    return CACHE / digest.hexdigest()


def private_names(file: Path) -> dict[str, object]:
    """Roughly, the names that others in its translation unit must not define, or only alike."""
    text = file.read_text()
    names = {name for block in ANONYMOUS.findall(text) for name in DEFINED.findall(block)}
    names -= {"TEST", "TEST_F", "TEST_P"}
    names |= {name for name in ("main", "LLVMFuzzerTestOneInput") if f" {name}(" in text}
    return {**dict.fromkeys(names, file), **dict(ALIAS.findall(text))}


def pack(files: list[Path], kin: Callable[[Path], object]) -> list[list[Path]]:
    """Groups files of one kin whose private names differ."""
    groups: dict[object, list[tuple[list[Path], dict[str, object]]]] = defaultdict(list)
    for file in files:
        names = private_names(file)
        for members, taken in groups[kin(file)]:
            if len(members) < GROUP_SIZE and all(taken.get(n, v) == v for n, v in names.items()):
                members.append(file)
                taken |= names
                break
        else:
            groups[kin(file)].append(([file], names))
    return [members for family in groups.values() for members, _ in family]


def make_groups(files: list[Path]) -> list[list[Path]]:
    """By folder, since those share headers; what is left in small groups, by top folder."""
    groups = pack(files, lambda file: file.parent)
    rest = [file for group in groups if len(group) <= SMALL_GROUP for file in group]
    large = [group for group in groups if len(group) > SMALL_GROUP]
    return large + pack(rest, lambda file: file.relative_to(ROOT).parts[0])


def check(group: list[Path], flags: dict[Path, Flags], verdicts: dict[Path, Path]) -> bool:
    own_flags = dict.fromkeys(flag for file in group for flag in flags.get(file, ()))
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as unit:
        unit.writelines(f'#include "{file}"\n' for file in group)
        unit.flush()
        command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", unit.name]
        result = subprocess.run(
            [*command, "--", *COMMON_FLAGS, *own_flags], capture_output=True, text=True
        )
    if result.returncode == 0:
        for file in group:
            verdicts[file].touch()
        return True
    if len(group) > 1 and "clang-diagnostic-error" in result.stdout:
        # They may only clash with each other.
        blamed = [
            file
            for file in group
            if re.search(f"{re.escape(str(file))}:.*diagnostic-error", result.stdout)
        ]
        if len(blamed) in (0, len(group)):
            blamed = group[::2]
        others = [file for file in group if file not in blamed]
        return check(blamed, flags, verdicts) and check(others, flags, verdicts)
    print(result.stdout or result.stderr, end="", flush=True)
    return False


def main() -> int:
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    settings = version + (ROOT / ".clang-tidy").read_text()
    flags = compile_flags(Path(sys.argv[1]))
    files = [Path(name).resolve() for name in sys.argv[2:] if name.endswith(".cc")]
    verdicts = {file: verdict(file, settings) for file in files}
    groups = make_groups([file for file in files if not verdicts[file].exists()])
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda group: check(group, flags, verdicts), groups))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
