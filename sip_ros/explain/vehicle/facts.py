"""From one holder's cases to the few facts that a sentence names."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices
from sip_ros.explain.vehicle.stance import UNTOLD, Cases
from sip_ros.jit import inner, lean

_FAIR = 1 / 3  # of the likeliest release: fewer facts are not preferred if they are less likely than this
_UNNAMED = -1.0

_Chooser = Callable[[Indices, Indices, Floats, Flags, Floats], int]
"""Given which cases release it, returns one, and writes the chance of each of its values that is to be named."""


class Named(NamedTuple):
    """Some values of a holder's features."""

    values: list[tuple[int, int, float]]  # a player, its value, and the chance of that
    chance: float  # of all together
    action: int  # the policy's, if it were told them


def fewest_releasing(cases: Cases, releases: Flags) -> Named:
    """The likeliest of the smallest cases that release it."""
    counted = releases.take(cases.action) & cases.game.allowed.take(cases.subset)
    return _named(cases, _releasing, counted)


def fewest_believed(cases: Cases, releases: Flags) -> Named:
    """In the likeliest state that holds it, the fewest values that would have to be otherwise; the firmest in a tie."""
    return _named(cases, _believed, releases.take(cases.action))


def _named(cases: Cases, choose: _Chooser, releases: Flags) -> Named:
    each = np.empty(len(cases.features))
    case = choose(cases.subset, cases.values, cases.chance, releases, each)
    told = [(k, cases.values.item(case, k), chance) for k, chance in enumerate(each.tolist()) if chance >= 0]
    return Named(told, cases.chance.item(case), cases.action.item(case))


@inner
def _marginals(subset: Indices, values: Indices, chance: Floats, of: int, each: Floats) -> None:
    for player in range(len(each)):
        each[player] = 0.0
        for case in range(len(subset)):
            if subset[case] == subset[-1] and values[case, player] == values[of, player]:
                each[player] += chance[case]
        if values[of, player] == UNTOLD:
            each[player] = _UNNAMED


@lean
def _releasing(subset: Indices, values: Indices, chance: Floats, releases: Flags, each: Floats) -> int:
    likeliest = 0.0
    for case in range(len(subset)):
        if subset[case] and releases[case]:
            likeliest = max(likeliest, chance[case])
    best, score = 0, -np.inf
    for case in range(len(subset)):
        if subset[case] and releases[case] and chance[case] >= _FAIR * likeliest:
            own = chance[case]
            for player in range(len(each)):
                own -= 2 * (values[case, player] != UNTOLD)
            if own > score:
                best, score = case, own
    _marginals(subset, values, chance, best, each)
    return best


@lean
def _believed(subset: Indices, values: Indices, chance: Floats, releases: Flags, each: Floats) -> int:
    held, most = 0, -1.0
    for case in range(len(subset)):
        if subset[case] == subset[-1] and not releases[case] and chance[case] > most:
            held, most = case, chance[case]
    _marginals(subset, values, chance, held, each)
    nearest, score = -1, -np.inf
    for case in range(len(subset)):
        if subset[case] == subset[-1] and releases[case]:
            firmness, changes = 1.0, 0
            for player in range(len(each)):
                if each[player] >= 0 and UNTOLD != values[case, player] != values[held, player]:
                    firmness, changes = firmness * each[player], changes + 1
            if changes and firmness - 2 * changes > score:
                nearest, score = case, firmness - 2 * changes
    for player in range(len(each) if nearest >= 0 else 0):
        if not UNTOLD != values[nearest, player] != values[held, player]:
            each[player] = _UNNAMED
    return held
