"""The base as tables hold it: the solver's vectors, thinned, and one more backup for every action's Q."""

import numpy as np

from sip_ros.arrays import Floats, Indices, Singles
from sip_ros.jit import lean
from sip_ros.precompute import tuning
from sip_ros.precompute.base import Audit
from sip_ros.precompute.beliefs import merged
from sip_ros.precompute.chain import Measured, measured
from sip_ros.precompute.job import Job
from sip_ros.precompute.level import (
    BARE,
    Effort,
    SortedBeliefs,
    Source,
    back_up_together,
    put_rounded,
    sorted_by_home,
)
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import (
    COUNT,
    TOTAL,
    Layer,
    action_of,
    best,
    blank,
    entry,
    from_matrices,
    matrix,
)


class StoredBase:
    """Only the vectors that the precision needs are kept, and each round adds to them.

    But a rough base on a vast model keeps all the solver's: its error comes from rare beliefs, and thinning to that
    error would spoil the usual ones.
    """

    def __init__(self, job: Job, audit: Audit) -> None:
        self._job, self._audit, self._vectors = job, audit, job.lower.vectors()
        self._is_kept = audit.is_rough and job.is_intricate
        self._own = self._ahead = BARE  # from the solver's vectors, and from an imported policy's

    def learn(
        self, train: Pool, test: SortedBeliefs, effort: Effort
    ) -> tuple[Measured, Layer | None, Floats]:
        """The base, the imported policy if there is one, and the ceilings of the test beliefs."""
        job, audit, vectors, imported = self._job, self._audit, self._vectors, self._job.sampler.imported
        homes, step = job.problem.blocks, job.lower.search.step
        points = sorted_by_home(
            merged(job.lower.start, job.sampler.shuffled(train, *self._more(train))), homes
        )
        tolerance = min(effort.tolerance, max(audit.precision / 2, audit.error / 16))
        careful = effort._replace(
            tolerance=tolerance,
            slack=tuning.BASE_SLACK,
            patience=6 * effort.patience,
            values=tuning.UNLIMITED,
            extras=effort.extras and 1 + 2 * tuning.POOL_ENTRIES // len(homes.members),
        )
        if self._own is BARE:
            self._own = (
                vectors if self._is_kept else _thinned(job.lower.layer, homes, tolerance, effort.grain)
            )
        level = back_up_together(Source(step, vectors, homes, BARE, self._own), homes, points, test, careful)
        self._own = level.layer
        base = measured(level, step.motion.discount * audit.error)
        if imported is None:
            return base, None, -level.values
        source = Source(step, imported, homes, BARE, self._ahead)
        self._ahead = back_up_together(source, homes, points, test, careful).layer
        return base, _followed_by(imported, self._ahead, homes), -level.values

    def _more(self, train: Pool) -> list[Pool]:
        """Further beliefs, since every subset reads the base."""
        sampler, most = self._job.sampler, 64 if self._is_kept else None
        if self._job.is_intricate and not most:  # their cost grows with the square of the vectors
            affordable = tuning.WITNESS_WORK * self._job.work / (sampler.lower.cost() * sampler.live_homes)
            most = int(np.clip(affordable, 64, tuning.UNLIMITED))
        pools = [sampler.lower.witnesses(most)] if self._own is BARE else []
        faces = len(train.cells) * (len(self._job.parts) // tuning.SUBSETS_PER_FACE)
        if faces and not self._is_kept:
            pools.append(sampler.faces(sampler.draw(min(faces, tuning.POOL_ENTRIES // sampler.height))))
        return pools


def _thinned(solved: Layer, homes: Blocks, tolerance: float, grain: float) -> Layer:
    """The vectors that beat the later ones, which are mostly better, by the tolerance at their own witnesses."""
    heights, counts = homes.heights, solved.cells[:, COUNT].copy()
    kept = blank(1 + heights, 0 * counts, counts)
    kept.cells[:, TOTAL] = 0
    rows, (weights, column) = np.empty(heights.max(), np.int32), np.empty((2, 1 + heights.max()), np.float32)
    _thin(solved, kept, heights, tolerance, grain, rows, weights, column)
    return kept


@lean
def _thin(
    solved: Layer,
    kept: Layer,
    heights: Indices,
    tolerance: float,
    grain: float,
    rows: Indices,
    weights: Singles,
    column: Singles,
) -> None:
    for cell in range(len(heights)):
        for vector in range(solved.cells[cell, COUNT] - 1, -1, -1):
            size, value, column[0] = 0, 0.0, action_of(solved, cell, vector)
            for row in range(heights[cell]):
                column[1 + row] = entry(solved, cell, row, vector)
                rows[size], weights[size] = row, entry(solved, cell, heights[cell] + row, vector)
                value += weights[size] * column[1 + row]
                size += weights[size] > 0
            if value > best(kept, cell, rows, weights, 0, size)[0] + tolerance:
                put_rounded(kept, cell, column, 1 + heights[cell], grain)


def _followed_by(values: Layer, others: Layer, homes: Blocks) -> Layer:
    """The value vectors of one layer, with all those of another to complete Q."""
    cells = [
        np.hstack([matrix(values, cell, 1 + height), matrix(others, cell, 1 + height)])
        for cell, height in enumerate(homes.heights)
    ]
    return from_matrices(cells, values.cells[:, COUNT].tolist())
