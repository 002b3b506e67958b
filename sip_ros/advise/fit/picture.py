"""Calibration, drawn: what the filter believed against what was found."""

import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sip_ros.advise.fit.calibration import Calibration
from sip_ros.atomic import replacing

_PER_ROW = 3


def save_calibration(before: Sequence[Calibration], after: Sequence[Calibration], path: Path) -> None:
    columns = min(len(after), _PER_ROW)
    rows = math.ceil(len(after) / columns)
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(3.7 * columns + 0.6, 3.7 * rows + 0.5), layout="constrained")
        for at, (old, new) in enumerate(zip(before, after, strict=True)):
            axes = figure.add_subplot(rows, columns, 1 + at)
            axes.plot([0, 1], [0, 1], color="black", linewidth=0.8, linestyle=":", label="calibrated")
            for one, colour, label in ((old, "0.65", "before"), (new, "tab:blue", "after")):
                believed, found, error, _ = np.array(one.bins).T
                axes.errorbar(
                    believed, found, error, fmt="o-", color=colour, markersize=4, linewidth=1, label=label
                )
            axes.set(title=f"{new.feature}: {new.verdict}", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
            axes.set(xlabel="the filter's belief in a value", ylabel="how often that value was true")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(PercentFormatter(1))
        figure.axes[0].legend(loc="upper left", frameon=False)
        with replacing(path) as draft:
            figure.savefig(draft, format=path.suffix[1:].lower(), dpi=110)
