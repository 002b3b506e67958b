"""Influence of information over a sliding window, for every instance of one model.

Each instance has a slot: a ring of its latest steps. A kernel feeds it a batch's rows, in order.
"""

import math
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.jit import kernel
from sip_ros.service.belief import SECOND

# The columns of a batch's rows. ADVANCE is the number of steps since the instance's last row, and PLACE is where
# the service keeps the belief.
SLOT, TIME, ACTION, ADVANCE, STALE, PLACE = range(6)
Row = tuple[int, int, int, int, int, int]
JOINED, RESTART, REPEAT = -2, -1, 0  # JOINED: a restart, at a step that may not be the first
_MISSED = 0  # a ring's steps use the slot's column for the number of steps that went missing before them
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

    def slide(self, rows: Ints, slots: int, influence: Floats, hesitating: Flags, assumed: Flags) -> Window:
        """A row whose ACTION is -1 is a step of which nothing is known. Its cause is a feature that it hesitates over.

        Influence is on what the planner did, so it has none where the action is `assumed`.
        """
        self._rings = _Rings(*(with_rows(array, slots) for array in self._rings))
        return Window(*_slide(*self._rings, self._span, rows, influence, hesitating, assumed))


def with_rows(array: np.ndarray, rows: int) -> np.ndarray:  # type: ignore[type-arg,unused-ignore]
    """The array, padded with zeros to at least this many rows."""
    if len(array) >= rows:
        return array
    grown = np.zeros((max(rows, 2 * len(array)), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


@kernel
def _slide(
    written: Ints,
    runs: Ints,
    steps: Ints,
    ring: Floats,
    span: int,
    rows: Ints,
    influence: Floats,
    hesitating: Flags,
    assumed: Flags,
) -> tuple[Floats, Ints, Ints, Floats, Ints, Floats, Flags]:
    n, features = influence.shape
    capacity = steps.shape[1]
    total, seconds, held = np.zeros((n, features)), np.zeros(n), np.zeros(n)
    counted, missed, cause = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    longer = np.zeros(n, np.bool_)
    for i in range(n):
        slot, time, action, advance = rows[i, SLOT], rows[i, TIME], rows[i, ACTION], rows[i, ADVANCE]
        if advance < 0 or written[slot] == 0:
            written[slot] = 0
            runs[slot, _CAUSE], runs[slot, _JOINED_AT] = -1, -1 if advance == RESTART else time
        is_new = advance != REPEAT or written[slot] == 0
        if is_new:
            written[slot] += 1
        last = (written[slot] - 1) % capacity
        if is_new:
            steps[slot, last, _MISSED] = max(advance - 1, 0)
            steps[slot, last, TIME] = time
        if is_new or steps[slot, last, ACTION] < 0:  # a repeat only supplies what its step lacked
            steps[slot, last, ACTION] = action
            for f in range(features):
                ring[slot, last, f] = influence[i, f]

        cause[i] = -1
        in_run = action >= 0
        first = final = since = time
        for back in range(min(written[slot], capacity)):
            at = (last - back + capacity) % capacity
            in_run = in_run and steps[slot, at, ACTION] == action
            if time - steps[slot, at, TIME] >= span:
                break
            missed[i] += steps[slot, at, _MISSED]
            if steps[slot, at, ACTION] < 0:
                missed[i] += 1
                continue
            first = steps[slot, at, TIME]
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
        if assumed[i]:
            counted[i], seconds[i] = 0, 0.0
            for f in range(features):
                total[i, f] = 0.0
        if counted[i] == 0:  # an instance that reports no actions has no gaps
            missed[i] = 0
    return total, counted, missed, seconds, cause, held, longer
