"""An upper bound on the optimal value that falls as it is worked on. Only `solve` needs one."""

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.solve.backup import Point
from sip_ros.solve.layer import crowded, from_matrices, matrix, widened
from sip_ros.solve.lower import LowerBound
from sip_ros.solve.sawtooth import TRACE, Ceiling, above, descend, file_down, inform


class UpperBound:
    def __init__(self, lower: LowerBound) -> None:
        self.lower, self.homes = lower, lower.problem.blocks
        reward, heights = lower.problem.motion.reward, lower.heights
        # With shaped rewards, QMDP's vectors are the rewards themselves.
        labels = np.arange(len(reward))
        informed = [np.vstack([labels, reward[:, self.homes.states(cell)].T]) for cell in range(len(heights))]
        self.ceiling = Ceiling(
            from_matrices(informed),
            np.zeros(reward.shape[1]),
            from_matrices([np.zeros((1 + height, 0)) for height in heights]),
            np.full(heights.max(), TRACE, np.float32),
            np.zeros(1 + heights.max(), np.float32),
        )
        self._sweep = 1 + reward.shape[1] // (4 * int(heights.max()))  # its cost, in backups
        # The first sweep is paid for in advance, so that it does not hold up the lower bound.
        self.steps = self._sweep
        self._informing = True
        self._make_room()

    def work(self) -> None:
        """A sweep of the fast informed bound until that has settled; after it, one trial of heuristic search."""
        lower, ceiling = self.lower, self.ceiling
        if self._informing:
            corner = Point(self.homes.members, np.zeros(1, np.int32), np.ones(1, np.float32), 1)
            change = inform(lower.search.step, lower.search.work, self.homes, ceiling.informed, corner)
            self._informing = change > 1e-4 * lower.problem.span
            cells = [
                matrix(ceiling.informed, cell, 1 + height)[1:] for cell, height in enumerate(lower.heights)
            ]
            ceiling.corners[:] = np.concatenate([cell.max(axis=1) for cell in cells])
            self.steps += self._sweep
            return
        gaps = (
            lower.start_chances * (self.at_starts() - lower.at_starts()) if len(lower.start.cells) > 1 else 0
        )
        self.steps += descend(
            lower.search, ceiling, lower.layer, lower.start, int(np.argmax(gaps)), lower.tolerance
        )
        lower.make_room()
        self._make_room()

    def at_starts(self) -> Floats:
        values = []
        for cell, belief in zip(self.lower.start.cells.tolist(), self.lower.start.weights, strict=True):
            rows = belief.nonzero()[0].astype(np.int32)
            values.append(above(self.ceiling, self.homes, cell, rows, belief[rows], 0, len(rows)))
        return np.array(values)

    def _make_room(self) -> None:
        if len(cells := crowded(self.ceiling.teeth)):
            for cell in cells.tolist():
                file_down(self.ceiling, cell, int(self.lower.heights[cell]))
            self.ceiling = self.ceiling._replace(
                teeth=widened(self.ceiling.teeth, 1 + self.lower.heights, cells)
            )
