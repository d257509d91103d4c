import csv
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

TUNE = "tune examples/matmul/matmul.rise s.sketch --size m=9,n=20,k=7"


@pytest.fixture(autouse=True)
def sketch(scratch, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O1")
    Path("s.sketch").write_text(
        """param rows = 2 in {1, 2}
           param lanes = 4 in {4, 8}
           map m/rows: map n/lanes: reduceSeq k: mapUnroll rows: mapVec lanes: ? + ? * ?"""
    )


def test_all_of_few_choices_are_ranked_and_cached(sketchsat):
    done = sketchsat(f"{TUNE} --csv t.csv --json t.json")
    rows = json.loads(Path("t.json").read_text())
    assert sorted(tuple(row["params"].values()) for row in rows) == [(1, 4), (1, 8), (2, 4), (2, 8)]
    assert [row["seconds"] for row in rows] == sorted(row["seconds"] for row in rows)
    best = "--param rows={rows} --param lanes={lanes}".format(**rows[0]["params"])
    assert done.stdout.splitlines()[-1] == best
    table = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert [int(row["lanes"]) for row in table] == [row["params"]["lanes"] for row in rows]

    again = sketchsat(TUNE)
    assert "4 of them from the cache" in again.stderr and again.stdout == done.stdout
    one = f"{TUNE} --param rows=1 --param lanes=8"
    assert "1 of 1 choices, 1 of them" in sketchsat(one).stderr
    for change in ("--no-cache", "--size k=8", "--threads 1"):
        assert "0 of them" in sketchsat(f"{one} {change}").stderr
    assert "0 of them" in sketchsat(one, env={"CFLAGS": "-O0"}).stderr


def test_a_cut_off_timing_is_taken_again(sketchsat):
    one = f"{TUNE} --param rows=1 --param lanes=8"
    sketchsat(one)
    (entry,) = Path(os.environ["XDG_CACHE_HOME"], "sketchsat", "timings").iterdir()
    entry.write_text(entry.read_text()[:4])
    assert "0 of them" in sketchsat(one).stderr
    assert "1 of them" in sketchsat(one).stderr


def test_the_budget_ends_it(sketchsat):
    done = sketchsat(f"{TUNE} --budget 0")
    assert "tried 1 of 4" in done.stderr and done.stdout.endswith("rows=2 --param lanes=4\n")


def test_a_crash_or_a_wrong_result_costs_one_choice(sketchsat):
    # Its first program crashes, and its second computes nothing.
    Path("cc").write_text("""#!/bin/bash
        for word; do [[ $word == *.c ]] && file=$word; done
        if [[ $file ]]; then
          echo >> count
          case $(wc -l < count) in
            1) sed -i 's/const int returned = function(/abort(); &/' "$file";;
            2) sed -i 's/const int returned = /&0 \\&\\& /' "$file";;
          esac
        fi
        exec gcc "$@"
    """)
    Path("cc").chmod(0o755)
    lines = sketchsat(TUNE, env={"CC": "./cc"}).stdout.splitlines()
    assert not any("failed" in line for line in lines[:3])
    assert "crashed" in lines[3] and "the check failed" in lines[4]


def test_an_interrupted_run_reports_and_resumes(sketchsat):
    timings = Path(os.environ["XDG_CACHE_HOME"], "sketchsat", "timings")
    with subprocess.Popen(["sketchsat", *TUNE.split()], stdout=subprocess.PIPE) as process:
        while process.poll() is None and not list(timings.glob("[0-9a-f]*")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert b"--param rows=" in process.stdout.read()
    assert process.returncode == 1
    assert "1 of them from the cache" in sketchsat(f"{TUNE} --param rows=2 --param lanes=4").stderr


def test_what_stops_it_at_once(sketchsat):
    assert "install gcc" in sketchsat(TUNE, env={"CC": "no-such-compiler"}, exits=3).stderr
    Path("s.sketch").write_text("map m: ?")
    assert "nothing to tune" in sketchsat(TUNE, exits=2).stderr
