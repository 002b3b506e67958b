"""Features that matter only together, by the Shapley interaction index (Grabisch and Roubens, 1999).

With m the Möbius transform of the subsets' values, I(S) = Σ_{T ⊇ S} m(T) / (|T| − |S| + 1). For one feature
that is its Shapley share.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.explain.result import Explanation
from sip_ros.model import wording
from sip_ros.model.factored import Feature
from sip_ros.tables.game import Game

MUCH_MORE = 2.0  # times the most that the group is worth in two parts
OF_TOTAL = 0.25  # the least part of the total for which a group is mentioned


class Interactions(NamedTuple):
    indices: dict[str, float]  # per subset of two or more features; empty where subsets are sampled
    together: tuple[str, ...]  # the features that matter only together, if any
    sentence: str


def interactions(game: Game, features: Sequence[Feature], explanation: Explanation) -> Interactions:
    if game.orders or game.features < 2:
        return Interactions({}, (), "")
    values = [0.0, *explanation.subsets.tolist()]
    indices = (_index_matrix(game) @ values).tolist()
    names = game.names([feature.name for feature in features])
    by_name = dict(zip(names[game.features :], indices[1 + game.features :], strict=True))
    worth = dict(zip(game.subsets, values, strict=True))
    error, bright = float(explanation.error), explanation.opacity.tolist()
    for subset, index in list(zip(game.subsets, indices, strict=True))[1 + game.features :]:
        if index <= error or worth[subset] < OF_TOTAL * values[-1] or not all(bright[k] for k in subset):
            continue
        parts = max(worth[(k,)] + worth[tuple(other for other in subset if other != k)] for k in subset)
        if worth[subset] > MUCH_MORE * parts + error:
            *first, last = (wording.label(features[k]) for k in subset)
            listed = f"{', '.join(first)} and {last}"
            sentence = (
                f"{listed[0].upper()}{listed[1:]} matter only together: knowing "
                f"{'both' if len(subset) == 2 else 'all of them'} is worth {worth[subset]:.3g}, against "
                f"{round(max(parts, 0), 2 - math.floor(math.log10(worth[subset]))):g} apart (interaction {index:+.3g})."
            )
            return Interactions(by_name, tuple(features[k].name for k in subset), sentence)
    return Interactions(by_name, (), "")


@lru_cache(maxsize=16)
def _index_matrix(game: Game) -> Floats:
    masks = np.array([sum(1 << feature for feature in subset) for subset in game.subsets])
    sizes = np.array([len(subset) for subset in game.subsets])
    within = masks[:, None] & masks == masks[:, None]  # [S, T]: S ⊆ T
    extra = np.abs(sizes - sizes[:, None])
    return np.asarray((within / (extra + 1)) @ (within * (-1.0) ** extra).T)
