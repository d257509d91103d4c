"""The tables of "Guided Equality Saturation", for Sketchsat."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.common import EXAMPLES, SKETCHSAT, Failed, Table, Word, figure, machine, run
from bench.kernels.workloads import MATMUL, VERSIONS

HEADINGS = ["found", "search, ms", "peak MiB", "applications", "e-nodes", "e-classes"]
DRIVER = Path(SKETCHSAT).with_name("paper_bench")
PAPER_RULES = EXAMPLES / "paper" / "paper.rules"
PROOFS = {
    "reduction": ["composed.rise", "reduced.rise"],
    "fission": ["fused.rise", "half-fused.rise"],
    "binomial": ["binomial.rise", "scanline.rise", "--rules", "separate.rules"],
}

Stats = dict[str, Any]


def cells(search: Callable[[], Stats]) -> list[object]:
    """The quickest of five runs, or the only one if it is long. Sizes are the largest stage's."""
    stats = search()
    if stats["seconds"] < 0.5:
        stats = min([stats, *(search() for _ in range(4))], key=lambda each: each["seconds"])
    stages = stats["stages"]
    stop = stages[-1]["stop"]
    return [
        "yes" if stop == "found" else stop.replace("_", " "),
        figure(1e3 * stats["seconds"]),
        figure(stats["peak_rss_bytes"] / 2**20),
        sum(stage["rule_applications"] for stage in stages),
        max(stage["enodes"] for stage in stages),
        max(stage["eclasses"] for stage in stages),
    ]


class Bench:
    def __init__(self, seconds: float, mib: int) -> None:
        self.seconds, self.mib = str(seconds), str(mib)

    def driver(self, *words: Word) -> list[object]:
        return cells(lambda: json.loads(run(DRIVER, self.seconds, self.mib, *words)))

    def command(self, *words: Word) -> list[object]:
        limits = ["--time-limit", self.seconds, "--memory-limit", self.mib, "--threads", "1"]

        def search() -> Stats:
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "stats.json")
                command = [SKETCHSAT, *words, *limits, "--node-limit", "100000000", "--stats", file]
                done = subprocess.run(command, capture_output=True, cwd=EXAMPLES / "algebra")
                if done.returncode > 1:
                    raise Failed(done.stderr.decode())
                stats: Stats = json.loads(file.read_text())
                return stats

        return cells(search)

    def goals(self) -> None:
        table = Table("The lambda-calculus goals", ["goal, substitution", *HEADINGS], 26)
        for goal, files in PROOFS.items():
            for substitution in ("representative", "explicit"):
                table.row([f"{goal}, {substitution}", *self.driver(substitution, goal)])
            table.row([f"{goal}, typed `prove`", *self.command("prove", *files)])

    def rules(self, lockstep_unguided: bool) -> None:
        table = Table("Matmul with the paper's rules", ["goal, schedule", *HEADINGS], 30)
        for goal, names in {
            "blocking, guided": "split blocking",
            "loop-perm, guided": "split loop-perm",
            "blocking, unguided": "unguided",
        }.items():
            stages = [PAPER_RULES.with_name(f"{name}.sketch") for name in names.split()]
            if names != "unguided" or lockstep_unguided:
                lockstep = self.driver("lockstep", MATMUL, PAPER_RULES, *stages)
                table.row([f"{goal}, lockstep", *lockstep])
            batched = self.command("opt", MATMUL, *stages, "--rules", PAPER_RULES)
            table.row([f"{goal}, batched", *batched])

    def versions(self) -> None:
        table = Table("Matmul with Sketchsat's rules", ["version, sketches", *HEADINGS], 30)
        for version, stages in VERSIONS.items():
            table.row([f"{version}, staged", *self.command("opt", MATMUL, *stages)])
            table.row([f"{version}, last", *self.command("opt", MATMUL, stages[-1])])
            unguided = self.command("opt", MATMUL, stages[-1], "--no-guides")
            table.row([f"{version}, last, no guides", *unguided])


def main() -> None:
    tables = ["goals", "rules", "versions"]
    parser = argparse.ArgumentParser(prog="./dev bench paper", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(tables)}; all by default")
    parser.add_argument("--seconds", type=float, default=120, help="the limit of each search")
    parser.add_argument("--mib", type=int, default=3072, help="its limit on memory")
    parser.add_argument(
        "--lockstep-unguided", action="store_true", help="add that row, which runs to a limit"
    )
    options = parser.parse_args()
    if unknown := set(options.tables) - set(tables):
        parser.error(f"there is no table called {', '.join(sorted(unknown))}")
    print(machine())
    bench = Bench(options.seconds, options.mib)
    wanted = options.tables or tables
    if "goals" in wanted:
        bench.goals()
    if "rules" in wanted:
        bench.rules(options.lockstep_unguided)
    if "versions" in wanted:
        bench.versions()


if __name__ == "__main__":
    main()
