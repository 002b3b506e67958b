"""Finding and mending *holes*: missing plans that win at only a few beliefs, but by much.

An audit speaks of most beliefs. These take many more to find.
"""

import numpy as np

from sip_ros import clock
from sip_ros.arrays import Singles
from sip_ros.precompute import tuning
from sip_ros.precompute.beliefs import merged
from sip_ros.precompute.job import Job
from sip_ros.solve.pomdp.walk import Pool


def has_no_holes(job: Job, precision: float, deadline: float) -> bool:
    """At revealed beliefs and on ridges. It gives up after the first batch that finds one."""
    sampler, lower = job.sampler, job.lower
    wanted = max(tuning.PER_PAIR * sampler.height**2, tuning.PER_HOME * sampler.live_homes)
    left = int(min(wanted, job.work / lower.cost()))
    while left > 0:
        count = min(left, tuning.POOL_ENTRIES // (4 * sampler.height) + 1)
        faces = sampler.faces(sampler.draw(max(count // 4, tuning.ROOTS)))
        roots = merged(faces, sampler.ridges(faces))
        gains = _mend(job, roots, precision, count, deadline)
        if (gains > tuning.HOLE * precision).any() or clock.now() > deadline:
            return False
        left -= count
    return True


def has_few_holes(job: Job, precision: float, deadline: float) -> bool:
    """A vast model always has some. One batch both mends and counts them, mostly at random beliefs."""
    sampler, lower = job.sampler, job.lower
    count = 1 + int(min(tuning.VAST_BACKUPS, tuning.VAST_WORK * job.work / lower.cost()))
    roots = min(count // 3, tuning.POOL_ENTRIES // sampler.height) + 1
    faces = sampler.faces(merged(sampler.draw(roots // 8 + 1, is_wide=True), sampler.driven(roots // 16 + 1)))
    pool = merged(sampler.scattered(roots), faces, sampler.ridges(faces))
    gains = _mend(job, pool, precision, count, deadline)
    holes, deep = (
        np.count_nonzero(gains > times * precision) / count for times in (tuning.HOLE, tuning.DEEP)
    )
    return bool(len(gains) >= count and holes <= tuning.RARE and deep <= tuning.RAREST)


def _mend(job: Job, roots: Pool, precision: float, backups: int, deadline: float) -> Singles:
    """The gains. Those far below a hole's are kept too: they close the holes beside them."""
    tolerance = max(job.lower.tolerance, tuning.WORTH_KEEPING * precision)
    return job.lower.mend(roots, tuning.BRIEF, tolerance, backups, deadline)
