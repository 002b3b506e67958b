"""Sharing a build's time between the base and the levels."""

import time
from collections.abc import Callable
from typing import NamedTuple

from sip_ros.arrays import Floats
from sip_ros.precompute.base import Aim, Base
from sip_ros.precompute.job import Job
from sip_ros.precompute.rounds import SMALL, Report, Round, refine_levels, rehearse
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.layer import Layer

FIRST_TURN, SECOND_TURN = 0.1, 0.4  # parts of the time at which the base pauses
AUDIT, HOLDOUT, LEVELS, FINISH = 0.05, 0.05, 0.3, 0.07  # parts of the time
HELD_OUT, FEWEST_AUDITED = 96, 32  # beliefs
_BACKING_UP = "Backing up the subsets"

Progress = Callable[[str, float], None]
"""Told what is being done, and the part of the whole that is finished."""


class Holdout(NamedTuple):
    """Fresh beliefs, and the base before it studied them. What the study changed there is how wrong it was."""

    beliefs: Pool
    before: Layer


class Refined(NamedTuple):
    final: Round
    stopped_by: str
    precision: float
    audited: tuple[Floats, Floats]  # the base's gaps, and the ceilings there
    holdout: Holdout | None  # if the base ran out of time


def refine(job: Job, aim: Aim, began: float, report: Progress) -> Refined:
    seconds, sampler, shown = job.seconds, job.sampler, 0.0
    base, deadline = Base(sampler, job.imported, aim, seconds), began + (1 - FINISH) * seconds

    def show(doing: str, done: float) -> None:
        nonlocal shown
        shown = max(shown, done, (time.monotonic() - began) / seconds)
        report(doing, min(shown, 0.95))

    needed = _solve(job, base, began, deadline, lambda done: show("Solving", 0.4 * done))
    precision = aim(True) if base.solved_to is None else base.precision
    job = job._replace(precision=precision, base_error=base.error(AUDIT * seconds, FEWEST_AUDITED))
    if base.solved_to is not None:
        pressed = time.monotonic() + 2 * SMALL * needed > deadline
        final, stopped_by = refine_levels(job, deadline, pressed, lambda done: show(_BACKING_UP, 0.6 * done))
        return Refined(final, stopped_by, precision, base.audited, None)

    holdout = None
    if sampler.features > 1 and time.monotonic() < deadline:
        holdout = Holdout(sampler.draw(HELD_OUT, job.imported), sampler.lower.vectors())
        base.study(holdout.beliefs, time.monotonic() + HOLDOUT * min(seconds, time.monotonic() - began))
    final, _ = refine_levels(job, deadline, True, lambda _: show(_BACKING_UP, 0.0))
    return Refined(final, "size" if sampler.lower.is_full else "time", precision, base.audited, holdout)


def _solve(job: Job, base: Base, began: float, deadline: float, report: Report) -> float:
    """Most bases are done in the first turn. For any other, rehearsals show how much time to leave for the levels.

    Returns the seconds that the last rehearsal found for a small round of them, or 0.
    """
    seconds, until, needed = job.seconds, deadline, 0.0
    for pause in (began + FIRST_TURN * seconds, began + SECOND_TURN * seconds):
        if until < pause + FIRST_TURN * seconds:
            break
        base.work(pause, deadline, report)
        if base.is_done or (paused := time.monotonic()) > deadline:
            break
        with job.sampler.lower.aside():
            rough = job._replace(precision=base.precision, base_error=base.error(AUDIT * seconds / 2, 2))
            needed = time.monotonic() - paused + rehearse(rough)
        # They will take much longer than that: storing the base costs the square of its size.
        until = deadline - max(4 * needed, min(LEVELS * seconds, 20 * needed)) - HOLDOUT * seconds
    # Once the base has passed an audit, the levels' error is the larger by far, and they get the rest.
    until = max(0.0 if base.is_near else until, began + SECOND_TURN * seconds)
    base.work(until, until, report)
    return needed
