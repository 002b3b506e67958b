"""An upper bound on the optimal value that falls as it is worked on."""

import math

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.solve.pomdp.backup import SparseBelief
from sip_ros.solve.pomdp.lower import MAX_DEPTH, LowerBound
from sip_ros.solve.pomdp.sawtooth import TRACE, Ceiling, bound_at, descend, inform, prune_teeth
from sip_ros.solve.pomdp.walk import Pool, path_for
from sip_ros.solve.vectors.layer import crowded, from_matrices, widened


class UpperBound:
    """Its search raises the lower bound too. It goes where the bounds differ, however bad the first steps look."""

    def __init__(self, lower: LowerBound) -> None:
        problem = lower.problem
        self.lower, self.homes = lower, problem.blocks
        # Far enough that the largest reward, from there, counts for little beside the least.
        depth = min(MAX_DEPTH, int(problem.horizon * (4 + math.log(problem.span / problem.grain))))
        self._search = lower.search._replace(path=path_for(self.homes, depth, lower.search.path.stream))
        reward, heights = lower.problem.motion.reward, lower.heights
        # With shaped rewards, QMDP's vectors are the rewards themselves.
        labels = np.arange(len(reward))
        informed = [np.vstack([labels, reward[:, self.homes.states(cell)].T]) for cell in range(len(heights))]
        self.ceiling = Ceiling(
            from_matrices(informed),
            np.zeros(reward.shape[1]),
            from_matrices([np.zeros((2 + height, 0)) for height in heights]),
            np.full(heights.max(), TRACE, np.float32),
            np.zeros(2 + heights.max(), np.float32),
        )
        self._sweep = 1 + reward.shape[1] // (4 * int(heights.max()))  # its cost, in backups
        # The first sweep is paid for in advance, so that it does not hold up the lower bound.
        self.steps = self._sweep
        self._fall = math.inf
        self._make_room()

    def inform(self, tolerance: float) -> bool:
        """A sweep of the fast informed bound. False if the last has shown that it falls by no more than this."""
        if self._fall <= tolerance:
            return False
        search, ceiling = self._search, self.ceiling
        corner = SparseBelief(self.homes.members, np.zeros(1, np.int32), np.ones(1, np.float32), 1)
        self._fall = inform(search.step, search.work, self.homes, ceiling, corner)
        self.steps += self._sweep
        return True

    def search(self, roots: Pool, root: int) -> None:
        """One trial of heuristic search. The informed bound is left as it is from then on."""
        lower, self._fall = self.lower, 0.0
        self.steps += descend(self._search, self.ceiling, lower.layer, roots, root, lower.tolerance)
        lower.make_room()
        self._make_room()

    def at(self, beliefs: Pool) -> Floats:
        values = []
        for cell, belief in zip(beliefs.cells.tolist(), beliefs.weights, strict=True):
            rows = belief.nonzero()[0].astype(np.int32)
            values.append(bound_at(self.ceiling, self.homes, cell, rows, belief[rows]))
        return np.array(values)

    def _make_room(self) -> None:
        if len(cells := crowded(self.ceiling.teeth)):
            for cell in cells.tolist():
                prune_teeth(self.ceiling, cell, int(self.lower.heights[cell]))
            teeth = widened(self.ceiling.teeth, 2 + self.lower.heights, cells)
            self.ceiling = self.ceiling._replace(teeth=teeth)
