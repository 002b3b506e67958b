"""Sharing a build's time between the base and the levels."""

from collections.abc import Callable
from typing import NamedTuple

from sip_ros import clock
from sip_ros.arrays import Array
from sip_ros.cores import beside
from sip_ros.precompute import tuning
from sip_ros.precompute.base import Audit, Base
from sip_ros.precompute.job import Job
from sip_ros.precompute.least_time import measuring_time, rating_time
from sip_ros.precompute.reasons import plan_reasons
from sip_ros.precompute.rounds import Round, Rounds
from sip_ros.tables.packed import Solved

Progress = Callable[[str, float], None]
"""Told what is being done, and the part of the whole that is finished."""


class Refined(NamedTuple):
    final: Round
    stopped_by: str
    audit: Audit
    holdout: Solved | None  # an unfinished base before it worked on its sample, whose gain shows its error


def refine(job: Job, began: float, report: Progress, with_reasons: bool) -> tuple[Refined, dict[str, Array]]:
    seconds, shown = job.seconds, 0.0
    base, deadline = Base(job), began + (1 - tuning.FINISH_TIME) * seconds

    def show(doing: str, done: float) -> None:
        nonlocal shown
        shown = max(shown, done, (clock.now() - began) / seconds)
        report(doing, min(shown, 0.95))

    base.work(began, deadline, lambda done: show("Solving", 0.4 * done))
    audit, holdout, pressed = base.audit(), None, base.solved_to is None
    deadline -= rating_time(job.lower, len(job.parts))
    if pressed and job.game.features > 1 and clock.now() + measuring_time(job.lower) / 2 < deadline:
        holdout = job.solved(base=job.lower.vectors(), sample=job.sampler.draw(tuning.HELD_OUT))
        now = clock.now()
        base.work_on(holdout.sample, now + tuning.HOLDOUT_TIME * min(seconds, now - began))
    rounds = Rounds(job, audit, pressed)
    # It begins before the levels, which can stop at the deadline however long it takes.
    with beside(plan_reasons(job, rounds.policy) if with_reasons else dict) as reasons:
        final, stopped_by = rounds.refine(deadline, lambda done: show("Backing up the subsets", 0.6 * done))
    if pressed:
        stopped_by = "size" if job.lower.is_full else "time"
    return Refined(final, stopped_by, audit, holdout), reasons.result()
