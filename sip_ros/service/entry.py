"""What the service gives out: an entry for each belief, and ticks that show the latest of each instance."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Ints
from sip_ros.explain.vehicle.answer import NO_BELIEFS, VehicleAnswer
from sip_ros.service.belief import Belief
from sip_ros.service.results import Results
from sip_ros.service.status import Status


class Entry(NamedTuple):
    """One belief. If it is explained, its numbers are row `row` of `results`; otherwise `reason` says why not."""

    instance: str
    stamp: int  # the belief's, or the time of its arrival
    frame: str
    belief: Belief
    status: Status = Status.OK
    reason: str = ""
    results: Results | None = None
    row: int = 0

    @property
    def waiting(self) -> bool:
        """It was accepted, and its lookup left to `slow`."""
        return self.results is None and self.status == Status.OK

    def refused(self, status: Status, reason: str) -> "Entry":
        return Entry(self.instance, self.stamp, self.frame, self.belief, status, reason)


class Tick(NamedTuple):
    time: int
    entries: list[Entry]
    vehicle: VehicleAnswer = NO_BELIEFS


class Group(NamedTuple):
    """The entries of a list that share their results: their places in the list, and their rows."""

    results: Results
    places: Ints
    rows: Ints

    def where(self, kept: Flags) -> "Group":
        return Group(self.results, self.places[kept], self.rows[kept])


@dataclass(frozen=True, eq=False)
class Chunk:
    """The beliefs that arrived over some time, and the ticks of that time."""

    entries: list[Entry]
    arrivals: list[int]  # the time of each entry
    ticks: list[Tick]

    @cached_property
    def groups(self) -> list[Group]:
        return explained(self.entries)

    @cached_property
    def unexplained(self) -> list[int]:
        """The places of the entries that are in no group."""
        left = np.ones(len(self.entries), np.bool_)
        for group in self.groups:
            left[group.places] = False
        return list(np.flatnonzero(left).tolist())


def explained(entries: list[Entry]) -> list[Group]:
    grouped: dict[Results | None, list[int]] = defaultdict(list)
    for place, entry in enumerate(entries):
        grouped[entry.results].append(place)
    rows = np.array([entry.row for entry in entries], np.int64)
    return [Group(results, np.array(at), rows[at]) for results, at in grouped.items() if results is not None]
