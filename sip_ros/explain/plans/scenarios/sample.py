"""Sampled futures, checked once: every plan's value in each, and each feature's label or number."""

import math
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sip_ros.arrays import Floats, Ints
from sip_ros.errors import InputError
from sip_ros.explain.plans.checks import LARGEST, MOST_PLANS, MOST_VALUES, at_most, named, numbers

MOST_SCENARIOS = 200_000
_MOST_NUMBERS = 4_000_000  # scenarios × plans, and scenarios × features
_FEW_NUMBERS = 8  # a feature with no more different numbers is taken as labels, which assumes no shape


Entries: TypeAlias = NDArray[Any]  # labels or numbers of any kind


class Labels(NamedTuple):
    values: Entries  # the different ones, in order
    codes: Ints

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(
            f"{value:.15g}" if isinstance(value, float) else str(value) for value in self.values.tolist()
        )


class Quantities(NamedTuple):
    values: Floats
    ordered: Floats


FeatureValues = Labels | Quantities


class Sample(NamedTuple):
    values: Floats  # (scenarios, plans)
    weights: Floats  # positive, and summing to 1
    features: dict[str, FeatureValues]

    @property
    def size(self) -> float:
        """The number of equal scenarios that would be as informative."""
        return float(1 / (self.weights @ self.weights))


def read_sample(values: object, features: object, weights: object = None) -> Sample:
    scored = numbers(values, "values", "scenarios", "plans")
    given = named(features, "features", "{name: a label or number per scenario}")
    count = len(scored)
    at_most(count, MOST_SCENARIOS, "scenarios")
    at_most(scored.shape[1], MOST_PLANS, "plans")
    at_most(scored.size, _MOST_NUMBERS, "values (scenarios × plans)")
    at_most(count * len(given), _MOST_NUMBERS, "labels and numbers (scenarios × features)")
    chances = np.ones(count) if weights is None else numbers(weights, "weights", "scenarios")
    if len(chances) != count:
        raise InputError(f"found {len(chances)} weights for {count} scenarios; give one for each")
    if chances.min() < 0 or chances.max() == 0:
        raise InputError("weights: expected none to be negative, and at least one to be positive")
    chances = chances / chances.sum()
    kept = slice(None) if chances.min() > 1e-30 else chances > 1e-30
    columns = {
        name: read_column(name, _one_each(name, column, count)[kept]) for name, column in given.items()
    }
    return Sample(scored[kept], chances[kept], columns)


def read_column(name: str, column: Entries) -> FeatureValues:
    """Of an array with an entry per scenario."""
    if column.dtype.kind == "O":
        entries = column.tolist()
        if any(entry != entry for entry in entries if isinstance(entry, float)):
            raise InputError(
                f"the feature {name!r} holds a NaN; give a missing value a label, such as 'absent'"
            )
        is_numeric = all(isinstance(entry, int | float | np.number) for entry in entries)
        column = np.array(entries if is_numeric else list(map(str, entries)))
    ordered = np.sort(column)  # several times as fast as `np.unique`
    if column.dtype.kind == "f" and not -LARGEST <= float(ordered[0]) <= float(ordered[-1]) <= LARGEST:
        numbers(column, f"the feature {name!r}", "scenarios")  # says where; a NaN is sorted last
    ends = (ordered[1:] != ordered[:-1]).nonzero()[0]
    if column.dtype.kind in "fiu" and len(ends) >= _FEW_NUMBERS:
        return Quantities(np.asarray(column, np.float64), np.asarray(ordered, np.float64))
    at_most(len(ends) + 1, MOST_VALUES, f"different labels of {name!r}")
    return Labels(np.concatenate((ordered[ends], ordered[-1:])), ordered[ends].searchsorted(column))


def range_names(cuts: Floats, column: Quantities) -> tuple[str, ...]:
    """Of the ranges into which these cut a number."""
    low, high = column.ordered[[0, -1]]
    digits = 3 + max(math.floor(math.log10(max(-low, high) / (high - low))), 0)
    said = [f"{cut:.{digits}g}" for cut in cuts]
    return (
        f"below {said[0]}",
        *(f"between {start} and {end}" for start, end in pairwise(said)),
        f"above {said[-1]}",
    )


def _one_each(name: str, given: object, count: int) -> Entries:
    try:
        column = np.asarray(given)
    except ValueError:
        column = np.empty((0, 0))
    if column.ndim != 1:
        raise InputError(f"the feature {name!r} is not a flat list; give one label or number per scenario")
    if len(column) != count:
        raise InputError(
            f"the feature {name!r} has {len(column)} entries for {count} scenarios; give one for each"
        )
    return np.array(given, object) if column.dtype.kind == "U" and "nan" in column else column
