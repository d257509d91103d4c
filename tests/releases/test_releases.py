"""What worked with a release still works. Each folder here is frozen, and holds one release's:

examples/  examples, of which embed/ are host projects
headers/   a host that names all that the installed headers declared
jobs.txt   commands on those examples, which all succeeded
outputs/   what its program wrote; outputs/commands.txt says how
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/jobs.txt"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, scratch):
    """The release's folder. Its examples stand in for today's."""
    Path("examples").unlink()
    Path("examples").symlink_to(request.param / "examples")
    return request.param


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def fields(value, path=""):
    """The path and the kind of each value in a JSON document, with a list's items taken as one."""
    if isinstance(value, dict):
        return {field for key, part in value.items() for field in fields(part, f"{path}.{key}")}
    if isinstance(value, list):
        return {(path, list)} | {field for part in value for field in fields(part, f"{path}[]")}
    return {(path, float if type(value) is int else type(value))}


def test_its_hosts_build_against_an_installed_copy(release, build):
    if "-fsanitize" in (build / "CMakeCache.txt").read_text():
        pytest.skip("an instrumented library does not link to a plain program")
    prefix = Path("prefix").resolve()
    run("cmake", "--install", build, "--prefix", prefix)
    hosts = [path.parent for path in release.rglob("CMakeLists.txt")]
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(hosts C CXX)\nenable_testing()\n"
        + "".join(f'add_subdirectory("{host}" {host.name})\n' for host in hosts)
    )
    run("cmake", "-S", ".", "-B", "built", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "built", "--parallel", str(len(os.sched_getaffinity(0))))
    said = run("ctest", "--test-dir", "built", "-V")
    assert re.search(f"100% tests passed.* out of {len(hosts)}", said)


def test_its_commands_succeed_on_its_examples(sketchsat, release):
    for job in (release / "jobs.txt").read_text().splitlines():
        sketchsat(job)


def test_its_programs_read_back_with_their_loops(sketchsat, release):
    programs = sorted(release.glob("outputs/*.rise"))
    assert programs
    for program in programs:
        loops = program.with_suffix(".sketch")
        (source,) = release.glob(f"examples/*/{program.name.split('.')[0]}.rise")
        assert sketchsat("opt --emit loops", program).stdout == loops.read_text()
        assert sketchsat("opt --emit loops", source, loops).stdout == loops.read_text()


def test_its_egraphs_are_extracted_from(sketchsat, release):
    graphs = sorted(release.glob("outputs/*.egraph.json"))
    assert graphs
    for graph in graphs:
        cost = graph.with_suffix(".txt").read_text().splitlines()[-1]
        assert sketchsat("extract", graph).stdout.splitlines()[-1] == cost


def test_files_keep_its_keys_and_columns_and_its_timings_are_read(sketchsat, release, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0")
    then = release / "outputs"
    commands = (then / "commands.txt").read_text().splitlines()
    for command in commands:
        sketchsat(command)
    for name in ("stats.json", "saturate-stats.json", "tune.json"):
        old, new = (fields(json.loads(path.read_text())) for path in (then / name, Path(name)))
        assert old <= new, name
    old, new = (
        json.loads((folder / "matmul.egraph.json").read_text()) for folder in (then, Path())
    )
    assert old.keys() <= new.keys()
    assert fields(list(old["nodes"].values())) <= fields(list(new["nodes"].values()))
    old, new = (path.read_text().splitlines()[0] for path in (then / "tune.csv", Path("tune.csv")))
    assert new.startswith(old)

    # A timing's name is a hash of the machine and the code, so only what it holds can be kept.
    (entry,) = Path(os.environ["XDG_CACHE_HOME"], "sketchsat", "timings").iterdir()
    shutil.copy(then / "timing", entry)
    sketchsat(next(command for command in commands if command.startswith("tune")))
    (row,) = json.loads(Path("tune.json").read_text())
    assert row["cached"] and row["seconds"] == float((then / "timing").read_text())
