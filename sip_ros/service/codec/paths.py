"""Paths to the fields of a message, such as `objects[*].pose.position.x` or `data[0::4]`."""

import re
from typing import TypeAlias

import numpy as np

from sip_ros.service.codec.cdr import Decoded, PackedList

Steps: TypeAlias = tuple[str | int | slice, ...]

EACH = slice(None)
_NAME, _INDEX = r"[A-Za-z_]\w*", r"\[(\*|\d{1,9}|\d{0,9}:\d{0,9}(?::[1-9]\d{0,8})?)\]"
_PATH = re.compile(rf"{_NAME}(?:\.{_NAME}|{_INDEX})*", re.ASCII)


def parse_path(text: object) -> Steps | None:
    if not (isinstance(text, str) and _PATH.fullmatch(text)):
        return None
    return tuple(name or _index(index) for name, index in re.findall(rf"({_NAME})|{_INDEX}", text))


def follow(value: Decoded, steps: Steps) -> Decoded:
    """After `[*]` or a slice, the rest of the path is followed from each element, which gives a list."""
    for at, step in enumerate(steps):
        if isinstance(step, str):
            value = getattr(value, step)
        elif isinstance(step, int):
            value = value[step]
        else:
            rest = steps[at + 1 :]
            if isinstance(value, np.ndarray) and not rest:
                return value[step]
            plain = tuple(each for each in rest if not isinstance(each, slice))
            if (
                isinstance(value, PackedList)
                and plain == rest
                and (column := value.column(plain)) is not None
            ):
                return column[step]
            return [follow(value[place], rest) for place in range(len(value))[step]]
    return value


def _index(text: str) -> int | slice:
    if text.isdigit():
        return int(text)
    return EACH if text == "*" else slice(*(int(part) if part else None for part in text.split(":")))
