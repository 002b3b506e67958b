"""The levels of one subset for every probe, each backed up from the one below, with their measured errors.

A level's error at a belief is its own residual there, plus the discounted mean error of the level below.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.precompute.fallback import with_fallback
from sip_ros.precompute.level import (
    BARE,
    Effort,
    Level,
    SortedBeliefs,
    Source,
    back_up_level,
    back_up_together,
)
from sip_ros.solve.pomdp.branches import Branches, Outlook, branch
from sip_ros.solve.pomdp.trials import COVERAGE
from sip_ros.solve.problem import Problem
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import Layer, joined
from sip_ros.tables.probe import Probe


class Measured(NamedTuple):
    layer: Layer
    error: float  # at nearly every belief
    carried: float  # on average: what the level above inherits
    residuals: Floats  # its own, at each test belief
    inherited: float = 0.0


def nearly_all(gaps: Floats, rounded: Callable[[float], int] = math.floor) -> float:
    return float(max(np.sort(gaps)[rounded(COVERAGE * (len(gaps) - 1))], gaps.mean()))


def measured(level: Level, inherited: float) -> Measured:
    # Beliefs with no regret, such as final ones, have no error, and would only dilute the mean.
    typical = level.residuals.sum() / max(1, np.count_nonzero(level.values))
    # A residual below the tolerance is never mended, whether or not a test belief happened to meet it.
    own = max(nearly_all(level.residuals), level.tolerance)
    return Measured(level.layer, own + inherited, float(typical) + inherited, level.residuals, inherited)


def in_shares(levels: Sequence[Measured], shapley: Floats) -> float:
    """By how much the errors of all subsets' levels move the share of a feature: the worst, at nearly every belief."""
    errors = np.array([level.residuals + level.inherited for level in levels])
    return max(map(nearly_all, np.abs(shapley.T @ errors)), default=0.0)


@dataclass(frozen=True)
class Chain:
    problem: Problem
    base: Measured
    blocks: Blocks
    train: SortedBeliefs
    test: SortedBeliefs
    effort: Effort
    falls_back: bool
    is_alone: bool  # too few subsets are at work to fill the cores
    earlier: Mapping[Probe, Measured]  # from the last round
    is_late: Callable[[], bool]  # asked before each backup; it may raise to end the work

    def fixed(self, steps: int) -> Iterator[tuple[Probe, Measured]]:
        """`ks:2` to `ks:K`. Below them is `ks:1`: the base vectors, on revealed beliefs."""
        below, step = self.base, None
        for k in range(2, steps + 1):
            if step is None or k == 3:
                step = branch(self.problem, [self._told(1.0, first=k == 2)])
            level = self._back_up(step, self._whole(below), self.effort, probe := Probe("ks", k))
            below = measured(level, self.problem.motion.discount * below.carried)
            yield probe, below

    def geometric(self, probe: Probe) -> Measured:
        """`ge:λ` (eq. 3): the same backup, repeated until it is near its fixed point."""
        homes, discount, stay = self.problem.blocks, self.problem.motion.discount, probe.length
        ratio = discount * stay  # each backup shrinks the distance to the fixed point by at least this
        rest = -self.problem.motion.reward.min() * self.problem.horizon  # a bound on that distance
        mirror, before, step = self.base, None, None
        for turn in itertools.count():
            if step is None or turn == 1:
                outlooks = self._told(stay, first=turn == 0), Outlook(1 - stay, homes, homes)
                step = branch(self.problem, outlooks)
            last = rest <= self.effort.tolerance / 2 or self.is_late()
            effort = self.effort if last else self.effort._replace(extras=0)
            below = joined([self._whole(mirror), self.base.layer])
            level = self._back_up(step, below, effort, probe if last else None)
            inherited = ratio * mirror.carried + (discount - ratio) * self.base.carried
            if turn == 0:  # the probed value is at most zero
                rest = min(rest, -2 * float(level.values.min(initial=0)) / ratio)
            if last:
                break
            rest *= ratio
            if before is not None:
                rest = min(rest, 2 * nearly_all(np.maximum(level.values - before, 0)) * ratio / (1 - ratio))
            mirror, before = measured(level, inherited), level.values
        return measured(level, inherited + ratio * rest)

    def _told(self, chance: float, first: bool) -> Outlook:
        return Outlook(chance, self.blocks, self.problem.blocks if first else self.blocks)

    def _whole(self, level: Measured) -> Layer:
        if level is self.base or not self.falls_back:
            return level.layer
        return with_fallback(level.layer, self.blocks, self.base.layer, self.problem.blocks)

    def _back_up(self, step: Branches, below: Layer, effort: Effort, probe: Probe | None) -> Level:
        earlier = self.earlier[probe].layer if probe and probe in self.earlier else BARE
        source = Source(
            step, below, self.problem.blocks, self.base.layer if self.falls_back else BARE, earlier
        )
        hurried = effort._replace(patience=0) if self.is_late() else effort
        return (back_up_together if self.is_alone else back_up_level)(
            source, self.blocks, self.train, self.test, hurried
        )
