"""What the service gives out: an entry for each belief, and ticks that show the latest of each instance."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Ints
from sip_ros.explain.vehicle.answer import NO_BELIEFS, VehicleAnswer
from sip_ros.jit import kernel
from sip_ros.service.batch import Batch, Kind
from sip_ros.service.belief import Anchor, Belief
from sip_ros.service.codec import wire
from sip_ros.service.codec.cdr import make
from sip_ros.service.results import Derived, Results
from sip_ros.service.status import STATUSES, Status

PART = 2**32  # a code is the number of a part times this, plus a row


class Entry(NamedTuple):
    """One belief. If it is explained, its numbers are row `row` of `results`; otherwise `reason` says why not."""

    instance: str
    batch: Batch
    place: int
    status: Status = Status.OK
    reason: str = ""
    results: Results | None = None
    row: int = 0

    @classmethod
    def of(cls, batch: Batch, place: int, status: Status, reason: str) -> "Entry":
        return cls(batch.names[batch.rows.item(place, wire.NAME)], batch, place, status, reason)

    @staticmethod
    def at(results: Results, row: int) -> "Entry":
        batch, status = results.batch, STATUSES[results.status.item(row)]
        name = batch.names[results.rows.item(row, wire.NAME)]
        entry: Entry = make(Entry, (name, batch, results.places.item(row), status, "", results, row))
        return entry

    @property
    def stamp(self) -> int:
        """The belief's, or the time of its arrival."""
        return int(self.batch.rows.item(self.place, wire.TIME))

    @property
    def kind(self) -> Kind:
        kind: Kind = self.batch.kinds[self.batch.rows.item(self.place, wire.KIND)]
        return kind

    @property
    def frame(self) -> str:
        return self.kind.frame

    @property
    def binding(self) -> bool:
        return bool(self.batch.rows.item(self.place, wire.BINDING))

    @property
    def step(self) -> int:
        return int(self.batch.rows.item(self.place, wire.STEP) % 2**64)

    @property
    def belief(self) -> Belief:
        return self.batch.belief(self.place)

    @property
    def waiting(self) -> bool:
        """It was accepted, and its lookup left to `slow`."""
        return self.results is None and self.status == Status.OK

    def placed(self) -> dict[str, Anchor]:
        """By feature, the anchors that say where."""
        return {each.feature: each for each in self.batch.anchors_of(self.place, only_placed=True)}

    def is_of(self, other: "Entry") -> bool:
        """Whether the two are of one belief."""
        return self.batch is other.batch and self.place == other.place

    def refused(self, status: Status, reason: str) -> "Entry":
        return Entry(self.instance, self.batch, self.place, status, reason)


class Group(NamedTuple):
    """The entries of a list that share their results: their places in the list, and their rows."""

    results: Results
    places: Ints
    rows: Ints

    def where(self, kept: Flags) -> "Group":
        return Group(self.results, self.places[kept], self.rows[kept])


class Entries:
    """A list that makes an `Entry` only when asked. A *part* is some `Results`, or one unexplained entry."""

    def __init__(self, parts: list[Results | Entry], codes: Ints) -> None:
        self.parts, self.codes = parts, codes
        self._listed: list[Entry] | None = None

    @classmethod
    def of(cls, entries: Iterable[Entry] = ()) -> "Entries":
        changes = dict(enumerate(entries))
        return cls([], np.zeros(len(changes), np.int64)).replaced(changes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, place: int) -> Entry:
        return self.of_code(self.codes.item(place))

    def __iter__(self) -> Iterator[Entry]:
        if self._listed is None:
            self._listed = list(map(self.of_code, self.codes.tolist()))
        return iter(self._listed)

    @cached_property
    def instances(self) -> list[str]:
        parts = self.parts
        return [
            part.instances[code % PART] if isinstance(part := parts[code // PART], Results) else part.instance
            for code in self.codes.tolist()
        ]

    def take(self, places: Ints) -> "Entries":
        """These, which hold on to no part that they do not need."""
        codes = self.codes.take(places)
        used = by_part(codes, len(self.parts))[0].tolist()
        return Entries(list(map(self.parts.__getitem__, used)), codes)

    def replaced(self, changes: Mapping[int, Entry]) -> "Entries":
        if not changes:
            return self
        parts, codes, numbers = list(self.parts), self.codes.copy(), dict[int, int]()
        for place, entry in changes.items():
            part = entry.results or entry
            if numbers.setdefault(id(part), len(parts)) == len(parts):
                parts.append(part)
            codes[place] = numbers[id(part)] * PART + entry.row
        return Entries(parts, codes)

    def spread(self, derive: Callable[[Results], Sequence[Derived]]) -> list[Derived | None]:
        """For each entry, its row of what is `derived` from its results; None for one that is unexplained."""
        found: list[Derived | None] = [None] * len(self.codes)
        for results, places, rows in self.groups:
            derived = results.derived(derive)
            for place, row in zip(places.tolist(), rows.tolist(), strict=True):
                found[place] = derived[row]
        return found

    @property
    def groups(self) -> list[Group]:
        return self._split[0]

    @property
    def unexplained(self) -> list[int]:
        """The places of the entries that are in no group."""
        return self._split[1]

    @cached_property
    def _split(self) -> tuple[list[Group], list[int]]:
        used, bounds, places, rows = by_part(self.codes.copy(), len(self.parts))
        groups, unexplained, ends = [], [], bounds.tolist()
        for number, first, after in zip(used.tolist(), ends, ends[1:], strict=False):
            if isinstance(part := self.parts[number], Results):
                groups.append(Group(part, places[first:after], rows[first:after]))
            else:
                unexplained += places[first:after].tolist()
        return groups, sorted(unexplained)

    def of_code(self, code: int) -> Entry:
        part, row = self.parts[code // PART], code % PART
        return Entry.at(part, row) if isinstance(part, Results) else part


class Tick(NamedTuple):
    time: int
    entries: Entries
    vehicle: VehicleAnswer = NO_BELIEFS
    is_idle: bool = False  # no instance is live, and none is missed


@dataclass(frozen=True, eq=False)
class Chunk:
    """The beliefs that arrived over some time, with an entry for each row of the batch; and the ticks of that time."""

    batch: Batch
    entries: Entries
    ticks: list[Tick]

    @cached_property
    def arrivals(self) -> Ints:
        return self.batch.of_messages(wire.ARRIVAL)

    @cached_property
    def previous(self) -> Ints:
        """For each entry, the place of its instance's one before; or −1."""
        names = self.batch.rows[:, wire.NAME]
        order = by_part(names * PART, len(self.batch.names))[2]
        previous = np.full(len(names), -1)
        previous[order[1:]] = np.where(np.diff(names[order]), -1, order[:-1])
        return previous

    @cached_property
    def lasts(self) -> dict[str, int]:
        """The place of each instance's last entry."""
        is_last = np.ones(len(self.previous) + 1, np.bool_)
        is_last[self.previous] = is_last[-1] = False
        places = np.flatnonzero(is_last)
        names = map(self.batch.names.__getitem__, self.batch.rows[places, wire.NAME].tolist())
        return dict(zip(names, places.tolist(), strict=True))


@kernel
def by_part(codes: Ints, parts: int) -> tuple[Ints, Ints, Ints, Ints]:
    """The parts that are used, their bounds in the next two, and the codes' places and rows, sorted by part.

    The codes are renumbered, to count only those parts.
    """
    numbers, used, bounds = (
        np.empty(parts, np.int64),
        np.empty(parts, np.int64),
        np.empty(parts + 2, np.int64),
    )
    places, rows = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    for part in range(parts):
        numbers[part] = 0
    for code in codes:
        numbers[code // PART] += 1
    found = bounds[0] = bounds[1] = 0
    for part in range(parts):
        if numbers[part]:
            used[found], bounds[found + 2], numbers[part] = part, bounds[found + 1] + numbers[part], found
            found += 1
    for place in range(len(codes)):
        number, row = numbers[codes[place] // PART], codes[place] % PART
        places[bounds[number + 1]], rows[bounds[number + 1]], codes[place] = place, row, number * PART + row
        bounds[number + 1] += 1
    return used[:found], bounds[: found + 1], places, rows
