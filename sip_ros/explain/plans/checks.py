"""A planner's numbers, checked once."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.errors import InputError

MOST_PLANS, MOST_FEATURES, MOST_VALUES = 4096, 256, 64
LARGEST = 1e30  # sums of fourth powers stay finite


def numbers(given: object, what: str, *axes: str) -> Floats:
    """A finite array with these axes, none of them empty."""
    shape = f"({', '.join(axes)}{',' * (len(axes) == 1)})"
    try:
        array = np.asarray(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what}: expected numbers of shape {shape}, but {_flaw(given)}") from None
    if array.ndim != len(axes):
        raise InputError(f"{what}: expected the shape {shape}, found {array.shape}")
    if array.size == 0:
        raise InputError(f"{what}: there are no {axes[array.shape.index(0)]}")
    if not np.abs(array).max() <= LARGEST:
        at = np.argwhere(~(np.abs(array) <= LARGEST))[0]
        found = array[tuple(at)]
        fix = "" if np.isnan(found) else f" within ±{LARGEST:g}; a penalty such as 1e6 rules a plan out"
        raise InputError(f"{what}: found {found:g} at {at.tolist()}; expected a finite number{fix}")
    return array


def at_most(count: int, most: int, what: str) -> None:
    if count > most:
        raise InputError(f"found {count:,} {what}; the limit is {most:,}")


def named(given: Any, what: str, form: str) -> dict[str, Any]:
    """By the names as text. A pandas DataFrame serves too."""
    if not isinstance(given, Mapping) and not hasattr(given, "columns"):
        raise InputError(f"{what}: expected a dict, {form}; found {type(given).__name__}")
    items = list(given.items())
    at_most(len(items), MOST_FEATURES, what)
    return dict(
        zip(names_of([name for name, _ in items], len(items), what), (v for _, v in items), strict=True)
    )


def names_of(given: Iterable[object] | None, count: int, what: str, stem: str = "") -> tuple[str, ...]:
    """With none given, the stem and a number from 0."""
    names = tuple(map(str, () if given is None else given))
    if not names:
        return _numbered(stem, count)
    if len(names) != count:
        raise InputError(f"{what}: found {len(names)} names for {count}")
    if len(set(names)) < count:
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{what}: the name {twice[:60]!r} is used twice; give each its own")
    return names


@lru_cache
def _numbered(stem: str, count: int) -> tuple[str, ...]:
    return tuple(f"{stem} {k}" for k in range(count))


def _flaw(given: Any) -> str:
    try:
        lengths = sorted({len(row) for row in given if not isinstance(row, str)})
    except TypeError:
        lengths = []
    if len(lengths) > 1:
        return f"the rows are ragged, with {lengths[0]} to {lengths[-1]} entries"
    return "not all are numbers"
