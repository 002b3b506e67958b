"""As much solving as a closed loop needs: a policy, from some roots, until more work no longer changes it.

`solve` goes on until its bounds meet, which on a large model is long after the policy has stopped changing.
The work here is counted in backups, so only the time limit can make two runs differ.
"""

import math
import time
from threading import Event
from typing import NamedTuple

import numpy as np

from sip_ros.advise.compare.situations import Roots
from sip_ros.precompute.tuning import ROAMING
from sip_ros.solve.pomdp.lower import SEEKING, LowerBound
from sip_ros.solve.pomdp.upper import UpperBound
from sip_ros.solve.problem import Problem
from sip_ros.solve.vectors.layer import Layer

_FIRST = 2048  # backups in the first round. Each later one doubles the work
_SEARCHING = 0.1  # steps of the upper bound's search per backup; it finds the plans that begin badly
_SEARCHED = (
    8192  # backups past which those grow only as the root, since each step makes the later ones slower
)
# As parts of the regret, which is what seeing everything would add:
_SETTLED = 0.001  # the most that the last round may have gained
_FINEST = 2e-5  # smaller gains would only add vectors, which slow every run
_NEAR = 0.05  # the widest gap between the bounds at which that is believed at once
_PATIENCE = 3  # settled rounds in a row that are believed whatever the gap


class Planned(NamedTuple):
    policy: Layer
    earlier: Layer  # after half of the work. How differently it drives is part of the error
    is_settled: bool


def plan(problem: Problem, roots: Roots, seconds: float, seed: int, roaming: bool, stop: Event) -> Planned:
    """With `roaming`, the policy also learns the sharper beliefs to which a better sensor would take it."""
    lower = LowerBound(problem, np.random.default_rng(seed))
    if not len(roots.chances):  # no action can be regretted
        return Planned(lower.vectors(), lower.vectors(), True)
    pool, chances = roots.beliefs, roots.chances / roots.chances.sum()
    lower.start, lower.start_chances = pool, chances  # pruning keeps what is best at these
    upper = UpperBound(lower)
    lower.work(pool, SEEKING)  # the clock starts once this is compiled
    deadline = time.monotonic() + seconds
    policy, before, settled, goal = lower.vectors(), -np.inf, 0, _FIRST + 4 * len(chances)
    regret = 0.0

    def has_time() -> bool:
        return time.monotonic() < deadline and not stop.is_set()

    while True:
        while lower.backups < goal and has_time() and not lower.is_full:
            if roaming:
                lower.work(pool, ROAMING, deadline=deadline)
            if lower.work(pool, SEEKING, deadline=deadline) and lower.tolerance > _FINEST * regret:
                lower.tighten()
            steps = _SEARCHING * min(lower.backups, math.sqrt(_SEARCHED * lower.backups))
            while upper.steps < steps and has_time():
                if not upper.inform(1e-3 * problem.grain):
                    upper.search(pool, int(lower.rng.choice(len(chances), p=chances)))
        low, high = (float(chances @ bound.at(pool)) for bound in (lower, upper))
        regret, is_whole = max(-low, 1e-4 * problem.grain), lower.backups >= goal
        settled = settled + 1 if is_whole and low - before <= _SETTLED * regret else 0
        is_settled = settled >= (1 + roaming if high - low <= _NEAR * regret else _PATIENCE)
        if is_settled or not is_whole:
            return Planned(lower.vectors(), policy, is_settled)
        policy, before, goal = lower.vectors(), low, 2 * lower.backups
