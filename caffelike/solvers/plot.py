"""Drawing the metrics of runs."""

from __future__ import annotations

import glob
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from caffelike.diagnostics import FileError, MissingFileError
from caffelike.formats.atomic import atomic_write
from caffelike.process.extras import require
from caffelike.solvers.metrics import SUFFIX, Event, read_events, scalars_of, series_of

_MOST_PANELS = 8
_LINE_STYLES = ("-", "--", ":", "-.")
_WIDE_RANGE = 50  # between a panel's least and greatest value, from which its axis is logarithmic

Curve = list[tuple[float, float]]


def find_metrics(name: str) -> list[Path]:
    """The metrics files that a file name, a snapshot prefix or a folder stands for."""
    for file in (name + SUFFIX, name):
        if os.path.isfile(file):
            return [Path(file)]
    found = sorted(glob.glob(os.path.join(glob.escape(name), "**", f"*{SUFFIX}"), recursive=True))
    if not found:
        raise MissingFileError(
            f"cannot find metrics for `{name}`",
            hint=f"give a `*{SUFFIX}` file, the folder that holds one, or a snapshot prefix",
        )
    return list(map(Path, found))


def plot_runs(files: Sequence[Path], output: Path) -> None:
    """Save a picture, in the format that the name's ending says."""
    matplotlib = require("matplotlib", "plot", "`caffelike plot`")
    names = [file.name.removesuffix(SUFFIX) for file in files]
    if len(set(names)) < len(names):
        names = [str(file).removesuffix(SUFFIX) for file in files]
    runs = {name: read_events(file) for name, file in zip(names, files, strict=True)}
    for file, events in zip(files, runs.values(), strict=False):
        if not events:
            raise FileError(f"`{file}` holds no metrics events")
    # Names are the user's text: a dollar sign in one starts no formula.
    with matplotlib.rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        figure = _draw(runs)
        formats = figure.canvas.get_supported_filetypes()
        if (ending := output.suffix[1:].lower()) not in formats:
            hint = "end its name in .png, .svg or .pdf"
            raise FileError(f"cannot tell the picture format of `{output}`", hint=hint)
        with atomic_write(output) as temporary:
            figure.savefig(temporary, format=ending, dpi=110)


def _draw(runs: dict[str, list[Event]]) -> Any:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogFormatter

    panels: dict[str, dict[tuple[str, str], Curve]] = defaultdict(lambda: defaultdict(list))
    # Epochs also compare between runs whose batches differ.
    in_epochs = all("epoch" in event for events in runs.values() for event in events)
    for run, events in runs.items():
        for event in events:
            for name, value in scalars_of(event).items():
                panels[name][run, series_of(event)].append(
                    (event["epoch" if in_epochs else "iter"], value)
                )
    outputs = [name for name in panels if name not in ("loss", "lr")][: _MOST_PANELS - 2]
    shown = ["loss", *outputs, "lr"]
    figure = Figure(figsize=(8, 0.6 + 2.4 * len(shown)), layout="constrained")
    all_axes = figure.subplots(len(shown), sharex=True)
    for name, axes in zip(shown, all_axes, strict=True):
        labels = []
        for (run, series), curve in panels[name].items():
            style = _style(series, list(runs).index(run), len(runs), len(curve))
            axes.plot(*zip(*curve, strict=True), **style)
            labels.append(f"{run} {series}" if len(runs) > 1 else series)
        values = [value for curve in panels[name].values() for _, value in curve]
        if name == "loss" and values and 0 < min(values) * _WIDE_RANGE < max(values):
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(LogFormatter())
        axes.set_ylabel("learning rate" if name == "lr" else name)
        axes.grid(alpha=0.3)
        if labels and (name != "lr" or len(runs) > 1):
            axes.legend(axes.get_lines(), labels, frameon=False)
    all_axes[-1].set_xlabel("epoch" if in_epochs else "iteration")
    return figure


def _style(series: str, run: int, runs: int, points: int) -> dict[str, Any]:
    """A colour for each run, or for each series if there is one run."""
    if series == "train":
        marker = "." if points == 1 else None
        return {"color": f"C{run}", "linewidth": 1, "alpha": 0.7, "marker": marker}
    digits = series.removeprefix("test")
    net = int(digits) if digits.isdecimal() else 0
    color, line = (f"C{net + 1}", "-") if runs == 1 else (f"C{run}", _LINE_STYLES[net % 4])
    return {"color": color, "linestyle": line, "linewidth": 2, "marker": "o", "markersize": 4}
