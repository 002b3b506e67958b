"""What a model's functions return, as rows of probabilities. Few outcomes are distinct, so each is read once."""

import math
from array import array
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from numbers import Real

import numpy as np
from scipy.sparse import csr_array

from sip_ros.errors import InputError
from sip_ros.model.factored import Feature
from sip_ros.model.formats.native.document import name_of
from sip_ros.model.validate import row_problem
from sip_ros.model.wording import choices

MAX_JOINT = 20_000_000  # entries of a table over whole states, which are multiplied out one by one
_LISTS = dict, list

Row = dict[int, float]
Branches = tuple[tuple[tuple[int, ...], float], ...]
"""Alternatives, each with its chance. Within one, the features are independent, and each has a row's number."""


class OutcomeRows:
    """The distinct distributions that a function gives one feature or sensor.

    `held` stands for each value in the states that functions are given. With `spread`, a number is shared between
    the two nearest values so that its mean is kept: otherwise a step shorter than half a bin would never move.
    """

    def __init__(self, feature: Feature, held: Sequence[Hashable], spread: bool = False) -> None:
        self.feature, self.rows = feature, list[Row]()
        self._codes: dict[object, int] = {
            value: at for values in (feature.values, held) for at, value in enumerate(values)
        }
        self._points = _points(feature, held) if spread and feature.bins else None
        self._numbers: dict[object, int] = {}

    def number(self, outcome: object) -> int:
        """The row of a value, of {value: chance}, or of [(value, chance), …]."""
        key = outcome
        if isinstance(outcome, _LISTS):
            key = tuple(outcome.items() if isinstance(outcome, dict) else outcome)
        try:
            return self._numbers[key]
        except (KeyError, TypeError):
            listed = isinstance(outcome, Mapping | list | tuple)
        pairs = weighted(outcome, self.feature.name) if listed else [(outcome, 1.0)]
        for value, _ in pairs:
            if not isinstance(value, Hashable):
                raise InputError(f"{self.feature.name} got a {type(value).__name__}; give one of its values")
        read = tuple(pairs) if listed else outcome
        if read not in self._numbers:
            row: Row = {}
            for value, chance in pairs:
                for code, part in self._shares(value):
                    row[code] = row.get(code, 0.0) + chance * part
            self._numbers[read] = len(self.rows)
            self.rows.append(row)
        with suppress(TypeError):  # pairs that are lists, say, are read every time
            self._numbers[key] = self._numbers[read]
        return self._numbers[read]

    def _shares(self, value: object) -> list[tuple[int, float]]:
        feature = self.feature
        if (code := self._codes.get(value, self._codes.get(name_of(value)))) is not None:
            return [(code, 1.0)]
        if not (feature.bins and isinstance(value, Real)):
            raise InputError(f"{value!r} is not a value of {feature.name}; {choices('', feature.values)}")
        code = int(feature.bin_of(float(value)))
        if self._points is None:
            return [(code, 1.0)]
        below, part = divmod(
            round(float(np.interp(float(value), self._points, range(len(self._points)))), 12), 1
        )
        return [(int(below), 1 - part), (int(below) + 1, part)] if part else [(int(below), 1.0)]

    def table(self) -> csr_array:
        return _table(self.rows, len(self.feature.values))


def weighted(outcome: object, what: str) -> list[tuple[object, float]]:
    """The possible ones of some (outcome, chance) pairs, whose chances are a distribution."""
    given = outcome.items() if isinstance(outcome, Mapping) else outcome
    try:
        pairs = [(one, float(chance)) for one, chance in given] if isinstance(given, Iterable) else []
    except (TypeError, ValueError):
        pairs = []
    if not pairs:
        raise InputError(f"{what} got {str(outcome)[:80]}; give pairs of an outcome and its probability")
    if problem := row_problem([chance for _, chance in pairs]):
        raise InputError(f"the probabilities of {what} {problem}")
    total = sum(chance for _, chance in pairs)
    return [(one, chance / total) for one, chance in pairs if chance]


def joint_table(features: Sequence[OutcomeRows], distinct: Sequence[Branches]) -> csr_array:
    """A row over whole states for each set of alternatives."""
    entries = sum(
        math.prod(len(one.rows[number]) for one, number in zip(features, numbers, strict=True))
        for branches in distinct
        for numbers, _ in branches
    )
    if entries > MAX_JOINT:
        raise InputError(
            f"the alternatives multiply out to {entries:,} outcomes, and the limit is {MAX_JOINT:,}; "
            "return one dict, in which features are independent, or drop unlikely outcomes"
        )
    width = math.prod(len(one.feature.values) for one in features)
    return _table((_joint_row(features, branches) for branches in distinct), width)


def _joint_row(features: Sequence[OutcomeRows], branches: Branches) -> Row:
    row: Row = {}
    for numbers, weight in branches:
        states = [(0, weight)]
        for one, number in zip(features, numbers, strict=True):
            size, own = len(one.feature.values), one.rows[number].items()
            states = [
                (state * size + code, so_far * chance) for state, so_far in states for code, chance in own
            ]
        for state, chance in states:
            row[state] = row.get(state, 0.0) + chance
    return row


def middles(bins: Sequence[float]) -> list[float]:
    """An endless bin counts as being as wide as its neighbour, or 1 wide if that is endless too."""
    edges = [edge for edge in bins if math.isfinite(edge)] or [0.0]
    widths = [high - low for low, high in pairwise(edges)] or [1.0]
    closed = [edges[0] - widths[0] if bins[0] == -math.inf else bins[0], *bins[1:-1]]
    closed.append(edges[-1] + widths[-1] if bins[-1] == math.inf else bins[-1])
    return [(low + high) / 2 for low, high in pairwise(closed)]


def _points(feature: Feature, held: Sequence[object]) -> list[float]:
    """Where each value lies: at the number that stands for it, if those are all in their own bins."""
    own = [float(one) if isinstance(one, Real) else math.nan for one in held]
    inside = all(low <= one <= high for one, (low, high) in zip(own, pairwise(feature.bins), strict=True))
    return own if inside else middles(feature.bins)


def _table(rows: Iterable[Row], width: int) -> csr_array:
    chances, columns, first = array("d"), array("i"), array("i", [0])
    for row in rows:
        chances.extend(row.values())
        columns.extend(row)
        first.append(len(columns))
    return csr_array(tuple(map(np.asarray, (chances, columns, first))), shape=(len(first) - 1, width))
