"""The few facts that a sentence about one holder names."""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags
from sip_ros.explain.vehicle.stance import UNTOLD, Cases

_FAIR = 1 / 3  # of the likeliest release: fewer facts are not preferred if they are less likely than this


class Named(NamedTuple):
    """Some values of a holder's features."""

    values: list[tuple[int, int, float]]  # a player, its value, and the chance of that
    chance: float  # of all together
    action: int  # the policy's, if it were told them


def fewest_releasing(cases: Cases, releases: Flags) -> Named:
    """The likeliest of the smallest cases that release the holder. There must be one with some chance."""
    chances = cases.chance * releases
    sizes = (cases.values != UNTOLD).sum(axis=1)
    case = int(np.where(chances >= _FAIR * chances.max(), chances - 2 * sizes, -np.inf).argmax())
    return _named(cases, case, cases.values[case].tolist())


def fewest_believed(cases: Cases, releases: Flags) -> Named:
    """In the likeliest state that holds it, the fewest values that would have to be otherwise; the firmest in a tie."""
    whole = cases.subset == len(cases.game.subsets) - 1
    case = int(np.where(whole & ~releases, cases.chance, -1.0).argmax())
    believed = cases.values[case]
    changes = cases.values[whole & releases] != believed
    if not len(changes):
        return _named(cases, case, believed.tolist())
    firmness = (cases.chance[whole] @ (cases.values[whole] == believed)) ** changes
    changed = changes[(firmness.prod(axis=1) - 2 * changes.sum(axis=1)).argmax()]
    return _named(cases, case, np.where(changed, believed, UNTOLD).tolist())


def _named(cases: Cases, case: int, values: list[int]) -> Named:
    whole = slice(cases.subset.searchsorted(cases.subset[-1]), None)
    chances = (cases.chance[whole] @ (cases.values[whole] == values)).tolist()
    told = [named for named in zip(range(len(values)), values, chances, strict=True) if named[1] != UNTOLD]
    return Named(told, float(cases.chance[case]), int(cases.action[case]))
