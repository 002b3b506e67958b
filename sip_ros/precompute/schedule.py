"""Sharing a build's time between the base and the levels."""

import time
from collections.abc import Callable
from typing import NamedTuple

from sip_ros.precompute.base import Base
from sip_ros.precompute.job import Job
from sip_ros.precompute.rounds import Round, refine_levels, rehearse
from sip_ros.solve.layer import Layer
from sip_ros.solve.walk import Pool

BASE_ERROR = 0.4  # the part of the precision that the base may use up
FIRST_TURN, EXAM, LEVELS, FINISH = 0.1, 0.05, 0.2, 0.07  # parts of the time
EXAMINED = 96  # beliefs

Progress = Callable[[str, float], None]
"""Told what is being done, and the part of the whole that is finished."""


class Exam(NamedTuple):
    """Fresh beliefs, and the base before it studied them. What the study changed there is how wrong it was."""

    beliefs: Pool
    before: Layer


class Refined(NamedTuple):
    final: Round
    stopped_by: str
    exam: Exam | None  # if the base ran out of time


def refine(job: Job, began: float, report: Progress) -> Refined:
    """Most bases are done in the first turn. For any other, a rehearsal shows how much time the levels need."""
    seconds, sampler = job.seconds, job.sampler
    target, deadline, shown = BASE_ERROR * job.precision, began + (1 - FINISH) * seconds, 0.0

    def show(doing: str, done: float) -> None:
        nonlocal shown
        shown = max(shown, done, (time.monotonic() - began) / seconds)
        report(doing, min(shown, 0.95))

    def solving(error: float) -> None:
        show("Solving", 0.4 * target / max(error, target))

    base, exam = Base(sampler, job.imported, target), None
    base.work(began + FIRST_TURN * seconds, deadline, solving)
    if not base.is_done and (paused := time.monotonic()) < deadline:
        with sampler.lower.aside():
            rough = job._replace(base_error=base.error())
            needed = time.monotonic() - paused + rehearse(rough)
        # They will take longer than that, as the base will be larger.
        until = deadline - max(2 * needed, min(LEVELS * seconds, 10 * needed)) - EXAM * seconds
        base.work(until := max(until, began + 0.4 * seconds), until, solving)
    job = job._replace(base_error=base.error())
    if base.solved_to is None and job.sampler.features > 1 and time.monotonic() < deadline:
        exam = Exam(sampler.draw(EXAMINED, job.imported), sampler.lower.vectors())
        base.study(exam.beliefs, time.monotonic() + EXAM * min(seconds, time.monotonic() - began))
    span = 0.0 if base.solved_to is None else 0.6
    final, stopped_by = refine_levels(job, deadline, lambda done: show("Backing up the subsets", span * done))
    if base.solved_to is None:
        stopped_by = "size" if sampler.lower.is_full else "time"
    return Refined(final, stopped_by, exam)
