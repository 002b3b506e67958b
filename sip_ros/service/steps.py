"""The surprise of each belief of one explainer, given the belief of its instance's step before.

A model whose beliefs keep surprising it is told from one that met a ghost: surprise is *persistent* where it comes
often among the steps of one instance, or of all of them.
"""

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints, with_rows
from sip_ros.explain.explainer import Answer, Explainer
from sip_ros.explain.vehicle.surprise import Surprises
from sip_ros.jit import kernel
from sip_ros.service.codec import wire

# In `light` and `pedestrian`, another order of states leaves 6% to 25% of the steps unexplained. The noise of
# 200 particles leaves up to 1.2%, in `crosswalk`.
_OFTEN, _STEPS = 8, 160
_TAKEN, _UNEXPLAINED, _LATEST = range(
    3
)  # a count has these, and then a ring of the steps that were unexplained


class Steps:
    def __init__(self, explainer: Explainer) -> None:
        self._explainer = explainer
        self._latest = np.zeros((0, 0), np.float32)  # each slot's state
        self._counts = np.zeros((0, _LATEST + _OFTEN), np.int64)  # of the model, then of each slot

    def follow(self, answer: Answer, rows: Ints, slots: int) -> tuple[Surprises, int]:
        """With the last row at which surprise was persistent, or −1."""
        if (predictor := self._explainer.predictor) is None:
            return Surprises.none(len(rows)), -1
        latest = self._latest if len(self._latest) else answer.state[:0]
        self._latest, self._counts = with_rows(latest, slots), with_rows(self._counts, 1 + slots)
        found = predictor.surprises(
            answer.state, rows[:, wire.SLOT].copy(), rows[:, wire.ADVANCE].copy(), self._latest
        )
        return found, _count(self._counts, rows, *found)


@kernel
def _count(counts: Ints, rows: Ints, bits: Floats, unexplained: Flags) -> int:
    last = -1
    for k in range(len(rows)):
        for number in (0, 1 + rows[k, wire.SLOT]):
            count = counts[number]
            count[_TAKEN] += bits[k] > 0
            if unexplained[k]:
                count[_LATEST + count[_UNEXPLAINED] % _OFTEN] = count[_TAKEN]
                count[_UNEXPLAINED] += 1
                earliest = count[_LATEST + count[_UNEXPLAINED] % _OFTEN]
                if count[_UNEXPLAINED] >= _OFTEN and count[_TAKEN] - earliest < _STEPS:
                    last = k
    return last
