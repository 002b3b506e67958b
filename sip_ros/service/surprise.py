"""Telling a model whose beliefs keep surprising it from one that met a ghost."""

from collections import deque

import numpy as np

from sip_ros.service.belief import SECOND
from sip_ros.service.entry import Chunk
from sip_ros.service.results import Results

# In `light` and `pedestrian`, another order of states leaves 6% to 25% of the steps unexplained. The noise of
# 200 particles leaves up to 1.2%, in `crosswalk`.
_OFTEN, _STEPS = 8, 160
_REMEMBERED = 60 * SECOND


class _Count:
    """The steps of a model or an instance, since one was unexplained."""

    def __init__(self) -> None:
        self.steps = self.time = 0
        self._unexplained: deque[int] = deque(maxlen=_OFTEN)

    def is_often(self, time: int) -> bool:
        """With one more unexplained step."""
        self.time = time
        self._unexplained.append(self.steps)
        return len(self._unexplained) == _OFTEN and self.steps - self._unexplained[0] < _STEPS


class Surprised:
    """Surprise is persistent where it comes often among the steps of one instance, or of all of a model's."""

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], _Count] = {}  # by model and instance; "" for all of them
        self._persistent: dict[str, tuple[int, str]] = {}  # by model: when it last was, and in which instance

    def add(self, chunk: Chunk) -> None:
        batches = {entry.results for entry in chunk.entries}
        if not (
            self._counts or any(each and np.count_nonzero(each.surprises.unexplained) for each in batches)
        ):
            return
        for (instance, _, _, belief, _, _, results, row), time in zip(
            chunk.entries, chunk.arrivals, strict=True
        ):
            is_step, is_unexplained = results.derived(_as_python)[row] if results else (False, False)
            for key in ((belief.model, ""), (belief.model, instance)) if is_step else ():
                if is_unexplained and key not in self._counts:
                    self._counts[key] = _Count()
                if count := self._counts.get(key):
                    count.steps += 1
                    if is_unexplained and count.is_often(time):
                        self._persistent[belief.model] = time, instance
        for now in chunk.arrivals[-1:]:
            self._counts = {
                key: each for key, each in self._counts.items() if abs(now - each.time) < _REMEMBERED
            }

    def warnings(self, now: int | None = None) -> list[str]:
        """Of the last minute; with no time, of the whole run."""
        return [
            f"the beliefs of the model {model!r} keep moving in ways that it does not allow, as in {instance}: "
            "compare their order of states with `sip-ros check`, and its transitions and sensors with the tracker's"
            for model, (time, instance) in sorted(self._persistent.items())
            if now is None or abs(now - time) < _REMEMBERED
        ]


def _as_python(results: Results) -> list[tuple[bool, bool]]:
    bits, unexplained = results.surprises
    return list(zip((bits > 0).tolist(), unexplained.tolist(), strict=True))
