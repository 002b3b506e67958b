"""What commands print: JSON lines, tables in which users' names stay text, and a progress bar."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click

LONG = 200  # rows; Rich would take half a millisecond for each


def print_json(record: object) -> None:
    print(json.dumps(record, allow_nan=False))


def plain(text: str) -> str:
    """Without the control characters by which a name could drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(text: str = "") -> None:
    click.echo(plain(text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Numbers are aligned to the right, with three decimals or, if small, three significant digits."""
    listed = list(rows)
    numeric = [any(not isinstance(row[k], str) for row in listed) for k in range(len(headings))]
    lines = [
        [plain(cell) if isinstance(cell, str) else number(cell) for cell in row]
        for row in (headings, *listed)
    ]
    if len(lines) > LONG:
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        form = "   ".join(f"{{:{'<>'[right]}{width}}}" for right, width in zip(numeric, widths, strict=True))
        click.echo("\n".join(form.format(*line) for line in lines))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading, right in zip(lines[0], numeric, strict=True):
        table.add_column(Text(heading), justify="right" if right else "left", overflow="fold")
    for line in lines[1:]:
        table.add_row(*map(Text, line))
    Console().print(table)


def number(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.3f}" if abs(value) >= 0.01 else f"{value + 0.0:.2g}"


def significant(value: float, error: float) -> float:
    """Zero for a value that is far within its error, whose digits would pass for a finding."""
    return value if abs(value) >= error / 10 else 0.0


def asked(record: dict[str, Any]) -> str:
    """The features of an explanation that get a "?"."""
    lit = ", ".join(name for name, opacity in record["opacity"].items() if opacity)
    return "cannot tell" if record["cannot_tell"] else lit
