"""Many messages as one table, with a row for each belief. Nothing here handles beliefs one at a time unless asked."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Bytes, Floats, Ints
from sip_ros.service.belief import (
    SECOND,
    Anchor,
    Belief,
    BeliefArray,
    Header,
    Message,
    Point,
    Stamp,
    Undecodable,
)
from sip_ros.service.codec import wire
from sip_ros.service.codec.cdr import make
from sip_ros.service.status import NAME_LIMIT
from sip_ros.solve.vectors.stacked import ragged

UNDECODABLE = "a message cannot be decoded; build its publisher with this version of the message"


class Unnamed(NamedTuple):
    """One of several publishers on a topic, where the middleware does not say which."""

    sequence: int = 0  # of the message, in its publisher's own count; 0: unknown


class Origin(NamedTuple):
    topic: str
    publisher: Hashable = None  # None if there is only one; it may be `Unnamed`
    has_arrays: bool = False  # a message that comes as bytes is a BeliefArray, and not a Belief


class Kind(NamedTuple):
    """The texts that many beliefs have in common."""

    model: str
    model_hash: str
    action: str
    frame: str


class Batch:
    """`codec.wire` names the columns of `messages` and `rows`. A belief with no instance has its topic's name."""

    def __init__(
        self, data: Bytes, listed: Ints, origins: Sequence[Origin], given: Mapping[int, Message]
    ) -> None:
        """`listed` has each message's START and END in the read-only `data`, its ORIGIN and its ARRIVAL. Those
        that are not bytes of a Belief or BeliefArray are `given`, by their places.
        """
        self.origins, self.messages = origins, np.empty((len(listed), wire.MESSAGE_COLUMNS), np.int64)
        self.messages[:, : wire.FORM] = listed
        self.messages[:, wire.FORM] = np.array([each.has_arrays for each in origins]).take(
            self.messages[:, wire.ORIGIN]
        )
        parts, end = [data.data], len(data)
        for at, each in given.items():
            parts.append(memoryview(b"" if isinstance(each, Undecodable) else wire.encode(each)))
            message, form = (
                self.messages[at],
                wire.BROKEN if isinstance(each, Undecodable) else isinstance(each, BeliefArray),
            )
            message[wire.START], message[wire.END], message[wire.FORM] = (
                end,
                (end := end + len(parts[-1])),
                form,
            )
        self.data = np.frombuffer(b"".join(parts), np.uint8) if given else data
        self.rows, self.anchors, positions, named, kinded = wire.decode(self.data, self.messages)
        self.positions: Floats = positions.reshape(-1, 3)
        self.names = self._names(named)
        texts = iter(self._texts(self.rows, kinded, wire.MODEL, wire.PROBABILITIES))
        self.kinds = [make(Kind, four) for four in zip(texts, texts, texts, texts, strict=True)]
        self.reasons = {at: each.reason for at, each in given.items() if isinstance(each, Undecodable)}
        self.unflat: dict[int, Belief] = {}  # by NUMBER: those with what bytes do not hold
        for at, each in given.items():
            beliefs = each.beliefs if isinstance(each, BeliefArray) else [each]
            for number, belief in enumerate(beliefs, self.messages.item(at, wire.FIRST)):
                if isinstance(belief, Belief) and (belief.content is not None or belief.problem):
                    self.unflat[number] = belief

    @classmethod
    def of(cls, received: Sequence[tuple[int, Origin, Message | bytes]] = ()) -> "Batch":
        """Each message comes with the time of its arrival."""
        numbers: dict[Origin, int] = defaultdict(count().__next__)
        parts, listed, given, end = list[bytes](), [], {}, 0
        for arrival, origin, message in received:
            if not isinstance(message, bytes):
                given[len(parts)], message = message, b""
            parts.append(message)
            listed.append((end, end := end + len(message), numbers[origin], arrival))
        return cls(
            np.frombuffer(b"".join(parts), np.uint8),
            np.array(listed, np.int64).reshape(-1, 4),
            list(numbers),
            given,
        )

    def __iter__(self) -> Iterator[tuple[int, Belief]]:
        """Each belief that could be decoded, with the time of its arrival."""
        for place, (arrival, form) in enumerate(self.of_messages([wire.ARRIVAL, wire.FORM]).tolist()):
            if form != wire.BROKEN:
                yield arrival, self.belief(place)

    def of_messages(self, column: int | list[int]) -> Ints:
        """For each belief."""
        return np.asarray(self.messages[:, column][self.rows[:, wire.MESSAGE]])

    def belief(self, place: int) -> Belief:
        """With the instance, the stamp and the frame that stand in for those that it left out."""
        row = self.rows[place].tolist()
        model, model_hash, action, frame = self.kinds[row[wire.KIND]]
        probabilities = np.frombuffer(self.data, "<f8", row[wire.PROBABILITIES + 1], row[wire.PROBABILITIES])
        observation = np.frombuffer(self.data, "<f4", row[wire.OBSERVATION + 1], row[wire.OBSERVATION])
        header = Header(Stamp(*divmod(row[wire.STAMP], SECOND)), frame)
        name, step, binding = self.names[row[wire.NAME]], row[wire.STEP] % 2**64, bool(row[wire.BINDING])
        rest = given[-2:] if (given := self.unflat.get(row[wire.NUMBER])) else (None, "")
        anchors = self.anchors_of(place)
        return Belief(
            model, probabilities, name, header, model_hash, step, action, observation, binding, anchors, *rest
        )

    def anchors_at(self, places: Ints) -> tuple[Ints, Ints]:
        """For each anchor of these beliefs: which of them it belongs to, and its row."""
        owners, within = ragged(self.rows[places, wire.ANCHORS + 1])
        return owners, self.rows[places, wire.ANCHORS][owners] + within

    def distinct(self, anchors: Ints, span: int) -> tuple[Ints, list[str]]:
        """The features or the objects of these anchors: the number of each, and their names."""
        numbers, firsts = wire.distinct(self.data, self.anchors.take(anchors, axis=0), span, span + 2, -1)
        return numbers, self._texts(self.anchors, anchors[firsts], span, span + 2)

    def anchors_of(self, place: int, only_placed: bool = False) -> list[Anchor]:
        first = self.rows.item(place, wire.ANCHORS)
        own = slice(first, first + self.rows.item(place, wire.ANCHORS + 1))
        return [
            make(Anchor, (feature, name, make(Point, position)))
            for feature, name, is_placed, position in zip(*self._anchor_columns(own), strict=True)
            if is_placed or not only_placed
        ]

    @cached_property
    def placed(self) -> list[dict[str, tuple[str, list[float]]]]:
        """For each belief, by feature: the object and the position of its anchor, if that says where."""
        columns = self._anchor_columns(slice(0, len(self.anchors)))
        found = [
            (feature, (name, at)) if is_placed else None
            for feature, name, is_placed, at in zip(*columns, strict=True)
        ]
        spans = self.rows[:, wire.ANCHORS : wire.ANCHORS + 2].tolist()
        return [dict(filter(None, found[first : first + size])) for first, size in spans]

    def _anchor_columns(self, own: slice) -> tuple[list[str], list[str], list[int], list[list[float]]]:
        texts = self._texts(self.anchors, np.arange(own.start, own.stop), wire.FEATURE, wire.PLACED)
        return texts[::2], texts[1::2], self.anchors[own, wire.PLACED].tolist(), self.positions[own].tolist()

    def _texts(self, table: Ints, rows: Ints, first: int, after: int) -> list[str]:
        return (
            wire.joined(self.data, table, rows, first, after)
            .tobytes()
            .decode("utf-8", "replace")
            .split("\0")[:-1]
        )

    def _names(self, firsts: Ints) -> list[str]:
        names = self._texts(self.rows, firsts, wire.INSTANCE, wire.MODEL)
        if all(names) and max(map(len, names), default=0) <= NAME_LIMIT and len(set(names)) == len(names):
            return names
        numbers: dict[str, int] = defaultdict(count().__next__)  # different bytes can now give one name
        renumbered = []
        for name, salt in zip(names, self.rows[firsts, wire.SALT].tolist(), strict=True):
            origin, place = divmod(salt, 2**32)
            name = name or self.origins[origin - 1].topic + f"[{place - 1}]" * bool(place)
            renumbered.append(numbers[name[: NAME_LIMIT + 1]])
        self.rows[:, wire.NAME] = np.array(renumbered)[self.rows[:, wire.NAME]]
        return list(numbers)
