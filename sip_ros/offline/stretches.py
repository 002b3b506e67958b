"""Joining an instance's consecutive beliefs that meet a condition into stretches, and keeping the largest."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.service.belief import SECOND
from sip_ros.service.codec import wire
from sip_ros.service.config import Config
from sip_ros.service.entry import Chunk, Entry, Group

Item = TypeVar("Item")
LAPSE = SECOND // 2  # a noisy belief flickers; a lapse this short does not end a stretch


class Pace:
    """For each entry of a chunk, the time that it stands for and whether it is a new decision."""

    def __init__(self, config: Config) -> None:
        self._period, self._longest = round(SECOND / config.rate), round(config.stale_after * SECOND)
        self._latest: dict[str, list[int]] = {}  # the time and the step
        self.settled = 0  # no later belief can extend a stretch that ended before this
        self.times: Ints = np.zeros(0, np.int64)
        self.durations: Ints = np.zeros(0, np.int64)
        self.is_new: Flags = np.zeros(0, np.bool_)

    def advance(self, chunk: Chunk) -> None:
        rows, previous, self.times = chunk.batch.rows, chunk.previous, chunk.arrivals
        steps = np.where(rows[:, wire.STEP], rows[:, wire.STEP], rows[:, wire.TIME])
        marks = np.column_stack((self.times, steps))
        before, firsts = marks[previous], np.flatnonzero(previous < 0)
        for place, name in zip(firsts.tolist(), rows[firsts, wire.NAME].tolist(), strict=True):
            before[place] = self._latest.get(chunk.batch.names[name], (-self._longest, -1))
        gaps = self.times - before[:, 0]
        self.durations, self.is_new = (
            np.where(gaps < self._longest, gaps, self._period),
            steps != before[:, 1],
        )
        if len(rows):
            oldest = self.times.item(-1) - self._longest
            self.settled = oldest - LAPSE
            latest = self._latest | dict(
                zip(chunk.lasts, marks[[*chunk.lasts.values()]].tolist(), strict=True)
            )
            self._latest = {name: last for name, last in latest.items() if last[0] >= oldest}


@dataclass
class Stretch:
    start: int
    end: int  # the arrival of its last belief
    duration: int  # the time that its beliefs stand for, without the lapses
    sums: Floats
    height: float
    peak: Entry  # the belief of the greatest height
    peak_time: int

    def extend(self, later: "Stretch") -> None:
        self.end, self.duration = later.end, self.duration + later.duration
        self.sums = self.sums + later.sums
        if later.height > self.height:
            self.height, self.peak, self.peak_time = later.height, later.peak, later.peak_time


class Stretches:
    def __init__(self, pace: Pace, finish: Callable[[Stretch], None]) -> None:
        self._pace, self._finish = pace, finish
        self._open: dict[tuple[str, str, int], Stretch] = {}

    def add(self, chunk: Chunk, group: Group, flagged: Flags, heights: Floats, weights: Floats) -> None:
        """Each array has a row per entry of the group. A stretch sums `weights` over its flagged rows."""
        if not flagged.any():
            return
        instances = chunk.batch.rows[group.places[flagged], wire.NAME]
        order = np.argsort(instances, kind="stable")
        rows = np.flatnonzero(flagged)[order]
        places, heights = group.places[rows], heights[rows]
        times, durations = self._pace.times[places], self._pace.durations[places]
        breaks = (np.diff(instances[order]) != 0) | (np.diff(times) - durations[1:] > LAPSE)
        firsts = np.flatnonzero(np.append(True, breaks))
        sums = np.add.reduceat(weights[rows], firsts)
        for first, after, total in zip(firsts, [*firsts[1:], len(rows)], sums, strict=True):
            top = first + heights[first:after].argmax()
            start, end, duration = int(times[first]), int(times[after - 1]), int(durations[first:after].sum())
            peak = chunk.entries[places[top]]
            stretch = Stretch(start, end, duration, total, float(heights[top]), peak, int(times[top]))
            explainer = group.results.explainer  # a planner's actions may grow, and the sums with them
            self._join(
                (peak.instance, explainer.name, len(explainer.actions)),
                stretch,
                start - int(durations[first]),
            )

    def close(self, before: float = np.inf) -> None:
        """Finish those that ended before this time."""
        for key in [key for key, stretch in self._open.items() if stretch.end < before]:
            self._finish(self._open.pop(key))

    def _join(self, key: tuple[str, str, int], stretch: Stretch, since: int) -> None:
        earlier = self._open.get(key)
        if earlier is not None and since - earlier.end <= LAPSE:
            earlier.extend(stretch)
            return
        if earlier is not None:
            self._finish(earlier)
        self._open[key] = stretch


class Largest(Generic[Item]):
    """The items with the highest scores. One is made only if it is among them so far."""

    def __init__(self, most: int) -> None:
        self.count = 0
        self._most = most
        self._heap: list[tuple[float, int, str, int, Item]] = []

    def offer(self, score: float, stretch: Stretch, make: Callable[[], Item]) -> None:
        self.count += 1
        key = (score, -stretch.start, stretch.peak.instance, self.count)
        if len(self._heap) < self._most:
            heapq.heappush(self._heap, (*key, make()))
        elif self._heap and key > self._heap[0][:4]:
            heapq.heapreplace(self._heap, (*key, make()))

    def ranked(self) -> list[Item]:
        return [kept[-1] for kept in sorted(self._heap, reverse=True)]
