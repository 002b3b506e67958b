"""Telling a model whose beliefs keep surprising it from one that met a ghost."""

from collections import Counter, defaultdict, deque
from typing import NamedTuple

import numpy as np

from sip_ros.service.belief import SECOND
from sip_ros.service.entry import Chunk

_SPAN = 60 * SECOND
_OFTEN = 6  # a ghost comes and goes in two jumps
# In the built-in models, another state order leaves 2% to 14% of the steps unexplained, and 200 particles under 0.6%.
_PART = 0.015


class _Event(NamedTuple):
    time: int
    instance: str
    steps: int  # that its model had taken by then


class Surprised:
    """Surprise is persistent if it is often in a minute: in one instance, or in a fair part of a model's steps."""

    def __init__(self) -> None:
        self._steps: Counter[str] = Counter()
        self._events: dict[str, deque[_Event]] = defaultdict(lambda: deque(maxlen=_OFTEN))
        self._by_instance: dict[str, list[int]] = {}
        self._persistent: dict[str, _Event] = {}  # by model: the latest that made it so

    def add(self, chunk: Chunk) -> None:
        # The usual chunk has no such belief, and is passed with a glance at each batch.
        for results in dict.fromkeys(entry.results for entry in chunk.entries):
            if results is not None:
                model, (bits, unexplained) = results.explainer.name, results.surprises
                if np.count_nonzero(unexplained):
                    _, places, rows = next(group for group in chunk.groups if group.results is results)
                    flagged = unexplained[rows]
                    steps = self._steps[model] + (bits > 0).cumsum()[rows[flagged]]
                    for place, step in zip(places[flagged].tolist(), steps.tolist(), strict=True):
                        self._note(model, _Event(chunk.arrivals[place], chunk.entries[place].instance, step))
                self._steps[model] += int(np.count_nonzero(bits))
        if chunk.arrivals and self._by_instance:
            now = chunk.arrivals[-1]
            self._by_instance = {
                name: at for name, at in self._by_instance.items() if abs(now - at[-1]) < _SPAN
            }

    def warnings(self, now: int | None = None) -> list[str]:
        """Of the last minute; with no time, of the whole run."""
        return [
            f"the beliefs of the model {model!r} keep moving further than it allows, as in {event.instance}: "
            "compare their order of states with `sip-ros check`, and its transitions and sensors with the tracker's"
            for model, event in sorted(self._persistent.items())
            if now is None or abs(now - event.time) < _SPAN
        ]

    def _note(self, model: str, event: _Event) -> None:
        events, times = self._events[model], self._by_instance.setdefault(event.instance, [])
        events.append(event)
        times[:] = *times[1 - _OFTEN :], event.time
        in_instance = len(times) == _OFTEN and event.time - times[0] < _SPAN
        in_model = len(events) == _OFTEN and event.time - events[0].time < _SPAN
        if in_instance or (in_model and _PART * (event.steps - events[0].steps) < _OFTEN):
            self._persistent[model] = event
