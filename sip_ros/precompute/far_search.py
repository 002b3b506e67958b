"""Looking for a better plan that lookahead cannot see, because its first steps look bad.

Only an upper bound shows where one may be. On most models that bound never comes down to the precision, so the
search ends when its work is spent, or when the bounds leave no room for a plan that would change a "?" much.
"""

import numpy as np

from sip_ros import clock
from sip_ros.precompute.tuning import AGAIN, CLOSED, DETOUR_TRIES, LONGEST_DETOUR
from sip_ros.solve.pomdp.lower import LowerBound
from sip_ros.solve.pomdp.upper import UpperBound
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.layer import COUNT


class FarSearch:
    def __init__(self, lower: LowerBound, work: float) -> None:
        """`work` is the most instructions of one run."""
        self._lower, self._upper, self._work = lower, UpperBound(lower), work
        self.has_run = False

    def run(self, roots: Pool, precision: float, deadline: float) -> bool:
        """Search from the roots, the first most of all. False if the clock cut it short."""
        lower, upper, horizon = self._lower, self._upper, self._lower.problem.horizon
        allowed = DETOUR_TRIES * horizon * min(horizon, LONGEST_DETOUR) / (AGAIN if self.has_run else 1)
        steps, self.has_run = upper.steps + allowed, True
        work, turn = self._work, 0
        while upper.steps < steps and work > 0:
            if clock.now() > deadline:
                return False
            columns = sum(layer.cells[:, COUNT].max() for layer in (lower.layer, upper.ceiling.teeth))
            before, cost = upper.steps, 2 * lower.cost(columns)
            wide = np.flatnonzero(upper.at(roots) - lower.at(roots) > CLOSED * precision).tolist()
            if not wide:
                break
            for root in (wide[0], wide[turn % len(wide)]):
                upper.search(roots, root)
            work, turn = work - (upper.steps - before) * cost, turn + 1
        return True
