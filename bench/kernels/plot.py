"""Draws the kernels' speeds as bars."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

COLOURS = {"Sketchsat": "#1d63c9", "OpenBLAS": "#4a4f57", "Halide": "#e39a2d", "TVM": "#8fc79a"}


def plot(results: dict[str, dict[str, dict[str, float]]], order: list[str], path: Path) -> None:
    """`results` holds the GFLOP/s for each number of threads, row and contender."""
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "0", "font.size": 9})
    names = [name for name in order if any(name in rows for rows in results.values())]
    figure = Figure(figsize=(9, 1 + 0.42 * len(names)), layout="constrained")
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for panel, (threads, rows) in zip(panels, sorted(results.items()), strict=True):
        for offset, (contender, colour) in enumerate(COLOURS.items()):
            places = [i + 0.2 * (offset - 1.5) for i in range(len(names))]
            speeds = [rows.get(name, {}).get(contender, 0) for name in names]
            panel.barh(places, speeds, 0.2, color=colour, label=contender)
        panel.set_xlabel(f"GFLOP/s on {threads} thread{'s' * (threads != '1')}")
        panel.set_axisbelow(True)
        panel.grid(axis="x", color="#dddddd")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
