"""Influence of information over a sliding window, for every instance of one model.

Each instance has a slot: a ring of its latest steps. A kernel feeds it a batch's rows, in order.
"""

import math
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints, with_rows
from sip_ros.explain.explainer import OWN_ACTION
from sip_ros.jit import kernel
from sip_ros.service.belief import SECOND
from sip_ros.service.codec import wire
from sip_ros.service.instances import REPEAT, RESTART

_MISSED, _TIME, _ACTION = range(3)  # of a ring's step. The first is how many went missing before it
# A slot's run of one action: its cause, its start, whether that is a bound, and when its history was joined.
_CAUSE, _SINCE, _BOUND, _JOINED_AT = range(4)

STEPS_PER_SECOND = 50  # a faster planner gets a shorter window


class Window(NamedTuple):
    """The window that ends at each row of a batch."""

    influence: Floats  # (n, features), in bits
    steps: Ints
    missed: Ints
    seconds: Floats
    cause: Ints  # the feature because of which the action is being taken, or -1
    held: Floats  # seconds for which the action has been taken without a gap; past the window, for that cause
    held_longer: Flags  # and perhaps for longer


class _Rings(NamedTuple):
    written: Ints  # (slots,)
    runs: Ints  # (slots, 4)
    steps: Ints  # (slots, capacity, 3)
    influence: Floats  # (slots, capacity, features)


class Windows:
    def __init__(self, features: int, seconds: float) -> None:
        self._span = round(seconds * SECOND)
        capacity = math.ceil(seconds * STEPS_PER_SECOND) + 1
        self._rings = _Rings(
            np.zeros(0, np.int64),
            np.zeros((0, 4), np.int64),
            np.zeros((0, capacity, 3), np.int64),
            np.zeros((0, capacity, features)),
        )

    def clear(self) -> None:
        self._rings.written[:] = 0

    def slide(
        self, rows: Ints, slots: int, acted: Ints, acting: Flags, influence: Floats, hesitating: Flags
    ) -> Window:
        """A row that is not `acting` is a step of which nothing is known. A cause is a feature that is hesitated over.

        Influence is on what the planner did, so it has none where the action is the explainer's own.
        """
        if slots > len(self._rings.written):
            self._rings = _Rings._make(with_rows(array, slots) for array in self._rings)
        return Window(*_slide(*self._rings, self._span, rows, acted, acting, influence, hesitating))


@kernel
def _slide(
    written: Ints,
    runs: Ints,
    steps: Ints,
    ring: Floats,
    span: int,
    rows: Ints,
    acted: Ints,
    acting: Flags,
    influence: Floats,
    hesitating: Flags,
) -> tuple[Floats, Ints, Ints, Floats, Ints, Floats, Flags]:
    n, features = influence.shape
    capacity = steps.shape[1]
    total, seconds, held = np.zeros((n, features)), np.zeros(n), np.zeros(n)
    counted, missed, cause = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    longer = np.zeros(n, np.bool_)
    for i in range(n):
        slot, time, advance = rows[i, wire.SLOT], rows[i, wire.TIME], rows[i, wire.ADVANCE]
        action = acted[i] if acting[i] else -1
        if advance < 0 or written[slot] == 0:
            written[slot] = 0
            runs[slot, _CAUSE], runs[slot, _JOINED_AT] = -1, -1 if advance == RESTART else time
        is_new = advance != REPEAT or written[slot] == 0
        if is_new:
            written[slot] += 1
        last = (written[slot] - 1) % capacity
        if is_new:
            steps[slot, last, _MISSED] = max(advance - 1, 0)
            steps[slot, last, _TIME] = time
        if is_new or steps[slot, last, _ACTION] < 0:  # a repeat only supplies what its step lacked
            steps[slot, last, _ACTION] = action
            for f in range(features):
                ring[slot, last, f] = influence[i, f]

        cause[i] = -1
        in_run = action >= 0
        first = final = since = time
        for back in range(min(written[slot], capacity)):
            at = last - back + capacity * (back > last)
            in_run = in_run and steps[slot, at, _ACTION] == action
            if time - steps[slot, at, _TIME] >= span:
                break
            missed[i] += steps[slot, at, _MISSED]
            if steps[slot, at, _ACTION] < 0:
                missed[i] += 1
                continue
            first = steps[slot, at, _TIME]
            if counted[i] == 0:
                final = first
            counted[i] += 1
            for f in range(features):
                total[i, f] += ring[slot, at, f]
            if in_run:  # so far `total` covers only the run of this action
                since = first
                cause[i], most = -1, -np.inf
                for f in range(features):
                    if hesitating[i, f] and total[i, f] > most:
                        cause[i], most = f, total[i, f]
            in_run = in_run and steps[slot, at, _MISSED] == 0
        # The run reaches past the window, or past a ring that a fast planner has filled.
        beyond = in_run and written[slot] > counted[i]
        if not (beyond and cause[i] == runs[slot, _CAUSE]):
            runs[slot, _CAUSE], runs[slot, _SINCE], runs[slot, _BOUND] = cause[i], since, beyond
        held[i] = (time - runs[slot, _SINCE]) / SECOND
        longer[i] = beyond and (runs[slot, _BOUND] != 0 or runs[slot, _SINCE] == runs[slot, _JOINED_AT])
        seconds[i] = (final - first) / SECOND
        if rows[i, wire.ACTION] == OWN_ACTION:
            counted[i], seconds[i] = 0, 0.0
            for f in range(features):
                total[i, f] = 0.0
        if counted[i] == 0:  # an instance that reports no actions has no gaps
            missed[i] = 0
    return total, counted, missed, seconds, cause, held, longer
