"""No output is lost to another, or to what else goes to the same place."""

import itertools
import subprocess
from pathlib import Path

import pytest

MATMUL = "examples/matmul/matmul.rise"
REPORTS = ["--stats", "--report", "--dump-egraph"]
OUTPUT_FLAGS = {
    f"opt {MATMUL}": ["-o", *REPORTS],
    f"run {MATMUL}": ["--out", "--out", *REPORTS],
    f"tune {MATMUL}": ["--csv", "--json", *REPORTS],
    f"prove {MATMUL} {MATMUL}": REPORTS,
    "saturate none.rules a": REPORTS,
}


@pytest.mark.parametrize("command", OUTPUT_FLAGS)
def test_two_outputs_do_not_share_a_file(sketchsat, command):
    Path("here").symlink_to(".")
    Path("link.json").symlink_to("o.json")
    for first, second in itertools.combinations(OUTPUT_FLAGS[command], 2):
        for alias in ("o.json", "./o.json", "here/o.json", "link.json"):
            done = sketchsat(f"{command} {first} o.json {second} {alias}", exits=2)
            assert "two outputs" in done.stderr
    assert not Path("o.json").exists()
    with Path("o.json").open("w") as file:
        done = sketchsat(f"{command} --stats o.json", stdout=file, exits=2)
    assert "standard output and 'o.json'" in done.stderr


def test_outputs_may_share_a_stream(sketchsat):
    sketchsat(f"opt {MATMUL} -o /dev/null --stats /dev/null")
    with Path("both").open("w") as file:
        sketchsat(f"opt {MATMUL} --stats /dev/stdout", stdout=file)
    assert '"found"' in Path("both").read_text() and "int matmul(" in Path("both").read_text()


@pytest.mark.parametrize(
    "path", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link", "/dev/fd/7"]
)
def test_an_open_file_is_written_where_it_stands(sketchsat, path):
    Path("link").symlink_to("/dev/stdout")
    opt = f"opt {MATMUL} --emit loops"
    script = f"(echo before; sketchsat {opt} -o {path} 7>&1; echo after) > log"
    subprocess.run(["sh", "-c", script], check=True)
    assert Path("log").read_text() == f"before\n{sketchsat(opt).stdout}after\n"
