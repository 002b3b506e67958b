"""The stretches of a drive in which the vehicle was held, read off its answer on each tick."""

import math
from collections import Counter, OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.explain.vehicle.answer import Cause
from sip_ros.explain.vehicle.verdicts import Verdict, holding
from sip_ros.offline.doubts import position_of
from sip_ros.offline.endings import ending, values_of
from sip_ros.offline.jumps import Jumps, Surprise
from sip_ros.offline.stretches import LAPSE
from sip_ros.service.belief import SECOND
from sip_ros.service.config import Config
from sip_ros.service.entry import Chunk, Tick

_AROUND = 2 * SECOND  # a belief that jumped this near to a hold may have begun or ended it
_MOST_SURPRISES = 4
_REMEMBERED = 30 * SECOND  # a phase that comes back later is told by its new ticks

_Key = tuple[Cause, tuple[str, ...]]  # with the holders


@dataclass(frozen=True)
class Hold:
    start: int
    end: int  # its last tick
    peak: int  # a tick of its main cause and holders; the action, the text and the place are of that moment
    seconds: float
    causes: dict[str, float]  # seconds, the longest first
    holders: tuple[str, ...]  # the longest first
    action: str
    text: str
    assumed_joint: bool
    ending: str
    surprises: tuple[Surprise, ...]
    # Of the first thing that the text names:
    instance: str = ""
    model: str = ""
    feature: str = ""
    object_id: str = ""
    frame: str = ""
    position: tuple[float, float] | None = None

    @property
    def cause(self) -> str:
        return next(iter(self.causes))

    def record(self, origin: int) -> dict[str, Any]:
        """For JSON. Offsets are seconds from `origin`, the start of the bag."""
        surprises = [{"offset": (each.time - origin) / SECOND, **each._asdict()} for each in self.surprises]
        offsets = {"offset": (self.peak - origin) / SECOND, "start_offset": (self.start - origin) / SECOND}
        return {**offsets, **vars(self), "cause": self.cause, "surprises": surprises}


class Held(NamedTuple):
    """All the holds of a drive, added up."""

    holds: int
    causes: dict[str, float]  # seconds, the longest first

    @property
    def text(self) -> str:
        if not self.holds:
            return "No hold was found."
        times = "once" if self.holds == 1 else f"{self.holds:,} times"
        parts = ", ".join(
            f"{cause.replace('_', ' ')} {seconds:,.1f} s" for cause, seconds in self.causes.items()
        )
        return f"Held {times}, for {sum(self.causes.values()):,.1f} s: {parts}."


def by_cause(causes: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The seconds of several holds added up, the longest first."""
    totals = {
        cause.value: round(math.fsum(each.get(cause.value, 0) for each in causes), 6) for cause in Cause
    }
    return {
        cause: totals[cause] for cause in sorted(totals, key=lambda cause: -totals[cause]) if totals[cause]
    }


class _Phase:
    """The ticks of a hold that have the same cause and holders."""

    def __init__(self, tick: Tick) -> None:
        self.ticks, self.typical, self._next, self.time = 0, tick, tick, tick.time

    def add(self, tick: Tick, ticks: int) -> None:
        """A tick from the second quarter is kept, however many come. A silence is told by its last tick but one."""
        self.ticks, self.time = ticks, tick.time
        if tick.vehicle.cause is Cause.NO_INPUT or ticks.bit_count() == 1:
            self.typical, self._next = self._next, tick


class _Open:
    def __init__(self, tick: Tick) -> None:
        self.start, self.last = tick.time, tick
        self.after: Tick | None = None  # the first tick since then
        self.counts: Counter[_Key] = Counter()
        self.longest: dict[Cause, _Phase] = {}
        self._recent: OrderedDict[_Key, _Phase] = OrderedDict()  # a tick holds on to its whole chunk
        self.firmest: dict[Hashable, Floats] = {}  # by `values_of`: each value's greatest chance
        self._verdicts: list[Verdict] = []

    def add(self, tick: Tick) -> None:
        self.last, self.after = tick, None
        key, recent = (cause := tick.vehicle.cause, tick.vehicle.holders), self._recent
        self.counts[key] += 1
        recent[key] = phase = recent.pop(key, None) or _Phase(tick)
        phase.add(tick, self.counts[key])
        if phase.ticks > self.longest.setdefault(cause, phase).ticks:
            self.longest[cause] = phase
        while tick.time - next(iter(recent.values())).time > _REMEMBERED:
            recent.popitem(last=False)
        self._verdicts.append(tick.vehicle.verdict)

    def sum_up(self) -> None:
        """Bring `firmest` up to date, and let go of the batches."""
        for (instance, demands), rows in holding(self._verdicts).items():
            answer = demands.found
            for own in [[row] for row in rows] if answer.words else [rows]:
                name, chances = values_of(instance, answer, own[0]), answer.outcomes.chance[own].max(axis=0)
                before = self.firmest.get(name, chances)
                self.firmest[name] = np.maximum(before, chances) if before.shape == chances.shape else chances
        self._verdicts.clear()


class Holds:
    """A lapse of up to half a second does not end a hold, and does not count towards its length."""

    def __init__(self, config: Config) -> None:
        self._period = round(SECOND / config.rate)
        self._open: _Open | None = None
        self._jumps = Jumps()
        self._done: list[Hold] = []

    def add(self, chunk: Chunk) -> None:
        self._jumps.add(chunk)
        for tick in chunk.ticks:
            hold = self._open
            if hold is not None and tick.time - hold.last.time > LAPSE + self._period:
                hold.after = hold.after or tick
                self._close()
                hold = None
            if tick.vehicle.cause is not Cause.NONE:
                self._open = hold = hold or _Open(tick)
                hold.add(tick)
            elif hold is not None and hold.after is None:
                hold.after = tick
        if self._open is not None:
            self._open.sum_up()

    def ranked(self) -> list[Hold]:
        """All of them, the longest first."""
        self._close()
        return sorted(self._done, key=lambda hold: (-hold.seconds, hold.start))

    def _close(self) -> None:
        hold, self._open = self._open, None
        if hold is None:
            return
        hold.sum_up()
        causes: Counter[Cause] = Counter()
        holders: Counter[str] = Counter()
        for (cause, names), ticks in hold.counts.items():
            causes[cause] += ticks
            holders.update(dict.fromkeys(names, ticks))
        peak = hold.longest[causes.most_common(1)[0][0]].typical
        surprises = self._jumps.within(holders, hold.start - _AROUND, hold.last.time + _AROUND)
        found = Hold(
            start=hold.start,
            end=hold.last.time,
            peak=peak.time,
            seconds=causes.total() * self._period / SECOND,
            causes={cause.value: ticks * self._period / SECOND for cause, ticks in causes.most_common()},
            holders=tuple(name for name, _ in holders.most_common()),
            action=peak.vehicle.action,
            text=peak.vehicle.text,
            assumed_joint=peak.vehicle.assumed_joint,
            ending=ending(peak, hold.last, hold.after, hold.firmest, surprises),
            surprises=tuple(surprises[:_MOST_SURPRISES]),
        )
        self._done.append(_placed(found, peak))


def _placed(hold: Hold, peak: Tick) -> Hold:
    for fact in peak.vehicle.facts[:1]:
        entry = next(entry for entry in peak.entries if entry.instance == fact.instance)
        return replace(
            hold,
            instance=fact.instance,
            model=entry.kind.model,
            feature=fact.feature,
            object_id=fact.object_id,
            frame=entry.frame,
            position=position_of(entry, fact.feature),
        )
    return hold
