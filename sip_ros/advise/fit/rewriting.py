"""A model's file with other numbers, and nothing else changed."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

from sip_ros.arrays import Floats
from sip_ros.errors import InputError
from sip_ros.model.formats.native.document import Text, plain_spaces

MARK = "# Fitted by sip-ros fit"  # begins the last line
_BREAK = re.compile("(\r\n|[\r\n\x85\u2028\u2029])")  # as YAML counts lines
_DIGITS = 3


def rounded(chances: Floats) -> list[Decimal]:
    """To three digits, of which the largest takes what the others leave."""
    numbers = [
        round(Decimal(chance), _DIGITS - 1 - math.floor(math.log10(chance))) if chance else Decimal(0)
        for chance in chances.tolist()
    ]
    largest = int(chances.argmax())
    numbers[largest] += 1 - sum(numbers)
    return [number.normalize() for number in numbers]


def rewritten(path: Path, changes: Iterable[tuple[Text, Decimal]], note: str) -> str:
    """The note ends the file, so that every rule keeps the number of its line."""
    text = path.read_bytes().decode("utf-8-sig")
    pieces, parsed = _BREAK.split(text), _BREAK.split(plain_spaces(text))
    indents = [len(ours) - len(theirs) for ours, theirs in zip(pieces, parsed, strict=True)]
    for old, new in sorted(changes, key=lambda change: -change[0].end):
        line, at = pieces[2 * old.line - 2], 2 * old.line - 2
        if (start := line.rfind(old, 0, old.end + indents[at])) < 0:
            raise InputError(
                f"{path}, line {old.line}: this number cannot be replaced; write it plainly, as 0.25"
            )
        pieces[at] = f"{line[:start]}{new:f}{line[start + len(old) :]}"
    ending = "\r\n" if "\r\n" in text else "\n"
    return "".join(pieces) + ending * bool(pieces[-1]) + f"{MARK} {ascii(note)[1:-1]}{ending}"
