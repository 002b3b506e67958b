"""Solving a model from its start belief, with a bound on each side."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sip_ros import clock
from sip_ros.model.factored import Model
from sip_ros.model.policy import Policy
from sip_ros.solve.policies import to_policy
from sip_ros.solve.pomdp.lower import SEEKING, LowerBound
from sip_ros.solve.pomdp.upper import UpperBound
from sip_ros.solve.problem import Problem, pose, require_settings
from sip_ros.solve.vectors.layer import COUNT, Layer

SECONDS = 10.0
LOWER_FIRST = 0.4  # of the time limit: until then, the policy matters more than the proof
UPPER_SHARE = 0.7  # of the time after that, at least

Watcher = Callable[[float, float, float], None]
"""Told the seconds so far, and the lower and upper bounds."""


@dataclass(frozen=True, eq=False)
class Solution:
    """The optimal value at the start belief lies between `lower` and `upper`."""

    lower: float
    upper: float
    seconds: float
    stopped_by: str  # precision, time or size
    _problem: Problem
    _layer: Layer

    @property
    def vectors(self) -> int:
        return int(self._layer.cells[:, COUNT].sum())

    @cached_property
    def policy(self) -> Policy:
        return to_policy(self._problem, self._layer)


def solve(
    model: Model,
    *,
    seconds: float = SECONDS,
    precision: float | None = None,
    seed: int = 0,
    watch: Watcher | None = None,
) -> Solution:
    """Work until the bounds are within `precision`, or time is up.

    By default that is 0.001% of the span of the rewards, and at most 0.01% of what seeing everything would add.
    """
    require_settings(model, precision, seconds, seed)
    began = clock.now()
    problem = pose(model)
    lower = LowerBound(problem, np.random.default_rng(seed))
    upper, start = UpperBound(lower), lower.start
    informed, is_split = float(problem.flat.start @ problem.potential), len(start.cells) > 1
    mark, marked, turns, given = -math.inf, 0, 0.0, 0.0
    while True:
        low, high = (informed + float(lower.start_chances @ bound.at(start)) for bound in (lower, upper))
        usual = min(1e-5 * problem.span, max(1e-4 * (informed - low), 1e-6 * problem.grain))
        is_precise = high - low <= (precision or usual)
        elapsed = clock.now() - began
        if watch:
            watch(elapsed, low, high)
        if is_precise or elapsed >= seconds or lower.is_full:
            break
        if low - mark > 0.01 * (high - low):
            mark, marked = low, lower.backups
        before = lower.backups
        if lower.work(start, SEEKING, deadline=began + seconds):
            lower.tighten()
        # The upper bound gets a small share of the work while the lower one rises, and most of it afterwards.
        turns += (lower.backups - before) * (0.5 if lower.backups > 4 * marked + 2000 else 0.01)
        owed, since = UPPER_SHARE * (clock.now() - began - LOWER_FIRST * seconds) - given, clock.now()
        while (upper.steps < turns or clock.now() - since < owed) and clock.now() - began < seconds:
            if not upper.inform(10 * usual):
                gaps = lower.start_chances * (upper.at(start) - lower.at(start)) if is_split else 0
                upper.search(start, int(np.argmax(gaps)))
        given += clock.now() - since
    stopped_by = "precision" if is_precise else "size" if lower.is_full else "time"
    return Solution(low, max(low, high), elapsed, stopped_by, problem, lower.vectors())
