"""The bare engine beside egglog, and its operations one by one."""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from bench.common import ROOT, SKETCHSAT, Failed, Table, figure, machine, run

# A leaf, a `?variable`, or an operator with its operands.
Term = str | tuple[str, "Term", "Term"]
Rule = tuple[Term, Term]
MIB = 1 << 20


def ac(op: str) -> list[Rule]:
    return [
        ((op, "?a", "?b"), (op, "?b", "?a")),
        ((op, "?a", (op, "?b", "?c")), (op, (op, "?a", "?b"), "?c")),
    ]


FACTORED: Term = ("*", "?a", ("+", "?b", "?c"))
EXPANDED: Term = ("+", ("*", "?a", "?b"), ("*", "?a", "?c"))
RING = [*ac("+"), *ac("*"), (FACTORED, EXPANDED), (EXPANDED, FACTORED)]
# These look for a term that stands twice, in a sum that has none: all search and no match.
TWICE: Term = ("+", ("*", "?a", "two"), ("+", "?b", "?c"))
DOUBLING: list[Rule] = [
    (("+", ("+", "?a", "?b"), ("+", "?a", "?c")), TWICE),
    (("+", ("+", "?b", "?a"), ("+", "?c", "?a")), TWICE),
    (("+", "?b", ("+", "?a", ("+", "?c", "?a"))), TWICE),
]


def chain(op: str, operands: list[Term]) -> Term:
    return reduce(lambda right, left: (op, left, right), reversed(operands))


@dataclass
class Workload:
    rules: list[Rule]
    term: Term
    iterations: int = 100


def total(count: int) -> Term:
    return chain("+", [f"x{i}" for i in range(count)])


PRODUCT = chain("*", [("+", a, b) for a, b in zip("aceg", "bdfh", strict=True)])
WORKLOADS = {
    **{f"sum-{n}": Workload(ac("+"), total(n)) for n in (10, 11, 12)},
    **{f"ring-{n}": Workload(RING, PRODUCT, n) for n in (9, 10)},
    "matching": Workload([*ac("+"), *DOUBLING], total(10)),
}


@dataclass
class Result:
    seconds: float
    bytes: int
    enodes: int


def infix(term: Term) -> str:
    return term if isinstance(term, str) else f"({infix(term[1])} {term[0]} {infix(term[2])})"


def prefix(term: Term) -> str:
    if isinstance(term, str):
        return f"v{term[1:]}" if term.startswith("?") else f'(Leaf "{term}")'
    return f"({'Add' if term[0] == '+' else 'Mul'} {prefix(term[1])} {prefix(term[2])})"


def ours(work: Workload, threads: int) -> Result:
    """The time includes extracting the best term, and the memory is the whole process's."""
    with tempfile.TemporaryDirectory() as folder:
        rules, stats = Path(folder, "work.rules"), Path(folder, "stats.json")
        lines = (f"rule r{i}: {infix(a)} => {infix(b)}" for i, (a, b) in enumerate(work.rules))
        rules.write_text("\n".join(lines))
        flags = (f"--iterations={work.iterations}", f"--threads={threads}", f"--stats={stats}")
        run(SKETCHSAT, "saturate", rules, infix(work.term), *flags)
        found = json.loads(stats.read_text())
        return Result(found["seconds"], found["peak_rss_bytes"], found["stages"][0]["enodes"])


def egglog(work: Workload) -> Result:
    program = [
        "(datatype Term (Leaf String) (Add Term Term) (Mul Term Term))",
        *(f"(rewrite {prefix(left)} {prefix(right)})" for left, right in work.rules),
        prefix(work.term),
        f"(run {work.iterations})",
    ]
    output = subprocess.check_output(
        [sys.executable, "-m", "bench.engine.peer"],
        input="\n".join(program).encode(),
        env=os.environ | {"RAYON_NUM_THREADS": "1"},
    )
    return Result(**json.loads(output))


def compare(name: str, repeats: int, with_peer: bool) -> list[object]:
    """Each figure is the best of its runs, which take turns."""
    work = WORKLOADS[name]
    ones: list[Result] = []
    twos: list[Result] = []
    peers: list[Result] = []
    for _ in range(repeats):
        ones.append(ours(work, 1))
        twos.append(ours(work, 2))
        if with_peer and sum(peer.seconds for peer in peers) < 10:
            peers.append(egglog(work))
    if len({result.enodes for result in ones + twos + peers}) != 1:
        raise Failed(f"the engines disagree on the e-nodes of {name}")
    one, two = (min(result.seconds for result in results) for results in (ones, twos))
    row = [name, f"{ones[0].enodes:,}", f"{one:.3f}", f"{two:.3f}", figure(one / two)]
    row.append(figure(ones[0].bytes / MIB))
    if not peers:
        return [*row, "-", "-", "-", "-"]
    seconds, size = min(peer.seconds for peer in peers), min(peer.bytes for peer in peers)
    ratios = (seconds, size / MIB, seconds / one, ones[0].bytes / size)
    return [*row, *map(figure, ratios)]


def operations() -> None:
    table = Table("Operations, on one thread", ["operation", "e-nodes", "time, µs", "ns an item"])
    output = run(ROOT / "build" / "bin" / "engine_bench", "--benchmark_format=json")
    for result in json.loads(output)["benchmarks"]:
        name, size = result["name"].split("/")
        times = (result["real_time"] / 1e3, 1e9 / result["items_per_second"])
        table.row([name, f"{int(size):,}", *map(figure, times)])


def main() -> None:
    everything = [*WORKLOADS, "operations"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(everything)}")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--no-egglog", action="store_true")
    arguments = parser.parse_args()
    names = arguments.names or everything
    if unknown := set(names) - set(everything):
        parser.error(f"there is no workload {', '.join(unknown)}")
    with_peer = not arguments.no_egglog and importlib.util.find_spec("egglog") is not None

    print(machine())
    if workloads := [name for name in names if name in WORKLOADS]:
        headings = ["workload", "  e-nodes", "1 thread, s", "2 threads, s", "gain", "MiB"]
        headings += ["egglog, s", "egglog, MiB", "our speed", "our memory"]
        table = Table("Saturation", headings, first_width=10)
        for name in workloads:
            table.row(compare(name, arguments.repeats, with_peer))
    if "operations" in names:
        operations()


if __name__ == "__main__":
    main()
