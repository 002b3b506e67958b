"""A CSV file as spreadsheets save it, column by column."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Indices
from sip_ros.errors import InputError

MAX_BYTES = 2**30
_TITLE_ROWS = 50  # the most above the headings
_CHUNK = 512  # rows; with more alive at once, the garbage collector takes longer than the reading


class Column(NamedTuple):
    heading: str
    texts: list[str]  # the distinct cells, stripped. The first is the empty one
    cells: Indices  # per row: a place in `texts`


class Sheet(NamedTuple):
    first: int  # the number of the row under the headings, as a spreadsheet shows it
    columns: list[Column]


def read_sheet(path: Path, required: Sequence[str]) -> Sheet:
    """The headings are the first row that holds the required ones, in any letter case."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"the file is larger than {MAX_BYTES >> 30} GiB; use a part of it")
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text:
        raise InputError("this is not text; save it as CSV")
    rows, above, headings = _find_headings(text, required)
    places = [defaultdict(count(1).__next__, {"": 0}) for _ in headings]
    parts: list[list[Indices]] = [[np.zeros(0, np.int32)] for _ in headings]
    first = number = above + 2
    try:
        while chunk := list(islice(rows, _CHUNK)):
            columns = list(zip_longest(headings, *chunk, fillvalue=""))
            for place, part, cells in zip(places, parts, columns, strict=False):
                part.append(np.fromiter(map(place.__getitem__, cells[1:]), np.int32, len(chunk)))
            if any("".join(cells).strip() for cells in columns[len(headings) :]):
                at = next(at for at, row in enumerate(chunk) if "".join(row[len(headings) :]).strip())
                raise InputError(
                    f"row {number + at} has more cells than there are headings; quote a cell that holds the separator"
                )
            number += len(chunk)
    except csv.Error as error:
        raise InputError(f"after row {number - 1}: {error}; check the quotation marks") from None
    return Sheet(first, [_column(*column) for column in zip(headings, places, parts, strict=True)])


def number_in(text: str) -> float:
    """NaN if it is none. A comma is a decimal one, unless it could as well part thousands."""
    whole, comma, rest = text.replace("−", "-").partition(",")
    if comma and len(rest) == 3 and whole.strip("+-0"):
        return float("nan")
    try:
        return float(f"{whole}.{rest}" if comma else whole)
    except ValueError:
        return float("nan")


def _find_headings(text: str, required: Sequence[str]) -> tuple[Iterator[list[str]], int, list[str]]:
    """The rows under the headings, the number of rows above them, and the headings."""
    file = io.StringIO(text, newline="")
    for separator in ",;\t|":
        file.seek(0)
        rows = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for above, row in enumerate(islice(rows, _TITLE_ROWS)):
                headings = [cell.strip() for cell in row]
                if {heading.casefold() for heading in headings}.issuperset(required):
                    return rows, above, headings
        except csv.Error:
            continue
    start = text.strip().partition("\n")[0].strip()[:80]
    raise InputError(
        f"no row has the headings {' and '.join(required)}; "
        + (f"the file begins {start!r}" if start else "the file is empty")
    )


def _column(heading: str, places: dict[str, int], parts: list[Indices]) -> Column:
    stripped: dict[str, int] = {}
    merged = np.array([stripped.setdefault(text.strip(), len(stripped)) for text in places], np.int32)
    return Column(heading, list(stripped), merged[np.concatenate(parts)])
