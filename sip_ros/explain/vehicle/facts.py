"""From one holder's cases to its chances of release, and to the few facts that a sentence names."""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices
from sip_ros.explain.vehicle.stance import UNTOLD, Cases
from sip_ros.jit import kernel

_FAIR = 1 / 3  # of the likeliest release: fewer facts are not preferred if they are less likely than this


class Named(NamedTuple):
    """Some values of a holder's features."""

    values: list[tuple[int, int, float]]  # a player, its value, and the chance of that
    chance: float  # of all together
    action: int  # the policy's, if it were told them


def releasing(cases: Cases, releases: Flags) -> tuple[Floats, Named]:
    """p(G) at each subset, and the likeliest of the smallest cases that release it. `releases` is per action."""
    chances, each = np.zeros(len(cases.game.subsets)), np.zeros(len(cases.features))
    counted = releases.take(cases.action) & cases.game.allowed.take(cases.subset)
    case = _releasing(cases.subset, cases.values, cases.chance, counted, chances, each)
    return chances, _named(cases, case, cases.values[case].tolist(), each)


def fewest_believed(cases: Cases, releases: Flags) -> Named:
    """In the likeliest state that holds it, the fewest values that would have to be otherwise; the firmest in a tie."""
    whole, released = cases.subset == len(cases.game.subsets) - 1, releases[cases.action]
    case = int(np.where(whole & ~released, cases.chance, -1.0).argmax())
    believed = cases.values[case]
    each = cases.chance[whole] @ (cases.values[whole] == believed)
    named, others = believed != UNTOLD, cases.values[whole & released]
    changes = (others != believed) & (others != UNTOLD) & named
    if len(changes := changes[changes.any(axis=1)]):
        named = changes[((each**changes).prod(axis=1) - 2 * changes.sum(axis=1)).argmax()]
    return _named(cases, case, np.where(named, believed, UNTOLD).tolist(), each)


def warm() -> None:
    """Compile, so that the first hold does not wait for it."""
    one = np.zeros(1, np.int32)
    _releasing(one, one.reshape(1, 1), np.zeros(1), np.zeros(1, np.bool_), np.zeros(1), np.zeros(1))


def _named(cases: Cases, case: int, values: list[int], each: Floats) -> Named:
    told = [
        named for named in zip(range(len(values)), values, each.tolist(), strict=True) if named[1] != UNTOLD
    ]
    return Named(told, cases.chance.item(case), cases.action.item(case))


@kernel
def _releasing(
    subset: Indices,
    values: Indices,
    chance: Floats,
    releases: Flags,
    chances: Floats,
    each: Floats,
) -> int:
    """Return the case, and write the chance of `each` of its values. With nothing told, it stays held."""
    likeliest = 0.0
    for case in range(len(subset)):
        if subset[case] and releases[case]:
            chances[subset[case]] += chance[case]
            likeliest = max(likeliest, chance[case])
    best, score = 0, -np.inf
    for case in range(len(subset)):
        if subset[case] and releases[case] and chance[case] >= _FAIR * likeliest:
            own = chance[case]
            for value in values[case]:
                own -= 2 * (value != UNTOLD)
            if own > score:
                best, score = case, own
    for case in range(len(subset)):
        for player in range(len(each) if subset[case] == len(chances) - 1 else 0):
            each[player] += chance[case] * (values[case, player] == values[best, player])
    return best
