"""A training run's learning curves, as a table and a picture."""

import csv
from collections.abc import Sequence
from pathlib import Path

from sip_ros.atomic import replacing
from sip_ros.learn.settings import CurvePoint
from sip_ros.study.plots import save_plot
from sip_ros.study.results import Panel, Plot

_PANELS = (
    ("policy", "The policy, while exploring", "return per episode", ("return",), False),
    ("meta", "Faithfulness, on fresh episodes", "share of steps", ("faithful",), False),
    ("meta", "Q-learning", "loss", ("q", "gain"), False),
    ("meta", "Regularisers", "loss", ("qd", "order", "rd", "rd2"), True),
    ("meta", "Generator", "nats per step", ("generator",), False),
)
_POINTS = 40


def save_curves(curve: Sequence[CurvePoint], table: Path, picture: Path) -> None:
    with replacing(table) as draft, draft.open("w", newline="") as file:
        writer = csv.DictWriter(file, list({name: None for point in curve for name in point}))
        writer.writeheader()
        writer.writerows(curve)
    panels = []
    for phase, title, unit, names, log in _PANELS:
        points = [point for point in curve if point["phase"] == phase and names[0] in point]
        points = points[:: -max(1, len(points) // _POINTS)]
        updates = [point["update"] for point in points]
        if points:
            series = {name: (updates, [point[name] for point in points]) for name in names}
            panels.append(Panel(title, "updates", unit, series, log))
    save_plot(Plot("curves", panels), picture)
