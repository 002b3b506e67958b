"""The vehicle's sentence and the live shares: a table that redraws itself in a terminal, and a log anywhere else."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from sip_ros.msg import Explanation

_BAR = 5  # characters
_REDRAW_EVERY = 0.2  # seconds; a slow terminal must not hold up the recording
_TABLE_EVERY = 15.0  # seconds, in a log
_FIELDS = ("instance", "model", "step", "status", "binding", "action", "total", "if_it_knew")

Show = Callable[[float, str, list[Explanation]], None]


@contextmanager
def screen(instances: Sequence[str], as_json: bool = False) -> Iterator[Show]:
    """Yields a function of a tick's time, sentence and explanations. Rows are in the order of `instances`."""
    console = Console(highlight=False, markup=False)
    if as_json or not console.is_interactive:
        yield _Log(console, instances, as_json).show
        return
    with Live(console=console, auto_refresh=False, vertical_overflow="crop") as live:
        due = 0.0

        def show(seconds: float, sentence: str, explanations: list[Explanation]) -> None:
            nonlocal due
            if time.monotonic() < due:
                return
            caption = Text(f"{seconds:4.1f} s  {sentence}", style="bold")
            # Three lines always, which keeps the table still.
            lines = [*caption.wrap(console, console.width), Text(), Text()][:3]
            live.update(Group(*lines, _table(instances, explanations, console)), refresh=True)
            due = time.monotonic() + _REDRAW_EVERY

        yield show


class _Log:
    def __init__(self, console: Console, instances: Sequence[str], as_json: bool) -> None:
        self._console, self._instances, self._as_json = console, instances, as_json
        self._steps: dict[str, int] = {}
        self._table_due, self._sentence = 0.0, ""

    def show(self, seconds: float, sentence: str, explanations: list[Explanation]) -> None:
        """Each decision once, or each sentence."""
        fresh = [item for item in explanations if self._steps.get(item.instance) != item.step]
        self._steps = {item.instance: item.step for item in explanations}
        if self._as_json:
            for item in fresh:
                print(json.dumps(_record(seconds, item)), flush=True)
            return
        if seconds >= self._table_due and len(explanations) == len(self._instances):
            self._table_due = seconds + _TABLE_EVERY
            self._console.print(Group("", _table(self._instances, explanations, self._console), ""))
        if sentence != self._sentence:
            self._sentence = sentence
            self._console.print(f"{seconds:4.1f} s  {sentence}", soft_wrap=True)


def _features(explanation: Explanation) -> Iterator[tuple[str, float, float]]:
    return zip(explanation.features, explanation.shares, explanation.opacity, strict=True)


def _record(seconds: float, explanation: Explanation) -> dict[str, object]:
    record = {"seconds": round(seconds, 2), **{name: getattr(explanation, name) for name in _FIELDS}}
    for name in ("shares", "opacity"):
        record[name] = dict(zip(explanation.features, getattr(explanation, name), strict=True))
    return record


def _table(instances: Sequence[str], explanations: list[Explanation], console: Console) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column("  POMDP", no_wrap=True)
    table.add_column("does", no_wrap=True, width=4)
    table.add_column('what knowing each feature is worth; a bar is a "?"', no_wrap=True, overflow="crop")
    block = "#" if console.options.ascii_only else "█"
    for item in sorted(explanations, key=lambda item: instances.index(item.instance)):
        name = Text(f"{'>' if item.binding else ' '} {item.instance}", style="bold" if item.binding else "")
        cells = Text(item.status_text if item.status else "")
        for (feature, share, opacity), width in zip(_features(item), (8, 9, 10), strict=False):
            bar = block * max(round(opacity * _BAR), opacity > 0)
            cells.append(f"{feature:>{width}}{share:5.1f} ", style="" if opacity else "dim")
            cells.append(f"{bar:<{_BAR}}", style="dark_orange" if item.binding else "yellow")
        table.add_row(name, Text(item.planner_action), cells)
    return table
