"""`sketchsat saturate` and `sketchsat extract`: the bare engine."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

AC = "saturate examples/algebra/ac.rules"
RING = "saturate examples/algebra/ring.rules"
PRODUCT = "(a+b) * ((c+d) * ((e+f) * (g+h)))"


def stages():
    return json.loads(Path("s.json").read_text())["stages"]


def test_a_sum_saturates_with_the_known_counts(sketchsat):
    term = "x0+(x1+(x2+(x3+(x4+(x5+(x6+(x7+(x8+x9))))))))"
    done = sketchsat(f"{AC} {term} --stats s.json")
    assert sorted(done.stdout.translate(str.maketrans("()+", "   ")).split()) == [
        f"x{i}" for i in range(10)
    ]
    (stage,) = stages()
    assert (stage["stop"], stage["enodes"], stage["eclasses"]) == ("saturated", 57012, 1023)


def test_threads_change_no_byte(sketchsat):
    def dump(threads):
        flags = f"--iterations 8 --threads {threads} --dump-egraph g.json --stats s.json"
        done = sketchsat(f"{RING} {flags}", PRODUCT)
        assert (stages()[0]["stop"], stages()[0]["enodes"]) == ("iteration_limit", 47480)
        return done.stdout, Path("g.json").read_text()

    assert dump(1) == dump(2)


@pytest.mark.parametrize(
    "term",
    [
        "a - (b - c) - d * (e + -f)",
        "-(a * b) / --c % 2.5",
        "f(g(x), [1, (y, z)][0]) < (if p || q && !r then a else b) + 1",
    ],
)
def test_a_term_prints_as_it_reads(sketchsat, term):
    assert sketchsat(f"{AC} --iterations 0 --", term).stdout == term + "\n"


def test_each_sketch_is_a_stage(sketchsat):
    sketches = ["--sketch", "? * ? + ? * ?", "--sketch", "contains(b * d) | zero"]
    done = sketchsat(f"{RING} --stats s.json --explain", "(a + b) * (c + d)", *sketches)
    assert "b * d" in done.stdout or "d * b" in done.stdout
    assert [stage["stop"] for stage in stages()] == ["found", "found"]
    assert "1. distribute\n    (a + b) * c + (a + b) * d\n" in done.stderr


def test_rules_may_go_both_ways_and_terms_come_from_files(sketchsat):
    Path("r.rules").write_text("rule twice: double(?x) <=> ?x + ?x  rule drop: first(?x, ?) => ?x")
    Path("t.term").write_text("first(f(a), b) + f(a)  # a comment")
    assert sketchsat("saturate r.rules t.term").stdout == "double(f(a))\n"
    assert "missing.term" in sketchsat("saturate r.rules missing.term", exits=2).stderr


def test_an_unreached_sketch_says_why(sketchsat):
    done = sketchsat(f"{AC} a+b --stats s.json --sketch ?*?", exits=1)
    assert "the rules add nothing more" in done.stderr
    assert (done.stdout, stages()[0]["found"], stages()[0]["stop"]) == ("", False, "saturated")


@pytest.mark.parametrize("limit", ["node-limit 5000", "time-limit 0.2", "memory-limit 60"])
def test_a_limit_ends_the_run_with_a_result(sketchsat, limit):
    done = sketchsat(f"{RING} --{limit} --stats s.json", PRODUCT)
    flag = limit.split()[0]
    assert stages()[0]["stop"] == flag.replace("-", "_")
    assert f"--{flag}" in done.stderr
    assert done.stdout.count("+") == 4


def test_a_terminal_shows_progress_and_an_interrupt_reports(build):
    ours, theirs = pty.openpty()
    words = [*RING.split(), PRODUCT, "--stats", "s.json", "--node-limit", "100000000"]
    with subprocess.Popen([build / "bin" / "sketchsat", *words], stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"e-nodes" not in shown:
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) != 0
    os.close(ours)
    assert stages()[0]["stop"] == "cancelled"


@pytest.mark.parametrize(
    ("rules", "term", "message"),
    [
        ("rule r: f(?x) => g(?y)", "a", "r.rules:1:20: error: the other side"),
        ("rule r: f(?x, ?y) <=> ?x", "a", "r.rules:1:15: error: the other side"),
        ("rule r: ?f(?x) => ?x", "a", "only a name can be called"),
        ("rule r: f(?x) => \\y -> ?x", "a", "no binders"),
        ("rule r(n): a => b", "a", "no parameters"),
        ("rule r: a => b  rule r: b => a", "a", "already a rule"),
        ("", "a + ?x", "<term>:1:5: error:"),
        ("", "a +", "<term>:1:"),
    ],
)
def test_bad_input_is_placed(sketchsat, rules, term, message):
    Path("r.rules").write_text(rules)
    assert message in sketchsat("saturate r.rules", term, exits=2).stderr


def test_an_input_is_not_overwritten(sketchsat):
    Path("r.rules").write_text(text := "rule r: a => b")
    assert "destroy" in sketchsat("saturate r.rules a --stats ./r.rules", exits=2).stderr
    assert Path("r.rules").read_text() == text


def write_graph(roots=("r",), **nodes):
    keys = ("eclass", "cost", "children", "subsumed")
    nodes = {id: {"op": id, **dict(zip(keys, node, strict=False))} for id, node in nodes.items()}
    Path("g.json").write_text(json.dumps({"nodes": nodes, "root_eclasses": roots}))


def test_extraction_with_sharing_pays_once(sketchsat):
    write_graph(
        square=("r", 1, ["big", "big"]),
        flat=("r", 15),
        loop=("r", 0, ["flat"]),
        gone=("r", 0, [], True),
        big=("b", 10),
    )
    assert sketchsat("extract g.json").stdout == "r = flat  # flat\ncost: 15\n"
    shared = "b = big  # big\nr = square(b, b)  # square\ncost: 11\n"
    assert sketchsat("extract g.json --cost dag").stdout == shared
    assert sketchsat("extract g.json --root b").stdout.endswith("cost: 10\n")


@pytest.mark.parametrize("roots", [["stale"], "malformed"])
def test_a_named_root_replaces_those_of_the_file(sketchsat, roots):
    write_graph(roots, a=("r",))
    assert "root" in sketchsat("extract g.json", exits=2).stderr
    assert sketchsat("extract g.json --root r").stdout == "r = a  # a\ncost: 1\n"


@pytest.mark.parametrize("kind", ["tree", "dag"])
def test_huge_costs_are_told_truly(sketchsat, kind):
    write_graph(dear=("r", 5e305), cheap=("r", 2e305))
    assert sketchsat(f"extract g.json --cost {kind}").stdout == "r = cheap  # cheap\ncost: 2e+305\n"
    write_graph(top=("r", 1e308, ["leaf"]), leaf=("l", 1e308))
    assert sketchsat(f"extract g.json --cost {kind}").stdout.endswith("cost: more than 1e+308\n")


def test_negative_costs_count_where_they_are_bounded(sketchsat):
    write_graph(
        plain=("r", 1),
        wrap=("r", -5, ["leaf"]),
        leaf=("l", 3),
        unused=("u", -1, ["end"]),
        end=("u",),
    )
    assert sketchsat("extract g.json").stdout == "l = leaf  # leaf\nr = wrap(l)  # wrap\ncost: -2\n"
    assert "cycle of negative cost" in sketchsat("extract g.json --root u", exits=1).stderr
    assert sketchsat("extract g.json --root u --cost dag").stdout == "u = end  # end\ncost: 1\n"


def test_a_skipped_operator_is_not_picked(sketchsat):
    write_graph(cheap=("r", 1), dear=("r", 2))
    assert sketchsat("extract g.json --skip cheap").stdout == "r = dear  # dear\ncost: 2\n"
    assert "skipped" in sketchsat("extract g.json --skip cheap --skip dear", exits=1).stderr
    assert "no node has" in sketchsat("extract g.json --skip chaep").stderr


def test_extraction_refuses_what_has_no_answer(sketchsat):
    write_graph(loop=("r", 1, ["loop"]))
    assert "no term" in sketchsat("extract g.json --cost dag", exits=1).stderr
    write_graph(roots=[], a=("r",))
    assert "--root" in sketchsat("extract g.json", exits=2).stderr
    write_graph(a=("r", 1, ["b"]))
    assert "g.json:1:12: error: node 'a'" in sketchsat("extract g.json", exits=2).stderr
