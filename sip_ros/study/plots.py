"""Drawing an experiment's plot."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sip_ros.atomic import replacing
from sip_ros.study.results import Panel, Plot

_MARKERS = "os^Dv"


def save_plot(plot: Plot, path: Path) -> None:
    columns = min(len(plot.panels), 3) if len(plot.panels) != 4 else 2
    rows = -(-len(plot.panels) // columns)
    figure = Figure(figsize=(4.6 * columns, 3.6 * rows), layout="constrained")
    for place, panel in enumerate(plot.panels, 1):
        _draw(figure.add_subplot(rows, columns, place), panel)
    with replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=110)


def _draw(axes: Axes, panel: Panel) -> None:
    width, drawn = 0.8 / max(len(panel.series), 1), []
    for at, (x, y) in enumerate(panel.series.values()):
        if len(x) and isinstance(x[0], str):
            bars = axes.bar(np.arange(len(x)) - 0.4 + (at + 0.5) * width, y, width)
            axes.bar_label(bars, ["" if np.isnan(one) else f"{one:.2g}" for one in y], fontsize="x-small")
            drawn.append(bars[0])
            axes.set_xticks(range(len(x)), [_literal(str(name)) for name in x])
        else:
            drawn += axes.plot(x, y, marker=_MARKERS[at % len(_MARKERS)], markersize=4)
    if not any(np.isfinite(y).any() for _, y in panel.series.values()):
        axes.text(0.5, 0.5, "does not apply", ha="center", transform=axes.transAxes)
    axes.set(title=_literal(panel.title), xlabel=panel.x_label, ylabel=panel.y_label, axisbelow=True)
    if panel.log_y:
        axes.set_yscale("log")
    elif axes.dataLim.y0 >= 0:
        axes.set_ylim(bottom=0)
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    names = [_literal(name) for name in panel.series]
    legend = axes.legend(
        drawn,
        names,
        fontsize="small",
        frameon=False,
        ncols=4,
        columnspacing=0.8,
        handlelength=1,
        loc="upper center",
    )
    legend.set_bbox_to_anchor((0.5, -0.18 if panel.x_label else -0.1))


def _literal(text: str) -> str:
    """Matplotlib would read what stands between dollar signs as a formula."""
    return text.replace("$", r"\$")
