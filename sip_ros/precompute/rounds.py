"""Rounds of backups over every subset. Each round tries harder than the last, and replaces it."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.cores import in_threads
from sip_ros.precompute import tuning
from sip_ros.precompute.base import Audit
from sip_ros.precompute.chain import Chain, Measured
from sip_ros.precompute.job import Job
from sip_ros.precompute.level import Effort, sorted_by_home
from sip_ros.precompute.stored import stored_base
from sip_ros.solve.problem import without_endings
from sip_ros.solve.vectors.layer import Layer, blank, joined
from sip_ros.tables.probe import Probe

RoundProgress = Callable[[float], None]
"""Told the part of a round that is finished."""


class Round(NamedTuple):
    base: Measured
    imported: Layer | None
    levels: dict[Probe, Measured]
    falls_back: bool
    ceilings: Floats  # of the test beliefs

    @property
    def error(self) -> float:
        return max(level.error for level in (self.base, *self.levels.values()))


class OutOfTimeError(Exception):
    pass


def refine_levels(
    job: Job, audit: Audit, deadline: float, pressed: bool, report: RoundProgress
) -> tuple[Round, str]:
    """The last round that was finished, and what stopped them: precision, time or size. The first always ends.

    When `pressed` for time, the first is a small one. It is time whenever the clock has shaped the result, which
    another run may then not repeat.
    """
    most, precision = tuning.POOL_BYTES // (4 * job.sampler.height), audit.precision
    count, effort = _first_round(job, audit, pressed)
    done: Round | None = None

    def is_late() -> bool:
        """Past the deadline a round is given up, but for the first. That one hurries, a bit later."""
        if done and time.monotonic() > deadline:
            raise OutOfTimeError
        return time.monotonic() > deadline + tuning.GRACE_TIME * job.seconds

    while True:
        began, count = time.monotonic(), min(count, most)
        try:
            latest = _round(job, audit, count, effort, is_late, report)
        except OutOfTimeError:
            assert done is not None
            return done, "time"
        gained = done is None or latest.error < 0.95 * done.error
        done, now = latest, time.monotonic()
        if done.error <= precision and count >= min(tuning.CONVINCING, most):
            return done, "time" if pressed or now > deadline else "precision"
        if not gained and count >= tuning.CONVINCING and audit.error > 0.7 * precision:
            return done, "time"  # only a better base would help
        if count == most and not gained:
            return done, "size"
        wanted = 2.0 if done.error < 2 * precision and 2 * count >= tuning.CONVINCING else 6.0
        growth = min(wanted, 0.75 * (deadline - now) / (now - began))
        if growth < 1.5:
            return done, "time"
        count, pressed = int(count * growth), pressed or growth < wanted
        tolerance = max(effort.tolerance * 0.7, audit.error / (4 + 2 * job.length))
        effort = effort._replace(tolerance=tolerance, patience=math.ceil(effort.patience * math.sqrt(growth)))


def _first_round(job: Job, audit: Audit, pressed: bool) -> tuple[int, Effort]:
    """How many beliefs it trains on, and how hard it tries."""
    room = tuning.VECTOR_BYTES // (4 * len(job.parts) * job.model.states * max(1, len(job.levels)))
    values, extras = (min(tuning.UNLIMITED, max(1, room * quarters // 4)) for quarters in (3, 1))
    tolerance = max(audit.precision - audit.error, audit.error / 4) * 2 / (2 + job.length)
    per_home = min(768 * math.sqrt(job.sampler.height), max(128, 6144 / len(job.lower.heights)))
    count = int(min(job.affordable, job.sampler.live_homes * per_home)) // (tuning.PRESSED if pressed else 1)
    return max(tuning.FEWEST_TRAINED, count), Effort(tolerance, tuning.SLACK, tuning.PATIENCE, values, extras)


def _round(
    job: Job, audit: Audit, count: int, effort: Effort, is_late: Callable[[], bool], report: RoundProgress
) -> Round:
    problem, parts = without_endings(job.problem), job.parts
    # The levels stand on the base if it is rough or vast, or if learning it all again costs too much.
    least = 4 * len(parts) * problem.motion.reward.size * len(job.levels)
    is_costly = least > tuning.WHOLE_BYTES or job.affordable < tuning.FEWEST_TRAINED
    falls_back = audit.is_rough or job.sampler.is_vast or is_costly
    pool = job.sampler.draw(count + (tests := min(384, max(32, count // 4))))
    train, test = pool.take(slice(tests, None)), sorted_by_home(pool.take(slice(tests)), problem.blocks)
    base, imported, ceilings = stored_base(job, audit, train, test, effort)
    shared = sorted_by_home(train, problem.blocks)

    def levels_of(subset: int) -> dict[Probe, Measured]:
        # Out of time, most subsets are left with the fallback alone. Ten show how wrong that is; the largest most so.
        is_checked = subset % math.ceil(len(parts) / 8) == len(parts) // 16 or subset >= len(parts) - 2
        if falls_back and not is_checked and is_late():
            none = np.zeros_like(heights := parts[subset].heights)
            return dict.fromkeys(job.levels, Measured(blank(heights, none, none), 0.0, 0.0, np.zeros(tests)))
        chain = Chain(problem, base, parts[subset], shared, test, effort, falls_back, is_late)
        return dict(chain.fixed(job.steps)) | {ge: chain.geometric(ge.length) for ge in job.geometric}

    chains, levels = [], {}
    for chain in in_threads(levels_of, range(len(parts) if job.levels else 0)):
        chains.append(chain)
        report(len(chains) / len(parts))
    for probe in job.levels:
        layers, errors, carried, residuals = zip(*(chain.pop(probe) for chain in chains), strict=True)
        # Every subset errs on the low side, so a share, a mean of differences, errs by no more than the worst.
        levels[probe] = Measured(joined(layers), max(errors), max(carried), np.max(residuals, axis=0))
    return Round(base, imported, levels, falls_back, ceilings)
