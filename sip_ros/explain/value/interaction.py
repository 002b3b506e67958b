"""Features that matter only together, by the Shapley interaction index (Grabisch and Roubens, 1999).

I(T) is the mean of what the features of T add beyond their parts, over the orders in which they arrive as one.
For one feature that is its Shapley share. Under `only_if`, a group has no feature that needs another of its own,
and its worth is what it adds to all that it needs.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Array, Floats
from sip_ros.explain.result import Explanation
from sip_ros.model import wording
from sip_ros.model.factored import Feature
from sip_ros.tables.game import Game, Subset

MUCH_MORE = 2.0  # times the most that the group is worth in two parts
OF_TOTAL = 0.25  # the least part of the total for which a group is mentioned


class Interactions(NamedTuple):
    indices: dict[str, float]  # per subset of two or more features; empty where subsets are sampled
    together: tuple[str, ...]  # the features that matter only together, if any
    sentence: str


def interactions(game: Game, features: Sequence[Feature], explanation: Explanation) -> Interactions:
    if game.orders or not _groups(game):
        return Interactions({}, (), "")
    values, groups = [0.0, *explanation.subsets.tolist()], _groups(game)
    indices = (_index_matrix(game) @ values).tolist()
    by_name = {
        "+".join(features[k].name for k in group): index for group, index in zip(groups, indices, strict=True)
    }
    value_of = dict(zip(map(frozenset, game.subsets), values, strict=True))
    error, bright = float(explanation.error), explanation.opacity.tolist()
    for (subset, whole), index in zip(groups.items(), indices, strict=True):
        if index <= error or not all(bright[k] for k in subset):
            continue
        before = value_of[given := whole.difference(subset)]
        worth = value_of[whole] - before
        parts = max(value_of[given | {k}] + value_of[whole - {k}] for k in subset) - 2 * before
        if worth >= OF_TOTAL * values[-1] and worth > MUCH_MORE * parts + error:
            *first, last = (wording.label(features[k]) for k in subset)
            listed = f"{', '.join(first)} and {last}"
            sentence = (
                f"{listed[0].upper()}{listed[1:]} matter only together: knowing "
                f"{'both' if len(subset) == 2 else 'all of them'} is worth {worth:.3g}, against "
                f"{round(max(parts, 0), 2 - math.floor(math.log10(worth))):g} apart (interaction {index:+.3g})."
            )
            return Interactions(by_name, tuple(features[k].name for k in subset), sentence)
    return Interactions(by_name, (), "")


@lru_cache(maxsize=16)
def _groups(game: Game) -> dict[Subset, frozenset[int]]:
    """Each group of two or more features, and the allowed subset that it makes with all that it needs."""
    wholes = itertools.compress(game.subsets, game.allowed)
    groups = {tuple(sorted(set(whole) - game.needed_by(whole))): frozenset(whole) for whole in wholes}
    return {group: whole for group, whole in groups.items() if len(group) > 1}


@lru_cache(maxsize=16)
def _index_matrix(game: Game) -> Floats:
    """(groups, subsets). A subset's weight is that of the orders in which its other features precede the group."""
    groups, subsets = (
        np.array([sum(1 << k for k in one) for one in each], np.uint64)
        for each in (_groups(game), game.subsets)
    )
    order = np.argsort(subsets)

    def orders(counts: Mapping[Subset, int], masks: Array) -> Floats:
        at = order[subsets.searchsorted(masks, sorter=order)]
        return np.where(subsets[at] == masks, np.array([float(counts[one]) for one in game.subsets])[at], 0.0)

    group, (before, after) = groups[:, None], game.orderings
    weights = orders(before, subsets & ~group) * orders(after, subsets | group)
    missing = sum((group & ~subsets) >> np.uint64(k) & np.uint64(1) for k in range(game.features))
    return np.asarray(
        weights * np.where(missing % 2, -1, 1) / (weights * (missing == 0)).sum(axis=1, keepdims=True)
    )
