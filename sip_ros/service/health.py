"""How the explainer is doing, as the level, summary and values of a diagnostic status."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.service.belief import SECOND
from sip_ros.service.codec import wire
from sip_ros.service.display.fields import status_text
from sip_ros.service.entry import Chunk, Entries, Entry, Tick
from sip_ros.service.results import UNKNOWN_ACTION
from sip_ros.service.roster import Roster
from sip_ros.service.status import NAME_LIMIT, STATUSES
from sip_ros.service.surprise import Surprised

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
    latencies: list[Ints]


class Health:
    """`clock` is in seconds of steady time."""

    def __init__(self, roster: Roster, clock: float) -> None:
        self.missed_ticks = 0
        self._rejected = 0
        self._roster, counts = roster, roster.counts
        self._surprised = Surprised()
        self._latest = Tick(0, Entries.of())
        self._periods = deque([_Period(clock, counts.received, counts.evicted, 0, [], [])], maxlen=_PERIODS)

    def note(self, tick: Tick, chunk: Chunk, seconds: float) -> None:
        """A tick whose explanations were published `seconds` after its start."""
        self._latest, arrivals = tick, chunk.entries
        self._surprised.add(chunk)
        period = self._periods[-1]
        period.durations.append(seconds)
        published = tick.time + round(seconds * SECOND)
        period.latencies.append(published - chunk.batch.rows[:: len(arrivals) // 50 + 1, wire.TIME])
        self._rejected += sum(isinstance(each, Entry) and not each.waiting for each in arrivals.parts)

    def report(self, clock: float, dropped: int, errors: Sequence[str], warnings: Sequence[str]) -> Report:
        counts, first, entries = self._roster.counts, self._periods[0], self._latest.entries
        elapsed = max(clock - first.start, 1e-9)
        durations = [seconds * 1e3 for period in self._periods for seconds in period.durations]
        latencies = (
            np.concatenate([[], *(lags for period in self._periods for lags in period.latencies)]) / 1e6
        )
        each = np.empty(len(entries), np.int64)
        each[entries.unexplained] = [entries[place].status for place in entries.unexplained]
        for results, places, rows in entries.groups:
            each[places] = results.status[rows]
        statuses = dict(zip(STATUSES, np.bincount(each, minlength=len(STATUSES)).tolist(), strict=True))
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
            "instances": str(len(entries)),
            **{f"instances {status.words}": str(statuses[status]) for status in STATUSES},
        }
        for entry in map(entries.__getitem__, np.flatnonzero(each)[:_MOST_NAMED].tolist()):
            values[f"instance {entry.instance}"] = status_text(entry)

        losses = dropped + counts.evicted
        warnings = [*warnings, *(f"{n} {status.words}" for status, n in statuses.items() if status and n)]
        warnings += [*_unknown_actions(entries), *self._surprised.warnings(self._latest.time)]
        if losses > first.losses:
            warnings.append("past its capacity, or losing messages: the oldest input is dropped")
        if self.missed_ticks > first.missed_ticks:
            warnings.append("short of CPU: ticks are missed")
        self._periods.append(_Period(clock, counts.received, losses, self.missed_ticks, [], []))
        if errors or warnings:
            return Report(ERROR if errors else WARN, "; ".join((*errors, *warnings)), values)
        return Report(OK, f"explaining {len(entries)}" if entries else "waiting for beliefs", values)


def _unknown_actions(entries: Entries) -> list[str]:
    found = {
        (entries[place].kind.action[:NAME_LIMIT], results.explainer)
        for results, places, rows in entries.groups
        for place in places[results.planner_action[rows] == UNKNOWN_ACTION].tolist()
    }
    texts = (
        f"the planner's action {action!r} is none of {explainer.name}'s ({', '.join(explainer.actions)})"
        for action, explainer in found
    )
    return sorted(texts)[:_MOST_NAMED]


def _percentiles(name: str, milliseconds: Floats) -> dict[str, str]:
    ordered = np.sort(milliseconds)
    return {
        f"{name} p{percent} (ms)": f"{ordered[len(ordered) * percent // 100]:.2f}" if len(ordered) else "none"
        for percent in (50, 95, 99)
    }
