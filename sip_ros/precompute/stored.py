"""The base as tables hold it: the solver's vectors after one more backup, which gives every action's Q."""

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.precompute import tuning
from sip_ros.precompute.base import Audit
from sip_ros.precompute.beliefs import merged
from sip_ros.precompute.chain import Measured, measured
from sip_ros.precompute.job import Job
from sip_ros.precompute.level import BARE, Effort, SortedBeliefs, Source, back_up_level, sorted_by_home
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import COUNT, Layer, from_matrices, matrix


def stored_base(
    job: Job, audit: Audit, train: Pool, test: SortedBeliefs, effort: Effort
) -> tuple[Measured, Layer | None, Floats]:
    """The base, the imported policy if there is one, and the ceilings of the test beliefs.

    The backup keeps only the vectors that the precision needs. But a rough base on a vast model keeps them all:
    its error comes from rare beliefs, and thinning to that error would spoil the usual ones.
    """
    sampler, lower, imported = job.sampler, job.lower, job.sampler.imported
    homes, step, vectors = lower.problem.blocks, lower.search.step, lower.vectors()
    is_kept = audit.is_rough and sampler.is_vast
    pools = [train, lower.witnesses(most=64 if is_kept else None)]
    faces = len(train.cells) * (len(job.parts) // tuning.SUBSETS_PER_FACE)
    if faces and not is_kept:
        pools.append(sampler.faces(sampler.draw(min(faces, tuning.POOL_ENTRIES // sampler.height))))
    points = sorted_by_home(merged(lower.start, sampler.shuffled(*pools)), homes)
    tolerance = min(effort.tolerance, max(audit.precision / 2, audit.error / 16))
    extras = 1 + 2 * tuning.POOL_ENTRIES // len(homes.members)
    careful = Effort(tolerance, tuning.BASE_SLACK, 6 * effort.patience, tuning.UNLIMITED, extras)
    source = Source(step, vectors, homes, vectors if is_kept else BARE)
    level = back_up_level(source, homes, points, test, careful)
    if is_kept:
        whole = _followed_by(vectors, level.layer, homes)
        whole.cells[:, COUNT] += level.layer.cells[:, COUNT]
        level = level._replace(layer=whole)
    base = measured(level, step.motion.discount * audit.error)
    if imported is None:
        return base, None, -level.values
    ahead = back_up_level(Source(step, imported, homes, BARE), homes, points, test, careful).layer
    return base, _followed_by(imported, ahead, homes), -level.values


def _followed_by(values: Layer, others: Layer, homes: Blocks) -> Layer:
    """The value vectors of one layer, with all those of another to complete Q."""
    cells = [
        np.hstack([matrix(values, cell, 1 + height), matrix(others, cell, 1 + height)])
        for cell, height in enumerate(homes.heights)
    ]
    return from_matrices(cells, values.cells[:, COUNT].tolist())
