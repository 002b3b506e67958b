"""What a bag holds, whatever its storage, and how pieces of it are put in order of time."""

import heapq
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, BinaryIO, NamedTuple, Protocol, TypeAlias

import numpy as np
from mcap.records import Attachment, Metadata

from sip_ros.arrays import Bytes, Ints
from sip_ros.jit import kernel

FOREVER = 2**63 - 1
LARGEST_BLOCK = 2**31  # of a chunk or a message once decompressed; rosbag2's chunks are near 1 MB
LEAST_STEP = 150_000_000  # nanoseconds; a smaller fall in a topic's times is jitter, and is sorted out
SILENCE = 5_000_000_000  # of every topic, past which the clock is suspected
NEAR = 20  # messages on either side of a jump in time, by which it is judged
ROS_NOTES = (
    "offered_qos_profiles",
    "topic_type_hash",
)  # the keys of a channel's metadata that rosbag2 writes
_LATCHED = re.compile(r"durability: (1|transient_local)\b")


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    definition: str = (
        ""  # empty in bags from before ROS 2 Iron; bytes that are no text are kept as surrogates
    )
    definition_encoding: str = ""  # ros2msg or ros2idl, or another that is only copied
    serialization: str = "cdr"
    qos: str = ""
    type_hash: str = ""
    notes: tuple[tuple[str, str], ...] | None = None  # the whole metadata of an MCAP channel

    @property
    def latched(self) -> bool:
        return _LATCHED.search(self.qos) is not None


Record: TypeAlias = tuple[int, Topic, bytes]  # time of arrival in nanoseconds, topic, serialised message
Row: TypeAlias = tuple[Any, ...]  # a record and, for a copy, its log time, publish time and sequence number
TIME, TOPIC, START, END, LOGGED, PUBLISHED, SEQUENCE = range(COLUMNS := 7)


@dataclass(frozen=True)
class Records:
    """Messages as a table. TOPIC is a place in `topics`, and START and END are places in `data`."""

    rows: Ints
    topics: Sequence[Topic]
    data: Bytes
    for_copy: bool = False

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Records":
        """Each was logged and published at its time."""
        times, topics, parts = zip(*records, strict=True) if records else ((), (), ())
        rows, lengths = np.zeros((len(records), COLUMNS), np.int64), list(map(len, parts))
        distinct = dict(zip(map(id, topics), topics, strict=True))  # a Topic is slow to hash
        rows[:, TIME] = rows[:, LOGGED] = rows[:, PUBLISHED] = times
        rows[:, TOPIC] = list(map(dict(zip(distinct, count())).__getitem__, map(id, topics)))
        rows[:, END] = np.cumsum(lengths)
        rows[:, START] = rows[:, END] - lengths
        return cls(rows, list(distinct.values()), np.frombuffer(b"".join(parts), np.uint8))

    @classmethod
    def joined(cls, parts: Sequence["Records"]) -> "Records":
        """In order of time, with a copy of just the bytes that they need."""
        topics = {id(topic): topic for part in parts for topic in part.topics}
        numbers, rows = dict(zip(topics, count())), np.concatenate([part.rows for part in parts])
        data, first, size = np.empty((rows[:, END] - rows[:, START]).sum(), np.uint8), 0, 0
        for part in parts:
            own = rows[first : (first := first + len(part))]
            own[:, TOPIC] = np.array([numbers[id(each)] for each in part.topics], np.int64)[own[:, TOPIC]]
            size = _copy(part.data, own, data, size)
        data.flags.writeable = False  # as all the others are, so that the kernel has one signature
        return cls(rows, list(topics.values()), data).in_order()

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        for time, topic, start, end, logged, published, sequence in self.rows.tolist():
            record = time, self.topics[topic], self.data[start:end].tobytes()
            yield (
                (*record, logged, logged if published == logged else published % 2**64, sequence)
                if self.for_copy
                else record
            )

    def __getitem__(self, which: slice | Ints) -> "Records":
        return Records(self.rows[which], self.topics, self.data, self.for_copy)

    def in_order(self) -> "Records":
        times = self.rows[:, TIME]
        return self if (times[:-1] <= times[1:]).all() else self[np.argsort(times, kind="stable")]

    def until(self, time: int) -> int:
        """How many are not later than this."""
        return int(self.rows[:, TIME].searchsorted(max(min(time, FOREVER), -FOREVER - 1), "right"))


@kernel
def _copy(data: Bytes, rows: Ints, out: Bytes, at: int) -> int:
    """The rows are changed to point to the copies. Return where those end."""
    for k in range(len(rows)):
        source, into = data[rows[k, START] : rows[k, END]], out[at:]
        for byte in range(len(source)):
            into[byte] = source[byte]
        rows[k, START], rows[k, END], at = at, at + len(source), at + len(source)
    return at


Batches: TypeAlias = Iterator[Records]
Wanted: TypeAlias = Callable[[Topic], bool]


class Span(NamedTuple):
    """A stretch of a file, and the times of the messages in it."""

    start: int
    end: int
    offset: int
    length: int
    indexes: Mapping[int, int] | None = None  # where each channel's index is; None: it must be read to know
    after: int = 0  # where the last of them ends


class Selection(NamedTuple):
    """The messages logged from `start` to `end` inclusive, from the place `first` to before `after`."""

    wanted: Wanted = lambda _: True
    start: int = -FOREVER
    end: int = FOREVER
    for_copy: bool = False
    first: int = 0
    after: int = FOREVER


@dataclass
class Extras:
    """What a file holds beside topics and messages."""

    records: Iterable[Attachment | Metadata] = ()
    description: str = ""  # rosbag2's metadata, as YAML
    foreign: list[str] = field(default_factory=list)  # in words, what no bag that we write has a place for


class Storage(Protocol):
    """One file of a bag. `start > end` if it has no messages."""

    topics: dict[int, Topic]
    start: int
    end: int

    def read(self, selection: Selection) -> Batches: ...

    def outline(self, ends: bool) -> Ints:
        """(marks, 3): the place, time and topic of enough messages, in the file's order, to show its clock.

        All are listed near a fall in time or a silence, and with `ends` near the file's ends. Elsewhere marks are
        less than a silence apart, and may have the topic -1.
        """

    def extras(self) -> Extras: ...


class UnreadableError(Exception):
    """Nothing can be had from a file."""


def in_order(sources: Iterable[tuple[int, Batches]]) -> Batches:
    """Merge sources, each sorted and given with its earliest time. None is read before it is needed."""
    heap = [(start, place, batches) for place, (start, batches) in enumerate(sources)]
    heapq.heapify(heap)
    pending = Records.of([])
    while heap:
        reached, place, batches = heapq.heappop(heap)
        batch = next(batches, None)
        if batch is not None:
            heapq.heappush(heap, (batch.rows.item(-1, TIME) if batch else reached, place, batches))
            pending = Records.joined([pending, batch]) if pending and batch else pending or batch
        if ready := pending.until(heap[0][0] if heap else FOREVER):
            yield pending[:ready]
            pending = pending[ready:]


def read_spans(spans: Iterable[Span], load: Callable[[Span], Records], start: int, end: int) -> Batches:
    """The messages from `start` to `end` inclusive, loading only the spans that can hold some."""

    def batches(span: Span) -> Batches:
        records = load(span).in_order()
        yield records[records.until(start - 1) : records.until(end)]

    return in_order((span.start, batches(span)) for span in spans if span.start <= end and span.end >= start)


def written_size(file: BinaryIO) -> int:
    """The size without trailing zeros: a power loss can leave blocks that were allotted and never written."""
    size = file.seek(0, os.SEEK_END)
    while size:
        begin = file.seek(max(0, size - 2**16))
        if kept := len(file.read(size - begin).rstrip(b"\0")):
            return begin + kept
        size = begin
    return 0
