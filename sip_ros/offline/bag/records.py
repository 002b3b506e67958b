"""What a bag holds, whatever its storage, and how pieces of it are put in order of time."""

import heapq
import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, BinaryIO, NamedTuple, Protocol, TypeAlias

from mcap.records import Attachment, Metadata

from sip_ros.arrays import Ints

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
Batches: TypeAlias = Iterator[list[Row]]
Wanted: TypeAlias = Callable[[Topic], bool]
time_of = itemgetter(0)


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
    pending: list[Row] = []
    while heap:
        reached, place, batches = heapq.heappop(heap)
        batch = next(batches, None)
        if batch is not None:
            heapq.heappush(heap, (batch[-1][0] if batch else reached, place, batches))
            pending += batch
            pending.sort(key=time_of)
        ready = bisect_right(pending, heap[0][0], key=time_of) if heap else len(pending)
        if ready:
            yield pending[:ready]
            del pending[:ready]


def read_spans(spans: Iterable[Span], load: Callable[[Span], list[Row]], start: int, end: int) -> Batches:
    """The messages from `start` to `end` inclusive, loading only the spans that can hold some."""

    def batches(span: Span) -> Batches:
        records = sorted(load(span), key=time_of)
        yield records[bisect_left(records, start, key=time_of) : bisect_right(records, end, key=time_of)]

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
