"""The base solution for tables: right all over belief space, where a solver only promises what the start reaches."""

import math
import time
from collections.abc import Callable

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.precompute.beliefs import Sampler, certain, merged
from sip_ros.precompute.chain import nearly_all
from sip_ros.precompute.far_search import FarSearch
from sip_ros.solve.pomdp.lower import SEEKING
from sip_ros.solve.pomdp.trials import Exploration
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.layer import Layer

ROAMING = Exploration(wander=0.3, peek=0.3, informed=0.1, patience=0.5)
FOLLOWING = Exploration(
    wander=0.1, peek=0.05, informed=0.6, patience=2.0
)  # where not everything can be covered
KNOWING = Exploration(wander=0.0, peek=0.0, informed=1.0, patience=4.0)  # for runs from a certain belief
BRIEF = Exploration(wander=0.5, peek=0.3, informed=0.1, patience=0.1)
ROOTS, AUDITED, SEARCHED = 256, 192, 4  # beliefs
BASE_ERROR = 0.4  # the part of the precision that the base may use up
SEARCH_AFTER = 2**16  # backups
WORK = 1e8  # instructions of a check, per second of the time limit: about a twentieth of it
TRIES = 4  # each mends the holes that it finds; after so many, more ordinary work is the quicker way
AIMED = 5  # times the precision: with a smaller error, the scale is known well enough
HOLE = 2  # times the precision
PER_PAIR, PER_HOME = 48, 128  # backups that must find no hole: per pair of hidden states, and per home

Aim = Callable[[bool], float]
"""The precision to work to: given True, by the bound as it stands; given False, a first guess."""


class Base:
    """Work on a sampler's lower bound, until its error on fresh beliefs meets a target and a search finds no more.

    An imported policy, `guide`, steers some of the runs. Its vectors are not copied, since they need not be
    lower bounds; backups along its runs recover whatever it truly earns.
    """

    def __init__(self, sampler: Sampler, guide: Layer | None, aim: Aim, seconds: float) -> None:
        self.sampler, self.lower, self.guide, self._aim = sampler, sampler.lower, guide, aim
        self.precision = aim(False)
        self.solved_to: float | None = None  # the error that met the target
        self.is_near = False  # it has passed an audit, though perhaps not the other checks
        self._work = WORK * seconds
        self._search = FarSearch(self.lower, self._work)
        self._errors: list[float] = []
        self._turn, self._is_aimed = 0, False
        self._gaps: list[float] = []
        self._ceilings: list[float] = []
        self._draw_roots(guide)

    @property
    def target(self) -> float:
        return BASE_ERROR * self.precision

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
            one = fresh.take(slice(len(gaps), len(gaps) + 1))
            gaps.append(float(self.lower.gaps(one)[0]))
            self._ceilings.append(-float(self.lower.at(one)[0]))
        return nearly_all(np.array(gaps), math.ceil)  # of few beliefs, that is the worst

    @property
    def audited(self) -> tuple[Floats, Floats]:
        """The gaps behind `error`, and the ceilings of their beliefs. Empty for a base that is solved."""
        return np.array(self._gaps), np.array(self._ceilings)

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
        self._ceilings.clear()
        steer = self.guide if self._turn % 3 else None
        if lower.backups > SEARCH_AFTER and not self._search.has_run:  # it may never be near enough to solved
            self._search.run(lower.start, self.precision, deadline)
        elif sampler.is_vast and self._turn % 8 == 5:
            # A plan that pays only after many steps is found by acting as the MDP would, or not at all.
            states = sampler.rng.integers(len(lower.problem.potential), size=4 * self._root_count())
            lower.work(certain(lower.problem.blocks, states), KNOWING, None, deadline)
        elif self._turn % 4 == 1:
            lower.work(lower.start, SEEKING, steer, deadline)
        elif lower.work(self._roots, FOLLOWING if sampler.is_vast else ROAMING, steer, deadline):
            if time.monotonic() < deadline:
                self._audit(steer, deadline)
        elif lower.backups > self._drawn_at + 6 * len(self._roots.cells):
            self._draw_roots(steer)

    def _audit(self, steer: Layer | None, deadline: float) -> None:
        """The bound has settled: either it is good enough, or its tolerance must be finer."""
        lower = self.lower
        if lower.tolerance < self.target and not self._is_aimed:
            self.precision = self._aim(True)
        if lower.tolerance >= (target := self.target):
            lower.tighten(3.0)
            return
        fresh = self._draw_roots(steer).take(slice(AUDITED))
        self._errors.append(error := nearly_all(gaps := lower.gaps(fresh, target)))
        self._is_aimed = target < error < AIMED * self.precision
        if error <= target:
            self.is_near = True
            for recorded in self.sampler.recalled(ROOTS):  # the vehicle goes there, so they get more care
                lower.mend(recorded, FOLLOWING, lower.tolerance / 8, 4 * ROOTS)
            worst = fresh.take(np.argsort(-gaps, kind="stable")[:SEARCHED])
            is_whole = any(self._has_no_holes(deadline) for _ in range(TRIES))
            if is_whole and self._withstands_search(fresh, worst, deadline):
                self.solved_to = error
        # An audit that fails early is noisy, so a few are asked. Gains finer than this would only add vectors.
        elif lower.tolerance > max(self._errors[-4:]) / max(200, 10 * lower.problem.horizon):
            lower.tighten(min(max(2.0, 1.5 * error / target), 8.0))

    def _has_no_holes(self, deadline: float) -> bool:
        """An audit speaks of most beliefs. A plan that wins at only a few, but by much, takes many more to find."""
        sampler, lower = self.sampler, self.lower
        wanted = max(PER_PAIR * sampler.height**2, PER_HOME * sampler.live_homes)
        left = int(min(wanted, self._work / lower.cost()))
        while left > 0:
            count = min(left, 2**20 // sampler.height + 1)
            faces = sampler.faces(sampler.draw(max(count // 4, ROOTS), self.guide))
            roots = merged(faces, sampler.ridges(faces))
            if lower.mend(roots, BRIEF, HOLE * self.precision, count) or time.monotonic() > deadline:
                return False
            left -= count
        return True

    def _withstands_search(self, fresh: Pool, worst: Pool, deadline: float) -> bool:
        lower, watched = self.lower, merged(self.lower.start, fresh)
        before = lower.at(watched)
        is_finished = self._search.run(merged(lower.start, worst), self.precision, deadline)
        return is_finished and bool((lower.at(watched) - before).max() <= self.precision)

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
