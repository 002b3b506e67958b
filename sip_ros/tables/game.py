"""The subsets of the hidden features that are valued, and how their values become Shapley shares (eq. 1).

An *edge* adds one feature to a subset. A share is a weighted mean of the gains along the feature's edges: all
of them while the features are few, and otherwise those of sampled orders of the features.

A feature may *need* others. Only the orders in which it comes after them then count (asymmetric Shapley values,
Frye et al., 2020), and only the subsets that begin such an order are *allowed*.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices

MAX_EXACT = 10
MAX_FEATURES = 64
ORDERS = 32
SMALLER, LARGER, FEATURE = range(3)
SUBSET, DEPTH = range(2)

Subset = tuple[int, ...]


@dataclass(frozen=True)
class Game:
    features: int
    orders: tuple[Subset, ...] = ()  # sampled; none when every allowed subset is valued
    needs: tuple[Subset, ...] = ()  # per feature; none when all orders are allowed

    @cached_property
    def subsets(self) -> tuple[Subset, ...]:
        """By size: the empty one, then each feature alone, allowed or not, and the whole last."""
        found: set[Subset] = {(), *((feature,) for feature in range(self.features))}
        found.update(tuple(sorted((*subset, feature))) for subset, feature in self._weights)
        return tuple(sorted(found, key=lambda subset: (len(subset), subset)))

    @cached_property
    def allowed(self) -> Flags:
        """Per subset: whether it has all that its features need."""
        return np.array([set(subset) >= self.needed_by(subset) for subset in self.subsets])

    def needed_by(self, subset: Subset) -> set[int]:
        return {other for feature in subset for other in self.needs[feature]} if self.needs else set()

    def names(self, features: Sequence[str]) -> tuple[str, ...]:
        """Of the non-empty subsets, such as "near+far"."""
        return tuple("+".join(features[feature] for feature in subset) for subset in self.subsets[1:])

    @cached_property
    def edges(self) -> tuple[Indices, Floats]:
        """(SMALLER, LARGER, FEATURE) in order of LARGER, and each one's weight.

        A subset that is valued but on no order still bounds those above it, by an edge of no weight.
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
        before, after = self.orderings
        return {
            (subset, feature): before[subset] * after[larger] / after[()]
            for subset, feature, larger in self._steps
        }

    @cached_property
    def orderings(self) -> tuple[Counter[Subset], Counter[Subset]]:
        """Per allowed subset: the allowed orders of its own features, and those of the others after it."""
        before, after = Counter[Subset]([()]), Counter([tuple(range(self.features))])
        for subset, _, larger in self._steps:
            before[larger] += before[subset]
        for subset, _, larger in reversed(self._steps):
            after[subset] += after[larger]
        return before, after

    @property
    def is_small(self) -> bool:
        """Whether the allowed subsets are no more than those of `MAX_EXACT` features."""
        return self.features <= MAX_EXACT or (bool(self.needs) and len(self._steps[-1][2]) == self.features)

    @cached_property
    def _steps(self) -> list[tuple[Subset, int, Subset]]:
        """Each allowed subset, a feature that may come next, and the two together; by size, until they are too many."""
        steps, found, known = [], list[Subset]([()]), set()
        for subset in found:
            for feature in range(self.features):
                if feature not in subset and (not self.needs or set(self.needs[feature]) <= set(subset)):
                    steps.append((subset, feature, larger := tuple(sorted((*subset, feature)))))
                    if larger not in known:
                        known.add(larger)
                        found.append(larger)
            if self.needs and len(found) > 1 << MAX_EXACT:
                break
        return steps


def game_for(features: int, rng: np.random.Generator, needs: tuple[Subset, ...] = ()) -> Game:
    exact = Game(features, (), needs if any(needs) else ())
    if exact.is_small:
        return exact
    if exact.needs:
        return Game(features, _allowed_orders(needs, rng), needs)
    orders = [tuple(rng.permutation(features).tolist()) for _ in range(ORDERS // 2)]
    # An order and its reverse err in opposite directions.
    return Game(features, (*orders, *(order[::-1] for order in orders)))


def _allowed_orders(needs: tuple[Subset, ...], rng: np.random.Generator) -> tuple[Subset, ...]:
    """Uniform among them all, by random swaps of neighbours, which mix in about n² log n sweeps (Wilson, 2004)."""
    count = len(needs)
    is_needed = np.array([[other in own for other in range(count)] for own in needs])
    orders = np.tile([*TopologicalSorter(dict(enumerate(needs))).static_order()], (ORDERS, 1))
    for sweep in range(2 * count**2 * count.bit_length()):
        left, right = orders[:, sweep % 2 : -1 : 2], orders[:, sweep % 2 + 1 :: 2]
        swaps = (rng.random(left.shape) < 0.5) & ~is_needed[right, left]
        left[swaps], right[swaps] = right[swaps], left[swaps]
    return tuple(map(tuple, orders.tolist()))
