import json
import os
import subprocess
from pathlib import Path

import pytest

MATMUL = "examples/matmul/matmul.rise"
BLIS = f"{MATMUL} examples/matmul/blis.sketch"
UNREACHABLE = f"{MATMUL} examples/errors/trip-count.sketch"


def test_help_and_version(sketchsat):
    commands = sketchsat("--help").stdout.split("Commands:\n")[1].split("\n\n")[0].splitlines()
    assert len(commands) == 9
    for command in commands:
        name = command.split()[0]
        assert f"sketchsat {name} [OPTIONS]" in sketchsat("help", name).stdout
    assert sketchsat("--version").stdout.startswith("sketchsat 0.")


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("", "name a command"),
        (MATMUL, f"sketchsat opt {MATMUL}"),
        ("opt", "PROGRAM is required"),
        ("opt missing.rise", "cannot read 'missing.rise'"),
        ("opt examples", "cannot read 'examples'"),
        ("opt - -", "only one file"),
        (f"opt examples/matmul/blis.sketch {MATMUL}", "comes first"),
        (f"opt {MATMUL} examples/algebra/chain.rules", "--rules"),
        (f"opt {MATMUL} --emit rust", "one of c, header"),
        (f"opt {MATMUL} --bogus", "--bogus"),
        (f"opt {MATMUL} --emitt loops", "did you mean '--emit'?"),
        ("tnue", "did you mean 'tune'?"),
        (f"opt {MATMUL} --size m=1 n=2", "write its flag"),
        (f"opt {MATMUL} --size m", "n=64"),
        (f"opt {MATMUL} --size m=-1", "whole number"),
        (f"opt {MATMUL} --size q=1", "'q'"),
        (f"opt {MATMUL} --threads 0", "at least 1"),
        (f"opt {MATMUL} --time-limit soon", "a number"),
        (f"opt {MATMUL} --time-limit nan", "a number"),
        (f"opt {MATMUL} --time-limit inf", "a number"),
        (f"opt {MATMUL} --node-limit 1.5", "a whole number"),
        (f"opt {MATMUL} --entry nothing", "nothing"),
        (f"opt {MATMUL} --name main", "main"),
        (f"opt {MATMUL} --name a;b", "a;b"),
        (f"opt {MATMUL} --dump-egraph graph.png", ".dot or .json"),
        (f"opt {MATMUL} -o missing/out.c", "cannot write 'missing/out.c'"),
        (f"opt {BLIS} --param mq=4", "mq"),
        (f"opt {BLIS} --param mr=0", "mr"),
        ("opt examples/errors/typo.rise", "typo.rise:2:3: error: "),
    ],
)
def test_bad_usage_is_named(sketchsat, words, says):
    done = sketchsat(words, exits=2)
    assert says in done.stderr
    assert done.stdout == ""


def test_numbers_are_decimal_and_the_last_value_counts(sketchsat):
    said = sketchsat(f"opt {BLIS} --node-limit 100000 --node-limit 010", exits=1).stderr
    assert "10 e-nodes" in said


def test_output_is_the_same_by_any_route(sketchsat):
    done = sketchsat(f"opt {BLIS}")
    assert done.stderr == ""
    assert sketchsat(f"opt {BLIS} -o out.c --threads 1").stdout == ""
    assert Path("out.c").read_text() == done.stdout
    piped = sketchsat(
        "opt - examples/matmul/blis.sketch --threads 3", input=Path(MATMUL).read_text()
    )
    assert piped.stdout == done.stdout


def test_loops_are_a_sketch_and_rise_reads_back(sketchsat):
    loops = sketchsat(f"opt {BLIS} --param mr=4 --emit loops").stdout
    assert "mapUnroll 4" in loops
    Path("loops.sketch").write_text(loops)
    assert sketchsat(f"opt {MATMUL} loops.sketch --emit loops").stdout == loops
    sketchsat(f"opt {BLIS} --param mr=4 --emit rise -o result.rise")
    assert sketchsat("opt result.rise --emit loops").stdout == loops


def test_specialised_code_links_to_cxx_and_refuses_other_sizes(sketchsat):
    for emit, file in (("c", "product.c"), ("header", "product.h")):
        sketchsat(f"opt {MATMUL} --name product --size m=1,n=1 --size k=2 --emit {emit} -o {file}")
    Path("main.cc").write_text("""
        #include "product.h"
        int main() {
          float out = 0, a[] = {1, 2}, b[] = {3, 4};
          return product(&out, 1, 1, 1, a, b) != 1 || out != 0 ||
                 product(&out, 1, 1, 2, a, b) != 0 || out != 11;
        }""")
    subprocess.run("gcc -fopenmp product.c main.cc -lm && ./a.out", shell=True, check=True)


def test_stats_have_each_stage(sketchsat):
    stages = "examples/matmul/split.sketch examples/matmul/reorder1.sketch"
    sketchsat(f"opt {MATMUL} {stages} --stats stats.json")
    stats = json.loads(Path("stats.json").read_text())
    assert stats["found"] is True and stats["seconds"] > 0 and stats["peak_rss_bytes"] > 1e6
    assert [stage["name"] for stage in stats["stages"]] == ["split", "reorder"]
    for stage in stats["stages"]:
        assert stage["found"] is True and stage["stop"] == "found"
        assert stage["enodes"] >= stage["eclasses"] > 0 and stage["iterations"] > 0
        assert stage["rule_applications"] == sum(r["applications"] for r in stage["rules"]) > 0


@pytest.mark.parametrize(
    ("words", "stops"),
    [
        (UNREACHABLE, {"impossible", "saturated"}),
        (f"{BLIS} --node-limit 5", {"node_limit"}),
        (f"{BLIS} --time-limit 0", {"time_limit"}),
    ],
)
def test_a_failed_search_writes_stats_and_no_code(sketchsat, words, stops):
    Path("out.c").write_text("old")
    sketchsat(f"opt {words} -o out.c --stats stats.json", exits=1)
    stats = json.loads(Path("stats.json").read_text())
    assert stats["found"] is False and stats["stages"][-1]["stop"] in stops
    assert Path("out.c").read_text() == "old"


def test_explain_numbers_its_steps_on_standard_error(sketchsat):
    words = f"opt {MATMUL} examples/matmul/reorder1.sketch --emit loops"
    done = sketchsat(f"{words} --explain")
    assert done.stdout == sketchsat(words).stdout
    assert "\n1. " in done.stderr and "\n2. " in done.stderr
    assert "  | map m: map n: reduceSeq k:" in done.stderr and "reduceSeq 4:" in done.stderr


def test_a_dumped_egraph_can_be_extracted_from(sketchsat):
    for file in ("graph.json", "graph.dot"):
        sketchsat(f"opt {MATMUL} examples/matmul/split.sketch --dump-egraph {file}")
    assert json.loads(Path("graph.json").read_text())["root_eclasses"]
    assert Path("graph.dot").read_text().startswith("digraph")
    assert sketchsat("extract graph.json").stdout


@pytest.mark.parametrize("name", ["a b", "*/ #error x", "$(touch hit);\"'", "é\nx\\", "\udcff"])
def test_file_names_stay_text(sketchsat, name):
    folder = Path(name)
    folder.mkdir(parents=True)
    program, sketch = folder / f"{folder.name}.rise", folder / f"{folder.name}.sketch"
    program.write_text(Path(MATMUL).read_text())
    sketch.write_text("map n: map m: ?")
    words = "run --size m=2,n=3,k=4 --check --stats stats.json"
    assert "ok" in sketchsat(words, program, sketch, env={"TMPDIR": str(folder)}).stdout
    assert json.loads(Path("stats.json").read_text())["found"]
    assert not Path("hit").exists() and len(os.listdir(folder)) == 2


def test_an_input_is_not_overwritten(sketchsat):
    Path("mine.rise").write_text(text := Path(MATMUL).read_text())
    for flag in ("-o", "--stats", "--report"):
        assert "destroy" in sketchsat(f"opt mine.rise {flag} ./mine.rise", exits=2).stderr
    assert Path("mine.rise").read_text() == text


def test_output_keeps_its_link_and_mode(sketchsat):
    Path("real.c").touch(0o600)
    Path("link.c").symlink_to("real.c")
    sketchsat(f"opt {MATMUL} -o link.c")
    assert Path("link.c").is_symlink() and "int matmul(" in Path("real.c").read_text()
    assert Path("real.c").stat().st_mode & 0o777 == 0o600
