"""Stages that are led by a strategy, and `--emit strategy`."""

import json
import re
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
MATMUL = "examples/strategies/matmul.rise"
MAPS = r"def f[n](xs: [n]f32) = xs |> map(\x -> x + 1.0) |> map(\x -> x * 2.0) |> map(abs)"
STRICT = {"CFLAGS": "-O1 -Wall -Wextra -Werror -DPARALLEL_WORK=0", "OMP_NUM_THREADS": "3"}
AVX2 = "--machine avx2 --cores 4"


def write(name, text):
    Path(name).write_text(text)
    return name


def job(program, strategy, heading=""):
    source = program if program.endswith(".rise") else write("f.rise", program)
    return f"{source} " + write("s.sketch", f"{heading}\nstage s by {strategy}")


def loops(sketchsat, words):
    text = sketchsat(f"opt {words} --emit loops").stdout
    return " ".join(text.split()).removesuffix(" ? + ? * ?").removesuffix(" ?")


def steps(sketchsat, words):
    told = sketchsat(f"opt {words} --explain").stderr
    return re.findall(r"^\d+\. (.*)", told, re.MULTILINE)


@pytest.mark.parametrize(
    ("version", "stages"),
    [
        ("baseline", "baseline"),
        ("blocking", "split reorder1"),
        ("vectorization", "split reorder1 lower1"),
        ("loop-perm", "split reorder2 lower2"),
        ("array-packing", "split reorder2 store lower3"),
        ("cache-blocks", "split reorder2 store lower4"),
        ("parallel", "split reorder2 store lower5"),
        ("blis", "blis"),
    ],
)
def test_each_matmul_has_the_loops_of_its_sketch(sketchsat, version, stages):
    ours = f"{MATMUL} examples/strategies/versions.sketch examples/strategies/{version}.sketch"
    theirs = " ".join([MATMUL, *(f"examples/matmul/{stage}.sketch" for stage in stages.split())])
    assert loops(sketchsat, ours) == loops(sketchsat, theirs)
    if version in ("parallel", "blis"):
        sketchsat(f"run {ours} --size m=37,n=45,k=7 --check", env=STRICT)


@pytest.mark.parametrize(
    ("strategy", "fusions"),
    [
        ("id", 0),
        ("mapFusion", 1),
        ("mapFusion ; mapFusion", 2),
        ("fail <+ mapFusion ; mapFusion", 2),
        ("id <+ mapFusion ; mapFusion", 1),
        ("(mapFusion ; fail) <+ id", 0),
        ("try(repeatNTimes(3, mapFusion))", 0),
        ("repeatNTimes(2, mapFusion)", 2),
        ("repeat(mapFusion)", 2),
        ("normalize(fusion)", 2),
        ("not(not(mapFusion))", 0),
        ("ifThenElse(mapFusion, mapFusion, fail)", 1),
        ("ifThenElse(holds(reduce(?, ?, ?)), fail, mapFusion)", 1),
        ("argument(mapFusion) ; not(argument(mapFusion))", 1),
        ("one(mapFusion)", 1),
        ("some(mapFusion)", 1),
        ("not(all(mapFusion)) ; all(try(mapFusion))", 1),
        ("allBottomup(try(mapFusion))", 2),
        ("allTopdown(try(mapFusion))", 1),
        ("tryAll(mapFusion)", 2),
        ("nth(2, mapFusion) ; not(nth(2, mapFusion))", 1),
        ("again(mapFusion)", 2),
        ("fusedForm ; fissionedForm ; mapFusion", 3),
    ],
)
def test_combinators(sketchsat, strategy, fusions):
    words = job(MAPS, strategy, "strategy again(s) = try(s ; again(s))")
    assert steps(sketchsat, words).count("mapFusion") == fusions


@pytest.mark.parametrize(
    ("strategy", "nest"),
    [
        ("toMapPar", "mapPar m: map n:"),
        ("body(toMapPar)", "map m: mapPar n:"),
        ("function(body(splitJoin(4)))", "map m: map n/4: map 4:"),
        ("topDown(toMapPar)", "mapPar m: map n:"),
        ("bottomUp(toMapPar)", "map m: mapPar n:"),
        ("outermost(holds(map(?, ?)), toMapVec)", "mapVec m: map n:"),
        ("innermost(holds(map(?, ?)), toMapVec)", "map m: mapVec n:"),
        ("toIndexForm ; bottomUp(parallel(v))", "map m: mapPar n:"),
        ("toIndexForm ; not(body(parallel(row)))", "map m: map n:"),
    ],
)
def test_traversals_find_their_place(sketchsat, strategy, nest):
    program = r"def f[m, n](x: [m][n]f32) = x |> map(\row -> row |> map(\v -> v * row[0]))"
    assert loops(sketchsat, job(program, strategy)) == nest
    sketchsat("run f.rise s.sketch --size m=3,n=8 --check --target interp")


@pytest.mark.parametrize(
    ("program", "strategy", "nest"),
    [
        (
            MATMUL,
            "tile([i, j, p], [2, 3, 4])",
            "map m/2: map n/3: reduceSeq k/4: map 2: map 3: reduceSeq 4:",
        ),
        (MATMUL, "reorder(p, i)", "reduceSeq k: map n: map m:"),
        (MATMUL, "split(i, 4, i, r) ; split(i, 2)", "map m/8: map 2: map 4: map n: reduceSeq k:"),
        (MATMUL, "split(i, m/2) ; parallel(i_outer)", "mapPar 2: map m/2: map n: reduceSeq k:"),
        (MATMUL, "reduceInLanes(p, 8)", "map m: map n: reduceSeq k/8: mapVec 8:"),
        (
            MATMUL,
            "split(j, 4, a, b) ; reach(mapPar m: ?) ; unroll(b)",
            "mapPar m: map n/4: mapUnroll 4: reduceSeq k:",
        ),
        (
            MATMUL,
            "reach(map m: { mapPar 3: map 5: map 7: map 9: ?; map 2: ? }) <+ unroll(p)",
            "map m: map n: reduceSeqUnroll k:",
        ),
        (
            MATMUL,
            "toWorkGroups(i, j, 4, 8)",
            "mapWorkGroup(1) m/4: mapWorkGroup(0) n/8: mapLocal(1) 4: mapLocal(0) 8: reduceSeq k:",
        ),
        (
            MATMUL,
            "toWorkGroups(j, p, 4, 8)",
            "map m: mapWorkGroup(0) n/32: mapLocal(0) 32: reduceSeq k:",
        ),
        (
            "examples/strategies/blur.rise",
            "overlappedTile([y, x], [4, 8], bx)",
            "map h/4: map w/8: store { map 6: map 8: ? } map 4: map 8:",
        ),
        ("examples/strategies/blur.rise", "inline(bx)", "map h: map w:"),
    ],
)
def test_moves_and_the_library(sketchsat, program, strategy, nest):
    assert loops(sketchsat, job(program, strategy)) == nest
    sizes = "m=5,n=11,k=9" if program == MATMUL else "h=7,w=11"
    sketchsat(f"run {program} s.sketch --size {sizes} --check --target interp")


def moves_in_the_manual():
    page = (EXAMPLES.parent / "docs" / "strategies.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| `(.*)` \| `(.*)` \| `(.*)` \|$", page, re.MULTILINE)
    assert rows
    return rows


@pytest.mark.parametrize(("entry", "before", "strategy", "after"), moves_in_the_manual())
def test_the_manual_shows_what_each_move_does(sketchsat, entry, before, strategy, after):
    program = "examples/strategies/moves.rise"
    for taken, nest in (("id", before), (strategy, after)):
        told = sketchsat(f"opt {job(program, taken + ' ; fail')} --entry {entry}", exits=1).stderr
        assert told.endswith(f"the nest so far: {nest}\n")
    sizes = {"scale": "m=5,n=37", "rowSums": "m=5,n=37", "seidel": "m=5,n=9", "jacobi": "t=5,n=37"}
    target = "--target interp" if "mapGlobal" in after else ""
    words = f"{job(program, strategy)} --entry {entry} {target}"
    sketchsat(f"run {words} --size {sizes.get(entry, 'n=37')} --check", env=STRICT)


def test_loops_keep_their_names_across_stages(sketchsat):
    stages = "split(j, 8, a, b)\nstage t = mapPar m: ?\nstage u by vectorize(b)"
    assert loops(sketchsat, job(MATMUL, stages)) == "mapPar m: map n/8: mapVec 8: reduceSeq k:"


def test_no_new_word_is_reserved(sketchsat):
    write("old.sketch", "param by = 4\nsketch strategy = map m/by: ?\nstage by = strategy")
    assert loops(sketchsat, f"{MATMUL} old.sketch").startswith("map m/4: map 4:")
    own = "strategy try(s) = s ; s\nstrategy split = mapFusion"
    assert (
        steps(sketchsat, job(MAPS, "try(split) ; not(fusedForm ; fail)", own)) == ["mapFusion"] * 2
    )


def test_a_rule_of_the_users_matches_in_index_form(sketchsat):
    program = r"""def f[m, n](a: [m][n]f32) =
      generate(m, \i -> reduce(add, 0.0, generate(n, \j -> 2.0 * a[i][j])))"""
    write(
        "f.rules",
        r"rule factor: reduce(add, 0.0, map(\x -> ?c * x, ?xs)) => ?c * reduce(add, 0.0, ?xs)",
    )
    words = job(program, "toIndexForm ; topDown(factor) ; vectorizeBy(i, 4)") + " --rules f.rules"
    assert "factor" in steps(sketchsat, words)
    sketchsat(f"run {words} --size m=5,n=3 --check --target interp")


@pytest.mark.parametrize(
    ("strategy", "exits", "place", "told"),
    [
        (
            "split(i, 4) ; vectorize(i)",
            1,
            "2:26",
            "no loop called `i`.*so far: map m/4 @i_outer: map 4 @i_inner",
        ),
        ("tile([i, q], 4)", 1, "2:12", "no loop called `q`"),
        ("split(i, 4, a, b) ; reorder(b, a)", 1, "2:32", "finer piece"),
        ("split(i, m - 1)", 1, "2:12", "at least one element"),
        ("storeAt(b, top, [4, 4])", 1, "2:12", "read k elements"),
        ("id ; bottomUp(mapFusion)", 1, "2:26", "`mapFusion` matches nowhere"),
        ("parallel(i) = map m: mapVec n: ?", 1, "2:26", "does not have this part"),
        ("reach(map 3: map 5: map 7: map 9: ?)", 1, "2:12", "trip counts"),
        ("id <+ try(mapFussion)", 2, "2:22", "did you mean 'mapFusion'"),
        ("id <+ repeatNTimes(2, mapFussion)", 2, "2:34", "did you mean 'mapFusion'"),
        ("split(i)", 2, "2:12", "does not take 1 argument"),
        ("try(splitJoin)", 2, "2:16", "needs a size"),
        ("split(i, q)", 2, "2:21", "unknown size"),
        ("unroll(3)", 2, "2:19", "name of a loop"),
        ("try(map n: ?)", 2, "2:16", "no strategy"),
        ("id ;", 2, "2:16", "expected a strategy"),
    ],
)
def test_a_failure_points_at_its_step(sketchsat, strategy, exits, place, told):
    message = sketchsat(f"opt {job(MATMUL, strategy)}", exits=exits).stderr
    assert message.startswith(f"s.sketch:{place}: error:") and re.search(told, message, re.DOTALL)


@pytest.mark.parametrize(
    ("program", "strategy", "told"),
    [
        (MAPS, "repeat(id)", "time limit"),
        (MAPS, "normalize(addCommutes)", "time limit"),
        (MAPS, "forever", "10000 levels"),
        (MAPS, "doubling(id)", "limit"),
        (MAPS, "normalize(splitJoin(1))", "limit"),
        (MAPS, "normalize(twice)", "limit"),
        (MATMUL, "repeat(split(i, 2, o, i))", "limit"),
    ],
)
def test_a_strategy_that_does_not_end_stops_at_a_limit(sketchsat, program, strategy, told):
    write("f.rules", "rule twice: abs(?x) => abs(max(?x, ?x))")
    heading = "strategy forever = id ; forever\nstrategy doubling(s) = s ; doubling(s ; s)"
    done = sketchsat(
        f"opt {job(program, strategy, heading)} --rules f.rules --time-limit 0.3", exits=1
    )
    assert told in done.stderr


def test_reports_count_the_steps_that_were_kept(sketchsat):
    words = job(MATMUL, "(tile([i, j], 4) ; fail) <+ split(j, 8, jo, ji) ; vectorize(ji)")
    assert steps(sketchsat, words) == ["toIndexForm", "splitLoop(j, 8)", "lowerLoop(ji)"]
    sketchsat(f"opt {words} --stats stats.json --report page.html")
    (stage,) = json.loads(Path("stats.json").read_text())["stages"]
    assert {rule["name"]: rule["applications"] for rule in stage["rules"]} == {
        "splitLoop": 1,
        "lowerLoop": 1,
    }
    assert stage["rule_applications"] == 2 and "splitLoop(j, 8)" in Path("page.html").read_text()


def test_params_may_decide_which_steps_are_taken(sketchsat):
    words = job(
        MATMUL, "split(j, w) ; try(holds(map 8: ?) ; vectorize(j_inner))", "param w = 4 in {4, 8}"
    )
    assert "mapVec" not in loops(sketchsat, words)
    assert "mapVec 8" in loops(sketchsat, f"{words} --param w=8")
    sketchsat(
        f"tune {words} --size m=3,n=9,k=2 --json t.json -o best.sketch", env={"CFLAGS": "-O1"}
    )
    best, _ = (row["params"]["w"] for row in json.loads(Path("t.json").read_text()))
    assert loops(sketchsat, f"{MATMUL} best.sketch") == loops(
        sketchsat, f"{words} --param w={best}"
    )


def test_tune_refuses_values_that_leave_a_reached_tile_empty(sketchsat):
    reach = "reach(map m/(t-8): map t-8: map n: reduceSeq k: ?)"
    words = job(MATMUL, reach, "param t = 12 in {8, 12}")
    said = sketchsat(f"tune {words} --size m=9,n=7,k=5", env={"CFLAGS": "-O1"}).stdout
    assert "t-8 is no positive number" in said and "--param t=12" in said


def repeat(sketchsat, program, search, flags=""):
    """Checks that the emitted strategy gives the same code, and gives its text."""
    text = sketchsat(f"opt {program} {search} {flags} --emit strategy").stdout
    emit = "--emit opencl" if re.search("mapGlobal|mapWorkGroup", text) else ""
    again = sketchsat(f"opt {program} {write('again.sketch', text)} {flags} {emit}").stdout
    assert again == sketchsat(f"opt {program} {search} {flags} {emit}").stdout
    return text


def is_search(text):
    return bool(re.search(r"^stage \w+ (?!by\b)|\breach\(", text, re.MULTILINE))


def example_jobs():
    elsewhere = {"int8": "../kernels/qgemm", "mma": "half", "softmax": "../tensor/softmax"}
    for sketch in sorted(EXAMPLES.glob("*/*.sketch")):
        if sketch.parent.name in ("errors", "paper", "strategies") or "outside" in sketch.name:
            continue
        stem = sketch.stem.removeprefix("fast-").split("-")[0]
        stem = elsewhere.get(stem, stem)
        programs = [sketch.with_suffix(".rise"), sketch.parent / f"{stem}.rise"]
        programs += [EXAMPLES / "stencil" / f"{stem}.rise", EXAMPLES / "matmul" / "matmul.rise"]
        yield pytest.param(
            next(filter(Path.exists, programs)), sketch, id=f"{sketch.parent.name}/{sketch.stem}"
        )


@pytest.mark.parametrize(("program", "sketch"), example_jobs())
def test_every_example_sketch_is_repeated(sketchsat, program, sketch):
    rules = {"chain": "chain", "scanline": "separate"}.get(sketch.stem)
    flags = f"--rules examples/algebra/{rules}.rules" if rules else ""
    if sketch.parent.name.startswith("extern"):
        flags = f"--rules {sketch.with_suffix('.rules')}"
    text = repeat(sketchsat, program, sketch, flags)
    assert not is_search(text)


@pytest.mark.parametrize("folder", ["kernels", "irregular", "polybench", "stencil", "tensor"])
def test_what_auto_chooses_is_repeated(sketchsat, folder):
    programs = sorted((EXAMPLES / folder).glob("*.rise"))
    for program in programs[:: 3 if folder == "polybench" else 1]:
        assert not is_search(repeat(sketchsat, program, "--auto", AVX2)), program


def test_rules_that_a_search_reads_backwards_are_repeated(sketchsat):
    stages = "examples/paper/split.sketch examples/paper/blocking.sketch"
    flags = "--rules examples/paper/paper.rules"
    assert not is_search(repeat(sketchsat, "examples/matmul/matmul.rise", stages, flags))


def test_loop_rules_after_using_are_repeated(sketchsat):
    stage = "stage s using splitLoop(8), swapMaps = map m/8: map n/8: map 8: map 8: ?"
    assert not is_search(repeat(sketchsat, MATMUL, write("s.sketch", stage)))


def test_stages_and_params_are_repeated(sketchsat):
    stages = " ".join(
        f"examples/matmul/{x}.sketch" for x in ("split", "reorder2", "store", "lower5")
    )
    assert repeat(sketchsat, MATMUL, stages).count("stage ") == 1
    text = repeat(sketchsat, MATMUL, "examples/matmul/blis.sketch")
    assert "param mr = 6 in {4, 6, 8}" in text
    other = "--param mr=4 --param nr=8"
    assert loops(sketchsat, f"{MATMUL} again.sketch {other}") == loops(
        sketchsat, f"{MATMUL} examples/matmul/blis.sketch {other}"
    )
    program, own = job(MATMUL, "vectorizeBy(j, 4) ; reach(mapPar m: ?)").split()
    assert not is_search(repeat(sketchsat, program, own))
