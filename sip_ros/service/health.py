"""How the explainer is doing, as the level, summary and values of a diagnostic status."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sip_ros.service.belief import SECOND
from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.engine import UNKNOWN_ACTION
from sip_ros.service.reading import Reading, Tick
from sip_ros.service.service import Counts
from sip_ros.service.status import NAME_LIMIT, Status

OK, WARN, ERROR = 0, 1, 2
_PERIODS = 10  # reports over which rates and percentiles are taken, and for which a loss is announced
_MOST_NAMED = 10


class Report(NamedTuple):
    level: int
    message: str
    values: dict[str, str]


class _Period(NamedTuple):
    start: float
    received: int
    losses: int
    missed_ticks: int
    durations: list[float]
    latencies: list[int]


class Health:
    """`clock` is in seconds of steady time."""

    def __init__(self, counts: Counts, clock: float) -> None:
        self.missed_ticks = 0
        self._rejected = 0
        self._counts = counts
        self._latest = Tick(0, [])
        self._periods = deque([_Period(clock, counts.received, counts.evicted, 0, [], [])], maxlen=_PERIODS)

    def note(self, tick: Tick, arrivals: Sequence[Reading], seconds: float) -> None:
        """A tick whose explanations were published `seconds` after its start."""
        self._latest = tick
        period = self._periods[-1]
        period.durations.append(seconds)
        published = tick.time + round(seconds * SECOND)
        period.latencies.extend(published - reading.stamp for reading in arrivals[:: len(arrivals) // 50 + 1])
        self._rejected += sum(not reading.status.is_explained for reading in arrivals)

    def report(self, clock: float, dropped: int, errors: Sequence[str], warnings: Sequence[str]) -> Report:
        counts, first, readings = self._counts, self._periods[0], self._latest.readings
        elapsed = max(clock - first.start, 1e-9)
        durations = [seconds * 1e3 for period in self._periods for seconds in period.durations]
        latencies = np.array([lag for period in self._periods for lag in period.latencies]) / 1e6
        statuses = Counter(reading.status for reading in readings)
        values = {
            "tick rate (Hz)": f"{len(durations) / elapsed:.1f}",
            "belief rate (Hz)": f"{(counts.received - first.received) / elapsed:.1f}",
            **_percentiles("latency", latencies),
            **_percentiles("tick", np.array(durations)),
            "missed ticks": str(self.missed_ticks),
            "received": str(counts.received),
            "dropped": str(dropped),
            "out of order": str(counts.out_of_order),
            "rejected": str(self._rejected),
            "evicted instances": str(counts.evicted),
            "instances": str(len(readings)),
            **{f"instances {status.words}": str(statuses[status]) for status in Status},
        }
        for reading in [reading for reading in readings if reading.status != Status.OK][:_MOST_NAMED]:
            values[f"instance {reading.instance}"] = explanation_fields(reading)["status_text"]

        losses = dropped + counts.evicted
        warnings = [*warnings, *(f"{n} {status.words}" for status, n in sorted(statuses.items()) if status)]
        warnings += _unknown_actions(readings)
        if losses > first.losses:
            warnings.append("past its capacity, or losing messages: the oldest input is dropped")
        if self.missed_ticks > first.missed_ticks:
            warnings.append("short of CPU: ticks are missed")
        self._periods.append(_Period(clock, counts.received, losses, self.missed_ticks, [], []))
        if errors or warnings:
            return Report(ERROR if errors else WARN, "; ".join((*errors, *warnings)), values)
        return Report(OK, f"explaining {len(readings)}" if readings else "waiting for beliefs", values)


def _unknown_actions(readings: Sequence[Reading]) -> list[str]:
    found = {
        (reading.belief.action[:NAME_LIMIT], reading.batch.model)
        for reading in readings
        if reading.batch is not None
        and reading.batch.engine.action_index[reading.belief.action] == UNKNOWN_ACTION
    }
    texts = (
        f"the planner's action {action!r} is none of {model.name}'s ({', '.join(model.actions)})"
        for action, model in found
    )
    return sorted(texts)[:_MOST_NAMED]


def _percentiles(name: str, milliseconds: np.ndarray) -> dict[str, str]:  # type: ignore[type-arg,unused-ignore]
    ordered = np.sort(milliseconds)
    return {
        f"{name} p{percent} (ms)": f"{ordered[len(ordered) * percent // 100]:.2f}" if len(ordered) else "none"
        for percent in (50, 95, 99)
    }
