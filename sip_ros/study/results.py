"""What an experiment yields: tables of figures, and plots. The command decides how they are shown."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

Cell = str | int | float | None
"""None stands for a figure that does not exist, such as the rank correlation of one feature."""
Row = dict[str, Cell]


@dataclass(frozen=True)
class Table:
    """`name` is short and stable, for JSON and file names. All rows have the same keys, in the same order."""

    name: str
    title: str
    rows: Sequence[Mapping[str, Cell]]
    note: str = ""

    def records(self) -> Iterator[Row]:
        """A JSON object per row. JSON has no infinity, so that is the text "inf"."""
        for row in self.rows:
            yield {"table": self.name} | {key: _plain(cell) for key, cell in row.items()}


@dataclass(frozen=True)
class Panel:
    """One set of axes. `series` maps a legend entry to x and y; x values that are text make a bar chart."""

    title: str
    x_label: str
    y_label: str
    series: Mapping[str, tuple[Sequence[float] | Sequence[str], Sequence[float]]]
    log_y: bool = False


@dataclass(frozen=True)
class Plot:
    name: str
    panels: Sequence[Panel]


def bars(title: str, rows: Sequence[Row], series: str, column: str, unit: str) -> Panel:
    """A group of bars per model, with one for each value of `series`. Of equal rows, the first is drawn."""
    heights = {(row[series], row["model"]): row[column] for row in reversed(rows)}
    models = [*dict.fromkeys(str(row["model"]) for row in rows)]

    def height(cell: Cell) -> float:
        return cell if isinstance(cell, float) and math.isfinite(cell) else math.nan

    drawn = {
        str(row[series]): (models, [height(heights.get((row[series], one))) for one in models])
        for row in rows
    }
    return Panel(title, "", unit, drawn)


def _plain(cell: Cell) -> Cell:
    value: Cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
