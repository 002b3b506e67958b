"""The stretches of a drive in which an instance's beliefs were missing or could not be used.

They come from every belief, so the page lists one that falls between its samples too.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, zip_longest

from sip_ros.explain.vehicle.answer import Cause
from sip_ros.service.belief import SECOND
from sip_ros.service.config import Config
from sip_ros.service.display.fields import status_text
from sip_ros.service.entry import Chunk
from sip_ros.service.results import UNKNOWN_ACTION
from sip_ros.service.status import NAME_LIMIT

SILENT, _STOPPED = "silent", "Its beliefs stopped while the vehicle depended on them."


@dataclass
class Fault:
    instance: str
    kind: str
    text: str  # of its start
    start: int
    end: int
    unseen: int  # the part of its length that lies outside those
    is_sure: bool

    @property
    def seconds(self) -> float:
        return (self.end - self.start + self.unseen) / SECOND


class Faults:
    """An instance may end by falling silent. So a silence counts only if it leaves the vehicle without an answer,
    the instance comes back, or the vehicle still misses it well after the service has forgotten it.
    """

    def __init__(self, config: Config) -> None:
        self._period, self._patience = round(SECOND / config.rate), round(config.stale_after * SECOND)
        self._memory = round(config.forget_after * SECOND)
        self._all: list[Fault] = []
        self._latest: dict[tuple[str, str], Fault] = {}  # by instance and cause
        self._refused: dict[str, int] = {}  # when each instance last sent a belief that was of no use
        self._silent: tuple[str, ...] = ()

    @property
    def found(self) -> list[Fault]:
        return [fault for fault in self._all if fault.is_sure or fault.end - fault.start > self._memory]

    def add(self, chunk: Chunk) -> None:
        events: list[tuple[int, str, str, str, bool]] = []  # as `_note` takes them
        for time, entries, vehicle, _ in chunk.ticks:
            if silent := vehicle.silent:
                events += [(time, name, SILENT, _STOPPED, vehicle.cause is Cause.NO_INPUT) for name in silent]
            if self._silent and self._silent != silent:
                back = [
                    name
                    for at, name in enumerate(entries.instances)
                    if name in self._silent and entries[at].results
                ]
                events += [(time - self._period, name, SILENT, _STOPPED, True) for name in back]
            self._silent = silent
        for place in chunk.entries.unexplained:
            entry = chunk.entries[place]
            events.append(
                (chunk.arrivals.item(place), entry.instance, entry.status.words, status_text(entry), True)
            )
        for results, places, rows in chunk.entries.groups:
            for place in places[results.planner_action[rows] == UNKNOWN_ACTION].tolist():
                entry, known = chunk.entries[place], ", ".join(results.explainer.actions)
                text = f"The planner says {entry.kind.action[:NAME_LIMIT]!r}, which is none of {known}."
                events.append((chunk.arrivals.item(place), entry.instance, "unknown action", text, True))
        for event in sorted(events):
            self._note(*event)

    def ranked(self, most: int) -> list[Fault]:
        """The longest first. Kinds take turns to be kept, so that a common one cannot hide a rare one."""
        kinds = defaultdict(list)
        for fault in sorted(self.found, key=_longest_first):
            kinds[_cause(fault.text)].append(fault)
        in_turns = [fault for fault in chain.from_iterable(zip_longest(*kinds.values())) if fault]
        return sorted(in_turns[:most], key=_longest_first)

    def _note(self, time: int, instance: str, kind: str, text: str, is_sure: bool) -> None:
        if kind != SILENT:
            self._refused[instance] = time
        elif instance in self._refused and time - self._refused[instance] <= self._patience:
            return  # the vehicle misses it, but because its beliefs are refused
        key = (instance, _cause(text))
        if (latest := self._latest.get(key)) and time - latest.end <= self._patience:
            latest.end, latest.is_sure = time, latest.is_sure or is_sure
            return
        unseen = self._period + self._patience * (
            kind == SILENT
        )  # a silence shows once it has lasted so long
        self._latest[key] = Fault(instance[:NAME_LIMIT], kind, text, time, time, unseen, is_sure)
        self._all.append(self._latest[key])


@lru_cache(maxsize=256)
def _cause(text: str) -> str:
    """Two texts that differ only in their figures have one."""
    return re.sub(r"-?\d[\d.,e+-]*", "", text)


def _longest_first(fault: Fault) -> tuple[float, int]:
    return -fault.seconds, fault.start
