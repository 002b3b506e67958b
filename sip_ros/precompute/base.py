"""The base solution for tables: right all over belief space, where a solver only promises what the start reaches."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sip_ros import clock
from sip_ros.arrays import Floats
from sip_ros.precompute import tuning
from sip_ros.precompute.beliefs import merged
from sip_ros.precompute.chain import nearly_all
from sip_ros.precompute.far_search import FarSearch
from sip_ros.precompute.holes import has_few_holes, has_no_holes
from sip_ros.precompute.job import Job
from sip_ros.precompute.least_time import measuring_time, rating_time, writing_time
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.layer import COUNT


class Audit(NamedTuple):
    """How good the base is, beside the precision that the tables should have."""

    precision: float
    error: float  # at nearly every belief
    gaps: Floats  # at each belief behind the error of an unfinished base; none for one that is solved
    ceilings: Floats

    @property
    def is_rough(self) -> bool:
        return self.error > tuning.ROUGH * self.precision


class Base:
    """Work on a job's lower bound, until its error on fresh beliefs meets a target and a search finds no more.

    An imported policy steers most of the runs. Its vectors are not copied, since they need not be lower bounds;
    backups along its runs recover whatever it truly earns.
    """

    def __init__(self, job: Job) -> None:
        self._job, self.sampler, self.lower, self.precision = job, job.sampler, job.lower, job.coarsest
        self.solved_to: float | None = None  # the error that met the target
        self._search, self._errors, self._is_aimed = FarSearch(self.lower, job.work), list[float](), False
        self._is_near = self._is_final_aim = False
        self._is_wide = False  # a vast model is all but solved where runs go: random beliefs get their turn
        self._is_mending = self._is_mended = False  # a vast model's holes, which is done once
        self._draw_roots()

    def work(self, began: float, end: float, report: Callable[[float], None]) -> None:
        """For its part of the time until `end`. `report` is told how near the target is, from 0 to 1."""
        lower, started = self.lower, clock.now()
        for turn in itertools.count(1):
            deadline = self._deadline(began, end, clock.now() - started)
            if self.solved_to is not None or lower.is_full or clock.now() >= deadline:
                return
            guide = self.sampler.imported if turn % 3 else None
            is_following = self.sampler.is_vast and not self._is_wide
            exploration = tuning.FOLLOWING if is_following else tuning.ROAMING
            if lower.backups > tuning.SEARCH_AFTER and not self._search.has_run:
                self._search.run(lower.start, self.precision, deadline)
            elif self._is_mending:
                if has_few_holes(self._job, self.precision, deadline):
                    self._is_mending, self._is_mended = False, True
                    self._check(deadline)
            elif lower.work(self._roots, exploration, guide, deadline) and clock.now() < deadline:
                self._check(deadline)
            elif lower.backups > self._drawn_at + tuning.PER_ROOT * len(self._roots.cells):
                self._draw_roots()
            target = tuning.BASE_ERROR * self.precision
            report(target / max(self._errors[-1], target) if self._errors else 0.0)

    def audit(self) -> Audit:
        """Of an unfinished base, on as many fresh beliefs as its part of the time allows."""
        if self.solved_to is not None:
            return Audit(self.precision, self.solved_to, np.empty(0), np.empty(0))
        precision, until = self._job.aim(), clock.now() + tuning.AUDIT_TIME * self._job.seconds
        fresh, gaps = self.sampler.draw(tuning.AUDITED), list[float]()
        while len(gaps) < tuning.FEWEST_AUDITED or (len(gaps) < tuning.AUDITED and clock.now() < until):
            gaps.extend(self.lower.gaps(fresh.take(slice(len(gaps), len(gaps) + 1))))
        error = nearly_all(np.array(gaps), math.ceil)  # of few beliefs, that is the worst
        return Audit(precision, error, np.array(gaps), -self.lower.at(fresh)[: len(gaps)])

    def work_on(self, beliefs: Pool, deadline: float) -> None:
        """On nothing but these beliefs, and what probes would make of them."""
        while clock.now() < deadline:
            chosen = self.sampler.rng.integers(len(beliefs.cells), size=self._root_count())
            self.lower.work(self.sampler.faces(beliefs.take(chosen)), tuning.FOLLOWING, None, deadline)

    def _deadline(self, began: float, end: float, worked: float) -> float:
        """Leave their time to the audit, the holdout, storing the base, `why` and a convincing round."""
        job, lower = self._job, self.lower
        storing = (
            tuning.STORING * lower.layer.cells[:, COUNT].sum() / max(lower.backups, 1) * worked / job.seconds
        )
        rest = tuning.HOLDOUT_TIME + min(storing, tuning.STORING_TIME)
        rest += tuning.WORK_TIME * tuning.CONVINCING / job.affordable()
        fixed = tuning.AUDIT_TIME + tuning.REASON_TIME
        share = max(tuning.BASE_TIME, 1 - tuning.FINISH_TIME - fixed - rest)
        share = max(tuning.LEAST_BASE_TIME, share - tuning.LEVEL_SECONDS / job.seconds)
        # Some of that cannot be hurried, and the more vectors there are, the longer it takes.
        least = max(job.least.after, measuring_time(lower)) + writing_time(
            12 * lower.entries
        )  # with Q, threefold
        latest = end - least - rating_time(lower, len(job.parts)) - fixed * min(job.seconds, 1e9)
        return min(began + (tuning.NEAR_TIME if self._is_near else share) * job.seconds, latest)

    def _check(self, deadline: float) -> None:
        """The bound has settled: either it is good enough, or its tolerance must be finer."""
        lower, sampler = self.lower, self.sampler
        if lower.tolerance < tuning.BASE_ERROR * self.precision and not (self._is_aimed or self._is_wide):
            self.precision = self._job.aim()
        if lower.tolerance >= (target := tuning.BASE_ERROR * self.precision):
            lower.tighten(3.0)
            return
        drawn = self._draw_roots()
        fresh = sampler.draw(tuning.AUDITED) if self._is_wide else drawn.take(slice(tuning.AUDITED))
        self._errors.append(error := nearly_all(gaps := lower.gaps(fresh, target)))
        self._is_wide |= sampler.is_vast and error < tuning.AIMED * self.precision
        if not self._is_wide:
            self._is_aimed = target < error < tuning.AIMED * self.precision
        elif error <= target and not self._is_final_aim:
            self._is_final_aim, self.precision = True, self._job.aim(tuning.FINAL_AIM)
            target = tuning.BASE_ERROR * self.precision
        if error > target:
            # An audit that fails early is noisy, so a few are asked. Gains finer than this would only add vectors.
            is_costly = self._is_wide if sampler.is_vast else self._job.is_intricate
            times = lower.problem.horizon if is_costly else max(200, 10 * lower.problem.horizon)
            if lower.tolerance > max(self._errors[-4:]) / times:
                lower.tighten(min(max(2.0, 1.5 * error / target), 8.0))
            return
        self._is_near = self._job.affordable() < tuning.AMPLE
        for recorded in self.sampler.recalled(tuning.ROOTS):  # the vehicle goes there, so they get more care
            lower.mend(recorded, tuning.FOLLOWING, lower.tolerance / 8, 4 * tuning.ROOTS, deadline)
        worst = fresh.take(np.argsort(-gaps, kind="stable")[: tuning.SEARCHED])
        self._is_mending = sampler.is_vast and not self._is_mended
        tries = range(0 if sampler.is_vast else tuning.TRIES)
        is_whole = self._is_mended or any(has_no_holes(self._job, self.precision, deadline) for _ in tries)
        if is_whole and self._withstands_search(fresh, worst, deadline):
            self.solved_to = error

    def _withstands_search(self, fresh: Pool, worst: Pool, deadline: float) -> bool:
        lower, watched = self.lower, merged(self.lower.start, fresh)
        before = lower.at(watched)
        is_finished = self._search.run(merged(lower.start, worst), self.precision, deadline)
        allowed = np.full(len(before), self.precision)
        allowed[len(lower.start.cells) :] *= (
            tuning.HOLE if self.sampler.is_vast else 1
        )  # it may keep such holes
        return is_finished and bool((lower.at(watched) - before <= allowed).all())

    def _draw_roots(self) -> Pool:
        """Returns the beliefs that the roots were made from."""
        sampler, start, self._drawn_at = self.sampler, self.lower.start, self.lower.backups
        self._roots = drawn = sampler.draw(count := self._root_count(), is_wide=self._is_wide)
        if (
            sampler.is_vast and not self._is_wide
        ):  # every run passes through the start, which has the most to reveal
            starts = start.take(sampler.rng.integers(len(start.cells), size=count // 8))
            self._roots = sampler.faces(sampler.shuffled(drawn, starts))
        return drawn

    def _root_count(self) -> int:
        """Enough that a batch, which grows with the work done, runs from each only a few times."""
        grown = self.lower.backups // (128 if self._is_wide else 1024)  # its runs are shorter
        grown = min(grown, tuning.POOL_ENTRIES // (2 * self.sampler.height))
        return max(tuning.ROOTS, 4 * len(self.lower.heights), grown)
