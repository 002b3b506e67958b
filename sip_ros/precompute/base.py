"""The base solution for tables: right all over belief space, where a solver only promises what the start reaches."""

import math
import time
from collections.abc import Callable

import numpy as np

from sip_ros.precompute.beliefs import Sampler, certain, merged
from sip_ros.precompute.chain import nearly_all
from sip_ros.solve.layer import Layer
from sip_ros.solve.lower import SEEKING
from sip_ros.solve.trials import Habits
from sip_ros.solve.walk import Pool

ROAMING = Habits(wander=0.3, peek=0.3, informed=0.1, patience=0.5)
FOLLOWING = Habits(wander=0.1, peek=0.05, informed=0.6, patience=2.0)  # where not everything can be covered
KNOWING = Habits(wander=0.0, peek=0.0, informed=1.0, patience=4.0)  # for runs from a certain belief
ROOTS, AUDITED = 256, 192


class Base:
    """Work on a sampler's lower bound, until its error on fresh beliefs meets a target.

    An imported policy, `guide`, steers some of the runs. Its vectors are not copied, since they need not be
    lower bounds; backups along its runs recover whatever it truly earns.
    """

    def __init__(self, sampler: Sampler, guide: Layer | None, target: float) -> None:
        self.sampler, self.lower, self.guide, self.target = sampler, sampler.lower, guide, target
        self.solved_to: float | None = None  # the error that met the target
        self._errors: list[float] = []
        self._turn = 0
        self._gaps: list[float] = []
        self._draw_roots(guide)

    @property
    def is_done(self) -> bool:
        return self.solved_to is not None or self.lower.is_full

    def error(self, seconds: float, fewest: int) -> float:
        """On fresh beliefs: as many as these seconds allow, from `fewest` to `AUDITED`."""
        if self.solved_to is not None:
            return self.solved_to
        until, fresh = time.monotonic() + seconds, self.sampler.draw(AUDITED, self.guide)
        gaps = self._gaps  # those measured since the last turn still hold
        while len(gaps) < AUDITED and (len(gaps) < fewest or time.monotonic() < until):
            gaps.append(float(self.lower.gaps(fresh.take(slice(len(gaps), len(gaps) + 1)))[0]))
        return nearly_all(np.array(gaps), math.ceil)  # of few beliefs, that is the worst

    def work(self, pause: float, deadline: float, report: Callable[[float], None]) -> None:
        """Only the deadline cuts a batch short, so going on after a pause gives the same as never pausing.

        `report` is told how near the target is, from 0 to 1.
        """
        while time.monotonic() < pause and not self.is_done:
            self._take_turn(deadline)
            report(self.target / max(self._errors[-1], self.target) if self._errors else 0.0)

    def study(self, beliefs: Pool, deadline: float) -> None:
        """Work on nothing but these beliefs, and what probes would make of them."""
        while time.monotonic() < deadline:
            chosen = self.sampler.rng.integers(len(beliefs.cells), size=self._root_count())
            self.lower.work(self.sampler.faces(beliefs.take(chosen)), FOLLOWING, None, deadline)

    def _take_turn(self, deadline: float) -> None:
        sampler, lower = self.sampler, self.lower
        self._turn += 1
        self._gaps.clear()
        steer = self.guide if self._turn % 3 else None
        if sampler.is_vast and self._turn % 8 == 5:
            # A plan that pays only after many steps is found by acting as the MDP would, or not at all.
            states = sampler.rng.integers(len(lower.problem.potential), size=4 * self._root_count())
            lower.work(certain(lower.problem.blocks, states), KNOWING, None, deadline)
        elif self._turn % 4 == 1:
            lower.work(lower.start, SEEKING, steer, deadline)
        elif lower.work(self._roots, FOLLOWING if sampler.is_vast else ROAMING, steer, deadline):
            if time.monotonic() < deadline:
                self._audit(steer)
        elif lower.backups > self._drawn_at + 6 * len(self._roots.cells):
            self._draw_roots(steer)

    def _audit(self, steer: Layer | None) -> None:
        """The bound has settled: either it is good enough, or its tolerance must be finer."""
        lower, target = self.lower, self.target
        if lower.tolerance >= target:
            lower.tighten(3.0)
            return
        fresh = self._draw_roots(steer).take(slice(AUDITED))
        self._errors.append(error := nearly_all(lower.gaps(fresh, target)))
        if error <= target:
            self.solved_to = error
        # An audit that fails early is noisy, so a few are asked. Gains finer than this would only add vectors.
        elif lower.tolerance > max(self._errors[-4:]) / 200:
            lower.tighten(min(max(2.0, 1.5 * error / target), 8.0))

    def _draw_roots(self, steer: Layer | None) -> Pool:
        """Returns the beliefs that the roots were made from."""
        sampler, start, self._drawn_at = self.sampler, self.lower.start, self.lower.backups
        self._roots = drawn = sampler.draw(count := self._root_count(), steer)
        if sampler.is_vast:  # every run passes through the start, which has the most to reveal
            roots = merged(drawn, start.take(sampler.rng.integers(len(start.cells), size=count // 8)))
            self._roots = sampler.faces(roots.take(sampler.rng.permutation(len(roots.cells))))
        return drawn

    def _root_count(self) -> int:
        """Enough that a batch, which grows with the work done, runs from each only a few times."""
        return max(
            ROOTS, 4 * len(self.lower.heights), min(self.lower.backups // 1024, 2**21 // self.sampler.height)
        )
