"""The subsets of the hidden features that are valued, and how their values become Shapley shares (eq. 1).

An *edge* adds one feature to a subset. A share is a weighted mean of the gains along the feature's edges: all
of them while the features are few, and otherwise those of sampled orders of the features.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sip_ros.arrays import Floats, Indices

MAX_EXACT = 10
MAX_FEATURES = 64
ORDERS = 32
SMALLER, LARGER, FEATURE = range(3)
SUBSET, DEPTH = range(2)

Subset = tuple[int, ...]


@dataclass(frozen=True)
class Game:
    features: int
    orders: tuple[Subset, ...] = ()  # sampled; none when every subset is valued

    @cached_property
    def subsets(self) -> tuple[Subset, ...]:
        """By size: the empty one, then each feature alone, and the whole last."""
        found: set[Subset] = {(), *((feature,) for feature in range(self.features))}
        found.update(tuple(sorted((*subset, feature))) for subset, feature in self._weights)
        return tuple(sorted(found, key=lambda subset: (len(subset), subset)))

    def names(self, features: Sequence[str]) -> tuple[str, ...]:
        """Of the non-empty subsets, such as "near+far"."""
        return tuple("+".join(features[feature] for feature in subset) for subset in self.subsets[1:])

    @cached_property
    def edges(self) -> tuple[Indices, Floats]:
        """(SMALLER, LARGER, FEATURE) in order of LARGER, and each one's weight.

        A subset that is valued but on no sampled order still bounds those above it, by an edge of no weight.
        """
        number = {subset: k for k, subset in enumerate(self.subsets)}
        edges = []
        for larger, subset in enumerate(self.subsets):
            for feature in subset:
                smaller = tuple(other for other in subset if other != feature)
                if smaller in number:
                    edges.append((number[smaller], larger, feature))
        weights = [self._weights.get((self.subsets[smaller], feature), 0.0) for smaller, _, feature in edges]
        return np.array(edges, np.int32).reshape(-1, 3), np.array(weights, np.float64)

    @cached_property
    def descent(self) -> Indices:
        """(SUBSET, DEPTH), from the whole down. Each lies within the last one before it that is a step less deep."""
        whole = len(self.subsets) - 1
        above = dict.fromkeys(range(whole), whole) | dict(self.edges[0][:, [SMALLER, LARGER]].tolist())
        below = defaultdict(list)
        for smaller, larger in above.items():
            below[larger].append(smaller)
        order, waiting = [], [(whole, 0)]
        while waiting:
            subset, depth = waiting.pop()
            order.append((subset, depth))
            waiting += [(smaller, depth + 1) for smaller in below[subset]]
        return np.array(order, np.int32)

    @cached_property
    def shapley(self) -> Floats:
        """The matrix that takes the subsets' values, on the left, to the features' shares."""
        edges, weights = self.edges
        matrix = np.zeros((len(self.subsets), self.features))
        np.add.at(matrix, (edges[:, LARGER], edges[:, FEATURE]), weights)
        np.add.at(matrix, (edges[:, SMALLER], edges[:, FEATURE]), -weights)
        return matrix

    @cached_property
    def _weights(self) -> dict[tuple[Subset, int], float]:
        if self.orders:
            seen = Counter(
                (tuple(sorted(order[:k])), order[k]) for order in self.orders for k in range(len(order))
            )
            return {edge: count / len(self.orders) for edge, count in seen.items()}
        everyone = range(self.features)
        return {
            (subset, feature): 1 / (self.features * math.comb(self.features - 1, size))
            for size in everyone
            for subset in itertools.combinations(everyone, size)
            for feature in everyone
            if feature not in subset
        }


def subset_count(features: int) -> int:
    """How many subsets are valued, at most."""
    return 1 << features if features <= MAX_EXACT else ORDERS * (features - 2) + features + 2


def game_for(features: int, rng: np.random.Generator) -> Game:
    if features <= MAX_EXACT:
        return Game(features)
    orders = [tuple(rng.permutation(features).tolist()) for _ in range(ORDERS // 2)]
    # An order and its reverse err in opposite directions.
    return Game(features, (*orders, *(order[::-1] for order in orders)))
