"""The base as tables hold it: the solver's vectors after one more backup, which gives every action's Q."""

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.precompute.beliefs import VAST, certain, merged
from sip_ros.precompute.chain import Measured, measured
from sip_ros.precompute.job import Job
from sip_ros.precompute.level import (
    BARE,
    UNLIMITED,
    Effort,
    SortedBeliefs,
    Source,
    back_up_level,
    sorted_by_home,
)
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import COUNT, Layer, from_matrices, matrix

SLACK = 0.0005
SUBSETS_PER_FACE, MOST_ENTRIES = 16, 2**22


def stored_base(
    job: Job, train: Pool, test: SortedBeliefs, effort: Effort
) -> tuple[Measured, Layer | None, Floats]:
    """The base, the imported policy if there is one, and the ceilings of the test beliefs.

    The backup keeps only the vectors that the precision needs. But a rough base on a vast model keeps them all:
    its error comes from rare beliefs, and thinning to that error would spoil the usual ones.
    """
    sampler, lower = job.sampler, job.sampler.lower
    homes, step, vectors = lower.problem.blocks, lower.search.step, lower.vectors()
    is_kept = job.is_rough and sampler.is_vast
    pool = merged(train, lower.witnesses(most=64 if is_kept else None))
    # Every subset reads the base, on faces of its own, so with many subsets it needs far more beliefs than a level.
    faces = min(len(train.cells) * (len(job.parts) // SUBSETS_PER_FACE), MOST_ENTRIES // sampler.height)
    if faces and not is_kept:
        pool = merged(pool, sampler.faces(sampler.draw(faces, job.imported)))
    pool = merged(lower.start, _corners(homes), pool.take(sampler.rng.permutation(len(pool.cells))))
    points = sorted_by_home(pool, homes)
    tolerance = min(effort.tolerance, max(job.precision / 2, job.base_error / 16))
    careful = Effort(tolerance, SLACK, 6 * effort.patience, UNLIMITED, 1 + 2**23 // len(homes.members))
    level = back_up_level(
        Source(step, vectors, homes, vectors if is_kept else BARE), homes, points, test, careful
    )
    if is_kept:
        whole = _followed_by(vectors, level.layer, homes)
        whole.cells[:, COUNT] += level.layer.cells[:, COUNT]
        level = level._replace(layer=whole)
    base = measured(level, step.motion.discount * job.base_error)
    if job.imported is None:
        return base, None, -level.values
    ahead = back_up_level(Source(step, job.imported, homes, BARE), homes, points, test, careful).layer
    return base, _followed_by(job.imported, ahead, homes), -level.values


def _followed_by(values: Layer, others: Layer, homes: Blocks) -> Layer:
    """The value vectors of one layer, with all those of another to complete Q."""
    cells = [
        np.hstack([matrix(values, cell, 1 + height), matrix(others, cell, 1 + height)])
        for cell, height in enumerate(homes.heights)
    ]
    return from_matrices(cells, values.cells[:, COUNT].tolist())


def _corners(homes: Blocks) -> Pool:
    """The certain beliefs, where a probe of all the features leads; none if they are too many to matter each."""
    few = homes.heights.max() <= VAST and len(homes.members) <= 4096
    return certain(homes, np.arange(len(homes.members) if few else 0))
