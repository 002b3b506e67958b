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


class _Group(NamedTuple):
    """Places among the subsets."""

    needed: int  # all that it needs
    whole: int  # that and itself
    halves: list[tuple[int, int]]  # for each feature: what is needed with that one, and with the others


def interactions(game: Game, features: Sequence[Feature], explanation: Explanation) -> Interactions:
    if not (groups := _groups(game)):
        return Interactions({}, (), "")
    indices = (_index_matrix(game)[:, 1:] @ explanation.subsets).tolist()
    names = ["+".join(features[k].name for k in group) for group in groups]
    return Interactions(dict(zip(names, indices, strict=True)), *together(game, features, explanation))


def together(
    game: Game, features: Sequence[Feature], explanation: Explanation
) -> tuple[tuple[str, ...], str]:
    """The features that matter only together, if any, and the sentence."""
    lit = {k for k, opacity in enumerate(explanation.opacity.tolist()) if opacity}
    if len(lit) < 2:
        return (), ""
    values, error = [0.0, *explanation.subsets.tolist()], float(explanation.error)
    for at, (group, (needed, whole, halves)) in enumerate(_groups(game).items()):
        worth = values[whole] - values[needed]
        if worth < OF_TOTAL * values[-1] or not lit.issuperset(group):
            continue
        parts = max([values[one] + values[others] for one, others in halves]) - 2 * values[needed]
        if worth > max(MUCH_MORE * parts + error, 0) and (index := _index_matrix(game)[at] @ values) > error:
            labels = wording.listed([wording.label(features[k]) for k in group])
            return tuple(features[k].name for k in group), (
                f"{wording.capitalised(labels)} matter only together: knowing "
                f"{'both' if len(group) == 2 else 'all of them'} is worth {worth:.3g}, against "
                f"{round(max(parts, 0), 2 - math.floor(math.log10(worth))):g} apart (interaction {index:+.3g})."
            )
    return (), ""


@lru_cache(maxsize=16)
def _groups(game: Game) -> dict[Subset, _Group]:
    """Those of two or more features, each from an allowed subset; none where subsets are sampled."""
    place, groups = {frozenset(subset): at for at, subset in enumerate(game.subsets)}, {}
    for subset in () if game.orders else itertools.compress(game.subsets, game.allowed):
        whole, needed = frozenset(subset), frozenset(game.needed_by(subset))
        if len(own := tuple(sorted(whole - needed))) > 1:
            halves = [(place[needed | {k}], place[whole - {k}]) for k in own]
            groups[own] = _Group(place[needed], place[whole], halves)
    return groups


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
