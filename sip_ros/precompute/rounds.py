"""Rounds of backups over every subset. Each round tries harder than the last, and replaces it."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.cores import in_threads
from sip_ros.precompute.chain import Chain, Measured
from sip_ros.precompute.job import FEWEST_TRAINED, Job
from sip_ros.precompute.level import UNLIMITED, Effort, sorted_by_home
from sip_ros.precompute.stored import stored_base
from sip_ros.solve.problem import without_endings
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import Layer, blank, joined
from sip_ros.tables.probe import Probe

VECTOR_BYTES = 2 * 2**30  # what the levels may grow to
POOL_BYTES = 2**28
PATIENCE = 16
SLACK = 0.005
GRACE = 0.2  # of the time limit
CONVINCING = 512  # beliefs in a round, and a quarter as many tests: fewer cannot show that an error is rare
SMALL = 8  # times fewer beliefs
REHEARSED = 8  # subsets
REHEARSAL = 0.05  # of the time limit, after which no further one is begun

Report = Callable[[float], None]
Climb = Callable[[Blocks], dict[Probe, Measured]]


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


def refine_levels(job: Job, deadline: float, pressed: bool, report: Report) -> tuple[Round, str]:
    """The last round that was finished, and what stopped them: precision, time or size. The first always ends.

    When `pressed` for time, the first is a small one. It is time whenever the clock has shaped the result, which
    another run may then not repeat.
    """
    count, effort = _first_round(job, pressed)
    most = _most_beliefs(job)
    done: Round | None = None
    while True:
        began = time.monotonic()
        try:
            latest = _round(job, count, effort, deadline, done is None, report)
        except OutOfTimeError:
            assert done is not None
            return done, "time"
        gained = done is None or latest.error < 0.95 * done.error
        done, now = latest, time.monotonic()
        if done.error <= job.precision and count >= min(CONVINCING, most):
            return done, "time" if pressed or now > deadline else "precision"
        if (
            not gained and count >= CONVINCING and job.base_error > 0.7 * job.precision
        ):  # only a better base would help
            return done, "time"
        if count == most and not gained:
            return done, "size"
        wanted = 2.0 if done.error < 2 * job.precision and 2 * count >= CONVINCING else 6.0
        growth = min(wanted, 0.75 * (deadline - now) / (now - began))
        if growth < 1.5:
            return done, "time"
        count, pressed = min(most, int(count * growth)), pressed or growth < wanted
        tolerance = max(effort.tolerance * 0.7, job.base_error / (4 + 2 * job.length))
        effort = effort._replace(tolerance=tolerance, patience=math.ceil(effort.patience * math.sqrt(growth)))


def rehearse(job: Job) -> float:
    """The seconds that a small first round would take, judged by a few of the subsets."""
    count, effort = _first_round(job, small=True)
    began = time.monotonic()
    climb = _prepare(job, count, effort, lambda: False)[1]
    prepared = time.monotonic()

    def climbs(blocks: Blocks) -> bool:
        return time.monotonic() < prepared + REHEARSAL * job.seconds and bool(climb(blocks))

    climbed = sum(in_threads(climbs, _spread_over(job.parts) if job.levels else []))
    return prepared - began + (time.monotonic() - prepared) * len(job.parts) / max(climbed, 1)


def _spread_over(parts: list[Blocks]) -> list[Blocks]:
    """A few subsets of all sizes."""
    return parts[len(parts) // (2 * REHEARSED) :: math.ceil(len(parts) / REHEARSED)]


def _most_beliefs(job: Job) -> int:
    return POOL_BYTES // (4 * job.sampler.height)


def _first_round(job: Job, small: bool) -> tuple[int, Effort]:
    """How many beliefs it trains on, and how hard it tries."""
    lower, length = job.sampler.lower, job.length
    problem, height = lower.problem, job.sampler.height
    room = VECTOR_BYTES // (4 * len(job.parts) * len(problem.potential) * max(1, len(job.levels)))
    tolerance = max(job.precision - job.base_error, job.base_error / 4) * 2 / (2 + length)
    effort = Effort(
        tolerance, SLACK, PATIENCE, min(UNLIMITED, max(1, room * 3 // 4)), min(UNLIMITED, max(1, room // 4))
    )
    per_home = min(768 * math.sqrt(height), max(128, 6144 / len(lower.heights)))
    full = int(min(job.affordable, job.sampler.live_homes * per_home))
    return min(max(FEWEST_TRAINED, full // SMALL if small else full), _most_beliefs(job)), effort


def _round(job: Job, count: int, effort: Effort, deadline: float, needed: bool, report: Report) -> Round:
    """Past the deadline a round is given up, unless it is `needed`. That one hurries, which ruins it, a bit later."""

    def is_late() -> bool:
        late = time.monotonic() > deadline + needed * GRACE * job.seconds
        if late and not needed:
            raise OutOfTimeError
        return late

    bare, climb = _prepare(job, count, effort, is_late)
    return bare._replace(levels=_climb_all(climb, job.parts if job.levels else [], report))


def _prepare(job: Job, count: int, effort: Effort, is_late: Callable[[], bool]) -> tuple[Round, Climb]:
    """A round with only its base, and the way from there to one subset's levels."""
    problem, falls_back = without_endings(job.sampler.lower.problem), job.falls_back
    pool = job.sampler.draw(count + (tests := min(384, max(32, count // 4))), job.imported)
    train, test = pool.take(slice(tests, None)), sorted_by_home(pool.take(slice(tests)), problem.blocks)
    base, imported, ceilings = stored_base(job, train, test, effort)
    shared = sorted_by_home(train, problem.blocks)
    # Out of time, most subsets are left with the fallback alone. These few show how wrong that is; the largest most so.
    checked = {*map(id, _spread_over(job.parts) + job.parts[-2:])}

    def climb(blocks: Blocks) -> dict[Probe, Measured]:
        if falls_back and id(blocks) not in checked and is_late():
            none = np.zeros_like(blocks.heights)
            return dict.fromkeys(
                job.levels, Measured(blank(blocks.heights, none, none), 0.0, 0.0, np.zeros(tests))
            )
        chain = Chain(problem, base, blocks, shared, test, effort, falls_back, is_late)
        return dict(chain.fixed(job.steps)) | {
            probe: chain.geometric(probe.length) for probe in job.geometric
        }

    return Round(base, imported, {}, falls_back, ceilings), climb


def _climb_all(climb: Climb, parts: list[Blocks], report: Report) -> dict[Probe, Measured]:
    chains = []
    for chain in in_threads(climb, parts):
        chains.append(chain)
        report(len(chains) / len(parts))
    levels = {}
    for probe in list(chains[0] if chains else ()):
        layers, errors, carried, residuals = zip(*(chain.pop(probe) for chain in chains), strict=True)
        # Every subset errs on the low side, so a share, a mean of differences, errs by no more than the worst.
        levels[probe] = Measured(joined(layers), max(errors), max(carried), np.max(residuals, axis=0))
    return levels
