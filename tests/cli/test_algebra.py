"""Rules, proofs, and stages that are no loop nest."""

import json
import os
from pathlib import Path

import pytest

ALGEBRA = "examples/algebra"
MATMUL = "examples/matmul/matmul.rise"
PAPER = "--rules examples/paper/paper.rules"
ENTRY = "def f[n, m](g: f32 -> f32, xs: [n]f32, ys: [n]f32, a: [n][m]f32) = "


def write(name, text):
    Path(name).write_text(text)
    return name


def programs(first, second):
    return f"{write('first.rise', ENTRY + first)} {write('second.rise', ENTRY + second)}"


def stop():
    return json.loads(Path("stats.json").read_text())["stages"][-1]["stop"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("map(g, xs)", r"generate(n, \i -> g(xs[i]))"),
        ("map(g, xs)", "xs |> split(4) |> mapPar(mapVec(g)) |> toMem |> join"),
        (
            r"zip(map(g, xs), ys) |> map(\(x, y) -> x + y)",
            r"zip(xs, ys) |> map(\(x, y) -> y + g(x))",
        ),
        ("map(map(g >> g), a)", "a |> map(map(g)) |> transpose |> map(map(g)) |> transpose"),
        ("reduce(add, 0.0, xs)", "xs |> split(4) |> map(reduce(add, 0.0)) |> reduce(add, 0.0)"),
        ("let t = map(g, xs) in zip(t, t)", r"map(\x -> (g(x), g(x)), xs)"),
        (
            "a |> map(slide(3, 1)) |> slide(3, 1) |> map(transpose)",
            "a |> slide(3, 1) |> map(transpose >> slide(3, 1) >> map(transpose))",
        ),
    ],
)
def test_proves(sketchsat, first, second):
    done = sketchsat(f"prove {programs(first, second)} --explain")
    assert done.stdout == "equal\n"
    assert "\n1. " in done.stderr


@pytest.mark.parametrize(
    ("first", "second", "says"),
    [
        ("xs", "ys", "differ, on this input"),
        ("xs", "a", "differ, in their types"),
        (
            "reduce(add, 1.0, xs)",
            "xs |> split(32) |> map(reduce(add, 1.0)) |> reduce(add, 1.0)",
            "n = 32",
        ),
        (r"map(\x -> x + x, xs)", r"map(\x -> 2.0 * x, xs)", "not shown within the limits"),
    ],
)
def test_tells_different_from_not_shown(sketchsat, first, second, says):
    assert says in sketchsat(f"prove {programs(first, second)}", exits=1).stderr


def test_matches_parameters_by_name_or_by_position(sketchsat):
    write("a.rise", "def f[n](x: [n]f32, y: f32) = map(add(y), x)")
    write("b.rise", "def g[k](u: [k]f32, v: f32) = map(add(v), u)")
    write("c.rise", "def h[n](y: f32, x: [n]f32) = map(add(y), x)")
    write("d.rise", "def h[n](x: [n]f64, y: f64) = map(add(y), x)")
    sketchsat("prove a.rise b.rise")
    sketchsat("prove a.rise c.rise")
    assert "different parameters" in sketchsat("prove a.rise d.rise", exits=2).stderr


def test_a_proof_stops_at_its_limit(sketchsat):
    both = f"prove {ALGEBRA}/binomial.rise {ALGEBRA}/scanline.rise --stats stats.json"
    assert "--node-limit" in sketchsat(f"{both} --node-limit 3000", exits=1).stderr
    assert stop() == "node_limit"
    sketchsat(f"{both} --rules {ALGEBRA}/separate.rules --dump-egraph graph.json")
    assert "slide[3, 1] : " in Path("graph.json").read_text()


def test_proves_a_result_equal_to_its_source(sketchsat):
    sketchsat(f"opt {MATMUL} examples/matmul/lower5.sketch --emit rise -o fast.rise")
    sketchsat(f"prove {MATMUL} fast.rise")


@pytest.mark.parametrize(
    ("goal", "loops"),
    [
        ("blocking", "reduceSeq k/4: reduceSeq 4: map 32: map 32:"),
        ("loop-perm", "reduceSeq k/4: map 32: reduceSeq 4: map 32:"),
    ],
)
def test_the_papers_rules_reach_its_nests(sketchsat, goal, loops):
    job = f"{MATMUL} examples/paper/split.sketch examples/paper/{goal}.sketch {PAPER}"
    assert f"map m/32: map n/32: {loops}" in sketchsat(f"opt {job} --emit loops").stdout
    sketchsat(f"run {job} --size m=64,n=96,k=12 --check")
    assert "32" in sketchsat(f"run {job} --size m=33,n=96,k=12", exits=2).stderr


@pytest.mark.parametrize(
    ("program", "sketch", "shows", "sizes"),
    [
        ("tensor/dot", "reduce(add, 0, mapPar(?, split(8, ?)))", "mapPar(", "n=24"),
        ("tensor/dot", "reduceSeq(?, 0, toMem(?))", "toMem(", "n=5"),
        ("matmul/matmul", "transpose(map(?, transpose(b)))", "reduce(add", "m=2,n=3,k=4"),
        ("stencil/pipeline", "? |> slide(3, 1) |> slide(3, 1) |> map(?)", "slide", "h=3,w=4"),
        ("stencil/blur", "? |> map(contains(? / 3)) |> slide(3, 1) |> map(?)", "slide", "h=3,w=4"),
        (
            "matmul/matmul",
            "stage a using splitting, fusion, lowering = mapPar m/2: reduceSeqUnroll 4: ?",
            "reduceSeqUnroll",
            "m=4,n=3,k=8",
        ),
        (
            "matmul/matmul",
            "stage a = map m/4: map n: map 4: ?  stage b = mapPar(?, a)",
            "a |> mapPar(",
            "m=5,n=3,k=2",
        ),
    ],
)
def test_reaches_shapes_written_as_terms(sketchsat, program, sketch, shows, sizes):
    job = f"examples/{program}.rise {write('shape.sketch', sketch)}"
    assert shows in sketchsat(f"opt {job} --emit rise").stdout
    sketchsat(f"run {job} --size {sizes} --check")


def test_a_users_rule_separates_the_filter(sketchsat):
    job = f"{ALGEBRA}/binomial.rise {ALGEBRA}/scanline.sketch --rules {ALGEBRA}/separate.rules"
    assert "4.0" not in sketchsat(f"opt {job} --emit rise").stdout
    sketchsat(f"run {job} --size h=4,w=7 --check")


@pytest.mark.parametrize(
    "body",
    [
        "apply(times(a, b), x)",
        "let ab = times(a, b) in apply(ab, x)",
        r"a |> map(\row -> dot(transpose(b) |> map(dot(row)), x))",
    ],
)
def test_a_users_rule_opens_the_way_to_a_loop_sketch(sketchsat, body):
    text = Path(ALGEBRA, "chain.rise").read_text().replace("apply(times(a, b), x)", body)
    job = f"{write('chain.rise', text)} {ALGEBRA}/chain.sketch"
    sketchsat(f"opt {job}", exits=1)
    sketchsat(f"run {job} --rules {ALGEBRA}/chain.rules --size m=7,k=3,n=4 --check")


@pytest.mark.parametrize(
    ("sketch", "reason", "says"),
    [
        ("stage s using mapFusion = map m/32: ?", "saturated", "name more rules"),
        ("stage s using splitJoin within rank 2 = map m/32: ?", "saturated", "within size"),
        ("contains(exp)", "impossible", "no `exp`"),
    ],
)
def test_says_why_a_stage_was_not_reached(sketchsat, sketch, reason, says):
    done = sketchsat(f"opt {MATMUL} {write('s.sketch', sketch)} --stats stats.json", exits=1)
    assert says in done.stderr
    assert stop() == reason


@pytest.mark.parametrize(
    ("rules", "says"), [("mapFuson", "mapFusion"), ("splitJoin", "needs a size")]
)
def test_refuses_a_bad_rule_after_using(sketchsat, rules, says):
    sketch = write("s.sketch", f"stage s using {rules} = map ?: ?")
    done = sketchsat(f"opt {MATMUL} {sketch}", exits=2)
    assert "s.sketch:1:15" in done.stderr
    assert says in done.stderr


def test_limits_hold_inside_one_explosive_rule(sketchsat):
    names = "abcdefghijklm"
    write("sum.rise", f"def f({', '.join(f'{x}: i32' for x in names)}) = {' + '.join(names)}")
    write(
        "wide.rules",
        "rule commute: ?a + ?b => ?b + ?a  rule associate: ?a + (?b + ?c) <=> (?a + ?b) + ?c\n"
        "rule wide: ?a + ?b + (?c + ?d) + (?e + ?f + (?g + ?h))"
        " => ?h + ?g + ?f + ?e + ?d + ?c + ?b + ?a",
    )
    write("s.sketch", "stage s using commute, associate, wide = ? * ?")
    sketchsat(
        "opt sum.rise s.sketch --rules wide.rules --node-limit 50000 --stats stats.json", exits=1
    )
    assert stop() == "node_limit"
    assert json.loads(Path("stats.json").read_text())["stages"][0]["enodes"] < 55000


def test_checks_the_examples_rules(sketchsat):
    sketchsat(f"rules --check examples/paper/paper.rules {ALGEBRA}/separate.rules")
    write("never.rules", "rule never: take(?k, ?xs) => take(?k, ?xs) if ?k < 0")
    assert "UNTESTED never" in sketchsat("rules --check never.rules", exits=1).stdout


def test_the_listing_is_a_rules_file_and_the_reference_page(sketchsat, root):
    """With SKETCHSAT_UPDATE=1 in the environment, this writes the page."""
    listing = sketchsat("rules").stdout
    assert sketchsat(f"rules {write('all.rules', listing)}").stdout == listing
    page = root / "docs" / "rules-library.md"
    text = f"{page.read_text().split('```')[0]}```rules\n{listing}```\n"
    if os.environ.get("SKETCHSAT_UPDATE"):
        page.write_text(text)
    assert page.read_text() == text
