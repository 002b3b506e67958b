"""Beliefs as people paste and save them: from Python, `ros2 topic echo`, JSON or a spreadsheet."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sip_ros.errors import InputError

Rows = Iterator[tuple[str, Any]]  # where each stands, such as "line 3", and what it holds

_FIELD = re.compile(r"(?m)^[ \t-]*probabilities:(.*?)(?=^[ \t]*\w+:|\Z)", re.DOTALL)
_WRAPPING = re.compile(
    r"\b(?:np\.|numpy\.|torch\.|array\.)?(?:array|tensor|float\d\d)\((?:['\"][df]['\"],)?|\bdtype=[\w.]+"
    r"|(?<!\S)(?:-|---)(?!\S)"  # the dashes of a YAML list, and the end of an echoed message
)
_END_OF_MESSAGE = re.compile(r"(?m)^---\s*$")
_FAULT = r"#N/A|#[A-Z/0]+[!?]"  # what a spreadsheet puts in a cell that it cannot compute
_ROW = re.compile(rf'(?:(?={_FAULT})|(?!\s*#|sep=|```))[\s,;"]*[^\s,;"]')  # neither a comment nor empty
_NO_HEADING = re.compile(rf"[-+]?([\d.,]+(e[-+]?\d+)?%?|nan|inf)|n/?a|{_FAULT}", re.IGNORECASE)
_BY_NAME = '{"light": {"red": 0.5, "green": 0.5}}'
_NOT_JSON = f"this is not a JSON list, such as [0.7, 0.3], or object, such as {_BY_NAME}"
_NAME = re.compile(r"(?:^|[\s,;]+)(?!dtype=|sep=)([^\W\d][^\s,;=:()]*)\s*=")


def parse_text(text: str) -> list[float] | dict[str, object]:
    """A list of numbers, a JSON object, or features by name: `ego=line light=red:0.5,green:0.5 car=0.7,0.3`."""
    text = text.strip()
    if text.startswith("{"):
        try:
            return dict(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise InputError(f"the belief is not a JSON object ({error}): write it like {_BY_NAME}") from None
    if not _NAME.match(text):
        return parse_numbers(text)
    parts = _NAME.split(text)[1:]
    named: dict[str, object] = {}
    for name, given in zip(parts[::2], parts[1::2], strict=True):
        if name in named:
            raise InputError(f"{name[:60]!r} is given twice: keep one")
        named[name] = _feature(name[:60], given.strip(" \t\r\n,;"))
    return named


def _feature(name: str, text: str) -> object:
    """One value, a weight for each value, or weights by value."""
    items = [item.strip() for item in text.strip("[]").split(",")]
    if len(items) == 1 and ":" not in text:
        return text
    pairs = [item.rpartition(":") for item in items]
    values = {value.strip() for value, _, _ in pairs}
    try:
        weights = [float(weight) for _, _, weight in pairs]
    except ValueError:
        weights = []
    if weights and values == {""}:
        return weights
    if not weights or "" in values or len(values) < len(pairs):
        raise InputError(
            f"cannot read {text[:60]!r} as a belief of {name!r}: give one value, a weight for each, as in 0.7,0.3, "
            "or each value once with its weight, as in red:0.5,green:0.5"
        )
    return {value.strip(): weight for (value, _, _), weight in zip(pairs, weights, strict=True)}


def parse_numbers(text: str) -> list[float]:
    """One list. Of a whole message that was echoed, its `probabilities`."""
    fields = _FIELD.findall(text)
    if len(fields) > 1:
        raise InputError(f"this holds {len(fields)} beliefs: give one")
    words = re.findall(r"[^\s,;\[\]()]+", _WRAPPING.sub(" ", fields[0] if fields else text))
    return [_number(word) for word in words]


def rows_of(text: str, states: int, names: Callable[[], Sequence[str]]) -> Rows:
    """The beliefs in a file's text. `names` gives the states' names, by which a heading may order columns."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = [(at, line) for at, line in enumerate(text.split("\n"), 1) if _ROW.match(line)]
    if lines and _NAME.match(lines[0][1]):
        return (_read(f"line {at}", parse_text, line) for at, line in lines)
    if text.lstrip().startswith(("[", "{")) and not _END_OF_MESSAGE.search(text):
        return json_rows(text)
    if _END_OF_MESSAGE.search(text) or _FIELD.search(text) or re.match(r"\s*(- |array\()", text):
        parts = filter(str.strip, _END_OF_MESSAGE.split(text))
        return (_read(f"message {place}", parse_numbers, part) for place, part in enumerate(parts, 1))
    return _table_rows(lines, states, names)


def json_rows(text: str, otherwise: str = _NOT_JSON) -> Rows:
    """A value on each line, or one array of them."""

    def parse(line: str) -> Any:
        try:
            return json.loads(line)
        except (ValueError, RecursionError):
            raise InputError(otherwise) from None

    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and re.match(r"\s*\[\s*[\n\[{]", text):
            raise InputError(f"line {error.lineno}: {otherwise} ({error.msg})") from None
        return (
            _read(f"line {at}", parse, line) for at, line in enumerate(text.split("\n"), 1) if line.strip()
        )
    if isinstance(whole, list) and all(isinstance(item, list | dict) for item in whole):
        return ((f"item {place}", item) for place, item in enumerate(whole, 1))
    return iter([("line 1", whole)])


def _table_rows(lines: list[tuple[int, str]], states: int, names: Callable[[], Sequence[str]]) -> Rows:
    if not lines:
        return
    separator = next((mark for mark in ";\t," if mark in lines[-1][1].strip()), " ")
    rows = [(f"line {at}", _cells(line, separator)) for at, line in lines]
    if not any(cells[0] for _, cells in rows):  # a sheet that begins in its second column
        rows = [(place, cells[1:]) for place, cells in rows]
    order = list[int]()
    if _is_heading(rows, separator):
        heading = rows.pop(0)[1]
        if not heading[0]:  # over the numbers of the rows, as pandas and R write them
            heading, rows = heading[1:], [(place, cells[1:]) for place, cells in rows]
        given, ours = ([name.casefold() for name in each] for each in (heading, names()))
        if sorted(given) == sorted(ours) and len(set(ours)) == len(ours):
            column = {name: at for at, name in enumerate(given)}
            order = [column[name] for name in ours]
    found = [_read(place, lambda cells: [*map(_number, cells)], cells) for place, cells in rows]
    if len(found) == states > 1 and all(len(row) == 1 for _, row in found):  # as np.savetxt writes one belief
        yield found[0][0], [row[0] for _, row in found]
        return
    for place, row in found:
        yield place, [row[at] for at in order] if len(order) == len(row) else row


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in line.split()]
    line = line.rstrip(f" {separator}")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else None
    return [cell.strip() for cell in cells or line.split(separator)]


def _is_heading(rows: list[tuple[str, list[str]]], separator: str) -> bool:
    """Words alone, or the column numbers that pandas writes."""
    place, cells = rows[0]
    if not any(_NO_HEADING.fullmatch(cell) for cell in cells):
        return True
    named = cells if cells[0] else cells[1:]
    if len(rows) == 1 or len(named) < 2 or named != [str(at) for at in range(len(named))]:
        return False
    if cells != ["0", "1"]:
        return True
    if separator == " " or any(cell.isdigit() for _, others in rows[1:] for cell in others):
        return False  # pandas would have written 1.0
    raise InputError(f"{place}: 0 and 1 may be a heading or a belief: remove the line, or write 0.0 and 1.0")


def _number(word: str) -> float:
    try:
        return float(word.replace(",", ".").replace("−", "-"))  # no probability has a comma for thousands
    except ValueError:
        advice = 'write it like "0.7 0.3"'
        if word.strip("'") == "...":
            advice = (
                "it was shortened in print; use `ros2 topic echo --full-length`, or `.tolist()` in Python"
            )
        raise InputError(f"{word[:40]!r} in the belief is not a number: {advice}") from None


def _read(place: str, parse: Callable[[Any], Any], written: Any) -> tuple[str, Any]:
    try:
        return place, parse(written)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
