"""Runs an egglog program from standard input, and prints its time, memory and e-nodes as JSON.

It is a process of its own so that its peak memory is egglog's alone, beside that of the idle host.
"""

import json
import re
import sys
import time
from pathlib import Path

from egglog.bindings import EGraph


def peak_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024


def main() -> None:
    graph = EGraph()
    *setup, saturate = graph.parse_program(sys.stdin.read())
    graph.run_program(*setup)
    host = peak_bytes()
    start = time.perf_counter()
    graph.run_program(saturate)
    seconds = time.perf_counter() - start
    used = peak_bytes() - host
    (table,) = graph.run_program(*graph.parse_program("(print-size)"))
    nodes = sum(size for _, size in table.sizes)
    print(json.dumps({"seconds": seconds, "bytes": used, "enodes": nodes}))


if __name__ == "__main__":
    main()
