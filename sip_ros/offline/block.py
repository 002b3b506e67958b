"""Some thousands of readings at a time, so that what follows the service can work on arrays."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Ints
from sip_ros.service.engine import Batch
from sip_ros.service.reading import Reading, Tick


class Group(NamedTuple):
    """The explained readings of one batch: their places in a list, and their rows in its results."""

    batch: Batch
    places: Ints
    rows: Ints

    @property
    def unknown(self) -> Flags:
        return self.batch.results.unknown_action[self.rows]

    def where(self, kept: Flags) -> "Group":
        return Group(self.batch, self.places[kept], self.rows[kept])


@dataclass(eq=False)
class Block:
    """The beliefs that arrived over some time, and the ticks of that time."""

    readings: list[Reading] = field(default_factory=list)
    arrivals: list[int] = field(default_factory=list)  # the bag's time of each reading
    ticks: list[Tick] = field(default_factory=list)

    @cached_property
    def groups(self) -> list[Group]:
        return explained(self.readings)

    @cached_property
    def unexplained(self) -> list[int]:
        """The places of the readings that are in no group."""
        left = np.ones(len(self.readings), np.bool_)
        for group in self.groups:
            left[group.places] = False
        places: list[int] = np.flatnonzero(left).tolist()
        return places


def explained(readings: list[Reading]) -> list[Group]:
    by_batch: dict[Batch | None, list[int]] = defaultdict(list)
    for place, reading in enumerate(readings):
        by_batch[reading.batch].append(place)
    all_rows = np.array([reading.row for reading in readings], np.int64)
    groups = []
    for batch, listed in by_batch.items():
        if batch is not None:
            places = np.array(listed, np.int64)
            places = places[~batch.results.fault[all_rows[places]]]
            if len(places):
                groups.append(Group(batch, places, all_rows[places]))
    return groups


def acted(group: Group) -> Ints:
    """The action taken at each reading: the planner's, or -1 for one that is unknown. With none, the tables' best."""
    results = group.batch.results
    planned = results.planner_action[group.rows]
    assumed = np.where(group.unknown, -1, results.explanation.action_index[group.rows])
    return np.where(planned >= 0, planned, assumed)
