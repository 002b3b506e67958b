"""Which calls to make.

A share is a mean gain from *splitting* some particles by the feature: those that agree on the features revealed
before it. A planner's values are noisy, and the best of noisy values looks like a gain. So each split is made
twice, once by the feature and once at random into parts of the same sizes, and only the difference counts.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Ints

LEAST_DRAWS = 2  # of a stratum, to measure its noise
_MOST_LISTED = 6  # features for which the splits may all be listed


class Stratum(NamedTuple):
    """Splits that are alike, and their weight in the feature's share."""

    feature: int
    weight: float
    members: (
        Ints | None
    )  # the particles; None for those left after some of the other features, drawn at random
    calls: int  # for one draw, at most
    is_first: bool = False  # no feature is revealed before


def strata_for(codes: Ints, budget: int) -> list[Stratum]:
    """Every split, if the budget allows. `codes` is (features, particles)."""
    count, everyone = len(codes), np.arange(codes.shape[1])
    first = [Stratum(k, 1 / count, everyone, _calls(row), True) for k, row in enumerate(codes)]
    first = [stratum for stratum in first if stratum.calls]
    if count <= _MOST_LISTED and (later := _listed(codes, budget - least_calls(first))) is not None:
        return first + later
    return first + [Stratum(one.feature, 1 - 1 / count, None, one.calls) for one in first if count > 1]


def least_calls(strata: list[Stratum]) -> int:
    return LEAST_DRAWS * sum(stratum.calls for stratum in strata)


def draws_for(strata: list[Stratum], budget: int) -> list[int]:
    """The fewest for each, and the rest of the budget by weight."""
    spare = max(budget - least_calls(strata), 0) / (sum(one.weight * one.calls for one in strata) or 1)
    return [LEAST_DRAWS + int(spare * stratum.weight) for stratum in strata]


def draw(stratum: Stratum, codes: Ints, rng: np.random.Generator) -> list[Ints]:
    """The parts of one split by the feature, in the order of its values, then those of one at random."""
    members = stratum.members
    if members is None:
        others = rng.permutation(np.delete(codes, stratum.feature, axis=0))[: rng.integers(1, len(codes))]
        members = np.flatnonzero((others == others[:, rng.integers(codes.shape[1]), None]).all(axis=0))
    parts = _parts(members, codes[stratum.feature, members])
    if len(parts) == 1:
        return []
    shuffled = np.split(rng.permutation(members), np.cumsum([len(part) for part in parts[:-1]]))
    return parts + [np.sort(part) for part in shuffled]


def _listed(codes: Ints, budget: int) -> list[Stratum] | None:
    count, everyone, strata = len(codes), np.arange(codes.shape[1]), []
    for size in range(1, count):
        for before in combinations(range(count), size):
            cells = np.ravel_multi_index(tuple(codes[list(before)]), (codes.max() + 1,) * size)
            for members in _parts(everyone, cells):
                weight = len(members) / len(everyone) / (count * math.comb(count - 1, size))
                found = [Stratum(k, weight, members, _calls(row[members])) for k, row in enumerate(codes)]
                strata += [stratum for stratum in found if stratum.calls]
                if (budget := budget - least_calls(found)) < 0:
                    return None
    return strata


def _parts(members: Ints, codes: Ints) -> list[Ints]:
    order = np.argsort(codes, kind="stable")
    return np.split(members[order], np.flatnonzero(np.diff(codes[order])) + 1)


def _calls(codes: Ints) -> int:
    values = int(np.count_nonzero(np.bincount(codes)))
    return 2 * values if values > 1 else 0
