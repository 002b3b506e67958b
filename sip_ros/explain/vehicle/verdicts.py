"""From all the instances at each of some moments to the vehicle's action and its holders."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress, groupby
from operator import getitem
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.explain.influence.what_if import LEAST_CHANCE
from sip_ros.explain.vehicle import demands
from sip_ros.explain.vehicle.demands import Actor, Demands
from sip_ros.jit import inlined, inner, kernel

ACTS, HOLDS, OVERRULED = 1, 2, 4  # an instance's roles, added up
_ROUNDING = 1e-6  # of float32 chances: a belief of exactly 15% is doubt
_NO_CAUTION = (
    -1e300
)  # of a vehicle whose action has none. It is above the bar of an action that always releases
_NO_TABLE = np.zeros((0, 0))


class _Judged(NamedTuple):
    """A place for each instance at each moment."""

    parts: Sequence[Demands | None]
    places: Ints  # its part, its row and its roles
    chances: Floats  # p(all), of a holder


class Verdict(NamedTuple):
    """Of one moment."""

    judged: _Judged = _Judged((), np.zeros((0, 3), np.int64), np.zeros(0))
    holders: tuple[str, ...] = ()
    caution: float = _NO_CAUTION
    first: int = 0  # of its places
    after: int = 0
    leading: int = -1  # the place of the instance whose action is the vehicle's
    is_held: bool = False  # its action is more cautious than every instance's ordinary one
    is_bound: bool = False  # an instance that acts is binding
    is_doubt: bool = False  # knowing would have a fair chance of releasing every holder
    roles: int = 0  # that any instance has

    @property
    def leader(self) -> Actor | None:
        return self._among(self.leading, self.leading + 1, ACTS)[0] if self.leading >= 0 else None

    @property
    def holds(self) -> Flags:
        """For each of its instances, whether that is a holder."""
        return self.judged.places[self.first : self.after, 2] & HOLDS > 0

    def actors(self, role: int = ACTS) -> list[Actor]:
        return self._among(self.first, self.after, role) if role & self.roles else []

    def _among(self, first: int, after: int, role: int) -> list[Actor]:
        parts, places, chances = self.judged
        return [
            tuple.__new__(Actor, (own.instances[row], own, row, chance))
            for part, row, roles, chance in zip(
                *places[first:after].T.tolist(), chances[first:after].tolist(), strict=True
            )
            if roles & role and (own := parts[part])
        ]


def holding(moments: Iterable[Verdict]) -> dict[tuple[str, Demands], list[int]]:
    """The rows at which each instance was a holder."""
    found = defaultdict(list)
    for _, run in groupby(moments, lambda each: id(each.judged)):
        own = list(run)
        parts, places, _ = own[0].judged
        places = np.concatenate([places[each.first : each.after] for each in own])
        for number, row in zip(*places[places[:, 2] & HOLDS > 0, :2].T.tolist(), strict=True):
            if part := parts[number]:
                found[part.instances[row], part].append(row)
    return found


def verdicts(parts: Sequence[Demands | None], numbers: Ints, rows: Ints, ends: Ints) -> list[Verdict]:
    """An instance is a row of a numbered part, which is None if it is unexplained. A moment has those up to its end."""
    tables, shapes = [_NO_TABLE], np.zeros((len(parts), 2), np.int64)
    instances: list[Sequence[str]] = [()] * len(parts)
    for number, part in compress(enumerate(parts), parts):
        assert part is not None
        tables.append(part.table)
        shapes[number], instances[number] = part.table.shape, part.instances
    places, chances, moments, cautions, held = _judge(
        np.concatenate(tables, axis=None), shapes, numbers, rows, ends
    )
    names = list(map(getitem, map(instances.__getitem__, held[0].tolist()), held[1].tolist()))
    judged = _Judged(parts, places, chances)
    return [
        tuple.__new__(Verdict, (judged, tuple(names[start:stop]), caution, *rest))
        for (start, stop, *rest), caution in zip(moments.tolist(), cautions.tolist(), strict=True)
    ]


@inner
def _lead(table: Floats, starts: Ints, is_bound: bool) -> tuple[int, float]:
    """The most cautious, of the binding ones if any binds. Of actions that are one, the most cautious name leads."""
    leader, most = -1, -np.inf
    for k in range(len(starts)):
        if starts[k] >= 0 and (table[starts[k] + demands.BINDING] or not is_bound):
            caution, rank = table[starts[k] + demands.NAMED_CAUTION], table[starts[k] + demands.RANK]
            if (
                leader < 0
                or caution > most
                or (caution == most and rank > table[starts[leader] + demands.RANK])
            ):
                leader, most = k, caution if caution > most else most
    return leader, most


@inlined
def _release(row: Floats, caution: float) -> float:
    chance, actions = 0.0, (len(row) - demands.BARS) // 2
    for bar in range(demands.BARS, demands.BARS + actions):
        chance += row[bar + actions] * (row[bar] < caution)
    return chance


@kernel
def _judge(
    table: Floats, shapes: Ints, numbers: Ints, rows: Ints, ends: Ints
) -> tuple[Ints, Floats, Ints, Floats, Ints]:
    """`table` has the parts' tables end to end. With the places and their chances, return for each moment the bounds of
    its holders, the whole numbers of its `Verdict`, and its caution; and the parts and rows of all the holders.
    """
    offsets, starts = np.empty(len(shapes), np.int64), np.empty(len(rows), np.int64)
    places, chances = np.empty((len(rows), 3), np.int64), np.empty(len(rows))
    moments, cautions = np.empty((len(ends), 9), np.int64), np.empty(len(ends))
    held, holders, first, size = np.empty((2, len(rows)), np.int64), 0, 0, 0
    for part in range(len(shapes)):
        offsets[part], size = size, size + shapes[part, 0] * shapes[part, 1]
    for moment in range(len(ends)):
        after, before, is_bound, ordinary = ends[moment], holders, False, -np.inf
        for k in range(first, after):
            start = offsets[numbers[k]] + rows[k] * shapes[numbers[k], 1]
            acts = shapes[numbers[k], 1] > 0 and table[start + demands.ACTS] != 0
            starts[k], places[k, 0], places[k, 1], places[k, 2] = (
                start if acts else -1,
                numbers[k],
                rows[k],
                acts,
            )
            is_bound |= acts and table[start + demands.BINDING] != 0
            if acts and table[start + demands.ORDINARY] > ordinary:
                ordinary = table[start + demands.ORDINARY]
        leader, caution = _lead(table, starts[first:after], is_bound)
        leader += first * (leader >= 0)
        is_held, is_doubt, cautions[moment] = caution > ordinary, True, max(caution, _NO_CAUTION)
        for is_ranked in (True, False):
            for k in range(first, after):
                row = table[starts[k] : starts[k] + shapes[numbers[k], 1]]
                if starts[k] < 0 or np.isnan(row[demands.ORDINARY]) == is_ranked:
                    continue
                if is_ranked:
                    holds = is_held and row[demands.ASKED_CAUTION] >= caution
                    places[k, 2] += OVERRULED * (row[demands.ASKED_CAUTION] > caution > -np.inf)
                else:  # a hold is then its hesitation, or its asking for the vehicle's action
                    holds = row[demands.HESITATES] != 0 and (row[demands.BINDING] != 0 or not is_bound)
                    if is_held and row[demands.ASKED] == row[demands.NAMED]:
                        holds |= row[demands.NAME] == table[starts[leader] + demands.NAME]
                    leader = k if holds and not is_held and holders == before else leader
                if holds:
                    chances[k], held[0, holders], held[1, holders] = (
                        _release(row, cautions[moment]),
                        numbers[k],
                        rows[k],
                    )
                    is_doubt &= chances[k] >= LEAST_CHANCE - _ROUNDING
                    places[k, 2] += HOLDS
                    holders += 1
        own = moments[moment]
        own[0], own[1], own[2], own[3], own[4] = before, holders, first, after, leader
        own[5], own[6], own[7], own[8] = is_held, is_bound, is_doubt, 0
        for k in range(first, after):
            own[8] |= places[k, 2]
        first = after
    return places, chances, moments, cautions, held[:, :holders]
