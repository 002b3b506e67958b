"""Rounds of backups over the subsets. Each goes on with those that still miss the precision, and tries harder."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sip_ros import clock
from sip_ros.arrays import Floats
from sip_ros.cores import cores, in_threads
from sip_ros.precompute import tuning
from sip_ros.precompute.base import Audit
from sip_ros.precompute.chain import Chain, Measured, in_shares
from sip_ros.precompute.job import Job
from sip_ros.precompute.least_time import measuring_time, writing_time
from sip_ros.precompute.level import Effort, SortedBeliefs, sorted_by_home
from sip_ros.precompute.stored import StoredBase
from sip_ros.precompute.symmetry import copied, states_in_original
from sip_ros.solve.problem import without_endings
from sip_ros.solve.vectors.layer import Layer, blank, joined
from sip_ros.tables.probe import Probe

RoundProgress = Callable[[float], None]
"""Told the part of a round that is finished."""

Levels = dict[Probe, Measured]


class Round(NamedTuple):
    base: Measured
    imported: Layer | None
    levels: Levels
    falls_back: bool
    ceilings: Floats  # of the test beliefs


class _Lesson(NamedTuple):
    """What a round's levels learn from."""

    train: SortedBeliefs
    effort: Effort
    test: SortedBeliefs
    ceilings: Floats
    base: Measured
    imported: Layer | None


class _OutOfTimeError(Exception):
    pass


class Rounds:
    """When `pressed` for time, the first round is a small one. Its base is stored at once, and gives the `policy`."""

    def __init__(self, job: Job, audit: Audit, pressed: bool) -> None:
        self._job, self._audit, self._pressed = job, audit, pressed
        self._problem, self._base = without_endings(job.problem), StoredBase(job, audit)
        # The levels stand on the base if it is rough or vast, or if learning it all again costs too much.
        least = 4 * len(job.parts) * job.problem.motion.reward.size * len(job.levels)
        is_costly = least > tuning.WHOLE_BYTES or job.affordable() < tuning.FEWEST_TRAINED
        self._falls_back = audit.is_rough or (job.is_intricate and not job.alike) or is_costly
        # A copy cannot stand on the base, whose vectors treat alike features differently.
        self._originals = range(len(job.parts)) if self._falls_back else job.originals
        self._affordable = job.affordable(with_copies=not self._falls_back)
        self._is_wide = job.is_intricate and not audit.is_rough  # the errors left are at random beliefs
        self._chains: dict[int, Levels] = {}  # per subset that is backed up
        began, self._lesson = clock.now(), self._prepare(None, *self._first_round())
        self._preparing, self.policy = clock.now() - began, self._lesson.imported or self._lesson.base.layer

    def refine(self, end: float, report: RoundProgress) -> tuple[Round, str]:
        """The levels, and what stopped them: precision, time or size. The first round always ends.

        It is time whenever the clock has shaped the result, which another run may then not repeat.
        """
        job, audit, lesson, pressed = self._job, self._audit, self._lesson, self._pressed
        (count, effort), began = self._first_round(), clock.now() - self._preparing
        error, precision, most = math.inf, audit.precision, _most(job)
        while True:
            self._back_up(lesson, deadline := end - writing_time(self._bytes()), report)
            before, error = error, max([self._lesson.base.error, *map(self._error, job.levels)])
            gained, now = error < 0.95 * before, clock.now()
            if error <= precision and count >= min(tuning.CONVINCING, most):
                return self._result(), "time" if pressed or now > deadline else "precision"
            if not gained and count >= tuning.CONVINCING and audit.error > 0.7 * precision:
                return self._result(), "time"  # only a better base would help
            if count == most and not gained and now < deadline:
                return self._result(), "size"
            wanted = 2.0 if error < 2 * precision and 2 * count >= tuning.CONVINCING else 6.0
            if self._is_wide and count >= tuning.CONVINCING:  # it goes on from the last, and takes seconds
                wanted = min(max(1.5, (error / precision) ** 2), 3.0)
            growth = min(wanted, 0.9 * (deadline - now) / max(now - began, 1e-9))
            if growth < 0.5:
                return self._result(), "time"
            count, pressed = min(int(count * growth), most), pressed or growth < wanted
            # More beliefs are what it needs, while they help.
            is_learning = job.is_intricate and (error > 1.5 * precision or (self._is_wide and gained))
            tolerance = max(
                effort.tolerance * (1 if is_learning else 0.7), audit.error / (4 + 2 * job.length)
            )
            patience = math.ceil(effort.patience * math.sqrt(max(growth, 1.0)))
            effort = effort._replace(tolerance=tolerance, patience=patience)
            began, lesson = now, self._prepare(lesson, count, effort)

    def _first_round(self) -> tuple[int, Effort]:
        """How many beliefs it trains on, and how hard it tries."""
        job, audit = self._job, self._audit
        room = tuning.VECTOR_BYTES // (4 * len(job.parts) * job.model.states * max(1, len(job.levels)))
        values, extras = (min(tuning.UNLIMITED, max(1, room * quarters // 4)) for quarters in (3, 1))
        tolerance = max(audit.precision - audit.error, audit.error / 4) * 2 / (2 + job.length)
        per_home = min(768 * math.sqrt(job.sampler.height), max(128, 6144 / len(job.lower.heights)))
        count = int(min(self._affordable, job.sampler.live_homes * per_home)) // (
            tuning.PRESSED if self._pressed else 1
        )
        visits, loose = (tuning.VISITS, tuning.LOOSE_Q) if job.is_intricate else (math.inf, 1.0)
        grain = 2.0 ** math.floor(math.log2(tuning.GRAIN * tolerance)) if job.is_intricate else 0.0
        effort = Effort(tolerance, loose, tuning.SLACK, tuning.PATIENCE, values, extras, visits, grain)
        return min(max(tuning.FEWEST_TRAINED, count), _most(job)), effort

    def _prepare(self, last: _Lesson | None, count: int, effort: Effort) -> _Lesson:
        sampler, homes = self._job.sampler, self._problem.blocks
        # Once the test beliefs are enough they stay, so that no subset passes by a lucky draw.
        if last is None or len(last.test.weights) < tuning.CONVINCING // 4:
            tests = min(384, max(32, min(count, max(self._affordable, tuning.CONVINCING)) // 4))
            tests *= 2 if self._is_wide and tests >= tuning.CONVINCING // 2 else 1  # a few of them decide
            test = sorted_by_home(sampler.draw(int(tests), is_wide=self._is_wide), homes)
        else:
            test = last.test
        if last and test is last.test and self._is_wide:
            # What the values still miss is at random beliefs, where Q for them all would take most of the room.
            pool, effort = sampler.scattered(count), effort._replace(extras=0)
            if last.base.error <= self._audit.precision:
                return last._replace(train=sorted_by_home(pool, homes), effort=effort)
        else:
            pool = sampler.draw(count)
        base, imported, ceilings = self._base.learn(pool, test, effort)
        return _Lesson(sorted_by_home(pool, homes), effort, test, ceilings, base, imported)

    def _back_up(self, lesson: _Lesson, deadline: float, report: RoundProgress) -> None:
        """The subsets that miss the precision, or all if the test is new. Errors are always those of one test."""
        job, earlier, found, taken = self._job, self._chains, dict[int, Levels](), list[float]()
        subsets, keeps_test = (
            sorted({*self._originals}) if job.levels else [],
            lesson.test is self._lesson.test,
        )
        if earlier and keeps_test:
            subsets = [subset for subset in subsets if _error(earlier[subset]) > self._audit.precision]
        train, effort, test, ceilings, base, _ = lesson
        is_alone = len(subsets) < tuning.PIECES
        least = measuring_time(job.lower) / 2  # the tests are about half of it

        def is_late() -> bool:
            """A later round is given up at the deadline. The first hurries, soon enough to end by then."""
            now = clock.now()
            if earlier and now > deadline:
                raise _OutOfTimeError
            left = min(len(subsets) - len(taken), tuning.CHECKED) / min(cores(), 2)
            return not earlier and now + max(left * sum(taken) / max(len(taken), 1), least) > deadline

        def back_up(subset: int, is_late: Callable[[], bool]) -> Levels:
            began, part, known = clock.now(), job.parts[subset], earlier.get(subset, {})
            chain = Chain(
                self._problem, base, part, train, test, effort, self._falls_back, is_alone, known, is_late
            )
            levels = dict(chain.fixed(job.steps)) | {ge: chain.geometric(ge) for ge in job.geometric}
            taken.append(clock.now() - began)
            return levels

        def in_time(subset: int) -> Levels:
            return {} if self._falls_back and is_late() else back_up(subset, is_late)

        def left_over(subset: int) -> Levels:
            if subset in checked[:2] or (subset in checked and clock.now() < deadline):
                return back_up(subset, lambda: True)
            none = np.zeros_like(heights := job.parts[subset].heights)
            return dict.fromkeys(job.levels, Measured(blank(heights, none, none), 0.0, 0.0, 0 * ceilings))

        with suppress(_OutOfTimeError):
            for subset, chain in zip(subsets, in_threads(in_time, subsets), strict=True):
                found[subset] = chain
                report(len(found) / len(subsets))
        # Late subsets are left with the fallback alone. Some are tested to show how wrong that is: the largest most so.
        late = [subset for subset, chain in reversed(found.items()) if not chain]
        checked = late[:2] + late[2 :: 1 + len(late) // (tuning.CHECKED - 2)]
        found.update(zip(late, in_threads(left_over, late), strict=True))
        if keeps_test or len(found) == len(subsets):
            self._lesson, self._chains = lesson, earlier | found

    def _error(self, probe: Probe) -> float:
        """Every subset errs on the low side, so a share, a mean of differences, errs by no more than the worst.

        On a vast model the worst would take minutes to mend. There each counts by its weight in the share, if
        all have been tested; the least and the greatest count in full, as they give the total.
        """
        levels = [self._chains[original][probe] for original in self._originals]
        worst = max(errors := [level.error for level in levels])
        if self._is_wide and self._falls_back and not self._pressed and all(errors):
            own = max(in_shares(levels, self._job.game.shapley), self._lesson.effort.tolerance)
            return min(worst, max(own + self._audit.error, errors[0], errors[-1]))
        return worst

    def _bytes(self) -> int:
        """Of all the vectors so far."""
        levels = [level for one in self._originals for level in self._chains.get(one, {}).values()]
        return sum(level.layer.data.nbytes for level in (self._lesson.base, *levels))

    def _result(self) -> Round:
        job, levels = self._job, {}
        moves = {
            subset: states_in_original(job.problem, job.game.subsets[subset], job.alike)
            for subset, original in enumerate(self._originals)
            if job.levels and subset != original
        }
        for probe in job.levels:
            error = self._error(probe)
            own = {subset: chain.pop(probe) for subset, chain in self._chains.items()}
            layers = [own[original].layer for original in self._originals]
            for subset, states in moves.items():
                layers[subset] = copied(
                    layers[subset], job.parts[job.originals[subset]], job.parts[subset], states
                )
            _, _, carried, residuals, _ = zip(*own.values(), strict=True)
            levels[probe] = Measured(joined(layers), error, max(carried), np.max(residuals, axis=0))
        lesson = self._lesson
        return Round(lesson.base, lesson.imported, levels, self._falls_back, lesson.ceilings)


def _most(job: Job) -> int:
    """Beliefs in a round."""
    return tuning.POOL_BYTES // (4 * job.sampler.height)


def _error(chain: Levels) -> float:
    return max(level.error for level in chain.values())
