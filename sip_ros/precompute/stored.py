"""The base as tables hold it: the solver's vectors after one more backup, which gives every action's Q."""

import numpy as np

from sip_ros.arrays import Floats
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
    sorted_by_home,
)
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import COUNT, Layer, from_matrices, matrix


class StoredBase:
    """The backup keeps only the vectors that the precision needs, and each round adds to them.

    But a rough base on a vast model keeps all the solver's: its error comes from rare beliefs, and thinning to that
    error would spoil the usual ones.
    """

    def __init__(self, job: Job, audit: Audit) -> None:
        self._job, self._audit, self._vectors = job, audit, job.lower.vectors()
        self._is_kept = audit.is_rough and job.sampler.is_vast
        self._own = self._ahead = BARE  # backed up from the solver's vectors, and from an imported policy's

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
        source = Source(step, vectors, homes, vectors if self._is_kept else BARE, self._own)
        level = back_up_together(source, homes, points, test, careful)
        self._own = level.layer
        if self._is_kept:
            whole = _followed_by(vectors, level.layer, homes)
            whole.cells[:, COUNT] += level.layer.cells[:, COUNT]
            level = level._replace(layer=whole)
        base = measured(level, step.motion.discount * audit.error)
        if imported is None:
            return base, None, -level.values
        source = Source(step, imported, homes, BARE, self._ahead)
        self._ahead = back_up_together(source, homes, points, test, careful).layer
        return base, _followed_by(imported, self._ahead, homes), -level.values

    def _more(self, train: Pool) -> list[Pool]:
        """Further beliefs, since every subset reads the base."""
        sampler, most = self._job.sampler, 64 if self._is_kept else None
        if (
            sampler.is_vast and not most
        ):  # their cost grows with the square of the vectors, and would starve the levels
            affordable = tuning.WITNESS_WORK * self._job.work / (sampler.lower.cost() * sampler.live_homes)
            most = int(np.clip(affordable, 64, tuning.UNLIMITED))
        pools = [sampler.lower.witnesses(most)] if self._own is BARE else []
        faces = len(train.cells) * (len(self._job.parts) // tuning.SUBSETS_PER_FACE)
        if faces and not self._is_kept:
            pools.append(sampler.faces(sampler.draw(min(faces, tuning.POOL_ENTRIES // sampler.height))))
        return pools


def _followed_by(values: Layer, others: Layer, homes: Blocks) -> Layer:
    """The value vectors of one layer, with all those of another to complete Q."""
    cells = [
        np.hstack([matrix(values, cell, 1 + height), matrix(others, cell, 1 + height)])
        for cell, height in enumerate(homes.heights)
    ]
    return from_matrices(cells, values.cells[:, COUNT].tolist())
